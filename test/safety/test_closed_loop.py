"""A sample of the closed-loop trials, judged by FCL. `scripts/trials.py` runs them all."""

import numpy as np
import pytest
from support.liver_case import SHARED, public_data

from proximity_monitor.bench.case import load_case
from proximity_monitor.bench.trials import SLOW, STOP, Trials

pytest.importorskip("fcl")


def test_the_filter_keeps_the_dvrk_off_the_portal_vein_and_lets_it_slide():
    case = load_case(SHARED / "cases" / "psm_liver.json", public_data())
    trials, survivals = Trials(case, "portal_vein", "PSM1_tool_tip_link"), []
    for seed in (1, 2, 3, 4):
        assert trials.run(seed, filtered=False).crossed
        outcome = trials.run(seed, filtered=True)
        assert STOP < outcome.least < 0.7 * SLOW
        assert (outcome.intrusion, outcome.missed, outcome.blind) == (0, 0, 0)
        assert max(outcome.stops) < SLOW
        survivals.append(outcome.survival)
    assert np.mean(survivals) > 0.9
