"""Every culling, method and device against brute force."""

from functools import cache
from itertools import combinations

import numpy as np
import pytest
from support import brute_force
from support.devices import need
from support.shapes import MM, ball, box, cube, lump, moved, pose, random_pose, rod, sheet, soup

import proximity_monitor as pm

ROUTES = [("auto", "auto", "cpu")] + [
    (culling, method, device)
    for culling, device in (("boxes", "cpu"), ("voronoi", "cpu"), ("voronoi", "opencl"))
    for method in ("auto", "gjk_hash", "tree")
]


def crowd(rng):
    shapes = [lump(rng, 5, splits=1), rod(0.3, 25, sides=5), box((2, 9, 4)), lump(rng, 6), cube(0)]
    return [moved(shapes[n % 5], random_pose(rng, 20)) for n in range(10)]


def ties(rng):
    return [box(2, 3 * np.array(place)) for place in np.ndindex(3, 2, 2)]


def nested(rng):
    return [lump(rng, radius, splits=1) for radius in (30, 9, 2)] + [cube(3, 45), cube(2, 18)]


def one_huge_triangle(rng):
    tiny = rng.uniform(0, 0.02, (6, 40, 1, 3)) + rng.normal(size=(6, 40, 3, 3)) * 1e-4
    huge = [[-50, -50, -1e-4], [50, -50, -1e-4], [0, 50, -1e-4]]
    shifts = rng.uniform(-0.3, 0.3, (6, 3)) * (1, 1, 0)
    bodies = [soup(each + shift) for each, shift in zip(tiny, shifts, strict=True)]
    return [soup(np.concatenate([tiny[0] + 1, [huge]])), *bodies]


def needle(rng):
    """Its tip is nearest, and is far from its own samples and between those of the sheet."""
    x, y = rng.uniform(-0.01, 0.01, 2)
    thin = soup([[x, y, 1e-4], [x + 1e-6, y, 0.2], [x, y + 1e-6, 0.2]])
    return [sheet(40, cells=5), thin, ball(2, (0, 0, -2.11), splits=1), cube(1, 21)]


def far_away(rng):
    return [moved(mesh, pose((4e6, -3e6, 1e6))) for mesh in crowd(rng)]


@cache
def scene_and_truth(family, seed):
    meshes = family(np.random.default_rng(seed))
    truth = np.full((len(meshes),) * 2, np.inf)
    solid = family in (crowd, nested, far_away)
    for a, b in combinations(range(len(meshes)), 2):
        measure = brute_force.signed_distance if solid else brute_force.surface_distance
        truth[a, b] = truth[b, a] = measure(meshes[a], meshes[b])
    return meshes, truth


def filled(meshes):
    """Every other body is rigid, and posed."""
    scene, rng = pm.Scene(), np.random.default_rng(0)
    for number, mesh in enumerate(meshes):
        placed = random_pose(rng, 50) if number % 2 else np.eye(4)
        scene.add(str(number), moved(mesh, np.linalg.inv(placed)), bool(number % 2), placed)
    return scene


def close(truth):
    return pytest.approx(truth, abs=1e-10 if truth > 0 else 1e-5)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("family", [crowd, ties, nested, one_huge_triangle, needle, far_away])
def test_every_route_matches_brute_force(family, seed):
    meshes, truth = scene_and_truth(family, seed)
    pairs = [(str(a), str(b)) for a, b in combinations(range(len(meshes)), 2)]
    for culling, method, device in ROUTES:
        scene = filled(meshes)
        nearest = scene.nearest(culling, method, need(device))
        assert list(nearest) == list(scene)
        for name, near in nearest.items():
            assert near.body_a == name
            assert near.distance == close(truth[int(name)].min())
            assert near.distance == close(truth[int(name), int(near.body_b)])
            span = near.point_b - near.point_a
            assert span == pytest.approx(near.distance * near.normal, abs=1.1e-5)
        assert (scene.statistics.samples > 0) == (culling == "voronoi")
        for within in (np.inf, 0.004):
            for near in filled(meshes).distances(pairs, within, method, culling, device):
                expected = truth[int(near.body_a), int(near.body_b)]
                if near.status == pm.Status.BEYOND:
                    assert within < near.distance <= expected + 1e-10
                else:
                    assert near.distance == close(expected)


@pytest.mark.parametrize("culling", ["boxes", "voronoi"])
def test_bodies_that_move_break_appear_and_vanish(culling):
    rng, scene, meshes = np.random.default_rng(0), pm.Scene(), {}
    for step in range(40):
        name, mesh = str(rng.integers(6)), moved(lump(rng, 4, splits=1), random_pose(rng, 10))
        if name not in meshes:
            scene.add(name, mesh)
        elif step % 3:
            scene.update(name, **({"mesh": mesh} if step % 3 == 1 else {"vertices": mesh.vertices}))
        else:
            scene.remove(name)
        meshes[name] = mesh
        meshes = {name: meshes[name] for name in scene}
        nearest = scene.nearest(culling)
        assert len(nearest) == (len(meshes) if len(meshes) > 1 else 0)
        for name, near in nearest.items():
            others = [mesh for other, mesh in meshes.items() if other != name]
            expected = min(pm.distance(meshes[name], mesh, "tree").distance for mesh in others)
            assert near.distance == close(expected)


@pytest.mark.parametrize("culling", ["boxes", "voronoi"])
def test_only_partners_that_count_are_sites(culling):
    scene = filled([cube(2), cube(2, 3), cube(2, 10), cube(2, 100)])
    nearest = scene.nearest(culling, ignore=[("1", "0")], within=0.05)
    assert {a: (n.body_b, round(n.distance / MM, 6)) for a, n in nearest.items()} == {
        "0": ("2", 8),
        "1": ("2", 5),
        "2": ("1", 5),
    }
    with pytest.raises(pm.ProximityError, match="unknown body"):
        scene.nearest(ignore=[("0", "9")])


@pytest.mark.parametrize("culling", ["boxes", "voronoi"])
def test_material_beyond_a_box_is_seen(culling):
    scene = filled([cube(20, kind="cavity"), cube(2, 100), cube(2, 103), cube(2)])
    nearest = scene.nearest(culling)
    assert (nearest["1"].body_b, nearest["1"].distance) == ("0", close(-0.091))
    assert (nearest["3"].body_b, nearest["3"].distance) == ("0", close(0.009))


def test_a_liver_does_not_hide_a_vessel():
    scene = filled([cube(2), box((2, 90, 90), (4, 0, 0)), cube(2, 9)])
    found = scene.distances([("0", "1"), ("0", "2")], culling="voronoi")
    assert [near.distance for near in found] == pytest.approx([2 * MM, 7 * MM])


@pytest.mark.parametrize("device", ["cpu", "opencl"])
def test_the_statistics_show_what_each_stage_left(device):
    scene = filled([ball(10, (25 * n, 0, 0), splits=4) for n in range(6)])
    scene.nearest("voronoi", "gjk_hash", need(device))
    done = scene.statistics
    assert (done.pairs, done.culling) == (30, "voronoi")
    assert done.device.startswith("OpenCL") == (device == "opencl")
    assert done.by_boxes == 20 and 6 <= done.voronoi_pairs <= 10
    assert 0 < done.voronoi_triangles < done.voronoi_input / 10
    assert done.by_gjk_hash >= 3 and done.trees_built == 0
    assert min(done.box_seconds, done.voronoi_seconds, done.exact_seconds) > 0


def test_an_unchanged_crowd_costs_nothing():
    scene = filled(crowd(np.random.default_rng(0)))
    first = scene.nearest()
    again = scene.nearest()
    assert [n.distance for n in again.values()] == [n.distance for n in first.values()]
    assert scene.statistics.triangle_tests == scene.statistics.depth_steps == 0


def test_an_open_mesh_is_capped_before_its_first_query():
    holed = pm.Mesh(cube(20).vertices, cube(20).triangles[1:], "solid")
    for culling in ("boxes", "voronoi"):
        assert filled([holed, cube(2)]).nearest(culling)["1"].distance == close(-9 * MM)
