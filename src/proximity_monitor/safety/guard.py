"""Judges every robot from the newest report: `safety_node` and replay both run this."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from proximity_monitor.config.settings import Settings
from proximity_monitor.monitor.reports import Report, SweepReport
from proximity_monitor.monitor.stamps import SECOND
from proximity_monitor.safety.damper import Row, rows_of
from proximity_monitor.safety.levels import Levels, speed_scale
from proximity_monitor.safety.sight import NBODY, Faults, Sight, concerns, pair_fault, source_faults
from proximity_monitor.safety.standing import is_held
from proximity_monitor.safety.state import Level, Limit, State
from proximity_monitor.safety.unlisted import Unlisted, unlisted


@dataclass
class Verdict:
    """One cycle of the guard."""

    stamp: int
    settings: Settings
    report: Report | None
    states: dict[str, State] = field(default_factory=dict)
    limits: dict[str, list[Limit]] = field(default_factory=dict)
    """By robot, for those that are not UNKNOWN; and so are the next two."""
    unlisted: dict[str, list[Unlisted]] = field(default_factory=dict)
    halted: set[str] = field(default_factory=set)
    """Those in STOP only for what is past: a latch, or a sweep. Any other must be able to leave."""

    @property
    def age(self) -> float:
        """Of the report, in seconds."""
        return max(self.stamp - self.report.stamp, 0) / SECOND if self.report else 0.0

    @property
    def worst(self) -> State:
        nobody = State("", Level.UNKNOWN, 0.0, "the configuration has no robot or tool")
        return max(self.states.values(), key=lambda state: state.badness, default=nobody)

    def speed_limit(self, robot: str, travelled: float | None = None) -> float:
        """The fastest that a robot may go, and not come to what has no row for being too far.

        It has `travelled` so far since the report; unless told, as far as it can.
        """
        if robot not in self.unlisted:
            return 0.0
        max_speed = self.settings.movers[robot].max_speed
        travelled = max_speed * self.age if travelled is None else travelled
        limits = [
            other.allowed_speed(self.settings.safety, max_speed, self.age, travelled)
            for other in self.unlisted[robot]
        ]
        return min(limits, default=math.inf)

    @cached_property
    def rows(self) -> list[Row]:
        """The one with the least room to spare first."""
        safety = self.settings.safety
        rows = [
            row
            for robot, limits in self.limits.items()
            for limit in limits
            for row in rows_of(safety, robot, limit, robot in self.halted)
        ]
        return sorted(rows, key=lambda row: row.clearance - row.pair.rule.stop_distance)


class Guard:
    """`see` each report, then `judge` at any time. Times are in nanoseconds.

    Its owner replaces `settings` when a structure is added or a threshold changes.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.thresholds: Mapping[str, float] | None = None
        """The changes that reports must have followed. None takes them as they come."""
        self._sight, self._levels = Sight(), Levels()
        self._breaches: dict[str, tuple[Limit, int | None]] = {}
        """By robot: its last, and when that was first shown, which is not while it is UNKNOWN."""
        self._latches: dict[str, State] = {}
        """By robot, the state in which it stopped."""
        self._causes: dict[str, str] = {}
        """By robot, why it would be in STOP or UNKNOWN even with no latch."""

    def see(self, report: Report) -> None:
        """The newest distances, and their sweep if it comes with them."""
        self._sight.report = report
        if report.sweep is not None:
            self.see_sweep(report.stamp, report.sweep)

    def see_sweep(self, stamp: int, sweep: SweepReport) -> None:
        """Every sweep must be seen, in order."""
        self._sight.see_sweep(stamp, sweep)
        for breach in sweep.breaches:
            rule, bodies = breach.rule, (breach.impact.body_a, breach.impact.body_b)
            for robot in {rule.owner_a, rule.owner_b}.intersection(self.settings.movers):
                spent = breach.margin - rule.stop_distance
                limit = Limit(*bodies, rule, Level.STOP, breach.margin, uncertainty=spent)
                self._breaches[robot] = limit, None

    @property
    def latched(self) -> dict[str, str]:
        """Each robot that is held in STOP until `reset`, and why it stopped."""
        return {robot: state.reason for robot, state in self._latches.items()}

    def latch(self, robot: str, reason: str) -> None:
        """Hold a robot in STOP until `reset`."""
        self._latches[robot] = State(robot, Level.STOP, 0.0, reason)

    def reset(self) -> dict[str, str]:
        """Release each latch whose cause has ended. Returns the others, with their causes."""
        self._latches = {name: s for name, s in self._latches.items() if name in self._causes}
        return {name: self._causes[name] for name in self._latches}

    def judge(self, now: int, faults: Mapping[str, str] | None = None) -> Verdict:
        """`faults` names whatever else is not known, such as the clock, with the cause."""
        settings, report = self.settings, self._sight.report
        wanted = report.thresholds if self.thresholds is None and report else self.thresholds
        common = dict(faults or {})
        if fault := self._sight.node_fault(settings, wanted or {}, now):
            common[NBODY], report = fault, None
        verdict = Verdict(now, settings, report)
        guarded = [pair for pair in report.pairs if pair.rule.guard] if report else []
        limits = self._levels.limits(settings.safety, guarded, verdict.age, now)
        sources = source_faults(settings, report) if report else {}
        for robot in settings.movers:
            own = [limit for limit in limits if limit.involves(robot)]
            unknown = common | {n: f for n, f in sources.items() if concerns(settings, robot, n)}
            for limit in own:
                if limit.pair is not None and (fault := pair_fault(limit.pair)):
                    unknown[limit.rule.owner_b] = fault
            state = self._state(verdict, robot, own, unknown)
            verdict.states[robot] = replace(state, max_speed=settings.movers[robot].max_speed)
        return verdict

    def _state(self, verdict: Verdict, robot: str, limits: list[Limit], unknown: Faults) -> State:
        state = _by_distance(verdict.settings, robot, limits)
        breach = self._breach(robot, verdict.stamp, blind=bool(unknown))
        if breach is not None and state.level is not Level.STOP:
            reason = f"{breach.body_a} passed within the stop_distance of {breach.body_b}"
            state = State(robot, Level.STOP, 0.0, reason, limit=breach)
            verdict.halted.add(robot)
        self._causes.pop(robot, None)
        if state.level is Level.STOP:
            self._causes[robot] = state.reason
            if self.settings.safety.latch:
                self._latches.setdefault(robot, state)
        latch = self._latches.get(robot)
        if unknown or (report := verdict.report) is None:
            reason = "; ".join(f"{name}: {cause}" for name, cause in unknown.items())
            self._causes[robot] = reason
            return State(robot, Level.UNKNOWN, 0.0, reason, tuple(unknown), latch is not None)
        verdict.limits[robot] = limits
        verdict.unlisted[robot] = unlisted(verdict.settings, report, robot)
        if latch is not None and state.level is not Level.STOP:
            state = replace(latch, reason=f"latched until reset: {latch.reason}")
            verdict.halted.add(robot)
        stamp = next((source.stamp for source in report.sources if source.name == robot), 0)
        return replace(_by_age(verdict, state), latched=latch is not None, robot_stamp=stamp)

    def _breach(self, robot: str, now: int, blind: bool) -> Limit | None:
        """The last, for as long as it holds the robot in STOP."""
        if robot not in self._breaches:
            return None
        breach, shown = self._breaches[robot]
        if shown is None:
            self._breaches[robot] = breach, None if blind else now
        elif not is_held(self.settings.safety, shown, now):
            del self._breaches[robot]
            return None
        return breach


def _by_distance(settings: Settings, robot: str, limits: list[Limit]) -> State:
    if not limits:
        return State(robot, Level.CLEAR, 1.0, "nothing that it is guarded against is near")
    max_speed = settings.movers[robot].max_speed
    scale, limit = min(
        ((speed_scale(settings.safety, limit, max_speed), limit) for limit in limits),
        key=lambda each: (-each[1].level, each[0], each[1].spare),
    )
    reason = f"{limit.body_a} has {1e3 * limit.clearance:.1f} mm of clearance to {limit.body_b}"
    if limit.level is not Level.CLEAR:
        key = "stop_distance" if limit.level is Level.STOP else "slow_distance"
        edge = getattr(limit.rule, key)
        where = "within" if limit.pair and limit.clearance <= edge else "and is only just leaving"
        reason += f", {where} the {key} of {1e3 * edge:g} mm"
    return State(robot, limit.level, scale, reason, limit=limit)


def _by_age(verdict: Verdict, state: State) -> State:
    """While no new report comes, what the last one left out as far may be coming near."""
    max_speed, age = verdict.settings.movers[state.robot].max_speed, verdict.age
    for other in verdict.unlisted[state.robot]:
        allowed = other.allowed_speed(verdict.settings.safety, max_speed, age, max_speed * age)
        if not other.bounded and allowed < state.speed_scale * max_speed:
            reason = f"its distances are {age:.3g} s old, so {other.name} may have come near"
            state = replace(state, level=Level.SLOW, speed_scale=allowed / max_speed, reason=reason)
    return state
