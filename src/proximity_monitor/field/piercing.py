"""Finds where a tool entered a surface, so that it is sent back there and not out of the far side.

Past the middle of a thin organ, or through a sheet, the nearest way out is onward. But where a
surface cuts clean through the tool, the tool can leave only by drawing all that is behind the cut
back through it. Of the cuts through one part, the entry is the one with the least behind it,
unless a slender tool came to that one through another layer.
"""

import math
from typing import NamedTuple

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
_HEADWAY = 0.15
"""The least share of a stride by which such a path must near its goal."""
_CLOSED, _OPEN = 0.2, 0.4
"""How much of the field's slope along a cut is left uncancelled if the surface passes clean
through the tool, and if it only pokes into it, as an edge or a spike does."""
_FLAT, _ROUND = 0.75, 0.55
"""The mean squared cosine between a cut's normals and its entry's. It is a half for a vessel that
runs through the tool, which then has pierced nothing."""
_LONGER = 1.15, 1.45
"""An entry fades while the way back through it grows so many times longer than another."""
_SAME_CUT = 0.5
"""In widths of the tool: what is farther than this from an entry's plane may be another cut."""
_WITHIN, _AROUND, _SLOPE = range(3)
"""A piece's weights as part of a cut, and as that or its rim; and the field's slope along it."""
_CANDIDATES, _PROBES, _SHUFFLE = 16, 256, 1_000_003
TRUST, _BEHIND = 6, 7
"""An entry's columns after PLACE and NORMAL: from 0 to 1, how cleanly it cuts through the tool;
and how much of the tool is behind it."""


class Girth(NamedTuple):
    width: float
    """In metres."""
    is_slender: bool


class Tool(NamedTuple):
    """The body with the field, as seen from the tissue's frame."""

    grid: Grid
    to_grid: Transform
    girth: Girth


@inner
def joined(tool: Tool, start: Vec, end: Vec) -> bool:
    """Whether a path within the tool leads from one point to the other, always nearing it.

    It is straight, except in a slender tool: there it slides along the surface of a curved needle.
    """
    point, goal, stride = apply(tool.to_grid, start), apply(tool.to_grid, end), _SOLID
    left = norm(sub(goal, point))
    while left > stride:
        point = step(point, sub(goal, point), stride / left)
        stored, value, slope = look_up(tool.grid, point)
        if value > _SOLID:
            if not (stored and tool.girth.is_slender):
                return False
            point = step(point, unit(slope), _SOLID - value)
            if not left - norm(sub(goal, point)) > _HEADWAY * stride:
                return False
        left, stride = norm(sub(goal, point)), _SOLID + greater(-value, 0.0)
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
def _most_behind(tool: Tool, entries: Floats, entry: int, centres: Floats) -> float:
    most = 0.0
    for probe in range(min(len(centres), _PROBES)):
        # Shuffled, few points are the deepest so far, and only those need a path.
        point = row(centres, probe * _SHUFFLE % len(centres))
        depth = depth_behind(entries, entry, point)
        if depth > most and joined(tool, point, row_at(entries, entry, PLACE)):
            most = depth
    return most


@inner
def _is_overruled(tool: Tool, entries: Floats, entry: int) -> bool:
    """Whether this place goes back through another cut, with less behind it."""
    place = row_at(entries, entry, PLACE)
    for other in range(len(entries)):
        if (
            entries[other, _BEHIND] < entries[entry, _BEHIND]
            and depth_behind(entries, other, place) > -0.1 * tool.grid.cell
            and joined(tool, place, row_at(entries, other, PLACE))
        ):
            return True
    return False


@inner
def _is_beneath(tool: Tool, entries: Floats, entry: int, other: int) -> bool:
    """Whether this is a second layer, which the tool reached through the other."""
    place = row_at(entries, entry, PLACE)
    return (
        dot(row_at(entries, entry, NORMAL), row_at(entries, other, NORMAL)) > 0.0
        and depth_behind(entries, other, place) > _SAME_CUT * tool.girth.width
        and joined(tool, place, row_at(entries, other, PLACE))
    )


@inner
def _mean_normal(pieces: Floats, cut: NDArray[np.int64], weights: Floats, near: Vec) -> Vec:
    """Of the cut's pieces that face like `near`. One facet's would flicker as the tool moves."""
    total = ZERO
    for index in cut:
        normal = row_at(pieces, index, NORMAL)
        cosine = dot(normal, near)
        if pieces[index, BOTH_SIDES] and cosine < 0.0:
            normal, cosine = scale(normal, -1.0), -cosine
        total = step(total, normal, weights[index, _WITHIN] * ramp(cosine, 0.0, 0.5))
    return unit(total)


@inner
def _trust(pieces: Floats, weights: Floats, entries: Floats, entry: int, width: float) -> float:
    """How clean and flat the cut is, by its pieces within `width` of the entry's plane."""
    normal = row_at(entries, entry, NORMAL)
    agreeing, within, around, along = 0.0, 0.0, 0.0, ZERO
    for index in range(len(pieces)):
        if weights[index, _AROUND]:
            offset = abs(depth_behind(entries, entry, row_at(pieces, index, PLACE)))
            share = ramp(offset / width, 1.0, _SAME_CUT)
            cosine = dot(row_at(pieces, index, NORMAL), normal)
            agreeing += share * weights[index, _WITHIN] * cosine * cosine
            within += share * weights[index, _WITHIN]
            around += share * weights[index, _AROUND]
            along = step(along, row_at(weights, index, _SLOPE), share * weights[index, _AROUND])
    return ramp(norm(along) / around, _OPEN, _CLOSED) * ramp(agreeing / within, _ROUND, _FLAT)


@kernel
def find_entries(
    grid: Grid, to_grid: Floats, pieces: Floats, centres: Floats, girth: Girth
) -> tuple[Floats, bool]:
    """The entries among the rows of the tissue's pieces, and whether any of them cuts the tool.

    `centres` are those of the tool's patches. All is in the tissue's frame.
    """
    transform, cut = transform_of(to_grid), np.empty(len(pieces), np.int64)
    tool, weights, count = Tool(grid, transform, girth), np.zeros((len(pieces), _SLOPE + 3)), 0
    for index in range(len(pieces)):
        stored, value, slope = look_up(grid, apply(transform, row_at(pieces, index, PLACE)))
        if stored and value < RIM:
            slope, normal = unit(unrotate(transform[0], slope)), row_at(pieces, index, NORMAL)
            store(weights, index, _SLOPE, step(slope, normal, -dot(slope, normal)))
            weights[index, _AROUND] = pieces[index, AREA] * (RIM - value)
            weights[index, _WITHIN] = pieces[index, AREA] * greater(_SOLID - value, 0.0)
            if weights[index, _WITHIN]:
                cut[count] = index
                count += 1
    chosen = min(count, _CANDIDATES)
    sides = 2 if chosen and pieces[cut[0], BOTH_SIDES] else 1
    entries = np.empty((chosen * sides, _BEHIND + 1))
    for entry in range(len(entries)):
        index = cut[entry // sides * count // chosen]
        store(entries, entry, PLACE, row_at(pieces, index, PLACE))
        own = scale(row_at(pieces, index, NORMAL), -1.0 if entry % sides else 1.0)
        store(entries, entry, NORMAL, _mean_normal(pieces, cut[:count], weights, own))
        trust = _trust(pieces, weights, entries, entry, math.inf)
        if girth.is_slender and trust < 1.0:
            # Where a needle comes out again, at an angle, says nothing of where it went in.
            trust = greater(trust, _trust(pieces, weights, entries, entry, girth.width))
        entries[entry, TRUST] = trust
        entries[entry, _BEHIND] = _most_behind(tool, entries, entry, centres)
    stands = np.empty(len(entries), np.bool_)
    for entry in range(len(entries)):
        stands[entry] = entries[entry, TRUST] and not _is_overruled(tool, entries, entry)
    outermost, left = np.empty((len(entries), _BEHIND)), 0
    for entry in range(len(entries)):
        kept = stands[entry]
        for other in range(len(entries)):
            if kept and stands[other] and girth.is_slender:
                kept = not _is_beneath(tool, entries, entry, other)
        if kept:
            for column in range(_BEHIND):
                outermost[left, column] = entries[entry, column]
            left += 1
    return outermost[:left], count > 0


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
