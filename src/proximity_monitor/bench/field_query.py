"""The query of Morvan et al.: the closest point of a large mesh, in a rigid body's field."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from proximity_monitor.bench import crowds, layouts
from proximity_monitor.bench.field_build import TRIANGLES
from proximity_monitor.bench.given import Specimen
from proximity_monitor.bench.peers import FclBody
from proximity_monitor.bench.shapes import organ, size_of
from proximity_monitor.bench.tasks import Task, fresh
from proximity_monitor.bench.timing import Details, Row, for_about, median, race
from proximity_monitor.field.distance_field import DistanceField
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.penalty import PenaltyLaw
from proximity_monitor.results import Floats, Proximity

_PAPER = {69_000: 1.8e-3, 480_000: 5e-3}
"""Seconds, by triangles."""
_GOALS = {480_000: 5e-3 / 1e-4}
"""For a GPU."""
_CELLS_ACROSS, _GAP_IN_CELLS = 128, 2


class Query(Task):
    """A body of half the mesh's size comes, at unrelated poses, to two cells from it."""

    def __init__(self, mesh: Mesh, scale: float) -> None:
        self.mesh, self.tool = mesh, organ(round(TRIANGLES * scale), 3, size_of(mesh) / 8)
        self._cell = size_of(self.tool) / max(_CELLS_ACROSS * min(scale, 1) ** (1 / 3), 16)
        self.frames = self.poses(_GAP_IN_CELLS)

    @property
    def size(self) -> int:
        return len(self.mesh.triangles)

    def poses(self, cells: float) -> list[Floats]:
        return layouts.beside(self.mesh, self.tool, crowds.turns(21), cells * self._cell)

    def field(self, device: str) -> DistanceField:
        return DistanceField(self.tool, self._cell, device, cache=False)

    def start(self) -> Callable[[Floats], Proximity]:
        field, mesh = self.field("auto"), fresh(self.mesh)
        return lambda pose: field.closest(mesh, pose, exact=False)


def field_query(
    scale: float, meshes: Sequence[Specimen], devices: Mapping[str, str]
) -> Iterator[Row]:
    for specimen in meshes:
        yield from _rows(
            f"field query, {specimen.name}", Query(specimen.centred, scale), devices, 0
        )
    for size in () if meshes else _PAPER:
        yield from _rows("field query", Query(organ(round(size * scale), 1), scale), devices, size)


def _rows(name: str, task: Query, devices: Mapping[str, str], usual: int) -> Iterator[Row]:
    """Beside the paper if it has the `usual` size, and else beside FCL, which is the judge."""
    still, moving = (FclBody(mesh.vertices, mesh.triangles) for mesh in (task.mesh, task.tool))
    pressed, law = task.poses(-_GAP_IN_CELLS), PenaltyLaw()

    def by_fcl(pose: Floats) -> float:
        moving.place(pose)
        return still.distance(moving)

    def measure(device: str) -> Row:
        field = task.field(device)
        sampled, exact, fcl = race(
            for_about(2.0, task.frames),
            lambda pose: field.closest(task.mesh, pose, exact=False),
            lambda pose: field.closest(task.mesh, pose),
            by_fcl,
        )
        (pressing,) = race(for_about(1.0, pressed), lambda at: field.wrench(task.mesh, law, at))
        # Each answer must be within the error that it states.
        excess = [
            abs(near.distance - truth) - near.error
            for laps in (sampled, exact)
            for near, truth in zip(laps.answers, fcl.answers, strict=True)
        ]
        details: Details = {
            "device": field.device,
            "stated error (mm)": 1e3 * max(near.error for near in sampled.answers),
            "exact (ms)": 1e3 * median(exact.seconds),
            "wrench in contact (ms)": 1e3 * median(pressing.seconds),
            "FCL, both rigid (ms)": 1e3 * median(fcl.seconds),
        }
        return Row(
            f"{name}, {task.size:,} triangles, {device}",
            median(sampled.seconds),
            "Morvan et al., 2008" if usual else "FCL, both rigid",
            _PAPER[usual] if usual else median(fcl.seconds),
            difference=float(np.max(excess, initial=0.0)),
            tolerance=1e-7,
            details=details,
            goal=_GOALS.get(usual) if device == "opencl" else None,
        )

    yield from map(measure, devices)
