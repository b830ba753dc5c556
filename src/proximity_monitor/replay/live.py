"""Compares what the live nodes recorded with the replay.

A live cycle falls at any time, so its distances are measured again on the very inputs whose stamps
it names. Stamps are in nanoseconds.
"""

from collections import Counter, defaultdict, deque
from dataclasses import replace
from typing import Any

import numpy as np

from proximity_monitor.errors import ProximityError
from proximity_monitor.monitor.inputs import Inputs
from proximity_monitor.monitor.reports import PairKind, SourceState
from proximity_monitor.monitor.stamps import CLOCK_TOLERANCE, SECOND, nanoseconds
from proximity_monitor.replay.feed import Feed
from proximity_monitor.replay.ledger import Ledger
from proximity_monitor.replay.ordering import WINDOW, Role
from proximity_monitor.replay.result import Event, LiveComparison
from proximity_monitor.replay.survey import Gauge, Placement
from proximity_monitor.replay.typestore import OURS
from proximity_monitor.wire import topics

_AGREED = 5e-5
"""Metres. Each side knows a depth to 1e-5."""
_SAME_EVENT = 0.5
"""Seconds within which the two must both have seen a visit to a zone."""
_LATENCY_STEP = SECOND // 10_000
_EXAMPLES = 20

_Visits = defaultdict[tuple[str, str], list[tuple[Event, float]]]
"""By structure and zone: each entry, and the stamp in seconds until which it lasted."""


class LiveComparer:
    def __init__(self, feed: Feed, inputs: Inputs, ledger: Ledger) -> None:
        if not feed.listen(topics.PAIRS, OURS + "ProximityArray", Role.ASIDE, self._hear):
            raise ProximityError(
                f"it lacks {feed.resolve(topics.PAIRS)}, so no live run to compare"
            )
        feed.listen(topics.IMPACTS, OURS + "ImpactArray", Role.ASIDE, self._hear)
        self.topics = {feed.resolve(topic) for topic in (topics.PAIRS, topics.IMPACTS)}
        self._inputs, self._ledger, self._gauge = inputs, ledger, Gauge(inputs.settings)
        ledger.on_event = self._see_event
        self._waiting: deque[Any] = deque()
        self._history: dict[str, deque[tuple[int, Placement, bool]]] = defaultdict(deque)
        """By body: its source's stamp, its place, and whether that rests on several streams."""
        self._inputs_used: dict[str, object] = {}
        self._now = self._newest = self._compared = 0
        self._difference = 0.0
        self._latencies: Counter[int] = Counter()
        self._replayed: _Visits = defaultdict(list)
        self._recorded: _Visits = defaultdict(list)
        self._warned: _Visits = defaultdict(list)
        """Breaches, which count uncertainty, and so may be of a pair that stayed outside."""

    def see_sample(self, stamp: int) -> None:
        if stamp < self._now:
            self._compare_until(self._now + WINDOW)
            self._history.clear()
            self._newest = 0
        self._now = stamp
        for source in self._inputs.sources:
            if source.report.state is not SourceState.FRESH:
                continue
            for body in source.bodies:
                carrier = body.carrier[0].settings if body.carrier else None
                mixed = carrier is not None and len(carrier.joint_topics) != 1
                history = self._history[body.name]
                history.append((source.report.stamp, Placement.of(body), mixed))
                while history[0][0] < source.report.stamp - WINDOW // 2:
                    history.popleft()
        self._compare_until(stamp - 2 * CLOCK_TOLERANCE)

    def result(self) -> LiveComparison:
        self._compare_until(self._now + round(_SAME_EVENT * SECOND))
        missed = _unmatched(
            self._replayed, [self._recorded, self._warned], "the live nodes missed this"
        )
        extra = _unmatched(self._recorded, [self._replayed], "only the live nodes saw this")
        median = worst = None
        if self._latencies:
            steps, counts = np.array(sorted(self._latencies.items())).T
            middle = steps[np.searchsorted(counts.cumsum(), counts.sum() / 2)]
            median, worst = (int(each) * _LATENCY_STEP / SECOND for each in (middle, steps[-1]))
        return LiveComparison(
            agrees=self._compared > 0 and self._difference <= _AGREED and not (missed or extra),
            compared=self._compared,
            max_difference=self._difference if self._compared else None,
            latency_median=median,
            latency_max=worst,
            missed_events=len(missed),
            extra_events=len(extra),
            examples=(missed + extra)[:_EXAMPLES],
        )

    def _hear(self, message: Any, now: int) -> None:
        if self._now:
            self._waiting.append(message)

    def _see_event(self, event: Event) -> None:
        zone = event.kind.removesuffix("_end")
        if zone in ("contact", "stop") and event.subject in self._inputs.structures:
            visits = self._replayed[event.subject, zone]
            if zone == event.kind:
                visits.append((event, event.stamp if event.detail else np.inf))
            elif visits:
                visits[-1] = visits[-1][0], event.stamp

    def _compare_until(self, stamp: int) -> None:
        while self._waiting and nanoseconds(self._waiting[0].header.stamp) <= stamp:
            message = self._waiting.popleft()
            if hasattr(message, "pairs"):
                self._compare(message)
                continue
            for each in message.impacts:
                self._note(self._recorded, nanoseconds(each.stamp), each, 0.0)
            for each in message.breaches:
                self._note(self._warned, nanoseconds(each.stamp), each, each.stop_distance)

    def _compare(self, message: Any) -> None:
        now = nanoseconds(message.header.stamp)
        nearest = {p.body_b: p for p in reversed(message.pairs) if p.kind == PairKind.ANATOMY}
        for pair in nearest.values():
            self._note(self._recorded, now, pair, pair.distance)
            stamps = [nanoseconds(pair.stamp_a), nanoseconds(pair.stamp_b)]
            aged = [stamp for stamp in stamps if stamp != now]
            if max(aged, default=0) > self._newest:
                self._newest = max(aged)
                self._latencies[round((now - self._newest) / _LATENCY_STEP)] += 1
            if self._inputs_used.get(pair.body_b) != (used := (aged, pair.distance)):
                self._inputs_used[pair.body_b] = used
                self._measure_again(pair, now, *stamps)

    def _measure_again(self, pair: Any, now: int, stamp_a: int, stamp_b: int) -> None:
        found: list[float] = []
        for a in self._as_of(pair.body_a, stamp_a, now):
            for b in self._as_of(pair.body_b, stamp_b, now):
                found.append(self._gauge.distances([(a, b)])[0].distance)
        if found:
            self._compared += 1
            outside = max(min(found) - pair.distance, pair.distance - max(found))
            self._difference = max(self._difference, outside)

    def _as_of(self, name: str, stamp: int, now: int) -> list[Placement]:
        """The places that a body can have had, if the bag holds the sample with that stamp."""
        history = self._history.get(name, deque())
        rows = [row for row, (each, _, _) in enumerate(history) if each == stamp]
        if stamp == now:  # That is how a source that does not age is stamped.
            rows = rows or [row for row, (each, _, _) in enumerate(history) if each < now][-1:]
        if not rows:
            return []
        # The stamp is that of the stalest stream. The others may have been a sample further.
        last = min(rows[-1] + (history[rows[-1]][2] or stamp == now), len(history) - 1)
        places = [history[row][1] for row in range(rows[0], last + 1)]
        return list({(id(each.pose), id(each.vertices)): each for each in places}.values())

    def _note(self, among: _Visits, stamp: int, pair: Any, distance: float) -> None:
        entry = self._inputs.settings.anatomy.get(pair.body_b)
        if entry is None or pair.kind != PairKind.ANATOMY:
            return
        seconds, time = stamp / SECOND, (self._ledger.time + stamp - self._now) / SECOND
        for zone, edge in (("contact", 0.0), ("stop", entry.stop_distance)):
            if distance > edge:
                continue
            visits = among[pair.body_b, zone]
            if visits and visits[-1][0].stamp <= seconds <= visits[-1][1] + _SAME_EVENT:
                visits[-1] = visits[-1][0], max(seconds, visits[-1][1])
            else:
                visits.append(
                    (Event(time, seconds, zone, pair.body_b, pair.body_a, distance), seconds)
                )


def _unmatched(visits: _Visits, others: list[_Visits], detail: str) -> list[Event]:
    return [
        replace(entry, detail=detail)
        for key, listed in visits.items()
        for entry, end in listed
        if not any(
            other.stamp - _SAME_EVENT <= end and entry.stamp <= other_end + _SAME_EVENT
            for among in others
            for other, other_end in among.get(key, ())
        )
    ]
