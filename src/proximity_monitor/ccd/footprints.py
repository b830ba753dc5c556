"""Bounds each swept triangle as one view sees it: the pixels that it may cover, and how deep.

Lengths are in pixels. Every bound is rounded outward, so the picture is larger than the truth.
"""

import math

import numpy as np
from numpy.typing import NDArray

from proximity_monitor.ccd.features import Mover
from proximity_monitor.compute.jit import inline, kernel
from proximity_monitor.geometry.triangles import Triangle, area_normal, heights, triangle_at
from proximity_monitor.geometry.vectors import (
    UNTURNED,
    ZERO,
    Vec,
    add,
    greater,
    least,
    lesser,
    most,
    norm,
    row,
    scale,
    store,
    sub,
    unit,
)
from proximity_monitor.results import Floats, Indices

LEFT, RIGHT, BOTTOM, TOP, NEAR, FAR, SLOPE_X, SLOPE_Y, BELOW, ABOVE, EDGES, FOOTPRINT = (
    *range(11),
    19,
)
"""Columns: the box; two planes z = slope · (x, y) + height; and three times (a, b, c), where a
pixel (x, y) is outside if a x + b y > c."""

MAX_SIDE = 2048
_PIXELS_ACROSS = 8
"""For a swept triangle of the mean size. Triangles an edge apart then share no pixel."""
_OUTWARD = 0.03
"""More than float32 loses on `MAX_SIDE` pixels at the steepest slope."""
_STEEPEST = 8.0


@inline
def _range(start: Triangle, end: Triangle, direction: Vec, pad: float) -> tuple[float, float]:
    first, second = heights(start, ZERO, direction), heights(end, ZERO, direction)
    pad *= norm(direction)
    return lesser(least(first), least(second)) - pad, greater(most(first), most(second)) + pad


@inline
def _seen(t: Triangle, origin: Vec, pixel: float, view: int) -> Triangle:
    p, q, r = (
        scale(sub(t[0], origin), 1 / pixel),
        scale(sub(t[1], origin), 1 / pixel),
        scale(sub(t[2], origin), 1 / pixel),
    )
    x, y = (view + 1) % 3, (view + 2) % 3
    return ((p[x], p[y], p[view]), (q[x], q[y], q[view]), (r[x], r[y], r[view]))


@kernel
def footprints(
    mover: Mover, chosen: Indices, origins: Floats, pixel: float, pad: float, view: int
) -> NDArray[np.float32]:
    """(k, FOOTPRINT), looking along axis `view`, with the picture's corner at `origins` (2, 3)."""
    out, pad = np.zeros((len(chosen), FOOTPRINT), np.float32), pad / pixel
    for item in range(len(chosen)):
        start = _seen(
            triangle_at(mover.start, mover.triangles, chosen[item]), row(origins, 0), pixel, view
        )
        end = _seen(
            triangle_at(mover.end, mover.triangles, chosen[item]), row(origins, 1), pixel, view
        )
        for axis in range(3):
            out[item, 2 * axis], out[item, 2 * axis + 1] = _range(
                start, end, UNTURNED[axis], pad + _OUTWARD
            )
        middle = (add(start[0], end[0]), add(start[1], end[1]), add(start[2], end[2]))
        normal = area_normal(middle)
        upward = UNTURNED[2]
        if _STEEPEST * abs(normal[2]) > abs(normal[0]) + abs(normal[1]):
            upward = scale(normal, 1.0 / normal[2])
        # Values at a pixel's lowest corner stand for the whole pixel.
        below, above = _range(start, end, upward, pad)
        out[item, SLOPE_X], out[item, SLOPE_Y] = -upward[0], -upward[1]
        out[item, BELOW] = below - max(upward[0], 0.0) - max(upward[1], 0.0) - _OUTWARD
        out[item, ABOVE] = above - min(upward[0], 0.0) - min(upward[1], 0.0) + _OUTWARD
        for edge in range(3):
            along = sub(middle[(edge + 1) % 3], middle[edge])
            a, b, _ = outward = scale(
                unit((along[1], -along[0], 0.0)), math.copysign(1.0, normal[2])
            )
            c = _range(start, end, outward, pad + _OUTWARD)[1] - min(a, 0.0) - min(b, 0.0)
            store(out, item, EDGES + 3 * edge, (a, b, c))
    return out


def frame_picture(mover: Mover, chosen: Indices, pad: float) -> tuple[Floats, float, list[int]]:
    """The picture's corner at the start and at the end, its pixel, and its pixels along each axis.

    The picture moves with the triangles' mean, which shortens the sweeps and changes no contact.
    """
    corners = mover.triangles[chosen].T
    start, end = mover.start[corners], mover.end[corners]
    shift = (end[0] - start[0]).mean(axis=0)
    points = np.concatenate([start, end - shift])
    low, high = points.min(axis=0) - pad, points.max(axis=0) + pad
    corner, extent = low.min(axis=0), high.max(axis=0) - low.min(axis=0)
    size = math.sqrt(float(((high - low).max(axis=1) ** 2).mean()))
    pixel = max(size / _PIXELS_ACROSS, float(extent.max()) / (MAX_SIDE - 3), 1e-100)
    corner -= pixel
    return np.array([corner, corner + shift]), pixel, [int(side / pixel) + 3 for side in extent]
