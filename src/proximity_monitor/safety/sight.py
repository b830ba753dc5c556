"""Decides whether the reports are enough to judge a robot by, and names what is lacking."""

import math
from collections.abc import Mapping

from proximity_monitor.config.settings import Settings
from proximity_monitor.monitor.reports import PairReport, Report, SourceReport, SweepReport
from proximity_monitor.monitor.stamps import CLOCK_TOLERANCE, SECOND, age_fault
from proximity_monitor.results import Status

NBODY = "nbody_node"

Faults = dict[str, str]
"""What is not known, by its name, with the cause."""


class Sight:
    """The newest report, and whether any sweep before it was lost."""

    def __init__(self) -> None:
        self.report: Report | None = None
        self._swept: int | None = None
        self._lost = False
        self._differing_since: int | None = None

    def see_sweep(self, stamp: int, sweep: SweepReport) -> None:
        """A node that has started again, or whose clock went back, begins a new chain."""
        if self._swept is not None and self._swept < sweep.swept_from < stamp:
            self._lost = True
        self._swept = stamp

    def node_fault(self, settings: Settings, thresholds: Mapping[str, float], now: int) -> str:
        """Why nothing that `nbody_node` has said can be used, or "". Tells of a lost sweep once."""
        report, timeout = self.report, settings.safety.timeout
        lost, self._lost = self._lost, False
        if report is None:
            return "no distances have arrived from it"
        if fault := age_fault(report.stamp, now, timeout):
            return f"its distances are {fault}"
        if report.frame != settings.world_frame:
            return f"its world_frame is {report.frame!r}, not {settings.world_frame!r}"
        if settings.continuous:
            if self._swept is None:
                return "no sweep has arrived from it"
            if fault := age_fault(self._swept, now, timeout):
                return f"its sweep is {fault}"
            if lost:
                return "one of its sweeps was lost"
        if report.thresholds == thresholds:
            self._differing_since = None
        elif self._differing_since is None or self._differing_since > now + CLOCK_TOLERANCE:
            self._differing_since = now
        elif now - self._differing_since > timeout * SECOND:
            return "it has not followed the change of thresholds; see its log"
        return ""


def source_faults(settings: Settings, report: Report) -> Faults:
    """Each guarded source that is not known."""
    reported = {source.name: source for source in report.sources}
    faults = {}
    for name in (*settings.robots, *settings.tools, *settings.anatomy):
        if name not in reported and (name not in settings.anatomy or settings.anatomy[name].guard):
            faults[name] = f"{NBODY} does not monitor it"
    for source in report.sources:
        if source.guard and (fault := _source_fault(settings, source)):
            faults[source.name] = fault
    return faults


def _source_fault(settings: Settings, source: SourceReport) -> str:
    if not source.known:
        return "; ".join(filter(None, (source.reason or "it is not known", source.refusal)))
    structure = settings.anatomy.get(source.name)
    # Its last good mesh is out of date, and no timeout would ever say so.
    never_ages = source.name in settings.tools or (structure and not structure.timeout)
    return source.refusal.removeprefix(f"{source.name}: ") if never_ages else ""


def pair_fault(pair: PairReport) -> str:
    """Why a pair gives no clearance, or none with a direction, or ""."""
    near = pair.near
    if near.status is Status.UNKNOWN or math.isnan(
        near.distance + pair.clearance + pair.drift + pair.drift_rate
    ):
        return f"its distance to {near.body_a} is not known"
    if not math.isfinite(near.normal.sum()) and not pair.clearance > pair.rule.slow_distance:
        return f"its direction from {near.body_a} is not known"
    return ""


def concerns(settings: Settings, robot: str, source: str) -> bool:
    """Whether a robot's state depends on a source. It does unless all their pairs are left out."""
    tool = settings.tools.get(source)
    owner = tool.attached_to.partition("/")[0] if tool and tool.attached_to else source
    if owner == robot:
        return True
    structure = settings.anatomy.get(source)
    if structure is not None and robot in settings.tools and structure.ignores(robot):
        return False
    allowed = settings.allowed_collisions
    return not any(
        robot in allowed.get(name, ()) or name in allowed.get(robot, ()) for name in (source, owner)
    )
