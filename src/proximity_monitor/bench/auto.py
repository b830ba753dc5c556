"""`auto` against every forced method and culling. Each row is the worst of many scenes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np

from proximity_monitor.bench import cloth, layouts, within_one
from proximity_monitor.bench.awkward import awkward_shapes
from proximity_monitor.bench.case import Case
from proximity_monitor.bench.given import Specimen, Step
from proximity_monitor.bench.shapes import pinched
from proximity_monitor.bench.tasks import SceneTask
from proximity_monitor.bench.timing import (
    Details,
    Row,
    difference_between,
    for_about,
    heat,
    median,
    race,
)
from proximity_monitor.geometry.mesh import Mesh

_TARGET = 1 / 1.2
_SIZES = (400, 6_000)
_SECONDS = 0.25
"""For the final of each scene."""

Scenes = Iterable[tuple[str, SceneTask]]


def auto(
    scale: float, meshes: Sequence[Specimen], case: Case, recorded: Sequence[Step]
) -> Iterator[Row]:
    shapes = {
        f"{name} of {len(mesh.triangles):,}": mesh
        for size in sorted({max(round(each * scale), 100) for each in _SIZES})
        for name, mesh in awkward_shapes(size).items()
    } | {specimen.name: specimen.centred for specimen in meshes}

    def on_shapes(layout: Callable[[Mesh], SceneTask], *usual: tuple[str, SceneTask]) -> Scenes:
        yield from ((name, layout(mesh)) for name, mesh in shapes.items())
        yield from usual

    yield _worst("pair", on_shapes(layouts.deforming_pair))
    yield _worst("distant pair", on_shapes(lambda mesh: layouts.deforming_pair(mesh, gap=1.0)))
    yield _worst("pressed pair", on_shapes(lambda mesh: layouts.deforming_pair(mesh, gap=-0.002)))
    yield _worst("cut pair", on_shapes(lambda m: layouts.breaking(layouts.deforming_pair(m))))
    yield _worst("rigid", on_shapes(layouts.rigid_pair))
    whole = layouts.procedure(case, scale / 2)
    near = replace(whole, within=layouts.NEAR)
    yield _worst("procedure", [("all pairs", whole), ("within", near)], uneven=True)
    crowd, fewer = layouts.crowd(scale), scale / 4
    yield _worst("crowd", on_shapes(lambda mesh: layouts.crowd_of(mesh, fewer), ("usual", crowd)))
    usual = ("usual", layouts.breaking(crowd)), ("fracture", layouts.fracture(scale))
    yield _worst(
        "breaking", on_shapes(lambda mesh: layouts.breaking(layouts.crowd_of(mesh, fewer)), *usual)
    )
    folds = layouts.folds(within_one.TRIANGLES * scale)
    yield _worst("folds", on_shapes(layouts.folds_of, ("usual", folds)))
    steps = [Step(name, mesh, pinched(mesh)) for name, mesh in shapes.items()]
    steps += [layouts.closing_folds(cloth.TRIANGLES * scale), *recorded]
    for name, first in (("first", True), ("every", False)):
        yield _worst(f"cloth, {name}", ((s.name, layouts.sweep(s, first)) for s in steps))


def _worst(workload: str, scenes: Scenes, uneven: bool = False) -> Row:
    """The details name every scene in which `auto` misses the target."""
    rows = sorted((_compare(name, task, uneven) for name, task in scenes), key=lambda r: r.ratio)
    details: Details = {"median ratio": float(np.median([row.ratio for row in rows]))}
    for row in rows:
        if row.misses_target:
            details[row.workload] = f"{row.ratio:.2f}x against {row.peer}"
        if not row.agrees:
            details[f"{row.workload} differs by"] = f"{row.difference:.1e}"
    judged = max(rows, key=lambda row: (not row.agrees, row.difference))
    return replace(
        rows[0],
        workload=f"auto, {workload}, worst of {len(rows)}: {rows[0].workload}",
        difference=judged.difference,
        tolerance=judged.tolerance,
        details=details,
    )


def _compare(name: str, task: SceneTask, uneven: bool) -> Row:
    """Every way's answers are compared, and the fastest in the heat is raced.

    Of frames that are `uneven` in cost, a median would show only one, so all count alike.
    """
    frames = task.frames if uneven else for_about(_SECONDS, task.frames)
    average = fmean if uneven else median
    ways = {" and ".join(options.values()): options for options in task.FORCED}
    trials = heat(task.frames[:4], ((way, task.start(**ways[way])) for way in ways))
    best = next(iter(trials))
    ours, forced = race(frames, task.start(), task.start(**ways[best]), alternate=True)
    differences = [difference_between(ours, laps) for laps in (forced, *trials.values())]
    return Row(
        name,
        average(ours.seconds),
        f"forced {best}",
        average(forced.seconds),
        _TARGET,
        float(np.max(differences)),
        task.tolerance(ours.answers),
    )
