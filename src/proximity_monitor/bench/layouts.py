"""Places meshes and sets them moving, which makes tasks of them."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from proximity_monitor.bench import crowds
from proximity_monitor.bench.case import Case
from proximity_monitor.bench.given import Step
from proximity_monitor.bench.shapes import rippled, size_of
from proximity_monitor.bench.tasks import (
    Change,
    Distances,
    Frame,
    Nearest,
    SceneTask,
    SelfDistances,
    SelfSweep,
)
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.results import Floats, Kind
from proximity_monitor.scene import Scene

GAP = 0.01
"""Between two meshes, as a share of their size."""
CROWD, CROWD_TRIANGLES = 200, 38_000
NEAR = 0.02
"""Metres: the procedure's `within`."""

_FRAMES = 21
_APPROACH_STEPS = 30

AnyTask = TypeVar("AnyTask", bound=SceneTask)


def beside(a: Mesh, b: Mesh, turns: Floats, gap: float) -> list[Floats]:
    """For each rotation, a pose at which b is `gap` metres from a. Both are about the origin.

    It comes along the x axis, so that it can enter a hollow. A negative gap presses it in.
    """
    scene, size, poses = Scene(), size_of(a) + size_of(b), []
    scene.add("a", a, rigid=True)
    scene.add("b", b, rigid=True)
    for turn in turns:
        pose = np.eye(4)
        pose[:3, :3], pose[0, 3] = turn, size + abs(gap)
        for step in range(_APPROACH_STEPS + 1):
            scene.update("b", pose=pose)
            (near,) = scene.distances([("a", "b")])
            excess = near.distance - abs(gap)
            if excess < 5e-5 * size or excess > pose[0, 3] or step == _APPROACH_STEPS:
                break
            pose[0, 3] -= excess
        # Thin bodies can pass each other, and this last step is exact whether or not they did.
        pose[:3, 3] -= (near.distance - gap) * near.normal
        poses.append(pose)
    return poses


def _rippling(bodies: dict[str, Mesh], size: float) -> list[Frame]:
    return [
        {name: Change(rippled(mesh.vertices, 0.3 * step, size)) for name, mesh in bodies.items()}
        for step in range(_FRAMES)
    ]


def deforming_pair(a: Mesh, b: Mesh | None = None, gap: float = GAP) -> Distances:
    """With no `b`, a turned copy of `a`."""
    size, other = size_of(a), b or a
    (pose,) = beside(a, other, np.eye(3)[None] if b else crowds.turns(1), gap * size)
    placed = other.vertices @ pose[:3, :3].T + pose[:3, 3]
    bodies = {"a": a, "b": Mesh(placed, other.triangles, other.given_kind)}
    return Distances(bodies, _rippling(bodies, size))


def rigid_pair(a: Mesh, b: Mesh | None = None, frames: int = _FRAMES) -> Distances:
    """Each pose is unrelated to the last, so that nothing is gained from coherence."""
    poses = beside(a, b or a, crowds.turns(frames), GAP * size_of(a))
    return Distances({"a": a, "b": b or a}, [{"b": Change(pose=pose)} for pose in poses])


def crowd(scale: float, triangles: int = 190) -> Nearest:
    return _crowd(crowds.crowd(max(2, round(CROWD * scale)), triangles), 3 * crowds.RADIUS)


def crowd_of(mesh: Mesh, scale: float) -> Nearest:
    """As many copies as have the usual crowd's triangles, but at least four."""
    count = max(4, round(scale * min(CROWD_TRIANGLES / len(mesh.triangles), CROWD)))
    return copies(mesh, count)


def copies(mesh: Mesh, count: int) -> Nearest:
    return _crowd(crowds.copies(mesh, count), size_of(mesh))


def _crowd(meshes: Sequence[Mesh], size: float) -> Nearest:
    bodies = {str(number): mesh for number, mesh in enumerate(meshes)}
    return Nearest(bodies, _rippling(bodies, size))


def breaking(task: AnyTask) -> AnyTask:
    """The same motion of deforming bodies, with new connectivity in every frame."""
    rng = np.random.default_rng(0)
    frames = [
        {
            name: Change(*crowds.renumbered(vertices, task.bodies[name].triangles, rng))
            for name, (vertices, _, _) in frame.items()
            if vertices is not None
        }
        for frame in task.frames
    ]
    return replace(task, frames=frames)


def fracture(scale: float) -> Nearest:
    """Ten bodies break into 25."""
    shares = np.linspace(0, 1, _FRAMES).tolist()
    stages = [crowds.fragments(max(2, round(10 * scale)), share) for share in shares]
    return Nearest(
        {name: Mesh(*arrays) for name, arrays in stages[0].items()},
        [{name: Change(*arrays) for name, arrays in stage.items()} for stage in stages],
    )


def folds(triangles: float) -> SelfDistances:
    shapes = [crowds.folded_cloth(round(triangles), 0.3 * step) for step in range(8)]
    return SelfDistances({"a": shapes[0]}, [{"a": Change(each.vertices)} for each in shapes])


def folds_of(mesh: Mesh) -> SelfDistances:
    return SelfDistances({"a": mesh}, _rippling({"a": mesh}, size_of(mesh)))


def closing_folds(triangles: float) -> Step:
    """Folds that are pushed together until the nearest of them cross."""
    start, end = (crowds.folded_cloth(round(triangles), 0.0, swing) for swing in (1.95, 2.02))
    return Step("folds", start, end.vertices.copy())


def sweep(step: Step, first_only: bool) -> SelfSweep:
    sheet = Mesh(step.mesh.vertices, step.mesh.triangles, Kind.SHEET)
    return SelfSweep({"a": sheet}, [{"a": Change(step.end)}] * _FRAMES, first_only)


def moments(case: Case, scale: float) -> list[float]:
    """One for the warm-up, and then the case's times: all, or fewer at a small scale."""
    times = list(case.joints)
    stride = max(1, math.floor(min(1 / scale, len(times) / 4)))
    return [times[len(times) // 2], *times[::stride]]


def procedure(case: Case, scale: float, within: float = math.inf) -> Distances:
    # A robot's link may have the name of a structure.
    links, frames = {f"arm/{name}": name for name in case.robot.meshes}, []
    for time in moments(case, scale):
        poses = case.robot.link_poses(case.joints[time])
        frame = {name: Change(vertices) for name, vertices in case.vertices(time).items()}
        frames.append(frame | {body: Change(pose=poses[link]) for body, link in links.items()})
    bodies = case.rest | {body: case.robot.meshes[link] for body, link in links.items()}
    return Distances(bodies, frames, [(a, b) for a in links for b in case.rest], within)
