"""Checks tetrahedra and finds their surface. Loads no kernel, so that publishers stay light."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from proximity_monitor.errors import ProximityError
from proximity_monitor.geometry.checks import as_numbers, as_points
from proximity_monitor.results import Floats, Indices

FACES = np.array([[1, 2, 3], [0, 3, 2], [0, 1, 3], [0, 2, 1]])
"""The face opposite each corner, counter-clockwise from outside if the volume is positive."""


def as_tetrahedra(values: ArrayLike, vertex_count: int) -> Indices:
    """`values` as uint32 of shape (k, 4), every index below `vertex_count`. May be empty."""
    array = as_numbers(values, "tetrahedra")
    if array.size == 0:
        return np.empty((0, 4), np.uint32)
    if array.dtype.kind == "f" and (np.abs(array) < 2**32).all() and not (array % 1).any():
        array = array.astype(np.int64)
    if array.ndim != 2 or array.shape[1] != 4 or array.dtype.kind not in "iu":
        raise ProximityError(
            f"tetrahedra must be integers of shape (k, 4), not {array.dtype} of {array.shape}"
        )
    if array.min() < 0 or array.max() >= vertex_count:
        row = int(np.argmax(((array < 0) | (array >= vertex_count)).any(axis=1)))
        raise ProximityError(
            f"tetrahedron {row} has an index out of range for {vertex_count} vertices: "
            f"{array[row].tolist()}"
        )
    return np.ascontiguousarray(array, dtype=np.uint32)


def as_body(vertices: ArrayLike, tetrahedra: ArrayLike) -> tuple[Floats, Indices]:
    """Checked copies of a mesh that is not empty."""
    points = as_points(vertices).copy()
    cells = as_tetrahedra(tetrahedra, len(points)).copy()
    if not len(cells):
        raise ProximityError("the mesh is empty: it has no tetrahedra")
    return points, cells


def as_moved(vertices: ArrayLike, count: int) -> Floats:
    """A checked copy of new vertices for a mesh that has `count`."""
    points = as_points(vertices)
    if len(points) != count:
        raise ProximityError(
            f"there are {len(points)} vertices for a mesh of {count}; after a cut, make a new mesh"
        )
    return points.copy()


def surface_of(vertices: Floats, tetrahedra: Indices) -> Indices:
    """The faces that only one tetrahedron has, wound outward, in the order of the tetrahedra."""
    cells = tetrahedra[proper_rows(tetrahedra)]
    a, b, c = (vertices[cells[:, corner]] - vertices[cells[:, 0]] for corner in (1, 2, 3))
    inverted = np.einsum("ij,ij->i", np.cross(a, b), c) < 0
    cells[inverted] = cells[inverted][:, [1, 0, 2, 3]]
    faces = cells[:, FACES].reshape(-1, 3)
    surface: Indices = faces[match_faces(faces)[0]]
    return surface


def proper_rows(tetrahedra: Indices) -> NDArray[np.intp]:
    """The rows with four different corners, less repeats. Any other would cancel true faces."""
    order, starts = _grouped(tetrahedra)
    rows = np.sort(order[starts])
    rows = rows[np.diff(np.sort(tetrahedra[rows], axis=1), axis=1).all(axis=1)]
    if not len(rows):
        raise ProximityError("every tetrahedron is flat: none has four different corners")
    return rows


def match_faces(faces: Indices) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The rows that are alone, ascending, and (p, 2) rows that have the same corners."""
    order, starts = _grouped(faces)
    later = np.flatnonzero(~starts)
    alone = np.sort(order[starts & np.append(starts[1:], True)])
    return alone, np.column_stack((order[later - 1], order[later]))


def _grouped(rows: Indices) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """An order that brings rows of the same corners together, and where each group starts."""
    columns = np.sort(rows, axis=1).T.astype(np.uint64)
    # One integer sorts several times faster than a row does, and every cut comes through here.
    keys, base = columns[0], np.uint64(int(columns.max()) + 1)
    for column in columns[1:]:
        if int(keys.max()) >= 2**64 // int(base) - 1:
            keys = np.unique(keys, return_inverse=True)[1].astype(np.uint64)
        keys = keys * base + column
    order = keys.argsort(kind="stable")
    return order, np.append(True, np.diff(keys[order]) != 0)
