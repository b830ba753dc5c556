"""The scenes of Sud et al.: each body's nearest neighbour, and each triangle's within one body."""

import math
import tracemalloc
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from proximity_monitor.bench import crowds
from proximity_monitor.bench.crowds import RADIUS, Arrays
from proximity_monitor.bench.peers import CoalBody, FclBody
from proximity_monitor.bench.shapes import rippled
from proximity_monitor.bench.timing import Laps, Row, largest_difference, median, race
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.results import Floats
from proximity_monitor.scene import Scene

_FRAMES = 13
_CULLINGS = ("auto", "boxes", "voronoi")

Frame = dict[str, Arrays]
Update = Callable[[Scene, Frame], None]


def _nearest_by_boxes(bodies: list[Any], frame: Frame) -> list[float]:
    """A peer's search: the nearest boxes first, each pair once, until no box can be nearer."""
    low, high = (
        np.array([side(v, axis=0) for v, _ in frame.values()]) for side in (np.min, np.max)
    )
    gaps = np.linalg.norm(
        np.maximum(np.maximum(low[:, None] - high, low - high[:, None]), 0), axis=2
    )
    np.fill_diagonal(gaps, math.inf)
    best, done = [math.inf] * len(bodies), set()
    for a, order in enumerate(gaps.argsort(axis=1)):
        for b in order:
            if gaps[a, b] >= best[a]:
                break
            if (b, a) not in done:
                done.add((a, b))
                distance = max(bodies[a].distance(bodies[b]), 0.0)
                best[a], best[b] = min(best[a], distance), min(best[b], distance)
    return best


def _rebuilt(peer: Callable[[Floats, Any], Any]) -> Callable[[Frame], list[float]]:
    return lambda frame: _nearest_by_boxes([peer(*arrays) for arrays in frame.values()], frame)


def _ours(first: Frame, update: Update, culling: str) -> Callable[[Frame], Any]:
    scene = Scene()
    for name, arrays in first.items():
        scene.add(name, Mesh(*arrays))

    def step(frame: Frame) -> Any:
        update(scene, frame)
        return scene.nearest(culling), list(frame), scene.statistics

    return step


def _stage_details(laps: Mapping[str, Laps]) -> dict[str, float | str]:
    details: dict[str, float | str] = {"auto took": laps["auto"].answers[-1][-1].culling}
    for culling in _CULLINGS[1:]:
        details[f"{culling} ms"] = 1e3 * median(laps[culling].seconds)
        details[f"{culling} exact tests"] = laps[culling].answers[-1][-1].triangle_tests
    return details


def _compare(
    name: str,
    frames: Iterable[Frame],
    first: Frame,
    update: Update,
    peers: Mapping[str, Callable[[Frame], Any]],
    target: float | None,
    paper: float,
) -> Row:
    results = race(
        frames, *(_ours(first, update, culling) for culling in _CULLINGS), *peers.values()
    )
    laps = dict(zip((*_CULLINGS, *peers), results, strict=True))
    fastest = min(peers, key=lambda peer: median(laps[peer].seconds))
    theirs = np.concatenate(laps[fastest].answers)
    ours = [
        [
            max(found[body].distance, 0.0)
            for found, bodies, _ in laps[culling].answers
            for body in bodies
        ]
        for culling in _CULLINGS
    ]
    details = {**_stage_details(laps), "paper ms": paper}
    details |= {f"{peer} ms": 1e3 * median(laps[peer].seconds) for peer in peers if peer != fastest}
    difference = largest_difference(ours, theirs)
    return Row(
        name,
        median(laps["auto"].seconds),
        fastest,
        median(laps[fastest].seconds),
        target,
        difference,
        1e-7,
        details,
    )


def _deform(scene: Scene, frame: Frame) -> None:
    for name, (vertices, _) in frame.items():
        scene.update(name, vertices=vertices)


def _replace(scene: Scene, frame: Frame) -> None:
    for name, arrays in frame.items():
        if name in scene:
            scene.update(name, mesh=Mesh(*arrays))
        else:
            scene.add(name, Mesh(*arrays))


def _crowd_frames(count: int) -> list[Frame]:
    meshes = crowds.crowd(count)
    return [
        {
            str(n): (rippled(m.vertices, 0.3 * step, 3 * RADIUS), m.triangles)
            for n, m in enumerate(meshes)
        }
        for step in range(_FRAMES)
    ]


def _title(name: str, frame: Frame) -> str:
    return f"{name}, {len(frame)} bodies, {sum(len(t) for _, t in frame.values()):,} triangles"


def crowd(scale: float) -> Iterator[Row]:
    frames = _crowd_frames(max(2, round(200 * scale)))
    bodies = [CoalBody(*arrays) for arrays in frames[0].values()]
    converted = {
        id(f): [b.converted(v) for b, (v, _) in zip(bodies, f.values(), strict=True)]
        for f in frames
    }

    def refitted(frame: Frame) -> list[float]:
        for body, points in zip(bodies, converted[id(frame)], strict=True):
            body.refit(points)
        return _nearest_by_boxes(bodies, frame)

    peers = {"Coal": refitted, "Coal, rebuilt": _rebuilt(CoalBody)}
    yield _compare(_title("crowd", frames[0]), frames, frames[0], _deform, peers, 30, 1100.0)


def breaking(scale: float) -> Iterator[Row]:
    rng, peers = np.random.default_rng(0), {"Coal": _rebuilt(CoalBody), "FCL": _rebuilt(FclBody)}
    frames = [
        {name: crowds.renumbered(*arrays, rng) for name, arrays in frame.items()}
        for frame in _crowd_frames(max(2, round(200 * scale)))
    ]
    yield _compare(_title("breaking", frames[0]), frames, frames[0], _replace, peers, 20, 1100.0)
    shares = np.linspace(0, 1, _FRAMES).tolist()
    frames = [crowds.fragments(max(2, round(10 * scale)), share) for share in shares]
    yield _compare(_title("fracture", frames[-1]), frames, frames[0], _replace, peers, None, 120.0)


def scaling(scale: float) -> Iterator[Row]:
    """Ten times the crowd beside the crowd, for each culling. The ratio should stay under 15."""
    count = max(2, round(200 * scale))
    few, many = _crowd_frames(count), _crowd_frames(10 * count)
    answers = []
    for culling in _CULLINGS[1:]:
        steps = [partial(_at, _ours(frames[0], _deform, culling), frames) for frames in (few, many)]
        small, large = race(range(_FRAMES), *steps)
        answers.append([near.distance for near in large.answers[-1][0].values()])
        memory = [_peak_bytes(frames, culling) for frames in (few, many)]
        yield Row(
            f"scaling by {culling}, {count} bodies",
            median(small.seconds),
            f"{10 * count} bodies",
            median(large.seconds),
            None,
            largest_difference(answers[0], answers[-1]),
            1e-5,
            {"MB": memory[0] / 1e6, "memory ratio": memory[1] / memory[0]},
        )


def _at(step: Callable[[Frame], Any], frames: list[Frame], number: int) -> Any:
    return step(frames[number])


def _peak_bytes(frames: list[Frame], culling: str) -> int:
    """What a scene and its queries allocate, less what an empty scene does. numba's is traced."""
    peaks = []
    for first in ({}, frames[0]):
        tracemalloc.start()
        step = _ours(first, _deform, culling)
        for frame in frames[:3] if first else ():
            step(frame)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    return peaks[1] - peaks[0]
