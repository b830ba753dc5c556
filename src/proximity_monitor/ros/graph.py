"""Looks at who else is on a node's topics, and says in words what is wrong there."""

from collections.abc import Collection, Iterator
from copy import copy
from typing import Any

from rclpy.duration import Duration, Infinite
from rclpy.node import Node
from rclpy.qos import QoSCompatibility, QoSProfile, qos_check_compatible

from proximity_monitor.wire import topics

_SHARED = ("/rosout", "/parameter_events", topics.DIAGNOSTICS, topics.MARKERS, topics.STRUCTURES)
"""Outputs that several nodes are meant to publish."""

Finding = tuple[bool, str]
"""Whether it is certainly a fault, and what was seen."""


class Graph:
    """Asks for a topic's details only when its count of endpoints has changed: that is slow."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._shared = {node.resolve_topic_name(topic) for topic in _SHARED}
        self._known: dict[Any, tuple[tuple[int, ...], list[Finding]]] = {}

    def findings(self) -> list[Finding]:
        """Mismatches of type and QoS, and other publishers on this node's own outputs."""
        node, known = self._node, {}
        for own in (*node.subscriptions, *node.publishers):
            topic, listens = own.topic_name, hasattr(own, "callback")
            counts = node.count_publishers(topic), node.count_subscribers(topic)
            last = self._known.get(own)
            # A finding is looked at anew each time: its cause may have been swapped for its cure.
            if last is None or last[0] != counts or last[1]:
                last = counts, list(self._of_input(own) if listens else self._of_output(own))
            known[own] = last
        self._known = known
        return [finding for _, findings in known.values() for finding in findings]

    def _of_input(self, own: Any) -> Iterator[Finding]:
        for other in self._node.get_publishers_info_by_topic(own.topic_name):
            if cause := _mismatch(own, other, other.qos_profile, own.qos_profile):
                yield True, f"{own.topic_name}: nothing is received from {_name(other)}: {cause}"

    def _of_output(self, own: Any) -> Iterator[Finding]:
        topic = own.topic_name
        if topic in self._shared:
            return
        for other in self._node.get_subscriptions_info_by_topic(topic):
            if cause := _mismatch(own, other, own.qos_profile, other.qos_profile):
                yield True, f"{topic}: {_name(other)} receives nothing: {cause}"
        publishers = [_name(each) for each in self._node.get_publishers_info_by_topic(topic)]
        if len(publishers) > 1:
            yield _second_publisher(topic, publishers, self._node.get_fully_qualified_name())


def _second_publisher(topic: str, publishers: Collection[str], own_name: str) -> Finding:
    if others := sorted(set(publishers) - {own_name}):
        return True, f"{topic} has a second publisher: {', '.join(others)}"
    # A process that was killed stays in the graph until its lease runs out.
    return False, f"{topic} has a second publisher named {own_name}, unless that has just died"


def _mismatch(own: Any, other: Any, offered: Any, requested: Any) -> str:
    package, _, _ = own.msg_type.__module__.partition(".")
    if other.topic_type != (expected := f"{package}/msg/{own.msg_type.__name__}"):
        return f"its type is {other.topic_type}, not {expected}"
    verdict, reason = qos_check_compatible(_plain(offered), _plain(requested))
    if verdict != QoSCompatibility.ERROR:
        return ""
    causes = [part.removeprefix("ERROR: ") for part in reason.split(";") if "ERROR" in part]
    return f"incompatible QoS ({'; '.join(causes).lower()})"


def _plain(profile: QoSProfile) -> QoSProfile:
    """The graph says "for ever" for a default duration, which the check takes for a mismatch."""
    plain = copy(profile)
    for key in ("deadline", "liveliness_lease_duration"):
        if getattr(plain, key) == Infinite:
            setattr(plain, key, Duration())
    return plain


def _name(endpoint: Any) -> str:
    return f"{endpoint.node_namespace.rstrip('/')}/{endpoint.node_name}"
