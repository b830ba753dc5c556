"""The deepest point of either of two surfaces in the other body's material.

Branch and bound. A region is part of one surface, the guest, in the frame of the other body, the
host. The region with the highest upper bound is probed and split until no bound exceeds the
deepest probe by more than `gap`. The deepest point can lie in the middle of a triangle, so
triangles are split too. Both surfaces share one queue, so the shallower is not searched to its end.

A body's buried faces are trimmed away only once a search has met one, since that takes far longer.
"""

from proximity_monitor.compute.jit import inline, inner, int64
from proximity_monitor.distance.queue import BOUND, Ball, Region, offer, pop
from proximity_monitor.distance.refining import (
    Search,
    ceiling_of,
    open_node,
    refine_piece,
    search_in,
)
from proximity_monitor.distance.search import DEPTH_STEPS, Scratch, Witness, bound_only
from proximity_monitor.distance.slabs import EVERYWHERE, MOST_PARTS
from proximity_monitor.geometry.exposure import is_exposed
from proximity_monitor.geometry.shape import BURIAL, INCOMPLETE, NO_INSIDE, Shape, exit_node
from proximity_monitor.geometry.tree import MAX_LEAF
from proximity_monitor.geometry.vectors import ZERO, Transform, inverse

FINISHED, GAVE_UP, FIRST_BURIED, SECOND_BURIED = range(4)
"""How a search ended. With the last two, it met a face of that body which may be buried, and
that is the witness's `triangle_a`."""

_BASE_STEPS, _STEPS_PER_TRIANGLE = 200_000, 4
"""The search gives up after this many regions, and returns the bound that it has reached."""


@inline
def _start(
    guest: Shape, host: Shape, search: Search, second: bool, size: int, scratch: Scratch
) -> int:
    if host.rule == NO_INSIDE:
        return size
    zero, unknown = int64(0), Ball(ZERO, 0.0)
    whole = Region(
        ceiling_of(search),
        zero if guest.state[BURIAL] == INCOMPLETE else exit_node(guest),
        zero,
        EVERYWHERE,
        zero,
        zero,
        False,
        unknown,
        second,
    )
    return offer(scratch, size, whole, 0.0)


@inline
def _step(
    guest: Shape,
    host: Shape,
    search: Search,
    region: Region,
    floor: float,
    size: int,
    scratch: Scratch,
) -> tuple[Witness, int]:
    """Replace a region by its parts. The witness has triangles if it is deeper than `floor`."""
    if region.bound <= floor + search.gap:
        return bound_only(floor), offer(scratch, size, region, region.bound)
    scratch.counts[DEPTH_STEPS] += 1
    if region.node >= 0:
        return bound_only(floor), open_node(guest, host, search, region, floor, size, scratch)
    return refine_piece(host, search, region, bound_only(floor), size, scratch)


@inner
def deepest_point(
    first: Shape, second: Shape, first_to_second: Transform, gap: float, scratch: Scratch
) -> tuple[Witness, bool, float, int]:
    """The deepest point, in its host's frame, with the guest as body a and a depth as distance.

    Also returns whether its host is `first`, which is so only if that is deeper by `gap`; an upper
    bound on the depth; and how the search ended, which is FINISHED within `gap` of that.
    """
    queue = scratch.queue
    onward = search_in(second, first_to_second, gap)
    back = search_in(first, inverse(first_to_second), gap)
    scratch.settled[0] = 0.0
    size = _start(first, second, onward, False, int64(0), scratch)
    size = _start(second, first, back, True, size, scratch)
    of_first = of_second = bound_only(0.0)
    steps = _BASE_STEPS + _STEPS_PER_TRIANGLE * (len(first.triangles) + len(second.triangles))
    while size and steps and size + MOST_PARTS * MAX_LEAF <= len(queue):
        # The first surface is followed until it is clear that it does not tie.
        floor = max(of_first.distance, of_second.distance - 2.0 * gap)
        if queue[0, BOUND] <= floor + gap:
            break
        steps -= 1
        region, size = pop(queue, size)
        if region.second:
            floor = max(floor, of_second.distance)
            found, size = _step(second, first, back, region, floor, size, scratch)
            of_second = found if found.triangle_a >= 0 else of_second
        else:
            found, size = _step(first, second, onward, region, floor, size, scratch)
            of_first = found if found.triangle_a >= 0 else of_first
        if size < 0:
            suspect = Witness(0.0, ZERO, ZERO, -1 - size, int64(-1))
            return suspect, False, 0.0, int64(FIRST_BURIED if region.second else SECOND_BURIED)
    deepest, waiting = max(of_first.distance, of_second.distance), queue[0, BOUND] if size else 0.0
    in_first = of_second.triangle_a >= 0 and (
        of_first.triangle_a < 0 or of_second.distance > of_first.distance + gap
    )
    upper = max(deepest, scratch.settled[0], waiting)
    found, guest = (of_second, second) if in_first else (of_first, first)
    ending = FINISHED if waiting <= deepest + gap else GAVE_UP
    if found.triangle_a >= 0 and not is_exposed(guest, found.triangle_a, scratch.stack):
        ending = SECOND_BURIED if in_first else FIRST_BURIED
    return found, in_first, upper, int64(ending)
