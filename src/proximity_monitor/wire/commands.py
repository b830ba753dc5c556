"""Reads `TwistStamped` and `JointJog` commands, and writes their filtered values back."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from proximity_monitor.monitor.stamps import SECOND, nanoseconds
from proximity_monitor.safety.guard import Verdict
from proximity_monitor.safety.spaces import Command
from proximity_monitor.wire.parts import fill_time


def read_twist(message: Any) -> Command:
    v, w = message.twist.linear, message.twist.angular
    values = np.array([v.x, v.y, v.z, w.x, w.y, w.z])
    return Command(nanoseconds(message.header.stamp), message.header.frame_id, values)


def fill_twist(message: Any, stamp: int, values: Sequence[float]) -> None:
    """No `values` mean zero."""
    fill_time(message.header.stamp, stamp)
    v, w = message.twist.linear, message.twist.angular
    v.x, v.y, v.z, w.x, w.y, w.z = values or [0.0] * 6


class Twists:
    """Fills one `TwistStamped` with each answer."""

    def __init__(self, message: Any) -> None:
        self._message = message

    def read(self, message: Any) -> Command:
        self._message.header.frame_id = message.header.frame_id
        return read_twist(message)

    def answer(self, verdict: Verdict, values: Sequence[float]) -> Any:
        """To the last that was read."""
        fill_twist(self._message, verdict.stamp, values)
        return self._message


class Jogs:
    """Fills one `JointJog` with each answer.

    A controller may hold a joint's last velocity, so an answer also has a zero for each joint
    that has just been moving and is named no more. Before any command it has one for them all:
    the robot may still be following what this node said before it was restarted.
    """

    def __init__(self, message: Any, robot: str) -> None:
        self._message, self._robot = message, robot
        self._names: tuple[str, ...] | None = None
        self._moved: dict[str, int] = {}
        """When each joint was last told to move."""

    def read(self, message: Any) -> Command:
        header, self._names = message.header, tuple(message.joint_names)
        self._message.header.frame_id, self._message.duration = header.frame_id, message.duration
        values, count, fault = np.array(message.velocities), len(self._names), ""
        if any(message.displacements):
            fault = "it has displacements, and only velocities can be filtered"
        elif len(values) != count:
            fault = f"it has {count} joint names but {len(values)} velocities"
        values = np.zeros(count) if fault else values
        return Command(nanoseconds(header.stamp), header.frame_id, values, self._names, fault)

    def answer(self, verdict: Verdict, values: Sequence[float]) -> Any:
        """To the last that was read."""
        now, message = verdict.stamp, self._message
        if self._names is None:
            arms = verdict.report.arms if verdict.report else []
            rates = {
                name: 0.0 for arm in arms if arm.name == self._robot for name in arm.joint_names
            }
        else:
            rates = dict(zip(self._names, values, strict=True))
        # Zeros are repeated for a while, since one may be lost or overtaken.
        rates |= {name: 0.0 for name in self._moved if name not in rates}
        self._moved = {n: then for n, then in self._moved.items() if abs(now - then) < SECOND}
        self._moved |= {name: now for name, rate in rates.items() if rate}
        fill_time(message.header.stamp, now)
        message.joint_names, message.velocities = list(rates), list(rates.values())
        return message
