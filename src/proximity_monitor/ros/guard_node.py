"""What `safety_node` does in each cycle. It holds no geometry, so nothing in it is slow."""

import time
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from proximity_monitor.monitor.stamps import nanoseconds
from proximity_monitor.msg import ImpactArray, ProximityArray
from proximity_monitor.ros import qos
from proximity_monitor.ros.commands import filtered_commands
from proximity_monitor.ros.force_outputs import ForceOutputs
from proximity_monitor.ros.guard_health import GuardHealth
from proximity_monitor.ros.guard_settings import GuardSettings
from proximity_monitor.ros.latches import KeptLatches
from proximity_monitor.ros.reading import NodeTime, read_all
from proximity_monitor.ros.verdicts import Verdicts
from proximity_monitor.safety.guard import Guard, Verdict
from proximity_monitor.safety.state import Level, State
from proximity_monitor.safety.watches import Watches
from proximity_monitor.wire import topics
from proximity_monitor.wire.reports import report_of, sweep_of

NAME = "safety_node"


class SafetyNode(Node):
    """It has no lifecycle: there is no state in which it may be silent.

    Time is cut into slots of one period, each with one message on every output. That goes out as
    soon as new distances come, or else at the slot's end. A turn for the worse is sent at once.
    Distances that come late in a slot which has had its message begin the next one.
    """

    configuring = False

    def __init__(self) -> None:
        super().__init__(NAME, automatically_declare_parameters_from_overrides=True)
        self._now = NodeTime(self)
        self._settings = GuardSettings(self, NAME)
        settings = self._settings.current
        self._guard = Guard(settings)
        self._health = GuardHealth(self, settings.rate)
        self._settings.serve(self._guard, self._health.refused)
        self._latches = KeptLatches(self, self._guard)
        wanted = self.get_parameter("haptics").value or bool(settings.force_outputs)
        self._watches = Watches(settings.safety.timeout, needs_haptics=wanted)
        self._verdicts = Verdicts(self, settings)
        self._commands = filtered_commands(self, settings, self._judge)
        self._forces = ForceOutputs(self, settings)
        self._diagnostics = self.create_publisher(
            DiagnosticArray, topics.DIAGNOSTICS, qos.DIAGNOSTICS
        )
        subscribe_raw = partial(self.create_subscription, raw=True)
        self._inputs = [
            subscribe_raw(ImpactArray, topics.IMPACTS, self._hear_sweep, qos.IMPACTS),
            self.create_subscription(Header, topics.HAPTICS_ALIVE, self._hear_haptics, qos.OUTPUT),
            subscribe_raw(ProximityArray, topics.PAIRS, self._hear_pairs, qos.OUTPUT),
        ]
        self.create_service(Trigger, topics.RESET, self._reset)
        self._sent = self._reading = False
        self._levels: dict[str, Level] = {}

    def start(self) -> bool:
        """On the steady clock, so that it is heard from while simulated time stands still."""
        steady, rate = Clock(clock_type=ClockType.STEADY_TIME), self._guard.settings.rate
        self._slots = self.create_timer(1 / rate, self._end_slot, clock=steady)
        self.create_timer(1.0, self._diagnose, clock=steady)
        self.get_logger().info(f"active at {rate:g} Hz")
        self._publish(self._verdict())
        return True

    def finish(self) -> None:
        """Subscribers keep the last message, which must not be one that lets a robot move."""
        self._publish(self._guard.judge(self._now(), {NAME: "it is shutting down"}))
        self._forces.close()
        self._verdicts.flush()
        for commands in self._commands:
            commands.flush()
        self._settings.close()

    def _hear_pairs(self, data: bytes) -> None:
        try:
            report = report_of(data)
        except ValueError as error:
            self._health.refused(topics.PAIRS, f"refused a message on {topics.PAIRS}: {error}")
            return
        self._settings.adopt(report.thresholds)
        self._guard.see(report)
        if self._reading:
            return
        if self._sent and self._slots.time_until_next_call() < self._slots.timer_period_ns / 2:
            # The slots are out of step with the distances, which would each wait for a whole one.
            self._slots.reset()
            self._sent = False
        self._cycle(due=not self._sent)

    def _hear_sweep(self, data: bytes) -> None:
        try:
            stamp, sweep = sweep_of(data)
        except ValueError as error:
            self._health.refused(topics.IMPACTS, f"refused a message on {topics.IMPACTS}: {error}")
            return
        self._guard.see_sweep(stamp, sweep)
        if sweep.breaches and not self._reading:
            self._cycle(due=False)

    def _hear_haptics(self, message: Any) -> None:
        self._watches.hear_haptics(nanoseconds(message.stamp))

    def _end_slot(self) -> None:
        if not self._sent:
            self._cycle(due=True)
        self._sent = False

    def _cycle(self, due: bool) -> None:
        started = time.perf_counter()
        verdict = self._verdict()
        if due or self._is_worse(verdict):
            self._publish(verdict)
            self._sent = self._sent or due
            self._health.cycled(verdict, time.perf_counter() - started)

    def _judge(self) -> Verdict:
        """For a command that has just arrived."""
        verdict = self._verdict()
        if self._is_worse(verdict):
            self._publish(verdict)
        return verdict

    def _verdict(self) -> Verdict:
        try:
            # After a stall of this process, what waits must count before anything is timed out.
            self._reading = True
            for subscription in self._inputs:
                read_all(subscription)
            now = self._now()
            return self._guard.judge(now, self._watches.faults(now, time.monotonic()))
        except Exception:
            self._health.failed("a cycle")
            return self._blind()
        finally:
            self._reading = False

    def _blind(self) -> Verdict:
        settings, reason = self._guard.settings, f"{NAME}: the cycle failed; see its log"
        states = {
            name: State(name, Level.UNKNOWN, 0.0, reason, (NAME,)) for name in settings.movers
        }
        return Verdict(self._now(), settings, None, states)

    def _is_worse(self, verdict: Verdict) -> bool:
        return any(
            state.level.severity > self._levels.get(name, Level.CLEAR).severity
            for name, state in verdict.states.items()
        )

    def _publish(self, verdict: Verdict) -> None:
        self._levels = {name: state.level for name, state in verdict.states.items()}
        self._verdicts.publish(verdict)
        for commands in self._commands:
            commands.publish(verdict)
        unknown = [state for state in verdict.states.values() if state.level is Level.UNKNOWN]
        self._forces.set_faults({state.robot: state.reason for state in unknown})
        self._latches.keep()
        self._health.log(verdict)

    def _reset(self, request: Any, response: Any) -> Any:
        latched = set(self._guard.latched)
        self._verdict()
        remaining = self._guard.reset()
        response.success = not remaining
        released = ", ".join(sorted(latched.difference(remaining)))
        said = [f"released {released}"] if released else []
        said += [f"{robot} stays latched: {cause}" for robot, cause in remaining.items()]
        response.message = "; ".join(said) or "nothing was latched"
        self.get_logger().info(f"reset: {response.message}")
        return response

    def _diagnose(self) -> None:
        parts = {f"command {each.robot}": each.status() for each in self._commands}
        parts |= {f"force {name}": status for name, status in self._forces.statuses().items()}
        if priority := self._forces.priority():
            parts["priority"] = True, priority
        warnings = self._settings.warnings
        parts["thresholds"] = not warnings, "; ".join(warnings) or "each leaves room to brake"
        self._diagnostics.publish(self._health.diagnostics(parts))
