"""What the user gave the benchmark to run on."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from proximity_monitor.bench.case import Case, built_in_case, load_case
from proximity_monitor.bench.shapes import centred, size_of
from proximity_monitor.compute.opencl import choose_device, describe_device
from proximity_monitor.errors import ProximityError, naming
from proximity_monitor.files.meshes import load_body, load_mesh
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.results import Floats, Indices

_SIZES = 1e-4, 10.0
"""Metres. Outside these, the wrong units are likelier than such a body."""


class Specimen(NamedTuple):
    """One of the user's meshes, where its file has it."""

    name: str
    mesh: Mesh
    tetrahedra: Indices | None = None

    @property
    def centred(self) -> Mesh:
        return centred(self.mesh)


class Step(NamedTuple):
    """A mesh, and where its vertices are one frame later."""

    name: str
    mesh: Mesh
    end: Floats


@dataclass(frozen=True)
class Given:
    """Small enough to be sent to the process that runs a workload."""

    scale: float = 1.0
    meshes: Sequence[Specimen] = ()
    """If there are any, they take the place of the generated ones."""
    case_file: Path | None = None
    data: Path | None = None
    device: str | None = None
    no_ros: str | None = None
    """Why the nodes cannot be run, if they cannot."""

    def check(self) -> None:
        """Raise now for whatever a workload would refuse minutes later."""
        if not 0.001 <= self.scale <= 100:
            raise ProximityError(f"--scale must be between 0.001 and 100, not {self.scale}")
        if self.data and not self.data.is_dir():
            raise ProximityError(f"--data must be a folder, and {self.data} is not one")
        _ = self.case_file and self.case, self.recorded, self.devices

    @property
    def case(self) -> Case:
        if self.case_file is None:
            return built_in_case()
        return load_case(self.case_file, self.data or self.case_file.parent)

    @property
    def recorded(self) -> list[Step]:
        """The first two frames in each folder `ccd/frames/*/frames` of the data."""
        folders = sorted(self.data.glob("ccd/frames/*/frames")) if self.data else []
        return [_first_step(folder) for folder in folders]

    @property
    def devices(self) -> dict[str, str]:
        """The name of each `device` to be timed: the chosen one, or all that there are."""
        if self.device:
            return {self.device: describe_device(self.device)}
        try:
            choose_device("opencl")
        except ProximityError:
            return {"cpu": describe_device("cpu")}
        return {device: describe_device(device) for device in ("cpu", "opencl")}


def load_specimen(path: Path, units: str | None) -> Specimen:
    mesh, tetrahedra, _ = load_body(path, units, None, None)
    with naming(str(path)):
        if not _SIZES[0] <= size_of(mesh) <= _SIZES[1]:
            raise ProximityError(
                f"it is {size_of(mesh):.3g} m across, and the benchmark takes {_SIZES[0]:g} to "
                f"{_SIZES[1]:g} m; check --units"
            )
    return Specimen(path.name, mesh, tetrahedra)


def is_step(start: Mesh, end: Mesh) -> bool:
    """Whether the two can be frames of one mesh."""
    same_size = start.vertices.shape == end.vertices.shape
    return same_size and start.triangles.tobytes() == end.triangles.tobytes()


def _first_step(folder: Path) -> Step:
    frames = [load_mesh(path, "m") for path in sorted(folder.glob("*.ply"))[:2]]
    if len(frames) < 2 or not is_step(*frames):
        raise ProximityError(f"{folder} needs two PLY frames that have the same triangles")
    return Step(folder.parent.name, frames[0], frames[1].vertices.copy())
