"""Groups the triangles that cross, and those behind them, into regions of overlap.

This is the walk of Sud et al., section 3.3. It sorts items into sets: first come the crossings,
then a's vertices, and then b's.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from proximity_monitor.compute.jit import inner, kernel, uint64
from proximity_monitor.geometry.boxes import squared_box_gap
from proximity_monitor.geometry.patches import Ints, first_equal
from proximity_monitor.geometry.points import is_inside
from proximity_monitor.geometry.poses import inverted
from proximity_monitor.geometry.shape import NO_INSIDE, Shape
from proximity_monitor.geometry.tree import MAX_STACK
from proximity_monitor.geometry.vectors import (
    UNTURNED,
    ZERO,
    Transform,
    Vec,
    add,
    apply,
    highest,
    lowest,
    row,
    row_at,
    scale,
    step,
    store,
    sub,
)
from proximity_monitor.nbody.couple import Couple
from proximity_monitor.nbody.crossings import Crossings, as_transform, crossings_at
from proximity_monitor.nbody.sunk import (
    each_alone,
    parts_gone_through,
    parts_inside,
    root_of,
    unite,
)
from proximity_monitor.results import Floats, Indices

_JUST_BEHIND = 0.05
"""A share of the way from a crossing to a corner of its triangle."""
_BLOCK = 256
"""Marks that are passed over together, in a few vector instructions, if none is set."""
_UNMOVED: Transform = (UNTURNED, ZERO)
_IDENTITY = np.eye(4)


class Share(NamedTuple):
    """One body's part of a region."""

    triangles: Indices
    """Those that cross, or lie behind a crossing, in order. Caps count."""
    reported: Indices
    """The mesh's own triangles that stand for them."""
    sunk: Floats
    """(n, 3): the vertices that lie behind, in b's frame."""


class Region(NamedTuple):
    """In b's frame."""

    a: Share
    b: Share
    rim: Floats
    """(n, 3): points where the surfaces cross; none if one is buried."""
    middle: Vec


class _Side(NamedTuple):
    """One body's part in the whole overlap."""

    to_b: Transform
    crossing: Ints
    """Its triangle in each crossing."""
    parts: Ints
    """See `sunk.py`."""
    first: int
    """The item of its first vertex."""


@kernel
def _along_curves(a: Shape, b: Shape, crossings: Ints, items: int) -> Ints:
    """The first sets. Neighbours along a curve share a vertex on each body."""
    keys, parents = np.zeros((9 * len(crossings), 3), np.uint64), each_alone(items)
    for key in range(len(keys)):
        keys[key, 0] = uint64(a.welded[crossings[key // 9, 0], key % 3])
        keys[key, 1] = uint64(b.welded[crossings[key // 9, 1], key // 3 % 3])
    for key, first in enumerate(first_equal(keys)):
        unite(parents, key // 9, first // 9)
    return parents


@kernel
def _through_material(
    guest: Shape, side: _Side, host: Shape, to_host: Transform, own: bool, rim: Floats, sets: Ints
) -> None:
    """Join each crossing to what lies behind it on the guest. `to_host` is from b's frame."""
    stack, sided = np.empty(MAX_STACK, np.uint32), host.rule != NO_INSIDE and not own
    last_on = np.full(len(guest.welded) if len(rim) else 0, -1)
    for item in range(len(rim)):
        point, triangle = row(rim, item), side.crossing[item]
        for vertex in row(guest.welded, triangle):
            part = side.parts[vertex]
            if part < 0 or root_of(sets, item) == root_of(sets, side.first + part):
                continue
            # The vertex may lie behind another crossing.
            toward = sub(apply(side.to_b, row(guest.vertices, vertex)), point)
            behind = apply(to_host, step(point, toward, _JUST_BEHIND))
            if not sided or is_inside(host, behind, stack):
                unite(sets, item, side.first + part)
        # A long triangle may enter and leave a body with no vertex inside.
        other, last_on[triangle] = last_on[triangle], item
        if sided and other >= 0 and root_of(sets, item) != root_of(sets, other):
            middle = scale(add(point, row(rim, other)), 0.5)
            if is_inside(host, apply(to_host, middle), stack):
                unite(sets, item, other)


@inner
def _widen(boxes: Floats, box: int, low: Vec, high: Vec) -> None:
    store(boxes, box, 0, lowest(row_at(boxes, box, 0), low))
    store(boxes, box, 3, highest(row_at(boxes, box, 3), high))


@kernel
def _number(
    sets: Ints, rim: Floats, vertices: tuple[Floats, Floats], sides: tuple[_Side, _Side], gap: float
) -> tuple[Ints, int]:
    """Each item's region or -1, and how many there are.

    Sets whose boxes are within `gap`, if that is not negative, are one region, as the shells of
    one assembly should be.
    """
    labels, count = np.full(len(sets), -1), 0
    for item in range(len(rim)):
        root = root_of(sets, item)
        labels[item] = count if root == item else labels[root]
        count += root == item
    for side in sides:
        for vertex in range(len(side.parts)):
            if side.parts[vertex] >= 0:
                item, root = side.first + vertex, root_of(sets, side.first + side.parts[vertex])
                labels[item] = count if root == item else labels[root]
                count += root == item
    if count < 2 or gap < 0.0:
        return labels, count
    boxes, merged = np.full((count, 6), math.inf), each_alone(count)
    for label in range(count):
        store(boxes, label, 3, (-math.inf, -math.inf, -math.inf))
    for item in range(len(rim)):
        _widen(boxes, labels[item], row(rim, item), row(rim, item))
    for which, side in enumerate(sides):
        for vertex in range(len(side.parts)):
            if side.parts[vertex] >= 0:
                point = apply(side.to_b, row(vertices[which], vertex))
                _widen(boxes, labels[side.first + vertex], point, point)
    for label in range(count):
        for other in range(label):
            if squared_box_gap(boxes, label, boxes, other) <= gap * gap:
                unite(merged, label, other)
    renamed, left = np.empty(count, np.int64), 0
    for label in range(count):
        root = root_of(merged, label)
        renamed[label] = left if root == label else renamed[root]
        left += root == label
    for item in range(len(labels)):
        if labels[item] >= 0:
            labels[item] = renamed[labels[item]]
    return labels, left


@kernel
def listed(marks: NDArray[np.uint8]) -> Indices:
    """The places that are marked."""
    places, count = np.empty(len(marks) + 1, np.uint32), 0
    for start in range(0, len(marks), _BLOCK):
        block, marked = marks[start : start + _BLOCK], 0
        for place in range(len(block)):
            marked |= block[place]
        for place in range(len(block) if marked else 0):
            places[count] = start + place
            count += block[place]
    return places[:count].copy()


@kernel
def _share(shape: Shape, side: _Side, labels: Ints, label: int) -> Share:
    of_vertex, count = labels[side.first : side.first + len(side.parts)], 0
    for vertex in range(len(of_vertex)):
        count += of_vertex[vertex] == label
    sunk, place = np.empty((count, 3)), 0
    for vertex in range(len(of_vertex) if count else 0):
        if of_vertex[vertex] == label:
            store(sunk, place, 0, apply(side.to_b, row(shape.vertices, vertex)))
            place += 1
    marks, owners = np.zeros(len(shape.welded), np.uint8), np.zeros(len(shape.welded), np.uint8)
    for index in range(len(marks) if count else 0):
        p, q, r = row(shape.welded, index)
        marks[index] = of_vertex[p] == label and of_vertex[q] == label and of_vertex[r] == label
    for item in range(len(side.crossing)):
        marks[side.crossing[item]] |= labels[item] == label
    triangles = listed(marks)
    if count and not len(triangles):  # A vertex is in, but its triangles only lie on the surface.
        for index in range(len(marks)):
            p, q, r = row(shape.welded, index)
            marks[index] = of_vertex[p] == label or of_vertex[q] == label or of_vertex[r] == label
        triangles = listed(marks)
    for index in triangles:
        owners[shape.owners[index]] = 1
    return Share(triangles, listed(owners), sunk)


@kernel
def _middle(groups: tuple[Floats, Floats]) -> Vec:
    """Of the box around all these points."""
    low, high = (math.inf, math.inf, math.inf), (-math.inf, -math.inf, -math.inf)
    for points in groups:
        for index in range(len(points)):
            low, high = lowest(low, row(points, index)), highest(high, row(points, index))
    return scale(add(low, high), 0.5)


def find_regions(couple: Couple) -> list[Region]:
    a, b, own, touch = couple.a, couple.b, couple.own, couple.error
    a_to_b, b_to_a = as_transform(couple.a_to_b), as_transform(inverted(couple.a_to_b))
    crossings = crossings_at(a, b, a_to_b, own, touch)
    if own:
        real = (a.owners[crossings.triangles] == crossings.triangles).all(axis=1)  # Not caps.
        rows, points = crossings.triangles[real], crossings.points[real]
        # Which triangle of a crossing is on which side is not known, so take both ways.
        crossings = Crossings(np.concatenate([rows, rows[:, ::-1]]), np.tile(points, (2, 1)))
    (in_a, in_b), rim = crossings.triangles.T.copy(), crossings.points
    parts_a, parts_b = (
        parts_gone_through(guest, to_b, crossing, rim)
        if own or host.rule == NO_INSIDE
        else parts_inside(guest, host, to_host, crossing, touch)
        for guest, host, to_host, to_b, crossing in (
            (a, b, a_to_b, couple.a_to_b, in_a),
            (b, a, b_to_a, _IDENTITY, in_b),
        )
    )
    side_a = _Side(a_to_b, in_a, parts_a, len(rim))
    side_b = _Side(_UNMOVED, in_b, parts_b, len(rim) + len(parts_a))
    sets = _along_curves(a, b, crossings.triangles, side_b.first + len(parts_b))
    if len(rim):
        _through_material(a, side_a, b, _UNMOVED, own, rim, sets)
        _through_material(b, side_b, a, b_to_a, own, rim, sets)
    vertices, gap = (a.vertices, b.vertices), -1.0 if own else touch
    labels, count = _number(sets, rim, vertices, (side_a, side_b), gap)
    regions = []
    for label in range(count):
        here = labels[: len(rim)] == label
        if not own or (here.any() and in_a[here].min() <= in_b[here].min()):
            of_a, of_b = _share(a, side_a, labels, label), _share(b, side_b, labels, label)
            points = rim[here]
            around = (points, points) if len(points) else (of_a.sunk, of_b.sunk)
            regions.append(Region(of_a, of_b, points, _middle(around)))
    return regions
