"""Checks frames from all over a replay against brute force."""

import math
from collections.abc import Iterator

from proximity_monitor.monitor.reports import PairKind
from proximity_monitor.monitor.stamps import SECOND
from proximity_monitor.replay.brute_force import point_distance, surface_distance, winding_number
from proximity_monitor.replay.player import Cycled
from proximity_monitor.replay.result import Event, Verification
from proximity_monitor.replay.survey import Instant, Placement
from proximity_monitor.results import Floats, Kind, Proximity, Status

_FRAMES = 4
"""At least this many are checked, if there are as many, and fewer than twice that."""
_APART, _DEEP = 1e-7, 2e-5
"""Metres by which a distance, and a depth, may differ."""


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


def _difference(link: Placement, structure: Placement, near: Proximity) -> float:
    """The nearest link must be at the reported distance, and no other may be nearer."""
    a, b = (body.in_world()[body.mesh.triangles] for body in (link, structure))
    if near.distance < 0:
        # One of the two points is the deepest, and is that far from the other surface.
        depths = point_distance(near.point_a, b), point_distance(near.point_b, a)
        return abs(max(depths) + near.distance)
    limit = near.distance + 10 * _APART
    found = min(surface_distance(a, b, limit), limit)
    if found > 0 and structure.mesh.kind is Kind.SOLID and _encloses(b, a[0, 0]):
        found = -found
    return abs(near.distance - found) if link.name == near.body_a else near.distance - found


def _encloses(triangles: Floats, point: Floats) -> bool:
    """Only a closed surface gives a whole number, and only that is trusted."""
    turns = winding_number(point, triangles)
    return round(turns) != 0 and math.isclose(turns, round(turns), abs_tol=1e-6)
