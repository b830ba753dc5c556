"""Splits one body into patches, and finds each patch's closest points to the whole of another."""

import math

import numpy as np

from proximity_monitor.compute.jit import inner, int64, kernel
from proximity_monitor.distance.routes import part_with_tree
from proximity_monitor.distance.search import Scratch, bound_only
from proximity_monitor.distance.tree_search import search_trees
from proximity_monitor.geometry.boxes import squared_gap_to_point
from proximity_monitor.geometry.patches import Ints
from proximity_monitor.geometry.points import is_inside, nearest_point
from proximity_monitor.geometry.shape import Shape, fit_boxes
from proximity_monitor.geometry.tree import CHILD, END, MAX_LEAF, START, box_at
from proximity_monitor.geometry.triangles import distance_to_triangle, triangle_at
from proximity_monitor.geometry.vectors import (
    Transform,
    Vec,
    apply,
    inverse,
    norm,
    row_at,
    step,
    store,
    sub,
    transform_of,
)
from proximity_monitor.results import Floats

DISTANCE, OWN, OTHER, OWN_TRIANGLE, OTHER_TRIANGLE, LOWEST, _COLUMNS = 0, 1, 4, 7, 8, 9, 10
"""Columns of the result. LOWEST is 1 where no nearer patch adjoins the point."""

_PATCHES = 192
_WIDTH = 0.5
"""A patch is split while its radius exceeds this share of its distance, to give it one normal."""


@inner
def _split(
    own: Shape, other: Shape, to_other: Transform, within: float, patches: Ints, scratch: Scratch
) -> int:
    """List nodes, coarsest first, or as -1 - place single triangles. Returns the count."""
    tree, kept, taken, listed, near = own.tree, 0, 0, 1, int64(0)
    patches[0] = 0
    while taken < listed:
        patch, taken = patches[taken], taken + 1
        if patch >= 0:
            box = box_at(tree, patch)
            clear, _, near = nearest_point(other, apply(to_other, box.centre), near, scratch.stack)
            if clear - norm(box.half) > within:
                continue
            room = kept + listed - taken < _PATCHES and listed + MAX_LEAF <= len(patches)
            if room and norm(box.half) > _WIDTH * clear:
                child = int64(tree.nodes[patch, CHILD])
                first = child if child else -int64(tree.nodes[patch, END])
                end = child + 2 if child else -int64(tree.nodes[patch, START])
                for part in range(first, end):
                    patches[listed], listed = part, listed + 1
                continue
        patches[kept], kept = patch, kept + 1
    return kept


@inner
def _gap_to_patch(own: Shape, patch: int, point: Vec) -> float:
    if patch >= 0:
        return math.sqrt(squared_gap_to_point(box_at(own.tree, patch), point))
    return distance_to_triangle(
        point, triangle_at(own.vertices, own.triangles, own.tree.order[-1 - patch])
    )


@kernel
def patch_witnesses(
    own: Shape, other: Shape, pose: Floats, within: float, touch: float, scratch: Scratch
) -> Floats:
    """A row for each patch that faces the other body across free space, in that body's frame."""
    fit_boxes(own)
    fit_boxes(other)
    to_other, patches = transform_of(pose), np.empty(8 * _PATCHES, np.int64)
    to_own, count = inverse(to_other), _split(own, other, to_other, within, patches, scratch)
    found, rows = np.empty((count, _COLUMNS)), 0
    for patch in patches[:count]:
        alone = own.tree.order[max(-1 - patch, 0) :][:1]
        part = own if patch >= 0 else part_with_tree(own, alone)
        near = search_trees(
            part, other, to_other, bound_only(within), touch, scratch, max(patch, int64(0))
        )
        if near.triangle_a >= 0:
            found[rows, DISTANCE], patches[rows] = near.distance, patch
            store(found, rows, OWN, near.point_a)
            store(found, rows, OTHER, near.point_b)
            found[rows, OWN_TRIANGLE] = near.triangle_a if patch >= 0 else int64(alone[0])
            found[rows, OTHER_TRIANGLE] = near.triangle_b
            rows += 1
    kept, total = np.empty((rows, _COLUMNS)), 0
    for item in range(rows):
        distance, point = found[item, DISTANCE], row_at(found, item, OWN)
        ahead = step(point, sub(row_at(found, item, OTHER), point), 1e-3)
        if (
            distance <= touch
            or is_inside(other, point, scratch.stack)
            or is_inside(own, apply(to_own, ahead), scratch.stack)
        ):
            continue
        found[item, LOWEST] = 1.0
        for rival in range(rows):
            if (
                found[rival, DISTANCE] < distance - touch
                and _gap_to_patch(own, patches[rival], apply(to_own, point)) <= touch
            ):
                found[item, LOWEST] = 0.0
                break
        for column in range(_COLUMNS):
            kept[total, column] = found[item, column]
        total += 1
    return kept[:total]
