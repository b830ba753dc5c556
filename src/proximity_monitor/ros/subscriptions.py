"""Subscribes to a configuration's topics, and reads all that waits there before each cycle."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

from rclpy.node import Node
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import JointState, PointCloud2
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage

from proximity_monitor.errors import ProximityError
from proximity_monitor.monitor.inputs import Inputs
from proximity_monitor.msg import BodyMesh, BodyVertices
from proximity_monitor.ros import qos
from proximity_monitor.ros.message_types import message_type as named_type
from proximity_monitor.ros.reading import Mailbox, NodeTime, read_all
from proximity_monitor.wire.incoming import Channel, Route, routes
from proximity_monitor.wire.joint_bytes import JointReader

KINDS = {
    Channel.DESCRIPTION: (String, qos.DESCRIPTION),
    Channel.TF_STATIC: (TFMessage, qos.TF_STATIC),
    Channel.TF: (TFMessage, qos.TF),
    Channel.MESH: (BodyMesh, qos.MESH),
    Channel.VERTICES: (BodyVertices, qos.VERTICES),
    Channel.JOINTS: (JointState, qos.JOINTS),
    Channel.CLOUD: (PointCloud2, qos.VERTICES),
    # These go by name, so that their packages are needed only where they are configured.
    Channel.SHAPE: ("shape_msgs/msg/Mesh", qos.MESH),
    # Each message is an edit that must not be lost, and MoveIt's own topic is volatile.
    Channel.OBJECT: ("moveit_msgs/msg/CollisionObject", qos.IMPACTS),
}


def _kind(route: Route) -> tuple[Any, Any]:
    kind, profile = KINDS[route.channel]
    try:
        return named_type(kind) if isinstance(kind, str) else kind, profile
    except ImportError:
        needs = f"it needs the ROS package {kind.partition('/')[0]}, which is missing"
        raise ProximityError(f"{route.topic}: {needs}") from None


class Subscriptions:
    """Feeds `inputs` from every channel `but` those given.

    `on_failure(topic)` is called while handling any unexpected exception.
    """

    def __init__(
        self,
        node: Node,
        inputs: Inputs,
        on_failure: Callable[[str], None],
        but: Collection[Channel] = (),
    ) -> None:
        self._node, self._but = node, but
        self._on_failure = on_failure
        self.now = NodeTime(node)
        self._inputs = inputs
        self._subscriptions: list[Any] = []
        self._mailboxes: list[tuple[Route, Mailbox, JointReader]] = []
        """These may come at 1 kHz, and are of no use before the next cycle."""
        self._routed: set[tuple[str, Channel]] = set()
        self.extend()

    def extend(self) -> None:
        """Subscribe to the topics of the structures that were added since the last call."""
        # Every type is found first, so that a missing one leaves no subscription behind.
        for route, (message_type, profile) in [(r, _kind(r)) for r in routes(self._inputs)]:
            if (route.topic, route.channel) in self._routed or route.channel in self._but:
                continue
            if route.channel is Channel.JOINTS:
                mailbox = Mailbox(self._node, message_type, route.topic, profile)
                self._mailboxes.append((route, mailbox, JointReader()))
                continue
            callback = partial(self._deliver, route)
            self._subscriptions.append(
                self._node.create_subscription(message_type, route.topic, callback, profile)
            )
        self._routed = {(route.topic, route.channel) for route in routes(self._inputs)}

    def drain(self) -> None:
        """Deliver every message that has arrived.

        An executor hands over one message per topic between two timer calls, so a node that is
        slower than its input would otherwise compute on ever older data.
        """
        for subscription in self._subscriptions:
            read_all(subscription)
        for route, mailbox, reader in self._mailboxes:
            for data in mailbox.take():
                self._deliver(route, reader.read(data) or deserialize_message(data, JointState))

    @property
    def joints_received(self) -> int:
        """When the newest joint state that was drained came; see `Mailbox.received`."""
        return max((mailbox.received for _, mailbox, _ in self._mailboxes), default=0)

    def destroy(self) -> None:
        """Unsubscribe."""
        while self._subscriptions:
            self._node.destroy_subscription(self._subscriptions.pop())
        while self._mailboxes:
            self._mailboxes.pop()[1].destroy()

    def _deliver(self, route: Route, message: Any) -> None:
        try:
            route.deliver(message, self.now())
        except Exception:
            self._on_failure(route.topic)
