"""Each workload at about ten times its size, beside what n log n allows. There are no peers."""

import math
import tracemalloc
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from proximity_monitor.bench import cloth, field_build, layouts, within_one
from proximity_monitor.bench.case import Case
from proximity_monitor.bench.feed import Cycles
from proximity_monitor.bench.field_query import Query
from proximity_monitor.bench.given import Specimen, Step
from proximity_monitor.bench.pair import SIZES, organs
from proximity_monitor.bench.shapes import in_ninths, organ, pinched
from proximity_monitor.bench.tasks import Task
from proximity_monitor.bench.tetrahedra import March, generated
from proximity_monitor.bench.timing import Details, Row, for_about, median, race
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.monitor.haptic import HapticCycle
from proximity_monitor.monitor.proximity import ProximityCycle
from proximity_monitor.scene import Scene
from proximity_monitor.volume.depth import METHODS

_SECONDS = 2.0
_QUERY_TRIANGLES, _TETRAHEDRA_SHARE = 48_000, 0.2

Growing = tuple[str, Callable[[int], Task]]
"""A name, and what makes the task at 1 or 10 times its size."""


def scaling(scale: float, meshes: Sequence[Specimen], case: Case) -> Iterator[Row]:
    """A row for each time, and one for the memory that is furthest above its allowance."""
    own = [each for specimen in meshes for each in _of_mesh(specimen, scale)]
    memories = []
    for name, make in own or [*_generated(scale), *_of_case(case, scale)]:
        time, memory = _rows(name, make)
        memories.append(memory)
        yield time
    worst = min(memories, key=lambda row: row.ratio)
    title = f"scaling, peak memory, worst of {len(memories)}: {worst.workload}"
    yield replace(worst, workload=title, details={row.workload: row.ratio for row in memories})


def _generated(scale: float) -> Iterator[Growing]:
    yield "pair", lambda n: layouts.deforming_pair(*organs(SIZES[0] * scale * n))
    yield "rigid", lambda n: layouts.rigid_pair(*organs(SIZES[0] * scale * n))
    yield "crowd", lambda n: layouts.crowd(scale * n)
    yield "breaking", lambda n: layouts.breaking(layouts.crowd(scale * n))
    yield "folds", lambda n: layouts.folds(within_one.TRIANGLES * scale * n)

    def sweep(first_only: bool, n: int) -> Task:
        return layouts.sweep(layouts.closing_folds(cloth.TRIANGLES * scale * n), first_only)

    def body(triangles: int, n: int) -> Mesh:
        return organ(round(triangles * scale * n), 3)

    yield "cloth, first", partial(sweep, True)
    yield "cloth, every", partial(sweep, False)
    yield "field build", lambda n: field_build.Build(body(field_build.TRIANGLES, n), scale)
    yield "field query", lambda n: Query(body(_QUERY_TRIANGLES, n), scale)

    def march(method: str, n: int) -> Task:
        return March(generated("ball", _TETRAHEDRA_SHARE * scale * n), method)

    for method in METHODS:
        yield f"tetrahedra, {method.replace('_', ' ')}", partial(march, method)


def _of_case(case: Case, scale: float) -> Iterator[Growing]:
    """Part of it, with each of the anatomy's triangles cut in nine."""
    cuts = {name: in_ninths(mesh) for name, mesh in case.rest.items()}
    finer = replace(
        case,
        rest={name: mesh for name, (mesh, _) in cuts.items()},
        vertices=lambda time: {name: cuts[name][1](v) for name, v in case.vertices(time).items()},
    )
    cases, share, count = {1: case, 10: finer}, scale / 4, max(4, round(30 * scale))
    yield "procedure", lambda n: layouts.procedure(cases[n], share)
    yield "procedure, within", lambda n: layouts.procedure(cases[n], share, layouts.NEAR)
    yield "whole cycle", lambda n: Cycles(cases[n], ProximityCycle, count)
    yield "haptic cycle", lambda n: Cycles(cases[n], HapticCycle, count)


def _of_mesh(specimen: Specimen, scale: float) -> Iterator[Growing]:
    """With each triangle cut in nine, or with ten times the copies."""
    name, mesh = specimen.name, {1: specimen.centred, 10: in_ninths(specimen.centred)[0]}
    copies = len(layouts.crowd_of(mesh[1], scale).bodies)
    yield f"pair, {name}", lambda n: layouts.deforming_pair(mesh[n])
    yield f"rigid, {name}", lambda n: layouts.rigid_pair(mesh[n])
    yield f"crowd, {name}", lambda n: layouts.copies(mesh[1], copies * n)
    yield f"breaking, {name}", lambda n: layouts.breaking(layouts.copies(mesh[1], copies * n))
    yield f"folds, {name}", lambda n: layouts.folds_of(mesh[n])
    yield f"cloth, {name}", lambda n: layouts.sweep(Step(name, mesh[n], pinched(mesh[n])), True)
    yield f"field build, {name}", lambda n: field_build.Build(mesh[n], scale)
    yield f"field query, {name}", lambda n: Query(mesh[n], scale)


def _rows(name: str, make: Callable[[int], Task]) -> tuple[Row, Row]:
    """Time, and memory."""
    usual, large = make(1), make(10)
    _set_up(usual)  # Loading kernels takes memory too.
    (step, room), (large_step, large_room) = _set_up(usual), _set_up(large)
    # A procedure's frames differ widely, so all of them count.
    frames = list(zip(usual.frames, large.frames, strict=True))
    few, many = race(
        frames if len(frames) <= 12 else for_about(_SECONDS, frames),
        lambda pair: step(pair[0]),
        lambda pair: large_step(pair[1]),
    )
    allowed = large.size * math.log(large.size) / (usual.size * math.log(max(usual.size, 2)))
    seconds, peer = median(few.seconds), f"n log n from {usual.size:,}"
    details: Details = {
        "at the usual size (ms)": 1e3 * seconds,
        "peak memory then (MB)": room / 1e6,
        "now (MB)": large_room / 1e6,
    }
    title = f"{name}, {large.size:,}"
    return (
        Row(f"scaling, {title}", median(many.seconds), peer, allowed * seconds, 1, details=details),
        Row(title, large_room, peer, allowed * room, 1, unit="B"),
    )


def _set_up(task: Task) -> tuple[Callable[[Any], Any], int]:
    """Also the peak bytes of that and of the first frame. Kernels' arrays are traced too.

    An empty scene's are left out, or that constant would hide any growth.
    """
    tracemalloc.start()
    try:
        if task.HAS_SCENE:
            Scene()
        fixed = tracemalloc.get_traced_memory()[1]
        tracemalloc.clear_traces()
        step = task.start()
        step(task.frames[0])
        return step, max(tracemalloc.get_traced_memory()[1] - fixed, 1)
    finally:
        tracemalloc.stop()
