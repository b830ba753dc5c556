"""Poses that are answered between two cycles, and the force samples made of them."""

import math

import numpy as np
import pytest
from pytest import approx
from support.fast_path import FastBench
from support.haptic_device import START as DEVICE_START
from support.haptic_device import simulate
from support.workbench import HAND_GAP, ORGAN, START, at, cube, shifted

from proximity_monitor.monitor import steps as columns

PRESSED = HAND_GAP + 0.001
QUARTER_TURN = (0.0, 0.0, math.sqrt(0.5), math.sqrt(0.5))


def pressed(folder, **more):
    bench = FastBench(folder, **more)
    bench.mesh(0)
    bench.run(0, slide=PRESSED)
    return bench


def test_an_answer_is_what_a_whole_cycle_finds_and_never_claims_more_room(tmp_path):
    law = {"damping": 1.0, "friction": 0.3, "slow_distance": 0.1}
    bench, random = pressed(tmp_path, organ=law), np.random.default_rng(1)
    for step in range(1, 30):
        t, depth = 0.01 * step, random.uniform(-0.001, 0.002)
        bench.run(t, slide=HAND_GAP + depth, turn=0.05)
        joints = {"slide": HAND_GAP + depth + random.uniform(-4e-4, 4e-4), "turn": 0.055}
        answer, pairs = bench.answer(t + 0.005, **joints), bench.outlook.report.pairs
        truth = bench.cycle.run(at(t + 0.005)).pairs
        assert [p.near.body_a for p in pairs] == [p.near.body_a for p in truth] and len(pairs) == 2
        assert answer.moved.all() and (answer.stamps_a == at(t + 0.005)).all()
        for row, pair in zip(answer.numbers, truth, strict=True):
            assert row[columns.FORCE : columns.TORQUE] == approx(pair.wrench.force, abs=0.01)
            assert row[columns.TORQUE : columns.POINT] == approx(pair.wrench.torque, abs=5e-4)
            assert row[columns.POINT : columns.AREA] == approx(pair.wrench.point)
            assert row[columns.DISTANCE] == approx(pair.near.distance, abs=1e-4)
            assert row[columns.DISTANCE] - row[columns.ERROR] <= pair.near.distance + 1e-12
            assert row[columns.CLEARANCE] <= pair.clearance + 2e-5
            assert row[columns.DRIFT] == approx(pair.drift)


def test_a_pose_that_has_not_moved_is_still_exact(tmp_path):
    bench = pressed(tmp_path)
    answer = bench.answer(0.001, slide=PRESSED)
    assert not answer.moved.any() and answer.numbers[0, columns.DISTANCE] == approx(-0.001)


@pytest.mark.parametrize("slow_distance", [0.0, 0.02])
def test_no_jump_from_free_space_into_contact_is_answered_with_no_force(tmp_path, slow_distance):
    far = {"other": {"topic": "other"}}
    limits = {"stop_distance": 0.0, "slow_distance": slow_distance}
    bench = FastBench(tmp_path, organ=limits, anatomy=far)
    bench.mesh(0)
    bench.mesh(0, shifted(1), name="other")
    for step, gap in enumerate((0.1, 0.01, 0.002, 0.0005)):
        bench.run(0.1 * step, slide=HAND_GAP - gap)
        assert bench.sample(0.1 * step + 0.02, slide=HAND_GAP - gap + 0.0004).wrench.force == (
            0,
            0,
            0,
        )
        sample = bench.sample(0.1 * step + 0.04, slide=HAND_GAP + 0.0003)
        assert sample is None if gap > 0.001 else sample.wrench.force[0] == approx(-0.15, rel=0.03)


@pytest.mark.parametrize("speed", [0.02, 0.08])
@pytest.mark.parametrize("slow_distance", [0.0, 0.02])
def test_a_tap_from_afar_stays_in_the_prepared_range(tmp_path, slow_distance, speed):
    """Cycles begin every 24 ms, and take as long. Far out, the arm is five times as quick."""
    bench = FastBench(tmp_path, organ={"stop_distance": 0.0, "slow_distance": slow_distance})
    gaps = [0.06]
    while gaps[-1] > -0.002:
        gaps.append(gaps[-1] - 0.004 * speed * np.interp(gaps[-1], (0.005, 0.04), (1, 5)))
    ready = None
    bench.joints(-0.004, slide=HAND_GAP - 2 * gaps[0] + gaps[1])
    for tick, gap in enumerate(gaps):
        if tick % 6 == 0:
            bench.mesh(0.004 * tick)
            bench.run(0.004 * tick, slide=HAND_GAP - gap)
            bench.outlook, ready = ready or bench.outlook, bench.outlook
        force = bench.sample(0.004 * tick, slide=HAND_GAP - gap).wrench.force
        assert force[0] == approx(500 * min(gap, 0), abs=0.03)


def test_nothing_is_answered_from_an_old_cycle_or_a_structure_gone_stale(tmp_path):
    bench = pressed(tmp_path, organ={"timeout": 0.1})
    assert bench.answer(0.09, slide=PRESSED) and not bench.answer(0.11, slide=PRESSED)
    bench = pressed(tmp_path, organ={"timeout": 0})
    assert bench.answer(0.49, slide=PRESSED) and not bench.answer(0.51, slide=PRESSED)


def test_a_sample_is_about_the_reference_link_in_the_axes_frame(tmp_path):
    frames = {"base": {}, "master": {"xyz": [1, 2, 3], "quaternion": list(QUARTER_TURN)}}
    output = {"axes_frame": "master", "reference_link": "finger"}
    bench = pressed(tmp_path, output=output, static_transforms=frames)
    bench.run(0.01, slide=PRESSED, jaw=0.01)
    sample = bench.sample(0.011, slide=PRESSED, jaw=0.01)
    # The world's -x is the master's +y, and the force acts 10 mm below the finger.
    assert sample.wrench.force == approx((0, 0.5, 0), abs=0.015)
    assert sample.wrench.torque == approx((0.005, 0, 0), abs=2e-4)
    assert (sample.fault, sample.stiffness, sample.pose_stamp) == (
        "",
        approx(500, rel=0.01),
        at(0.011),
    )


def test_a_sample_sums_the_robot_s_own_bodies_only(tmp_path):
    tools = {
        "rider": {"topic": "rider", "attached_to": "arm/hand"},
        "probe": {"topic": "probe"},
    }
    bench = FastBench(tmp_path, tools=tools)
    bench.mesh(0)
    bench.run(0, slide=PRESSED)
    assert "rider is missing" in bench.sample(0.001, slide=PRESSED).fault
    bench.mesh(0.01, *cube(0.01, (0.05, 0.02, 0)), name="rider", frame="hand")
    bench.mesh(0.01, *cube(0.01, (0.198, -0.02, 0)), name="probe")
    assert len([p for p in bench.run(0.01, slide=PRESSED).pairs if p.wrench.force.any()]) == 3
    sample = bench.sample(0.011, slide=PRESSED + 0.0002)
    assert sample.wrench.force == approx((-1.2, 0, 0), abs=0.03)
    assert sample.stiffness == approx(1000, rel=0.01)


def test_a_sample_has_the_stiffness_of_all_a_body_s_contacts(tmp_path):
    bench = FastBench(tmp_path, tools={"fork": {"topic": "fork", "attached_to": "arm/hand"}})
    (left, triangles), (right, _) = (cube(0.01, (0.05, y, 0)) for y in (0.02, -0.02))
    prongs = np.vstack([left, right]), np.vstack([triangles, np.add(triangles, len(left))])
    bench.mesh(0)
    bench.mesh(0, *prongs, name="fork", frame="hand")
    bench.run(0, slide=PRESSED)
    # The hand and two prongs.
    assert bench.sample(0.001, slide=PRESSED).stiffness == approx(1500, rel=0.03)


def test_only_a_message_that_places_a_body_counts_as_its_pose(tmp_path):
    bench = FastBench(tmp_path, tools={"probe": {"topic": "probe"}}, output={"robot": "probe"})
    bench.mesh(0)
    bench.mesh(0, *cube(0.01), name="probe", frame="marker")
    bench.frame(0, "camera", (0.1, 0, 0))
    bench.frame(0, "marker", (0.096, 0, 0), parent="camera")
    bench.run(0)
    assert bench.poses.moved_by_frames({"camera": 5, "/marker": 7, "hand": 9}) == {"probe": 7}
    assert bench.poses.moved_by_joints("joints", ["jaw"]) == ["arm"]
    assert not bench.poses.moved_by_joints("joints", ["elbow"])
    assert not bench.poses.moved_by_joints("other", ["jaw"])
    bench.frame(0.001, "marker", (0.0964, 0, 0), parent="camera")
    force, torque = bench.sample(0.001).wrench
    assert force == approx((-0.7, 0, 0), abs=0.02) and torque == approx((0, 0, 0), abs=1e-4)


def test_what_is_unknown_gives_a_fault_only_if_it_could_be_felt(tmp_path):
    unfelt = {"vessel": {"topic": "vessel", "stiffness": 0}}
    bench = pressed(tmp_path, anatomy=unfelt, output={"axes_frame": "master"})
    assert "force_outputs.hand: no transform" in bench.sample(0.001, slide=PRESSED).fault
    bench.frame(0.002, "master", (0, 0, 0))
    assert bench.sample(0.002, slide=PRESSED).fault == ""
    bench.run(0.6, slide=PRESSED)
    assert "organ is stale" in bench.sample(0.601, slide=PRESSED).fault


def test_a_simulated_device_taps_and_slides_on_breathing_tissue(tmp_path):
    """The device's x is the slide, and its y turns the hand, 50 mm out. Cycles end late, and
    the delay is the 99th percentile of `bench haptics` on two cores.
    """

    def run(breath, hand, seconds, velocity=0.0):
        bench = FastBench(tmp_path, organ={"friction": 0.1, "stiffness": 2000})
        bench.mesh(-0.02)
        bench.run(-0.01, slide=HAND_GAP - 0.001)
        ready = [bench.outlook]

        def feel(stamp, position, _):
            tick, t = (stamp - DEVICE_START) // 10**6, (stamp - DEVICE_START) * 1e-9
            joints = {"slide": HAND_GAP + position[0], "turn": position[1] / 0.05}
            if tick % 33 == 0:
                bench.vertices(t, ORGAN + np.array([breath * math.sin(20 * t), 0, 0]))
            if tick % 5 == 0:
                bench.run(t, **joints)
                bench.outlook, ready[0] = ready[0], bench.outlook
            sample = bench.sample(t, **joints)
            late = DEVICE_START - START
            return sample._replace(stamp=sample.stamp + late, pose_stamp=sample.pose_stamp + late)

        return simulate(feel, hand, (-0.001, 0, 0), seconds, 0.0015, velocity=velocity)

    def tap_then_slide(t, position, velocity):
        return (0.5 * (t > 0.15), 0.1 * (t > 0.25), 0.0)

    trace = run(0.0, tap_then_slide, 0.5, velocity=(0.06, 0, 0))
    assert trace.velocities[:600, 0].min() < -0.01 and trace.positions[-1, 1] > 0.002
    assert trace.forces[:, 0].min() < -0.5 and trace.forces[:, 0].max() <= 0
    assert trace.energy_gained.max() <= 0

    steps = np.linalg.norm(np.diff(run(0.0008, lambda *_: (0.5, 0, 0), 0.3).sent, axis=0), axis=1)
    assert steps.max() == approx(0.1)
