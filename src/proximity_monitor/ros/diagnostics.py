"""What every node's account of itself has: a log that does not flood, and /diagnostics."""

import re
import time
import traceback
from collections.abc import Iterable, Mapping, Sequence

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from proximity_monitor.ros.graph import Finding, Graph

_MOST_LINES = 50
"""Per second."""


class Diagnostics:
    """Call `message` once a second."""

    def __init__(self, node: Node) -> None:
        self.failure = ""
        """Of the second so far."""
        self._node = node
        self._name = node.get_fully_qualified_name()
        self._graph = Graph(node)
        self._findings: list[Finding] = []
        self._said: set[str] = set()
        self._since = time.monotonic()

    @property
    def seconds(self) -> float:
        """Since the last message."""
        return time.monotonic() - self._since

    def pace(self, times: Sequence[float]) -> dict[str, str]:
        """The values for the cycles since the last message, which took these seconds each."""
        return {
            "cycle rate (Hz)": f"{len(times) / self.seconds:.1f}",
            "mean cycle time (ms)": f"{1e3 * sum(times) / max(len(times), 1):.3f}",
            "longest cycle time (ms)": f"{1e3 * max(times, default=0.0):.3f}",
        }

    def failed(self, where: str) -> None:
        """The exception being handled was not expected."""
        self.failure = f"internal error in {where}"
        if self.is_new(self.failure):
            self._node.get_logger().error(f"{self.failure}:\n{traceback.format_exc()}")

    def is_new(self, line: str) -> bool:
        """A fault that repeats at 100 Hz, with other numbers each time, is logged once a second."""
        gist = re.sub(r"(?<![\w.])-?\d[\d.e+-]*", "", line)
        if gist in self._said or len(self._said) >= _MOST_LINES:
            return False
        self._said.add(gist)
        return True

    def status(
        self, part: str, level: bytes, text: str, values: Mapping[str, object]
    ) -> DiagnosticStatus:
        """That of one part of the node."""
        return DiagnosticStatus(
            level=level,
            name=f"{self._name}: {part}",
            message=text,
            hardware_id="proximity_monitor",
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )

    def message(self, statuses: Iterable[DiagnosticStatus]) -> DiagnosticArray:
        """`statuses`, and that of the node's topics. It starts the next second."""
        message = DiagnosticArray(status=[*statuses, self._of_topics()])
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._since, self.failure = time.monotonic(), ""
        self._said.clear()
        return message

    def _of_topics(self) -> DiagnosticStatus:
        last, self._findings = self._findings, self._graph.findings()
        level = DiagnosticStatus.OK
        for finding in sorted(self._findings):
            certain, text = finding
            level = DiagnosticStatus.ERROR if certain else DiagnosticStatus.WARN
            if finding not in last:
                self._node.get_logger().warning(text)
        text = "; ".join(text for _, text in self._findings)
        return self.status("topics", level, text or "no mismatch, and no second publisher", {})
