"""A body splits and vanishes while both nodes run, and a node that starts again catches up."""

import subprocess
import sys

import pytest
from pytest import approx
from support.ros import (
    MEASURING,
    PATIENCE,
    START,
    open_lab,
    proximities,
    require_ros,
    source,
    write_config,
)
from support.shapes import box, joined
from support.workbench import HAND_GAP, ORGAN, TRIANGLES, write_urdf

require_ros()

from proximity_monitor.msg import Source, Structure, StructureArray  # noqa: E402

from proximity_monitor.ros import BodyPublisher, qos  # noqa: E402
from proximity_monitor.ros.notices import Notices  # noqa: E402

KEYS = "{timeout: 0, stop_distance: 0.002, self_proximity: 0.003}"
PIECE = joined(box(20, (110, 0, 0)), box(10, (127, 1, 2)))
PIECE_GAP = 0.045


def add(lab, name="piece", topic="piece", settings=KEYS):
    kind = "proximity_monitor/srv/AddStructure"
    return lab.call(
        "proximity/add_structure", kind, START, name=name, topic=topic, settings=settings
    )


def expect(lab, patience=PATIENCE, **gaps):
    def matches(message):
        found = {p.body_b: p.distance for p in proximities(message)}
        return message.valid and found == approx(gaps, abs=1e-7)

    return lab.outputs(matches, patience)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with open_lab(tmp_path_factory.mktemp("breaking")) as lab:
        arm = {"urdf": write_urdf(lab.folder), "joint_topics": ["joints"], "timeout": 30.0}
        lab.config = write_config(
            lab.folder,
            rate=20,
            static_transforms={"base": {}},
            robots={"arm": {**arm, "cell": 0.001, "max_speed": 0}},
            anatomy={"organ": {"topic": "organ", "timeout": 0}},
        )
        lab.organ, lab.piece = BodyPublisher(lab.node, "organ"), BodyPublisher(lab.node, "piece")
        lab.organ.publish_mesh(ORGAN, TRIANGLES)
        lab.feed = lambda: lab.send_joints("joints", {"slide": 0, "turn": 0, "jaw": 0})
        lab.start(lab.config)
        expect(lab, START, organ=HAND_GAP)
        assert add(lab).success
        lab.first = lab.outputs(lambda message: message.unknown_sources == ["piece"])
        lab.piece.publish_mesh(PIECE.vertices, PIECE.triangles)
        yield lab


def test_one_call_reaches_both_nodes_with_its_thresholds(lab):
    assert not any(message.valid for message in lab.first)
    for message in expect(lab, organ=HAND_GAP, piece=PIECE_GAP):
        assert [each.stop_distance for each in proximities(message)] == [0.002, 0.005]


def test_its_self_proximity_reaches_a_late_listener(lab):
    pairs, _ = expect(lab, organ=HAND_GAP, piece=PIECE_GAP)
    lab.listen("proximity/self", "proximity_monitor/msg/SelfProximityArray")
    [found] = lab.hear("proximity/self", lambda message: message.valid).structures
    assert (found.body, found.revision) == ("piece", source(pairs, "piece").revision)
    assert min(found.distances) == approx(0.002, abs=1e-7)


def test_refusals_say_why_and_a_repeated_call_succeeds(lab):
    for fields, cause in (
        ({"settings": "timeout: 0"}, "exists, with another stop_distance"),
        ({"name": "other", "topic": "other", "settings": "gaurd: no"}, "did you mean 'guard'"),
        ({"name": "other", "topic": "a b"}, "anatomy.other.topic"),
        ({"name": "other", "topic": "x" * 300}, "anatomy.other.topic"),
    ):
        answer = add(lab, **fields)
        assert not answer.success and cause in answer.message
    assert add(lab).success
    expect(lab, organ=HAND_GAP, piece=PIECE_GAP)


@pytest.mark.parametrize("name", MEASURING)
def test_a_node_that_starts_again_learns_it_from_the_other(lab, name):
    lab.restart(name)
    for message in lab.outputs():
        assert proximities(message)[0].distance == approx(PIECE_GAP, abs=1e-7)


def test_a_list_from_another_host_is_taken_in(lab):
    entry = Structure(name="far", topic="far", settings="timeout: 0")
    lab.publish("proximity/structures", StructureArray(structures=[entry]), qos.STRUCTURES_OUT)
    lab.outputs(lambda message: message.unknown_sources == ["far"])
    lab.far = BodyPublisher(lab.node, "far")
    lab.far.remove()
    expect(lab, organ=HAND_GAP, piece=PIECE_GAP)


def test_a_notice_does_not_outlive_its_writer(tmp_path, monkeypatch):
    monkeypatch.setenv("PROXIMITY_MONITOR_CACHE", str(tmp_path))
    code = "from proximity_monitor.ros.notices import *; Notices('a').post(('dead', 't', ''))"
    subprocess.run([sys.executable, "-c", code], check=True)
    writer = Notices("a")
    writer.post(("live", "t", "a: 1\nb: 2"))
    assert (Notices("a").read(), Notices("b").read()) == ([("live", "t", "a: 1\nb: 2")], [])
    writer.withdraw()
    assert not list(tmp_path.glob("*/*"))


def test_either_kind_of_structure_vanishes(lab):
    lab.organ.remove()
    expect(lab, piece=PIECE_GAP)
    lab.piece.remove()
    for message in expect(lab):
        assert source(message, "piece").state == Source.REMOVED
    assert "Traceback" not in lab.log
