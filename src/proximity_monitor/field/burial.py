"""Finds the way out for a tool that is buried, and so is cut by little or nothing.

It is the mean normal of the surface around the tool, in which a part counts for more the less the
tool must move to get past it. The nearest part alone would jump between the flanks of a ridge.
"""

import math
from typing import NamedTuple

import numpy as np

from proximity_monitor.compute.jit import inline, inner, int64, kernel, uint64
from proximity_monitor.field.rows import ramp
from proximity_monitor.geometry.boxes import squared_gap_to_point
from proximity_monitor.geometry.shape import Shape, Sides, fit_boxes
from proximity_monitor.geometry.tree import CHILD, END, MAX_STACK, START, box_at
from proximity_monitor.geometry.triangles import (
    Triangle,
    area_normal,
    centroid,
    farthest_corner,
    halves,
    longest_edge_first,
    triangle_at,
)
from proximity_monitor.geometry.vectors import (
    ZERO,
    Vec,
    add,
    dot,
    greater,
    lesser,
    norm,
    row,
    row_at,
    scale,
    squared_distance,
    step,
    store,
    sub,
    unit,
)
from proximity_monitor.results import Floats

_GRAIN = 0.15
"""The radius of the parts that are taken whole, as a share of the range."""
_CANCELLED, _COHERENT = 0.01, 0.1
"""The length of the mean normal."""
_MAX_HALVINGS = 56


class Span(NamedTuple):
    """In metres."""

    depth: float
    """The tool's. No way out is shorter."""
    far: float
    """Surface that is farther from the tool does not count."""


@inline
def _gap(centres: Floats, point: Vec) -> float:
    least = math.inf
    for hub in range(len(centres)):
        least = lesser(least, squared_distance(row(centres, hub), point))
    return math.sqrt(least)


@inner
def _count(sums: Floats, centres: Floats, place: Vec, area: Vec, span: Span) -> None:
    """Add a part of the surface, by its area vector, to the weighted sum and its length."""
    normal, gap, behind = unit(area), _gap(centres, place), 0.0
    for hub in range(len(centres)):
        behind = greater(behind, dot(sub(place, row(centres, hub)), normal))
    squared = behind * behind + gap * gap + (_GRAIN * span.far) ** 2
    frees = ramp(behind, 0.5 * span.depth, span.depth)
    weight = frees * ramp(gap, span.far, 0.5 * (span.depth + span.far)) / squared**2
    store(sums, 0, 0, step(row(sums, 0), area, weight))
    sums[0, 3] += weight * norm(area)


@inner
def _count_triangle(
    sums: Floats, centres: Floats, t: Triangle, side: float, span: Span, waiting: Floats
) -> None:
    count = 0
    while True:
        centre = centroid(t)
        radius = farthest_corner(t, centre)
        if radius <= _GRAIN * span.far or count == _MAX_HALVINGS:
            _count(sums, centres, centre, scale(area_normal(t), side), span)
        elif _gap(centres, centre) - radius < span.far:
            t, later = halves(longest_edge_first(t))
            for corner in range(3):
                store(waiting, count, 3 * corner, later[corner])
            count += 1
            continue
        if not count:
            return
        count -= 1
        t = (row_at(waiting, count, 0), row_at(waiting, count, 3), row_at(waiting, count, 6))


@inner
def _count_node(
    sums: Floats, centres: Floats, shape: Shape, sides: Sides, node: int, span: Span
) -> None:
    area, place, total = ZERO, ZERO, 0.0
    for slot in range(shape.tree.nodes[node, START], shape.tree.nodes[node, END]):
        index = shape.tree.order[uint64(slot)]
        t = triangle_at(shape.vertices, shape.triangles, index)
        own = scale(area_normal(t), float(sides[index]))
        area, place, total = add(area, own), step(place, centroid(t), norm(own)), total + norm(own)
    if total > 0.0:
        _count(sums, centres, scale(place, 1.0 / total), area, span)


@kernel
def way_when_buried(shape: Shape, sides: Sides, centres: Floats, span: Span) -> Vec:
    """For hubs at `centres`. It is shorter than 1 where ways cancel."""
    fit_boxes(shape)
    tree, sums = shape.tree, np.zeros((1, 4))
    stack, pieces = np.empty(MAX_STACK, np.uint32), np.empty((_MAX_HALVINGS, 9))
    stack[0], waiting = 0, 1
    while waiting:
        waiting -= 1
        node, least = int64(stack[waiting]), math.inf
        box, child = box_at(tree, node), tree.nodes[node, CHILD]
        for hub in range(len(centres)):
            least = lesser(least, squared_gap_to_point(box, row(centres, hub)))
        if least > span.far**2:
            continue
        if norm(box.half) <= _GRAIN * span.far:
            _count_node(sums, centres, shape, sides, node, span)
        elif child:
            stack[waiting], stack[waiting + 1] = child, child + 1
            waiting += 2
        else:
            for slot in range(tree.nodes[node, START], tree.nodes[node, END]):
                index = tree.order[uint64(slot)]
                t = triangle_at(shape.vertices, shape.triangles, index)
                _count_triangle(sums, centres, t, float(sides[index]), span, pieces)
    way = row(sums, 0)
    return scale(unit(way), ramp(norm(way) / sums[0, 3], _CANCELLED, _COHERENT))
