"""Generated meshes of any size, and how they deform."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from scipy.spatial.transform import Rotation

from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.results import Floats, Indices


def quads(grid: Indices) -> Indices:
    a, b, c, d = grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]
    return np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)


def capped(rings: Floats, first: ArrayLike, last: ArrayLike) -> tuple[Floats, Indices]:
    """A closed surface through (k, around, 3) rings, with a point at each end."""
    count = rings.size // 3
    grid = np.arange(count, dtype=np.uint32).reshape(rings.shape[:2])
    grid = np.pad(grid, ((0, 0), (0, 1)), "wrap")
    faces = quads(np.pad(grid, ((1, 1), (0, 0)), constant_values=((count, count + 1), (0, 0))))
    proper = (faces != np.roll(faces, 1, axis=1)).all(axis=1)
    return np.vstack([rings.reshape(-1, 3), first, last]), faces[proper]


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
    return capped(points, (0, 0, 1), (0, 0, -1))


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
    return float(np.linalg.norm(np.ptp(used_vertices(mesh), axis=0)))


def used_vertices(mesh: Mesh) -> Floats:
    used = np.zeros(len(mesh.vertices), bool)
    used[mesh.triangles] = True
    return mesh.vertices[used]


def centred(mesh: Mesh) -> Mesh:
    """With the middle of its box at the origin."""
    points = used_vertices(mesh)
    middle = (points.min(axis=0) + points.max(axis=0)) / 2
    return Mesh(mesh.vertices - middle, mesh.triangles, mesh.given_kind)


def rippled(rest: Floats, phase: float, size: float) -> Floats:
    """`rest`, with every vertex moved by up to 0.2% of `size`."""
    moved: Floats = rest + 0.001 * size * np.sin(rest[:, [1, 2, 0]] * (12 / size) + phase)
    return moved


def pinched(mesh: Mesh) -> Floats:
    """Its vertices, with a patch squeezed across the mesh's thinnest way until two sides cross."""
    points = used_vertices(mesh)
    # Askew, or a symmetric mesh's vertices would meet exactly, and rounding would count impacts.
    axes = np.linalg.eigh(np.cov(points.T))[1] @ Rotation.from_rotvec((0, 0.03, 0.05)).as_matrix()
    local = (mesh.vertices - points[len(points) // 2]) @ axes
    # A squeeze that is the same at every height would bring whole columns together at once.
    grip = np.exp(-np.square(local / (0.15 * size_of(mesh))).sum(axis=1))
    moved: Floats = mesh.vertices - np.outer(1.2 * grip * local[:, 0], axes[:, 0])
    return moved


def in_ninths(mesh: Mesh) -> tuple[Mesh, Callable[[Floats], Floats]]:
    """The same surface with each triangle cut in nine, and what makes its vertices of the old."""
    faces, count = mesh.triangles.astype(np.int64), len(mesh.vertices)
    ahead = np.roll(faces, -1, axis=1)
    # The point a third of the way along an edge is named by the edge's near end and its far end.
    ends, thirds = np.unique([faces * count + ahead, ahead * count + faces], return_inverse=True)
    (ab, bc, ca), (ba, cb, ac) = (count + thirds.reshape(2, -1, 3)).transpose(0, 2, 1)
    (a, b, c), middle = faces.T, count + len(ends) + np.arange(len(faces))
    corners = [(a, ab, ac), (b, bc, ba), (c, ca, cb)]
    hexagon = [ab, ba, bc, cb, ca, ac]
    fan = [(p, q, middle) for p, q in zip(hexagon, hexagon[1:] + hexagon[:1], strict=True)]
    triangles = np.array(corners + fan).transpose(2, 0, 1).reshape(-1, 3)
    near, far = np.divmod(ends, count)
    parents = np.vstack([np.arange(count).repeat(3).reshape(-1, 3), np.c_[near, near, far], faces])
    rows = np.arange(len(parents)).repeat(3)
    weights = csr_array((np.full(len(rows), 1 / 3), (rows, parents.ravel())), (len(parents), count))
    return Mesh(weights @ mesh.vertices, triangles, mesh.given_kind), weights.dot
