"""What the cycles' own distances prove about the motion between them, at no cost in geometry.

A signed distance changes no faster than the two bodies travel. So a pair that a cycle measured
well above a level was above it for a while on either side, and likewise one that was well below.
"""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from proximity_monitor.monitor.stage import Course
from proximity_monitor.results import Floats, Proximity, Status


class Sighting(NamedTuple):
    """What one cycle measured of a course's pairs."""

    samples: list[tuple[int, Any]]
    """The newest of each of the course's lines, with its stamp."""
    nears: Mapping[int, Proximity]
    """By pair. Those that were far apart are left out."""

    @classmethod
    def now(cls, course: Course, nears: Mapping[int, Proximity]) -> "Sighting":
        return cls([(line.stamps[-1], line.samples[-1]) for line in course.lines], nears)

    def is_on(self, course: Course) -> bool:
        """False once a line has forgotten its sample, or has replaced it after a late message."""
        for line, (stamp, sample) in zip(course.lines, self.samples, strict=True):
            row = bisect_left(line.stamps, stamp)
            if row == len(line.stamps) or line.samples[row] is not sample:
                return False
        return True


class Evidence:
    """About one span of a course that has no cut."""

    def __init__(self, course: Course, sightings: Sequence[Sighting], start: int, end: int) -> None:
        self.span, self._course, self._sightings = (start, end), course, sightings
        self._to_start: dict[int, list[float]] = {}

    def below_at_start(self, pair: int, level: float) -> Proximity | None:
        """The newest measurement which proves that the pair began the span below `level`."""
        for which in reversed(range(len(self._sightings))):
            near = self._sightings[which].nears.get(pair)
            if near is None or near.status is not Status.EXACT:
                continue
            room = level - near.distance - near.error
            if room > 0 and room > self._travel_to_start(which)[pair]:
                return near
        return None

    def doubt(self, pair: int, level: float) -> tuple[int, int] | None:
        """A part of the span outside which the pair was above `level`; None if it always was."""
        rooms = [
            (which, near.distance - near.error - level)
            for which, sighting in enumerate(self._sightings)
            if (near := sighting.nears.get(pair)) and near.distance - near.error > level
        ]
        if not rooms:
            return self.span
        stamps, travels = self._table
        spare = [(room - travels[pair, which]).tolist() for which, room in rooms]
        doubts = []
        for step in range(len(stamps) - 1):
            # Between two samples, each bound is a straight line, which clears one end at most.
            first, last = 0.0, 1.0
            for bounds in spare:
                before, after = bounds[step], bounds[step + 1]
                if before > 0 and after > 0:
                    break
                if before > 0:
                    first = max(first, before / (before - after))
                elif after > 0:
                    last = min(last, before / (before - after))
            else:
                start, length = stamps[step], stamps[step + 1] - stamps[step]
                if first <= last:
                    since = start + max(int(first * length) - 1, 0)
                    doubts.append((since, start + min(int(last * length) + 2, length)))
        return (doubts[0][0], doubts[-1][1]) if doubts else None

    @cached_property
    def _table(self) -> tuple[list[int], Floats]:
        """The span's ends with the samples between, and the travel from each sighting to those."""
        start, end = self.span
        stamps = [start, *dict.fromkeys(self._course.stamps_within(start, end)), end]
        states = [[stamp for stamp, _ in each.samples] for each in self._sightings]
        return stamps, self._course.travel_table(states, stamps)

    def _travel_to_start(self, which: int) -> list[float]:
        """By pair, from one sighting."""
        if which not in self._to_start:
            start, samples = self.span[0], self._sightings[which].samples
            spans = [(min(start, seen), max(start, seen)) for seen, _ in samples]
            self._to_start[which] = self._course.travel_apart(spans)
        return self._to_start[which]
