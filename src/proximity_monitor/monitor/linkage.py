"""Places every link and tool, and finds its twist, in one pass over one forest of frames."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from proximity_monitor.compute.brief import brief
from proximity_monitor.compute.jit import inline
from proximity_monitor.geometry.vectors import (
    Axes,
    Transform,
    Vec,
    add,
    apply,
    cross,
    dot,
    norm,
    rotate,
    row,
    row_at,
    scale,
    step,
    store,
    sub,
    transform_of,
    unrotate,
)
from proximity_monitor.results import Floats

PARENT, TURNED_BY, SLID_BY, SOURCE = range(4)
"""A frame's `ties`: the earlier frame that carries it; the joint that moves it; and the source
whose speed it counts towards. Each is -1 if there is none."""
AXIS, MULTIPLIER, OFFSET, ORIGIN, BOX, COLUMNS = 0, 3, 4, 5, 17, 41
"""A frame's `parts`: its joint's axis, multiplier and offset; the first three rows of its pose in
its parent, ahead of the joint; and the eight corners of its box."""


class Linkage(NamedTuple):
    """n frames. One with no parent keeps the pose and twist that it was given."""

    ties: NDArray[np.int64]
    parts: Floats
    poses: Floats
    """(n, 4, 4), in the world."""
    twists: Floats
    """(n, 6): the velocity of the origin, and then the angular velocity."""

    @classmethod
    def of(cls, count: int) -> "Linkage":
        """With no frame tied to another."""
        poses = np.tile(np.eye(4), (count, 1, 1))
        return cls(np.full((count, 4), -1), np.zeros((count, COLUMNS)), poses, np.zeros((count, 6)))


@inline
def _origin(parts: Floats, frame: int) -> Transform:
    x, y, z = ORIGIN, ORIGIN + 4, ORIGIN + 8
    axes = row_at(parts, frame, x), row_at(parts, frame, y), row_at(parts, frame, z)
    return axes, (parts[frame, x + 3], parts[frame, y + 3], parts[frame, z + 3])


@inline
def _turned_back(v: Vec, axis: Vec, sine: float, cosine: float) -> Vec:
    along = scale(axis, dot(axis, v))
    return step(step(along, sub(v, along), cosine), cross(v, axis), sine)


@inline
def _turned(axes: Axes, axis: Vec, angle: float) -> Axes:
    """`axes` times a turn about `axis`, which turns each of its rows the other way."""
    sine, cosine = math.sin(angle), math.cos(angle)
    return (
        _turned_back(axes[0], axis, sine, cosine),
        _turned_back(axes[1], axis, sine, cosine),
        _turned_back(axes[2], axis, sine, cosine),
    )


@inline
def _hang(
    frame: int,
    ties: NDArray[np.int64],
    parts: Floats,
    poses: Floats,
    twists: Floats,
    joints: Floats,
) -> None:
    """Place a frame by its parent and its joint."""
    parent, turning, sliding = row(ties, frame)
    axis, gain = row_at(parts, frame, AXIS), parts[frame, MULTIPLIER]
    above, (own, shift) = transform_of(poses[parent]), _origin(parts, frame)
    x, y, z = above[0]
    axes, at = (unrotate(own, x), unrotate(own, y), unrotate(own, z)), apply(above, shift)
    linear, carried, way = row_at(twists, parent, 0), row_at(twists, parent, 3), rotate(axes, axis)
    angular = carried
    if turning >= 0:
        axes = _turned(axes, axis, gain * joints[0, turning] + parts[frame, OFFSET])
        angular = step(angular, way, gain * joints[1, turning])
    elif sliding >= 0:
        at = step(at, way, gain * joints[0, sliding] + parts[frame, OFFSET])
        linear = step(linear, way, gain * joints[1, sliding])
    _put(poses[frame], axes, at)
    store(twists, frame, 0, add(linear, cross(carried, sub(at, above[1]))))
    store(twists, frame, 3, angular)


@inline
def _put(pose: Floats, axes: Axes, at: Vec) -> None:
    for line in range(3):
        store(pose, line, 0, axes[line])
        pose[line, 3] = at[line]


@brief
def place(
    ties: NDArray[np.int64],
    parts: Floats,
    poses: Floats,
    twists: Floats,
    joints: Floats,
    least_speeds: Floats,
    speeds: Floats,
) -> None:
    """Renew `poses`, `twists` and each source's speed, which is that of its fastest corner.

    `joints` is (2, j): positions, and velocities.
    """
    for source in range(len(speeds)):
        speeds[source] = least_speeds[source]
    for frame in range(len(ties)):
        if ties[frame, PARENT] >= 0:
            _hang(frame, ties, parts, poses, twists, joints)
        source = ties[frame, SOURCE]
        if source >= 0:
            axes = transform_of(poses[frame])[0]
            for corner in range(BOX, COLUMNS, 3):
                arm = rotate(axes, row_at(parts, frame, corner))
                speed = norm(add(row_at(twists, frame, 0), cross(row_at(twists, frame, 3), arm)))
                if not speed <= speeds[source]:
                    speeds[source] = speed if speed < math.inf else math.inf
