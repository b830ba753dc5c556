"""What sets `distance_field_node` apart."""

import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleState, TransitionCallbackReturn
from std_msgs.msg import Header

from proximity_monitor.compute.opencl import describe_device
from proximity_monitor.config.settings import Settings
from proximity_monitor.monitor.cycle import Cycle
from proximity_monitor.monitor.haptic import HapticCycle
from proximity_monitor.monitor.inputs import Inputs
from proximity_monitor.monitor.outlook import warm_up_steps
from proximity_monitor.monitor.reports import Report
from proximity_monitor.msg import BodyForces, ContactModelArray, PenaltyWrenchArray
from proximity_monitor.ros import qos
from proximity_monitor.ros.markers import Painter
from proximity_monitor.ros.message_types import message_type
from proximity_monitor.ros.monitor_node import MonitorNode
from proximity_monitor.ros.pose_lane import Forecast, PoseLane
from proximity_monitor.ros.precedence import Precedence
from proximity_monitor.ros.subscriptions import Subscriptions
from proximity_monitor.volume.tissue import warm_up as warm_up_tissue
from proximity_monitor.warm_up import warm_up_wrenches
from proximity_monitor.wire import haptic_topics, haptics, topics
from proximity_monitor.wire.wrench_template import WrenchTemplate, warm_up_templates

_LOOK_AROUND = 0.25
"""Seconds between two looks at the state, and two deliveries of the poses while no cycle runs."""
_IDLE = 0.25
"""Seconds between two cycles whose results nobody hears. They keep /diagnostics true, and the time
that is saved goes to the distances."""


class DistanceFieldNode(MonitorNode):
    """Its cycle searches and prepares contacts, and its `PoseLane` answers each pose from them."""

    def __init__(self) -> None:
        super().__init__("distance_field_node", PenaltyWrenchArray, topics.WRENCHES)
        self._builder = ThreadPoolExecutor(max_workers=1, thread_name_prefix="field builder")
        self._alive = self.create_publisher(Header, topics.HAPTICS_ALIVE, qos.OUTPUT)
        self._models = self.create_publisher(
            ContactModelArray, haptic_topics.CONTACT_MODELS, qos.OUTPUT
        )
        self._forces: dict[str, Any] = {}
        self._lane: PoseLane | None = None
        self._precedence: Precedence | None = None
        self._idle_until = 0.0
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(_LOOK_AROUND, self._look_around, clock=steady)

    def load_kernels(self, settings: Settings) -> str:
        warm_up_wrenches(settings.device)
        warm_up_tissue()
        warm_up_steps()
        warm_up_templates()
        return describe_device(settings.device)

    def make_cycle(self, inputs: Inputs) -> Cycle:
        self._cycle = HapticCycle(inputs, self._builder)
        return self._cycle

    def subscribe(self, inputs: Inputs, on_failure: Callable[[str], None]) -> Subscriptions:
        self._on_failure = on_failure
        self._lane = PoseLane(self, inputs, on_failure, self._output, self._alive)
        if inputs.settings.force_outputs:
            self._precedence = Precedence(self, inputs.settings.safety.timeout)
            # A helper has no priority, and would be put aside while it had the interpreter.
            os.environ.setdefault("PROXIMITY_MONITOR_THREADS", "1")
        return self._lane

    def can_wait(self) -> bool:
        """A cycle takes the interpreter from the poses, so none runs that has nothing to add."""
        by_cycles = self._models, *self._forces.values()
        if self._lane is None or any(each.get_subscription_count() for each in by_cycles):
            return False
        if self._is_unheard():
            return time.monotonic() < self._idle_until
        return self._lane.is_supplied(bool(self._precedence and self._precedence.are_strained))

    def _is_unheard(self) -> bool:
        """With a force output it never is, so that a contact is followed before that is enabled."""
        readers = self._output.get_subscription_count() + self._markers.get_subscription_count()
        return not (readers or self._precedence)

    def remarks(self) -> dict[str, str]:
        if self._lane is None or self._precedence is None:
            return {}
        sparing = "; cycles are thinned out, since distances are slow"
        return {
            "priority": self._lane.priority.describe() + sparing * self._precedence.are_strained
        }

    def encode(self, report: Report) -> Any:
        """A `Forecast`, or the message itself for a report that no cycle made."""
        if not self._cycle.made(report):
            return self.encoder.wrenches(report)
        template = WrenchTemplate(report) if self._output.get_subscription_count() else None
        return Forecast(self._cycle.outlook(), template)

    def publish(self, output: Any) -> None:
        if self._lane is not None and isinstance(output, Forecast):
            self._lane.offer(output)
        elif self._lane is not None:
            self._lane.withdraw(output, output.sources[0].reason)

    def publish_more(self, report: Report) -> None:
        self._idle_until = time.monotonic() + _IDLE
        try:
            if self._models.get_subscription_count():
                models = self._cycle.contact_models(report)
                self._models.publish(haptics.contact_models(message_type, report, models))
            for name, entry in self._cycle.inputs.settings.anatomy.items():
                if entry.topic is not None:
                    self._publish_forces(name, entry.topic, report)
        except Exception:
            self._on_failure("the contact models or the forces on a structure")

    def _publish_forces(self, name: str, topic: str, report: Report) -> None:
        if name not in self._forces:
            where = haptic_topics.forces_topic(topic)
            self._forces[name] = self.create_publisher(BodyForces, where, qos.OUTPUT)
        if self._forces[name].get_subscription_count():
            found = self._cycle.body_forces(name, report)
            self._forces[name].publish(haptics.body_forces(message_type, report.stamp, found))

    def paint(self, painter: Painter, report: Report) -> bytes:
        return painter.forces(report)

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        """The next configuration may name other topics."""
        if self._precedence is not None:
            self._precedence.destroy()
        self._lane = self._precedence = None
        while self._forces:
            self.destroy_publisher(self._forces.popitem()[1])
        return super().on_cleanup(state)

    def destroy_node(self) -> None:
        self._builder.shutdown(cancel_futures=True)
        super().destroy_node()

    def _look_around(self) -> None:
        if self._lane is None:
            return
        if self._precedence is not None:
            self._precedence.look()
            self._lane.priority.gives_way = self._precedence.are_late
        # A registration on /tf is sent once, and must not be pushed out by what follows it.
        if self.active_cycle is None:
            self._lane.drain()
