"""Cloth against itself between two frames: the first impact, and every impact."""

import math
from collections.abc import Callable, Iterator
from pathlib import Path

from proximity_monitor.bench.crowds import folded_cloth
from proximity_monitor.bench.peers import IpcCloth
from proximity_monitor.bench.timing import Row, largest_difference, median, race
from proximity_monitor.ccd.queries import self_impacts
from proximity_monitor.ccd.self_collision import sweep_itself
from proximity_monitor.files.meshes import load_mesh
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.geometry.shape import Geometry
from proximity_monitor.results import Floats, Kind, SelfImpacts, Statistics

_PAPER = "10 or 11 colours; 2,000 to 3,000 suspects by boxes, 100 to 200 left; 80 to 100 ms"


def _generated(triangles: int) -> tuple[Mesh, Floats]:
    """Folds that are pushed together until the nearest of them cross."""
    start, end = (folded_cloth(triangles, 0.0, swing) for swing in (1.95, 2.02))
    return start, end.vertices.copy()


def cloth(scale: float, data: Path | None) -> Iterator[Row]:
    """With `data`, each folder of its `ccd/frames` gives two frames, as `frames/*.ply`."""
    yield from _rows("7k", *_generated(round(7_000 * scale)), _PAPER)
    folders = sorted(data.glob("ccd/frames/*/frames")) if data else []
    for folder in folders:
        start, end = (load_mesh(path, "m") for path in sorted(folder.glob("*.ply"))[:2])
        yield from _rows(folder.parent.name, start, end.vertices.copy(), "")
    if not folders:
        yield from _rows("folds", *_generated(round(92_000 * scale)), "")


def _rows(name: str, mesh: Mesh, end: Floats, note: str) -> Iterator[Row]:
    peer, title = IpcCloth(mesh), f"cloth {name}, {len(mesh.triangles):,} triangles"

    def route(culling: str) -> Callable[[int], tuple[SelfImpacts, Statistics]]:
        """As a scene has it, with the tree and the colouring kept."""
        geometry, start = Geometry(mesh, False, Kind.SHEET), mesh.vertices.copy()
        geometry.move(end)
        return lambda _: sweep_itself(geometry, start, 0.0, False, culling, "auto", True)

    first, every, theirs, boxes, chromatic = race(
        range(3),
        lambda _: self_impacts(mesh, end, first_only=True).times.min(initial=1.0),
        lambda _: self_impacts(mesh, end).times,
        lambda _: peer.free_step(end),
        route("boxes"),
        route("chromatic"),
    )
    # The peer stops short of the first impact on purpose, so it can show only that ours is early.
    early = float(max(theirs.answers[-1] - first.answers[-1], 0.0))
    times = [every.answers[-1], boxes.answers[-1][0].times, chromatic.answers[-1][0].times]
    same = len({len(each) for each in times}) == 1
    gaps = [largest_difference(times[0], other) for other in times if same]
    early = max(early, *gaps, abs(float(times[0].min(initial=1.0) - first.answers[-1])))
    stages, by_boxes = chromatic.answers[-1][1], boxes.answers[-1][1]
    details: dict[str, float | str] = {
        "impacts": len(times[0]),
        "boxes ms": 1e3 * median(boxes.seconds),
        "boxes feature tests": by_boxes.feature_tests,
        "chromatic ms": 1e3 * median(chromatic.seconds),
        "chromatic feature tests": stages.feature_tests,
        "colours": stages.colours,
        "suspects by boxes": stages.box_suspects,
        "left by the 2.5D test": stages.suspects,
    }
    if note:
        details["paper"] = note
    difference, seconds = early if same else math.inf, median(theirs.seconds)
    yield Row(f"{title}, first", median(first.seconds), "IPC Toolkit", seconds, 5, difference, 1e-9)
    yield Row(
        f"{title}, every",
        median(every.seconds),
        "IPC's first",
        seconds,
        None,
        difference,
        1e-9,
        details,
    )
