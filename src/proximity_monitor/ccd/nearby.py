"""Picks the few triangles of a large surface that a small body can reach, with no tree."""

import numpy as np

from proximity_monitor.compute.jit import kernel, uint64
from proximity_monitor.geometry.boxes import Box
from proximity_monitor.geometry.vectors import rotate, row, sub
from proximity_monitor.results import Floats, Indices


@kernel
def triangles_near(vertices: Floats, triangles: Indices, box: Box, reach: float) -> Indices:
    """All but those whose corners are more than `reach` beyond one face of the box."""
    beyond, (width, depth, height) = np.empty(len(vertices), np.uint8), box.half
    for vertex in range(len(vertices)):
        x, y, z = rotate(box.axes, sub(row(vertices, vertex), box.centre))
        beyond[vertex] = (
            (x > width + reach)
            | (-x > width + reach) << 1
            | (y > depth + reach) << 2
            | (-y > depth + reach) << 3
            | (z > height + reach) << 4
            | (-z > height + reach) << 5
        )
    near, count = np.empty(len(triangles), np.uint32), 0
    for index in range(len(triangles)):
        p, q, r = row(triangles, index)
        if not beyond[p] & beyond[q] & beyond[r]:
            near[uint64(count)] = index
            count += 1
    return near[:count]
