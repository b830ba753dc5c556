"""The benchmark's end of a haptic loop: it sends poses, and notes when each is answered."""

import struct
import time
from collections.abc import Sequence
from typing import Any

from geometry_msgs.msg import WrenchStamped
from rclpy.qos import QoSProfile
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool

from proximity_monitor.monitor.stamps import SECOND, nanoseconds
from proximity_monitor.msg import PenaltyWrenchArray
from proximity_monitor.ros.express import Express, Tap
from proximity_monitor.ros.peer import Peer
from proximity_monitor.wire import topics

JOINTS, FORCE, ENABLE = "joint_states", "force", "enable"

_DEEP = QoSProfile(depth=1000)


class Stopwatch(Peer):
    """Stamps are in nanoseconds on the system's clock, which the nodes share."""

    def __init__(self, namespace: str, ros_args: Sequence[str], joint_names: Sequence[str]) -> None:
        super().__init__("stopwatch", namespace, JOINTS, ros_args)
        self.latencies: dict[int, int] = {}
        """By a pose's stamp: how long its first force took."""
        self.answered: set[int] = set()
        """The stamps of the poses that got a wrench."""
        self.force = (0.0, 0.0, 0.0)
        """The last."""
        self.failures: list[str] = []
        self._message = JointState(name=list(joint_names))
        self._enable = self._node.create_publisher(Bool, ENABLE, 10)
        taps = [
            Tap(WrenchStamped, FORCE, _DEEP, self._hear_forces),
            Tap(PenaltyWrenchArray, topics.WRENCHES, _DEEP, self._hear_wrenches, raw=True),
        ]
        self._express = Express(self._node, taps, self.failures.append)

    def send(self, positions: list[float]) -> int:
        """Publish one pose, and return its stamp."""
        self._message.position = positions
        header, stamp = self._message.header, time.time_ns()
        header.stamp.sec, header.stamp.nanosec = divmod(stamp, SECOND)
        self._joints.publish(self._message)
        return stamp

    def enable(self) -> None:
        """Ask for the force."""
        self._enable.publish(Bool(data=True))

    def close(self) -> None:
        """Leave the ROS graph."""
        self._express.close()
        super().close()

    def _hear_forces(self, messages: list[Any]) -> None:
        now = time.time_ns()
        for message in messages:
            stamp, force = nanoseconds(message.header.stamp), message.wrench.force
            self.latencies.setdefault(stamp, now - stamp)
            self.force = force.x, force.y, force.z

    def _hear_wrenches(self, messages: list[bytes]) -> None:
        """Only `pose_stamp` is read: deserialising all would take longer than making it did."""
        for data in messages:
            order = "<" if data[1] & 1 else ">"
            (frame_length,) = struct.unpack_from(f"{order}I", data, 12)
            seconds, rest = struct.unpack_from(f"{order}iI", data, 16 + (frame_length + 3) // 4 * 4)
            self.answered.add(seconds * SECOND + rest)
