"""Turns an operator's command into the nearest one that meets every constraint."""

import math
from collections import deque

import numpy as np

from proximity_monitor.config.safety import TWIST, CommandSettings
from proximity_monitor.errors import ProximityError
from proximity_monitor.monitor.reports import PairKind, Report
from proximity_monitor.monitor.stamps import SECOND, age_fault, stamp_fault
from proximity_monitor.results import Floats
from proximity_monitor.safety.damper import Row
from proximity_monitor.safety.guard import Verdict
from proximity_monitor.safety.projection import nearest_allowed
from proximity_monitor.safety.spaces import Command, JointSpace, Space, TwistSpace
from proximity_monitor.safety.state import Level
from proximity_monitor.safety.way_out import Trail, part_along, withdrawal

_FASTEST = 1e6
"""No command is larger than this in any unit, and the squares of much larger ones overflow."""


class CommandFilter:
    """One robot's. Set `command` as each arrives, and take `output` whenever one is to be sent."""

    def __init__(self, robot: str, settings: CommandSettings) -> None:
        self.command: Command | None = None
        self.fault = ""
        """Why the last output was zero whatever the constraints, if so."""
        self._robot, self._settings = robot, settings
        self._report: Report | None = None
        self._space: Space | None = None
        self._inside, self._trail = False, Trail()
        self._sent: deque[tuple[int, float]] = deque()
        """Since the report's stamp: when each output was sent, and its speed."""
        self._last: Floats | None = None

    def output(self, verdict: Verdict) -> Floats:
        """`values` to send in place of the command's. With no command, there are none."""
        command, now, speed, self.fault = self.command, verdict.stamp, 0.0, ""
        values = np.zeros(len(command.values) if command else 0)
        last, self._last = self._last, None
        self._follow(verdict.report)
        try:
            command, space = self._checked(verdict)
            wanted = space.velocity(command)
            if wanted.any():
                self._last, speed = self._limited(verdict, space, command, wanted, last)
                passed = np.array_equal(self._last, wanted)
                values = command.values if passed else space.values(command, self._last)
        except ProximityError as error:
            self.fault = str(error)
        if self._sent and self._sent[-1][0] > now:
            self._sent.clear()
        self._sent.append((now, speed))
        oldest = verdict.report.stamp if verdict.report else now
        while len(self._sent) > 1 and self._sent[1][0] <= oldest:
            self._sent.popleft()
        return values

    def _checked(self, verdict: Verdict) -> tuple[Command, Space]:
        command, now, state = self.command, verdict.stamp, verdict.states[self._robot]
        if command is None:
            raise ProximityError("no command has arrived")
        if fault := command.fault or stamp_fault(command.stamp, now):
            raise ProximityError(fault)
        if fault := age_fault(command.stamp, now, self._settings.timeout):
            raise ProximityError(f"it is {fault}")
        if not (np.abs(command.values) <= _FASTEST).all():
            raise ProximityError("it has a value that is NaN, infinite or absurd")
        if state.level is Level.UNKNOWN:
            raise ProximityError(f"the state is UNKNOWN: {state.reason}")
        if self._space is None:
            raise ProximityError("nbody_node does not say where the robot's tip_link is")
        return command, self._space

    def _follow(self, report: Report | None) -> None:
        if report is self._report:
            return
        self._report, self._space = report, None
        arms = report.arms if report else []
        arm = next((arm for arm in arms if arm.name == self._robot), None)
        if report is None or arm is None:
            return
        kind = TwistSpace if self._settings.type == TWIST else JointSpace
        self._space = kind(self._settings, arm)
        self._inside = any(
            pair.near.distance <= 0
            and pair.rule.kind is PairKind.ANATOMY
            and pair.rule.owner_a == self._robot
            for pair in report.pairs
        )
        # A structure that is not known has no pairs, which does not put the robot outside it.
        if self._inside or all(source.known or not source.guard for source in report.sources):
            self._trail.follow(*_place(self._space), self._inside)

    def _limited(
        self, verdict: Verdict, space: Space, command: Command, wanted: Floats, last: Floats | None
    ) -> tuple[Floats, float]:
        """The velocity to send, and its speed."""
        listed = [
            (r, each) for r in verdict.rows if r.robot == self._robot for each in space.rows(r)
        ]
        own = [row for row, _ in listed]
        rows = np.array([each for _, each in listed]).reshape(len(own), len(wanted))
        bounds, metric = np.array([row.lower_bound for row in own]), space.metric(rows)
        if not np.isfinite(rows).all():
            raise ProximityError("a constraint is not finite")
        if self._inside and own:
            bounds = bounds - self._allowance(space, own, rows, wanted, metric)
        velocity = wanted
        if not (rows @ wanted >= bounds).all():
            columns, more_rows, more_bounds = space.freedom(command, wanted)
            velocity = columns @ nearest_allowed(
                columns.T @ wanted,
                columns.T @ metric @ columns,
                np.vstack([rows @ columns, more_rows]),
                np.concatenate([bounds, more_bounds]),
            )
        # Zero meets every constraint, so any share of a velocity that meets them does too.
        speed = math.sqrt(velocity @ metric @ velocity)
        fastest = self._fastest(verdict)
        share = min(fastest / speed, 1.0) if speed else 1.0
        seconds = (verdict.stamp - self._sent[-1][0]) / SECOND if self._sent else 0.0
        seconds = min(max(seconds, 0.0), self._settings.timeout)
        earlier = last if last is not None and len(last) == len(wanted) else np.zeros_like(wanted)
        for part, acceleration in space.accelerations():
            share = min(share, _reachable(part @ earlier, part @ velocity, acceleration * seconds))
        return share * velocity, share * speed

    def _allowance(
        self, space: Space, own: list[Row], rows: Floats, wanted: Floats, metric: Floats
    ) -> Floats:
        """By row: how fast it may close because the command follows a way out of the tissue."""
        arm, ways = space.arm, []
        tissue = np.array([row.pair.rule.kind is PairKind.ANATOMY for row in own])
        if (back := self._trail.way_back(*_place(space))) is not None:
            by_tip = not arm.joint_names
            ways.append(
                (space.of_twist(np.pad(back, (0, 3))) if by_tip else space.of_joints(back), tissue)
            )
        if (twist := withdrawal(arm)) is not None:
            # Not for the shaft's outer half, nor the arm: those would back into whatever is there.
            ahead = [
                row.body_a in arm.shaft_bodies and (row.point - arm.shaft_middle) @ twist[:3] < 0
                for row in own
            ]
            ways.append((space.of_twist(twist), tissue & ahead))
        allowance = np.zeros(len(own))
        for way, exempt in ways:
            allowance = np.maximum(allowance, -(rows @ part_along(wanted, way, metric)) * exempt)
        return allowance

    def _fastest(self, verdict: Verdict) -> float:
        """The speed at which the robot cannot come to a pair that the report left out as far."""
        start, travelled = verdict.stamp - verdict.age * SECOND, 0.0
        ends = [*(stamp for stamp, _ in self._sent), verdict.stamp][1:]
        for (stamp, speed), end in zip(self._sent, ends, strict=True):
            travelled += speed * max(end - max(stamp, start), 0) / SECOND
        safety = verdict.settings.safety
        others = verdict.unlisted[self._robot]
        return min(
            (other.allowed_speed(safety, verdict.age, travelled) for other in others),
            default=math.inf,
        )


def _place(space: Space) -> tuple[Floats, Floats]:
    """Where the robot is, and the metric of that."""
    arm = space.arm
    return (arm.positions, space.joint_metric) if arm.joint_names else (arm.tip, np.eye(3))


def _reachable(last: Floats, wanted: Floats, step: float) -> float:
    """The largest share of `wanted` that can follow `last`, gaining no more than `step`.

    Slowing is never limited, nor is losing a component to a constraint. The velocities that are
    `last` less a component fill the ball whose diameter runs from zero to `last`.
    """
    square, along = float(wanted @ wanted), float(wanted @ last) / 2
    if not square:
        return 1.0
    room = step * (step + math.sqrt(last @ last))
    return (along + math.sqrt(along * along + square * room)) / square
