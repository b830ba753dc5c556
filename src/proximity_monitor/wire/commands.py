"""Reads `TwistStamped` and `JointJog` commands, and writes their filtered values back."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from proximity_monitor.monitor.stamps import SECOND, nanoseconds
from proximity_monitor.safety.spaces import Command


def read_twist(message: Any) -> Command:
    v, w = message.twist.linear, message.twist.angular
    values = np.array([v.x, v.y, v.z, w.x, w.y, w.z])
    return Command(nanoseconds(message.header.stamp), message.header.frame_id, values)


def fill_twist(message: Any, stamp: int, values: Sequence[float]) -> None:
    """No `values` mean zero."""
    message.header.stamp.sec, message.header.stamp.nanosec = divmod(stamp, SECOND)
    v, w = message.twist.linear, message.twist.angular
    v.x, v.y, v.z, w.x, w.y, w.z = values or [0.0] * 6


def read_jog(message: Any) -> Command:
    names, values, fault = tuple(message.joint_names), np.array(message.velocities), ""
    if any(message.displacements):
        fault = "it has displacements, and only velocities can be filtered"
    elif len(values) != len(names):
        fault = f"it has {len(names)} joint names but {len(values)} velocities"
    values = np.zeros(len(names)) if fault else values
    return Command(nanoseconds(message.header.stamp), message.header.frame_id, values, names, fault)


def fill_jog(message: Any, stamp: int, values: Sequence[float]) -> None:
    """No `values` mean zero."""
    message.header.stamp.sec, message.header.stamp.nanosec = divmod(stamp, SECOND)
    message.velocities, message.displacements = values or [0.0] * len(message.joint_names), []


def name_joints(message: Any, names: Sequence[str]) -> None:
    """For a zero that answers no command. A twist needs none."""
    if hasattr(message, "joint_names"):
        message.joint_names = list(names)
