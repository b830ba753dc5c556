"""A serialised `PenaltyWrenchArray` in which the numbers that change with a pose are rewritten.

Filling and serialising the message takes longer for each pair than this does for all. ROS
serialises it once with marks in those fields, and the marks show where they lie.
"""

import struct
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from proximity_monitor.monitor import steps
from proximity_monitor.monitor.outlook import Answer
from proximity_monitor.monitor.reports import Report
from proximity_monitor.results import Status
from proximity_monitor.wire.patching import patch

# Padding is not cleared, and may hold the rest of an earlier mark. So a mark starts with a byte
# that no text, flag or status is.
_MARK = struct.unpack("<d", bytes.fromhex("fe1c5d3b7a9e48fe"))[0]
_TIME_MARK = 0x7EFE5DFC, 0xFE9E48FE
_STATUS_MARK = 0xFD

_PREFIX = 4
"""Bytes ahead of the data. CDR aligns each number to its own size, counted from there."""

_NEAR = [steps.DISTANCE, steps.CLEARANCE]
_POINT_A = [*range(steps.POINT_A, steps.FORCE)]
_OF_CLOSEST = [*_NEAR, steps.ERROR, steps.DRIFT, *_POINT_A]
_COLUMNS = np.array([*_OF_CLOSEST, *_NEAR, *_POINT_A, *range(steps.FORCE, steps.AREA + 1)])
"""Of `Answer.numbers`, for the marks of one `PenaltyWrench` in the order of its definition."""


class WrenchTemplate:
    """`message` is the encoding of `report`, and is spoilt. Fill from one thread at a time."""

    def __init__(self, report: Report, message: Any, serialise: Callable[[Any], bytes]) -> None:
        _mark(message)
        outline = serialise(message)
        padded = np.zeros(2 + len(outline) // 8, np.uint64).view(np.uint8)
        self._whole = padded[8 - _PREFIX :][: len(outline)]
        self._whole[:] = np.frombuffer(outline, np.uint8)
        self._bytes = padded[8:]
        self._doubles, self._words = self._bytes.view(np.float64), self._bytes.view(np.uint32)

        # ROS writes numbers in this machine's order.
        # The buffer may be longer than the message, with earlier marks in the rest: count them.
        sources, pairs, width = len(report.sources), len(report.pairs), len(_COLUMNS)
        marks = np.flatnonzero(self._doubles == _MARK)[: sources + pairs * width]
        numbers = marks[sources:].reshape(pairs, width)
        times = np.flatnonzero(
            (self._words[:-1] == _TIME_MARK[0]) & (self._words[1:] == _TIME_MARK[1])
        )
        seconds = times[1 : 1 + pairs]
        # A contact's status follows the length of its list, and may or may not need padding.
        contact = 8 * numbers[:, len(_OF_CLOSEST)] - 8
        contact += 4 * (self._bytes[contact] != _STATUS_MARK)
        searched = np.array([pair.near.status for pair in report.pairs], np.int64)
        carried = np.where(searched == Status.EXACT, Status.APPROXIMATE, searched)
        places = np.column_stack([seconds, 4 * seconds + 16, contact, searched, carried, numbers])
        ages = np.array([source.age for source in report.sources], np.float64)
        self._patch: Callable[..., None] = partial(
            patch,
            *(self._bytes, self._words, self._doubles, np.ascontiguousarray(places), _COLUMNS),
            *(marks[:sources], ages, report.stamp, int(times[0])),
        )

    def fill(self, answer: Answer) -> bytes:
        """The message for `answer`."""
        self._patch(*answer)
        return self._whole.tobytes()


def warm_up_templates() -> None:
    """Load the kernel that fills them."""
    octets, words, doubles = np.zeros(16, np.uint8), np.zeros(4, np.uint32), np.zeros(2)
    none = np.empty(0, np.int64)
    answer = Answer(0, 0, np.empty((0, 0)), none, np.empty(0, np.bool_))
    places = np.empty((0, 0), np.int64)
    patch(octets, words, doubles, places, _COLUMNS, none, np.empty(0), 0, 2, *answer)


def _mark(message: Any) -> None:
    message.pose_stamp.sec, message.pose_stamp.nanosec = _TIME_MARK
    for source in message.sources:
        source.age = _MARK
    for felt in message.wrenches:
        closest, (contact,) = felt.closest, felt.closest.contacts
        closest.stamp_a.sec, closest.stamp_a.nanosec = _TIME_MARK
        closest.distance = closest.clearance = closest.error = closest.drift = _MARK
        contact.status, contact.distance, contact.clearance = _STATUS_MARK, _MARK, _MARK
        felt.area, wrench = _MARK, felt.wrench
        for vector in (closest.point_a, contact.point_a, wrench.force, wrench.torque, felt.point):
            vector.x = vector.y = vector.z = _MARK
