"""When a vertex first meets a face, or an edge an edge, as their corners move in straight lines.

Both are one problem. The differences between the two features' points fill a flat polygon, and
they touch when it reaches the origin. Time advances only across spans in which a plane is proven
to lie between the two, so the answer is never late, however inexact the choice of plane was.

Two planes are tried. One faces the polygon's nearest point and keeps its direction, so that each
corner's height is linear in time. The other is the polygon's own, whose height is a cubic; it
clears features that turn while they are close.
"""

import math

import numpy as np

from proximity_monitor.compute.jit import inline, inner, kernel
from proximity_monitor.geometry.tolerances import ROUNDING
from proximity_monitor.geometry.vectors import (
    Vec,
    absolute,
    add,
    cross,
    dot,
    greater,
    highest,
    least,
    lesser,
    lowest,
    most,
    norm,
    row,
    scale,
    step,
    sub,
    unit,
)
from proximity_monitor.results import Floats

Four = tuple[Vec, Vec, Vec, Vec]
"""A vertex and a face's corners, or the ends of two edges, or a polygon's corners in turn."""

MAX_STEPS = 5000
"""A test that takes this many has given up, at the last time that was proven safe."""

_FLOOR = 1e-100
"""Below this, products of lengths vanish."""


@inline
def _polygon(points: Four, edge_edge: bool) -> Four:
    p, q, r, s = points
    if edge_edge:
        return (sub(r, p), sub(s, p), sub(s, q), sub(r, q))
    return (sub(q, p), sub(r, p), sub(s, p), sub(s, p))


@inline
def _between(start: Four, end: Four, time: float) -> Four:
    return (
        step(start[0], sub(end[0], start[0]), time),
        step(start[1], sub(end[1], start[1]), time),
        step(start[2], sub(end[2], start[2]), time),
        step(start[3], sub(end[3], start[3]), time),
    )


@inline
def _toward_edge(first: Vec, second: Vec) -> Vec:
    """From the origin to a segment's nearest point."""
    edge = sub(second, first)
    if dot(first, edge) >= 0.0:
        return first
    if dot(second, edge) <= 0.0:
        return second
    # Cross products stay square to the edge even when the gap is mostly rounding.
    return scale(cross(edge, cross(first, edge)), 1.0 / dot(edge, edge))


@inline
def _share_before(now: float, later: float) -> float:
    """The share of the way from `now`, which is positive, to `later` that stays so."""
    return now / (now - later) if later <= 0.0 else math.inf


@inline
def _clear_along(direction: Vec, now: Four, end: Four, margin: float, error: float) -> float:
    """The share of the remaining time for which all corners stay beyond `margin`."""
    share = math.inf
    for corner in range(4):
        height = dot(now[corner], direction) - margin
        if not height > error:
            return 0.0
        share = lesser(share, _share_before(height, dot(end[corner], direction) - margin))
    return share


@inline
def _clear_by_fixed_plane(now: Four, end: Four, margin: float, error: float) -> float:
    way = _toward_edge(now[3], now[0])
    for corner in range(3):
        other = _toward_edge(now[corner], now[corner + 1])
        way = other if dot(other, other) < dot(way, way) else way
    share = _clear_along(unit(way), now, end, margin, error)
    if share > 1.0:
        return share
    normal = unit(cross(sub(now[1], now[0]), sub(now[3], now[0])))
    facing = scale(normal, math.copysign(1.0, dot(normal, now[0])))
    return greater(share, _clear_along(facing, now, end, margin, error))


@inline
def _clear_by_own_plane(now: Four, end: Four, margin: float, error: float, size: float) -> float:
    """A cubic stays within the hull of its four Bernstein coefficients."""
    u, v, later_u, later_v = (
        sub(now[1], now[0]),
        sub(now[3], now[0]),
        sub(end[1], end[0]),
        sub(end[3], end[0]),
    )
    first, last = cross(u, v), cross(later_u, later_v)
    middle = scale(add(cross(u, later_v), cross(later_u, v)), 0.5)
    edges = norm(u) + norm(v) + norm(later_u) + norm(later_v) + error
    doubt = 2.0 * error * size * edges
    floor = margin * most((norm(first), norm(middle), norm(last))) + doubt
    side = math.copysign(1.0, dot(now[0], first))
    height = side * dot(now[0], first) - floor
    if not height > doubt:
        return 0.0
    controls = (
        height,
        side * (2.0 * dot(now[0], middle) + dot(end[0], first)) / 3.0 - floor,
        side * (dot(now[0], last) + 2.0 * dot(end[0], middle)) / 3.0 - floor,
        side * dot(end[0], last) - floor,
    )
    thirds = math.inf
    for early in range(3):
        for late in range(early + 1, 4 if controls[early] > 0.0 else 0):
            crossing = early + (late - early) * _share_before(controls[early], controls[late])
            thirds = lesser(thirds, crossing)
    return thirds / 3.0


@inline
def _box(start: Four, end: Four) -> tuple[Vec, Vec]:
    low, high = lowest(start[0], end[0]), highest(start[0], end[0])
    for corner in range(1, 4):
        low = lowest(low, lowest(start[corner], end[corner]))
        high = highest(high, highest(start[corner], end[corner]))
    return low, high


@inline
def first_contact(
    start: Four, end: Four, edge_edge: bool, separation: float, limit: float
) -> tuple[float, int]:
    """When the features first come within `separation`, and the steps taken to find that.

    The time is infinite if that is after `limit`.
    """
    start, end = _polygon(start, edge_edge), _polygon(end, edge_edge)
    low, high = _box(start, end)
    # A rounded difference keeps its sign, so this clears gaps of any size.
    if greater(most(low), -least(high)) > separation * (1.0 + ROUNDING):
        return math.inf, 0
    size = most(highest(absolute(low), absolute(high)))
    if limit < 1.0:
        low, high = _box(start, _between(start, end, limit))
        if greater(most(low), -least(high)) > separation + ROUNDING * size:
            return math.inf, 0
    return _advance(start, end, separation, limit, size)


@inner
def _advance(
    start: Four, end: Four, separation: float, limit: float, size: float
) -> tuple[float, int]:
    error = ROUNDING * size + _FLOOR
    time, margin = 0.0, separation * (1.0 + ROUNDING) + error
    for steps in range(1, MAX_STEPS):
        now = _between(start, end, time)
        share = _clear_by_fixed_plane(now, end, margin, error)
        if 0.0 < share <= 1.0:
            share = greater(share, _clear_by_own_plane(now, end, margin, error, size))
        later = time + share * (1.0 - time) * (1.0 - ROUNDING)
        if share > 1.0 or later > limit:
            return math.inf, steps
        if not later > time:
            return time, steps
        time = later
    return time, MAX_STEPS


@inline
def _four(points: Floats) -> Four:
    return (row(points, 0), row(points, 1), row(points, 2), row(points, 3))


@kernel
def first_contacts(start: Floats, end: Floats, edge_edge: bool, separation: float) -> Floats:
    """(n,), for (n, 4, 3) points."""
    times = np.empty(len(start))
    for query in range(len(start)):
        times[query] = first_contact(
            _four(start[query]), _four(end[query]), edge_edge, separation, 1.0
        )[0]
    return times
