"""The other libraries, each driven in the fastest way that it offers."""

import math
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
            f"the benchmark needs {name}, which cannot be imported ({error}); "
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

    @staticmethod
    def converted(vertices: Floats) -> Any:
        """`vertices` as `refit` takes them. The benchmark leaves this out of Coal's time."""
        points = load("coal").StdVec_Vec3s()
        points.extend(list(vertices))
        return points

    def refit(self, points: Any, bottom_up: bool) -> None:
        """From the bottom up it is quicker, but leaves looser boxes and so a slower search."""
        self.model.beginReplaceModel()
        self.model.replaceSubModel(points)
        self.model.endReplaceModel(True, bottom_up)

    def distance(self, other: "CoalBody", within: float = math.inf) -> float:
        """Or `within`, if that is less. Coal then skips whatever is farther."""
        result = self._coal.DistanceResult()
        if within < math.inf:
            result.min_distance = within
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

    def distance(self, other: "FclBody", within: float = math.inf) -> float:
        """Or `within`, if that is less, though python-fcl cannot gain from it."""
        return min(float(self._fcl.distance(self._object, other._object)), within)

    def gap(self, other: "FclBody") -> tuple[float, Floats]:
        """The distance, and the vector from this body's closest point to the other's."""
        request, result = self._fcl.DistanceRequest(True), self._fcl.DistanceResult()
        distance = self._fcl.distance(self._object, other._object, request, result)
        return float(distance), np.subtract(*result.nearest_points[::-1])


class IpcCloth:
    """On all cores, with its linear tree and additive advancement."""

    def __init__(self, mesh: Mesh) -> None:
        ipctk = self._ipctk = load("ipctk")
        ipctk.set_logger_level(ipctk.LoggerLevel.error)  # It warns of each pair that touches.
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

    def is_crossed(self, vertices: Floats) -> bool:
        """Whether the mesh, in this shape, passes through itself."""
        return bool(self._ipctk.has_intersections(self._mesh, vertices, self._ipctk.LBVH()))


LIBIGL_SIGNS = ("PSEUDONORMAL", "FAST_WINDING_NUMBER")


def _for_libigl(mesh: Mesh) -> tuple[Floats, Any]:
    return mesh.vertices.copy(), mesh.triangles.astype(np.int64)


def libigl_signed_distances(mesh: Mesh, sign: str, points: Floats) -> Floats:
    """On all cores, by one of `LIBIGL_SIGNS`."""
    igl = load("igl")
    rule = getattr(igl, f"SIGNED_DISTANCE_TYPE_{sign}")
    found: Floats = igl.signed_distance(points, *_for_libigl(mesh), rule)[0]
    return found


def libigl_exact_distances(mesh: Mesh, points: Floats) -> Floats:
    """Signed by exact winding numbers, which hold for overlapping parts and for either winding.

    The fast winding number is no judge: libigl scales the distance by it, error and all.
    """
    winding = load("igl").winding_number(*_for_libigl(mesh), points)
    distances = libigl_signed_distances(mesh, "UNSIGNED", points)
    return np.where(np.abs(winding) > 0.5, -distances, distances)


def fcpw_closest_points(mesh: Mesh, points: Floats) -> Any:
    """On all cores, in float32 and with no sign. Each result's `d` is its distance."""
    fcpw = load("fcpw")
    scene, found = fcpw.scene_3D(), fcpw.interaction_3D_list()
    scene.set_object_count(1)
    scene.set_object_vertices(np.array(mesh.vertices, np.float32, order="F"), 0)
    scene.set_object_triangles(np.array(mesh.triangles, np.int32, order="F"), 0)
    scene.build(fcpw.aggregate_type.bvh_surface_area, True)
    radii = np.full(len(points), np.inf, np.float32)
    scene.find_closest_points(np.array(points, np.float32, order="F"), radii, found)
    return found
