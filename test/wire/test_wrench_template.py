"""A patched message is the one that ROS would have serialised."""

import numpy as np
import pytest
from support.fast_path import FastBench
from support.ros import message_type, require_ros, xyz
from support.workbench import HAND_GAP, shifted

require_ros()

from rclpy.serialization import deserialize_message, serialize_message  # noqa: E402

from proximity_monitor.monitor.stamps import nanoseconds  # noqa: E402
from proximity_monitor.wire.outgoing import Encoder  # noqa: E402
from proximity_monitor.wire.wrench_template import WrenchTemplate  # noqa: E402

ARRAY = message_type("proximity_monitor/msg/PenaltyWrenchArray")


@pytest.mark.parametrize("name", ["b", "bone_", "a_long_bone"])
def test_every_field_lands_in_its_place_whatever_the_padding(tmp_path, name):
    more = {name: {"topic": "bone", "slow_distance": 2}, "absent": {"topic": "absent"}}
    bench = FastBench(tmp_path, anatomy=more)
    bench.mesh(0)
    bench.mesh(0, shifted(1), name=name)
    report, encoder = bench.run(0, slide=HAND_GAP + 0.001, turn=0.1), Encoder(message_type)
    whole = deserialize_message(serialize_message(encoder.wrenches(report)), ARRAY)
    template = WrenchTemplate(report)
    assert deserialize_message(template.fill(bench.outlook.as_searched), ARRAY) == whole

    answer = bench.answer(0.002, slide=HAND_GAP + 0.0013, turn=0.1)
    message = deserialize_message(template.fill(answer), ARRAY)
    assert nanoseconds(message.header.stamp) == nanoseconds(message.pose_stamp) == answer.stamp
    assert [each.age for each in message.sources] == [0.002, 0.002, 0.002, np.inf]
    assert len(message.wrenches) == 3
    for felt, row in zip(message.wrenches, answer.numbers.tolist(), strict=True):
        near, contact = felt.closest, felt.closest.contacts[0]
        assert row == [
            *(near.distance, near.clearance, near.error, near.drift, *xyz(near.point_a)),
            *(*xyz(felt.wrench.force), *xyz(felt.wrench.torque), *xyz(felt.point), felt.area),
        ]
        assert near.status == contact.status == near.APPROXIMATE and felt.reliable
        assert [contact.distance, contact.clearance, *xyz(contact.point_a)] == row[:2] + row[4:7]
        assert nanoseconds(near.stamp_a) == answer.stamp


def test_a_report_with_no_pairs(tmp_path):
    bench = FastBench(tmp_path)
    report = bench.run(0)
    template = WrenchTemplate(report)
    message = deserialize_message(template.fill(bench.answer(0.001)), ARRAY)
    assert (message.wrenches, message.unknown_sources) == ([], ["organ"])
