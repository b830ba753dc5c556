"""A controller's end of `safety_node`, for the demo and the benchmark."""

import time
from collections.abc import Callable, Sequence
from typing import Any

from geometry_msgs.msg import TwistStamped
from rclpy.qos import QoSProfile

from proximity_monitor.msg import PenaltyWrenchArray, SafetyState
from proximity_monitor.ros import qos
from proximity_monitor.ros.express import Express, Tap
from proximity_monitor.ros.peer import Peer
from proximity_monitor.wire import commands, topics

JOINTS, WANTED, ALLOWED = "joint_states", "wanted", "allowed"


class Operator(Peer):
    """Listens on a thread of its own, which calls `on_state(message, time of arrival)`."""

    def __init__(
        self, namespace: str, ros_args: Sequence[str], on_state: Callable[[Any, int], None]
    ) -> None:
        super().__init__("operator", namespace, JOINTS, ros_args)
        self.allowed = [0.0] * 6
        """The filter's last twist."""
        self.failures: list[str] = []
        self._on_state = on_state
        self._wanted = self._node.create_publisher(TwistStamped, WANTED, qos.OUTPUT)
        taps = [
            Tap(SafetyState, topics.STATE, QoSProfile(depth=1000), self._hear_states),
            Tap(TwistStamped, ALLOWED, qos.OUTPUT, self._hear_twists),
        ]
        self._express = Express(self._node, taps, self.failures.append)

    def command(self, twist: Sequence[float]) -> None:
        """Ask for a twist in the world's axes."""
        message = TwistStamped()
        commands.fill_twist(message, time.time_ns(), twist)
        self._wanted.publish(message)

    def ask_for_wrenches(self) -> None:
        """Subscribe, so that they are computed and sent. They are not read."""
        self._node.create_subscription(
            PenaltyWrenchArray, topics.WRENCHES, lambda _: None, qos.OUTPUT
        )

    def close(self) -> None:
        """Leave the ROS graph."""
        self._express.close()
        super().close()

    def _hear_states(self, messages: list[Any]) -> None:
        arrival = time.time_ns()
        for message in messages:
            self._on_state(message, arrival)

    def _hear_twists(self, messages: list[Any]) -> None:
        self.allowed = commands.read_twist(messages[-1]).values.tolist()
