import numpy as np
import pytest
from support.contact import field_of, floor, refined
from support.devices import device as device
from support.devices import need
from support.shapes import MM, ball, box, cube, lump, moved, pose, random_pose, sheet

import proximity_monitor as pm

LAW = pm.PenaltyLaw(stiffness=500)


@pytest.mark.parametrize("side", [6, 14])
@pytest.mark.parametrize("tissue", [floor(), floor(5), sheet(200, cells=7)], ids=repr)
def test_a_flat_punch_feels_stiffness_times_depth(device, side, tissue):
    field = pm.DistanceField(cube(side), 0.25 * MM, device)
    for depth in (0.2, 0.5, 1.0):
        felt = field.wrench(tissue, LAW, pose((0, 0, side / 2 - depth)))
        assert felt.force == pytest.approx([0, 0, 500 * depth * MM], abs=0.01 * 500 * depth * MM)
        assert felt.area == pytest.approx((side * MM) ** 2, rel=0.03)
        assert felt.reliable


def test_free_space_is_exactly_zero_and_a_margin_starts_early(device):
    field = pm.DistanceField(cube(10), 0.5 * MM, device)
    for height in (1e-4, 1, 500):
        felt = field.wrench(floor(), LAW, pose((0, 0, 5 + height)))
        assert not felt.force.any() and not felt.torque.any() and felt.reliable
    felt = field.wrench(floor(), pm.PenaltyLaw(500, margin=4 * MM), pose((0, 0, 8)))
    assert felt.force == pytest.approx([0, 0, 500 * MM], abs=0.01)


@pytest.mark.parametrize("seed", range(4))
def test_torque_is_about_the_origin_in_world_axes(device, seed):
    placed = random_pose(np.random.default_rng(seed), 500)
    field = pm.DistanceField(box((8, 6, 7), (30, -10, 3)), 0.25 * MM, device)
    felt = field.wrench(moved(floor(), placed), LAW, placed)
    force = placed[:3, :3] @ [0, 0, 0.25]
    assert felt.point == pytest.approx(placed[:3, 3])
    assert felt.force == pytest.approx(force, abs=0.002)
    arm = placed[:3, :3] @ [30 * MM, -10 * MM, 0]
    assert felt.torque == pytest.approx(np.cross(arm, force), abs=7e-5)


@pytest.mark.parametrize("tissue", [floor(), sheet(200, cells=7)], ids=repr)
def test_a_ball_feels_the_mean_depth_of_its_cap(device, tissue):
    field = pm.DistanceField(ball(10, splits=5), 0.25 * MM, device)
    for depth in (0.2, 0.5, 1.0):
        felt = field.wrench(tissue, LAW, pose((0, 0, 10 - depth), (0.1, 0.2, 0.3)))
        assert felt.force == pytest.approx([0, 0, 250 * depth * MM], abs=0.03 * 250 * depth * MM)
        assert felt.area == pytest.approx(2 * np.pi * 10 * depth * MM**2, rel=0.05)


def test_a_tilted_punch_feels_the_moment_of_its_wedge_of_pressure():
    felt = field_of("cube").wrench(floor(), LAW, pose((0, 0, 4.5), (0, 0.04, 0)))
    # Depth is d + θx over a face of side 10, whose middle has swung back by 5θ.
    assert felt.torque[1] == pytest.approx(-500 * 0.04 * (100 / 12 - 0.5 * 5) * MM**2, rel=0.03)


def test_refining_either_mesh_or_the_field_changes_little():
    tool, organ = lump(np.random.default_rng(0), 5), lump(np.random.default_rng(1), 20, splits=3)
    placed = pose(organ.vertices[3] * 1.2 / MM, (1, 2, 3))
    coarse = pm.DistanceField(tool, 0.3 * MM, "cpu")
    expected = coarse.wrench(organ, LAW, placed).force
    assert np.linalg.norm(expected) > 0.1
    for field, tissue in (
        (coarse, refined(refined(organ))),
        (pm.DistanceField(refined(refined(tool)), 0.3 * MM, "cpu"), organ),
        (pm.DistanceField(tool, 0.1 * MM, "cpu"), organ),
    ):
        change = field.wrench(tissue, LAW, placed).force - expected
        assert np.linalg.norm(change) < 0.03 * np.linalg.norm(expected)


def test_steady_sliding_drags_by_the_coefficient_of_friction(device):
    field, law = field_of("cube", device), pm.PenaltyLaw(500, damping=3, friction=0.4)
    pressed, speed = pose((0, 0, 4.5)), np.array([0.012, -0.016, 0])
    expected = 0.25 * np.array([-0.4 * 0.6, 0.4 * 0.8, 1])
    for motion in (
        {"twist": [*speed, 0, 0, 0]},
        {"velocities": -speed},
        {"twist": [*speed / 2, 0, 0, 0], "velocities": np.tile(-speed / 2, (8, 1))},
    ):
        felt = field.wrench(floor(), law, pressed, **motion)
        assert felt.force == pytest.approx(expected, rel=0.01)
        assert felt.torque == pytest.approx(np.cross([0, 0, -5 * MM], expected), abs=5e-6)
    along = field.wrench(floor(), law, pressed, twist=[*speed, 0, 0, 0], velocities=speed)
    assert along.force == pytest.approx([0, 0, 0.25], abs=0.002)


def test_spinning_on_tissue_or_under_it_gives_the_same_friction_torque():
    law, pressed = pm.PenaltyLaw(500, friction=0.4), pose((0, 0, 4.5))
    mean_radius = 10 * MM * (np.sqrt(2) + np.arcsinh(1)) / 6
    swirl = np.cross([0, 0, -20], floor().vertices)
    for motion in ({"twist": [0, 0, 0, 0, 0, 20]}, {"velocities": swirl}):
        felt = field_of("cube").wrench(floor(), law, pressed, **motion)
        assert felt.torque[2] == pytest.approx(-0.4 * 0.25 * mean_radius, rel=0.02)


def test_friction_is_smooth_through_zero_speed():
    law, pressed = pm.PenaltyLaw(500, friction=0.4, slip_speed=0.001), pose((0, 0, 4.5))
    contact, speeds = field_of("cube")._prepare(floor(), law, pressed), np.linspace(-4, 4, 41)
    drags = [contact.feel(pressed, [speed * MM, 0, 0, 0, 0, 0]).force[0] for speed in speeds]
    assert drags == pytest.approx(-0.1 * np.tanh(speeds), abs=0.001)


def test_damping_resists_never_pulls_and_starts_from_zero(device):
    def push(depth, speed):
        field, law = field_of("cube", device), pm.PenaltyLaw(500, damping=10)
        twist = [0, 0, -speed, 0, 0, 0]
        return field.wrench(floor(), law, pose((0, 0, 5 - depth)), twist=twist).force[2]

    assert [push(0.5, 0.02), push(0.5, -0.02)] == pytest.approx([0.45, 0.05], abs=0.002)
    assert push(0.5, -1) == 0
    assert 0 < push(0.0005, 0.02) < 0.003


@pytest.mark.parametrize("seed", range(8))
def test_opencl_agrees_with_numba(seed):
    rng = np.random.default_rng(seed)
    tool, organ = lump(np.random.default_rng(0), 5), lump(rng, 20, splits=seed % 4 + 1)
    placed = pose(organ.vertices[seed] * 1.15 / MM, rng.normal(size=3))
    law, twist = pm.PenaltyLaw(500, 2, 0.3, seed % 2 * MM), rng.normal(size=6) * 0.01
    cpu, opencl = (pm.DistanceField(tool, 0.3 * MM, need(d)) for d in ("cpu", "opencl"))
    assert opencl.device.startswith("OpenCL")
    expected, felt = (
        cpu.wrench(organ, law, placed, twist=twist),
        opencl.wrench(organ, law, placed, twist=twist),
    )
    assert np.linalg.norm(expected.force) > 0.05
    assert felt.force == pytest.approx(expected.force, abs=2e-3)
    assert felt.torque == pytest.approx(expected.torque, abs=2e-5)
    assert felt.area == pytest.approx(expected.area, rel=5e-3)
    assert (opencl.wrench(organ, law, placed, twist=twist).force == felt.force).all()


def test_a_scene_gives_the_same_wrench_for_a_posed_structure(device):
    field, placed = pm.DistanceField(cube(10), 0.25 * MM, device), pose((5, 6, 7), (1, 2, 3))
    scene = pm.Scene()
    scene.add("tool", field.mesh, rigid=True, pose=placed @ pose((0, 0, 4.5)))
    scene.add("floor", floor(), pose=placed)
    assert not scene.wrenches([("tool", "floor")], LAW)[0].reliable
    scene.set_field("tool", field)
    (felt,) = scene.wrenches([("tool", "floor")], LAW)
    assert felt.force == pytest.approx(placed[:3, :3] @ [0, 0, 0.25], abs=0.01)
    with pytest.raises(pm.ProximityError, match="own mesh"):
        scene.set_field("floor", field)


def test_each_pair_has_its_own_law_and_a_wide_margin_coarsens_nothing_else():
    field, scene = pm.DistanceField(cube(10), device="cpu"), pm.Scene()
    cell = field.cell
    scene.add("tool", field.mesh, rigid=True, pose=pose((0, 0, 4)))
    scene.add("floor", floor())
    scene.set_field("tool", field)
    laws = [pm.PenaltyLaw(1, margin=0.05), LAW, pm.PenaltyLaw(50)]
    felt = scene.wrenches([("tool", "floor")] * 3, laws, drop_beyond=True)
    assert [each.force[2] for each in felt[1:]] == pytest.approx([0.5, 0.05], rel=0.04)
    assert field.cell == cell


def test_the_size_of_a_work_group_changes_nothing():
    tool, organ = lump(np.random.default_rng(0), 5), lump(np.random.default_rng(1), 20, splits=3)
    field, placed = pm.DistanceField(tool, 0.3 * MM, need("opencl")), pose(organ.vertices[3] / MM)
    expected = field.wrench(organ, LAW, placed).force
    for sampler in field._samplers.values():
        sampler.group_size = 4
    assert expected.any() and (field.wrench(organ, LAW, placed).force == expected).all()
