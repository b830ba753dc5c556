"""A procedure to replay: an arm's joint values, and anatomy's vertices, at a list of times."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from proximity_monitor.demo import procedure as demo
from proximity_monitor.errors import ProximityError
from proximity_monitor.files.meshes import load_mesh
from proximity_monitor.files.urdf import load_robot
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.results import Floats
from proximity_monitor.robot.kinematics import Robot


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


def built_in_case(frames: int) -> Case:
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
    return Case(
        path.stem,
        robot,
        rest,
        joints,
        lambda t: {name: breathing(mesh.vertices, t) for name, mesh in rest.items()},
        data.absolute() / case["urdf"],
        (data.absolute() / "robots",),
    )
