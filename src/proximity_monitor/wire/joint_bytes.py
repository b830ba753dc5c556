"""Reads a serialised `JointState`, in a tenth of the time that rclpy takes to build the message."""

import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

from proximity_monitor.monitor.stamps import SECOND, nanoseconds
from proximity_monitor.wire.cdr import LITTLE_ENDIAN, PREFIX_SIZE

_STAMP, _COUNT = struct.Struct("<iI"), struct.Struct("<I")
_FRAME = PREFIX_SIZE + _STAMP.size


class Joints(NamedTuple):
    """In the order of the arguments of `Inputs.add_joints`. The stamp is in nanoseconds."""

    stamp: int
    names: tuple[str, ...]
    positions: Sequence[float]
    velocities: Sequence[float]


def joints_of(message: Any) -> Joints:
    """Of a `JointState` that has been built after all."""
    stamp = nanoseconds(message.header.stamp)
    return Joints(stamp, tuple(message.name), message.position, message.velocity)


class JointReader:
    """For one topic. It is quickest while the names stay the same."""

    def __init__(self) -> None:
        self._text = b""
        """The last message's frame and names, as they were sent."""
        self._names: tuple[str, ...] = ()

    def read(self, data: bytes) -> Joints | None:
        """None for another encoding or a broken message, which ROS itself must then judge."""
        if not data.startswith(LITTLE_ENDIAN):
            return None
        try:
            if not (self._text and data.startswith(self._text, _FRAME)):
                self._read_names(data)
            positions, end = _doubles(data, _FRAME + len(self._text))
            velocities, _ = _doubles(data, end)
        except (struct.error, UnicodeDecodeError):
            return None
        seconds, rest = _STAMP.unpack_from(data, PREFIX_SIZE)
        return Joints(seconds * SECOND + rest, self._names, positions, velocities)

    def _read_names(self, data: bytes) -> None:
        _, at = _string(data, _FRAME)
        (count,) = _COUNT.unpack_from(data, at)
        names, at = [], at + _COUNT.size
        for _ in range(count):
            name, at = _string(data, at)
            names.append(name)
        if at > len(data):
            raise struct.error("the names outrun the message")
        self._text, self._names = data[_FRAME:at], tuple(names)


def _string(data: bytes, at: int) -> tuple[str, int]:
    """The text, and where the next count starts."""
    (size,) = _COUNT.unpack_from(data, at)
    start = at + _COUNT.size
    return data[start : start + size].partition(b"\0")[0].decode(), start + size + -size % 4


def _doubles(data: bytes, at: int) -> tuple[tuple[float, ...], int]:
    """The numbers, and where the next count starts."""
    (count,) = _COUNT.unpack_from(data, at)
    start = at + _COUNT.size
    if not count:
        return (), start
    start += -(start - PREFIX_SIZE) % 8
    return struct.unpack_from(f"<{count}d", data, start), start + 8 * count
