"""Loads a mesh file into metres."""

import math
import re
from importlib import import_module
from pathlib import Path

import numpy as np

from proximity_monitor.errors import ProximityError, check_choice, naming
from proximity_monitor.files.surface import Surface
from proximity_monitor.files.text import PathLike, as_path, read_bytes
from proximity_monitor.files.units import SPACES, UNITS
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.results import Kind

_READERS = {
    "dae": "dae",
    "glb": "exchange",
    "obj": "obj",
    "off": "obj",
    "ply": "exchange",
    "stl": "stl",
    "vtk": "vtk",
}
"""The module that holds each `read_<extension>`. Imported on use: trimesh is slow to load."""


def load_mesh(
    path: PathLike,
    units: str | None = None,
    space: str | None = None,
    kind: Kind | str | None = None,
) -> Mesh:
    """Read an STL, OBJ, PLY, OFF, DAE, GLB or legacy VTK file.

    `units` ("m", "cm", "mm", "um" or "in") is needed unless the file declares its own, as DAE
    and GLB do. `space` ("RAS" or "LPS") converts a file that is marked with the other; an
    unmarked file is used as stored.
    """
    file = as_path(path)
    with naming(str(path)):
        if units is not None:
            check_choice("units", units, UNITS)
        if space is not None:
            check_choice("space", space, SPACES)
        surface = read_surface(file)
        scale = np.full(3, _metres_per_unit(surface, units))
        mark = re.search(r"SPACE=(RAS|LPS)", surface.comment)
        if mark and space not in (None, mark[1]):
            scale[:2] *= -1
        return Mesh(surface.vertices * scale, surface.triangles, kind)


def read_surface(file: Path) -> Surface:
    """The triangles of a file as it stores them."""
    data = read_bytes(file)
    extension = file.suffix.lower().lstrip(".")
    check_choice("mesh format", extension, _READERS)
    reader = getattr(import_module(f"{__package__}.{_READERS[extension]}"), f"read_{extension}")
    try:
        with np.errstate(all="ignore"):  # What is not finite is refused by name, later.
            surface: Surface = reader(data)
    except ProximityError:
        raise
    except Exception as error:  # The libraries raise anything at all on a damaged file.
        cause = f"{type(error).__name__}: {error!s:.200}"
        raise ProximityError(f"cannot read it as {extension.upper()} ({cause})") from error
    if not len(surface.triangles):
        raise ProximityError("the mesh is empty: it has no faces")
    return surface


def _metres_per_unit(surface: Surface, units: str | None) -> float:
    if surface.unit is None:
        if units is None:
            size = " x ".join(f"{side:.4g}" for side in np.ptp(surface.vertices, axis=0))
            raise ProximityError(
                f"the file does not declare its units, so give units ({', '.join(UNITS)}); "
                f"it measures {size}"
            )
        return UNITS[units]
    if units is not None and not math.isclose(UNITS[units], surface.unit, rel_tol=1e-6):
        raise ProximityError(
            f"units is {units!r}, but the file declares a unit of {surface.unit:g} m; "
            "leave units out, or correct the file"
        )
    return surface.unit
