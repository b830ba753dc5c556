import numpy as np
import pytest
from support import brute_force
from support.shapes import MM, ball, box, cube, joined, lump, moved, pose, random_pose, rod, tube

import proximity_monitor as pm


def contacts(tool, organ, placed=None, **options):
    scene = pm.Scene()
    scene.add("tool", tool, rigid=True, pose=placed)
    scene.add("organ", organ, pose=placed)
    return scene.contacts("tool", "organ", **options)


def summary(found):
    return sorted((*np.round(near.normal).tolist(), round(near.distance / MM, 1)) for near in found)


@pytest.mark.parametrize("length", [10, 100])
def test_a_rod_in_a_tube_sees_both_walls(length):
    found = contacts(rod(1, length, (2, 0, 0), sides=48), tube(5, 7, 60), within=0.01, count=4)
    assert found[0].distance == pytest.approx(2 * MM, abs=2e-5)
    assert found[0].normal == pytest.approx([1, 0, 0], abs=0.1)
    assert found[-1].distance == pytest.approx(6 * MM, abs=1e-4)
    assert found[-1].normal == pytest.approx([-1, 0, 0], abs=0.2)
    assert sorted(np.sign(near.normal[1]) for near in found[1:3]) == [-1, 1]
    assert all(abs(near.normal[2]) < 0.2 for near in found)


def test_a_cube_in_a_cavity_sees_the_walls_in_range():
    tool, cavity = box(2, (3, 1, 0.5)), box((12, 14, 60), kind="cavity", splits=1)
    expected = [(-1, 0, 0, 8), (0, -1, 0, 7), (0, 1, 0, 5), (1, 0, 0, 2)]
    assert summary(contacts(tool, cavity, within=0.01)) == expected
    assert summary(contacts(tool, cavity, within=0.01, count=2)) == expected[2:]
    assert summary(contacts(tool, cavity, within=0.003)) == expected[3:]
    assert contacts(tool, cavity, within=0.001) == []


def test_each_prong_of_a_fork_has_a_contact():
    fork = joined(box((2, 2, 30), (-5, 9, 17)), box((2, 2, 30), (5, 12, 16)))
    assert summary(contacts(fork, box(100, (0, 0, -50)), within=0.02)) == [
        (0, 0, -1, 1),
        (0, 0, -1, 2),
    ]


@pytest.mark.parametrize("tool", [cube(4, 13), ball(3, (13.1, 0, 0)), rod(1, 80, (11.5, 0, 0))])
@pytest.mark.parametrize("organ", [cube(20), ball(10, splits=3)])
def test_convex_bodies_have_one(tool, organ):
    assert len(contacts(tool, organ, pose((5, 6, 7), (1, 2, 3)))) == 1


def test_pressing_on_one_wall_does_not_hide_the_other():
    slot = joined(box((10, 50, 50), (8, 0, 0)), box((10, 50, 50), (-8, 0, 0)))
    assert summary(contacts(cube(4, 1.5), slot, within=0.01)) == [(-1, 0, 0, 2.5), (1, 0, 0, -0.5)]
    assert summary(contacts(cube(8, 0.5), slot, within=0.01)) == [(-1, 0, 0, -0.5), (1, 0, 0, -1.5)]


@pytest.mark.parametrize("seed", range(5))
def test_every_contact_joins_the_two_surfaces(seed):
    rng = np.random.default_rng(seed)
    placed, tool, wall = random_pose(rng, 100), lump(rng, 3), lump(rng, 20, splits=3)
    found = contacts(tool, pm.Mesh(wall.vertices, wall.triangles, "cavity"), placed)
    tool, wall = moved(tool, placed), moved(wall, placed)
    assert len(found) >= 4
    assert found[0].distance == pytest.approx(brute_force.surface_distance(tool, wall))
    for near in found:
        assert near.point_b - near.point_a == pytest.approx(near.distance * near.normal)
        for mesh, triangle, point in (
            (tool, near.triangle_a, near.point_a),
            (wall, near.triangle_b, near.point_b),
        ):
            corners = brute_force.corners(mesh)[[triangle]]
            assert brute_force.paired_distances(np.array([[point] * 3]), corners)[0] < 1e-12


def test_a_bad_count():
    with pytest.raises(pm.ProximityError, match="count"):
        contacts(cube(1), cube(1, 5), count=0)
