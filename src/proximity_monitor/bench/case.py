"""A procedure to replay: an arm's joint values, and anatomy's vertices, at a list of times."""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from proximity_monitor.demo import procedure as demo
from proximity_monitor.errors import ProximityError, naming
from proximity_monitor.files.meshes import load_mesh
from proximity_monitor.files.urdf import load_robot
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.results import Floats
from proximity_monitor.robot.kinematics import Robot

ROBOT = "arm"
JOINT_RATE, ANATOMY_RATE = 100, 30
"""Messages a second, when a case is played live."""


@dataclass(frozen=True)
class Case:
    """All in the frame of the robot's root."""

    name: str
    robot: Robot
    rest: dict[str, Mesh]
    joints: dict[float, dict[str, float]]
    """By time."""
    vertices: Callable[[float], dict[str, Floats]]
    urdf: Path
    package_paths: tuple[Path, ...] = ()

    @property
    def duration(self) -> float:
        return max(self.joints) or 1.0

    @cached_property
    def _tracks(self) -> tuple[Floats, dict[str, Floats]]:
        times = sorted(self.joints)
        names = self.robot.joint_names
        return np.array(times), {n: np.array([self.joints[t][n] for t in times]) for n in names}

    def joints_at(self, time: float) -> dict[str, float]:
        """Interpolated. Past its end, the procedure goes back and forth."""
        times, tracks = self._tracks
        time = there_and_back(time, self.duration)
        return {name: float(np.interp(time, times, track)) for name, track in tracks.items()}

    def parameters(self) -> dict[str, Any]:
        """The monitor's configuration, with every structure streamed."""
        paths = {"urdf": str(self.urdf), "package_paths": [*map(str, self.package_paths)]}
        return {
            "world_frame": self.robot.root_link,
            "robots": {ROBOT: paths | {"joint_topics": ["joint_states"]}},
            "anatomy": {name: {"topic": f"anatomy/{name}"} for name in self.rest},
        }


def there_and_back(time: float, turn: float) -> float:
    """Rises with `time` until `turn`, falls back to zero, and so on."""
    return turn - abs(time % (2 * turn) - turn)


def built_in_case(frames: int = 41) -> Case:
    """The demo's procedure."""
    script = demo.Procedure(duration=12.0)
    return Case(
        "demo",
        load_robot(demo.URDF),
        {name: Mesh(m.vertices - demo.PORT, m.triangles) for name, m in script.meshes.items()},
        {t: script.joints(t) for t in np.linspace(0, script.duration, frames).tolist()},
        lambda t: {name: points - demo.PORT for name, points in script.vertices(t).items()},
        demo.URDF,
    )


def breathing(rest: Floats, time: float) -> Floats:
    """Where a case's vertices are at `time`."""
    share = 0.5 + 0.5 * np.sin(rest @ (20.0, 15.0, 10.0))
    moved: Floats = rest + np.sin(2 * np.pi * time / 4) * np.outer(share, (0.002, 0.001, 0.006))
    return moved


def load_case(path: Path, data: Path) -> Case:
    """A case file, whose paths start at `data`. docs/performance.md has its format."""
    try:
        case = json.loads(path.read_text(encoding="utf-8"))
        meshes = {n: load_mesh(data / f, case["units"]) for n, f in case["structures"].items()}
        rest = {n: Mesh(m.vertices + case["offset"], m.triangles) for n, m in meshes.items()}
        joints = {float(frame["t"]): dict(frame["joints"]) for frame in case["frames"]}
        robot = load_robot(data / case["urdf"], [data / "robots"])
    except KeyError as error:
        raise ProximityError(f"the case {path} has no {error}") from error
    except (OSError, ValueError, TypeError, AttributeError) as error:
        raise ProximityError(f"cannot read the case {path}: {error}") from error
    if not (joints and rest):
        raise ProximityError(f"the case {path} needs at least one frame and one structure")
    for time, values in joints.items():
        with naming(f"the case {path}, at t = {time:g}"):
            if not 0 <= time < math.inf:
                raise ProximityError("a time must be finite, and not negative")
            if missing := [name for name in robot.joint_names if name not in values]:
                raise ProximityError(f"it has no value for the joint {missing[0]!r}")
            robot.link_poses(values)
    return Case(
        path.stem,
        robot,
        rest,
        joints,
        lambda t: {name: breathing(mesh.vertices, t) for name, mesh in rest.items()},
        data.absolute() / case["urdf"],
        (data.absolute() / "robots",),
    )
