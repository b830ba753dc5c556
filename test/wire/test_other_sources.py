"""Bodies that arrive as clouds, shapes and MoveIt's collision objects."""

import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import trimesh
from support import other_messages as make
from support.workbench import HAND_GAP, ORGAN, TRIANGLES, Workbench, at, cube, gap, shifted

from proximity_monitor.replay.typestore import header, message_type
from proximity_monitor.wire.incoming import routes

ADD, REMOVE, APPEND, MOVE = (bytes([number]) for number in range(4))
BOX, SPHERE, CYLINDER, CONE, PRISM = range(1, 6)


def bench_with(folder, **more):
    bench = Workbench(folder, **more)
    listeners = [route for route in routes(bench.inputs) if route.topic == "in"]
    bench.send = lambda t, message: [route.deliver(message, at(t)) for route in listeners]
    return bench


def organ(folder, **keys):
    return bench_with(folder, organ={"topic": None, **keys})


def cloud(t, points, **layout):
    return make.cloud(message_type, header(at(t), "world"), points, **layout)


@pytest.fixture
def clouded(tmp_path):
    """Its file is somewhere else, where it must never be measured."""
    trimesh.Trimesh(shifted(1), TRIANGLES, process=False).export(tmp_path / "organ.off")
    return lambda **keys: organ(tmp_path, file="organ.off", units="m", cloud_topic="in", **keys)


@pytest.mark.parametrize("layout", [{}, {"dtype": ">f8"}, {"rows": 2, "padding": 5}])
def test_a_cloud_moves_the_vertices_of_a_file(clouded, layout):
    bench = clouded(cloud_units="mm")
    assert bench.run(0).sources[1].reason == "no cloud has arrived on in"
    bench.send(0.1, cloud(0.1, ORGAN * 1000, **layout))
    report = bench.run(0.1)
    assert gap(report) == pytest.approx(HAND_GAP)
    assert report.pairs[0].closing_speed == 0
    bench.send(0.2, cloud(0.2, shifted(-0.001) * 1000, **layout))
    report = bench.run(0.2)
    assert gap(report) == pytest.approx(HAND_GAP - 0.001)
    assert report.pairs[0].closing_speed == pytest.approx(0.01)
    assert bench.run(0.8).unknown_sources == ["organ"]


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (cloud(0, ORGAN[:7]), "7 arrived, but the file has 8"),
        (cloud(0, ORGAN * 1000), "1e+03 times as long"),
        (cloud(0, ORGAN * [1, 1, math.nan]), "not finite"),
        (replace(cloud(0, ORGAN), width=2**32 - 1, height=2**32 - 1), "too few"),
        (replace(cloud(0, ORGAN), height=2, width=4, row_step=0), "too few"),
        (replace(cloud(0, ORGAN), width=2**32 - 1, point_step=0), "past its point_step"),
        (replace(cloud(0, ORGAN), point_step=14), "past its point_step"),
        (replace(cloud(0, ORGAN), fields=[]), "no field 'x'"),
        (replace(cloud(0, ORGAN), width=0), "empty"),
        (replace(cloud(0, ORGAN), header=header(at(0))), "no frame_id"),
        (replace(cloud(0, ORGAN), header=header(0, "world")), "stamp is zero"),
    ],
    ids=range(11),
)
def test_a_bad_cloud_is_refused(clouded, message, cause):
    bench = clouded()
    bench.send(0, message)
    assert cause in bench.refused[0][1]
    assert bench.run(0).unknown_sources == ["organ"]


def test_a_cloud_in_another_order_is_refused(tmp_path):
    ball = trimesh.creation.icosphere(3, radius=0.05)
    ball.export(tmp_path / "ball.off")
    bench = organ(tmp_path, file="ball.off", units="m", cloud_topic="in")
    bench.send(0, cloud(0, ball.vertices * (2, 1, 0.5)))
    assert not bench.refused
    bench.send(1, cloud(1, np.random.default_rng(0).permutation(ball.vertices)))
    assert "not in the file's order" in bench.refused[0][1]


def test_a_shape_as_a_structure(tmp_path):
    bench = organ(tmp_path, shape_topic="in", units="mm", frame="base")
    assert bench.run(0).sources[1].reason == "no mesh has arrived on in"
    for t, x in ((1, 0), (2, -0.1)):
        bench.send(t, make.shape(message_type, shifted(x) * 1000, TRIANGLES))
        assert gap(bench.run(t + 0.9)) == pytest.approx(HAND_GAP + x)
    bench.send(3, make.shape(message_type, ORGAN, TRIANGLES + 1))
    bench.send(3, make.shape(message_type, ORGAN, []))
    assert ["out of range" in bench.refused[0][1], "empty" in bench.refused[1][1]] == [True] * 2


def test_a_shape_as_an_attached_tool(tmp_path):
    bench = bench_with(tmp_path, tools={"pin": {"shape_topic": "in", "attached_to": "arm/hand"}})
    bench.mesh(0)
    bench.send(0, make.shape(message_type, *cube(0.01, (0.1, 0, 0))))
    assert gap(bench.run(0, slide=0.01)) == pytest.approx(0.085)


def pose(x=0.0, **more):
    return make.pose(message_type, (x, 0, 0), **more)


def edit(operation, *primitives, name="organ", frame="world", **fields):
    empty = {key: [] for key in ("primitive_poses", "meshes", "mesh_poses", "planes")}
    return SimpleNamespace(
        header=header(0, frame),
        id=name,
        operation=operation,
        primitives=[SimpleNamespace(type=kind, dimensions=sizes) for kind, *sizes in primitives],
        **{"pose": pose(), **empty, **fields},
    )


CUBE = BOX, 0.1, 0.1, 0.1
Z_TO_X, Z_TO_MINUS_X = (0, math.pi / 2, 0), (0, -math.pi / 2, 0)


@pytest.mark.parametrize(
    ("primitive", "rpy", "exact"),
    [
        ((BOX, 0.3, 0.2, 0.1), Z_TO_X, HAND_GAP),
        ((SPHERE, 0.05), (0.1, 0.2, 0.3), HAND_GAP),
        ((CYLINDER, 0.3, 0.05), (0, 0, 0.02), HAND_GAP),
        ((CYLINDER, 0.1, 0.2), Z_TO_X, HAND_GAP),
        ((CONE, 0.1, 0.2), Z_TO_MINUS_X, HAND_GAP),
        # From the hand's edge, at x = 0.055 and z = 0.005, to the rim of the base.
        ((CONE, 0.1, 0.05), (0, 0, 0), math.hypot(HAND_GAP, 0.045)),
    ],
)
def test_primitives_are_never_farther_than_the_true_shape(tmp_path, primitive, rpy, exact):
    bench = organ(tmp_path, object_topic="in")
    bench.send(0, edit(ADD, primitive, pose=pose(0.2), primitive_poses=[pose(0.05, rpy=rpy)]))
    assert exact - 3e-4 < gap(bench.run(9)) <= exact + 1e-12


def test_each_edit_applies_to_the_last_state(tmp_path):
    bench = organ(tmp_path, object_topic="in", object_id="table")
    mesh = make.shape(message_type, *cube(0.02))
    steps = [
        # A lone shape's pose becomes the object's, so a MOVE replaces it.
        (edit(ADD, CUBE, primitive_poses=[pose(0.25)]), 0.2),
        (edit(MOVE, pose=pose(0.35)), 0.3),
        (edit(APPEND, meshes=[mesh], pose=pose(0.1), mesh_poses=[pose(0.05)]), 0.14),
        (edit(MOVE, pose=pose(0.36)), 0.15),
        (edit(MOVE, pose=pose(0.1), primitive_poses=[pose(0.1)], mesh_poses=[pose(0.5)]), 0.15),
        (edit(ADD, CUBE, CUBE, pose=pose(0.4), primitive_poses=[pose(0.01)]), 0.35),
    ]
    for t, (message, face) in enumerate(steps):
        message.id = "table"
        bench.send(t, message)
        bench.send(t, edit(REMOVE, name="another"))
        assert gap(bench.run(t)) == pytest.approx(face - 0.055), t
    bench.send(9, edit(REMOVE, name=""))
    report = bench.run(9)
    assert report.valid and not report.pairs and not bench.refused


@pytest.mark.parametrize(("keys", "shift"), [({}, 0.0), ({"frame_locked": True}, 0.1)])
def test_an_object_stays_where_its_frame_was(tmp_path, keys, shift):
    bench = organ(tmp_path, object_topic="in", **keys)
    bench.frame(0, "camera", (0.1, 0, 0))
    bench.send(0, edit(ADD, CUBE, pose=pose(0.15), frame="camera"))
    assert gap(bench.run(0)) == pytest.approx(HAND_GAP)
    bench.frame(1, "camera", (0.2, 0, 0))
    assert gap(bench.run(1)) == pytest.approx(HAND_GAP + shift)


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (edit(APPEND, planes=[object()]), "a plane has no edge"),
        (edit(ADD, (PRISM, 1)), "type 5 is not a box"),
        (edit(ADD, (BOX, 1, 1)), "needs 3 dimensions"),
        (edit(ADD, (SPHERE, -1)), "dimension must be a finite length"),
        (edit(ADD), "no shapes"),
        (edit(ADD, CUBE, primitive_poses=[pose(), pose()]), "2 poses for 1 shapes"),
        (edit(ADD, meshes=[make.shape(message_type, ORGAN, TRIANGLES + 1)]), "out of range"),
        (edit(MOVE, pose=pose(math.nan)), "not finite"),
        (edit(MOVE, frame=""), "no frame_id"),
        (edit(APPEND, CUBE, frame="base"), "appends in frame 'base'"),
        (edit(b"\x09"), "is unknown"),
    ],
    ids=range(11),
)
def test_a_refused_edit_leaves_the_object_unknown_until_it_is_added_again(tmp_path, message, cause):
    bench, add = organ(tmp_path, object_topic="in"), edit(ADD, CUBE, pose=pose(0.25))
    bench.send(0, add)
    assert bench.run(0).valid
    bench.send(1, message)
    assert cause in bench.refused[0][1]
    assert bench.run(1).unknown_sources == ["organ"]
    bench.send(2, edit(APPEND, CUBE, pose=pose(0.5)))
    assert bench.run(2).unknown_sources == ["organ"]
    bench.send(3, add)
    assert gap(bench.run(3)) == pytest.approx(HAND_GAP)
