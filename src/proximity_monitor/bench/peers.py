"""The other libraries, each driven in the fastest way that it offers."""

from importlib import import_module
from typing import Any

import numpy as np

from proximity_monitor.errors import ProximityError
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.results import Floats


def load(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError as error:
        raise ProximityError(
            f"the benchmark compares with {name}, which cannot be imported ({error}); "
            "install this package with its `bench` extra"
        ) from error


class CoalBody:
    """A tree of oriented boxes and swept spheres, the only kind that Coal measures distance on."""

    def __init__(self, vertices: Floats, triangles: Any) -> None:
        coal = self._coal = load("coal")
        self.model = coal.BVHModelOBBRSS()
        self.model.beginModel(len(triangles), len(vertices))
        self.model.addVertices(vertices.copy())
        self.model.addTriangles(triangles.astype(np.int64))
        self.model.endModel()
        self.pose = coal.Transform3s()
        self._request = coal.DistanceRequest()

    def place(self, pose: Floats) -> None:
        self.pose = self._coal.Transform3s(pose[:3, :3].copy(), pose[:3, 3].copy())

    def converted(self, vertices: Floats) -> Any:
        """`vertices` as `refit` takes them. The benchmark leaves this out of Coal's time."""
        points = self._coal.StdVec_Vec3s()
        points.extend(list(vertices))
        return points

    def refit(self, points: Any) -> None:
        self.model.beginReplaceModel()
        self.model.replaceSubModel(points)
        self.model.endReplaceModel(True, True)

    def distance(self, other: "CoalBody") -> float:
        result = self._coal.DistanceResult()
        self._coal.distance(self.model, self.pose, other.model, other.pose, self._request, result)
        return float(result.min_distance)


class FclBody:
    """python-fcl cannot refit, so this is for rigid bodies and for new connectivity."""

    def __init__(self, vertices: Floats, triangles: Any) -> None:
        fcl = self._fcl = load("fcl")
        model = fcl.BVHModel()
        model.beginModel(len(triangles), len(vertices))
        model.addSubModel(vertices, triangles)
        model.endModel()
        self._object = fcl.CollisionObject(model)

    def place(self, pose: Floats) -> None:
        self._object.setTransform(self._fcl.Transform(pose[:3, :3], pose[:3, 3]))

    def distance(self, other: "FclBody") -> float:
        return float(self._fcl.distance(self._object, other._object))

    def gap(self, other: "FclBody") -> tuple[float, Floats]:
        """The distance, and the vector from this body's closest point to the other's."""
        request, result = self._fcl.DistanceRequest(True), self._fcl.DistanceResult()
        distance = self._fcl.distance(self._object, other._object, request, result)
        return float(distance), np.subtract(*result.nearest_points[::-1])


class IpcCloth:
    """On all cores, with its linear tree and additive advancement."""

    def __init__(self, mesh: Mesh) -> None:
        ipctk = self._ipctk = load("ipctk")
        self._start, faces = (
            np.asfortranarray(mesh.vertices.copy()),
            mesh.triangles.astype(np.int32),
        )
        self._mesh = ipctk.CollisionMesh(self._start, ipctk.edges(faces), faces)

    def free_step(self, end: Floats) -> float:
        """A share of the step that is free of impacts."""
        ipctk = self._ipctk
        return float(
            ipctk.compute_collision_free_stepsize(
                self._mesh, self._start, end, 0.0, ipctk.LBVH(), ipctk.AdditiveCCD()
            )
        )


def libigl_signed_distances(mesh: Mesh, points: Floats) -> Floats:
    """On all cores, with pseudonormals for the sign, which is libigl's fastest way."""
    igl = load("igl")
    found: Floats = igl.signed_distance(
        points,
        mesh.vertices.copy(),
        mesh.triangles.astype(np.int64),
        igl.SIGNED_DISTANCE_TYPE_PSEUDONORMAL,
    )[0]
    return found
