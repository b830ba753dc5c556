"""Finds rclpy's message classes by name, for the encoders in `wire/`."""

from functools import cache
from importlib import import_module
from typing import Any

from proximity_monitor.errors import ProximityError


@cache
def message_type(name: str) -> Any:
    """The class of a name such as "std_msgs/msg/Header"."""
    module, _, kind = name.replace("/", ".").rpartition(".")
    return getattr(import_module(module), kind)


def control_message(name: str) -> Any:
    """One of ros2_control's types, whose package is needed only where it is configured."""
    try:
        return message_type(f"control_msgs/msg/{name}")
    except ImportError:
        raise ProximityError("it needs the ROS package control_msgs, which is missing") from None
    except AttributeError:
        raise ProximityError(f"this release of control_msgs has no {name}") from None
