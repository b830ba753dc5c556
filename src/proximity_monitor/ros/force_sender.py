"""Sends one force output's samples from `distance_field_node` to `safety_node`."""

from rclpy.node import Node

from proximity_monitor import msg
from proximity_monitor.config.settings import Settings
from proximity_monitor.monitor.reactions import ForceSample
from proximity_monitor.ros.force_outputs import SAMPLES
from proximity_monitor.wire.force_bytes import SampleBytes
from proximity_monitor.wire.haptic_topics import sample_topic
from proximity_monitor.wire.parts import fill_time


class ForceSender:
    """For one thread at a time."""

    def __init__(self, node: Node, settings: Settings, output: str) -> None:
        self.output, self.robot = output, settings.force_outputs[output].robot
        self.publisher = node.create_publisher(msg.ForceSample, sample_topic(output), SAMPLES)
        self._frame = settings.force_outputs[output].axes_frame or settings.world_frame
        self._bytes = SampleBytes(self._frame)

    @property
    def is_heard(self) -> bool:
        """Whether the topic has a subscriber."""
        return bool(self.publisher.get_subscription_count())

    def send(self, sample: ForceSample) -> None:
        """One with a fault has no numbers."""
        if not sample.fault:
            self.publisher.handle.publish_raw(self._bytes.write(sample))
            return
        message = msg.ForceSample(valid=False, reason=sample.fault)
        fill_time(message.header.stamp, sample.stamp)
        fill_time(message.pose_stamp, sample.pose_stamp)
        message.header.frame_id = self._frame
        self.publisher.publish(message)
