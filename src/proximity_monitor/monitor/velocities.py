"""How fast vertices move, and the points of bodies among them."""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray

from proximity_monitor.compute.jit import inline, kernel
from proximity_monitor.geometry.vectors import (
    Vec,
    add,
    apply,
    dot,
    greater,
    inverse,
    rotate,
    row,
    scale,
    store,
    sub,
    transform_of,
    unrotate,
)
from proximity_monitor.results import Floats


@kernel
def vertex_velocities(
    earlier: Floats, later: Floats, per_second: float, used: NDArray[np.bool_]
) -> tuple[Floats, float]:
    """(n, 3), zero for a vertex that is not used; and the greatest speed."""
    velocities, fastest = np.empty(later.shape), 0.0
    for vertex in range(len(later)):
        velocity = scale(sub(row(later, vertex), row(earlier, vertex)), per_second * used[vertex])
        store(velocities, vertex, 0, velocity)
        fastest = greater(dot(velocity, velocity), fastest)
    return velocities, math.sqrt(fastest)


@inline
def _barycentric(corners: Floats, point: Vec) -> Vec:
    first = row(corners, 0)
    u, v, p = sub(row(corners, 1), first), sub(row(corners, 2), first), sub(point, first)
    uu, vv, uv, pu, pv = dot(u, u), dot(v, v), dot(u, v), dot(p, u), dot(p, v)
    area = uu * vv - uv * uv
    if area > 1e-12 * uu * vv:
        s, t = (vv * pu - uv * pv) / area, (uu * pv - uv * pu) / area
    elif uu >= vv:  # A flat triangle: follow its longer edge.
        s, t = (pu / uu if uu else 0.0), 0.0
    else:
        s, t = 0.0, pv / vv
    return 1.0 - s - t, s, t


@kernel
def velocities_at(
    points: Floats, motions: Floats, deforming: NDArray[np.int64], corners: Floats
) -> Floats:
    """(n, 3), in the world.

    `motions` is (2 n, 4, 4): the pose of each point's body, and then each one's rate. `corners` is
    (2 k, 3, 3): the triangle of each of the `deforming` points, and then its corners' velocities.
    """
    count, velocities = len(points), np.empty(points.shape)
    for point in range(count):
        local = apply(inverse(transform_of(motions[point])), row(points, point))
        store(velocities, point, 0, apply(transform_of(motions[count + point]), local))
    for place, point in enumerate(deforming):
        pose, moving = transform_of(motions[point]), corners[len(deforming) + place]
        weights = _barycentric(corners[place], apply(inverse(pose), row(points, point)))
        own = unrotate((row(moving, 0), row(moving, 1), row(moving, 2)), weights)
        store(velocities, point, 0, add(row(velocities, point), rotate(pose[0], own)))
    return velocities


@cache
def load_velocities() -> None:
    """So that no cycle waits for these kernels."""
    points = np.zeros((1, 3))
    vertex_velocities(points, points, 1.0, np.ones(1, bool))
    velocities_at(points, np.zeros((2, 4, 4)), np.empty(0, np.int64), np.empty((0, 3, 3)))
