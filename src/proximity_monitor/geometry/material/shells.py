"""Decides which of a solid's closed parts are material and which are voids."""

import numpy as np

from proximity_monitor.compute.jit import inner, kernel
from proximity_monitor.geometry.bounds import triangles_near_box
from proximity_monitor.geometry.patches import Ints
from proximity_monitor.geometry.rays import OBLIQUE, crossing, triangles_on_ray
from proximity_monitor.geometry.tree import MAX_STACK, Tree
from proximity_monitor.geometry.triangles import area_normal, triangle_at
from proximity_monitor.geometry.vectors import Vec, axes_around, dot, highest, lowest, row, sub
from proximity_monitor.results import Flags, Floats, Indices

_NESTING_SAMPLES = 256
"""A part is inside another if its six outermost vertices are, and up to so many of the rest."""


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
    """Finds the voids among closed parts, wherever their vertices are."""

    def __init__(self, triangles: Indices, part: Ints, sign: Ints, whole: Flags) -> None:
        """Only parts marked `whole` can be voids."""
        self._triangles, self._part, self._sign, self._whole = triangles, part, sign, whole
        count, rows = int(triangles.max()) + 1, np.flatnonzero(sign)
        keys = np.sort(part[rows, None] * count + triangles[rows], axis=None)
        keys = keys[np.diff(keys, prepend=-1) > 0]
        self._members = keys % count
        self._starts = np.searchsorted(keys // count, np.arange(len(whole) + 1))

    def hosts(self, vertices: Floats, tree: Tree, volumes: Floats) -> Ints:
        """By part: the smallest material part around it, if it is wound against that; else -1."""
        order = np.argsort(-np.abs(volumes), kind="stable")
        signs = np.sign(volumes[order])
        opposed = np.where(signs > 0, (signs < 0).cumsum(), (signs > 0).cumsum()) > 0
        mesh = vertices, self._triangles, tree, self._part, self._sign
        suspects = order[opposed & self._whole[order]]
        return _hosts(mesh, self._members, self._starts, volumes, suspects)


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
def _outermost(vertices: Floats, members: Ints, way: int) -> int:
    """The member that lies farthest along one of the six axis directions."""
    best, axis, sense = members[0], way // 2, 1.0 - 2.0 * (way % 2)
    for vertex in members:
        best = vertex if sense * (vertices[vertex, axis] - vertices[best, axis]) > 0.0 else best
    return int(best)


@inner
def _is_apart(mesh: _Parts, number: int, members: Ints, stack: Indices, met: Indices) -> bool:
    """Whether no other part reaches into the box of this one, so that one sample speaks for it."""
    vertices, triangles, tree, part, _ = mesh
    low = high = row(vertices, members[0])
    for vertex in members:
        low, high = lowest(low, row(vertices, vertex)), highest(high, row(vertices, vertex))
    apart = len(members) <= _NESTING_SAMPLES
    if apart:
        for index in met[
            : triangles_near_box(vertices, triangles, tree, (low, high), 0.0, stack, met)
        ]:
            apart &= part[index] == number
    return apart


@kernel
def _hosts(mesh: _Parts, members: Ints, starts: Ints, volumes: Floats, suspects: Ints) -> Ints:
    """`suspects` come largest first, so that a part's host is judged before it is."""
    vertices, count, sample = mesh[0], len(volumes), 0
    hosts, turns = np.full(count, -1), np.zeros(count, np.int64)
    survived = np.full(count + 1, -1)  # The last entry marks the sample at which every part enters.
    stack, met = np.empty(MAX_STACK, np.uint32), np.empty(len(mesh[1]), np.uint32)
    for suspect in suspects:
        own, outer = members[starts[suspect] : starts[suspect + 1]], -1
        own = own[:1] if _is_apart(mesh, suspect, own, stack, met) else own
        stride, sample = len(own) // _NESTING_SAMPLES + 1, sample + 1
        survived[-1] = sample
        for at in range(-6 if stride > 1 else 0, (len(own) + stride - 1) // stride):
            vertex = _outermost(vertices, own, at + 6) if at < 0 else own[at * stride]
            found = _keep_enclosing(
                mesh, row(vertices, vertex), sample, survived, turns, stack, met
            )
            outer, sample = -1, sample + 1
            for other in met[:found]:
                size = abs(volumes[other])
                if size > abs(volumes[suspect]) and (outer < 0 or size < abs(volumes[outer])):
                    outer = other
            if outer < 0:
                break
        if outer >= 0 and hosts[outer] < 0 and volumes[outer] * volumes[suspect] < 0:
            hosts[suspect] = outer
    return hosts
