"""Finds the way out that the cut of a surface through a tool shows.

The summed area vector of the surface within the tool is the direction in which their overlap
shrinks fastest. Unlike the nearest way out, it does not turn to a flank as the tool enters a ridge.
Where the tool has gone clean through, the far side's pieces would cancel the near side's. They have
most of the tool behind them, and count for less by that. Every weight is continuous in the pose.
"""

import math

import numpy as np
from numpy.typing import NDArray

from proximity_monitor.compute.jit import inline, inner, int64, kernel
from proximity_monitor.field.grid import Grid, look_up
from proximity_monitor.field.hubs import Hubs
from proximity_monitor.field.rows import (
    AREA,
    BOTH_SIDES,
    CORNERS,
    ENTRY_COLUMNS,
    LIFT,
    NORMAL,
    PLACE,
    RIM,
    TRUST,
    WAY_IN,
    ramp,
)
from proximity_monitor.geometry.vectors import (
    ZERO,
    Vec,
    apply,
    dot,
    greater,
    lesser,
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

_WITHIN, _NEAR_SIDE, _MET, _HUB, _PRESENT, _COLUMNS = range(AREA + 1, AREA + 7)
"""A piece of the cut, after PLACE, NORMAL and AREA: how much it is within the tool; how likely it
is to be on the side that the tool came from, by how much of the tool is behind it, and by whether
it meets the tool's nearest face; its nearest hub; and its part in one hub's entry."""
_HALF_IN, _STEEPNESS = 0.45, 6
"""The share of the tool behind a piece at which that is as likely as not, and how fast it falls."""
_LESSER = 0.02
"""What is left of that likelihood for a piece that the tool is far less deep under than it is."""
_CLOSED, _OPEN = 0.3, 0.75
"""How much of the field's slope along a cut is left uncancelled if the surface passes clean
through the tool, and if it only pokes into it, as an edge or a spike does."""
_ALL_ROUND, _ONE_FACE = 0.6, 0.85
"""The same for the whole slope. A cut that is near one face of the tool has not passed through."""
_NARROW, _BROAD = 0.05, 0.2
"""A cut's area by the tool's section. A vessel that runs through a plate has not been pierced."""
_CANCELLED, _COHERENT = 0.03, 0.15
"""The length of the pieces' mean normal."""
_FAR_SIDE, _EITHER_SIDE = 0.0002, 0.002
"""Their mean _NEAR_SIDE."""
_FLANK, _LAYER = 0.8, 0.93
"""Cosines to the way out, over which a piece comes to count as a layer that the tool is under."""
_OPPOSED = -0.5
"""The cosine to a remembered way at which a piece is the far side, whatever is behind it."""


@inline
def _nearest_hub(centres: Floats, place: Vec, clear: Floats) -> int:
    """Also lower `clear`, each hub's squared distance to the cut."""
    nearest, least = int64(0), math.inf
    for hub in range(len(centres)):
        squared = squared_distance(row(centres, hub), place)
        clear[hub] = lesser(clear[hub], squared)
        if squared < least:
            nearest, least = hub, squared
    return nearest


@inline
def _extents(
    centres: Floats, in_line: NDArray[np.bool_], place: Vec, normal: Vec
) -> tuple[float, float]:
    """How far the hubs that are `in_line` reach behind a plane, and in front of it."""
    behind, before = 0.0, 0.0
    for hub in range(len(centres)):
        height = dot(sub(row(centres, hub), place), normal) if in_line[hub] else 0.0
        behind, before = greater(behind, -height), greater(before, height)
    return behind, before


@inline
def _near_side(behind: float, before: float, deepest: float) -> float:
    frees = greater(ramp(behind / deepest, 0.3, 0.8), _LESSER)
    return frees / (1.0 + (behind / (behind + before) / _HALF_IN) ** _STEEPNESS)


@inline
def _within(pieces: Floats, index: int, value: float, slope: Vec, cell: float) -> float:
    """A piece comes into the tool over the whole of its own range of depths."""
    a, b = (
        dot(row_at(pieces, index, CORNERS), slope),
        dot(row_at(pieces, index, CORNERS + 3), slope),
    )
    blur = math.sqrt(RIM * RIM + 0.5 * (a * a + a * b + b * b) / (cell * cell))
    return ramp(value, blur, -blur)


@inner
def _take_cut(
    cut: Floats,
    clear: Floats,
    grid: Grid,
    to_grid: Floats,
    pieces: Floats,
    hubs: Hubs,
    centres: Floats,
    deepest: float,
) -> int:
    """Fill in the pieces that are within the tool, a sheet's once for each side, and count them."""
    transform, cell, count = transform_of(to_grid), grid.cell, 0
    slopes, along, total, breadth = ZERO, ZERO, 0.0, 0.0
    for index in range(len(pieces)):
        place, normal = row_at(pieces, index, PLACE), row_at(pieces, index, NORMAL)
        stored, value, slope = look_up(grid, apply(transform, place))
        slope = unit(unrotate(transform[0], slope))
        within = _within(pieces, index, value, slope, cell)
        if not (stored and within):
            continue
        area, hub = within * pieces[index, AREA], _nearest_hub(centres, place, clear)
        slopes, total = step(slopes, slope, area), total + area
        along = step(along, step(slope, normal, -dot(slope, normal)), area)
        behind, before = _extents(centres, hubs.in_line[hub], place, normal)
        for _ in range(2 if pieces[index, BOTH_SIDES] else 1):
            near_side = _near_side(behind + cell, before + cell, deepest)
            breadth += area * near_side / lesser(hubs.width, behind + cell) ** 2
            store(cut, count, PLACE, place)
            store(cut, count, NORMAL, normal)
            cut[count, AREA], cut[count, _WITHIN], cut[count, _HUB] = area, within, hub
            cut[count, _NEAR_SIDE], cut[count, _MET] = near_side, ramp(dot(slope, normal), 0.6, 0.2)
            count += 1
            normal, behind, before = scale(normal, -1.0), before, behind
    shallow = ramp(norm(slopes) / total, _ALL_ROUND, _ONE_FACE)
    clean = ramp(norm(along) / total, _OPEN, _CLOSED) * ramp(breadth, _NARROW, _BROAD)
    for index in range(count):
        cut[index, _NEAR_SIDE] **= clean * (1.0 - shallow)
        cut[index, _NEAR_SIDE] *= 1.0 - shallow * (1.0 - cut[index, _MET])
    return count


@inner
def _enter(
    entry: Floats,
    cut: Floats,
    joined: NDArray[np.bool_],
    centre: Vec,
    clear: float,
    known: Vec,
    cell: float,
) -> None:
    """Fill in the one row of `entry`, for a hub that is `clear` metres from the cut."""
    normals, places, weights, areas = ZERO, ZERO, 0.0, 0.0
    for index in range(len(cut)):
        cut[index, _PRESENT] = 0.0
        if not joined[int64(cut[index, _HUB])]:
            continue
        place, normal = row_at(cut, index, PLACE), row_at(cut, index, NORMAL)
        # Only the other wall of a fold can have the hub farther in front of it than the cut is.
        present = ramp(dot(sub(centre, place), normal) - clear, 2.0 * RIM * cell, 0.0)
        side = cut[index, _NEAR_SIDE] if known == ZERO else ramp(dot(normal, known), _OPPOSED, 0.0)
        weight, cut[index, _PRESENT] = cut[index, AREA] * present * side, present
        normals, places = step(normals, normal, weight), step(places, place, weight)
        weights, areas = weights + weight, areas + cut[index, AREA] * present
    if not weights > 0.0:
        return
    way, middle, lift = unit(normals), scale(places, 1.0 / weights), 0.0
    for index in range(len(cut)):
        height = dot(sub(row_at(cut, index, PLACE), middle), way)
        if height > lift:
            facing = ramp(dot(row_at(cut, index, NORMAL), way), _FLANK, _LAYER)
            within = ramp(cut[index, _WITHIN], 0.0, 0.5)
            lift = greater(lift, height * facing * within * cut[index, _PRESENT])
    store(entry, 0, PLACE, middle)
    store(entry, 0, NORMAL, way)
    entry[0, LIFT] = lift
    entry[0, TRUST] = (
        ramp(norm(normals) / weights, _CANCELLED, _COHERENT)
        * ramp(weights / areas, _FAR_SIDE, _EITHER_SIDE)
        * ramp(areas, 0.0, cell * cell)
    )


@kernel
def entries_by_cut(
    grid: Grid,
    to_grid: Floats,
    pieces: Floats,
    hubs: Hubs,
    centres: Floats,
    deepest: float,
    known: Floats,
) -> Floats:
    """An entry for each hub, from the rows of the tissue's pieces. All is in the tissue's frame.

    `centres` are the hubs', and `known` their entries of the last cycle, or zeros. `deepest` is the
    greatest depth of a patch.
    """
    cut, clear = np.empty((2 * len(pieces), _COLUMNS)), np.full(len(centres), np.inf)
    cut = cut[: _take_cut(cut, clear, grid, to_grid, pieces, hubs, centres, deepest)]
    entries = np.zeros((len(centres), ENTRY_COLUMNS))
    for hub in range(len(centres)):
        centre, way = row(centres, hub), row_at(known, hub, WAY_IN)
        _enter(entries[hub:], cut, hubs.joined[hub], centre, math.sqrt(clear[hub]), way, grid.cell)
    return entries
