"""The distance between two surfaces, among the triangles that the Voronoi stage left.

It is a pass of its own, so that a query that does not cull never waits for it to compile.
"""

import math
from typing import NamedTuple

import numpy as np

from proximity_monitor.compute.jit import inner, int64, kernel
from proximity_monitor.distance.batch import Bodies, Pairs, Query, Shapes
from proximity_monitor.distance.choice import AUTO, TREE, hashing_budget
from proximity_monitor.distance.exact import CULLED_COLUMNS, culled_at, frame_of, store_culled
from proximity_monitor.distance.routes import by_hashing, part_of
from proximity_monitor.distance.search import (
    BY_GJK_HASH,
    BY_NEIGHBOURS,
    BY_TREE,
    Scratch,
    Witness,
    from_guess,
    nearer_of,
    past_limit,
)
from proximity_monitor.distance.sign import Precision
from proximity_monitor.distance.tree_search import search_trees
from proximity_monitor.geometry.patches import Ints
from proximity_monitor.geometry.shape import Shape
from proximity_monitor.geometry.triangles import moved, triangle_at
from proximity_monitor.geometry.vectors import Transform, row
from proximity_monitor.results import Floats, Indices

START_A, START_B, END_B, FIRST_A, FIRST_B, SPAN_COLUMNS = range(6)

_FEW_PAIRS = 2000
"""Up to this many pairs of triangles, trying each costs less than any search."""


class Neighbours(NamedTuple):
    """For each of p pairs, the triangles of both bodies that culling could not rule out."""

    reach: Floats
    """(p,): every two triangles this near are listed. Negative for a pair that was not culled."""
    spans: Ints
    """(p, SPAN_COLUMNS): a range of `triangles` for each body, and two to try first, or -1."""
    triangles: Indices


@inner
def _try_each(
    a: Shape, b: Shape, a_to_b: Transform, of_a: Indices, of_b: Indices, best: Witness, counts: Ints
) -> Witness:
    for index_a in of_a:
        on_a = moved(a_to_b, triangle_at(a.vertices, a.triangles, index_a))
        for index_b in of_b:
            on_b = triangle_at(b.vertices, b.triangles, index_b)
            best = nearer_of(best, on_a, on_b, index_a, index_b, counts)
    return best


@kernel
def _among(
    a: Shape,
    b: Shape,
    a_to_b: Transform,
    of_a: Indices,
    of_b: Indices,
    start: Witness,
    precision: Precision,
    method: int,
    scratch: Scratch,
) -> tuple[Witness, int]:
    """Improve on `start` with these triangles alone. Also returns the counter of the route taken.

    The hulls of the parts are often apart where those of the bodies are not.
    """
    count = len(of_a) * len(of_b)
    if not count or (method == AUTO and count <= _FEW_PAIRS):
        return _try_each(a, b, a_to_b, of_a, of_b, start, scratch.counts), BY_NEIGHBOURS
    found = Witness(start.distance, start.point_a, start.point_b, int64(-1), int64(-1))
    rounding, hashed = precision.rounding, False
    for planted in (False, True):
        if hashed or (method == TREE and not planted):
            continue
        part_a, part_b = part_of(a, of_a, planted), part_of(b, of_b, planted)
        if planted:
            found = search_trees(part_a, part_b, a_to_b, found, rounding, scratch, int64(0))
        else:
            budget = hashing_budget(part_a, part_b, int64(0)) if method == AUTO else math.inf
            found, hashed = by_hashing(
                part_a, part_b, a_to_b, found, rounding, precision.error, budget, scratch.counts
            )
    if found.triangle_a >= 0:
        in_a, in_b = int64(of_a[found.triangle_a]), int64(of_b[found.triangle_b])
        start = Witness(found.distance, found.point_a, found.point_b, in_a, in_b)
    return start, BY_GJK_HASH if hashed else BY_TREE


@kernel
def search_culled(
    shapes: Shapes, bodies: Bodies, pairs: Pairs, query: Query, left: Neighbours, scratch: Scratch
) -> Floats:
    """What `Query.culled` holds."""
    culled, nearest = np.full((len(left.reach), CULLED_COLUMNS), -1.0), query.nearest.copy()
    for pair in query.order:
        slot_a, slot_b, seeker = row(pairs.bodies, pair)
        limit, mirror = max(query.within[pair], nearest[seeker], 0.0), query.mirrors[pair]
        if left.reach[pair] < 0.0 or query.floors[pair] > limit:
            continue
        if mirror >= 0 and culled_at(culled, mirror)[0].triangle_a >= 0:
            nearest[seeker] = min(nearest[seeker], culled_at(culled, mirror)[0].distance)
            continue
        a, b = shapes[slot_a], shapes[slot_b]
        a_to_b, precision = frame_of(a, b, bodies, slot_a, slot_b)
        if left.reach[pair] < precision.error:
            continue
        limit, span = min(max(limit, precision.error), left.reach[pair]), left.spans[pair]
        start = from_guess(a, b, a_to_b, span[FIRST_A], span[FIRST_B], limit, scratch.counts)
        of_a = left.triangles[span[START_A] : span[START_B]]
        of_b = left.triangles[span[START_B] : span[END_B]]
        found, route = _among(a, b, a_to_b, of_a, of_b, start, precision, query.method, scratch)
        if found.triangle_a >= 0:
            nearest[seeker] = min(nearest[seeker], found.distance)
        store_culled(
            culled, pair, found if found.triangle_a >= 0 else past_limit(limit, limit), route
        )
    return culled
