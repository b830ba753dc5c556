"""Fewer triangles for display: a marker spends 72 bytes on each one, every time it is sent."""

import numpy as np

from proximity_monitor.results import Floats, Indices


def coarsened(vertices: Floats, triangles: Indices, limit: int) -> Indices:
    """At most `limit` triangles over the same vertices, so that they follow any deformation.

    The vertices in each cell of a grid merge into the first of them. The grid has as many cells
    across a body as along it, which keeps a thin shaft from collapsing to a line.
    """
    if len(triangles) <= limit:
        return triangles
    used = np.flatnonzero(np.bincount(triangles.ravel()))
    points = vertices[used] - vertices[used].min(axis=0)
    points /= np.maximum(points.max(axis=0), 1e-12)
    cells = limit**0.5
    while True:
        side = max(int(cells), 1)
        x, y, z = np.minimum(points * side, side - 1).astype(np.int64).T
        _, first, cell = np.unique((x * side + y) * side + z, True, True)
        merged = np.zeros(len(vertices), np.uint32)
        merged[used] = used[first][cell]
        a, b, c = (corners := merged[triangles]).T
        kept: Indices = corners[(a != b) & (b != c) & (c != a)]
        if len(kept) <= limit:
            return kept
        cells *= 0.9 * (limit / len(kept)) ** 0.5
