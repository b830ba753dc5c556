"""`auto` against every forced method and culling. Each row is the worst of many scenes."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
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
    Laps,
    Row,
    both_ways_round,
    difference_between,
    for_about,
    heat,
    median,
    race,
)
from proximity_monitor.geometry.mesh import Mesh

_TARGET = 1 / 1.2
_SIZES = (400, 6_000)
_SECONDS, _SECONDS_AGAIN = 0.3, 1.5
"""For the final of each scene, and for that of a scene which seems the worst, at a scale of one."""

Scenes = Iterable[tuple[str, SceneTask]]


def auto(
    scale: float, meshes: Sequence[Specimen], case: Case, recorded: Sequence[Step]
) -> Iterator[Row]:
    shapes = {
        f"{name} of {len(mesh.triangles):,}": mesh
        for size in sorted({max(round(each * scale), 100) for each in _SIZES})
        for name, mesh in awkward_shapes(size).items()
    } | {specimen.name: specimen.centred for specimen in meshes}

    worst = partial(_worst, patience=min(scale, 1.0))

    def on_shapes(layout: Callable[[Mesh], SceneTask], *usual: tuple[str, SceneTask]) -> Scenes:
        yield from ((name, layout(mesh)) for name, mesh in shapes.items())
        yield from usual

    yield worst("pair", on_shapes(layouts.deforming_pair))
    yield worst("distant pair", on_shapes(lambda mesh: layouts.deforming_pair(mesh, gap=1.0)))
    yield worst("pressed pair", on_shapes(lambda mesh: layouts.deforming_pair(mesh, gap=-0.002)))
    yield worst("cut pair", on_shapes(lambda m: layouts.breaking(layouts.deforming_pair(m))))
    yield worst("rigid", on_shapes(layouts.rigid_pair))
    whole = layouts.procedure(case, scale / 2)
    near = replace(whole, within=layouts.NEAR)
    yield worst("procedure", [("all pairs", whole), ("within", near)], uneven=True)
    crowd, fewer = layouts.crowd(scale), scale / 4
    yield worst("crowd", on_shapes(lambda mesh: layouts.crowd_of(mesh, fewer), ("usual", crowd)))
    usual = ("usual", layouts.breaking(crowd)), ("fracture", layouts.fracture(scale))
    yield worst(
        "breaking", on_shapes(lambda mesh: layouts.breaking(layouts.crowd_of(mesh, fewer)), *usual)
    )
    folds = layouts.folds(within_one.TRIANGLES * scale)
    yield worst("folds", on_shapes(layouts.folds_of, ("usual", folds)))
    steps = [Step(name, mesh, pinched(mesh)) for name, mesh in shapes.items()]
    steps += [layouts.closing_folds(cloth.TRIANGLES * scale), *recorded]
    for name, first in (("first", True), ("every", False)):
        yield worst(f"cloth, {name}", ((s.name, layouts.sweep(s, first)) for s in steps))


def _worst(workload: str, scenes: Scenes, patience: float, uneven: bool = False) -> Row:
    """The details name every scene in which `auto` misses the target.

    The worst of many short races is mostly the unluckiest. So a scene that seems the worst is raced
    again for longer, and that result stands, be it better or worse.
    """
    finals = {name: _final(name, task, uneven) for name, task in scenes}
    found = {name: final(_SECONDS * patience) for name, final in finals.items()}
    while (last := min(found, key=lambda name: found[name].ratio)) in finals:
        first, again = found[last], finals.pop(last)(_SECONDS_AGAIN * patience)
        found[last] = again if first.agrees else first
    rows = sorted(found.values(), key=lambda row: row.ratio)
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


def _final(name: str, task: SceneTask, uneven: bool) -> Callable[[float], Row]:
    """Hold a heat of every way, and return what races the fastest for about so many seconds.

    Of frames that are `uneven` in cost, a median would show only one, so all count alike.
    """
    average = fmean if uneven else median
    ways = {" and ".join(options.values()): options for options in task.FORCED}
    trials = heat(task.frames[:4], ((way, task.start(**ways[way])) for way in ways))
    best = next(iter(trials))
    if uneven:  # The first frames say little of the rest.
        hopeful = [way for way in trials if len(trials[way].seconds) == len(trials[best].seconds)]
        laps = race(task.frames, *(task.start(**ways[way]) for way in hopeful), alternate=True)
        best = hopeful[int(np.argmin([each.seconds.sum() for each in laps]))]

    def run(seconds: float) -> Row:
        deadline = time.perf_counter() + seconds
        rounds: list[list[Laps]] = []
        while not rounds or time.perf_counter() < deadline:
            frames = task.frames if uneven else for_about(seconds / 2, task.frames)
            rounds.append(both_ways_round(frames, task.start, partial(task.start, **ways[best])))
        ours, forced = (np.concatenate([each[side].seconds for each in rounds]) for side in (0, 1))
        laps, *others = *rounds[0], *trials.values()
        difference = float(np.max([difference_between(laps, other) for other in others]))
        tolerance = task.tolerance(laps.answers)
        peer = f"forced {best}"
        return Row(name, average(ours), peer, average(forced), _TARGET, difference, tolerance)

    return run
