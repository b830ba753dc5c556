"""Closest points between points, segments and triangles.

Every candidate is a pair of points on the two shapes, so flat, tiny and parallel triangles
need no special case and never give NaN.
"""

import math
from typing import Any

from numpy.typing import NDArray

from proximity_monitor.compute.jit import inline, inner
from proximity_monitor.geometry.vectors import (
    Transform,
    Vec,
    add,
    apply,
    cross,
    dot,
    greater,
    least,
    lesser,
    most,
    row,
    scale,
    squared_distance,
    step,
    sub,
)
from proximity_monitor.results import Indices

Triangle = tuple[Vec, Vec, Vec]

_SLIVER = 1e-10
"""The squared sine of a corner's angle below which a triangle's normal is mostly rounding."""


@inline
def triangle_at(vertices: NDArray[Any], triangles: Indices, index: int) -> Triangle:
    return (
        row(vertices, triangles[index, 0]),
        row(vertices, triangles[index, 1]),
        row(vertices, triangles[index, 2]),
    )


@inline
def share_a_vertex(triangles: Indices, first: int, second: int) -> bool:
    (a, b, c), (p, q, r) = row(triangles, first), row(triangles, second)
    shared: bool = (a == p) | (a == q) | (a == r) | (b == p) | (b == q) | (b == r)
    shared |= (c == p) | (c == q) | (c == r)
    return bool(shared)


@inline
def moved(transform: Transform, t: Triangle) -> Triangle:
    return (apply(transform, t[0]), apply(transform, t[1]), apply(transform, t[2]))


@inline
def centroid(t: Triangle) -> Vec:
    return scale(add(add(t[0], t[1]), t[2]), 1.0 / 3.0)


@inline
def point_on(t: Triangle, first: float, second: float) -> Vec:
    """The point with these shares of corners 1 and 2."""
    return step(step(t[0], sub(t[1], t[0]), first), sub(t[2], t[0]), second)


@inline
def area_normal(t: Triangle) -> Vec:
    """The normal of the counter-clockwise side, as long as twice the area."""
    return cross(sub(t[1], t[0]), sub(t[2], t[0]))


@inline
def is_degenerate(t: Triangle) -> bool:
    """Whether it is so nearly a segment or a point that it has no normal."""
    normal, longest = area_normal(t), squared_distance(t[0], t[1]) + squared_distance(t[0], t[2])
    return dot(normal, normal) <= (_SLIVER * longest) ** 2


@inline
def heights(t: Triangle, origin: Vec, direction: Vec) -> Vec:
    """How far each corner lies from `origin` along `direction`."""
    return (
        dot(sub(t[0], origin), direction),
        dot(sub(t[1], origin), direction),
        dot(sub(t[2], origin), direction),
    )


@inline
def turned(t: Triangle) -> Triangle:
    """The same triangle, starting at its next corner."""
    return (t[1], t[2], t[0])


@inline
def longest_edge_first(t: Triangle) -> Triangle:
    """The same triangle, starting so that its longest edge joins corners 0 and 1."""
    first = squared_distance(t[0], t[1])
    second = squared_distance(t[1], t[2])
    third = squared_distance(t[2], t[0])
    if first >= second and first >= third:
        return t
    return turned(t) if second >= third else turned(turned(t))


@inline
def halves(t: Triangle) -> tuple[Triangle, Triangle]:
    """The two triangles on either side of the first edge's midpoint."""
    middle = scale(add(t[0], t[1]), 0.5)
    return (t[0], middle, t[2]), (middle, t[1], t[2])


@inline
def farthest_corner(t: Triangle, point: Vec) -> float:
    """The radius of the ball about `point` that holds the triangle."""
    spans = (
        squared_distance(t[0], point),
        squared_distance(t[1], point),
        squared_distance(t[2], point),
    )
    return math.sqrt(most(spans))


@inline
def _fraction(numerator: float, denominator: float) -> float:
    return lesser(greater(numerator / denominator, 0.0), 1.0) if denominator > 0.0 else 0.0


@inline
def closest_on_segment(point: Vec, start: Vec, edge: Vec) -> Vec:
    return step(start, edge, _fraction(dot(sub(point, start), edge), dot(edge, edge)))


@inline
def _nearer(point: Vec, a: Vec, b: Vec) -> Vec:
    return a if squared_distance(point, a) <= squared_distance(point, b) else b


@inner
def closest_on_triangle(point: Vec, t: Triangle) -> Vec:
    ab, ac, ap = sub(t[1], t[0]), sub(t[2], t[0]), sub(point, t[0])
    normal = cross(ab, ac)
    total = dot(normal, normal)
    share_b, share_c = dot(cross(ap, ac), normal), dot(cross(ab, ap), normal)
    best = t[0]
    if total > 0.0 and share_b >= 0.0 and share_c >= 0.0 and share_b + share_c <= total:
        best = step(step(t[0], ab, share_b / total), ac, share_c / total)
        if total > _SLIVER * dot(ab, ab) * dot(ac, ac):
            return best
    best = _nearer(point, best, closest_on_segment(point, t[0], ab))
    best = _nearer(point, best, closest_on_segment(point, t[0], ac))
    return _nearer(point, best, closest_on_segment(point, t[1], sub(t[2], t[1])))


@inline
def distance_to_triangle(point: Vec, t: Triangle) -> float:
    return math.sqrt(squared_distance(point, closest_on_triangle(point, t)))


@inline
def _closest_on_segments(a: Vec, edge_a: Vec, b: Vec, edge_b: Vec) -> tuple[Vec, Vec]:
    # Cross products keep their digits for nearly parallel edges, where the usual determinant
    # of dot products cancels.
    normal = cross(edge_a, edge_b)
    along_a = _fraction(dot(cross(sub(b, a), edge_b), normal), dot(normal, normal))
    on_b = closest_on_segment(step(a, edge_a, along_a), b, edge_b)
    return closest_on_segment(on_b, a, edge_a), on_b


@inner
def _closest_to_face(guest: Triangle, face: Triangle) -> tuple[float, Vec, Vec]:
    """The nearest to `face` of the guest's corners and of where its edges cross that plane."""
    best, on_guest, on_face = math.inf, guest[0], face[0]
    normal = area_normal(face)
    for _ in range(3):
        start, end = dot(sub(guest[0], face[0]), normal), dot(sub(guest[1], face[0]), normal)
        point = guest[0]
        for _ in range(2 if (start < 0.0) != (end < 0.0) else 1):
            nearest = closest_on_triangle(point, face)
            squared = squared_distance(point, nearest)
            if squared < best:
                best, on_guest, on_face = squared, point, nearest
            point = step(guest[0], sub(guest[1], guest[0]), start / (start - end))
        guest = turned(guest)
    return best, on_guest, on_face


@inner
def closest_on_triangles(a: Triangle, b: Triangle) -> tuple[float, Vec, Vec]:
    """The distance, and its end on each triangle. It is 0 to rounding if they cross."""
    best, on_a, on_b = math.inf, a[0], b[0]
    for _ in range(3):
        for _ in range(3):
            p, q = _closest_on_segments(a[0], sub(a[1], a[0]), b[0], sub(b[1], b[0]))
            between = sub(q, p)
            squared = dot(between, between)
            if squared < best:
                best, on_a, on_b = squared, p, q
                # With both third corners behind their edges, a slab of this width is empty.
                if dot(sub(a[2], p), between) <= 0.0 <= dot(sub(b[2], q), between):
                    return math.sqrt(best), on_a, on_b
            b = turned(b)
        a = turned(a)
    squared, p, q = _closest_to_face(a, b)
    if squared < best:
        best, on_a, on_b = squared, p, q
    squared, q, p = _closest_to_face(b, a)
    if squared < best:
        best, on_a, on_b = squared, p, q
    return math.sqrt(best), on_a, on_b


@inline
def separated(a: Triangle, b: Triangle, direction: Vec, limit: float) -> bool:
    """Whether b lies more than `limit` beyond a along `direction`, which may have any length."""
    gap = least(heights(b, a[0], direction)) - most(heights(a, a[0], direction))
    return gap > 0.0 and gap * gap > limit * limit * dot(direction, direction)
