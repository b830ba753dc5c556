"""Carries one cycle's result forward to the poses that arrive before the next cycle ends.

The cycle searches for distances and prepares each contact. Until a body has moved out of the
room that this leaves it, its wrench takes one step of a prepared contact and no search.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from proximity_monitor.field.contact import Feel, PreparedContact
from proximity_monitor.monitor.force_samples import Push, fault_of
from proximity_monitor.monitor.inputs import Inputs
from proximity_monitor.monitor.poses import Poses, Rigs
from proximity_monitor.monitor.reports import Report, SourceReport, SourceState
from proximity_monitor.monitor.source import Body
from proximity_monitor.monitor.stamps import CLOCK_TOLERANCE, SECOND
from proximity_monitor.results import Floats, PenaltyWrench

_LIFE = 0.5
"""Seconds for which a cycle's result serves if no other follows, or three cycles if longer."""

# Where each field starts in a row of `Answer.numbers`.
DISTANCE, CLEARANCE, ERROR, DRIFT = range(4)
POINT_A, FORCE, TORQUE, POINT, AREA = range(4, 17, 3)


class Step(NamedTuple):
    """The forces at one pose, and what it took to find them."""

    stamp: int
    pushes: dict[int, Push]
    """By the number of their pair in the report. The other pairs have no force."""
    room_used: float
    """The largest share of its room that a body has moved."""
    sources: list[SourceReport]
    poses: Floats
    travel: Floats
    """For each body, how far any of its points can have moved."""


class Answer(NamedTuple):
    """All that differs from the cycle's report, with a row for each of its m pairs."""

    stamp: int
    pose_stamp: int
    numbers: Floats
    stamps_a: NDArray[np.int64]
    moved: NDArray[np.bool_]
    """Where the distance is no longer exact."""


class Outlook:
    """Shares nothing that changes with the cycle, so another thread may use it.

    `room` says how far each body that could be queried may move, and `boxes` holds its corners.
    """

    def __init__(
        self,
        inputs: Inputs,
        report: Report,
        room: Mapping[Body, float],
        boxes: Mapping[Body, Floats],
        contacts: Mapping[tuple[str, str], PreparedContact],
    ) -> None:
        settings, pairs, bodies = inputs.settings, report.pairs, list(room)
        self.report, self.rigs = report, Rigs.of(inputs)
        self.expires = expiry(inputs, report, _LIFE)
        self.is_settled = report.valid and not any(s.is_tracked for s in inputs.structures.values())
        """Whether no pose or transform can change what is known of the anatomy."""
        self.faults = {
            each.robot: fault_of(each.robot, settings, report)
            for each in settings.force_outputs.values()
        }
        self._sources = list(dict.fromkeys(body.source.name for body in bodies))
        self._poses = np.array([body.pose for body in bodies]).reshape(-1, 4, 4)
        self._boxes = np.array([boxes[body] for body in bodies]).reshape(-1, 4, 8)
        self._room = np.array(list(room.values()))

        row_of = {body.name: row for row, body in enumerate(bodies)}
        rows = [row_of[pair.near.body_a] for pair in pairs]
        self._rows = np.array(rows, np.intp)
        self._source_rows = np.array(
            [self._sources.index(bodies[row].source.name) for row in rows], np.intp
        )
        self._contacts = [
            (index, row, pair.rule.owner_a, contact)
            for index, (row, pair) in enumerate(zip(rows, pairs, strict=True))
            if (contact := contacts.get((pair.near.body_a, pair.near.body_b)))
        ]
        self.as_searched = self._of_report()
        """The answer for the cycle's own poses."""
        self.pushes = [
            _push(robot, felt, felt.point, contact)
            for index, _, robot, contact in self._contacts
            if (felt := pairs[index].wrench) is not None
        ]
        """At those poses too."""

        # A search that was cut short may have no points. Its distance is then only loosened.
        self._normals = np.nan_to_num(np.reshape([pair.near.normal for pair in pairs], (-1, 3)))
        poses, points = self._poses[self._rows], self.as_searched.numbers[:, POINT_A:FORCE]
        self._points = np.ones((len(pairs), 4, 1))
        offsets = np.nan_to_num(points - poses[:, :3, 3])
        self._points[:, :3, 0] = (offsets[:, None] @ poses[:, :3, :3])[:, 0]
        structures = [inputs.structures[pair.near.body_b].report for pair in pairs]
        self._speeds_b = np.array([each.speed for each in structures])
        self._drifts_b = self._speeds_b * [each.age for each in structures]

    def _of_report(self) -> Answer:
        pairs = self.report.pairs
        numbers = np.zeros((len(pairs), AREA + 1))
        for row, pair in enumerate(pairs):
            near, felt = pair.near, pair.wrench
            numbers[row, :POINT_A] = near.distance, pair.clearance, near.error, pair.drift
            numbers[row, POINT_A:FORCE] = near.point_a
            if felt is not None:
                numbers[row, FORCE:AREA] = np.concatenate((felt.force, felt.torque, felt.point))
                numbers[row, AREA] = felt.area
        stamps = np.array([pair.stamp_a for pair in pairs], np.int64)
        moved = np.zeros(len(pairs), bool)
        return Answer(self.report.stamp, 0, numbers, stamps, moved)

    def step(self, poses: Poses, now: int) -> Step | None:
        """For where `poses` last advanced to. None if that is for the next cycle to say."""
        if not self.report.stamp - CLOCK_TOLERANCE <= now <= self.expires:
            return None
        sources = [poses.robots.get(name) or poses.tools[name] for name in self._sources]
        reports = [source.report for source in sources]
        if not reports or any(each.state is not SourceState.FRESH for each in reports):
            return None
        bodies: Sequence[Body] = [body for source in sources for body in source.bodies]
        placed = np.array([body.pose for body in bodies])
        travel = np.sqrt(np.square((placed - self._poses) @ self._boxes).sum(axis=1).max(axis=1))
        if not (used := float((travel / self._room).max())) <= 1:
            return None
        pushes = {}
        for index, row, robot, contact in self._contacts:
            body, law = bodies[row], contact.law
            if contact.closest.distance - travel[row] <= law.margin:
                feel = contact.feel(body.pose, body.twist if law.damping or law.friction else None)
                pushes[index] = _push(robot, feel, body.pose[:3, 3], contact)
        return Step(now, pushes, used, reports, placed, travel)

    def answer(self, step: Step, pose_stamp: int) -> Answer:
        """Also carry each closest point along, which a force need not wait for."""
        now, reports, rows = step.stamp, step.sources, self._rows
        # A distance changes by no more than the farthest that any point of its body has moved.
        travel = step.travel.take(rows)
        shift = ((step.poses - self._poses).take(rows, axis=0) @ self._points)[:, :3, 0]
        closing = (shift * self._normals).sum(axis=1)
        drift = np.array([each.age * each.speed for each in reports]).take(self._source_rows)
        drift += self._drifts_b + self._speeds_b * (max(now - self.report.stamp, 0) / SECOND)
        numbers = self.as_searched.numbers.copy()
        numbers[:, DISTANCE] -= closing
        numbers[:, CLEARANCE] += numbers[:, DRIFT] - drift - travel
        numbers[:, ERROR] += travel - closing
        numbers[:, DRIFT] = drift
        numbers[:, POINT_A:FORCE] += shift
        numbers[:, POINT:AREA] = step.poses.take(rows, axis=0)[:, :3, 3]
        for index, push in step.pushes.items():
            numbers[index, FORCE:] = *push.force, *push.torque, *push.point, push.area
        stamps = np.array([each.stamp for each in reports]).take(self._source_rows)
        return Answer(now, pose_stamp, numbers, stamps, travel > 0)


def _push(robot: str, felt: Feel | PenaltyWrench, origin: Floats, contact: PreparedContact) -> Push:
    stiffness = max(contact.stiffness, felt.stiffness if isinstance(felt, Feel) else 0.0)
    return Push(
        robot,
        felt.force.tolist(),
        felt.torque.tolist(),
        origin.tolist(),
        felt.area,
        stiffness,
        contact.law.damping,
    )


def expiry(inputs: Inputs, report: Report, life: float) -> int:
    """`life` seconds on, or three cycles, but never past the time when a structure goes stale."""
    expires = report.stamp + round(max(life, 3 / inputs.settings.rate) * SECOND)
    for source in inputs.structures.values():
        if source.report.state is SourceState.FRESH:
            expires = min(expires, source.fresh_until or expires)
    return expires
