"""Keeps the leaves that a descent has lately met, packed with a triangle to each lane.

A triangle stays behind eleven planes that keep their directions and move at steady speeds: its
box's six, and five that make a thin prism. They are in float32, about a nearby origin that moves
with the leaves.
"""

import threading
from typing import NamedTuple

import numpy as np

from proximity_monitor.ccd.features import Mover
from proximity_monitor.ccd.lane_vectors import (
    EVERY_LANE,
    Vectors,
    crosses,
    directions,
    dots,
    read_vectors,
)
from proximity_monitor.ccd.moving_boxes import MovingBox, Swept, longest_side, node_box
from proximity_monitor.compute.jit import inline, inner, int64, kernel, uint64
from proximity_monitor.compute.lanes import (
    LANES,
    Floats32,
    Lanes,
    larger,
    load,
    offsets,
    save,
    smaller,
    spread,
)
from proximity_monitor.geometry.tree import END, START
from proximity_monitor.geometry.vectors import absolute, greater, most, row, store, sub
from proximity_monitor.results import Floats, Indices

_KEPT_SLOTS = 512
"""About as many as a core's own cache holds. When the slots are full, all are emptied."""
_FARTHEST_ORIGIN = 256.0
"""From a leaf, in its own lengths. Farther off, float32 would blur its triangles."""

CORNERS, BOXES, PLANES, WHOLE, NUMBERS = (LANES * rows for rows in (0, 18, 30, 55, 56))
"""Where a slot's numbers begin, in rows with a lane for each triangle: three corners at the start
and at the end; a `MovingBox`; and five times a direction with its plane's two heights. The last
row has the whole leaf's `MovingBox`, and then its largest coordinate."""
REACH = WHOLE + 12
_TRIANGLES, PRESENT, LABELS = 3 * LANES, 4 * LANES, 5 * LANES
"""The same for its labels: three rows of vertices, the triangles, and the set of lanes in use."""


class Shelf(NamedTuple):
    """A leaf's key is its node, with b's after all a's."""

    numbers: Floats32
    labels: Indices
    slots: Indices
    """By key. It is stale unless that slot is filled, and has this key."""
    keys: Indices
    """By slot."""
    filled: Indices
    """(1,): how many slots are."""
    origin: Floats
    """(2, 3): at the start and at the end."""


@kernel
def new_room(slots: int) -> Floats32:
    """For a shelf's numbers. It needs two slots or more."""
    room = np.empty(slots * NUMBERS + LANES, np.float32)
    # A row that straddles two cache lines takes twice as long to read.
    return room[-(int64(room.ctypes.data) // 4) % LANES :]


_threads = threading.local()


def own_room() -> Floats32:
    """One that this thread keeps, since fresh memory costs as much as the packing."""
    if not hasattr(_threads, "room"):
        _threads.room = new_room(_KEPT_SLOTS)
    room: Floats32 = _threads.room
    return room


@kernel
def new_shelf(room: Floats32, keys: int) -> Shelf:
    slots = len(room) // NUMBERS
    return Shelf(
        room,
        np.empty(slots * LABELS, np.uint32),
        np.zeros(keys, np.uint32),
        np.zeros(slots, np.uint32),
        np.zeros(1, np.uint32),
        np.zeros((2, 3)),
    )


@inline
def triangle_in(shelf: Shelf, slot: int, lane: int) -> int:
    return int64(shelf.labels[uint64(slot * LABELS + _TRIANGLES + lane)])


@inline
def corner_heights(numbers: Floats32, corners: int, lane: int, way: Vectors) -> Vectors:
    return (
        dots(read_vectors(numbers, corners, lane), way),
        dots(read_vectors(numbers, corners + 3 * LANES, lane), way),
        dots(read_vectors(numbers, corners + 6 * LANES, lane), way),
    )


@inline
def _mean_step(numbers: Floats32, first: int, second: int) -> Lanes:
    """From one row of corners to another, at the start and the end together."""
    later = load(numbers, second + 9 * LANES) - load(numbers, first + 9 * LANES)
    return load(numbers, second) - load(numbers, first) + later


@inline
def _edge(numbers: Floats32, corners: int, edge: int) -> Vectors:
    first, second = corners + 3 * LANES * edge, corners + 3 * LANES * ((edge + 1) % 3)
    return (
        _mean_step(numbers, first, second),
        _mean_step(numbers, first + LANES, second + LANES),
        _mean_step(numbers, first + 2 * LANES, second + 2 * LANES),
    )


@inner
def _enclose(numbers: Floats32, at: int) -> None:
    """Fit the boxes and the prisms of the slot that begins at `at` to its corners."""
    corners, every, zero = at + CORNERS, int64(EVERY_LANE), spread(0.0)
    for moment in range(2):
        for axis in range(3):
            first = corners + (9 * moment + axis) * LANES
            p, q = load(numbers, first), load(numbers, first + 3 * LANES)
            r, low = load(numbers, first + 6 * LANES), at + BOXES + (6 * moment + axis) * LANES
            save(numbers, low, smaller(p, smaller(q, r)))
            save(numbers, low + 3 * LANES, larger(p, larger(q, r)))
    normal = directions(
        crosses(_edge(numbers, corners, int64(0)), _edge(numbers, corners, int64(1)))
    )
    for side in range(5):
        way, plane = normal, at + PLANES + 5 * LANES * side
        if side >= 2:
            way = directions(crosses(_edge(numbers, corners, side - 2), normal))
        elif side:
            way = (zero - normal[0], zero - normal[1], zero - normal[2])
        for axis in range(3):
            save(numbers, plane + axis * LANES, way[axis])
        for moment in range(2):
            p, q, r = corner_heights(numbers, corners + 9 * LANES * moment, every, way)
            save(numbers, plane + (3 + moment) * LANES, larger(p, larger(q, r)))


@inner
def _pack(shelf: Shelf, slot: int, mover: Mover, members: Indices, box: MovingBox) -> None:
    """`members` are the leaf's triangles. Those past the end of `owned` are left out."""
    numbers, labels, at, present, reach = shelf.numbers, shelf.labels, slot * NUMBERS, 0, 0.0
    origin = row(shelf.origin, 0), row(shelf.origin, 1)
    for lane in range(LANES):
        index, label = members[uint64(min(lane, len(members) - 1))], slot * LABELS + lane
        present |= int64(lane < len(members) and index < len(mover.owned)) << lane
        labels[uint64(label + _TRIANGLES)] = index
        for corner in range(3):
            labels[uint64(label + corner * LANES)] = mover.triangles[index, corner]
    for moment, points in enumerate((mover.start, mover.end)):
        for corner in range(3):
            rows = offsets(points, labels, slot * LABELS + corner * LANES, origin[moment])
            for axis in range(3):
                save(numbers, at + CORNERS + (9 * moment + 3 * corner + axis) * LANES, rows[axis])
    for corner in range(4):
        point = sub(box[corner], origin[corner // 2])
        reach = greater(reach, most(absolute(point)))
        for axis in range(3):
            numbers[at + WHOLE + 3 * corner + axis] = point[axis]
    numbers[at + REACH], labels[slot * LABELS + PRESENT] = reach, present
    _enclose(numbers, at)


@inline
def _slot_of(shelf: Shelf, body: Swept, leaf: int, key: int) -> int:
    slot = shelf.slots[key]
    if slot >= shelf.filled[0] or shelf.keys[slot] != key:
        slot = shelf.slots[key] = shelf.filled[0]
        shelf.keys[slot], shelf.filled[0] = key, slot + 1
        members = body.tree.order[body.tree.nodes[leaf, START] : body.tree.nodes[leaf, END]]
        _pack(shelf, int64(slot), body.mover, members, node_box(body, leaf))
    return int64(slot)


@inline
def slots_of(
    shelf: Shelf, a: Swept, b: Swept, leaf_a: int, leaf_b: int, own: bool
) -> tuple[int, int]:
    """Of two leaves whose boxes meet, after packing any that is not there. With `own`, a is b."""
    box = node_box(a, leaf_a)
    away = most(absolute(sub(box[0], row(shelf.origin, 0))))
    if not 0 < shelf.filled[0] <= len(shelf.keys) - 2 or away > _FARTHEST_ORIGIN * longest_side(
        box
    ):
        shelf.filled[0] = 0
        store(shelf.origin, 0, 0, box[0])
        store(shelf.origin, 1, 0, box[2])
    key_b = leaf_b + uint64(0 if own else len(a.end_bounds))
    return _slot_of(shelf, a, leaf_a, leaf_a), _slot_of(shelf, b, leaf_b, key_b)
