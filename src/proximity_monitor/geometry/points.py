"""What a point asks of a shape that has a fitted tree: how near it is, and whether it is inside."""

import math

import numpy as np
from numpy.typing import NDArray

from proximity_monitor.compute.jit import inline, inner, int64, kernel, uint32, uint64
from proximity_monitor.geometry.boxes import squared_gap_to_point
from proximity_monitor.geometry.rays import OBLIQUE, crossing, meets_node
from proximity_monitor.geometry.shape import (
    BURIAL,
    CRACK,
    EXCLUDED,
    IN_CAVITY,
    NO_INSIDE,
    REACH,
    SIZE,
    UNCHECKED,
    WALLED,
    Shape,
    bounds_of,
    exit_node,
    fit_boxes,
    has_tree,
)
from proximity_monitor.geometry.tolerances import ROUNDING, TOUCHING, TOUCHING_RATIO
from proximity_monitor.geometry.tree import (
    CHILD,
    END,
    MAX_STACK,
    START,
    box_at,
    is_oriented,
    leaf_range,
    push_children,
    squared_gap_to_node,
)
from proximity_monitor.geometry.triangles import (
    centroid,
    closest_on_triangle,
    heights,
    is_degenerate,
    triangle_at,
)
from proximity_monitor.geometry.vectors import (
    Vec,
    axes_around,
    dot,
    greater,
    least,
    norm,
    row,
    squared_distance,
    step,
    store,
    sub,
)
from proximity_monitor.results import Floats

Stack = NDArray[np.uint32]
"""Scratch for one descent of a tree: MAX_STACK node numbers."""


@inline
def nearest_point(shape: Shape, point: Vec, guess: int, stack: Stack) -> tuple[float, Vec, int]:
    """The distance to the surface, the point there and its triangle, starting from `guess`."""
    return _nearest_under(shape, int64(0), point, int64(guess), int64(0), stack)


@inline
def nearest_exit(shape: Shape, point: Vec, guess: int, stack: Stack) -> tuple[float, Vec, int]:
    """As `nearest_point`, among the triangles that are a way out of the material.

    The one that is found may be buried: see `exposure`.
    """
    return _nearest_under(shape, exit_node(shape), point, int64(guess), int64(1), stack)


@inline
def to_walls(shape: Shape, point: Vec, stack: Stack) -> float:
    """A lower bound on the distance to the part of the material's boundary that is no exit."""
    if not shape.state[WALLED]:
        return math.inf
    guess = int64(shape.tree.order[shape.exits])
    return _nearest_under(shape, int64(2), point, guess, int64(0), stack)[0]


@inline
def touching_gap(shape: Shape) -> float:
    """How near two of the body's own faces must be to bury each other."""
    gap = min(TOUCHING, TOUCHING_RATIO * shape.state[SIZE])
    return float(gap + shape.state[CRACK] + 64.0 * ROUNDING * shape.state[REACH])


@inline
def _beyond(height: float, direction: Vec, squared: float) -> bool:
    """Whether a product with `direction`, of any length, proves a greater squared distance."""
    return greater(height, 0.0) ** 2 > squared * dot(direction, direction)


@inline
def _leaf_beyond(shape: Shape, leaf: int, point: Vec, squared: float) -> bool:
    """An aligned box is loose by about its own size, but the leaf's vertices are not."""
    towards = sub(box_at(shape.tree, leaf).centre, point)
    bottom, _ = leaf_range(shape.tree, shape.vertices, leaf, towards)
    return _beyond(bottom - dot(point, towards), towards, squared)


@inner
def _nearest_under(
    shape: Shape, root: int, point: Vec, guess: int, exits_only: int, stack: Stack
) -> tuple[float, Vec, int]:
    tree, vertices, triangles = shape.tree, shape.vertices, shape.triangles
    found, t = guess, triangle_at(vertices, triangles, guess)
    nearest = closest_on_triangle(point, t)
    best = squared_distance(point, nearest)
    if exits_only and (not shape.sides[found] or is_degenerate(t)):
        best = math.inf
    stack[0], waiting = root, 1
    while waiting:
        waiting -= 1
        node = stack[waiting]
        gap = squared_gap_to_node(tree, node, point)
        while gap < best and tree.nodes[node, CHILD]:
            node = tree.nodes[node, CHILD]
            other = uint32(node + 1)
            gap = squared_gap_to_node(tree, node, point)
            other_gap = squared_gap_to_node(tree, other, point)
            if other_gap < gap:
                node, other, gap, other_gap = other, node, other_gap, gap
            if other_gap < best:
                stack[waiting] = other
                waiting += 1
        if gap >= best or (not is_oriented(tree) and _leaf_beyond(shape, node, point, best)):
            continue
        for place in range(tree.nodes[node, START], tree.nodes[node, END]):
            index = tree.order[uint64(place)]
            t = triangle_at(vertices, triangles, index)
            towards = sub(centroid(t), point)
            if _beyond(least(heights(t, point, towards)), towards, best):
                continue
            if least(heights(t, point, sub(nearest, point))) >= best:
                continue  # Wholly beyond the plane through the nearest point so far.
            candidate = closest_on_triangle(point, t)
            squared = squared_distance(point, candidate)
            if squared < best and not (exits_only and (not shape.sides[index] or is_degenerate(t))):
                best, nearest, found = squared, candidate, int64(index)
    return math.sqrt(squared_distance(point, nearest)), nearest, found


@inline
def is_inside(shape: Shape, point: Vec, stack: Stack) -> bool:
    """Whether `point` is in the material. Either answer is possible on the surface itself."""
    return is_inside_by_ray(shape, point, OBLIQUE, stack)


@inner
def is_inside_by_ray(shape: Shape, point: Vec, direction: Vec, stack: Stack) -> bool:
    """`is_inside`, by a ray of the caller's choice. With no tree, it meets every triangle."""
    if shape.rule == NO_INSIDE:
        return False
    tree = shape.tree
    padding = shape.state[CRACK] + ROUNDING * (shape.state[REACH] + norm(point))
    if squared_gap_to_point(bounds_of(shape), point) > padding**2:
        return shape.rule == EXCLUDED
    axes, total = axes_around(direction), 0
    stack[0], waiting = 0, 1 if has_tree(shape) else 0
    for index in range(0 if waiting else len(shape.welded)):
        t = triangle_at(shape.vertices, shape.welded, index)
        total += shape.weights[index] * crossing(t, point, axes)
    while waiting:
        waiting -= 1
        node = stack[waiting]
        if not meets_node(tree, node, point, direction, padding):
            continue
        waiting, places = push_children(tree, node, stack, waiting)
        for place in places:
            index = tree.order[uint64(place)]
            t = triangle_at(shape.vertices, shape.welded, index)
            total += shape.weights[index] * crossing(t, point, axes)
    return not 0 < abs(total) < IN_CAVITY // 2 if shape.rule == EXCLUDED else (total != 0)


@inner
def is_ball_inside(shape: Shape, centre: Vec, radius: float, stack: Stack) -> bool:
    """`is_inside`, for a ball that holds none of the material's boundary.

    Its centre may lie in the hairline between two buried faces, where a ray finds free space.
    """
    if is_inside(shape, centre, stack):
        return True
    if shape.state[BURIAL] == UNCHECKED:
        return False
    aside = 2.0 * touching_gap(shape) if shape.state[WALLED] else 0.37 * radius
    return is_inside(shape, step(centre, OBLIQUE, aside), stack)


@kernel
def signed_distances(shape: Shape, points: Floats) -> Floats:
    """(n,): each point's distance to the material, or minus its distance to the nearest exit."""
    fit_boxes(shape)
    stack = np.empty(MAX_STACK, np.uint32)
    result, triangle = np.empty(len(points)), int64(0)
    for index in range(len(points)):
        point = row(points, index)
        depth, _, triangle = nearest_exit(shape, point, triangle, stack)
        inside = is_ball_inside(shape, point, depth, stack)
        result[index] = -depth if inside else nearest_point(shape, point, triangle, stack)[0]
    return result


@kernel
def nearest_points(shape: Shape, points: Floats) -> tuple[Floats, NDArray[np.int64]]:
    """(n, 3) and (n,): for each point, the nearest on the surface and its triangle."""
    fit_boxes(shape)
    stack, triangle = np.empty(MAX_STACK, np.uint32), int64(0)
    nearest, triangles = np.empty((len(points), 3)), np.empty(len(points), np.int64)
    for index in range(len(points)):
        _, point, triangle = nearest_point(shape, row(points, index), triangle, stack)
        store(nearest, index, 0, point)
        triangles[index] = triangle
    return nearest, triangles
