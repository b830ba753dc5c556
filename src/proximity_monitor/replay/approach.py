"""How near any link came to each vertex of each structure. It is for display, and is sampled."""

import math

import numpy as np

from proximity_monitor.geometry.body_geometry import rigid_geometry
from proximity_monitor.geometry.points import nearest_points
from proximity_monitor.geometry.poses import inverted
from proximity_monitor.monitor.reports import PairKind
from proximity_monitor.monitor.stamps import SECOND
from proximity_monitor.replay.player import Cycled
from proximity_monitor.replay.result import Moment, PlacedBody
from proximity_monitor.replay.survey import Instant, Placement
from proximity_monitor.results import Floats, Indices, Proximity

_EVERY = SECOND // 5
_LEAST_REACH = 0.005
_LEAST_TRIANGLES = 1000
_QUARTERS = [0, 3, 5, 1, 4, 3, 2, 5, 4, 3, 4, 5]
_WORTH_A_QUERY = 1e-4
"""Metres by which a vertex must be able to gain."""


class Approaches:
    def __init__(self) -> None:
        self._surfaces: dict[str, _Surface] = {}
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
        surface, to_link = self._shown(structure), inverted(link.pose) @ structure.pose
        nearest = surface.nearest
        # By rows of x, y and z, which numpy reduces many times faster.
        points = to_link[:3, :3] @ surface.vertices.T + to_link[:3, 3:]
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
            reach, nearest, triangles = self._reach.get(body.name, 0.0), None, body.mesh.triangles
            if not body.rigid:
                surface = self._shown(body)
                nearest = np.where(surface.nearest <= reach, surface.nearest, math.inf)
                body, triangles = body._replace(vertices=surface.vertices), surface.triangles
            shape = body.in_world(), triangles
            bodies.append(PlacedBody(body.name, not body.rigid, *shape, nearest, reach))
        when = instant.time / SECOND, instant.stamp / SECOND
        ends = near.point_a, near.point_b
        if not np.isfinite(ends).all():  # A sweep that gave up has no place to show.
            (link,) = (body.vertices for body in bodies if body.name == near.body_a)
            ends = link.mean(axis=0), link.mean(axis=0)
        return Moment(*when, near.body_a, near.body_b, near.distance, *ends, bodies)

    def _shown(self, body: Placement) -> "_Surface":
        """After a cut, each vertex takes over from the nearest that was there before."""
        last = self._surfaces.get(body.name)
        if last is not None and last.mesh is body.mesh:
            last.move(body.vertices)
            return last
        surface = self._surfaces[body.name] = _Surface(body)
        if last is not None:
            from scipy.spatial import cKDTree  # Slow to load, and seldom needed.

            surface.nearest = last.nearest[cKDTree(last.vertices).query(surface.vertices)[1]]
        return surface


class _Surface:
    """A structure, split finely enough that a touch in the middle of a face shows."""

    def __init__(self, body: Placement) -> None:
        self.mesh, self.triangles = body.mesh, body.mesh.triangles
        self._halved: list[Indices] = []
        """For each round of splitting: the edges whose middles are its new vertices."""
        count = len(body.vertices)
        while len(self.triangles) < _LEAST_TRIANGLES:
            sides = np.sort(self.triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), axis=1)
            edges, rows = np.unique(sides, axis=0, return_inverse=True)
            points = np.column_stack([self.triangles, count + rows.reshape(-1, 3)])
            self.triangles = points[:, _QUARTERS].reshape(-1, 3).astype(np.uint32)
            self._halved.append(edges)
            count += len(edges)
        self.nearest = np.full(count, math.inf)
        self.move(body.vertices)

    def move(self, vertices: Floats) -> None:
        for edges in self._halved:
            vertices = np.concatenate([vertices, vertices[edges].mean(axis=1)])
        self.vertices = vertices
