"""Culls the triangles of two leaves, one of the first against all of the second at once.

The gap from one of a triangle's planes to another triangle is at least what a straight line from
the start to the end gives. So each plane rules out a span of time, and a pair is dropped if no time
is left.
"""

from proximity_monitor.ccd.lane_vectors import ERROR, EVERY_LANE, FLOOR, read, read_vectors
from proximity_monitor.ccd.shelf import (
    BOXES,
    CORNERS,
    LABELS,
    NUMBERS,
    PLANES,
    PRESENT,
    REACH,
    WHOLE,
    Shelf,
    corner_heights,
)
from proximity_monitor.compute.jit import inline, inner, int64, uint64
from proximity_monitor.compute.lanes import (
    LANES,
    Floats32,
    Lanes,
    first_lane,
    if_positive,
    larger,
    load,
    matching,
    smaller,
    spread,
    spread_at,
)
from proximity_monitor.geometry.vectors import greater
from proximity_monitor.results import Indices

_Window = tuple[Lanes, Lanes]
"""The first and the last time at which each pair may touch."""


@inline
def _box_gaps(
    numbers: Floats32, one: int, stride: int, rows: int, axis: int
) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """From a box whose numbers lie `stride` apart to rows of boxes.

    Above it at the start and at the end, and then below it.
    """
    one, rows = one + axis * stride, rows + axis * LANES
    return (
        load(numbers, rows) - spread_at(numbers, one + 3 * stride),
        load(numbers, rows + 6 * LANES) - spread_at(numbers, one + 9 * stride),
        spread_at(numbers, one) - load(numbers, rows + 3 * LANES),
        spread_at(numbers, one + 6 * stride) - load(numbers, rows + 9 * LANES),
    )


@inline
def _stay_apart(
    numbers: Floats32, one: int, stride: int, rows: int, pad: Lanes, limit: Lanes
) -> int:
    """The boxes that keep to one side of that one until `limit`, which takes no division."""
    widest = spread(0.0)
    for axis in range(3):
        above, later_above, below, later_below = _box_gaps(numbers, one, stride, rows, axis)
        above = smaller(above, above + (later_above - above) * limit)
        below = smaller(below, below + (later_below - below) * limit)
        widest = larger(widest, larger(above, below))
    return widest > pad


@inline
def _narrowed(window: _Window, now: Lanes, later: Lanes) -> _Window:
    """Without the times at which a gap that goes from `now` to `later` is positive."""
    (enter, leave), never = window, spread(2.0)
    crossing = now / (now - later)
    return (
        larger(if_positive(now, if_positive(later, never, crossing), enter), enter),
        smaller(if_positive(later, crossing, leave), leave),
    )


@inline
def _by_boxes(window: _Window, numbers: Floats32, one: int, rows: int, pad: Lanes) -> _Window:
    for axis in range(3):
        gaps = _box_gaps(numbers, one, int64(LANES), rows, axis)
        window = _narrowed(window, gaps[0] - pad, gaps[1] - pad)
        window = _narrowed(window, gaps[2] - pad, gaps[3] - pad)
    return window


@inline
def _by_prisms(
    window: _Window, numbers: Floats32, at: int, lane: int, other: int, other_lane: int, pad: Lanes
) -> _Window:
    """The planes of one slot against the corners of the other."""
    for side in range(5):
        plane = at + PLANES + 5 * LANES * side
        way = read_vectors(numbers, plane, lane)
        p, q, r = corner_heights(numbers, other + CORNERS, other_lane, way)
        u, v, w = corner_heights(numbers, other + CORNERS + 9 * LANES, other_lane, way)
        window = _narrowed(
            window,
            smaller(p, smaller(q, r)) - read(numbers, plane + 3 * LANES, lane) - pad,
            smaller(u, smaller(v, w)) - read(numbers, plane + 4 * LANES, lane) - pad,
        )
    return window


@inline
def _neighbours(labels: Indices, one: int, rows: int) -> int:
    found = 0
    for corner in range(3):
        for other in range(3):
            found |= matching(labels, rows + other * LANES, one + corner * LANES)
    return found


@inner
def near_pairs(
    shelf: Shelf,
    slot_a: int,
    slot_b: int,
    own: bool,
    prisms: bool,
    separation: float,
    until: float,
    partners: Indices,
) -> int:
    """The set of a's triangles that may come within `separation` of one of b's by `until`.

    For each of them, `partners` gets the set of those. With `own`, two that share a vertex are left
    out, and a pair within one leaf is given once.
    """
    numbers, labels, a, b = shelf.numbers, shelf.labels, slot_a * NUMBERS, slot_b * NUMBERS
    reach = greater(numbers[uint64(a + REACH)], numbers[uint64(b + REACH)])
    pad, limit = spread(separation + ERROR * (separation + reach) + FLOOR), spread(until)
    present = int64(labels[uint64(slot_b * LABELS + PRESENT)])
    waiting = int64(labels[uint64(slot_a * LABELS + PRESENT)])
    waiting &= ~_stay_apart(numbers, b + WHOLE, int64(1), a + BOXES, pad, limit)
    boxed, found, every = 0, 0, int64(EVERY_LANE)
    while waiting:  # No branch in here, since the processor could not guess it.
        lane = first_lane(waiting)
        waiting &= waiting - 1
        near = present & (-2 << lane if slot_a == slot_b else -1)
        near &= ~_stay_apart(numbers, a + BOXES + lane, int64(LANES), b + BOXES, pad, limit)
        if own:
            near &= ~_neighbours(labels, slot_a * LABELS + lane, slot_b * LABELS)
        partners[uint64(lane)] = near
        boxed |= int64(near != 0) << lane
    while boxed:
        lane = first_lane(boxed)
        boxed &= boxed - 1
        near, window = int64(partners[uint64(lane)]), (spread(0.0), limit)
        if prisms:
            window = _by_prisms(window, numbers, a, lane, b, every, pad)
            if not near & ~(window[0] > window[1]):
                continue
            window = _by_prisms(window, numbers, b, every, a, lane, pad)
        window = _by_boxes(window, numbers, a + BOXES + lane, b + BOXES, pad)
        near &= ~(window[0] > window[1])
        partners[uint64(lane)] = near
        found |= int64(near != 0) << lane
    return found
