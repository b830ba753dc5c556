"""Turns the mixed cells of a grid into tetrahedra, or into the triangles that bound them."""

import re
from typing import NamedTuple

import numpy as np

from proximity_monitor.errors import ProximityError
from proximity_monitor.files.polygons import triangulate, triangulate_strips
from proximity_monitor.files.surface import Integers, Surface, check_indices
from proximity_monitor.geometry.checks import as_points
from proximity_monitor.results import Floats
from proximity_monitor.volume.cells import FACES, match_faces, surface_of

_VTK_CELLS = {
    5: ("triangle", 3), 6: ("strip", 0), 7: ("polygon", 0), 8: ("pixel", 4), 9: ("quad", 4),
    10: ("tetra", 4), 11: ("voxel", 8), 12: ("hexahedron", 8), 13: ("wedge", 6),
    14: ("pyramid", 5), 22: ("triangle6", 6), 23: ("quad8", 8), 24: ("tetra10", 10),
    25: ("hexahedron20", 20), 26: ("wedge15", 15), 27: ("pyramid13", 13), 28: ("quad9", 9),
    29: ("hexahedron27", 27), 30: ("quad6", 6), 32: ("wedge18", 18), 34: ("triangle7", 7),
    36: ("curved polygon", 0), 69: ("curved triangle", 0), 70: ("curved quad", 0),
}  # fmt: skip
"""By VTK's number for a type of cell, its name and how many vertices it has, if that is fixed."""
_VTK_POINTS_AND_LINES = (*range(5), 21, 35, 68)

_FACES = {
    "pyramid": ((0, 1, 2, 3), (0, 1, 4), (1, 2, 4), (2, 3, 4), (3, 0, 4)),
    "wedge": ((0, 1, 2), (3, 4, 5), (0, 1, 4, 3), (1, 2, 5, 4), (2, 0, 3, 5)),
    "hexahedron": (
        (0, 1, 2, 3), (4, 5, 6, 7), (0, 1, 5, 4), (1, 2, 6, 5), (2, 3, 7, 6), (3, 0, 4, 7),
    ),
}  # fmt: skip
_STRAIGHTENED = {
    "pixel": ("quad", ((0, 1, 3, 2),)),
    "triangle6": ("triangle", ((0, 3, 5), (3, 1, 4), (5, 4, 2), (3, 4, 5))),
    "tetra10": ("tetra", (
        (0, 4, 6, 7), (4, 1, 5, 8), (6, 5, 2, 9), (7, 8, 9, 3),
        (6, 8, 4, 5), (6, 8, 5, 9), (6, 8, 9, 7), (6, 8, 7, 4),
    )),
}  # fmt: skip
"""Plain cells through all of a cell's nodes. Its corners alone would cut off a bulge."""
_SHEETS = ("triangle", "quad", "polygon", "strip")
_NO_AREA = re.compile(r"vertex|line")
_NOT_SOLID = re.compile(r"vertex|line|triangle|quad|polygon|pixel|strip")


class Grid(NamedTuple):
    """A file's cells, in its own units."""

    vertices: Floats
    blocks: list[tuple[str, Integers]]
    """A type of cell, such as `tetra10`, and each such cell's vertices."""
    space: str | None = None
    """The patient space that 3D Slicer marked it with."""


def vtk_grid(vertices: Floats, codes: Integers, sizes: Integers, indices: Integers) -> Grid:
    """From each cell's type and number of corners, and all the corners."""
    starts, blocks = np.cumsum(sizes) - sizes, []
    for code in np.setdiff1d(codes, _VTK_POINTS_AND_LINES).tolist():
        if code not in _VTK_CELLS:
            raise ProximityError(f"it has cells of type {code}, which cannot be read")
        kind, fixed = _VTK_CELLS[code]
        rows = np.flatnonzero(codes == code)
        for size in np.unique(sizes[rows]).tolist():
            if fixed not in (0, size):
                raise ProximityError(f"a cell of type {code} does not have {fixed} vertices")
            blocks.append(
                (kind, indices[starts[rows[sizes[rows] == size], None] + np.arange(size)])
            )
    return Grid(vertices, blocks)


def tetrahedra_of(kind: str, cells: Integers) -> Integers:
    """Curved cells are taken by their corners. Those that are not solid give none."""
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


def boundary_of(grid: Grid) -> Surface:
    """The outside of the solid cells, and the flat cells that are not faces of those."""
    vertices = as_points(grid.vertices)
    solids, sheets = [np.empty((0, 4), np.int64)], [np.empty((0, 3), np.int64)]
    for kind, cells in grid.blocks:
        if _NO_AREA.match(kind) or not cells.size:
            continue
        check_indices(cells, len(vertices))
        if kind in _STRAIGHTENED:
            kind, corners = _STRAIGHTENED[kind]
            cells = cells[:, corners].reshape(-1, len(corners[0]))
        if kind in _SHEETS:
            sheets.append(_triangles(vertices, kind, cells.astype(np.int64)))
        elif kind in ("tetra", "voxel", *_FACES):
            solids.append(tetrahedra_of(kind, cells))
        else:
            raise ProximityError(f"it has cells of type {kind}; save it with linear cells")
    tetrahedra, triangles = np.concatenate(solids).astype(np.uint32), np.concatenate(sheets)
    if len(tetrahedra):
        if len(triangles):
            faces = tetrahedra[:, FACES].reshape(-1, 3)
            repeats = match_faces(np.concatenate((faces, triangles.astype(np.uint32))))[1][:, 1]
            triangles = np.delete(triangles, repeats[repeats >= len(faces)] - len(faces), axis=0)
        triangles = np.concatenate((surface_of(vertices, tetrahedra), triangles))
        return Surface(vertices, triangles, space=grid.space, tetrahedra=tetrahedra)
    return Surface(vertices, triangles, space=grid.space)


def _triangles(vertices: Floats, kind: str, cells: Integers) -> Integers:
    sizes = np.full(len(cells), cells.shape[1])
    if kind == "strip":
        return triangulate_strips(sizes, cells.ravel())
    return triangulate(vertices, sizes, (_from_lowest(cells) if kind == "quad" else cells).ravel())


def _from_lowest(rings: Integers) -> Integers:
    """A quadrilateral is cut from its lowest corner, so that all cells which have it agree."""
    turn = (rings.argmin(axis=1, keepdims=True) + np.arange(rings.shape[1])) % rings.shape[1]
    return np.take_along_axis(rings, turn, axis=1)


def _divided(cells: Integers, faces: tuple[tuple[int, ...], ...]) -> Integers:
    """Join each cell's lowest-numbered corner to the faces that lack it."""
    apex, parts = cells[:, : max(map(max, faces)) + 1].min(axis=1, keepdims=True), []
    for face in faces:
        cones = np.hstack((apex, _from_lowest(cells[:, face])))
        cones = cones[cones[:, 0] != cones[:, 1]]
        parts += [cones[:, [0, 1, corner, corner + 1]] for corner in range(2, len(face))]
    return np.concatenate(parts)
