"""Revisions, refusals and removal."""

import sys
from contextlib import contextmanager
from itertools import permutations

import numpy as np
import pytest
import trimesh
from pytest import approx
from scipy.spatial import Delaunay
from support.workbench import HAND_GAP, ORGAN, TRIANGLES, Workbench, at, cube, gap, shifted

from proximity_monitor.geometry.material import analysis
from proximity_monitor.monitor.reports import SourceState
from proximity_monitor.volume.cells import surface_of

FINER, FINER_TRIANGLES = trimesh.remesh.subdivide(ORGAN, TRIANGLES)
NEARER = np.array([-0.01, 0, 0])
WITH_NAN = np.where(np.arange(8)[:, None] == 5, np.nan, ORGAN)


@pytest.fixture
def bench(tmp_path):
    bench = Workbench(tmp_path)
    bench.mesh(0)
    assert gap(bench.run(0)) == approx(HAND_GAP)
    return bench


@pytest.mark.parametrize("vertices_first", [False, True])
def test_a_cut_and_its_vertices_may_arrive_in_either_order(bench, vertices_first):
    steps = [
        (lambda: bench.inputs.add_mesh(
            "organ", at(0.2), at(0.1), "world", 2, FINER + NEARER, FINER_TRIANGLES), 0.01),
        (lambda: bench.vertices(0.2, FINER + 2 * NEARER, revision=2), 0.0),
    ]  # fmt: skip
    (first, moved), (second, _) = steps[::-1] if vertices_first else steps
    first()
    assert gap(bench.run(0.2)) == approx(HAND_GAP - moved)
    second()
    report = bench.run(0.2)
    assert gap(report) == approx(HAND_GAP - 0.02)
    assert report.pairs[0].stamp_b == at(0.2)
    assert not bench.refused


def test_vertices_of_another_revision_are_never_applied_nor_refresh_the_body(bench):
    bench.vertices(0.4, shifted(1), revision=7)
    assert gap(bench.run(0.4)) == approx(HAND_GAP)
    report = bench.run(0.6)
    assert report.unknown_sources == ["organ"]
    assert "wait for the mesh" in report.sources[1].reason


def test_no_order_of_arrival_pairs_vertices_with_another_revisions_mesh(tmp_path):
    """Every revision has 24 vertices, and uses its own eight. The others lie far off."""

    def vertices(revision, t):
        return np.vstack([shifted(-t / 10 if revision == k else 1) for k in (1, 2, 3)])

    def send(bench, is_mesh, revision, t):
        header = "organ", at(0.4), at(t), "world", revision, vertices(revision, t)
        if is_mesh:
            bench.inputs.add_mesh(*header, TRIANGLES + 8 * (revision - 1))
        else:
            bench.inputs.add_vertices(*header)

    events = [(False, 1, 0.05), (True, 2, 0.1), (False, 2, 0.15), (True, 3, 0.2), (False, 3, 0.25)]
    revisions = {at(0): 1, **{at(t): revision for _, revision, t in events}}
    for order in permutations(events):
        bench = Workbench(tmp_path)
        send(bench, True, 1, 0)
        for event in order:
            send(bench, *event)
            report = bench.run(0.4)
            stamp = report.pairs[0].stamp_b
            assert gap(report) == approx(HAND_GAP - (stamp - at(0)) / 1e10), order
            assert report.sources[1].revision == revisions[stamp], order
            assert report.sources[1].speed < 0.11, order
        assert (stamp, bench.refused) == (at(0.25), []), order


@pytest.mark.parametrize("order", [*permutations(("removed", "mesh", "vertices"))], ids="-".join)
def test_a_body_that_returns_is_not_lost_in_any_order(bench, order):
    inputs, now = bench.inputs, at(0.3)
    steps = {
        "removed": lambda: inputs.remove_body("organ", at(0.1)),
        "mesh": lambda: inputs.add_mesh("organ", now, at(0.2), "world", 2, ORGAN, TRIANGLES),
        "vertices": lambda: inputs.add_vertices("organ", now, at(0.25), "world", 2, shifted(-0.02)),
    }
    for done, name in enumerate(order, start=1):
        steps[name]()
        absent = bench.run(0.3).sources[1].state is SourceState.REMOVED
        assert absent == (order[:done] == ("removed",))
    assert gap(bench.run(0.3)) == approx(HAND_GAP - 0.02)


@pytest.mark.parametrize("frame_locked", [True, False])
def test_a_cut_in_every_frame_is_neither_analysed_nor_given_a_tree(tmp_path, frame_locked):
    bench = Workbench(tmp_path, organ={"frame_locked": frame_locked})
    bench.mesh(0)
    bench.run(0)
    with calls_of(analysis.analyse) as calls:
        for revision in range(2, 6):
            t = revision / 100
            bench.mesh(t, FINER, np.roll(FINER_TRIANGLES, revision, axis=0), revision=revision)
            bench.vertices(t + 0.005, FINER + NEARER, revision=revision)
            report = bench.run(t + 0.005)
            assert gap(report) == approx(HAND_GAP - 0.01)
            assert report.statistics.trees_built == 0
        assert not calls
        bench.vertices(0.1, FINER, revision=5)
        bench.run(0.1)
        assert len(calls) == 1


@contextmanager
def calls_of(function):
    calls, earlier = [], sys.getprofile()

    def note(frame, event, _):
        if event == "call" and frame.f_code is function.__code__:
            calls.append(function)

    sys.setprofile(note)
    try:
        yield calls
    finally:
        sys.setprofile(earlier)


def test_late_vertices_do_not_replace_newer_ones(bench):
    bench.vertices(0.2, shifted(-0.01))
    bench.inputs.add_vertices("organ", at(0.2), at(0.1), "world", 1, shifted(0.01))
    assert gap(bench.run(0.2)) == approx(HAND_GAP - 0.01)


def test_a_new_revision_with_the_same_triangles_moves_the_body(bench):
    bench.mesh(0.1, shifted(-0.01), revision=2)
    assert gap(bench.run(0.1)) == approx(HAND_GAP - 0.01)


def test_the_senders_array_is_not_kept(bench):
    vertices = shifted(-0.01)
    bench.vertices(0.1, vertices)
    vertices += 1
    assert gap(bench.run(0.1)) == approx(HAND_GAP - 0.01)


@pytest.mark.parametrize(
    ("update", "cause"),
    [
        (lambda b: b.vertices(0.3, WITH_NAN), "row 5 of vertices is not finite"),
        (lambda b: b.vertices(0.3, ORGAN[:7]), "wrong vertex count: 7"),
        (lambda b: b.vertices(0.3, []), "wrong vertex count: 0"),
        (lambda b: b.vertices(0.3, frame=""), "no frame_id"),
        (lambda b: b.mesh(0.3, WITH_NAN, revision=2), "not finite"),
        (lambda b: b.mesh(0.3, ORGAN, TRIANGLES + 1, revision=2), "out of range"),
        (lambda b: b.mesh(0.3, [], [], revision=2), "empty"),
        (lambda b: b.mesh(0.3, ORGAN, [], revision=2), "empty"),
        (
            lambda b: b.inputs.add_mesh(
                "organ", at(0.3), at(0.3), "f", 2, ORGAN, (), [[0, 1, 2, 8]]
            ),
            "tetrahedron 0 has an index out of range",
        ),
    ],
)
def test_a_refused_update_is_reported_at_once_and_the_last_good_data_ages(bench, update, cause):
    update(bench)
    [(name, message)] = bench.refused
    assert name == "organ" and "organ" in message and cause in message
    report = bench.run(0.4)
    assert gap(report) == approx(HAND_GAP)
    assert (report.sources[1].refusal, report.sources[1].age) == (message, 0.4)
    assert bench.run(0.6).unknown_sources == ["organ"]
    bench.mesh(0.7, revision=3)
    report = bench.run(0.7)
    assert report.valid and not report.sources[1].refusal


def test_held_vertices_of_the_wrong_count_are_refused_when_their_mesh_arrives(bench):
    bench.vertices(0.1, ORGAN, revision=2)
    bench.mesh(0.1, FINER + NEARER, FINER_TRIANGLES, revision=2)
    assert "wrong vertex count" in bench.refused[0][1]
    assert gap(bench.run(0.1)) == approx(HAND_GAP - 0.01)


def test_a_removed_body_is_known_to_be_absent_and_can_return(bench):
    bench.inputs.remove_body("organ", at(0.1))
    bench.vertices(0.11)  # Still on their way.
    report = bench.run(100)
    assert (report.valid, report.pairs, report.sources[1].state) == (True, [], SourceState.REMOVED)
    bench.vertices(101, shifted(-0.01), revision=2)
    assert bench.run(101).unknown_sources == ["organ"]
    bench.inputs.add_mesh("organ", at(101), at(100.9), "world", 2, ORGAN, TRIANGLES)
    assert gap(bench.run(101)) == approx(HAND_GAP - 0.01)


def test_a_solid_that_is_cut_wide_open_keeps_its_inside(bench):
    far_face = (ORGAN[TRIANGLES, 0] > 0.25).all(axis=1)
    bench.mesh(0.1, ORGAN, TRIANGLES[~far_face], revision=2)
    assert gap(bench.run(0.1, slide=HAND_GAP + 0.02)) == approx(-0.02, abs=1e-5)


def test_a_sheet_is_refused_where_stop_distance_is_negative(tmp_path):
    bench = Workbench(tmp_path, organ={"stop_distance": -0.003})
    bench.mesh(0, ORGAN, TRIANGLES[:1])
    assert "sheet" in bench.refused[0][1]
    assert bench.run(0).unknown_sources == ["organ"]


def test_tetrahedra_give_a_closed_outward_surface(bench):

    points = np.vstack([cube(0.1)[0], np.random.default_rng(0).uniform(-0.04, 0.04, (20, 3))])
    cells = Delaunay(points).simplices.astype(np.uint32)
    surface = trimesh.Trimesh(points, surface_of(points, np.vstack([cells, cells[:3]])))
    assert surface.is_watertight
    assert surface.volume == approx(1e-3)
    # So many vertices that four indices no longer fit in one integer.
    padded = np.vstack([np.zeros((70_000, 3)), points])
    assert np.array_equal(surface_of(padded, cells + 70_000) - 70_000, surface_of(points, cells))
    bench.inputs.add_mesh("organ", at(0.1), at(0.1), "world", 2, points, (), cells)
    assert gap(bench.run(0.1, slide=-0.01)) == approx(-0.042, abs=1e-5)
