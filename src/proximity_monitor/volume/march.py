"""Fast marching over a mesh's own edges: section 4 of Marchal, Aubert and Chaillou (2004).

Nodes are settled in order of depth, and each offers its neighbours the piece of the surface
that is nearest to itself: a boundary node (closest point) or a triangle (closest feature).
A depth is always the distance to some piece, so it can be too large but never too small.

Two things are added. A node that is settled slides its triangle over the surface while that
brings it nearer. And a lazy march keeps to a box, as well as stopping at the depth needed.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from proximity_monitor.compute.jit import inline, inner, int64, kernel, uint64
from proximity_monitor.geometry.tree import MAX_STACK
from proximity_monitor.geometry.vectors import (
    Vec,
    greater,
    highest,
    least,
    lowest,
    most,
    row,
    row_at,
    squared_distance,
    step,
    store,
    sub,
    unit,
)
from proximity_monitor.results import Floats, Indices
from proximity_monitor.volume.connectivity import UNKNOWN, Graph
from proximity_monitor.volume.skin import Skin, foot_on, may_be_within, nearest

_FAR, _WAITING, _SETTLED = 0, 1, 2
_ONES: Vec = (1.0, 1.0, 1.0)


class Marched(NamedTuple):
    """What is known so far of n nodes, at one set of vertices."""

    by_feature: bool
    depths: Floats
    """(n,), or UNKNOWN."""
    ways: Floats
    """(n, 3): for inner nodes of known depth, the unit vector to their piece of the surface."""
    exact: Floats
    """(n,): the true depth, or UNKNOWN until a sample near the surface needs it."""


class _Front(NamedTuple):
    """One march's scratch. All but `states` is unset for nodes that it has not come to."""

    states: NDArray[np.uint8]
    pieces: Indices
    """(n,): the nearest boundary node or triangle offered so far."""
    places: Indices
    """(n,): where each waiting node is in the heap."""
    heap: Indices
    keys: Floats
    """The squared distance of each node in `heap`."""


class _Region(NamedTuple):
    low: Vec
    high: Vec
    edge: float
    """How far to the side of a node its piece may come from."""


@inline
def _put(front: _Front, place: int, node: int, key: float) -> None:
    front.heap[place], front.keys[place], front.places[node] = node, key, place


@inline
def _raise(front: _Front, place: int, node: int, key: float) -> None:
    while place:
        parent = (place - 1) >> 1
        if front.keys[uint64(parent)] <= key:
            break
        _put(front, uint64(place), front.heap[uint64(parent)], front.keys[uint64(parent)])
        place = parent
    _put(front, uint64(place), node, key)


@inline
def _drop_first(front: _Front, size: int) -> None:
    """`size` is the heap's afterwards. The hole sinks to the bottom, which seldom mispredicts."""
    place, child = 0, 1
    while child < size:
        child += front.keys[uint64(child + 1)] < front.keys[uint64(child)]
        _put(front, uint64(place), front.heap[uint64(child)], front.keys[uint64(child)])
        place, child = child, 2 * child + 1
    if place < size:
        _raise(front, place, front.heap[uint64(size)], front.keys[uint64(size)])


@inline
def _room(region: _Region, point: Vec) -> float:
    """How far inside the region a point is."""
    return least(lowest(sub(point, region.low), sub(region.high, point)))


@inline
def _foot(skin: Skin, by_feature: bool, piece: int, point: Vec) -> Vec:
    return foot_on(skin, piece, point) if by_feature else row(skin.vertices, piece)


@inner
def _offer(
    graph: Graph,
    skin: Skin,
    by_feature: bool,
    front: _Front,
    size: int,
    region: _Region,
    node: int,
    piece: int,
) -> int:
    """Offer `piece` to the neighbours of `node`. Returns the heap's new size."""
    starts, items = graph.neighbours
    for slot in range(starts[node], starts[node + 1]):
        other = items[uint64(slot)]
        state = front.states[other]
        if state == _SETTLED or (state == _WAITING and front.pieces[other] == piece):
            continue
        point = row(skin.vertices, other)
        if state == _FAR and _room(region, point) < 0.0:
            continue
        key = squared_distance(point, _foot(skin, by_feature, uint64(piece), point))
        if state == _FAR:
            front.states[other], front.places[other] = _WAITING, size
            size += 1
        elif key >= front.keys[front.places[other]]:
            continue
        front.pieces[other] = piece
        _raise(front, int64(front.places[other]), other, key)
    return size


@inner
def _slide(graph: Graph, skin: Skin, point: Vec, triangle: int, squared: float) -> int:
    """From `triangle`, at this squared distance, to one that is nearer than all it touches."""
    starts, items = graph.fans
    start = int64(-1)
    while triangle != start:
        start = triangle
        for corner in row(skin.triangles, start):
            for slot in range(starts[corner], starts[corner + 1]):
                other = items[uint64(slot)]
                if other != start and may_be_within(skin, other, point, squared):
                    candidate = squared_distance(point, foot_on(skin, other, point))
                    if candidate < squared:
                        triangle, squared = int64(other), candidate
    return triangle


@kernel
def _march(graph: Graph, skin: Skin, marched: Marched, wanted: Indices, region: _Region) -> int:
    """March within `region` until `wanted` is settled. Returns how many nodes it settled."""
    count, by_feature = len(skin.vertices), marched.by_feature
    front = _Front(
        np.zeros(count, np.uint8),
        np.empty(count, np.uint32),
        np.empty(count, np.uint32),
        np.empty(count, np.uint32),
        np.empty(count),
    )
    for node in graph.boundary:
        front.states[node] = _SETTLED
    size = int64(0)
    for node in graph.boundary:
        if _room(region, row(skin.vertices, node)) < 0.0:
            continue
        first = int64(graph.fans.starts[node])
        for slot in range(first, graph.fans.starts[node + 1] if by_feature else first + 1):
            piece = int64(graph.fans.items[slot] if by_feature else node)
            size = _offer(graph, skin, by_feature, front, size, region, int64(node), piece)
    settled = reached = 0
    while size and reached < len(wanted):
        inner_node, squared = int64(front.heap[0]), front.keys[0]
        size -= 1
        _drop_first(front, size)
        front.states[inner_node] = _SETTLED
        point, piece = row(skin.vertices, inner_node), int64(front.pieces[inner_node])
        if by_feature:
            piece = _slide(graph, skin, point, piece, squared)
        foot = _foot(skin, by_feature, piece, point)
        depth = math.sqrt(squared_distance(point, foot))
        # Near the region's side, a nearer piece may have been left out.
        if marched.depths[inner_node] == UNKNOWN and depth + region.edge <= _room(region, point):
            store(marched.ways, inner_node, 0, unit(sub(foot, point)))
            marched.depths[inner_node] = depth
        size = _offer(graph, skin, by_feature, front, size, region, inner_node, piece)
        settled += 1
        while reached < len(wanted) and front.states[wanted[reached]] == _SETTLED:
            reached += 1
    return settled


@inner
def _region_of(graph: Graph, vertices: Floats, nodes: Indices) -> _Region:
    """The box of `nodes`, and their longest edge."""
    low = high = row(vertices, nodes[0])
    squared = 0.0
    for node in nodes:
        point = row(vertices, node)
        low, high = lowest(low, point), highest(high, point)
        for slot in range(graph.neighbours.starts[node], graph.neighbours.starts[node + 1]):
            other = row(vertices, graph.neighbours.items[slot])
            squared = greater(squared, squared_distance(point, other))
    return _Region(low, high, math.sqrt(squared))


@inner
def _keep_unknown(depths: Floats, nodes: Indices, count: int) -> int:
    """Move to the front those of the first `count` nodes that have no depth, and count them."""
    kept = 0
    for index in range(count):
        if depths[nodes[index]] == UNKNOWN:
            nodes[kept] = nodes[index]
            kept += 1
    return kept


@kernel
def march_to(graph: Graph, skin: Skin, marched: Marched, wanted: Indices, lazy: bool) -> int:
    """Give every `wanted` node a depth, overwriting that list. Returns how many were settled.

    A lazy march starts in a box as deep as one of them, and widens it until all are known.
    """
    count, settled = _keep_unknown(marched.depths, wanted, int64(len(wanted))), 0
    whole = most(sub(row_at(skin.tree.bounds, 0, 3), row_at(skin.tree.bounds, 0, 0)))
    stack, reach = np.empty(MAX_STACK, np.uint32), 0.0
    while count:
        low, high, edge = _region_of(graph, skin.vertices, wanted[: count if lazy else 1])
        depth = nearest(skin, row(skin.vertices, wanted[0]), math.inf, stack)[0]
        reach = greater(2.0 * reach, depth + 2.0 * edge)
        if not (lazy and 0.0 < reach < whole):
            reach = math.inf
        region = _Region(step(low, _ONES, -reach), step(high, _ONES, reach), edge)
        settled += _march(graph, skin, marched, wanted[:count], region)
        count = _keep_unknown(marched.depths, wanted, count)
        if reach == math.inf:
            break
    for node in wanted[:count]:  # In a part with no surface, which only overlapping cells make.
        marched.depths[node] = 0.0
        store(marched.ways, node, 0, (0.0, 0.0, 1.0))
    return settled
