"""A case's instrument, held where it first presses into the tissue, with both still moving."""

import math
from typing import Any

import numpy as np

from proximity_monitor.bench.case import Case
from proximity_monitor.config.reader import parse_settings
from proximity_monitor.errors import ProximityError
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.monitor.haptic import HapticCycle
from proximity_monitor.monitor.inputs import Inputs
from proximity_monitor.monitor.reports import Report
from proximity_monitor.results import Floats

ROBOT, TISSUE = "arm", "tissue"
RATE, STREAM_RATE = 1000, 30

_DEPTH, _STROKE = 0.001, 0.0003
"""Metres: how deep the instrument is, and how far it goes in and out from there each second."""
_BREATH = 0.04
"""Seconds of the case's own motion through which the tissue goes to and fro."""
_NOW = 10**18


class Press:
    """The tissue is the case's `liver`, or else its first structure."""

    def __init__(self, case: Case) -> None:
        self._case, self.frame = case, case.robot.root_link
        name = "liver" if "liver" in case.rest else next(iter(case.rest))
        self._times = list(case.joints)
        self._path = np.array(
            [[joints[joint] for joint in case.robot.joint_names] for joints in case.joints.values()]
        )
        self._inputs = Inputs(parse_settings(self.parameters("joints")))
        self._cycle, self._now = HapticCycle(self._inputs), _NOW
        for last in self._times:
            self._shapes = [case.vertices(last)[name]]
            self.mesh = Mesh(self._shapes[0], case.rest[name].triangles)
            if self._depth(self._at(last)) > _DEPTH + _STROKE:
                break
        else:
            raise ProximityError(f"in the case {case.name}, nothing presses into the {name}")
        # As they will be after crossing a topic.
        self._shapes = [
            case.vertices(last + _BREATH * math.sin(math.tau * frame / STREAM_RATE))[name].astype(
                np.float32
            )
            for frame in range(STREAM_RATE)
        ]
        shallow, deep = (self._find(_DEPTH + sign * _STROKE, last) for sign in (-1, 1))
        self._middle, self._swing = (deep + shallow) / 2, (deep - shallow) / 2

    def parameters(self, joint_topic: str) -> dict[str, Any]:
        """The monitor's configuration."""
        robot = {
            "urdf": str(self._case.urdf),
            "package_paths": [str(path) for path in self._case.package_paths],
            "joint_topics": [joint_topic],
            "timeout": 0.5,
        }
        anatomy = {TISSUE: {"topic": TISSUE, "stop_distance": -0.005}}
        return {"world_frame": self.frame, "robots": {ROBOT: robot}, "anatomy": anatomy}

    def joints(self, seconds: float) -> list[float]:
        """In the order of the robot's `joint_names`."""
        values: list[float] = (self._middle + math.sin(math.tau * seconds) * self._swing).tolist()
        return values

    def withdrawn(self) -> list[float]:
        """The joints with which the case begins, clear of the tissue."""
        values: list[float] = self._path[0].tolist()
        return values

    def vertices(self, frame: int) -> Floats:
        return self._shapes[frame % len(self._shapes)]

    def force(self) -> Floats:
        """On the whole arm, put from `withdrawn` to rest at the start, with no ROS in between."""
        self._report(self._path[0])
        self._report(self._middle)
        pairs = self._report(self._middle).pairs
        return sum((pair.wrench.force for pair in pairs if pair.wrench), np.zeros(3))

    def _at(self, time: float) -> Floats:
        return np.array([np.interp(time, self._times, column) for column in self._path.T])

    def _find(self, depth: float, last: float) -> Floats:
        early, late = self._times[0], last
        for _ in range(20):
            middle = (early + late) / 2
            early, late = (
                (early, middle) if self._depth(self._at(middle)) > depth else (middle, late)
            )
        return self._at(late)

    def _depth(self, joints: Floats) -> float:
        return -self._report(joints).pairs[0].near.distance

    def _report(self, joints: Floats) -> Report:
        now = self._now = self._now + 10**9
        names, triangles = self._case.robot.joint_names, self.mesh.triangles
        self._inputs.add_joints(ROBOT, now, now, names, joints.tolist())
        self._inputs.add_mesh(TISSUE, now, now, self.frame, 1, self.vertices(0), triangles)
        return self._cycle.run(now)
