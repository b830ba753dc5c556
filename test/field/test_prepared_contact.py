import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.contact import field_of, floor
from support.devices import need
from support.shapes import MM, ball, cube, lump, pose

import proximity_monitor as pm

LAW = pm.PenaltyLaw(1000, damping=2, friction=0.3)
PAIR = [("tool", "organ")]


def scene_with(organ, tool_pose, organ_pose=None):
    scene = pm.Scene()
    scene.add("tool", field_of("cube").mesh, rigid=True, pose=tool_pose)
    scene.set_field("tool", field_of("cube"))
    scene.add("organ", organ, pose=organ_pose)
    return scene


@pytest.mark.parametrize("depth", [0.1, 0.6, 3, 15])
def test_within_reach_the_fast_step_is_the_plain_wrench(depth):
    rng, field, organ = np.random.default_rng(0), field_of("cube"), ball(60, (0, 0, -60), splits=4)
    start = pose((0, 0, 6.5 - depth), (0.2, 0.15, 0))
    contact, touched = field._prepare(organ, LAW, start), 0
    for _ in range(10):
        placed = start @ pose(rng.uniform(-0.2, 0.2, 3) - (0, 0, 0.1), rng.normal(size=3) * 0.003)
        twist = rng.normal(size=6) * 0.01
        felt, plain = contact.feel(placed, twist), field.wrench(organ, LAW, placed, twist=twist)
        assert felt.moved <= contact.reach
        assert felt.force == pytest.approx(plain.force, abs=0.01 + 0.02 * abs(plain.force[2]))
        assert felt.distance == pytest.approx(plain.closest.distance, abs=0.05 * MM)
        corners = np.c_[field.mesh.vertices, np.ones(8)] @ (placed - start).T
        assert np.linalg.norm(corners, axis=1).max() <= felt.moved
        touched += plain.force.any()
    assert touched
    assert contact.feel(pose((0.6, 0, 0)) @ start).moved > contact.reach


def test_the_local_plane_gives_the_springs_force():
    contact = field_of("cube")._prepare(floor(), pm.PenaltyLaw(700, margin=MM), pose((2, 3, 5.9)))
    for depth in (-0.2, 0.4):
        felt = contact.feel(pose((2, 3, 6 - depth)))
        assert (felt.depth, felt.stiffness) == pytest.approx((depth * MM, 700), rel=0.02)
        assert felt.normal == pytest.approx([0, 0, 1], abs=0.01)
        assert felt.force == pytest.approx(felt.stiffness * max(felt.depth, 0) * felt.normal)
    assert felt.point == pytest.approx(np.array([2, 3, 0.6]) * MM, abs=0.05 * MM)


def test_in_free_space_the_reach_is_the_gap():
    contact = field_of("cube")._prepare(floor(), LAW, pose((0, 0, 15)))
    felt = contact.feel(pose((1, 0, 7)))
    assert felt.moved <= contact.reach and felt.reliable and not felt.force.any()
    assert felt.distance == pytest.approx(2 * MM)
    assert not len(felt.on_tissue().forces)
    assert contact.feel(pose((0, 0, 4.9))).moved > contact.reach


def test_the_tissue_takes_the_opposite_wrench():
    organ, frame = lump(np.random.default_rng(0), 30, splits=3), pose((5, 6, 7), (1, 2, 3))
    placed = frame @ pose(organ.vertices[0] * 1.15 / MM)
    (contact,) = scene_with(organ, placed, frame)._prepare_contacts(PAIR, LAW)
    felt = contact.feel(placed, [0.01, 0, 0, 0, 1, 0])
    loads = felt.on_tissue()
    assert np.linalg.norm(felt.force) > 0.5
    assert loads.forces.sum(axis=0) == pytest.approx(-felt.force)
    moments = np.cross(loads.points - placed[:3, 3], loads.forces)
    assert moments.sum(axis=0) == pytest.approx(-felt.torque)
    anchors = np.einsum("kc,kcx->kx", loads.shares, organ.vertices[loads.corners])
    gaps = np.linalg.norm(anchors @ frame[:3, :3].T + frame[:3, 3] - loads.points, axis=1)
    assert gaps.max() < -1.1 * contact.closest.distance


def test_a_prepared_contact_outlives_changes_to_its_scene_and_suits_any_thread():
    placed = pose((0, 0, 4))
    scene = scene_with(floor(), placed)
    (contact,) = scene._prepare_contacts(PAIR, LAW)
    with ThreadPoolExecutor(2) as pool:
        forces = pool.map(lambda _: contact.feel(placed).force[2], range(200))
        for lift in range(1, 4):
            scene.update("organ", vertices=floor().vertices + np.array([0, 0, lift * MM]))
            assert scene.wrenches(PAIR, LAW)[0].force[2] == pytest.approx(1 + lift, rel=0.01)
        assert set(forces) == {contact.feel(placed).force[2]}
    assert contact.feel(placed).force[2] == pytest.approx(1, rel=0.01)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("height", [4, 50])
def test_a_pose_that_is_not_finite_is_refused_and_leaves_nothing_behind(bad, height):
    field, placed = field_of("cube"), pose((0, 0, height))
    contact = field._prepare(floor(), LAW, placed)
    before = contact.feel(placed).force
    for entry in np.ndindex(3, 4):
        broken = placed.copy()
        broken[entry] = bad
        for query in (contact.feel, lambda at: field.wrench(floor(), LAW, at)):
            with pytest.raises(pm.ProximityError, match="not finite"):
                query(broken)
    assert (contact.feel(placed).force == before).all()


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"twists": {"tool": [0, 0, np.nan, 0, 0, 0]}}, "'tool'.*6 finite numbers"),
        ({"twists": {"tool": [0, 0, 0]}}, "6 finite numbers"),
        ({"twists": {"tol": np.zeros(6)}}, "unknown body"),
        ({"twists": np.zeros(6)}, "mapping"),
        ({"velocities": {"organ": np.zeros((5, 3))}}, "5 velocities for 8 vertices"),
        ({"velocities": {"organ": [np.inf, 0, 0]}}, "not finite"),
        ({"velocities": {"tool": [0, 0, 0]}}, "takes a twist"),
        ({"depths": {"organ": 3}}, "function of points"),
        ({"depths": {"organ": lambda points: None}}, "must return"),
        ({"depths": {"organ": lambda points: ([1], [[0, 0, 1]])}}, "gave 1 depths"),
    ],
)
def test_bad_motions_and_depths(given, cause):
    with pytest.raises(pm.ProximityError, match=cause):
        scene_with(floor(), pose((0, 0, 4))).wrenches(PAIR, LAW, **given)


def test_friction_needs_a_speed_to_build_up_over():
    with pytest.raises(pm.ProximityError, match="slip_speed"):
        pm.PenaltyLaw(slip_speed=0)


def test_a_device_that_fails_is_an_error_unless_it_was_chosen_automatically(caplog):
    field, placed = pm.DistanceField(cube(4), 0.5 * MM, need("opencl")), pose((0, 0, 1))
    contact = field._prepare(floor(), LAW, placed)
    for sampler in field._samplers.values():
        sampler.group_size = 1 << 20  # The driver refuses every launch from now on.
    with pytest.raises(pm.ProximityError, match=r"OpenCL device .* failed"):
        field.wrench(floor(), LAW, placed)
    assert contact.feel(placed).force[2] == pytest.approx(1, rel=0.01)

    field._may_fall_back = True  # As if `auto` had found this device to be a GPU.
    assert field.wrench(floor(), LAW, placed).force[2] == pytest.approx(1, rel=0.01)
    assert field.device == "CPU (numba)"
    assert "failed" in caplog.text and "now runs on the CPU" in caplog.text


WITH_NO_DEVICE = """
import proximity_monitor as pm
mesh = pm.Mesh([[0, 0, 0], [1, 0, 0], [0, 1, 0]], [[0, 1, 2]])
print(pm.DistanceField(mesh, 0.25, "auto").device)
pm.DistanceField(mesh, 0.25, "opencl")
"""


def test_with_no_device_opencl_is_an_error_and_auto_says_what_it_uses(tmp_path):
    hidden = {**os.environ, "OCL_ICD_VENDORS": str(tmp_path), "POCL_DEVICES": "none"}
    run = subprocess.run(
        [sys.executable, "-c", WITH_NO_DEVICE], env=hidden, capture_output=True, text=True
    )
    assert run.stdout.strip() == "CPU (numba)"
    assert "ProximityError: device 'opencl' was asked for, but there is no" in run.stderr
