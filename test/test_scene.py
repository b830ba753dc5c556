import copy
import pickle
import subprocess
import sys

import numpy as np
import pytest
from support.shapes import MM, ball, cube, pose, sheet

import proximity_monitor as pm

PAIR = [("tool", "organ")]


@pytest.fixture
def scene():
    scene = pm.Scene()
    scene.add("organ", cube(10))
    scene.add("tool", cube(2), rigid=True, pose=pose((50, 0, 0)))
    return scene


def gap(scene, **options):
    return scene.distances(PAIR, **options)[0].distance / MM


@pytest.mark.parametrize("method", ["auto", "gjk_hash", "tree"])
def test_a_jump_of_the_surface_shows_on_the_same_update(scene, method):
    assert gap(scene, method=method) == pytest.approx(44)
    vertices = cube(10).vertices.copy()
    vertices[vertices[:, 0] > 0, 0] = 49.5 * MM
    scene.update("organ", vertices=vertices)
    assert gap(scene, method=method) == pytest.approx(-0.5, abs=0.01)


def poisoned(value):
    vertices = cube(30).vertices.copy()
    vertices[3, 1] = value
    return vertices


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("organ", {"vertices": poisoned(np.nan)}, "row 3 .* not finite"),
        ("organ", {"vertices": poisoned(np.inf), "pose": pose((9, 0, 0))}, "not finite"),
        ("organ", {"vertices": np.zeros((7, 3))}, "wrong vertex count: got 7.* 8"),
        ("organ", {"vertices": np.zeros((8, 2))}, r"shape \(n, 3\)"),
        ("organ", {"vertices": "abc"}, "numbers"),
        ("organ", {"mesh": ball(40), "vertices": np.zeros((8, 3))}, "wrong vertex count"),
        ("organ", {"mesh": "liver.stl"}, "expected a Mesh"),
        ("tool", {"vertices": cube(30).vertices}, "rigid"),
        ("tool", {"pose": np.diag([2.0, 1, 1, 1])}, "not rigid: it scales"),
        ("tool", {"pose": np.diag([-1.0, 1, 1, 1])}, "not rigid: it mirrors"),
        ("tool", {"pose": pose((9, 0, 0)).T}, "last row"),
        ("tool", {"pose": np.full((4, 4), np.nan)}, "not finite"),
        ("tool", {"pose": np.eye(3)}, r"shape \(4, 4\)"),
    ],
)
def test_a_refused_update_names_body_and_cause_and_changes_nothing(scene, name, change, cause):
    with pytest.raises(pm.ProximityError, match=f"'{name}'.*{cause}"):
        scene.update(name, **change)
    assert gap(scene) == pytest.approx(44)


@pytest.mark.parametrize(
    ("vertices", "triangles", "cause"),
    [
        (np.eye(3), [[0, 1, 3]], "out of range"),
        (np.eye(3), [[0, 1, -1]], "out of range"),
        (np.eye(3), [[0, 1, 1.5]], "whole numbers"),
        (np.eye(3), [], "empty"),
        ([], [], "empty"),
        (poisoned(np.nan), [[0, 1, 2]], "not finite"),
        (np.eye(3), np.uint32([[0, 1, 3]]), "out of range"),
        (np.eye(3), np.zeros((0, 3), np.uint32), "empty"),
        (np.zeros((0, 3)), np.uint32([[0, 0, 0]]), "empty"),
        (np.eye(3), np.uint32([0, 1, 2]), "shape"),
        (np.eye(4), np.uint32([[0, 1, 2]]), "shape"),
        (poisoned(np.nan), np.uint32([[0, 1, 2]]), "not finite"),
        (poisoned(1e300), np.uint32([[0, 1, 2]]), "beyond"),
    ],
)
def test_bad_meshes(vertices, triangles, cause):
    with pytest.raises(pm.ProximityError, match=cause):
        pm.Mesh(vertices, triangles)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"pairs": [("tool", "orgn")]}, "did you mean 'organ'"),
        ({"pairs": [("tool", "tool")]}, "itself"),
        ({"pairs": ("tool", "organ")}, "list of"),
        ({"pairs": PAIR, "method": "gjk"}, "unknown method"),
        ({"pairs": PAIR, "culling": "none"}, "unknown culling"),
        ({"pairs": PAIR, "within": np.nan}, "within"),
        ({"pairs": PAIR, "within": [1, 2]}, "within"),
    ],
)
def test_bad_queries(scene, arguments, cause):
    with pytest.raises(pm.ProximityError, match=cause):
        scene.distances(**arguments)


def test_names_are_unique_until_removed(scene):
    assert gap(scene) == pytest.approx(44)
    with pytest.raises(pm.ProximityError, match="already"):
        scene.add("organ", cube(1))
    scene.remove("organ")
    with pytest.raises(pm.ProximityError, match="unknown body"):
        gap(scene)
    scene.add("other", cube(90))
    scene.add("organ", cube(20))
    assert gap(scene) == pytest.approx(39)
    assert list(scene) == ["tool", "other", "organ"]


def test_an_unchanged_body_costs_nothing_and_a_moved_one_keeps_its_tree(scene):
    gap(scene, method="tree")
    assert scene.statistics.trees_built == 2
    scene.update("organ", vertices=cube(10).vertices)
    scene.update("tool", pose=pose((50, 0, 0)))
    assert gap(scene, method="tree") == pytest.approx(44)
    done = scene.statistics
    assert (done.reused, done.box_tests, done.triangle_tests) == (1, 0, 0)
    scene.update("tool", pose=pose((40, 0, 0)))
    scene.update("organ", vertices=cube(12).vertices)
    assert gap(scene, method="tree") == pytest.approx(33)
    assert (scene.statistics.by_tree, scene.statistics.trees_built) == (1, 0)


def test_new_connectivity_is_hashed_and_overlapping_hulls_go_to_the_tree(scene):
    scene.update("organ", mesh=ball(20))
    gap(scene)
    assert (scene.statistics.by_gjk_hash, scene.statistics.trees_built) == (1, 0)
    scene.update("organ", mesh=ball(60))
    assert gap(scene, method="gjk_hash") < 0
    assert (scene.statistics.hulls_overlapped, scene.statistics.by_tree) == (1, 1)


def test_the_scene_keeps_its_own_copies(scene):
    vertices, placed = cube(12).vertices.copy(), pose((40, 0, 0))
    scene.update("organ", vertices=vertices)
    scene.update("tool", pose=placed)
    vertices[:], placed[:] = 0, 0
    scene.distances(PAIR)[0].point_a[:] = 0
    assert scene.distances(PAIR)[0].point_a[0] == pytest.approx(39 * MM)
    assert gap(scene) == pytest.approx(33)


def test_a_stream_keeps_its_first_kind(scene):
    scene.update("organ", mesh=pm.Mesh(cube(200).vertices, cube(200).triangles[3:]))
    assert scene.kind("organ") == "solid"
    assert gap(scene) < 0
    scene.update("organ", mesh=sheet(10, kind="sheet"))
    assert scene.kind("organ") == "sheet"


def test_past_within_there_is_a_bound_but_overlap_is_always_reported(scene):
    far = scene.distances(PAIR, within=0.02)[0]
    assert far.status == pm.Status.BEYOND
    assert 0.02 < far.distance <= 0.044
    assert np.isnan(far.point_a).all()
    assert gap(scene, within=0.02, always_nearest=True) == pytest.approx(44)
    scene.update("tool", pose=np.eye(4))
    assert gap(scene, within=0) == pytest.approx(-4, abs=0.01)
    assert scene.distances([]) == []
    scene.add("far", cube(2, 90))
    found = scene.distances([("tool", "far"), *PAIR], within=0.02, drop_beyond=True)
    assert [near.body_b for near in found] == ["organ"]


def test_the_distance_function_survives_the_import_of_its_folder():
    script = "import proximity_monitor.distance.gjk, proximity_monitor as pm; print(pm.distance)"
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert printed.stdout.startswith("<function distance")


def test_a_copied_mesh_is_read_only_too():
    for mesh in (
        copy.deepcopy(cube(2, kind="cavity")),
        pickle.loads(pickle.dumps(cube(2, kind="cavity"))),
    ):
        assert mesh.kind == "cavity" and not mesh.vertices.flags.writeable


def test_a_mesh_copies_arrays_of_any_layout():
    vertices, triangles = (np.asfortranarray(a) for a in (cube(2).vertices, cube(2).triangles))
    mesh = pm.Mesh(vertices, triangles[::-1])
    vertices[:], triangles[:] = 0, 0
    assert np.array_equal(mesh.vertices, cube(2).vertices)
    assert np.array_equal(mesh.triangles, cube(2).triangles[::-1])


def test_arguments_of_the_wrong_type(scene):
    for call in (
        lambda: scene.set_field("tool", None),
        lambda: scene.wrenches(PAIR, None),
        lambda: scene.contacts("tool", "organ", closest=3),
        lambda: scene.distances(PAIR, within=10**400),
    ):
        with pytest.raises(pm.ProximityError):
            call()
