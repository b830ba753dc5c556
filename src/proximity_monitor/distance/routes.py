"""The way to a distance that needs no tree, and shapes made of some of a body's triangles."""

import numpy as np

from proximity_monitor.compute.jit import inner, int64, kernel
from proximity_monitor.distance.gjk import hull_bounds
from proximity_monitor.distance.hashing import Faces
from proximity_monitor.distance.layers import is_settled, search_slab
from proximity_monitor.distance.search import HULLS_OVERLAPPED, Witness, past_limit
from proximity_monitor.geometry.patches import Ints
from proximity_monitor.geometry.shape import STATE_SIZE, UNFITTED, Shape
from proximity_monitor.geometry.tree import MAX_LEAF, aligned_tree
from proximity_monitor.geometry.vectors import Transform, row, store
from proximity_monitor.results import Indices


@inner
def by_hashing(
    a: Shape,
    b: Shape,
    a_to_b: Transform,
    start: Witness,
    rounding: float,
    error: float,
    budget: float,
    counts: Ints,
) -> tuple[Witness, bool]:
    """The distance between the surfaces, if their hulls are apart and `budget` box tests do."""
    hulls = hull_bounds(a, b, a_to_b, start, start.distance + rounding, counts)
    if hulls.lower <= 2.0 * error:
        counts[HULLS_OVERLAPPED] += 1
        return start, False
    if is_settled(hulls, start, rounding):
        return start, True
    if start.triangle_a < 0 and hulls.lower - rounding > start.distance:
        return past_limit(start.distance, hulls.lower - rounding), True
    of_a, of_b = Faces(a.vertices, a.triangles), Faces(b.vertices, b.triangles)
    return search_slab(of_a, of_b, a_to_b, hulls, start, rounding, budget, counts)


@kernel
def part_of(whole: Shape, chosen: Indices, planted: bool) -> Shape:
    """Some of the triangles, on the same vertices, good for surface searches only."""
    triangles, state = np.empty((len(chosen), 3), np.uint32), whole.state[:STATE_SIZE].copy()
    used, seen = np.empty(3 * len(chosen), np.uint32), np.zeros(len(whole.vertices), np.bool_)
    count = 0
    for place in range(len(chosen)):
        store(triangles, place, 0, row(whole.triangles, chosen[place]))
        for vertex in row(triangles, place):
            used[count] = vertex
            count += not seen[vertex]
            seen[vertex] = True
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
        whole.sides,
        used[:count],
        whole.seeds,
        whole.rule,
        len(chosen),
        state,
        tree,
    )


@kernel
def part_with_tree(whole: Shape, chosen: Indices) -> Shape:
    return part_of(whole, chosen, len(chosen) > 0)
