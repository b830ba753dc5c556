"""The part of `safety_node` that forwards each force to its device, through a gate."""

import time
import traceback
from collections.abc import Mapping
from functools import partial
from threading import Lock
from typing import Any

from geometry_msgs.msg import WrenchStamped
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message
from std_msgs.msg import Bool

from proximity_monitor import msg
from proximity_monitor.config.settings import Settings
from proximity_monitor.errors import ProximityError
from proximity_monitor.monitor.reactions import ForceSample, Wrench
from proximity_monitor.monitor.stamps import nanoseconds
from proximity_monitor.ros import qos
from proximity_monitor.ros.express import Express, Tap, bare_clock
from proximity_monitor.ros.priority import Rank
from proximity_monitor.safety.force_gate import ForceGate
from proximity_monitor.wire.force_bytes import SampleBytes, WrenchBytes
from proximity_monitor.wire.haptic_topics import sample_topic

SAMPLES = QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT)
"""A sample that had to be sent again would come too late to be of use."""

# Volatile: a "true" that was latched before this node started must not move a device.
_ENABLE = QoSProfile(depth=10, reliability=ReliabilityPolicy.RELIABLE)


class _Output:
    def __init__(self, node: Node, settings: Settings, name: str) -> None:
        self.settings = settings.force_outputs[name]
        self.gate = ForceGate(self.settings)
        self.publisher = node.create_publisher(WrenchStamped, self.settings.topic, qos.OUTPUT)
        self.frame = self.settings.axes_frame or settings.world_frame
        self.samples, self.wrenches = SampleBytes(self.frame), WrenchBytes(self.frame)


class ForceOutputs:
    """Every configured force output. Nothing is sent unless `set_faults` keeps being called."""

    def __init__(self, node: Node, settings: Settings) -> None:
        self._node, self._clock = node, bare_clock(node)
        self._lock = Lock()
        self._failed = False
        self._enablers: list[Any] = []
        self._express: Express | None = None
        self._outputs = {name: _Output(node, settings, name) for name in settings.force_outputs}
        self.topics: list[str] = [each.publisher.topic_name for each in self._outputs.values()]
        """The resolved names of those that it publishes."""
        if shared := [topic for topic in self.topics if self.topics.count(topic) > 1]:
            self.close()
            raise ProximityError(f"force_outputs: two of them have the same topic, {shared[0]!r}")
        taps = []
        for name, output in self._outputs.items():
            topic, enable = output.settings.enable_topic, partial(self._enable, output)
            self._enablers.append(node.create_subscription(Bool, topic, enable, _ENABLE))
            take = partial(self._take, output)
            taps.append(Tap(msg.ForceSample, sample_topic(name), SAMPLES, take, raw=True))
        if taps:
            self._express = Express(node, taps, self._fail, self._watch, Rank.SAFETY)

    def set_faults(self, faults: Mapping[str, str]) -> None:
        """`faults` has the reason for each robot whose state is UNKNOWN."""
        with self._lock:
            for output in self._outputs.values():
                robot = output.settings.robot
                fault = f"{robot} is UNKNOWN: {faults[robot]}" if robot in faults else ""
                self._send(output, output.gate.supervise(fault, time.monotonic_ns()))

    def statuses(self) -> dict[str, tuple[bool, str]]:
        """For each output: whether it is well, and its state in words."""
        with self._lock:
            return {name: output.gate.status() for name, output in self._outputs.items()}

    def priority(self) -> str:
        """That of the threads that forward the forces, in words; "" if there are none."""
        return self._express.priority.describe() if self._express else ""

    def close(self) -> None:
        """Release every force, and leave the topics."""
        with self._lock:
            outputs, self._outputs = list(self._outputs.values()), {}
            for output in outputs:
                self._send(output, output.gate.close())
        if self._express is not None:
            self._express.close()
        while self._enablers:
            self._node.destroy_subscription(self._enablers.pop())
        for output in outputs:
            # The zero would be lost if it had to be sent again after the process had gone.
            output.publisher.wait_for_all_acked(qos.LAST_WORD)
            self._node.destroy_publisher(output.publisher)

    def _enable(self, output: _Output, message: Any) -> None:
        with self._lock:
            self._send(output, output.gate.enable(message.data, time.monotonic_ns()))

    def _take(self, output: _Output, messages: list[bytes]) -> None:
        for data in messages:
            sample = output.samples.read(data) or _sample(data, output.frame)
            with self._lock:
                clock = self._clock()
                wrench = output.gate.take(sample, clock, time.monotonic_ns())
                self._send(output, wrench, sample.pose_stamp if output.gate.is_open else clock)

    def _watch(self) -> None:
        with self._lock:
            for output in self._outputs.values():
                self._send(output, output.gate.watch(time.monotonic_ns()))

    def _fail(self, where: str) -> None:
        fault = f"internal error in {where}"
        with self._lock:
            for output in self._outputs.values():
                self._send(output, output.gate.release(fault))
        if not self._failed:
            self._failed = True
            self._node.get_logger().error(f"{fault}:\n{traceback.format_exc()}")

    def _send(self, output: _Output, wrench: Wrench | None, when: int = 0) -> None:
        """A force has the stamp of its pose, which shows a device the whole delay."""
        if wrench is not None:
            stamp = when or self._clock()
            output.publisher.handle.publish_raw(output.wrenches.write(stamp, wrench))


def _sample(data: bytes, frame: str) -> ForceSample:
    message = deserialize_message(data, msg.ForceSample)
    header = message.header
    fault = "" if message.valid else message.reason or "the wrench is not valid"
    if not fault and header.frame_id != frame:
        fault = f"the wrench is in frame {header.frame_id!r}, not {frame!r}"
    return ForceSample(
        nanoseconds(header.stamp),
        nanoseconds(message.pose_stamp),
        fault,
        Wrench(
            (message.force_x, message.force_y, message.force_z),
            (message.torque_x, message.torque_y, message.torque_z),
        ),
        message.stiffness,
        message.damping,
    )
