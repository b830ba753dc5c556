"""Decides at which samples a full cycle must run, and which zone each structure is in."""

from collections import deque
from collections.abc import Mapping, Sequence
from enum import IntEnum

import numpy as np

from proximity_monitor.config.safety import SafetySettings
from proximity_monitor.monitor.reports import PairKind, Report
from proximity_monitor.monitor.source import Source
from proximity_monitor.monitor.stamps import SECOND
from proximity_monitor.replay.survey import Survey
from proximity_monitor.results import Floats
from proximity_monitor.safety.standing import Nearness, Standing
from proximity_monitor.safety.state import State

HEARTBEAT = SECOND // 20
_MOST_OVERLAPS = 10
_DETAILED = 60 * SECOND
"""A bag several times as long has cycles as many times farther apart, up to the next."""
_MOST_STRETCH = 5
_ARC = 2.0
"""A path between two samples is taken to be at most this many times its chord."""


class Zones(IntEnum):
    """The rows of what `Pacer.zones` returns."""

    CONTACT = 0
    STOP = 1
    SLOW = 2


def force_period(report: Report, length: int) -> int:
    """A force deep in tissue costs several cycles."""
    return heartbeat(report, length) * min(1 + _overlaps(report) // 3, 3)


def _overlaps(report: Report) -> int:
    return sum(pair.near.distance < 0 for pair in report.pairs)


def heartbeat(report: Report, length: int) -> int:
    """Nanoseconds after this cycle at which the next is due even if nothing calls for one.

    Such cycles are for the time series. Each depth costs about as much as one in free space.
    """
    stretch = min(max(length // _DETAILED, 1), _MOST_STRETCH)
    return HEARTBEAT * min(1 + _overlaps(report), _MOST_OVERLAPS) * stretch


class Pacer:
    """Of one survey. Its `subjects` are the structures, and the owners of the other pairs."""

    def __init__(self, survey: Survey, sources: Sequence[Source], movers: Sequence[str]) -> None:
        pairs = survey.pairs
        self._survey, self._sources, self._movers = survey, list(sources), list(movers)
        names = [subject_of(p.rule.kind, p.rule.owner_a, p.rule.owner_b) for p in pairs]
        self.subjects = list(dict.fromkeys(names))
        self._of_subject = np.array(
            [[name == subject for subject in self.subjects] for name in names], bool
        ).reshape(len(pairs), len(self.subjects))
        self._of_mover = np.array(
            [
                [p.rule.guard and m in (p.rule.owner_a, p.rule.owner_b) for m in movers]
                for p in pairs
            ],
            bool,
        ).reshape(len(pairs), len(movers))
        self._edges = np.array(
            [(0.0, pair.rule.stop_distance, pair.rule.slow_distance) for pair in pairs]
        ).reshape(-1, 3).T.copy()  # fmt: skip
        self._a, self._b = (
            np.array([self._sources.index(getattr(pair, side).source) for pair in pairs], np.intp)
            for side in "ab"
        )
        self._apart = self._a != self._b
        spent = np.array([source.uncertainty for source in sources])
        self._budgeted = self._edges[Zones.STOP :] + spent[self._a] + spent[self._b]
        self._standings = {mover: Standing() for mover in movers}
        self._guarded = np.array([pair.rule.guard for pair in pairs], bool)
        self.is_roomy = False
        """Whether all that a sweep could find is so far off that it can wait."""
        self._zones: list[list[bool]] = []
        self._ahead = np.zeros(len(pairs))
        """By pair: the first edge that a sweep could show its subject to cross, or -inf."""
        self._swept = deque([survey.travelled.copy()], maxlen=2)
        """The survey's `travelled` at the last sweeps. Each goes back over the one before."""

    def zones(self) -> tuple[list[list[bool]], bool]:
        """By subject, whether it is in each of the `Zones` at this sample.

        Also whether one may have dipped into contact or its stop distance since the last.
        """
        edges = self._edges
        found = self._survey.any_within(
            np.concatenate([edges, edges[:2] + _ARC * self._survey.step]), self._of_subject
        )
        if (zones := found[:3].T.tolist()) != self._zones:
            self._zones = zones
            self._look_ahead()
        return zones, bool((found[3:] & ~found[:2]).any())

    def nearest(self, subject: str) -> tuple[str, float]:
        """Its nearest link at this sample, and the distance."""
        row = self._survey.nearest(self._of_subject[:, self.subjects.index(subject)])
        return self._survey.pairs[row].a.name, float(self._survey.low[row])

    def floors(self) -> Floats:
        """For a sweep: lower bounds that are tight enough to clear most pairs at no cost.

        It is spared the search for what would tell nothing new of a subject.
        """
        survey, stops = self._survey, self._edges[Zones.STOP]
        margins = _ARC * (survey.travelled - self._swept[0])
        survey.tighten(self._ahead + margins)
        self._swept.append(survey.travelled.copy())
        moot = (self._ahead < stops) & (survey.low <= stops + margins)
        floors = np.where(moot, np.minimum(survey.low, stops), survey.low)
        return np.where(self._ahead == -np.inf, np.inf, floors)

    def _look_ahead(self) -> None:
        touches, stopped, slowed = (self._of_subject @ np.array(self._zones, bool).reshape(-1, 3)).T
        stops = np.where(stopped | ~self._guarded, -np.inf, self._edges[Zones.STOP])
        self._ahead = np.maximum(stops, np.where(touches, -np.inf, 0.0))
        self.is_roomy = not (slowed & (self._ahead > -np.inf)).any()

    def levels_stand(self, states: Mapping[str, State], safety: SafetySettings) -> bool:
        """Whether a cycle now would surely give every robot its level again, and start no hold.

        Call it at every sample.
        """
        reports = [source.report for source in self._sources]
        drifts = np.array([r.age * r.speed if r.age < np.inf else 0.0 for r in reports])
        drift = drifts[self._a] + drifts[self._b]
        outer = self._budgeted + drift
        # The links of one arm may be allowed less drift than their robot: see `budget`.
        inner = self._budgeted + drift * self._apart
        edges = np.concatenate([inner, outer, outer + safety.hysteresis])
        found = self._survey.any_within(edges, self._of_mover).T.tolist()
        now = self._survey.instant.stamp
        blind = any(source.guard and not source.report.known for source in self._sources)
        stand = [
            self._standings[mover].stands(states[mover], Nearness(*within), safety, now, blind)
            for mover, within in zip(self._movers, found, strict=True)
        ]
        return all(stand)


def subject_of(kind: PairKind, owner_a: str, owner_b: str) -> str:
    """A structure's name, or for links and tools against each other, "<owner> and <owner>"."""
    if kind is PairKind.ANATOMY:
        return owner_b
    return f"{owner_a} and {'itself' if owner_a == owner_b else owner_b}"
