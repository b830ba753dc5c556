"""The motions that take an instrument back out of tissue, even where a part first gets deeper."""

import numpy as np

from proximity_monitor.monitor.reports import ArmReport
from proximity_monitor.results import Floats

_SPACING = 0.0005
"""Metres between the places that are remembered."""
_MOST_PLACES = 4000
_ALIGNED = 0.9
"""The cosine from which a command counts as following a way out."""


class Trail:
    """The places that a robot has passed since it was last outside all tissue.

    A place is its joint values, or without joints its tip's position. Going back rubs them out.
    """

    def __init__(self) -> None:
        self._places: list[Floats] = []

    def follow(self, place: Floats, metric: Floats, inside: bool) -> None:
        """`metric` turns a difference of two places into square metres."""
        places = self._places
        if not inside:
            self._places = [place]
            return
        # A robot that was first seen inside has no way in that we know of.
        if not places or len(places[0]) != len(place):
            self._places = []
            return
        while len(places) > 1 and (
            _length(place - places[-2], metric) < _length(places[-1] - places[-2], metric)
            or _length(place - places[-1], metric) < _SPACING / 2
        ):
            places.pop()
        if _length(place - places[-1], metric) >= 2 * _SPACING:
            # Twice as far apart, a long stay inside is still remembered whole.
            self._places = [*(places[::2] if len(places) >= _MOST_PLACES else places), place]

    def way_back(self, place: Floats, metric: Floats) -> Floats | None:
        """From `place` toward where it came from."""
        for earlier in reversed(self._places[-3:]):
            if _length(earlier - place, metric) >= _SPACING or earlier is self._places[0]:
                return earlier - place
        return None


def withdrawal(arm: ArmReport) -> Floats | None:
    """The tip's twist that draws the shaft back along itself, if there is one."""
    return np.concatenate([arm.withdrawal, np.zeros(3)]) if arm.withdrawal.any() else None


def part_along(command: Floats, way: Floats, metric: Floats) -> Floats:
    """The part of a command that follows `way`; zero unless nearly all of it does."""
    along, lengths = command @ metric @ way, _length(command, metric) * _length(way, metric)
    if not along > _ALIGNED * lengths > 0:
        return np.zeros_like(command)
    part: Floats = way * along / (way @ metric @ way)
    return part


def _length(step: Floats, metric: Floats) -> float:
    return float(np.sqrt(step @ metric @ step))
