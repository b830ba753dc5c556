"""Triangles laid flat in their own axes, where a point's offset from one needs no branch.

A loop over points then compiles to vector instructions. All lengths are in cells, as float32.
"""

from typing import NamedTuple

import numpy as np

from proximity_monitor.compute.jit import float32, inline, kernel
from proximity_monitor.field.grid import Floats32
from proximity_monitor.geometry.triangles import Triangle, longest_edge_first, moved, triangle_at
from proximity_monitor.geometry.vectors import (
    UNTURNED,
    ZERO,
    Axes,
    Vec,
    axes_around,
    cross,
    dot,
    greater,
    lesser,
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
def lay_flat(vertices: Floats, triangles: Indices, to_grid: Floats) -> Floats32:
    """(m, 15): each triangle's axes, origin and shape."""
    flats, transform = np.empty((len(triangles), 15), np.float32), transform_of(to_grid)
    for index in range(len(triangles)):
        t = longest_edge_first(moved(transform, triangle_at(vertices, triangles, index)))
        axes = _frame_of(t)
        apex_x, apex_y, _ = rotate(axes, sub(t[2], t[0]))
        for axis in range(3):
            store(flats, index, 3 * axis, axes[axis])
        store(flats, index, 9, t[0])
        store(flats, index, 12, (norm(sub(t[1], t[0])), apex_x, apex_y))
    return flats


@inline
def flat_at(flats: Floats32, index: int) -> Flat:
    axes = (row_at(flats, index, 0), row_at(flats, index, 3), row_at(flats, index, 6))
    base, x, y = row_at(flats, index, 12)
    one, tiny = float32(1.0), float32(1e-20)
    per_left, per_right = (
        one / (x * x + y * y + tiny),
        one / ((x - base) * (x - base) + y * y + tiny),
    )
    return Flat(axes, row_at(flats, index, 9), base, x, y, per_left, per_right)


@inline
def _off_edge(
    x: float, y: float, edge_x: float, edge_y: float, per_squared: float
) -> tuple[float, float]:
    share = lesser(greater((x * edge_x + y * edge_y) * per_squared, float32(0.0)), float32(1.0))
    return x - share * edge_x, y - share * edge_y


@inline
def offset_from(flat: Flat, point: Vec) -> Vec:
    """From the triangle's nearest point to `point`, along the triangle's axes."""
    x, y, z = rotate(flat.axes, sub(point, flat.origin))
    zero, back_x = float32(0.0), flat.apex_x - flat.base
    # The base is the longest edge, so both of its angles are acute. So the base is nearest to
    # every point below it, and above it the nearest is another edge or the inside.
    past = x - lesser(greater(x, zero), flat.base)
    left_x, left_y = _off_edge(x, y, flat.apex_x, flat.apex_y, flat.per_left)
    right_x, right_y = _off_edge(x - flat.base, y, back_x, flat.apex_y, flat.per_right)
    by_left = left_x * left_x + left_y * left_y < right_x * right_x + right_y * right_y
    off_x, off_y = (left_x if by_left else right_x), (left_y if by_left else right_y)
    below = y <= zero
    off_x, off_y = (past if below else off_x), (y if below else off_y)
    over = (past == zero) & (y > zero) & (flat.apex_x * y < flat.apex_y * x)
    over &= back_x * y > flat.apex_y * (x - flat.base)
    return (zero if over else off_x), (zero if over else off_y), z
