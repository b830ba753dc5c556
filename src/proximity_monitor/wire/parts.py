"""The small parts of rclpy's and rosbags' messages alike. Times are in nanoseconds."""

from collections.abc import Callable, Iterable
from typing import Any

from proximity_monitor.monitor.stamps import SECOND

OURS = "proximity_monitor/msg/"

MessageType = Callable[[str], Callable[..., Any]]
"""Finds the class of a name such as "std_msgs/msg/Header"."""


def fill_time(time: Any, stamp: int) -> None:
    """Set a `builtin_interfaces/Time` or `Duration`."""
    time.sec, time.nanosec = divmod(stamp, SECOND)


def time_message(message_type: MessageType, stamp: int) -> Any:
    sec, nanosec = divmod(stamp, SECOND)
    return message_type("builtin_interfaces/msg/Time")(sec=sec, nanosec=nanosec)


def header_message(message_type: MessageType, stamp: int, frame: str) -> Any:
    time = time_message(message_type, stamp)
    return message_type("std_msgs/msg/Header")(stamp=time, frame_id=frame)


def xyz_message(message_type: MessageType, name: str, values: Iterable[float]) -> Any:
    """A `Point` or a `Vector3`."""
    x, y, z = map(float, values)
    return message_type(f"geometry_msgs/msg/{name}")(x=x, y=y, z=z)
