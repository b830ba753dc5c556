"""Generated meshes of any size, and how they deform."""

import math

import numpy as np

from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.results import Floats, Indices


def quads(grid: Indices) -> Indices:
    a, b, c, d = grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]
    return np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)


def globe(triangles: int) -> tuple[Floats, Indices]:
    """A closed unit sphere of about this many triangles, as vertices and triangles."""
    rings = max(2, round(math.sqrt(triangles / 4)))
    around = max(3, round(triangles / (2 * rings)))
    down, turn = np.meshgrid(
        np.linspace(0, math.pi, rings + 2)[1:-1],
        np.linspace(0, math.tau, around, endpoint=False),
        indexing="ij",
    )
    points = np.stack([np.sin(down) * np.cos(turn), np.sin(down) * np.sin(turn), np.cos(down)], -1)
    count = rings * around
    grid = np.pad(
        np.arange(count, dtype=np.uint32).reshape(rings, around), ((0, 0), (0, 1)), "wrap"
    )
    faces = quads(np.pad(grid, ((1, 1), (0, 0)), constant_values=((count, count + 1), (0, 0))))
    proper = (faces != np.roll(faces, 1, axis=1)).all(axis=1)
    return np.vstack([points.reshape(-1, 3), (0, 0, 1), (0, 0, -1)]), faces[proper]


def organ(triangles: int, seed: int, radius: float = 0.05) -> Mesh:
    """A closed body with lobes, hollows and fine wrinkles."""
    rng = np.random.default_rng(seed)
    points, faces = globe(triangles)
    height = np.ones(len(points))
    for frequency, amplitude in ((2.5, 0.12), (6.0, 0.03), (18.0, 0.005)):
        waves = np.sin(points @ rng.normal(size=(3, 4)) * frequency + rng.uniform(0, math.tau, 4))
        height += amplitude * waves.sum(axis=1)
    return Mesh(radius * height[:, None] * points, faces)


def size_of(mesh: Mesh) -> float:
    return float(np.linalg.norm(np.ptp(mesh.vertices, axis=0)))


def rippled(rest: Floats, phase: float, size: float) -> Floats:
    """`rest`, with every vertex moved by up to 0.2% of `size`."""
    moved: Floats = rest + 0.001 * size * np.sin(rest[:, [1, 2, 0]] * (12 / size) + phase)
    return moved
