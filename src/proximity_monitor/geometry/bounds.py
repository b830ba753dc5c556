"""Aligned boxes as pairs of corners, and the triangles of a body that come near to one."""

from proximity_monitor.compute.jit import inline, inner, uint64
from proximity_monitor.geometry.tree import Tree, push_children
from proximity_monitor.geometry.triangles import Triangle, triangle_at
from proximity_monitor.geometry.vectors import Vec, highest, lowest, most, row_at, sub
from proximity_monitor.results import Floats, Indices

Bounds = tuple[Vec, Vec]
"""The low and the high corner of an aligned box."""


@inline
def bounds_around(t: Triangle) -> Bounds:
    return lowest(t[0], lowest(t[1], t[2])), highest(t[0], highest(t[1], t[2]))


@inline
def bounds_at(boxes: Floats, item: int) -> Bounds:
    return row_at(boxes, item, 0), row_at(boxes, item, 3)


@inline
def are_within(a: Bounds, b: Bounds, reach: float) -> bool:
    """Whether two boxes come within `reach` of each other along every axis."""
    return most(highest(sub(a[0], b[1]), sub(b[0], a[1]))) <= reach


@inner
def triangles_near_box(
    vertices: Floats,
    triangles: Indices,
    tree: Tree,
    box: Bounds,
    reach: float,
    stack: Indices,
    out: Indices,
) -> int:
    """List those whose own boxes `are_within` reach, and count them. The tree is aligned."""
    stack[0], waiting, count = 0, 1, 0
    while waiting:
        waiting -= 1
        node = stack[waiting]
        if not are_within(bounds_at(tree.bounds, node), box, reach):
            continue
        waiting, places = push_children(tree, node, stack, waiting)
        for place in places:
            out[uint64(count)] = index = tree.order[uint64(place)]
            count += are_within(bounds_around(triangle_at(vertices, triangles, index)), box, reach)
    return count
