"""Answers a list of pairs in one call, so that Python's overhead is paid once."""

import math
from typing import Any, NamedTuple

import numpy as np
from numba.typed import List
from numpy.typing import NDArray

from proximity_monitor.compute.jit import inline, inner, int64, kernel
from proximity_monitor.distance.gjk import hull_bounds
from proximity_monitor.distance.routes import (
    AUTO,
    END_B,
    FIRST_A,
    FIRST_B,
    GJK_HASH,
    START_A,
    START_B,
    Neighbours,
    among,
    by_hashing,
)
from proximity_monitor.distance.search import (
    BY_BOXES,
    BY_GJK_HASH,
    BY_TREE,
    REUSED,
    Scratch,
    Witness,
    bound_only,
    from_guess,
    past_limit,
)
from proximity_monitor.distance.sign import (
    BEYOND,
    CUT_SHORT,
    Answer,
    Precision,
    apart,
    may_nest,
    precision_of,
    signed,
)
from proximity_monitor.distance.tree_search import search_trees
from proximity_monitor.geometry.boxes import moved_box, squared_gap
from proximity_monitor.geometry.patches import Ints
from proximity_monitor.geometry.plain import is_whole
from proximity_monitor.geometry.shape import (
    Shape,
    bounds_of,
    fit_boxes,
    has_openings,
    has_tree,
    is_unbounded,
    sealed,
    sketch,
)
from proximity_monitor.geometry.vectors import (
    NOWHERE,
    Transform,
    apply,
    greater,
    norm,
    relative,
    rotate,
    row,
    row_at,
    scale,
    store,
    transform_of,
)
from proximity_monitor.results import Floats, Indices

DISTANCE, ERROR, POINT_A, POINT_B, NORMAL, VALUE_COLUMNS = 0, 1, 2, 5, 8, 11
TRIANGLE_A, TRIANGLE_B, STATUS, LABEL_COLUMNS = range(4)
VERSION_A, VERSION_B, GUESS_A, GUESS_B, MEMORY_COLUMNS = range(5)

_SMALL = 1000
"""With no more triangles than this in a pair, hashing is as fast as a refitted tree."""
_FEW_SEEDS = 8
"""With no more connected pieces than this, the inside test is cheaper without building a tree."""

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
    """(p, 3): rows of `Bodies` for a, for b, and for the one whose nearest partner is sought."""
    values: Floats
    """(p, VALUE_COLUMNS), in the world frame."""
    labels: Ints
    memory: Ints
    """(p, MEMORY_COLUMNS): which versions `values` are for, and the triangles to try first."""


@kernel
def no_shapes() -> Shapes:
    shapes = List()
    shapes.append(sketch(np.zeros((1, 3)), np.zeros((1, 3), np.uint32)))
    return shapes


@kernel
def put(shapes: Shapes, slot: int, shape: Shape) -> None:
    """Set or append. The list's own methods would be compiled anew in every process."""
    while len(shapes) <= slot:
        shapes.append(shape)
    shapes[slot] = shape


@kernel
def put_sketch(
    shapes: Shapes, slot: int, vertices: Floats, triangles: Indices, closed: bool
) -> bool:
    """Put a `sketch` of the mesh in `slot`, if its surface is all that analysis would leave."""
    if not is_whole(triangles, len(vertices), closed):
        return False
    put(shapes, slot, sketch(vertices, triangles))
    return True


@kernel
def new_pairs(bodies: Ints) -> Pairs:
    """Pairs of which nothing is known."""
    count = len(bodies)
    values, labels = np.empty((count, VALUE_COLUMNS)), np.zeros((count, LABEL_COLUMNS), np.int64)
    for pair in range(count):
        values[pair, DISTANCE] = -math.inf
    return Pairs(bodies, values, labels, np.full((count, MEMORY_COLUMNS), -1))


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
def still_holds(pairs: Pairs, pair: int, bodies: Bodies, limit: float) -> bool:
    return bool(
        pairs.memory[pair, VERSION_A] == bodies.versions[pairs.bodies[pair, 0]]
        and pairs.memory[pair, VERSION_B] == bodies.versions[pairs.bodies[pair, 1]]
        and (pairs.labels[pair, STATUS] != BEYOND or pairs.values[pair, DISTANCE] > limit)
    )


@inner
def _copy_mirrored(pairs: Pairs, source: int, pair: int) -> None:
    _, values, labels, memory = pairs
    values[pair, DISTANCE], values[pair, ERROR] = values[source, DISTANCE], values[source, ERROR]
    store(values, pair, POINT_A, row_at(values, source, POINT_B))
    store(values, pair, POINT_B, row_at(values, source, POINT_A))
    store(values, pair, NORMAL, scale(row_at(values, source, NORMAL), -1.0))
    store(
        labels,
        pair,
        0,
        (labels[source, TRIANGLE_B], labels[source, TRIANGLE_A], labels[source, STATUS]),
    )
    for column in range(MEMORY_COLUMNS):
        memory[pair, column] = memory[source, column ^ 1]


class Query(NamedTuple):
    order: Ints
    """The pairs, in the order in which to solve them."""
    within: Floats
    """(p,)"""
    nearest: Floats
    """(k,): lowered to each body's least distance, of which no search for it stops short.

    It starts above that to find the nearest partner, and at minus infinity not to.
    """
    floors: Floats
    """(p,): lower bounds that are known already, or minus infinity."""
    mirrors: Ints
    """(p,): the row of the same two bodies the other way round, or -1."""
    method: int
    neighbours: Neighbours
    depths: bool = True
    """If not, caps count as surface, and a pair that may overlap only gets minus infinity."""


@inline
def limit_of(query: Query, pairs: Pairs, pair: int) -> float:
    return greater(query.within[pair], query.nearest[pairs.bodies[pair, 2]])


@inner
def _culled_search(
    a: Shape,
    b: Shape,
    a_to_b: Transform,
    query: Query,
    pair: int,
    limit: float,
    precision: Precision,
    scratch: Scratch,
) -> tuple[Witness, int]:
    """The distance between the surfaces and its route, or -1 if culling does not settle it."""
    reach, spans, listed = query.neighbours
    limit_here = min(limit, reach[pair])
    if limit_here < precision.error:
        return bound_only(limit), -1
    start = from_guess(
        a, b, a_to_b, spans[pair, FIRST_A], spans[pair, FIRST_B], limit_here, scratch.counts
    )
    of_a = listed[spans[pair, START_A] : spans[pair, START_B]]
    of_b = listed[spans[pair, START_B] : spans[pair, END_B]]
    found, route = among(a, b, a_to_b, of_a, of_b, start, precision, query.method, scratch)
    if found.triangle_a >= 0:
        return found, route
    return past_limit(limit, limit), route if limit <= reach[pair] else -1


@inline
def _is_simple(shape: Shape) -> bool:
    """Whether its inside test can do without a tree."""
    return 0 < len(shape.seeds) <= _FEW_SEEDS and not has_openings(shape)


@inner
def _solve_pair(
    a: Shape,
    b: Shape,
    bodies: Bodies,
    pairs: Pairs,
    query: Query,
    pair: int,
    resumed: bool,
    scratch: Scratch,
) -> bool:
    """Fill one row of `pairs`, or return False if that needs a tree which is not built."""
    a, b = sealed(a, not query.depths), sealed(b, not query.depths)
    slot_a, slot_b, memory = pairs.bodies[pair, 0], pairs.bodies[pair, 1], pairs.memory
    a_to_world, b_to_world = transform_of(bodies.poses[slot_a]), transform_of(bodies.poses[slot_b])
    a_to_b, counts = relative(a_to_world, b_to_world), scratch.counts
    precision = precision_of(a, b, norm(a_to_world[1]) + norm(b_to_world[1]))
    limit = max(limit_of(query, pairs, pair), precision.error)  # Overlap is reported in full.
    planted, unbounded = has_tree(a) and has_tree(b), is_unbounded(a) or is_unbounded(b)
    floor = math.sqrt(squared_gap(moved_box(a_to_b, bounds_of(a)), bounds_of(b))) - precision.error

    surface, route, outside = bound_only(floor), BY_BOXES, floor > 0.0
    if floor <= limit:
        surface, route = _culled_search(a, b, a_to_b, query, pair, limit, precision, scratch)
    if route < 0:
        surface = from_guess(
            a, b, a_to_b, memory[pair, GUESS_A], memory[pair, GUESS_B], limit, counts
        )
        fresh = (bodies.fresh[slot_a] and not has_tree(a)) or (
            bodies.fresh[slot_b] and not has_tree(b)
        )
        small = len(a.triangles) + len(b.triangles) <= _SMALL and not planted
        if not resumed and (
            query.method == GJK_HASH or (query.method == AUTO and (fresh or small))
        ):
            surface, hashed = by_hashing(a, b, a_to_b, surface, precision, query.method, counts)
            route, outside = (BY_GJK_HASH, True) if hashed else (route, outside)
    elif not (outside or planted):  # Far cheaper than what the inside test would have to build.
        outside = (
            hull_bounds(a, b, a_to_b, 2.0 * precision.error, counts).lower > 2.0 * precision.error
        )

    answer = apart(surface, precision.error)
    if route < 0 or unbounded or not outside:
        fit_boxes(a)
        fit_boxes(b)
        if not planted and (route < 0 or not (_is_simple(a) and _is_simple(b))):
            return False
        if route < 0:
            surface, route = (
                search_trees(a, b, a_to_b, surface, precision.rounding, scratch, int64(0)),
                BY_TREE,
            )
            answer = apart(surface, precision.error)
        meet = surface.triangle_a >= 0 and surface.distance <= precision.error
        if meet or ((unbounded or not outside) and may_nest(a, b, a_to_b, precision, scratch)):
            if not query.depths:
                answer = Answer(bound_only(-math.inf), NOWHERE, precision.error, int64(CUT_SHORT))
            elif not planted:
                return False
            else:
                answer = signed(a, b, a_to_b, surface, precision, scratch)

    counts[route] += 1
    _record(pairs, pair, a, b, b_to_world, answer)
    memory[pair, VERSION_A] = bodies.versions[slot_a]
    memory[pair, VERSION_B] = bodies.versions[slot_b]
    if surface.triangle_a >= 0:
        memory[pair, GUESS_A], memory[pair, GUESS_B] = surface.triangle_a, surface.triangle_b
    return True


@kernel
def solve(
    shapes: Shapes, bodies: Bodies, pairs: Pairs, query: Query, resume: int, scratch: Scratch
) -> int:
    """Solve the pairs, and return the place in their order of one that needs trees, or -1.

    After building them, call again with that place as `resume`, which starts at -1.
    """
    for place in range(max(resume, 0), len(query.order)):
        pair = query.order[place]
        slot_a, slot_b, seeker = row(pairs.bodies, pair)
        limit, mirror = limit_of(query, pairs, pair), query.mirrors[pair]
        if query.floors[pair] > max(limit, 0.0):
            pairs.values[pair, DISTANCE], pairs.labels[pair, STATUS] = query.floors[pair], BEYOND
            scratch.counts[BY_BOXES] += 1
        elif still_holds(pairs, pair, bodies, limit):
            scratch.counts[REUSED] += 1
        elif mirror >= 0 and still_holds(pairs, mirror, bodies, limit):
            _copy_mirrored(pairs, mirror, pair)
            scratch.counts[REUSED] += 1
        elif not _solve_pair(
            shapes[slot_a], shapes[slot_b], bodies, pairs, query, pair, place == resume, scratch
        ):
            return place
        if pairs.labels[pair, STATUS] != BEYOND:
            query.nearest[seeker] = min(query.nearest[seeker], pairs.values[pair, DISTANCE])
    return -1


@kernel
def report(
    bodies: Ints, values: Floats, labels: Ints, within: Floats, nearest: Floats, drop_beyond: bool
) -> tuple[Ints, Floats, Ints]:
    """The rows to report, and copies of them in which all that is past its limit is a bound."""
    rows, count = np.empty(len(values), np.int64), 0
    new_values, new_labels = np.empty(values.shape), np.empty(labels.shape, np.int64)
    for pair in range(len(values)):
        limit = max(within[pair], nearest[bodies[pair, 2]], 0.0)
        beyond = labels[pair, STATUS] == BEYOND or values[pair, DISTANCE] > limit
        if beyond and drop_beyond:
            continue
        for column in range(VALUE_COLUMNS):
            new_values[count, column] = (
                math.nan if beyond and column >= POINT_A else values[pair, column]
            )
        store(new_labels, count, 0, (-1, -1, int64(BEYOND)) if beyond else row(labels, pair))
        rows[count], count = pair, count + 1
    return rows[:count], new_values[:count], new_labels[:count]
