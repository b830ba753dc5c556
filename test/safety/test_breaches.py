"""A motion that reaches a stop_distance between two cycles is a STOP."""

import numpy as np
import pytest
from support.gantry import MM, TRIANGLES, WALL, Gantry, joints_at
from support.workbench import at, cube

from proximity_monitor.monitor.proximity import ProximityCycle
from proximity_monitor.results import Status
from proximity_monitor.safety.state import Level

PIN = cube(0.002, (0.001, 0, 0))


@pytest.mark.parametrize(("gap", "stops"), [(4.9, True), (5.1, False), (-0.5, True)])
def test_passing_a_pin_between_two_clear_ends(tmp_path, gap, stops):
    rig = Gantry(tmp_path, mesh=PIN)
    assert rig.settle(gap, y=-40).level is Level.CLEAR
    state = rig.step(gap, y=55)
    assert (state.level is Level.STOP) == stops
    if stops:
        assert (state.limit.body_a, state.limit.body_b) == ("arm/tool", "wall")
        sideways = 2 + np.sqrt(25 - max(gap, 0) ** 2)
        reached = at(rig.t - 0.01 + 0.01 * (40 - sideways) / 95)
        assert rig.report.sweep.breaches[0].stamp <= reached
        assert rig.settle(gap, y=55, seconds=0.15).level is Level.STOP
    assert rig.settle(gap, y=55).level is Level.CLEAR


@pytest.mark.parametrize(("deepest", "stops"), [(-2.9, False), (-3.1, True)])
def test_a_press_between_two_cycles_counts_by_its_depth(tmp_path, deepest, stops):
    rig = Gantry(tmp_path, wall={"stop_distance": -0.003})
    rig.settle(2)
    rig.t += 0.005
    rig.joints(joints_at(deepest))
    assert (rig.step(2).level is Level.STOP) == stops
    assert rig.report.sweep.impacts


def test_tissue_that_comes_and_goes_between_two_cycles(tmp_path):
    rig = Gantry(tmp_path, wall={"timeout": 0.5})
    rig.step(25, before=lambda: rig.wall(0))
    for shift in (-21, 0):
        rig.t += 0.003
        rig.wall(shift)
    assert rig.step(25, before=lambda: rig.wall(0)).level is Level.STOP


def test_what_is_not_guarded_is_never_breached(tmp_path):
    rig = Gantry(tmp_path, mesh=PIN, wall={"guard": False})
    rig.settle(-0.5, y=-40)
    assert rig.step(-0.5, y=40).level is Level.CLEAR and rig.report.sweep.impacts


def test_a_jump_across_a_gap_in_the_data_is_no_motion(tmp_path):
    rig = Gantry(tmp_path, mesh=PIN)
    rig.settle(1, y=-40)
    assert rig.step(1, y=40, seconds=0.25).level is Level.CLEAR


def test_a_cut_counts_with_both_of_its_meshes(tmp_path):
    rig = Gantry(tmp_path, wall={"timeout": 0.5})
    rig.step(30, before=lambda: rig.wall(0))
    for gap in (4, 30):
        rig.t += 0.003
        rig.joints(joints_at(gap))
    cut = WALL + np.array([0.05, 0, 0]), TRIANGLES[::-1]
    state = rig.step(
        30, before=lambda: rig.inputs.add_mesh("wall", *[rig.now] * 2, "world", 2, *cut)
    )
    assert state.level is Level.STOP


def test_random_passes_agree_with_a_dense_sampling(tmp_path):
    rng, rig = np.random.default_rng(5), Gantry(tmp_path, mesh=PIN)
    last, seen = np.array([30.0, 0, 0]), set()
    rig.step(*last)
    for _ in range(150):
        place = rng.uniform(-18, 18, 3)
        rig.step(*place)
        path = np.linspace(last, place, 4001) + np.array([2, 0, 0])
        gaps = np.linalg.norm(np.maximum(np.abs(path) - 2, 0), axis=1) * MM
        if gaps[-1] > 5 * MM and abs(gaps.min() - 5 * MM) > 5e-5:
            assert bool(rig.report.sweep.breaches) == (gaps.min() < 5 * MM)
            seen.add(bool(rig.report.sweep.breaches))
        last = place
    assert seen == {True, False}


def test_uncertainty_counts_in_passing_as_it_does_at_rest(tmp_path):
    rig = Gantry(tmp_path, mesh=PIN, wall={"uncertainty": 0.004, "stop_distance": 0.001})
    rig.settle(2, y=-40)
    state = rig.step(2, y=40)
    assert (state.level, state.limit.clearance) == (Level.STOP, pytest.approx(0.001))


def test_a_late_cycle_gives_up_on_its_backlog_and_says_stop(tmp_path):
    """Every sample passes just clear of the threshold, which takes many searches to prove."""
    found = {}
    for live in (False, True):
        rig = Gantry(tmp_path, mesh=PIN)
        rig.cycle = ProximityCycle(rig.inputs, live)
        rig.settle(6.5, y=-40, seconds=0.02)
        for sample in range(8):
            rig.t += 0.05
            rig.joints(joints_at(6.5, y=40 * (-1) ** sample))
        found[live] = (
            rig.step(6.5, y=-40).level,
            [b.impact.status for b in rig.report.sweep.breaches],
        )
    assert found == {False: (Level.CLEAR, []), True: (Level.STOP, [Status.CUT_SHORT])}
