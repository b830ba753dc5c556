"""The first stage of Sud et al.: which bodies can be each one's nearest, going by their boxes.

The paper sorts the boxes along each axis, which degrades as a crowd grows. Here they are in a tree.
"""

import math

import numpy as np

from proximity_monitor.compute.jit import inline, inner, int64, kernel
from proximity_monitor.distance.batch import (
    Shapes,
)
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
    highest,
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
_LEAF = 4
_EVERYWHERE: Vec = (math.inf, math.inf, math.inf)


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
def _world_boxes(shapes: Shapes, poses: Floats, slots: Ints) -> tuple[Floats, Floats]:
    """Each body's box, padded by its share of a pair's error, and a point of its surface."""
    boxes, anchors = np.empty((len(slots), 6)), np.empty((len(slots), 3))
    for body in range(len(slots)):
        shape, pose = shapes[slots[body]], transform_of(poses[slots[body]])
        box, (x, y, z) = bounds_of(shape), pose[0]
        pad = 4.0 * (
            ROUNDING * (shape.state[REACH] + norm(pose[1])) + SLIVER_ERROR * norm(box.half)
        )
        half = add(rotate((absolute(x), absolute(y), absolute(z)), box.half), (pad, pad, pad))
        half = _EVERYWHERE if is_unbounded(shape) else half
        store(boxes, body, LOW, sub(apply(pose, box.centre), half))
        store(boxes, body, HIGH, add(apply(pose, box.centre), half))
        store(anchors, body, 0, apply(pose, row(shape.vertices, shape.used[0])))
    return boxes, anchors


@kernel
def _node_boxes(nodes: Indices, order: Indices, boxes: Floats) -> Floats:
    bounds = np.empty((len(nodes), 6))
    for node in range(len(nodes) - 1, -1, -1):
        empty_box(bounds, node)
        child = int64(nodes[node, CHILD])
        for other in range(child, child + 2 if child else 0):
            grow_box(bounds, node, bounds, other)
        for place in range(nodes[node, START], 0 if child else nodes[node, END]):
            grow_box(bounds, node, boxes, order[place])
    return bounds


@kernel
def candidates(
    shapes: Shapes, poses: Floats, slots: Ints, ignored: Ints, within: float
) -> tuple[Ints, Floats]:
    """Rows for `Pairs.bodies`, and their boxes' gaps. Each body's are together, nearest first.

    `ignored` holds the sorted `pair_key`s of the slots that do not count.
    """
    boxes, anchors = _world_boxes(shapes, poses, slots)
    nodes, order = split_points(anchors.copy(), int64(_LEAF), int64(0))
    bounds, stack = _node_boxes(nodes, order, boxes), np.empty(MAX_STACK, np.int64)
    others, gaps, total = np.empty(0, np.int64), np.empty(0), 0
    for body in range(len(slots)):
        others, gaps = with_room(others, total + len(slots)), with_room(gaps, total + len(slots))
        first, upper = total, within * within
        stack[0], waiting = 0, 1
        while waiting:
            waiting -= 1
            node, child = stack[waiting], int64(nodes[stack[waiting], CHILD])
            if squared_box_gap(boxes, body, bounds, node) > upper:
                continue
            if child:
                nearer = squared_box_gap(boxes, body, bounds, child) < squared_box_gap(
                    boxes, body, bounds, child + 1
                )
                stack[waiting], stack[waiting + 1] = child + nearer, child + 1 - nearer
                waiting += 2
                continue
            for place in range(nodes[node, START], nodes[node, END]):
                other = int64(order[place])
                gap, key = (
                    squared_box_gap(boxes, body, boxes, other),
                    pair_key(slots[body], slots[other]),
                )
                if other == body or gap > upper or _is_listed(ignored, key):
                    continue
                upper = min(upper, squared_distance(row(anchors, body), row(anchors, other)))
                at = total
                while at > first and gaps[at - 1] > gap:
                    others[at], gaps[at] = others[at - 1], gaps[at - 1]
                    at -= 1
                others[at], gaps[at] = slots[body] << 32 | slots[other], gap
                total += 1
        while total > first and gaps[total - 1] > upper:
            total -= 1
    pairs = np.empty((total, 3), np.int64)
    for pair in range(total):
        pairs[pair, 0] = pairs[pair, 2] = others[pair] >> 32
        pairs[pair, 1], gaps[pair] = others[pair] & 0xFFFFFFFF, math.sqrt(gaps[pair])
    return pairs, gaps[:total]


@kernel
def overlapping(shapes: Shapes, poses: Floats, slots: Ints, pads: Floats) -> Ints:
    """Places in `slots`, two by two, of the bodies whose padded boxes overlap."""
    boxes, anchors = _world_boxes(shapes, poses, slots)
    for body in range(len(slots)):
        for axis in range(3):
            boxes[body, LOW + axis] -= pads[body]
            boxes[body, HIGH + axis] += pads[body]
    nodes, order = split_points(anchors, int64(_LEAF), int64(0))
    bounds, stack = _node_boxes(nodes, order, boxes), np.empty(MAX_STACK, np.int64)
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
