"""A serialised `PenaltyWrenchArray` in which the numbers that change with a pose are rewritten.

Filling and serialising the message takes about 0.1 ms for each pair, and this takes 0.02 ms for
all. ROS serialises it once with marks in those fields, and the marks show where they lie.
"""

import struct
from collections.abc import Callable
from typing import Any

import numpy as np

from proximity_monitor.monitor import outlook
from proximity_monitor.monitor.outlook import Answer
from proximity_monitor.monitor.reports import Report
from proximity_monitor.monitor.stamps import SECOND
from proximity_monitor.results import Status

# Padding is not cleared, and may hold the rest of an earlier mark. So a mark starts with a byte
# that no text, flag or status is.
_MARK = struct.unpack("<d", bytes.fromhex("fe1c5d3b7a9e48fe"))[0]
_TIME_MARK = 0x7EFE5DFC, 0xFE9E48FE
_STATUS_MARK = 0xFD

_PREFIX = 4
"""Bytes ahead of the data. CDR aligns each number to its own size, counted from there."""

_NEAR = [outlook.DISTANCE, outlook.CLEARANCE]
_POINT_A = [*range(outlook.POINT_A, outlook.FORCE)]
_OF_CLOSEST = [*_NEAR, outlook.ERROR, outlook.DRIFT, *_POINT_A]
_COLUMNS = np.array([*_OF_CLOSEST, *_NEAR, *_POINT_A, *range(outlook.FORCE, outlook.AREA + 1)])
"""Of `Answer.numbers`, for the marks of one `PenaltyWrench` in the order of its definition."""


class WrenchTemplate:
    """`message` is the encoding of `report`, and is spoilt. Fill from one thread at a time."""

    def __init__(self, report: Report, message: Any, serialise: Callable[[Any], bytes]) -> None:
        _mark(message)
        outline = serialise(message)
        order = "<" if outline[1] & 1 else ">"
        padded = np.zeros(2 + len(outline) // 8, np.uint64).view(np.uint8)
        self._whole = padded[8 - _PREFIX :][: len(outline)]
        self._whole[:] = np.frombuffer(outline, np.uint8)
        self._bytes = padded[8:]
        self._doubles, self._words = self._bytes.view(f"{order}f8"), self._bytes.view(f"{order}u4")

        # The buffer may be longer than the message, with earlier marks in the rest: count them.
        sources, pairs, width = len(report.sources), len(report.pairs), len(_COLUMNS)
        marks = np.flatnonzero(self._doubles == _MARK)[: sources + pairs * width]
        self._ages, self._numbers = marks[:sources], marks[sources:].reshape(pairs, width)
        times = np.flatnonzero(
            (self._words[:-1] == _TIME_MARK[0]) & (self._words[1:] == _TIME_MARK[1])
        )
        self._pose_stamp, self._seconds = int(times[0]), times[1 : 1 + pairs]
        self._nanoseconds = self._seconds + 1
        # A contact's status follows the length of its list, and may or may not need padding.
        contact = 8 * self._numbers[:, len(_OF_CLOSEST)] - 8
        contact += 4 * (self._bytes[contact] != _STATUS_MARK)
        self._statuses = np.array([4 * self._seconds + 16, contact])

        self._stamp = report.stamp
        self._first_ages = np.array([source.age for source in report.sources])
        self._as_searched = np.array([pair.near.status for pair in report.pairs], np.uint8)
        self._carried = self._as_searched.copy()
        self._carried[self._as_searched == Status.EXACT] = Status.APPROXIMATE

    def fill(self, answer: Answer) -> bytes:
        """The message for `answer`."""
        words, at = self._words, self._pose_stamp
        words[0], words[1] = divmod(answer.stamp, SECOND)
        words[at], words[at + 1] = divmod(answer.pose_stamp, SECOND)
        words[self._seconds], words[self._nanoseconds] = np.divmod(answer.stamps_a, SECOND)
        self._doubles[self._ages] = self._first_ages + max(answer.stamp - self._stamp, 0) / SECOND
        self._doubles[self._numbers] = answer.numbers.take(_COLUMNS, axis=1)
        self._bytes[self._statuses] = np.where(answer.moved, self._carried, self._as_searched)
        return self._whole.tobytes()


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
