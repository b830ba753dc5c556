"""Trials on anatomy with holes, in parts, and scanned from one side."""

import dataclasses

import numpy as np
import pytest
import trimesh
from pytest import approx
from support.messy import curled_scan, half_shell, halves, open_tube
from support.recordings import configure, dip, put_hand, record, replay, times
from support.shapes import MM, moved, pose, random_pose, rod, sheet
from support.workbench import at

import proximity_monitor as pm
from proximity_monitor.replay.bag_writer import BagWriter
from proximity_monitor.replay.survey import Instant, Placement
from proximity_monitor.replay.verify import Verifier

ALONG_X = (0, -np.pi / 2, 0)
"""Turns z to face the hand."""
LOBES = moved(halves(), pose((250, 6, 0), (0, 0, np.pi / 2)))
"""Its seam is the plane y = 6, a millimetre beside the hand."""
VESSEL = moved(open_tube(30, 400), pose((400, 0, 0), ALONG_X))
PACES = pytest.mark.parametrize("flags", [["--verify"], ["--every-cycle"]])


def configure_with(folder, mesh, **organ):
    trimesh.Trimesh(mesh.vertices, mesh.triangles, process=False).export(
        folder / "messy.obj", digits=12
    )
    return configure(folder, organ={"file": "messy.obj", **organ})


def assert_least(run, least):
    assert run.code == 1
    assert run.organ["min_distance"] == approx(least, abs=2e-5)
    if verification := run.summary.get("verification"):
        assert verification["pairs"] and not verification["mismatches"]


@PACES
def test_a_deep_stab_beside_a_seam_fails(tmp_path, flags):
    config = configure_with(tmp_path, LOBES, stop_distance=-0.005)
    assert_least(replay(record(tmp_path / "bag", dip(-0.03)), config, *flags), -0.03)


@PACES
def test_a_brief_entry_through_a_hole_fails(tmp_path, flags):
    bag = record(tmp_path / "bag", lambda t: -0.002 if abs(t - 1.03) < 0.001 else 0.012)
    run = replay(bag, configure_with(tmp_path, VESSEL), *flags)
    assert_least(run, -0.002)
    assert len(run.rows(kind="contact")) == 1


def test_the_approach_to_a_hole_is_measured_to_its_cap(tmp_path):
    run = replay(record(tmp_path / "bag", dip(0.008)), configure_with(tmp_path, VESSEL), "--verify")
    assert (run.code, run.organ["min_distance"]) == (0, approx(0.008))


@PACES
def test_a_step_through_the_skirt_of_a_scan_has_its_whole_depth(tmp_path, flags):
    config = configure_with(
        tmp_path, sheet(100, (250, 0, 30), cells=4), kind="one_sided", stop_distance=-0.005
    )
    run = replay(record(tmp_path / "bag", dip(-0.0002, 2.06), 2.06), config, *flags)
    assert_least(run, -0.035)
    assert run.organ["time_below_stop"] == approx(0.01, abs=0.002)


@PACES
def test_a_streamed_scan_that_curls(tmp_path, flags):
    scan = moved(curled_scan(np.pi)[0], pose((200, 0, 25), ALONG_X))
    with BagWriter(tmp_path / "bag") as bag:
        bag.mesh("organ", at(0), "world", 1, scan.vertices, scan.triangles)
        for t in times(1):
            put_hand(bag, t, dip(0.005, 1)(t))
            bag.vertices("organ", at(t), "world", 1, scan.vertices - [0.007 * (t == 0.5), 0, 0])
    config = configure(tmp_path, organ={"topic": "organ", "kind": "one_sided"})
    assert_least(replay(tmp_path / "bag", config, *flags), -0.002)


def test_an_open_organ_with_no_kind_never_passes(tmp_path, capsys):
    shell = moved(half_shell(), pose((250, 0, 0)))
    with BagWriter(tmp_path / "bag") as bag:
        bag.mesh("organ", at(0), "world", 1, shell.vertices, shell.triangles)
        for t in times(0.5):
            put_hand(bag, t, 0.1)
    streamed = configure(tmp_path, organ={"topic": "organ", "timeout": 0})
    assert replay(tmp_path / "bag", streamed).code == 1
    assert "one_sided" in capsys.readouterr().out
    assert (
        replay(tmp_path / "bag", configure_with(tmp_path, shell), out=tmp_path / "other").code == 2
    )
    assert "one_sided" in capsys.readouterr().err


def test_verify_accepts_a_deepest_point_that_lies_on_the_skirt():
    scan, rng = sheet(40, kind="one_sided", cells=2), np.random.default_rng(0)
    minima = []
    for _ in range(40):
        tool = moved(rod(1.5, 30, sides=6), random_pose(rng, 22))
        bodies = [
            Placement(n, True, m, m.vertices, np.eye(4)) for n, m in (("a", tool), ("b", scan))
        ]
        minima.append((Instant(0, 1, bodies), pm.distance(tool, scan)))
    assert sum(near.distance < 0 for _, near in minima) > 10
    assert not Verifier().result(minima).mismatches


@pytest.mark.parametrize(
    ("way_out", "is_right"), [((-30, 0, 0), True), ((0, 1, 0), False), ((0, 0, 45), False)]
)
def test_verify_accepts_only_the_nearest_way_to_the_outside(way_out, is_right):
    deepest = MM * np.array([230, 5, 5])
    point = pm.Mesh([deepest], [[0, 0, 0]])
    bodies = [
        Placement(name, True, m, m.vertices, np.eye(4)) for name, m in (("a", point), ("b", LOBES))
    ]
    claimed = dataclasses.replace(
        pm.distance(point, LOBES),
        distance=-np.linalg.norm(way_out) * MM,
        point_b=deepest + MM * np.array(way_out),
    )
    assert bool(Verifier().result([(Instant(0, 1, bodies), claimed)]).mismatches) != is_right
