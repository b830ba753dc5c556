"""The kernel that rewrites the changing fields of a serialised `PenaltyWrenchArray`."""

import numpy as np
from numpy.typing import NDArray

from proximity_monitor.compute.brief import brief
from proximity_monitor.compute.jit import inline
from proximity_monitor.results import Floats

Numbers = NDArray[np.int64]

_STAMP, _STATUS, _CONTACT_STATUS, _AS_SEARCHED, _CARRIED, _NUMBERS = range(6)
"""A pair's `places`: the word of its stamp; the bytes of its two statuses, and their value before
and after it has moved; and from there on, the double of each of its numbers."""


@inline
def _put_time(words: NDArray[np.uint32], at: int, stamp: int) -> None:
    words[at], words[at + 1] = stamp // 1_000_000_000, stamp % 1_000_000_000


@brief
def patch(
    octets: NDArray[np.uint8],
    words: NDArray[np.uint32],
    doubles: Floats,
    places: Numbers,
    columns: Numbers,
    age_places: Numbers,
    ages: Floats,
    aged_at: int,
    pose_stamp_place: int,
    stamp: int,
    pose_stamp: int,
    numbers: Floats,
    stamps_a: Numbers,
    moved: NDArray[np.bool_],
) -> None:
    """The first three are views of the message, and the last five are an `Answer`.

    `columns` says which of a pair's `numbers` goes to each of its doubles.
    """
    _put_time(words, 0, stamp)
    _put_time(words, pose_stamp_place, pose_stamp)
    for source in range(len(ages)):
        doubles[age_places[source]] = ages[source] + max(stamp - aged_at, 0) / 1e9
    for pair in range(len(places)):
        _put_time(words, places[pair, _STAMP], stamps_a[pair])
        status = places[pair, _CARRIED if moved[pair] else _AS_SEARCHED]
        octets[places[pair, _STATUS]] = octets[places[pair, _CONTACT_STATUS]] = status
        for index in range(len(columns)):
            doubles[places[pair, _NUMBERS + index]] = numbers[pair, columns[index]]
