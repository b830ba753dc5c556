"""Known answers in millimetres, and motions built backwards from a contact."""

import numpy as np
import pytest
from scipy.linalg import expm
from support import brute_force
from support.shapes import MM, ball, box, cube, lump, moved, pose, random_pose, rod, sheet

import proximity_monitor as pm


@pytest.fixture(params=["boxes", "voronoi"])
def sweep(request):
    def impacts(a, a_from, a_to, b, b_from=None, b_to=None, **options):
        """An end is a pose, or for b its vertices."""
        scene = pm.Scene()
        scene.add("a", a, rigid=True, pose=a_from)
        scene.add("b", b, pose=b_from)
        before = scene.snapshot()
        scene.update("a", pose=a_to)
        scene.update("b", **{"pose" if np.shape(b_to) == (4, 4) else "vertices": b_to})
        return scene.impacts(before, culling=request.param, **options)

    return impacts


def at(x=0, y=0, z=0):
    return pose((x, y, z))


def test_two_cubes_swap_places(sweep):
    (impact,) = sweep(cube(2), at(-5), at(5), cube(2), at(5), at(-5))
    assert 0.4 - 1e-9 < impact.time <= 0.4
    assert (impact.body_a, impact.body_b, impact.status) == ("a", "b", pm.Status.EXACT)
    assert impact.normal == pytest.approx([1, 0, 0], abs=1e-6)
    assert impact.point[0] == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("tip", [cube(0), box((0.1, 0.1, 2), (0, 0, 1))], ids=["point", "needle"])
def test_a_tip_goes_through_a_sheet(sweep, tip):
    (impact,) = sweep(tip, at(z=5), at(z=-5), sheet(10, cells=2))
    assert 0.5 - 1e-9 < impact.time <= 0.5
    assert impact.normal == pytest.approx([0, 0, -1], abs=1e-6)


def test_a_rod_pivots_past_a_pin(sweep):
    pin = box((0.2, 0.2, 5), (95 / 2**0.5, 95 / 2**0.5, 0))
    (impact,) = sweep(box((100, 0.2, 0.2), (50, 0, 0)), at(), pose(turn=(0, 0, np.pi / 2)), pin)
    corner = np.array([95 / 2**0.5 + 0.1, 95 / 2**0.5 - 0.1])
    truth = (np.arctan2(corner[1], corner[0]) - np.arcsin(0.1 / np.hypot(*corner))) / (np.pi / 2)
    assert truth - 1e-5 < impact.time <= truth


@pytest.mark.parametrize("start", [0, 4.5, 6], ids=["buried", "crossing", "touching"])
def test_a_step_that_starts_in_overlap(sweep, start):
    (impact,) = sweep(cube(2), at(start), at(50), cube(10))
    assert impact.time == 0
    assert np.linalg.norm(impact.normal) == pytest.approx(1)
    assert np.isfinite(impact.point).all()


def test_a_body_that_was_buried_until_the_tissue_left(sweep):
    (impact,) = sweep(cube(2), at(), at(), cube(10), None, cube(10, 50).vertices)
    assert impact.time == 0


@pytest.mark.parametrize("turn", [0, 1.0])
def test_sliding_just_above_a_plane(sweep, turn):
    assert sweep(cube(2), at(z=1.01), pose((10, 0, 1.01), (0, 0, turn)), sheet(50, cells=9)) == []


def test_parallel_sheets_cross(sweep):
    placed = pose(turn=(0.3, 0.5, 0.1))
    wide = sheet(100, cells=50)
    (impact,) = sweep(wide, placed @ at(z=3), placed @ at(z=-1), wide, placed, placed)
    assert 0.75 - 1e-9 < impact.time <= 0.75
    assert impact.status == pm.Status.EXACT


def test_a_minimum_separation(sweep):
    passing = cube(2), at(-10, 5), at(10, 5), cube(2)
    assert sweep(*passing, min_separation=2.9 * MM) == []
    (impact,) = sweep(*passing, min_separation=5 * MM)
    assert 0.2 - 1e-9 < impact.time <= 0.2


def test_leaving_a_cavity_and_getting_behind_a_scan(sweep):
    assert sweep(cube(2), at(), at(8), cube(20, kind="cavity")) == []
    assert sweep(cube(2), at(), at(18), cube(20, kind="cavity"))[0].time == pytest.approx(0.5)
    assert sweep(cube(2), at(50), at(60), cube(20, kind="cavity"))[0].time == 0
    scan = sheet(20, kind="one_sided")
    assert sweep(cube(2), at(30, z=5), at(0, z=5), scan) == []
    assert sweep(cube(2), at(0, z=-5), at(30, z=-5), scan)[0].time == 0
    assert sweep(cube(2), at(30, z=-5), at(0, z=-5), scan)[0].time <= 19 / 30


def twist(rng, turn, shift):
    (x, y, z), result = rng.normal(size=3), np.zeros((4, 4))
    result[:3, :3] = (
        np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]]) * turn / np.linalg.norm([x, y, z])
    )
    result[:3, 3] = rng.normal(size=3) * shift * MM
    return result


@pytest.mark.parametrize("seed", range(100))
def test_screws_and_deformation_built_backwards_from_a_contact(seed):
    rng = np.random.default_rng(seed)
    tool = [lump(rng, 4, splits=1), rod(0.3, 40, sides=5), box((2, 5, 9))][seed % 3]
    organ, truth = lump(rng, splits=1), rng.uniform(0.3, 1)
    # Put their extreme vertices along x together.
    ends = (
        tool.vertices[tool.vertices[:, 0].argmin()],
        organ.vertices[organ.vertices[:, 0].argmax()],
    )
    tool = pm.Mesh(tool.vertices + ends[1] - ends[0], tool.triangles)
    twists = twist(rng, rng.choice([0, 0.3, 3.1]), 20), twist(rng, rng.choice([0, 1.0]), 5)
    twists[0][0, 3] -= 0.05
    world, drift = random_pose(rng, 1000), rng.normal(size=organ.vertices.shape) * MM * (seed % 2)

    def state(time):
        poses = [world @ expm(each * (time - truth)) for each in twists]
        return *poses, organ.vertices + drift * (time - truth)

    def gap(time):
        tool_pose, organ_pose, vertices = state(time)
        return brute_force.surface_distance(
            moved(tool, tool_pose), moved(pm.Mesh(vertices, organ.triangles), organ_pose)
        )

    scene, (tool_pose, organ_pose, vertices) = pm.Scene(), state(0)
    scene.add("tool", tool, rigid=True, pose=tool_pose)
    scene.add("organ", pm.Mesh(vertices, organ.triangles), pose=organ_pose)
    before, overlapped, (tool_pose, organ_pose, vertices) = (
        scene.snapshot(),
        scene.distances([("tool", "organ")])[0].distance <= 0,
        state(1),
    )
    scene.update("tool", pose=tool_pose)
    scene.update("organ", pose=organ_pose, vertices=vertices)
    (impact,) = scene.impacts(before, culling=["boxes", "voronoi"][seed // 2 % 2])
    assert impact.status == pm.Status.EXACT
    assert impact.time <= truth
    assert (impact.time == 0) == overlapped
    if not overlapped:
        assert gap(impact.time) < 1e-6
        assert min(gap(share * impact.time) for share in (0.3, 0.6, 0.9, 0.99)) > 1e-12


def test_many_bodies_come_earliest_first_and_far_ones_are_not_swept():
    scene = pm.Scene()
    for x in (30, 10, 20, 500):
        scene.add(f"wall {x}", box((1, 9, 9), (x, 0, 0)))
    scene.add("bullet", cube(1), rigid=True)
    before = scene.snapshot()
    scene.update("bullet", pose=at(100))
    found = scene.impacts(before)
    assert [impact.body_a for impact in found] == ["wall 10", "wall 20", "wall 30"]
    assert [impact.time for impact in found] == pytest.approx([0.09, 0.19, 0.29])
    assert scene.statistics.swept_pairs == 3
    (impact,) = scene.impacts(before, [("bullet", "wall 20"), ("bullet", "wall 500")])
    assert (impact.body_a, impact.normal[0]) == ("bullet", pytest.approx(1))
    assert scene.impacts(scene.snapshot()) == scene.impacts(before, []) == []


def test_across_a_cut_both_meshes_count_and_are_grown():
    for old, new, grown, expected in ((10, 80, 0, 0.45), (80, 10, 0, 0.45), (10, 80, 2, 0.35)):
        scene = pm.Scene()
        scene.add("tool", cube(0), rigid=True)
        scene.add("tissue", cube(2, old))
        before = scene.snapshot()
        scene.update("tool", pose=at(20))
        scene.update("tissue", mesh=box(2, (new, 0, 0), splits=1))
        (impact,) = scene.impacts(before, growth={"tissue": grown * MM})
        assert impact.time == pytest.approx(expected)


def test_a_new_mesh_with_the_same_triangles_is_a_deformation():
    scene = pm.Scene()
    scene.add("tool", ball(1), rigid=True)
    scene.add("tissue", cube(2, -10))
    before = scene.snapshot()
    scene.update("tissue", mesh=cube(2, 10))
    assert scene.impacts(before)[0].time == pytest.approx(0.4)


def test_a_snapshot_stays_as_it_was_while_bodies_come_go_and_move():
    scene = pm.Scene()
    scene.add("gone", cube(2, 5))
    scene.add("tool", cube(2))
    before = scene.snapshot()
    scene.remove("gone")
    scene.add("gone", cube(2, -50))
    scene.add("new", cube(2, 12))
    for x in (-7, 3, 20):
        scene.update("tool", vertices=cube(2, x).vertices)
        scene.snapshot()
    assert [(i.body_b, i.time) for i in scene.impacts(before)] == [("new", pytest.approx(0.5))]


def test_running_out_of_work_is_an_impact_at_a_safe_time(sweep, monkeypatch):
    monkeypatch.setattr("proximity_monitor.ccd.between._BASE_WORK", 100)
    monkeypatch.setattr("proximity_monitor.ccd.between._WORK_PER_TRIANGLE", 0)
    (impact,) = sweep(sheet(9, cells=9), at(z=3), at(z=-1), sheet(9, cells=9))
    assert impact.status == pm.Status.CUT_SHORT
    assert impact.time <= 0.75


def test_bad_input_is_an_error_and_never_no_impact():
    scene = pm.Scene()
    scene.add("a", cube(1))
    scene.add("b", cube(1, 5))
    before = scene.snapshot()
    for options, cause in (
        ({"since": None}, "snapshot"),
        ({"since": pm.Scene().snapshot()}, "this scene"),
        ({"since": before, "pairs": [("a", "c")]}, "unknown body"),
        ({"since": before, "min_separation": np.nan}, "min_separation"),
        ({"since": before, "pairs": [("a", "b")], "min_separation": [-1]}, "min_separation"),
        ({"since": before, "growth": {"a": np.inf}}, "growth"),
        ({"since": before, "growth": 0.1}, "growth"),
        ({"since": before, "culling": "chromatic"}, "unknown culling"),
    ):
        with pytest.raises(pm.ProximityError, match=cause):
            scene.impacts(**options)


def test_going_in_or_out_through_a_hole_is_an_impact(sweep):
    whole = cube(20)
    cup = pm.Mesh(
        whole.vertices, whole.triangles[whole.vertices[whole.triangles, 0].min(axis=1) < 0], "solid"
    )
    assert sweep(cube(2), at(12), at(10), cup)[0].time == pytest.approx(0.5)
    assert sweep(cube(2), at(10), at(12), cup)[0].time == 0
