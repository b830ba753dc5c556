"""Tells people what `safety_node` has decided, in the log and on /diagnostics."""

from collections.abc import Mapping

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.node import Node

from proximity_monitor.monitor.stamps import SECOND
from proximity_monitor.ros.diagnostics import Diagnostics
from proximity_monitor.safety.guard import Verdict
from proximity_monitor.safety.state import Level, State


class GuardHealth(Diagnostics):
    """Collects verdicts and cycle times between two calls of `diagnostics`."""

    def __init__(self, node: Node, rate: float) -> None:
        super().__init__(node)
        self._rate = rate
        self._times: list[float] = []
        self._latencies: list[float] = []
        self._states: dict[str, State] = {}
        self._logged: dict[str, tuple[Level, tuple[str, ...]]] = {}
        self._refusal = ""

    def refused(self, source: str, message: str) -> None:
        """A message could not be used."""
        self._refusal = message
        if self.is_new(message):
            self._node.get_logger().error(message)

    def log(self, verdict: Verdict) -> None:
        """Each robot whose level has changed, or what it lacks."""
        for robot, state in verdict.states.items():
            condition = state.level, state.unknown_sources
            if self._logged.get(robot) == condition:
                continue
            if self.is_new(line := f"{robot} is {state.level.name}: {state.reason}"):
                self._logged[robot] = condition
                if state.level in (Level.CLEAR, Level.SLOW):
                    self._node.get_logger().info(line)
                else:
                    self._node.get_logger().warning(line)

    def cycled(self, verdict: Verdict, seconds: float) -> None:
        """A verdict has been published."""
        self._times.append(seconds)
        for robot, state in verdict.states.items():
            last = self._states.get(robot)
            if state.robot_stamp and (last is None or last.robot_stamp != state.robot_stamp):
                self._latencies.append((verdict.stamp - state.robot_stamp) / SECOND + seconds)
        self._states = verdict.states

    def diagnostics(self, parts: Mapping[str, tuple[bool, str]]) -> DiagnosticArray:
        """`parts` says of each other part of the node whether it is well, and how it is."""
        times, latencies, rate = self._times, self._latencies, len(self._times) / self.seconds
        values = {
            **self.pace(times),
            "mean latency (ms)": f"{1e3 * sum(latencies) / len(latencies):.3f}"
            if latencies
            else "",
            "longest latency (ms)": f"{1e3 * max(latencies):.3f}" if latencies else "",
        }
        level, text = DiagnosticStatus.OK, "running"
        if self.failure or self._refusal:
            level, text = DiagnosticStatus.ERROR, self.failure or self._refusal
        elif rate < 0.9 * self._rate:
            level, text = DiagnosticStatus.WARN, f"not keeping its rate of {self._rate:g} Hz"
        statuses = [self.status("cycle", level, text, values)]
        statuses += map(self._of_state, self._states.values())
        for part, (is_well, text) in parts.items():
            level = DiagnosticStatus.OK if is_well else DiagnosticStatus.WARN
            statuses.append(self.status(part, level, text, {}))
        self._times, self._latencies, self._refusal = [], [], ""
        return self.message(statuses)

    def _of_state(self, state: State) -> DiagnosticStatus:
        worries = {Level.STOP: DiagnosticStatus.WARN, Level.UNKNOWN: DiagnosticStatus.ERROR}
        level = worries.get(state.level, DiagnosticStatus.OK)
        values = {"level": state.level.name, "speed scale": f"{state.speed_scale:.3f}"}
        return self.status(f"state {state.robot}", level, state.reason, values)
