"""A node on the other side of the monitor's topics: it sends inputs and hears the outputs."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import rclpy
from rclpy.context import Context
from rclpy.executors import SingleThreadedExecutor
from rclpy.logging import LoggingSeverity, set_logger_level
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import JointState

from proximity_monitor.msg import PenaltyWrenchArray, ProximityArray
from proximity_monitor.ros import qos
from proximity_monitor.ros.body_publisher import BodyPublisher
from proximity_monitor.ros.recorder import Profiles
from proximity_monitor.ros.tap import Tap
from proximity_monitor.srv import AddStructure
from proximity_monitor.wire import topics


class Peer:
    """Has a ROS context of its own, and leaves signals to the program that it is part of."""

    def __init__(
        self, name: str, namespace: str, joint_topic: str, ros_args: Sequence[str]
    ) -> None:
        # Jazzy warns that ROS_LOCALHOST_ONLY is old, but Humble knows no other way to say it.
        set_logger_level("rcl", LoggingSeverity.ERROR)
        self._context = Context()
        rclpy.init(
            args=["--ros-args", *ros_args],
            context=self._context,
            signal_handler_options=SignalHandlerOptions.NO,
        )
        self._node = rclpy.create_node(name, namespace=namespace, context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self._node)
        self._tapping: list[Any] = []
        self._joints = self._node.create_publisher(JointState, joint_topic, qos.JOINTS)
        self._adder = self._node.create_client(AddStructure, topics.ADD_STRUCTURE)

    def body(self, topic: str, frame_id: str) -> BodyPublisher:
        """A publisher for one body."""
        return BodyPublisher(self._node, topic, frame_id)

    def add_structure(self, name: str, topic: str) -> Any:
        """Ask the nodes to monitor one more. `spin` completes the future of their answer."""
        return self._adder.call_async(AddStructure.Request(name=name, topic=topic))

    def send_joints(self, joints: Mapping[str, float]) -> int:
        """Publish joint positions, stamped now, and return that stamp."""
        message = JointState(name=list(joints), position=list(joints.values()))
        now = self._node.get_clock().now()
        message.header.stamp = now.to_msg()
        self._joints.publish(message)
        return int(now.nanoseconds)

    def listen(self, on_pairs: Callable[[Any], None], on_wrenches: Callable[[Any], None]) -> None:
        """Have `spin` call these with each `ProximityArray` and `PenaltyWrenchArray`."""
        self._node.create_subscription(ProximityArray, topics.PAIRS, on_pairs, qos.OUTPUT)
        self._node.create_subscription(PenaltyWrenchArray, topics.WRENCHES, on_wrenches, qos.OUTPUT)

    def tap(self, profiles: Profiles) -> Tap:
        """Begin to copy these topics."""
        namespace = self._node.get_namespace()
        self._tapping.append(rclpy.create_node("tap", namespace=namespace, context=self._context))
        return Tap(self._tapping[-1], profiles)

    def spin(self, seconds: float) -> None:
        """Handle one message, waiting at most this long for it."""
        self._executor.spin_once(timeout_sec=max(seconds, 0.0))

    def close(self) -> None:
        """Leave the ROS graph."""
        self._executor.shutdown()
        for node in (self._node, *self._tapping):
            node.destroy_node()
        self._context.try_shutdown()
