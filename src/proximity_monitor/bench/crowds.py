"""Generated scenes of the sizes in Sud et al.: a crowd, bodies that break, and folded cloth."""

import math

import numpy as np
from scipy.spatial.transform import Rotation

from proximity_monitor.bench.shapes import centred, organ, quads, used_vertices
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.results import Floats, Indices

RADIUS = 0.01
Arrays = tuple[Floats, Indices]


def _lattice(count: int) -> Floats:
    side = math.ceil(count ** (1 / 3))
    return np.indices((side,) * 3, float).reshape(3, -1).T[:count]


def turns(count: int) -> Floats:
    """(count, 3, 3): unrelated rotations."""
    quaternions = np.random.default_rng(0).normal(size=(count, 4))
    return np.asarray(Rotation.from_quat(quaternions).as_matrix())


def copies(mesh: Mesh, count: int) -> list[Mesh]:
    """Each turned its own way, in a lattice so tight that the spheres around them nearly touch."""
    mesh = centred(mesh)
    spacing = 2.05 * np.linalg.norm(used_vertices(mesh), axis=1).max()
    return [
        Mesh(mesh.vertices @ turn + spacing * place, mesh.triangles, mesh.given_kind)
        for turn, place in zip(turns(count), _lattice(count), strict=True)
    ]


def crowd(count: int, triangles: int = 190) -> list[Mesh]:
    """Dented bodies in a shaken lattice. Their boxes overlap."""
    places = _lattice(count) + np.random.default_rng(0).uniform(-0.1, 0.1, (count, 3))
    meshes = [organ(triangles, seed, RADIUS) for seed in range(count)]
    return [
        Mesh(mesh.vertices + 3.0 * RADIUS * place, mesh.triangles)
        for mesh, place in zip(meshes, places, strict=True)
    ]


def renumbered(vertices: Floats, triangles: Indices, rng: np.random.Generator) -> Arrays:
    """The same surface with new connectivity, of which nothing can be reused."""
    order = rng.permutation(len(vertices))
    return vertices[order], np.argsort(order).astype(np.uint32)[rng.permutation(triangles)]


def fragments(count: int, share: float) -> dict[str, Arrays]:
    """Bodies of 550 triangles, `share` of the way to each having broken into two or three."""
    pieces = {}
    for number, whole in enumerate(crowd(count, 550)):
        parts = 1 if share <= number / count else 2 + number % 2
        centre = whole.vertices.mean(axis=0)
        turn = Rotation.from_rotvec(np.random.default_rng(number).normal(size=3)).as_matrix()
        for part in range(parts):
            slab = organ(550 // parts, number, RADIUS)
            shift = (part - (parts - 1) / 2) * RADIUS * (2.3 + 0.5 * share) / parts
            vertices = (slab.vertices / (parts, 1, 1) + (shift, 0, 0)) @ turn + centre
            pieces[f"{number}_{part}"] = vertices, slab.triangles
    return pieces


def folded_cloth(triangles: int, phase: float, swing: float = 1.95) -> Mesh:
    """A square of cloth, 20 cm across, gathered into folds that come within an edge's length."""
    cells = max(4, round(math.sqrt(triangles / 2)))
    along, across = np.meshgrid(*[np.linspace(0, 1, cells + 1)] * 2, indexing="ij")
    # A curve whose heading swings past a right angle doubles back on itself.
    heading = (swing + 0.1 * np.sin(5 * across + phase)) * np.sin(4 * math.tau * along)
    x, z = (np.cumsum(wave(heading), axis=0) / cells for wave in (np.cos, np.sin))
    vertices = 0.2 * np.stack([x, across, z], axis=-1).reshape(-1, 3)
    return Mesh(vertices, quads(np.arange(len(vertices), dtype=np.uint32).reshape(cells + 1, -1)))
