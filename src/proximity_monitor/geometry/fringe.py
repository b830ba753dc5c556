"""The fringe of a one-sided surface: what lies behind the nearest point of it, away from the rim.

It can lean out of the shadow, and ends where there is no triangle. So a search must ask of a whole
patch whether it may reach the fringe. The answer becomes exact as the patch shrinks to a point.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from proximity_monitor.compute.jit import inline, inner, int64, uint64
from proximity_monitor.geometry.boxes import closest_in_box
from proximity_monitor.geometry.shape import CRACK, REACH, SIZE, Shape, ray_direction, surface_node
from proximity_monitor.geometry.tolerances import ROUNDING, SLIVER_ERROR
from proximity_monitor.geometry.tree import CHILD, END, START, box_at, squared_gap_to_node
from proximity_monitor.geometry.triangles import (
    Triangle,
    area_normal,
    closest_on_segment,
    closest_on_triangle,
    heights,
    triangle_at,
)
from proximity_monitor.geometry.vectors import (
    Vec,
    dot,
    least,
    norm,
    row,
    scale,
    squared_distance,
    step,
    sub,
    unit,
)

_FROM, _TO, _TRIANGLE = range(3)
"""Columns of `Shape.rim`."""

_SQUARELY = 0.5
"""A point is behind a triangle if this share of its distance, or more, is below the plane."""


class Patch(NamedTuple):
    """The points within `pad` of a triangle, which may itself be a point."""

    corners: Triangle
    pad: float
    centre: Vec
    radius: float
    """Of a ball about `centre` that holds the patch."""
    nearest: Vec
    """The point of the surface that is nearest to `centre`."""


@inline
def ball_patch(centre: Vec, radius: float, nearest: Vec) -> Patch:
    return Patch((centre, centre, centre), radius, centre, radius, nearest)


@inline
def _front_of(shape: Shape, index: int) -> Vec:
    normal = area_normal(triangle_at(shape.vertices, shape.triangles, index))
    return unit(scale(normal, shape.weights[index]))


@inline
def least_height(shape: Shape, index: int, patch: Patch) -> float:
    """How far the whole patch is in front of a triangle's plane."""
    corner, front = row(shape.vertices, shape.triangles[index, 0]), _front_of(shape, index)
    return least(heights(patch.corners, corner, front)) - patch.pad * norm(front)


@inline
def _never_nearest(patch: Patch, closest: Vec, clear: float) -> bool:
    """Whether a convex set, with its point `closest` to the centre, loses to `patch.nearest`.

    The set's closest point moves no faster than the point that it is closest to.
    """
    gain = 2.0 * patch.radius * (norm(sub(closest, patch.nearest)) + patch.radius)
    within = min(clear * clear + gain, (clear + 2.0 * patch.radius) ** 2)
    return squared_distance(patch.centre, closest) > within


@inner
def _met_at(shape: Shape, index: int, first: int, second: int, patch: Patch) -> bool:
    """Whether the segment between two vertices is as near as the triangle, to all of the patch."""
    start = row(shape.vertices, first)
    foot = closest_on_segment(patch.centre, start, sub(row(shape.vertices, second), start))
    for vertex in row(shape.welded, index):
        onward = sub(row(shape.vertices, vertex), foot)
        nearer = dot(sub(patch.centre, foot), onward) + patch.radius * norm(onward) > 0.0
        if nearer and vertex != first and vertex != second:
            return False
    return True


@inner
def _met_at_rim(shape: Shape, index: int, patch: Patch) -> bool:
    starts = shape.rim[:, _FROM]
    for vertex in row(shape.welded, index):
        edge = np.searchsorted(starts, vertex)
        while edge < len(starts) and starts[edge] == vertex:
            if _met_at(shape, index, int64(vertex), int64(shape.rim[edge, _TO]), patch):
                return True
            edge += 1
    return False


@inner
def _met_at_crest(
    shape: Shape, index: int, closest: Vec, patch: Patch, margin: float, stack: NDArray[np.uint32]
) -> bool:
    """Whether the patch meets the triangle only where it joins one that faces the patch.

    In front of a spike, the triangles of its far side are as near as any, and turn their backs.
    """
    tree, corners = shape.tree, row(shape.welded, index)
    stack[0], waiting = 0, 1
    while waiting:
        waiting -= 1
        node = stack[waiting]
        if squared_gap_to_node(tree, node, closest) > (margin + shape.state[CRACK]) ** 2:
            continue
        child = tree.nodes[node, CHILD]
        if child:
            stack[waiting], stack[waiting + 1] = child, child + 1
            waiting += 2
            continue
        for place in range(tree.nodes[node, START], tree.nodes[node, END]):
            other, first, second = int64(tree.order[uint64(place)]), int64(-1), int64(-1)
            for vertex in row(shape.welded, other):
                if vertex in corners:
                    first, second = int64(vertex), int64(vertex) if first < 0 else first
            if (
                first >= 0
                and least_height(shape, other, patch) > margin
                and _met_at(shape, index, first, second, patch)
            ):
                return True
    return False


@inner
def may_reach_fringe(shape: Shape, patch: Patch, depth: float, stack: NDArray[np.uint32]) -> bool:
    """False if no point of the patch lies deeper than `depth` in the fringe."""
    tree, clear = shape.tree, norm(sub(patch.centre, patch.nearest))
    rounding = ROUNDING * (shape.state[REACH] + norm(patch.centre))
    margin = rounding + SLIVER_ERROR * shape.state[SIZE]
    below = _SQUARELY * max(clear - patch.radius, depth)
    stack[0], waiting = surface_node(shape), 1
    while waiting:
        waiting -= 1
        node = stack[waiting]
        closest = closest_in_box(box_at(tree, node), patch.centre)
        if _never_nearest(patch, closest, clear + rounding):
            continue
        child = tree.nodes[node, CHILD]
        if child:
            stack[waiting], stack[waiting + 1] = child, child + 1
            waiting += 2
            continue
        for place in range(tree.nodes[node, START], tree.nodes[node, END]):
            index = int64(tree.order[uint64(place)])
            if least_height(shape, index, patch) >= -below:
                continue
            t = triangle_at(shape.vertices, shape.triangles, index)
            closest = closest_on_triangle(patch.centre, t)
            if not (
                _never_nearest(patch, closest, clear + rounding)
                or _met_at_rim(shape, index, patch)
                or _met_at_crest(shape, index, closest, patch, margin, stack[waiting:])
            ):
                return True
    return False


@inner
def may_see_under_rim(shape: Shape, patch: Patch) -> bool:
    """Whether a point's way to the surface may pass under the rim, or meet it from behind.

    If not, no triangle need be looked at: the patch can enter the fringe only through one. That
    is proven for a surface whose back is hidden from the front.
    """
    front, clear = ray_direction(shape), norm(sub(patch.centre, patch.nearest))
    for edge in range(len(shape.rim)):
        start = row(shape.vertices, shape.rim[edge, _FROM])
        along = sub(row(shape.vertices, shape.rim[edge, _TO]), start)
        rise = dot(along, front)
        # The closest point of the strip that the edge sweeps along `front`.
        level = step(start, front, dot(sub(patch.centre, start), front))
        closest = closest_on_segment(patch.centre, level, step(along, front, -rise))
        if _never_nearest(patch, closest, clear):
            continue
        if least(heights(patch.corners, start, front)) - patch.pad < max(rise, 0.0):
            return True
        if dot(_front_of(shape, int64(shape.rim[edge, _TRIANGLE])), front) < 0.0:
            return True  # It leans over, so its back can be seen from above.
    return False
