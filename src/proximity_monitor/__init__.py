"""Distances and contact forces between a surgical robot and deforming anatomy.

Names load on first use, so that a controller which imports `proximity_monitor.msg` pays for
neither numba nor OpenCL.
"""

import sys
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from proximity_monitor.bodies import Snapshot as Snapshot
    from proximity_monitor.ccd.queries import edge_edge_impacts as edge_edge_impacts
    from proximity_monitor.ccd.queries import self_impacts as self_impacts
    from proximity_monitor.ccd.queries import vertex_face_impacts as vertex_face_impacts
    from proximity_monitor.errors import ProximityError as ProximityError
    from proximity_monitor.field.distance_field import DistanceField as DistanceField
    from proximity_monitor.files.meshes import load_mesh as load_mesh
    from proximity_monitor.files.urdf import load_robot as load_robot
    from proximity_monitor.files.volumes import load_tet_mesh as load_tet_mesh
    from proximity_monitor.geometry.mesh import Mesh as Mesh
    from proximity_monitor.penalty import PenaltyLaw as PenaltyLaw
    from proximity_monitor.results import Impact as Impact
    from proximity_monitor.results import Kind as Kind
    from proximity_monitor.results import PenaltyWrench as PenaltyWrench
    from proximity_monitor.results import Penetration as Penetration
    from proximity_monitor.results import Proximity as Proximity
    from proximity_monitor.results import SelfImpacts as SelfImpacts
    from proximity_monitor.results import SelfProximity as SelfProximity
    from proximity_monitor.results import Statistics as Statistics
    from proximity_monitor.results import Status as Status
    from proximity_monitor.scene import Scene as Scene
    from proximity_monitor.scene import distance as distance
    from proximity_monitor.volume.depth import DepthField as DepthField
    from proximity_monitor.volume.depth import depth_field as depth_field
    from proximity_monitor.volume.mesh import TetMesh as TetMesh
    from proximity_monitor.volume.response import TetResponse as TetResponse
    from proximity_monitor.volume.response import tet_response as tet_response

__version__ = "0.1.0"

_HOMES = {
    "DepthField": "volume.depth",
    "DistanceField": "field.distance_field",
    "Impact": "results",
    "Kind": "results",
    "Mesh": "geometry.mesh",
    "PenaltyLaw": "penalty",
    "PenaltyWrench": "results",
    "Penetration": "results",
    "Proximity": "results",
    "ProximityError": "errors",
    "Scene": "scene",
    "SelfImpacts": "results",
    "SelfProximity": "results",
    "Snapshot": "bodies",
    "Statistics": "results",
    "Status": "results",
    "TetMesh": "volume.mesh",
    "TetResponse": "volume.response",
    "depth_field": "volume.depth",
    "distance": "scene",
    "edge_edge_impacts": "ccd.queries",
    "load_mesh": "files.meshes",
    "load_robot": "files.urdf",
    "load_tet_mesh": "files.volumes",
    "self_impacts": "ccd.queries",
    "tet_response": "volume.response",
    "vertex_face_impacts": "ccd.queries",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


class _Package(ModuleType):
    def __setattr__(self, name: str, value: object) -> None:
        # Importing the folder `distance` would otherwise hide the function of that name.
        if not (name in _HOMES and isinstance(value, ModuleType)):
            super().__setattr__(name, value)


sys.modules[__name__].__class__ = _Package
