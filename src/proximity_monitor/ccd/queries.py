"""The continuous queries that need no scene."""

from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from proximity_monitor.ccd.elementary import first_contacts
from proximity_monitor.ccd.self_collision import sweep_itself
from proximity_monitor.errors import ProximityError, check_choice, naming
from proximity_monitor.geometry.body_geometry import Geometry
from proximity_monitor.geometry.checks import as_length, as_numbers, as_points
from proximity_monitor.geometry.mesh import Mesh, check_mesh
from proximity_monitor.results import DEVICES, SELF_CULLINGS, Floats, SelfImpacts

_PREPARED: WeakKeyDictionary[Mesh, Geometry] = WeakKeyDictionary()
"""A mesh never changes, so its tree and its adjacency serve for as long as it lives."""


def vertex_face_impacts(start: ArrayLike, end: ArrayLike, min_separation: float = 0.0) -> Floats:
    """When each vertex first comes within `min_separation` of its face, or infinity.

    `start` and `end` are (n, 4, 3): a vertex and the face's corners, which move in straight lines.
    A time is a fraction of the step, and is never later than the truth.
    """
    return _elementary(start, end, False, min_separation)


def edge_edge_impacts(start: ArrayLike, end: ArrayLike, min_separation: float = 0.0) -> Floats:
    """As `vertex_face_impacts`, for the two ends of one edge and then of another."""
    return _elementary(start, end, True, min_separation)


def _elementary(start: ArrayLike, end: ArrayLike, edge_edge: bool, separation: float) -> Floats:
    first, last = _queries(start, "start"), _queries(end, "end")
    if len(first) != len(last):
        raise ProximityError(f"start has {len(first)} queries, but end has {len(last)}")
    return first_contacts(first, last, edge_edge, as_length(separation, "min_separation"))


def _queries(values: ArrayLike, what: str) -> Floats:
    array = as_numbers(values, what)
    if array.shape[1:] != (4, 3) and array.shape != (0,):
        raise ProximityError(f"{what} must have shape (n, 4, 3), not {array.shape}")
    points = as_points(array.reshape(-1, 3), f"the points of {what}, four to a query,")
    return np.require(points, requirements="W").reshape(-1, 4, 3)


def self_impacts(
    mesh: Mesh,
    end_vertices: ArrayLike,
    culling: str = "auto",
    device: str = "auto",
    *,
    min_separation: float = 0.0,
    first_only: bool = False,
) -> SelfImpacts:
    """Every two features that share no vertex and meet, as the vertices go straight to the end."""
    check_mesh(mesh)
    check_choice("culling", culling, SELF_CULLINGS)
    check_choice("device", device, DEVICES)
    separation = as_length(min_separation, "min_separation")
    with naming("end_vertices"):
        end = np.require(as_points(end_vertices), requirements=["A", "W"])
        if len(end) != len(mesh.vertices):
            raise ProximityError(
                f"wrong vertex count: got {len(end)}, but the mesh has {len(mesh.vertices)}"
            )
    geometry = _PREPARED.get(mesh) or _PREPARED.setdefault(mesh, Geometry.bare(mesh))
    start, first = geometry.shape.vertices, bool(first_only)
    return sweep_itself(
        geometry, start, separation, first, culling, device, wait_for_colours=True, end=end
    )[0]
