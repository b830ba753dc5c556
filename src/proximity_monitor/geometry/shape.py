"""A mesh as kernels see it, and the upkeep that follows its vertices as they move."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from proximity_monitor.compute.jit import inline, int64, kernel, uint64
from proximity_monitor.errors import ProximityError
from proximity_monitor.geometry.boxes import Box
from proximity_monitor.geometry.checks import MAX_COORDINATE, as_rows, bad_points
from proximity_monitor.geometry.extents import extent_of, extent_of_all
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.geometry.patches import Ints
from proximity_monitor.geometry.rays import OBLIQUE
from proximity_monitor.geometry.topology import (
    ENCLOSED,
    EXCLUDED,
    SHADOWED,
    Topology,
    analyse,
    bare,
    loop_area,
)
from proximity_monitor.geometry.tree import NO_TREE, Tree, build_tree, fitted_to, refit
from proximity_monitor.geometry.vectors import (
    UNTURNED,
    Vec,
    absolute,
    add,
    highest,
    most,
    norm,
    row,
    scale,
    squared_distance,
    sub,
)
from proximity_monitor.results import Floats, Indices, Kind

SIZE, REACH, CRACK, GIRTH, UNFITTED, EXITS, RAY, LOW, HIGH, STATE_SIZE = *range(7), 9, 12, 15
"""Entries of `Shape.state`: the diagonal of the bounds; the largest coordinate; see `Topology`;
what `refit` last gave, per size; 1 if the vertices moved since the boxes were fitted; see
`Topology`; and, in three entries each, the inside test's ray and the corners of the bounds."""

_REFUSED, _SAME, _MOVED, _TORN = range(4)

_LOOSE_TREE = 2.0
"""A tree is built again once deformation has made its boxes this much larger for the body."""


class Shape(NamedTuple):
    """The arrays of one body in its own frame. `Topology` describes those of the same name."""

    vertices: Floats
    triangles: Indices
    owners: Indices
    welded: Indices
    weights: Ints
    used: Indices
    seeds: Indices
    rim: Indices
    rule: int
    surface: int
    state: Floats
    tree: Tree
    """`NO_TREE` until a query needs one."""


@inline
def has_tree(shape: Shape) -> bool:
    return len(shape.tree.nodes) > 0


@inline
def has_openings(shape: Shape) -> bool:
    return shape.surface < len(shape.triangles)


@inline
def surface_node(shape: Shape) -> int:
    """The node of the tree that has the triangles to which distances are measured."""
    return int64(1 if has_openings(shape) else 0)


@inline
def sealed(shape: Shape, seal: bool) -> Shape:
    """With `seal`, the shape whose caps count as surface, so that its distance has no jumps."""
    return Shape(
        shape.vertices,
        shape.triangles,
        shape.owners,
        shape.welded,
        shape.weights,
        shape.used,
        shape.seeds,
        shape.rim,
        shape.rule,
        len(shape.triangles) if seal else shape.surface,
        shape.state,
        shape.tree,
    )


@inline
def from_within(shape: Shape) -> Shape:
    """The shape to which depths are measured."""
    return sealed(shape, shape.state[EXITS] > 0.0)


@inline
def ray_direction(shape: Shape) -> Vec:
    return (shape.state[RAY], shape.state[RAY + 1], shape.state[RAY + 2])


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
    return shape.rule == EXCLUDED or shape.rule == SHADOWED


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
def _measure(vertices: Floats, used: Indices, state: Floats) -> None:
    low, high = extent_of(vertices, used, int64(0), len(used))
    _note_extent(low, high, state)


@kernel
def _take(points: Floats, vertices: Floats, used: Indices, twins: Indices, state: Floats) -> int:
    """Check, compare and copy in one call, since a crowd makes hundreds of these in a cycle.

    `used` is empty if all vertices are.
    """
    low, high, finite = extent_of_all(points)
    if not (finite and most(highest(absolute(low), absolute(high))) <= MAX_COORDINATE):
        return _REFUSED
    given, held, same = points.reshape(-1), vertices.reshape(-1), 0
    while same < len(given) and given[uint64(same)] == held[uint64(same)]:
        same += 1
    if same == len(given):
        return _SAME
    for index in range(len(given)):
        held[index] = given[index]
    if len(used):
        low, high = extent_of(vertices, used, int64(0), len(used))
    _note_extent(low, high, state)
    state[UNFITTED] = 1.0
    for twin in range(twins.shape[1]):
        gap = squared_distance(row(vertices, twins[0, twin]), row(vertices, twins[1, twin]))
        if gap > state[CRACK] ** 2:
            return _TORN
    return _MOVED


@kernel
def moved_to(shape: Shape, vertices: Floats) -> Shape:
    """A shape that has a tree, as it would be with other vertices."""
    state, tree = shape.state.copy(), fitted_to(shape.tree, vertices)
    _measure(vertices, shape.used, state)
    state[UNFITTED] = 0.0
    return Shape(
        vertices,
        shape.triangles,
        shape.owners,
        shape.welded,
        shape.weights,
        shape.used,
        shape.seeds,
        shape.rim,
        shape.rule,
        shape.surface,
        state,
        tree,
    )


@kernel
def sketch(vertices: Floats, triangles: Indices, numbers: Indices, state: Floats) -> Shape:
    """A shape that is good for surface searches only, and that has no `seeds`, to say so.

    It keeps the arrays. `numbers` counts from 0 through the longer of the mesh's; `state` is zero.
    """
    owners, used = numbers[: len(triangles)], numbers[: len(vertices)]
    none, rim, weights = numbers[:0], triangles[:0], state[:0].view(np.int64)
    _measure(vertices, used, state)
    tree = Tree(rim, vertices[:0], vertices[:0], none, none, rim.view(np.uint8)[:0])
    rule, count = int64(ENCLOSED), len(triangles)
    return Shape(
        vertices, triangles, owners, triangles, weights, used, none, rim, rule, count, state, tree
    )


class Geometry:
    """Owns a `Shape`. `revision` changes whenever the surface does.

    The mesh is analysed only when the shape is first asked for, which for a body that is cut in
    every frame may be never.
    """

    def __init__(self, mesh: Mesh, rigid: bool, kind: Kind | None = None) -> None:
        """`kind`, if given, overrides the mesh's."""
        self.rigid = rigid
        self.revision = 0
        self.queried = False
        """Whether this connectivity has been queried before, and so may deserve a tree."""
        self.unanalysed: Mesh | None = mesh
        self.given_kind = kind or mesh._given_kind
        self.own_triangles = mesh._triangle_count
        """Those of the shape that are not caps."""
        self._first_girth = 0.0
        if rigid:  # These are shared through `_RIGID`, whose values must not hold their keys.
            self._analyse(mesh)

    @classmethod
    def bare(cls, mesh: Mesh) -> "Geometry":
        """A deforming body that is never analysed. See `topology.bare`."""
        geometry = cls(mesh, rigid=False, kind=Kind.SHEET)
        geometry.unanalysed = None
        geometry._adopt(mesh.vertices.copy(), bare(mesh.triangles.copy()))
        return geometry

    @property
    def shape(self) -> Shape:
        if self.unanalysed is not None:
            self._analyse(self.unanalysed)
        return self._shape

    @property
    def kind(self) -> Kind:
        if self.given_kind is None and self.unanalysed is not None:
            self._analyse(self.unanalysed)
        return self.given_kind or self._topology.kind

    def _analyse(self, mesh: Mesh) -> None:
        vertices = mesh.vertices.copy()
        self.unanalysed = None
        if self.given_kind is mesh.given_kind:
            self._adopt(vertices, mesh._topology)
        else:
            self._adopt(vertices, analyse(vertices, mesh.triangles.copy(), self.given_kind))

    def _adopt(self, vertices: Floats, topology: Topology) -> None:
        self._topology = topology
        state = np.zeros(STATE_SIZE)
        state[CRACK], state[EXITS], state[RAY:LOW] = topology.crack, topology.exits, OBLIQUE
        _measure(vertices, topology.used, state)
        self._shape = Shape(
            vertices,
            topology.triangles,
            topology.owners,
            topology.welded,
            topology.weights,
            topology.used,
            topology.seeds,
            topology.rim,
            topology.rule,
            topology.surface,
            state,
            NO_TREE,
        )
        used = topology.used if len(topology.used) < len(vertices) else NO_TREE.order
        self._held = vertices, used, topology.twins, state
        """What `_take` needs. A crowd's shapes are too many to stay in the processor's cache."""
        self._needs_upkeep = topology.rule == SHADOWED
        """Whether it has a front or a tree, which must follow the vertices."""
        if topology.rule == SHADOWED:
            self._face_front()

    def _face_front(self) -> None:
        front = loop_area(self._shape.vertices, self._shape.rim[:, :2])
        length = np.linalg.norm(front)
        self._shape.state[RAY:LOW] = front / length if length > 0 else OBLIQUE

    def move(self, vertices: ArrayLike) -> bool:
        """Take new vertices, and say whether they differ. Bad ones change nothing."""
        if self.unanalysed is not None:
            self._analyse(self.unanalysed)
        points, (held, used, twins, state) = as_rows(vertices, "vertices"), self._held
        if len(points) != len(held):
            raise ProximityError(
                f"wrong vertex count: got {len(points)}, but its mesh has "
                f"{len(held)}; send a new mesh when connectivity changes"
            )
        outcome = _take(points, held, used, twins, state)
        if outcome == _REFUSED:
            raise bad_points(points, "vertices")
        if outcome == _SAME:
            return False
        self.revision += 1
        if outcome == _TORN:
            # Vertices that were one have parted, so the holes are no longer the same.
            own = self._topology.triangles[: self.own_triangles]
            self._adopt(held, analyse(held, own, self.kind))
        elif self._needs_upkeep:
            self._keep_up()
        return True

    def _keep_up(self) -> None:
        shape = self._shape
        if shape.rule == SHADOWED:
            self._face_front()
        if shape.tree is not NO_TREE and shape.state[GIRTH] > _LOOSE_TREE * self._first_girth:
            self._shape = shape._replace(tree=NO_TREE)

    def with_tree(self) -> Shape:
        """The shape, after building its tree if it has none."""
        shape = self.shape
        if shape.tree is NO_TREE:
            tree = build_tree(shape.vertices, shape.triangles, shape.surface, oriented=self.rigid)
            shape.state[UNFITTED] = 0.0
            if not self.rigid and shape.state[SIZE]:
                self._first_girth = refit(tree, shape.vertices) / shape.state[SIZE]
                shape.state[GIRTH] = self._first_girth
            self._shape, self._needs_upkeep = shape._replace(tree=tree), True
        return self.shape


_RIGID: WeakKeyDictionary[Mesh, Geometry] = WeakKeyDictionary()


def rigid_geometry(mesh: Mesh) -> Geometry:
    """The geometry of `mesh` as it is. Meshes never change, so all their users share one."""
    geometry = _RIGID.get(mesh)
    if geometry is None:
        geometry = _RIGID[mesh] = Geometry(mesh, rigid=True)
    return geometry
