"""What a point of a tool asks of the tissue: its depth, and where a ray from it comes out."""

import math
from typing import NamedTuple

import numpy as np

from proximity_monitor.compute.jit import inline, inner, int64, kernel, uint64
from proximity_monitor.field.skin import Skin
from proximity_monitor.geometry.points import Stack, is_ball_inside, nearest_exit, nearest_point
from proximity_monitor.geometry.rays import crossing, meets_node
from proximity_monitor.geometry.shape import TWO_SIDED, WALLED, Shape, Sides, fit_boxes
from proximity_monitor.geometry.tree import MAX_STACK, push_children
from proximity_monitor.geometry.triangles import area_normal, triangle_at
from proximity_monitor.geometry.vectors import (
    ZERO,
    Vec,
    apply,
    axes_around,
    dot,
    greater,
    norm,
    row,
    row_at,
    scale,
    store,
    sub,
    transform_of,
    unit,
)
from proximity_monitor.results import Floats, Indices

DEEP = 8.0
"""Patches of depth past which neighbours share a search."""
_SHARED = 0.15
"""One search then serves all within this share of the further depth."""
_ON_SURFACE = 1e-9
"""Metres. Nearer than this, the way to the surface is mostly rounding."""
_DEPTH, _WAY, _NEAREST, _TRIANGLE, _COLUMNS = 0, 1, 4, 7, 8


class Reading(NamedTuple):
    """The tissue's depth at a point, which is negative outside."""

    depth: float
    way: Vec
    nearest: Vec
    triangle: int


@inline
def outward(shape: Shape, sides: Sides, triangle: int) -> Vec:
    normal = unit(area_normal(triangle_at(shape.vertices, shape.triangles, triangle)))
    return scale(normal, -1.0 if sides[triangle] < 0 else 1.0)


@inner
def read_at(
    shape: Shape, sides: Sides, point: Vec, known: Vec, last: Reading, stack: Stack
) -> Reading:
    """`last` was read at `known`. No surface is nearer to that, which often settles the sign."""
    distance, nearest, triangle = nearest_exit(shape, point, last.triangle, stack)
    walled = shape.state[WALLED] > 0.0
    settled = norm(sub(point, known)) < abs(last.depth) and not (walled and last.depth > 0.0)
    inside = last.depth > 0.0 if settled else is_ball_inside(shape, point, distance, stack)
    if walled and not inside:
        distance, nearest, triangle = nearest_point(shape, point, triangle, stack)
    depth = distance if inside else -distance
    if distance < _ON_SURFACE:
        return Reading(depth, outward(shape, sides, triangle), nearest, triangle)
    return Reading(depth, scale(sub(nearest, point), 1.0 / depth), nearest, triangle)


@inline
def serves(read: Reading, known: Vec, point: Vec, spacing: float) -> bool:
    """Whether what was read at `known` may be `carried` to `point`."""
    return norm(sub(point, known)) < _SHARED * (read.depth - DEEP * spacing)


@inline
def carried(read: Reading, known: Vec, point: Vec) -> Reading:
    depth = read.depth - dot(sub(point, known), read.way)
    return Reading(depth, read.way, read.nearest, read.triangle)


@inline
def reading_of(readings: Floats, patch: int) -> Reading:
    """Its way is zero if the patch was too far out to be read. Its depth is then a bound."""
    way, nearest = row_at(readings, patch, _WAY), row_at(readings, patch, _NEAREST)
    return Reading(readings[patch, _DEPTH], way, nearest, int64(readings[patch, _TRIANGLE]))


def exits_read(readings: Floats) -> Indices:
    """The triangles to which the patches in the tissue were measured."""
    return readings[readings[:, _DEPTH] > 0, _TRIANGLE].astype(np.uint32)


@kernel
def read_patches(
    shape: Shape, sides: Sides, skin: Skin, pose: Floats, window: float
) -> tuple[Floats, float, float]:
    """A reading for each patch, the greatest depth, and the share of the tool's area inside."""
    fit_boxes(shape)
    readings, stack = np.empty((len(skin.areas), _COLUMNS)), np.empty(MAX_STACK, np.uint32)
    placed, known, last = transform_of(pose), ZERO, Reading(0.0, ZERO, ZERO, int64(0))
    deepest, inside, total = 0.0, 0.0, 0.0
    for patch in range(len(skin.areas)):
        point = apply(placed, row(skin.centres, patch))
        read = Reading(last.depth + norm(sub(point, known)), ZERO, ZERO, last.triangle)
        if -read.depth <= window + skin.radii[patch]:
            if not serves(last, known, point, skin.spacing):
                known, last = point, read_at(shape, sides, point, known, last, stack)
            read = carried(last, known, point)
        readings[patch, _DEPTH], readings[patch, _TRIANGLE] = read.depth, read.triangle
        store(readings, patch, _WAY, read.way)
        store(readings, patch, _NEAREST, read.nearest)
        deepest, total = greater(deepest, read.depth), total + skin.areas[patch]
        inside += skin.areas[patch] * min(greater(read.depth / skin.spacing, 0.0), 1.0)
    return readings, deepest, inside / total


@inner
def to_exit(shape: Shape, sides: Sides, start: Vec, way: Vec, stack: Stack) -> float:
    """How far a ray runs until it leaves the tissue: 0 if it starts outside, or never does."""
    tree, axes, least, leaves = shape.tree, axes_around(way), math.inf, False
    stack[0], waiting = 0, 1
    while waiting:
        waiting -= 1
        node = stack[waiting]
        if not meets_node(tree, node, start, way, _ON_SURFACE):
            continue
        waiting, places = push_children(tree, node, stack, waiting)
        for slot in places:
            index = int64(tree.order[uint64(slot)])
            t = triangle_at(shape.vertices, shape.triangles, index)
            if sides[index] and crossing(t, start, axes):
                normal = outward(shape, sides, index)
                length = dot(sub(t[0], start), normal) / dot(way, normal)
                if length < least:
                    least, leaves = length, sides[index] != TWO_SIDED and dot(way, normal) > 0.0
    return greater(least, 0.0) if leaves else 0.0
