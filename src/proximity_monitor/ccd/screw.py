"""Screw motion: a steady turn about one fixed line, and a steady slide along it."""

import math
from typing import NamedTuple

from proximity_monitor.compute.jit import inline, inner
from proximity_monitor.geometry.vectors import (
    UNTURNED,
    Axes,
    Transform,
    Vec,
    add,
    cross,
    dot,
    norm,
    rotate,
    scale,
    step,
    sub,
    unit,
    unrotate,
)


class Screw(NamedTuple):
    """The shorter way from one pose to another."""

    start: Transform
    axis: Vec
    angle: float
    shift: Vec
    """Of the body's origin, from start to end."""


@inner
def screw_between(start: Transform, end: Transform) -> Screw:
    x, y, z = rotate(start[0], end[0][0]), rotate(start[0], end[0][1]), rotate(start[0], end[0][2])
    skew = (z[1] - y[2], x[2] - z[0], y[0] - x[1])
    cosine = (x[0] + y[1] + z[2] - 1.0) / 2.0
    axis = unit(skew)
    if (
        cosine < 0.0
    ):  # Near half a turn the skew part vanishes, and the symmetric part has the axis.
        rows = (
            (x[0] - cosine, (x[1] + y[0]) / 2, (x[2] + z[0]) / 2),
            ((x[1] + y[0]) / 2, y[1] - cosine, (y[2] + z[1]) / 2),
            ((x[2] + z[0]) / 2, (y[2] + z[1]) / 2, z[2] - cosine),
        )
        longest = rows[0]
        for candidate in rows:
            longest = candidate if norm(candidate) > norm(longest) else longest
        axis = scale(unit(longest), math.copysign(1.0, dot(longest, skew)))
    return Screw(start, axis, math.atan2(norm(skew) / 2.0, cosine), sub(end[1], start[1]))


@inline
def _turned(v: Vec, axis: Vec, angle: float) -> Vec:
    across = cross(axis, v)
    return step(
        step(v, across, math.sin(angle)), cross(axis, across), 2.0 * math.sin(angle / 2) ** 2
    )


@inner
def pose_at(screw: Screw, time: float) -> Transform:
    axis, angle, (axes, origin) = screw.axis, screw.angle, screw.start
    along = scale(axis, dot(axis, screw.shift))
    # Across the axis the origin follows an arc, and this is the chord of a part of it.
    chord = math.sin(time * angle / 2) / math.sin(angle / 2) if angle > 1e-100 else time
    across = scale(_turned(sub(screw.shift, along), axis, (time - 1.0) * angle / 2), chord)
    rows: Axes = (
        unrotate(axes, _turned(UNTURNED[0], axis, -time * angle)),
        unrotate(axes, _turned(UNTURNED[1], axis, -time * angle)),
        unrotate(axes, _turned(UNTURNED[2], axis, -time * angle)),
    )
    return (rows, add(step(origin, along, time), across))


@inline
def speed_and_acceleration(screw: Screw, radius: float, deformation: float) -> tuple[float, float]:
    """Bounds, per step, for points within `radius` of the origin that drift by `deformation`."""
    half = screw.angle / 2
    carried = (
        norm(screw.shift) * (half / math.sin(half) if half > 1e-100 else 1.0) + screw.angle * radius
    )
    return carried + deformation, screw.angle * (carried + 2.0 * deformation)
