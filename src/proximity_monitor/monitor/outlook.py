"""Carries one cycle's result forward to the poses that arrive before the next cycle ends.

The cycle searches for distances and prepares each contact. Until a body has moved out of the
room that this leaves it, its wrench takes one step of a prepared contact and no search.
"""

import math
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from proximity_monitor.field import law
from proximity_monitor.field.contact import PreparedContact
from proximity_monitor.field.distance_field import DistanceField
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.monitor import steps
from proximity_monitor.monitor.force_samples import Push, fault_of
from proximity_monitor.monitor.inputs import Inputs
from proximity_monitor.monitor.linkage import Linkage, place
from proximity_monitor.monitor.poses import Rigs
from proximity_monitor.monitor.reports import Report, SourceState
from proximity_monitor.monitor.source import Body
from proximity_monitor.monitor.stamps import CLOCK_TOLERANCE, SECOND
from proximity_monitor.monitor.stance import Stance
from proximity_monitor.monitor.steps import AREA, FORCE, ON_BODY, POINT_A
from proximity_monitor.penalty import PenaltyLaw
from proximity_monitor.results import Floats, PenaltyWrench
from proximity_monitor.scene import Scene

_LIFE = 0.5
"""Seconds for which a cycle's result serves if no other follows, or three cycles if longer."""

_AT_REST = np.zeros(6)


class Step(NamedTuple):
    """The forces at one pose."""

    stamp: int
    pushes: dict[int, Push]
    """By the number of their pair in the report. The other pairs have no force."""
    room_used: float
    """The largest share of its room that a body has moved."""


class Answer(NamedTuple):
    """All that differs from the cycle's report, with a row for each of its m pairs."""

    stamp: int
    pose_stamp: int
    numbers: Floats
    """(m, 17), with the columns of `monitor/steps.py`."""
    stamps_a: NDArray[np.int64]
    moved: NDArray[np.bool_]
    """Where the distance is no longer exact."""


class Outlook:
    """Shares nothing that changes with the cycle, so one other thread may use it.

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
        self._names = [(body.name, body.source.name) for body in bodies]
        self._sources = {source for _, source in self._names}
        self._poses = np.array([body.pose for body in bodies]).reshape(-1, 4, 4)
        self._boxes = np.array([boxes[body] for body in bodies]).reshape(-1, 4, 8)
        self._room, self._travel = np.array(list(room.values())), np.zeros(len(bodies))
        self._frames: Mapping[str, int] | None = None
        """Those of the stance that `_seats` are in."""
        self._seats = np.zeros((len(bodies), 2), np.int64)

        row_of = {body.name: row for row, body in enumerate(bodies)}
        rows = [row_of[pair.near.body_a] for pair in pairs]
        self._bodies = np.array(rows, np.int64)
        self._contacts = [
            (index, row, pair.near.body_a, pair.rule.owner_a, contact)
            for index, (row, pair) in enumerate(zip(rows, pairs, strict=True))
            if (contact := contacts.get((pair.near.body_a, pair.near.body_b)))
        ]
        self._pairs = self._tabulate(inputs)
        stamps, moved = np.array([p.stamp_a for p in pairs], np.int64), np.zeros(len(pairs), bool)
        self.as_searched = Answer(report.stamp, 0, self._pairs[:, :ON_BODY].copy(), stamps, moved)
        """The answer for the cycle's own poses."""
        self.pushes = [
            _push(robot, felt, contact)
            for index, _, _, robot, contact in self._contacts
            if (felt := pairs[index].wrench) is not None
        ]
        """At those poses too."""

    def _tabulate(self, inputs: Inputs) -> Floats:
        """A row for each pair, with the columns of `monitor/steps.py`."""
        rows = []
        for pair in self.report.pairs:
            near, structure = pair.near, inputs.structures[pair.near.body_b].report
            row = [near.distance, pair.clearance, near.error, pair.drift, *near.point_a.tolist()]
            if (felt := pair.wrench) is None:
                row += [0.0] * (ON_BODY - FORCE)
            else:
                row += *felt.force.tolist(), *felt.torque.tolist(), *felt.point.tolist(), felt.area
            row += 0.0, 0.0, 0.0, *near.normal.tolist()
            rows.append([*row, structure.speed, structure.speed * structure.age])
        table, poses = np.array(rows).reshape(-1, steps.COLUMNS), self._poses[self._bodies]
        offsets = table[:, POINT_A:FORCE] - poses[:, :3, 3]
        table[:, ON_BODY : steps.NORMAL] = (offsets[:, None] @ poses[:, :3, :3])[:, 0]
        # A search that was cut short may have no points. Its distance is then only loosened.
        carried = table[:, ON_BODY : steps.SPEED_B]
        carried[~np.isfinite(carried)] = 0.0
        return table

    def step(self, stance: Stance, now: int, briefly: bool = True) -> Step | None:
        """For where `stance` last advanced to. None if that is for the next cycle to say.

        Unless `briefly`, other threads run while the contacts are felt.
        """
        in_time = self.report.stamp - CLOCK_TOLERANCE <= now <= self.expires
        if not (in_time and self._sources and self._sources <= stance.fresh):
            return None
        if self._frames is not stance.frames:
            self._seats[:] = [(stance.frames[b], stance.sources[s]) for b, s in self._names]
            self._frames = stance.frames
        (_, _, poses, twists), travel = stance.linkage, self._travel
        used = steps.measure_travel(
            poses, stance.speeds, self._seats, self._poses, self._boxes, self._room, travel
        )
        if not used <= 1:
            return None
        pushes = {}
        for index, row, body, robot, contact in self._contacts:
            rule = contact.law
            if contact.closest.distance - travel[row] > rule.margin:
                continue
            frame = stance.frames[body]
            pose, twist = poses[frame], twists[frame] if rule.damping or rule.friction else _AT_REST
            if briefly:
                totals = steps.apply_law_briefly(contact._arguments, pose, twist).tolist()
            else:
                totals = law.apply_law(*contact._arguments, pose, twist)[0].tolist()
            force, torque = totals[law.FORCE : law.TORQUE], totals[law.TORQUE : law.POINT]
            if not math.isfinite(sum(force) + sum(torque)):
                return None
            stiffness, origin = max(contact.stiffness, totals[law.STIFFNESS]), pose[:3, 3].tolist()
            area = totals[law.AREA]
            pushes[index] = Push(robot, force, torque, origin, area, stiffness, rule.damping)
        return Step(now, pushes, used)

    def answer(self, stance: Stance, step: Step, pose_stamp: int) -> Answer:
        """Also carry each closest point along, which a force need not wait for.

        `step` must be the last, and `stance` as it was for that.
        """
        count, now = len(self._pairs), step.stamp
        found = np.empty((count, ON_BODY)), np.empty(count, np.int64), np.empty(count, np.bool_)
        searched = self._pairs, self._bodies, self._seats, self._poses, self._travel
        placed = stance.linkage.poses, stance.stamps, stance.speeds
        steps.carry(*searched, *placed, now, max(now - self.report.stamp, 0) / SECOND, *found)
        for index, push in step.pushes.items():
            found[0][index, FORCE : AREA + 1] = *push.force, *push.torque, *push.point, push.area
        return Answer(now, pose_stamp, *found)


def _push(robot: str, felt: PenaltyWrench, contact: PreparedContact) -> Push:
    force, torque, point = felt.force.tolist(), felt.torque.tolist(), felt.point.tolist()
    return Push(robot, force, torque, point, felt.area, contact.stiffness, contact.law.damping)


@cache
def warm_up_steps() -> None:
    """Load the kernels that answer a pose."""
    frames, none, numbers = Linkage.of(0), np.empty(0), np.empty(0, np.int64)
    poses, table, seats = frames.poses, frames.parts, frames.ties
    place(*frames, table, none, none)
    steps.measure_travel(poses, none, seats, poses, poses, none, none)
    found = table, numbers, np.empty(0, np.bool_)
    steps.carry(table, numbers, seats, poses, none, poses, numbers, none, 0, 0.0, *found)
    scene, shape = Scene(), Mesh(np.eye(4, 3), [[0, 1, 2], [0, 3, 1], [0, 2, 3], [1, 3, 2]])
    scene.add("tool", shape, rigid=True)
    scene.add("tissue", Mesh(shape.vertices + 0.2, shape.triangles))
    scene.set_field("tool", DistanceField(shape, 0.25, "cpu", cache=False))
    for contact in scene._prepare_contacts([("tool", "tissue")], PenaltyLaw()):
        steps.apply_law_briefly(contact._arguments, np.eye(4), _AT_REST)


def expiry(inputs: Inputs, report: Report, life: float) -> int:
    """`life` seconds on, or three cycles, but never past the time when a structure goes stale."""
    expires = report.stamp + round(max(life, 3 / inputs.settings.rate) * SECOND)
    for source in inputs.structures.values():
        if source.report.state is SourceState.FRESH:
            expires = min(expires, source.fresh_until or expires)
    return expires
