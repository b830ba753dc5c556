"""A node that reads the monitor's inputs as the monitor does, and keeps count of each topic."""

import sys
import time
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import rclpy
from rclpy.exceptions import NameValidationException
from rclpy.node import Node
from rclpy.parameter import Parameter

from proximity_monitor.errors import ProximityError
from proximity_monitor.monitor.inputs import Inputs
from proximity_monitor.monitor.stamps import SECOND, nanoseconds
from proximity_monitor.ros.graph import Graph
from proximity_monitor.ros.subscriptions import Subscriptions
from proximity_monitor.wire.incoming import Channel, Route, routes
from proximity_monitor.wire.joint_bytes import Joints

_MOST_AGES = 10_000
_LEAST_SPAN = 0.2
"""Seconds. Messages that arrive closer together than this are a backlog, and have no rate."""


@dataclass
class Traffic:
    """What came on one topic."""

    topic: str
    channel: Channel
    publishers: int = 0
    mismatches: list[str] = field(default_factory=list)
    count: int = 0
    first: float = 0.0
    last: float = 0.0
    ages: deque[float] = field(default_factory=lambda: deque(maxlen=_MOST_AGES))
    """Seconds from each stamp to its being read."""

    @property
    def rate(self) -> float | None:
        span = self.last - self.first
        return (self.count - 1) / span if span > _LEAST_SPAN else None


class Listener(Subscriptions):
    """It publishes nothing of the monitor's, so it can run beside the nodes."""

    def __init__(self, node: Node, inputs: Inputs) -> None:
        self.failures: dict[str, str] = {}
        self._traffic: dict[str, Traffic] = {}
        self._counted: dict[str, Route] = {}
        for route in routes(inputs):
            self._traffic[route.topic] = Traffic(
                node.resolve_topic_name(route.topic), route.channel
            )
        super().__init__(node, inputs, self._failed)

    def traffic(self) -> list[Traffic]:
        """For each topic, with the state of the graph as it is now."""
        mismatches = defaultdict(list)
        for _, finding in Graph(self._node).findings():
            topic, _, text = finding.partition(": ")
            mismatches[topic].append(text)
        for each in self._traffic.values():
            each.publishers = self._node.count_publishers(each.topic)
            each.mismatches = mismatches[each.topic]
        return list(self._traffic.values())

    def _failed(self, topic: str) -> None:
        self.failures[topic] = f"a message could not be read: {sys.exc_info()[1]!r}"

    def _deliver(self, route: Route, message: Any) -> None:
        # Two robots may read one topic, and each is handed every message.
        if self._counted.setdefault(route.topic, route) is route:
            traffic, now = self._traffic[route.topic], self.now()
            traffic.count, traffic.last = traffic.count + 1, time.monotonic()
            traffic.first = traffic.first or traffic.last
            traffic.ages += [(now - stamp) / SECOND for stamp in _stamps(message) if now and stamp]
        super()._deliver(route, message)


def _stamps(message: Any) -> list[int]:
    if isinstance(message, Joints):
        return [message.stamp]
    parts = getattr(message, "transforms", [message])
    return [nanoseconds(part.header.stamp) for part in parts if hasattr(part, "header")]


@contextmanager
def listening(
    inputs: Inputs, namespace: str, use_sim_time: bool, ros_args: Sequence[str]
) -> Iterator[Listener]:
    """Feeds `inputs` whenever it is drained."""
    context = rclpy.Context()
    try:
        try:
            no_handlers = rclpy.SignalHandlerOptions.NO
            arguments = ["--ros-args", *ros_args]
            rclpy.init(args=arguments, context=context, signal_handler_options=no_handlers)
            node = Node(
                "proximity_check",
                namespace=namespace,
                context=context,
                start_parameter_services=False,
                parameter_overrides=[Parameter("use_sim_time", value=True)] * use_sim_time,
            )
        except (RuntimeError, NameValidationException) as error:
            raise ProximityError(f"cannot listen: {error}") from None
        try:
            yield Listener(node, inputs)
        finally:
            node.destroy_node()
    finally:
        context.try_shutdown()
