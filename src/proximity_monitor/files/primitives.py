"""URDF's shapes as triangles that enclose the true shape, so that no distance comes out larger."""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np

from proximity_monitor.files.surface import Surface

_SIDES = 64
_BOX_FACES = ((0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3))


def box(size: Sequence[float]) -> Surface:
    """Exact, and centred on the origin."""
    corners = np.array(list(product((-0.5, 0.5), repeat=3))) * size
    return Surface(corners, np.array(_BOX_FACES)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3))


def cylinder(radius: float, length: float) -> Surface:
    """Along z, centred on the origin. It stands out by at most 0.13% of the radius."""
    here = np.arange(_SIDES)
    angles = 2 * math.pi * here / _SIDES
    rim = np.stack((np.cos(angles), np.sin(angles)), axis=1) * radius / math.cos(math.pi / _SIDES)
    heights = np.repeat([-length / 2, length / 2], _SIDES)
    ahead, fan = (here + 1) % _SIDES, here[1:-1]
    triangles = (
        (here, ahead, ahead + _SIDES),
        (here, ahead + _SIDES, here + _SIDES),
        (0 * fan, fan + 1, fan),
        (0 * fan + _SIDES, fan + _SIDES, fan + _SIDES + 1),
    )
    return Surface(np.column_stack((np.tile(rim, (2, 1)), heights)), np.hstack(triangles).T)


def sphere(radius: float) -> Surface:
    """Centred on the origin. It stands out by at most 0.46% of the radius."""
    from trimesh.creation import icosphere  # Slow to load, and few robots need it.

    unit = icosphere(subdivisions=3)
    nearest_face = (unit.face_normals * unit.triangles[:, 0]).sum(axis=1).min()
    return Surface(np.array(unit.vertices) * (radius / nearest_face), np.array(unit.faces))
