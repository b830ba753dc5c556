"""Copies topics as they are serialised, for a program that writes a bag by itself."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy

from proximity_monitor.ros import qos
from proximity_monitor.ros.message_types import message_type
from proximity_monitor.ros.recorder import Profiles


class Heard(NamedTuple):
    """One message. `time` is that of its arrival, in nanoseconds."""

    topic: str
    type_name: str
    data: bytes
    time: int
    latched: bool


class Tap:
    """Subscribes to each topic once the graph tells its type. No executor may spin `node`."""

    def __init__(self, node: Node, profiles: Profiles) -> None:
        self._node = node
        self._missing = dict(profiles)
        self._subscriptions: list[tuple[Any, str]] = []
        self._subscribe()

    def take(self) -> list[Heard]:
        """All that has arrived since the last call, oldest first."""
        self._subscribe()
        heard = [each for entry in self._subscriptions for each in self._waiting(*entry)]
        return sorted(heard, key=lambda each: each.time)

    def _subscribe(self) -> None:
        for topic, (type_name, *_) in self._node.get_topic_names_and_types():
            if topic in self._missing:
                profile = self._missing.pop(topic) or qos.DIAGNOSTICS
                subscription = self._node.create_subscription(
                    message_type(type_name), topic, lambda _: None, profile, raw=True
                )
                self._subscriptions.append((subscription, type_name))

    def _waiting(self, subscription: Any, type_name: str) -> Iterator[Heard]:
        topic, profile = subscription.topic_name, subscription.qos_profile
        latched = profile.durability == DurabilityPolicy.TRANSIENT_LOCAL
        for _ in range(profile.depth):
            with subscription.handle:
                taken = subscription.handle.take_message(subscription.msg_type, True)
            if taken is None:
                return
            data, info = taken
            # Not every middleware notes when a message arrived.
            time = info["received_timestamp"] or self._node.get_clock().now().nanoseconds
            yield Heard(topic, type_name, data, time, latched)
