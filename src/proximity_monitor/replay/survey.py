"""Bounds on every pair's distance at every sample, with exact queries only where they decide.

A distance changes by no more than its two bodies have moved, so each measurement bounds those
before and after it. A pair is measured when its bounds lie on both sides of a threshold. Samples
that could hold a new minimum wait in a pool, where one measurement rules out many.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from proximity_monitor.config.settings import Settings
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.monitor.pairing import Pair
from proximity_monitor.monitor.reports import PairKind
from proximity_monitor.monitor.source import Body, material_corners
from proximity_monitor.monitor.timelines import Form
from proximity_monitor.results import Flags, Floats, Kind, Proximity, Status
from proximity_monitor.scene import Scene

_ANYWHERE = 100.0
"""Metres: the travel of a body whose distances are no longer bounded by the last ones."""
_SEARCHED = 0.05
"""Metres past what matters now, so that a far pair's bound lasts a while."""
_MOST_POOLED = 600
_MOST_POOLED_BYTES = 48 * 2**20


class Placement(NamedTuple):
    """A body at one time. The arrays are never written to."""

    name: str
    rigid: bool
    mesh: Mesh
    vertices: Floats
    pose: Floats

    @classmethod
    def of(cls, body: Body) -> "Placement":
        return cls(body.name, body.rigid, body.mesh, body.vertices, body.pose)

    def in_world(self) -> Floats:
        return self.vertices @ self.pose[:3, :3].T + self.pose[:3, 3]


class Instant(NamedTuple):
    time: int
    """Nanoseconds since the replay's start."""
    stamp: int
    bodies: list[Placement]


class Gauge:
    """Measures bodies as they were at any time."""

    def __init__(self, settings: Settings) -> None:
        self._scene = Scene()
        self._options = settings.method, settings.culling, settings.device
        self._placed: dict[str, Placement] = {}

    def distances(
        self, pairs: Sequence[tuple[Placement, Placement]], within: float | Floats = np.inf
    ) -> list[Proximity]:
        for pair in pairs:
            for body in pair:
                self._put(body)
        return self._scene.distances([(a.name, b.name) for a, b in pairs], within, *self._options)

    def _put(self, body: Placement) -> None:
        last, self._placed[body.name] = self._placed.get(body.name), body
        if last is body:
            return
        if last is None or last.mesh is not body.mesh:
            if last is not None:
                self._scene.remove(body.name)
            self._scene.add(body.name, body.mesh, body.rigid)
        held = last.vertices if last and last.mesh is body.mesh else body.mesh.vertices
        self._scene.update(body.name, body.pose, None if body.vertices is held else body.vertices)


class Survey:
    """Of one list of pairs. `on_distance` hears of each one measured against a structure.

    `least(name)` is that structure's minimum so far, which it must keep up to date.
    """

    def __init__(
        self,
        gauge: Gauge,
        pairs: Sequence[Pair],
        least: Callable[[str], float],
        on_distance: Callable[[Instant, Proximity], None],
    ) -> None:
        self.pairs = list(pairs)
        self.low, self._high = np.full(len(pairs), -np.inf), np.full(len(pairs), np.inf)
        self.step = np.zeros(len(pairs))
        """How far each pair's distance can have changed since the sample before."""
        self.travelled = np.zeros(len(pairs))
        """The sum of the steps."""
        self._gauge, self._least, self._on_distance = gauge, least, on_distance
        self._bodies = list(dict.fromkeys(body for pair in pairs for body in (pair.a, pair.b)))
        self._a, self._b = (
            np.array([self._bodies.index(getattr(pair, side)) for pair in pairs], np.intp)
            for side in "ab"
        )
        self._rows = {(pair.a.name, pair.b.name): row for row, pair in enumerate(pairs)}
        self._anatomy = np.array([pair.rule.kind is PairKind.ANATOMY for pair in pairs], bool)
        self._reach = np.array([pair.rule.slow_distance for pair in pairs])
        self._boxes = np.array(
            [material_corners(b.mesh, b.vertices) for b in self._bodies]
        ).reshape(-1, 4, 8)
        self._stale_boxes: set[int] = set()
        self._rejudged = [not Form(b.mesh, b.vertices).keeps_material() for b in self._bodies]
        scans = np.array([body.mesh.given_kind is Kind.ONE_SIDED for body in self._bodies], bool)
        self._skirted = scans[self._a] | scans[self._b]
        self.instant = Instant(0, 0, [Placement.of(body) for body in self._bodies])
        self._poses = np.array([body.pose for body in self._bodies]).reshape(-1, 4, 4)
        self._records = np.where(self._anatomy, np.inf, -np.inf)
        """By pair: what it must be under to be its structure's new minimum."""
        self._pool: list[tuple[Instant, Floats, Floats]] = []
        self._pooled_bytes = 0
        self._is_new = True

    def move_on(self, time: int, stamp: int) -> None:
        """Take the bodies as they are now, and widen the bounds by their motion."""
        self._keep()
        bodies, before = list(self.instant.bodies), self.instant.bodies
        moves, turned = np.zeros(len(bodies)), False
        for index, (body, last) in enumerate(zip(self._bodies, before, strict=True)):
            if body.pose is last.pose and body.vertices is last.vertices and body.mesh is last.mesh:
                continue
            bodies[index], self._is_new = Placement.of(body), True
            turned |= body.pose is not last.pose
            if not body.rigid:
                moves[index] = self._deformation(index, last, bodies[index])
        if turned:
            poses = np.array([body.pose for body in bodies])
            moves += np.sqrt(np.square((poses - self._poses) @ self._boxes).sum(axis=1).max(axis=1))
            self._poses = poses
        self.instant, self.step = Instant(time, stamp, bodies), moves[self._a] + moves[self._b]
        if self._is_new:
            leaps = self._skirted & (self.step > 0)
            self.low = _floored(self.low - self.step, leaps)
            self._high = np.where(leaps, self._high.clip(0), self._high) + self.step
            self.travelled += self.step

    def take(self, near: Proximity) -> None:
        """A distance that was measured on the bodies as they are now."""
        if (row := self._rows.get((near.body_a, near.body_b))) is not None:
            self.low[row] = near.distance if near.status is not Status.UNKNOWN else np.inf
            self._high[row] = self.low[row] if near.status is not Status.BEYOND else np.inf
            self._tell(self.instant, row, near)

    def any_within(self, edges: Floats, groups: Flags) -> Flags:
        """(k, g): whether any pair of each group is at or under its edge, for k rows of edges.

        `edges` is (k, pairs), and `groups` (pairs, g).
        """
        for first_try in (True, False):
            surely = (self._high <= edges) @ groups
            doubt = (self.low <= edges) & (~surely @ groups.T)
            if not doubt.any():
                return np.asarray(surely)
            if first_try:  # The pair that settled it at the last sample will most likely do again.
                doubt &= self._high - self.step <= edges
            self._measure(np.flatnonzero(doubt.any(axis=0)), edges.max(axis=0))
        return np.asarray((self.low <= edges) @ groups)

    def tighten(self, edges: Floats) -> None:
        """Measure each pair that may be at or under its edge."""
        self._measure(np.flatnonzero((self.low <= edges) & (self.low < self._high)), edges)

    def nearest(self, among: Flags) -> int:
        """The row of the nearest of these pairs, which is then exact."""
        while True:
            row = int(np.where(among, self.low, np.inf).argmin())
            if not self.low[row] < self._high[row]:
                return row
            self._measure(np.array([row]), self.low)

    def finish(self) -> None:
        """Find the minima among all the samples so far."""
        self._keep()
        self._resolve()

    def _measure(self, rows: NDArray[np.intp], edges: Floats) -> None:
        if not len(rows):
            return
        reach = np.max([edges, self._reach, self._records], axis=0)[rows] + _SEARCHED
        for near in self._gauge.distances(self._placed(self.instant, rows), reach):
            self.take(near)

    def _deformation(self, index: int, last: Placement, body: Placement) -> float:
        move, form = 0.0, Form(body.mesh, body.vertices)
        if body.mesh is not last.mesh:
            move, self._rejudged[index] = _ANYWHERE, body.vertices is not body.mesh.vertices
        elif body.vertices is not last.vertices:
            jumped, self._rejudged[index] = self._rejudged[index], not form.keeps_material()
            jumped |= self._rejudged[index]
            move = _ANYWHERE if jumped else form.travel_from(Form(last.mesh, last.vertices))
        if move:
            self._stale_boxes.add(index)
        if body.pose is not last.pose and index in self._stale_boxes:
            self._boxes[index] = material_corners(body.mesh, body.vertices)
            self._stale_boxes.remove(index)
        if self._pool:
            self._pooled_bytes += body.vertices.nbytes * (body.vertices is not last.vertices)
        return move

    def _placed(self, at: Instant, rows: NDArray[np.intp]) -> list[tuple[Placement, Placement]]:
        return [(at.bodies[self._a[row]], at.bodies[self._b[row]]) for row in rows]

    def _tell(self, instant: Instant, row: int, near: Proximity) -> None:
        if self._anatomy[row] and near.status not in (Status.BEYOND, Status.UNKNOWN):
            self._on_distance(instant, near)
            if (least := self._least(near.body_b)) < self._records[row]:
                # A depth is itself known only to 1e-5 m.
                same = self._anatomy & (self._b == self._b[row])
                self._records[same] = least - (1e-9 if least > 0 else 1e-6)

    def _keep(self) -> None:
        """Pool the present sample if it may hold a minimum."""
        if self._is_new and self.instant.stamp and (self.low < self._records).any():
            self._pool.append((self.instant, self.low.copy(), self.travelled.copy()))
            if len(self._pool) >= _MOST_POOLED or self._pooled_bytes > _MOST_POOLED_BYTES:
                self._resolve()
        self._is_new = not self.instant.stamp

    def _resolve(self) -> None:
        """Piyavskii's search: always measure where the bound is lowest."""
        if not self._pool:
            return
        instants = [instant for instant, _, _ in self._pool]
        low, travelled = (np.array([entry[part] for entry in self._pool]) for part in (1, 2))
        travelled -= travelled[0]
        # What was measured later bounds the earlier samples too.
        later = np.where(low < np.inf, low - travelled, -np.inf)
        later = np.maximum.accumulate(later[:0:-1])[::-1] + travelled[:-1]
        low[:-1] = np.maximum(low[:-1], _floored(later, self._skirted))
        floors = low.min(axis=0)
        while (floors < self._records).any():
            row = int(np.where(floors < self._records, floors, np.inf).argmin())
            index = int(low[:, row].argmin())
            pair = self._placed(instants[index], np.array([row]))
            (near,) = self._gauge.distances(pair, max(self._records[row], 0.0) + _SEARCHED)
            self._tell(instants[index], row, near)
            bound = near.distance - np.abs(travelled[:, row] - travelled[index, row])
            low[:, row] = np.fmax(low[:, row], _floored(bound, self._skirted[row]))
            low[index, row] = np.inf
            floors[row] = low[:, row].min()
        self._pool, self._pooled_bytes = [], 0


def _floored(bounds: Floats, skirted: Flags) -> Floats:
    """Through a scan's skirt, a distance goes from 0 straight to the depth below the scan."""
    return np.where(skirted & (bounds <= 0), np.minimum(bounds, -_ANYWHERE), bounds)
