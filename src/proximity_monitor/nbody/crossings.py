"""Every pair of triangles that meet, of two bodies or of one (Sud et al., section 3.2)."""

import math
from typing import NamedTuple

import numpy as np

from proximity_monitor.compute.jit import inline, inner, int64, kernel
from proximity_monitor.geometry.boxes import Box, moved_box, squared_box_gap, squared_gap
from proximity_monitor.geometry.patches import Ints
from proximity_monitor.geometry.shape import Shape, fit_boxes
from proximity_monitor.geometry.tree import CHILD, END, MAX_LEAF, MAX_STACK, START, box_at
from proximity_monitor.geometry.triangles import (
    Triangle,
    area_normal,
    centroid,
    closest_on_triangles,
    heights,
    moved,
    separated,
    share_a_vertex,
    triangle_at,
)
from proximity_monitor.geometry.vectors import (
    UNTURNED,
    ZERO,
    Transform,
    Vec,
    absolute,
    add,
    cross,
    dot,
    highest,
    inverse,
    least,
    lowest,
    most,
    rotate,
    scale,
    store,
    sub,
)
from proximity_monitor.nbody.lists import with_room
from proximity_monitor.results import Floats

COLUMNS = 5
"""A record of a crossing: a's triangle, b's, and the point."""
_LOW, _HIGH = 0, 3
_ALL = -1
"""As a set of a leaf's triangles, which has a bit for each."""
_MUCH = 1.5
"""A leaf this many times the size of a box has its triangles tried against the box."""


class Crossings(NamedTuple):
    triangles: Ints
    """(k, 2): of a and of b, caps of holes included."""
    points: Floats
    """(k, 3): a point on both, in b's frame."""


class Walk(NamedTuple):
    """A descent of two trees that can be taken up again, and what it last found."""

    own: bool
    touch: float
    stack: Ints
    """Rows of two nodes, and for each the set of its triangles that are left if it is a leaf."""
    boxes: Floats
    records: Floats


class Band(NamedTuple):
    """Crossings are of no interest where a is above `bottom` and b is below `top`."""

    direction: Vec
    """Up, in b's frame."""
    bottom: float
    top: float


@inline
def no_band() -> Band:
    return Band(ZERO, math.inf, -math.inf)


@inline
def _off_plane(a: Triangle, b: Triangle, touch: float) -> bool:
    normal = area_normal(a)
    return separated(a, b, normal, touch) or separated(a, b, scale(normal, -1.0), touch)


@inline
def _put_box(boxes: Floats, item: int, t: Triangle) -> None:
    store(boxes, item, _LOW, lowest(t[0], lowest(t[1], t[2])))
    store(boxes, item, _HIGH, highest(t[0], highest(t[1], t[2])))


@inline
def _parted(t: Triangle, half: Vec, direction: Vec) -> bool:
    """Whether a triangle and an aligned box about the origin are apart along `direction`."""
    along, radius = heights(t, ZERO, direction), dot(absolute(direction), half)
    return least(along) > radius or most(along) < -radius


@inner
def _reaching(
    shape: Shape, leaf: int, live: int, box: Box, to_shape: Transform, touch: float
) -> int:
    """Those of a leaf's `live` triangles that may touch a box.

    A leaf of large triangles has a box that may hold all of a small body, which they do not meet.
    """
    centre, half, axes = moved_box(to_shape, box)
    to_box = (axes, scale(rotate(axes, centre), -1.0))
    half = add(half, (2.0 * touch, 2.0 * touch, 2.0 * touch))
    first = int64(shape.tree.nodes[leaf, START])
    kept = 0
    for place in range(int64(shape.tree.nodes[leaf, END]) - first):
        if not live >> place & 1:
            continue
        index = shape.tree.order[first + place]
        t = moved(to_box, triangle_at(shape.vertices, shape.triangles, index))
        normal = area_normal(t)
        if not (
            _parted(t, half, normal)
            or _parted(t, half, cross(normal, sub(t[1], t[0])))
            or _parted(t, half, cross(normal, sub(t[2], t[1])))
            or _parted(t, half, cross(normal, sub(t[0], t[2])))
        ):
            kept |= 1 << place
    return kept


@inline
def _above(shape: Shape, leaf: int, live: int, band: Band) -> int:
    """Those of a leaf's `live` triangles that rise above the band."""
    first, kept = int64(shape.tree.nodes[leaf, START]), 0
    for place in range(int64(shape.tree.nodes[leaf, END]) - first):
        if live >> place & 1:
            t = triangle_at(shape.vertices, shape.triangles, shape.tree.order[first + place])
            kept |= (most(heights(t, ZERO, band.direction)) > band.top) << place
    return kept


@inline
def _height_range(box: Box, direction: Vec) -> tuple[float, float]:
    middle, radius = (
        dot(box.centre, direction),
        dot(absolute(rotate(box.axes, direction)), box.half),
    )
    return middle - radius, middle + radius


@inner
def _in_leaves(
    a: Shape, b: Shape, a_to_b: Transform, leaves: tuple[int, int, int, int], walk: Walk
) -> int:
    own, touch, _, boxes, out = walk
    size = 0
    leaf_a, leaf_b, live_a, live_b = leaves
    of_a = a.tree.order[a.tree.nodes[leaf_a, START] : a.tree.nodes[leaf_a, END]]
    of_b = b.tree.order[b.tree.nodes[leaf_b, START] : b.tree.nodes[leaf_b, END]]
    for place in range(len(of_b)):
        if live_b >> place & 1:
            _put_box(boxes, place, triangle_at(b.vertices, b.triangles, of_b[place]))
    for place_a in range(len(of_a)):
        if not live_a >> place_a & 1:
            continue
        index_a = of_a[place_a]
        on_a = moved(a_to_b, triangle_at(a.vertices, a.triangles, index_a))
        _put_box(boxes, MAX_LEAF, on_a)
        for place in range(len(of_b)):
            if not live_b >> place & 1 or squared_box_gap(boxes, MAX_LEAF, boxes, place) > touch**2:
                continue
            index_b = of_b[place]
            if own and (
                share_a_vertex(a.triangles, index_a, index_b)
                or (leaf_a == leaf_b and index_a > index_b)
            ):
                continue
            on_b = triangle_at(b.vertices, b.triangles, index_b)
            if (
                _off_plane(on_b, on_a, touch)
                or _off_plane(on_a, on_b, touch)
                or separated(on_a, on_b, sub(centroid(on_b), centroid(on_a)), touch)
            ):
                continue
            distance, _, point = closest_on_triangles(on_a, on_b)
            if distance <= touch:
                out[size], out[size + 1] = index_a, index_b
                out[size + 2], out[size + 3], out[size + 4] = point
                size += COLUMNS
    return size


@inline
def _push(stack: Ints, waiting: int, node_a: int, node_b: int, live_a: int, live_b: int) -> int:
    stack[waiting, 0], stack[waiting, 1] = node_a, node_b
    stack[waiting, 2], stack[waiting, 3] = live_a, live_b
    return waiting + 1


@kernel
def new_walk(own: bool, touch: float) -> Walk:
    stack, boxes = np.empty((2 * MAX_STACK, 4), np.int64), np.empty((MAX_LEAF + 1, 6))
    return Walk(own, touch, stack, boxes, np.empty(COLUMNS * MAX_LEAF**2))


@inline
def start_walk(walk: Walk) -> int:
    """Returns how many pairs of nodes are waiting."""
    return _push(walk.stack, int64(0), int64(0), int64(0), int64(_ALL), int64(_ALL))


@inner
def walk_on(
    a: Shape, b: Shape, a_to_b: Transform, band: Band, walk: Walk, waiting: int
) -> tuple[int, int]:
    """To the next leaves that cross. Returns what still waits, and the length of their records."""
    stack, touch, b_to_a = walk.stack, walk.touch, inverse(a_to_b)
    while waiting:
        waiting -= 1
        node_a, node_b = stack[waiting, 0], stack[waiting, 1]
        live_a, live_b = stack[waiting, 2], stack[waiting, 3]
        box_a, box_b = moved_box(a_to_b, box_at(a.tree, node_a)), box_at(b.tree, node_b)
        if squared_gap(box_a, box_b) > touch * touch:
            continue
        child_a, child_b = int64(a.tree.nodes[node_a, CHILD]), int64(b.tree.nodes[node_b, CHILD])
        if _height_range(box_a, band.direction)[0] >= band.bottom:
            if _height_range(box_b, band.direction)[1] <= band.top:
                continue
            live_b = live_b if child_b else _above(b, node_b, live_b, band)
        if not child_b and most(box_b.half) > _MUCH * most(box_a.half):
            live_b = _reaching(b, node_b, live_b, box_a, (UNTURNED, ZERO), touch)
        elif not child_a and most(box_a.half) > _MUCH * most(box_b.half):
            live_a = _reaching(a, node_a, live_a, box_b, b_to_a, touch)
        if not (live_a and live_b):
            continue
        if not child_a and not child_b:
            size = _in_leaves(a, b, a_to_b, (node_a, node_b, live_a, live_b), walk)
            if size:
                return waiting, size
        elif walk.own and node_a == node_b:
            for first, second in ((0, 0), (1, 1), (0, 1)):
                waiting = _push(stack, waiting, child_a + first, child_a + second, live_a, live_b)
        elif child_a and (not child_b or most(box_a.half) > most(box_b.half)):
            for side in range(2):
                waiting = _push(stack, waiting, child_a + side, node_b, live_a, live_b)
        else:
            for side in range(2):
                waiting = _push(stack, waiting, node_a, child_b + side, live_a, live_b)
    return waiting, 0


@kernel
def crossings_at(a: Shape, b: Shape, a_to_b: Transform, own: bool, touch: float) -> Crossings:
    """As `find_crossings`."""
    fit_boxes(a)
    fit_boxes(b)
    walk, out, size = new_walk(own, touch), np.empty(0), 0
    waiting = start_walk(walk)
    while waiting:
        waiting, length = walk_on(a, b, a_to_b, no_band(), walk, waiting)
        out = with_room(out, size + length)
        for place in range(length):
            out[size + place] = walk.records[place]
        size += length
    count = size // COLUMNS
    found = Crossings(np.empty((count, 2), np.int64), np.empty((count, 3)))
    for index in range(count):
        at = index * COLUMNS
        found.triangles[index, 0], found.triangles[index, 1] = out[at], out[at + 1]
        store(found.points, index, 0, (out[at + 2], out[at + 3], out[at + 4]))
    return found


def as_transform(pose: Floats) -> Transform:
    """A 4x4 array as kernels take it."""
    x, y, z, _ = pose.tolist()
    return ((x[0], x[1], x[2]), (y[0], y[1], y[2]), (z[0], z[1], z[2])), (x[3], y[3], z[3])


def find_crossings(a: Shape, b: Shape, a_to_b: Floats, own: bool, touch: float) -> Crossings:
    """Those within `touch`, for shapes with trees.

    With `own`, a is b: each pair then comes once, and those that share a vertex are left out.
    """
    return crossings_at(a, b, as_transform(a_to_b), own, touch)
