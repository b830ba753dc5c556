"""A binary tree of boxes over a mesh's triangles.

A rigid body gets oriented boxes, fitted once, because long thin links fit aligned ones badly.
A deforming body gets aligned boxes, which can be refitted in one pass over its vertices.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from proximity_monitor.compute.jit import inline, inner, int64, kernel, uint32, uint64
from proximity_monitor.geometry.boxes import Box, box_between, squared_gap, squared_gap_to_aligned
from proximity_monitor.geometry.extents import extent_of
from proximity_monitor.geometry.triangles import centroid, triangle_at
from proximity_monitor.geometry.vectors import (
    UNTURNED,
    ZERO,
    Axes,
    Vec,
    add,
    dot,
    greater,
    highest,
    lesser,
    lowest,
    most,
    rotate,
    row,
    row_at,
    scale,
    store,
    sub,
)
from proximity_monitor.results import Floats, Indices

MAX_LEAF = 16
"""Triangles in a leaf of aligned boxes. Large leaves make a refit read few vertices twice."""
_ORIENTED_LEAF = 8

MAX_STACK = 128
"""Room for a descent of two trees at once: each level halves a count of at most 2**32."""

CHILD, START, END, VERTEX_START, VERTEX_END = range(5)
"""Columns of `Tree.nodes`. A node's children are rows CHILD and CHILD + 1; a leaf has 0."""

_FAR: Vec = (math.inf, math.inf, math.inf)


class Tree(NamedTuple):
    """N nodes over m triangles. Row 0 is the root, and children come after their parents."""

    nodes: Indices
    """(N, 5): the first child, a range of `order` and a range of `leaf_vertices`."""
    bounds: Floats
    """(N, 6): the low and the high corner along the node's axes."""
    axes: Floats
    """(N, 9) for oriented boxes, (0, 9) for aligned ones."""
    order: Indices
    """(m,): the mesh's triangles, leaf by leaf."""
    leaf_vertices: Indices
    """The distinct vertices of each leaf."""
    corners: NDArray[np.uint8]
    """(m, 3), in `order`: each triangle's corners among its leaf's vertices."""


NO_TREE = Tree(
    np.zeros((0, 5), np.uint32),
    np.zeros((0, 6)),
    np.zeros((0, 9)),
    np.zeros(0, np.uint32),
    np.zeros(0, np.uint32),
    np.zeros((0, 3), np.uint8),
)


@inline
def _axes_at(axes: Floats, node: int) -> Axes:
    return (row_at(axes, node, 0), row_at(axes, node, 3), row_at(axes, node, 6))


@inline
def box_at(tree: Tree, node: int) -> Box:
    low, high = row_at(tree.bounds, node, 0), row_at(tree.bounds, node, 3)
    if is_oriented(tree):
        return box_between(low, high, _axes_at(tree.axes, node))
    return Box(scale(add(low, high), 0.5), scale(sub(high, low), 0.5), UNTURNED)


@inline
def is_oriented(tree: Tree) -> bool:
    return len(tree.axes) > 0


@inline
def along_axes(tree: Tree, node: int, v: Vec) -> Vec:
    """`v` in the frame of the node's row of `bounds`."""
    return rotate(_axes_at(tree.axes, node), v) if is_oriented(tree) else v


@inline
def longest_side(tree: Tree, node: int) -> float:
    return most(sub(row_at(tree.bounds, node, 3), row_at(tree.bounds, node, 0)))


@inline
def squared_gap_to_node(tree: Tree, node: int, point: Vec) -> float:
    low, high = row_at(tree.bounds, node, 0), row_at(tree.bounds, node, 3)
    local = along_axes(tree, node, point)
    gap = highest(highest(sub(low, local), sub(local, high)), ZERO)
    return dot(gap, gap)


@inline
def squared_gap_to_box(tree: Tree, node: int, box: Box) -> float:
    """A lower bound, as from `boxes.squared_gap`, which an aligned node has more cheaply."""
    if is_oriented(tree):
        return squared_gap(box_at(tree, node), box)
    own = box_at(tree, node)
    return squared_gap_to_aligned(own.centre, own.half, box)


@inline
def push_children(tree: Tree, node: int, stack: Indices, waiting: int) -> tuple[int, range]:
    """Put a node's children on the stack. Gives its new height, and a leaf's places in `order`."""
    child, start = tree.nodes[node, CHILD], uint64(tree.nodes[node, START])
    stack[waiting], stack[waiting + 1] = child, child + 1
    end = start if child else uint64(tree.nodes[node, END])
    return waiting + 2 * (child != 0), range(start, end)


@inline
def leaf_range(tree: Tree, vertices: Floats, leaf: int, direction: Vec) -> tuple[float, float]:
    """The least and the greatest product of a leaf's vertices with `direction`."""
    low, high = math.inf, -math.inf
    for slot in range(tree.nodes[leaf, VERTEX_START], tree.nodes[leaf, VERTEX_END]):
        height = dot(row(vertices, tree.leaf_vertices[uint64(slot)]), direction)
        low, high = lesser(low, height), greater(high, height)
    return low, high


def build_tree(vertices: Floats, triangles: Indices, first: int, oriented: bool) -> Tree:
    """If there are triangles after the `first` so many, node 1 has the former and node 2 those."""
    tree = aligned_tree(vertices, triangles, first, _ORIENTED_LEAF if oriented else MAX_LEAF)
    if not oriented:
        return tree
    _, principal = np.linalg.eigh(_covariances(tree.nodes, tree.order, vertices, triangles))
    axes = np.ascontiguousarray(principal.transpose(0, 2, 1)).reshape(-1, 9)
    _fit_oriented(tree, axes, vertices)
    return tree._replace(axes=axes)


@kernel
def refit(tree: Tree, vertices: Floats) -> float:
    """Fit aligned boxes to `vertices`. Returns their summed girth, which grows as they loosen."""
    nodes, bounds = tree.nodes, tree.bounds
    girth = 0.0
    for from_last in range(len(nodes)):
        node = uint64(len(nodes) - 1 - from_last)
        child = nodes[node, CHILD]
        if child:
            sibling = child + uint32(1)
            low = lowest(row_at(bounds, child, 0), row_at(bounds, sibling, 0))
            high = highest(row_at(bounds, child, 3), row_at(bounds, sibling, 3))
        else:
            first, last = nodes[node, VERTEX_START], nodes[node, VERTEX_END]
            low, high = extent_of(vertices, tree.leaf_vertices, first, last)
        store(bounds, node, 0, low)
        store(bounds, node, 3, high)
        extent = sub(high, low)
        girth += extent[0] + extent[1] + extent[2]
    return girth


@kernel
def fitted_to(tree: Tree, vertices: Floats) -> Tree:
    """The same tree, with aligned boxes of its own around other vertices."""
    other = Tree(
        tree.nodes,
        np.empty(tree.bounds.shape),
        tree.axes[:0],
        tree.order,
        tree.leaf_vertices,
        tree.corners,
    )
    refit(other, vertices)
    return other


@inner
def _select(keys: NDArray[np.int64], first: int, end: int, nth: int) -> None:
    """Put the lowest of the distinct `keys[first:end]` before `nth`.

    Lomuto's partition, which needs no branch on a key: the processor could not guess those.
    """
    draw = 1
    while first < nth < end:
        # Scattered places: fixed ones take quadratic time on points that go out and back.
        draw, half = draw * 48271 & 0xFFFF, (end - first) // 2
        early, late = first + (draw * half >> 16), end - 1 - (draw * 7 % 65536 * half >> 16)
        a, b, c = keys[early], keys[early + half], keys[late]
        pivot, below = max(min(a, b), min(max(a, b), c)), uint64(first)
        pivot = max(pivot, min(a, b, c) + 1)  # Of two keys, each side must get one.
        for place in range(uint64(first), uint64(end)):
            key = keys[place]
            keys[place], keys[below] = keys[below], key
            below += uint64(key < pivot)
        first, end = (first, int64(below)) if nth < below else (int64(below), end)


@inner
def _halve(
    centres: Floats, order: Indices, keys: NDArray[np.int64], start: int, middle: int, end: int
) -> None:
    """Put before `middle` those of `order[start:end]` that are lowest on their longest axis."""
    low = high = row(centres, order[start])
    for place in range(uint64(start), uint64(end)):
        centre = row(centres, order[place])
        low, high = lowest(low, centre), highest(high, centre)
    extent = sub(high, low)
    axis = uint64(0 if extent[0] == most(extent) else 1 if extent[1] == most(extent) else 2)
    steps = 2.0**30 / greater(extent[axis], 1e-290)
    for place in range(uint64(start), uint64(end)):
        index = order[place]
        height = lesser(abs(centres[index, axis] - low[axis]) * steps, 2.0**30)
        keys[place] = int64(height) << 32 | index
    _select(keys, start, end, middle)
    for place in range(uint64(start), uint64(end)):
        order[place] = uint32(keys[place])


@kernel
def aligned_tree(vertices: Floats, triangles: Indices, first: int, leaf_size: int) -> Tree:
    centres = np.empty((len(triangles), 3))
    for index in range(len(triangles)):
        store(centres, index, 0, centroid(triangle_at(vertices, triangles, index)))
    nodes, order = split_points(centres, leaf_size, first)
    return _fitted(vertices, triangles, nodes, order)


@kernel
def tree_in_order(vertices: Floats, triangles: Indices, order: Indices, first: int) -> Tree:
    """An aligned tree over triangles that `order` lists with their neighbours, as a tree's does.

    It is looser than a new one, but takes no sorting.
    """
    return _fitted(vertices, triangles, _halves(len(order), int64(MAX_LEAF), first), order)


@kernel
def _fitted(vertices: Floats, triangles: Indices, nodes: Indices, order: Indices) -> Tree:
    leaf_vertices, corners = _list_leaf_vertices(nodes, order, triangles, len(vertices))
    tree = Tree(nodes, np.empty((len(nodes), 6)), np.empty((0, 9)), order, leaf_vertices, corners)
    refit(tree, vertices)
    return tree


@kernel
def split_points(centres: Floats, leaf_size: int, first: int) -> tuple[Indices, Indices]:
    """Halve the points along their longest extent, at a count that keeps the leaves full.

    The `first` points, unless that is none or all, are kept apart from the rest. Returns the nodes
    and the order.
    """
    count = len(centres)
    order, keys = np.empty(count, np.uint32), np.empty(count, np.int64)
    for index in range(count):
        order[index] = index
    nodes = _halves(count, leaf_size, first)
    for node in range(len(nodes)):
        start, end = int64(nodes[node, START]), int64(nodes[node, END])
        if nodes[node, CHILD] and not start < first < end:
            _halve(centres, order, keys, start, int64(nodes[nodes[node, CHILD], END]), end)
    return nodes, order


@kernel
def _halves(count: int, leaf_size: int, first: int) -> Indices:
    """The nodes of `split_points`, which depend on the counts alone."""
    leaves = (first + leaf_size - 1) // leaf_size + (count - first + leaf_size - 1) // leaf_size
    nodes = np.zeros((2 * leaves - 1, 5), np.uint32)
    nodes[0, END] = count
    made = 1
    for node in range(len(nodes)):
        start, end, middle = int64(nodes[node, START]), int64(nodes[node, END]), first
        if not start < middle < end:
            if end - start <= leaf_size:
                continue
            middle = start + (end - start + leaf_size - 1) // leaf_size // 2 * leaf_size
        nodes[node, CHILD] = made
        nodes[made, START], nodes[made, END] = start, middle
        nodes[made + 1, START], nodes[made + 1, END] = middle, end
        made += 2
    return nodes


@kernel
def _list_leaf_vertices(
    nodes: Indices, order: Indices, triangles: Indices, vertex_count: int
) -> tuple[Indices, NDArray[np.uint8]]:
    """Fill the vertex ranges of `nodes`, so that every node's vertices are one range."""
    leaf_at = np.zeros(len(order), np.int64)
    for node in range(len(nodes)):
        leaf_at[nodes[node, START]] = node  # The last node to start at a triangle is its leaf.
    listed, corners = np.empty(3 * len(order), np.uint32), np.empty((len(order), 3), np.uint8)
    after_slot = np.zeros(vertex_count, np.int64)
    total = start = 0
    while start < len(order):
        leaf, first = leaf_at[start], total
        for place in range(start, nodes[leaf, END]):
            for corner in range(3):
                vertex = triangles[order[place], corner]
                if after_slot[vertex] <= first:
                    listed[total] = vertex
                    total += 1
                    after_slot[vertex] = total
                corners[place, corner] = after_slot[vertex] - 1 - first
        nodes[leaf, VERTEX_START], nodes[leaf, VERTEX_END] = first, total
        start = nodes[leaf, END]
    for node in range(len(nodes) - 1, -1, -1):
        child = nodes[node, CHILD]
        if child:
            nodes[node, VERTEX_START] = nodes[child, VERTEX_START]
            nodes[node, VERTEX_END] = nodes[child + 1, VERTEX_END]
    return listed[:total], corners


@kernel
def _covariances(nodes: Indices, order: Indices, vertices: Floats, triangles: Indices) -> Floats:
    """(N, 3, 3): the spread of each node's corners, up to a factor."""
    result = np.zeros((len(nodes), 3, 3))
    for node in range(len(nodes)):
        start, end = nodes[node, START], nodes[node, END]
        mean = (0.0, 0.0, 0.0)
        for place in range(start, end):
            mean = add(mean, centroid(triangle_at(vertices, triangles, order[place])))
        mean = scale(mean, 1.0 / (end - start))
        x = y = z = (0.0, 0.0, 0.0)
        for place in range(start, end):
            for corner in triangle_at(vertices, triangles, order[place]):
                offset = sub(corner, mean)
                x, y = add(x, scale(offset, offset[0])), add(y, scale(offset, offset[1]))
                z = add(z, scale(offset, offset[2]))
        store(result[node], 0, 0, x)
        store(result[node], 1, 0, y)
        store(result[node], 2, 0, z)
    return result


@inline
def _area(low: Vec, high: Vec) -> float:
    x, y, z = sub(high, low)
    return x * y + y * z + z * x


@kernel
def _fit_oriented(tree: Tree, axes: Floats, vertices: Floats) -> None:
    """Replace each aligned box by the one along `axes`, or reset `axes` where that is larger."""
    for node in range(len(tree.nodes)):
        turn = _axes_at(axes, node)
        low, high = _FAR, scale(_FAR, -1.0)
        for slot in range(tree.nodes[node, VERTEX_START], tree.nodes[node, VERTEX_END]):
            vertex = rotate(turn, row(vertices, tree.leaf_vertices[slot]))
            low, high = lowest(low, vertex), highest(high, vertex)
        if _area(low, high) < _area(row_at(tree.bounds, node, 0), row_at(tree.bounds, node, 3)):
            store(tree.bounds, node, 0, low)
            store(tree.bounds, node, 3, high)
        else:
            for axis in range(3):
                store(axes, node, 3 * axis, UNTURNED[axis])
