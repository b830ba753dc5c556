"""A mesh against itself between two frames: the first impact, and every impact."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from proximity_monitor.bench import layouts
from proximity_monitor.bench.given import Specimen, Step, is_step
from proximity_monitor.bench.peers import IpcCloth
from proximity_monitor.bench.shapes import pinched
from proximity_monitor.bench.tasks import fresh
from proximity_monitor.bench.timing import Details, Laps, Row, for_about, median, race
from proximity_monitor.ccd.queries import self_impacts
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.results import Floats

TRIANGLES, _LARGE = 7_000, 92_000
_PEER = "IPC Toolkit, first"


def steps_of(meshes: Sequence[Specimen]) -> Iterator[Step]:
    """Two files in a row that have the same triangles are one step. Any other is pinched."""
    waiting = list(meshes)
    while waiting:
        name, mesh, _ = waiting.pop(0)
        if waiting and is_step(mesh, waiting[0].mesh):
            then = waiting.pop(0)
            yield Step(f"{name} to {then.name}", mesh, then.mesh.vertices.copy())
        else:
            yield Step(f"{name}, pinched", mesh, pinched(mesh))


def cloth(scale: float, meshes: Sequence[Specimen], recorded: Sequence[Step]) -> Iterator[Row]:
    for step in steps_of(meshes):
        yield from _rows(step, None, None)
    if not meshes:
        yield from _rows(layouts.closing_folds(TRIANGLES * scale), 5, 15)
        for step in recorded or [layouts.closing_folds(_LARGE * scale)]:
            yield from _rows(step, 5, 15)


def _rows(step: Step, target: float | None, goal: float | None) -> Iterator[Row]:
    """Each side keeps what it derives from the mesh: we a tree to refit, and the peer its edges."""
    name, mesh, end = step
    peer, title = IpcCloth(mesh), f"cloth, {name}, {len(mesh.triangles):,} triangles"
    first, anew, every, theirs = race(
        for_about(2.0, range(12)),
        lambda _: _first_impact(mesh, end),
        lambda _: _first_impact(fresh(mesh), end),
        lambda _: self_impacts(mesh, end).times,
        lambda _: peer.free_step(end),
    )
    time, times, free = first.answers[-1], every.answers[-1], theirs.answers[-1]
    # The peer stops short on purpose, so its step shows only whether ours is too early. It is too
    # late if the mesh has passed through itself just before.
    just_before = mesh.vertices + 0.999 * time * (end - mesh.vertices)
    late = peer.is_crossed(just_before) and not peer.is_crossed(mesh.vertices.copy())
    gaps = [abs(other - time) for other in (times.min(initial=1.0), anew.answers[-1])]
    difference = math.inf if late else max(*gaps, free - time)

    def row(what: str, laps: Laps, details: Details) -> Row:
        ours, seconds = median(laps.seconds), median(theirs.seconds)
        return Row(f"{title}, {what}", ours, _PEER, seconds, None, difference, 1e-9, details)

    found: Details = {"time of impact": time, "the peer's free step": free}
    yield replace(row("first", first, found), target=target, goal=goal)
    yield row("first, on a new mesh", anew, {})
    yield row("every", every, {"impacts": len(times)})


def _first_impact(mesh: Mesh, end: Floats) -> float:
    return float(self_impacts(mesh, end, first_only=True).times.min(initial=1.0))
