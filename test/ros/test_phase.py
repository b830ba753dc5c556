"""The cycles' phase, against simulated streams of joint states."""

import numpy as np
import pytest
from support.ros import require_ros

require_ros()

from proximity_monitor.ros.phase import Phase  # noqa: E402

PERIOD = 0.01


def follow(rate, offset, spent):
    """The wait at each of 1,000 cycles, and how often they slipped."""
    arrivals = np.arange(-1, 11, 1 / rate) + offset
    arrivals += np.random.default_rng(1).uniform(0, 3e-4, len(arrivals))
    phase, now, waits, slips = Phase(PERIOD), 0.0, [], 0
    for _ in range(1000):
        waits.append(now - arrivals[np.searchsorted(arrivals, now) - 1])
        slipped = phase.should_slip(waits[-1], spent)
        now, slips = now + PERIOD + spent * slipped, slips + slipped
    return np.array(waits), slips


@pytest.mark.parametrize("spent", [0.0005, 0.003])
@pytest.mark.parametrize("offset", np.arange(-0.00015, PERIOD, 0.002))
def test_cycles_settle_just_behind_joints_of_their_own_rate(offset, spent):
    waits, slips = follow(100, offset, spent)
    assert waits[500:].mean() < 0.0036
    assert slips * spent < PERIOD


@pytest.mark.parametrize("rate", [83, 110, 1000])
def test_other_rates_leave_the_cycles_alone(rate):
    assert follow(rate, 0.002, 0.003)[1] == 0


def test_a_busy_node_gives_up_no_time():
    assert follow(100, 0.002, 0.008)[1] == 0
