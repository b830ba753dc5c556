"""Reads what waits on a subscription, without waiting for the executor to hand it over."""

from collections.abc import Iterator
from typing import Any

from rclpy.impl.implementation_singleton import rclpy_implementation as rcl
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.type_support import check_is_valid_msg_type
from rosgraph_msgs.msg import Clock


def read_all(subscription: Any) -> None:
    """Call its callback with each message that has arrived."""
    handle = subscription.handle
    # Bounded, so that a flood on one topic cannot keep the cycle from running.
    for _ in range(subscription.qos_profile.depth):
        with handle:
            taken = handle.take_message(subscription.msg_type, subscription.raw)
        if taken is None:
            return
        subscription.callback(taken[0])


class Mailbox:
    """A subscription that no executor knows of, so that its messages wake nothing."""

    def __init__(self, node: Node, message_type: Any, topic: str, profile: QoSProfile) -> None:
        check_is_valid_msg_type(message_type)
        self._type, self._depth = message_type, profile.depth
        self.received = 0
        """When the last message that was taken came: system nanoseconds, or 0 if not known."""
        with node.handle:
            self._handle = rcl.Subscription(
                node.handle, message_type, topic, profile.get_c_qos_profile()
            )

    def take(self) -> Iterator[bytes]:
        """The messages that have arrived, serialised, oldest first."""
        for _ in range(self._depth):
            if (taken := self._handle.take_message(self._type, True)) is None:
                return
            self.received = taken[1]["received_timestamp"]
            yield taken[0]

    def destroy(self) -> None:
        self._handle.destroy_when_not_in_use()


class NodeTime:
    """Call it for a node's time, in nanoseconds."""

    def __init__(self, node: Node) -> None:
        self._clock = node.get_clock()
        self._ticks = [each for each in node.subscriptions if each.msg_type is Clock]

    def __call__(self) -> int:
        # Simulated time arrives on a topic too. Unread, it would put new data in the future.
        for subscription in self._ticks:
            read_all(subscription)
        return int(self._clock.now().nanoseconds)
