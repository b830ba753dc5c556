"""Splits a mesh into sets of triangles that share no vertex, and tests those that do share one.

After Govindaraju, Kabul, Lin and Manocha, "Fast Continuous Collision Detection among Deformable
Models using Graphics Processors", sections 4.1 and 4.3. The paper gives vertex-adjacent triangles
one edge-edge test. They have five, and four of a vertex and a face, and all are made here.
"""

import numpy as np
from numpy.typing import NDArray

from proximity_monitor.ccd.features import (
    BOX_PAIRS,
    COLUMNS,
    MOST_RECORDS,
    Mover,
    Search,
    is_spent,
    try_triangles,
)
from proximity_monitor.compute.jit import inline, int64, kernel
from proximity_monitor.geometry.patches import Ints
from proximity_monitor.geometry.vectors import row
from proximity_monitor.nbody.lists import with_room
from proximity_monitor.results import Floats, Indices

COLOURS = 32
"""The last is for whatever fits no other, as around a vertex with more triangles than this."""


@kernel
def _fans(triangles: Indices, vertex_count: int) -> tuple[Ints, Ints]:
    """The triangles at each vertex, as starts (n + 1,) and one list."""
    starts, members = np.zeros(vertex_count + 2, np.int64), np.empty(3 * len(triangles), np.int64)
    for filling in range(2):
        for index in range(len(triangles)):
            a, b, c = row(triangles, index)
            for vertex, repeated in ((a, False), (b, b == a), (c, c in (a, b))):
                if filling and not repeated:
                    members[starts[vertex + 1]] = index
                starts[vertex + 2 - filling] += not repeated
        for vertex in range(0 if filling else vertex_count):
            starts[vertex + 2] += starts[vertex + 1]
    return starts, members


@inline
def _taken(at_vertex: Ints, triangles: Indices, index: int) -> int:
    a, b, c = row(triangles, index)
    return int64(at_vertex[a] | at_vertex[b] | at_vertex[c])


@kernel
def colour(triangles: Indices, vertex_count: int) -> NDArray[np.uint8]:
    """DSATUR: always colour the triangle whose neighbours have the most colours already.

    Each saturation has a queue, as a linked list in which a triangle may be listed more than once.
    """
    starts, members = _fans(triangles, vertex_count)
    count = len(triangles)
    colours, saturation = np.full(count, COLOURS, np.uint8), np.zeros(count, np.int64)
    at_vertex, heads = np.zeros(vertex_count, np.int64), np.full(COLOURS + 1, -1)
    links, size, unseen = np.empty(0, np.int64), 0, 0
    for _ in range(count):
        level, index = COLOURS, -1
        while level and index < 0:
            if heads[level] < 0:
                level -= 1
            else:
                index, heads[level] = links[heads[level]], links[heads[level] + 1]
                index = index if colours[index] == COLOURS else -1
        while index < 0:
            index, unseen = unseen if colours[unseen] == COLOURS else -1, unseen + 1
        chosen, taken = 0, _taken(at_vertex, triangles, index)
        while chosen < COLOURS - 1 and taken >> chosen & 1:
            chosen += 1
        colours[index] = chosen
        for vertex in row(triangles, index):
            if at_vertex[vertex] >> chosen & 1:
                continue
            for other in members[starts[vertex] : starts[vertex + 1]]:
                if (
                    colours[other] == COLOURS
                    and not _taken(at_vertex, triangles, other) >> chosen & 1
                ):
                    saturation[other] += 1
                    if size + 2 > len(links):
                        links = with_room(links, size + 2)
                    links[size], links[size + 1] = other, heads[saturation[other]]
                    heads[saturation[other]], size = size, size + 2
            at_vertex[vertex] |= 1 << chosen
    return colours


@inline
def _lowest_shared(triangles: Indices, first: int, second: int) -> int:
    lowest, others = int64(1) << 32, row(triangles, second)
    for vertex in row(triangles, first):
        if vertex in others:
            lowest = min(lowest, int64(vertex))
    return lowest


@kernel
def try_adjacent(mover: Mover, search: Search) -> Floats:
    """The records of the contacts between triangles that share a vertex or an edge."""
    triangles = mover.triangles[: len(mover.owned)]
    starts, members = _fans(triangles, len(mover.start))
    out, size = np.empty(0), int64(0)
    for vertex in range(len(mover.start)):
        for first in range(starts[vertex], starts[vertex + 1]):
            if is_spent(search):
                return out[:size]
            search.counts[BOX_PAIRS] += starts[vertex + 1] - first
            for second in range(first + 1, starts[vertex + 1]):
                if _lowest_shared(triangles, members[first], members[second]) == vertex:
                    if size + COLUMNS * MOST_RECORDS > len(out):
                        out = with_room(out, size + COLUMNS * MOST_RECORDS)
                    size = try_triangles(
                        mover, mover, members[first], members[second], search, out, size
                    )
    return out[:size]
