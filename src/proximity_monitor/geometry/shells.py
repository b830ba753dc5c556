"""Decides which of a solid's closed parts are material and which are voids."""

import numpy as np
from numpy.typing import NDArray

from proximity_monitor.compute.jit import kernel
from proximity_monitor.geometry.patches import Ints
from proximity_monitor.geometry.rays import OBLIQUE, crossing
from proximity_monitor.geometry.triangles import area_normal, triangle_at
from proximity_monitor.geometry.vectors import axes_around, dot, row, sub
from proximity_monitor.results import Floats, Indices

_NESTING_SAMPLES = 256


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


@kernel
def _encloses(vertices: Floats, triangles: Indices, sign: Ints, points: Floats) -> bool:
    axes = axes_around(OBLIQUE)
    for point in range(len(points)):
        turns = 0
        for index in range(len(triangles)):
            t = triangle_at(vertices, triangles, index)
            turns += sign[index] * crossing(t, row(points, point), axes)
        if turns == 0:
            return False
    return True


def shell_weights(
    vertices: Floats, triangles: Indices, part: Ints, sign: Ints, whole: NDArray[np.bool_]
) -> Ints:
    """What a ray adds up at each triangle. The sum is nonzero exactly inside the union of parts.

    Each part has its own large number, so that parts never cancel, even where tissue has turned
    one inside out. A void has its host's, negated. A weight is positive where the triangle's
    counter-clockwise side faces free space. Only parts marked `whole` can be voids.
    """
    volumes = part_volumes(vertices, triangles, part, sign)
    outward = np.where(volumes < 0, -1, 1)
    # Scattered by a multiplicative hash, so that no small multiples of them add up to zero.
    serial = np.arange(1, len(volumes) + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    numbers = (serial * serial >> np.uint64(24)).astype(np.int64) + 1
    if len(volumes) > 1 and outward.min() != outward.max():
        for void, host in _voids(vertices, triangles, part, sign, volumes, whole).items():
            numbers[void] = -numbers[host]
    weights: Ints = np.append(numbers * outward, 0)[part] * sign
    return weights


def _voids(
    vertices: Floats,
    triangles: Indices,
    part: Ints,
    sign: Ints,
    volumes: Floats,
    whole: NDArray[np.bool_],
) -> dict[int, int]:
    """The host of each part that is wound against the smallest material part around it."""
    by_part = np.argsort(part, kind="stable")
    members = np.split(by_part, np.searchsorted(part[by_part], np.arange(len(volumes))))[1:]
    points = [vertices[triangles[rows].ravel()] for rows in members]
    low = np.array([corners.min(axis=0) for corners in points])
    high = np.array([corners.max(axis=0) for corners in points])
    sizes = np.abs(volumes)
    hosts: dict[int, int] = {}
    for inner in np.argsort(-sizes, kind="stable").tolist():
        if not whole[inner]:
            continue
        boxed = ((low <= low[inner]) & (high >= high[inner])).all(axis=1)
        around = np.flatnonzero(boxed & (sizes > sizes[inner]))
        own = points[inner]
        spread = own[:: len(own) // _NESTING_SAMPLES + 1]
        samples = np.vstack([own[own.argmin(axis=0)], own[own.argmax(axis=0)], spread])
        for outer in around[np.argsort(sizes[around])].tolist():
            if _encloses(vertices, triangles[members[outer]], sign[members[outer]], samples):
                if outer not in hosts and volumes[outer] * volumes[inner] < 0:
                    hosts[inner] = outer
                break
    return hosts
