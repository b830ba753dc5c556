"""The constraints, and the commands that the filter lets through them."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import trimesh
from scipy.optimize import minimize
from scipy.spatial.transform import Rotation
from support.gantry import (
    AXES,
    JOG,
    MM,
    TRIANGLES,
    TWIST,
    WALL,
    Gantry,
    box,
    joints_at,
    write_gantry,
)
from support.liver_case import load_liver_case
from support.workbench import at, cube

from proximity_monitor.config.reader import parse_settings
from proximity_monitor.monitor.inputs import Inputs
from proximity_monitor.monitor.proximity import ProximityCycle
from proximity_monitor.safety.command_filter import CommandFilter
from proximity_monitor.safety.guard import Guard
from proximity_monitor.safety.projection import nearest_allowed
from proximity_monitor.safety.spaces import Command
from proximity_monitor.safety.state import Level
from proximity_monitor.wire.commands import Jogs

both_kinds = pytest.mark.parametrize("command", [TWIST, JOG], ids=["twist", "jog"])


def near(values):
    return pytest.approx(values, abs=1e-4)


@both_kinds
@pytest.mark.parametrize("gap", [1, -0.5])
def test_only_the_inward_part_is_limited(tmp_path, command, gap):
    rig = Gantry(tmp_path, arm={"command": command})
    assert rig.allowed([20, 0, 0], gap) == near([0, 0, 0])
    assert rig.allowed([0, 20, -5], gap) == near([0, 20, -5])
    assert rig.allowed([-20, 0, 0], gap) == near([-20, 0, 0])
    assert rig.allowed([30, 20, 10], gap) == near([0, 20, 10])
    assert rig.verdict.worst.level is Level.STOP


@both_kinds
def test_the_damper_falls_across_the_slow_zone(tmp_path, command):
    rig = Gantry(tmp_path, arm={"command": command})
    for gap, speed in ((40, 60), (17, 40), (8, 10)):
        assert rig.allowed([60, 10, 0], gap) == near([speed, 10, 0])


def test_a_slow_zone_of_no_width_still_leaves_room_to_brake(tmp_path):
    rig = Gantry(tmp_path, wall={"slow_distance": 0.005})
    assert rig.allowed([80, 0, 0], 9) == pytest.approx([54.0, 0, 0], abs=0.05)


@pytest.mark.parametrize(("speed", "bound"), [(-10, -10), (10, -30), (-20.01, 0)])
def test_the_tissues_velocity_is_in_the_bound_which_is_never_above_zero(tmp_path, speed, bound):
    rig = Gantry(tmp_path, wall={"timeout": 0.5})
    rig.step(11, before=lambda: rig.wall(-speed * 0.01))
    rig.step(11, before=lambda: rig.wall(0))
    (row,) = rig.verdict.rows
    assert row.tissue_velocity == pytest.approx([speed * MM, 0, 0], abs=1e-6)
    assert (row.lower_bound, *row.away) == pytest.approx([bound * MM, -1, 0, 0], abs=1e-6)
    assert (row.joint_names, row.jacobian) == (AXES, pytest.approx([-1, 0, 0]))


@both_kinds
def test_both_walls_of_a_corner_hold(tmp_path, command):
    beside = cube(0.2, (-0.1, 0.103, 0))[0]
    corner = np.vstack([WALL, beside]), np.vstack([TRIANGLES, TRIANGLES + 8])
    rig = Gantry(tmp_path, arm={"command": command}, mesh=corner)
    assert rig.allowed([20, 20, 20], 1) == near([0, 0, 20])
    assert rig.allowed([-20, 20, 20], 1) == near([-20, 0, 20])


def test_it_deflects_along_a_slanted_wall_but_moves_no_joint_that_is_not_named(tmp_path):
    turn = Rotation.from_euler("z", 45, degrees=True)
    rig = Gantry(tmp_path, arm={"command": JOG}, mesh=(turn.apply(WALL), TRIANGLES))
    assert rig.allowed([20, 0, 0], 3) == near([10, -10, 0])
    assert rig.send([0.02], joints=("x",)) == near([0])


def test_a_deflection_that_the_joints_cannot_make_earns_no_room(tmp_path):
    urdf = Path(write_gantry(tmp_path))
    urdf.write_text(urdf.read_text().replace('"y" type="prismatic"', '"y" type="fixed"'))
    turn = Rotation.from_euler("z", 45, degrees=True)
    rig = Gantry(tmp_path, arm={"urdf": urdf}, mesh=(turn.apply(WALL), TRIANGLES))
    assert rig.allowed([20, 0, 5], 3) == near([0, 0, 5])


def test_a_turn_is_slowed_and_never_made_up(tmp_path):
    rod = box("0.002 0.1 0.002", "0 0.05 0")
    rig = Gantry(
        tmp_path, arm={"urdf": write_gantry(tmp_path, rod)}, mesh=cube(0.01, (0.005, 0.08, 0))
    )
    assert rig.allowed([20, 0, 0], 1) == near([0, 0, 0])
    for turn, allowed in ((-0.1, 0), (0.1, 0.1)):
        rig.step(1)
        assert rig.send([0, 0, 0, 0, 0, turn]) == pytest.approx([0, 0, 0, 0, 0, allowed], abs=1e-7)


@both_kinds
def test_speeding_up_is_limited_and_slowing_is_not(tmp_path, command):
    rig = Gantry(tmp_path, arm={"command": command})
    joints = AXES if command is JOG else ()
    speeds = []
    for wanted in [0.0] + [0.035] * 5 + [0.005, -0.03, 0.0]:
        rig.step(50)
        speeds.append(rig.send([0, wanted, 0, 0, 0, 0][: len(joints) or 6], joints=joints)[1])
    assert np.array(speeds) / MM == near([0, 10, 20, 30, 35, 35, 5, -10, 0])


def test_frames_and_scales_are_those_of_the_command(tmp_path):
    camera = {"camera": {"rpy": [0, 0, np.pi / 2]}}
    command = TWIST | {"linear_scale": 0.04, "frames": ["camera"]}
    rig = Gantry(tmp_path, arm={"command": command}, static_transforms=camera)
    for frame, allowed in (("camera", [0.5, 0]), ("", [0.5, 0]), ("/tool", [0, -0.5])):
        for _ in range(6):
            rig.step(1)
            sent = rig.send([0.5, -0.5, 0, 0, 0, 0], frame)
        assert sent[:2] == near(allowed)


@pytest.mark.parametrize(
    ("command", "change", "words"),
    [
        (TWIST, {"stamp": 0}, "zero"),
        (TWIST, {"stamp": at(-1)}, "old"),
        (TWIST, {"stamp": at(5)}, "future"),
        (TWIST, {"frame": "nowhere"}, "command.frames"),
        (TWIST, {"values": [np.nan] * 6}, "NaN"),
        (TWIST, {"values": [1e200] * 6}, "absurd"),
        (JOG, {"values": [0.01], "joints": ("w",)}, "unknown joint 'w'"),
        (JOG, {"values": [0.01, 0.01], "joints": ("y", "y")}, "twice"),
    ],
)
def test_a_command_that_cannot_be_trusted_gives_zero_and_says_why(tmp_path, command, change, words):
    rig = Gantry(tmp_path, arm={"command": command})
    assert rig.allowed([0, 10, 0], 50) == near([0, 10, 0])
    assert not rig.send(**{"values": [0, 0.01, 0, 0, 0, 0], **change}).any()
    assert words in rig.filter.fault


def test_a_command_that_is_not_renewed_ends(tmp_path):
    rig = Gantry(tmp_path)
    rig.allowed([0, 10, 0], 50)
    speeds = [(rig.step(50), rig.filter.output(rig.verdict)[1])[1] for _ in range(12)]
    assert speeds == pytest.approx([0.01] * 10 + [0] * 2)


def test_an_old_report_is_not_outrun(tmp_path):
    """A second link is just too far to be listed, and the cycles stall while it is driven in."""
    more = f"""<link name="arm">{box("0.002 0.002 0.002")}</link>
      <joint name="weld" type="fixed"><parent link="tool"/><child link="arm"/>
      <origin xyz="-0.03 0 0"/></joint>"""
    rig = Gantry(tmp_path, arm={"urdf": write_gantry(tmp_path, more=more)})
    rig.allowed([0, 90, 0], 1)
    travelled = 0.0
    for _ in range(29):
        rig.judge(0.01)
        travelled += 0.01 * rig.send([0, 0.09, 0, 0, 0, 0])[1]
    assert 5 * MM < travelled < 15 * MM


def test_the_projection_is_the_nearest_point_that_a_general_solver_finds():
    rng = np.random.default_rng(3)
    for _ in range(150):
        size, count = rng.integers(1, 8), rng.integers(1, 20)
        root = rng.normal(size=(size, size)) * rng.choice([1, 0.02], size)
        metric, wanted = root.T @ root + 4e-4 * np.eye(size), rng.normal(size=size)
        rows = rng.normal(size=(count, size))[rng.integers(count, size=count)]
        bounds = -rng.random(count) * rng.integers(2, size=count)
        found = nearest_allowed(wanted, metric, rows, bounds)

        def cost(x, wanted=wanted, metric=metric):
            return (x - wanted) @ metric @ (x - wanted)

        limits = {"type": "ineq", "fun": lambda x, rows=rows, bounds=bounds: rows @ x - bounds}
        best = minimize(cost, np.zeros(size), method="SLSQP", constraints=limits, tol=1e-12).x
        assert (rows @ found >= bounds - 1e-9).all()
        assert cost(found) <= cost(best) + 1e-5


@both_kinds
def test_the_way_in_can_be_reversed_although_it_leads_deeper(tmp_path, command):
    """In through the face x = 0, and on until the face y = 0.1 is the nearer."""
    rig = Gantry(tmp_path, arm={"command": command})
    for share in np.linspace(0, 1, 60):
        rig.step(2 - 12 * share, y=90 + 7 * share)
        rig.send(np.zeros(0) if command is JOG else np.zeros(6))
    back = np.array([-12, -7, 0])
    assert rig.verdict.rows[0].away == near([0, 1, 0])
    assert rig.allowed(back, -10, y=97) == near(back)
    assert rig.allowed([0, -7, 0], -10, y=97) == near([0, 0, 0])
    for share in np.linspace(1, 0.2, 25):
        assert rig.allowed(back, 2 - 12 * share, y=90 + 7 * share) == near(back)
    assert rig.allowed(-back, -0.4, y=91.4) == near([0, 7, 0])


def test_a_robot_first_seen_inside_may_not_undo_its_retreat(tmp_path):
    rig = Gantry(tmp_path)
    for gap in np.linspace(-6, -1, 20):
        rig.step(gap)
        rig.send(np.zeros(6))
    assert rig.allowed([20, 0, 0], -1) == near([0, 0, 0])


def test_a_shaft_may_not_be_withdrawn_into_what_is_behind_it(tmp_path):
    rod = box("0.1 0.002 0.002", "0.05 0 0")
    rig = Gantry(tmp_path, arm={"urdf": write_gantry(tmp_path, rod)})
    assert rig.allowed([20, 0, 0], 98) == near([0, 0, 0])
    assert rig.report.arms[0].withdrawal == near([1, 0, 0])


@both_kinds
def test_the_dvrk_is_withdrawn_from_the_liver_although_a_jaw_first_gets_deeper(command):
    case, tip = load_liver_case(), "PSM1_tool_tip_link"
    psm = {"urdf": str(case.urdf), "package_paths": case.package_paths, "joint_topics": ["j"]}
    psm["command"] = command | ({"tip_link": tip} if command is TWIST else {})
    anatomy = {name: {"topic": name, "timeout": 0} for name in case.rest}
    settings = parse_settings({"robots": {"psm": psm}, "anatomy": anatomy, "separations": 0})
    inputs, guard, joints = Inputs(settings), Guard(settings), case.joints(2.8)
    for name, mesh in case.rest.items():
        inputs.add_mesh(name, 1, 1, "world", 1, case.vertices(name, 2.8), mesh.triangles)
    cycle, limiter = ProximityCycle(inputs), CommandFilter("psm", settings.robots["psm"].command)
    tips = [case.robot.link_poses(joints | {"insertion": q})[tip][:3, 3] for q in (1.0, 0.98)]

    def allowed(sign, start):
        values, names = np.array([*sign * (tips[1] - tips[0]), 0, 0, 0]), ()
        if command is JOG:
            values, names = np.array([-0.02 * sign]), ("insertion",)
        for now in (at(start + 0.01 * step) for step in range(5)):
            inputs.add_joints("psm", now, now, list(joints), list(joints.values()))
            guard.see(cycle.run(now))
            limiter.command, verdict = Command(now, "world", values, names), guard.judge(now)
            sent = limiter.output(verdict)
        return sent @ values / (values @ values), verdict

    share, verdict = allowed(1, 0.0)
    assert share == pytest.approx(1) and verdict.worst.level is Level.STOP
    assert any(row.jacobian[2] > 0.1 and row.distance < 0 for row in verdict.rows)
    assert allowed(-1, 0.05)[0] < 0.8


def test_a_command_above_max_speed_is_still_stopped_in_time(tmp_path):
    rig, gap, speed = Gantry(tmp_path), 200.0, 0.0
    for _ in range(200):
        rig.step(gap)
        speed = max(rig.send([0.3, 0, 0, 0, 0, 0])[0], speed - 0.01 * rig.settings.safety.braking)
        gap -= 0.01 * speed / MM
    assert 5 <= gap < 6


def test_sliding_round_a_cavity_on_old_data_does_not_work_its_way_out(tmp_path):
    ball = trimesh.creation.icosphere(3, 0.025)
    rig = Gantry(tmp_path, wall={"kind": "cavity"}, mesh=(ball.vertices, ball.faces))
    places, gaps, speeds = [np.array([0.015, 0, 0.0013])] * 4, [], []
    for _ in range(700):
        joints = dict(zip(AXES, places[-4], strict=True))
        rig.step(before=lambda joints=joints: rig.joints(joints, stamp=rig.now - 30_000_000))
        outward = places[-1] / np.linalg.norm(places[-1])
        along = np.cross([0, 0, 1], outward)
        sent = rig.send([*(0.04 * along + 0.02 * outward), 0, 0, 0])[:3]
        places.append(places[-1] + 0.01 * sent)
        gaps.append(rig.report.pairs[0].near.distance)
        speeds.append(sent @ along)
    assert min(gaps) > 7 * MM and np.mean(speeds[100:]) > 0.02


def test_being_in_one_structure_lifts_no_limit_of_another(tmp_path):
    """A hook on a shaft, deep in tissue that has no guard. A vessel then moves in behind it."""
    hook = box("0.2 0.004 0.004", "-0.1 0 0") + box("0.002 0.02 0.002", "0 0.01 0")
    arm, vessel = {"urdf": write_gantry(tmp_path, hook)}, {"topic": "vessel", "timeout": 0}
    rig = Gantry(tmp_path, arm=arm, wall={"guard": False}, anatomy={"vessel": vessel})
    rig.inputs.add_mesh("vessel", 1, 1, "world", 1, *cube(0.004, (0.034, 0.06, 0)))
    for gap in np.linspace(2, -41, 50):
        rig.step(gap)
        rig.send(np.zeros(6))
    assert rig.allowed([-20, 0, 0], -41) == near([-20, 0, 0])
    rig.inputs.add_mesh("vessel", 1, 1, "world", 2, *cube(0.004, (0.034, 0.015, 0)))
    assert rig.allowed([-20, 0, 0], -41) == near([0, 0, 0])
    assert rig.report.arms[0].withdrawal == near([-1, 0, 0])


def test_a_latch_lets_a_robot_leave_one_wall_toward_another(tmp_path):
    rig = Gantry(tmp_path, safety={"latch": True}, anatomy={"far": {"topic": "far", "timeout": 0}})
    rig.inputs.add_mesh("far", 1, 1, "world", 1, *cube(0.2, (-0.124, 0, 0)))
    assert rig.allowed([-10, 0, 0], 4) == near([-10, 0, 0])


def test_a_fast_arm_far_away_blocks_no_retreat(tmp_path):
    other = {"urdf": write_gantry(tmp_path), "joint_topics": ["other"], "max_speed": 0.6}
    rig = Gantry(tmp_path, robots={"other": other})
    rig.allowed([-20, 0, 0], 1, before=lambda: rig.joints(joints_at(500, 500), "other"))
    assert rig.report.gaps["arm", "other"] == pytest.approx(np.hypot(497, 498) * MM)
    rig.judge(0.09)
    assert rig.send([-0.02, 0, 0, 0, 0, 0])[0] == pytest.approx(-0.02)


def test_a_jointed_robot_that_tf_places_can_have_no_filter(tmp_path):
    with pytest.raises(ValueError, match="needs joint_topics"):
        Gantry(tmp_path, arm={"joint_topics": []})


def test_a_joint_that_a_jog_drops_is_told_to_stop(tmp_path):
    rig = Gantry(tmp_path, arm={"command": JOG})
    jogs = Jogs(SimpleNamespace(header=jog([], []).header), "arm")
    answers = []
    for names, rates in (([], None), (["x"], [-0.005]), (["y"], [0.005]), ([], [])):
        rig.step(50)
        if rates is not None:
            rig.filter.command = jogs.read(jog(names, rates, rig.now))
        sent = jogs.answer(rig.verdict, rig.filter.output(rig.verdict).tolist())
        answers.append(dict(zip(sent.joint_names, sent.velocities, strict=True)))
    still = dict.fromkeys(AXES, 0)
    assert answers == [still, {"x": -0.005}, {"y": 0.005, "x": 0}, {"x": 0, "y": 0}]


def jog(names, rates, now=0):
    stamp = SimpleNamespace(sec=now // 10**9, nanosec=now % 10**9)
    fields = {"joint_names": names, "velocities": rates, "displacements": [], "duration": 0.0}
    return SimpleNamespace(header=SimpleNamespace(stamp=stamp, frame_id=""), **fields)
