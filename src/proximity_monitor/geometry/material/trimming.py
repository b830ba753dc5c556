"""Finds the outside of the union of a body's parts, by trimming away its buried faces.

Triangles that nothing comes near are exposed or buried region by region, so one probe settles each
region. The rest are split into cells. The trimmed surface serves only to measure distances to, so
it need not be watertight.
"""

import numpy as np

from proximity_monitor.compute.jit import inner, int64, kernel
from proximity_monitor.compute.threads import run_spans
from proximity_monitor.geometry.bounds import (
    are_within,
    bounds_around,
    bounds_at,
    triangles_near_box,
)
from proximity_monitor.geometry.exposure import (
    INSET,
    face_of,
    section_of,
)
from proximity_monitor.geometry.material.analysis import Material
from proximity_monitor.geometry.material.cells import BURIED, EXPOSED, UNRESOLVED, trim
from proximity_monitor.geometry.patches import Ints, join
from proximity_monitor.geometry.points import touching_gap
from proximity_monitor.geometry.shape import (
    BURIAL,
    FRAME,
    INCOMPLETE,
    NO_INSIDE,
    STATE_SIZE,
    SUSPECT,
    TRIMMED,
    UNFITTED,
    WALLED,
    Shape,
    moved_to,
)
from proximity_monitor.geometry.tree import (
    CHILD,
    END,
    MAX_LEAF,
    MAX_STACK,
    START,
    build_tree,
    tree_in_order,
)
from proximity_monitor.geometry.triangles import (
    area_normal,
    is_degenerate,
    point_on,
    share_a_vertex,
    triangle_at,
)
from proximity_monitor.geometry.vectors import (
    dot,
    row,
    store,
    unit,
)
from proximity_monitor.results import Flags, Floats, Indices

_BASE_CELLS, _CELLS_PER_TRIANGLE = 50_000, 64
"""Past so many cells the remaining triangles are left unresolved, which makes depths err deeper."""
_FIRST_LEAVES, _GROWTH = 8, 2
"""Each time that a search meets a buried face, more leaves around it are trimmed than before."""
_SHARP = -0.7
"""The cosine between two normals below which their triangles may lie face to face."""
_LEAVES_PER_TASK, _TRIANGLES_PER_TASK = 64, 32


class Trimming:
    """The trimming of one shape with one set of vertices, which goes as far as is asked.

    Triangles keep their numbers. The exposed pieces of split ones come last, with no weight.
    """

    def __init__(self, shape: Shape, material: Material, rigid: bool) -> None:
        self._whole = self._trimmed = shape
        self._material, self._rigid, self._batch = material, rigid, _FIRST_LEAVES
        nodes = shape.tree.nodes
        has_exits = (nodes[:, START] < shape.exits) & (shape.rule != NO_INSIDE)
        self._waiting = np.flatnonzero((nodes[:, CHILD] == 0) & has_exits)
        """The leaves that are not trimmed yet."""
        self._aligned = moved_to(shape, _along_its_length(shape))
        self._fates = np.full(len(shape.triangles), EXPOSED)
        self._fates[shape.exits :] = BURIED
        self._pieces = np.zeros((0, 7))

    def extend(self, triangle: int | None) -> Shape:
        """Go on around a triangle, or with none everywhere. Gives the shape as trimmed so far."""
        if not len(leaves := self._next_leaves(triangle)):
            return self._trimmed
        shape, (neighbours, patch) = self._aligned, self._material.adjacency
        touched = np.ones(len(shape.triangles), bool)
        spans = run_spans(
            lambda begin, end: _mark_touched(shape, patch, leaves[begin:end], touched),
            len(leaves),
            _LEAVES_PER_TASK,
        )
        chosen = np.concatenate(spans)
        region = join(len(touched), _alike(shape, neighbours, chosen, touched))[chosen]
        probed, fates = chosen[region == chosen], self._fates

        def trim_span(begin: int, end: int) -> Floats:
            budget = _BASE_CELLS + _CELLS_PER_TRIANGLE * (end - begin)
            return trim(shape, probed[begin:end], touched, fates, budget)

        pieces = run_spans(trim_span, len(probed), _TRIANGLES_PER_TASK)
        self._pieces, fates[chosen] = np.concatenate([self._pieces, *pieces]), fates[region]
        exposed = chosen[fates[chosen] == EXPOSED]
        for each in (self._whole, self._trimmed):
            each.state[STATE_SIZE + exposed] = each.state[FRAME]
        if len(exposed) < len(chosen):
            self._trimmed = self._assemble()
        if not len(self._waiting):
            del self._aligned, self._pieces, self._fates
        return self._trimmed

    def _next_leaves(self, triangle: int | None) -> Ints:
        waiting = self._waiting
        if triangle is None or len(waiting) <= _GROWTH * self._batch:
            self._waiting = waiting[:0]
            return waiting
        shape = self._aligned
        point, bounds = (
            shape.vertices[shape.triangles[triangle]].mean(axis=0),
            shape.tree.bounds[waiting],
        )
        gaps = np.square(np.maximum(bounds[:, :3] - point, point - bounds[:, 3:]).clip(0)).sum(
            axis=1
        )
        order = np.argsort(gaps, kind="stable")
        taken, self._batch = self._batch, _GROWTH * self._batch
        self._waiting = waiting[order[taken:]]
        return waiting[order[:taken]]

    def _assemble(self) -> Shape:
        shape, parents = self._whole, self._pieces[:, 0].astype(np.int64)
        is_exit = np.append(self._fates == EXPOSED, np.ones(len(parents), bool))
        exits = int(np.count_nonzero(is_exit))
        if not exits:  # All of it lies in material, as a cavity of no volume does.
            shape.state[STATE_SIZE:] = shape.state[FRAME]
            return shape
        vertices = np.concatenate([shape.vertices, _corners(shape, self._pieces)])
        pieces = np.arange(len(shape.vertices), len(vertices), dtype=np.uint32).reshape(-1, 3)
        triangles = np.concatenate([shape.triangles, pieces])
        order = _exits_first(shape.tree.order, parents, is_exit)
        if self._rigid:
            tree = build_tree(vertices, triangles[order], exits, oriented=True)
            tree = tree._replace(order=order[tree.order])
        else:
            tree = tree_in_order(vertices, triangles, order, exits)
        state = np.append(shape.state, np.full(len(parents), shape.state[FRAME]))
        # What is no exit is never doubted again, although a depth search may find it in a body.
        state[STATE_SIZE:][~is_exit] = state[FRAME]
        state[BURIAL], state[SUSPECT], state[UNFITTED] = TRIMMED, 0.0, 0.0
        if (self._fates == UNRESOLVED).any():
            state[BURIAL], state[WALLED] = INCOMPLETE, 1.0
        return shape._replace(
            vertices=vertices,
            triangles=triangles,
            owners=np.append(shape.owners, shape.owners[parents]),
            welded=np.concatenate([shape.welded, pieces]),
            weights=np.append(shape.weights, np.zeros(len(parents), np.int64)),
            sides=np.append(shape.sides, shape.sides[parents]) * is_exit,
            exits=exits,
            state=state,
            tree=tree,
        )


def _along_its_length(shape: Shape) -> Floats:
    """The vertices on their principal axes, where aligned boxes fit the slivers of a shaft."""
    used = shape.vertices[shape.used[:: len(shape.used) // 1000 + 1]]
    offsets = used - used.mean(axis=0)
    axes = np.linalg.eigh(offsets.T @ offsets)[1]
    turned: Floats = np.einsum("ij,jk->ik", shape.vertices, axes * np.sign(np.linalg.det(axes)))
    return np.ascontiguousarray(turned)


@kernel
def _corners(shape: Shape, pieces: Floats) -> Floats:
    """(3k, 3), for rows as `trim` gives them."""
    corners = np.empty((3 * len(pieces), 3))
    for piece in range(len(pieces)):
        t = triangle_at(shape.vertices, shape.triangles, int64(pieces[piece, 0]))
        for corner in range(3):
            point = point_on(t, pieces[piece, 1 + 2 * corner], pieces[piece, 2 + 2 * corner])
            store(corners, 3 * piece + corner, 0, point)
    return corners


@kernel
def _exits_first(order: Indices, parents: Ints, is_exit: Flags) -> Indices:
    """The exits and then the rest, each in `order`, with pieces in their parents' places.

    The pieces of one parent are consecutive.
    """
    first_piece, result, listed = np.full(len(order), -1), np.empty(len(is_exit), np.uint32), 0
    for piece in range(len(parents) - 1, -1, -1):
        first_piece[parents[piece]] = piece
    for wanted in (True, False):
        for index in order:
            piece = first_piece[index]
            while wanted and 0 <= piece < len(parents) and parents[piece] == index:
                result[listed], listed, piece = len(order) + piece, listed + 1, piece + 1
            if is_exit[index] == wanted:
                result[listed], listed = index, listed + 1
    return result


@inner
def _is_touched(shape: Shape, patch: Ints, index: int, near: Indices, boxes: Floats) -> bool:
    """Whether any of the `near` triangles comes to this one, other than as its neighbour."""
    t, lift = triangle_at(shape.vertices, shape.triangles, index), touching_gap(shape)
    if is_degenerate(t):
        return True
    box, within, around = bounds_around(t), face_of(t, INSET * lift), face_of(t, -INSET * lift)
    for at in range(len(near)):
        if are_within(box, bounds_at(boxes, at), 2.0 * INSET * lift):
            other = near[at]
            adjoins = patch[index] == patch[other] and share_a_vertex(shape.welded, index, other)
            face, u = (
                within if adjoins else around,
                triangle_at(shape.vertices, shape.triangles, other),
            )
            if section_of(face, u, lift)[0] or section_of(face, u, -lift)[0]:
                return True
    return False


@kernel
def _mark_touched(shape: Shape, patch: Ints, leaves: Ints, touched: Flags) -> Ints:
    """Fill `touched` for the triangles of these leaves, and list them."""
    vertices, triangles, tree = shape.vertices, shape.triangles, shape.tree
    stack, near = np.empty(MAX_STACK, np.uint32), np.empty(len(triangles) + 1, np.uint32)
    boxes, reach = np.empty((len(triangles), 6)), 2.0 * INSET * touching_gap(shape)
    listed, made = np.full(MAX_LEAF * len(leaves), -1), 0
    for leaf in leaves:
        around = bounds_at(tree.bounds, leaf)
        count = triangles_near_box(vertices, triangles, tree, around, reach, stack, near)
        for at in range(count):
            low, high = bounds_around(triangle_at(vertices, triangles, near[at]))
            store(boxes, at, 0, low)
            store(boxes, at, 3, high)
        for index in tree.order[tree.nodes[leaf, START] : tree.nodes[leaf, END]]:
            touched[index] = _is_touched(shape, patch, int64(index), near[:count], boxes)
            listed[made], made = index, made + 1
    return listed[:made]


@kernel
def _alike(shape: Shape, neighbours: Ints, chosen: Ints, touched: Flags) -> Ints:
    """(k, 2): triangles that share an edge, and of which both must be exposed if one is."""
    pairs, count = np.full((3 * len(chosen), 2), -1), 0
    for a in chosen:
        for b in row(neighbours, a):
            if b < a or touched[a] or touched[b]:
                continue
            first = unit(area_normal(triangle_at(shape.vertices, shape.triangles, a)))
            second = unit(area_normal(triangle_at(shape.vertices, shape.triangles, b)))
            sense = np.sign(shape.sides[a] * shape.sides[b])
            pairs[count, 0], pairs[count, 1] = a, b
            count += sense != 0 and sense * dot(first, second) > _SHARP
    return pairs[:count]
