"""Reads what waits on a subscription, without waiting for the executor to hand it over."""

from typing import Any

from rclpy.node import Node
from rosgraph_msgs.msg import Clock


def read_all(subscription: Any) -> None:
    """Call its callback with each message that has arrived."""
    handle = subscription.handle
    # Bounded, so that a flood on one topic cannot keep the cycle from running.
    for _ in range(subscription.qos_profile.depth):
        with handle:
            taken = handle.take_message(subscription.msg_type, False)
        if taken is None:
            return
        subscription.callback(taken[0])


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
