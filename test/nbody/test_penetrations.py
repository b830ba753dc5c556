import numpy as np
import pytest
from support import brute_force
from support.shapes import MM, ball, box, cube, joined, moved, pose, random_pose, rod, sheet, tube

import proximity_monitor as pm


def regions(a, b, placed=None):
    scene = pm.Scene()
    scene.add("a", a, rigid=True, pose=placed)
    scene.add("b", b, pose=placed)
    found = scene.penetrations("a", "b")
    assert all(region.status == pm.Status.EXACT for region in found)
    return found


def shifts(found):
    return np.array([region.separation for region in found]) / MM


@pytest.mark.parametrize("splits", [0, 2])
@pytest.mark.parametrize(("x", "way"), [(5.5, 0.5), (4.5, 1.5), (2, 4), (-5.8, -0.2)])
def test_a_box_in_a_box_leaves_by_the_nearest_face(x, way, splits):
    small, large = box(2, (x, 0.3, 0.1), splits=splits), box(10, splits=splits)
    assert shifts(regions(small, large)) == pytest.approx(np.array([[way, 0, 0]]), abs=1e-4)
    assert shifts(regions(large, small)) == pytest.approx(np.array([[-way, 0, 0]]), abs=1e-4)


@pytest.mark.parametrize("seed", range(40))
def test_applying_the_vector_separates_two_boxes(seed):
    rng = np.random.default_rng(seed)
    a, b = (box(rng.uniform(4, 12, 3), splits=rng.integers(3)) for _ in range(2))
    a = moved(a, random_pose(rng, 2.5))
    (region,) = regions(a, b)
    after = pm.Mesh(a.vertices + region.separation, a.triangles)
    assert brute_force.signed_distance(after, b) > 0
    ways = rng.normal(size=(20000, 3))
    ways /= np.linalg.norm(ways, axis=1, keepdims=True)
    least = ((ways @ b.vertices.T).max(axis=1) - (ways @ a.vertices.T).min(axis=1)).min()
    assert np.linalg.norm(region.separation) < 1.6 * least


def test_balls_part_along_their_centres_in_world_axes():
    placed = pose((100, 0, 50), (0, 0, np.pi / 2))
    (region,) = regions(ball(10, (18, 0, 0), splits=3), ball(10, splits=3), placed)
    assert region.separation / MM == pytest.approx([0, 2, 0], abs=0.2)
    assert region.point / MM == pytest.approx([100, 9, 50], abs=0.3)
    assert 20 < len(region.triangles_a) < 150


def test_each_region_has_its_own_vector():
    fork = joined(box((2, 2, 10), (-5, 9, 4.5)), box((2, 2, 10), (5, 12, 4)))
    found = regions(fork, box(100, (0, 0, -50)))
    assert shifts(found) == pytest.approx(np.array([[0, 0, 1], [0, 0, 0.5]]), abs=1e-4)
    assert found[0].point / MM == pytest.approx([5, 12, 0], abs=1)


def test_a_rod_through_a_plate_is_one_region():
    (region,) = regions(box((1, 1, 20), (3, 9, 6)), box((50, 50, 2)))
    assert region.separation / MM == pytest.approx([0, 0, 5], abs=1e-4)


def test_the_far_wall_of_a_tube_does_not_send_a_tool_through_it():
    (region,) = regions(ball(4, (1.5, 0, 0), splits=3), tube(5, 9, 40))
    assert region.separation / MM == pytest.approx([-0.5, 0, 0], abs=0.1)


@pytest.mark.parametrize("tool", [box(4, (1, 2, 1.5)), ball(4, (1, 2, 3.5), splits=3)], ids=repr)
def test_a_tool_backs_out_of_a_sheet(tool):
    assert shifts(regions(tool, sheet(50, cells=20))) == pytest.approx(
        np.array([[0, 0, 0.5]]), abs=0.01
    )


def test_a_tool_in_a_cavity_goes_back_in():
    assert shifts(regions(cube(2, 9.5), cube(20, kind="cavity"))) == pytest.approx(
        np.array([[-0.5, 0, 0]]), abs=1e-4
    )


def test_bodies_that_are_apart_have_none():
    assert regions(rod(1, 10), tube(5, 7, 20)) == []


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("fine_first", [True, False])
def test_a_fine_body_in_a_coarse_one_has_every_crossing_and_is_cleared(seed, fine_first):
    rng = np.random.default_rng(seed)
    fine = moved(ball(3, splits=3), pose((20 + rng.uniform(-2, 2), *rng.uniform(-19, 19, 2))))
    turn = random_pose(rng, 5)
    a, b = (moved(mesh, turn) for mesh in (fine, box(40, splits=1))[:: 1 if fine_first else -1])
    scene = pm.Scene()
    scene.add("a", a, rigid=True)
    scene.add("b", b)
    of_a, of_b = brute_force.corners(a), brute_force.corners(b)
    near = np.argwhere(brute_force.box_gaps(of_a, of_b) == 0)
    crossing = near[brute_force.paired_distances(of_a[near[:, 0]], of_b[near[:, 1]]) < 1e-12]
    assert scene.intersections("a", "b").tolist() == crossing.tolist() != []
    (region,) = scene.penetrations("a", "b")
    assert set(region.triangles_a) >= set(crossing[:, 0])
    after = pm.Mesh(a.vertices + region.separation, a.triangles)
    assert 0 < brute_force.surface_distance(after, b) < 0.3 * MM


def own_regions(mesh):
    scene = pm.Scene()
    scene.add("body", mesh)
    return scene.penetrations("body")


def test_a_ring_whose_ends_overlap_penetrates_itself():
    x, y, z = (straight := box((4, 4, 100), splits=4)).vertices.T

    def bent(turn):
        angle = z / 0.1 * turn
        shrink = 1 - 0.5 * (z + 0.05) / 0.1
        radius = 0.02 + x * shrink
        points = np.c_[radius * np.cos(angle), radius * np.sin(angle), y * shrink]
        return pm.Mesh(points, straight.triangles)

    assert own_regions(bent(6.2)) == []
    (region,) = own_regions(bent(2 * np.pi + 0.025))
    assert np.abs(region.separation) / MM == pytest.approx([0, 0.5, 0], abs=0.1)
    assert region.point / MM == pytest.approx([-20, 0, 0], abs=1)
    assert not set(region.triangles_a) & set(region.triangles_b)


def test_a_fold_that_pokes_through_its_own_cloth():
    x, y, _ = (flat := sheet(40, cells=40)).vertices.T
    bump = 0.003 * np.exp(-((x - 0.01) ** 2 + y**2) / 0.004**2)
    cloth = pm.Mesh(np.c_[np.abs(x), y + 3e-4 * (x > 0), 0.002 * (x > 0) - bump], flat.triangles)
    (region,) = own_regions(cloth)
    assert np.abs(region.separation) / MM == pytest.approx([0, 0, 1], abs=0.15)


@pytest.mark.parametrize(
    "host", [cube(20), ball(30, kind="cavity"), sheet(100, kind="one_sided", cells=4)], ids=repr
)
def test_a_separation_never_buries_the_body(host):
    rng, checked = np.random.default_rng(0), 0
    for _ in range(40):
        tool = moved(ball(14, splits=1), random_pose(rng, 18))
        scene = pm.Scene()
        scene.add("a", tool)
        scene.add("b", host)
        found = scene.penetrations("a", "b")
        assert bool(found) == (pm.distance(tool, host).distance < 0)
        if len(found) == 1 and found[0].status == pm.Status.EXACT:
            after = pm.Mesh(tool.vertices + found[0].separation, tool.triangles)
            assert pm.distance(after, host).distance >= 0
            checked += 1
    assert checked > 15


@pytest.mark.parametrize("crossing", [False, True])
def test_one_vertex_under_the_rim_of_a_scan_is_a_region(crossing):
    tool = ball(10, (-9.999, 0, -30), splits=4)
    scene = pm.Scene()
    scene.add("scan", sheet(100, (50, 0, 0), "one_sided"))
    scene.add("tool", joined(tool, ball(10, (50, 0, 0))) if crossing else tool, rigid=True)
    for pair in (("tool", "scan"), ("scan", "tool")):
        deepest, *others = scene.penetrations(*pair)
        assert len(others) == crossing and deepest.status is pm.Status.EXACT
        listed = dict(zip(pair, (deepest.triangles_a, deepest.triangles_b), strict=True))
        tip = np.flatnonzero((tool.triangles == tool.vertices[:, 0].argmax()).any(axis=1))
        assert list(listed["tool"]) == list(tip) and len(listed["scan"]) == 1
        assert 30 * MM <= np.linalg.norm(deepest.separation) < 32 * MM
