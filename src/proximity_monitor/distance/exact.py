"""Answers a list of pairs in one call, so that Python's overhead is paid once."""

import math

from proximity_monitor.compute.jit import inline, inner, int64, kernel
from proximity_monitor.distance.batch import (
    DISTANCE,
    ERROR,
    GUESS_A,
    GUESS_B,
    MEMORY_COLUMNS,
    NORMAL,
    POINT_A,
    POINT_B,
    STATUS,
    TREES,
    TRIANGLE_A,
    TRIANGLE_B,
    VERSION_A,
    VERSION_B,
    WORK,
    Bodies,
    Pairs,
    Query,
    Shapes,
    limit_of,
    still_holds,
)
from proximity_monitor.distance.borrowing import borrowed
from proximity_monitor.distance.choice import (
    AUTO,
    cost_of_depth,
    cost_of_hashing,
    cost_of_refits,
    cost_of_trees,
    hashes_first,
    hashing_budget,
    is_fresh,
    needs_fitting,
    note_costs,
    tally,
)
from proximity_monitor.distance.gjk import hull_bounds
from proximity_monitor.distance.routes import by_hashing
from proximity_monitor.distance.search import (
    BY_BOXES,
    BY_GJK_HASH,
    BY_TREE,
    REUSED,
    Scratch,
    Witness,
    bound_only,
    from_guess,
)
from proximity_monitor.distance.sign import (
    A_BURIED,
    B_BURIED,
    BEYOND,
    CUT_SHORT,
    Answer,
    Precision,
    apart,
    nested,
    precision_of,
    signed,
    surely_overlap,
)
from proximity_monitor.distance.tree_search import search_trees
from proximity_monitor.geometry.boxes import moved_box, squared_gap
from proximity_monitor.geometry.points import touching_gap
from proximity_monitor.geometry.shape import (
    SUSPECT,
    Shape,
    bounds_of,
    fit_boxes,
    has_tree,
    is_unbounded,
)
from proximity_monitor.geometry.vectors import (
    NOWHERE,
    Transform,
    apply,
    norm,
    relative,
    rotate,
    row,
    row_at,
    scale,
    store,
    transform_of,
)
from proximity_monitor.results import Floats

_ROUTE, _POINT_A, _POINT_B, _TRIANGLE_A, _TRIANGLE_B, _DISTANCE, CULLED_COLUMNS = (
    0,
    1,
    4,
    7,
    8,
    9,
    10,
)
"""Columns of `Query.culled`."""

_FEW_SEEDS = 8
"""With no more connected pieces than this, the inside test is cheaper without building a tree."""


@inline
def store_culled(culled: Floats, pair: int, surface: Witness, route: int) -> None:
    culled[pair, _ROUTE], culled[pair, _DISTANCE] = route, surface.distance
    culled[pair, _TRIANGLE_A], culled[pair, _TRIANGLE_B] = surface.triangle_a, surface.triangle_b
    store(culled, pair, _POINT_A, surface.point_a)
    store(culled, pair, _POINT_B, surface.point_b)


@inline
def culled_at(culled: Floats, pair: int) -> tuple[Witness, int]:
    """The distance between the surfaces, or a bound, and the counter of its route, or -1."""
    surface = Witness(
        culled[pair, _DISTANCE],
        row_at(culled, pair, _POINT_A),
        row_at(culled, pair, _POINT_B),
        int64(culled[pair, _TRIANGLE_A]),
        int64(culled[pair, _TRIANGLE_B]),
    )
    return surface, int64(culled[pair, _ROUTE])


@inline
def frame_of(
    a: Shape, b: Shape, bodies: Bodies, slot_a: int, slot_b: int
) -> tuple[Transform, Precision]:
    """The transform from a to b, and the pair's tolerances."""
    a_to_world, b_to_world = transform_of(bodies.poses[slot_a]), transform_of(bodies.poses[slot_b])
    shift = norm(a_to_world[1]) + norm(b_to_world[1])
    return relative(a_to_world, b_to_world), precision_of(a, b, shift)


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


@inner
def _copy_mirrored(pairs: Pairs, source: int, pair: int) -> None:
    _, values, labels, memory, costs = pairs
    for column in range(costs.shape[1]):
        costs[pair, column] = costs[source, column]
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


@inline
def _is_simple(shape: Shape) -> bool:
    """Whether its inside test can do without a tree."""
    return 0 < len(shape.seeds) <= _FEW_SEEDS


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
    """Fill one row of `pairs`, or return False if that needs a tree, or trimming."""
    slot_a, slot_b, memory = pairs.bodies[pair, 0], pairs.bodies[pair, 1], pairs.memory
    a_to_b, precision = frame_of(a, b, bodies, slot_a, slot_b)
    counts = scratch.counts
    touch = max(precision.error, touching_gap(a), touching_gap(b))
    limit = max(limit_of(query, pairs, pair), touch)  # Overlap is reported in full.
    planted, unbounded = has_tree(a) and has_tree(b), is_unbounded(a) or is_unbounded(b)
    floor = math.sqrt(squared_gap(moved_box(a_to_b, bounds_of(a)), bounds_of(b))) - precision.error

    fresh, refits = is_fresh(a, b, bodies, pairs, pair), cost_of_refits(a, b, pairs, query, pair)
    before, hashing, trees = tally(counts), 0, 0  # The costs of the ways that get taken.

    surface, route, outside = bound_only(floor), BY_BOXES, floor > 0.0
    if floor <= limit:
        surface, route = culled_at(query.culled, pair) if len(query.culled) else (surface, -1)
    if route < 0 or (surface.triangle_a < 0 and surface.distance <= limit):
        guess_a = -1 if fresh else memory[pair, GUESS_A]  # The numbers may mean nothing now.
        surface = from_guess(a, b, a_to_b, guess_a, memory[pair, GUESS_B], limit, counts)
        route = -1
        if not resumed and hashes_first(a, b, bodies, pairs, query, pair):
            known = pairs.costs[pair, TREES] + refits if planted else 0
            budget = hashing_budget(a, b, known) if query.method == AUTO else math.inf
            surface, hashed = by_hashing(
                a, b, a_to_b, surface, precision.rounding, precision.error, budget, counts
            )
            hashing, before = cost_of_hashing(a, b, counts, before), tally(counts)
            route, outside = (BY_GJK_HASH, True) if hashed else (route, outside)
    elif not (outside or planted):  # Far cheaper than what the inside test would have to build.
        apart_by = 2.0 * precision.error
        outside = hull_bounds(a, b, a_to_b, surface, apart_by, counts).lower > apart_by

    answer = apart(surface, precision.error)
    if route < 0 or unbounded or not outside:
        if not query.alone and (needs_fitting(a) or needs_fitting(b)):
            return False
        fit_boxes(a)
        fit_boxes(b)
        if not planted and (route < 0 or not (_is_simple(a) and _is_simple(b))):
            return False
        if route < 0:
            if not outside and surely_overlap(a, b, a_to_b, precision.gap, scratch.stack):
                surface = bound_only(precision.error)
            surface, route = (
                search_trees(a, b, a_to_b, surface, precision.rounding, scratch, int64(0)),
                BY_TREE,
            )
            answer, trees = apart(surface, precision.error), cost_of_trees(counts, before)
        meet = surface.triangle_a >= 0 and surface.distance <= (
            precision.error if outside else touch
        )
        if meet or ((unbounded or not outside) and nested(a, b, a_to_b, scratch.stack)):
            if not query.depths:
                answer = Answer(bound_only(-math.inf), NOWHERE, precision.error, int64(CUT_SHORT))
            elif not planted:
                return False
            else:
                answer = signed(a, b, a_to_b, surface, precision, scratch)
    if answer.status in (A_BURIED, B_BURIED):
        if query.alone:
            (a if answer.status == A_BURIED else b).state[SUSPECT] = answer.witness.triangle_a + 1
        return False

    counts[route] += 1
    pairs.costs[pair, WORK] = hashing + trees + cost_of_depth(counts, before)
    if (hashing or trees) and not fresh:
        note_costs(pairs.costs, pair, hashing, trees, refits)
    _record(pairs, pair, a, b, transform_of(bodies.poses[slot_b]), answer)
    memory[pair, VERSION_A] = bodies.versions[slot_a]
    memory[pair, VERSION_B] = bodies.versions[slot_b]
    if surface.triangle_a >= 0:
        memory[pair, GUESS_A], memory[pair, GUESS_B] = surface.triangle_a, surface.triangle_b
    return True


@kernel
def solve(
    shapes: Shapes, bodies: Bodies, pairs: Pairs, query: Query, resume: int, scratch: Scratch
) -> int:
    """Solve the pairs, and return the place in their order of one that must wait, or -1.

    After `Solver.plant` for its bodies, call again with that place as `resume`, which starts at -1.
    """
    for place in range(max(resume, 0), len(query.order)):
        pair = query.order[place]
        slot_a, slot_b, seeker = row(pairs.bodies, pair)
        limit, mirror = limit_of(query, pairs, pair), query.mirrors[pair]
        if query.floors[pair] > max(limit, 0.0):
            pairs.values[pair, DISTANCE], pairs.labels[pair, STATUS] = query.floors[pair], BEYOND
            pairs.costs[pair, WORK] = 0
            scratch.counts[BY_BOXES] += 1
        elif still_holds(pairs, pair, bodies, limit):
            scratch.counts[REUSED] += 1
        elif mirror >= 0 and still_holds(pairs, mirror, bodies, limit):
            _copy_mirrored(pairs, mirror, pair)
            scratch.counts[REUSED] += 1
        else:
            a, b = borrowed(shapes, slot_a), borrowed(shapes, slot_b)
            if not _solve_pair(a, b, bodies, pairs, query, pair, place == resume, scratch):
                return place
        if pairs.labels[pair, STATUS] != BEYOND:
            query.nearest[seeker] = min(query.nearest[seeker], pairs.values[pair, DISTANCE])
    return -1
