"""The kernels that take a cycle's result to a new pose. `monitor/outlook.py` has their inputs."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from proximity_monitor.compute.brief import brief
from proximity_monitor.field.law import apply_law
from proximity_monitor.geometry.vectors import apply, dot, norm, row_at, store, sub, transform_of
from proximity_monitor.results import Floats

Numbers = NDArray[np.int64]

DISTANCE, CLEARANCE, ERROR, DRIFT = range(4)
POINT_A, FORCE, TORQUE, POINT, AREA = range(4, 17, 3)
"""Where each field starts in a row of a pair's numbers."""
ON_BODY, NORMAL, SPEED_B, DRIFT_B, COLUMNS = 17, 20, 23, 24, 25
"""After those, what only the cycle knows: the closest point in its body's frame, the normal, and
the structure's speed and drift."""
FRAME, SOURCE = range(2)
"""A body's `seats`: its rows in the linkage and among the sources."""

AGELESS = 2**63 - 1
"""The stamp of what is always of the present."""

_ROUNDING = 1e-14
"""Metres by which two ways of placing a link from the same joints may differ."""


@brief
def measure_travel(
    poses: Floats,
    speeds: Floats,
    seats: Numbers,
    before: Floats,
    boxes: Floats,
    room: Floats,
    travel: Floats,
) -> float:
    """Fill in how far any point of each body has gone from `before`, and return the largest share
    of its `room` that this is. That is infinite if a pose or a speed is not finite."""
    used = 0.0
    for body in range(len(seats)):
        now, then = transform_of(poses[seats[body, FRAME]]), transform_of(before[body])
        travel[body] = 0.0
        for index in range(8):
            corner = boxes[body, 0, index], boxes[body, 1, index], boxes[body, 2, index]
            gone = norm(sub(apply(now, corner), apply(then, corner)))
            if not gone + speeds[seats[body, SOURCE]] < math.inf:
                return math.inf
            travel[body] = max(travel[body], gone)
        if not room[body] > 0.0:
            return math.inf
        used = max(used, travel[body] / room[body])
    return used


@brief
def apply_law_briefly(arguments: Any, pose: Floats, twist: Floats) -> Floats:
    """The totals of `apply_law`, for a contact that is too small to give the interpreter up for."""
    return apply_law(*arguments, pose, twist)[0]  # type: ignore[call-arg]


@brief
def carry(
    pairs: Floats,
    bodies: Numbers,
    seats: Numbers,
    before: Floats,
    travel: Floats,
    poses: Floats,
    stamps: Numbers,
    speeds: Floats,
    now: int,
    elapsed: float,
    numbers: Floats,
    stamps_a: Numbers,
    moved: NDArray[np.bool_],
) -> None:
    """Take each closest point along with its body, `elapsed` seconds on, into the last three."""
    for pair in range(len(pairs)):
        body = bodies[pair]
        placed, source = transform_of(poses[seats[body, FRAME]]), seats[body, SOURCE]
        point = row_at(pairs, pair, ON_BODY)
        shift = sub(apply(placed, point), apply(transform_of(before[body]), point))
        closing = dot(shift, row_at(pairs, pair, NORMAL))
        stamp = now if stamps[source] == AGELESS else stamps[source]
        drift = max(now - stamp, 0) / 1e9 * speeds[source]
        drift += pairs[pair, DRIFT_B] + pairs[pair, SPEED_B] * elapsed
        for column in range(ON_BODY):
            numbers[pair, column] = pairs[pair, column]
        # A distance changes by no more than the farthest that any point of its body has moved.
        numbers[pair, DISTANCE] -= closing
        numbers[pair, CLEARANCE] += pairs[pair, DRIFT] - drift - travel[body]
        numbers[pair, ERROR] += travel[body] - closing
        numbers[pair, DRIFT] = drift
        for axis in range(3):
            numbers[pair, POINT_A + axis] += shift[axis]
        store(numbers, pair, POINT, placed[1])
        stamps_a[pair], moved[pair] = stamp, travel[body] > _ROUNDING
