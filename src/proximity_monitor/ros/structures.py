"""Keeps the structures that are added while running the same in every node.

Each node latches all that it knows of and takes in all that it hears of, so a node that starts
late or again learns them from whichever other is still there.
"""

import os
from collections.abc import Callable, Iterable
from typing import Any

from rclpy.exceptions import InvalidTopicNameException
from rclpy.expand_topic_name import expand_topic_name
from rclpy.node import Node
from rclpy.validate_full_topic_name import validate_full_topic_name

from proximity_monitor.config.settings import Settings
from proximity_monitor.errors import ProximityError
from proximity_monitor.monitor.inputs import Inputs
from proximity_monitor.msg import Structure, StructureArray
from proximity_monitor.ros import qos
from proximity_monitor.ros.health import Health
from proximity_monitor.ros.notices import Entry, Notices
from proximity_monitor.ros.subscriptions import Subscriptions
from proximity_monitor.wire import topics


class AddedStructures:
    """`prepare` is given the settings that a new structure would make, and may refuse them."""

    def __init__(
        self,
        node: Node,
        inputs: Inputs,
        subscriptions: Subscriptions,
        health: Health,
        prepare: Callable[[Settings], None],
    ) -> None:
        self._node, self._inputs, self._health, self._prepare = node, inputs, health, prepare
        self._subscriptions = subscriptions
        self._list = StructureArray(node=node.get_fully_qualified_name())
        self._seen: set[Entry] = set()
        self._out = node.create_publisher(StructureArray, topics.STRUCTURES, qos.STRUCTURES_OUT)
        self._in = node.create_subscription(
            StructureArray, topics.STRUCTURES, self._hear, qos.STRUCTURES_IN
        )
        domain = os.environ.get("ROS_DOMAIN_ID", "").strip().lstrip("0")
        self._notices = Notices(f"{domain} {self._out.topic_name}")
        self._learn(self._notices.read(), "a node on this host")

    def add(self, name: str, topic: str, settings: str) -> None:
        """Monitor a structure here and tell the other nodes, or raise `ProximityError`."""
        if self._take(name, topic, settings):
            self._publish()
            self._subscriptions.extend()

    def destroy(self) -> None:
        """Leave the topic."""
        self._notices.withdraw()
        self._node.destroy_subscription(self._in)
        self._node.destroy_publisher(self._out)

    def _take(self, name: str, topic: str, settings: str) -> bool:
        self._prepare(self._inputs.settings_with(name, topic, settings))
        try:
            where = self._node.get_name(), self._node.get_namespace()
            validate_full_topic_name(expand_topic_name(topics.vertices_topic(topic), *where))
        except (InvalidTopicNameException, ValueError) as error:
            raise ProximityError(f"anatomy.{name}.topic: {str(error).splitlines()[0]}") from None
        if not self._inputs.add_structure(name, topic, settings):
            return False
        try:
            self._notices.post((name, topic, settings))
        except OSError as error:
            said = f"a node that starts later will learn of {name} only after discovery: {error}"
            self._node.get_logger().warning(said)
        self._list.structures.append(Structure(name=name, topic=topic, settings=settings))
        self._node.get_logger().info(f"added the structure {name}, on {topic}")
        return True

    def _hear(self, message: Any) -> None:
        self._learn([(s.name, s.topic, s.settings) for s in message.structures], message.node)

    def _learn(self, entries: Iterable[Entry], sender: str) -> None:
        count = len(self._list.structures)
        for entry in entries:
            if entry not in self._seen:
                self._seen.add(entry)
                try:
                    self._take(*entry)
                except ProximityError as error:
                    self._health.refused(entry[0], f"refused a structure from {sender}: {error}")
        if len(self._list.structures) > count:
            self._publish()
            self._subscriptions.extend()

    def _publish(self) -> None:
        self._list.header.stamp = self._node.get_clock().now().to_msg()
        self._out.publish(self._list)
