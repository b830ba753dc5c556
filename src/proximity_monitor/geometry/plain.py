"""Recognises in one pass the usual mesh, so that new connectivity needs no slow analysis."""

from typing import Any

import numpy as np

from proximity_monitor.compute.jit import int64, kernel, uint32, uint64
from proximity_monitor.geometry.patches import Ints
from proximity_monitor.geometry.triangles import area_normal, triangle_at
from proximity_monitor.geometry.vectors import dot, row, sub
from proximity_monitor.results import Floats, Indices

_MEAN_FAN = 256
"""If edges end at more triangles than this on average, searching those would be slow."""


@kernel
def plain_shell(vertices: Floats, triangles: Indices, weights: Ints, seed: Indices) -> bool:
    """Whether the mesh is one closed shell, wound one way, on all of its vertices.

    If so, `weights` and the one `seed` are filled as `Shape` describes.
    """
    count = len(triangles)
    starts = np.zeros(len(vertices) + 2, np.uint32)
    for index in range(count):
        for corner in range(3):
            starts[triangles[index, corner] + uint32(2)] += 1
    allowance = _MEAN_FAN * 3 * count
    for vertex in range(len(vertices)):
        fan = int64(starts[vertex + 2])
        allowance -= fan * fan
        if fan < 3 or allowance < 0:
            return False
        starts[vertex + 2] += starts[vertex + 1]
    # For each vertex, the edges that leave it: where each leads, and its triangle.
    ends, owners = np.empty(3 * count, np.uint32), np.empty(3 * count, np.uint32)
    for index in range(count):
        a, b, c = row(triangles, index)
        if a == b or b == c or c == a:
            return False
        for start, end in ((a, b), (b, c), (c, a)):
            slot = starts[start + uint32(1)]
            ends[slot], owners[slot] = end, index
            starts[start + uint32(1)] += 1

    queue, seen = np.zeros(count + 1, np.uint32), np.zeros(count, np.bool_)
    queued, seen[0] = 1, True
    origin, volume, largest = row(vertices, 0), 0.0, -1.0
    for done in range(count):
        if done == queued:
            return False
        index = queue[done]
        a, b, c = row(triangles, index)
        for start, end in ((a, b), (b, c), (c, a)):
            mates, mate = 0, uint32(0)
            for slot in range(uint64(starts[end]), uint64(starts[end + uint32(1)])):
                mates += ends[slot] == start
                mate = owners[slot] if ends[slot] == start else mate
            if mates != 1:
                return False
            queue[uint64(queued)] = mate
            queued += not seen[mate]
            seen[mate] = True
        t = triangle_at(vertices, triangles, index)
        normal = area_normal(t)
        volume += dot(sub(t[0], origin), normal)
        if dot(normal, normal) > largest:
            largest, seed[0] = dot(normal, normal), index
    for index in range(count):
        weights[index] = -1 if volume < 0.0 else 1
    return True


@kernel
def is_whole(triangles: Indices, vertex_count: int, closed: bool) -> bool:
    """Whether all vertices are used and, if `closed`, each edge is run as often one way as back.

    Such a mesh gets no caps. The edges' hashes cancel by chance for one open mesh in 2**60.
    """
    keys: Any = np.empty((vertex_count, 2), np.uint64)
    used = np.zeros(vertex_count, np.bool_)
    state = uint64(0x243F6A8885A308D3)
    for vertex in range(vertex_count):
        for column in range(2):
            state += uint64(0x9E3779B97F4A7C15)
            mixed = (state ^ state >> uint64(30)) * uint64(0xBF58476D1CE4E5B9)
            keys[vertex, column] = mixed ^ mixed >> uint64(27)
    balance = uint64(0)
    for index in range(len(triangles)):
        a, b, c = row(triangles, index)
        used[a] = used[b] = used[c] = True
        balance += keys[a, 0] * (keys[b, 1] - keys[c, 1]) + keys[b, 0] * (keys[c, 1] - keys[a, 1])
        balance += keys[c, 0] * (keys[a, 1] - keys[b, 1])
    whole = not (closed and balance)
    for vertex in range(vertex_count):
        whole &= used[vertex]
    return whole
