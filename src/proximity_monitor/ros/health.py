"""Tells people how a cycle and its sources are doing, in the log and on /diagnostics."""

from collections import Counter

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.node import Node

from proximity_monitor.monitor.reports import Report, SourceReport, SourceState
from proximity_monitor.monitor.statistics import CycleStatistics, summary
from proximity_monitor.ros.diagnostics import Diagnostics


class Health(Diagnostics):
    """Collects refusals, failures and cycle times between two calls of `diagnostics`."""

    def __init__(self, node: Node, rate: float) -> None:
        super().__init__(node)
        self._rate = rate
        self._updates: dict[str, int] = {}
        self._conditions: dict[str, tuple[SourceState, bool]] = {}
        self._refusals: Counter[str] = Counter()
        self._last_refusal: dict[str, str] = {}
        self._recently_refused: set[str] = set()
        self._times: list[float] = []
        self._statistics: list[CycleStatistics] = []

    def refused(self, source: str, message: str) -> None:
        """An update could not be used."""
        self._refusals[source] += 1
        self._last_refusal[source] = message
        self._recently_refused.add(source)
        if self.is_new(message):
            self._node.get_logger().error(message)

    def cycled(self, report: Report, seconds: float) -> None:
        """A cycle ended. Log each source whose condition changed."""
        self._times.append(seconds)
        self._statistics.append(report.statistics)
        for source in report.sources:
            condition = source.state, source.too_fast
            if self._conditions.get(source.name) == condition:
                continue
            line = f"{source.name}: {_condition(source)}"
            if not self.is_new(line):
                continue
            self._conditions[source.name] = condition
            if source.known and not source.too_fast:
                self._node.get_logger().info(line)
            else:
                self._node.get_logger().warning(line)

    def diagnostics(self, report: Report | None, device: str) -> DiagnosticArray:
        """The state of the node and of each source. `report` is None while not active."""
        times = self._times
        values = {
            **self.pace(times),
            "refused updates": sum(self._refusals.values()),
            **summary(self._statistics),
            "device": device,
        }
        level, text = DiagnosticStatus.OK, "running"
        if self.failure:
            level, text = DiagnosticStatus.ERROR, self.failure
        elif report is None:
            level, text = DiagnosticStatus.WARN, "not active"
        elif not report.valid:
            level, text = DiagnosticStatus.ERROR, f"unknown: {', '.join(report.unknown_sources)}"
        elif sum(times) * self._rate > len(times) or not times:
            level, text = DiagnosticStatus.WARN, f"not keeping its rate of {self._rate:g} Hz"
        sources = map(self._of_source, report.sources if report else ())
        message = self.message([self.status("cycle", level, text, values), *sources])
        self._times = []
        self._statistics.clear()
        self._recently_refused.clear()
        return message

    def _of_source(self, source: SourceReport) -> DiagnosticStatus:
        last_refusal = self._last_refusal.get(source.name, "")
        refusal = source.refusal or (last_refusal if source.name in self._recently_refused else "")
        level = DiagnosticStatus.WARN if refusal or source.too_fast else DiagnosticStatus.OK
        earlier, self._updates[source.name] = self._updates.get(source.name, 0), source.updates
        values = {
            "state": source.state.name,
            "rate (Hz)": f"{max(source.updates - earlier, 0) / self.seconds:.1f}",
            "age (s)": f"{source.age:.3f}",
            "speed (m/s)": f"{source.speed:.4f}",
            "refused updates": self._refusals[source.name],
            "last refusal": last_refusal,
        }
        text = "; ".join(filter(None, (_condition(source), refusal)))
        level = level if source.known else DiagnosticStatus.ERROR
        return self.status(f"source {source.name}", level, text, values)


def _condition(source: SourceReport) -> str:
    if not source.known:
        return f"{source.state.name.lower()}: {source.reason}"
    if source.too_fast:
        return f"moving at {source.speed:.3g} m/s, above its max_speed"
    return source.state.name.lower()
