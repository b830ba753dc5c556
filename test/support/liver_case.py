"""The dVRK arm reaching through a breathing liver, with reference distances from FCL and libigl."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from proximity_monitor.files.meshes import load_mesh
from proximity_monitor.files.urdf import load_robot
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.robot.kinematics import Robot

SHARED = Path(__file__).resolve().parents[3] / "shared"


def public_data(relative=""):
    """A path within the public data. Skips the test where it is absent."""
    path = SHARED / "data" / relative
    if not path.exists():
        pytest.skip(f"the public data is not at {path}")
    return path


@dataclass(frozen=True)
class Frame:
    t: float
    joints: dict
    distances: dict
    """{(link, structure): metres}. Positive ones hold to 1e-7 m, and depths to 2e-5 m."""


@dataclass(frozen=True)
class LiverCase:
    urdf: Path
    package_paths: list
    robot: Robot
    rest: dict
    """{structure: Mesh}, in metres in the robot's root frame."""
    frames: list

    @property
    def pairs(self):
        """Every (link, structure)."""
        return list(self.frames[0].distances)

    @property
    def duration(self):
        return self.frames[-1].t

    def vertices(self, structure, t):
        """Where breathing has taken a structure's vertices at time `t`."""
        rest = self.rest[structure].vertices
        share = 0.5 + 0.5 * np.sin(rest @ (20.0, 15.0, 10.0))
        return rest + np.sin(2 * np.pi * t / 4) * share[:, None] * (0.002, 0.001, 0.006)

    def joints(self, t):
        """Joint values at time `t`: linear between the frames, and held outside them."""
        times = [frame.t for frame in self.frames]
        return {
            name: float(np.interp(t, times, [frame.joints[name] for frame in self.frames]))
            for name in self.frames[0].joints
        }


@cache
def load_liver_case():
    """The case, read once. Skips the test where it is absent."""
    path = SHARED / "cases" / "psm_liver.json"
    if not path.exists():
        pytest.skip(f"the liver procedure is not at {path}")
    case = json.loads(path.read_text())
    rest = {}
    for name, file in case["structures"].items():
        mesh = load_mesh(public_data(file), units=case["units"])
        rest[name] = Mesh(mesh.vertices + case["offset"], mesh.triangles)
    frames = [
        Frame(
            frame["t"],
            frame["joints"],
            {
                (link, structure): distance
                for link, row in frame["distances"].items()
                for structure, distance in zip(rest, row, strict=True)
            },
        )
        for frame in case["frames"]
    ]
    urdf, packages = public_data(case["urdf"]), [public_data("robots")]
    return LiverCase(urdf, packages, load_robot(urdf, packages), rest, frames)
