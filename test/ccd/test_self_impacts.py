from itertools import combinations

import numpy as np
import pytest
from support.ccd_data import feature_key, read_frames
from support.devices import need
from support.shapes import MM, ball, joined, moved, random_pose, sheet

import proximity_monitor as pm
from proximity_monitor.ccd.colouring import COLOURS, colour

ROUTES = [("boxes", "cpu")] + [(c, d) for c in ("chromatic", "voronoi") for d in ("cpu", "opencl")]


def keys(found):
    listed = [feature_key(*each) for each in zip(found.vertices, found.is_edge_edge, strict=True)]
    assert len(set(listed)) == len(listed)
    assert (np.diff(found.times) >= 0).all()
    return dict(zip(listed, found.times, strict=True))


@pytest.mark.parametrize("name", ["cloth-funnel", "cloth-ball"])
def test_the_public_frames_have_no_miss_and_no_false_alarm(name):
    mesh, end, truth = read_frames(name)
    expected = {key for key, collides in truth.items() if collides}
    for culling, device in ROUTES:
        found = pm.self_impacts(mesh, end, culling, need(device))
        assert keys(found).keys() == expected
        assert not found.cut_short.any()
    assert pm.self_impacts(mesh, end, first_only=True).times == pytest.approx(found.times[:1])


def every_pair_of_features(mesh, end, separation):
    """With no culling at all."""
    edges = np.unique(np.sort(mesh.triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), axis=1), axis=0)
    faces = [(v, *t) for v in range(len(end)) for t in mesh.triangles.tolist() if v not in t]
    crossed = [(*a, *b) for a, b in combinations(edges.tolist(), 2) if not {*a} & {*b}]
    truth = {}
    for rows, impacts in ((faces, pm.vertex_face_impacts), (crossed, pm.edge_edge_impacts)):
        rows = np.array(rows)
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


@pytest.mark.parametrize(("culling", "device"), ROUTES)
def test_adjacent_triangles_meet(culling, device):
    """The tip of one goes through the other, with which it shares a vertex."""
    start = np.array([[0, 0, 0], [4, -2, 0], [4, 2, 0], [2, 0, 1], [0, 0, 5.0]])
    end = start - np.outer(np.arange(5) == 3, [0, 0, 4])
    found = pm.self_impacts(pm.Mesh(start, [[0, 1, 2], [0, 3, 4]]), end, culling, need(device))
    assert keys(found) == pytest.approx({feature_key([3, 0, 1, 2], False): 0.25})


@pytest.mark.parametrize("device", ["cpu", "opencl"])
def test_the_depth_test_clears_layers_that_boxes_cannot(device):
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
