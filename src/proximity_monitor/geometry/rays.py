"""Rays against boxes, and against triangles so that none slips between two neighbours."""

import math

from proximity_monitor.compute.jit import inline, inner, uint64
from proximity_monitor.geometry.tolerances import ROUNDING
from proximity_monitor.geometry.tree import Tree, along_axes, push_children
from proximity_monitor.geometry.triangles import Triangle, heights
from proximity_monitor.geometry.vectors import (
    Axes,
    Vec,
    greater,
    least,
    lesser,
    most,
    norm,
    rotate,
    row_at,
    sub,
)
from proximity_monitor.results import Indices

OBLIQUE: Vec = (0.801783807118962, 0.31827156175642324, 0.5058121584332965)
"""A direction along which the faces of made objects are unlikely to lie."""


@inline
def _edge_turn(p: Vec, q: Vec) -> tuple[float, int]:
    """Twice the area of (origin, p, q) seen along z, and how often pq cuts the positive x axis.

    Swapping p and q negates both exactly, so the two triangles at an edge always agree.
    """
    area = p[0] * q[1] - p[1] * q[0]
    if p[1] <= 0.0 < q[1] and area > 0.0:
        return area, 1
    if q[1] <= 0.0 < p[1] and area < 0.0:
        return area, -1
    return area, 0


@inline
def _within_slab(low: float, high: float, direction: float) -> tuple[float, float]:
    if direction == 0.0:
        return (-math.inf, math.inf) if low <= 0.0 <= high else (math.inf, -math.inf)
    per_metre = 1.0 / direction
    return lesser(low * per_metre, high * per_metre), greater(low * per_metre, high * per_metre)


@inline
def _meets_box(low: Vec, high: Vec, direction: Vec, padding: float) -> bool:
    """Whether the ray from the origin meets the aligned box, grown by `padding`."""
    enter_x, leave_x = _within_slab(low[0] - padding, high[0] + padding, direction[0])
    enter_y, leave_y = _within_slab(low[1] - padding, high[1] + padding, direction[1])
    enter_z, leave_z = _within_slab(low[2] - padding, high[2] + padding, direction[2])
    enter = greater(greater(enter_x, enter_y), greater(enter_z, 0.0))
    return enter <= lesser(lesser(leave_x, leave_y), leave_z)


@inline
def meets_node(tree: Tree, node: int, point: Vec, direction: Vec, padding: float) -> bool:
    """Whether the ray from `point` meets a node's box, grown by `padding`."""
    origin = along_axes(tree, node, point)
    low, high = row_at(tree.bounds, node, 0), row_at(tree.bounds, node, 3)
    return _meets_box(
        sub(low, origin), sub(high, origin), along_axes(tree, node, direction), padding
    )


@inner
def triangles_on_ray(tree: Tree, point: Vec, direction: Vec, stack: Indices, out: Indices) -> int:
    """List the triangles of each leaf that the ray meets, and count them."""
    padding, count = ROUNDING * (norm(point) + norm(row_at(tree.bounds, 0, 0))), 0
    stack[0], waiting = 0, 1
    while waiting:
        waiting -= 1
        node = stack[waiting]
        if not meets_node(tree, node, point, direction, padding):
            continue
        waiting, places = push_children(tree, node, stack, waiting)
        for place in places:
            out[count] = tree.order[uint64(place)]
            count += 1
    return count


@inline
def crossing(t: Triangle, origin: Vec, axes: Axes) -> int:
    """For the ray along the last of `axes`: 1 if it meets the back, -1 the front, else 0."""
    across = heights(t, origin, axes[1])
    if least(across) > 0.0 or most(across) <= 0.0:
        return 0  # No edge cuts the x axis.
    return _crossing(t, origin, axes)


@inner
def _crossing(t: Triangle, origin: Vec, axes: Axes) -> int:
    a = rotate(axes, sub(t[0], origin))
    b = rotate(axes, sub(t[1], origin))
    c = rotate(axes, sub(t[2], origin))
    share_a, turn_a = _edge_turn(b, c)
    share_b, turn_b = _edge_turn(c, a)
    share_c, turn_c = _edge_turn(a, b)
    turns = turn_a + turn_b + turn_c
    ahead = turns * (share_a * a[2] + share_b * b[2] + share_c * c[2]) > 0.0
    return turns if ahead else 0
