"""Splits a mesh into sets of triangles that share no vertex.

After Govindaraju, Kabul, Lin and Manocha, "Fast Continuous Collision Detection among Deformable
Models using Graphics Processors", section 4.1.
"""

import numpy as np
from numpy.typing import NDArray

from proximity_monitor.ccd.fans import fans_of
from proximity_monitor.compute.jit import inline, int64, kernel
from proximity_monitor.geometry.patches import Ints
from proximity_monitor.geometry.vectors import row
from proximity_monitor.nbody.lists import with_room
from proximity_monitor.results import Indices

COLOURS = 32
"""The last is for whatever fits no other, as around a vertex with more triangles than this."""


@inline
def _taken(at_vertex: Ints, triangles: Indices, index: int) -> int:
    a, b, c = row(triangles, index)
    return int64(at_vertex[a] | at_vertex[b] | at_vertex[c])


@kernel
def colour(triangles: Indices, vertex_count: int) -> NDArray[np.uint8]:
    """DSATUR: always colour the triangle whose neighbours have the most colours already.

    Each saturation has a queue, as a linked list in which a triangle may be listed more than once.
    """
    starts, members = fans_of(triangles, vertex_count)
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
