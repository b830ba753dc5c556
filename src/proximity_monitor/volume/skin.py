"""What a point asks of a tetrahedral body's surface: how far it is, and which way is out."""

import math
from typing import NamedTuple

import numpy as np

from proximity_monitor.compute.jit import inline, inner, int64, kernel, uint32, uint64
from proximity_monitor.geometry.points import Stack
from proximity_monitor.geometry.tolerances import ROUNDING
from proximity_monitor.geometry.tree import CHILD, END, START, Tree
from proximity_monitor.geometry.triangles import area_normal, closest_on_triangle, triangle_at
from proximity_monitor.geometry.vectors import (
    UNTURNED,
    ZERO,
    Vec,
    add,
    dot,
    highest,
    lesser,
    lowest,
    norm,
    row_at,
    scale,
    squared_distance,
    step,
    store,
    sub,
    unit,
)
from proximity_monitor.results import Floats, Indices
from proximity_monitor.volume.connectivity import Lists
from proximity_monitor.volume.tetrahedron import SLACK

_BLEND = 0.25
"""Triangles up to this much farther than the nearest, as a ratio, have a say in the way out."""

ON_SURFACE = 100 * SLACK
"""Nearer than this ratio to an edge, which side of the surface a point is on is not known."""


class Skin(NamedTuple):
    vertices: Floats
    triangles: Indices
    tree: Tree
    grain: float
    """About how long an edge is."""


@inline
def foot_on(skin: Skin, triangle: int, point: Vec) -> Vec:
    return closest_on_triangle(point, triangle_at(skin.vertices, skin.triangles, triangle))


@inline
def _squared_gap(low: Vec, high: Vec, point: Vec) -> float:
    return squared_distance(point, lowest(highest(point, low), high))


@inline
def _gap(skin: Skin, node: int, point: Vec) -> float:
    """Squared, to a box of the tree."""
    return _squared_gap(row_at(skin.tree.bounds, node, 0), row_at(skin.tree.bounds, node, 3), point)


@inline
def may_be_within(skin: Skin, triangle: int, point: Vec, squared: float) -> bool:
    """Whether a triangle's box is within this squared distance: a cheap test to make first."""
    a, b, c = triangle_at(skin.vertices, skin.triangles, triangle)
    return _squared_gap(lowest(a, lowest(b, c)), highest(a, highest(b, c)), point) < squared


@inner
def nearest(skin: Skin, point: Vec, reach: float, stack: Stack) -> tuple[float, int]:
    """The distance to the surface and the triangle there, or `reach` and -1 if that is nearer."""
    nodes, best, found = skin.tree.nodes, reach * reach, int64(-1)
    stack[0], waiting = 0, 1
    while waiting:
        waiting -= 1
        node = stack[waiting]
        if _gap(skin, node, point) >= best:
            continue
        near = nodes[node, CHILD]
        if near:
            far = uint32(near + 1)
            if _gap(skin, far, point) < _gap(skin, near, point):
                near, far = far, near
            stack[waiting], stack[waiting + 1] = far, near
            waiting += 2
            continue
        for place in range(nodes[node, START], nodes[node, END]):
            triangle = skin.tree.order[uint64(place)]
            if may_be_within(skin, triangle, point, best):
                squared = squared_distance(point, foot_on(skin, triangle, point))
                if squared < best:
                    best, found = squared, int64(triangle)
    return (math.sqrt(best) if found >= 0 else reach), found


@inner
def way_out(skin: Skin, point: Vec, depth: float, triangle: int, stack: Stack) -> Vec:
    """A unit vector, given the point's signed depth and its nearest triangle.

    The line to the nearest point swings round wherever two triangles are equally near, which a
    hand would feel. So all that are nearly as near vote, each along its own normal: a flat
    surface then gives its normal exactly, however it is divided.
    """
    nodes, total = skin.tree.nodes, ZERO
    rounding = ON_SURFACE * skin.grain + ROUNDING * norm(point)
    # From far away that ratio would take in much of the surface, so keep to a few triangles.
    band = lesser(_BLEND * abs(depth), skin.grain**2 / (abs(depth) + rounding)) + rounding
    limit = abs(depth) + band
    stack[0], waiting = 0, 1
    while waiting:
        waiting -= 1
        node = stack[waiting]
        if _gap(skin, node, point) >= limit * limit:
            continue
        if nodes[node, CHILD]:
            stack[waiting], stack[waiting + 1] = nodes[node, CHILD], nodes[node, CHILD] + 1
            waiting += 2
            continue
        for place in range(nodes[node, START], nodes[node, END]):
            voter = int64(skin.tree.order[uint64(place)])
            if may_be_within(skin, voter, point, limit * limit):
                vote, distance = _vote(skin, voter, point, depth, rounding)
                if distance < limit:
                    total = step(total, vote, ((limit - distance) / band) ** 2)
    if norm(total) < 1e-9:  # Midway between opposite faces, where any of them will do.
        total = _vote(skin, triangle, point, depth, rounding)[0]
    if norm(total) < 1e-9:  # Edge-on to the tip of a cut.
        total = scale(sub(foot_on(skin, triangle, point), point), math.copysign(1.0, depth))
    return unit(total) if unit(total) != ZERO else UNTURNED[2]


@inner
def _vote(
    skin: Skin, triangle: int, point: Vec, depth: float, rounding: float
) -> tuple[Vec, float]:
    """The part of the way out by a triangle that is along its normal, and its distance.

    Winding plays no part, so the far lip of a cut and an inverted cell vote rightly too.
    """
    t = triangle_at(skin.vertices, skin.triangles, triangle)
    normal, line = unit(area_normal(t)), sub(closest_on_triangle(point, t), point)
    if abs(depth) <= rounding:
        return normal, norm(line)
    return scale(normal, dot(normal, line) / math.copysign(norm(line), depth)), norm(line)


@kernel
def areas_around(skin: Skin, triangles_at: Lists, chosen: Indices) -> tuple[Floats, Floats]:
    """For each chosen node or edge, its triangles' area, and their normals times their areas."""
    areas, normals = np.empty(len(chosen)), np.empty((len(chosen), 3))
    for index in range(len(chosen)):
        area, total, item = 0.0, ZERO, chosen[index]
        for slot in range(triangles_at.starts[item], triangles_at.starts[item + 1]):
            t = triangle_at(skin.vertices, skin.triangles, triangles_at.items[slot])
            normal = scale(area_normal(t), 0.5)
            area, total = area + norm(normal), add(total, normal)
        areas[index] = area
        store(normals, index, 0, total)
    return areas, normals
