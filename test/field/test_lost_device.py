"""The haptic cycle on a real OpenCL device, whose driver starts to refuse every launch."""

import pytest
from support.devices import need
from support.workbench import HAND_GAP, Workbench

import proximity_monitor as pm
from proximity_monitor.monitor.haptic import HapticCycle

PRESSED = HAND_GAP + 0.002


def push(bench, t):
    bench.mesh(t)
    report = bench.run(t, slide=PRESSED)
    assert report.valid and report.pairs[0].wrench.reliable
    return report, -report.pairs[0].wrench.force[0]


@pytest.fixture
def pressing(tmp_path):
    """The bench, its last report, and the hand's field."""
    bench = Workbench(tmp_path, HapticCycle, device=need("opencl"))
    report, force = push(bench, 0)
    assert force == pytest.approx(1, rel=0.01)
    return bench, report, bench.cycle.scene._body("arm/hand").field


def set_group_size(field, size):
    for sampler in field._samplers.values():
        sampler.group_size = size


def test_the_cycle_fails_by_name_gives_no_old_force_and_recovers(pressing):
    bench, report, field = pressing
    set_group_size(field, 1 << 20)
    for t in (0.01, 0.02):
        with pytest.raises(pm.ProximityError, match=r"'arm/hand' against 'organ'.*OpenCL.*failed"):
            push(bench, t)
        assert not bench.cycle.made(report) and not bench.cycle.contact_models(report)
    set_group_size(field, 1)
    assert push(bench, 0.03)[1] == pytest.approx(1, rel=0.01)


def test_a_device_that_was_chosen_automatically_hands_over_with_no_gap(pressing, caplog):
    bench, _, field = pressing
    field._may_fall_back = True  # As if `auto` had found this device to be a GPU.
    set_group_size(field, 1 << 20)
    assert push(bench, 0.01)[1] == pytest.approx(1, rel=0.01)
    assert "now runs on the CPU" in caplog.text
