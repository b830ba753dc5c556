"""What is behind a curved scan but out of its shadow, against libigl and brute force."""

import igl
import numpy as np
import pytest
from support import brute_force
from support.shapes import MM, box, moved, random_pose, sheet

import proximity_monitor as pm

DEPTH = 1e-5

BENDS = {
    "bowl": lambda x, y, rng: (x, rng.uniform(5, 40) * (x * x + y * y)),
    "cliff": lambda x, y, rng: (x, rng.uniform(1, 5) * np.maximum(x, 0)),
    "waves": lambda x, y, rng: (x, 5 * MM * np.sin(150 * rng.normal(size=2) @ [x, y])),
    "noise": lambda x, y, rng: (x, 4 * MM * rng.normal(size=len(x))),
    "overhang": lambda x, y, rng: (x - 2 * np.maximum(x - 0.01, 0), 2 * np.maximum(x - 0.01, 0)),
}


def scan_of(bend, rng):
    flat = sheet(40, cells=8)
    x, y, _ = flat.vertices.T
    x, z = BENDS[bend](x, y, rng)
    return pm.Mesh(np.c_[x, y, z], flat.triangles, "one_sided")


def sampled_depth(tool, scan, rng):
    """Of the points on the tool that are nearest to the back of a triangle, off its edges."""
    points = (rng.dirichlet([0.5] * 3, 300) @ brute_force.corners(tool)).reshape(-1, 3)
    _, index, nearest = igl.point_mesh_squared_distance(
        points, scan.vertices.copy(), scan.triangles.astype(np.int64)
    )
    a, b, c = brute_force.corners(scan)[index].transpose(1, 0, 2)
    front = np.cross(b - a, c - a)
    front /= np.linalg.norm(front, axis=1, keepdims=True)
    depth = np.sum((nearest - points) * front, axis=1)
    square = np.linalg.norm(nearest - points - depth[:, None] * front, axis=1) < 1e-12
    return depth[square].max(initial=0.0)


@pytest.mark.parametrize("bend", BENDS)
def test_no_point_of_a_tool_is_deeper_than_reported(bend):
    behind = 0
    for seed in range(80):
        rng = np.random.default_rng(seed)
        scan = scan_of(bend, rng)
        tool = moved(box(rng.uniform(1, 25, 3)), random_pose(rng, 35))
        near, depth = pm.distance(tool, scan), sampled_depth(tool, scan, rng)
        assert near.status is pm.Status.EXACT
        if depth:
            behind += 1
            assert near.distance <= DEPTH - depth, seed
    assert behind > 15


@pytest.mark.parametrize("side", [-1, 1])
def test_a_bar_that_only_passes_behind_a_wall(side):
    """The wall rises at 45 degrees to x = 20. The bar is beyond that, and so are both its ends."""
    flat = sheet(40, cells=2)
    x, y, _ = flat.vertices.T
    trough = pm.Mesh(np.c_[x, y, np.abs(x)], flat.triangles, "one_sided")
    bar = box((2, 400, 2), (side * 30, 150, -10))
    assert pm.distance(bar, trough).distance == pytest.approx(-42 / 2**0.5 * MM, abs=DEPTH)


def test_in_front_of_a_spike_is_free():
    flat = sheet(200, cells=40)
    spike = np.outer(~flat.vertices.any(axis=1), [0, 0, 60 * MM])
    scan = pm.Mesh(flat.vertices + spike, flat.triangles, "one_sided")
    for turn in np.linspace(0, 2 * np.pi, 16, endpoint=False):
        tool = box(4, (15 * np.cos(turn), 15 * np.sin(turn), 70))
        apart = brute_force.surface_distance(tool, scan)
        assert pm.distance(tool, scan).distance == pytest.approx(apart, abs=DEPTH)
