"""Welds a mesh's vertices and groups its triangles into consistently wound patches."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from proximity_monitor.compute.jit import inner, kernel, uint64
from proximity_monitor.geometry.triangles import area_normal, triangle_at
from proximity_monitor.geometry.vectors import norm
from proximity_monitor.results import Floats, Indices

Ints = NDArray[np.int64]

LONE, CROWDED = -1, -2
"""In place of a mate: an edge with one triangle, and an edge with more than two."""


class Patches(NamedTuple):
    """For m triangles. Half-edge 3t + k runs from corner k of triangle t to the next."""

    patch: Ints
    """(m,): the patch of each triangle; -1 if it repeats a vertex or an earlier triangle."""
    sign: Ints
    """(m,): -1 where a triangle is wound against most of its patch's area, 0 if it has no patch."""
    open_edges: Ints
    """(k, 4): the half-edges with no opposite, as triangle, start, end, and LONE or CROWDED.

    Start and end follow the patch's winding.
    """


@kernel
def first_equal(rows: NDArray[np.uint64]) -> Ints:
    """For each of the (n, 3) `rows`, the index of the first row equal to it."""
    bits = 4
    while (1 << bits) < 2 * len(rows):
        bits += 1
    after_index = np.zeros(1 << bits, np.uint32)
    mask, mixer = uint64((1 << bits) - 1), uint64(0x9E3779B97F4A7C15)
    result = np.empty(len(rows), np.int64)
    for index in range(len(rows)):
        key = uint64(0)
        for column in range(3):
            key = (key ^ rows[index, column]) * mixer
            key ^= key >> uint64(32)
        slot = (key * mixer) >> uint64(64 - bits)
        result[index] = index
        while after_index[slot]:
            other = after_index[slot] - 1
            if (
                rows[other, 0] == rows[index, 0]
                and rows[other, 1] == rows[index, 1]
                and rows[other, 2] == rows[index, 2]
            ):
                result[index] = other
                break
            slot = (slot + uint64(1)) & mask
        else:
            after_index[slot] = index + 1
    return result


def vertices_in_use(triangles: Indices) -> Indices:
    """The numbers of the vertices that the triangles have, in rising order."""
    return np.flatnonzero(np.bincount(triangles.ravel())).astype(np.uint32)


def weld(vertices: Floats) -> Ints:
    """For each vertex, the first one at exactly the same place."""
    return first_equal((vertices + 0.0).view(np.uint64))  # Adding 0 turns -0 into 0.


@inner
def _root(parent: Ints, item: int) -> int:
    while parent[item] != item:
        parent[item] = parent[parent[item]]
        item = parent[item]
    return item


@kernel
def _join(count: int, groups: Ints) -> Ints:
    parent = np.arange(count)
    for group in range(len(groups)):
        for column in range(1, groups.shape[1]):
            a, b = _root(parent, groups[group, 0]), _root(parent, groups[group, column])
            parent[max(a, b)] = min(a, b)
    for item in range(count):
        parent[item] = parent[parent[item]]
    return parent


def join(count: int, groups: NDArray[Any]) -> Ints:
    """For each of `count` items, the lowest one that the rows of `groups` connect it to."""
    return _join(count, np.ascontiguousarray(groups, dtype=np.int64))


@kernel
def triangle_areas(vertices: Floats, triangles: Indices) -> Floats:
    areas = np.empty(len(triangles))
    for index in range(len(triangles)):
        areas[index] = 0.5 * norm(area_normal(triangle_at(vertices, triangles, index)))
    return areas


@kernel
def find_mates(triangles: Indices) -> tuple[NDArray[np.bool_], Ints]:
    """Which triangles count, and each half-edge's mate on the same edge."""
    count = len(triangles)
    keys = np.empty((count, 3), np.uint64)
    for index in range(count):
        a, b, c = triangles[index, 0], triangles[index, 1], triangles[index, 2]
        keys[index, 0], keys[index, 2] = min(a, b, c), max(a, b, c)
        keys[index, 1] = max(min(a, b), min(max(a, b), c))
    original = first_equal(keys)
    counts = np.empty(count, np.bool_)
    edges = np.zeros((3 * count, 3), np.uint64)
    for index in range(count):
        counts[index] = original[index] == index and (
            keys[index, 0] < keys[index, 1] < keys[index, 2]
        )
        for corner in range(3 if counts[index] else 0):
            a, b = triangles[index, corner], triangles[index, (corner + 1) % 3]
            edges[3 * index + corner, 0], edges[3 * index + corner, 1] = min(a, b), max(a, b)
    first = first_equal(edges)
    mates = np.full(3 * count, LONE)
    for half in range(3 * count):
        if first[half] != half:
            mates[first[half]] = half if mates[first[half]] == LONE else CROWDED
    for half in range(3 * count):
        if first[half] != half:
            mates[half] = CROWDED if mates[first[half]] == CROWDED else first[half]
    return counts, mates


@kernel
def find_patches(triangles: Indices, areas: Floats) -> Patches:
    """Flood the welded `triangles` across edges that have exactly two."""
    counts, mates = find_mates(triangles)
    count = len(triangles)
    patch, sign = np.full(count, -1), np.zeros(count, np.int64)
    queue, open_edges = np.empty(count, np.int64), np.empty((3 * count, 4), np.int64)
    patches = opened = 0
    for seed in range(count):
        if patch[seed] >= 0 or not counts[seed]:
            continue
        patch[seed], sign[seed], queue[0] = patches, 1, seed
        done, queued, vote, first_open = 0, 1, 0.0, opened
        while done < queued:
            current = queue[done]
            done += 1
            vote += sign[current] * areas[current]
            for corner in range(3):
                start, end = triangles[current, corner], triangles[current, (corner + 1) % 3]
                mate = mates[3 * current + corner]
                if mate >= 0:
                    other = mate // 3
                    agreeing = sign[current] * (1 if triangles[other, mate % 3] == end else -1)
                    if patch[other] < 0:
                        patch[other], sign[other], queue[queued] = patches, agreeing, other
                        queued += 1
                    if sign[other] == agreeing:
                        continue
                    mate = CROWDED  # The seam of a surface that cannot be oriented.
                open_edges[opened, 0], open_edges[opened, 3] = current, mate
                open_edges[opened, 1], open_edges[opened, 2] = start, end
                opened += 1
        for member in range(queued if vote < 0.0 else 0):
            sign[queue[member]] *= -1
        for edge in range(first_open, opened):
            if sign[open_edges[edge, 0]] < 0:
                open_edges[edge, 1], open_edges[edge, 2] = open_edges[edge, 2], open_edges[edge, 1]
        patches += 1
    return Patches(patch, sign, open_edges[:opened])
