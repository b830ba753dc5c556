"""Which kind a mesh is, and which points are in it."""

import numpy as np
import pytest
import trimesh
from support import brute_force
from support.liver_case import public_data
from support.messy import without
from support.shapes import MM, ball, box, cube, joined, lump, sheet, soup

import proximity_monitor as pm
from proximity_monitor.geometry.body_geometry import rigid_geometry
from proximity_monitor.geometry.points import signed_distances


def signed(mesh, points):
    return signed_distances(rigid_geometry(mesh).outer(), np.array(points, float))


def heights(mesh):
    return brute_force.corners(mesh)[:, :, 2].mean(axis=1) / MM


def test_kinds_of_made_shapes():
    round_ = ball(10, splits=3)
    assert round_.kind == "solid"
    assert without(round_, heights(round_) > 9).kind == "solid"
    assert without(round_, heights(round_) > 0).kind == "sheet"
    assert sheet(10, cells=4).kind == "sheet"
    assert soup(brute_force.corners(round_), kind=None).kind == "solid"


def test_kinds_of_real_anatomy():
    surface = public_data("anatomy/sksurgery/voxelisation/intraop_surface.stl")
    assert pm.load_mesh(surface, units="mm").kind == "sheet"
    assert pm.load_mesh(public_data("anatomy/hubmap/VH_M_Liver.glb"), units="m").kind == "solid"


def test_nothing_is_inside_the_atlas_liver_beyond_its_hull_and_its_middle_is():
    liver = pm.load_mesh(public_data("anatomy/hubmap/VH_M_Liver.glb"), units="m")
    low, high = liver.vertices.min(axis=0), liver.vertices.max(axis=0)
    points = np.random.default_rng(0).uniform(low - 0.04, high + 0.04, (4000, 3))
    hull = trimesh.convex.convex_hull(liver.vertices)
    beyond = brute_force.signed_points(pm.Mesh(hull.vertices, hull.faces), points) > 0
    inside = signed(liver, points) < 0
    assert not (inside & beyond).any()
    to_triangles = np.abs(brute_force.signed_points(liver, points))
    assert (signed(liver, points) <= to_triangles + 1e-9).all()
    assert np.median(signed(liver, points) - to_triangles) == pytest.approx(0, abs=1e-9)
    assert 1.2e-3 < inside.mean() * np.prod(high - low + 0.08) < 2.2e-3  # A liver, in m³.


@pytest.mark.parametrize("seed", range(4))
def test_damaged_meshes_keep_their_inside(seed):
    rng = np.random.default_rng(seed)
    whole = lump(rng, splits=3)
    points = rng.uniform(-0.015, 0.015, (1000, 3))
    truth = brute_force.signed_points(whole, points)
    corners = brute_force.corners(whole)
    flipped = np.where(rng.random((len(corners), 1, 1)) < 0.4, corners[:, ::-1], corners)
    for mesh in (
        whole,
        soup(flipped, kind=None),
        soup(corners + rng.normal(size=corners.shape) * 1e-10, kind=None),
        soup(np.concatenate([corners, flipped[::3], corners[::5, [0, 0, 1]]]), kind=None),
    ):
        assert signed(mesh, points) == pytest.approx(truth, abs=1e-9)
    holed = without(whole, np.arange(len(corners)) % 97 == 0)
    assert signed(holed, points) == pytest.approx(truth, abs=1e-9)


def test_parts_that_share_a_face_or_an_edge():
    wall, hinge = joined(cube(10), cube(10, 10)), joined(cube(10), box(10, (10, 10, 0)))
    points = MM * np.array([[0, 0, 0], [10, 0, 0], [10, 10, 0], [-10, 0, 0]])
    assert (signed(wall, points) < 0).tolist() == [True, True, False, False]
    assert (signed(hinge, points) < 0).tolist() == [True, False, True, False]


def test_rays_through_vertices_and_edges_count_once():
    from proximity_monitor.geometry.rays import OBLIQUE

    mesh = ball(10)
    corners = brute_force.corners(mesh)
    targets = np.vstack([mesh.vertices, corners[:, :2].mean(axis=1)])
    points = np.vstack([targets - step * np.array(OBLIQUE) for step in (0.001, 0.03)])
    assert signed(mesh, points) == pytest.approx(brute_force.signed_points(mesh, points), abs=1e-12)


def test_a_gap_in_a_scan_is_not_a_way_through():
    scan = sheet(30, cells=5)
    middle = np.abs(brute_force.corners(scan).mean(axis=1)).max(axis=1) < 3 * MM
    holed = without(scan, middle, "one_sided")
    assert signed(holed, [[0, 0, -MM], [0, 0, MM]]) == pytest.approx([-MM, MM])


@pytest.mark.parametrize("crack", [1e-7, 1e-6, 1e-5])
@pytest.mark.parametrize("kind", [None, "solid"])
def test_hairline_cracks_do_not_empty_a_solid(crack, kind):
    for whole in (cube(100), ball(50)):
        corners = brute_force.corners(whole)
        cracked = soup(
            corners + np.random.default_rng(0).uniform(-crack, crack, corners.shape), kind
        )
        points = [[0, 0, 0], [0.01, 0.02, 0], [0.08, 0, 0]]
        assert signed(cracked, points) == pytest.approx(
            brute_force.signed_points(whole, points), abs=1e-4
        )


def test_behind_a_scan_whose_other_half_is_steep():
    x, y, _ = (flat := sheet(100, cells=10)).vertices.T
    scan = pm.Mesh(np.c_[x, y, 5 * np.maximum(x, 0)], flat.triangles, "one_sided")
    assert signed(scan, [[-0.04, 0, -0.02], [-0.04, 0, 0.02]]) == pytest.approx([-0.02, 0.02])


def test_the_far_side_of_a_spike_does_not_make_its_front_material():
    flat = sheet(40, cells=2)
    tip = np.array([0, 0, 60 * MM])
    spike = np.outer(~flat.vertices.any(axis=1), tip)
    scan = pm.Mesh(flat.vertices + spike, flat.triangles, "one_sided")
    turns = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    points = tip + np.c_[4 * np.cos(turns), 4 * np.sin(turns), np.full(16, 3)] * MM
    assert signed(scan, points) == pytest.approx(5 * MM)
