"""What holes, voids, overlapping parts and a scan's skirt cost, each beside a clean closed mesh."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from proximity_monitor.bench.shapes import globe, organ
from proximity_monitor.bench.timing import Row, median, race
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.mesh_analysis import analyse_ahead
from proximity_monitor.results import Floats, Indices, Kind
from proximity_monitor.scene import Scene

_TRIANGLES, _VOIDS, _DEFORMING = 86_000, 400, 20_000
_ARRIVALS, _FRAMES = 4, 30
_DEPTH = 0.005


def material(scale: float) -> Iterator[Row]:
    """The arrival of a mesh, and then one frame with a tool in the tissue."""
    yield from _arrivals(max(round(_TRIANGLES * scale), 200), math.ceil(_VOIDS * scale))
    whole = organ(max(round(_DEFORMING * scale), 200), 1)
    vertices, triangles = whole.vertices, whole.triangles
    heights = vertices[triangles, 2].mean(axis=1)
    half = organ(len(triangles) // 2, 1)
    lobes = [(half.vertices + np.array([x, 0, 0]), half.triangles) for x in (-0.004, 0.004)]
    for name, mesh in (
        ("a hole", Mesh(vertices, triangles[heights < 0.9 * heights.max()], Kind.SOLID)),
        ("two overlapping lobes", _joined(lobes)),
        ("a scan", Mesh(vertices, triangles[heights > 0], Kind.ONE_SIDED)),
    ):
        ours, clean = race(range(_FRAMES), _pressing(mesh), _pressing(whole))
        title = f"material, a frame in contact, {name}, {len(mesh.triangles):,} triangles"
        yield Row(title, median(ours.seconds), "one closed shell", median(clean.seconds))


def _arrivals(triangles: int, voids: int) -> Iterator[Row]:
    meshes = organ(triangles, 1), _spongy(triangles, voids), _spongy(10 * triangles, 10 * voids)
    clean, few, many = (
        median(laps.seconds) for laps in race(range(_ARRIVALS), *map(_arriving, meshes))
    )
    usual, large = (len(mesh.triangles) for mesh in meshes[1:])
    title = "material, arrival of {:,} triangles with {:,} voids"
    yield Row(title.format(usual, voids), few, "one closed shell", clean)
    allowed = few * large * math.log(large) / (usual * math.log(usual))
    yield Row(title.format(large, 10 * voids), many, f"n log n from {usual:,}", allowed, 1)


def _joined(parts: list[tuple[Floats, Indices]]) -> Mesh:
    starts = np.cumsum([0, *(len(vertices) for vertices, _ in parts)])
    triangles = [faces + start for (_, faces), start in zip(parts, starts, strict=False)]
    return Mesh(np.vstack([vertices for vertices, _ in parts]), np.vstack(triangles))


def _spongy(triangles: int, voids: int) -> Mesh:
    """An organ with voids of a voxel each, as a threshold leaves in a segmentation."""
    body, (points, faces) = organ(triangles, 1), globe(8)
    places = np.random.default_rng(0).uniform(-0.015, 0.015, (voids, 3))
    bubbles = [(place + 1e-4 * points, faces[:, ::-1]) for place in places]
    return _joined([(body.vertices, body.triangles), *bubbles])


def _arriving(mesh: Mesh) -> Callable[[int], object]:
    return lambda _: analyse_ahead(Mesh(mesh.vertices, mesh.triangles), rigid=False).kind


def _pressing(mesh: Mesh) -> Callable[[int], float]:
    """A ball that is sunk in the top of the mesh, which ripples."""
    scene, (points, faces), rest = Scene(), globe(200), mesh.vertices
    top = rest[mesh.triangles[rest[mesh.triangles, 2].mean(axis=1).argmax(), 0]]
    scene.add("tool", Mesh(top + _DEPTH * points, faces), rigid=True)
    scene.add("organ", mesh)
    shapes = [rest + 0.001 * np.sin(30 * rest + frame) for frame in range(_FRAMES)]

    def step(frame: int) -> float:
        scene.update("organ", vertices=shapes[frame])
        return scene.distances([("tool", "organ")])[0].distance

    return step
