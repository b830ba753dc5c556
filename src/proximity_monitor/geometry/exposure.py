"""Whether a triangle is exposed, with free space beside it, or buried in its own body's material.

Space is probed on a copy of the triangle that is lifted just off it, so faces that touch bury each
other. Along that copy, material begins or ends only at a section: where another triangle cuts it.
"""

import math
from typing import NamedTuple

import numpy as np

from proximity_monitor.compute.jit import inline, inner, int64, kernel, uint64
from proximity_monitor.geometry.bounds import are_within, bounds_around, bounds_at
from proximity_monitor.geometry.boxes import box_around
from proximity_monitor.geometry.points import Stack, is_inside_by_ray, touching_gap
from proximity_monitor.geometry.rays import OBLIQUE
from proximity_monitor.geometry.shape import (
    FRAME,
    NO_INSIDE,
    STATE_SIZE,
    Shape,
    fit_boxes,
)
from proximity_monitor.geometry.tree import (
    MAX_STACK,
    is_oriented,
    longest_side,
    push_children,
    squared_gap_to_box,
)
from proximity_monitor.geometry.triangles import (
    Triangle,
    area_normal,
    centroid,
    heights,
    is_degenerate,
    triangle_at,
)
from proximity_monitor.geometry.vectors import (
    Vec,
    add,
    cross,
    dot,
    greater,
    least,
    lesser,
    most,
    norm,
    scale,
    step,
    sub,
    unit,
)
from proximity_monitor.results import Floats, Indices

Section = tuple[float, float, float, float]
"""The two ends of a segment, each as the shares of a triangle's corners 1 and 2."""

INSET, _MOST_INSET = 2.5, 0.1
"""Sections are ignored within so many lifts of a triangle's edges, where its own neighbours cut the
lifted copy; but at most within this share of its height."""


class Face(NamedTuple):
    """A triangle, with the directions in which the shares of its corners grow."""

    corners: Triangle
    normal: Vec
    toward_first: Vec
    toward_second: Vec
    least_shares: Vec
    """The shares of corners 0, 1 and 2 beyond which a section counts."""


@inline
def face_of(t: Triangle, inset: float) -> Face:
    """`inset` is in metres, and negative to reach past the edges."""
    normal = area_normal(t)
    per_area = 1.0 / dot(normal, normal)
    first = scale(cross(sub(t[2], t[0]), normal), per_area)
    second = scale(cross(normal, sub(t[1], t[0])), per_area)
    shares = (
        lesser(inset * norm(add(first, second)), _MOST_INSET),
        lesser(inset * norm(first), _MOST_INSET),
        lesser(inset * norm(second), _MOST_INSET),
    )
    return Face(t, unit(normal), first, second, shares)


@inline
def _narrowed(span: tuple[float, float], start: float, end: float) -> tuple[float, float]:
    """The part of a span where the linear function with these values at 0 and 1 is positive."""
    if start < 0.0 and end < 0.0:
        return 1.0, 0.0
    if start < 0.0:
        return greater(span[0], start / (start - end)), span[1]
    return (span[0], lesser(span[1], start / (start - end))) if end < 0.0 else span


@inline
def section_of(face: Face, other: Triangle, lift: float) -> tuple[bool, Section]:
    """Whether and where `other` cuts the face, once that is moved by `lift` along its normal."""
    origin, nowhere = face.corners[0], (False, (0.0, 0.0, 0.0, 0.0))
    rises = sub(heights(other, origin, face.normal), (lift, lift, lift))
    if least(rises) > 0.0 or most(rises) <= 0.0:
        return nowhere
    u, v = heights(other, origin, face.toward_first), heights(other, origin, face.toward_second)
    floor_w, floor_u, floor_v = face.least_shares
    if most(u) < floor_u or most(v) < floor_v or 1.0 - least(add(u, v)) < floor_w:
        return nowhere
    while (rises[1] > 0.0) != (rises[2] > 0.0):  # Until corner 0 is alone on its side.
        rises, u, v = (rises[1], rises[2], rises[0]), (u[1], u[2], u[0]), (v[1], v[2], v[0])
    left, right = rises[0] / (rises[0] - rises[1]), rises[0] / (rises[0] - rises[2])
    u0, v0 = u[0] + left * (u[1] - u[0]), v[0] + left * (v[1] - v[0])
    u1, v1 = u[0] + right * (u[2] - u[0]), v[0] + right * (v[2] - v[0])
    span = _narrowed(_narrowed((0.0, 1.0), u0 - floor_u, u1 - floor_u), v0 - floor_v, v1 - floor_v)
    span = _narrowed(span, 1.0 - u0 - v0 - floor_w, 1.0 - u1 - v1 - floor_w)
    return span[0] <= span[1], (u0, v0, u1, v1)


@inner
def list_sections(shape: Shape, face: Face, lift: float, stack: Stack, out: Floats) -> int:
    """Write the face's sections to the rows of `out`, and count them. It stops at one too many.

    Each is followed by its triangle. They are in the order of those, whatever the tree is like.
    """
    tree, box, count = shape.tree, box_around(face.corners), 0
    bounds, reach = bounds_around(face.corners), 2.0 * abs(lift)
    stack[0], waiting = 0, 1
    while waiting:
        waiting -= 1
        node = stack[waiting]
        if not (is_oriented(tree) or are_within(bounds_at(tree.bounds, node), bounds, reach)):
            continue
        # The face's own flat box is dearer to test, and gains only where the node is the smaller.
        is_small = is_oriented(tree) or longest_side(tree, node) < most(box.half)
        if is_small and squared_gap_to_box(tree, node, box) > reach * reach:
            continue
        waiting, places = push_children(tree, node, stack, waiting)
        for place in places:
            index = tree.order[uint64(place)]
            cuts, ends = section_of(face, triangle_at(shape.vertices, shape.triangles, index), lift)
            if cuts and shape.weights[index]:
                if count == len(out):
                    return count + 1
                at = count
                while at and out[at - 1, 4] > index:
                    for column in range(5):
                        out[at, column] = out[at - 1, column]
                    at -= 1
                out[at, 0], out[at, 1], out[at, 2], out[at, 3] = ends
                out[at, 4] = index
                count += 1
    return count


@inline
def front_lift(shape: Shape, index: int) -> float:
    """The lift to the side of a triangle that faced free space when the mesh was analysed."""
    return math.copysign(touching_gap(shape), shape.sides[index])


@inline
def is_covered(shape: Shape, face: Face, point: Vec, lift: float, stack: Stack) -> bool:
    """Whether a point of the face is in material once lifted. The ray leads away from the face."""
    away = scale(OBLIQUE, math.copysign(1.0, lift * dot(face.normal, OBLIQUE)))
    return is_inside_by_ray(shape, step(point, face.normal, lift), away, stack)


@inner
def _prove_exposed(shape: Shape, index: int, stack: Stack) -> bool:
    t, lift = triangle_at(shape.vertices, shape.triangles, index), front_lift(shape, index)
    if is_degenerate(t):
        return True  # It is never taken as an exit.
    face = face_of(t, INSET * abs(lift))
    for _ in range(2):  # Tissue may have turned inside out.
        if not (
            list_sections(shape, face, lift, stack, shape.vertices[:0])
            or is_covered(shape, face, centroid(t), lift, stack)
        ):
            shape.state[STATE_SIZE + index] = shape.state[FRAME]
            return True
        lift = -lift
    return False


@inline
def is_exposed(shape: Shape, index: int, stack: Stack) -> bool:
    """Whether all of a triangle is exposed. The proof is kept until the vertices move."""
    return bool(
        shape.rule == NO_INSIDE
        or shape.state[STATE_SIZE + index] == shape.state[FRAME]
        or _prove_exposed(shape, int64(index), stack)
    )


@kernel
def first_buried(shape: Shape, triangles: Indices) -> int:
    """The first of these that could serve as an exit but may be buried, or -1."""
    fit_boxes(shape)
    stack = np.empty(MAX_STACK, np.uint32)
    for index in triangles:
        if shape.sides[index] and not is_exposed(shape, index, stack):
            return int64(index)
    return int64(-1)
