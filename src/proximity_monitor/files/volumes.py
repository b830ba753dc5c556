"""Loads a file of solid cells as tetrahedra, in metres."""

import re

import numpy as np

from proximity_monitor.errors import ProximityError, check_choice, naming
from proximity_monitor.files.grids import read_grid
from proximity_monitor.files.meshes import _metres_per_unit
from proximity_monitor.files.surface import Integers, Surface
from proximity_monitor.files.text import PathLike, as_path, read_bytes
from proximity_monitor.files.units import SPACES, UNITS
from proximity_monitor.volume.mesh import TetMesh

_FACES = {
    "pyramid": ((0, 1, 2, 3), (0, 1, 4), (1, 2, 4), (2, 3, 4), (3, 0, 4)),
    "wedge": ((0, 1, 2), (3, 4, 5), (0, 1, 4, 3), (1, 2, 5, 4), (2, 0, 3, 5)),
    "hexahedron": (
        (0, 1, 2, 3), (4, 5, 6, 7), (0, 1, 5, 4), (1, 2, 6, 5), (2, 3, 7, 6), (3, 0, 4, 7),
    ),
}  # fmt: skip
_NOT_SOLID = re.compile(r"vertex|line|triangle|quad|polygon|pixel|curve", re.I)


def load_tet_mesh(path: PathLike, units: str | None = None, space: str | None = None) -> TetMesh:
    """Read a legacy VTK unstructured grid, a VTU file, or a Gmsh file of version 1, 2 or 4.

    `units` and `space` are as for `load_mesh`; none of these formats declares its units.
    Hexahedra, wedges and pyramids are divided into tetrahedra, and curved cells are taken by
    their corners. Triangles, lines and points are ignored.
    """
    file = as_path(path)
    with naming(str(path)):
        if units is not None:
            check_choice("units", units, UNITS)
        if space is not None:
            check_choice("space", space, SPACES)
        grid = read_grid(read_bytes(file), file.suffix.lower().lstrip("."))
        tetrahedra = [_tetrahedra(kind, cells) for kind, cells in grid.blocks if len(cells)]
        if not sum(map(len, tetrahedra)):
            raise ProximityError("it has no tetrahedra or other solid cells; try load_mesh")
        cells = np.concatenate(tetrahedra)
        vertices = grid.vertices * _metres_per_unit(Surface(grid.vertices, cells), units)
        if grid.space and space not in (None, grid.space):
            vertices[:, :2] *= -1
        return TetMesh(vertices, cells)


def _tetrahedra(kind: str, cells: Integers) -> Integers:
    shape = kind.rstrip("0123456789")  # As in "tetra10", whose corners come first.
    if shape == "tetra":
        return cells[:, :4].astype(np.int64)
    if shape == "voxel":
        shape, cells = "hexahedron", cells[:, [0, 1, 3, 2, 4, 5, 7, 6]]
    if shape in _FACES:
        return _divided(cells.astype(np.int64), _FACES[shape])
    if _NOT_SOLID.search(kind):
        return np.empty((0, 4), np.int64)
    raise ProximityError(f"it has cells of type {kind}, which cannot be divided into tetrahedra")


def _divided(cells: Integers, faces: tuple[tuple[int, ...], ...]) -> Integers:
    """Join each cell's lowest-numbered corner to the faces that lack it.

    A quadrilateral is cut from its own lowest corner, so the cells on either side agree.
    """
    apex, parts = cells[:, : max(map(max, faces)) + 1].min(axis=1, keepdims=True), []
    for face in faces:
        ring = cells[:, face]
        turn = (ring.argmin(axis=1, keepdims=True) + np.arange(len(face))) % len(face)
        cones = np.hstack((apex, np.take_along_axis(ring, turn, axis=1)))
        cones = cones[cones[:, 0] != cones[:, 1]]
        parts += [cones[:, [0, 1, corner, corner + 1]] for corner in range(2, len(face))]
    return np.concatenate(parts)
