"""The queries over a set of bodies."""

import math
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike, NDArray

from proximity_monitor.arguments import Pair, as_limit, as_limits, as_pairs, check_options
from proximity_monitor.bodies import Bodies, Snapshot
from proximity_monitor.ccd.between import Step, pairs_in_reach, sweep_pairs
from proximity_monitor.ccd.self_collision import sweep_itself
from proximity_monitor.distance.solver import Plan
from proximity_monitor.errors import ProximityError, check_choice
from proximity_monitor.field.between import Forces, Trails
from proximity_monitor.field.contact import REACH, PreparedContact
from proximity_monitor.field.prepare import Depth
from proximity_monitor.geometry.checks import as_length
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.geometry.poses import inverted
from proximity_monitor.nbody.contacts import contacts
from proximity_monitor.nbody.couple import Couple
from proximity_monitor.nbody.crossings import find_crossings
from proximity_monitor.nbody.pipeline import Crowd, solve_pairs, within_one_body
from proximity_monitor.nbody.separation import penetrations
from proximity_monitor.penalty import PenaltyLaw
from proximity_monitor.results import (
    SELF_CULLINGS,
    Floats,
    Impact,
    PenaltyWrench,
    Penetration,
    Proximity,
    SelfImpacts,
    SelfProximity,
    Statistics,
    Status,
)


class Scene(Bodies):
    """Rigid and deforming bodies. A refused change leaves the scene as it was.

    Use a scene from one thread at a time.
    """

    def __init__(self) -> None:
        super().__init__()
        self._trails: Trails = {}
        self._crowd = Crowd(self._solver)
        self._statistics = Statistics()

    @property
    def statistics(self) -> Statistics:
        """What the last query ran, and how much it had to test."""
        return self._statistics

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
        return self._distances(pairs, within, method, culling, device, always_nearest, drop_beyond)[
            1
        ]

    def _distances(
        self,
        pairs: Iterable[Pair],
        within: float | Sequence[float] | Floats,
        method: str,
        culling: str,
        device: str,
        always_nearest: bool,
        drop_beyond: bool,
    ) -> tuple[NDArray[np.int64], list[Proximity]]:
        """Also each result's row in `pairs`."""
        check_options(method, culling, device)
        plan = self._plan(pairs, (method, culling))
        limits = as_limits(within, len(plan.names))
        if not plan.names:
            self._statistics = Statistics()
            return np.empty(0, np.int64), []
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
        ignored, limit = self._slots(as_pairs(ignore)), as_limit(within)
        found, self._statistics = self._crowd.nearest(
            self._names, ignored, limit, method, culling, device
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
        if closest is not None and not (
            isinstance(closest, Proximity) and (closest.body_a, closest.body_b) == (a, b)
        ):
            raise ProximityError(f"closest must be the Proximity of {a!r} and {b!r}")
        if closest is None or closest.status is Status.BEYOND:
            closest = self.distances([(a, b)], limit)[0]
        if closest.distance > limit:
            return []
        return contacts(self._couple(a, b), closest, limit, count, self._solver.scratch)

    def _couple(self, name_a: str, name_b: str | None) -> Couple:
        names = name_a, name_a if name_b is None else name_b
        a, b = map(self._body, names)
        self._solver.plant(a.slot)
        self._solver.plant(b.slot)
        a_to_b = np.eye(4) if a is b else inverted(b.pose) @ a.pose
        measured = a.geometry.measured, b.geometry.measured
        return Couple(a.geometry.shape, b.geometry.shape, a_to_b, b.pose, names, measured)

    def impacts(
        self,
        since: Snapshot,
        pairs: Iterable[Pair] | None = None,
        culling: str = "auto",
        device: str = "auto",
        *,
        min_separation: float | Sequence[float] | Floats = 0.0,
        growth: Mapping[str, float] | None = None,
    ) -> list[Impact]:
        """The first contact of each pair on the way from a snapshot to now, earliest first.

        Poses move by screw motion, and vertices in straight lines. All pairs count, unless `pairs`
        lists some; `min_separation` may then differ by pair. A body whose connectivity changed
        is swept as both meshes, each grown by its entry in `growth`.
        """
        check_options("auto", culling, device)
        self._check_snapshot(since)
        if not isinstance(growth, Mapping | None):
            raise ProximityError(f"growth must map names to lengths, not be {growth!r}")
        grown = {
            self._body(name).slot: as_length(by, "growth") for name, by in (growth or {}).items()
        }
        names = self._names
        plan = None if pairs is None else self._plan(pairs, ("sweep", culling))
        states = {
            slot: self._states(names[slot], since) for slot in (plan.slots if plan else names)
        }
        self._statistics = Statistics()
        if not states:
            return []
        step = Step(states, grown)
        if plan is None:
            separation = as_length(min_separation, "min_separation")
            slots = pairs_in_reach(self._solver, step, names, separation)
            plan = Plan(slots, [(names[a], names[b]) for a, b in slots])
        separations = as_limits(min_separation, len(plan.names), "min_separation")
        for extreme in (separations.min(initial=0.0), separations.max(initial=0.0)):
            as_length(float(extreme), "min_separation")
        found, self._statistics = sweep_pairs(
            self._solver, plan, step, separations, culling, device
        )
        return found

    def self_impacts(
        self,
        name: str,
        since: Snapshot,
        culling: str = "auto",
        device: str = "auto",
        *,
        min_separation: float = 0.0,
        first_only: bool = False,
    ) -> SelfImpacts:
        """As `proximity_monitor.self_impacts`, for a body on its way from a snapshot to now."""
        check_choice("culling", culling, SELF_CULLINGS)
        check_options("auto", "auto", device)
        before, now = self._states(name, since)
        if not now.continues(before):
            raise ProximityError(
                f"body {name!r}: its connectivity changed since the snapshot, so its vertices "
                "have no paths; start from a later snapshot"
            )
        separation = as_length(min_separation, "min_separation")
        found, self._statistics = sweep_itself(
            now.geometry,
            before.vertices_of(now.material),
            separation,
            bool(first_only),
            culling,
            device,
            wait_for_colours=False,
        )
        return found

    def wrenches(
        self,
        pairs: Iterable[Pair],
        laws: PenaltyLaw | Sequence[PenaltyLaw],
        within: float | Sequence[float] | Floats = math.inf,
        method: str = "auto",
        *,
        always_nearest: bool = False,
        drop_beyond: bool = False,
        twists: Mapping[str, ArrayLike] | None = None,
        velocities: Mapping[str, ArrayLike] | None = None,
        depths: Mapping[str, Depth] | None = None,
    ) -> list[PenaltyWrench]:
        """What the first body of each pair feels from the second. See `distances` and `set_field`.

        Either may have the field. With neither, the wrench is zero, and unreliable in contact.
        `twists`, `velocities` and `depths` give bodies by name what `DistanceField.wrench` takes.
        Twists are in world axes, and the other two in the body's own frame. A contact remembers
        its way in for as long as each call finds it.
        """
        forces = Forces(self._body, twists, velocities, depths, self._trails)
        found = self._near(pairs, laws, within, method, 0.0, always_nearest, drop_beyond)
        wrenches = [forces.wrench(closest, law) for closest, law in found]
        self._trails = forces.trails
        return wrenches

    def _prepare_contacts(
        self,
        pairs: Iterable[Pair],
        laws: PenaltyLaw | Sequence[PenaltyLaw],
        within: float | Sequence[float] | Floats = math.inf,
        method: str = "auto",
        *,
        reach: float = REACH,
        always_nearest: bool = False,
        drop_beyond: bool = False,
        twists: Mapping[str, ArrayLike] | None = None,
        velocities: Mapping[str, ArrayLike] | None = None,
        depths: Mapping[str, Depth] | None = None,
    ) -> list[PreparedContact]:
        """The slow half of `wrenches`, for first bodies that have fields and go on moving."""
        reach = as_length(reach, "reach")
        forces = Forces(self._body, twists, velocities, depths, self._trails)
        found = self._near(pairs, laws, within, method, reach, always_nearest, drop_beyond)
        prepared = [forces.prepare(closest, law, reach) for closest, law in found]
        self._trails = forces.trails
        return prepared

    def _near(
        self,
        pairs: Iterable[Pair],
        laws: PenaltyLaw | Sequence[PenaltyLaw],
        within: float | Sequence[float] | Floats,
        method: str,
        reach: float,
        always_nearest: bool,
        drop_beyond: bool,
    ) -> list[tuple[Proximity, PenaltyLaw]]:
        pairs = as_pairs(pairs)
        laws = [laws] * len(pairs) if isinstance(laws, PenaltyLaw) else laws
        listed = isinstance(laws, Sequence) and len(laws) == len(pairs)
        if not (listed and all(isinstance(law, PenaltyLaw) for law in laws)):
            raise ProximityError(f"expected one PenaltyLaw, or one for each of {len(pairs)} pairs")
        limits = np.maximum(as_limits(within, len(pairs)), [law.margin + reach for law in laws])
        rows, found = self._distances(
            pairs, limits, method, "auto", "auto", always_nearest, drop_beyond
        )
        return [(near, laws[row]) for row, near in zip(rows.tolist(), found, strict=True)]


def distance(a: Mesh, b: Mesh, method: str = "auto") -> Proximity:
    """The signed distance between two meshes in one frame, named "a" and "b" in the result."""
    scene = Scene()
    scene.add("a", a, rigid=True)
    scene.add("b", b, rigid=True)
    return scene.distances([("a", "b")], method=method)[0]
