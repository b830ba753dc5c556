"""Three-vectors and rigid transforms as tuples, which numba keeps in registers."""

import math
from typing import Any

from numpy.typing import NDArray

from proximity_monitor.compute.jit import inline
from proximity_monitor.results import Floats

Vec = tuple[float, float, float]
Axes = tuple[Vec, Vec, Vec]
"""The rows of a rotation."""
Transform = tuple[Axes, Vec]
"""A rotation, then a translation."""

ZERO: Vec = (0.0, 0.0, 0.0)
NOWHERE: Vec = (math.nan, math.nan, math.nan)
UNTURNED: Axes = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))


@inline
def row(array: NDArray[Any], index: int) -> tuple[Any, Any, Any]:
    return (array[index, 0], array[index, 1], array[index, 2])


@inline
def row_at(array: NDArray[Any], index: int, column: int) -> Vec:
    return (array[index, column], array[index, column + 1], array[index, column + 2])


@inline
def store(array: NDArray[Any], index: int, column: int, v: Vec) -> None:
    array[index, column], array[index, column + 1], array[index, column + 2] = v


@inline
def add(a: Vec, b: Vec) -> Vec:
    return (a[0] + b[0], a[1] + b[1], a[2] + b[2])


@inline
def sub(a: Vec, b: Vec) -> Vec:
    return (a[0] - b[0], a[1] - b[1], a[2] - b[2])


@inline
def scale(a: Vec, factor: float) -> Vec:
    return (a[0] * factor, a[1] * factor, a[2] * factor)


@inline
def step(a: Vec, direction: Vec, amount: float) -> Vec:
    return add(a, scale(direction, amount))


@inline
def dot(a: Vec, b: Vec) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def cross(a: Vec, b: Vec) -> Vec:
    return (a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0])


@inline
def norm(a: Vec) -> float:
    return math.sqrt(dot(a, a))


@inline
def squared_distance(a: Vec, b: Vec) -> float:
    between = sub(a, b)
    return dot(between, between)


@inline
def unit(a: Vec) -> Vec:
    """`a` at length 1, or zero if it is too short to have a direction."""
    length = norm(a)
    return scale(a, 1.0 / length) if length > 1e-150 else ZERO


@inline
def absolute(a: Vec) -> Vec:
    return (abs(a[0]), abs(a[1]), abs(a[2]))


@inline
def lesser(a: float, b: float) -> float:
    """One instruction, where `min` spends several on NaN."""
    return a if a < b else b


@inline
def greater(a: float, b: float) -> float:
    return a if a > b else b


@inline
def lowest(a: Vec, b: Vec) -> Vec:
    return (lesser(a[0], b[0]), lesser(a[1], b[1]), lesser(a[2], b[2]))


@inline
def highest(a: Vec, b: Vec) -> Vec:
    return (greater(a[0], b[0]), greater(a[1], b[1]), greater(a[2], b[2]))


@inline
def least(a: Vec) -> float:
    return lesser(a[0], lesser(a[1], a[2]))


@inline
def most(a: Vec) -> float:
    return greater(a[0], greater(a[1], a[2]))


@inline
def rotate(axes: Axes, v: Vec) -> Vec:
    return (dot(axes[0], v), dot(axes[1], v), dot(axes[2], v))


@inline
def unrotate(axes: Axes, v: Vec) -> Vec:
    return step(step(scale(axes[0], v[0]), axes[1], v[1]), axes[2], v[2])


@inline
def axes_around(z: Vec) -> Axes:
    """A rotation whose last row is the unit vector `z`."""
    x = unit(cross(z, UNTURNED[0] if abs(z[0]) < 0.6 else UNTURNED[1]))
    return (x, cross(z, x), z)


@inline
def apply(transform: Transform, point: Vec) -> Vec:
    return add(rotate(transform[0], point), transform[1])


@inline
def transform_of(pose: Floats) -> Transform:
    """A 4x4 array as tuples."""
    return ((row(pose, 0), row(pose, 1), row(pose, 2)), (pose[0, 3], pose[1, 3], pose[2, 3]))


@inline
def relative(a_to_world: Transform, b_to_world: Transform) -> Transform:
    """The transform from frame a to frame b."""
    a, b = a_to_world[0], b_to_world[0]
    axes = (
        unrotate(a, (b[0][0], b[1][0], b[2][0])),
        unrotate(a, (b[0][1], b[1][1], b[2][1])),
        unrotate(a, (b[0][2], b[1][2], b[2][2])),
    )
    return (axes, unrotate(b, sub(a_to_world[1], b_to_world[1])))


@inline
def inverse(transform: Transform) -> Transform:
    return relative((UNTURNED, ZERO), transform)
