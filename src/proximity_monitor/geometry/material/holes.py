"""Finds the holes of a mesh's parts, and the triangles that cap them.

A round hole gets a fan about the mean of its rim. That cap moves steadily with the rim, and is the
same whichever frame it was made from. Any other hole gets the cap of least area.
"""

import math
from typing import NamedTuple

import numpy as np

from proximity_monitor.compute.jit import inline, inner, int64, kernel
from proximity_monitor.geometry.patches import Ints, first_equal
from proximity_monitor.geometry.triangles import area_normal
from proximity_monitor.geometry.vectors import (
    ZERO,
    Vec,
    add,
    dot,
    norm,
    row,
    scale,
    squared_distance,
    store,
    sub,
    unit,
)
from proximity_monitor.results import Flags, Floats, Indices

_OPTIMAL_CAP = 160
"""The longest loop for the cubic search. A longer one first loses its smallest ears."""
_MOST_FOLDED, _MOST_WARPED = 0.05, 1.3
"""A fan may fold back by this share of the hole's projected area, and be this much larger than it.
On a flat hole it may not fold at all, since the cap of least area fills that exactly."""
_FLAT = 1.0 + 1e-9


class Holes(NamedTuple):
    """h closed loops with k open edges in all, each in the direction of its part's half-edges."""

    starts: Ints
    """(h + 1,): each loop's range of the other two arrays."""
    vertices: Ints
    """(k,): where each edge starts."""
    edges: Ints
    """(k,): its row among the open edges that the loops were made from."""


class Caps(NamedTuple):
    triangles: Indices
    """(c, 3). The centres of the fans are numbered on from the mesh's vertices."""
    hole: Ints
    """(c,)"""
    edges: Ints
    """(c,): an open edge beside each, as in `Holes`."""
    fans: Ints
    """The holes that have a centre, in the order of those."""


def bridge(edges: Indices | Ints, targets: Indices | Ints) -> Indices:
    """(2k, 3): the triangles that carry a surface on from its (k, 2) open edges to `targets`."""
    (a, b), (new_a, new_b) = edges.T, targets.T
    halves = np.column_stack([b, a, new_a]), np.column_stack([b, new_a, new_b])
    return np.concatenate(halves).astype(np.uint32)


def open_edges_of(triangles: Indices, sign: Ints, part: Ints) -> tuple[Indices, Ints]:
    """The (k, 2) edges around the triangles that have a `sign`, and the triangle at each."""
    rows = np.repeat(np.flatnonzero(sign), 3)
    turned = np.where(sign[:, None] < 0, triangles[:, ::-1], triangles)[sign != 0]
    edges = np.column_stack([turned.ravel(), np.roll(turned, -1, axis=1).ravel()])
    kept = _unpaired(edges.astype(np.int64), part[rows])
    return edges[kept], rows[kept]


@kernel
def _unpaired(edges: Ints, part: Ints) -> Flags:
    """Which of the (k, 2) edges are left once each has cancelled an opposite one of its part."""
    keys, excess = np.empty((len(edges), 3), np.uint64), np.zeros(len(edges), np.int64)
    for edge in range(len(edges)):
        a, b = edges[edge, 0], edges[edge, 1]
        keys[edge, 0], keys[edge, 1], keys[edge, 2] = min(a, b), max(a, b), part[edge]
    first, kept = first_equal(keys), np.empty(len(edges), np.bool_)
    for edge in range(len(edges)):
        excess[first[edge]] += np.sign(edges[edge, 1] - edges[edge, 0])
    for edge in range(len(edges)):
        way = np.sign(edges[edge, 1] - edges[edge, 0])
        kept[edge] = excess[first[edge]] * way > 0
        excess[first[edge]] -= way * kept[edge]
    return kept


def find_holes(vertices: Floats, edges: Ints, part: Ints) -> Holes:
    """Chain the (k, 2) open edges of each part into loops that pass no vertex twice."""
    edges = np.ascontiguousarray(edges)
    rows = np.flatnonzero(_unpaired(edges, part))
    ends = edges[rows].ravel()
    keys = np.column_stack([ends, np.repeat(part[rows], 2), np.zeros_like(ends)])
    corners = first_equal(keys.astype(np.uint64)).reshape(-1, 2)
    starts, order = _loops(vertices, edges[rows], corners)
    return Holes(starts, edges[rows[order], 0], rows[order])


@kernel
def _loops(vertices: Floats, edges: Ints, corners: Ints) -> tuple[Ints, Ints]:
    """`corners` numbers the edges' ends apart for each part.

    As many edges leave a corner as reach it, so every walk comes back.
    """
    count = len(edges)
    first_out, next_out = np.full(2 * count, -1), np.full(count, -1)
    for edge in range(count - 1, -1, -1):
        next_out[edge], first_out[corners[edge, 0]] = first_out[corners[edge, 0]], edge
    place, path = np.full(2 * count, -1), np.full(count, -1)
    starts, order, loops, listed = np.zeros(count + 1, np.int64), np.full(count, -1), 0, 0
    for seed in range(count):
        current, length = corners[seed, 0], 0
        while first_out[current] >= 0:
            chosen, before, sharpest = first_out[current], -1, -math.inf
            edge, previous = chosen, -1
            while length and edge >= 0:
                # Turning back most sharply follows a crack, rather than the outline of a face.
                here = row(vertices, edges[edge, 0])
                back = sub(row(vertices, edges[path[length - 1], 0]), here)
                turn = dot(unit(sub(row(vertices, edges[edge, 1]), here)), back)
                if turn > sharpest:
                    chosen, before, sharpest = edge, previous, turn
                edge, previous = next_out[edge], edge
            if before < 0:
                first_out[current] = next_out[chosen]
            else:
                next_out[before] = next_out[chosen]
            place[current], path[length] = length, chosen
            current, length = corners[chosen, 1], length + 1
            if place[current] >= 0:
                begin = place[current]
                for at in range(begin, length):
                    order[listed], listed = path[at], listed + 1
                    place[corners[path[at], 0]] = -1
                loops, length = loops + 1, begin
                starts[loops] = listed
    return starts[: loops + 1], order[:listed]


@inner
def _centre(vertices: Floats, loop: Ints) -> Vec:
    total = ZERO
    for vertex in loop:
        total = add(total, row(vertices, vertex))
    return scale(total, 1.0 / len(loop))


@inline
def _blade(vertices: Floats, loop: Ints, at: int, centre: Vec) -> Vec:
    """Twice the area vector of one triangle of the fan."""
    return area_normal((centre, row(vertices, loop[at - 1]), row(vertices, loop[at])))


@inner
def _span(vertices: Floats, loop: Ints, centre: Vec) -> Vec:
    total = ZERO
    for at in range(len(loop)):
        total = add(total, _blade(vertices, loop, at, centre))
    return total


@kernel
def centres_and_spans(vertices: Floats, holes: Holes) -> tuple[Floats, Floats]:
    """(h, 3) each: the mean of a hole's rim, and twice the area vector of any cap of it."""
    count = len(holes.starts) - 1
    centres, spans = np.empty((count, 3)), np.empty((count, 3))
    for hole in range(count):
        loop = holes.vertices[holes.starts[hole] : holes.starts[hole + 1]]
        store(centres, hole, 0, _centre(vertices, loop))
        store(spans, hole, 0, _span(vertices, loop, row(centres, hole)))
    return centres, spans


@inner
def _is_round(vertices: Floats, loop: Ints) -> bool:
    centre = _centre(vertices, loop)
    span = _span(vertices, loop, centre)
    folded = area = 0.0
    for at in range(len(loop)):
        blade = _blade(vertices, loop, at, centre)
        folded, area = folded + max(-dot(blade, unit(span)), 0.0), area + norm(blade)
    warped = area > _FLAT * (norm(span) + 2.0 * folded)
    return folded <= warped * _MOST_FOLDED * norm(span) and area < _MOST_WARPED * norm(span)


@kernel
def cap_holes(vertices: Floats, holes: Holes, chosen: Ints) -> Caps:
    """Close the `chosen` holes."""
    most = len(holes.vertices)
    caps = Caps(np.empty((most, 3), np.uint32), np.full(most, -1), np.full(most, -1), chosen.copy())
    made = fans = 0
    for hole in chosen:
        begin, size = holes.starts[hole], holes.starts[hole + 1] - holes.starts[hole]
        loop = holes.vertices[begin : begin + size]
        # One loop must get one cap however it was walked, or two parts that share it leave a gap.
        lowest = 0
        for at in range(size):
            lowest = at if loop[at] < loop[lowest] else lowest
        way = -1 if loop[(lowest + 1) % size] > loop[lowest - 1] else 1
        ring = np.full(size, -1)
        for at in range(size):
            ring[at] = loop[(lowest + way * at) % size]
        is_fan = size > 3 and _is_round(vertices, ring)
        corners = np.full((0, 3), -1) if is_fan else _triangulate(vertices, ring)
        for at in range(size if is_fan else size - 2):
            if is_fan:
                edge, a, b, c = at, loop[(at + 1) % size], loop[at], len(vertices) + fans
            else:
                edge = (lowest + way * corners[at, 1]) % size
                a, b, c = (
                    ring[corners[at, 1 + way]],
                    ring[corners[at, 1]],
                    ring[corners[at, 1 - way]],
                )
            store(caps.triangles, made, 0, (a, b, c))
            caps.hole[made], caps.edges[made] = hole, holes.edges[begin + edge]
            made += 1
        caps.fans[fans] = hole
        fans += is_fan
    return Caps(caps.triangles[:made], caps.hole[:made], caps.edges[:made], caps.fans[:fans])


@inline
def _cost(vertices: Floats, ring: Ints, a: int, b: int, c: int) -> float:
    # A little of the diagonal's length breaks the ties among the caps of a flat hole.
    t = row(vertices, ring[a]), row(vertices, ring[b]), row(vertices, ring[c])
    return norm(area_normal(t)) + 1e-6 * squared_distance(t[0], t[2])


@inner
def _clip_ears(vertices: Floats, ring: Ints, kept: Ints, result: Ints) -> int:
    """Shorten the ring to `_OPTIMAL_CAP` places, listed in `kept`. Returns the count of ears."""
    size, made = len(ring), 0
    while size > _OPTIMAL_CAP:
        # Ears up to the geometric mean go, so each round takes a fair share, smallest ones first.
        logs = 0.0
        for at in range(1, size - 1):
            logs += math.log(_cost(vertices, ring, kept[at - 1], kept[at], kept[at + 1]) + 1e-300)
        limit, left, clipped = 1.001 * math.exp(logs / (size - 2)), 1, False
        for at in range(1, size - 1):
            ear = kept[left - 1], kept[at], kept[at + 1]
            clipped = (
                not clipped
                and len(ring) - made > _OPTIMAL_CAP
                and _cost(vertices, ring, ear[0], ear[1], ear[2]) <= limit
            )
            if clipped:
                store(result, made, 0, ear)
                made += 1
            else:
                kept[left], left = kept[at], left + 1
        kept[left], size = kept[size - 1], left + 1
    return made


@kernel
def _triangulate(vertices: Floats, ring: Ints) -> Ints:
    """(k - 2, 3): the places in the ring of the triangles of least area that span it."""
    result, kept = np.full((len(ring) - 2, 3), -1), np.arange(len(ring))
    made = _clip_ears(vertices, ring, kept, result)
    size = len(ring) - made
    cheapest, apex = np.zeros((size, size)), np.full((size, size), -1)
    for span in range(2, size):
        for first in range(size - span):
            last = first + span
            cheapest[first, last] = math.inf
            for middle in range(first + 1, last):
                cost = cheapest[first, middle] + cheapest[middle, last]
                if cost < cheapest[first, last]:
                    cost += _cost(vertices, ring, kept[first], kept[middle], kept[last])
                if cost < cheapest[first, last]:
                    cheapest[first, last], apex[first, last] = cost, middle
    spans, waiting = np.full((size, 2), int64(0)), 1
    spans[0, 1] = size - 1
    while waiting:
        waiting -= 1
        first, last = spans[waiting, 0], spans[waiting, 1]
        if last - first > 1:
            middle = apex[first, last]
            store(result, made, 0, (kept[first], kept[middle], kept[last]))
            spans[waiting, 1], spans[waiting + 1, 0], spans[waiting + 1, 1] = middle, middle, last
            made, waiting = made + 1, waiting + 2
    return result
