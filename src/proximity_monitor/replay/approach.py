"""How near any link came to each vertex of each structure. It is for display, and is sampled."""

import math

import numpy as np

from proximity_monitor.geometry.points import nearest_points
from proximity_monitor.geometry.poses import inverted
from proximity_monitor.geometry.shape import rigid_geometry
from proximity_monitor.monitor.reports import PairKind
from proximity_monitor.monitor.stamps import SECOND
from proximity_monitor.replay.player import Cycled
from proximity_monitor.replay.result import Moment, PlacedBody
from proximity_monitor.replay.survey import Instant, Placement
from proximity_monitor.results import Floats, Proximity

_EVERY = SECOND // 5
_LEAST_REACH = 0.005
_WORTH_A_QUERY = 1e-4
"""Metres by which a vertex must be able to gain."""


class Approaches:
    def __init__(self) -> None:
        self._nearest: dict[str, tuple[Placement, Floats]] = {}
        self._reach: dict[str, float] = {}
        self._due = 0

    def see(self, cycled: Cycled) -> None:
        if cycled.instant.time < self._due:
            return
        self._due = cycled.instant.time + _EVERY
        for pair in cycled.report.pairs:
            if pair.rule.kind is PairKind.ANATOMY:
                self._reach.setdefault(pair.near.body_b, max(pair.rule.slow_distance, _LEAST_REACH))
                self.add(cycled.instant, pair.near)

    def add(self, instant: Instant, near: Proximity) -> None:
        bodies = {body.name: body for body in instant.bodies}
        if near.distance > (reach := self._reach.setdefault(near.body_b, _LEAST_REACH)):
            return
        link, structure = bodies[near.body_a], bodies[near.body_b]
        nearest, to_link = self._carried_to(structure), inverted(link.pose) @ structure.pose
        # By rows of x, y and z, which numpy reduces many times faster.
        points = to_link[:3, :3] @ structure.vertices.T + to_link[:3, 3:]
        own = link.vertices.T.copy()
        outside = points - points.clip(own.min(axis=1)[:, None], own.max(axis=1)[:, None])
        gaps = np.sqrt(np.square(outside).sum(axis=0))
        rows = np.flatnonzero(gaps < np.minimum(nearest - _WORTH_A_QUERY, reach))
        if len(rows):
            asked = points.T[rows].copy()
            found, _ = nearest_points(rigid_geometry(link.mesh).with_tree(), asked)
            nearest[rows] = np.minimum(nearest[rows], np.linalg.norm(found - asked, axis=1))

    def moment(self, instant: Instant, near: Proximity) -> Moment:
        bodies = []
        for body in instant.bodies:
            reach, nearest = self._reach.get(body.name, 0.0), None
            if not body.rigid:
                nearest = self._carried_to(body)
                nearest = np.where(nearest <= reach, nearest, math.inf)
            shape = body.in_world(), body.mesh.triangles
            bodies.append(PlacedBody(body.name, not body.rigid, *shape, nearest, reach))
        when = instant.time / SECOND, instant.stamp / SECOND
        ends = near.point_a, near.point_b
        return Moment(*when, near.body_a, near.body_b, near.distance, *ends, bodies)

    def _carried_to(self, body: Placement) -> Floats:
        """After a cut, each vertex takes over from the nearest that was there before."""
        last, nearest = self._nearest.get(body.name) or (
            body,
            np.full(len(body.vertices), math.inf),
        )
        if last.mesh is not body.mesh:
            from scipy.spatial import cKDTree  # Slow to load, and seldom needed.

            nearest = nearest[cKDTree(last.vertices).query(body.vertices)[1]]
        self._nearest[body.name] = body, nearest
        return nearest
