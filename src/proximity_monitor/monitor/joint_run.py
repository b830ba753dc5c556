"""Follows joint messages while each simply continues the last, as nearly all do.

Such a message needs no history: it replaces a few numbers. Of a run of them, a history needs only
the last two to give the same positions and velocities as if it had had all.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from proximity_monitor.monitor.robot_source import RobotSource
from proximity_monitor.monitor.stamps import CLOCK_TOLERANCE, SECOND
from proximity_monitor.monitor.steps import AGELESS

_MOST_KINDS = 64


@dataclass(frozen=True, eq=False, slots=True)
class Kind:
    """The messages on one topic that have the same names."""

    places: list[tuple[int, int]]
    """For each of our joints in it: its place in the message, and in a `JointRun`."""
    robots: list[RobotSource]
    """Those that have any of them."""


class JointRun:
    """The newest reading of every joint of some robots, one robot after the other."""

    def __init__(self, robots: Sequence[RobotSource]) -> None:
        self._robots, self._kinds = robots, dict[tuple[str, tuple[str, ...]], Kind]()
        self.spans: dict[str, slice] = {}
        count = 0
        for robot in robots:
            self.spans[robot.name] = slice(count, count := count + len(robot.joints.names))
        self.positions, self.velocities = [0.0] * count, [0.0] * count
        self.stamps = [AGELESS] * count
        self.reload()

    def reload(self) -> None:
        """Start from the robots' own histories. One that lacks a joint has no run."""
        for robot in self._robots:
            history, span = robot.joints, self.spans[robot.name]
            if history.missing:
                self.stamps[span] = [AGELESS] * len(history.names)
                continue
            sample = history.latest()
            self.positions[span] = sample.positions.values()
            self.velocities[span] = sample.velocities.tolist()
            self.stamps[span] = [robot.exact_stamp(t[-1].stamp) for t in history._tracks.values()]

    def extend(
        self,
        topic: str,
        now: int,
        stamp: int,
        names: tuple[str, ...],
        positions: Sequence[float],
        velocities: Sequence[float],
    ) -> Kind | None:
        """Take a message, or change nothing and return None if a history has to judge it."""
        kind = self._kinds.get((topic, names)) or self._learn(topic, names)
        whole = len(positions) == len(names) and len(velocities) in (0, len(names))
        if kind is None or not whole or stamp > now + CLOCK_TOLERANCE:
            return None
        stamps, measured = self.stamps, False
        for row, joint in kind.places:
            # A history keeps float seconds, in which nearer stamps may be one.
            if stamp - stamps[joint] < 1000 or not math.isfinite(positions[row]):
                return None
            measured = measured or bool(velocities and velocities[row])
        for robot in kind.robots:
            if robot.refusals:
                return None
        held, rates = self.positions, self.velocities
        for row, joint in kind.places:
            if measured and math.isfinite(velocities[row]):
                rates[joint] = velocities[row]
            else:
                rates[joint] = (positions[row] - held[joint]) * SECOND / (stamp - stamps[joint])
            held[joint], stamps[joint] = positions[row], stamp
        return kind

    def _learn(self, topic: str, names: tuple[str, ...]) -> Kind | None:
        if len(set(names)) < len(names):
            return None
        kind, rows = Kind([], []), {name: row for row, name in enumerate(names)}
        for robot in self._robots:
            ours = enumerate(robot.joints.names, self.spans[robot.name].start)
            places = [(rows[name], joint) for joint, name in ours if name in rows]
            if places and topic in robot.settings.joint_topics:
                kind.places.extend(places)
                kind.robots.append(robot)
        if len(self._kinds) >= _MOST_KINDS:
            self._kinds.clear()
        self._kinds[topic, names] = kind
        return kind


def needed(kinds: Sequence[Kind | None]) -> list[bool]:
    """Which of these joint messages a history needs. None is one that was no part of a run."""
    later: Counter[Kind] = Counter()
    flags = []
    for kind in reversed(kinds):
        if kind is None:
            later.clear()
        else:
            later[kind] += 1
        flags.append(kind is None or later[kind] <= 2)
    return flags[::-1]
