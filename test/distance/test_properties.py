"""Each method against brute force, on seeded awkward input."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import brute_force
from support.shapes import ball, box, lump, moved, random_pose, rod, soup

import proximity_monitor as pm

METHODS = ("auto", "gjk_hash", "tree")


def by_every_route(a, b):
    """Each method, on rigid and on deforming bodies, whose trees differ."""
    for method in METHODS:
        for rigid in (True, False):
            scene = pm.Scene()
            scene.add("a", a, rigid=rigid)
            scene.add("b", b, rigid=rigid)
            yield scene.distances([("a", "b")], method=method)[0]


def awkward_pair(family, rng):
    a, b = rng.uniform(-0.01, 0.01, (2, 3, 3))
    gap = 10 ** rng.uniform(-9, -2)
    if family == "touching":
        b += [a[0], (a[0] + a[1]) / 2, a.mean(axis=0)][rng.integers(3)] - b[0]
    elif family == "parallel":
        a[:, 2], b[:, 2] = 0, gap * rng.integers(2)
        b[0, 2] += rng.choice([0, 1e-15, 1e-11, 1e-8])
    elif family == "parallel edges":
        b[:2] = a[:2] + gap * rng.normal(size=3) + rng.uniform(-1, 1) * (a[1] - a[0])
    elif family == "degenerate":
        for t in (a, b)[: rng.integers(1, 3)]:
            t[2] = t[0] + rng.uniform(-1, 2) * (t[1] - t[0]) + rng.choice([0, 1e-14, 1e-10])
            if rng.random() < 0.3:
                t[rng.integers(1, 3) :] = t[0]
    elif family == "tiny":
        a, b = a * 10 ** rng.uniform(-8, -3), b * 10 ** rng.uniform(-8, 0)
    turn = random_pose(rng, 0)[:3, :3] if rng.random() < 0.7 else np.eye(3)
    shift = rng.normal(size=3) * 1e4 if family == "far" else 0
    return a @ turn.T + shift, b @ turn.T + shift


def check_triangles(a, b):
    truth = brute_force.exact_triangle_distance(a, b)
    for near in by_every_route(soup(a), soup(b)):
        assert abs(near.distance - truth) <= near.error < 1e-7
        assert np.linalg.norm(near.normal) == pytest.approx(1)
    for point, triangle in ((near.point_a, a), (near.point_b, b)):
        assert brute_force.exact_triangle_distance([point] * 3, triangle) <= near.error


@pytest.mark.parametrize(
    "family", ["touching", "parallel", "parallel edges", "degenerate", "tiny", "far"]
)
def test_awkward_triangles(family):
    for seed in range(40):
        check_triangles(*awkward_pair(family, np.random.default_rng(seed)))


@settings(max_examples=100)
@given(st.lists(st.integers(-2, 2), min_size=18, max_size=18))
def test_triangles_on_a_lattice(coordinates):
    """Small whole numbers give exact ties, shared corners and collinear points."""
    check_triangles(*np.reshape(coordinates, (2, 3, 3)) / 1024)


@pytest.mark.parametrize("seed", range(20))
def test_soups_of_mixed_sizes(seed):
    rng = np.random.default_rng(seed)
    sizes = 10 ** rng.uniform(-6, -2, (2, 150, 1, 1))
    a, b = rng.uniform(0, 0.1, (2, 150, 1, 3)) + sizes * rng.normal(size=(2, 150, 3, 3))
    b[:, :, 0] += rng.choice([0.05, 0.13, 1.0])
    shift = rng.choice([0, 1000])
    a, b = soup(a + shift), soup(b + shift)
    truth = brute_force.surface_distance(a, b)
    for near in by_every_route(a, b):
        assert near.distance == pytest.approx(truth, abs=1e-10)
        ends = brute_force.corners(a)[[near.triangle_a]], brute_force.corners(b)[[near.triangle_b]]
        assert brute_force.paired_distances(*ends)[0] == pytest.approx(truth, abs=1e-10)


@pytest.mark.parametrize("seed", range(30))
def test_solids_apart_overlapping_and_nested(seed):
    rng = np.random.default_rng(seed)
    tool = [lump(rng, 8), lump(rng, 2), rod(0.5, 50), box((6, 3, 12)), ball(4)][seed % 5]
    tool, organ = moved(tool, random_pose(rng, rng.choice([3, 10, 20]))), lump(rng)
    truth = brute_force.signed_distance(tool, organ)
    for near in by_every_route(tool, organ):
        assert near.status == pm.Status.EXACT
        assert near.distance <= truth + 1e-12
        assert near.distance >= truth - (1e-12 if truth > 0 else 1e-5)


@pytest.mark.parametrize("method", METHODS)
def test_a_moving_scene_forgets_nothing_and_remembers_nothing_wrong(method):
    rng = np.random.default_rng(1)
    tool, organ = lump(rng, 4), lump(rng)
    scene = pm.Scene()
    scene.add("tool", tool, rigid=True)
    scene.add("organ", organ)
    tool_pose = organ_pose = np.eye(4)
    for _ in range(30):
        change = rng.integers(5)
        if change == 0:
            organ = lump(rng, splits=rng.integers(1, 3))
            scene.update("organ", mesh=organ)
        elif change == 1:
            organ = pm.Mesh(organ.vertices * rng.uniform(0.8, 1.25, 3), organ.triangles)
            scene.update("organ", vertices=organ.vertices)
        elif change == 2:
            scene.update("organ", pose=(organ_pose := random_pose(rng, 10)))
        elif change == 3:
            scene.update("tool", pose=(tool_pose := random_pose(rng, 25)))
        within = rng.choice([0, 0.005, np.inf])
        near = scene.distances([("tool", "organ")], within, method)[0]
        truth = brute_force.signed_distance(moved(tool, tool_pose), moved(organ, organ_pose))
        if truth > within:
            assert near.status == pm.Status.BEYOND
            assert within < near.distance <= truth + 1e-12
        else:
            assert near.distance == pytest.approx(truth, abs=1e-12 if truth > 0 else 1e-5)
