"""What a scene of the demo is, and the first one: a press beside a vessel."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.spatial.transform import Rotation

from proximity_monitor.demo import anatomy
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.results import Floats

URDF = Path(__file__).with_name("instrument.urdf")
ROBOT = "grasper"
WORLD = "world"
JOINT_TOPIC = "joint_states"
PORT = (0.125, 0.0, 0.125)

PRESS_DEPTH = 0.0015
"""How far the jaws are driven into the organ's surface, which gives way as well."""

_DENT_PER_DEPTH = 2.0
_WRIST_TO_TIP = 0.026
_PRESS_FROM, _PRESS_TO = 0.36, 0.72

# Fraction of the run; the tip's height over the spot that it presses; how far the jaws are open.
_KEYS = np.array(
    [
        (0.0, 0.040, 0.45),
        (0.27, 0.004, 0.12),
        (_PRESS_FROM, 0.0, 0.05),
        (0.48, -PRESS_DEPTH, 0.05),
        (0.60, -PRESS_DEPTH, 0.05),
        (_PRESS_TO, 0.0, 0.05),
        (0.80, 0.005, 0.12),
        (1.0, 0.035, 0.45),
    ]
)


Update = Floats | Mesh | None
"""A structure's new vertices, its new mesh, or None once it is gone."""


class Script(Protocol):
    """Where the instrument and the anatomy are at each moment."""

    duration: float
    meshes: dict[str, Mesh]
    """The structures that are there from the start, and stay."""
    highlight: float | None
    """The moment to draw; None for that of the deepest press."""

    @property
    def title(self) -> str:
        """What happens, as a sentence."""

    @property
    def structures(self) -> tuple[str, ...]:
        """All that ever exist."""

    def phase(self, time: float) -> str:
        """What is happening."""

    def joints(self, time: float) -> dict[str, float]:
        """The instrument's joint values."""

    def shapes(self, time: float) -> dict[str, Mesh]:
        """Each structure that exists, in the world frame."""

    def updates(self, time: float) -> dict[str, Update]:
        """What has to be sent since the last call."""


class Procedure:
    """An approach, a press beside the vessel, and a retreat, over `duration` seconds."""

    title = "A grasper presses a breathing organ beside a vessel"
    structures = ("organ", "vessel")
    highlight: float | None = None

    def __init__(self, duration: float) -> None:
        self.duration = duration
        self.meshes = {"organ": anatomy.organ(), "vessel": anatomy.vessel()}
        spot, east, north = anatomy.upper_face(
            np.array([0.08, -0.16]) + 1e-4 * np.array([(0, 0), (1, 0), (0, 1)])
        )
        self._spot = spot
        self._outward = direction(np.cross(east - spot, north - spot))
        self._dents = {
            name: np.outer(anatomy.dent_shape(mesh.vertices, spot), -self._outward)
            for name, mesh in self.meshes.items()
        }
        self._keys = PchipInterpolator(_KEYS[:, 0] * duration, _KEYS[:, 1:])

    def phase(self, time: float) -> str:
        """What the instrument is doing."""
        if time < _PRESS_FROM * self.duration:
            return "approaching"
        return "pressing" if time < _PRESS_TO * self.duration else "leaving"

    def vertices(self, time: float) -> dict[str, Floats]:
        """Each structure's vertices, in the world frame."""
        dent = self._pose(time)[1]
        return {
            name: anatomy.breathe(mesh.vertices, time) + dent * self._dents[name]
            for name, mesh in self.meshes.items()
        }

    def shapes(self, time: float) -> dict[str, Mesh]:
        """Each structure, in the world frame."""
        return {n: Mesh(v, self.meshes[n].triangles) for n, v in self.vertices(time).items()}

    def updates(self, time: float) -> dict[str, Update]:
        """Only vertices ever change."""
        return {**self.vertices(time)}

    def joints(self, time: float) -> dict[str, float]:
        """The joint values that hold the jaws square to the organ, riding its breath."""
        height, dent, jaw = self._pose(time)
        tip = anatomy.breathe(self._spot, time) + (height - dent) * self._outward
        return joints_for(tip, self._outward, jaw)

    def _pose(self, time: float) -> tuple[float, float, float]:
        height, jaw = map(float, self._keys(min(max(time, 0.0), self.duration)))
        return height, _DENT_PER_DEPTH * max(0.0, -height), jaw


def joints_for(tip: Floats, outward: Floats, jaw: float) -> dict[str, float]:
    """The joint values that put the jaws' tip at a point, pointing against `outward`."""
    reach = tip + _WRIST_TO_TIP * outward - PORT
    x, y, z = direction(reach)
    yaw, pitch = math.atan2(y, -z), -math.asin(x)
    x, y, z = Rotation.from_euler("XY", [yaw, pitch]).inv().apply(-outward)
    return {
        "yaw": yaw,
        "pitch": pitch,
        "insertion": float(np.linalg.norm(reach)),
        "roll": math.atan2(y, x),
        "wrist": -math.acos(-z),
        "jaw": jaw,
    }


def body_topic(structure: str) -> str:
    """Where a structure is published."""
    return f"anatomy/{structure}"


def parameters(device: str, structures: Iterable[str]) -> dict[str, Any]:
    """The monitor's configuration. Every topic is relative, so it stays in the namespace."""
    return {
        "world_frame": WORLD,
        "device": device,
        "robots": {
            # A generous timeout, because the demo shares a laptop with whatever else is running.
            ROBOT: {"urdf": str(URDF), "joint_topics": [JOINT_TOPIC], "timeout": 0.5}
        },
        "anatomy": {name: {"topic": body_topic(name)} for name in structures},
        "static_transforms": {"port": {"xyz": list(PORT)}},
    }


def direction(vector: Floats) -> Floats:
    unit: Floats = vector / np.linalg.norm(vector)
    return unit
