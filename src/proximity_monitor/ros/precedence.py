"""Distances come before forces: tells `distance_field_node` when to give up its priority."""

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message

from proximity_monitor.msg import SafetyState
from proximity_monitor.ros.reading import Mailbox
from proximity_monitor.safety.sight import NBODY
from proximity_monitor.wire import topics

_NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)


class Precedence(Mailbox):
    """No force is displayed while `nbody_node` is late, so a priority could only keep it so."""

    def __init__(self, node: Node) -> None:
        super().__init__(node, SafetyState, topics.STATE, _NEWEST)

    def are_distances_late(self) -> bool:
        """By the newest state since the last call."""
        states = (deserialize_message(data, SafetyState) for data in self.take())
        return any(NBODY in state.unknown_sources for state in states)
