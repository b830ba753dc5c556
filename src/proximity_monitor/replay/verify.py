"""Checks frames from all over a replay against brute force.

It takes each body's caps and skirts from the analysis, and shares no search with the monitor.
"""

from collections.abc import Iterator

import numpy as np

from proximity_monitor.geometry.body_geometry import Geometry
from proximity_monitor.geometry.poses import placed
from proximity_monitor.geometry.shape import EXCLUDED, IN_CAVITY, NO_INSIDE
from proximity_monitor.monitor.reports import PairKind
from proximity_monitor.monitor.stamps import SECOND
from proximity_monitor.replay.brute_force import (
    crossings,
    point_distances,
    spread_over,
    surface_distance,
)
from proximity_monitor.replay.player import Cycled
from proximity_monitor.replay.result import Event, Verification
from proximity_monitor.replay.survey import Instant, Placement
from proximity_monitor.results import Floats, Proximity, Status

_FRAMES = 4
"""At least this many are checked, if there are as many, and fewer than twice that."""
_APART, _DEEP = 1e-7, 2e-5
"""Metres by which a distance, and a depth, may differ."""
_NARROW, _WIDE = 1e-6, 5e-6
"""Metres of free space beside a face: a way out needs the first, and is sure with the second."""
_MOST_PROBES, _GOLDEN_ANGLE = 32, 2.39996


class Verifier:
    def __init__(self) -> None:
        self._frames: list[Cycled] = []
        self._stride, self._seen = 1, 0

    def see(self, cycled: Cycled) -> None:
        """The bag's length is not known yet, so every other frame goes when there are too many."""
        if not cycled.pairs:
            return
        if self._seen % self._stride == 0:
            self._frames.append(cycled)
        self._seen += 1
        if len(self._frames) == 2 * _FRAMES:
            self._frames, self._stride = self._frames[::2], 2 * self._stride

    def result(self, minima: list[tuple[Instant, Proximity]]) -> Verification:
        """`minima` are checked as well."""
        checks = [check for cycled in self._frames for check in _checks_of(cycled)]
        checks += [(at, near.body_a, near) for at, near in minima if near.distance != 0]
        worst, mismatches = 0.0, []
        for instant, link, near in checks:
            bodies = {body.name: body for body in instant.bodies}
            difference = _difference(bodies[link], bodies[near.body_b], near)
            worst = max(worst, difference)
            if difference > near.error + (_APART if near.distance > 0 else _DEEP):
                when = instant.time / SECOND, instant.stamp / SECOND
                detail = f"brute force differs by at least {difference:.3g} m"
                mismatches.append(
                    Event(*when, "mismatch", near.body_b, link, near.distance, detail)
                )
        frames = len({instant.time for instant, _, _ in checks})
        return Verification(frames, len(checks), worst, mismatches)


def _checks_of(cycled: Cycled) -> Iterator[tuple[Instant, str, Proximity]]:
    """Every link of a structure, with what was reported as the structure's nearest."""
    nearest = {pair.near.body_b: pair.near for pair in reversed(cycled.report.pairs)}
    for pair in cycled.pairs:
        near = nearest.get(pair.b.name) if pair.rule.kind is PairKind.ANATOMY else None
        if (
            near
            and near.status is Status.EXACT
            and (near.distance > 0 or near.body_a == pair.a.name)
        ):
            yield cycled.instant, pair.a.name, near


class _Solid:
    """A body's closed surface in the world."""

    def __init__(self, body: Placement) -> None:
        geometry = Geometry(body.mesh, rigid=False)
        geometry.move(body.vertices)
        shape = self._shape = geometry.shape
        vertices = placed(body.pose, shape.vertices)
        self.triangles, self._welded = vertices[shape.triangles], vertices[shape.welded]
        self._exits = self.triangles[shape.sides != 0]

    def holds(self, point: Floats) -> bool:
        if self._shape.rule == NO_INSIDE:
            return False
        total = crossings(point, self._welded).astype(np.int64) @ self._shape.weights
        return bool(
            total != 0 if self._shape.rule != EXCLUDED else not 0 < abs(total) < IN_CAVITY / 2
        )

    def depth_error(self, deepest: Floats, way_out: Floats, depth: float) -> float:
        """How far `way_out` is from being the nearest place where `deepest` gets out."""
        # It may lie on a scan's skirt.
        if not (self.holds(deepest) or point_distances(deepest, self.triangles).min() <= _DEEP):
            return depth
        misses = point_distances(way_out, self._exits)
        meeting = self._exits[misses <= misses.min() + _DEEP]
        probes = ((point, t) for t in meeting for point in _around(way_out, t))
        if not any(self._is_exposed(*probe, _NARROW) for probe in probes):
            return depth
        nearer = self._exits[point_distances(deepest, self._exits) < depth - _DEEP]
        nearer = nearer[:: len(nearer) // _MOST_PROBES + 1]
        shortcuts = [
            depth - float(np.linalg.norm(point - deepest))
            for point, triangle in zip(spread_over(nearer, deepest), nearer, strict=True)
            if self._is_exposed(point, triangle, _WIDE)
        ]
        length = float(np.linalg.norm(way_out - deepest))
        return max(float(misses.min()), abs(length - depth), *shortcuts)

    def _is_exposed(self, point: Floats, triangle: Floats, gap: float) -> bool:
        normal = np.cross(triangle[1] - triangle[0], triangle[2] - triangle[0])
        aside = gap * normal / (np.linalg.norm(normal) or 1.0)
        return not (self.holds(point + aside) and self.holds(point - aside))


def _around(point: Floats, triangle: Floats) -> Floats:
    """A small ring about a point in the triangle's plane. At a corner, only a sector is exposed."""
    plane = np.linalg.svd(triangle[1:] - triangle[0])[2][:2]
    turns = _GOLDEN_ANGLE * np.arange(2 * _MOST_PROBES)
    ring: Floats = point + _DEEP * np.column_stack([np.cos(turns), np.sin(turns)]) @ plane
    return ring


def _difference(link: Placement, structure: Placement, near: Proximity) -> float:
    """The nearest link must be at the reported distance, and no other may be nearer."""
    a, b = _Solid(link), _Solid(structure)
    if near.distance < 0:
        # One of the two points is the deepest, and the other is its way out.
        on_a, on_b, depth = near.point_a, near.point_b, -near.distance
        return min(b.depth_error(on_a, on_b, depth), a.depth_error(on_b, on_a, depth))
    limit = near.distance + 10 * _APART
    found = min(surface_distance(a.triangles, b.triangles, limit), limit)
    if found > 0 and (b.holds(a.triangles[0, 0]) or a.holds(b.triangles[0, 0])):
        found = -found
    return abs(near.distance - found) if link.name == near.body_a else near.distance - found
