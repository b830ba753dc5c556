"""Each body's nearest neighbour in a crowd, which deforms or breaks."""

from collections.abc import Iterator, Sequence

from proximity_monitor.bench import layouts
from proximity_monitor.bench.given import Specimen
from proximity_monitor.bench.rivals import duel
from proximity_monitor.bench.tasks import Nearest
from proximity_monitor.bench.timing import Row

_SECONDS = 5.0


def _crowds(scale: float, meshes: Sequence[Specimen]) -> Iterator[tuple[str, Nearest]]:
    for specimen in meshes:
        task = layouts.crowd_of(specimen.mesh, scale)
        yield f"{len(task.bodies)} of {specimen.name}, {task.size:,} triangles", task
    if not meshes:
        task = layouts.crowd(scale)
        yield f"{len(task.bodies)} bodies, {task.size:,} triangles", task


def crowd(scale: float, meshes: Sequence[Specimen]) -> Iterator[Row]:
    aims = () if meshes else (30, 100)
    for name, task in _crowds(scale, meshes):
        yield duel(task, _SECONDS).row(f"crowd, {name}", *aims)


def breaking(scale: float, meshes: Sequence[Specimen]) -> Iterator[Row]:
    aims = () if meshes else (20, 60)
    for name, task in _crowds(scale, meshes):
        yield duel(layouts.breaking(task), _SECONDS).row(f"breaking, {name}", *aims)
    if not meshes:
        task = layouts.fracture(scale)
        yield duel(task).row(f"fracture, {len(task.bodies)} bodies into {len(task.frames[-1])}")
