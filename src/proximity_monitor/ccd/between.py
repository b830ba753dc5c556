"""Impacts between bodies: boxes, then distances less a motion bound, then the sweep itself."""

import math
import time
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from proximity_monitor.ccd import features
from proximity_monitor.ccd.connectivity import connectivity_of
from proximity_monitor.ccd.descent import NO_SIEVE
from proximity_monitor.ccd.sweep import Moving, farthest_move, first_impact, travels
from proximity_monitor.distance import batch
from proximity_monitor.distance.search import Scratch
from proximity_monitor.distance.sign import BEYOND
from proximity_monitor.distance.solver import Plan, Solver
from proximity_monitor.geometry.body_geometry import Geometry
from proximity_monitor.geometry.material.analysis import Material
from proximity_monitor.geometry.shape import EXCLUDED
from proximity_monitor.nbody.boxes import overlapping
from proximity_monitor.nbody.pipeline import solve_pairs
from proximity_monitor.results import Floats, Impact, Statistics, Status

_BASE_WORK, _WORK_PER_TRIANGLE = 2e7, 1000
"""Tests and steps after which a pair's sweep gives up, at the last time that was proven safe."""


class State(NamedTuple):
    """One body at one moment."""

    geometry: Geometry
    material: Material
    vertices: Floats
    """The material's, in the body's frame. The geometry may have moved on from both since."""
    pose: Floats
    bounds: Floats
    """(2, 3): the low and the high corner of the vertices."""
    radius: float
    """No vertex is farther from the origin of that frame."""

    def continues(self, before: "State") -> bool:
        """Whether the vertices are those of `before`, moved."""
        ours, theirs = self.material, before.material
        return self.geometry is before.geometry or (
            ours.own_vertices == theirs.own_vertices and np.array_equal(ours.own(), theirs.own())
        )

    def vertices_of(self, material: Material) -> Floats:
        """The vertices, for another material of the same triangles."""
        if material is self.material:
            return self.vertices
        return material.extended(self.vertices[: material.own_vertices])

    def moving(self, start: "State", end: "State", poses: tuple[Floats, Floats]) -> Moving:
        """This state's material, on its way between the vertices of two states."""
        material, geometry = self.material, self.geometry
        if geometry.material is not material:
            geometry = Geometry.of(material, self.vertices[: material.own_vertices])
        first, last = start.vertices_of(material), end.vertices_of(material)
        owned, rigid = connectivity_of(material).owned, geometry.rigid and first is last
        return Moving(geometry.with_tree(), owned, first, last, *poses, rigid)


class Step:
    """How each body, by slot, got from one state to another."""

    def __init__(
        self, states: Mapping[int, tuple[State, State]], growth: Mapping[int, float]
    ) -> None:
        self._states = states
        self._cut = {slot for slot, (before, now) in states.items() if not now.continues(before)}
        self._growth = {slot: growth.get(slot, 0.0) for slot in self._cut}
        self._changed = {
            slot
            for slot, (before, now) in states.items()
            if slot in self._cut or not now.material.is_like(before.material)
        }
        """The bodies that are swept as both of their materials."""
        befores, nows = zip(*states.values(), strict=True)
        drifts = [
            0.0
            if slot in self._changed or before.vertices is now.vertices
            else farthest_move(before.vertices, now.vertices)
            for slot, (before, now) in states.items()
        ]
        start, end = (np.array([state.pose for state in side]) for side in (befores, nows))
        self.travel = np.zeros(max(states) + 1)
        """By slot: how far the body can have been from where it is now."""
        self.travel[list(states)] = travels(
            start,
            end,
            np.array([max(before.radius, now.radius) for before, now in states.values()]),
            np.array(drifts),
        )
        for slot in self._changed:
            self.travel[slot] = self._across_cut(slot) if slot in self._cut else math.inf

    def _across_cut(self, slot: int) -> float:
        """The old mesh is no farther from the new than its box's far corner is from one vertex."""
        before, now = self._states[slot]
        if before.material.rule == EXCLUDED:
            return math.inf
        anchor = now.vertices[now.geometry.shape.used[0]]
        away = np.linalg.norm(np.abs(before.bounds - anchor).max(axis=0))
        return float(self.travel[slot] + away) + self._growth[slot]

    def motions(self, slot: int) -> list[tuple[Moving, float]]:
        """The body's motion, and by how much it is grown. Across a cut, both meshes hold still."""
        before, now = self._states[slot]
        poses = before.pose, now.pose
        if slot in self._cut:
            return [(each.moving(each, each, poses), self._growth[slot]) for each in (before, now)]
        materials = (before, now) if slot in self._changed else (now,)
        return [(each.moving(before, now, poses), 0.0) for each in materials]


def pairs_in_reach(
    solver: Solver, step: Step, slots: Iterable[int], separation: float
) -> list[tuple[int, int]]:
    """Those whose boxes may have come within `separation`."""
    listed = np.fromiter(slots, np.int64)
    rows = overlapping(
        solver.shapes, solver.bodies.poses, listed, step.travel[listed] + separation / 2
    )
    return [
        (a, b) for a, b in listed[np.unique(np.sort(rows.reshape(-1, 2), axis=1), axis=0)].tolist()
    ]


def sweep_pairs(
    solver: Solver, plan: Plan, step: Step, separations: Floats, culling: str, device: str
) -> tuple[list[Impact], Statistics]:
    """The solver holds the end of the step. The impacts come earliest first."""
    reach = step.travel[plan.pairs.bodies[:, :2]].sum(axis=1) + separations
    query = plan.query(reach * (1 + 1e-9), "auto", always_nearest=False)._replace(depths=False)
    statistics, began = solve_pairs(solver, plan, query, culling, device), time.perf_counter()
    values, impacts = plan.pairs.values, []
    near = (plan.pairs.labels[:, batch.STATUS] != BEYOND) & (
        values[:, batch.DISTANCE] - values[:, batch.ERROR] <= reach
    )
    for row in near.nonzero()[0].tolist():
        slot_a, slot_b, _ = plan.pairs.bodies[row].tolist()
        found = [
            sweep_pair(
                solver.scratch,
                a,
                b,
                float(separations[row]) + grown_a + grown_b,
                plan.names[row],
                statistics,
            )
            for a, grown_a in step.motions(slot_a)
            for b, grown_b in step.motions(slot_b)
        ]
        impacts += sorted(filter(None, found), key=lambda impact: impact.time)[:1]
        statistics.swept_pairs += 1
    statistics.sweep_seconds = time.perf_counter() - began
    return sorted(impacts, key=lambda impact: impact.time), statistics


def sweep_pair(
    scratch: Scratch,
    a: Moving,
    b: Moving,
    separation: float,
    names: tuple[str, str],
    statistics: Statistics,
    apart: bool = False,
) -> Impact | None:
    """With no culling. See `first_impact` for `apart`."""
    budget = _BASE_WORK + _WORK_PER_TRIANGLE * (len(a.owned) + len(b.owned))
    search = features.new_search(False, True, separation, budget)
    contact = first_impact(a, b, apart, search, NO_SIEVE, scratch)
    statistics.swept_triangle_pairs += int(search.counts[features.TRIANGLE_PAIRS])
    statistics.feature_tests += int(search.counts[features.FEATURE_TESTS])
    if contact.time == math.inf:
        return None
    triangles = [
        int(body.shape.owners[t]) if t >= 0 else -1
        for body, t in ((a, contact.triangle_a), (b, contact.triangle_b))
    ]
    return Impact(
        contact.time,
        *names,
        np.array(contact.point),
        np.array(contact.normal),
        Status(contact.status),
        *triangles,
    )
