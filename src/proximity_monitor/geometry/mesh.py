"""A checked, unchanging triangle mesh."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from proximity_monitor.errors import ProximityError, check_choice
from proximity_monitor.geometry.checks import as_numbers, as_points, as_triangles, is_ready_mesh
from proximity_monitor.limits import check_mesh_size
from proximity_monitor.results import Floats, Indices, Kind

if TYPE_CHECKING:
    from proximity_monitor.geometry.material.analysis import Material


class Mesh:
    """Triangles in metres, and which side of them is material.

    The arrays are copied and are read-only, so whatever is derived from a mesh stays true.
    Without a `kind`, a mesh that is closed or has only small holes is a solid, and any other
    is a sheet, whose closed parts keep their inside.
    """

    def __init__(
        self, vertices: ArrayLike, triangles: ArrayLike, kind: Kind | str | None = None
    ) -> None:
        if kind is not None:
            check_choice("kind", kind, [member.value for member in Kind])
        self._given_kind = None if kind is None else Kind(kind)
        points: Any = vertices
        faces: Any = triangles
        if not is_ready_mesh(points, faces):
            points = as_numbers(vertices, "vertices")
            check_mesh_size(vertices=points.size // 3)
            points = as_points(points)
            faces = as_triangles(triangles, len(points))
        self._vertex_bytes: bytes = points.tobytes()
        self._triangle_bytes: bytes = faces.tobytes()
        """Nothing can write to bytes, and those of many meshes are quick to join."""
        self._vertex_count, self._triangle_count = len(points), len(faces)
        self._vertices: Floats | None = None
        self._triangles: Indices | None = None
        """Views of the bytes. A mesh that lasts for one query may never be asked for them."""

    @property
    def vertices(self) -> Floats:
        """Shape (n, 3). Vertices that no triangle uses are kept, and ignored by queries."""
        if self._vertices is None:
            self._vertices = np.ndarray((self._vertex_count, 3), np.float64, self._vertex_bytes)
        return self._vertices

    @property
    def triangles(self) -> Indices:
        """Shape (m, 3): rows of `vertices`."""
        if self._triangles is None:
            self._triangles = np.ndarray((self._triangle_count, 3), np.uint32, self._triangle_bytes)
        return self._triangles

    @property
    def given_kind(self) -> Kind | None:
        """The kind that the mesh was made with, if any."""
        return self._given_kind

    @property
    def kind(self) -> Kind:
        """The given kind, or the one that the mesh's holes imply."""
        return self._given_kind or self._material.kind

    @property
    def _is_analysed(self) -> bool:
        return "_material" in vars(self)

    @cached_property
    def _material(self) -> "Material":
        # Imported here so that reading and publishing meshes does not load numba.
        from proximity_monitor.geometry.material.analysis import analyse

        return analyse(self.vertices.copy(), self.triangles.copy(), self._given_kind)

    def __reduce__(self) -> tuple[type["Mesh"], tuple[Floats, Indices, Kind | None]]:
        """Copies and pickles are made by the constructor, so that they are read-only too."""
        return Mesh, (self.vertices, self.triangles, self._given_kind)

    def __repr__(self) -> str:
        return (
            f"Mesh({self._vertex_count} vertices, {self._triangle_count} triangles, "
            f"kind={self._given_kind})"
        )


def check_mesh(mesh: object) -> None:
    """Raise unless `mesh` is a `Mesh`."""
    if not isinstance(mesh, Mesh):
        raise ProximityError(
            f"expected a Mesh, not {type(mesh).__name__}; make one with Mesh(vertices, triangles)"
        )
