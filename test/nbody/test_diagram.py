"""The diagram itself, and the cover that its error bound rests on."""

import numpy as np
from scipy.spatial.distance import cdist
from support import brute_force
from support.devices import device as device
from support.shapes import box, joined, lump, moved, random_pose, rod

import proximity_monitor as pm
from proximity_monitor.compute.opencl import choose_device
from proximity_monitor.nbody.bands import with_offsets
from proximity_monitor.nbody.diagram import evaluator
from proximity_monitor.nbody.samples import TILE, tile_surfaces


def tiled(meshes):
    """The tiles, and each sample's place and radius."""
    scene = pm.Scene()
    for number, mesh in enumerate(meshes):
        scene.add(str(number), mesh)
    wanted = np.array([len(mesh.triangles) for mesh in meshes])
    tiles = tile_surfaces(scene._solver.shapes, scene._solver.bodies.poses, wanted)
    balls = tiles.balls.reshape(-1, 4, TILE).transpose(0, 2, 1).astype(float)
    middles = tiles.boxes[: len(balls)].reshape(-1, 2, 3).mean(axis=1)
    return tiles, (balls[:, :, :3] + middles[:, None]).reshape(-1, 3), balls[:, :, 3].ravel()


def test_every_point_of_a_triangle_is_in_one_of_its_balls():
    rng = np.random.default_rng(0)
    mesh = joined(lump(rng, 1), rod(0.1, 300), box(80))
    tiles, places, radii = tiled([mesh])
    assert len(mesh.triangles) < len(places) <= 2 * len(mesh.triangles) + TILE
    for triangle, corners in enumerate(brute_force.corners(mesh)):
        own = tiles.triangles.ravel() == triangle
        points = np.vstack([corners, rng.dirichlet([1, 1, 1], 20) @ corners])
        assert (cdist(points, places[own]) - radii[own]).min(axis=1).max() < 1e-7


def test_each_sample_finds_the_nearest_ball_of_another_body(device):
    rng = np.random.default_rng(1)
    tiles, places, radii = tiled([moved(lump(rng), random_pose(rng, 30)) for _ in range(4)])
    body = np.repeat(np.arange(4), np.diff(tiles.starts))
    rows, sites = np.nonzero(body[:, None] != body)
    starts = np.searchsorted(rows, np.arange(len(body) + 1))
    bands = with_offsets(tiles, np.arange(len(body)), starts, np.ascontiguousarray(sites))
    diagram = evaluator(tiles, choose_device(device))(bands)

    gaps = cdist(places, places) - radii
    gaps[body.repeat(TILE)[:, None] == body.repeat(TILE)] = np.inf
    entries = starts[:-1, None] + diagram.governors // TILE
    governors = (sites[entries] * TILE + diagram.governors % TILE).ravel()
    assert np.allclose(diagram.gaps.ravel(), gaps.min(axis=1), rtol=0, atol=1e-7)
    assert np.allclose(gaps[np.arange(len(gaps)), governors], gaps.min(axis=1), rtol=0, atol=1e-7)
    assert len(set(body[governors // TILE][: TILE * tiles.starts[1]])) > 1
