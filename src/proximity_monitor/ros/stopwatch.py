"""The benchmark's end of a haptic loop: it sends poses, and notes when each is answered."""

import struct
import time
from collections.abc import Sequence

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import WrenchStamped
from rclpy.qos import QoSProfile
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool

from proximity_monitor.monitor.stamps import SECOND
from proximity_monitor.msg import PenaltyWrenchArray
from proximity_monitor.ros.express import Express, Tap
from proximity_monitor.ros.peer import Peer
from proximity_monitor.ros.priority import Rank
from proximity_monitor.ros.reading import Mailbox
from proximity_monitor.wire import topics

JOINTS, FORCE, ENABLE = "joint_states", "force", "enable"

_DEEP = QoSProfile(depth=1000)
_TIME = struct.Struct("=iI")


class Stopwatch(Peer):
    """Stamps are in nanoseconds on the system's clock, which the nodes share."""

    def __init__(self, namespace: str, ros_args: Sequence[str], joint_names: Sequence[str]) -> None:
        super().__init__("stopwatch", namespace, JOINTS, ros_args)
        self.latencies: dict[int, int] = {}
        """By a pose's stamp: how long its first force took."""
        self.answered: set[int] = set()
        """The stamps of the poses that got a wrench."""
        self._last_force = b""
        self.failures: list[str] = []
        self._names = list(joint_names)
        self._enable = self._node.create_publisher(Bool, ENABLE, 10)
        self._wrenches = Mailbox(self._node, PenaltyWrenchArray, topics.WRENCHES, _DEEP)
        self._diagnostics = Mailbox(self._node, DiagnosticArray, topics.DIAGNOSTICS, _DEEP)
        taps = [Tap(WrenchStamped, FORCE, _DEEP, self._hear_forces, raw=True)]
        self._express = Express(self._node, taps, self.failures.append, rank=Rank.DRIVER)

    @property
    def force(self) -> tuple[float, float, float]:
        """The last."""
        force = deserialize_message(self._last_force, WrenchStamped).wrench.force
        return force.x, force.y, force.z

    @property
    def has_priority(self) -> bool:
        """Whether it runs ahead of ordinary work, as a controller does. The nodes then do too."""
        return self._express.priority.is_real_time

    def pose(self, positions: list[float]) -> bytearray:
        """A joint state for `send`. Making each anew would take a part of what is measured."""
        return bytearray(serialize_message(JointState(name=self._names, position=positions)))

    def send(self, pose: bytearray) -> int:
        """Publish it, and return its stamp."""
        _TIME.pack_into(pose, 4, *divmod(stamp := time.time_ns(), SECOND))
        self._joints.publish(bytes(pose))
        return stamp

    def count_wrenches(self) -> None:
        """Renew `answered`. Deserialising a message would take longer than making it did."""
        for data in self._wrenches.take():
            (frame_length,) = struct.unpack_from("=I", data, 12)
            self.answered.add(_time_at(data, 16 + frame_length + -frame_length % 4))

    def cycle_rates(self) -> list[float]:
        """Those that `distance_field_node` has reported since the last call, one each second."""
        messages = (deserialize_message(data, DiagnosticArray) for data in self._diagnostics.take())
        return [
            float(each.value)
            for message in messages
            for status in message.status
            if status.name.endswith("distance_field_node: cycle")
            for each in status.values
            if each.key == "cycle rate (Hz)"
        ]

    def enable(self) -> None:
        """Ask for the force."""
        self._enable.publish(Bool(data=True))

    def close(self) -> None:
        """Leave the ROS graph."""
        self._express.close()
        self._wrenches.destroy()
        self._diagnostics.destroy()
        super().close()

    def _hear_forces(self, messages: list[bytes]) -> None:
        now = time.time_ns()
        for data in messages:
            stamp = _time_at(data, 4)
            self.latencies.setdefault(stamp, now - stamp)
        self._last_force = messages[-1]


def _time_at(data: bytes, offset: int) -> int:
    seconds, rest = _TIME.unpack_from(data, offset)
    return int(seconds * SECOND + rest)
