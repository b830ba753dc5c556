"""Small scenes with known answers, in millimetres."""

import numpy as np
import pytest
from support.shapes import (
    MM,
    ball,
    box,
    cube,
    inverted,
    joined,
    moved,
    pose,
    random_pose,
    sheet,
    soup,
    tube,
)

import proximity_monitor as pm

DEPTH = 1e-5


@pytest.fixture(params=["auto", "gjk_hash", "tree"])
def distance(request):
    """`pm.distance` by one method, checked for what must hold of every result."""

    def checked(a, b):
        near, back = pm.distance(a, b, request.param), pm.distance(b, a, request.param)
        assert near.status == back.status == pm.Status.EXACT
        assert back.distance == pytest.approx(near.distance, abs=near.error)
        assert np.linalg.norm(near.normal) == pytest.approx(1)
        span = near.point_b - near.point_a
        assert span == pytest.approx(near.distance * near.normal, abs=1.01 * DEPTH)
        return near

    return checked


def test_containment_is_negative(distance):
    assert distance(cube(2), cube(20)).distance == pytest.approx(-9 * MM, abs=DEPTH)


@pytest.mark.parametrize(("x", "depth"), [(5.5, 0.5), (5, 1), (4.5, 1.5)])
def test_overlap_has_its_depth_and_way_out(distance, x, depth):
    near = distance(cube(2, x), cube(10))
    assert -depth * MM - DEPTH <= near.distance <= -depth * MM + 1e-15
    assert -near.normal == pytest.approx([1, 0, 0])
    assert distance(cube(10), cube(2, x)).normal == pytest.approx([1, 0, 0])


def test_touching_is_zero(distance):
    near = distance(cube(2), cube(2, 2))
    assert near.distance == 0
    assert near.normal == pytest.approx([1, 0, 0])


def test_nearly_parallel_faces(distance):
    near = distance(cube(2), moved(cube(2), pose((3, 0, 0), (0, 0, 1e-9))))
    assert near.distance == pytest.approx(MM, abs=2e-12)
    assert np.linalg.norm(near.point_b - near.point_a) == pytest.approx(MM, abs=2e-12)


def test_small_triangle_parallel_to_a_face(distance):
    triangle = soup(MM * np.array([[0.1, 0, 1.5], [-0.1, 0.1, 1.5], [-0.1, -0.1, 1.5]]))
    assert distance(triangle, cube(2)).distance == pytest.approx(0.5 * MM, abs=1e-15)


def test_points_are_in_the_world_frame(distance):
    near = distance(cube(2, 100), cube(2, 105))
    assert (near.distance, near.point_a[0], near.point_b[0]) == pytest.approx((0.003, 0.101, 0.104))


def test_a_sheet_has_no_inside(distance):
    assert distance(sheet(10), box(2, (0, 0, -4))).distance == pytest.approx(3 * MM)
    assert distance(sheet(10), box(2, (0, 0, -0.5))).distance == 0


def test_a_sheet_wholly_in_a_solid_is_negative(distance):
    assert distance(sheet(2), cube(20)).distance == pytest.approx(-10 * MM, abs=DEPTH)


def test_flat_triangle(distance):
    flat = soup(MM * np.array([[0, 0, 0], [1, 0, 0], [2, 0, 0]]), kind=None)
    assert distance(flat, box(2, (1, 2, 0))).distance == pytest.approx(MM)


def test_a_point_is_a_body(distance):
    assert distance(cube(0, 7), cube(10)).distance == pytest.approx(2 * MM)
    assert distance(cube(0, 4), cube(10)).distance == pytest.approx(-MM, abs=DEPTH)
    assert distance(cube(0, 4), cube(0, 7)).distance == pytest.approx(3 * MM)
    assert distance(cube(0, 4), cube(0, 4)).distance == 0


@pytest.mark.parametrize("mesh", [cube(2), ball(5)])
def test_coincident_solids_are_negative(distance, mesh):
    assert distance(mesh, pm.Mesh(mesh.vertices, mesh.triangles)).distance < 0


def test_solids_that_share_faces_and_interior_are_negative(distance):
    assert distance(cube(2), cube(2, 1)).distance == pytest.approx(-MM, abs=DEPTH)


@pytest.mark.parametrize("seed", range(5))
def test_flipped_triangles(distance, seed):
    host = box(20, splits=1)
    flipped = np.random.default_rng(seed).random((len(host.triangles), 1)) < 0.3
    triangles = np.where(flipped, host.triangles[:, ::-1], host.triangles)
    near = distance(cube(2), pm.Mesh(host.vertices, triangles))
    assert near.distance == pytest.approx(-9 * MM, abs=DEPTH)


@pytest.mark.parametrize("lost", range(12))
def test_solid_with_a_missing_triangle(distance, lost):
    host = pm.Mesh(cube(20).vertices, np.delete(cube(20).triangles, lost, axis=0), "solid")
    near = distance(cube(2), host)
    assert near.distance == pytest.approx(-9 * MM, abs=DEPTH)
    assert 0 <= near.triangle_b < 11


def test_cavity(distance):
    bladder = cube(20, kind="cavity")
    assert distance(cube(2), bladder).distance == pytest.approx(9 * MM)
    assert distance(cube(2, 9.5), bladder).distance == pytest.approx(-0.5 * MM, abs=DEPTH)
    outside = distance(cube(2, 30), bladder)
    assert outside.distance == pytest.approx(-21 * MM, abs=DEPTH)
    assert -outside.normal == pytest.approx([-1, 0, 0])


@pytest.mark.parametrize(("z", "expected"), [(4, 3), (0.5, -0.5), (-4, -5)])
def test_one_sided(distance, z, expected):
    near = distance(box(2, (0, 0, z)), sheet(30, kind="one_sided", cells=3))
    assert near.distance == pytest.approx(expected * MM, abs=DEPTH)
    assert -near.normal == pytest.approx([0, 0, 1])


def test_beside_a_one_sided_surface_is_free(distance):
    near = distance(box(2, (19, 0, -5)), sheet(30, kind="one_sided"))
    assert near.distance == pytest.approx(3 * MM)


def test_a_nested_shell_is_a_void_only_if_wound_against_its_host(distance):
    hollow, doubled = joined(cube(20), inverted(cube(10))), joined(cube(20), cube(10))
    assert distance(cube(2), hollow).distance == pytest.approx(4 * MM)
    assert distance(cube(2), inverted(hollow)).distance == pytest.approx(4 * MM)
    assert distance(cube(2), doubled).distance == pytest.approx(-9 * MM, abs=DEPTH)


def test_overlapping_parts_are_a_union(distance):
    parts = joined(cube(20), inverted(box(20, (10, 0, 0))))
    assert distance(cube(2, 5), parts).distance == pytest.approx(-10 * MM, abs=DEPTH)


def test_one_buried_part_of_a_tool_counts(distance):
    tool = joined(cube(4, 40), cube(2), cube(4, -40))
    assert distance(tool, cube(20)).distance == pytest.approx(-9 * MM, abs=DEPTH)


def test_the_deepest_point_may_be_far_from_any_vertex(distance):
    needle = box((100, 0.2, 0.2))
    assert distance(needle, cube(10)).distance == pytest.approx(-4.9 * MM, abs=DEPTH)


def test_a_tube_is_free_along_its_bore(distance):
    expected = (5 * np.cos(np.pi / 48)) * MM
    assert distance(cube(0), tube(5, 7, 40)).distance == pytest.approx(expected)


def test_unused_vertices_are_ignored(distance):
    stray = pm.Mesh(np.vstack([[0.0045, 0, 0], cube(2).vertices]), cube(2).triangles + 1)
    assert distance(stray, cube(2, 6)).distance == pytest.approx(4 * MM)


def cup():
    """A cube(20) whose +x face is missing."""
    whole = cube(20)
    return pm.Mesh(
        whole.vertices, whole.triangles[whole.vertices[whole.triangles, 0].min(axis=1) < 0], "solid"
    )


def test_a_hole_s_cap_is_surface(distance):
    assert distance(cube(2, 12), cup()).distance == pytest.approx(MM)
    assert distance(box((30, 2, 2), (22, 0, 0)), cup()).distance == pytest.approx(
        -3 * MM, abs=DEPTH
    )


def test_a_cap_is_a_way_out_unless_another_part_buries_it(distance):
    parts = joined(cup(), box(40, (20, 0, 0)), kind="solid")
    assert distance(cube(2, 9), parts).distance == pytest.approx(-(200**0.5) * MM, abs=DEPTH)
    parts = joined(cup(), cube(2, -50), kind="solid")
    assert distance(box((30, 2, 2), (24, 4, 0)), parts).distance == pytest.approx(-MM, abs=DEPTH)


def test_the_depth_behind_the_rim_of_a_wavy_scan_is_found():
    flat = sheet(40, cells=6)
    for seed in range(12):
        rng = np.random.default_rng(seed)
        waves = np.outer(0.003 * np.sin(flat.vertices @ rng.normal(size=3) * 150), [0, 0, 1])
        scan = pm.Mesh(flat.vertices + waves, flat.triangles, "one_sided")
        near = pm.distance(moved(box((60, 20, 20)), random_pose(rng, 10)), scan)
        assert near.status is pm.Status.EXACT
        assert np.linalg.norm(near.point_a - near.point_b) == pytest.approx(
            abs(near.distance), abs=1e-5
        )
