"""Messages that are read and written as bytes, against ROS's own serialiser."""

import pytest
from support.ros import message_type, require_ros, xyz

require_ros()

from geometry_msgs.msg import WrenchStamped  # noqa: E402
from rclpy.serialization import deserialize_message, serialize_message  # noqa: E402
from sensor_msgs.msg import JointState  # noqa: E402

from proximity_monitor.monitor.reactions import ForceSample, Wrench  # noqa: E402
from proximity_monitor.monitor.stamps import nanoseconds  # noqa: E402
from proximity_monitor.wire.force_bytes import SampleBytes, WrenchBytes  # noqa: E402
from proximity_monitor.wire.joint_bytes import JointReader  # noqa: E402

SAMPLE = message_type("proximity_monitor/msg/ForceSample")
FRAMES = ["é"[:size] + "f" * size for size in range(10)]
WRENCH = Wrench((1.0, -2.0, 3.0), (4.0, 5.0, -6.0))
STAMP = 1_700_000_000_123_456_789


@pytest.mark.parametrize("names", [[], ["a"], ["yaw", "", "größe", "wrist"]])
def test_joints_are_read_whatever_the_padding_and_the_counts(names):
    reader = JointReader()
    for frame in FRAMES:
        for positions, velocities in [(0, 0), (4, 0), (4, 4), (0, 1), (3, 2)]:
            message = JointState(name=names, effort=[9.0])
            message.position = [0.5 + each for each in range(positions)]
            message.velocity = [-1.5 - each for each in range(velocities)]
            message.header.frame_id = frame
            message.header.stamp.sec, message.header.stamp.nanosec = divmod(STAMP, 10**9)
            expected = STAMP, tuple(names), tuple(message.position), tuple(message.velocity)
            assert reader.read(serialize_message(message)) == expected


def test_joints_that_are_cut_short_or_big_endian_are_left_to_ros():
    data = serialize_message(JointState(name=["yaw", "a"], position=[1, 2], velocity=[3, 4]))
    reader, whole = JointReader(), JointReader().read(data)
    for size in range(len(data)):
        assert reader.read(data[:size]) in (None, whole)
        assert reader.read(data) == whole
        assert JointReader().read(data[:size]) in (None, whole)
    assert reader.read(b"\0\0" + data[2:]) is None


@pytest.mark.parametrize("frame", FRAMES)
def test_a_sample_and_a_wrench_are_what_ros_reads_and_writes(frame):
    sample, codec = ForceSample(STAMP, STAMP - 7, "", WRENCH, 500.0, 0.5), SampleBytes(frame)
    message = deserialize_message(codec.write(sample), SAMPLE)
    assert (message.header.frame_id, message.valid, message.reason) == (frame, True, "")
    assert (nanoseconds(message.header.stamp), nanoseconds(message.pose_stamp)) == sample[:2]
    numbers = [getattr(message, f"{kind}_{axis}") for kind in ("force", "torque") for axis in "xyz"]
    assert [*numbers, message.stiffness, message.damping] == [1, -2, 3, 4, 5, -6, 500, 0.5]
    assert codec.read(serialize_message(message)) == sample
    for other in (frame + "f", frame[:-1] + "g"):
        assert SampleBytes(other).read(serialize_message(message)) is None
    for message.valid, message.reason in [(False, ""), (False, "stale"), (True, "why")]:
        assert codec.read(serialize_message(message)) is None

    sent = deserialize_message(WrenchBytes(frame).write(STAMP, WRENCH), WrenchStamped)
    assert (nanoseconds(sent.header.stamp), sent.header.frame_id) == (STAMP, frame)
    assert xyz(sent.wrench.force) + xyz(sent.wrench.torque) == numbers
