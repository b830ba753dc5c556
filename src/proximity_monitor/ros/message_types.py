"""Finds rclpy's message classes by name, for the encoders in `wire/`."""

from functools import cache
from importlib import import_module
from typing import Any


@cache
def message_type(name: str) -> Any:
    """The class of a name such as "std_msgs/msg/Header"."""
    module, _, kind = name.replace("/", ".").rpartition(".")
    return getattr(import_module(module), kind)
