"""Marched depth against libigl's exact search, and lazy marches against whole ones."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from proximity_monitor.bench.given import Specimen
from proximity_monitor.bench.peers import load
from proximity_monitor.bench.solids import ball, cube
from proximity_monitor.bench.tasks import Task
from proximity_monitor.bench.timing import LeftOut, Row, largest_difference, median, race
from proximity_monitor.results import Floats
from proximity_monitor.volume.depth import METHODS, depth_field
from proximity_monitor.volume.mesh import TetMesh

_RADIUS = 0.05
_JITTER = 0.15
_SOLIDS = {"box": cube, "ball": ball}


def generated(solid: str, scale: float) -> TetMesh:
    """With 329k tetrahedra at a scale of one."""
    vertices, corners = _SOLIDS[solid](max(4, 2 * round(19 * scale ** (1 / 3))), _JITTER)
    return TetMesh(_RADIUS * vertices, corners)


class March(Task):
    """The depth of every node."""

    HAS_SCENE = False

    def __init__(self, mesh: TetMesh, method: str) -> None:
        self._mesh, self._method, self.frames = mesh, method, _frames(mesh, 3)

    @property
    def size(self) -> int:
        return len(self._mesh.tetrahedra)

    def start(self) -> Callable[[Floats], Floats]:
        return partial(_whole, TetMesh(self._mesh.vertices, self._mesh.tetrahedra), self._method)


def _frames(mesh: TetMesh, count: int) -> list[Floats]:
    """A ripple of 2% of the mesh's width with a period of 4 s, at 30 Hz."""
    radius = np.ptp(mesh.vertices, axis=0).max() / 2
    angles, height = mesh.vertices[:, [1, 2, 0]] / radius, 0.04 * radius
    return [mesh.vertices + height * np.sin(angles + n * np.pi / 60) for n in range(count + 1)]


def _whole(mesh: TetMesh, method: str, vertices: Floats) -> Floats:
    return depth_field(mesh.moved(vertices), method).depths


def _against_libigl(name: str, mesh: TetMesh, target: float | None) -> Iterator[Row]:
    igl, triangles = load("igl"), mesh.surface.triangles.astype(np.int64)
    inner = np.setdiff1d(mesh.tetrahedra, triangles)

    def exact(vertices: Floats) -> Floats:
        """On all cores, and only for the inner nodes."""
        squared: Floats = igl.point_mesh_squared_distance(vertices[inner], vertices, triangles)[0]
        return np.sqrt(squared)

    *marches, libigl = race(_frames(mesh, 5), *(partial(_whole, mesh, m) for m in METHODS), exact)
    for method, march in zip(METHODS, marches, strict=True):
        excess = np.array(march.answers)[:, inner] - libigl.answers
        yield Row(
            f"tetrahedra, {name} of {len(mesh.tetrahedra):,}, {method.replace('_', ' ')}",
            median(march.seconds),
            "libigl",
            median(libigl.seconds),
            target if method == "closest_point" else None,
            # A march promises only never to fall short. By how much it exceeds is the detail.
            largest_difference(np.minimum(excess, 0.0), [0.0]),
            1e-12,
            {
                "largest error (um)": 1e6 * float(excess.max()),
                "mean error (um)": 1e6 * float(excess.mean()),
            },
        )


def _lazy(mesh: TetMesh, method: str) -> Row:
    """A tool's tip: 100 samples in a 5 mm cube, just under the surface."""
    points = np.random.default_rng(0).uniform(-0.0025, 0.0025, (100, 3))
    points[:, 2] += _RADIUS - 0.0025

    def sampled(whole: bool, vertices: Floats) -> Floats:
        field = depth_field(mesh.moved(vertices), method)
        if whole:
            field.depths  # noqa: B018
        return field.sample(points)

    # One after the other: in turns, either could use the boxes that the other had just fitted.
    frames = _frames(mesh, 30)
    (lazy,), (full,) = (race(frames, partial(sampled, whole)) for whole in (False, True))
    return Row(
        f"tetrahedra, lazy update, {method.replace('_', ' ')}",
        median(lazy.seconds),
        "whole march",
        median(full.seconds),
        10,
        largest_difference(lazy.answers, full.answers),
        1e-6,
        {"ratio of means": float(full.seconds.mean() / lazy.seconds.mean())},
    )


def tetrahedra(scale: float, meshes: Sequence[Specimen]) -> Iterator[Row | LeftOut]:
    for name, surface, corners in meshes:
        if corners is None:
            yield LeftOut(f"tetrahedra, {name}", "the file has only a surface")
            continue
        mesh = TetMesh(surface.vertices, corners)
        if len(np.setdiff1d(corners, mesh.surface.triangles)):
            yield from _against_libigl(name, mesh, None)
        else:
            yield LeftOut(f"tetrahedra, {name}", "all of its nodes are on its surface")
    if not meshes:
        for name in _SOLIDS:
            mesh = generated(name, scale)
            yield from _against_libigl(name, mesh, 1)
        for method in METHODS:
            yield _lazy(mesh, method)
