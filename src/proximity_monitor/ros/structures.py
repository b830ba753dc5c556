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

from proximity_monitor.errors import ProximityError
from proximity_monitor.msg import Structure, StructureArray
from proximity_monitor.ros import qos
from proximity_monitor.ros.notices import Entry, Notices
from proximity_monitor.wire import topics


class AddedStructures:
    """`take(name, topic, settings)` says whether one is new, or raises `ProximityError`.

    `on_added` follows each batch of new ones, and `on_refusal(name, message)` each that is refused
    after it was heard from another node.
    """

    def __init__(
        self,
        node: Node,
        take: Callable[[str, str, str], bool],
        on_added: Callable[[], None],
        on_refusal: Callable[[str, str], None],
    ) -> None:
        self._node, self._is_new = node, take
        self._on_added, self._on_refusal = on_added, on_refusal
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
            self._on_added()

    def destroy(self) -> None:
        """Leave the topic."""
        self._notices.withdraw()
        self._node.destroy_subscription(self._in)
        self._node.destroy_publisher(self._out)

    def _take(self, name: str, topic: str, settings: str) -> bool:
        try:
            where = self._node.get_name(), self._node.get_namespace()
            validate_full_topic_name(expand_topic_name(topics.vertices_topic(topic), *where))
        except (InvalidTopicNameException, ValueError) as error:
            raise ProximityError(f"anatomy.{name}.topic: {str(error).splitlines()[0]}") from None
        if not self._is_new(name, topic, settings):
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
                    self._on_refusal(entry[0], f"refused a structure from {sender}: {error}")
        if len(self._list.structures) > count:
            self._publish()
            self._on_added()

    def _publish(self) -> None:
        self._list.header.stamp = self._node.get_clock().now().to_msg()
        self._out.publish(self._list)
