"""Turns users' arrays into the one layout that kernels are compiled for, or says what is wrong."""

from numbers import Real
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from proximity_monitor.errors import ProximityError
from proximity_monitor.limits import MAX_TRIANGLES, check_mesh_size
from proximity_monitor.results import Floats, Indices

MAX_COORDINATE = 1e9
"""Metres. Far beyond any real scene, and small enough that no product in a kernel overflows."""

RIGID_TOLERANCE = 1e-5
"""How far a rotation may be from orthonormal: room for float32 and for six printed digits."""

_FEW_POINTS = 3000
"""BLAS is the quickest to call, but for more than this it would wake its threads."""

_FLOAT, _INDEX = np.dtype(np.float64), np.dtype(np.uint32)


def as_numbers(values: ArrayLike, what: str) -> NDArray[Any]:
    try:
        array = np.asarray(values)
    except (TypeError, ValueError) as error:
        raise ProximityError(f"{what} must be an array of numbers: {error}") from error
    if array.dtype.kind not in "fiu":
        raise ProximityError(f"{what} must be an array of real numbers, not of {array.dtype}")
    return array


def as_length(value: object, what: str) -> float:
    if not (isinstance(value, Real) and 0 <= cast(float, value) <= MAX_COORDINATE):
        raise ProximityError(f"{what} must be a finite length of at least 0, not {value!r}")
    return float(value)


def as_rows(values: ArrayLike, what: str) -> Floats:
    """`values` as contiguous float64 of shape (n, 3). May share memory with them."""
    if type(values) is np.ndarray and values.dtype is _FLOAT and values.shape[1:] == (3,):
        return np.ascontiguousarray(values)
    array = as_numbers(values, what)
    if array.size == 0:
        return np.empty((0, 3))
    if array.ndim != 2 or array.shape[1] != 3:
        raise ProximityError(f"{what} must have shape (n, 3), not {array.shape}")
    return np.ascontiguousarray(array, dtype=np.float64)


def as_points(values: ArrayLike, what: str = "vertices") -> Floats:
    """`as_rows`, and finite."""
    points = as_rows(values, what)
    # One sum of squares clears nearly all input.
    few = len(points) <= _FEW_POINTS
    squares = np.vdot(points, points) if few else np.einsum("ij,ij->", points, points)
    if not (squares <= MAX_COORDINATE**2 or np.abs(points).max() <= MAX_COORDINATE):
        raise bad_points(points, what)
    return points


def bad_points(points: Floats, what: str) -> ProximityError:
    """The error for points of which one is not finite, or is too far away."""
    row = int(np.argmin((np.abs(points) <= MAX_COORDINATE).all(axis=1)))
    cause = "not finite (NaN or infinity)"
    if np.isfinite(points[row]).all():
        cause = f"beyond {MAX_COORDINATE:g} m"
    return ProximityError(f"row {row} of {what} is {cause}: {points[row].tolist()}")


def as_triangles(values: ArrayLike, vertex_count: int) -> Indices:
    """A copy of `values` as uint32 of shape (m, 3), every index below `vertex_count`."""
    array = as_numbers(values, "triangles")
    if array.size == 0 or vertex_count == 0:
        raise ProximityError(
            f"the mesh is empty: it has {vertex_count} vertices and {array.size // 3} triangles"
        )
    if array.ndim != 2 or array.shape[1] != 3:
        raise ProximityError(f"triangles must have shape (m, 3), not {array.shape}")
    check_mesh_size(vertex_count, len(array))
    number = array.dtype.kind
    if number == "f" and not (array == np.floor(array)).all():
        raise ProximityError("triangles must hold whole numbers, the indices of vertices")
    if (number != "u" and array.item(array.argmin()) < 0) or array.item(
        array.argmax()
    ) >= vertex_count:
        row = int(np.argmax(((array < 0) | (array >= vertex_count)).any(axis=1)))
        raise ProximityError(
            f"triangle {row} has an index out of range for {vertex_count} vertices: "
            f"{array[row].tolist()}"
        )
    return array.astype(np.uint32, "C")


def is_ready_mesh(vertices: Any, triangles: Any) -> bool:
    """Whether these are a small mesh's arrays, of the right types, that pass every check.

    A scene that breaks makes hundreds in a cycle, and the checks' own calls would cost the most.
    """
    return bool(
        type(vertices) is type(triangles) is np.ndarray
        and vertices.dtype is _FLOAT
        and triangles.dtype is _INDEX
        and vertices.shape[1:] == triangles.shape[1:] == (3,)
        and 0 < len(triangles) <= MAX_TRIANGLES
        and triangles.item(triangles.argmax()) < len(vertices) <= _FEW_POINTS
        and np.vdot(vertices, vertices) <= MAX_COORDINATE**2
    )


def as_pose(values: ArrayLike) -> Floats:
    """A copy of `values` as a 4x4 rigid transform whose rotation is orthonormal to rounding."""
    array = as_numbers(values, "a pose")
    if array.shape != (4, 4):
        raise ProximityError(f"a pose must have shape (4, 4), not {array.shape}")
    pose = np.array(array, dtype=np.float64, order="C")
    # Plain floats: this runs for every link in every cycle, and numpy is slow on 16 numbers.
    (a, b, c, x), (d, e, f, y), (g, h, i, z), bottom = pose.tolist()
    skew = (
        abs(a * a + b * b + c * c - 1) + abs(d * d + e * e + f * f - 1)
        + abs(g * g + h * h + i * i - 1) + abs(a * d + b * e + c * f)
        + abs(a * g + b * h + c * i) + abs(d * g + e * h + f * i)
    )  # fmt: skip
    tilt = abs(bottom[0]) + abs(bottom[1]) + abs(bottom[2]) + abs(bottom[3] - 1)
    if not (skew + tilt <= RIGID_TOLERANCE and abs(x) + abs(y) + abs(z) <= MAX_COORDINATE):
        raise ProximityError(_pose_fault(pose, skew, tilt))
    if a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g) < 0:
        raise ProximityError("the pose is not rigid: it mirrors")
    if skew > 1e-14:
        # Kernels invert a rotation by transposing it, so take out what rounding left.
        rotation = pose[:3, :3]
        for _ in range(2):
            rotation[:] = 1.5 * rotation - 0.5 * rotation @ rotation.T @ rotation
    return pose


def _pose_fault(pose: Floats, skew: float, tilt: float) -> str:
    if not np.isfinite(pose).all():
        return "the pose is not finite (NaN or infinity)"
    if tilt > skew:
        return f"the pose is not rigid: its last row is {pose[3].tolist()}, not [0, 0, 0, 1]"
    if skew + tilt > RIGID_TOLERANCE:
        return "the pose is not rigid: it scales or shears"
    return f"the pose is beyond {MAX_COORDINATE:g} m: {pose[:3, 3].tolist()}"
