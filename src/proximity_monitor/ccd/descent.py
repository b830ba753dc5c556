"""Finds the triangles that may touch, by descending two trees of moving boxes.

A box that moves in a straight line between its start and its end holds whatever does the same.
That is far tighter than the box around the whole sweep, and it says when two boxes first meet.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from proximity_monitor.ccd.features import (
    BOX_PAIRS,
    COLUMNS,
    MOST_RECORDS,
    Mover,
    Search,
    is_spent,
    try_triangles,
)
from proximity_monitor.compute.jit import inline, inner, int64, kernel
from proximity_monitor.geometry.tolerances import ROUNDING
from proximity_monitor.geometry.tree import CHILD, END, MAX_LEAF, MAX_STACK, START, Tree, fitted_to
from proximity_monitor.geometry.triangles import share_a_vertex, triangle_at
from proximity_monitor.geometry.vectors import (
    Vec,
    absolute,
    greater,
    highest,
    lesser,
    lowest,
    most,
    row_at,
    store,
    sub,
)
from proximity_monitor.nbody.lists import with_room
from proximity_monitor.results import Floats, Indices

EVERY_PAIR, MARK, MARKED = range(3)
"""What to do with two triangles whose boxes meet: test them; or, if they share no vertex, make each
a suspect for the other's colour, or test them if each still is."""

MovingBox = tuple[Vec, Vec, Vec, Vec]
"""The low and the high corner at the start, and at the end."""


class Sieve(NamedTuple):
    mode: int
    colours: NDArray[np.uint8]
    """(m,): each below 32."""
    suspects: Indices
    """(m,): a bit for each colour that has a triangle which this one may touch."""


NO_SIEVE = Sieve(EVERY_PAIR, np.zeros(0, np.uint8), np.zeros(0, np.uint32))


class _Swept(NamedTuple):
    mover: Mover
    tree: Tree
    """Fitted to the start."""
    end_bounds: Floats


@inline
def _node_box(body: _Swept, node: int) -> MovingBox:
    start, end = body.tree.bounds, body.end_bounds
    return (
        row_at(start, node, 0),
        row_at(start, node, 3),
        row_at(end, node, 0),
        row_at(end, node, 3),
    )


@inline
def _triangle_box(mover: Mover, index: int) -> MovingBox:
    p, q, r = triangle_at(mover.start, mover.triangles, index)
    u, v, w = triangle_at(mover.end, mover.triangles, index)
    return (
        lowest(p, lowest(q, r)),
        highest(p, highest(q, r)),
        lowest(u, lowest(v, w)),
        highest(u, highest(v, w)),
    )


@inline
def meeting_time(a: MovingBox, b: MovingBox, pad: float) -> float:
    """When the boxes first come within `pad` on every axis; infinite if they never do."""
    starts, ends = (sub(b[0], a[1]), sub(a[0], b[1])), (sub(b[2], a[3]), sub(a[2], b[3]))
    if most(highest(lowest(starts[0], ends[0]), lowest(starts[1], ends[1]))) > pad:
        return math.inf
    enter, leave = 0.0, 1.0
    for side in range(2):
        for axis in range(3):
            now, later = starts[side][axis] - pad, ends[side][axis] - pad
            crossing = now / (now - later)
            enter = greater(enter, crossing if now > 0.0 else 0.0)
            leave = lesser(leave, crossing if later > 0.0 else 1.0)
    return enter if enter <= leave else math.inf


@inline
def _passes(sieve: Sieve, triangles: Indices, index_a: int, index_b: int) -> bool:
    if sieve.mode == EVERY_PAIR:
        return True
    if share_a_vertex(triangles, index_a, index_b):
        return False
    bit_a, bit_b = int64(1) << sieve.colours[index_a], int64(1) << sieve.colours[index_b]
    if sieve.mode == MARK:
        sieve.suspects[index_a] |= bit_b
        sieve.suspects[index_b] |= bit_a
        return False
    return bool(sieve.suspects[index_a] & bit_b and sieve.suspects[index_b] & bit_a)


@inner
def _in_leaves(
    a: _Swept,
    b: _Swept,
    leaf_a: int,
    leaf_b: int,
    pad: float,
    search: Search,
    sieve: Sieve,
    near: Floats,
    out: Floats,
    size: int,
) -> int:
    """`near` has room for the box and the place of each of b's triangles."""
    box_a, box_b, count = _node_box(a, leaf_a), _node_box(b, leaf_b), 0
    for place in range(b.tree.nodes[leaf_b, START], b.tree.nodes[leaf_b, END]):
        index = b.tree.order[place]
        if index >= len(b.mover.owned) or (sieve.mode == MARKED and not sieve.suspects[index]):
            continue
        box = _triangle_box(b.mover, index)
        if meeting_time(box_a, box, pad) <= search.limit[0]:
            for corner in range(4):
                store(near, count, 3 * corner, box[corner])
            near[count, 12], count = index, count + 1
    for place in range(a.tree.nodes[leaf_a, START], a.tree.nodes[leaf_a, END] if count else 0):
        index_a = int64(a.tree.order[place])
        if index_a >= len(a.mover.owned) or (sieve.mode == MARKED and not sieve.suspects[index_a]):
            continue
        box = _triangle_box(a.mover, index_a)
        if meeting_time(box, box_b, pad) > search.limit[0]:
            continue
        search.counts[BOX_PAIRS] += count
        for item in range(count):
            index_b = int64(near[item, 12])
            if search.own and leaf_a == leaf_b and index_b <= index_a:
                continue
            other = (
                row_at(near, item, 0),
                row_at(near, item, 3),
                row_at(near, item, 6),
                row_at(near, item, 9),
            )
            if meeting_time(box, other, pad) <= search.limit[0] and _passes(
                sieve, a.mover.triangles, index_a, index_b
            ):
                size = try_triangles(a.mover, b.mover, index_a, index_b, search, out, size)
    return size


@inline
def _extent(box: MovingBox) -> float:
    return most(sub(box[1], box[0]))


@inline
def _reach(box: MovingBox) -> float:
    return most(
        highest(
            highest(absolute(box[0]), absolute(box[1])), highest(absolute(box[2]), absolute(box[3]))
        )
    )


@kernel
def _swept(mover: Mover, tree: Tree) -> _Swept:
    return _Swept(mover, fitted_to(tree, mover.start), fitted_to(tree, mover.end).bounds)


@kernel
def descend(
    mover_a: Mover, tree_a: Tree, mover_b: Mover, tree_b: Tree, search: Search, sieve: Sieve
) -> Floats:
    """The records of the contacts, end to end. With `first_only`, the last is the earliest.

    Only the trees' structure is used. Triangles past the end of `owned` are left out.
    """
    a = _swept(mover_a, tree_a)
    b = a if search.own else _swept(mover_b, tree_b)
    pad = search.separation + 4.0 * ROUNDING * (
        search.separation + _reach(_node_box(a, 0)) + _reach(_node_box(b, 0))
    )
    stack, near = np.zeros((2 * MAX_STACK, 3)), np.empty((MAX_LEAF, 13))
    out, size, waiting = np.empty(0), int64(0), 1
    while (
        waiting
        and not is_spent(search)
        and not (search.first_only and size and not search.limit[0])
    ):
        waiting -= 1
        node_a, node_b = int64(stack[waiting, 0]), int64(stack[waiting, 1])
        if stack[waiting, 2] > search.limit[0]:
            continue
        child_a, child_b = int64(a.tree.nodes[node_a, CHILD]), int64(b.tree.nodes[node_b, CHILD])
        if not child_a and not child_b:
            if size + COLUMNS * MOST_RECORDS * MAX_LEAF**2 > len(out):
                out = with_room(out, size + COLUMNS * MOST_RECORDS * MAX_LEAF**2)
            size = _in_leaves(a, b, node_a, node_b, pad, search, sieve, near, out, size)
            continue
        if search.own and node_a == node_b:
            store(
                stack,
                waiting,
                0,
                (
                    child_a + 0.0,
                    child_a + 1.0,
                    meeting_time(_node_box(a, child_a), _node_box(a, child_a + 1), pad),
                ),
            )
            first, second = (child_a, child_a), (child_a + 1, child_a + 1)
            waiting += 1
        elif child_a and (
            not child_b or _extent(_node_box(a, node_a)) > _extent(_node_box(b, node_b))
        ):
            first, second = (child_a, node_b), (child_a + 1, node_b)
        else:
            first, second = (node_a, child_b), (node_a, child_b + 1)
        first_time = meeting_time(_node_box(a, first[0]), _node_box(b, first[1]), pad)
        second_time = meeting_time(_node_box(a, second[0]), _node_box(b, second[1]), pad)
        search.counts[BOX_PAIRS] += 2
        sooner = first_time < second_time
        store(stack, waiting + sooner, 0, (first[0] + 0.0, first[1] + 0.0, first_time))
        store(stack, waiting + 1 - sooner, 0, (second[0] + 0.0, second[1] + 0.0, second_time))
        waiting += 2
    return out[:size]
