"""The force gate alone: when it sends, and what. Times are in milliseconds."""

import math

import numpy as np
import pytest
from pytest import approx

from proximity_monitor.config.force_outputs import ForceOutputSettings
from proximity_monitor.monitor.reactions import ZERO, ForceSample, Wrench
from proximity_monitor.safety.force_gate import ForceGate

MS = 1_000_000
START = 1_700_000_000_000 * MS
PRESSED = Wrench((0.0, 0.6, 0.8), (0.02, 0.0, 0.0))


class Rig:
    def __init__(self, enabled=True, **keys):
        settings = ForceOutputSettings(robot="arm", topic="out", enable_topic="on", **keys)
        self.gate, self.now = ForceGate(settings), START
        if enabled:
            assert self.gate.enable(True, self.now) is None

    def step(self, wrench=PRESSED, delay=0, period=1, clock=None, robot="", **fields):
        """Everything that is sent in one period."""
        self.now += period * MS
        clock = clock or self.now
        sample = ForceSample(clock, clock - delay * MS, "", wrench, 500.0)._replace(**fields)
        sent = self.gate.supervise(robot, self.now), self.gate.take(sample, clock, self.now)
        return [each for each in sent if each is not None]

    def run(self, steps, *arguments, **keys):
        return [each for _ in range(steps) for each in self.step(*arguments, **keys)]


def sizes(wrenches):
    return np.array([math.hypot(*each.force) for each in wrenches])


def test_nothing_is_sent_until_it_is_enabled_not_even_a_zero():
    rig = Rig(enabled=False)
    assert rig.run(10) + rig.run(10, fault="lost") + rig.run(10, robot="lost") == []
    assert rig.gate.enable(False, rig.now) is rig.gate.close() is None


def test_nothing_is_sent_while_the_robot_is_not_judged():
    rig = Rig()
    assert rig.gate.take(ForceSample(START, START, "", PRESSED), START, START) is None
    rig.run(5)
    times = range(rig.now, rig.now + 1000 * MS, MS)
    sent = [rig.gate.take(ForceSample(t, t, "", PRESSED), t, t) for t in times]
    assert sent[500].force[2] > 0.5 and sent[501:] == [ZERO] + [None] * 498


def test_starting_in_contact_ramps_in_and_ends_scaled():
    sent = Rig(scale=0.5, ramp_time=0.2).run(300)
    assert sizes(sent) == approx(0.5 * np.minimum(np.arange(300) / 200, 1))
    assert sent[-1].force == approx((0, 0.3, 0.4)) and sent[-1].torque == approx((0.01, 0, 0))


def test_contact_from_free_space_is_felt_at_once():
    rig = Rig()
    rig.step(ZERO)
    assert rig.step(Wrench((0.05, 0.0, 0.0), ZERO.torque))[0].force == (0.05, 0, 0)


def test_the_caps_keep_the_direction():
    sent = Rig(max_force=2, max_torque=0.1).run(900, Wrench((0.0, 6e3, 8e3), (-50.0, 0.0, 0.0)))
    assert sizes(sent).max() == approx(2)
    assert sent[-1].force == approx((0, 1.2, 1.6)) and sent[-1].torque == approx((-0.1, 0, 0))


def test_no_step_is_above_the_slew_limit_whatever_comes():
    rig, random, sent = Rig(max_force_rate=40), np.random.default_rng(0), []
    for size in random.choice([0, 1, 1e4], 100):
        force, torque = (size * random.normal(size=(2, 3))).tolist()
        sent += rig.run(20, Wrench(tuple(force), tuple(torque)))
    steps = np.linalg.norm(np.diff(sent, axis=0), axis=2).max(axis=0)
    assert steps == approx([0.04, 0.004])


@pytest.mark.parametrize(
    ("delay", "period", "keys", "damping", "expected"),
    [
        (1, 1, {}, 0.0, 1.0),
        (9, 1, {}, 0.0, 1.5 / (500 * 0.010)),
        (2, 10, {"device_damping": 1}, 0.0, 0.75 / (500 * 0.0075)),
        (9, 1, {"motion_scale": 0.2}, 0.0, 1.0),
        (9, 1, {}, 3.0, 1.5 / (500 * 0.010 + 3)),
    ],
)
def test_stiffness_is_limited_by_the_measured_delay(delay, period, keys, damping, expected):
    rig = Rig(**keys)
    assert sizes(rig.run(900, delay=delay, period=period, damping=damping))[-1] == approx(expected)
    assert ("limits the force" in rig.gate.status()[1]) == (expected < 1)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"fault": "liver is stale"}, "liver is stale"),
        ({"robot": "arm is UNKNOWN"}, "arm is UNKNOWN"),
        ({"stamp": START}, "old"),
        ({"stamp": 2 * START}, "future"),
        ({"pose_stamp": 0}, "zero"),
        ({"wrench": Wrench((math.nan, 0.0, 0.0), ZERO.torque)}, "not finite"),
        ({"wrench": Wrench(ZERO.force, (0.0, math.inf, 0.0))}, "not finite"),
        ({"stiffness": math.nan}, "not finite"),
        ({"damping": -1.0}, "out of range"),
    ],
)
def test_a_fault_sends_one_zero_and_then_nothing_until_it_has_passed(change, said):
    rig = Rig()
    assert sizes(rig.run(600))[-1] == approx(1)
    assert rig.run(50, **change) == [ZERO]
    well, text = rig.gate.status()
    assert not well and said in text
    assert sizes(rig.run(50)) == approx(np.arange(50) / 500)


def test_silence_releases_at_the_timeout():
    rig = Rig(timeout=0.02)
    rig.run(600)
    sent = [rig.gate.watch(rig.now + t * MS) for t in range(100)]
    assert sent == [None] * 21 + [ZERO] + [None] * 78


def test_a_stopped_clock_releases_although_samples_keep_coming():
    rig = Rig(timeout=0.02)
    rig.run(600)
    sent = rig.run(100, clock=rig.now)
    assert len(sent) == 21 and sent[-1] == ZERO
    assert rig.gate.status() == (False, "released: the clock has stopped")


def test_disabling_and_closing_release():
    rig = Rig()
    rig.run(600)
    assert rig.gate.enable(False, rig.now) == ZERO and rig.run(10) == []
    rig.gate.enable(True, rig.now)
    assert len(rig.run(10)) == 10 and rig.gate.close() == ZERO
    assert rig.gate.enable(True, rig.now) is None and rig.run(10) == []


def test_a_pedal_that_falls_silent_releases():
    sent = Rig(enable_timeout=0.05).run(100)
    assert len(sent) == 51 and sent[-2] != sent[-1] == ZERO
