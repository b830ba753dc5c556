"""Keeps a body's `Shape` in step with its vertices as they move."""

from contextlib import nullcontext
from threading import Lock
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from proximity_monitor.errors import ProximityError
from proximity_monitor.geometry.checks import as_rows, bad_points
from proximity_monitor.geometry.exposure import first_buried
from proximity_monitor.geometry.material.analysis import Material, analyse, bare, stays_solid
from proximity_monitor.geometry.material.trimming import Trimming
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.geometry.shape import (
    CRACK,
    FRAME,
    GIRTH,
    REFUSED,
    SAME,
    SIZE,
    STATE_SIZE,
    UNFITTED,
    WALLED,
    Shape,
    measure,
    take_vertices,
)
from proximity_monitor.geometry.tree import NO_TREE, build_tree, fitted_to, refit
from proximity_monitor.results import Floats, Indices, Kind

_LOOSE_TREE = 2.0
"""A tree is built again once deformation has made its boxes this much larger for the body."""
_TRIMMING = Lock()
"""A rigid geometry is shared by every scene that has its mesh, on any thread."""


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
        """Those of the shape that are not caps or skirts."""
        self._first_girth = 0.0
        if rigid:  # These are shared through `_RIGID`, whose values must not hold their keys.
            self._analyse(mesh)

    @classmethod
    def of(cls, material: Material, vertices: Floats) -> "Geometry":
        """A deforming body whose material is known."""
        geometry = cls(Mesh(vertices, material.own()), rigid=False, kind=material.kind)
        geometry._begin(material, vertices.copy())
        return geometry

    @classmethod
    def bare(cls, mesh: Mesh) -> "Geometry":
        """A deforming body that is never analysed. See `analysis.bare`."""
        geometry = cls(mesh, rigid=False, kind=Kind.SHEET)
        geometry._begin(bare(len(mesh.vertices), mesh.triangles.copy()), mesh.vertices.copy())
        return geometry

    @property
    def shape(self) -> Shape:
        """The closed surface of every part, buried or not."""
        if self.unanalysed is not None:
            self._analyse(self.unanalysed)
        return self._shape

    @property
    def measured(self) -> Shape:
        """`shape`, with the buried faces that have been met in this frame taken from its exits."""
        if self.unanalysed is not None:
            self._analyse(self.unanalysed)
        return self._measured

    @property
    def material(self) -> Material:
        if self.unanalysed is not None:
            self._analyse(self.unanalysed)
        return self._material

    @property
    def kind(self) -> Kind:
        return self.given_kind or self.material.kind

    def _analyse(self, mesh: Mesh) -> None:
        vertices = mesh.vertices.copy()
        if self.given_kind is mesh.given_kind:
            self._begin(mesh._material, vertices)
        else:
            self._begin(analyse(vertices, mesh.triangles.copy(), self.given_kind), vertices)

    def _begin(self, material: Material, vertices: Floats) -> None:
        self.unanalysed, self._first = None, material
        """Every frame is tried against this first, so that a bad one leaves no trace."""
        self._adopt(material, vertices)

    def _adopt(self, material: Material, own_vertices: Floats) -> None:
        self._material, vertices = material, material.extended(own_vertices)
        state = np.zeros(STATE_SIZE + len(material.triangles))
        state[FRAME], state[WALLED] = 1.0, material.skirt is not None
        state[CRACK] = material.closure.hairline if material.closure else 0.0
        measure(vertices, material.used, state)
        self._shape = self._measured = Shape(
            vertices,
            material.triangles,
            material.owners,
            material.welded,
            material.weights,
            material.sides,
            material.used,
            material.seeds,
            material.rule,
            material.exits,
            state,
            NO_TREE,
        )
        used = material.used if len(material.used) < len(vertices) else NO_TREE.order
        self._held = vertices[: material.own_vertices], used[used < material.own_vertices], state
        """What `take_vertices` needs. A crowd's shapes are too many for the processor's cache."""
        self._trimming: Trimming | None = None
        self._needs_upkeep = material.closure is not None
        """Whether it has repairs or a tree, which must follow the vertices."""

    def move(self, vertices: ArrayLike) -> bool:
        """Take new vertices, and say whether they differ. Bad ones change nothing."""
        if self.unanalysed is not None:
            self._analyse(self.unanalysed)
        points, (held, used, state) = as_rows(vertices, "vertices"), self._held
        if len(points) != len(held):
            raise ProximityError(
                f"wrong vertex count: got {len(points)}, but its mesh has "
                f"{len(held)}; send a new mesh when connectivity changes"
            )
        outcome = take_vertices(points, held, used, state)
        if outcome == REFUSED:
            raise bad_points(points, "vertices")
        if outcome == SAME:
            return False
        self.revision += 1
        if self._needs_upkeep:
            self._keep_up(held)
        return True

    def _keep_up(self, vertices: Floats) -> None:
        shape = self._shape
        if self._first.closure is not None and (material := self._judge(vertices)) is not None:
            self._adopt(material, vertices.copy())
            return
        if len(vertices) < len(shape.vertices):
            shape.vertices[len(vertices) :] = self._material.extended(vertices)[len(vertices) :]
            measure(shape.vertices, shape.used, shape.state)
        if shape.tree is not NO_TREE and shape.state[GIRTH] > _LOOSE_TREE * self._first_girth:
            self._shape = shape._replace(tree=NO_TREE)
        self._measured, self._trimming = self._shape, None

    def _judge(self, vertices: Floats) -> Material | None:
        """The material for these vertices, or None if it is the present one."""
        first, last = self._first, self._material
        material = first.at(vertices, last) or (last.at(vertices) if last is not first else None)
        if material is None:
            kind = self.given_kind or (Kind.SOLID if first.kind is Kind.SOLID else None)
            material = analyse(vertices, first.own(), kind)
            if first.kind is Kind.SHEET and stays_solid(material, first):
                self._first = material
        return None if material is last else material

    def with_tree(self) -> Shape:
        """The shape, after building its tree if it has none."""
        shape = self.shape
        if shape.tree is NO_TREE:
            ready = None if self.rigid or self._first_girth else self._material.tree
            if ready is None:
                tree = build_tree(shape.vertices, shape.triangles, shape.exits, self.rigid)
            else:
                tree = fitted_to(ready, shape.vertices)
            shape.state[UNFITTED] = 0.0
            if not self.rigid and shape.state[SIZE]:
                self._first_girth = refit(tree, shape.vertices) / shape.state[SIZE]
                shape.state[GIRTH] = self._first_girth
            self._shape = self._measured = shape._replace(tree=tree)
            self._needs_upkeep = True
        return self._shape

    def outer(self) -> Shape:
        """The shape whose exits are just the outside of the union of the parts. It has a tree."""
        return self.trim_around(None)

    def trim_around(self, triangle: int | None) -> Shape:
        """Trim the buried faces around a triangle, or with none everywhere. Gives `measured`.

        A rigid body is trimmed once and for all.
        """
        with _TRIMMING if self.rigid else nullcontext():
            shape = self.with_tree()
            if self._trimming is None:
                self._trimming = Trimming(shape, self._material, self.rigid)
            last, self._measured = (
                self._measured,
                self._trimming.extend(None if self.rigid else triangle),
            )
            self.revision += self._measured is not last
            return self._measured

    def uncover(self, triangles: Indices) -> bool:
        """Trim around the first of these triangles that may be buried, and say if there is one."""
        self.with_tree()
        suspect = first_buried(self._measured, triangles)
        if suspect >= 0:
            self.trim_around(suspect)
        return suspect >= 0


_RIGID: WeakKeyDictionary[Mesh, Geometry] = WeakKeyDictionary()


def rigid_geometry(mesh: Mesh) -> Geometry:
    """The geometry of `mesh` as it is. Meshes never change, so all their users share one."""
    geometry = _RIGID.get(mesh)
    if geometry is None:
        geometry = _RIGID[mesh] = Geometry(mesh, rigid=True)
    return geometry
