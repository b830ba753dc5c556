"""Impacts between bodies: boxes, then distances less a motion bound, then the sweep itself."""

import math
import time
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from proximity_monitor.ccd import features
from proximity_monitor.ccd.connectivity import connectivity_of
from proximity_monitor.ccd.descent import NO_SIEVE
from proximity_monitor.ccd.sweep import Contact, Moving, farthest_move, first_impact, travels
from proximity_monitor.distance import batch
from proximity_monitor.distance.search import Scratch
from proximity_monitor.distance.sign import BEYOND
from proximity_monitor.distance.solver import Plan, Solver
from proximity_monitor.geometry.shape import Geometry
from proximity_monitor.geometry.topology import SHADOWED
from proximity_monitor.nbody.boxes import overlapping
from proximity_monitor.nbody.pipeline import solve_pairs
from proximity_monitor.results import Floats, Impact, Kind, Statistics, Status

_BASE_WORK, _WORK_PER_TRIANGLE = 2e7, 1000
"""Tests and steps after which a pair's sweep gives up, at the last time that was proven safe."""


class State(NamedTuple):
    """One body at one moment."""

    geometry: Geometry
    vertices: Floats
    """In the body's frame. The geometry's own may have moved on since."""
    pose: Floats
    bounds: Floats
    """(2, 3): the low and the high corner of the vertices."""
    radius: float
    """No vertex is farther from the origin of that frame."""

    def continues(self, before: "State") -> bool:
        """Whether the vertices are those of `before`, moved."""
        if self.geometry is before.geometry:
            return True
        ours, theirs = self.geometry, before.geometry
        return (
            len(self.vertices) == len(before.vertices)
            and ours.kind is theirs.kind
            and np.array_equal(
                ours.shape.triangles[: ours.own_triangles],
                theirs.shape.triangles[: theirs.own_triangles],
            )
        )


class Step:
    """How each body, by slot, got from one state to another."""

    def __init__(
        self, states: Mapping[int, tuple[State, State]], growth: Mapping[int, float]
    ) -> None:
        self._states = states
        self._cut = {slot for slot, (before, now) in states.items() if not now.continues(before)}
        self._growth = {slot: growth.get(slot, 0.0) for slot in self._cut}
        befores, nows = zip(*states.values(), strict=True)
        drifts = [
            0.0
            if slot in self._cut or before.vertices is now.vertices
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
        for slot in self._cut:
            self.travel[slot] = self._across_cut(slot)

    def _across_cut(self, slot: int) -> float:
        """The old mesh is no farther from the new than its box's far corner is from one vertex."""
        before, now = self._states[slot]
        if before.geometry.kind in (Kind.CAVITY, Kind.ONE_SIDED):
            return math.inf
        anchor = now.vertices[now.geometry.shape.used[0]]
        away = np.linalg.norm(np.abs(before.bounds - anchor).max(axis=0))
        return float(self.travel[slot] + away) + self._growth[slot]

    def motions(self, slot: int) -> list[tuple[Moving, float]]:
        """The body's motion, and by how much it is grown. Across a cut, both meshes hold still."""
        before, now = self._states[slot]
        parts = [(now.geometry, before.vertices, now.vertices)]
        if slot in self._cut:
            parts = [(state.geometry, state.vertices, state.vertices) for state in (before, now)]
        return [
            (
                Moving(
                    geometry.with_tree(),
                    connectivity_of(geometry).owned,
                    start,
                    end,
                    before.pose,
                    now.pose,
                    geometry.rigid and start is end,
                ),
                self._growth.get(slot, 0.0),
            )
            for geometry, start, end in parts
        ]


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
    if SHADOWED in (a.shape.rule, b.shape.rule) and contact.time > 0:
        contact = _entry_from_the_side(scratch, a, b, search, contact)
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


def _entry_from_the_side(
    scratch: Scratch, a: Moving, b: Moving, search: features.Search, contact: Contact
) -> Contact:
    """A body can get behind a one-sided surface without meeting it. When is not known, so 0."""
    if contact.time < math.inf:
        return contact
    a, b = (body._replace(start=body.end, start_pose=body.end_pose) for body in (a, b))
    ended = first_impact(a, b, False, search, NO_SIEVE, scratch)
    return ended._replace(status=Status.CUT_SHORT)
