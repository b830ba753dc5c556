"""Marched and sampled depth, against closed forms and libigl."""

import logging
import pickle

import igl
import numpy as np
import pytest
from scipy.spatial import Delaunay

import proximity_monitor as pm
from proximity_monitor.bench.solids import ball, cube
from proximity_monitor.volume.tissue import Tissue

METHODS = ["closest_feature", "closest_point"]
CORNER = np.vstack([np.zeros(3), np.eye(3)])


def cloud(count, seed=0, size=1.0):
    return np.random.default_rng(seed).uniform(-size, size, (count, 3))


def to_surface(mesh, points):
    surface = mesh.surface
    found = igl.point_mesh_squared_distance(
        points.copy(), surface.vertices.copy(), surface.triangles.astype(np.int64)
    )
    return np.sqrt(found[0])


def irregular():
    """A box filled at random, with slivers and edges of every length."""
    vertices = np.vstack([cube(1)[0], cloud(1500, size=0.999)])
    return vertices, Delaunay(vertices).simplices


@pytest.mark.parametrize("shape", [ball, cube])
def test_closest_feature_is_several_times_more_exact(shape):
    mesh = pm.TetMesh(*shape(16, 0.15))
    truth = 1 - np.linalg.norm(mesh.vertices, 2 if shape is ball else np.inf, axis=1)
    feature, point = (pm.depth_field(mesh, method).depths for method in METHODS)
    # Against the true ball, both also bear the error of its facets.
    assert 3 * np.abs(feature - truth).max() < np.abs(point - truth).max() < 0.12
    exact = to_surface(mesh, mesh.vertices)
    assert np.all(feature >= exact - 1e-12) and np.all(point >= exact - 1e-12)
    assert 6 * np.max(feature - exact) < np.max(point - exact)
    assert np.mean(feature - exact) < 1e-5


def test_closest_point_is_the_distance_to_a_boundary_node():
    mesh = pm.TetMesh(*ball(8, 0.15))
    boundary = mesh.vertices[np.unique(mesh.surface.triangles)]
    spans = np.linalg.norm(mesh.vertices[:, None] - boundary, axis=2)
    depths = pm.depth_field(mesh, "closest_point").depths
    assert np.abs(spans - depths[:, None]).min(axis=1).max() < 1e-12
    assert np.mean(depths <= spans.min(axis=1) + 1e-12) > 0.9


@pytest.mark.parametrize("method", METHODS)
def test_samples_meet_the_nodes_and_vanish_outside(method):
    mesh = pm.TetMesh(*ball(10, 0.15))
    field = pm.depth_field(mesh, method)
    assert field.depths == pytest.approx(field.sample(mesh.vertices), abs=1e-12)
    assert field.sample([[0, 0, 1.001], [5, 5, 5]]).tolist() == [0, 0]
    assert field.sample([]).shape == (0,)
    points = cloud(300, size=0.57)
    assert field.sample(points) == pytest.approx(1 - np.linalg.norm(points, axis=1), abs=0.07)


@pytest.mark.parametrize("body", [ball(12, 0.15), irregular()], ids=["ball", "irregular"])
def test_depth_and_way_out_have_no_jump(body):
    tissue = Tissue(*body)
    path = np.linspace((0.31, -0.12, 1.2), (0.05, 0.1, 0.35), 20_001)
    step = np.linalg.norm(path[1] - path[0])
    depths, ways = tissue.depth(path)
    assert depths[0] < -0.19 and depths[-1] > 0.55
    assert np.all(np.diff(depths) > 0) and np.diff(depths).max() < 1.5 * step
    assert np.linalg.norm(ways, axis=1) == pytest.approx(1)
    assert np.linalg.norm(np.diff(ways, axis=0), axis=1).max() < 0.02
    assert ways[:, 2].min() > 0.8


def test_the_way_out_turns_smoothly_under_an_edge():
    points = np.linspace((0.7, 0, 0.9), (0.9, 0, 0.7), 2001)
    ways = pm.depth_field(pm.TetMesh(*cube(1))).ways_out(points)
    assert ways[[0, 1000, -1]] == pytest.approx(
        np.array([[0, 0, 1], [0.5**0.5, 0, 0.5**0.5], [1, 0, 0]]), abs=0.1
    )
    assert np.linalg.norm(np.diff(ways, axis=0), axis=1).max() < 0.02


def test_depth_does_not_vanish_among_boundary_nodes():
    field = pm.depth_field(pm.TetMesh(*cube(1)))
    points = np.vstack([cloud(200), np.zeros(3)])  # The last is on the inner diagonal.
    assert not field.depths.any()
    assert field.sample(points) == pytest.approx(1 - np.abs(points).max(axis=1), abs=1e-12)
    lone = pm.depth_field(pm.TetMesh(CORNER, [[0, 1, 2, 3]]))
    assert lone.sample([[0.2, 0.05, 0.2]]) == pytest.approx([0.05])
    assert lone.ways_out([[0.2, 0.05, 0.2], [0.2, 0, 0.2], [0.2, -1, 0.2]])[:, 1] == pytest.approx(
        -1, abs=0.05
    )


@pytest.mark.parametrize("method", METHODS)
def test_a_lazy_march_keeps_to_the_region_and_agrees_with_a_whole_one(method):
    rest = pm.TetMesh(*ball(24, 0.15))
    for centre, share in (((0, 0.1, 0.93), 0.1), ((0.4, 0.3, 0.2), 1), ((0, 0, 0), 1)):
        lazy, whole = rest.moved(rest.vertices), rest.moved(rest.vertices)
        points, field = centre + cloud(50, size=0.05), pm.depth_field(whole, method)
        inner = np.count_nonzero(field.depths)
        assert pm.depth_field(lazy, method).sample(points) == pytest.approx(
            field.sample(points), abs=1e-9
        )
        assert whole._tissue.settled == inner
        assert 0 < lazy._tissue.settled <= share * inner


def test_points_are_located_while_the_mesh_deforms():
    vertices, tetrahedra = ball(6, 0.15)
    rest, points = pm.TetMesh(vertices, np.vstack([[0, 0, 1, 2], tetrahedra])), cloud(300)
    for amount in (0, 0.03, 0.08, 0.5, 0.45):  # Some steps refit the boxes, and some only pad them.
        moved = vertices + amount * np.sin(vertices[:, [1, 2, 0]])
        frames = np.concatenate([moved[tetrahedra], np.ones((len(tetrahedra), 4, 1))], axis=2)
        shares = np.column_stack([points, np.ones(300)]) @ np.linalg.inv(frames)
        holds = (shares >= 0).all(axis=2)
        expected = np.where(holds.any(axis=0), holds.argmax(axis=0) + 1, -1)
        assert rest.moved(moved).locate(points).tolist() == expected.tolist()
    assert rest.vertices == pytest.approx(vertices)


def test_a_cut_is_a_surface():
    vertices, tetrahedra = cube(8)
    # A slit in the plane x = 0, from the top down to z = 0: its right side gets nodes of its own.
    on_slit = (vertices[:, 0] == 0) & (vertices[:, 2] > 0)
    right = vertices[tetrahedra].mean(axis=1)[:, :1] > 0
    cut = np.where(on_slit[tetrahedra] & right, tetrahedra + len(vertices), tetrahedra)
    field = pm.depth_field(pm.TetMesh(np.vstack([vertices, vertices]), cut))
    points = [[0.1, 0, 0.5], [-0.1, 0, 0.5], [0, 0, -0.25]]
    assert pm.depth_field(pm.TetMesh(vertices, tetrahedra)).sample(points) == pytest.approx(
        [0.5, 0.5, 0.75]
    )
    assert field.sample(points) == pytest.approx([0.1, 0.1, 0.25])
    assert field.ways_out(points) == pytest.approx(np.array([[-1, 0, 0], [1, 0, 0], [0, 0, 1]]))


def test_forces_are_spread_with_their_force_and_torque():
    vertices, tetrahedra = irregular()
    tissue = Tissue(np.vstack([np.zeros(3), vertices]), tetrahedra + 1)
    points = np.vstack([cloud(50, size=1.2), [[1, 0.2, 0.3], [1, 1, 1], [1.001, 0, 0]]])
    for point, force in zip(points, cloud(53, seed=1), strict=True):
        nodes, forces = tissue.spread([point], [force])
        assert 0 < len(nodes) <= 4 and 0 not in nodes
        assert forces.sum(axis=0) == pytest.approx(force)
        assert np.cross(tissue.vertices[nodes], forces).sum(axis=0) == pytest.approx(
            np.cross(point, force)
        )
        assert np.abs(forces).max() < 2 * np.abs(force).max()
    assert tissue.spread([], [])[1].shape == (0, 3)


def test_the_way_out_is_outward_on_both_sides_of_the_surface():
    heights = np.outer([-1, 0, 1], 10.0 ** np.arange(-16, -2)).ravel()
    ways = Tissue(*cube(2)).depth(np.outer(heights, (0, 0, 1)) + np.array([0.3, 0.2, 1]))[1]
    assert ways[:, 2] == pytest.approx(1)


def test_reach_bounds_the_search_outside():
    depths, ways = Tissue(*cube(2)).depth([[0, 0, 1.05], [0, 0, 3]], reach=0.1)
    assert depths == pytest.approx([-0.05, -0.1])
    assert ways == pytest.approx(np.array([[0, 0, 1], [0, 0, 0]]))


def test_corners_in_any_order_are_not_inverted(caplog):
    vertices, tetrahedra = ball(6, 0.15)
    mesh = pm.TetMesh(vertices, np.random.default_rng(0).permuted(tetrahedra, axis=1))
    assert len(mesh.inverted) == len(mesh.flat) == 0 and not caplog.records
    corners = mesh.surface.vertices[mesh.surface.triangles]
    assert np.all(np.linalg.det(corners) > 0)
    assert pickle.loads(pickle.dumps(mesh)).locate([[0, 0, 0.3]]) == mesh.locate([[0, 0, 0.3]])


@pytest.mark.parametrize("ask", ["new", "depths", "sample", "response"])
def test_inverted_tetrahedra_are_reported(ask, caplog):
    vertices, tetrahedra = cube(4)
    rest, moved = pm.TetMesh(vertices, tetrahedra), vertices.copy()
    moved[62] = (0.7, 0.1, -0.03)  # The centre node, through its neighbours.
    before, after = (
        np.linalg.det(v[tetrahedra[:, 1:]] - v[tetrahedra[:, :1]]) for v in (vertices, moved)
    )
    expected = np.flatnonzero(before * after < 0)
    with caplog.at_level(logging.WARNING):
        mesh = pm.TetMesh(moved, tetrahedra) if ask == "new" else rest.moved(moved)
        for _ in range(2):
            if ask == "sample":
                answer = pm.depth_field(mesh).sample(moved[tetrahedra[expected]].mean(axis=1))
            elif ask == "response":
                answer = pm.tet_response(mesh, pm.TetMesh(CORNER * 0.8, [[0, 1, 2, 3]])).forces_a
            else:
                answer = pm.depth_field(mesh).depths
    assert np.isfinite(answer).all() and answer.any()
    assert mesh.inverted.tolist() == expected.tolist()
    assert caplog.text.count(f"{len(expected)} tetrahedra are inverted ({expected[0]}, ") == 1


@pytest.mark.parametrize("squeeze", [(1, 1, 0), (1, 0, 0), (0, 0, 0), (1, 1, -1), None])
def test_a_crushed_body_gives_no_nan(squeeze):
    vertices, tetrahedra = cube(4)
    moved = np.round(cloud(125), 0) if squeeze is None else vertices * squeeze
    rest = pm.TetMesh(vertices, tetrahedra)
    mesh, points = rest.moved(moved), np.vstack([cloud(50), moved])
    depths, ways = mesh._tissue.depth(points)
    response = pm.tet_response(mesh, rest.moved(vertices + 0.1))
    answers = [depths, mesh._tissue.spread(points, ways)[1], response.forces_a, response.forces_b]
    answers += [pm.depth_field(mesh, method).depths for method in METHODS]
    assert all(np.isfinite(answer).all() for answer in answers)
    assert np.linalg.norm(ways, axis=1) == pytest.approx(1)
    assert ("flat" if squeeze and 0 in squeeze else "inverted") in mesh._tissue.fault


def test_flat_tetrahedra_are_named(caplog):
    mesh = pm.TetMesh(np.vstack([CORNER, [1, 1, 0]]), [[0, 1, 2, 3], [0, 1, 2, 4], [0, 1, 3, 3]])
    assert mesh.flat.tolist() == [1, 2]
    assert "2 tetrahedra are flat (1, 2)" in caplog.text
    assert pm.depth_field(mesh).sample([[0.1, 0.2, 0.2]]) == pytest.approx([0.1])


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda _: pm.TetMesh(CORNER, []), "no tetrahedra"),
        (lambda _: pm.TetMesh(CORNER, [[0, 1, 2]]), r"shape \(k, 4\)"),
        (lambda _: pm.TetMesh(CORNER, [[0, 1, 2, 2.5]]), "integers"),
        (lambda _: pm.TetMesh(CORNER, [[0, 1, 2, 4]]), "out of range"),
        (lambda _: pm.TetMesh(CORNER, [[0, 1, 2, 2]]), "flat"),
        (lambda _: pm.TetMesh(CORNER * (1, 1, 0), [[0, 1, 2, 3]]), "flat"),
        (lambda mesh: mesh.moved(CORNER * np.nan), "not finite"),
        (lambda mesh: mesh.moved(CORNER[:3]), "3 vertices for a mesh of 4"),
        (lambda mesh: pm.depth_field(mesh, "closest"), "closest_point"),
        (lambda mesh: pm.depth_field(mesh.surface), "expected a TetMesh"),
        (lambda mesh: pm.depth_field(mesh).sample([[0, np.inf, 0]]), "not finite"),
        (lambda mesh: pm.tet_response(mesh, None), "expected a TetMesh"),
        (lambda mesh: pm.tet_response(mesh, mesh, -1), "stiffness"),
        (lambda mesh: pm.tet_response(mesh, mesh, method="edge"), "segment_in_object"),
    ],
)
def test_bad_input(call, cause):
    with pytest.raises(pm.ProximityError, match=cause):
        call(pm.TetMesh(CORNER, [[0, 1, 2, 3]]))
