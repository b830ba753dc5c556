"""Merges the rows of a large contact, so that each pose's step takes a bounded time.

Rows that share a cube and face much the same way become one, with their area, their mean depth and
their deepest point. So the contact starts where it did, and `PreparedContact` makes up the rest.
"""

import math

import numpy as np

from proximity_monitor.compute.jit import inline, inner, int64, kernel
from proximity_monitor.field import rows as at
from proximity_monitor.field.law import WAY, facing_share
from proximity_monitor.field.zones import cube_key, number_of, table_for
from proximity_monitor.geometry.vectors import (
    ZERO,
    Vec,
    absolute,
    add,
    apply,
    dot,
    greater,
    lesser,
    most,
    rotate,
    row_at,
    scale,
    store,
    sub,
    transform_of,
    unit,
)
from proximity_monitor.results import Floats
from proximity_monitor.volume.loads import LINK, WEIGHT, Numbers

_WIDER = 1.25
"""By how much the cubes grow, until there are few enough."""
_AVERTED = 1e-3
"""The share of its area by which a row that faces away counts, for a group that has only those."""
_SQUARELY = 0.03
"""A row that counts by less of its area than this does not give its group the deepest point."""


@inline
def _way_to_face(normal: Vec) -> int:
    """One of six."""
    sizes = absolute(normal)
    axis = 0 if sizes[0] == most(sizes) else 1 if sizes[1] == most(sizes) else 2
    return 2 * axis + (normal[axis] > 0.0)


@kernel
def _groups(rows: Floats, to_grid: Floats, side: float) -> tuple[Numbers, int]:
    """Each row's group, in cubes of `side` cells, and their number."""
    table, transform, count = table_for(len(rows)), transform_of(to_grid), int64(0)
    groups = np.empty(len(rows), np.int64)
    for index in range(len(rows)):
        cube = cube_key(scale(apply(transform, row_at(rows, index, at.PLACE)), 1.0 / side))
        facing = _way_to_face(rotate(transform[0], row_at(rows, index, at.NORMAL)))
        groups[index] = number_of(table, 8 * cube + facing, count)
        count += groups[index] == count
    return groups, count


@inline
def _weight(rows: Floats, samples: Floats, index: int) -> float:
    return float(samples[index, WEIGHT] + _AVERTED * rows[index, at.AREA])


@inline
def _rank(rows: Floats, samples: Floats, index: int) -> tuple[bool, float]:
    return samples[index, WEIGHT] > _SQUARELY * rows[index, at.AREA], samples[index, LINK]


@inner
def _finish_patch(merged: Floats, rows: Floats, deepest: int, squares: float) -> None:
    """`merged` is one row of means, and `squares` the mean squared depth."""
    depth = merged[0, at.DEPTH]
    merged[0, at.RISE] = rise = greater(
        rows[deepest, at.DEPTH] + rows[deepest, at.RISE] - depth, 0.0
    )
    merged[0, at.SPREAD] = lesser(math.sqrt(3.0 * greater(squares - depth * depth, 0.0)), rise)


@inner
def _finish_piece(merged: Floats, rows: Floats, deepest: int, way: Vec) -> None:
    """It becomes a sliver that runs through its centre from the deepest corner of all."""
    corner, other = row_at(rows, deepest, at.CORNERS), row_at(rows, deepest, at.CORNERS + 3)
    for offset in (other, sub(ZERO, add(corner, other))):
        if dot(offset, way) > dot(corner, way):
            corner = offset
    corner = add(corner, sub(row_at(rows, deepest, at.PLACE), row_at(merged, 0, at.PLACE)))
    store(merged, 0, at.CORNERS, corner)
    store(merged, 0, at.CORNERS + 3, ZERO)


@kernel
def thin_rows(
    rows: Floats, samples: Floats, are_patches: bool, to_grid: Floats, side: float, limit: int
) -> tuple[Floats, float]:
    """At most `limit` rows for these, which are `side` cells apart, and how far apart those are.

    `samples` are the law's for the prepared pose. `limit` is at least 48: six ways in eight cubes.
    """
    if len(rows) <= limit:
        return rows.copy(), side
    groups, count = _groups(rows, to_grid, side)
    while count > limit:
        side *= greater(math.sqrt(count / limit), _WIDER)
        groups, count = _groups(rows, to_grid, side)
    merged, ways = np.zeros((count, at.COLUMNS)), np.zeros((count, 3))
    weights, squares, deepest = np.zeros(count), np.zeros(count), np.full(count, -1, np.int64)
    for index in range(len(rows)):
        group, weight = groups[index], _weight(rows, samples, index)
        for column in range(at.COLUMNS):
            merged[group, column] += weight * rows[index, column]
        for axis in range(3):
            ways[group, axis] += weight * samples[index, WAY + axis]
        weights[group] += weight
        squares[group] += weight * (rows[index, at.DEPTH] ** 2 + rows[index, at.SPREAD] ** 2 / 3.0)
        if deepest[group] < 0 or _rank(rows, samples, index) > _rank(rows, samples, deepest[group]):
            deepest[group] = index
    for group in range(count):
        lead, weight = deepest[group], weights[group]
        for column in range(at.COLUMNS):
            is_copied = at.BOTH_SIDES <= column < at.VELOCITY or not weight
            merged[group, column] = (
                rows[lead, column] if is_copied else merged[group, column] / weight
            )
        normal, way = unit(row_at(merged, group, at.NORMAL)), unit(row_at(ways, group, 0))
        facing = -dot(normal, way) if are_patches else dot(normal, way)
        store(merged, group, at.NORMAL, normal)
        counted = facing_share(facing, rows[lead, at.BOTH_SIDES] > 0.0) + _AVERTED
        merged[group, at.AREA] = weight / counted
        if are_patches:
            store(merged, group, at.WAY, way)
            _finish_patch(merged[group:], rows, lead, squares[group] / weight)
        else:
            _finish_piece(merged[group:], rows, lead, row_at(samples, lead, WAY))
    return merged, side
