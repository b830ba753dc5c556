"""Loads a file of solid cells as tetrahedra, in metres."""

import numpy as np

from proximity_monitor.errors import ProximityError, check_choice, naming
from proximity_monitor.files.cells import tetrahedra_of
from proximity_monitor.files.gmsh import read_msh_grid
from proximity_monitor.files.surface import reading
from proximity_monitor.files.text import PathLike, as_path, read_bytes
from proximity_monitor.files.units import check_units_and_space, in_metres
from proximity_monitor.files.vtk import read_vtk_grid
from proximity_monitor.files.vtk_xml import read_vtu_grid
from proximity_monitor.volume.mesh import TetMesh

_READERS = {"msh": read_msh_grid, "vtk": read_vtk_grid, "vtu": read_vtu_grid}


def load_tet_mesh(path: PathLike, units: str | None = None, space: str | None = None) -> TetMesh:
    """Read a legacy VTK unstructured grid, a VTU file, or a Gmsh file of version 1, 2 or 4.

    `units` and `space` are as for `load_mesh`; none of these formats declares its units.
    Hexahedra, wedges and pyramids are divided into tetrahedra, and curved cells are taken by
    their corners. Triangles, lines and points are ignored.
    """
    file = as_path(path)
    with naming(str(path)):
        check_units_and_space(units, space)
        data, extension = read_bytes(file), file.suffix.lower().lstrip(".")
        check_choice("tetrahedral mesh format", extension, _READERS)
        with reading(extension):
            grid = _READERS[extension](data)
        tetrahedra = [tetrahedra_of(kind, cells) for kind, cells in grid.blocks if len(cells)]
        if not sum(map(len, tetrahedra)):
            raise ProximityError("it has no tetrahedra or other solid cells; try load_mesh")
        vertices = in_metres(grid.vertices, None, grid.space, units, space)
        return TetMesh(vertices, np.concatenate(tetrahedra))
