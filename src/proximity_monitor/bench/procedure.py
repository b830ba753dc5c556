"""Every link of an arm against every structure, with all of them moving in every frame."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from proximity_monitor.bench.case import Case
from proximity_monitor.bench.peers import CoalBody
from proximity_monitor.bench.timing import Row, largest_difference, median, race
from proximity_monitor.results import Floats
from proximity_monitor.scene import Scene

_NEAR = 0.02


class _Frame(NamedTuple):
    poses: dict[str, Floats]
    vertices: dict[str, Floats]
    converted: dict[str, Any]


def _ours(case: Case, pairs: list[tuple[str, str]], within: float) -> Callable[[_Frame], Any]:
    scene = Scene()
    for name, mesh in case.rest.items():
        scene.add(name, mesh)
    for name, mesh in case.robot.meshes.items():
        scene.add(name, mesh, rigid=True)

    def step(frame: _Frame) -> list[float]:
        for name, vertices in frame.vertices.items():
            scene.update(name, vertices=vertices)
        for name in case.robot.meshes:
            scene.update(name, pose=frame.poses[name])
        return [near.distance for near in scene.distances(pairs, within)]

    return step


def procedure(case: Case) -> Iterator[Row]:
    links = case.robot.meshes
    pairs = [(link, structure) for link in links for structure in case.rest]
    peers = {
        name: CoalBody(mesh.vertices, mesh.triangles)
        for name, mesh in {**links, **case.rest}.items()
    }

    def frames() -> Iterator[_Frame]:
        times = list(case.joints)
        for time in [times[len(times) // 2], *times]:
            vertices = case.vertices(time)
            converted = {name: peers[name].converted(v) for name, v in vertices.items()}
            yield _Frame(case.robot.link_poses(case.joints[time]), vertices, converted)

    def theirs(frame: _Frame) -> list[float]:
        for name, points in frame.converted.items():
            peers[name].refit(points)
        for name in links:
            peers[name].place(frame.poses[name])
        return [peers[a].distance(peers[b]) for a, b in pairs]

    whole, near, coal = race(
        frames(), _ours(case, pairs, math.inf), _ours(case, pairs, _NEAR), theirs
    )
    # Coal has no depth and overlooks containment, so only pairs that are apart can be compared.
    apart = np.array(whole.answers) > 0
    inside = ~apart.all(axis=1)
    for label, laps, limit, target in (
        ("all pairs", whole, math.inf, 25),
        ("within 20 mm", near, _NEAR, 100),
    ):
        details: dict[str, float | str] = {
            "pairs": len(pairs),
            "frames in contact": int(inside.sum()),
        }
        for name, chosen in (("free", ~inside), ("in contact", inside)):
            if chosen.any():
                details[f"median ms {name}"] = 1e3 * median(laps.seconds[chosen])
        details["worst ms"] = 1e3 * laps.seconds.max()
        yield Row(
            f"procedure {case.name}, {label}",
            median(laps.seconds),
            "Coal",
            median(coal.seconds),
            target,
            largest_difference(*(np.minimum(side.answers, limit)[apart] for side in (laps, coal))),
            1e-7,
            details,
        )
