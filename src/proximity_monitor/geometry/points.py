"""What a point asks of a shape that has a fitted tree: how near it is, and whether it is inside."""

import math

import numpy as np
from numpy.typing import NDArray

from proximity_monitor.compute.jit import inline, inner, int64, kernel, uint32, uint64
from proximity_monitor.geometry.boxes import squared_gap_to_point
from proximity_monitor.geometry.fringe import ball_patch, least_height, may_reach_fringe
from proximity_monitor.geometry.rays import crossing, meets_box
from proximity_monitor.geometry.shape import (
    CRACK,
    EXITS,
    REACH,
    SIZE,
    Shape,
    bounds_of,
    fit_boxes,
    has_openings,
    has_tree,
    ray_direction,
    surface_node,
)
from proximity_monitor.geometry.tolerances import ROUNDING
from proximity_monitor.geometry.topology import EXCLUDED, NO_INSIDE, SHADOWED
from proximity_monitor.geometry.tree import (
    CHILD,
    END,
    MAX_STACK,
    START,
    along_axes,
    box_at,
    is_oriented,
    leaf_range,
    squared_gap_to_node,
)
from proximity_monitor.geometry.triangles import (
    centroid,
    closest_on_triangle,
    distance_to_triangle,
    heights,
    triangle_at,
)
from proximity_monitor.geometry.vectors import (
    Vec,
    axes_around,
    cross,
    dot,
    greater,
    least,
    norm,
    row,
    row_at,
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
    return _nearest_under(shape, surface_node(shape), point, guess, stack)


@inline
def to_openings(shape: Shape, point: Vec, stack: Stack) -> float:
    """The distance to the nearest cap that is not surface."""
    if not has_openings(shape):
        return math.inf
    return _nearest_under(shape, int64(2), point, shape.surface, stack)[0]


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
    shape: Shape, root: int, point: Vec, guess: int, stack: Stack
) -> tuple[float, Vec, int]:
    tree, vertices, triangles = shape.tree, shape.vertices, shape.triangles
    found = int64(guess)
    nearest = closest_on_triangle(point, triangle_at(vertices, triangles, found))
    best = squared_distance(point, nearest)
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
            if squared < best:
                best, nearest, found = squared, candidate, int64(index)
    return math.sqrt(best), nearest, found


@inner
def _in_fringe(shape: Shape, point: Vec, stack: Stack) -> bool:
    _, nearest, index = nearest_point(shape, point, int64(0), stack)
    patch = ball_patch(point, 0.0, nearest)
    return least_height(shape, index, patch) <= 0.0 and may_reach_fringe(shape, patch, 0.0, stack)


@inner
def is_inside(shape: Shape, point: Vec, stack: Stack) -> bool:
    """Whether `point` is in the material. Either answer is possible on the surface itself.

    With no tree, the ray is tried against every triangle.
    """
    if shape.rule == NO_INSIDE:
        return False
    tree, direction = shape.tree, ray_direction(shape)
    padding = shape.state[CRACK] + ROUNDING * (shape.state[REACH] + norm(point))
    if shape.rule != SHADOWED and squared_gap_to_point(bounds_of(shape), point) > padding**2:
        return shape.rule == EXCLUDED
    axes, total = axes_around(direction), 0
    stack[0], waiting = 0, 1 if has_tree(shape) else 0
    for index in range(0 if waiting else len(shape.welded)):
        t = triangle_at(shape.vertices, shape.welded, index)
        total += shape.weights[index] * crossing(t, point, axes)
    while waiting:
        waiting -= 1
        node = stack[waiting]
        origin = along_axes(tree, node, point)
        low, high = row_at(tree.bounds, node, 0), row_at(tree.bounds, node, 3)
        heading = along_axes(tree, node, direction)
        if not meets_box(sub(low, origin), sub(high, origin), heading, padding):
            continue
        child = tree.nodes[node, CHILD]
        if child:
            stack[waiting], stack[waiting + 1] = child, child + 1
            waiting += 2
            continue
        for place in range(tree.nodes[node, START], tree.nodes[node, END]):
            index = tree.order[uint64(place)]
            t = triangle_at(shape.vertices, shape.welded, index)
            total += shape.weights[index] * crossing(t, point, axes)
    if shape.rule == SHADOWED:
        return total > 0 or _in_fringe(shape, point, stack)
    return (total == 0) if shape.rule == EXCLUDED else (total != 0)


@inner
def near_shadow_edge(shape: Shape, point: Vec, radius: float) -> bool:
    """Whether the ball reaches the side of a one-sided surface's shadow.

    There a point can enter material without crossing a triangle.
    """
    front = ray_direction(shape)
    for edge in range(len(shape.rim)):
        a, b = row(shape.vertices, shape.rim[edge, 0]), row(shape.vertices, shape.rim[edge, 1])
        if norm(cross(sub(point, a), front)) > radius + norm(sub(b, a)):
            continue
        length = norm(sub(point, a)) + shape.state[SIZE]
        far_a, far_b = step(a, front, -length), step(b, front, -length)
        if (
            distance_to_triangle(point, (a, b, far_b)) <= radius
            or distance_to_triangle(point, (a, far_b, far_a)) <= radius
        ):
            return True
    return False


@kernel
def signed_distances(shape: Shape, points: Floats) -> Floats:
    """(n,): the exact distance of each point to the surface, negative inside."""
    fit_boxes(shape)
    stack = np.empty(MAX_STACK, np.uint32)
    result, triangle = np.empty(len(points)), int64(0)
    for index in range(len(points)):
        point = row(points, index)
        distance, _, triangle = nearest_point(shape, point, triangle, stack)
        if is_inside(shape, point, stack):
            distance = -min(
                distance, to_openings(shape, point, stack) if shape.state[EXITS] else math.inf
            )
        result[index] = distance
    return result


@kernel
def are_inside(shape: Shape, points: Floats) -> NDArray[np.bool_]:
    fit_boxes(shape)
    stack, result = np.empty(MAX_STACK, np.uint32), np.empty(len(points), np.bool_)
    for index in range(len(points)):
        result[index] = is_inside(shape, row(points, index), stack)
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
