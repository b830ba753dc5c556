"""Answers a list of pairs in one call, so that Python's overhead is paid once."""

import math
from typing import Any, NamedTuple

import numpy as np
from numba.typed import List
from numpy.typing import NDArray

from proximity_monitor.compute.jit import inline, inner, kernel
from proximity_monitor.distance.gjk import hull_bounds
from proximity_monitor.distance.hashing import search_slab
from proximity_monitor.distance.search import (
    BY_GJK_HASH,
    BY_TREE,
    HULLS_OVERLAPPED,
    REUSED,
    Scratch,
    Witness,
    from_guess,
    past_limit,
)
from proximity_monitor.distance.sign import (
    BEYOND,
    EXACT,
    Answer,
    Precision,
    apart,
    is_unbounded,
    precision_of,
    signed,
)
from proximity_monitor.distance.tree_search import search_trees
from proximity_monitor.geometry.patches import Ints
from proximity_monitor.geometry.shape import Shape, fit_boxes, has_tree
from proximity_monitor.geometry.vectors import (
    NOWHERE,
    Transform,
    apply,
    norm,
    relative,
    rotate,
    store,
    transform_of,
)
from proximity_monitor.results import Floats

AUTO, GJK_HASH, TREE = range(3)
"""In the order of `results.METHODS`."""

DISTANCE, ERROR, POINT_A, POINT_B, NORMAL, VALUE_COLUMNS = 0, 1, 2, 5, 8, 11
TRIANGLE_A, TRIANGLE_B, STATUS, LABEL_COLUMNS = range(4)
VERSION_A, VERSION_B, GUESS_A, GUESS_B, MEMORY_COLUMNS = range(5)

_HASH_BUDGET = 40
"""Box tests per triangle after which `auto` stops hashing, because building trees is cheaper."""

Shapes = Any
"""A `numba.typed.List` of `Shape`."""


class Bodies(NamedTuple):
    """One row for each shape."""

    poses: Floats
    """(k, 4, 4): body to world."""
    versions: Ints
    """(k,): changes whenever the body does."""
    fresh: NDArray[np.bool_]
    """(k,): its connectivity has not been queried before, and may be gone by the next query."""


class Pairs(NamedTuple):
    """One row for each pair. All but `bodies` carries over from one query to the next."""

    bodies: Ints
    """(p, 2): rows of `Bodies`."""
    values: Floats
    """(p, VALUE_COLUMNS), in the world frame."""
    labels: Ints
    memory: Ints
    """(p, MEMORY_COLUMNS): which versions `values` are for, and the triangles to try first."""


@kernel
def list_of(shape: Shape) -> Shapes:
    shapes = List()
    shapes.append(shape)
    return shapes


@kernel
def put(shapes: Shapes, slot: int, shape: Shape) -> None:
    """Set or append. The list's own methods would be compiled anew in every process."""
    while len(shapes) <= slot:
        shapes.append(shape)
    shapes[slot] = shape


@kernel
def _by_hashing(
    a: Shape,
    b: Shape,
    a_to_b: Transform,
    start: Witness,
    precision: Precision,
    budget: float,
    counts: Ints,
) -> tuple[Witness, bool]:
    """The distance between the surfaces, if their hulls are apart and the budget suffices."""
    hulls = hull_bounds(a, b, a_to_b, start.distance + precision.rounding, counts)
    if hulls.lower <= 2.0 * precision.error:
        counts[HULLS_OVERLAPPED] += 1
        return start, False
    if start.triangle_a < 0 and hulls.lower - precision.rounding > start.distance:
        return past_limit(start.distance, hulls.lower - precision.rounding), True
    return search_slab(a, b, a_to_b, hulls, start, precision.rounding, budget, counts)


@inner
def _record(
    pairs: Pairs, pair: int, a: Shape, b: Shape, b_to_world: Transform, answer: Answer
) -> None:
    witness, values, labels = answer.witness, pairs.values, pairs.labels
    values[pair, DISTANCE], values[pair, ERROR] = witness.distance, answer.error
    store(values, pair, POINT_A, apply(b_to_world, witness.point_a))
    store(values, pair, POINT_B, apply(b_to_world, witness.point_b))
    store(values, pair, NORMAL, rotate(b_to_world[0], answer.normal))
    labels[pair, STATUS] = answer.status
    labels[pair, TRIANGLE_A] = labels[pair, TRIANGLE_B] = -1
    if witness.triangle_a >= 0:
        labels[pair, TRIANGLE_A] = a.owners[witness.triangle_a]
        labels[pair, TRIANGLE_B] = b.owners[witness.triangle_b]


@inline
def _still_holds(pairs: Pairs, pair: int, bodies: Bodies, limit: float) -> bool:
    return bool(
        pairs.memory[pair, VERSION_A] == bodies.versions[pairs.bodies[pair, 0]]
        and pairs.memory[pair, VERSION_B] == bodies.versions[pairs.bodies[pair, 1]]
        and (pairs.labels[pair, STATUS] != BEYOND or pairs.values[pair, DISTANCE] > limit)
    )


@kernel
def _solve_pair(
    a: Shape,
    b: Shape,
    bodies: Bodies,
    pairs: Pairs,
    pair: int,
    limit: float,
    method: int,
    scratch: Scratch,
) -> bool:
    """Fill one row of `pairs`, or return False if that needs a tree which is not built."""
    slot_a, slot_b, memory = pairs.bodies[pair, 0], pairs.bodies[pair, 1], pairs.memory
    a_to_world, b_to_world = transform_of(bodies.poses[slot_a]), transform_of(bodies.poses[slot_b])
    a_to_b, counts = relative(a_to_world, b_to_world), scratch.counts
    precision = precision_of(a, b, norm(a_to_world[1]) + norm(b_to_world[1]))
    limit = max(limit, precision.error)  # Overlap is always reported in full.
    surface = from_guess(a, b, a_to_b, memory[pair, GUESS_A], memory[pair, GUESS_B], limit, counts)

    planted, unbounded = has_tree(a) and has_tree(b), is_unbounded(a) or is_unbounded(b)
    if unbounded and not planted:
        return False
    fresh = (bodies.fresh[slot_a] and not has_tree(a)) or (bodies.fresh[slot_b] and not has_tree(b))
    hashed = False
    if method == GJK_HASH or (method == AUTO and fresh):
        budget = (
            math.inf if method == GJK_HASH else _HASH_BUDGET * (len(a.triangles) + len(b.triangles))
        )
        surface, hashed = _by_hashing(a, b, a_to_b, surface, precision, budget, counts)
    if hashed and not unbounded:
        answer = apart(surface, precision.error)
    elif not planted:
        return False
    else:
        fit_boxes(a)
        fit_boxes(b)
        if not hashed:
            surface = search_trees(a, b, a_to_b, surface, precision.rounding, scratch)
        answer = signed(a, b, a_to_b, surface, precision, scratch)

    counts[BY_GJK_HASH if hashed else BY_TREE] += 1
    _record(pairs, pair, a, b, b_to_world, answer)
    memory[pair, VERSION_A], memory[pair, VERSION_B] = (
        bodies.versions[slot_a],
        bodies.versions[slot_b],
    )
    if surface.triangle_a >= 0:
        memory[pair, GUESS_A], memory[pair, GUESS_B] = surface.triangle_a, surface.triangle_b
    return True


@kernel
def solve(
    shapes: Shapes,
    bodies: Bodies,
    pairs: Pairs,
    order: Ints,
    resume: int,
    within: Floats,
    nearest: Floats,
    method: int,
    scratch: Scratch,
) -> int:
    """Solve the pairs in `order`, and return the place in it of one that needs trees, or -1.

    After building them, call again with that place as `resume`, which starts at -1.
    `nearest` (k,) is lowered to the least distance to each body b. No search stops short of it,
    so it starts at infinity to find each body's nearest partner, and at minus infinity not to.
    """
    for place in range(max(resume, 0), len(order)):
        pair = order[place]
        slot_a, slot_b = pairs.bodies[pair, 0], pairs.bodies[pair, 1]
        limit = max(within[pair], nearest[slot_b])
        a, b = shapes[slot_a], shapes[slot_b]
        # A resumed pair has tried hashing already, unless it was stopped for the inside test.
        how = TREE if place == resume and not (is_unbounded(a) or is_unbounded(b)) else method
        if _still_holds(pairs, pair, bodies, limit):
            scratch.counts[REUSED] += 1
        elif not _solve_pair(a, b, bodies, pairs, pair, limit, how, scratch):
            return place
        if pairs.labels[pair, STATUS] != BEYOND:
            nearest[slot_b] = min(nearest[slot_b], pairs.values[pair, DISTANCE])
    return -1


@kernel
def report(pairs: Pairs, within: Floats, nearest: Floats) -> tuple[Floats, Ints]:
    """Copies of `values` and `labels` in which what is known by chance past `within` is a bound."""
    values, labels = pairs.values.copy(), pairs.labels.copy()
    for pair in range(len(values)):
        limit = max(within[pair], nearest[pairs.bodies[pair, 1]], 0.0)
        if labels[pair, STATUS] == EXACT and values[pair, DISTANCE] > limit:
            labels[pair, TRIANGLE_A], labels[pair, TRIANGLE_B], labels[pair, STATUS] = (
                -1,
                -1,
                BEYOND,
            )
            for column in (POINT_A, POINT_B, NORMAL):
                store(values, pair, column, NOWHERE)
    return values, labels
