"""Finds the triangles that may touch, by descending two trees of moving boxes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from proximity_monitor.ccd.features import (
    BOX_PAIRS,
    COLUMNS,
    MOST_RECORDS,
    Mover,
    Search,
    is_over,
    is_spent,
    try_triangles,
)
from proximity_monitor.ccd.leaves import near_pairs
from proximity_monitor.ccd.moving_boxes import (
    Swept,
    longest_side,
    meeting_time,
    node_box,
    reach_of,
    swept,
)
from proximity_monitor.ccd.shelf import Shelf, new_room, new_shelf, own_room, slots_of, triangle_in
from proximity_monitor.compute.jit import inline, inner, int64, kernel, uint64
from proximity_monitor.compute.lanes import LANES, Floats32, first_lane
from proximity_monitor.geometry.tolerances import ROUNDING
from proximity_monitor.geometry.tree import CHILD, END, MAX_STACK, START, Tree
from proximity_monitor.geometry.vectors import row, store
from proximity_monitor.nbody.lists import with_room
from proximity_monitor.results import Floats, Indices

EVERY_PAIR, MARK, MARKED = range(3)
"""What to do with two triangles whose boxes meet: test them; make each a suspect for the other's
colour; or test them if each still is."""

_ROOM = COLUMNS * MOST_RECORDS * LANES**2
"""For all the records of two leaves."""
_SLOTS = 64
"""Of the shelf for two bodies, which meet in few leaves."""


class Sieve(NamedTuple):
    mode: int
    colours: NDArray[np.uint8]
    """(m,): each below 32."""
    suspects: Indices
    """(m,): a bit for each colour that has a triangle which this one may touch."""


NO_SIEVE = Sieve(EVERY_PAIR, np.zeros(0, np.uint8), np.zeros(0, np.uint32))


class _Walk(NamedTuple):
    """What stays the same throughout a descent, and its scratch arrays."""

    a: Swept
    b: Swept
    search: Search
    sieve: Sieve
    pad: float
    """The separation, and float64's rounding."""
    span: tuple[int, int]
    """Only those of a's leaves count that start in this range of its tree's order."""
    stack: Floats
    """(k, 3): a node of each tree, and when they meet."""
    shelf: Shelf
    partners: Indices
    """(LANES,): for `near_pairs`."""


@inline
def _passes(sieve: Sieve, index_a: int, index_b: int) -> bool:
    if sieve.mode == EVERY_PAIR:
        return True
    bit_a, bit_b = int64(1) << sieve.colours[index_a], int64(1) << sieve.colours[index_b]
    if sieve.mode == MARK:
        sieve.suspects[index_a] |= bit_b
        sieve.suspects[index_b] |= bit_a
        return False
    return bool(sieve.suspects[index_a] & bit_b and sieve.suspects[index_b] & bit_a)


@inline
def _in_leaves(walk: _Walk, leaf_a: int, leaf_b: int, out: Floats, size: int) -> int:
    """Append the records of two leaves to `out`, and return its new size."""
    search, shelf, prisms = walk.search, walk.shelf, walk.sieve.mode != MARK
    slot_a, slot_b = slots_of(shelf, walk.a, walk.b, leaf_a, leaf_b, search.own)
    near = near_pairs(
        shelf, slot_a, slot_b, search.own, prisms, walk.pad, search.limit[0], walk.partners
    )
    search.counts[BOX_PAIRS] += LANES
    while near:
        lane = first_lane(near)
        near &= near - 1
        index_a, others = triangle_in(shelf, slot_a, lane), int64(walk.partners[lane])
        while others:
            index_b = triangle_in(shelf, slot_b, first_lane(others))
            others &= others - 1
            search.counts[BOX_PAIRS] += 1
            if _passes(walk.sieve, index_a, index_b):
                size = try_triangles(
                    walk.a.mover, walk.b.mover, index_a, index_b, search, out, size
                )
    return size


@inline
def _put(stack: Floats, waiting: int, nodes: tuple[int, int], time: float, limit: float) -> int:
    """Push two nodes unless they meet too late, and return the stack's new size."""
    store(stack, uint64(waiting), 0, (float(int64(nodes[0])), float(int64(nodes[1])), time))
    return waiting + (not time > limit)


@inline
def _next_leaves(walk: _Walk, waiting: int) -> int:
    """Descend until two leaves are on top of the stack. Returns its size, which is 0 at the end."""
    a, b, search, pad, stack = walk.a, walk.b, walk.search, walk.pad, walk.stack
    limit, one = search.limit[0], uint64(1)
    while waiting and not is_spent(search):
        top, other, time = row(stack, uint64(waiting - 1))
        node_a, node_b = uint64(int64(top)), uint64(int64(other))
        child_a, child_b = uint64(a.tree.nodes[node_a, CHILD]), uint64(b.tree.nodes[node_b, CHILD])
        begin = a.tree.nodes[node_a, START]
        last = a.tree.nodes[node_a, END] - 1 if child_a else begin
        waiting -= 1
        if time > limit or last < walk.span[0] or begin >= walk.span[1]:
            continue
        if not child_a and not child_b:
            return waiting + 1
        search.counts[BOX_PAIRS] += 2
        if search.own and node_a == node_b:
            time = meeting_time(node_box(a, child_a), node_box(a, child_a + one), pad)
            waiting = _put(stack, waiting, (child_a + one, child_a + one), 0.0, limit)
            waiting = _put(stack, waiting, (child_a, child_a + one), time, limit)
            waiting = _put(stack, waiting, (child_a, child_a), 0.0, limit)
            continue
        first, second = (node_a, child_b), (node_a, child_b + one)
        if child_a and (
            not child_b or longest_side(node_box(a, node_a)) > longest_side(node_box(b, node_b))
        ):
            first, second = (child_a, node_b), (child_a + one, node_b)
        sooner = meeting_time(node_box(a, first[0]), node_box(b, first[1]), pad)
        later = meeting_time(node_box(a, second[0]), node_box(b, second[1]), pad)
        if later < sooner:
            first, second, sooner, later = second, first, later, sooner
        waiting = _put(stack, waiting, second, later, limit)
        waiting = _put(stack, waiting, first, sooner, limit)
    return 0


@inner
def _fill(walk: _Walk, waiting: int, out: Floats, size: int) -> tuple[int, int]:
    """Search until `out` may be too short. Returns its size, and the stack's: 0 at the end."""
    while not is_over(walk.search, size):
        waiting = _next_leaves(walk, waiting)
        if not waiting or size + _ROOM > len(out):
            return size, waiting
        waiting -= 1
        leaf_a, leaf_b, _ = row(walk.stack, waiting)
        size = _in_leaves(walk, uint64(int64(leaf_a)), uint64(int64(leaf_b)), out, size)
    return size, 0


@kernel
def _descend(
    a: Swept, b: Swept, sieve: Sieve, span: tuple[int, int], search: Search, room: Floats32
) -> Floats:
    reach = reach_of(node_box(a, uint64(0))) + reach_of(node_box(b, uint64(0)))
    pad = search.separation + 4.0 * ROUNDING * (search.separation + reach)
    stack, shelf = (
        np.zeros((2 * MAX_STACK, 3)),
        new_shelf(room, len(a.end_bounds) + len(b.end_bounds)),
    )
    walk = _Walk(a, b, search, sieve, pad, span, stack, shelf, np.zeros(LANES, np.uint32))
    out, size, waiting = np.empty(0), int64(0), int64(1)
    while True:
        size, waiting = _fill(walk, waiting, out, size)
        if not waiting:
            return out[:size]
        out = with_room(out, size + _ROOM)


@kernel
def descend(
    mover_a: Mover, tree_a: Tree, mover_b: Mover, tree_b: Tree, search: Search, sieve: Sieve
) -> Floats:
    """The records of the contacts, end to end. With `first_only`, the last is the earliest.

    Only the trees' structure is used. Triangles past the end of `owned` are left out, and so,
    within one body, are two that share a vertex.
    """
    a = swept(mover_a, tree_a)
    b = a if search.own else swept(mover_b, tree_b)
    return _descend(a, b, sieve, (int64(0), len(tree_a.order)), search, new_room(int64(_SLOTS)))


def descend_part(body: Swept, sieve: Sieve, begin: int, end: int, search: Search) -> Floats:
    """As `descend`, in one body, for the leaves that start in `begin:end` and any later ones."""
    return _descend(body, body, sieve, (begin, end), search, own_room())
