"""Decides which of a solid's closed parts are material and which are voids."""

import numpy as np

from proximity_monitor.compute.jit import inner, int64, kernel
from proximity_monitor.geometry.bounds import bounds_around, triangles_near_box
from proximity_monitor.geometry.patches import Ints
from proximity_monitor.geometry.rays import OBLIQUE, crossing, triangles_on_ray
from proximity_monitor.geometry.tree import MAX_STACK, Tree
from proximity_monitor.geometry.triangles import area_normal, centroid, triangle_at
from proximity_monitor.geometry.vectors import Vec, axes_around, dot, highest, lowest, row, sub
from proximity_monitor.results import Flags, Floats, Indices

_NESTING_SAMPLES = 256
"""A part is inside another if its outermost vertices are, and the middles of so many triangles."""


@kernel
def part_volumes(vertices: Floats, triangles: Indices, part: Ints, sign: Ints) -> Floats:
    """The volume of each closed part; negative if it is wound inward."""
    count = 0
    for index in range(len(part)):
        count = max(count, part[index] + 1)
    volumes, origin = np.zeros(count), row(vertices, triangles[0, 0])
    for index in range(len(triangles)):
        if part[index] >= 0:
            t = triangle_at(vertices, triangles, index)
            volumes[part[index]] += sign[index] * dot(sub(t[0], origin), area_normal(t)) / 6.0
    return volumes


def part_numbers(count: int) -> Ints:
    """What a ray adds up for each of so many closed parts, so that they never cancel.

    The numbers are scattered by a multiplicative hash: no small multiples of them add up to zero.
    """
    serial = np.arange(1, count + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    return (serial * serial >> np.uint64(24)).astype(np.int64) + 1


class Nesting:
    """Finds which closed parts lie within which, wherever their vertices are."""

    def __init__(self, triangles: Indices, part: Ints, sign: Ints, whole: Flags) -> None:
        """Only parts marked `whole` can be voids."""
        self._triangles, self._part, self._sign, self._whole = triangles, part, sign, whole
        self._members = np.argsort(np.where(sign, part, len(whole)), kind="stable")
        self._starts = np.append(0, np.bincount(part[sign != 0], minlength=len(whole)).cumsum())

    def voids(self, vertices: Floats, tree: Tree, volumes: Floats) -> Ints:
        """By part: the smallest material part around it, if it is wound against that; else -1."""
        order = np.argsort(-np.abs(volumes), kind="stable")
        signs = np.sign(volumes[order])
        opposed = np.where(signs > 0, (signs < 0).cumsum(), (signs > 0).cumsum()) > 0
        suspects = order[opposed & self._whole[order]]
        around = self._around(vertices, tree, volumes, suspects)
        return _as_voids(around, volumes, suspects)

    def polyps(self, vertices: Floats, tree: Tree, volumes: Floats) -> Ints:
        """By part of a cavity: the largest, if it is in another or wound against that; else -1."""
        largest = int(np.abs(volumes).argmax())
        around = self._around(vertices, tree, volumes, np.flatnonzero(volumes))
        return np.where((around >= 0) | (volumes * volumes[largest] < 0), largest, -1)

    def _around(self, vertices: Floats, tree: Tree, volumes: Floats, suspects: Ints) -> Ints:
        mesh = vertices, self._triangles, tree, self._part, self._sign
        return _smallest_around(mesh, self._members, self._starts, volumes, suspects)


_Parts = tuple[Floats, Indices, Tree, Ints, Ints]
"""The vertices, the triangles and their tree, and each triangle's part and sign."""


@inner
def _keep_enclosing(
    mesh: _Parts, point: Vec, sample: int, survived: Ints, turns: Ints, stack: Indices, met: Indices
) -> int:
    """Of the parts that `survived` up to this sample, pass on those around the point.

    Returns how many do. They are then the first entries of `met`.
    """
    vertices, triangles, tree, part, sign = mesh
    axes, found = axes_around(OBLIQUE), 0
    listed = met[: triangles_on_ray(tree, point, OBLIQUE, stack, met)]
    for index in listed:
        if sign[index]:
            t = triangle_at(vertices, triangles, index)
            turns[part[index]] += sign[index] * crossing(t, point, axes)
    for index in listed:
        other = part[index]
        if sign[index] and turns[other]:
            if survived[other] == sample or survived[-1] == sample:
                survived[other], met[found], found = sample + 1, other, found + 1
            turns[other] = 0
    return found


@inner
def _outermost(mesh: _Parts, members: Ints, way: int) -> Vec:
    """The corner of these triangles that lies farthest along one of the six axis directions."""
    best, axis, sense = row(mesh[0], mesh[1][members[0], 0]), way // 2, 1.0 - 2.0 * (way % 2)
    for index in members:
        for corner in triangle_at(mesh[0], mesh[1], index):
            best = corner if sense * (corner[axis] - best[axis]) > 0.0 else best
    return best


@inner
def _is_apart(mesh: _Parts, number: int, members: Ints, stack: Indices, met: Indices) -> bool:
    """Whether no other part reaches into the box of this one, so that one sample speaks for it."""
    vertices, triangles, tree, part, _ = mesh
    if len(members) > _NESTING_SAMPLES:
        return False
    box, apart = bounds_around(triangle_at(vertices, triangles, members[0])), True
    for index in members:
        low, high = bounds_around(triangle_at(vertices, triangles, index))
        box = lowest(box[0], low), highest(box[1], high)
    for other in met[: triangles_near_box(vertices, triangles, tree, box, 0.0, stack, met)]:
        apart &= part[other] == number
    return apart


@kernel
def _smallest_around(
    mesh: _Parts, members: Ints, starts: Ints, volumes: Floats, suspects: Ints
) -> Ints:
    """By part: for each of the `suspects`, the smallest part that holds it; else -1."""
    count, sample = len(volumes), 0
    around, turns = np.full(count, -1), np.zeros(count, np.int64)
    survived = np.full(count + 1, -1)  # The last entry marks the sample at which every part enters.
    stack, met = np.empty(MAX_STACK, np.uint32), np.empty(len(mesh[1]), np.uint32)
    for suspect in suspects:
        own, sample = members[starts[suspect] : starts[suspect + 1]], sample + 1
        apart, stride = _is_apart(mesh, suspect, own, stack, met), len(own) // _NESTING_SAMPLES + 1
        survived[-1] = sample
        for at in range(0 if apart else -6, 1 if apart else (len(own) + stride - 1) // stride):
            if at < 0:
                point = _outermost(mesh, own, at + 6)
            else:
                point = centroid(triangle_at(mesh[0], mesh[1], own[at * stride]))
            found = _keep_enclosing(mesh, point, sample, survived, turns, stack, met)
            outer, sample = int64(-1), sample + 1
            for other in met[:found]:
                size = abs(volumes[other])
                if size > abs(volumes[suspect]) and (outer < 0 or size < abs(volumes[outer])):
                    outer = int64(other)
            around[suspect] = outer
            if outer < 0:
                break
    return around


@kernel
def _as_voids(around: Ints, volumes: Floats, suspects: Ints) -> Ints:
    """`suspects` come largest first, so that a part's host is judged before it is."""
    hosts = np.full(len(around), -1)
    for suspect in suspects:
        outer = around[suspect]
        if outer >= 0 and hosts[outer] < 0 and volumes[outer] * volumes[suspect] < 0:
            hosts[suspect] = outer
    return hosts
