"""Whatever is not known gives UNKNOWN in time, is named, stops the robot, and then recovers."""

from dataclasses import replace

import numpy as np
import pytest
from support.gantry import TRIANGLES, WALL, Gantry, joints_at

from proximity_monitor.results import Status
from proximity_monitor.safety.state import Level
from proximity_monitor.safety.watches import Watches

SECOND = 10**9


def streamed(folder):
    rig = Gantry(folder, wall={"timeout": 0.3})
    assert rig.step(40, before=lambda: rig.wall(0)).level is Level.CLEAR
    return rig


def assert_unknown(rig, name, words):
    state = rig.verdict.states["arm"]
    assert (state.level, state.speed_scale, state.unknown_sources) == (Level.UNKNOWN, 0, (name,))
    assert state.reason.startswith(f"{name}: ") and words in state.reason
    assert not rig.send([-0.01, 0, 0, 0, 0, 0]).any()
    assert not rig.verdict.rows


FAULTS = {
    "joints stop": (lambda rig: rig.wall(0), "arm", 0.1, "past the timeout"),
    "anatomy stops": (lambda rig: rig.joints(joints_at(40)), "wall", 0.3, "past the timeout"),
    "zero stamps": (
        lambda rig: (rig.wall(0), rig.joints(joints_at(40), stamp=0)),
        *("arm", 0.1, "stamp is zero"),
    ),
    "future stamps": (
        lambda rig: (rig.wall(0), rig.joints(joints_at(40), stamp=rig.now + SECOND)),
        *("arm", 0.1, "in the future"),
    ),
    "bad vertices": (
        lambda rig: (rig.wall(np.nan), rig.joints(joints_at(40))),
        *("wall", 0.3, "NaN"),
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_source_that_fails_is_named_within_its_timeout(tmp_path, fault):
    feed, name, timeout, words = FAULTS[fault]
    rig = streamed(tmp_path)
    levels = [rig.step(before=lambda: feed(rig)).level for _ in range(round(100 * timeout) + 1)]
    assert Level.UNKNOWN not in levels[:-2]
    assert_unknown(rig, name, words)
    assert rig.settle(40, before=lambda: rig.wall(0)).level is Level.CLEAR


def test_it_starts_unknown(tmp_path):
    rig = Gantry(tmp_path)
    rig.judge(0.01)
    assert_unknown(rig, "nbody_node", "no distances")


def test_a_lost_transform_is_named(tmp_path):
    rig = Gantry(tmp_path, wall={"frame_timeout": 0.2})
    rig.inputs.add_mesh("wall", rig.now, rig.now, "patient", 2, WALL, TRIANGLES)
    rig.inputs.add_transform(rig.now, rig.now, "world", "patient", (0, 0, 0), (0, 0, 0, 1))
    assert rig.settle(40, 0.2).level is Level.CLEAR
    rig.step(40)
    assert_unknown(rig, "wall", "'patient'")


def test_a_refused_mesh_that_no_timeout_would_catch_is_unknown_at_once(tmp_path):
    rig = Gantry(tmp_path)
    rig.inputs.add_mesh("wall", rig.now, rig.now, "world", 2, WALL, TRIANGLES + 1)
    rig.step(40)
    assert_unknown(rig, "wall", "refused mesh")
    rig.inputs.add_mesh("wall", rig.now, rig.now, "world", 3, WALL, TRIANGLES)
    assert rig.step(40).level is Level.CLEAR


@pytest.mark.parametrize(("seconds", "words"), [(0.31, "old"), (-1.0, "in the future")])
def test_a_report_is_not_trusted_for_long_nor_from_the_future(tmp_path, seconds, words):
    rig = Gantry(tmp_path)
    rig.step(500)
    rig.judge(seconds)
    assert_unknown(rig, "nbody_node", words)
    assert rig.step(500).level is Level.CLEAR


def test_a_lost_sweep_is_unknown_and_a_restarted_node_is_not(tmp_path):
    rig = Gantry(tmp_path)
    rig.step(40)
    rig.cycle.run(rig.now + 1)
    rig.step(40)
    assert_unknown(rig, "nbody_node", "lost")
    assert rig.step(40).level is Level.CLEAR
    rig.cycle = type(rig.cycle)(rig.inputs)
    assert rig.step(40).level is Level.CLEAR


def test_distances_alone_are_not_enough_while_sweeps_are_wanted(tmp_path):
    rig = Gantry(tmp_path)
    rig.step(40)
    rig.t += 0.4
    rig.joints(joints_at(40))
    rig.guard.see(replace(rig.cycle.run(rig.now), sweep=None))
    rig.judge(0.0)
    assert_unknown(rig, "nbody_node", "sweep")
    assert Gantry(tmp_path, continuous=False).step(40).level is Level.CLEAR


def test_a_report_of_another_configuration_is_not_clear(tmp_path):
    rig = Gantry(tmp_path)
    rig.step(40)
    for report, name, words in (
        (replace(rig.report, sources=rig.report.sources[:1], pairs=[]), "wall", "not monitor"),
        (replace(rig.report, frame="map"), "nbody_node", "'map'"),
    ):
        rig.guard.see(report)
        rig.judge(0.0)
        assert_unknown(rig, name, words)


def test_thresholds_that_are_not_followed_are_unknown(tmp_path):
    rig = Gantry(tmp_path)
    rig.guard.thresholds = {"anatomy.wall.stop_distance": 0.01}
    assert rig.step(40).level is Level.CLEAR
    rig.settle(40, 0.32)
    assert_unknown(rig, "nbody_node", "thresholds")
    rig.inputs.set_thresholds(rig.guard.thresholds)
    assert rig.step(40).level is Level.CLEAR


@pytest.mark.parametrize(
    "damage", [{"distance": np.nan}, {"status": Status.UNKNOWN}, {"normal": np.full(3, np.nan)}]
)
def test_a_pair_with_no_answer_is_not_clear(tmp_path, damage):
    rig = Gantry(tmp_path)
    rig.step(10)
    rig.report.pairs[0].near = replace(rig.report.pairs[0].near, **damage)
    rig.judge(0.0)
    assert_unknown(rig, "wall", "not known")


def test_a_clock_that_stands_still_and_a_silent_haptic_node_are_noticed():
    watches = Watches(0.3, needs_haptics=False)
    assert list(watches.faults(0, 100.0)) == ["clock"]
    assert not watches.faults(SECOND, 101.0) and not watches.faults(SECOND, 101.29)
    assert list(watches.faults(SECOND, 101.31)) == ["clock"]
    watches.hear_haptics(2 * SECOND)
    assert not watches.faults(2 * SECOND, 102.0)
    assert list(watches.faults(3 * SECOND, 103.0)) == ["distance_field_node"]
    assert list(Watches(0.3, needs_haptics=True).faults(1, 0.0)) == ["distance_field_node"]
