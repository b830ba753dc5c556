"""One tetrahedron: its volume, a point's shares of its corners, and what it overlaps."""

import math

import numpy as np

from proximity_monitor.compute.jit import inline, inner, kernel
from proximity_monitor.geometry.vectors import (
    Vec,
    cross,
    dot,
    greater,
    highest,
    lesser,
    lowest,
    most,
    norm,
    row,
    sub,
)
from proximity_monitor.results import Floats, Indices

Tetrahedron = tuple[Vec, Vec, Vec, Vec]
Shares = tuple[float, float, float, float]
"""Barycentric coordinates: they sum to 1, and none is negative inside."""

_FLAT = 1e-10
"""A tetrahedron thinner than this ratio to its size holds no point."""

SLACK = 10 * _FLAT
"""How far below 0 a share may be. It covers rounding, and the gap that a flat one leaves."""

_EDGES = ((0, 1), (0, 2), (0, 3), (1, 2), (1, 3), (2, 3))


@inline
def tetrahedron_at(vertices: Floats, corners: Indices, index: int) -> Tetrahedron:
    return (
        row(vertices, corners[index, 0]),
        row(vertices, corners[index, 1]),
        row(vertices, corners[index, 2]),
        row(vertices, corners[index, 3]),
    )


@inline
def extremes(t: Tetrahedron) -> tuple[Vec, Vec]:
    """The low and the high corner of its box."""
    low = lowest(lowest(t[0], t[1]), lowest(t[2], t[3]))
    return low, highest(highest(t[0], t[1]), highest(t[2], t[3]))


@inner
def volume(t: Tetrahedron) -> float:
    """Signed, and exactly 0 if it is flat."""
    a, b, c = sub(t[1], t[0]), sub(t[2], t[0]), sub(t[3], t[0])
    product, squared = dot(cross(a, b), c), most((dot(a, a), dot(b, b), dot(c, c)))
    return product / 6.0 if product * product > _FLAT * _FLAT * squared**3 else 0.0


@kernel
def volumes(vertices: Floats, corners: Indices) -> Floats:
    result = np.empty(len(corners))
    for index in range(len(corners)):
        result[index] = volume(tetrahedron_at(vertices, corners, index))
    return result


@inner
def shares_of(t: Tetrahedron, point: Vec) -> Shares:
    """For a tetrahedron that is not flat."""
    a, b, c, p = sub(t[1], t[0]), sub(t[2], t[0]), sub(t[3], t[0]), sub(point, t[0])
    facing_a = cross(b, c)
    ratio = 1.0 / dot(facing_a, a)
    u, v, w = dot(facing_a, p) * ratio, dot(cross(c, a), p) * ratio, dot(cross(a, b), p) * ratio
    return (1.0 - u - v - w, u, v, w)


@inline
def holds(t: Tetrahedron, point: Vec) -> bool:
    s = shares_of(t, point)
    return lesser(lesser(s[0], s[1]), lesser(s[2], s[3])) >= -SLACK and volume(t) != 0.0


@inner
def clip(t: Tetrahedron, a: Vec, b: Vec) -> tuple[float, float]:
    """The fractions of the way from `a` to `b` at which it enters and leaves, if in that order."""
    start, end = shares_of(t, a), shares_of(t, b)
    enter, leave = 0.0, 1.0
    for corner in range(4):
        before, after = start[corner] + SLACK, end[corner] + SLACK
        if before < 0.0 and after < 0.0:
            return 1.0, 0.0
        if before < 0.0:
            enter = greater(enter, before / (before - after))
        elif after < 0.0:
            leave = lesser(leave, before / (before - after))
    return enter, leave


@inner
def _parted_along(axis: Vec, p: Tetrahedron, q: Tetrahedron) -> bool:
    low_p = low_q = math.inf
    high_p = high_q = -math.inf
    for corner in range(4):
        at_p, at_q = dot(sub(p[corner], p[0]), axis), dot(sub(q[corner], p[0]), axis)
        low_p, high_p = lesser(low_p, at_p), greater(high_p, at_p)
        low_q, high_q = lesser(low_q, at_q), greater(high_q, at_q)
    shared = lesser(high_p - low_q, high_q - low_p)
    return norm(axis) > 0.0 and shared <= SLACK * lesser(high_p - low_p, high_q - low_q)


@inner
def share_interior(p: Tetrahedron, q: Tetrahedron) -> bool:
    """Whether no face of either, and no pair of edges, gives an axis that parts them."""
    if volume(p) == 0.0 or volume(q) == 0.0:
        return False
    for corner in range(4):
        for t in (p, q):
            a, b, c = t[corner], t[(corner + 1) % 4], t[(corner + 2) % 4]
            if _parted_along(cross(sub(b, a), sub(c, a)), p, q):
                return False
    for i, j in _EDGES:
        for m, n in _EDGES:
            if _parted_along(cross(sub(p[j], p[i]), sub(q[n], q[m])), p, q):
                return False
    return True
