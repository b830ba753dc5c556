"""Finds the holes of a mesh's parts, and the triangles of least area that cap them."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from proximity_monitor.compute.jit import inline, kernel
from proximity_monitor.geometry.patches import LONE, Ints, Patches, join, triangle_areas
from proximity_monitor.geometry.triangles import area_normal
from proximity_monitor.geometry.vectors import norm, row, squared_distance
from proximity_monitor.results import Floats, Indices

_OPTIMAL_CAP = 160
"""The longest loop for the cubic search. A longer one first loses its smallest ears."""


class Hole(NamedTuple):
    """A closed loop of k open edges."""

    part: int
    vertices: Ints
    """(k,), in the direction of the part's own half-edges."""
    triangles: Ints
    """(k,): the triangle at the edge that starts at each vertex."""
    gaping: float
    """The share of its edges that have no second triangle. The rest meet other parts."""


def group_parts(patches: Patches, vertex_count: int) -> Ints:
    """The part of each triangle, or -1.

    Patches are one part where their open edges meet, as the faces of a CAD model with
    T-junctions do. An edge whose triangles do not pair off, as at a dividing wall, joins nothing.
    """
    count = int(patches.patch.max()) + 1
    triangle, start, end, mate = patches.open_edges.T
    if count < 2 or not len(triangle):
        return patches.patch
    key = np.minimum(start, end) * vertex_count + np.maximum(start, end)
    edge = np.unique(key, return_inverse=True)[1]
    joins = (mate == LONE) | (np.bincount(edge, np.sign(end - start))[edge] == 0)
    links = np.column_stack([patches.patch[triangle], count + start, count + end])[joins]
    part = np.unique(join(count + vertex_count, links)[:count], return_inverse=True)[1]
    return np.where(patches.patch >= 0, part[patches.patch], -1)


def find_holes(vertices: Floats, open_edges: Ints, part: Ints) -> list[Hole]:
    """Chain the open edges of each part into loops that pass no vertex twice."""
    leaving: defaultdict[int, _Edges] = defaultdict(lambda: defaultdict(list))
    for triangle, start, end, mate in open_edges.tolist():
        edges = leaving[int(part[triangle])]
        opposite = next((edge for edge in edges[end] if edge[0] == start), None)
        if opposite:
            edges[end].remove(opposite)
        else:
            edges[start].append((end, triangle, mate == LONE))
    holes = []
    for owner, edges in leaving.items():
        for loop in _loops(vertices, edges):
            starts, triangles, lone = np.array(loop, dtype=np.int64).T
            holes.append(Hole(owner, starts, triangles, float(lone.mean())))
    return holes


_Edge = tuple[int, int, bool]
"""A vertex, the edge's triangle, and whether it has no other."""
_Edges = defaultdict[int, list[_Edge]]
"""The edges that leave each vertex, each with the vertex that it leads to."""


def _loops(vertices: Floats, edges: _Edges) -> Iterator[list[_Edge]]:
    """Use up `edges`. As many leave a vertex as reach it, so every walk comes back."""
    for current in list(edges):
        path: list[_Edge] = []
        place: dict[int, int] = {}
        while choices := edges[current]:
            chosen = 0
            if path and len(choices) > 1:
                # Turning back most sharply follows a crack, rather than the outline of a face.
                ways = vertices[[choice[0] for choice in choices]] - vertices[current]
                back = vertices[path[-1][0]] - vertices[current]
                chosen = int(np.argmax(ways @ back / np.linalg.norm(ways, axis=1)))
            following, triangle, lone = choices.pop(chosen)
            place[current] = len(path)
            path.append((current, triangle, lone))
            current = following
            if current in place:
                loop, path = path[place[current] :], path[: place[current]]
                for vertex, _, _ in loop:
                    del place[vertex]
                yield loop


def cap(vertices: Floats, hole: Hole) -> tuple[Indices, Ints, float]:
    """Triangles that close `hole`, a triangle of the mesh beside each, and their area."""
    # One loop must get one cap however it was walked, or two parts that share it leave a gap.
    order = np.roll(np.arange(len(hole.vertices)), -int(np.argmin(hole.vertices)))
    backward = hole.vertices[order[1]] > hole.vertices[order[-1]]
    if backward:
        order = np.roll(order[::-1], 1)
    corners = order[_triangulate(vertices[hole.vertices[order]])]
    triangles = hole.vertices[corners if backward else corners[:, ::-1]].astype(np.uint32, "C")
    area = float(triangle_areas(vertices, triangles).sum())
    return triangles, hole.triangles[corners[:, 1]], area


@inline
def _cost(points: Floats, a: int, b: int, c: int) -> float:
    # A little of the diagonal's length breaks the ties among the caps of a flat hole.
    area = norm(area_normal((row(points, a), row(points, b), row(points, c))))
    return area + 1e-6 * squared_distance(row(points, a), row(points, c))


@kernel
def _triangulate(points: Floats) -> Ints:
    """(k - 2, 3): the triangles of least area that span the loop. A flat hole is filled exactly."""
    size = len(points)
    result, made = np.empty((size - 2, 3), np.int64), 0
    kept = np.arange(size)
    while size > _OPTIMAL_CAP:
        smallest, ear = math.inf, 1
        for at in range(1, size - 1):
            cost = _cost(points, kept[at - 1], kept[at], kept[at + 1])
            if cost < smallest:
                smallest, ear = cost, at
        for corner in range(3):
            result[made, corner] = kept[ear - 1 + corner]
        made, size = made + 1, size - 1
        for at in range(ear, size):
            kept[at] = kept[at + 1]
    cheapest, apex = np.zeros((size, size)), np.zeros((size, size), np.int64)
    for span in range(2, size):
        for first in range(size - span):
            last = first + span
            cheapest[first, last] = math.inf
            for middle in range(first + 1, last):
                cost = cheapest[first, middle] + cheapest[middle, last]
                cost += _cost(points, kept[first], kept[middle], kept[last])
                if cost < cheapest[first, last]:
                    cheapest[first, last], apex[first, last] = cost, middle
    spans, waiting = np.empty((size, 2), np.int64), 1
    spans[0, 0], spans[0, 1] = 0, size - 1
    while waiting:
        waiting -= 1
        first, last = spans[waiting, 0], spans[waiting, 1]
        if last - first > 1:
            middle = apex[first, last]
            result[made, 0], result[made, 1], result[made, 2] = (
                kept[first],
                kept[middle],
                kept[last],
            )
            spans[waiting, 1], spans[waiting + 1, 0], spans[waiting + 1, 1] = middle, middle, last
            made, waiting = made + 1, waiting + 2
    return result
