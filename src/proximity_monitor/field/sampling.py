"""Samples a surface in a field and reduces the samples to a closest point and a wrench.

This is Morvan, Reimers and Samset, "High Performance GPU-based Proximity Queries using Distance
Fields", sections 3.2 to 3.4, in numba. `sampling.cl` does the same on an OpenCL device.

The paper rasterises the surface from three sides. Here each triangle is halved along its longest
edge until it is about a cell long, and each piece is one sample with its own area. That follows
any deformation, and a piece that the field proves far is rejected whole, as by the paper's early Z.

A sample counts by the area that it turns toward the body's nearest face. So a punch's side walls
do not dilute its force, and a sample that has passed the middle of a thin tool does not pull.
"""

import numpy as np
from numpy.typing import NDArray

from proximity_monitor.compute.jit import inline, kernel
from proximity_monitor.field.grid import Floats32, Grid, look_up
from proximity_monitor.geometry.triangles import (
    Triangle,
    area_normal,
    centroid,
    farthest_corner,
    halves,
    moved,
    triangle_at,
    turned,
)
from proximity_monitor.geometry.vectors import (
    Vec,
    add,
    cross,
    dot,
    norm,
    row,
    row_at,
    scale,
    squared_distance,
    store,
    sub,
    transform_of,
    unit,
)
from proximity_monitor.results import Floats, Indices

SPACING = 1.5003
"""A sample's longest edge, in cells. Not round, so that made shapes do not land on the limit."""
SAMPLE_RADIUS = SPACING * 2 / 3
"""No point of a surface is farther from its sample."""
LONGER = 1.001
"""Edges whose squares differ by less are equally long, so that rounding does not pick the split."""
MAX_HALVINGS = 56
SLACK = 0.9
"""Cells by which the field may overstate a distance: see `sample_error`."""

# The reduction, in grid coordinates. All before SEEN are sums over the samples in contact.
FORCE, TORQUE, WEIGHT, AREA, PRESSURE, NET_PUSH = 0, 3, 6, 7, 8, 9
"""Weighted push and its moment about the body's middle; weight; area; and by area, the depth
and the push, which cancels in part when a surface surrounds the body."""
SEEN = 12
"""The greatest depth at which a sample still faces the body."""
LEAST, POINT, SLOPE, TOTALS = 13, 14, 17, 20
"""The closest sample's value, place and slope."""

TWO_SIDED = 2
"""Among a surface's `sides`, where 1 and -1 say which way a triangle faces free space."""


@inline
def _longest_first(t: Triangle) -> tuple[Triangle, float]:
    best, longest = t, squared_distance(t[0], t[1])
    for _ in range(2):
        t = turned(t)
        if squared_distance(t[0], t[1]) > LONGER * longest:
            best, longest = t, squared_distance(t[0], t[1])
    return best, longest


@inline
def _accumulate(totals: Floats, column: int, v: Vec) -> None:
    for axis in range(3):
        totals[column + axis] += v[axis]


@inline
def _add_contact(
    totals: Floats, t: Triangle, side: int, arm: Vec, depth: float, slope: Vec
) -> None:
    normal = area_normal(t)
    area, facing = 0.5 * norm(normal), -dot(unit(normal), slope)
    facing = abs(facing) if side == TWO_SIDED else max(side * facing, 0.0)
    push = scale(unit(slope), -depth)
    weight = area * facing * facing
    _accumulate(totals, FORCE, scale(push, weight))
    _accumulate(totals, TORQUE, scale(cross(arm, push), weight))
    _accumulate(totals, NET_PUSH, scale(push, area))
    totals[WEIGHT] += weight
    totals[AREA] += area
    totals[PRESSURE] += area * depth
    totals[SEEN] = max(totals[SEEN], facing * depth)


@kernel
def reduce_surface(
    grid: Grid,
    vertices: Floats32,
    triangles: Indices,
    sides: NDArray[np.int8],
    to_grid: Floats,
    margin: float,
    reach: float,
) -> tuple[Floats, int]:
    """The totals, and the closest sample's triangle, or -1 if none is within `reach` cells."""
    totals, closest = np.zeros(TOTALS), -1
    totals[LEAST] = reach
    transform = transform_of(to_grid)
    middle = scale(add(row(grid.body, 0), row(grid.body, 1)), 0.5)
    stack = np.empty((MAX_HALVINGS, 9))
    for index in range(len(triangles)):
        piece, waiting = moved(transform, triangle_at(vertices, triangles, index)), 0
        while True:
            centre = centroid(piece)
            stored, value, slope = look_up(grid, centre)
            if stored and value < totals[LEAST]:
                totals[LEAST], closest = value, index
                for axis in range(3):
                    totals[POINT + axis], totals[SLOPE + axis] = centre[axis], slope[axis]
            nearest = value - farthest_corner(piece, centre)
            if nearest < max(margin + 2.0 * SLACK, totals[LEAST] - SAMPLE_RADIUS):
                piece, longest = _longest_first(piece)
                if longest > SPACING * SPACING and waiting < MAX_HALVINGS:
                    piece, later = halves(piece)
                    for corner in range(3):
                        store(stack, waiting, 3 * corner, later[corner])
                    waiting += 1
                    continue
                if stored and value < margin and sides[index]:
                    _add_contact(
                        totals, piece, sides[index], sub(centre, middle), margin - value, slope
                    )
            if not waiting:
                break
            waiting -= 1
            piece = (
                row_at(stack, waiting, 0),
                row_at(stack, waiting, 3),
                row_at(stack, waiting, 6),
            )
    return totals, closest
