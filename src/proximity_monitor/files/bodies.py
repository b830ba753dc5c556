"""Loads a body from a file of triangles or of solid cells, whichever it holds."""

from pathlib import Path

from proximity_monitor.errors import naming
from proximity_monitor.files.meshes import load_mesh
from proximity_monitor.files.text import read_bytes
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.results import Indices, Kind


def load_body(
    file: Path, units: str | None, space: str | None, kind: Kind | None
) -> tuple[Mesh, Indices | None]:
    """Its surface, and its tetrahedra over the same vertices if it has any."""
    if not _holds_cells(file):
        return load_mesh(file, units, space, kind), None
    from proximity_monitor.files.volumes import load_tet_mesh  # meshio is slow to load.

    solid = load_tet_mesh(file, units, space)
    surface = solid.surface
    return Mesh(surface.vertices, surface.triangles, kind or Kind.SOLID), solid.tetrahedra


def _holds_cells(file: Path) -> bool:
    extension = file.suffix.lower()
    if extension != ".vtk":
        return extension in (".msh", ".vtu")
    with naming(str(file)):
        # It follows a version, a title of at most 256 characters, and the encoding.
        return b"DATASET UNSTRUCTURED_GRID" in b" ".join(read_bytes(file)[:1024].upper().split())
