"""Not knowing is not clear."""

import math

import pytest
import trimesh
from pytest import approx
from support.workbench import HAND_GAP, NO_TURN, ORGAN, TRIANGLES, Workbench, at, gap, shifted

from proximity_monitor.monitor.haptic import HapticCycle
from proximity_monitor.monitor.proximity import ProximityCycle
from proximity_monitor.monitor.reports import Report, SourceState

JOINTS = ["slide", "turn", "jaw"]


@pytest.fixture(params=[ProximityCycle, HapticCycle])
def bench(request, tmp_path):
    return Workbench(tmp_path, request.param, arm={"cell": 0.001})


def test_before_any_input_every_source_is_named_as_missing(bench):
    report = bench.cycle.run(at(0))
    assert (report.valid, report.unknown_sources, report.pairs) == (False, ["arm", "organ"], [])
    arm, organ = report.sources
    assert arm.state is organ.state is SourceState.MISSING
    assert arm.age == organ.age == math.inf
    assert "'slide'" in arm.reason
    assert "organ/mesh" in organ.reason


def test_a_report_of_nothing_is_not_valid():
    assert not Report(at(0), "world", [], []).valid


def test_joints_that_stop_go_stale_at_their_timeout_and_recover(bench):
    bench.mesh(0)
    bench.joints(0)
    assert gap(bench.cycle.run(at(0.1))) == approx(HAND_GAP)
    report = bench.cycle.run(at(0.1) + 1)
    assert (report.valid, report.unknown_sources, report.pairs) == (False, ["arm"], [])
    assert (report.sources[0].state, report.sources[0].stamp) == (SourceState.STALE, at(0))
    assert gap(bench.run(0.2, slide=0.1)) == approx(HAND_GAP - 0.1)


def test_stale_anatomy_gives_no_pairs_even_in_contact(bench):
    bench.mesh(0)
    assert gap(bench.run(0.5, slide=HAND_GAP + 0.001)) == approx(-0.001, abs=1e-5)
    report = bench.run(0.501, slide=HAND_GAP + 0.001)
    assert (report.unknown_sources, report.pairs) == (["organ"], [])
    assert "timeout of 0.5 s" in report.sources[1].reason


def test_one_stale_structure_does_not_hide_the_others(tmp_path):
    bench = Workbench(tmp_path, anatomy={"vessel": {"topic": "vessel", "timeout": 5}})
    bench.mesh(0)
    bench.mesh(0, shifted(0.1), name="vessel")
    report = bench.run(1)
    assert (report.valid, report.unknown_sources) == (False, ["organ"])
    assert [pair.near.body_b for pair in report.pairs] == ["vessel"]


@pytest.mark.parametrize(("stamp", "cause"), [(0, "zero"), (at(60), "future")])
def test_updates_that_have_no_age_are_refused_and_refresh_nothing(tmp_path, stamp, cause):
    bench = Workbench(tmp_path, arm={"timeout": 0.5})
    bench.frame(0, "patient", (0, 0, 0))
    bench.mesh(0, frame="patient")
    bench.joints(0)
    bench.inputs.add_joints("arm", at(0.4), stamp, JOINTS, [-1, 0, 0])
    bench.inputs.add_vertices("organ", at(0.4), stamp, "patient", 1, shifted(1))
    bench.inputs.add_transform(at(0.4), stamp, "world", "patient", (1, 0, 0), NO_TURN)
    assert [name for name, _ in bench.refused] == ["arm", "organ", "organ"]
    assert all(cause in message for _, message in bench.refused)
    assert gap(bench.cycle.run(at(0.4))) == approx(HAND_GAP)
    assert bench.cycle.run(at(0.6)).unknown_sources == ["arm", "organ"]


@pytest.mark.parametrize(("stamp", "cause"), [(0, "zero"), (at(60), "future")])
def test_a_mesh_with_no_age_is_unknown_but_serves_later_vertices(tmp_path, stamp, cause):
    bench = Workbench(tmp_path)
    bench.inputs.add_mesh("organ", at(0), stamp, "world", 1, ORGAN, TRIANGLES)
    report = bench.run(0)
    assert report.unknown_sources == ["organ"]
    assert cause in report.sources[1].reason
    bench.vertices(0.1)
    assert gap(bench.run(0.1)) == approx(HAND_GAP)


def test_files_static_streams_and_static_frames_never_age(tmp_path):
    trimesh.Trimesh(1000 * shifted(0.1), TRIANGLES).export(tmp_path / "bone.stl")
    bone = {"file": "bone.stl", "units": "mm"}
    bench = Workbench(tmp_path, organ={"timeout": 0}, anatomy={"bone": bone})
    bench.inputs.add_transform(at(0), None, "world", "patient", (0, 0, 0), NO_TURN)
    bench.inputs.add_mesh("organ", at(0), 0, "patient", 1, ORGAN, TRIANGLES)
    report = bench.run(1e6)
    assert report.valid
    assert [pair.near.distance for pair in report.pairs] == approx([HAND_GAP, HAND_GAP + 0.1])
    assert [pair.drift for pair in report.pairs] == [0, 0]


def test_when_the_clock_jumps_back_nothing_from_before_is_trusted(bench):
    bench.mesh(10)
    assert bench.run(10).valid
    for t in (0, 10):  # Not even when the clock reaches those stamps again.
        assert bench.cycle.run(at(t)).unknown_sources == ["arm", "organ"]
    bench.vertices(10.1, shifted(0.01))
    report = bench.run(10.1)
    assert gap(report) == approx(HAND_GAP + 0.01)
    assert report.pairs[0].velocity_b == [0, 0, 0]
