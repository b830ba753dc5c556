"""The exact distance between meshes whose hulls are apart, with no data kept between queries.

This is the second stage of Gissler, Frese and Teschner, section 5. A closer pair of points lies
within `upper - lower` of the two faces of GJK's empty slab. Where only a few triangles come that
near, each is tried against each, and otherwise they are hashed.
"""

import math

import numpy as np

from proximity_monitor.compute.jit import inline, inner, int64, kernel, uint64
from proximity_monitor.distance.gjk import HullBounds, height_of
from proximity_monitor.distance.hashing import Faces, by_cells, corner_depths, layer_of
from proximity_monitor.distance.search import (
    BOX_TESTS,
    Witness,
    nearer_of,
    past_limit,
    worth_finding,
)
from proximity_monitor.geometry.patches import Ints
from proximity_monitor.geometry.triangles import heights, moved, triangle_at
from proximity_monitor.geometry.vectors import (
    UNTURNED,
    ZERO,
    Transform,
    Vec,
    axes_around,
    greater,
    least,
    lesser,
    most,
    row,
    scale,
    sub,
    unit,
    unrotate,
)
from proximity_monitor.results import Floats, Indices

_FEW_PAIRS = 1024
"""Up to this many pairs of triangles near the slab, trying each costs less than hashing."""


@inner
def _list_near(
    faces: Faces, outward: Vec, tip: int, depth: float, depths: Floats, near: Indices
) -> int:
    """Fill in how deep each vertex is behind the slab, and list the triangles within `depth`."""
    top, count = height_of(faces.vertices, tip, outward), uint64(0)
    for vertex in range(len(depths)):
        depths[vertex] = top - height_of(faces.vertices, vertex, outward)
    for index in range(len(faces.triangles)):
        near[count] = index
        count += uint64(least(corner_depths(faces, depths, index)) <= depth)
    return int64(count)


@inner
def _thin_out(faces: Faces, depths: Floats, near: Indices, depth: float) -> int:
    """Move to the front those of `near` that are within `depth`, and return their count."""
    count = uint64(0)
    for index in near:
        near[count] = index
        count += uint64(least(corner_depths(faces, depths, index)) <= depth)
    return int64(count)


@inner
def _flattest(faces: Faces, depths: Floats, near: Indices) -> int:
    """The triangle that lies best against the slab. On a convex body, it has the closest point."""
    found, lowest_score = near[0], math.inf
    for index in near:
        corners = corner_depths(faces, depths, index)
        middle = corners[0] + corners[1] + corners[2] - least(corners) - most(corners)
        score = 64.0 * (64.0 * least(corners) + middle) + most(corners)
        if score < lowest_score:
            found, lowest_score = index, score
    return int64(found)


@inline
def is_settled(hulls: HullBounds, best: Witness, rounding: float) -> bool:
    """Where both bodies are convex, the closest points lie on the hulls, and the bounds meet."""
    return best.triangle_a >= 0 and best.distance <= hulls.lower + rounding


@inline
def _depth(hulls: HullBounds, best: Witness, rounding: float) -> float:
    """How far behind the slab's two faces, together, a nearer pair of points can lie."""
    return min(hulls.upper, best.distance) - hulls.lower + 2.0 * rounding


@inner
def _fill_bottoms(b: Faces, near: Indices, origin: Vec, direction: Vec, bottoms: Floats) -> float:
    """The height of each triangle's lowest corner. Returns the least."""
    lowest = math.inf
    for place in range(len(near)):
        triangle = triangle_at(b.vertices, b.triangles, near[place])
        bottoms[place] = least(heights(triangle, origin, direction))
        lowest = lesser(lowest, bottoms[place])
    return lowest


@inner
def _try_each(
    a: Faces,
    b: Faces,
    a_to_b: Transform,
    of_a: tuple[Indices, Floats],
    of_b: tuple[Indices, Floats],
    hulls: HullBounds,
    best: Witness,
    rounding: float,
    bottoms: Floats,
    counts: Ints,
) -> Witness:
    """Heights along the line of the best points rule out most pairs, with one comparison each.

    `bottoms` is room for those of b's triangles.
    """
    (near_a, depths_a), (near_b, depths_b) = of_a, of_b
    origin, direction = row(b.vertices, hulls.tip_b), hulls.direction
    measured_at, lowest = math.nan, -math.inf
    for index_a in near_a:
        if best.distance != measured_at:
            if best.triangle_a >= 0:
                origin, direction = best.point_b, unit(sub(best.point_b, best.point_a))
            measured_at = best.distance
            lowest = _fill_bottoms(b, near_b, origin, direction, bottoms)
        on_a = moved(a_to_b, triangle_at(a.vertices, a.triangles, index_a))
        clear = most(heights(on_a, origin, direction)) + greater(worth_finding(best), 0.0)
        if lowest > clear:
            continue
        room = _depth(hulls, best, rounding) - least(corner_depths(a, depths_a, index_a))
        for place in range(len(near_b)):
            index_b = near_b[place]
            if (bottoms[place] > clear) | (least(corner_depths(b, depths_b, index_b)) > room):
                continue
            counts[BOX_TESTS] += 1
            on_b = triangle_at(b.vertices, b.triangles, index_b)
            best = nearer_of(best, on_a, on_b, index_a, index_b, counts)
        if is_settled(hulls, best, rounding):
            break
    return best


@kernel
def search_slab(
    a: Faces,
    b: Faces,
    a_to_b: Transform,
    hulls: HullBounds,
    best: Witness,
    rounding: float,
    budget: float,
    counts: Ints,
) -> tuple[Witness, bool]:
    """Improve on `best`. The flag is False if it gave up after `budget` box tests."""
    depths_a, near_a = np.empty(len(a.vertices)), np.empty(len(a.triangles), np.uint32)
    depths_b, near_b = np.empty(len(b.vertices)), np.empty(len(b.triangles), np.uint32)
    out_of_a, out_of_b = unrotate(a_to_b[0], hulls.direction), scale(hulls.direction, -1.0)
    depth = _depth(hulls, best, rounding)
    near_a = near_a[: _list_near(a, out_of_a, hulls.tip_a, depth, depths_a, near_a)]
    near_b = near_b[: _list_near(b, out_of_b, hulls.tip_b, depth, depths_b, near_b)]

    first_a, first_b = _flattest(a, depths_a, near_a), _flattest(b, depths_b, near_b)
    on_a = moved(a_to_b, triangle_at(a.vertices, a.triangles, first_a))
    on_b = triangle_at(b.vertices, b.triangles, first_b)
    best = nearer_of(best, on_a, on_b, first_a, first_b, counts)
    if is_settled(hulls, best, rounding):
        return best, True

    depth, finished = _depth(hulls, best, rounding), True
    near_a = near_a[: _thin_out(a, depths_a, near_a, depth)]
    near_b = near_b[: _thin_out(b, depths_b, near_b, depth)]
    if len(near_a) * len(near_b) > _FEW_PAIRS:
        axes = axes_around(hulls.direction)
        layer_a = layer_of(a, a_to_b, axes, depths_a, near_a, depth)
        layer_b = layer_of(b, (UNTURNED, ZERO), axes, depths_b, near_b, depth)
        best, finished = by_cells(
            a, b, a_to_b, layer_a, layer_b, hulls, best, rounding, budget, counts
        )
    else:
        of_a, of_b = (near_a, depths_a), (near_b, depths_b)
        bottoms = np.empty(len(near_b))
        best = _try_each(a, b, a_to_b, of_a, of_b, hulls, best, rounding, bottoms, counts)
    if finished and best.triangle_a < 0:
        return past_limit(best.distance, hulls.lower - rounding), True
    return best, finished
