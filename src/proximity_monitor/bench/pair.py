"""Two large meshes, 1% of their size apart: both deforming, or both rigid."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from proximity_monitor.bench import layouts
from proximity_monitor.bench.given import Specimen
from proximity_monitor.bench.rivals import duel
from proximity_monitor.bench.shapes import organ
from proximity_monitor.bench.tasks import Distances
from proximity_monitor.bench.timing import Row, median, race
from proximity_monitor.geometry.mesh import Mesh

SIZES = (16_000, 69_000)
_SECONDS = 8.0


def organs(triangles: float) -> tuple[Mesh, Mesh]:
    return organ(round(triangles), 1), organ(round(triangles), 2)


def _couples(scale: float, meshes: Sequence[Specimen]) -> Iterator[tuple[str, Mesh, Mesh | None]]:
    for specimen in meshes:
        count = len(specimen.mesh.triangles)
        yield f"{specimen.name}, {count:,} triangles each", specimen.centred, None
    for size in () if meshes else SIZES:
        a, b = organs(scale * size)
        yield f"{len(a.triangles):,} triangles each", a, b


def pair(scale: float, meshes: Sequence[Specimen]) -> Iterator[Row]:
    aims, copying_goal = ((), None) if meshes else ((100, 300), 1 / 3)
    for name, a, b in _couples(scale, meshes):
        task = layouts.deforming_pair(a, b)
        yield duel(task, _SECONDS).row(f"pair, {name}", *aims)
        ours, copying = _beside_copying(task)
        title = f"pair, {name}, back to back"
        yield Row(title, ours, "copying the vertices", copying, goal=copying_goal)


def _beside_copying(task: Distances) -> tuple[float, float]:
    """With no peer to clear the processor's caches. Each side reads arrays of its own."""
    runner, rooms = task.start(), [np.array(mesh.vertices) for mesh in task.bodies.values()]
    frames = [(frame, [np.array(c.vertices) for c in frame.values()]) for frame in task.frames]

    def copy(frame: Any) -> None:
        for room, vertices in zip(rooms, frame[1], strict=True):
            np.copyto(room, vertices)

    ours, copying = race(frames * 3, lambda frame: runner(frame[0]), copy)
    return median(ours.seconds), median(copying.seconds)


def rigid(scale: float, meshes: Sequence[Specimen]) -> Iterator[Row]:
    aims = () if meshes else (1.5, 4)
    for name, a, b in _couples(scale, meshes):
        yield duel(layouts.rigid_pair(a, b, 61), _SECONDS).row(f"rigid, {name}", *aims)
