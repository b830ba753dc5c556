"""Oriented boxes, and bounds on the distances to what they hold."""

from typing import NamedTuple

from proximity_monitor.compute.jit import inline, inner
from proximity_monitor.geometry.triangles import Triangle, area_normal, longest_edge_first
from proximity_monitor.geometry.vectors import (
    UNTURNED,
    ZERO,
    Axes,
    Transform,
    Vec,
    absolute,
    add,
    apply,
    axes_around,
    cross,
    dot,
    greater,
    highest,
    lowest,
    norm,
    rotate,
    row_at,
    scale,
    sub,
    unit,
    unrotate,
)
from proximity_monitor.results import Floats


class Box(NamedTuple):
    centre: Vec
    half: Vec
    """Half the box's length along each of `axes`."""
    axes: Axes


@inline
def squared_box_gap(a: Floats, item_a: int, b: Floats, item_b: int) -> float:
    """Between two axis-aligned boxes, each a row of its low corner and then its high one."""
    ahead = sub(row_at(b, item_b, 0), row_at(a, item_a, 3))
    behind = sub(row_at(a, item_a, 0), row_at(b, item_b, 3))
    gap = highest(highest(ahead, behind), ZERO)
    return dot(gap, gap)


@inline
def box_between(low: Vec, high: Vec, axes: Axes) -> Box:
    """The box whose extremes along `axes` are `low` and `high`."""
    return Box(unrotate(axes, scale(add(low, high), 0.5)), scale(sub(high, low), 0.5), axes)


@inline
def moved_box(transform: Transform, box: Box) -> Box:
    turn = transform[0]
    axes = (rotate(turn, box.axes[0]), rotate(turn, box.axes[1]), rotate(turn, box.axes[2]))
    return Box(apply(transform, box.centre), box.half, axes)


@inner
def box_around(t: Triangle) -> Box:
    """A flat box along the triangle's longest edge."""
    t = longest_edge_first(t)
    along = unit(sub(t[1], t[0]))
    across = unit(cross(area_normal(t), along))
    axes = (along, across, cross(along, across))
    if across == ZERO or abs(dot(along, across)) > 1e-15:
        axes = UNTURNED if along == ZERO else axes_around(along)
    a, b, c = rotate(axes, t[0]), rotate(axes, t[1]), rotate(axes, t[2])
    return box_between(lowest(a, lowest(b, c)), highest(a, highest(b, c)), axes)


@inline
def _squared_excess(offset: Vec, reach: Vec) -> float:
    excess = highest(sub(absolute(offset), reach), ZERO)
    return dot(excess, excess)


@inline
def squared_gap_to_point(box: Box, point: Vec) -> float:
    return _squared_excess(rotate(box.axes, sub(point, box.centre)), box.half)


@inline
def farthest_in_box(box: Box, point: Vec) -> float:
    """The radius of the ball about `point` that holds the box."""
    return norm(add(absolute(rotate(box.axes, sub(point, box.centre))), box.half))


@inline
def _best_gap(half_a: Vec, half_b: Vec, in_a: Vec, in_b: Vec, cosines: Axes) -> float:
    """`in_a` and `in_b` join the centres, in each box's axes. A row of `cosines` is a's axis."""
    bound = greater(
        _squared_excess(in_a, add(half_a, rotate(cosines, half_b))),
        _squared_excess(in_b, add(half_b, unrotate(cosines, half_a))),
    )
    squared = dot(in_a, in_a)
    along = greater(squared - dot(absolute(in_a), half_a) - dot(absolute(in_b), half_b), 0.0)
    return greater(along * along / squared, bound)  # Of 0 / 0 and the bound, this gives the bound.


@inline
def squared_gap(a: Box, b: Box) -> float:
    """A lower bound on the squared distance between two boxes.

    It is the best of three: each box against the other's bounds in its own axes, which is tight
    when they are near, and the gap along the line of centres, which is tight when they are far.
    """
    between = sub(b.centre, a.centre)
    cosines = (
        absolute(rotate(b.axes, a.axes[0])),
        absolute(rotate(b.axes, a.axes[1])),
        absolute(rotate(b.axes, a.axes[2])),
    )
    return _best_gap(a.half, b.half, rotate(a.axes, between), rotate(b.axes, between), cosines)


@inline
def squared_gap_to_aligned(centre: Vec, half: Vec, box: Box) -> float:
    """`squared_gap`, where one box is along the frame's axes."""
    between = sub(centre, box.centre)
    cosines = (absolute(box.axes[0]), absolute(box.axes[1]), absolute(box.axes[2]))
    return _best_gap(box.half, half, rotate(box.axes, between), between, cosines)


@inline
def reach_along(box: Box, direction: Vec) -> float:
    """The greatest product of `direction` with a point of the box, from its centre."""
    return dot(absolute(rotate(box.axes, direction)), box.half)
