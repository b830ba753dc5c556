"""Publishes each verdict of `safety_node`: states, constraints and speed scales."""

from typing import Any

from rclpy.node import Node

from proximity_monitor.config.settings import Settings
from proximity_monitor.errors import naming
from proximity_monitor.msg import ConstraintArray, SafetyState
from proximity_monitor.ros import qos
from proximity_monitor.ros.message_types import control_message, message_type
from proximity_monitor.safety.guard import Verdict
from proximity_monitor.wire import topics
from proximity_monitor.wire.safety import constraint_array, state_message


class Verdicts:
    def __init__(self, node: Node, settings: Settings) -> None:
        profile = qos.state(settings.rate)
        self._worst = node.create_publisher(SafetyState, topics.STATE, profile)
        self._states = {
            name: node.create_publisher(SafetyState, topics.state_topic(name), profile)
            for name in settings.movers
        }
        self._constraints = node.create_publisher(ConstraintArray, topics.CONSTRAINTS, profile)
        self._scales: dict[str, Any] = {}
        for name, robot in settings.robots.items():
            if (topic := robot.speed_scaling_topic) is not None:
                with naming(f"robots.{name}.speed_scaling_topic"):
                    kind = control_message("SpeedScalingFactor")
                self._scales[name] = node.create_publisher(kind, topic, qos.SPEED_SCALING)

    def publish(self, verdict: Verdict) -> None:
        """The states go first."""
        header, worst = (verdict.stamp, verdict.settings.world_frame), verdict.worst
        of_worst = state_message(message_type, worst, *header)
        self._worst.publish(of_worst)
        for name, state in verdict.states.items():
            message = of_worst if state is worst else state_message(message_type, state, *header)
            self._states[name].publish(message)
        for name, publisher in self._scales.items():
            publisher.publish(publisher.msg_type(factor=float(verdict.states[name].speed_scale)))
        if self._constraints.get_subscription_count():
            self._constraints.publish(constraint_array(message_type, verdict))

    def flush(self) -> None:
        """A last message would be lost if it had to be sent again after the process had gone."""
        for publisher in (self._worst, *self._states.values(), *self._scales.values()):
            publisher.wait_for_all_acked(qos.LAST_WORD)
        self._constraints.wait_for_all_acked(qos.LAST_WORD)
