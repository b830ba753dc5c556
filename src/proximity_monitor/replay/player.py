"""Plays a bag's messages into the live nodes' code, and looks at every sample that they make."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from proximity_monitor.config.settings import Settings
from proximity_monitor.monitor.haptic import HapticCycle
from proximity_monitor.monitor.inputs import Inputs
from proximity_monitor.monitor.pairing import Pair
from proximity_monitor.monitor.proximity import ProximityCycle
from proximity_monitor.monitor.reports import PairKind, Report, SweepReport
from proximity_monitor.monitor.stamps import SECOND
from proximity_monitor.monitor.statistics import CycleStatistics
from proximity_monitor.monitor.sweeper import Sweeper
from proximity_monitor.replay.ledger import Ledger
from proximity_monitor.replay.pacing import HEARTBEAT, Pacer, force_period, heartbeat
from proximity_monitor.replay.sampling import Step
from proximity_monitor.replay.survey import Gauge, Instant, Survey
from proximity_monitor.safety.guard import Guard, Verdict
from proximity_monitor.safety.state import Level, State

_MOST_WAITING_ROWS = 2000
_LONGEST_SWEEP = SECOND // 5
"""The inputs remember only so many samples."""
_SETTLING = SECOND
"""After a loop, the time that the streams have to come back before it counts as blindness."""


@dataclass(frozen=True)
class Cycled:
    """All that one cycle gave."""

    instant: Instant
    pairs: list[Pair]
    report: Report
    verdict: Verdict
    haptic: Report | None


class Watcher(Protocol):
    def see(self, cycled: Cycled) -> None: ...


class Player:
    """With `every_cycle`, both nodes' cycles run at every sample, needed or not."""

    def __init__(self, inputs: Inputs, ledger: Ledger, every_cycle: bool, length: int) -> None:
        """`length` is roughly the bag's, in nanoseconds."""
        self._length = length
        self.watchers: list[Watcher] = []
        self.on_sample: Callable[[int], None] = lambda stamp: None
        self.start_stamp: int | None = None
        self.was_complete = self.has_pairs = False
        self.first_complete = 0
        """The time of the first sample at which no robot was UNKNOWN."""
        self.gauge = Gauge(inputs.settings)
        self._inputs, self._ledger, self._every_cycle = inputs, ledger, every_cycle
        # The figures go by distance, and not by clearance.
        self._sweeper = Sweeper(inputs, live=False, certain=True)
        self._cycle = ProximityCycle(inputs, sweeper=self._sweeper)
        self._guard = Guard(inputs.settings)
        self._cycle.prepare()
        self._survey, self._pacer = self._surveyed([])
        self._last: Cycled | None = None
        self._outline: list[object] = []
        self._zones: list[list[bool]] | None = None
        self._states: dict[str, State] = {}
        self._due = self._swept = self._force_due = self._settled = 0
        self._previous = 0
        """The stamp of the sample before."""

    def play(self, steps: Iterable[Step]) -> None:
        for step in steps:
            if step is None:
                self._end_lap()
            else:
                self._sample(*step)
        self._end_lap()
        self._ledger.flush()

    def _sample(self, time: int, stamp: int) -> None:
        inputs, ledger = self._inputs, self._ledger
        self.start_stamp = self.start_stamp or stamp
        self._previous = ledger.stamp
        ledger.move_on(time, stamp)
        inputs.advance(stamp)
        self.on_sample(stamp)
        outline: list[object] = [inputs.settings]
        outline += [(s.report.state, bool(s.refusals), s.bodies) for s in inputs.sources]
        if outline != self._outline:
            self._outline = outline
            self._run_cycle(anew=True)
            return
        self._survey.move_on(time, stamp)
        stand = not self._every_cycle and self._pacer.levels_stand(
            self._states, inputs.settings.safety
        )
        if not stand or time >= self._due:
            self._run_cycle()
        elif (self._see_zones() or self._is_sweep_due()) and (sweep := self._sweep()):
            if sweep.breaches and any(s.level is not Level.STOP for s in self._states.values()):
                self._run_cycle(sweep=sweep)
            else:
                self._guard.see_sweep(stamp, sweep)
                ledger.see_sweep(sweep, self._survey.instant)
        if ledger.waiting_rows > _MOST_WAITING_ROWS:
            self._survey.finish()
            ledger.flush()

    def _see_zones(self) -> bool:
        """Say whether the motion up to this sample must be swept at once."""
        zones, dipped = self._pacer.zones()
        if changed := zones != self._zones:
            self._zones = zones
            by_subject = dict(zip(self._pacer.subjects, zones, strict=True))
            self._ledger.see_zones(by_subject, self._pacer.nearest)
        return changed or dipped

    def _is_sweep_due(self) -> bool:
        waited = self._ledger.time - self._swept
        return waited >= _LONGEST_SWEEP or (waited >= HEARTBEAT and not self._pacer.is_roomy)

    def _sweep(self) -> SweepReport | None:
        """More often than cycles may run, since a long stretch of motion is slow to search."""
        self._swept = self._ledger.time
        if not self._inputs.settings.continuous:
            return None
        return self._sweeper.sweep(self._ledger.stamp, self._pacer.floors(), (), CycleStatistics())

    def _end_lap(self) -> None:
        """The sweep has yet to see the motion since the last cycle."""
        if self._last is not None and self._last.instant is not self._survey.instant:
            self._run_cycle()
        self._survey.finish()
        self._last, self._outline, self._settled = None, [], self._ledger.time + _SETTLING

    def _surveyed(self, pairs: list[Pair]) -> tuple[Survey, Pacer]:
        survey = Survey(self.gauge, pairs, self._ledger.least, self._ledger.see_distance)
        return survey, Pacer(survey, self._inputs.sources, list(self._inputs.settings.movers))

    def _run_cycle(self, anew: bool = False, sweep: SweepReport | None = None) -> None:
        ledger, settings = self._ledger, self._inputs.settings
        report = (self._cycle.run if self._every_cycle else self._cycle.measure)(ledger.stamp)
        if anew:
            self._survey.finish()
            self._survey, self._pacer = self._surveyed(self._cycle.pairs)
            self._survey.move_on(ledger.time, ledger.stamp)
            self.has_pairs |= bool(self._survey.pairs)
            self._zones = None
            self._set_lags(settings)
        for pair in report.pairs:
            self._survey.take(pair.near)
        self._see_zones()
        report.sweep = report.sweep or sweep or self._sweep()
        verdict = self._judge(report, anew)
        if all(state.level is not Level.UNKNOWN for state in verdict.states.values()):
            self.first_complete = self.first_complete if self.was_complete else ledger.time
            self.was_complete, self._settled = True, 0
        self._states = verdict.states
        if report.sweep is not None:
            ledger.see_sweep(report.sweep, self._survey.instant)
        ledger.see_states(verdict.states, self.was_complete and ledger.time >= self._settled)
        self._due = ledger.time + heartbeat(report, self._length)
        haptic, felt = None, dict[str, float]()
        if self._every_cycle or ledger.time >= self._force_due:
            self._force_due = ledger.time + force_period(report, self._length)
            haptic, felt = self._feel(report)
        ledger.see_cycle(report, settings.anatomy, felt)
        self._last = Cycled(self._survey.instant, self._survey.pairs, report, verdict, haptic)
        for watcher in self.watchers:
            watcher.see(self._last)

    def _set_lags(self, settings: Settings) -> None:
        """The sweep is a sample behind, where two sources stream."""
        for name, source in self._inputs.structures.items():
            ages = settings.anatomy[name].timeout or source.motion()[0] is not None
            self._ledger.accounts[name].lag = SECOND // 10 if ages else 0

    def _judge(self, report: Report, anew: bool) -> Verdict:
        guard, settings = self._guard, self._inputs.settings
        if self._last is not None and self._last.report.stamp < self._previous:
            # The levels were shown to stand until then, which is when their hold must start.
            guard.see(replace(self._last.report, stamp=self._previous, sweep=None))
            guard.judge(self._previous)
        if anew:
            # Here no message from another node can be late.
            patient = settings.safety.model_copy(update={"timeout": math.inf})
            guard.settings = settings.model_copy(update={"safety": patient})
        guard.see(report)
        return guard.judge(report.stamp)

    @cached_property
    def _haptic(self) -> HapticCycle:
        """Its fields take time to build, and many recordings never touch anything."""
        return HapticCycle(self._inputs)

    def _feel(self, report: Report) -> tuple[Report | None, dict[str, float]]:
        """Also the size of the force on each robot: NaN where it is not known."""
        settings = self._inputs.settings
        touches = any(
            pair.rule.kind is PairKind.ANATOMY
            and settings.anatomy[pair.rule.owner_b].stiffness
            and pair.near.distance <= settings.anatomy[pair.rule.owner_b].margin
            for pair in report.pairs
        )
        haptic = self._haptic.run(report.stamp) if touches or self._every_cycle else None
        sources = (haptic or report).sources
        known = all(source.known for source in sources if source.guard)
        totals = {robot: np.full(3, 0.0 if known else math.nan) for robot in settings.movers}
        for pair in haptic.pairs if haptic else ():
            if pair.wrench is not None:
                totals[pair.rule.owner_a] += pair.wrench.force if pair.wrench.reliable else math.nan
        return haptic, {robot: float(np.linalg.norm(force)) for robot, force in totals.items()}
