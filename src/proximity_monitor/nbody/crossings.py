"""Every pair of triangles that meet, of two bodies or of one (Sud et al., section 3.2)."""

from typing import NamedTuple

import numpy as np

from proximity_monitor.compute.jit import inline, inner, int64, kernel
from proximity_monitor.geometry.boxes import moved_box, squared_box_gap, squared_gap
from proximity_monitor.geometry.patches import Ints
from proximity_monitor.geometry.shape import Shape, fit_boxes
from proximity_monitor.geometry.tree import CHILD, END, MAX_LEAF, MAX_STACK, START, box_at
from proximity_monitor.geometry.triangles import (
    Triangle,
    area_normal,
    centroid,
    closest_on_triangles,
    moved,
    separated,
    share_a_vertex,
    triangle_at,
)
from proximity_monitor.geometry.vectors import (
    Transform,
    highest,
    lowest,
    most,
    scale,
    store,
    sub,
    transform_of,
)
from proximity_monitor.nbody.boxes import HIGH, LOW
from proximity_monitor.nbody.lists import with_room
from proximity_monitor.results import Floats

_COLUMNS = 5


class Crossings(NamedTuple):
    triangles: Ints
    """(k, 2): of a and of b, caps of holes included."""
    points: Floats
    """(k, 3): a point on both, in b's frame."""


@inline
def _off_plane(a: Triangle, b: Triangle, touch: float) -> bool:
    normal = area_normal(a)
    return separated(a, b, normal, touch) or separated(a, b, scale(normal, -1.0), touch)


@inline
def _put_box(boxes: Floats, item: int, t: Triangle) -> None:
    store(boxes, item, LOW, lowest(t[0], lowest(t[1], t[2])))
    store(boxes, item, HIGH, highest(t[0], highest(t[1], t[2])))


@inner
def _in_leaves(
    a: Shape,
    b: Shape,
    a_to_b: Transform,
    leaf_a: int,
    leaf_b: int,
    own: bool,
    touch: float,
    boxes: Floats,
    out: Floats,
    size: int,
) -> int:
    of_b = b.tree.order[b.tree.nodes[leaf_b, START] : b.tree.nodes[leaf_b, END]]
    for place in range(len(of_b)):
        _put_box(boxes, place, triangle_at(b.vertices, b.triangles, of_b[place]))
    for index_a in a.tree.order[a.tree.nodes[leaf_a, START] : a.tree.nodes[leaf_a, END]]:
        on_a = moved(a_to_b, triangle_at(a.vertices, a.triangles, index_a))
        _put_box(boxes, MAX_LEAF, on_a)
        for place in range(len(of_b)):
            index_b = of_b[place]
            if squared_box_gap(boxes, MAX_LEAF, boxes, place) > touch * touch:
                continue
            if own and (
                share_a_vertex(a.triangles, index_a, index_b)
                or (leaf_a == leaf_b and index_a > index_b)
            ):
                continue
            on_b = triangle_at(b.vertices, b.triangles, index_b)
            if (
                separated(on_a, on_b, sub(centroid(on_b), centroid(on_a)), touch)
                or _off_plane(on_a, on_b, touch)
                or _off_plane(on_b, on_a, touch)
            ):
                continue
            distance, _, point = closest_on_triangles(on_a, on_b)
            if distance <= touch:
                out[size], out[size + 1] = index_a, index_b
                out[size + 2], out[size + 3], out[size + 4] = point
                size += _COLUMNS
    return size


@kernel
def _search(a: Shape, b: Shape, pose: Floats, own: bool, touch: float) -> Floats:
    fit_boxes(a)
    fit_boxes(b)
    a_to_b, stack = transform_of(pose), np.zeros((2 * MAX_STACK, 2), np.int64)
    boxes, out, size, waiting = np.empty((MAX_LEAF + 1, 6)), np.empty(0), int64(0), 1
    while waiting:
        waiting -= 1
        node_a, node_b = stack[waiting, 0], stack[waiting, 1]
        box_a, box_b = moved_box(a_to_b, box_at(a.tree, node_a)), box_at(b.tree, node_b)
        if squared_gap(box_a, box_b) > touch * touch:
            continue
        child_a, child_b = int64(a.tree.nodes[node_a, CHILD]), int64(b.tree.nodes[node_b, CHILD])
        if not child_a and not child_b:
            out = with_room(out, size + _COLUMNS * MAX_LEAF**2)
            size = _in_leaves(a, b, a_to_b, node_a, node_b, own, touch, boxes, out, size)
        elif own and node_a == node_b:
            for first, second in ((0, 0), (1, 1), (0, 1)):
                stack[waiting, 0], stack[waiting, 1] = child_a + first, child_a + second
                waiting += 1
        else:
            split_a = child_a and (not child_b or most(box_a.half) > most(box_b.half))
            for side in range(2):
                stack[waiting, 0] = child_a + side if split_a else node_a
                stack[waiting, 1] = node_b if split_a else child_b + side
                waiting += 1
    return out[:size]


def find_crossings(a: Shape, b: Shape, a_to_b: Floats, own: bool, touch: float) -> Crossings:
    """Those within `touch`, for shapes with trees.

    With `own`, a is b: each pair then comes once, and those that share a vertex are left out.
    """
    rows = _search(a, b, a_to_b, own, touch).reshape(-1, _COLUMNS)
    return Crossings(rows[:, :2].astype(np.int64), rows[:, 2:].copy())
