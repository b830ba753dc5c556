from functools import cache

import numpy as np
import pytest
from support import brute_force
from support.devices import need
from support.shapes import MM, ball, box, joined, lump, moved, random_pose, rod, sheet, soup

import proximity_monitor as pm


def crumpled(rng):
    flat = sheet(20, cells=9)
    return pm.Mesh(flat.vertices + rng.normal(size=flat.vertices.shape) * MM, flat.triangles)


def folded(rng):
    x, y, _ = (flat := sheet(20, cells=10)).vertices.T
    return pm.Mesh(np.c_[np.abs(x), y + 0.1 * x, 0.05 * x + 1000], flat.triangles)


def mixed(rng):
    return joined(lump(rng, 2, splits=1), rod(0.1, 90), box(30, (0, 0, 16)))


def holed(rng):
    whole = lump(rng, splits=1)
    return pm.Mesh(whole.vertices, whole.triangles[3:], "solid")


def one_fan(rng):
    return pm.Mesh(rng.normal(size=(41, 3)), [[0, n, n + 1] for n in range(1, 40)], "sheet")


@cache
def mesh_and_table(family):
    mesh = family(np.random.default_rng(0))
    corners, count = brute_force.corners(mesh), len(mesh.triangles)
    shared = (mesh.triangles[:, None, :, None] == mesh.triangles[:, None]).any(axis=(2, 3))
    i, j = np.nonzero(np.triu(~shared))
    table = np.full((count, count), np.inf)
    table[i, j] = table[j, i] = brute_force.paired_distances(corners[i], corners[j])
    return mesh, table


def holding(mesh, rigid=False):
    scene = pm.Scene()
    scene.add("other", ball(1))
    scene.add("body", mesh, rigid, random_pose(np.random.default_rng(0), 100))
    return scene


@pytest.mark.parametrize("family", [crumpled, folded, mixed, holed, one_fan])
@pytest.mark.parametrize(
    ("culling", "device"), [("boxes", "cpu"), ("voronoi", "cpu"), ("voronoi", "opencl")]
)
def test_self_proximity_matches_brute_force(family, culling, device):
    mesh, table = mesh_and_table(family)
    for within, rigid in ((np.inf, False), (0.7 * MM, False), (3.3 * MM, True)):
        scene = holding(mesh, rigid)
        found = scene.self_proximity("body", within, culling, need(device))
        expected = np.where(table.min(axis=1) <= within, table.min(axis=1), np.inf)
        assert found.distances == pytest.approx(expected, abs=1e-11)
        near = np.flatnonzero(found.partners >= 0)
        assert near.tolist() == np.flatnonzero(np.isfinite(expected)).tolist()
        assert table[near, found.partners[near]] == pytest.approx(expected[near], abs=1e-11)
        assert scene.statistics.culling == culling


@pytest.mark.parametrize("family", [crumpled, mixed, holed])
def test_self_intersections_match_brute_force(family):
    mesh, table = mesh_and_table(family)
    expected = np.argwhere(np.triu(table < 1e-12))
    assert holding(mesh).intersections("body").tolist() == expected.tolist()
    assert (len(expected) > 0) == (family is not holed)


def test_self_distances_follow_the_vertices():
    layers = soup([[[0, 0, z], [1, 0, z], [0, 1, z]] for z in (0, 0.004)])
    scene = holding(layers)
    assert scene.self_distances("body", within=0.005) == pytest.approx([0.004] * 2)
    scene.update("body", vertices=2 * layers.vertices)
    assert scene.self_distances("body", within=0.005).tolist() == [np.inf] * 2


@pytest.mark.parametrize("seed", range(4))
def test_intersections_of_two_bodies_match_brute_force(seed):
    rng = np.random.default_rng(seed)
    tool, organ, placed = [lump(rng, 8), rod(1, 40)][seed % 2], lump(rng), random_pose(rng, 5)
    scene = pm.Scene()
    scene.add("tool", tool, rigid=True, pose=placed)
    scene.add("organ", organ)
    a, b = brute_force.corners(moved(tool, placed)), brute_force.corners(organ)
    near = np.argwhere(brute_force.box_gaps(a, b) == 0)
    expected = near[brute_force.paired_distances(a[near[:, 0]], b[near[:, 1]]) < 1e-12]
    assert len(expected) > 20
    assert scene.intersections("tool", "organ").tolist() == expected.tolist()
