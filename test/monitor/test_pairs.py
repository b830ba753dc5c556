"""Which pairs are listed, and what is said of each."""

import math
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pytest
from pytest import approx
from scipy.spatial.transform import Rotation
from support.workbench import FINGER_GAP, HAND_GAP, ORGAN, Workbench, at, cube, distances, shifted

from proximity_monitor.monitor.haptic import HapticCycle
from proximity_monitor.monitor.proximity import ProximityCycle

both_cycles = pytest.mark.parametrize("cycle", [ProximityCycle, HapticCycle])
COARSE = {"cell": 0.001}


@both_cycles
def test_each_structures_nearest_link_is_listed_however_far_nearest_first(tmp_path, cycle):
    anatomy = {"behind": {"topic": "behind"}, "far": {"topic": "far"}}
    bench = Workbench(tmp_path, cycle, COARSE, anatomy=anatomy)
    bench.mesh(0)
    bench.mesh(0, shifted(-0.4), name="behind")
    bench.mesh(0, shifted(5), name="far")
    assert list(distances(bench.run(0)).items()) == [
        (("arm/finger", "behind"), approx(0.118)),
        (("arm/hand", "organ"), approx(HAND_GAP)),
        (("arm/hand", "far"), approx(5 + HAND_GAP)),
    ]
    assert list(distances(bench.run(0.01, turn=math.pi))) == [
        ("arm/hand", "behind"),
        ("arm/finger", "organ"),
        ("arm/finger", "far"),
    ]


@both_cycles
def test_a_pair_is_listed_once_its_clearance_is_within_slow_distance(tmp_path, cycle):
    organ = {"slow_distance": FINGER_GAP - 0.005, "uncertainty": 0.002, "max_speed": 0.01}
    bench = Workbench(tmp_path, cycle, COARSE, organ)
    bench.mesh(0)
    assert len(bench.run(0.29).pairs) == 1
    assert len(bench.run(0.31).pairs) == 2


@both_cycles
def test_clearance_is_distance_less_error_uncertainty_and_drift(tmp_path, cycle):
    arm = {"uncertainty": 0.001, "max_speed": 0.2, **COARSE}
    bench = Workbench(tmp_path, cycle, arm, {"uncertainty": 0.002, "max_speed": 0.03})
    bench.mesh(0)
    bench.joints(0.25)
    [pair] = bench.cycle.run(at(0.3)).pairs
    assert (pair.stamp_a, pair.stamp_b) == (at(0.25), at(0))
    assert (pair.uncertainty, pair.drift) == approx((0.003, 0.05 * 0.2 + 0.3 * 0.03))
    assert 0 < pair.near.error < 1e-8
    assert pair.clearance == approx(HAND_GAP - pair.near.error - 0.003 - 0.019, abs=1e-14)


def test_a_source_that_outruns_its_max_speed_is_reported_and_budgeted_as_seen(tmp_path):
    bench = Workbench(tmp_path)
    bench.mesh(0)
    assert not any(source.too_fast for source in bench.run(0).sources)
    bench.vertices(0.1, shifted(-0.01))
    bench.joints(0.1, slide=0.05)
    report = bench.cycle.run(at(0.15))
    assert [(s.too_fast, s.speed) for s in report.sources] == [
        (True, approx(0.5, rel=1e-4)),
        (True, approx(0.1)),
    ]
    assert report.pairs[0].drift == approx(0.05 * 0.6, rel=1e-4)


def test_a_dash_between_two_cycles_is_measured_from_the_last_two_samples(tmp_path):
    bench = Workbench(tmp_path)
    bench.mesh(0)
    bench.run(0)
    bench.vertices(0.3)
    bench.vertices(0.31, shifted(-0.001))
    report = bench.run(0.31)
    assert report.sources[1].too_fast
    assert report.pairs[0].velocity_b == approx([-0.1, 0, 0])


def test_velocities_closing_speed_and_time_to_contact(tmp_path):
    bench = Workbench(tmp_path)
    bench.frame(0, "patient", (0, 0, 0))
    bench.mesh(0, frame="patient")
    [pair] = bench.run(0).pairs
    assert (pair.closing_speed, pair.time_to_contact) == (0, math.inf)

    # The organ stretches and shears while its frame moves.
    stretch = np.array([[-0.01, 0.02, 0], [0, 0, 0], [0.03, 0, 0.01]])
    bench.frame(0.05, "patient", (0, 0.0005, 0))
    bench.vertices(0.05, ORGAN + 0.05 * ORGAN @ stretch.T, frame="patient")
    bench.inputs.add_joints(
        "arm", at(0.05), at(0.05), ["slide", "turn", "jaw"], [0.01, 0.3, 0], [0.04, 0.5, 0]
    )
    [pair] = bench.cycle.run(at(0.05)).pairs
    near = pair.near
    of_a = np.cross([0, 0, 0.5], near.point_a - (0.01, 0, 0)) + np.array([0.04, 0, 0])
    at_rest = np.linalg.solve(np.eye(3) + 0.05 * stretch, near.point_b - (0, 0.0005, 0))
    of_b = stretch @ at_rest + (0, 0.01, 0)
    assert pair.velocity_a == approx(of_a, abs=1e-7)
    assert pair.velocity_b == approx(of_b, abs=1e-9)
    assert pair.closing_speed == approx(near.normal @ (of_a - of_b), abs=1e-7)
    assert pair.time_to_contact == approx(near.distance / pair.closing_speed)
    assert bench.run(0.06, slide=0.16).pairs[0].time_to_contact == 0


@pytest.mark.parametrize("slide", [0.05, 0.19], ids=["apart", "overlapping"])
def test_the_jacobian_row_matches_finite_differences(tmp_path, slide):
    base = {"xyz": [0.01, -0.01, 0.005], "rpy": [0.2, 0.1, -0.15]}
    bench = Workbench(tmp_path, organ={"slow_distance": 1}, static_transforms={"base": base})
    big = cube(0.4)[0] @ Rotation.from_rotvec([0.1, 0.15, 0.05]).as_matrix().T
    bench.mesh(0, big + np.array([0.4, 0, 0]))
    joints, step = {"slide": slide, "turn": 0.4, "jaw": 0.01}, 2e-3
    pairs = bench.run(0, **joints).pairs
    assert [pair.near.distance < 0 for pair in pairs] == [slide > 0.1] * 2
    for column, (name, value) in enumerate(joints.items()):
        ahead = distances(bench.run(0, **{**joints, name: value + step}))
        behind = distances(bench.run(0, **{**joints, name: value - step}))
        for pair in pairs:
            key = pair.near.body_a, "organ"
            assert pair.joint_names[column] == name
            slope = (ahead[key] - behind[key]) / (2 * step)
            assert pair.jacobian[column] == approx(slope, abs=1e-5 if slide < 0.1 else 5e-3)


def test_the_force_follows_the_structures_own_law(tmp_path):
    bench = Workbench(tmp_path, HapticCycle, organ={"stiffness": 200, "margin": 0.001})
    bench.mesh(0)
    assert not bench.run(0, slide=HAND_GAP - 0.0011).pairs[0].wrench.force.any()
    wrench = bench.run(0.01, slide=HAND_GAP - 0.0005).pairs[0].wrench
    assert wrench.reliable
    assert wrench.force == approx([-200 * 0.0005, 0, 0], abs=0.015)


def test_a_tool_is_unknown_until_its_field_is_built_and_the_rest_carries_on(tmp_path):
    with ThreadPoolExecutor(1) as builder:
        tools = {"probe": {"topic": "probe", **COARSE}}
        bench = Workbench(tmp_path, lambda i: HapticCycle(i, builder), COARSE, tools=tools)
        bench.mesh(0)
        bench.mesh(0, *cube(0.01, (0.196, 0, 0)), name="probe")
        busy = Event()
        builder.submit(busy.wait)
        try:
            report = bench.run(0)
        finally:
            busy.set()
        assert report.unknown_sources == ["probe"]
        assert "being built" in report.sources[1].reason
        assert list(distances(report)) == [("arm/hand", "organ")]
    report = bench.run(0.01)
    assert report.valid
    assert report.pairs[0].wrench.force[0] < -0.3
