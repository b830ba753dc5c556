"""Turns an operator's command into the nearest one that meets every constraint."""

import math
from collections import deque

import numpy as np

from proximity_monitor.config.safety import TWIST, CommandSettings
from proximity_monitor.errors import ProximityError
from proximity_monitor.monitor.reports import Report
from proximity_monitor.monitor.stamps import SECOND, age_fault, stamp_fault
from proximity_monitor.results import Floats
from proximity_monitor.safety.creep import Creep
from proximity_monitor.safety.guard import Verdict
from proximity_monitor.safety.projection import nearest_allowed
from proximity_monitor.safety.spaces import Command, JointSpace, Space, TwistSpace
from proximity_monitor.safety.state import Level
from proximity_monitor.safety.way_out import WaysOut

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
        self._ways_out, self._creep = WaysOut(robot), Creep()
        self._sent: deque[tuple[int, float]] = deque()
        """Since the report's stamp: when each output was sent, and its speed."""
        self._last: Floats | None = None

    def output(self, verdict: Verdict) -> Floats:
        """`values` to send in place of the command's. With no command, there are none."""
        command, now, speed, self.fault = self.command, verdict.stamp, 0.0, ""
        values = np.zeros(len(command.values) if command else 0)
        last, self._last = self._last, None
        self._follow(verdict)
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
            raise ProximityError(
                "nbody_node does not say how the robot's tip_link moves; see its log"
            )
        return command, self._space

    def _follow(self, verdict: Verdict) -> None:
        if (report := verdict.report) is self._report:
            return
        self._report, self._space = report, None
        arms = report.arms if report else []
        arm = next((arm for arm in arms if arm.name == self._robot), None)
        if report is None or arm is None:
            return
        kind = TwistSpace if self._settings.type == TWIST else JointSpace
        self._space = kind(self._settings, arm)
        self._ways_out.follow(report, self._space)
        limits = verdict.limits.get(self._robot, [])
        stopped = [limit.pair for limit in limits if limit.pair and limit.level is Level.STOP]
        self._creep.follow(stopped, self._sent[-1][1] if self._sent else 0.0)

    def _limited(
        self, verdict: Verdict, space: Space, command: Command, wanted: Floats, last: Floats | None
    ) -> tuple[Floats, float]:
        """The velocity to send, and its speed."""
        velocity, metric = self._allowed(verdict, space, command, wanted)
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

    def _allowed(
        self, verdict: Verdict, space: Space, command: Command, wanted: Floats
    ) -> tuple[Floats, Floats]:
        """The nearest velocity that meets the constraints, and the metric of that."""
        mine = [row for row in verdict.rows if row.robot == self._robot]
        listed = [(row, each) for row in mine for each in space.rows(row)]
        own = [row for row, _ in listed]
        rows = np.array([each for _, each in listed]).reshape(len(own), len(wanted))
        if not np.isfinite(rows).all():
            raise ProximityError("a constraint is not finite")
        metric = space.metric(rows)
        allowance = self._ways_out.allowance(space, own, rows, wanted, metric)
        bounds = np.array([row.lower_bound for row in own]) - allowance

        def nearest(velocity: Floats, bounds: Floats) -> Floats:
            if (rows @ velocity >= bounds).all():
                return velocity
            columns, more_rows, more_bounds = space.freedom(command, wanted)
            return columns @ nearest_allowed(
                columns.T @ velocity,
                columns.T @ metric @ columns,
                np.vstack([rows @ columns, more_rows]),
                np.concatenate([bounds, more_bounds]),
            )

        velocity = nearest(wanted, bounds)
        slopes = np.array([self._creep.slope(row.pair) for row in own]) * (bounds == 0)
        if slopes.any():
            # In proportion to the sliding, so that this moves nothing that would be still.
            velocity = nearest(velocity, bounds + slopes * math.sqrt(velocity @ metric @ velocity))
        return velocity, metric

    def _fastest(self, verdict: Verdict) -> float:
        """The speed at which the robot cannot come to a pair that the report left out as far."""
        start, travelled = verdict.stamp - verdict.age * SECOND, 0.0
        ends = [*(stamp for stamp, _ in self._sent), verdict.stamp][1:]
        for (stamp, speed), end in zip(self._sent, ends, strict=True):
            travelled += speed * max(end - max(stamp, start), 0) / SECOND
        return verdict.speed_limit(self._robot, travelled)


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
