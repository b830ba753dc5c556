"""A few points spread over a tool, and which of them are joined by a path within it.

They stand for the tool's shape when its way into tissue is worked out. A cut through one jaw of a
clamp says nothing of the other, and hubs that are not joined tell the two apart.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from proximity_monitor.compute.jit import inner, kernel
from proximity_monitor.field.grid import Grid, look_up
from proximity_monitor.geometry.poses import placed
from proximity_monitor.geometry.vectors import Vec, greater, norm, row, step, sub, unit
from proximity_monitor.results import Floats

_HUBS = 48
_LEEWAY = 2.0
"""Cells around the tool that a path may use, for the field's error and for teeth."""
_HEADWAY = 0.15
"""The least share of a stride by which a path must near its goal."""
_DETOUR = 1.25
"""How much longer than a straight one a path by way of other hubs may be, as around a hole."""
_LEAST_WIDTH = 4.0
"""Cells. A cut through a thinner tool is still about this wide."""
_SLENDER = 6.0
"""Widths. In a longer tool a path may bend, as it must in a curved needle."""


class Hubs(NamedTuple):
    """m hubs for n patches, in the tool's frame."""

    centres: Floats
    """(m, 3)"""
    in_line: NDArray[np.bool_]
    """(m, m): where the path from one to the other is direct."""
    joined: NDArray[np.bool_]
    """(m, m): where it is that, or a short detour."""
    of_patch: NDArray[np.int64]
    """(n,): the nearest to each patch."""
    width: float
    """That of a rod of the tool's length and area. A box would take a curved needle for a plate."""
    is_slender: bool


@inner
def _has_path(grid: Grid, point: Vec, goal: Vec, may_bend: bool) -> bool:
    """In grid coordinates. A path that bends slides along the surface, always nearing its goal."""
    left, stride = norm(sub(goal, point)), _LEEWAY
    while left > stride:
        point = step(point, sub(goal, point), stride / left)
        stored, value, slope = look_up(grid, point)
        if value > _LEEWAY:
            if not (stored and may_bend):
                return False
            point = step(point, unit(slope), _LEEWAY - value)
            if not left - norm(sub(goal, point)) > _HEADWAY * stride:
                return False
        left, stride = norm(sub(goal, point)), 1.0 + greater(-value, 0.0)
    return True


@kernel
def _paths(grid: Grid, points: Floats, may_bend: bool) -> NDArray[np.bool_]:
    found = np.empty((len(points), len(points)), np.bool_)
    for start in range(len(points)):
        for end in range(len(points)):
            found[start, end] = _has_path(grid, row(points, start), row(points, end), may_bend)
    return found


def make_hubs(grid: Grid, centres: Floats, area: float) -> Hubs:
    """Each is the patch farthest from those before it, so tips and corners come first."""
    chosen: list[np.intp] = []
    of_patch, gaps = np.zeros(len(centres), np.int64), np.full(len(centres), np.inf)
    farthest = np.square(centres - centres.mean(axis=0)).sum(axis=1).argmax()
    while len(chosen) < _HUBS and gaps[farthest] > 0:
        squared = np.square(centres - centres[farthest]).sum(axis=1)
        of_patch[squared < gaps] = len(chosen)
        chosen.append(farthest)
        gaps = np.minimum(gaps, squared)
        farthest = gaps.argmax()
    length = float(np.ptp(grid.body, axis=0).max()) * grid.cell
    width = max(area / (np.pi * length), _LEAST_WIDTH * grid.cell)
    is_slender = length > _SLENDER * width
    paths = _paths(grid, placed(grid.to_grid, centres[chosen]), is_slender)
    in_line = paths | paths.T
    straight = np.linalg.norm(centres[chosen, None] - centres[chosen], axis=2)
    within = np.where(in_line, straight, np.inf)
    for hub in range(len(chosen)):
        within = np.minimum(within, within[hub] + within[hub, :, None])
    return Hubs(centres[chosen], in_line, within <= _DETOUR * straight, of_patch, width, is_slender)
