"""Triangles laid flat in their own axes, where a point's offset from one needs no branch.

So a triangle is measured from many points at once, or many from one.
All lengths are in cells, as float32.
"""

from typing import NamedTuple

import numpy as np

from proximity_monitor.compute.jit import inline, kernel
from proximity_monitor.field.grid import Floats32
from proximity_monitor.field.lanes import (
    LANES,
    Lanes,
    lanes_from,
    lanes_greater,
    lanes_lesser,
    where,
)
from proximity_monitor.geometry.shape import Shape
from proximity_monitor.geometry.triangles import Triangle, longest_edge_first, moved, triangle_at
from proximity_monitor.geometry.vectors import (
    UNTURNED,
    ZERO,
    Axes,
    Vec,
    axes_around,
    cross,
    dot,
    norm,
    rotate,
    row_at,
    scale,
    step,
    store,
    sub,
    transform_of,
    unit,
)
from proximity_monitor.results import Floats, Indices

Points = tuple[Lanes, Lanes, Lanes]
_TINY = 1e-20


class Flat(NamedTuple):
    """Along `axes` and from `origin`, the corners are (0, 0), (base, 0) and (apex_x, apex_y)."""

    axes: Axes
    origin: Vec
    base: float
    apex_x: float
    apex_y: float
    per_left: float
    """One over the squared length of the edge from the origin to the apex."""
    per_right: float


class Flats(NamedTuple):
    """The `Flat` of each of m triangles, in the order of their tree."""

    rows: Floats32
    """(m, 17)"""
    columns: Floats32
    """(17, m + LANES): the same, for reading a run of them."""


@inline
def _frame_of(t: Triangle) -> Axes:
    """Axes with x along the first edge and the third corner at positive y, even if it is flat."""
    along = unit(sub(t[1], t[0]))
    if along == ZERO:
        return UNTURNED
    first, second, _ = axes_around(along)
    side = sub(t[2], t[0])
    turn = unit((dot(side, first), dot(side, second), 0.0))
    across = first if turn == ZERO else step(scale(first, turn[0]), second, turn[1])
    return (along, across, cross(along, across))


@kernel
def _rows(vertices: Floats, triangles: Indices, to_grid: Floats) -> Floats32:
    flats, transform = np.empty((len(triangles), 17), np.float32), transform_of(to_grid)
    for index in range(len(triangles)):
        t = longest_edge_first(moved(transform, triangle_at(vertices, triangles, index)))
        axes = _frame_of(t)
        apex_x, apex_y, _ = rotate(axes, sub(t[2], t[0]))
        for axis in range(3):
            store(flats, index, 3 * axis, axes[axis])
        store(flats, index, 9, t[0])
        base = norm(sub(t[1], t[0]))
        store(flats, index, 12, (base, apex_x, apex_y))
        flats[index, 15] = 1.0 / (apex_x**2 + apex_y**2 + _TINY)
        flats[index, 16] = 1.0 / ((apex_x - base) ** 2 + apex_y**2 + _TINY)
    return flats


def lay_flat(shape: Shape, to_grid: Floats) -> Flats:
    rows = _rows(shape.vertices, shape.triangles[shape.tree.order], to_grid)
    return Flats(rows, np.ascontiguousarray(np.pad(rows, ((0, LANES), (0, 0))).T))


@inline
def _triple_from(columns: Floats32, first: int, start: int) -> Points:
    at, stride = first * columns.shape[1] + start, columns.shape[1]
    return (
        lanes_from(columns, at),
        lanes_from(columns, at + stride),
        lanes_from(columns, at + 2 * stride),
    )


@inline
def flats_from(columns: Floats32, start: int) -> Flat:
    """One in each lane."""
    axes = (
        _triple_from(columns, 0, start),
        _triple_from(columns, 3, start),
        _triple_from(columns, 6, start),
    )
    base, x, y = _triple_from(columns, 12, start)
    _, per_left, per_right = _triple_from(columns, 14, start)
    return Flat(axes, _triple_from(columns, 9, start), base, x, y, per_left, per_right)


@inline
def flat_at(flats: Floats32, index: int) -> Flat:
    axes = (row_at(flats, index, 0), row_at(flats, index, 3), row_at(flats, index, 6))
    base, x, y = row_at(flats, index, 12)
    return Flat(axes, row_at(flats, index, 9), base, x, y, flats[index, 15], flats[index, 16])


@inline
def _off_edge(
    x: Lanes, y: Lanes, edge_x: float, edge_y: float, per_squared: float
) -> tuple[Lanes, Lanes]:
    share = lanes_lesser(lanes_greater((x * edge_x + y * edge_y) * per_squared, 0.0), 1.0)
    return x - share * edge_x, y - share * edge_y


@inline
def offset_from(flat: Flat, points: Points) -> Points:
    """From the triangle's nearest point to each of `points`, along the triangle's axes."""
    x, y, z = rotate(flat.axes, sub(points, flat.origin))
    back_x, from_end = flat.apex_x - flat.base, x - flat.base
    # The base is the longest edge, so both of its angles are acute. So the base is nearest to
    # every point below it, and above it the nearest is another edge or the inside.
    past = x - lanes_lesser(lanes_greater(x, 0.0), flat.base)
    left_x, left_y = _off_edge(x, y, flat.apex_x, flat.apex_y, flat.per_left)
    right_x, right_y = _off_edge(from_end, y, back_x, flat.apex_y, flat.per_right)
    by_left = left_x * left_x + left_y * left_y < right_x * right_x + right_y * right_y
    off_x, off_y = where(by_left, left_x, right_x), where(by_left, left_y, right_y)
    over = (past * past <= 0.0) & (flat.apex_x * y < flat.apex_y * x)
    over &= flat.apex_y * from_end < back_x * y
    off_x, off_y, below = where(over, 0.0, off_x), where(over, 0.0, off_y), y <= 0.0
    return where(below, past, off_x), where(below, y, off_y), z
