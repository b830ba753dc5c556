"""The aligned box around points, in vector registers: most of what deforming a mesh costs."""

from proximity_monitor.compute.jit import inline, int64, uint64
from proximity_monitor.compute.quads import (
    Quad,
    lane,
    quad_at,
    quad_highest,
    quad_lowest,
    quad_sum,
    triple_at,
)
from proximity_monitor.geometry.vectors import Vec, add, highest, lowest, row
from proximity_monitor.results import Floats, Indices

Quads = tuple[Quad, Quad, Quad]
"""Four points, as they lie in memory."""


@inline
def _point(quad: Quad) -> Vec:
    return (lane(quad, 0), lane(quad, 1), lane(quad, 2))


@inline
def extent_of(points: Floats, chosen: Indices, start: int, end: int) -> tuple[Vec, Vec]:
    """The low and the high corner of the points in `chosen[start:end]`, which is not empty."""
    front, back = int64(start), int64(end) - 1
    low = high = triple_at(points, 3 * int64(chosen[uint64(front)]))
    while front <= back:  # Two at a time, so that each comparison need not wait for the last.
        first = triple_at(points, 3 * int64(chosen[uint64(front)]))
        second = triple_at(points, 3 * int64(chosen[uint64(back)]))
        low = quad_lowest(low, quad_lowest(first, second))
        high = quad_highest(high, quad_highest(first, second))
        front, back = front + 1, back - 1
    return _point(low), _point(high)


@inline
def _four_at(points: Floats, first: int) -> Quads:
    start = 3 * first
    return quad_at(points, start), quad_at(points, start + 4), quad_at(points, start + 8)


@inline
def _four_points(quads: Quads) -> tuple[Vec, Vec, Vec, Vec]:
    a, b, c = quads
    return (
        _point(a),
        (lane(a, 3), lane(b, 0), lane(b, 1)),
        (lane(b, 2), lane(b, 3), lane(c, 0)),
        (lane(c, 1), lane(c, 2), lane(c, 3)),
    )


@inline
def extent_of_all(points: Floats) -> tuple[Vec, Vec, bool]:
    """The low and the high corner of one point or more, and whether their sum is a number.

    If it is not, a point is not finite, and the corners mean nothing.
    """
    low = high = total = row(points, 0)
    in_fours = len(points) - len(points) % 4
    if in_fours:
        lows = highs = _four_at(points, int64(0))
        sums = lows[0]
        for first in range(0, in_fours, 4):
            a, b, c = _four_at(points, first)
            lows = quad_lowest(lows[0], a), quad_lowest(lows[1], b), quad_lowest(lows[2], c)
            highs = quad_highest(highs[0], a), quad_highest(highs[1], b), quad_highest(highs[2], c)
            sums = quad_sum(sums, quad_sum(quad_sum(a, b), c))
        for corner in _four_points(lows):
            low = lowest(low, corner)
        for corner in _four_points(highs):
            high = highest(high, corner)
        total = add(_point(sums), (lane(sums, 3), 0.0, 0.0))
    for index in range(in_fours, len(points)):
        point = row(points, index)
        low, high, total = lowest(low, point), highest(high, point), add(total, point)
    whole = total[0] + total[1] + total[2]
    return low, high, whole == whole
