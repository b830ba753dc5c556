import numpy as np
import pytest
from support.devices import device as device
from support.devices import need
from support.shapes import MM, ball, box, cube, lump, moved, pose, random_pose, sheet

import proximity_monitor as pm

LAW = pm.PenaltyLaw(stiffness=500)


def floor(splits=0):
    """A solid whose top is z = 0."""
    return box(200, (3, 7, -100), splits=splits)


@pytest.mark.parametrize("side", [6, 20])
@pytest.mark.parametrize("tissue", [floor(), floor(5), sheet(200, cells=7)], ids=repr)
def test_a_flat_punch_feels_stiffness_times_depth(device, side, tissue):
    field = pm.DistanceField(cube(side), 0.2 * MM, device)
    for depth in (0.2, 0.5, 1.0):
        felt = field.wrench(tissue, LAW, pose((0, 0, side / 2 - depth)))
        assert felt.force == pytest.approx([0, 0, 500 * depth * MM], abs=0.04 * 500 * depth * MM)
        assert felt.area == pytest.approx((side * MM) ** 2, rel=0.1)
        assert felt.reliable


def test_free_space_is_exactly_zero_and_a_margin_starts_early(device):
    field = pm.DistanceField(cube(10), 0.5 * MM, device)
    for height in (1e-4, 1, 500):
        felt = field.wrench(floor(), LAW, pose((0, 0, 5 + height)))
        assert not felt.force.any() and not felt.torque.any() and felt.reliable
    felt = field.wrench(floor(), pm.PenaltyLaw(500, margin=4 * MM), pose((0, 0, 8)))
    assert felt.force == pytest.approx([0, 0, 500 * MM], abs=0.1)


@pytest.mark.parametrize("seed", range(4))
def test_torque_is_about_the_origin_in_world_axes(device, seed):
    placed = random_pose(np.random.default_rng(seed), 500)
    field = pm.DistanceField(box((8, 6, 7), (30, -10, 3)), 0.25 * MM, device)
    felt = field.wrench(moved(floor(), placed), LAW, placed)
    force = placed[:3, :3] @ [0, 0, 0.25]
    assert felt.point == pytest.approx(placed[:3, 3])
    assert felt.force == pytest.approx(force, abs=0.01)
    arm = placed[:3, :3] @ [30 * MM, -10 * MM, 0]
    assert felt.torque == pytest.approx(np.cross(arm, force), abs=3e-4)


def test_a_ball_feels_the_mean_depth_of_its_cap(device):
    field = pm.DistanceField(ball(10, splits=4), 0.1 * MM, device)
    felt = field.wrench(floor(), LAW, pose((0, 0, 9.5)))
    assert felt.force == pytest.approx([0, 0, 500 * 0.25 * MM], abs=0.006)


@pytest.mark.parametrize("seed", range(8))
def test_opencl_agrees_with_numba(seed):
    rng = np.random.default_rng(seed)
    tool, organ = lump(np.random.default_rng(0), 5), lump(rng, 20, splits=seed % 4 + 1)
    placed = pose(organ.vertices[seed] * 1.15 / MM, rng.normal(size=3))
    law = pm.PenaltyLaw(500, margin=seed % 2 * MM)
    cpu, opencl = (pm.DistanceField(tool, 0.3 * MM, need(d)) for d in ("cpu", "opencl"))
    assert opencl.device.startswith("OpenCL")
    expected, felt = cpu.wrench(organ, law, placed), opencl.wrench(organ, law, placed)
    assert np.linalg.norm(expected.force) > 0.05
    assert felt.force == pytest.approx(expected.force, abs=5e-3)
    assert felt.torque == pytest.approx(expected.torque, abs=5e-5)
    assert felt.area == pytest.approx(expected.area, rel=5e-3)
    assert (opencl.wrench(organ, law, placed).force == felt.force).all()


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
