"""Named bodies, and the queries over them."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike, NDArray

from proximity_monitor.arguments import Pair, as_limit, as_limits, as_pairs, check_options
from proximity_monitor.distance.solver import Plan, Solver
from proximity_monitor.errors import ProximityError, naming, unknown_name
from proximity_monitor.field.contact import no_wrench
from proximity_monitor.field.distance_field import DistanceField
from proximity_monitor.field.surface import Surface
from proximity_monitor.geometry.checks import as_pose
from proximity_monitor.geometry.mesh import Mesh, check_mesh
from proximity_monitor.geometry.shape import Geometry, rigid_geometry
from proximity_monitor.nbody.contacts import contacts
from proximity_monitor.nbody.couple import Couple, inverted
from proximity_monitor.nbody.crossings import find_crossings
from proximity_monitor.nbody.pipeline import Crowd, solve_pairs, within_one_body
from proximity_monitor.nbody.separation import penetrations
from proximity_monitor.penalty import PenaltyLaw
from proximity_monitor.results import (
    Floats,
    Kind,
    PenaltyWrench,
    Penetration,
    Proximity,
    SelfProximity,
    Statistics,
)

_KEPT_PLANS = 16


@dataclass
class _Body:
    slot: int
    mesh: Mesh
    """As last given. A deforming body's vertices may have moved since."""
    geometry: Geometry
    pose: Floats
    field: DistanceField | None = None
    surface: Surface | None = None


class Scene:
    """Rigid and deforming bodies. A refused change leaves the scene as it was.

    Use a scene from one thread at a time.
    """

    def __init__(self) -> None:
        self._bodies: dict[str, _Body] = {}
        self._free_slots: list[int] = []
        self._solver = Solver()
        self._crowd = Crowd(self._solver)
        self._statistics = Statistics()
        self._plans: dict[tuple[Pair, ...], Plan] = {}

    def __contains__(self, name: object) -> bool:
        return name in self._bodies

    def __iter__(self) -> Iterator[str]:
        return iter(self._bodies)

    @property
    def statistics(self) -> Statistics:
        """What the last query ran, and how much it had to test."""
        return self._statistics

    def _body(self, name: str) -> _Body:
        if not isinstance(name, str) or name not in self._bodies:
            raise unknown_name("body", name, self._bodies)
        return self._bodies[name]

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
            check_mesh(mesh)
            placed = np.eye(4) if pose is None else as_pose(pose)
            geometry = rigid_geometry(mesh) if rigid else Geometry(mesh, rigid=False)
        slot = self._free_slots.pop() if self._free_slots else len(self._bodies)
        self._bodies[name] = _Body(slot, mesh, geometry, placed)
        self._solver.place(slot, geometry, placed)

    def update(
        self,
        name: str,
        pose: ArrayLike | None = None,
        vertices: ArrayLike | None = None,
        mesh: Mesh | None = None,
    ) -> None:
        """Move a body, deform it, or give it new connectivity.

        It keeps its kind, unless the new mesh states one.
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
        body.geometry, body.pose = geometry, placed
        self._solver.place(body.slot, geometry, None if pose is None else placed)

    def remove(self, name: str) -> None:
        slot = self._body(name).slot
        self._free_slots.append(slot)
        self._solver.remove(slot)
        del self._bodies[name]
        self._plans.clear()

    def set_field(self, name: str, field: DistanceField) -> None:
        """Give a rigid body the field that `wrenches` uses, until its mesh changes."""
        body = self._body(name)
        same = field.mesh is body.mesh or (
            np.array_equal(field.mesh.vertices, body.mesh.vertices)
            and np.array_equal(field.mesh.triangles, body.mesh.triangles)
        )
        if not (body.geometry.rigid and same):
            raise ProximityError(f"body {name!r}: a field must be of a rigid body's own mesh")
        body.field = field

    def distances(
        self,
        pairs: Iterable[Pair],
        within: float | Sequence[float] | Floats = math.inf,
        method: str = "auto",
        culling: str = "auto",
        device: str = "auto",
        *,
        always_nearest: bool = False,
        drop_beyond: bool = False,
    ) -> list[Proximity]:
        """One `Proximity` for each pair, in order.

        Pairs farther apart than `within`, which may differ by pair, get only a lower bound.
        With `always_nearest`, the nearest pair of each second body is exact however far it is.
        With `drop_beyond`, the pairs that have only a bound are left out.
        """
        check_options(method, culling, device)
        plan = self._plan(pairs, (method, culling))
        limits = as_limits(within, len(plan.names))
        if not plan.names:
            self._statistics = Statistics()
            return []
        query = plan.query(limits, method, always_nearest)
        self._statistics = solve_pairs(self._solver, plan, query, culling, device)
        return plan.results(query, drop_beyond)

    def nearest(
        self,
        culling: str = "auto",
        method: str = "auto",
        device: str = "auto",
        *,
        within: float = math.inf,
        ignore: Iterable[Pair] = (),
    ) -> dict[str, Proximity]:
        """Each body, as body a, and the one at the least signed distance from it.

        Pairs in `ignore` do not count, in either order. A body with none `within` is left out.
        """
        check_options(method, culling, device)
        names = {body.slot: name for name, body in self._bodies.items()}
        ignored, limit = self._slots(as_pairs(ignore)), as_limit(within)
        found, self._statistics = self._crowd.nearest(
            names, ignored, limit, method, culling, device
        )
        return {near.body_a: near for near in found}

    def self_proximity(
        self, name: str, within: float = math.inf, culling: str = "auto", device: str = "auto"
    ) -> SelfProximity:
        """For each triangle of a body, the nearest that shares no vertex with it."""
        check_options("auto", culling, device)
        body = self._body(name)
        found, self._statistics = within_one_body(
            self._solver, body.slot, body.geometry, as_limit(within), culling, device
        )
        return found

    def self_distances(
        self, name: str, within: float = math.inf, culling: str = "auto", device: str = "auto"
    ) -> Floats:
        """The `distances` of `self_proximity`: (m,), infinite past `within`."""
        return self.self_proximity(name, within, culling, device).distances

    def intersections(self, a: str, b: str | None = None) -> NDArray[np.int64]:
        """(k, 2), sorted: each triangle of `a` and of `b` that touch or cross.

        With no `b`, those of `a` itself that share no vertex, the lower first.
        """
        couple = self._couple(a, b)
        rows = find_crossings(couple.a, couple.b, couple.a_to_b, couple.own, couple.error).triangles
        real = rows < [self._bodies[name].geometry.own_triangles for name in couple.names]
        rows = rows[real.all(axis=1)]
        return np.unique(np.sort(rows, axis=1) if couple.own else rows, axis=0)

    def penetrations(self, a: str, b: str | None = None) -> list[Penetration]:
        """The regions in which `a` overlaps `b`, or with no `b` itself, deepest first."""
        return penetrations(self._couple(a, b))

    def contacts(
        self,
        a: str,
        b: str,
        within: float = math.inf,
        count: int = 6,
        *,
        closest: Proximity | None = None,
    ) -> list[Proximity]:
        """Up to `count` contacts within `within`, in distinct regions, the closest first.

        Pass the pair's `closest`, from `distances` on the scene as it is, to save finding it again.
        """
        if not isinstance(count, Integral) or count < 1:
            raise ProximityError(f"count must be a whole number of at least 1, not {count!r}")
        limit = as_limit(within)
        closest = closest or self.distances([(a, b)], limit)[0]
        if closest.distance > limit:
            return []
        return contacts(self._couple(a, b), closest, limit, count, self._solver.scratch)

    def _couple(self, name_a: str, name_b: str | None) -> Couple:
        names = name_a, name_a if name_b is None else name_b
        a, b = map(self._body, names)
        self._solver.plant(a.slot)
        self._solver.plant(b.slot)
        a_to_b = np.eye(4) if a is b else inverted(b.pose) @ a.pose
        return Couple(a.geometry.shape, b.geometry.shape, a_to_b, b.pose, names)

    def wrenches(
        self,
        pairs: Iterable[Pair],
        laws: PenaltyLaw | Sequence[PenaltyLaw],
        within: float | Sequence[float] | Floats = math.inf,
        method: str = "auto",
        *,
        always_nearest: bool = False,
        drop_beyond: bool = False,
    ) -> list[PenaltyWrench]:
        """What the first body of each pair feels from the second. See `distances` and `set_field`.

        A body with no field feels nothing, and its wrench is unreliable while it is in contact.
        """
        pairs = as_pairs(pairs)
        laws = [laws] * len(pairs) if isinstance(laws, PenaltyLaw) else laws
        if len(laws) != len(pairs) or not all(isinstance(law, PenaltyLaw) for law in laws):
            raise ProximityError(f"expected one PenaltyLaw, or one for each of {len(pairs)} pairs")
        limits = np.maximum(as_limits(within, len(pairs)), [law.margin for law in laws])
        found = self.distances(
            pairs, limits, method, always_nearest=always_nearest, drop_beyond=drop_beyond
        )
        if drop_beyond:
            laws = [laws[pairs.index((near.body_a, near.body_b))] for near in found]
        return [self._wrench(closest, law) for closest, law in zip(found, laws, strict=True)]

    def _wrench(self, closest: Proximity, law: PenaltyLaw) -> PenaltyWrench:
        tool, tissue = self._bodies[closest.body_a], self._bodies[closest.body_b]
        if tool.field is None or closest.distance > law.margin:
            return no_wrench(tool.pose, closest, reliable=closest.distance > law.margin)
        tissue.surface = tissue.surface or Surface(tissue.geometry)
        with naming(f"body {closest.body_a!r}"):
            return tool.field._wrench(tool.pose, tissue.surface, tissue.pose, law, closest)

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


def distance(a: Mesh, b: Mesh, method: str = "auto") -> Proximity:
    """The signed distance between two meshes in one frame, named "a" and "b" in the result."""
    scene = Scene()
    scene.add("a", a, rigid=True)
    scene.add("b", b, rigid=True)
    return scene.distances([("a", "b")], method=method)[0]


def _replacement(old: Geometry, mesh: Mesh) -> Geometry:
    check_mesh(mesh)
    kind = mesh.given_kind or old.kind
    if old.rigid and mesh.kind is kind:
        return rigid_geometry(mesh)
    return Geometry(mesh, old.rigid, kind)
