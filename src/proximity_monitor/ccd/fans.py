"""The triangles around each vertex, and which triangle answers for each vertex and edge."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from proximity_monitor.ccd.features import Owned
from proximity_monitor.compute.jit import int64, kernel, uint32
from proximity_monitor.geometry.vectors import row
from proximity_monitor.results import Indices


class Fans(NamedTuple):
    starts: Indices
    """(n + 1,): each vertex's range of `members`."""
    members: Indices
    """The triangles at each vertex, in rising order."""


class Rims(NamedTuple):
    closed: NDArray[np.bool_]
    """(n,): whether a fan's triangles, all wound one way, make a single ring."""
    vertices: Indices
    """In the range of each closed fan, the vertices around it in turn."""


@kernel
def fans_of(triangles: Indices, vertex_count: int) -> Fans:
    starts = np.zeros(vertex_count + 2, np.uint32)
    members = np.empty(3 * len(triangles), np.uint32)
    for filling in range(2):
        for index in range(len(triangles)):
            a, b, c = row(triangles, index)
            for vertex, repeated in ((a, False), (b, b == a), (c, (c == a) | (c == b))):
                if filling and not repeated:
                    members[starts[vertex + uint32(1)]] = index
                starts[vertex + uint32(2 - filling)] += not repeated
        for vertex in range(0 if filling else vertex_count):
            starts[vertex + 2] += starts[vertex + 1]
    return Fans(starts[:-1], members)


@kernel
def rims_of(triangles: Indices, fans: Fans) -> Rims:
    count = len(fans.starts) - 1
    rims = Rims(np.zeros(count, np.bool_), np.empty(len(fans.members), np.uint32))
    following, seen_from = np.empty(count, np.uint32), np.full(count, -1)
    for centre in range(count):
        begin, end, first = fans.starts[centre], fans.starts[centre + 1], uint32(0)
        for place in range(begin, end):
            a, b, c = row(triangles, fans.members[place])
            first = b if a == centre else c if b == centre else a
            following[first] = c if a == centre else a if b == centre else b
            seen_from[first] = centre
        vertex, reached = first, int64(begin)
        while reached < end and seen_from[vertex] == centre:
            rims.vertices[reached], seen_from[vertex] = vertex, -1
            vertex, reached = following[vertex], reached + 1
        rims.closed[centre] = end - begin >= 3 and reached == end and vertex == first
    return rims


@kernel
def share_out(triangles: Indices, fans: Fans) -> Owned:
    """Each vertex and edge goes to the first triangle that has it."""
    count = len(fans.starts) - 1
    owned, joined_to = np.zeros(len(triangles), np.uint8), np.full(count, -1)
    for vertex in range(count):
        unowned = True
        for place in range(fans.starts[vertex], fans.starts[vertex + 1]):
            index = fans.members[place]
            for corner in range(3):
                a, b = triangles[index, corner], triangles[index, (corner + 1) % 3]
                new_corner = unowned & (a == vertex)
                new_edge = (min(a, b) == vertex) & (joined_to[max(a, b)] != vertex)
                owned[index] |= new_corner << corner | new_edge << 3 + corner
                unowned &= not new_corner
                if new_edge:
                    joined_to[max(a, b)] = vertex
    return owned
