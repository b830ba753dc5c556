"""Samples a surface in a field for its closest sample and its pieces near the body.

This is Morvan, Reimers and Samset, "High Performance GPU-based Proximity Queries using Distance
Fields", sections 3.2 to 3.4, in numba. `sampling.cl` does the same on an OpenCL device.

The paper rasterises the surface from three sides. Here each triangle is halved along its longest
edge until it is about a cell long, and each piece is one sample with its own area. That follows
any deformation, and a piece that the field proves far is rejected whole, as by the paper's early Z.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from proximity_monitor.compute.jit import inline, kernel
from proximity_monitor.field.grid import Floats32, Grid, look_up
from proximity_monitor.geometry.shape import Shape, fit_boxes
from proximity_monitor.geometry.tree import CHILD, END, MAX_STACK, START, box_at
from proximity_monitor.geometry.triangles import (
    Triangle,
    centroid,
    farthest_corner,
    halves,
    moved,
    triangle_at,
    turned,
)
from proximity_monitor.geometry.vectors import (
    apply,
    norm,
    row_at,
    squared_distance,
    store,
    transform_of,
)
from proximity_monitor.results import Floats, Indices

SPACING = 1.5003
"""The finest samples' longest edge, in cells. Not round, so that made shapes miss the limit."""
SAMPLE_RADIUS = SPACING * 2 / 3
"""No point of a surface is farther from its sample."""
LONGER = 1.001
"""Edges whose squares differ by less are equally long, so that rounding does not pick the split."""
MAX_HALVINGS = 56
SLACK = 0.9
"""Cells by which the field may overstate a distance: see `sample_error`."""

LEAST, POINT, SLOPE, CLOSEST_SIZE = 0, 1, 4, 7
"""The closest sample's value, place and slope, in grid coordinates."""


class Request(NamedTuple):
    """What to look for, in cells."""

    reach: float
    """The closest sample counts only if it is nearer than this."""
    window: float
    """Pieces that come this near are halved to the end, and are kept."""
    spacing: float
    """The longest edge of such a piece."""


@inline
def _longest_first(t: Triangle) -> tuple[Triangle, float]:
    best, longest = t, squared_distance(t[0], t[1])
    for _ in range(2):
        t = turned(t)
        if squared_distance(t[0], t[1]) > LONGER * longest:
            best, longest = t, squared_distance(t[0], t[1])
    return best, longest


@kernel
def triangles_near(grid: Grid, shape: Shape, to_grid: Floats, window: float) -> Indices:
    """Those in every leaf of the shape's tree that may come within `window` cells of the body."""
    fit_boxes(shape)
    tree, transform, count = shape.tree, transform_of(to_grid), 0
    found, stack = np.empty(len(tree.order), np.uint32), np.empty(MAX_STACK, np.uint32)
    stack[0], waiting = 0, 1
    while waiting:
        waiting -= 1
        node = stack[waiting]
        box, child = box_at(tree, node), tree.nodes[node, CHILD]
        value = look_up(grid, apply(transform, box.centre))[1]
        if value - norm(box.half) / grid.cell > window + 2.0 * SLACK:
            continue
        if child:
            stack[waiting], stack[waiting + 1] = child, child + 1
            waiting += 2
            continue
        for place in range(tree.nodes[node, START], tree.nodes[node, END]):
            found[count] = tree.order[place]
            count += 1
    return found[:count]


@kernel
def sample_surface(
    grid: Grid,
    vertices: Floats32,
    triangles: Indices,
    to_grid: Floats,
    request: Request,
    corners: Floats32,
    owners: NDArray[np.int32],
) -> tuple[Floats, int, int]:
    """The closest sample, its triangle or -1, and the number of pieces kept.

    As many of those as fit go into `corners`, (k, 9), and their triangles into `owners`, (k,).
    """
    closest, triangle, kept = np.zeros(CLOSEST_SIZE), -1, 0
    closest[LEAST] = request.reach
    transform = transform_of(to_grid)
    stack = np.empty((MAX_HALVINGS, 9))
    for index in range(len(triangles)):
        piece, waiting = moved(transform, triangle_at(vertices, triangles, index)), 0
        while True:
            centre = centroid(piece)
            stored, value, slope = look_up(grid, centre)
            if stored and value < closest[LEAST]:
                closest[LEAST], triangle = value, index
                for axis in range(3):
                    closest[POINT + axis], closest[SLOPE + axis] = centre[axis], slope[axis]
            nearest = value - farthest_corner(piece, centre)
            if nearest < max(request.window + 2.0 * SLACK, closest[LEAST] - SAMPLE_RADIUS):
                piece, longest = _longest_first(piece)
                if longest > request.spacing**2 and waiting < MAX_HALVINGS:
                    piece, later = halves(piece)
                    for corner in range(3):
                        store(stack, waiting, 3 * corner, later[corner])
                    waiting += 1
                    continue
                if nearest < request.window:
                    if kept < len(owners):
                        owners[kept] = index
                        for corner in range(3):
                            store(corners, kept, 3 * corner, piece[corner])
                    kept += 1
            if not waiting:
                break
            waiting -= 1
            piece = (
                row_at(stack, waiting, 0),
                row_at(stack, waiting, 3),
                row_at(stack, waiting, 6),
            )
    return closest, triangle, kept
