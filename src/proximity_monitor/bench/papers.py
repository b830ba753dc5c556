"""Each paper's method at the sizes of its scenes, and the exact tests that its culling saves.

The scenes are ours and only their sizes are the papers', whose times are from their own hardware.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import combinations

import numpy as np

from proximity_monitor.bench import cloth, layouts, within_one
from proximity_monitor.bench.given import Specimen, Step
from proximity_monitor.bench.pair import organs
from proximity_monitor.bench.tasks import Distances, Frame, Options, Runner, SceneTask
from proximity_monitor.bench.timing import (
    Details,
    Row,
    difference_between,
    for_about,
    median,
    race,
)
from proximity_monitor.results import Statistics

_SUD = "Sud et al., 2006", {"culling": "voronoi"}
_GISSLER = "Gissler et al.", {"method": "gjk_hash"}
_GOVINDARAJU = "Govindaraju et al., 2007", {"culling": "chromatic"}


def papers(scale: float, recorded: Sequence[Step]) -> Iterator[Row]:
    task: SceneTask
    for name, task, seconds in (
        ("skirt", layouts.folds(12_000 * scale), 0.53),
        ("cloth-ball", layouts.folds(15_000 * scale), 0.70),
        ("bowl", layouts.crowd(scale * 4_500 / layouts.CROWD_TRIANGLES), 0.07),
        ("ramps", layouts.crowd(scale), 1.10),
        ("breaking", layouts.fracture(scale), 0.12),
    ):
        yield _row(f"Voronoi culling, as {name}", task, *_SUD, seconds)
    for name, task, seconds in (
        ("mushrooms", layouts.deforming_pair(*organs(16_000 * scale)), 0.090),
        ("cows", layouts.deforming_pair(*organs(6_000 * scale)), 0.029),
        ("two teddies", layouts.deforming_pair(*organs(2_200 * scale)), 0.0019),
        ("four teddies", _six_pairs(round(2_200 * scale)), 0.0075),
    ):
        yield _row(f"GJK and hashing, as {name}", task, *_GISSLER, seconds)
    task = layouts.sweep(layouts.closing_folds(cloth.TRIANGLES * scale), first_only=False)
    yield _row("chromatic culling, as cloth", task, *_GOVINDARAJU, 0.1)
    for step in recorded:
        yield _row(f"chromatic culling, {step.name}", layouts.sweep(step, False), *_GOVINDARAJU)


def _six_pairs(triangles: int) -> Distances:
    four = layouts.crowd(4 / layouts.CROWD, triangles)
    return Distances(four.bodies, four.frames, list(combinations(four.bodies, 2)))


def _row(
    name: str, task: SceneTask, paper: str, options: Options, seconds: float | None = None
) -> Row:
    """Beside the paper's `seconds`, or beside our tree for a size that it does not have."""
    method, tree = task.start(**options), task.start(**task.FORCED[0])
    ours, plain = race(for_about(1.0, task.frames), method, tree)
    return Row(
        f"{name}, {task.size:,} triangles",
        median(ours.seconds),
        paper if seconds else "our tree alone",
        seconds or median(plain.seconds),
        difference=difference_between(ours, plain),
        tolerance=task.tolerance(ours.answers),
        details={
            "our tree alone (ms)": 1e3 * median(plain.seconds),
            **_savings(tree.scene.statistics, method.scene.statistics),
        },
    )


def _savings(tree: Statistics, method: Statistics) -> Details:
    """In the last frame. Stages that did not run are left out."""
    stages: Details = {
        "pairs of bodies": method.pairs,
        "ruled out by boxes": method.by_boxes,
        "triangles into the Voronoi stage": method.voronoi_input,
        "left by it": method.voronoi_triangles,
        "handed to the tree": method.hulls_overlapped,
        "colours": method.colours,
        "suspects by boxes": method.box_suspects,
        "left by the 2.5D test": method.suspects,
    }
    return {
        "exact tests by the tree alone": tree.triangle_tests + tree.feature_tests,
        "by the paper's method": method.triangle_tests + method.feature_tests,
        **{name: count for name, count in stages.items() if count},
    }


def voronoi(scale: float, meshes: Sequence[Specimen], devices: Mapping[str, str]) -> Iterator[Row]:
    """The stage alone, beside the whole query without it."""
    for name, task in _scenes(scale, meshes):
        for device in devices:
            staged, stages = task.start(culling="voronoi", device=device), list[float]()
            ours, boxes = race(
                for_about(2.0, task.frames),
                partial(_noting_the_stage, staged, stages),
                task.start(culling="boxes"),
            )
            yield Row(
                f"Voronoi stage, {name}, {task.size:,} triangles, {device}",
                median(np.array(stages[1:])),
                "the whole query by boxes",
                median(boxes.seconds),
                difference=difference_between(ours, boxes),
                tolerance=task.tolerance(ours.answers),
                details={
                    "device": staged.scene.statistics.device,
                    "samples": staged.scene.statistics.samples,
                    "the whole query with it (ms)": 1e3 * median(ours.seconds),
                },
            )


def _scenes(scale: float, meshes: Sequence[Specimen]) -> Iterator[tuple[str, SceneTask]]:
    for name, mesh, _ in meshes:
        yield f"crowd of {name}", layouts.crowd_of(mesh, scale)
        yield f"within {name}", layouts.folds_of(mesh)
    if not meshes:
        yield "crowd", layouts.crowd(scale)
        yield "folds", layouts.folds(within_one.TRIANGLES * scale)


def _noting_the_stage(runner: Runner, seconds: list[float], frame: Frame) -> object:
    answer = runner(frame)
    seconds.append(runner.scene.statistics.voronoi_seconds)
    return answer
