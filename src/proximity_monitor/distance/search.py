"""What the stages of a distance query pass to one another.

A pair is searched in the frame of body b, and only the parts of a that are visited are moved.
"""

import math
from typing import NamedTuple

import numpy as np

from proximity_monitor.compute.jit import inline, inner, int64
from proximity_monitor.geometry.patches import Ints
from proximity_monitor.geometry.points import Stack
from proximity_monitor.geometry.shape import Shape
from proximity_monitor.geometry.tolerances import ROUNDING
from proximity_monitor.geometry.tree import MAX_LEAF, MAX_STACK
from proximity_monitor.geometry.triangles import (
    Triangle,
    centroid,
    closest_on_triangle,
    closest_on_triangles,
    moved,
    separated,
    triangle_at,
)
from proximity_monitor.geometry.vectors import NOWHERE, Transform, Vec, absolute, most, sub
from proximity_monitor.results import Floats

(REUSED, BY_BOXES, BY_GJK_HASH, BY_TREE, BY_NEIGHBOURS, HULLS_OVERLAPPED, DEPTH_SEARCHES) = range(7)
(BOX_TESTS, TRIANGLE_TESTS, GJK_STEPS, REHASHES, DEPTH_STEPS, COUNTERS) = range(7, 13)
"""Entries of `Scratch.counts`, in the order of the fields of `Statistics`."""

_QUEUE_ROWS = 1 << 18
QUEUE_COLUMNS = 20


class Witness(NamedTuple):
    """A point on each body. With no triangles (-1), `distance` is only a bound or a limit."""

    distance: float
    point_a: Vec
    point_b: Vec
    triangle_a: int
    triangle_b: int


class Scratch(NamedTuple):
    """Working memory, so that searches allocate nothing."""

    counts: Ints
    stack: Stack
    pair_stack: Floats
    """(MAX_STACK, 3): two nodes and the squared gap between their boxes."""
    leaf_points: Floats
    """The vertices of a leaf of a, in b's frame."""
    leaf_heights: Floats
    """(3, 3 MAX_LEAF): along one direction, the vertices of both leaves, then b's triangles."""
    queue: Floats
    """The depth search's heap. Only the rows that it reaches take up memory."""
    settled: Floats
    """(1,): the highest bound among the regions that were not worth queueing."""


def new_scratch() -> Scratch:
    return Scratch(
        np.zeros(COUNTERS, np.int64),
        np.empty(MAX_STACK, np.uint32),
        np.empty((MAX_STACK, 3)),
        np.empty((3 * MAX_LEAF, 3)),
        np.empty((3, 3 * MAX_LEAF)),
        np.empty((_QUEUE_ROWS, QUEUE_COLUMNS)),
        np.zeros(1),
    )


@inline
def bound_only(distance: float) -> Witness:
    return Witness(distance, NOWHERE, NOWHERE, int64(-1), int64(-1))


@inline
def swapped(witness: Witness) -> Witness:
    return Witness(
        witness.distance, witness.point_b, witness.point_a, witness.triangle_b, witness.triangle_a
    )


@inline
def nearer_of(
    best: Witness, a: Triangle, b: Triangle, index_a: int, index_b: int, counts: Ints
) -> Witness:
    """`best`, or the closest points of these triangles if they are nearer, or are the first."""
    if separated(a, b, sub(centroid(b), centroid(a)), best.distance):
        return best
    return _nearer_in_doubt(best, a, b, int64(index_a), int64(index_b), counts)


@inline
def worth_finding(best: Witness) -> float:
    """The distance that a pair must beat: many triangles meet at the best points, and tie."""
    if best.triangle_a < 0:
        return best.distance
    return best.distance - ROUNDING / 2 * (most(absolute(best.point_b)) + best.distance)


@inner
def _nearer_in_doubt(
    best: Witness, a: Triangle, b: Triangle, index_a: int, index_b: int, counts: Ints
) -> Witness:
    limit = worth_finding(best)
    if best.triangle_a >= 0 and separated(a, b, sub(best.point_b, best.point_a), limit):
        return best
    on_b = closest_on_triangle(centroid(a), b)
    on_a = closest_on_triangle(on_b, a)
    if separated(a, b, sub(on_b, on_a), limit):
        return best
    counts[TRIANGLE_TESTS] += 1
    distance, point_a, point_b = closest_on_triangles(a, b)
    if distance > best.distance:
        return best
    return Witness(distance, point_a, point_b, int64(index_a), int64(index_b))


@inner
def from_guess(
    a: Shape, b: Shape, a_to_b: Transform, guess_a: int, guess_b: int, limit: float, counts: Ints
) -> Witness:
    """A search's first upper bound: the guessed triangles, if they exist and are within `limit`."""
    start = bound_only(limit)
    if not (0 <= guess_a < len(a.triangles) and 0 <= guess_b < len(b.triangles)):
        return start
    on_a = moved(a_to_b, triangle_at(a.vertices, a.triangles, guess_a))
    on_b = triangle_at(b.vertices, b.triangles, guess_b)
    return nearer_of(start, on_a, on_b, guess_a, guess_b, counts)


@inline
def past_limit(limit: float, bound: float) -> Witness:
    """The answer when nothing is within `limit`, given a lower `bound` that may be no better."""
    return bound_only(max(bound, np.nextafter(limit, math.inf)))
