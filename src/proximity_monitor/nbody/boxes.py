"""The first stage of Sud et al.: which bodies can be each one's nearest, going by their boxes.

The paper sorts the boxes along each axis, which degrades as a crowd grows. Here they are in a tree.
"""

import math
from typing import NamedTuple

import numpy as np

from proximity_monitor.compute.jit import inline, inner, int64, kernel, uint64
from proximity_monitor.distance.batch import Shapes
from proximity_monitor.distance.borrowing import borrowed
from proximity_monitor.geometry.boxes import squared_box_gap
from proximity_monitor.geometry.patches import Ints
from proximity_monitor.geometry.shape import REACH, bounds_of, is_unbounded
from proximity_monitor.geometry.tolerances import ROUNDING, SLIVER_ERROR
from proximity_monitor.geometry.tree import CHILD, END, MAX_STACK, START, split_points
from proximity_monitor.geometry.vectors import (
    ZERO,
    Vec,
    absolute,
    add,
    apply,
    dot,
    greater,
    highest,
    lesser,
    lowest,
    norm,
    rotate,
    row,
    row_at,
    squared_distance,
    store,
    sub,
    transform_of,
)
from proximity_monitor.nbody.lists import with_room
from proximity_monitor.results import Floats, Indices

LOW, HIGH = 0, 3
"""Columns of an array of aligned boxes."""
_LEAF = 8
_PROBES = 32
"""Vertices of each body that stand for it in upper bounds."""
_EVERYWHERE: Vec = (math.inf, math.inf, math.inf)


class _BodyTree(NamedTuple):
    """k bodies in world axes, numbered by their places in a list of slots."""

    boxes: Floats
    """(k, 6): each padded by its body's share of a pair's error."""
    centres: Floats
    probes: Floats
    """(k _PROBES, 3)"""
    nodes: Indices
    """As `Tree.nodes`."""
    bounds: Floats
    order: Indices


@inline
def empty_box(boxes: Floats, item: int) -> None:
    store(boxes, item, LOW, _EVERYWHERE)
    store(boxes, item, HIGH, sub(ZERO, _EVERYWHERE))


@inline
def grow_box(boxes: Floats, item: int, others: Floats, other: int) -> None:
    store(boxes, item, LOW, lowest(row_at(boxes, item, LOW), row_at(others, other, LOW)))
    store(boxes, item, HIGH, highest(row_at(boxes, item, HIGH), row_at(others, other, HIGH)))


@inline
def pair_key(a: int, b: int) -> int:
    return int64(min(a, b)) << 32 | int64(max(a, b))


@inner
def _is_listed(keys: Ints, key: int) -> bool:
    low, high = 0, len(keys)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if keys[middle] < key else (low, middle)
    return bool(low < len(keys) and keys[low] == key)


@kernel
def _body_tree(shapes: Shapes, poses: Floats, slots: Ints, pads: Floats) -> _BodyTree:
    boxes, centres = np.empty((len(slots), 6)), np.empty((len(slots), 3))
    probes = np.empty((len(slots) * _PROBES, 3))
    for body in range(len(slots)):
        shape, pose = borrowed(shapes, slots[body]), transform_of(poses[slots[body]])
        box, (x, y, z) = bounds_of(shape), pose[0]
        pad = pads[body] + 4.0 * (
            ROUNDING * (shape.state[REACH] + norm(pose[1])) + SLIVER_ERROR * norm(box.half)
        )
        half = add(rotate((absolute(x), absolute(y), absolute(z)), box.half), (pad, pad, pad))
        half, centre = _EVERYWHERE if is_unbounded(shape) else half, apply(pose, box.centre)
        store(boxes, body, LOW, sub(centre, half))
        store(boxes, body, HIGH, add(centre, half))
        store(centres, body, 0, centre)
        for probe in range(_PROBES):
            vertex = row(shape.vertices, shape.used[probe * len(shape.used) // _PROBES])
            store(probes, body * _PROBES + probe, 0, apply(pose, vertex))
    nodes, order = split_points(centres, int64(_LEAF), int64(0))
    bounds = np.empty((len(nodes), 6))
    for node in range(len(nodes) - 1, -1, -1):
        empty_box(bounds, node)
        child = int64(nodes[node, CHILD])
        for other in range(child, child + 2 if child else 0):
            grow_box(bounds, node, bounds, other)
        for place in range(nodes[node, START], 0 if child else nodes[node, END]):
            grow_box(bounds, node, boxes, order[place])
    return _BodyTree(boxes, centres, probes, nodes, bounds, order)


@inline
def _probe_toward(tree: _BodyTree, body: int, other: int) -> Vec:
    direction = sub(row(tree.centres, other), row(tree.centres, body))
    first = uint64(body * _PROBES)
    top, found = -math.inf, first
    for probe in range(first, first + uint64(_PROBES)):
        height = dot(row(tree.probes, probe), direction)
        top, found = greater(height, top), probe if height > top else found
    return row(tree.probes, found)


@inner
def _list_rivals(
    tree: _BodyTree,
    body: int,
    slots: Ints,
    ignored: Ints,
    upper: float,
    stack: Ints,
    others: Ints,
    gaps: Floats,
) -> int:
    """List the bodies that may be this one's nearest, and their boxes' gaps, nearest first.

    Gaps are squared, and so is `upper`. In each leaf, the nearest box's probes lower that.
    """
    boxes, nodes, bounds = tree.boxes, tree.nodes, tree.bounds
    stack[0], waiting, count = 0, 1, 0
    while waiting:
        waiting -= 1
        node = uint64(stack[waiting])
        child = uint64(nodes[node, CHILD])
        if squared_box_gap(boxes, body, bounds, node) > upper:
            continue
        if child:
            nearer = squared_box_gap(boxes, body, bounds, child) < squared_box_gap(
                boxes, body, bounds, child + uint64(1)
            )
            stack[waiting], stack[waiting + 1] = int64(child) + nearer, int64(child) + 1 - nearer
            waiting += 2
            continue
        least, chosen = upper, -1
        for place in range(uint64(nodes[node, START]), uint64(nodes[node, END])):
            other = int64(tree.order[place])
            if other == body or (
                len(ignored) and _is_listed(ignored, pair_key(slots[body], slots[other]))
            ):
                continue
            gap = squared_box_gap(boxes, body, boxes, tree.order[place])
            others[count], gaps[count] = other, gap
            count += gap <= upper
            least, chosen = lesser(gap, least), other if gap < least else chosen
        if chosen >= 0:
            ends = _probe_toward(tree, body, chosen), _probe_toward(tree, chosen, body)
            upper = lesser(upper, squared_distance(ends[0], ends[1]))
    kept = 0
    for place in range(count):
        other, gap, at = others[place], gaps[place], kept
        if gap <= upper:
            while at and gaps[at - 1] > gap:
                others[at], gaps[at] = others[at - 1], gaps[at - 1]
                at -= 1
            others[at], gaps[at], kept = other, gap, kept + 1
    return kept


@kernel
def candidates(
    shapes: Shapes, poses: Floats, slots: Ints, ignored: Ints, within: float
) -> tuple[Ints, Floats]:
    """Rows for `Pairs.bodies`, and their boxes' gaps. Each body's are together, nearest first.

    `ignored` holds the sorted `pair_key`s of the slots that do not count.
    """
    tree, stack = (
        _body_tree(shapes, poses, slots, np.zeros(len(slots))),
        np.empty(MAX_STACK, np.int64),
    )
    others, gaps = np.empty(len(slots), np.int64), np.empty(len(slots))
    rows, floors, total = np.empty(0, np.int64), np.empty(0), 0
    for body in range(len(slots)):
        count = _list_rivals(tree, body, slots, ignored, within * within, stack, others, gaps)
        if total + count > len(floors):
            floors = with_room(floors, total + count + len(slots))
            rows = with_room(rows, 3 * len(floors))
        for place in range(count):
            rows[3 * total] = rows[3 * total + 2] = slots[body]
            rows[3 * total + 1], floors[total] = slots[others[place]], math.sqrt(gaps[place])
            total += 1
    return rows[: 3 * total].reshape(total, 3), floors[:total]


@kernel
def overlapping(shapes: Shapes, poses: Floats, slots: Ints, pads: Floats) -> Ints:
    """Places in `slots`, two by two, of the bodies whose padded boxes overlap."""
    boxes, _, _, nodes, bounds, order = _body_tree(shapes, poses, slots, pads)
    stack = np.empty(MAX_STACK, np.int64)
    found, size = np.empty(0, np.int64), 0
    for body in range(len(slots)):
        found = with_room(found, size + 2 * len(slots))
        stack[0], waiting = 0, 1
        while waiting:
            waiting -= 1
            node, child = stack[waiting], int64(nodes[stack[waiting], CHILD])
            if squared_box_gap(boxes, body, bounds, node) > 0.0:
                continue
            if child:
                stack[waiting], stack[waiting + 1], waiting = child, child + 1, waiting + 2
            for place in range(nodes[node, START], 0 if child else nodes[node, END]):
                if (
                    order[place] > body
                    and not squared_box_gap(boxes, body, boxes, order[place]) > 0.0
                ):
                    found[size], found[size + 1], size = body, order[place], size + 2
    return found[:size]
