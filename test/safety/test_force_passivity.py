"""A simulated device on a wall at z = 0, through the gate."""

import numpy as np
import pytest
from support.haptic_device import simulate

from proximity_monitor.monitor.reactions import ZERO, ForceSample, Wrench


def wall(stiffness):
    def feel(stamp, position, velocity):
        if position[2] >= 0:
            return ForceSample(stamp, stamp, "", ZERO)
        pushed = Wrench((0.0, 0.0, -stiffness * float(position[2])), ZERO.torque)
        return ForceSample(stamp, stamp, "", pushed, stiffness)

    return feel


def speeds_in_and_out(trace):
    crossings = np.flatnonzero(np.diff(trace.positions[:, 2] < 0))
    return -trace.velocities[crossings[0], 2], trace.velocities[crossings[0] :, 2].max()


@pytest.mark.parametrize("speed", [0.1, 0.5])
@pytest.mark.parametrize(
    ("stiffness", "delay", "period"),
    [(500, 0.001, 0.001), (500, 0.008, 0.001), (5000, 0.002, 0.001), (2000, 0.004, 0.01)],
)
def test_a_tap_comes_back_no_faster_than_it_went_in(stiffness, delay, period, speed):
    def tap(**keys):
        start, velocity = (0, 0, 0.03 * speed), (0, 0, -speed)
        coast = lambda *_: 0.0  # noqa: E731
        return simulate(
            wall(stiffness), coast, start, 0.25, delay, period, velocity=velocity, **keys
        )

    trace = tap()
    went_in, came_out = speeds_in_and_out(trace)
    assert 0.1 * went_in < came_out < went_in
    assert trace.energy_gained.max() <= 0
    assert np.abs(np.diff(trace.sent[:, 2])).max() <= 100 * period + 1e-12
    if stiffness > 500:
        went_in, came_out = speeds_in_and_out(tap(gated=False))
        assert came_out > went_in


def test_a_steady_press_settles_where_the_bare_spring_would_buzz():
    def spread(**keys):
        trace = simulate(wall(3000), lambda *_: (0, 0, -1.0), (0, 0, 0.001), 3.0, 0.004, **keys)
        return np.ptp(trace.positions[-1000:, 2])

    assert spread() < 0.0001 and spread(gated=False) > 0.001
