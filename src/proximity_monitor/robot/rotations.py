"""Quaternions as plain floats in ROS's order (x, y, z, w): numpy is slow on four numbers."""

import math
from collections.abc import Sequence

import numpy as np

from proximity_monitor.errors import ProximityError
from proximity_monitor.results import Floats

Quaternion = tuple[float, float, float, float]

_LENGTH_TOLERANCE = 0.01
"""On the squared length: room for a quaternion typed with three digits."""


def unit_quaternion(values: Sequence[float]) -> Quaternion:
    """`values` scaled to length 1, if they are near enough to it to be meant as a rotation."""
    if len(values) != 4:
        raise ProximityError(f"a quaternion has 4 numbers (x, y, z, w), not {len(values)}")
    x, y, z, w = map(float, values)
    square = x * x + y * y + z * z + w * w
    if not abs(square - 1) <= _LENGTH_TOLERANCE:
        cause = "is not finite (NaN or infinity)"
        if math.isfinite(square):
            cause = f"has length {math.sqrt(square):.4g}, not 1"
        raise ProximityError(f"the pose is not rigid: its quaternion {[x, y, z, w]} {cause}")
    length = math.sqrt(square)
    return x / length, y / length, z / length, w / length


def quaternion_from_rpy(roll: float, pitch: float, yaw: float) -> Quaternion:
    """Turns about the fixed x, y and z axes in that order, as in URDF."""
    sr, sp, sy = (math.sin(angle / 2) for angle in (roll, pitch, yaw))
    cr, cp, cy = (math.cos(angle / 2) for angle in (roll, pitch, yaw))
    return (
        sr * cp * cy - cr * sp * sy,
        cr * sp * cy + sr * cp * sy,
        cr * cp * sy - sr * sp * cy,
        cr * cp * cy + sr * sp * sy,
    )


def slerp(start: Quaternion, end: Quaternion, fraction: float) -> Quaternion:
    """The rotation `fraction` of the way along the shorter arc from `start` to `end`."""
    sign = math.copysign(1.0, sum(s * e for s, e in zip(start, end, strict=True)))
    # From the chord, since acos loses half the digits of a small angle.
    angle = 2 * math.asin(math.dist(start, [sign * e for e in end]) / 2)
    if angle == 0:
        return start
    a = math.sin((1 - fraction) * angle) / math.sin(angle)
    b = math.sin(fraction * angle) / math.sin(angle) * sign
    x, y, z, w = (a * s + b * e for s, e in zip(start, end, strict=True))
    return x, y, z, w


def pose_from(translation: Sequence[float], rotation: Quaternion) -> Floats:
    """The 4x4 transform that rotates by a unit quaternion and then translates."""
    x, y, z, w = rotation
    return np.array(
        (
            1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w), translation[0],
            2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w), translation[1],
            2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y), translation[2],
            0.0, 0.0, 0.0, 1.0,
        )
    ).reshape(4, 4)  # fmt: skip
