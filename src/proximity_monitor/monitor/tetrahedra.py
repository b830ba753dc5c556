"""The surface of a body that arrives as tetrahedra."""

import numpy as np
from numpy.typing import ArrayLike

from proximity_monitor.errors import ProximityError
from proximity_monitor.results import Floats, Indices

# The faces of a tetrahedron of positive volume, counter-clockwise seen from outside.
_FACES = np.array([[1, 2, 3], [0, 3, 2], [0, 1, 3], [0, 2, 1]])


def as_tetrahedra(values: ArrayLike, vertex_count: int) -> Indices:
    """`values` as uint32 of shape (k, 4), every index below `vertex_count`. May be empty."""
    array = np.asarray(values)
    if array.size == 0:
        return np.empty((0, 4), np.uint32)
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


def surface_of(vertices: Floats, tetrahedra: Indices) -> Indices:
    """The faces that only one tetrahedron has, wound outward, in the order of the tetrahedra."""
    # A tetrahedron listed twice would otherwise cancel its own faces.
    _, first = np.unique(np.sort(tetrahedra, axis=1), axis=0, return_index=True)
    cells = tetrahedra[np.sort(first)]
    inverted = np.linalg.det(vertices[cells[:, 1:]] - vertices[cells[:, :1]]) < 0
    cells[inverted] = cells[inverted][:, [1, 0, 2, 3]]
    faces = cells[:, _FACES].reshape(-1, 3)
    keys = np.sort(faces, axis=1)
    order = np.lexsort(keys.T)
    differs = (keys[order[1:]] != keys[order[:-1]]).any(axis=1)
    alone = np.append(True, differs) & np.append(differs, True)
    surface: Indices = faces[np.sort(order[alone])]
    return surface
