"""Finds where a tool entered a surface, so that it is sent back there and not out of the far side.

Past the middle of a thin organ, or through a sheet, the nearest way out is onward. But where a
surface cuts clean through the tool, the tool can leave only by drawing all that is behind the cut
back through it. Of the cuts through one part, the entry is the one with the least behind it.
"""

import math

import numpy as np
from numpy.typing import NDArray

from proximity_monitor.compute.jit import inline, inner, kernel
from proximity_monitor.field.grid import Grid, look_up
from proximity_monitor.field.rows import AREA, BOTH_SIDES, NORMAL, PLACE, ramp
from proximity_monitor.geometry.points import are_inside, nearest_points
from proximity_monitor.geometry.shape import Shape
from proximity_monitor.geometry.vectors import (
    ZERO,
    Transform,
    Vec,
    apply,
    dot,
    greater,
    norm,
    row,
    row_at,
    scale,
    squared_distance,
    step,
    store,
    sub,
    transform_of,
    unit,
    unrotate,
)
from proximity_monitor.results import Floats

RIM = 1.5
"""Cells around the tool that count as part of a cut, so that a sharp tip's has some pieces."""
_SOLID = 1.0
"""Cells around the tool that a path through it may use, for the field's error."""
_CLOSED, _OPEN = 0.2, 0.4
"""How much of the field's slope along a cut is left uncancelled if the surface passes clean
through the tool, and if it only pokes into it, as an edge or a spike does."""
_FLAT, _ROUND = 0.75, 0.55
"""The mean squared cosine between a cut's normals and its entry's. It is a half for a vessel that
runs through the tool, which then has pierced nothing."""
_LONGER = 1.15, 1.45
"""An entry fades while the way back through it grows so many times longer than another."""
_CANDIDATES, _PROBES, _SHUFFLE = 16, 256, 1_000_003
TRUST, _BEHIND = 6, 7
"""An entry's columns after PLACE and NORMAL: from 0 to 1, how cleanly it cuts through the tool;
and how much of the tool is behind it."""


@inner
def joined(grid: Grid, to_grid: Transform, start: Vec, end: Vec) -> bool:
    """Whether the straight path between two points stays within the tool."""
    origin = apply(to_grid, start)
    path = sub(apply(to_grid, end), origin)
    way, gone = unit(path), _SOLID
    while gone < norm(path):
        _, value, _ = look_up(grid, step(origin, way, gone))
        if value > _SOLID:
            return False
        gone += _SOLID + greater(-value, 0.0)
    return True


@inline
def depth_behind(entries: Floats, entry: int, point: Vec) -> float:
    return dot(sub(row_at(entries, entry, PLACE), point), row_at(entries, entry, NORMAL))


@inline
def nearest_entry(entries: Floats, point: Vec) -> int:
    """Among those that `point` is behind; -1 for none."""
    found, least = -1, math.inf
    for entry in range(len(entries)):
        squared = squared_distance(point, row_at(entries, entry, PLACE))
        if squared < least and depth_behind(entries, entry, point) > 0.0:
            found, least = entry, squared
    return found


@inner
def _most_behind(
    grid: Grid, to_grid: Transform, entries: Floats, entry: int, centres: Floats
) -> float:
    most = 0.0
    for probe in range(min(len(centres), _PROBES)):
        # Shuffled, few points are the deepest so far, and only those need a path.
        point = row(centres, probe * _SHUFFLE % len(centres))
        depth = depth_behind(entries, entry, point)
        if depth > most and joined(grid, to_grid, point, row_at(entries, entry, PLACE)):
            most = depth
    return most


@inner
def _is_overruled(grid: Grid, to_grid: Transform, entries: Floats, entry: int) -> bool:
    """Whether this place goes back through another cut, with less behind it."""
    place = row_at(entries, entry, PLACE)
    for other in range(len(entries)):
        if (
            entries[other, _BEHIND] < entries[entry, _BEHIND]
            and depth_behind(entries, other, place) > -0.1 * grid.cell
            and joined(grid, to_grid, place, row_at(entries, other, PLACE))
        ):
            return True
    return False


@inner
def _mean_normal(pieces: Floats, cut: NDArray[np.int64], weights: Floats, near: Vec) -> Vec:
    """Of the cut's pieces that face like `near`. One facet's would flicker as the tool moves."""
    total = ZERO
    for index in cut:
        normal = row_at(pieces, index, NORMAL)
        cosine = dot(normal, near)
        if pieces[index, BOTH_SIDES] and cosine < 0.0:
            normal, cosine = scale(normal, -1.0), -cosine
        total = step(total, normal, weights[index] * ramp(cosine, 0.0, 0.5))
    return unit(total)


@inner
def _flatness(pieces: Floats, cut: NDArray[np.int64], weights: Floats, normal: Vec) -> float:
    agreeing, total = 0.0, 0.0
    for index in cut:
        agreeing += weights[index] * dot(row_at(pieces, index, NORMAL), normal) ** 2
        total += weights[index]
    return ramp(agreeing / total, _ROUND, _FLAT)


@kernel
def find_entries(
    grid: Grid, to_grid: Floats, pieces: Floats, centres: Floats
) -> tuple[Floats, bool]:
    """The entries among the rows of the tissue's pieces, and whether any of them cuts the tool.

    `centres` are those of the tool's patches. All is in the tissue's frame.
    """
    transform, cut = transform_of(to_grid), np.empty(len(pieces), np.int64)
    weights, count, total, along = np.empty(len(pieces)), 0, 0.0, ZERO
    for index in range(len(pieces)):
        stored, value, slope = look_up(grid, apply(transform, row_at(pieces, index, PLACE)))
        if stored and value < RIM:
            slope, normal = unit(unrotate(transform[0], slope)), row_at(pieces, index, NORMAL)
            weight = pieces[index, AREA] * (RIM - value)
            total += weight
            along = step(along, step(slope, normal, -dot(slope, normal)), weight)
            if value < _SOLID:
                cut[count], weights[index] = index, pieces[index, AREA] * (_SOLID - value)
                count += 1
    cleanness = ramp(norm(along) / total, _OPEN, _CLOSED) if count else 0.0
    chosen = min(count, _CANDIDATES) if cleanness else 0
    sides = 2 if chosen and pieces[cut[0], BOTH_SIDES] else 1
    entries = np.empty((chosen * sides, _BEHIND + 1))
    for entry in range(len(entries)):
        index = cut[entry // sides * count // chosen]
        store(entries, entry, PLACE, row_at(pieces, index, PLACE))
        own = scale(row_at(pieces, index, NORMAL), -1.0 if entry % sides else 1.0)
        store(entries, entry, NORMAL, _mean_normal(pieces, cut[:count], weights, own))
        flatness = _flatness(pieces, cut[:count], weights, row_at(entries, entry, NORMAL))
        entries[entry, TRUST] = cleanness * flatness
        entries[entry, _BEHIND] = _most_behind(grid, transform, entries, entry, centres)
    standing, left = np.empty((len(entries), _BEHIND)), 0
    for entry in range(len(entries)):
        if entries[entry, TRUST] and not _is_overruled(grid, transform, entries, entry):
            for column in range(_BEHIND):
                standing[left, column] = entries[entry, column]
            left += 1
    return standing[:left], count > 0


def when_sunk(
    shape: Shape, entries: Floats, is_cut: bool, centres: Floats, middle: Floats
) -> Floats:
    """The entries, given that the surface nearest to a tool's `middle` is a way out as well.

    For a buried tool it is the one entry. One that is nearly buried may have an end that pokes out
    of a slope, and that cut is not to be trusted when this way is much shorter.
    """
    if (is_cut and not len(entries)) or not are_inside(shape, middle[None])[0]:
        return entries
    (nearest,), _ = nearest_points(shape, middle[None])
    way = (nearest - middle) / (np.linalg.norm(nearest - middle) or 1.0)
    if not is_cut:
        return np.array([[*nearest, *way, 1.0]])
    places, normals = (
        np.vstack([entries[:, :TRUST], [*nearest, *way]]).reshape(-1, 2, 3).swapaxes(0, 1)
    )
    behind = (places * normals).sum(axis=1) - (centres @ normals.T).min(axis=0)
    if behind[-1] > 0:
        entries[:, TRUST] *= np.interp(behind[:-1] / behind[-1], _LONGER, (1.0, 0.0))
    return entries
