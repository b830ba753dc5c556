from itertools import combinations

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support.ccd_data import feature_key, read_frames
from support.devices import need
from support.shapes import MM, ball, joined, moved, random_pose, sheet

import proximity_monitor as pm
from proximity_monitor.ccd.colouring import COLOURS, colour
from proximity_monitor.compute.lanes import LANES
from proximity_monitor.geometry.tree import MAX_LEAF

ROUTES = [("boxes", "cpu")] + [(c, d) for c in ("chromatic", "voronoi") for d in ("cpu", "opencl")]


def keys(found):
    listed = list(map(feature_key, found.vertices.tolist(), found.is_edge_edge.tolist()))
    assert len(set(listed)) == len(listed)
    assert (np.diff(found.times) >= 0).all()
    return dict(zip(listed, found.times.tolist(), strict=True))


@pytest.mark.parametrize(("name", "piece"), [("cloth-funnel", 20_000), ("cloth-ball", 2_000)])
def test_the_public_frames_have_no_miss_and_no_false_alarm(name, piece):
    """The slower routes get a piece of the larger mesh, from the thick of its impacts."""
    mesh, end, truth = read_frames(name)
    found = pm.self_impacts(mesh, end)
    assert keys(found).keys() == {key for key, collides in truth.items() if collides}
    assert not found.cut_short.any()
    assert pm.self_impacts(mesh, end, first_only=True).times == found.times[:1]

    busiest = mesh.vertices[np.bincount(found.vertices.ravel()).argmax()]
    away = np.linalg.norm(mesh.vertices[mesh.triangles[:, 0]] - busiest, axis=1)
    mesh = pm.Mesh(mesh.vertices, mesh.triangles[away.argsort()[:piece]])
    expected = pm.self_impacts(mesh, end)
    assert len(expected.times) > 100
    for culling, device in ROUTES[1:]:
        found = pm.self_impacts(mesh, end, culling, need(device))
        assert np.array_equal(found.times, expected.times)
        assert np.array_equal(found.vertices, expected.vertices)
        assert not found.cut_short.any()


def every_pair_of_features(mesh, end, separation):
    """With no culling at all."""
    edges = np.unique(np.sort(mesh.triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), axis=1), axis=0)
    faces = [
        (v, *t) for v in np.unique(edges).tolist() for t in mesh.triangles.tolist() if v not in t
    ]
    crossed = [(*a, *b) for a, b in combinations(edges.tolist(), 2) if not {*a} & {*b}]
    truth = {}
    for rows, impacts in ((faces, pm.vertex_face_impacts), (crossed, pm.edge_edge_impacts)):
        rows = np.array(rows, int).reshape(-1, 4)
        times = impacts(mesh.vertices[rows], end[rows], separation)
        for hit in np.flatnonzero(np.isfinite(times)):
            truth[feature_key(rows[hit], impacts is pm.edge_edge_impacts)] = times[hit]
    return truth


@pytest.mark.parametrize("seed", range(12))
def test_culling_loses_nothing(seed):
    rng = np.random.default_rng(seed)
    mesh = joined(
        sheet(12, cells=6), sheet(9, (1, 0.5, 0.6), cells=5), ball(2, (9, 0, 0), splits=1)
    )
    mesh = moved(mesh, random_pose(rng, 1e5 * (seed % 2))) if seed > 2 else mesh
    shake = rng.normal(size=mesh.vertices.shape) * [0.35, 0.6, 1.5][seed % 3] * MM
    end = mesh.vertices + shake + rng.normal(size=3) * 0.1
    separation = 0.1 * MM * (seed % 4 == 3)
    truth = every_pair_of_features(mesh, end, separation)
    assert truth
    for culling, device in ROUTES:
        found = pm.self_impacts(mesh, end, culling, need(device), min_separation=separation)
        assert keys(found) == pytest.approx(truth, abs=1e-9)


def fans(rng, count):
    """Closed fans that fold, turn, wind twice or are wound unevenly, and their end vertices."""
    for _ in range(count):
        size = rng.integers(3, 11)
        angles = np.cumsum(rng.uniform(0.3, 1, size))
        angles *= 2 * np.pi * rng.choice([1, 1, 1, 2]) / angles[-1]
        rim = np.stack([np.cos(angles), np.sin(angles), rng.normal(size=size) * 0.05], axis=1)
        start = np.vstack([np.zeros(3), rim * rng.uniform(0.2, 1, (size, 1))])
        end = start + rng.normal(size=start.shape) * rng.choice([0.03, 0.15, 0.6])
        turn = Rotation.from_rotvec([0, 0, rng.choice([0, 0, 1.5, 3.1])])
        triangles = np.array([[0, 1 + k, 1 + (k + 1) % size] for k in range(size)])
        if rng.random() < 0.1:
            triangles[0] = triangles[0, ::-1]
        tilt = Rotation.random(random_state=rng)
        yield tilt.apply(start), tilt.apply(turn.apply(end)), triangles


@pytest.mark.parametrize("size", [1e-17, 1e-3, 1e5])
@pytest.mark.parametrize("separation", [0.0, 0.08])
def test_no_fan_is_cleared_wrongly(size, separation):
    """They are one mesh, so that fans of different counts are cleared side by side."""
    starts, ends, triangles, truth = [], [], [], {}
    for number, (start, end, own) in enumerate(fans(np.random.default_rng(3), 150)):
        base, place = sum(map(len, starts)), [10.0 * number, 0, 0]
        starts.append((start + place) * size)
        ends.append((end + place) * size)
        triangles.append(own + base)
        fan = pm.Mesh(np.vstack(starts), triangles[-1])
        truth |= every_pair_of_features(fan, np.vstack(ends), separation * size)
    mesh = pm.Mesh(np.vstack(starts), np.vstack(triangles))
    found = pm.self_impacts(mesh, np.vstack(ends), min_separation=separation * size)
    assert len(truth) > 100
    assert keys(found) == pytest.approx(truth, abs=1e-9)


@pytest.mark.parametrize("seed", range(6))
def test_a_graze_finer_than_float32_is_found(seed):
    """One sheet ends a picometre through another, and a distant ball spoils the mesh's scale."""
    rng = np.random.default_rng(seed)
    lower, upper = sheet(12, cells=4), sheet(7, (0.3, 0.2, 1), cells=3)
    start = joined(lower, upper, ball(2, (1e6, 0, 0), splits=0))
    end = start.vertices.copy()
    end[len(lower.vertices) :][: len(upper.vertices), 2] = -1e-12
    turn = Rotation.random(random_state=rng)
    mesh, end = pm.Mesh(turn.apply(start.vertices.copy()), start.triangles), turn.apply(end)
    truth = every_pair_of_features(mesh, end, 0.0)
    assert len(truth) > len(upper.vertices)
    assert keys(pm.self_impacts(mesh, end)).keys() == truth.keys()


def test_a_leaf_has_a_lane_for_each_triangle():
    assert MAX_LEAF <= LANES


def crumpled(cells):
    """A sheet that stays flat but for one corner, and its end vertices."""
    mesh = sheet(cells, cells=cells)
    corner = (mesh.vertices[:, :2] < np.quantile(mesh.vertices[:, 0], 0.15)).all(axis=1)
    shake = np.random.default_rng(0).normal(size=(2, *mesh.vertices.shape)) * 0.4 * MM
    start, end = mesh.vertices + shake * corner[:, None]
    return pm.Mesh(start, mesh.triangles), end


@pytest.mark.parametrize("first_only", [False, True])
def test_the_thread_count_changes_nothing(monkeypatch, first_only):
    mesh, end = crumpled(140)
    scene, answers = pm.Scene(), []
    scene.add("cloth", mesh)
    before = scene.snapshot()
    scene.update("cloth", vertices=end)
    for threads in ("1", "2", "5"):
        monkeypatch.setenv("PROXIMITY_MONITOR_THREADS", threads)
        found = scene.self_impacts("cloth", before, first_only=first_only)
        answers.append(
            (found.times.tolist(), found.vertices.tolist(), scene.statistics.feature_tests)
        )
    assert answers[0][0] and answers[0] == answers[1] == answers[2]


@pytest.mark.parametrize("first_only", [False, True])
def test_a_part_that_runs_out_of_work_draws_on_the_others_or_says_so(monkeypatch, first_only):
    mesh, end = crumpled(100)
    expected, whole = pm.self_impacts(mesh, end, first_only=first_only), []
    monkeypatch.setattr("proximity_monitor.ccd.self_collision._WORK_PER_TRIANGLE", 0)
    for budget in np.geomspace(1e4, 1e6, 25):
        monkeypatch.setattr("proximity_monitor.ccd.self_collision._BASE_WORK", budget)
        found = pm.self_impacts(mesh, end, first_only=first_only)
        whole.append(not found.cut_short[0])
        assert keys(found) == keys(expected) if whole[-1] else found.times[0] == 0
    assert whole[-1] and not whole[0]


def test_a_smooth_sheet_costs_tests_only_along_its_border():
    mesh, scene = moved(sheet(50, cells=50), random_pose(np.random.default_rng(0), 0)), pm.Scene()
    scene.add("cloth", mesh)
    before = scene.snapshot()
    scene.update("cloth", vertices=mesh.vertices * 1.01)
    assert not len(scene.self_impacts("cloth", before).times)
    assert scene.statistics.swept_triangle_pairs <= 3 * 200


@pytest.mark.parametrize(("culling", "device"), ROUTES)
def test_adjacent_triangles_meet(culling, device):
    """The tip of one goes through the other, with which it shares a vertex."""
    start = np.array([[0, 0, 0], [4, -2, 0], [4, 2, 0], [2, 0, 1], [0, 0, 5.0]])
    end = start - np.outer(np.arange(5) == 3, [0, 0, 4])
    found = pm.self_impacts(pm.Mesh(start, [[0, 1, 2], [0, 3, 4]]), end, culling, need(device))
    assert keys(found) == pytest.approx({feature_key([3, 0, 1, 2], False): 0.25})


@pytest.mark.parametrize(("device", "words"), [("cpu", 0), ("opencl", 2**24), ("opencl", 2**20)])
def test_the_depth_test_clears_layers_that_boxes_cannot(monkeypatch, device, words):
    monkeypatch.setattr("proximity_monitor.ccd.visibility._DEVICE_WORDS", words)
    tilted = moved(
        joined(sheet(40, cells=20), sheet(40, (0.3, 0.2, 0.8), cells=20)),
        random_pose(np.random.default_rng(1), 0),
    )
    scene = pm.Scene()
    scene.add("cloth", tilted)
    before = scene.snapshot()
    scene.update("cloth", vertices=tilted.vertices * 1.001)
    assert not len(scene.self_impacts("cloth", before, "chromatic", need(device)).times)
    assert scene.statistics.box_suspects > 1500
    assert scene.statistics.suspects < 150
    assert scene.statistics.device.startswith("OpenCL") == (device == "opencl")


@pytest.mark.parametrize("mesh", [sheet(10, cells=60), ball(10, splits=4)], ids=repr)
def test_triangles_of_one_colour_share_no_vertex(mesh):
    colours = colour(mesh.triangles.copy(), len(mesh.vertices))
    assert colours.max() < 11  # The paper needs 10 or 11.
    assert len(np.unique(mesh.triangles * COLOURS + colours[:, None])) == mesh.triangles.size


def test_a_cut_mesh_is_right_at_once_and_is_coloured_later():
    scene = pm.Scene()
    scene.add("tissue", sheet(10, cells=3))
    uncut, layers = scene.snapshot(), joined(sheet(12, cells=6), sheet(9, (1, 0.5, 1), cells=5))
    scene.update("tissue", mesh=layers)
    with pytest.raises(pm.ProximityError, match=r"'tissue'.*connectivity changed"):
        scene.self_impacts("tissue", uncut)
    before, end = scene.snapshot(), layers.vertices.copy()
    end[63, 2] = -MM
    scene.update("tissue", vertices=end)
    truth = every_pair_of_features(layers, end, 0.0)
    colours = []
    while not any(colours) and len(colours) < 10_000:
        found = scene.self_impacts("tissue", before, "chromatic", "cpu")
        assert keys(found) == pytest.approx(truth)
        colours.append(scene.statistics.colours)
    assert colours[0] == 0 and 6 <= colours[-1] <= 11


def test_a_mesh_that_shrinks_to_a_point_gives_up_on_the_safe_side(monkeypatch):
    monkeypatch.setattr("proximity_monitor.ccd.self_collision._BASE_WORK", 1e4)
    monkeypatch.setattr("proximity_monitor.ccd.self_collision._WORK_PER_TRIANGLE", 0)
    mesh = ball(10, splits=3)
    found = pm.self_impacts(mesh, 0 * mesh.vertices)
    assert found.times[0] == 0 and found.cut_short[0]


def test_bad_input_is_an_error_and_never_no_impact():
    mesh = ball(1)
    for arguments, cause in (
        ((mesh, mesh.vertices * np.nan), "end_vertices.*not finite"),
        ((mesh, mesh.vertices[1:]), "wrong vertex count"),
        ((mesh.vertices, mesh.vertices), "expected a Mesh"),
        ((mesh, mesh.vertices, "colours"), "unknown culling"),
    ):
        with pytest.raises(pm.ProximityError, match=cause):
            pm.self_impacts(*arguments)
