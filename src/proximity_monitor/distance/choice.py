"""Which way `auto` takes for a pair: GJK and hashing first, or straight to the trees.

Either can be ten times the faster, for reasons that show only in the search: hulls that overlap,
faces that lie parallel, slanted rods in aligned boxes. So each pair keeps what both ways last cost
it, and takes the cheaper. Costs are counters weighed in rough nanoseconds. No clock is read.
"""

from proximity_monitor.compute.jit import inline, inner, int64
from proximity_monitor.distance.batch import DISTANCE, HASHING, STREAK, TREES, Bodies, Pairs, Query
from proximity_monitor.distance.search import BOX_TESTS, DEPTH_STEPS, GJK_STEPS, TRIANGLE_TESTS
from proximity_monitor.geometry.patches import Ints
from proximity_monitor.geometry.shape import UNFITTED, Shape, has_tree, is_unbounded

AUTO, GJK_HASH, TREE = range(3)
"""In the order of `results.METHODS`."""

_SMALL = 1000
"""With more triangles in a pair, trees are built at its second query, and not in mid-approach."""
_CHEAP = 20_000
"""A small pair that hashes for less than this cannot gain from trees."""
_PATIENCE, _SHORTEST_STREAK, _LONGEST_STREAK = 32, 4, 256
"""The dearer way is tried again once that wastes 1 part in so many, within these many queries."""
_LEAD = 1.5
"""Costs vary from one query to the next, so the trees are left only for a way this much cheaper."""
_BUDGET = 40
"""Box tests per triangle after which hashing stops, because building trees is cheaper."""

_HASHED_BOX, _TREE_BOX, _TRIANGLE_TEST, _GJK_STEP, _DEPTH_STEP = 20, 180, 700, 250, 3000
_SCAN, _REFIT = 2, 3
"""For each triangle: to find those near the slab, and to refit a tree."""

Tally = tuple[int, int, int, int]


@inline
def tally(counts: Ints) -> Tally:
    return counts[BOX_TESTS], counts[TRIANGLE_TESTS], counts[GJK_STEPS], counts[DEPTH_STEPS]


@inline
def cost_of_hashing(a: Shape, b: Shape, counts: Ints, before: Tally) -> int:
    boxes, tests = counts[BOX_TESTS] - before[0], counts[TRIANGLE_TESTS] - before[1]
    steps = counts[GJK_STEPS] - before[2]
    hulls = steps * (_GJK_STEP + len(a.used) + len(b.used))
    scans = _SCAN * (len(a.triangles) + len(b.triangles)) if boxes or steps > 1 else 0
    return int64(hulls + scans + _HASHED_BOX * boxes + _TRIANGLE_TEST * tests)


@inline
def cost_of_trees(counts: Ints, before: Tally) -> int:
    """The test of a box bears its share of the leaves' work."""
    boxes, tests = counts[BOX_TESTS] - before[0], counts[TRIANGLE_TESTS] - before[1]
    return int64(_TREE_BOX * boxes + _TRIANGLE_TEST * tests)


@inline
def cost_of_depth(counts: Ints, before: Tally) -> int:
    return int64(_DEPTH_STEP * (counts[DEPTH_STEPS] - before[3]))


@inline
def needs_fitting(shape: Shape) -> bool:
    return has_tree(shape) and shape.state[UNFITTED] != 0.0


@inline
def cost_of_refits(a: Shape, b: Shape, pairs: Pairs, query: Query, pair: int) -> int:
    """The pair's share: one refit serves all of a body's partners."""
    of_a = len(a.triangles) * needs_fitting(a) // query.partners[pairs.bodies[pair, 0]]
    of_b = len(b.triangles) * needs_fitting(b) // query.partners[pairs.bodies[pair, 1]]
    return int64(_REFIT * (of_a + of_b))


@inline
def is_fresh(a: Shape, b: Shape, bodies: Bodies, pairs: Pairs, pair: int) -> bool:
    """Whether either has no tree, and connectivity that may be gone by the next query."""
    return bool(
        (bodies.fresh[pairs.bodies[pair, 0]] and not has_tree(a))
        or (bodies.fresh[pairs.bodies[pair, 1]] and not has_tree(b))
    )


@inner
def hashes_first(a: Shape, b: Shape, bodies: Bodies, pairs: Pairs, query: Query, pair: int) -> bool:
    if query.method != AUTO:
        return query.method == GJK_HASH
    if is_fresh(a, b, bodies, pairs, pair):
        return True
    hashing, trees = pairs.costs[pair, HASHING], pairs.costs[pair, TREES]
    if is_unbounded(a) or is_unbounded(b):  # Their inside test needs the trees anyway.
        return False
    if not (trees and has_tree(a) and has_tree(b)):
        return bool(len(a.triangles) + len(b.triangles) <= _SMALL and hashing <= _CHEAP)
    if pairs.values[pair, DISTANCE] <= 0.0:
        return False
    trees += cost_of_refits(a, b, pairs, query, pair)
    settled = pairs.costs[pair, STREAK] < -1  # One query by the trees may have been only a trial.
    cheaper = hashing * (_LEAD if settled else 1.0) <= trees
    streak = pairs.costs[pair, STREAK] * (1 if cheaper else -1)
    due = streak * min(hashing, trees) > _PATIENCE * abs(hashing - trees)
    return bool(cheaper != (streak >= (_SHORTEST_STREAK if due else _LONGEST_STREAK)))


@inline
def hashing_budget(a: Shape, b: Shape, trees: int) -> float:
    """The box tests that `auto` allows, given what the trees cost if they are there, or else 0."""
    return (
        2.0 * trees / _HASHED_BOX
        if trees
        else 1.0 * _BUDGET * (len(a.triangles) + len(b.triangles))
    )


@inline
def note_costs(costs: Ints, pair: int, hashing: int, trees: int, refits: int) -> None:
    """`hashing` and `trees` are 0 for a way not taken. Hashing that hands over pays for both."""
    way, turn = (HASHING, 1) if hashing else (TREES, -1)
    cost = hashing + trees + (refits if hashing and trees else 0)
    again = costs[pair, STREAK] * turn > 0
    if trees and hashing:
        costs[pair, TREES] = trees
    costs[pair, way] = (costs[pair, way] + cost) // 2 if again else cost
    costs[pair, STREAK] = costs[pair, STREAK] + turn if again else turn
