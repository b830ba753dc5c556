"""The two messages that carry a force, as bytes: rclpy spends more on them than the gate does."""

import struct

from proximity_monitor.monitor.reactions import ForceSample, Wrench
from proximity_monitor.monitor.stamps import SECOND
from proximity_monitor.wire.cdr import LITTLE_ENDIAN, PREFIX_SIZE


def _header(frame: bytes) -> str:
    """The `struct` format of the encoding, a stamp, and a frame with its length."""
    return f"<2s2xiII{len(frame)}s"


def _then(layout: str, size: int, fields: str) -> str:
    """CDR aligns each number to its own `size`, counted from the fifth byte."""
    return f"{layout}{-(struct.calcsize(layout) - PREFIX_SIZE) % size}x{fields}"


class SampleBytes:
    """A `ForceSample` that has no fault, in one frame."""

    def __init__(self, frame: str) -> None:
        self._frame = frame.encode() + b"\0"
        # The pose's stamp, `valid`, and the length and the end mark of an empty reason.
        self._layout = struct.Struct(_then(_then(_header(self._frame), 4, "iIB3xIB"), 8, "8d"))
        self._fixed = LITTLE_ENDIAN, len(self._frame), self._frame, 1, 1

    def write(self, sample: ForceSample) -> bytes:
        """Its `fault` must be empty."""
        stamp, posed, _, (force, torque), stiffness, damping = sample
        return self._layout.pack(
            LITTLE_ENDIAN,
            *divmod(stamp, SECOND),
            len(self._frame),
            self._frame,
            *divmod(posed, SECOND),
            *(1, 1, 0),
            *force,
            *torque,
            stiffness,
            damping,
        )

    def read(self, data: bytes) -> ForceSample | None:
        """None for one with a fault, another frame or another encoding."""
        if len(data) < self._layout.size:
            return None
        found = self._layout.unpack_from(data)
        encoding, seconds, rest, length, frame, pose_seconds, pose_rest, valid, reason = found[:9]
        if (encoding, length, frame, valid, reason) != self._fixed:
            return None
        stamp, posed = seconds * SECOND + rest, pose_seconds * SECOND + pose_rest
        return ForceSample(stamp, posed, "", Wrench(found[10:13], found[13:16]), *found[16:])


class WrenchBytes:
    """A `geometry_msgs/WrenchStamped` in one frame."""

    def __init__(self, frame: str) -> None:
        self._frame = frame.encode() + b"\0"
        self._layout = struct.Struct(_then(_header(self._frame), 8, "6d"))

    def write(self, stamp: int, wrench: Wrench) -> bytes:
        """`stamp` is in nanoseconds."""
        frame, (force, torque) = self._frame, wrench
        return self._layout.pack(
            LITTLE_ENDIAN, *divmod(stamp, SECOND), len(frame), frame, *force, *torque
        )
