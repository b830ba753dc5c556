"""A body's material as kernels see it: a closed surface, its tree, and where its vertices are."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from proximity_monitor.compute.jit import inline, int64, kernel, uint64
from proximity_monitor.geometry.boxes import Box
from proximity_monitor.geometry.checks import MAX_COORDINATE
from proximity_monitor.geometry.extents import extent_of, extent_of_all
from proximity_monitor.geometry.patches import Ints
from proximity_monitor.geometry.tree import Tree, fitted_to, refit
from proximity_monitor.geometry.vectors import (
    UNTURNED,
    Vec,
    absolute,
    add,
    highest,
    most,
    norm,
    scale,
    sub,
)
from proximity_monitor.results import Floats, Indices

NO_INSIDE, ENCLOSED, EXCLUDED = range(3)
"""Values of `Shape.rule`. The material is nowhere, within the surface, or around it."""

SIZE, REACH, CRACK, GIRTH, UNFITTED, FRAME, BURIAL, SUSPECT, WALLED = range(9)
LOW, HIGH, STATE_SIZE = 9, 12, 15
"""Entries of `Shape.state`:

- SIZE, REACH: the diagonal of the bounds, and the largest coordinate.
- CRACK: how far apart welded vertices may be.
- GIRTH, UNFITTED: what `refit` last gave, per size; and 1 if the vertices have moved since.
- FRAME: a count of their moves.
- BURIAL: see below. SUSPECT: 1 more than a triangle that a search found buried, or 0.
- WALLED: 1 if some of the material's boundary is no exit, as a skirt is not.
- LOW, HIGH: the corners of the bounds, in three entries each.
- From STATE_SIZE on, by triangle: the last FRAME in which it was proven not to be buried.
"""

UNCHECKED, TRIMMED, INCOMPLETE = range(3)
"""Whether buried faces have been taken from the exits: none; some or all; or also faces that may be
exposed, since work ran out. An exit can be relied on only once it has been proven exposed."""

REFUSED, SAME, MOVED = range(3)
"""What `take_vertices` did."""

IN_CAVITY = 2**50
"""The weight of a part that is tissue in a cavity, as a polyp is. It outweighs the free parts."""

Sides = NDArray[np.int8]
TWO_SIDED = 2


class Shape(NamedTuple):
    """One body in its own frame, with M triangles: the mesh's own, and then those added to it.

    It has no room for another array: past 126 machine words, LLVM stops taking it apart into
    registers, and every search runs at half the speed.
    """

    vertices: Floats
    triangles: Indices
    """(M, 3)"""
    owners: Indices
    """(M,): the mesh's own triangle to report for each."""
    welded: Indices
    """(M, 3): `triangles`, on one vertex for each place."""
    weights: Ints
    """(M,): what a ray adds up at each triangle. The sum is nonzero exactly inside the union of the
    closed parts. A weight is positive where the counter-clockwise side faces out of its part."""
    sides: Sides
    """(M,): 1 where the counter-clockwise side faces free space, and -1 where the other does; twice
    that on a sheet; and 0 for a triangle that is no way out, or that repeats another."""
    used: Indices
    """The vertices that triangles use."""
    seeds: Indices
    """The largest triangle of each connected piece."""
    rule: int
    exits: int
    """Depth is measured to so many triangles. If that is not all, the tree's node 1 has them."""
    state: Floats
    tree: Tree
    """`NO_TREE` until a query needs one."""


@inline
def has_tree(shape: Shape) -> bool:
    return len(shape.tree.nodes) > 0


@inline
def exit_node(shape: Shape) -> int:
    """The node of the tree that has the triangles to which depth is measured."""
    return int64(1 if shape.exits < len(shape.triangles) else 0)


@inline
def bounds_of(shape: Shape) -> Box:
    """The aligned box around the vertices, which needs no tree."""
    state = shape.state
    low, high = (
        (state[LOW], state[LOW + 1], state[LOW + 2]),
        (state[HIGH], state[HIGH + 1], state[HIGH + 2]),
    )
    return Box(scale(add(low, high), 0.5), scale(sub(high, low), 0.5), UNTURNED)


@inline
def is_unbounded(shape: Shape) -> bool:
    """Whether the material reaches beyond the convex hull."""
    return shape.rule == EXCLUDED


@inline
def fit_boxes(shape: Shape) -> None:
    """Bring the tree up to date. Updates put this off, so that unqueried ones cost only a copy."""
    if has_tree(shape) and shape.state[UNFITTED]:
        shape.state[GIRTH] = refit(shape.tree, shape.vertices) / shape.state[SIZE]
        shape.state[UNFITTED] = 0.0


@inline
def _note_extent(low: Vec, high: Vec, state: Floats) -> None:
    state[SIZE] = norm(sub(high, low))
    state[REACH] = most(highest(absolute(low), absolute(high)))
    for axis in range(3):
        state[LOW + axis], state[HIGH + axis] = low[axis], high[axis]


@kernel
def measure(vertices: Floats, used: Indices, state: Floats) -> None:
    """Fill the entries of `state` that the vertices' box gives."""
    low, high = extent_of(vertices, used, int64(0), len(used))
    _note_extent(low, high, state)


@kernel
def take_vertices(points: Floats, vertices: Floats, used: Indices, state: Floats) -> int:
    """Check, compare and copy in one call, since a crowd makes hundreds of these in a cycle.

    `used` is empty if all vertices are.
    """
    low, high, finite = extent_of_all(points)
    if not (finite and most(highest(absolute(low), absolute(high))) <= MAX_COORDINATE):
        return REFUSED
    given, held, same = points.reshape(-1), vertices.reshape(-1), 0
    while same < len(given) and given[uint64(same)] == held[uint64(same)]:
        same += 1
    if same == len(given):
        return SAME
    for index in range(len(given)):
        held[index] = given[index]
    if len(used):
        low, high = extent_of(vertices, used, int64(0), len(used))
    _note_extent(low, high, state)
    state[UNFITTED], state[FRAME], state[SUSPECT] = 1.0, state[FRAME] + 1.0, 0.0
    return MOVED


@kernel
def moved_to(shape: Shape, vertices: Floats) -> Shape:
    """A shape that has a tree, as it would be with other vertices. It is not good for depths."""
    state, tree = shape.state[:STATE_SIZE].copy(), fitted_to(shape.tree, vertices)
    measure(vertices, shape.used, state)
    state[UNFITTED] = 0.0
    return Shape(
        vertices,
        shape.triangles,
        shape.owners,
        shape.welded,
        shape.weights,
        shape.sides,
        shape.used,
        shape.seeds,
        shape.rule,
        shape.exits,
        state,
        tree,
    )


@kernel
def sketch(vertices: Floats, triangles: Indices, numbers: Indices, state: Floats) -> Shape:
    """A shape that is good for surface searches only, and that has no `seeds`, to say so.

    It keeps the arrays. `numbers` counts from 0 through the longer of the mesh's; `state` is zero.
    """
    owners, used = numbers[: len(triangles)], numbers[: len(vertices)]
    none, rows = numbers[:0], triangles[:0]
    measure(vertices, used, state)
    return Shape(
        vertices,
        triangles,
        owners,
        triangles,
        state[:0].view(np.int64),
        none.view(np.int8),
        used,
        none,
        int64(ENCLOSED),
        len(triangles),
        state,
        Tree(rows, vertices[:0], vertices[:0], none, none, rows.view(np.uint8)[:0]),
    )
