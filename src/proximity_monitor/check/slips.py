"""Numbers that were probably given in millimetres, degrees or milliseconds."""

import math
from collections.abc import Iterator

import numpy as np

from proximity_monitor.config.settings import Settings
from proximity_monitor.monitor.doubts import Doubt, length
from proximity_monitor.monitor.robot_source import RobotSource
from proximity_monitor.robot.tree import Motion

_TURN = 2 * math.pi + 0.01
_FAR = 10.0
"""Metres between a frame and its parent."""
_THICK = 0.25
"""Metres. No point of a patient is deeper."""
_WIDE = 1.0
"""Metres of a threshold, or of a sliding joint's travel."""
_LONG = 10.0
"""Seconds of a timeout."""


def slipped_settings(settings: Settings) -> Iterator[Doubt]:
    for name, given in settings.static_transforms.items():
        if (angle := max(map(abs, given.rpy or [0.0]))) > _TURN:
            yield Doubt(name, f"its rpy holds {angle:g}, probably degrees: give radians", True)
        if (span := math.hypot(*given.xyz)) > _FAR:
            yield Doubt(name, f"it is {length(span)} from {given.parent!r}; is its xyz in mm?")
    for name, entry in {**settings.robots, **settings.tools, **settings.anatomy}.items():
        if entry.stop_distance < -_THICK:
            depth = f"a stop_distance of {length(entry.stop_distance)} is never reached"
            yield Doubt(name, f"{depth}: give it in metres", True)
        for key in ("stop_distance", "slow_distance", "uncertainty"):
            if (value := getattr(entry, key)) >= _WIDE:
                yield Doubt(name, f"its {key} is {length(value)}; was it meant in millimetres?")
    for name, robot in settings.robots.items():
        if robot.timeout >= _LONG:
            yield Doubt(name, f"its timeout is {robot.timeout:g} s; was it meant in milliseconds?")


def slipped_joints(source: RobotSource) -> Iterator[Doubt]:
    """Values past a joint's limits by more than its whole range, and large in themselves."""
    if source.robot is None or source.joints.missing:
        return
    values = source.joints.latest().positions
    for joint in source.robot.joints:
        if joint.name not in values or joint.limits is None:
            continue
        value, (low, high) = values[joint.name], joint.limits
        most, unit = (_TURN, "degrees") if joint.motion is Motion.TURN else (_WIDE, "millimetres")
        if abs(value) > most and abs(value - np.clip(value, low, high)) > high - low:
            beyond = f"joint {joint.name!r} is at {value:.4g}, far outside {low:g} to {high:g}"
            yield Doubt(source.name, f"{beyond}; it is probably sent in {unit}", True)
