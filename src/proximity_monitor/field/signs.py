"""Gives the distances of a brick their signs, with few rays.

Two neighbours whose empty balls overlap are on one side of the surface.
"""

import numpy as np
from numpy.typing import NDArray

from proximity_monitor.compute.jit import inline, inner, int64
from proximity_monitor.field.grid import BRICK, SIDE, Floats32
from proximity_monitor.geometry.points import Stack, is_ball_inside
from proximity_monitor.geometry.shape import CRACK, SIZE, Shape
from proximity_monitor.geometry.tolerances import FLOAT32_ROUNDING
from proximity_monitor.geometry.vectors import Transform, add, scale, unrotate

Signs = NDArray[np.int8]
"""(SIDE³,): 1, -1, or 0 while unknown."""

_WAITS = 1.0
"""Cells. A node nearer to the surface waits for its neighbours before it casts a ray."""


@inline
def _place(node: int) -> tuple[int, int, int]:
    return node // SIDE**2, node // SIDE % SIDE, node % SIDE


@inline
def _by_neighbours(distances: Floats32, signs: Signs, node: int, apart: float) -> int:
    i, j, k = _place(node)
    for place, stride in ((k, 1), (j, SIDE), (i, SIDE**2)):
        for other, exists in ((node - stride, place > 0), (node + stride, place < BRICK)):
            if exists and signs[other] and distances[other] + distances[node] > apart:
                return int64(signs[other])
    return 0


@inner
def _by_ray(
    shape: Shape, corner: Transform, cell: float, distances: Floats32, node: int, stack: Stack
) -> int:
    point = add(corner[1], unrotate(corner[0], scale(_place(node), cell)))
    return -1 if is_ball_inside(shape, point, distances[node] * cell, stack) else 1


@inner
def sign_brick(
    shape: Shape, corner: Transform, cell: float, distances: Floats32, signs: Signs, stack: Stack
) -> None:
    """Negate those of the `distances` that are inside. `signs` is scratch."""
    size, crack = shape.state[SIZE] / cell, shape.state[CRACK] / cell
    apart, near = 1.0 + FLOAT32_ROUNDING * (size + 4 * BRICK) + 2.0 * crack, 0
    for node in range(SIDE**3):
        near += distances[node] <= 0.5 * apart
    common = 0 if near else _by_ray(shape, corner, cell, distances, int64(0), stack)
    for node in range(SIDE**3):
        signs[node] = common
    if near:
        for node in range(SIDE**3):
            signs[node] = _by_neighbours(distances, signs, node, apart)
            if not signs[node] and distances[node] > _WAITS:
                signs[node] = _by_ray(shape, corner, cell, distances, node, stack)
        for node in range(SIDE**3 - 1, -1, -1):
            if not signs[node]:
                known = _by_neighbours(distances, signs, node, apart)
                signs[node] = known or _by_ray(shape, corner, cell, distances, node, stack)
    for node in range(SIDE**3):
        distances[node] *= signs[node]
