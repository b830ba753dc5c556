"""Bounds on the distance between two meshes from their convex hulls.

This is the first stage of Gissler, Frese and Teschner, "Exact distance computation for
deformable objects", section 4. The paper takes GJK's distance as the lower bound, which holds
only at exact convergence. Here it is the width of the empty slab along GJK's direction, measured
on the vertices, which holds for any direction.
"""

import math
from typing import Any, NamedTuple, TypeVar

import numpy as np

from proximity_monitor.compute.jit import inline, inner, int64
from proximity_monitor.distance.search import GJK_STEPS, Witness
from proximity_monitor.geometry.patches import Ints
from proximity_monitor.geometry.shape import Shape, bounds_of
from proximity_monitor.geometry.triangles import Triangle, area_normal, closest_on_triangle
from proximity_monitor.geometry.vectors import (
    ZERO,
    Transform,
    Vec,
    apply,
    dot,
    norm,
    row,
    scale,
    squared_distance,
    sub,
    unit,
    unrotate,
)
from proximity_monitor.results import Floats, Indices

_MAX_STEPS = 32
_CONVERGED = 1e-5
"""The ratio to the distance that GJK's own bounds may differ by. It affects only speed."""
_BLOCK = 128
"""Vertices that are scanned at once. The block that has the highest is scanned again."""
_MAGNITUDE = 2**63 - 1
"""The bits of a float64 but its sign."""

Item = TypeVar("Item")


class HullBounds(NamedTuple):
    """In b's frame. The hulls overlap, or nearly, unless `lower` is positive."""

    lower: float
    upper: float
    """The least distance between the last simplex's vertices, which lie on the surfaces."""
    direction: Vec
    """The unit normal of the empty slab, from a to b."""
    tip_a: int
    """The vertex of a that touches the slab."""
    tip_b: int


@inline
def height_of(vertices: Floats, vertex: int, direction: Vec) -> float:
    """Read flat, so that the compiler knows the stride and can load many vertices at once."""
    flat: Any = vertices.flat
    return dot((flat[3 * vertex], flat[3 * vertex + 1], flat[3 * vertex + 2]), direction)


@inline
def _rank(height: float) -> int:
    """Integers in the order of the floats. Without fast math, only their maximum is vectorised."""
    bits = int64(np.float64(height).view(np.int64))
    return bits ^ (bits >> 63 & _MAGNITUDE)


@inner
def _support(vertices: Floats, used: Indices, direction: Vec) -> int:
    """The used vertex that lies farthest along `direction`."""
    top, found, count = -_MAGNITUDE, int64(0), len(vertices)
    if len(used) < count:
        for vertex in used:
            rank = _rank(height_of(vertices, int64(vertex), direction))
            if rank > top:
                top, found = rank, int64(vertex)
        return found
    first = 0
    for block in range(0, count, _BLOCK):
        highest = -_MAGNITUDE
        for vertex in range(block, min(block + _BLOCK, count)):
            highest = max(highest, _rank(height_of(vertices, vertex, direction)))
        if highest > top:
            top, first = highest, block
    for vertex in range(first, min(first + _BLOCK, count)):
        found = max(found, vertex * (_rank(height_of(vertices, vertex, direction)) == top))
    return found


@inline
def _holds_origin(face: Triangle, apex: Vec) -> bool:
    """Whether the origin is strictly inside the tetrahedron."""
    p, q, r = face
    volumes = (
        dot(area_normal((p, q, r)), p),
        dot(area_normal((q, p, apex)), apex),
        dot(area_normal((r, q, apex)), apex),
        dot(area_normal((p, r, apex)), apex),
    )
    return min(volumes) > 0.0 or max(volumes) < 0.0


@inline
def _replaced(items: tuple[Item, Item, Item], place: int, item: Item) -> tuple[Item, Item, Item]:
    return (
        item if place == 0 else items[0],
        item if place == 1 else items[1],
        item if place == 2 else items[2],
    )


@inner
def hull_bounds(
    a: Shape, b: Shape, a_to_b: Transform, start: Witness, limit: float, counts: Ints
) -> HullBounds:
    """Run GJK on the difference b - a, stopping early once the lower bound passes `limit`.

    It sets out from the points of `start`, if that has any, and else along the line of centres.
    The simplex is always a triangle, perhaps a flat one. Keeping a corner that the closest
    point does not need costs nothing, and saves the case analysis.
    """
    begun, tip_a, tip_b = start.triangle_a >= 0, int64(0), int64(0)
    nearest = sub(bounds_of(b).centre, apply(a_to_b, bounds_of(a).centre))
    if begun:
        nearest = sub(start.point_b, start.point_a)
        tip_a = int64(a.triangles[start.triangle_a, 0])
        tip_b = int64(b.triangles[start.triangle_b, 0])
    simplex = (nearest, nearest, nearest)
    from_a, from_b = (tip_a, tip_a, tip_a), (tip_b, tip_b, tip_b)
    lower, direction = 0.0, ZERO
    for _ in range(_MAX_STEPS):
        counts[GJK_STEPS] += 1
        toward_b, distance = unit(nearest), norm(nearest)
        new_a = _support(a.vertices, a.used, unrotate(a_to_b[0], toward_b))
        new_b = _support(b.vertices, b.used, scale(toward_b, -1.0))
        apex = sub(row(b.vertices, new_b), apply(a_to_b, row(a.vertices, new_a)))
        if dot(apex, toward_b) > lower:
            lower, direction, tip_a, tip_b = dot(apex, toward_b), toward_b, new_a, new_b
        if not begun:
            begun, nearest, simplex = True, apex, (apex, apex, apex)
            from_a, from_b = (new_a, new_a, new_a), (new_b, new_b, new_b)
            if lower <= limit:
                continue
        if lower > limit or distance - lower <= _CONVERGED * distance:
            break
        if lower == 0.0 and _holds_origin(simplex, apex):
            break
        dropped = -1
        for place in range(3):
            candidate = closest_on_triangle(ZERO, _replaced(simplex, place, apex))
            # On a tie, drop a repeated corner, or the simplex could never grow.
            repeated = simplex[place] == simplex[(place + 1) % 3]
            score = norm(candidate) * (1.0 - 1e-12 * repeated)
            if score < distance:
                dropped, nearest, distance = place, candidate, score
        if dropped < 0:
            break
        simplex = _replaced(simplex, dropped, apex)
        from_a, from_b = _replaced(from_a, dropped, new_a), _replaced(from_b, dropped, new_b)

    upper = math.inf
    for vertex_a in from_a:
        on_a = apply(a_to_b, row(a.vertices, vertex_a))
        for vertex_b in from_b:
            upper = min(upper, squared_distance(on_a, row(b.vertices, vertex_b)))
    return HullBounds(lower, math.sqrt(upper), direction, tip_a, tip_b)
