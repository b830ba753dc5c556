"""Each workload, tiny and in this process. The peers are the judges."""

import math

import numpy as np
import pytest
import trimesh

from proximity_monitor.bench import crowds, layouts, peers, solids
from proximity_monitor.bench.awkward import awkward_shapes
from proximity_monitor.bench.given import Given, Specimen
from proximity_monitor.bench.peers import CoalBody, FclBody
from proximity_monitor.bench.registry import WORKLOADS
from proximity_monitor.bench.shapes import in_ninths, organ
from proximity_monitor.bench.timing import (
    Laps,
    LeftOut,
    Row,
    both_ways_round,
    difference_between,
    race,
)
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.volume.mesh import TetMesh

ON_MESHES = "pair rigid crowd breaking folds cloth field query voronoi scaling".split()  # noqa: SIM905


def results(name, **given):
    return list(WORKLOADS[name].rows(Given(0.005, no_ros="not wanted", **given)))


def sound_rows(name, **given):
    rows = [each for each in results(name, **given) if isinstance(each, Row)]
    assert rows and len({row.workload for row in rows}) == len(rows)
    for row in rows:
        assert row.agrees and 0 < row.ratio < math.inf, row
    return rows


@pytest.mark.parametrize(
    "name", [n for n, each in WORKLOADS.items() if not (each.needs_ros or each.only_when_named)]
)
def test_the_answers_agree(name, small_case):
    sound_rows(name, case_file=small_case)


@pytest.mark.parametrize("name", ON_MESHES)
def test_on_a_mesh_that_is_inside_out_and_far_away_with_a_stray_vertex(name):
    ring = awkward_shapes(100)["torus"]
    mesh = Mesh(np.vstack([ring.vertices + 1.0, (5, 5, 5)]), ring.triangles[:, ::-1])
    for row in sound_rows(name, meshes=[Specimen("ring.stl", mesh)]):
        assert "ring.stl" in row.workload


@pytest.mark.parametrize("sign", peers.LIBIGL_SIGNS)
def test_the_field_agrees_whichever_of_libigl_s_signs_is_faster(sign, monkeypatch):
    monkeypatch.setattr(peers, "LIBIGL_SIGNS", (sign,))
    assert sound_rows("field")[0].details["libigl's sign"] == sign.lower().replace("_", " ")


def test_tetrahedra_need_a_volume_and_a_field_needs_a_closed_surface():
    vertices, corners = solids.cube(4, 0.1)
    block = Specimen("block", TetMesh(0.05 * vertices, corners).surface, corners)
    sheet = Specimen("sheet", crowds.folded_cloth(100, 0.0))
    sound_rows("tetrahedra", meshes=[block])
    for name, cause in (("tetrahedra", "only a surface"), ("field", "open")):
        (result,) = results(name, meshes=[sheet])
        assert isinstance(result, LeftOut) and cause in result.reason


def test_two_files_with_the_same_triangles_are_a_step_of_cloth():
    _, mesh, end = layouts.closing_folds(1800)
    frames = [Specimen("a", mesh), Specimen("b", Mesh(end, mesh.triangles))]
    first, _, every = sound_rows("cloth", meshes=frames)
    assert "a to b" in first.workload and every.details["impacts"] > 0


@pytest.mark.parametrize("name", ["rigid", "crowd", "procedure"])
def test_a_different_answer_is_noticed(name, small_case, monkeypatch):
    for peer in (CoalBody, FclBody):
        monkeypatch.setattr(peer, "distance", lambda *a, honest=peer.distance: honest(*a) - 1e-6)
    assert not results(name, case_file=small_case)[0].agrees


@pytest.mark.parametrize(
    ("theirs", "agrees"),
    [([1, math.inf], True), ([1, 2], False), ([1], False), ([math.nan] * 2, False)],
)
def test_what_counts_as_agreement(theirs, agrees):
    laps = [Laps(np.ones(2), [[0.0], answer]) for answer in ([1, math.inf], theirs)]
    assert Row("", 1, "", 1, difference=difference_between(*laps)).agrees is agrees


def test_contenders_that_alternate_keep_their_own_answers():
    order = []
    a, b = race(
        range(3),
        lambda n: order.append("a") or n,
        lambda n: order.append("b") or -n,
        alternate=True,
    )
    assert ("".join(order), a.answers, b.answers) == ("abbaab", [1, 2], [-1, -2])


def test_both_ways_round_each_contender_is_first_once_at_each_frame():
    order = []
    a, b = both_ways_round(
        iter(range(3)),
        lambda: lambda n: order.append("a") or n,
        lambda: lambda n: order.append("b") or -n,
    )
    assert ("".join(order), a.answers, b.answers) == ("abbaab" + "baabba", [1, 2], [-1, -2])


@pytest.mark.parametrize(("name", "mesh"), awkward_shapes(400).items())
def test_awkward_shapes_are_closed_and_can_be_set_a_gap_apart(name, mesh):
    assert trimesh.Trimesh(mesh.vertices, mesh.triangles).is_watertight
    still, moving = (FclBody(mesh.vertices, mesh.triangles) for _ in range(2))
    for pose in layouts.beside(mesh, mesh, crowds.turns(5), 0.001):
        moving.place(pose)
        assert still.distance(moving) == pytest.approx(0.001, abs=1e-7)


def test_a_mesh_in_ninths_is_the_same_surface():
    mesh = organ(100, 1)
    fine, follow = in_ninths(mesh)
    before, after = (trimesh.Trimesh(m.vertices, m.triangles, process=False) for m in (mesh, fine))
    assert after.is_volume and len(after.faces) == 9 * len(before.faces)
    assert (after.area, after.volume) == pytest.approx((before.area, before.volume))
    assert follow(2 * mesh.vertices) == pytest.approx(2 * fine.vertices)
