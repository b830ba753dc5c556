"""The stored field: a grid of which only the bricks in and near the body are kept.

Grid coordinates count cells from the grid's corner, along the axes of the body's tightest box,
so a long thin instrument has a long thin grid however its file is turned.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from proximity_monitor.compute.jit import inline, kernel
from proximity_monitor.geometry.tolerances import FLOAT32_ROUNDING
from proximity_monitor.geometry.vectors import ZERO, Vec, greater, highest, norm, row, sub
from proximity_monitor.results import Floats

Floats32 = NDArray[np.float32]

BRICK = 8
"""Cells along a brick's side."""
SIDE = BRICK + 1
"""Nodes along a brick's side. Bricks repeat their shared faces, so a cell lies in one brick."""


class Grid(NamedTuple):
    """All lengths but `cell` are in cells."""

    table: NDArray[np.int32]
    """(nx, ny, nz): each brick's row of `values`, or minus the distance that all of it exceeds."""
    values: Floats32
    """(k, SIDE³): signed distances at the nodes, with z running fastest."""
    body: Floats
    """(2, 3): the low and the high corner of the body."""
    to_grid: Floats
    """(4, 4): from the mesh's frame to grid coordinates."""
    cell: float
    """Metres."""


def sample_error(grid: Grid) -> float:
    """Metres by which an interpolated value may differ from the true signed distance.

    Distance changes by at most the length of a step, so the error is at most the weighted mean
    distance to the cell's corners. That peaks at the centre, at half the cell's diagonal.
    """
    diagonal = BRICK * math.hypot(*grid.table.shape)
    return grid.cell * (math.sqrt(3) / 2 + FLOAT32_ROUNDING * diagonal)


@inline
def _mix(low: float, high: float, share: float) -> float:
    return low + share * (high - low)


@inline
def look_up(grid: Grid, point: Vec) -> tuple[bool, float, Vec]:
    """Whether the point is in a stored brick; if so the value and slope, else a lower bound."""
    table = grid.table
    to_body = highest(highest(sub(row(grid.body, 0), point), sub(point, row(grid.body, 1))), ZERO)
    for axis in range(3):
        if not 0.0 <= point[axis] < BRICK * table.shape[axis]:
            return False, norm(to_body), ZERO
    i, j, k = int(point[0]), int(point[1]), int(point[2])
    brick = table[i // BRICK, j // BRICK, k // BRICK]
    if brick < 0:
        return False, greater(norm(to_body), -float(brick)), ZERO
    values, x, y, z = grid.values, point[0] - i, point[1] - j, point[2] - k
    at = (i % BRICK * SIDE + j % BRICK) * SIDE + k % BRICK
    # The cell's four edges along z: the value where each starts, and its rise.
    a, b = float(values[brick, at]), float(values[brick, at + SIDE])
    c, d = float(values[brick, at + SIDE**2]), float(values[brick, at + SIDE**2 + SIDE])
    rise_a, rise_b = values[brick, at + 1] - a, values[brick, at + SIDE + 1] - b
    rise_c, rise_d = values[brick, at + SIDE**2 + 1] - c, values[brick, at + SIDE**2 + SIDE + 1] - d
    a, b, c, d = a + z * rise_a, b + z * rise_b, c + z * rise_c, d + z * rise_d
    near, far = _mix(a, b, y), _mix(c, d, y)
    slope = (
        far - near,
        _mix(b - a, d - c, x),
        _mix(_mix(rise_a, rise_b, y), _mix(rise_c, rise_d, y), x),
    )
    return True, _mix(near, far, x), slope


@kernel
def interpolate(grid: Grid, points: Floats) -> Floats:
    """(n,): the values at `points`, or NaN where no brick is stored."""
    result = np.empty(len(points))
    for index in range(len(points)):
        stored, value, _ = look_up(grid, row(points, index))
        result[index] = value if stored else math.nan
    return result
