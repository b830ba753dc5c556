"""Two large meshes, 1% of their size apart: both deforming, or both rigid."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from proximity_monitor.bench.peers import CoalBody, FclBody
from proximity_monitor.bench.shapes import organ, rippled, size_of
from proximity_monitor.bench.timing import Row, largest_difference, median, race
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.results import Floats
from proximity_monitor.scene import Scene

_SIZES = (16_000, 69_000)
_GAP = 0.01
_PAIR = [("a", "b")]
_TOLERANCE = 1e-7


def _rigid_scene(a: Mesh, b: Mesh) -> Scene:
    scene = Scene()
    scene.add("a", a, rigid=True)
    scene.add("b", b, rigid=True)
    return scene


def _beside(scene: Scene, turn: Floats, size: float) -> Floats:
    """The pose with this rotation at which b, coming along the x axis, is at the gap from a."""
    pose = np.eye(4)
    pose[:3, :3], pose[0, 3], excess = turn, 2 * size, 0.0
    while True:
        pose[0, 3] -= excess
        scene.update("b", pose=pose)
        excess = scene.distances(_PAIR)[0].distance - _GAP * size
        if excess < 1e-4 * size:
            return pose


def pair(scale: float) -> Iterator[Row]:
    for triangles in _SIZES:
        yield _deforming(organ(round(scale * triangles), 1), organ(round(scale * triangles), 2))


def _deforming(a: Mesh, b: Mesh) -> Row:
    size = size_of(a)
    b = Mesh(b.vertices + _beside(_rigid_scene(a, b), np.eye(3), size)[:3, 3], b.triangles)
    scene, peers = Scene(), [CoalBody(mesh.vertices, mesh.triangles) for mesh in (a, b)]
    scene.add("a", a)
    scene.add("b", b)

    def frames() -> Iterator[tuple[list[Floats], list[Any]]]:
        for step in range(21):
            moved = [rippled(mesh.vertices, 0.3 * step, size) for mesh in (a, b)]
            yield moved, [peer.converted(v) for peer, v in zip(peers, moved, strict=True)]

    def ours(frame: tuple[list[Floats], list[Any]]) -> float:
        scene.update("a", vertices=frame[0][0])
        scene.update("b", vertices=frame[0][1])
        return scene.distances(_PAIR)[0].distance

    def theirs(frame: tuple[list[Floats], list[Any]]) -> float:
        for peer, points in zip(peers, frame[1], strict=True):
            peer.refit(points)
        return peers[0].distance(peers[1])

    mine, coal = race(frames(), ours, theirs)
    return Row(
        f"pair, {len(a.triangles):,} triangles each",
        median(mine.seconds),
        "Coal",
        median(coal.seconds),
        100,
        largest_difference(mine.answers, coal.answers),
        _TOLERANCE,
    )


def rigid(scale: float) -> Iterator[Row]:
    for triangles in _SIZES:
        yield _rigid(organ(round(scale * triangles), 1), organ(round(scale * triangles), 2))


def _rigid(a: Mesh, b: Mesh) -> Row:
    """Each pose is unrelated to the last, so that nothing is gained from coherence."""
    scene = _rigid_scene(a, b)
    turns = Rotation.from_quat(np.random.default_rng(0).normal(size=(61, 4))).as_matrix()
    poses = [_beside(scene, turn, size_of(a)) for turn in turns]
    first, second = FclBody(a.vertices, a.triangles), FclBody(b.vertices, b.triangles)

    def ours(pose: Floats) -> float:
        scene.update("b", pose=pose)
        return scene.distances(_PAIR)[0].distance

    def theirs(pose: Floats) -> float:
        second.place(pose)
        return first.distance(second)

    mine, fcl = race(poses, ours, theirs)
    return Row(
        f"rigid, {len(a.triangles):,} triangles each",
        median(mine.seconds),
        "FCL",
        median(fcl.seconds),
        1.5,
        largest_difference(mine.answers, fcl.answers),
        _TOLERANCE,
    )
