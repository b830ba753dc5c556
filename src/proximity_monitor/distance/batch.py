"""The tables of bodies and of pairs that kernels read and fill, so that one call serves many."""

import math
from typing import Any, NamedTuple

import numpy as np
from numba.typed import List
from numpy.typing import NDArray

from proximity_monitor.compute.jit import inline, int64, kernel
from proximity_monitor.geometry.patches import Ints
from proximity_monitor.geometry.plain import is_whole
from proximity_monitor.geometry.shape import STATE_SIZE, Shape, sketch
from proximity_monitor.geometry.vectors import greater, row, store
from proximity_monitor.results import Floats, Indices, Status

DISTANCE, ERROR, POINT_A, POINT_B, NORMAL, VALUE_COLUMNS = 0, 1, 2, 5, 8, 11
TRIANGLE_A, TRIANGLE_B, STATUS, LABEL_COLUMNS = range(4)
VERSION_A, VERSION_B, GUESS_A, GUESS_B, MEMORY_COLUMNS = range(5)

WORK, HASHING, TREES, STREAK, COST_COLUMNS = range(5)
"""What a pair last cost in all, and by each way, or 0 if that is not known; and how many queries in
a row have hashed first, or minus how many have not. See `choice`."""
BEYOND = int(Status.BEYOND)

NOT_CULLED = np.empty((0, 0))

Shapes = Any
"""A `numba.typed.List` of `Shape`."""


class Bodies(NamedTuple):
    """One row for each shape."""

    poses: Floats
    """(k, 4, 4): body to world."""
    versions: Ints
    """(k,): changes whenever the body does."""
    fresh: NDArray[np.bool_]
    """(k,): its connectivity has not been queried before, and may be gone by the next query."""


class Pairs(NamedTuple):
    """One row for each pair. All but `bodies` carries over from one query to the next."""

    bodies: Ints
    """(p, 3): rows of `Bodies` for a, for b, and for the one whose nearest partner is sought."""
    values: Floats
    """(p, VALUE_COLUMNS), in the world frame."""
    labels: Ints
    memory: Ints
    """(p, MEMORY_COLUMNS): which versions `values` are for, and the triangles to try first."""
    costs: Ints
    """(p, COST_COLUMNS)"""


class Query(NamedTuple):
    order: Ints
    """The pairs, in the order in which to solve them."""
    within: Floats
    """(p,)"""
    nearest: Floats
    """(k,): lowered to each body's least distance, of which no search for it stops short.

    It starts above that to find the nearest partner, and at minus infinity not to.
    """
    floors: Floats
    """(p,): lower bounds that are known already, or minus infinity."""
    mirrors: Ints
    """(p,): the row of the same two bodies the other way round, or -1."""
    partners: Ints
    """(k,): about how many of the pairs each body is in."""
    method: int
    alone: bool = True
    """If not, other threads read the same shapes, so no tree may be fitted."""
    culled: Floats = NOT_CULLED
    """A row for each pair, if the Voronoi stage ran: what a search of the triangles left found."""
    depths: bool = True
    """If not, a pair that may overlap only gets minus infinity."""


@inline
def limit_of(query: Query, pairs: Pairs, pair: int) -> float:
    return greater(query.within[pair], query.nearest[pairs.bodies[pair, 2]])


@inline
def still_holds(pairs: Pairs, pair: int, bodies: Bodies, limit: float) -> bool:
    return bool(
        pairs.memory[pair, VERSION_A] == bodies.versions[pairs.bodies[pair, 0]]
        and pairs.memory[pair, VERSION_B] == bodies.versions[pairs.bodies[pair, 1]]
        and (pairs.labels[pair, STATUS] != BEYOND or pairs.values[pair, DISTANCE] > limit)
    )


@kernel
def no_shapes() -> Shapes:
    shapes = List()
    point, face = np.zeros((1, 3)), np.zeros((1, 3), np.uint32)
    shapes.append(sketch(point, face, np.zeros(1, np.uint32), np.zeros(STATE_SIZE)))
    return shapes


@kernel
def put(shapes: Shapes, slot: int, shape: Shape) -> None:
    """Set or append. The list's own methods would be compiled anew in every process."""
    while len(shapes) <= slot:
        shapes.append(shape)
    shapes[slot] = shape


@kernel
def put_sketches(shapes: Shapes, listed: Ints, vertices: Floats, triangles: Indices) -> Ints:
    """Put a `sketch` of each mesh in its slot, if its surface is all that analysis would leave.

    A row of `listed` has the slot, the counts of vertices and of triangles, and 1 if holes would be
    capped. The meshes' arrays are joined in that order, and the sketches keep them. Returns the
    slots that got no sketch.
    """
    longest = 0
    for mesh in range(len(listed)):
        longest = max(longest, listed[mesh, 1], listed[mesh, 2])
    numbers, states = np.empty(longest, np.uint32), np.zeros((len(listed), STATE_SIZE))
    for number in range(longest):
        numbers[number] = number
    refused, count, first_vertex, first_triangle = np.empty(len(listed), np.int64), 0, 0, 0
    for mesh in range(len(listed)):
        slot, vertex_count, triangle_count = row(listed, mesh)
        own = triangles[first_triangle : first_triangle + triangle_count]
        if is_whole(own, vertex_count, listed[mesh, 3] != 0):
            points = vertices[first_vertex : first_vertex + vertex_count]
            put(shapes, slot, sketch(points, own, numbers, states[mesh]))
        else:
            refused[count], count = slot, count + 1
        first_vertex, first_triangle = first_vertex + vertex_count, first_triangle + triangle_count
    return refused[:count]


@kernel
def new_pairs(bodies: Ints) -> Pairs:
    """Pairs of which nothing is known."""
    count = len(bodies)
    values, labels = np.empty((count, VALUE_COLUMNS)), np.zeros((count, LABEL_COLUMNS), np.int64)
    for pair in range(count):
        values[pair, DISTANCE] = -math.inf
    memory = np.full((count, MEMORY_COLUMNS), -1)
    return Pairs(bodies, values, labels, memory, np.zeros((count, COST_COLUMNS), np.int64))


@kernel
def report(
    bodies: Ints, values: Floats, labels: Ints, within: Floats, nearest: Floats, drop_beyond: bool
) -> tuple[Ints, Floats, Ints]:
    """The rows to report, and copies of them in which all that is past its limit is a bound."""
    rows, count = np.empty(len(values), np.int64), 0
    new_values, new_labels = np.empty(values.shape), np.empty(labels.shape, np.int64)
    for pair in range(len(values)):
        limit = max(within[pair], nearest[bodies[pair, 2]], 0.0)
        beyond = labels[pair, STATUS] == BEYOND or values[pair, DISTANCE] > limit
        if beyond and drop_beyond:
            continue
        for column in range(VALUE_COLUMNS):
            new_values[count, column] = (
                math.nan if beyond and column >= POINT_A else values[pair, column]
            )
        store(new_labels, count, 0, (-1, -1, int64(BEYOND)) if beyond else row(labels, pair))
        rows[count], count = pair, count + 1
    return rows[:count], new_values[:count], new_labels[:count]
