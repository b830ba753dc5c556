"""The directions in which body a may leave a region of overlap. All is in b's frame.

The paper's is the longest of the ways from an overlapping feature to the nearest one of the other
body. That alone need not separate even two boxes, so the features' normals are proposed too.
"""

import math

import numpy as np

from proximity_monitor.compute.jit import inline, int64, kernel
from proximity_monitor.distance.routes import part_with_tree
from proximity_monitor.geometry.points import nearest_exit, nearest_point
from proximity_monitor.geometry.shape import Shape
from proximity_monitor.geometry.tree import MAX_STACK
from proximity_monitor.geometry.triangles import area_normal, distance_to_triangle, triangle_at
from proximity_monitor.geometry.vectors import (
    ZERO,
    Transform,
    Vec,
    add,
    apply,
    dot,
    inverse,
    lesser,
    rotate,
    row,
    scale,
    store,
    sub,
    unit,
    unrotate,
)
from proximity_monitor.nbody.regions import listed
from proximity_monitor.results import Floats, Indices

_PROBES, _NORMALS = 32, 6
"""From each body: the sunk vertices, and the largest triangles, that propose a direction."""


@inline
def probe_stride(count: int) -> int:
    """Of so many points, every so many is tried."""
    return count // _PROBES + 1


@inline
def outward(shape: Shape, index: int) -> Vec:
    """A normal toward free space, as long as twice the area. For a sheet, toward one side.

    It is zero for a triangle that is no way out.
    """
    sign = float(np.sign(shape.sides[index]))
    return scale(area_normal(triangle_at(shape.vertices, shape.triangles, index)), sign)


@kernel
def longest_way_out(
    sunk: Floats, host: Shape, host_to_b: Transform, features: Indices
) -> tuple[Vec, int]:
    """From the deepest of some sunk vertices to the host's `features`, or with none its exits.

    In the latter case, also the triangle that it leads to.
    """
    target = part_with_tree(host, features) if len(features) else host
    stack, to_host = np.empty(MAX_STACK, np.uint32), inverse(host_to_b)
    longest, way, exit_, triangle = -1.0, ZERO, int64(0), int64(0)
    for index in range(0, len(sunk), probe_stride(len(sunk))):
        probe = apply(to_host, row(sunk, index))
        last = triangle_at(target.vertices, target.triangles, triangle)
        if distance_to_triangle(probe, last) <= longest:
            continue
        if len(features):
            distance, nearest, triangle = nearest_point(target, probe, triangle, stack)
        else:
            distance, nearest, triangle = nearest_exit(target, probe, triangle, stack)
        if distance > longest:
            longest, way, exit_ = distance, sub(nearest, probe), triangle
    return rotate(host_to_b[0], way), exit_


@kernel
def main_normals(shape: Shape, to_b: Transform, features: Indices) -> Floats:
    """The features' outward normals: their sum, and then the largest, in rising order."""
    normals, sizes = np.zeros((1 + _NORMALS, 3)), np.zeros(1 + _NORMALS)
    for index in features:
        normal = rotate(to_b[0], outward(shape, index))
        store(normals, 0, 0, add(row(normals, 0), normal))
        size, place = dot(normal, normal), 1
        if size < sizes[place]:
            continue
        while place < _NORMALS and size >= sizes[place + 1]:
            store(normals, place, 0, row(normals, place + 1))
            sizes[place] = sizes[place + 1]
            place += 1
        store(normals, place, 0, normal)
        sizes[place] = size
    return normals


@kernel
def distinct(ways: Floats) -> Floats:
    """At length 1, less those that have no length or repeat an earlier one."""
    directions, count = np.empty((len(ways), 3)), 0
    for index in range(len(ways)):
        direction = unit(row(ways, index))
        is_new = direction != ZERO
        for earlier in range(count):
            is_new &= dot(direction, row(directions, earlier)) <= 1.0 - 1e-9
        store(directions, count, 0, direction)
        count += is_new
    return directions[:count]


@kernel
def lowest_along(shape: Shape, to_b: Transform, features: Indices, directions: Floats) -> Floats:
    """For each direction, the least height of the features."""
    marks = np.zeros(len(shape.vertices), np.uint8)
    for index in features:
        for vertex in row(shape.triangles, index):
            marks[vertex] = 1
    vertices, heights = listed(marks), np.empty(len(directions))
    for way in range(len(directions)):
        direction, least = unrotate(to_b[0], row(directions, way)), math.inf
        for vertex in vertices:
            least = lesser(least, dot(row(shape.vertices, vertex), direction))
        heights[way] = least + dot(to_b[1], row(directions, way))
    return heights
