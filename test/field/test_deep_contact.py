"""Forces at 1 N/mm, so that newtons read as millimetres."""

from functools import partial

import numpy as np
import pytest
import trimesh
from support.contact import field_of, floor, pressed
from support.devices import device as device
from support.presses import AROUND, LEADING, assert_a_press_rises, liver_and_jaw
from support.shapes import MM, ball, box, cube, joined, moved, pose, rod, sheet, tube

import proximity_monitor as pm

LAW = pm.PenaltyLaw(1000)
UP = np.array([0, 0, 1])
TISSUES = {
    "solid": floor(),
    "thin": box((100, 100, 2), (0, 0, -1)),
    "sheet": sheet(100, cells=3),
    "one_sided": sheet(100, kind="one_sided", cells=3),
    "cavity": box(200, (0, 0, 100), "cavity"),
    "two sheets": joined(sheet(100), sheet(100, (0, 0, -3))),
    "two solids": joined(box((100, 100, 1), (0, 0, -0.5)), box((100, 100, 20), (0, 0, -13))),
}


@pytest.mark.parametrize("tissue", TISSUES)
def test_a_needle_is_sent_back_the_way_that_it_came(device, tissue):
    depths = np.array([0.02, 0.2, 0.5, 0.9, 1.1, 1.9, 2.1, 5, 12])
    forces = pressed(field_of("needle", device), TISSUES[tissue], 15 - depths)
    assert forces == pytest.approx(np.outer(depths, UP), rel=0.01, abs=1e-3)


@pytest.mark.parametrize("tissue", TISSUES)
def test_a_slanted_needle_rises_steadily(tissue):
    heights = 15 * np.cos(0.6) + 0.5 * np.sin(0.6) - np.arange(0, 6, 0.1)
    steps = np.diff(pressed(field_of("needle"), TISSUES[tissue], heights, (0.6, 0, 0))[:, 2])
    assert steps.min() > 0.04 and steps.max() < 0.11


@pytest.mark.parametrize("vessel", [rod(2, 100), tube(1.2, 2, 100)], ids=["solid", "hollow"])
def test_a_needle_through_a_vessel_is_not_let_go(vessel):
    vessel, depths = moved(vessel, pose((0, 0, -2), (np.pi / 2, 0, 0))), np.arange(0.5, 8, 0.5)
    assert pressed(field_of("needle"), vessel, 15 - depths)[:, 2] == pytest.approx(depths, rel=0.15)


@pytest.mark.parametrize(
    "tissue", [box(60, (0, -28, -30)), ball(3, (0, 0, -3), splits=3)], ids=["corner", "ball"]
)
def test_a_needle_that_comes_out_at_an_angle_is_not_let_go(tissue):
    axis, field = np.array([0, -np.sin(0.5), np.cos(0.5)]), field_of("needle")
    poses = [pose((15 - depth) * axis, (0.5, 0, 0)) for depth in range(9)]
    pushes = [field.wrench(tissue, LAW, placed).force @ axis for placed in poses]
    assert np.diff(pushes).min() > 0.2 and np.diff(pushes).max() < 1


@pytest.mark.parametrize("tissue", ["thin", "sheet"])
def test_a_curved_needle_is_not_pulled_through(tissue):
    ring = trimesh.creation.torus(10 * MM, 0.5 * MM, 64, 8)
    half = ring.faces[ring.triangles_center[:, 1] > 0]
    field = pm.DistanceField(pm.Mesh(ring.vertices[:, [2, 0, 1]], half, "solid"), device="cpu")
    poses = [pose(turn=(-angle, 0, 0)) for angle in np.arange(0.15, 1.1, 0.1)]
    pushes = [field.wrench(TISSUES[tissue], LAW, placed).force[2] for placed in poses]
    in_a_solid = [field.wrench(floor(), LAW, placed).force[2] for placed in poses]
    assert np.diff(pushes).min() > 0.2 and pushes == pytest.approx(in_a_solid, rel=0.05)


def test_a_buried_tool_is_pushed_to_the_nearest_surface():
    depths = np.array([29, 29.9, 30.1, 31, 60])
    forces = pressed(field_of("needle"), floor(), 15 - depths)
    assert forces == pytest.approx(np.outer(depths, UP), rel=0.01, abs=1e-3)
    # Here its lower face is nearer to the far side.
    forces = pressed(field_of("cube"), box((100, 100, 20)), [1, -1])
    assert forces == pytest.approx(np.outer([14, -14], UP), abs=0.1)


def test_the_free_jaw_of_a_clamp_is_not_taken_to_have_pierced():
    for tissue in (sheet(16, (6, 0, 0)), box((16, 16, 1), (6, 0, -0.5))):
        forces = pressed(field_of("clamp"), tissue, [-0.1, -0.3])
        assert forces == pytest.approx(np.outer([0.1, 0.3], UP), abs=0.03)


def test_the_edge_of_a_sheet_only_pokes():
    upright = moved(sheet(6, cells=2), pose((0, 0, -3), (np.pi / 2, 0, 0)))
    field = field_of("plate")
    for depth in (0.2, 1):
        assert np.linalg.norm(field.wrench(upright, LAW, pose((0, 0, 10 - depth))).force) <= depth


def test_a_needle_cannot_fall_between_samples(device):
    needle, rng = field_of("needle", device), np.random.default_rng(0)
    coarse = pm.DistanceField(box((200, 200, 50)), 2 * MM, device)
    for aside in rng.uniform(-15, 15, (10, 2)):
        assert pressed(needle, floor(), [14.7], aside=aside)[0] == pytest.approx(
            0.3 * UP, abs=0.005
        )
        force = pressed(coarse, rod(0.5, 30, (0, 0, -15)), [24.7], aside=aside)[0]
        assert force == pytest.approx(0.3 * UP, abs=0.005)


def test_each_contact_has_its_own_mean_and_they_merge_with_no_jump():
    field, depths = field_of("fork"), np.arange(0.1, 6.5, 0.05)
    felt = [field.wrench(floor(), LAW, pose((0, 0, -depth))) for depth in depths]
    forces, torques = np.array([(each.force[2], each.torque[1] / MM) for each in felt]).T
    pin, pad, apart = depths, np.maximum(depths - 2, 0), depths < 4.5
    assert forces[apart] == pytest.approx((pin + pad)[apart], rel=0.02)
    assert torques[apart] == pytest.approx((8 * pin - 5 * pad)[apart], rel=0.02)
    assert np.diff(forces).min() > 0.02 and np.diff(forces).max() < 0.11
    assert np.abs(np.diff(torques)).max() < 1.5


def test_faces_buried_within_a_link_do_not_count():
    field, depths = field_of("overlapping"), np.array([0.2, 1, 2, 4])
    assert pressed(field, floor(), 3 - depths) == pytest.approx(np.outer(depths, UP), abs=0.03)
    # The needle goes in along a buried wall.
    forces = pressed(field, rod(0.2, 30, (-0.9, 0.5, -15)), 3 - depths[:2], aside=(0, 0))
    assert forces == pytest.approx(np.outer(depths[:2], UP), abs=0.03)


@pytest.mark.parametrize(
    ("mesh", "height"),
    [(rod(0.5, 30), 14.5), (rod(0.5, 30), 10), (ball(5, splits=4), 4.5), (cube(6), 2)],
    ids=["needle", "deep needle", "ball", "punch"],
)
def test_the_field_may_be_on_either_body(mesh, height):
    plate, placed = field_of("plate"), pose((3, -4, 10 + height), (0.05, 0.1, 0.3))
    on_mesh = pm.DistanceField(mesh, 0.25 * MM, "cpu").wrench(plate.mesh, LAW, placed)
    on_plate = plate.wrench(moved(mesh, placed), LAW)
    size = np.linalg.norm(on_mesh.force)
    assert size > 0.2
    assert on_plate.force == pytest.approx(-on_mesh.force, abs=0.03 * size)
    about_origin = on_mesh.torque + np.cross(on_mesh.point, on_mesh.force)
    assert on_plate.torque == pytest.approx(-about_origin, abs=0.03 * size * 5 * MM)


@pytest.mark.parametrize("with_fields", [["needle"], ["plate"], ["needle", "plate"]], ids=str)
def test_in_a_scene_action_and_reaction_are_exactly_opposite(with_fields):
    scene, law = pm.Scene(), pm.PenaltyLaw(1000, 2, 0.3)
    turned = pose((5, 6, 7), (1, 2, 3))
    scene.add("plate", field_of("plate").mesh, rigid=True, pose=turned)
    scene.add("needle", field_of("needle").mesh, rigid=True, pose=turned @ pose((3, 4, 23)))
    for name in with_fields:
        scene.set_field(name, field_of(name))
    sliding = np.r_[turned[:3, :3] @ [0.01, 0, 0], 0, 0, 0]
    twists = {"needle": sliding, "plate": -sliding}
    a, b = scene.wrenches([("needle", "plate"), ("plate", "needle")], law, twists=twists)
    assert a.reliable and b.reliable
    assert a.force == pytest.approx(turned[:3, :3] @ [-0.6, 0, 2], abs=0.02)
    assert b.force == pytest.approx(-a.force, abs=1e-12)
    moments = [each.torque + np.cross(each.point, each.force) for each in (a, b)]
    assert moments[0] == pytest.approx(-moments[1], abs=1e-12)


def test_an_overlap_with_no_way_out_is_flagged():
    thin = pm.DistanceField(box((20, 20, 2)), 0.25 * MM, "cpu")
    assert not thin.wrench(rod(0.5, 30), LAW).reliable


def test_a_given_depth_replaces_the_surfaces_where_it_has_one():
    def doubled(points):
        assert (points[:, 2] < 0).all()
        return -2 * points[:, 2], np.tile(3.0 * UP, (len(points), 1))

    def unknown(points):
        return np.full(len(points), np.nan), np.zeros((len(points), 3))

    field, placed = field_of("needle"), pose((5, 6, 7), (1, 2, 3))
    scene = pm.Scene()
    scene.add("floor", floor(), pose=placed)
    scene.add("tool", field.mesh, rigid=True, pose=placed @ pose((0, 0, 12)))
    scene.set_field("tool", field)
    for depth, newtons in ((doubled, 6), (unknown, 3)):
        felt = field.wrench(floor(), LAW, pose((0, 0, 12)), depth=depth)
        assert felt.force == pytest.approx(newtons * UP, abs=0.01)
        (felt,) = scene.wrenches([("tool", "floor")], LAW, depths={"floor": depth})
        assert felt.force == pytest.approx(newtons * placed[:3, 2], abs=0.01)


@pytest.mark.parametrize("leading", LEADING)
def test_a_real_jaw_in_the_liver_never_pulls_and_never_falls(device, leading):
    liver, jaw = liver_and_jaw()
    field = pm.DistanceField(jaw, device=device)
    for way in AROUND[AROUND.sum(axis=1) % 2 == 1][:: 7 if device == "opencl" else 1]:
        assert_a_press_rises(partial(field.wrench, liver, LAW), way, leading)
