"""Bags whose messages were recorded far from where their stamps belong."""

import random

import pytest
from pytest import approx
from support.recordings import JOINTS, configure, dip, put_hand, replay, times
from support.workbench import HAND_GAP, ORGAN, TRIANGLES, at

from proximity_monitor.replay.bag_writer import BagWriter
from proximity_monitor.replay.ordering import Item, Role
from proximity_monitor.replay.sorting import Disorder

ORDERS = {
    "joints first": lambda kind, t: (kind != "joints", t),
    "joints last": lambda kind, t: (kind == "joints", t),
    "mesh last": lambda kind, t: (kind == "mesh", t),
    "shuffled": lambda kind, t: random.Random(f"{kind} {t}").random(),
}


@pytest.mark.parametrize("order", ORDERS)
def test_an_early_contact_is_found_in_any_order(tmp_path, order):
    messages = [("mesh", 0), *((kind, t) for t in times(5, 10) for kind in ("joints", "vertices"))]
    with BagWriter(tmp_path / "bag") as bag:
        for step, (kind, t) in enumerate(sorted(messages, key=lambda m: ORDERS[order](*m))):
            recorded = 900 + step / 1000
            if kind == "joints":
                put_hand(bag, t, dip(-0.001, 2)(t), recorded)
            elif kind == "mesh":
                bag.mesh("organ", at(t), "world", 1, ORGAN, TRIANGLES, time=at(recorded))
            else:
                bag.vertices("organ", at(t), "world", 1, ORGAN, at(recorded))
    config = configure(tmp_path, {"timeout": 0.2}, {"topic": "organ"}, rate=10.0)
    result = replay(tmp_path / "bag", config)
    summary, organ = result.summary, result.organ
    assert (result.code, summary["duration"], summary["blind_time"]) == (1, 5, 0)
    assert (organ["contacts"], organ["min_distance_stamp"]) == (1, at(1) / 1e9)
    assert (organ["time_below_slow"], organ["time_below_stop"]) == approx((1.1, 0.3))


@pytest.mark.parametrize(
    ("stamps", "needs_sorting"),
    [
        (times(9, 10), False),
        (times(9, 10) * 2, False),
        (times(9, 10) + [t + 0.03 for t in times(9, 10)], False),
        (times(9, 10)[60:] + [t + 0.03 for t in times(9, 10)], False),
        (times(9, 10)[60:] + times(3, 10), False),
        (sorted(times(9, 10), key=lambda t: t + 5 * (1 < t < 2)), True),
        (sorted(times(9, 10), key=lambda t: t + 5 * (t < 1)), True),
        (sorted(times(9, 10), key=lambda t: t + 5 * (t == 1)), True),
    ],
)
def test_a_loop_is_told_from_messages_that_are_late(stamps, needs_sorting):
    items = [Item("j", "j", Role.TIMED, at(t), at(n / 10), None, 0) for n, t in enumerate(stamps)]
    assert Disorder(items, "j").needs_sorting is needs_sorting


@pytest.mark.parametrize(("travel", "code"), [(0.0, 0), (0.06, 1)])
def test_a_stamp_may_stand_still_only_if_the_joints_do(tmp_path, travel, code):
    with BagWriter(tmp_path / "bag") as bag:
        for t in times(3, 20):
            slide = HAND_GAP - 0.05 + travel * (2 < t < 2.5)
            bag.joints("joints", at(min(t, 0.2)), JOINTS[:1], [slide], at(t))
            bag.joints("joints", at(min(t, 0.2)), JOINTS[1:], [0, 0], at(t))
    result = replay(tmp_path / "bag", configure(tmp_path))
    assert (result.code, result.summary["complete"]) == (code, not code)


def test_time_that_was_not_scored_is_warned_of(tmp_path):
    with BagWriter(tmp_path / "bag") as bag:
        for t in times(1.5, 20):
            put_hand(bag, t, 0.05)
        bag.mesh("organ", at(1.2), "world", 1, ORGAN, TRIANGLES)
        put_hand(bag, 8.5, 0.05, topic="another_robot")
    result = replay(tmp_path / "bag", configure(tmp_path, organ={"topic": "organ"}))
    late, early = result.summary["warnings"]
    assert result.code == 0 and "1.2 s in" in late and "7 s after" in early


def test_each_of_the_messages_that_share_a_stamp_is_measured(tmp_path):
    with BagWriter(tmp_path / "bag") as bag:
        for step, t in enumerate(times(0.3)):
            put_hand(bag, step // 5 / 20, 0.003 if step == 12 else 0.05, recorded=t)
    result = replay(tmp_path / "bag", configure(tmp_path))
    assert (result.code, result.organ["min_distance"]) == (1, approx(0.003))
