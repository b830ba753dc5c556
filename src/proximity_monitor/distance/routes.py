"""The ways to the distance between two surfaces, whole or as culling left them."""

import math
from typing import NamedTuple

import numpy as np

from proximity_monitor.compute.jit import inner, int64, kernel
from proximity_monitor.distance.gjk import hull_bounds
from proximity_monitor.distance.hashing import search_slab
from proximity_monitor.distance.search import (
    BY_GJK_HASH,
    BY_NEIGHBOURS,
    BY_TREE,
    HULLS_OVERLAPPED,
    Scratch,
    Witness,
    nearer_of,
    past_limit,
)
from proximity_monitor.distance.sign import Precision
from proximity_monitor.distance.tree_search import search_trees
from proximity_monitor.geometry.patches import Ints
from proximity_monitor.geometry.shape import UNFITTED, Shape
from proximity_monitor.geometry.tree import MAX_LEAF, aligned_tree
from proximity_monitor.geometry.triangles import moved, triangle_at
from proximity_monitor.geometry.vectors import Transform, row, store
from proximity_monitor.results import Floats, Indices

AUTO, GJK_HASH, TREE = range(3)
"""In the order of `results.METHODS`."""

START_A, START_B, END_B, FIRST_A, FIRST_B, SPAN_COLUMNS = range(6)

_HASH_BUDGET = 40
"""Box tests per triangle after which `auto` stops hashing, because building trees is cheaper."""
_FEW_PAIRS = 2000
"""Up to this many pairs of triangles, trying each costs less than any search."""


class Neighbours(NamedTuple):
    """For each of p pairs, the triangles of both bodies that culling could not rule out."""

    reach: Floats
    """(p,): every two triangles this near are listed. Negative for a pair that was not culled."""
    spans: Ints
    """(p, SPAN_COLUMNS): a range of `triangles` for each body, and two to try first, or -1."""
    triangles: Indices


def not_culled(count: int) -> Neighbours:
    return Neighbours(
        np.full(count, -1.0), np.empty((0, SPAN_COLUMNS), np.int64), np.empty(0, np.uint32)
    )


@inner
def by_hashing(
    a: Shape,
    b: Shape,
    a_to_b: Transform,
    start: Witness,
    precision: Precision,
    method: int,
    counts: Ints,
) -> tuple[Witness, bool]:
    """The distance between the surfaces, if their hulls are apart and hashing is worth its cost."""
    hulls = hull_bounds(a, b, a_to_b, start.distance + precision.rounding, counts)
    if hulls.lower <= 2.0 * precision.error:
        counts[HULLS_OVERLAPPED] += 1
        return start, False
    if start.triangle_a < 0 and hulls.lower - precision.rounding > start.distance:
        return past_limit(start.distance, hulls.lower - precision.rounding), True
    budget = _HASH_BUDGET * (len(a.triangles) + len(b.triangles)) if method == AUTO else math.inf
    return search_slab(a, b, a_to_b, hulls, start, precision.rounding, budget, counts)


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
def _part(whole: Shape, chosen: Indices, planted: bool) -> Shape:
    """Some of the triangles, on the same vertices, good for surface searches only."""
    triangles, state = np.empty((len(chosen), 3), np.uint32), whole.state.copy()
    for place in range(len(chosen)):
        store(triangles, place, 0, row(whole.triangles, chosen[place]))
    tree = (
        aligned_tree(whole.vertices, triangles, int64(0), int64(MAX_LEAF))
        if planted
        else whole.tree
    )
    state[UNFITTED] = 0.0
    return Shape(
        whole.vertices,
        triangles,
        chosen,
        triangles,
        whole.weights,
        triangles.reshape(-1),
        whole.seeds,
        whole.rim,
        whole.rule,
        len(chosen),
        state,
        tree,
    )


@kernel
def part_with_tree(whole: Shape, chosen: Indices) -> Shape:
    return _part(whole, chosen, len(chosen) > 0)


@kernel
def among(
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
    found, hashed = (
        Witness(start.distance, start.point_a, start.point_b, int64(-1), int64(-1)),
        False,
    )
    if method != TREE:
        part_a, part_b = _part(a, of_a, method == TREE), _part(b, of_b, method == TREE)
        found, hashed = by_hashing(part_a, part_b, a_to_b, found, precision, method, scratch.counts)
    if not hashed:
        found = search_trees(
            part_with_tree(a, of_a),
            part_with_tree(b, of_b),
            a_to_b,
            found,
            precision.rounding,
            scratch,
            int64(0),
        )
    if found.triangle_a >= 0:
        in_a, in_b = int64(of_a[found.triangle_a]), int64(of_b[found.triangle_b])
        start = Witness(found.distance, found.point_a, found.point_b, in_a, in_b)
    return start, BY_GJK_HASH if hashed else BY_TREE
