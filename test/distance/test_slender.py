"""Long slivers, which the depth search slices, and small bodies beside coarse ones."""

import numpy as np
import pytest
from support import brute_force
from support.shapes import lump, moved, random_pose, rod

import proximity_monitor as pm


def measure(tool, placed, tissue, rigid):
    scene = pm.Scene()
    scene.add("tool", tool, rigid=rigid, pose=placed)
    scene.add("tissue", tissue)
    return scene.distances([("tool", "tissue"), ("tissue", "tool")], method="tree")


@pytest.mark.parametrize("seed", range(12))
def test_a_shaft_through_tissue_has_its_depth(seed):
    rng = np.random.default_rng(seed)
    tissue, tool = lump(rng), rod(rng.choice([0.2, 1.5, 4]), rng.choice([30, 400]), sides=7)
    placed = random_pose(rng, 7)
    truth = brute_force.signed_distance(moved(tool, placed), tissue)
    assert truth < 0
    for rigid in (True, False):
        for near in measure(tool, placed, tissue, rigid):
            assert near.status is pm.Status.EXACT
            assert truth - 1e-5 <= near.distance <= truth + 1e-9
            assert np.linalg.norm(near.point_a - near.point_b) == pytest.approx(-truth, abs=2e-5)


@pytest.mark.parametrize("seed", range(8))
def test_a_fine_tool_beside_coarse_tissue(seed):
    rng = np.random.default_rng(seed)
    tissue, tool, placed = lump(rng, 60), lump(rng, 2), random_pose(rng, 150)
    truth = brute_force.signed_distance(moved(tool, placed), tissue)
    for near in measure(tool, placed, tissue, True):
        assert near.distance == pytest.approx(truth, abs=1e-9 if truth > 0 else 1e-5)
