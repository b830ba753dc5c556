"""Finds the tetrahedra that hold points, that segments cross, and that other ones overlap."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from proximity_monitor.compute.jit import inline, inner, int64, kernel, uint64
from proximity_monitor.geometry.points import Stack
from proximity_monitor.geometry.tree import CHILD, END, MAX_STACK, START, Tree
from proximity_monitor.geometry.vectors import (
    ZERO,
    Vec,
    absolute,
    add,
    highest,
    least,
    lowest,
    most,
    row,
    row_at,
    sub,
)
from proximity_monitor.results import Floats, Indices
from proximity_monitor.volume.tetrahedron import (
    Tetrahedron,
    clip,
    extremes,
    holds,
    share_interior,
    tetrahedron_at,
    volume,
)

Hosts = NDArray[np.int64]
"""For each point its tetrahedron, or OUTSIDE."""

OUTSIDE = -1


class Solid(NamedTuple):
    vertices: Floats
    corners: Indices
    tree: Tree
    drift: float
    """How far along any axis a vertex has moved since the tree's boxes were fitted."""


@kernel
def drift_between(before: Floats, after: Floats) -> float:
    largest = ZERO
    for index in range(len(after)):
        largest = highest(largest, absolute(sub(row(after, index), row(before, index))))
    return most(largest)


@inline
def cell_at(solid: Solid, index: int) -> Tetrahedron:
    return tetrahedron_at(solid.vertices, solid.corners, index)


@inline
def _meet(low: Vec, high: Vec, other_low: Vec, other_high: Vec) -> bool:
    return least(lowest(sub(high, other_low), sub(other_high, low))) >= 0.0


@inner
def _cells_in_box(solid: Solid, low: Vec, high: Vec, stack: Stack, found: Indices) -> int:
    """List in `found` those whose boxes meet this one, and count them."""
    nodes, bounds, count = solid.tree.nodes, solid.tree.bounds, 0
    pad = (solid.drift, solid.drift, solid.drift)
    wide_low, wide_high = sub(low, pad), add(high, pad)
    stack[0], waiting = 0, 1
    while waiting:
        waiting -= 1
        node = stack[waiting]
        if not _meet(wide_low, wide_high, row_at(bounds, node, 0), row_at(bounds, node, 3)):
            continue
        child = nodes[node, CHILD]
        stack[waiting], stack[waiting + 1] = child, child + 1
        waiting += 2 if child else 0
        for place in range(nodes[node, START], 0 if child else nodes[node, END]):
            found[count] = solid.tree.order[uint64(place)]
            cell_low, cell_high = extremes(cell_at(solid, found[count]))
            count += _meet(low, high, cell_low, cell_high)
    return count


@kernel
def is_sound_around(solid: Solid, points: Floats) -> bool:
    """Whether no tetrahedron that reaches the points' box is inverted or flat."""
    stack, found = np.empty(MAX_STACK, np.uint32), np.empty(len(solid.corners) + 1, np.uint32)
    low, high = (np.inf, np.inf, np.inf), (-np.inf, -np.inf, -np.inf)
    for index in range(len(points)):
        low, high = lowest(low, row(points, index)), highest(high, row(points, index))
    for slot in range(_cells_in_box(solid, low, high, stack, found)):
        if volume(cell_at(solid, found[slot])) <= 0.0:
            return False
    return True


@kernel
def locate(solid: Solid, points: Floats) -> Hosts:
    """An inverted tetrahedron is still tissue, and holds points."""
    stack, found = np.empty(MAX_STACK, np.uint32), np.empty(len(solid.corners) + 1, np.uint32)
    hosts, last = np.empty(len(points), np.int64), int64(0)
    for index in range(len(points)):
        point = row(points, index)
        # A tool's samples lie close together, so most are where the one before was.
        hosts[index] = last if holds(cell_at(solid, last), point) else OUTSIDE
        if hosts[index] == OUTSIDE:
            for slot in range(_cells_in_box(solid, point, point, stack, found)):
                if holds(cell_at(solid, found[slot]), point):
                    hosts[index] = last = int64(found[slot])
                    break
    return hosts


@kernel
def clip_edges(solid: Solid, vertices: Floats, edges: Indices, pieces: Floats) -> int:
    """Fill rows of `pieces` with an edge, a tetrahedron, and where the one enters and leaves.

    Returns how many there are, which may be more than there was room for.
    """
    stack, found = np.empty(MAX_STACK, np.uint32), np.empty(len(solid.corners) + 1, np.uint32)
    count = 0
    for edge in range(len(edges)):
        a, b = row(vertices, edges[edge, 0]), row(vertices, edges[edge, 1])
        for slot in range(_cells_in_box(solid, lowest(a, b), highest(a, b), stack, found)):
            t = cell_at(solid, found[slot])
            enter, leave = clip(t, a, b)
            if enter < leave and volume(t) != 0.0:
                if count < len(pieces):
                    pieces[count, 0], pieces[count, 1] = edge, found[slot]
                    pieces[count, 2], pieces[count, 3] = enter, leave
                count += 1
    return count


@kernel
def overlapping_cells(solid: Solid, vertices: Floats, corners: Indices, pairs: Indices) -> int:
    """Fill `pairs` with a row of `corners` and one of the solid's. Returns as `clip_edges` does."""
    stack, found = np.empty(MAX_STACK, np.uint32), np.empty(len(solid.corners) + 1, np.uint32)
    count = 0
    for index in range(len(corners)):
        t = tetrahedron_at(vertices, corners, index)
        low, high = extremes(t)
        for slot in range(_cells_in_box(solid, low, high, stack, found)):
            if share_interior(t, cell_at(solid, found[slot])):
                if count < len(pairs):
                    pairs[count, 0], pairs[count, 1] = index, found[slot]
                count += 1
    return count


def all_rows(search: Callable[[NDArray[Any]], int], room: NDArray[Any]) -> NDArray[Any]:
    """The rows that one of the searches above fills, run again if `room` was too small."""
    count = search(room)
    if count > len(room):
        room = np.empty((count, room.shape[1]), room.dtype)
        search(room)
    return room[:count]
