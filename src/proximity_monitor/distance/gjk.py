"""Bounds on the distance between two meshes from their convex hulls.

This is the first stage of Gissler, Frese and Teschner, "Exact distance computation for
deformable objects", section 4. The paper takes GJK's distance as the lower bound, which holds
only at exact convergence. Here it is the width of the empty slab along GJK's direction, measured
on the vertices, which holds for any direction.
"""

import math
from typing import NamedTuple, TypeVar

from proximity_monitor.compute.jit import inline, inner, int64
from proximity_monitor.distance.search import GJK_STEPS
from proximity_monitor.geometry.patches import Ints
from proximity_monitor.geometry.shape import Shape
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

_MAX_STEPS = 32
_CONVERGED = 1e-5
"""The ratio to the distance that GJK's own bounds may differ by. It affects only speed."""

Corners = tuple[int, int, int]
Item = TypeVar("Item")


class HullBounds(NamedTuple):
    """In b's frame. The hulls overlap, or nearly, unless `lower` is positive."""

    lower: float
    upper: float
    """The least distance between the support points, which lie on the surfaces."""
    direction: Vec
    """The unit normal of the empty slab, from a to b."""
    support_a: Corners
    """The vertices of a's last simplex, some of them perhaps repeated."""
    support_b: Corners


@inline
def _support(shape: Shape, direction: Vec) -> int:
    vertices, farthest, found = shape.vertices, -math.inf, shape.used[0]
    for vertex in shape.used:
        height = dot(row(vertices, vertex), direction)
        if height > farthest:
            farthest, found = height, vertex
    return int64(found)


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
def hull_bounds(a: Shape, b: Shape, a_to_b: Transform, limit: float, counts: Ints) -> HullBounds:
    """Run GJK on the difference b - a, stopping early once the lower bound passes `limit`.

    The simplex is always a triangle, perhaps a flat one. Keeping a corner that the closest
    point does not need costs nothing, and saves the case analysis.
    """
    start_a, start_b = int64(a.used[0]), int64(b.used[0])
    nearest = sub(row(b.vertices, start_b), apply(a_to_b, row(a.vertices, start_a)))
    simplex = (nearest, nearest, nearest)
    from_a, from_b = (start_a, start_a, start_a), (start_b, start_b, start_b)
    lower, direction = 0.0, ZERO
    for _ in range(_MAX_STEPS):
        counts[GJK_STEPS] += 1
        toward_b, distance = unit(nearest), norm(nearest)
        new_a = _support(a, unrotate(a_to_b[0], toward_b))
        new_b = _support(b, scale(toward_b, -1.0))
        apex = sub(row(b.vertices, new_b), apply(a_to_b, row(a.vertices, new_a)))
        if dot(apex, toward_b) > lower:
            lower, direction = dot(apex, toward_b), toward_b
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
    return HullBounds(lower, math.sqrt(upper), direction, from_a, from_b)
