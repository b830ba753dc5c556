"""The least distance between two surfaces, by descending both box trees, nearer boxes first."""

import math

from proximity_monitor.compute.jit import inline, inner, uint32, uint64
from proximity_monitor.distance.search import BOX_TESTS, Scratch, Witness, nearer_of, past_limit
from proximity_monitor.geometry.boxes import Box, moved_box, reach_along, squared_gap
from proximity_monitor.geometry.shape import Shape
from proximity_monitor.geometry.tree import (
    CHILD,
    END,
    START,
    VERTEX_END,
    VERTEX_START,
    Tree,
    box_at,
    is_oriented,
    leaf_range,
    longest_side,
    squared_gap_to_box,
)
from proximity_monitor.geometry.triangles import triangle_at
from proximity_monitor.geometry.vectors import (
    Transform,
    Vec,
    apply,
    dot,
    greater,
    inverse,
    least,
    lesser,
    most,
    rotate,
    row,
    squared_distance,
    store,
    sub,
    unit,
    unrotate,
)
from proximity_monitor.results import Floats

_A, _B, _BOTTOMS = range(3)
"""Rows of `Scratch.leaf_heights`."""

_LOOSENESS = 3.0
"""An aligned box is about as loose as an oriented one of this many times its size."""


@inner
def search_trees(
    a: Shape,
    b: Shape,
    a_to_b: Transform,
    best: Witness,
    rounding: float,
    scratch: Scratch,
    root: int,
) -> Witness:
    """Improve on `best` with the triangles under a's node `root`.

    Stops at once when the surfaces touch, to within `rounding`.
    """
    stack, b_to_a = scratch.pair_stack, inverse(a_to_b)
    root_a, root_b = root, 0
    root_gap = squared_gap(moved_box(a_to_b, box_at(a.tree, root_a)), box_at(b.tree, root_b))
    store(stack, 0, 0, (root_a + 0.0, root_b + 0.0, root_gap))
    waiting, tests = 1, 1
    culled = math.inf  # The least squared gap that was not looked into.
    while waiting and (best.distance > rounding or best.triangle_a < 0):
        waiting -= 1
        node_a, node_b = uint32(stack[waiting, 0]), uint32(stack[waiting, 1])
        if stack[waiting, 2] > (best.distance + rounding) ** 2:
            culled = lesser(culled, stack[waiting, 2])
            continue
        child_a, child_b = a.tree.nodes[node_a, CHILD], b.tree.nodes[node_b, CHILD]
        if not child_a and not child_b:
            culled = 0.0
            best = _search_leaves(a, b, a_to_b, node_a, node_b, best, rounding, scratch)
            continue
        size_a, size_b = _weight(a.tree, node_a), _weight(b.tree, node_b)
        if child_a and (not child_b or size_a > size_b):
            if not child_b and size_b > size_a and not is_oriented(b.tree):
                box = moved_box(a_to_b, box_at(a.tree, node_a))
                gap = _gap_to_leaf(b, node_b, box, sub(best.point_b, best.point_a))
                if gap > best.distance + rounding:
                    culled = lesser(culled, gap * gap)
                    continue
            other = moved_box(b_to_a, box_at(b.tree, node_b))
            first_gap, second_gap, first_on_top = _rank_children(a.tree, child_a, other)
            first, second = (child_a + 0.0, node_b + 0.0), (child_a + 1.0, node_b + 0.0)
        else:
            if not child_a and size_a > size_b and not is_oriented(a.tree):
                box = moved_box(b_to_a, box_at(b.tree, node_b))
                gap = _gap_to_leaf(
                    a, node_a, box, rotate(b_to_a[0], sub(best.point_a, best.point_b))
                )
                if gap > best.distance + rounding:
                    culled = lesser(culled, gap * gap)
                    continue
            other = moved_box(a_to_b, box_at(a.tree, node_a))
            first_gap, second_gap, first_on_top = _rank_children(b.tree, child_b, other)
            first, second = (node_a + 0.0, child_b + 0.0), (node_a + 0.0, child_b + 1.0)
        tests += 2
        store(stack, waiting + first_on_top, 0, (first[0], first[1], first_gap))
        store(stack, waiting + 1 - first_on_top, 0, (second[0], second[1], second_gap))
        waiting += 2
    scratch.counts[BOX_TESTS] += tests
    if best.triangle_a < 0:
        return past_limit(best.distance, math.sqrt(culled) - rounding)
    return best


@inline
def _weight(tree: Tree, node: int) -> float:
    """The heavier of two nodes is split."""
    return longest_side(tree, node) * (1.0 if is_oriented(tree) else _LOOSENESS)


@inline
def _rank_children(tree: Tree, child: int, other: Box) -> tuple[float, float, bool]:
    """The squared gap from each of two children to a box, and whether the first is the nearer."""
    sibling = uint32(child + 1)
    first, second = squared_gap_to_box(tree, child, other), squared_gap_to_box(tree, sibling, other)
    if first != second:
        return first, second, first < second
    to_first = squared_distance(box_at(tree, child).centre, other.centre)
    return first, second, to_first < squared_distance(box_at(tree, sibling).centre, other.centre)


@inline
def _gap_along(shape: Shape, leaf: int, box: Box, towards: Vec) -> float:
    direction = unit(towards)
    bottom, _ = leaf_range(shape.tree, shape.vertices, leaf, direction)
    return bottom - dot(box.centre, direction) - reach_along(box, direction)


@inline
def _gap_to_leaf(shape: Shape, leaf: int, box: Box, hint: Vec) -> float:
    """A lower bound from the leaf's vertices, along the way to the nearest and along `hint`.

    Without it, all of a small body's tree would be opened against each loose leaf of a large one.
    """
    tree, nearest, towards = shape.tree, math.inf, hint
    for slot in range(tree.nodes[leaf, VERTEX_START], tree.nodes[leaf, VERTEX_END]):
        offset = sub(row(shape.vertices, tree.leaf_vertices[uint64(slot)]), box.centre)
        if dot(offset, offset) < nearest:
            nearest, towards = dot(offset, offset), offset
    return greater(_gap_along(shape, leaf, box, hint), _gap_along(shape, leaf, box, towards))


@inline
def _project(
    tree: Tree, vertices: Floats, leaf: int, direction: Vec, out: Floats, out_row: int
) -> tuple[float, float]:
    """Write the heights of a leaf's vertices along `direction`, and return their range."""
    first = tree.nodes[leaf, VERTEX_START]
    low, high = math.inf, -math.inf
    for slot in range(tree.nodes[leaf, VERTEX_END] - first):
        height = dot(row(vertices, tree.leaf_vertices[uint64(first + slot)]), direction)
        out[out_row, uint64(slot)] = height
        low, high = lesser(low, height), greater(high, height)
    return low, high


@inline
def _corner_heights(tree: Tree, place: int, heights: Floats, body: int) -> Vec:
    corners = tree.corners
    return (
        heights[body, corners[place, 0]],
        heights[body, corners[place, 1]],
        heights[body, corners[place, 2]],
    )


@inner
def _search_leaves(
    a: Shape,
    b: Shape,
    a_to_b: Transform,
    leaf_a: int,
    leaf_b: int,
    best: Witness,
    rounding: float,
    scratch: Scratch,
) -> Witness:
    """Test two leaves' triangles, after culling them by their heights along one direction.

    A box is loose by about its own size, but near the closest points heights are nearly exact.
    """
    heights, points = scratch.leaf_heights, scratch.leaf_points
    direction = unit(
        sub(box_at(b.tree, leaf_b).centre, apply(a_to_b, box_at(a.tree, leaf_a).centre))
    )
    for attempt in range(2 if best.triangle_a >= 0 else 1):
        if attempt:
            direction = unit(sub(best.point_b, best.point_a))
        _, top = _project(a.tree, a.vertices, leaf_a, unrotate(a_to_b[0], direction), heights, _A)
        bottom, _ = _project(b.tree, b.vertices, leaf_b, direction, heights, _B)
        lift = dot(a_to_b[1], direction) + rounding
        if bottom - top - lift > best.distance:
            return best

    first_a, first_b = (
        uint64(a.tree.nodes[leaf_a, START]),
        uint64(b.tree.nodes[leaf_b, START]),
    )
    count_a, count_b = a.tree.nodes[leaf_a, END] - first_a, b.tree.nodes[leaf_b, END] - first_b
    for j in range(count_b):
        heights[_BOTTOMS, j] = least(_corner_heights(b.tree, first_b + j, heights, _B))
    first_vertex = a.tree.nodes[leaf_a, VERTEX_START]
    for slot in range(a.tree.nodes[leaf_a, VERTEX_END] - first_vertex):
        vertex = row(a.vertices, a.tree.leaf_vertices[first_vertex + slot])
        store(points, slot, 0, apply(a_to_b, vertex))
    corners = a.tree.corners
    for place in range(first_a, first_a + count_a):
        top = most(_corner_heights(a.tree, place, heights, _A)) + lift
        if bottom - top > best.distance:
            continue
        on_a = (
            row(points, corners[place, 0]),
            row(points, corners[place, 1]),
            row(points, corners[place, 2]),
        )
        for j in range(count_b):
            if heights[_BOTTOMS, j] - top > best.distance:
                continue
            index = b.tree.order[first_b + j]
            on_b = triangle_at(b.vertices, b.triangles, index)
            best = nearer_of(best, on_a, on_b, a.tree.order[place], index, scratch.counts)
    return best
