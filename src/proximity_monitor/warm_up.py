"""Runs kernels once on a tiny scene, so that no real query waits for one to compile."""

from functools import cache
from importlib import import_module

import numpy as np

from proximity_monitor.ccd.sweep import poses_between
from proximity_monitor.field.distance_field import DistanceField
from proximity_monitor.geometry.body_geometry import Geometry
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.mesh_analysis import analyse_ahead
from proximity_monitor.penalty import PenaltyLaw
from proximity_monitor.results import CULLINGS, Kind
from proximity_monitor.scene import Scene

_PAIR = ("tool", "tissue")


def _scene() -> tuple[Scene, Mesh]:
    corners = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]], float)
    faces = np.array([[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]])
    # Open, with a void, so that every kernel of the inside test runs.
    hollow = Mesh(
        np.vstack([corners, 0.1 + 0.1 * corners]),
        np.vstack([faces[:3], 4 + faces[:, ::-1]]),
        Kind.SOLID,
    )
    scene, tool = Scene(), Mesh(corners + 0.2, faces)
    scene.add("tool", tool, rigid=True)
    scene.add("tissue", hollow)
    for vertices in (hollow.vertices, 1.1 * hollow.vertices):  # Read-only, and not.
        scene.update("tissue", vertices=vertices)
    scene.add("gone", tool)
    scene.remove("gone")
    return scene, tool


@cache
def warm_up_distances(culling: str, device: str) -> None:
    scene, tool = _scene()
    scene.distances([_PAIR], culling=culling, device=device)
    _warm_up_materials(tool)


def _warm_up_materials(tool: Mesh) -> None:
    """Any mesh may arrive later: one with a crack, with a curl, or with parts that overlap."""
    import_module("scipy.spatial")
    curl = np.array([[0, 0, 0], [3, 0, 0], [0, 3, 0], [0.5, 0.5, 1]], float)
    scan = Geometry(Mesh(curl, [[0, 1, 2], [2, 1, 3]], Kind.ONE_SIDED), rigid=False)
    scan.move(1.1 * curl)
    scan.uncover(np.zeros(1, np.uint32))
    twice = (
        np.vstack([tool.vertices, tool.vertices + 0.1]),
        np.vstack([tool.triangles, tool.triangles + 4]),
    )
    Geometry(analyse_ahead(Mesh(*twice), rigid=False), rigid=False).outer()
    analyse_ahead(Mesh(*twice), rigid=True)


@cache
def warm_up_penetrations() -> None:
    _scene()[0].penetrations(*_PAIR)


@cache
def warm_up_contacts() -> None:
    scene, _ = _scene()
    scene.contacts(*_PAIR)
    scene.update("tool", pose=np.eye(4) + np.eye(4, k=3) * 2)
    scene.contacts(*_PAIR)


@cache
def warm_up_self_proximity(culling: str, device: str) -> None:
    # `auto` chooses by the mesh.
    for way in CULLINGS if culling == "auto" else (culling,):
        _scene()[0].self_proximity("tissue", culling=way, device=device)


@cache
def warm_up_impacts(culling: str, device: str) -> None:
    scene, _ = _scene()
    before, poses = scene.snapshot(), np.eye(4)[None]
    scene.update("tissue", vertices=np.zeros((8, 3)))
    scene.impacts(before, [_PAIR], culling, device)
    poses_between(poses.copy(), poses.copy(), 0.5)


@cache
def warm_up_self_impacts(culling: str, device: str) -> None:
    scene, tool = _scene()
    before = scene.snapshot()
    scene.update("tissue", vertices=np.vstack([tool.vertices, tool.vertices + 0.1]))
    scene.self_impacts("tissue", before, culling, device)


@cache
def warm_up_wrenches(device: str) -> None:
    scene, tool = _scene()
    scene.set_field("tool", DistanceField(tool, 0.25, device, cache=False))
    scene.wrenches([_PAIR], PenaltyLaw(), twists={"tool": np.zeros(6)})
    scene.update("tool", pose=np.eye(4) + np.eye(4, k=3) * 2)
    scene.wrenches([_PAIR], PenaltyLaw())
