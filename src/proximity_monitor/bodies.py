"""Named bodies, their updates, and snapshots of them."""

import dataclasses
import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from proximity_monitor.arguments import Pair, as_pairs
from proximity_monitor.ccd.between import State
from proximity_monitor.distance.solver import Plan, Solver
from proximity_monitor.errors import ProximityError, naming, unknown_name
from proximity_monitor.field.distance_field import DistanceField
from proximity_monitor.field.surface import Surface
from proximity_monitor.geometry.body_geometry import Geometry, rigid_geometry
from proximity_monitor.geometry.checks import as_pose
from proximity_monitor.geometry.mesh import Mesh, check_mesh
from proximity_monitor.geometry.shape import HIGH, LOW, REACH
from proximity_monitor.limits import MAX_BODIES, check_limit
from proximity_monitor.results import (
    Floats,
    Kind,
)

_KEPT_PLANS = 16


@dataclass(slots=True)
class _Body:
    slot: int
    mesh: Mesh
    """As last given. A deforming body's vertices may have moved since."""
    geometry: Geometry
    pose: Floats
    field: DistanceField | None = None
    surface: Surface | None = None
    kept: State | None = None
    """Its `state`, until it changes."""
    vertices: Floats | None = None
    """A copy of the vertices, until they move."""
    serial: int = dataclasses.field(default_factory=itertools.count().__next__)
    """Tells it from an earlier body of the same name."""

    def state(self) -> State:
        if self.kept is None:
            shape = self.geometry.shape
            if self.vertices is None:
                self.vertices = shape.vertices if self.geometry.rigid else shape.vertices.copy()
            bounds = shape.state[LOW : HIGH + 3].reshape(2, 3).copy()
            radius = math.sqrt(3) * float(shape.state[REACH])
            self.kept = State(
                self.geometry, self.geometry.material, self.vertices, self.pose, bounds, radius
            )
        return self.kept


class Snapshot:
    """Where a scene's bodies were, and in what shape. See `Scene.impacts`."""

    def __init__(self, bodies: "Bodies", states: dict[int, State]) -> None:
        self._bodies, self._states = bodies, states


class Bodies:
    """The part of a `Scene` that holds and changes its bodies."""

    def __init__(self) -> None:
        self._bodies: dict[str, _Body] = {}
        self._names: dict[int, str] = {}
        """By slot, in the order of `_bodies`."""
        self._free_slots: list[int] = []
        self._solver = Solver()
        self._plans: dict[tuple[Pair, ...], Plan] = {}

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and name in self._bodies

    def __iter__(self) -> Iterator[str]:
        return iter(self._bodies)

    def _body(self, name: str) -> _Body:
        try:
            return self._bodies[name]
        except (KeyError, TypeError):
            raise unknown_name("body", name, self._bodies) from None

    def kind(self, name: str) -> Kind:
        return self._body(name).geometry.kind

    def add(
        self, name: str, mesh: Mesh, rigid: bool = False, pose: ArrayLike | None = None
    ) -> None:
        """`pose` places the mesh's frame in the world, for rigid and deforming bodies alike."""
        with naming(f"body {name!r}"):
            if not isinstance(name, str):
                raise ProximityError("a name must be text")
            if name in self._bodies:
                raise ProximityError("it is already in the scene; update or remove it")
            check_limit(len(self._bodies) + 1, MAX_BODIES, "bodies")
            check_mesh(mesh)
            placed = np.eye(4) if pose is None else as_pose(pose)
            geometry = rigid_geometry(mesh) if rigid else Geometry(mesh, rigid=False)
        slot = self._free_slots.pop() if self._free_slots else len(self._bodies)
        self._bodies[name], self._names[slot] = _Body(slot, mesh, geometry, placed), name
        self._solver.place(slot, geometry, placed)

    def update(
        self,
        name: str,
        pose: ArrayLike | None = None,
        vertices: ArrayLike | None = None,
        mesh: Mesh | None = None,
    ) -> None:
        """Move a body, deform it, or give it new connectivity.

        A new mesh that states no kind is judged afresh, unless the body has had an inside.
        """
        body = self._body(name)
        geometry = body.geometry
        try:
            placed = body.pose if pose is None else as_pose(pose)
            if mesh is not None:
                geometry = _replacement(geometry, mesh)
            if vertices is not None and geometry.rigid:
                raise ProximityError("it is rigid, so it takes a pose or a mesh, not vertices")
            deformed = vertices is not None and geometry.move(vertices)
        except ProximityError as error:  # `naming` would cost as much as the update itself.
            raise ProximityError(f"body {name!r}: {error}") from None
        if mesh is not None and geometry is not body.geometry:
            body.mesh, body.field, body.surface = mesh, None, None
        elif not deformed and (pose is None or placed.tobytes() == body.pose.tobytes()):
            return
        if deformed or geometry is not body.geometry:
            body.vertices = None
        body.geometry, body.pose, body.kept = geometry, placed, None
        self._solver.place(body.slot, geometry, None if pose is None else placed)

    def remove(self, name: str) -> None:
        slot = self._body(name).slot
        self._free_slots.append(slot)
        self._solver.remove(slot)
        del self._bodies[name], self._names[slot]
        self._plans.clear()

    def set_field(self, name: str, field: DistanceField) -> None:
        """Give a rigid body the field that `wrenches` uses, until its mesh changes."""
        body = self._body(name)
        if not isinstance(field, DistanceField):
            raise ProximityError(f"body {name!r}: expected a DistanceField, not {field!r}")
        same = field.mesh is body.mesh or (
            np.array_equal(field.mesh.vertices, body.mesh.vertices)
            and np.array_equal(field.mesh.triangles, body.mesh.triangles)
        )
        if not (body.geometry.rigid and same):
            raise ProximityError(f"body {name!r}: a field must be of a rigid body's own mesh")
        _ = field._skin  # Made now, so that the first contact does not wait for it.
        body.field = field

    def snapshot(self) -> Snapshot:
        """The scene as it is now. Only vertices that moved since the last snapshot are copied."""
        return Snapshot(self, {body.serial: body.state() for body in self._bodies.values()})

    def _states(self, name: str, since: Snapshot) -> tuple[State, State]:
        """Then and now. A body that came later has held still."""
        self._check_snapshot(since)
        body = self._body(name)
        return since._states.get(body.serial, body.state()), body.state()

    def _check_snapshot(self, since: Snapshot) -> None:
        if not isinstance(since, Snapshot) or since._bodies is not self:
            raise ProximityError("since must be a snapshot() of this scene")

    def _slots(self, pairs: Iterable[Pair]) -> list[tuple[int, int]]:
        for a, b in pairs:
            if a == b:
                raise ProximityError(f"body {a!r} cannot be paired with itself")
        return [(self._body(a).slot, self._body(b).slot) for a, b in pairs]

    def _plan(self, pairs: Iterable[Pair], options: tuple[str, str]) -> Plan:
        names = as_pairs(pairs)
        key = (*names, options)
        plan = self._plans.get(key)
        if plan is None:
            plan = Plan(self._slots(names), names)
            if len(self._plans) >= _KEPT_PLANS:
                del self._plans[next(iter(self._plans))]
            self._plans[key] = plan
        return plan


def _replacement(old: Geometry, mesh: Mesh) -> Geometry:
    check_mesh(mesh)
    kind = mesh._given_kind or (None if old.kind is Kind.SHEET else old.kind)
    if old.rigid and kind in (None, mesh.kind):
        return rigid_geometry(mesh)
    return Geometry(mesh, old.rigid, kind)
