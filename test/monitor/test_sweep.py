"""Impacts in the workbench's world. The hand's face is at x = 0.055 + slide."""

import math

import numpy as np
import pytest
from pytest import approx
from support.liver_case import load_liver_case
from support.shapes import joined, sheet
from support.workbench import HAND_GAP, ORGAN, START, TRIANGLES, Workbench, at, cube, shifted

from proximity_monitor.errors import ProximityError

WALL = np.array([[0.2, -1, -1], [0.2, 1, -1], [0.2, 0, 1]]), [[0, 1, 2]]


def impacts(report, body="arm/hand", confirmed=(True, False)):
    found = [each for each in report.sweep.impacts if each.impact.body_a == body]
    return [(each.stamp - START) / 1e9 for each in found if each.confirmed in confirmed]


def membrane_bench(folder, organ=None, **more):
    return Workbench(folder, organ={"kind": "sheet", **(organ or {})}, **more)


@pytest.fixture
def bench(tmp_path):
    bench = membrane_bench(tmp_path, organ={"timeout": 0})
    bench.mesh(0, *WALL)
    assert bench.run(0).sweep.impacts == []
    return bench


def test_a_crossing_between_two_messages(bench):
    report = bench.run(0.01, slide=0.29)
    assert report.pairs[0].near.distance > 0.1
    assert impacts(report) == approx([0.005], abs=1e-8)
    assert report.sweep.impacts[0].impact.normal == approx([1, 0, 0], abs=1e-6)
    assert report.sweep.swept_from == at(0)
    later = bench.run(0.02, slide=0.29)
    assert (later.sweep.impacts, later.sweep.swept_from) == ([], at(0.01))


def test_every_joint_sample_between_two_cycles_counts(bench):
    for step in range(1, 30):
        bench.joints(step / 1000, slide=0.29 * (step == 17))
    assert impacts(bench.run(0.03)) == approx([0.0165], abs=1e-8)


def test_links_follow_the_joints_and_not_a_screw(tmp_path):
    """Sliding while turning is a cycloid. The hand's middle is at the pin halfway through."""
    for aside, expected in ((0, 1), (0.012, 0)):
        bench = Workbench(tmp_path, organ={"timeout": 0})
        bench.mesh(0, *cube(0.001, (0.1 + 0.05 * math.cos(1), 0.05 * math.sin(1) + aside, 0)))
        bench.run(0)
        found = impacts(bench.run(0.01, slide=0.2, turn=2.0))
        assert len(found) == expected
        assert all(0.004 < time < 0.005 for time in found)


def test_a_driver_that_wraps_its_angle_makes_no_full_turn(tmp_path):
    bench = Workbench(tmp_path, organ={"timeout": 0})
    bench.mesh(0, *cube(0.004, (0.05, 0, 0)))
    bench.run(0, turn=3.1)
    assert impacts(bench.run(0.01, turn=-3.1)) == impacts(bench.run(0.02, turn=-3.0)) == []


def test_tissue_is_interpolated_between_its_own_stamps(tmp_path):
    bench = membrane_bench(tmp_path)
    bench.mesh(0, *WALL)
    for step in range(10):
        assert impacts(bench.run(step / 100)) == []
    bench.vertices(0.1, WALL[0] - [0.29, 0, 0])
    report = bench.run(0.1)
    assert impacts(report, confirmed=[True]) == approx([0.05], abs=1e-8)
    assert report.sweep.confirmed_until == at(0.1)


@pytest.mark.parametrize(("retreat", "confirmed"), [(0, [0.005]), (5.0, [])])
def test_a_warning_comes_at_once_and_is_confirmed_if_true(tmp_path, retreat, confirmed):
    bench = membrane_bench(tmp_path)
    bench.mesh(0, *WALL)
    bench.run(0)
    assert impacts(bench.run(0.01, slide=0.29), confirmed=[False]) == approx([0.005], abs=1e-8)
    bench.vertices(0.1, WALL[0] + np.array([retreat, 0, 0]))
    assert impacts(bench.run(0.1, slide=0.29)) == approx(confirmed, abs=1e-8)


def test_vertices_between_two_cycles_count(tmp_path):
    bench = Workbench(tmp_path)
    bench.mesh(0)
    bench.run(0)
    bench.vertices(0.02, shifted(-2 * HAND_GAP))
    bench.vertices(0.04, ORGAN)
    assert impacts(bench.run(0.04)) == approx([0.01], abs=1e-8)


@pytest.mark.parametrize(("gap", "hit"), [(0.0015, True), (0.0025, False)])
def test_across_a_cut_both_meshes_are_grown_by_max_speed_times_the_step(tmp_path, gap, hit):
    for near_first in (True, False):
        bench, near = Workbench(tmp_path), shifted(gap - HAND_GAP)
        bench.mesh(0, near if near_first else ORGAN)
        for step in range(10):
            bench.run(step / 100)
        bench.mesh(0.1, ORGAN if near_first else near, TRIANGLES[::-1], revision=2)
        report = bench.run(0.1)
        assert [each.margin for each in report.sweep.impacts] == approx([0.002] * hit)


def test_a_gap_restarts_the_sweep_and_invents_no_crossing(bench):
    report = bench.run(0.5, slide=0.29)
    assert (report.sweep.impacts, report.sweep.restarts) == (
        [],
        [("arm", "there was a gap in its data")],
    )
    assert not bench.cycle.run(at(1.0)).valid
    report = bench.run(1.01)
    assert (report.sweep.impacts, [name for name, _ in report.sweep.restarts]) == ([], ["arm"])
    assert impacts(bench.run(1.02, slide=0.29)) == approx([1.015], abs=1e-8)


def test_a_looped_bag_has_no_false_crossing(bench):
    bench.run(5.0, slide=0.29)
    report = bench.run(0.0)
    assert report.sweep.impacts == []
    assert ("arm", "the clock jumped back") in report.sweep.restarts
    assert impacts(bench.run(0.01, slide=0.29)) == approx([0.005], abs=1e-8)


def test_a_new_registration_restarts_the_sweep(tmp_path):
    bench = membrane_bench(tmp_path, organ={"timeout": 0, "frame_timeout": 0})
    bench.frame(0, "patient", (0, 0, 0))
    bench.mesh(0, *WALL, frame="patient")
    for step in range(10):
        bench.run(step / 20)
    bench.frame(0.5, "patient", (-0.3, 0, 0))
    report = bench.run(0.5)
    assert (report.sweep.impacts, report.sweep.restarts) == ([], [("organ", "it was placed anew")])


def test_a_tracked_tool_and_an_attached_one(tmp_path):
    tools = {"probe": {"topic": "probe"}, "needle": {"topic": "needle", "attached_to": "arm/hand"}}
    bench = membrane_bench(tmp_path, organ={"timeout": 0}, tools=tools)
    bench.mesh(0, *WALL)
    bench.mesh(0, *cube(0.002), name="probe", frame="probe")
    bench.mesh(0, *cube(0.002, (0.099, 0, 0)), name="needle", frame="hand")
    bench.frame(0, "probe", (0.099, 0.1, 0))
    assert bench.run(0).valid
    bench.frame(0.01, "probe", (0.299, 0.1, 0))
    bench.frame(0.02, "probe", (0.099, 0.1, 0))
    report = bench.run(0.02, slide=0.125)
    assert impacts(report, "probe") == approx([0.005], abs=1e-8)
    assert impacts(report, "needle") == approx([0.016], abs=1e-8)


def test_free_space_needs_no_geometry_and_keeps_no_history(bench):
    for step in range(1, 50):
        assert bench.run(step / 100, slide=step / 1000, turn=step / 100).statistics.swept_spans == 0
    assert max(len(line.stamps) for line in bench.cycle._sweeper._history.poses.values()) <= 2


@pytest.mark.parametrize("culling", ["auto", "chromatic"])
def test_a_structure_that_meets_itself(tmp_path, culling):
    layers = joined(sheet(40, (300, 0, 0), cells=3), sheet(10, (301, 2, 4), cells=2))
    bench = membrane_bench(tmp_path, organ={"self_collision": True}, self_culling=culling)
    bench.mesh(0, layers.vertices, layers.triangles)
    bench.run(0)
    end = layers.vertices.copy()
    end[20, 2] = -0.012
    bench.vertices(0.1, end)
    report = bench.run(0.1)
    assert impacts(report, "organ") == approx([0.025], abs=1e-8)
    assert report.sweep.impacts[0].impact.point == approx([0.301, 0.002, 0], abs=1e-8)
    assert impacts(bench.run(0.11), "organ") == []


@pytest.mark.parametrize(("horizon", "expected"), [(2.0, 1.2), (1.0, math.inf)])
def test_time_to_contact_within_the_horizon(tmp_path, horizon, expected):
    bench = Workbench(tmp_path, horizon=horizon)
    bench.mesh(0, shifted(0.0002))
    bench.run(0, slide=0)
    bench.vertices(0.01, ORGAN)
    pair = bench.run(0.01, slide=0.001).pairs[0]
    assert (pair.closing_speed, pair.time_to_contact) == approx((0.12, expected), rel=1e-4)


def check(bench, names, *points):
    times = [round(time * 1e9) for time, *_ in points]
    return bench.cycle.propose("arm", names, times, [values for _, *values in points]).check()


def test_a_trajectory_is_nearest_between_its_points(bench):
    verdict = check(bench, ["turn", "slide"], (0, -1.0, 0.14), (2, 1.0, 0.14))
    truth = 0.06 - math.hypot(0.055, 0.005)
    assert truth - 3e-4 < verdict.clearance <= truth
    assert (verdict.impact, verdict.pair.a.name, verdict.pair.b.name) == (None, "arm/hand", "organ")
    assert abs(verdict.time / 1e9 - 1) == approx(math.atan(0.005 / 0.055), abs=0.08)


def test_a_trajectory_starts_from_where_the_arm_is(bench):
    verdict = check(bench, ["slide"], (1, 0.1), (3, 0.4))
    assert verdict.impact.stamp / 1e9 == approx(1.3, abs=1e-7)
    assert verdict.clearance <= 0
    assert check(bench, ["slide"], (1, 0.29)).impact.stamp / 1e9 == approx(0.5, abs=1e-7)
    assert check(bench, ["slide"], (0, 0.29)).impact is None


@pytest.mark.parametrize(
    ("names", "points", "cause"),
    [
        (["slid"], [(1, 0.1)], "did you mean 'slide'"),
        (["slide"], [], "1 to"),
        (["slide"], [(1, math.nan)], "not finite"),
        (["slide"], [(1, 0.1, 0.2)], "2 positions"),
        (["slide"], [(1, 0.1), (1, 0.2)], "not after"),
        (["slide"], [(-1, 0.1)], "not after"),
        (["slide", "slide"], [(1, 0.1, 0.2)], "once"),
    ],
)
def test_a_bad_trajectory_is_an_error(bench, names, points, cause):
    with pytest.raises(ProximityError, match=cause):
        check(bench, names, *points)


def test_no_trajectory_is_clear_while_a_source_is_unknown(bench):
    bench.cycle.run(at(3))
    with pytest.raises(ProximityError, match="unknown: arm"):
        check(bench, ["slide"], (1, 0.1))


def test_a_buried_link_is_in_contact_from_the_start_of_each_sweep(tmp_path):
    bench = Workbench(tmp_path, organ={"timeout": 0})
    bench.mesh(0)
    bench.run(0, slide=0.16)
    report = bench.run(0.01, slide=0.161)
    assert (impacts(report), report.statistics.swept_spans) == ([0], 0)
    assert impacts(bench.run(0.02, slide=0.0)) == [0.01]


@pytest.mark.parametrize("seed", range(4))
def test_a_hand_that_dithers_at_moving_tissue_meets_it_when_the_lines_cross(tmp_path, seed):
    """The cycles' own distances settle most of this, with no search."""
    random, stop = np.random.default_rng(seed), 0.001
    bench = Workbench(tmp_path, organ={"stop_distance": stop})
    times, frames = np.arange(91) / 100, np.arange(28) / 30
    slides = 0.002 * np.sin(25 * times + seed) + random.uniform(-7e-4, 7e-4, len(times))
    shifts = random.uniform(-4e-4, 4e-4, len(frames))
    fine = np.linspace(0, 0.9, 900_001)
    gaps = np.interp(fine, frames, shifts) - np.interp(fine, times, slides)
    bench.mesh(0, shifted(shifts[0]))
    bench.run(0, slide=HAND_GAP + slides[0])
    sent, since = 0, 0.0
    for time, slide in zip(times[1:], slides[1:], strict=True):
        if frames[sent + 1] <= time + 1e-9:
            sent += 1
            bench.vertices(frames[sent], shifted(shifts[sent]))
        report = bench.run(time, slide=HAND_GAP + slide)
        until = (report.sweep.confirmed_until - START) / 1e9
        span = slice(round(since * 1e6), round(until * 1e6))
        expected = fine[span][gaps[span] <= 0][:1].tolist()
        assert impacts(report, confirmed=[True]) == approx(expected, abs=2e-6)
        breached = fine[span][gaps[span] <= stop]
        if len(breached) and report.pairs[0].near.distance > stop + 1e-6:
            [breach] = [each for each in report.sweep.breaches if each.confirmed]
            assert (breach.stamp - START) / 1e9 <= breached[0] + 2e-6
        since = until


def test_a_way_in_through_a_hole_is_an_impact(tmp_path):
    """The distance to the walls is wide until the sign jumps."""
    vertices, triangles = cube(0.1, (0.25, 0, 0))
    walls = np.asarray(triangles)[vertices[triangles, 0].max(axis=1) > 0.25]
    bench = Workbench(tmp_path, organ={"timeout": 0, "kind": "solid", "slow_distance": 0.1})
    bench.mesh(0, vertices, walls)
    mouth = vertices[:, 0].min() - 0.055
    bench.run(0, slide=mouth - 0.001)
    assert impacts(bench.run(0.01, slide=mouth + 0.001)) == approx([0.005], abs=1e-8)


def send(bench, now, stamp, **joints):
    bench.inputs.add_joints("arm", at(now), at(stamp), list(joints), list(joints.values()))


@pytest.mark.parametrize("timeout", [0, 0.1])
def test_joints_whose_stamps_lag_the_clock(tmp_path, timeout):
    bench, found = membrane_bench(tmp_path, arm={"timeout": timeout}, organ={"timeout": 0}), []
    bench.mesh(0, *WALL)
    for step in range(4):
        send(bench, 0.03 + step / 100, step / 100, slide=0.29 * (step > 0), turn=0, jaw=0)
        found += impacts(bench.cycle.run(at(0.03 + step / 100)))
    assert found == approx([0.005], abs=1e-8)


def test_a_slow_topic_is_interpolated_between_its_own_stamps(bench):
    for step in range(1, 6):
        send(bench, step / 100, step / 100, turn=0, jaw=0)
        assert impacts(bench.cycle.run(at(step / 100))) == []
    send(bench, 0.055, 0.05, slide=0.29)
    assert impacts(bench.cycle.run(at(0.055)), confirmed=[True]) == approx([0.025], abs=1e-8)


def test_a_joint_message_that_comes_late(bench):
    for step in (1, 3, 4):
        bench.run(step / 100)
    send(bench, 0.045, 0.02, slide=0.29, turn=0, jaw=0)
    assert impacts(bench.run(0.05)) == approx([0.015], abs=1e-8)


def test_a_tool_on_an_arm_that_frames_place(tmp_path):
    tools = {"needle": {"topic": "needle", "attached_to": "arm/hand"}}
    bench = membrane_bench(tmp_path, arm={"joint_topics": []}, organ={"timeout": 0}, tools=tools)
    bench.mesh(0, *WALL)
    bench.mesh(0, *cube(0.002, (0.099, 0, 0)), name="needle", frame="hand")
    for step in range(11):
        for link in ("hand", "finger"):
            bench.frame(step / 100, link, (0.125 * (step == 10), 0, 0), parent="base")
        report = bench.cycle.run(at(step / 100))
    assert impacts(report, "needle") == approx([0.098], abs=1e-8)


def test_a_static_registration_under_a_live_frame_is_not_motion(tmp_path):
    bench = membrane_bench(tmp_path, organ={"timeout": 0})
    bench.mesh(0, *WALL, frame="patient")
    for step in range(3):
        bench.frame(step / 100, "marker", (0, step / 1000, 0))
        bench.inputs.add_transform(
            at(step / 100), None, "marker", "patient", (-0.3 * (step == 2), 0, 0), (0, 0, 0, 1)
        )
        sweep = bench.run(step / 100).sweep
        assert (sweep.impacts, sweep.restarts) == (
            [],
            [("organ", "it was placed anew")] * (step == 2),
        )


def test_a_real_arm_that_jumps_into_a_liver_has_its_impacts_after_bounded_work(tmp_path):
    case = load_liver_case()
    arm = {"urdf": str(case.urdf), "package_paths": [str(p) for p in case.package_paths]}
    bench = Workbench(tmp_path, arm=arm, organ={"timeout": 0}, static_transforms={})
    bench.mesh(0, case.rest["liver"].vertices, case.rest["liver"].triangles)
    bench.run(0, **case.joints(0))
    report = bench.run(0.01, **case.joints(3.0))
    buried = {pair.near.body_a for pair in report.pairs if pair.near.distance < 0}
    assert {each.impact.body_a for each in report.sweep.impacts} >= buried > set()
    assert all(at(0) <= each.stamp < at(0.01) for each in report.sweep.impacts)
    assert report.statistics.swept_spans < 400
