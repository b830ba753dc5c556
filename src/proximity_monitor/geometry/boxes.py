"""Oriented boxes, and bounds on the distances to what they hold."""

import math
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
    lesser,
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
def squared_gap(a: Box, b: Box) -> float:
    """A lower bound on the squared distance between two boxes.

    It is the best of three: each box against the other's bounds in its own axes, which is tight
    when they are near, and the gap along the line of centres, which is tight when they are far.
    """
    between = sub(b.centre, a.centre)
    in_a, in_b = rotate(a.axes, between), rotate(b.axes, between)
    cosines = (
        absolute(rotate(b.axes, a.axes[0])),
        absolute(rotate(b.axes, a.axes[1])),
        absolute(rotate(b.axes, a.axes[2])),
    )
    bound = greater(
        _squared_excess(in_a, add(a.half, rotate(cosines, b.half))),
        _squared_excess(in_b, add(b.half, unrotate(cosines, a.half))),
    )
    squared = dot(between, between)
    along = squared - dot(absolute(in_a), a.half) - dot(absolute(in_b), b.half)
    return greater(bound, along * along / squared) if along > 0.0 else bound


@inline
def _within_slab(origin: float, direction: float, half: float) -> tuple[float, float]:
    if direction == 0.0:
        return (-math.inf, math.inf) if abs(origin) <= half else (math.inf, -math.inf)
    per_metre = 1.0 / direction
    middle, spread = -origin * per_metre, half * abs(per_metre)
    return middle - spread, middle + spread


@inline
def ray_meets_box(box: Box, origin: Vec, direction: Vec, padding: float) -> bool:
    start, heading = rotate(box.axes, sub(origin, box.centre)), rotate(box.axes, direction)
    enter_x, leave_x = _within_slab(start[0], heading[0], box.half[0] + padding)
    enter_y, leave_y = _within_slab(start[1], heading[1], box.half[1] + padding)
    enter_z, leave_z = _within_slab(start[2], heading[2], box.half[2] + padding)
    enter = greater(greater(enter_x, enter_y), greater(enter_z, 0.0))
    return enter <= lesser(lesser(leave_x, leave_y), leave_z)
