"""Closed shapes, about 10 cm across, that suit boxes, hulls and grids unequally well."""

import math
from collections.abc import Callable

import numpy as np
from scipy.spatial.transform import Rotation

from proximity_monitor.bench.shapes import capped, centred, globe, organ, quads
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.results import Floats

_SLANT = Rotation.from_rotvec((0.5, 0.7, 0.2)).as_matrix()
"""No shape lies along the axes, which would flatter boxes."""


def _rings(radii: Floats, heights: Floats, around: int) -> Floats:
    """(k, around, 3): circles about the z axis."""
    turn = np.linspace(0, math.tau, around, endpoint=False)
    x, y = np.outer(radii, np.cos(turn)), np.outer(radii, np.sin(turn))
    return np.stack([x, y, np.broadcast_to(heights[:, None], x.shape)], axis=-1)


def _tube(triangles: int) -> Mesh:
    """A coiled vessel, whose hull is nearly empty."""
    around = max(4, round(math.sqrt(triangles / 60)))
    along = np.linspace(0, 2.5 * math.tau, max(20, triangles // (2 * around)))
    outward = np.stack([np.cos(along), np.sin(along), np.zeros_like(along)], axis=-1)
    line = 0.03 * outward + np.outer(0.005 * along, (0, 0, 1))
    turn = np.linspace(0, math.tau, around, endpoint=False)[:, None]
    section = np.cos(turn) * outward[:, None] + np.sin(turn) * (0, 0, 1)
    return Mesh(*capped(line[:, None] + 0.003 * section, line[0], line[-1]))


def _shell(triangles: int) -> Mesh:
    """A bowl with a wall of 1 mm."""
    rings = max(2, round(math.sqrt(triangles / 12)))
    down = np.linspace(0, math.pi / 2, rings + 1)[1:]
    down, radii = np.r_[down, down[::-1]], np.repeat([0.05, 0.049], rings)
    wall = _rings(radii * np.sin(down), radii * np.cos(down), max(4, triangles // (4 * rings)))
    return Mesh(*capped(wall, (0, 0, 0.05), (0, 0, 0.049)))


def _torus(triangles: int) -> Mesh:
    rings = max(3, round(math.sqrt(triangles / 8)))
    turn = np.linspace(0, math.tau, rings, endpoint=False)
    points = _rings(0.04 + 0.01 * np.cos(turn), 0.01 * np.sin(turn), 4 * rings)
    grid = np.arange(points.size // 3, dtype=np.uint32).reshape(rings, -1)
    return Mesh(points.reshape(-1, 3), quads(np.pad(grid, (0, 1), "wrap")))


def _needle(triangles: int) -> Mesh:
    """20 cm long and 1 mm thick, of long thin triangles."""
    around = max(4, round(math.sqrt(triangles / 8)))
    heights = np.linspace(0, 0.2, max(2, triangles // (2 * around)))
    shaft = _rings(np.full(len(heights), 0.0005), heights, around)
    return Mesh(*capped(shaft, (0, 0, -0.002), (0, 0, 0.2)))


def _uneven(triangles: int) -> Mesh:
    """An egg whose edges are 64 times as long at one end as at the other."""
    points, faces = globe(triangles)
    x, y, z = points.T
    # A Möbius map of the sphere to itself, which draws every point toward the pole on x.
    drawn = np.stack([65 * x + 63, 16 * y, 16 * z], axis=-1) / (65 + 63 * x)[:, None]
    return Mesh(drawn * (0.05, 0.04, 0.03), faces)


_SHAPES: dict[str, Callable[[int], Mesh]] = {
    "organ": lambda triangles: organ(triangles, 1),
    "tube": _tube,
    "shell": _shell,
    "torus": _torus,
    "needle": _needle,
    "uneven": _uneven,
}


def awkward_shapes(triangles: int) -> dict[str, Mesh]:
    """Each with about this many triangles, and about the origin."""
    meshes = {name: make(triangles) for name, make in _SHAPES.items()}
    return {n: centred(Mesh(m.vertices @ _SLANT, m.triangles)) for n, m in meshes.items()}
