import math

import pytest

from proximity_monitor import ProximityError
from proximity_monitor.robot.joints import JointHistory


@pytest.fixture
def history():
    history = JointHistory(["yaw", "pitch", "jaw"])
    history.add(10.0, ["pitch", "extra", "yaw"], [2, math.nan, 1])
    history.add(10.0, ["jaw"], [3])
    return history


def test_topics_merge_by_name_and_age_with_the_stalest(history):
    history.add(10.5, ["yaw", "pitch"], [1.5, 1])
    sample = history.latest()
    assert sample.positions == {"yaw": 1.5, "pitch": 1, "jaw": 3}
    assert (sample.stamp, sample.oldest) == (10.5, 10.0)


def test_no_sample_until_every_joint_is_known():
    history = JointHistory(["yaw", "jaw"])
    assert history.add(1.0, ["yaw"], [0])
    assert not history.add(0.0, ["another_arms"], [0])
    with pytest.raises(ProximityError, match="no value yet for joint 'jaw'"):
        history.latest()


@pytest.mark.parametrize(
    ("given", "expected"),
    [([], [1, -2]), ([0, 0], [1, -2]), ([math.nan, 7], [1, 7]), ([0, 7], [0, 7])],
)
def test_velocities_are_reported_or_else_derived(history, given, expected):
    history.add(10.5, ["yaw", "pitch"], [1.5, 1], given)
    assert history.latest().velocities.tolist() == [*expected, 0]


def test_every_sample_is_kept_in_order_of_time(history):
    for stamp, name, value in [(10.3, "yaw", 6), (10.1, "yaw", 4), (10.2, "jaw", 5)]:
        history.add(stamp, [name], [value])
    motion = dict(history.take_motion(10.05))
    assert list(motion) == [10.1, 10.2, 10.3]
    assert [at[0] for at in motion.values()] == pytest.approx([4, 5, 6])
    assert [at[2] for at in motion.values()] == pytest.approx([4, 5, 5])
    assert history.latest().positions["yaw"] == 6
    assert [stamp for stamp, _ in history.take_motion(0)] == [10.3]


def test_a_repeated_stamp_replaces_the_value(history):
    history.add(10.0, ["jaw"], [4])
    assert [at[2] for _, at in history.take_motion(0)] == [4]


def test_memory_is_bounded():
    history = JointHistory(["a"], capacity=5)
    for step in range(1, 100):
        history.add(step, ["a"], [step])
    assert [stamp for stamp, _ in history.take_motion(0)] == [95, 96, 97, 98, 99]


def test_a_jump_back_forgets_the_other_topics_too(history):
    history.add(2.0, ["yaw", "pitch"], [0, 0])
    assert (history.restarts, history.missing) == (1, ["jaw"])
    history.add(2.0, ["jaw"], [0])
    assert (history.restarts, history.latest().stamp) == (1, 2.0)


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ((0.0, ["yaw"], [9]), "stamp is zero"),
        ((math.nan, ["yaw"], [9]), "finite, positive"),
        ((1.0, ["yaw", "jaw"], [9, math.nan]), "joint 'jaw' is not finite"),
        ((11.0, ["yaw", "jaw"], [9]), "2 joint names but 1 positions"),
        ((11.0, ["yaw", "jaw"], [9, 9], [1]), "2 joint names but 1 velocities"),
        ((11.0, ["yaw", "yaw"], [9, 8]), "named twice"),
    ],
)
def test_a_refused_message_changes_nothing(history, message, cause):
    with pytest.raises(ProximityError, match=cause):
        history.add(*message)
    sample = history.latest()
    assert (sample.stamp, sample.positions) == (10.0, {"yaw": 1, "pitch": 2, "jaw": 3})
