"""What a haptic cycle tells a simulator and a device, and its use of tetrahedra."""

import math

import meshio
import numpy as np
import pytest
from pytest import approx
from support.fast_path import FastBench, block
from support.workbench import HAND_GAP, ORGAN, TRIANGLES, at

from proximity_monitor.volume.tissue import Tissue

VERTICES, CELLS = block()
TURNED = np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1.0]])
QUARTER_TURN = (0.0, 0.0, math.sqrt(0.5), math.sqrt(0.5))


def send_block(bench, t=0, vertices=VERTICES, cells=CELLS, revision=7):
    bench.inputs.add_mesh("organ", at(t), at(t), "world", revision, vertices, (), cells)


@pytest.fixture
def asked(monkeypatch):
    """The number of points in each query of tetrahedral depth."""
    counts, depth = [], Tissue.depth

    def counting(self, points):
        counts.append(len(points))
        return depth(self, points)

    monkeypatch.setattr(Tissue, "depth", counting)
    return counts


@pytest.mark.parametrize("frame_locked", [True, False])
@pytest.mark.parametrize(
    ("vertices", "triangles", "cells"), [(VERTICES, (), CELLS), (ORGAN, TRIANGLES, ())]
)
def test_the_tissue_feels_the_opposite_in_its_own_frame(
    tmp_path, vertices, triangles, cells, frame_locked
):
    bench = FastBench(tmp_path, organ={"frame_locked": frame_locked, "friction": 0.5})
    origin = np.array([0.3, 0.1, 0.0])
    bench.frame(0, "patient", origin, QUARTER_TURN)
    sent = (vertices - origin) @ TURNED
    bench.inputs.add_mesh("organ", at(0), at(0), "patient", 7, sent, triangles, cells)
    bench.joints(0, slide=HAND_GAP + 0.003, turn=0.19)
    report = bench.run(0.01, slide=HAND_GAP + 0.003, turn=0.2)
    found, wrench = bench.cycle.body_forces("organ", report), report.pairs[0].wrench
    assert (found.frame, found.revision, found.valid) == ("patient", 7, True)
    assert wrench.force[0] < -0.3 and wrench.force[1] < -0.1
    forces = found.forces @ TURNED.T
    assert forces.sum(axis=0) == approx(-wrench.force, abs=1e-6)
    torque = np.cross(vertices[found.indices] - wrench.point, forces).sum(axis=0)
    # A surface takes each force at its own nearest point, up to the depth from the tool's.
    assert torque == approx(-wrench.torque, abs=1e-6 if len(cells) else 0.002)
    assert len(set(found.indices)) == len(found.indices)

    report = bench.run(0.02)
    assert not len(bench.cycle.body_forces("organ", report).indices)
    lost = bench.cycle.body_forces("organ", bench.cycle.run(at(1)))
    assert (lost.valid, lost.unknown_sources, len(lost.forces)) == (False, ["arm", "organ"], 0)


def test_tetrahedra_on_a_topic_give_the_depth_through_motion_and_a_cut(tmp_path, asked):
    bench = FastBench(tmp_path)
    send_block(bench)
    forces = [bench.run(0, slide=HAND_GAP + 0.004).pairs[0].wrench.force[0]]
    bench.vertices(0.1, VERTICES + np.array([0.001, 0, 0]), revision=7)
    forces.append(bench.run(0.1, slide=HAND_GAP + 0.004).pairs[0].wrench.force[0])
    assert len(asked) == 2 and min(asked) > 0
    assert forces[0] < forces[1] < -0.5
    behind = CELLS[VERTICES[CELLS, 0].min(axis=1) > 0.21]
    send_block(bench, 0.2, cells=behind, revision=8)
    assert not bench.run(0.2, slide=HAND_GAP + 0.004).pairs[0].wrench.force.any()
    deep = bench.run(0.3, slide=HAND_GAP + 0.1 / 3 + 0.004).pairs[0].wrench.force[0]
    assert deep == approx(forces[0], rel=0.03)


def test_tetrahedra_in_a_file_give_the_depth(tmp_path, asked):
    meshio.write_points_cells(tmp_path / "block.vtk", 1e3 * VERTICES, [("tetra", CELLS)])
    bench = FastBench(tmp_path, anatomy={"block": {"file": "block.vtk", "units": "mm"}})
    assert bench.run(0, slide=HAND_GAP + 0.001).pairs[0].wrench.force[0] == approx(-0.5, rel=0.03)
    assert asked


@pytest.mark.parametrize("x", [0.29, 0.2 + 0.2 / 3])
def test_inverted_or_flat_tetrahedra_are_reported_and_the_surface_is_felt(tmp_path, x):
    bench, spoilt = FastBench(tmp_path), VERTICES.copy()
    spoilt[1 * 16 + 1 * 4 + 1, 0] = x
    send_block(bench)
    bench.run(0)
    bench.vertices(0.1, spoilt, revision=7)
    report = bench.run(0.1, slide=HAND_GAP + 0.001)
    assert "organ: refused tetrahedra" in report.sources[1].refusal and len(bench.refused) == 1
    assert report.pairs[0].wrench.force == approx([-0.5, 0, 0], abs=0.015)
    assert bench.cycle.body_forces("organ", report).forces.sum(axis=0)[0] == approx(0.5, rel=0.03)
    bench.vertices(0.2, VERTICES, revision=7)
    assert bench.run(0.2).sources[1].refusal == ""


@pytest.mark.parametrize("depth", [-0.01, -0.0025, 0.0, 0.002])
def test_the_contact_model_gives_the_force_of_nearby_poses(tmp_path, depth):
    bench = FastBench(tmp_path, organ={"margin": 0.002, "stiffness": 200, "damping": 0.5})
    bench.mesh(0)
    (model,) = bench.cycle.contact_models(bench.run(0, slide=HAND_GAP + depth))[:1]
    assert (model.body, model.robot, model.structure) == ("arm/hand", "arm", "organ")
    assert (model.law.damping, model.valid_until) == (0.5, at(0.05))
    assert model.normal == approx([-1, 0, 0], abs=1e-3)
    assert model.point == approx(model.body_point + np.array([HAND_GAP + depth, 0, 0]))
    target = max(depth, -0.002) + 0.0005
    moved = model.body_point + np.array([HAND_GAP + target, 0, 0])
    force = model.law.stiffness * model.normal @ (model.plane_point - moved) * model.normal
    bench.joints(0.1, slide=HAND_GAP + target)
    assert force == approx(bench.run(0.2, slide=HAND_GAP + target).pairs[0].wrench.force, abs=0.02)
    assert force[0] < -0.09
