"""Loads a mesh file into metres."""

from importlib import import_module
from pathlib import Path

from proximity_monitor.errors import ProximityError, check_choice, naming
from proximity_monitor.files.stl import check_stl_size
from proximity_monitor.files.surface import Surface, reading
from proximity_monitor.files.text import PathLike, as_path, read_bytes
from proximity_monitor.files.units import check_units_and_space, in_metres
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.limits import check_mesh_size
from proximity_monitor.results import Indices, Kind

READERS = {
    "dae": "dae",
    "glb": "glb",
    "msh": "gmsh",
    "obj": "obj",
    "off": "obj",
    "ply": "ply",
    "stl": "stl",
    "vtk": "vtk",
    "vtp": "vtk_xml",
    "vtu": "vtk_xml",
}
"""The module that holds each `read_<extension>`. Imported on use: trimesh is slow to load."""
_LABEL_MAPS = ("nii", "nrrd")


def load_mesh(
    path: PathLike,
    units: str | None = None,
    space: str | None = None,
    kind: Kind | str | None = None,
    *,
    segment: int | str | None = None,
) -> Mesh:
    """Read an STL, OBJ, PLY, OFF, DAE, GLB, VTK, VTP, VTU or Gmsh file, or a label map.

    `units` ("m", "cm", "mm", "um" or "in") is needed unless the file declares its own, as DAE
    and GLB do. `space` ("RAS" or "LPS") converts a file that is marked with the other; an
    unmarked file is used as stored. `segment` is a label's value or name in a NRRD or NIfTI
    file that has several.
    """
    return load_body(path, units, space, kind, segment)[0]


def load_body(
    path: PathLike,
    units: str | None,
    space: str | None,
    kind: Kind | str | None,
    segment: int | str | None = None,
) -> tuple[Mesh, Indices | None, str | None]:
    """The mesh, any tetrahedra over its vertices, and the space that the file is marked with."""
    file = as_path(path)
    with naming(str(path)):
        check_units_and_space(units, space)
        surface = read_surface(file, segment)
        vertices = in_metres(surface.vertices, surface.unit, surface.space, units, space)
        if kind is None and (surface.tetrahedra is not None or _extension(file) in _LABEL_MAPS):
            kind = Kind.SOLID
        return Mesh(vertices, surface.triangles, kind), surface.tetrahedra, surface.space


def read_surface(file: Path, segment: int | str | None = None) -> Surface:
    """The triangles of a file as it stores them."""
    extension = _extension(file)
    if extension == "stl":
        check_stl_size(file)
    data = read_bytes(file)
    check_choice("mesh format", extension, [*READERS, *_LABEL_MAPS])
    labelled = extension in _LABEL_MAPS
    if segment is not None and not labelled:
        raise ProximityError(f"segment is {segment!r}, but only a label map has segments")
    module = import_module(f"{__package__}.{'labels' if labelled else READERS[extension]}")
    reader = getattr(module, f"read_{extension}")
    with reading(extension):
        surface: Surface = reader(data, segment) if labelled else reader(data)
    if not len(surface.triangles):
        raise ProximityError("the mesh is empty: it has no faces")
    check_mesh_size(len(surface.vertices), len(surface.triangles))
    return surface


def _extension(file: Path) -> str:
    return "nii" if file.name.lower().endswith(".nii.gz") else file.suffix.lower().lstrip(".")
