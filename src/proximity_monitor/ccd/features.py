"""Tests the vertices and edges that two triangles own, so that each pair is tested once."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from proximity_monitor.ccd.elementary import MAX_STEPS, first_contact
from proximity_monitor.compute.jit import inline, inner, int64
from proximity_monitor.geometry.patches import Ints
from proximity_monitor.geometry.vectors import row
from proximity_monitor.results import Floats, Indices

Owned = NDArray[np.uint8]
"""(m,): bit k is set if a triangle owns its corner k, and bit 3 + k for the edge from there."""

TIME, VERTICES, EDGE_EDGE, GAVE_UP, TRIANGLE_A, TRIANGLE_B, COLUMNS = 0, 1, 5, 6, 7, 8, 9
"""A record of a contact."""
MOST_RECORDS = 15
"""For two triangles: six of a vertex and a face, and nine of two edges."""

BOX_PAIRS, TRIANGLE_PAIRS, FEATURE_TESTS, STEPS, COUNTERS = range(5)


class Mover(NamedTuple):
    """A mesh whose vertices move in straight lines."""

    start: Floats
    end: Floats
    triangles: Indices
    owned: Owned


class Search(NamedTuple):
    own: bool
    """Whether a is b, so that features with a vertex in common are left out."""
    first_only: bool
    separation: float
    budget: float
    """The most tests and steps in all."""
    limit: Floats
    """(1,): later contacts are of no interest. With `first_only`, it falls as they are found."""
    counts: Ints


def new_search(own: bool, first_only: bool, separation: float, budget: float) -> Search:
    limit, counts = np.array([1.0]), np.zeros(COUNTERS, np.int64)
    return Search(own, first_only, separation, float(budget), limit, counts)


@inline
def is_spent(search: Search) -> bool:
    counts = search.counts
    return bool(counts[BOX_PAIRS] + counts[FEATURE_TESTS] + counts[STEPS] > search.budget)


@inline
def is_over(search: Search, size: int) -> bool:
    """Whether it is spent, or has among `size` numbers a first contact that none can precede."""
    return is_spent(search) or (search.first_only and size > 0 and search.limit[0] == 0.0)


def work_done(search: Search) -> int:
    counts: list[int] = search.counts.tolist()
    return counts[BOX_PAIRS] + counts[FEATURE_TESTS] + counts[STEPS]


def gave_up(search: Search) -> bool:
    """`is_spent`, for Python to call."""
    return work_done(search) > search.budget


@inline
def _test(
    first: Mover,
    second: Mover,
    p: int,
    q: int,
    r: int,
    s: int,
    edge_edge: bool,
    search: Search,
    out: Floats,
    size: int,
) -> int:
    """Vertex p of `first` and face qrs of `second`, or edge pq of `first` and rs of `second`."""
    if search.own and ((p == r) | (p == s) | ((q == r) | (q == s) if edge_edge else p == q)):
        return size
    start_q, end_q = (
        (row(first.start, q), row(first.end, q))
        if edge_edge
        else (row(second.start, q), row(second.end, q))
    )
    start = (row(first.start, p), start_q, row(second.start, r), row(second.start, s))
    end = (row(first.end, p), end_q, row(second.end, r), row(second.end, s))
    time, steps = first_contact(start, end, edge_edge, search.separation, search.limit[0])
    search.counts[FEATURE_TESTS] += 1
    search.counts[STEPS] += steps
    if time == math.inf:
        return size
    if search.first_only:
        search.limit[0] = time
    out[size + TIME], out[size + EDGE_EDGE] = time, edge_edge
    out[size + GAVE_UP] = steps == MAX_STEPS
    for column, vertex in enumerate((p, q, r, s)):
        out[size + VERTICES + column] = vertex
    return size + COLUMNS


@inner
def try_triangles(
    a: Mover, b: Mover, index_a: int, index_b: int, search: Search, out: Floats, size: int
) -> int:
    """Append to `out` the contacts of the features that these two own, and return its new size."""
    of_a, of_b = row(a.triangles, index_a), row(b.triangles, index_b)
    owned_a, owned_b, before = int64(a.owned[index_a]), int64(b.owned[index_b]), size
    search.counts[TRIANGLE_PAIRS] += 1
    for k in range(3):
        if owned_a >> k & 1:
            size = _test(a, b, of_a[k], of_b[0], of_b[1], of_b[2], False, search, out, size)
        if owned_b >> k & 1:
            size = _test(b, a, of_b[k], of_a[0], of_a[1], of_a[2], False, search, out, size)
        for n in range(3 if owned_a >> 3 + k & 1 else 0):
            if owned_b >> 3 + n & 1:
                p, q, r, s = of_a[k], of_a[(k + 1) % 3], of_b[n], of_b[(n + 1) % 3]
                size = _test(a, b, p, q, r, s, True, search, out, size)
    for record in range(before, size, COLUMNS):
        out[record + TRIANGLE_A], out[record + TRIANGLE_B] = index_a, index_b
    return size
