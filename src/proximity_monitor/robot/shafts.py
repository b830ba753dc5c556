"""Tells whether a body is an instrument's shaft, and which way it is withdrawn."""

from typing import NamedTuple

import numpy as np

from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.results import Floats

_MOST_ENDWAYS = 0.04
"""The share of a rod's area that may face along it."""
_LEAST_SIDEWAYS = 0.15
"""The share that must face each way across it. A plate has less."""
_TIP_REACH = 0.25
"""How far the tip may be from the rod's end, as a share of its length."""


class Shaft(NamedTuple):
    """In the mesh's frame."""

    middle: Floats
    withdrawal: Floats
    """Unit vector along it, away from the tip."""
    length: float


def shaft_of(mesh: Mesh, tip: Floats) -> Shaft | None:
    """None unless the mesh is a rod that ends near `tip`. Its far end may carry a housing."""
    corners = mesh.vertices[mesh.triangles]
    ranges = np.linalg.norm(corners - tip, axis=2)
    near = corners[ranges.min(axis=1) <= ranges.min() + np.ptp(ranges) / 3]
    normals = np.cross(near[:, 1] - near[:, 0], near[:, 2] - near[:, 0])
    areas = np.linalg.norm(normals, axis=1)
    if not areas.any():
        return None
    normals, areas = normals[areas > 0], areas[areas > 0]
    # A rod's sides face every way but along it.
    shares, axes = np.linalg.eigh((normals / areas[:, None]).T @ normals / areas.sum())
    if shares[0] > _MOST_ENDWAYS or shares[1] < _LEAST_SIDEWAYS:
        return None
    along = (corners - tip) @ axes[:, 0]
    low, high = float(along.min()), float(along.max())
    length, halfway = high - low, (low + high) / 2
    if max(min(abs(low), abs(high)), ranges.min()) > _TIP_REACH * length:
        return None
    return Shaft(tip + halfway * axes[:, 0], np.sign(halfway) * axes[:, 0], length)
