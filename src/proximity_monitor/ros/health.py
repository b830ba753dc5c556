"""Tells people how a node is doing: in its log at once, and on /diagnostics once a second."""

import re
import time
import traceback
from collections import Counter
from collections.abc import Mapping

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from proximity_monitor.monitor.reports import Report, SourceReport, SourceState
from proximity_monitor.monitor.statistics import CycleStatistics, summary

_MOST_LINES = 50
"""Per second."""


class Health:
    """Collects refusals, failures and cycle times between two calls of `diagnostics`."""

    def __init__(self, node: Node, rate: float) -> None:
        self._node = node
        self._name = node.get_fully_qualified_name()
        self._rate = rate
        self._said: set[str] = set()
        self._conditions: dict[str, tuple[SourceState, bool]] = {}
        self._refusals: Counter[str] = Counter()
        self._last_refusal: dict[str, str] = {}
        self._recently_refused: set[str] = set()
        self._failure = ""
        self._times: list[float] = []
        self._statistics: list[CycleStatistics] = []
        self._since = time.monotonic()

    def refused(self, source: str, message: str) -> None:
        """An update could not be used."""
        self._refusals[source] += 1
        self._last_refusal[source] = message
        self._recently_refused.add(source)
        if self._is_new(message):
            self._node.get_logger().error(message)

    def failed(self, where: str) -> None:
        """The exception being handled was not expected."""
        self._failure = f"internal error in {where}"
        if self._is_new(self._failure):
            self._node.get_logger().error(f"{self._failure}:\n{traceback.format_exc()}")

    def cycled(self, report: Report, seconds: float) -> None:
        """A cycle ended. Log each source whose condition changed."""
        self._times.append(seconds)
        self._statistics.append(report.statistics)
        for source in report.sources:
            condition = source.state, source.too_fast
            if self._conditions.get(source.name) == condition:
                continue
            line = f"{source.name}: {_condition(source)}"
            if not self._is_new(line):
                continue
            self._conditions[source.name] = condition
            if source.known and not source.too_fast:
                self._node.get_logger().info(line)
            else:
                self._node.get_logger().warning(line)

    def diagnostics(self, report: Report | None, device: str) -> DiagnosticArray:
        """The state of the node and of each source. `report` is None while not active."""
        now = time.monotonic()
        times, rate = self._times, len(self._times) / (now - self._since)
        values = {
            "cycle rate (Hz)": f"{rate:.1f}",
            "mean cycle time (ms)": f"{1e3 * sum(times) / max(len(times), 1):.3f}",
            "longest cycle time (ms)": f"{1e3 * max(times, default=0.0):.3f}",
            "refused updates": sum(self._refusals.values()),
            **summary(self._statistics),
            "device": device,
        }
        level, text = DiagnosticStatus.OK, "running"
        if self._failure:
            level, text = DiagnosticStatus.ERROR, self._failure
        elif report is None:
            level, text = DiagnosticStatus.WARN, "not active"
        elif not report.valid:
            level, text = DiagnosticStatus.ERROR, f"unknown: {', '.join(report.unknown_sources)}"
        elif sum(times) * self._rate > len(times) or not times:
            level, text = DiagnosticStatus.WARN, f"not keeping its rate of {self._rate:g} Hz"
        message = DiagnosticArray()
        message.header.stamp = self._node.get_clock().now().to_msg()
        message.status = [
            self._status("cycle", level, text, values),
            *map(self._of_source, report.sources if report else ()),
        ]
        self._times, self._since, self._failure = [], now, ""
        self._statistics.clear()
        self._said.clear()
        self._recently_refused.clear()
        return message

    def _of_source(self, source: SourceReport) -> DiagnosticStatus:
        last_refusal = self._last_refusal.get(source.name, "")
        refusal = source.refusal or (last_refusal if source.name in self._recently_refused else "")
        level = DiagnosticStatus.WARN if refusal or source.too_fast else DiagnosticStatus.OK
        values = {
            "state": source.state.name,
            "age (s)": f"{source.age:.3f}",
            "speed (m/s)": f"{source.speed:.4f}",
            "refused updates": self._refusals[source.name],
            "last refusal": last_refusal,
        }
        text = "; ".join(filter(None, (_condition(source), refusal)))
        level = level if source.known else DiagnosticStatus.ERROR
        return self._status(f"source {source.name}", level, text, values)

    def _status(
        self, part: str, level: bytes, text: str, values: Mapping[str, object]
    ) -> DiagnosticStatus:
        return DiagnosticStatus(
            level=level,
            name=f"{self._name}: {part}",
            message=text,
            hardware_id="proximity_monitor",
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )

    def _is_new(self, line: str) -> bool:
        """A fault that repeats at 100 Hz, with other numbers each time, is logged once a second."""
        gist = re.sub(r"(?<![\w.])-?\d[\d.e+-]*", "", line)
        if gist in self._said or len(self._said) >= _MOST_LINES:
            return False
        self._said.add(gist)
        return True


def _condition(source: SourceReport) -> str:
    if not source.known:
        return f"{source.state.name.lower()}: {source.reason}"
    if source.too_fast:
        return f"moving at {source.speed:.3g} m/s, above its max_speed"
    return source.state.name.lower()
