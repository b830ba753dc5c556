"""Distances come before forces: tells `distance_field_node` when to leave time to `nbody_node`."""

import math
import time

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message

from proximity_monitor.monitor.stamps import SECOND, nanoseconds
from proximity_monitor.msg import SafetyState
from proximity_monitor.ros.reading import Mailbox
from proximity_monitor.safety.sight import NBODY
from proximity_monitor.wire import topics

_NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
_STRAIN = 1 / 3
"""The share of `safety.timeout` from which distances are too old for comfort."""
_RESPITE = 3.0
"""Seconds for which they count as that, since they seem young again each time that some arrive."""


class Precedence(Mailbox):
    """Follows the worst state. `timeout` is `safety.timeout`."""

    def __init__(self, node: Node, timeout: float) -> None:
        super().__init__(node, SafetyState, topics.STATE, _NEWEST)
        self.are_late = False
        """No force is displayed then, so a priority could only keep the distances late."""
        self._comfortable, self._strained_until = _STRAIN * timeout * SECOND, -math.inf

    @property
    def are_strained(self) -> bool:
        """Whether the distances have lately been near to being late."""
        return time.monotonic() < self._strained_until

    def look(self) -> None:
        """At the newest state since the last call."""
        self.are_late = False
        for data in self.take():
            state = deserialize_message(data, SafetyState)
            self.are_late, posed = NBODY in state.unknown_sources, nanoseconds(state.robot_stamp)
            age = nanoseconds(state.header.stamp) - posed if posed else 0
            if self.are_late or age > self._comfortable:
                self._strained_until = time.monotonic() + _RESPITE
