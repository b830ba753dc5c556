"""Checks a proposed joint trajectory against everything else as it is now."""

import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from proximity_monitor.errors import ProximityError, unknown_name
from proximity_monitor.monitor.accounts import budget
from proximity_monitor.monitor.history import mount_of, mover_of
from proximity_monitor.monitor.inputs import Inputs
from proximity_monitor.monitor.pairing import Pair
from proximity_monitor.monitor.reports import ImpactReport
from proximity_monitor.monitor.source import Body
from proximity_monitor.monitor.stage import Course, Stage
from proximity_monitor.monitor.stamps import SECOND
from proximity_monitor.monitor.timelines import Form, PoseLine, Poses, ShapeLine
from proximity_monitor.results import Floats

_TOLERANCE = 2e-4
"""Metres by which the least clearance may be understated, unless the probes run out."""
_MAX_PROBES, _MAX_SPANS, _MAX_POINTS = 400, 5000, 10_000


@dataclass(frozen=True)
class Verdict:
    """Times are in nanoseconds from the trajectory's start."""

    clearance: float
    """A lower bound over the whole motion."""
    time: int
    pair: Pair | None
    """Where the least clearance was seen."""
    impact: ImpactReport | None


class Proposal:
    """Made between two cycles, from which it copies all that `check` needs on another thread.

    Joints that the trajectory does not name hold still. Those that it does go straight from point
    to point, and from where they are now to the first, unless that is at time 0.
    """

    def __init__(
        self,
        inputs: Inputs,
        pairs: Sequence[Pair],
        robot: str,
        names: Sequence[str],
        times: Sequence[int],
        positions: Sequence[Sequence[float]],
    ) -> None:
        if robot not in inputs.robots:
            raise unknown_name("robot", robot, inputs.robots)
        source = inputs.robots[robot]
        if not source.settings.joint_topics:
            raise ProximityError(f"{robot} is placed by TF; a trajectory needs joint_topics")
        if unknown := [
            f"{s.name} ({s.report.reason})" for s in inputs.sources if not s.report.known
        ]:
            raise ProximityError(
                f"nothing can be said while these are unknown: {', '.join(unknown)}"
            )
        self._points = _checked_points(source.sample.positions, names, times, positions)
        self._pairs = [pair for pair in pairs if source in (mover_of(pair.a), mover_of(pair.b))]
        self._spent = np.array([sum(budget(pair)) for pair in self._pairs])
        bodies = dict.fromkeys(body for pair in self._pairs for body in (pair.a, pair.b))
        self._frozen = {body: replace(body) for body in bodies}
        self._moving = [body for body in bodies if mover_of(body) is source]
        self._mount = mount_of(source, self._moving) if self._moving else None
        self._stage = Stage(inputs.settings.culling, inputs.settings.device, _MAX_SPANS)

    def check(self) -> Verdict:
        if self._mount is None:
            return Verdict(math.inf, 0, None, None)
        samples = [
            (time, Poses(self._mount.poses(at), at, self._mount)) for time, at in self._points
        ]
        line = PoseLine([self._frozen[body] for body in self._moving], *samples[0])
        for time, sample in samples[1:]:
            line.add(time, sample)
        courses, end = self._courses(line), max(line.stamps[-1], line.stamps[0] + 1)
        impacts = [
            ImpactReport(
                replace(hit.impact, body_a=pair.a.name, body_b=pair.b.name),
                hit.stamp,
                pair.rule,
                0.0,
                True,
            )
            for course, rows in courses
            for row, hit in self._stage.first_hits(
                course, list(range(len(rows))), line.stamps[0], end
            ).items()
            for pair in [self._pairs[rows[row]]]
        ]
        clearance, time, row = self._least_clearance(courses, line.stamps[0], end)
        return Verdict(
            clearance,
            time,
            self._pairs[row],
            min(impacts, key=lambda each: each.stamp, default=None),
        )

    def _courses(self, moving: PoseLine) -> list[tuple[Course, list[int]]]:
        """Each with its pairs' rows."""
        places: dict[Body, tuple[PoseLine, int]] = {
            body: (moving, row) for row, body in enumerate(self._moving)
        }
        for body, frozen in self._frozen.items():
            places.setdefault(body, (PoseLine([frozen], 0, Poses(frozen.pose[None].copy())), 0))
        groups: dict[tuple[PoseLine, PoseLine], list[int]] = {}
        for row, pair in enumerate(self._pairs):
            groups.setdefault((places[pair.a][0], places[pair.b][0]), []).append(row)
        courses = []
        for (of_a, of_b), rows in groups.items():
            b = of_b.bodies[0]
            shape = None if b.rigid else ShapeLine(0, Form(b.mesh, b.vertices), 0.0)
            rows_a = [places[self._pairs[row].a][1] for row in rows]
            rows_b = [places[self._pairs[row].b][1] for row in rows]
            courses.append((Course(of_a, of_b, shape, rows_a, rows_b), rows))
        return courses

    def _least_clearance(
        self, courses: list[tuple[Course, list[int]]], start: int, end: int
    ) -> tuple[float, int, int]:
        """Halve the span with the lowest bound. Distance changes no faster than bodies travel."""
        seen, when, where = math.inf, start, 0

        def probe(time: int, reach: Floats) -> Floats:
            nonlocal seen, when, where
            rooms = np.empty(len(self._pairs))
            for course, rows in courses:
                names = self._stage.arrange(course, range(len(rows)), time, course.form_at(time))
                nears = self._stage.scene.distances(names, seen + (self._spent + reach)[rows])
                rooms[rows] = [near.distance - near.error for near in nears]
            rooms -= self._spent
            if rooms.min() < seen:
                seen, when, where = float(rooms.min()), time, int(rooms.argmin())
            return rooms

        def span(first: int, last: int, at_first: Floats, at_last: Floats) -> _Span:
            travel = _travel(courses, len(self._pairs), first, last)
            return (
                float(((at_first + at_last - travel) / 2).min()),
                first,
                last,
                at_first,
                at_last,
                travel,
            )

        whole = _travel(courses, len(self._pairs), start, end)
        spans = [span(start, end, probe(start, whole), probe(end, whole))]
        for _ in range(_MAX_PROBES + len(self._points)):
            bound, first, last, at_first, at_last, travel = spans[0]
            if bound >= seen - _TOLERANCE or last - first < 2:
                break
            middle = (first + last) // 2
            at_middle = probe(middle, travel / 2)
            heapq.heapreplace(spans, span(first, middle, at_first, at_middle))
            heapq.heappush(spans, span(middle, last, at_middle, at_last))
        return min(spans[0][0], seen), when, where


_Span = tuple[float, int, int, Floats, Floats, Floats]


def _travel(courses: list[tuple[Course, list[int]]], count: int, start: int, end: int) -> Floats:
    """By pair: the length of any point's path within the span."""
    lengths = np.empty(count)
    for course, rows in courses:
        lengths[rows] = course.travel(start, end)
    return lengths


def _checked_points(
    present: dict[str, float],
    names: Sequence[str],
    times: Sequence[int],
    positions: Sequence[Sequence[float]],
) -> list[tuple[int, Floats]]:
    for name in names:
        if name not in present:
            raise unknown_name("joint", name, present)
    if not names or len(set(names)) < len(names):
        raise ProximityError("a trajectory must name each of its joints once")
    if not 0 < len(times) <= _MAX_POINTS:
        raise ProximityError(f"a trajectory needs 1 to {_MAX_POINTS} points, not {len(times)}")
    points = [] if times[0] == 0 else [(0, np.array(list(present.values())))]
    for number, (time, values) in enumerate(zip(times, positions, strict=True)):
        if len(values) != len(names):
            raise ProximityError(
                f"point {number} has {len(values)} positions for {len(names)} joints"
            )
        if not np.isfinite(values).all():
            raise ProximityError(f"a position of point {number} is not finite (NaN or infinity)")
        if points and time <= points[-1][0]:
            raise ProximityError(
                f"point {number}, at {time / SECOND:g} s, is not after the one before"
            )
        points.append(
            (time, np.array(list((present | dict(zip(names, values, strict=True))).values())))
        )
    return points
