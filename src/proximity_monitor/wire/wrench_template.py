"""A serialised `PenaltyWrenchArray` in which the numbers that change with a pose are rewritten.

Serialising takes longer for each pair than rewriting does for all. So a cycle's report is
serialised once with marks in those fields, and the marks show where they lie.
"""

import struct
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from proximity_monitor.monitor import steps
from proximity_monitor.monitor.outlook import Answer
from proximity_monitor.monitor.reports import PairReport, Report
from proximity_monitor.monitor.stamps import SECOND
from proximity_monitor.results import Status
from proximity_monitor.wire.cdr import PREFIX_SIZE
from proximity_monitor.wire.patching import patch
from proximity_monitor.wire.report_bytes import wrenches_bytes

# Each holds a byte that no text, flag or status is, and is far from any real value.
_MARK = struct.unpack("<d", bytes.fromhex("fe1c5d3b7a9e48fe"))[0]
_MARKS = np.full(3, _MARK)
_SECONDS_MARK, _REST_MARK = 0x7EFE5DFC, 0x3AFE48FE
_STATUS_MARK: Any = 0xFD


_NEAR = [steps.DISTANCE, steps.CLEARANCE]
_POINT_A = [*range(steps.POINT_A, steps.FORCE)]
_OF_CLOSEST = [*_NEAR, steps.ERROR, steps.DRIFT, *_POINT_A]
_COLUMNS = np.array([*_OF_CLOSEST, *_NEAR, *_POINT_A, *range(steps.FORCE, steps.AREA + 1)])
"""Of `Answer.numbers`, for the marks of one `PenaltyWrench` in the order of its definition."""


class WrenchTemplate:
    """For the report of a `HapticCycle`. Fill it from one thread at a time."""

    def __init__(self, report: Report) -> None:
        aged = [replace(source, age=_MARK) for source in report.sources]
        outline = wrenches_bytes(replace(report, sources=aged, pairs=[*map(_marked, report.pairs)]))
        padded = np.zeros(2 + len(outline) // 8, np.uint64).view(np.uint8)
        self._whole = padded[8 - PREFIX_SIZE :][: len(outline)]
        self._whole[:] = np.frombuffer(outline, np.uint8)
        octets = padded[8:]
        doubles, words = octets.view(np.float64), octets.view(np.uint32)

        marks = np.flatnonzero(doubles == _MARK)
        numbers = marks[len(aged) :].reshape(len(report.pairs), len(_COLUMNS))
        seconds = np.flatnonzero((words[:-1] == _SECONDS_MARK) & (words[1:] == _REST_MARK))
        # A contact's status follows the length of its list, and may or may not need padding.
        contact = 8 * numbers[:, len(_OF_CLOSEST)] - 8
        contact += 4 * (octets[contact] != _STATUS_MARK)
        searched = np.array([pair.near.status for pair in report.pairs], np.int64)
        carried = np.where(searched == Status.EXACT, Status.APPROXIMATE, searched)
        places = np.column_stack([seconds, 4 * seconds + 16, contact, searched, carried, numbers])
        ages = np.array([source.age for source in report.sources], np.float64)
        # It follows the header: a stamp, and a frame with its length.
        pose_stamp = 3 + (int(words[2]) + 3) // 4
        self._patch: Callable[..., None] = partial(
            patch,
            *(octets, words, doubles, np.ascontiguousarray(places), _COLUMNS),
            *(marks[: len(aged)], ages, report.stamp, pose_stamp),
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


def _marked(pair: PairReport) -> PairReport:
    near = replace(pair.near, status=_STATUS_MARK, distance=_MARK, error=_MARK, point_a=_MARKS)
    wrench = pair.wrench and replace(
        pair.wrench, force=_MARKS, torque=_MARKS, point=_MARKS, area=_MARK
    )
    stamp = _SECONDS_MARK * SECOND + _REST_MARK
    return replace(pair, near=near, wrench=wrench, stamp_a=stamp, clearance=_MARK, drift=_MARK)
