"""Keeps the score of one replay: minima, time in each zone, contacts, levels and blindness.

Times and stamps are in nanoseconds until they leave. What holds at a sample holds until the next.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple, dataclass, field
from typing import TextIO

from proximity_monitor.config.settings import AnatomySettings
from proximity_monitor.monitor.reports import (
    ImpactReport,
    PairKind,
    PairReport,
    Report,
    SweepReport,
)
from proximity_monitor.monitor.stamps import SECOND
from proximity_monitor.replay.pacing import Zones, subject_of
from proximity_monitor.replay.result import Event, Figures, StructureResult
from proximity_monitor.replay.series import Buckets, Spans
from proximity_monitor.replay.survey import Instant
from proximity_monitor.replay.tables import Table
from proximity_monitor.results import Proximity, Status
from proximity_monitor.safety.state import Level, State

_SERIES = ("time", "stamp", "structure", "link", "distance", "clearance", "state", "force")
_EVENTS = ("time", "stamp", "kind", "subject", "link", "distance", "detail")
_MOST_EVENTS = 1000

_Point = tuple[int, int, str, str, float]
"""A time and stamp, a structure, its nearest link and the distance."""


@dataclass
class Account:
    """One structure, or one pair of owners."""

    least: float = math.inf
    closest: tuple[Instant, Proximity] | None = None
    zones: Sequence[bool] = (False, False, False)
    known: bool = False
    """While it is not, no time is counted, and `zones` are the last that were known."""
    within: list[int] = field(default_factory=lambda: [0, 0, 0])
    """By zone: the time spent in it."""
    entries: list[int] = field(default_factory=lambda: [0, 0, 0])
    left: list[float] = field(default_factory=lambda: [-math.inf] * 3)
    """By zone: the time by which it was last out again."""
    swept: list[bool] = field(default_factory=lambda: [False] * 3)
    """By zone: whether that last visit was seen only by the sweep."""
    lag: int = 0
    """How far the sweep, which interpolates, may disagree with the samples about a time."""
    distances: Buckets = field(default_factory=Buckets)
    thresholds: list[tuple[float, float, float]] = field(default_factory=list)


class Ledger:
    def __init__(self, series: TextIO, events: TextIO) -> None:
        self.accounts: defaultdict[str, Account] = defaultdict(Account)
        self.states: defaultdict[str, Spans] = defaultdict(
            lambda: Spans(lambda label: Level[label].severity)
        )
        self.forces: defaultdict[str, Buckets] = defaultdict(lambda: Buckets(-1))
        self.blind, self.blind_time = Spans(), 0
        self.unknown = ""
        """Why the last cycle left a robot UNKNOWN, if it did."""
        self.events: list[Event] = []
        self.event_count = 0
        self.on_event: Callable[[Event], None] = lambda _: None
        self._series, self._events = Table(series, _SERIES), Table(events, _EVENTS)
        self.time = self.stamp = 0
        self._previous = 0
        self._levels: dict[str, Level] = {}
        self._blindness = ""
        self._minima: dict[str, _Point] = {}
        self._crossings: list[_Point] = []
        """These two need rows in the series, unless a cycle gives them one."""

    @property
    def waiting_rows(self) -> int:
        return len(self._series.waiting) + len(self._events.waiting)

    def move_on(self, time: int, stamp: int) -> None:
        if passed := time - self.time:
            for account in self.accounts.values():
                for zone, inside in enumerate(account.zones):
                    account.within[zone] += passed * (inside and account.known)
            for robot, level in self._levels.items():
                self.states[robot].add(self.time, time, level.name)
            if self._blindness:
                self.blind_time += passed
                self.blind.add(self.time, time, self._blindness)
        self._previous, self.time, self.stamp = self.time, time, stamp

    def event(
        self,
        kind: str,
        subject: str,
        detail: str = "",
        near: tuple[str, float] | None = None,
        ago: int = 0,
    ) -> None:
        link, distance = near or ("", None)
        time, stamp = (self.time - ago) / SECOND, (self.stamp - ago) / SECOND
        event = Event(time, stamp, kind, subject, link, distance, detail)
        self._events.waiting.append(astuple(event))
        self.event_count += 1
        if len(self.events) < _MOST_EVENTS:
            self.events.append(event)
        self.on_event(event)

    def least(self, structure: str) -> float:
        return self.accounts[structure].least

    def see_distance(self, instant: Instant, near: Proximity) -> None:
        """Of any link at any sample so far. The earliest of equal minima counts."""
        account = self.accounts[near.body_b]
        since = account.closest[0].time if account.closest else 0
        if (near.distance, instant.time) < (account.least, since):
            account.least = near.distance
            account.closest = instant, near
            point = instant.time, instant.stamp, near.body_b, near.body_a, near.distance
            self._minima[near.body_b] = point

    def see_zones(
        self, zones: Mapping[str, Sequence[bool]], nearest: Callable[[str], tuple[str, float]]
    ) -> None:
        """A subject that is left out is not known. `nearest` gives one's link and distance."""
        for account in self.accounts.values():
            account.known = False
        for subject, now in zones.items():
            account = self.accounts[subject]
            before, account.zones, account.known = account.zones, now, True
            if list(before) == list(now):
                continue
            near = nearest(subject)
            if account.thresholds:
                self._crossings.append((self.time, self.stamp, subject, *near))
            for zone in reversed(Zones):
                if now[zone] and not before[zone]:
                    # The sweep reports a stop a hair early, so perhaps at the sample before.
                    until = account.left[zone] + account.lag + (zone is Zones.STOP)
                    told = account.swept[zone] and self._previous < until
                    account.swept[zone] = False
                    if not told:
                        account.entries[zone] += 1
                        self.event(zone.name.lower(), subject, near=near)
                elif before[zone] and not now[zone]:
                    account.left[zone] = self.time
                    self.event(f"{zone.name.lower()}_end", subject, near=near)

    def see_sweep(self, sweep: SweepReport, instant: Instant) -> None:
        """Count what happened between the samples. Call it after `see_zones`."""
        for source, reason in sweep.restarts:
            self.event("restart", source, reason)
        for impact in sweep.breaches:
            self._passed(Zones.STOP, impact, impact.rule.stop_distance, instant)
        for impact in sweep.impacts:
            if impact.impact.body_a != impact.impact.body_b:
                if impact.rule.stop_distance >= 0:
                    self._passed(Zones.STOP, impact, 0.0, instant)
                self._passed(Zones.CONTACT, impact, 0.0, instant)

    def see_states(self, states: Mapping[str, State], counts: bool) -> None:
        """Blindness `counts` once there has been a complete sample."""
        for robot, state in states.items():
            if state.level is not self._levels.get(robot):
                self._levels[robot] = state.level
                self.event("state", robot, f"{state.level.name}: {state.reason}")
        unknown = [state.reason for state in states.values() if state.level is Level.UNKNOWN]
        self.unknown = "; ".join(dict.fromkeys(unknown))
        if bool(unknown and counts) != bool(self._blindness):
            self._blindness = self.unknown if counts else ""
            self.event("blind" if self._blindness else "blind_end", "", self._blindness)

    def see_cycle(
        self, report: Report, anatomy: Mapping[str, AnatomySettings], felt: Mapping[str, float]
    ) -> None:
        """Add to the time series. `felt` has the force on each robot, or NaN."""
        nearest, time = _nearest(report), self.time / SECOND
        for robot, force in felt.items():
            self.forces[robot].add(self.time, force)
        for name, entry in anatomy.items():
            account, pair = self.accounts[name], nearest.get(name)
            limits = entry.stop_distance, entry.slow_distance
            if not account.thresholds or account.thresholds[-1][1:] != limits:
                account.thresholds.append((time, *limits))
            account.distances.add(self.time, pair.near.distance if pair else math.nan)
            cells: tuple[str | float | None, ...] = (None,) * 5
            if pair is not None:
                near, owner = pair.near, pair.rule.owner_a
                level = self._levels[owner].name
                cells = near.body_a, near.distance, pair.clearance, level, felt.get(owner)
            self._series.waiting.append((time, self.stamp / SECOND, name, *cells))

    def flush(self) -> None:
        """Write the rows so far. No minimum among their samples may be left to find."""
        listed = {(row[0], *row[2:5]) for row in self._series.waiting}
        for time, stamp, name, link, distance in (*self._crossings, *self._minima.values()):
            if (key := (time / SECOND, name, link, distance)) not in listed:
                listed.add(key)
                self.accounts[name].distances.add(time, distance)
                self._series.waiting.append((key[0], stamp / SECOND, *key[1:], None, None, None))
        self._minima, self._crossings = {}, []
        self._series.flush()
        self._events.flush()

    def structure(self, name: str, entry: AnatomySettings) -> StructureResult:
        account = self.accounts[name]
        instant, near = account.closest or (None, None)
        figures = Figures(
            min_distance=near.distance if near else None,
            min_distance_stamp=instant.stamp / SECOND if instant else None,
            min_distance_link=near.body_a if near else None,
            time_below_slow=account.within[Zones.SLOW] / SECOND,
            time_below_stop=account.within[Zones.STOP] / SECOND,
            contacts=account.entries[Zones.CONTACT],
            stop_distance=entry.stop_distance,
            slow_distance=entry.slow_distance,
            guard=entry.guard,
        )
        time = instant.time / SECOND if instant else None
        return StructureResult(figures, time, account.distances.series(), account.thresholds)

    def _passed(self, zone: Zones, found: ImpactReport, distance: float, now: Instant) -> None:
        rule, impact = found.rule, found.impact
        subject = subject_of(rule.kind, rule.owner_a, rule.owner_b)
        account, ago = self.accounts[subject], min(max(self.stamp - found.stamp, 0), self.time)
        if account.zones[zone]:
            return
        if self.time - ago > account.left[zone] + account.lag:
            account.entries[zone] += 1
            account.swept[zone] = True
            near = impact.body_a, distance
            sure = impact.status is not Status.CUT_SHORT
            detail = "between two samples" if sure else "not ruled out between two samples"
            self.event(zone.name.lower(), subject, detail, near, ago)
        if account.swept[zone]:
            account.left[zone] = self.time
        if rule.kind is PairKind.ANATOMY and distance < account.least:
            where = impact.point, impact.point, impact.normal, impact.triangle_a, impact.triangle_b
            bound = Proximity(distance, *where, impact.body_a, subject, impact.status, 0.0)
            self.see_distance(Instant(self.time - ago, self.stamp - ago, now.bodies), bound)


def _nearest(report: Report) -> dict[str, PairReport]:
    """By subject."""
    found: dict[str, PairReport] = {}
    for pair in report.pairs:
        found.setdefault(subject_of(pair.rule.kind, pair.rule.owner_a, pair.rule.owner_b), pair)
    return found
