"""One pair of node processes, with every kind of source, through good input and bad."""

import math
from array import array

import numpy as np
import pytest
from pytest import approx
from support.ros import (
    MEASURING,
    OUTPUTS,
    START,
    open_lab,
    proximities,
    require_ros,
    source,
    write_config,
    xyz,
)
from support.workbench import HAND_GAP, ORGAN, TRIANGLES, URDF, cube, shifted, write_urdf

require_ros()

from diagnostic_msgs.msg import DiagnosticStatus  # noqa: E402
from lifecycle_msgs.msg import Transition  # noqa: E402
from proximity_monitor.msg import BodyMesh, BodyVertices, Source  # noqa: E402
from rclpy.parameter import Parameter  # noqa: E402
from std_msgs.msg import String  # noqa: E402
from visualization_msgs.msg import Marker  # noqa: E402

from proximity_monitor.errors import ProximityError  # noqa: E402
from proximity_monitor.ros import BodyPublisher, qos  # noqa: E402

BONE_GAP = 1.0
AT_REST = {
    ("left/hand", "organ"): HAND_GAP,
    ("right/hand", "organ"): HAND_GAP - 0.05,
    ("probe", "organ"): 0.029,
    ("probe", "bone"): BONE_GAP + 0.029,
}


class Theatre:
    """Two arms, a tracked probe, a streamed organ, and a bone that is sent once."""

    def __init__(self, lab):
        self.lab = lab
        self.organ = BodyPublisher(lab.node, "organ")
        self.probe = BodyPublisher(lab.node, "probe", frame_id="tracker")
        self.probe.publish_mesh(*cube(0.002))
        self.send_bone(shifted(BONE_GAP), TRIANGLES)
        lab.publish("description", String(data=URDF), qos.DESCRIPTION)
        lab.send_frames({"left": (0, 0, 0), "right": (0.05, 0, 0)}, static=True)
        lab.feed = self.feed
        self.reset()

    def reset(self):
        self.slide, self.vertices, self.tracked = 0.0, ORGAN, True
        self.organ.publish_mesh(ORGAN, TRIANGLES)

    def send_bone(self, vertices, triangles):
        mesh = BodyMesh(
            revision=1,
            vertices=array("f", np.ravel(vertices)),
            triangles=array("I", np.ravel(triangles)),
        )
        mesh.header.frame_id = "world"
        self.lab.publish("bone/mesh", mesh, qos.MESH)

    def send_bone_vertices(self, vertices):
        message = BodyVertices(revision=1, vertices=array("f", np.ravel(vertices)))
        message.header.frame_id = "world"
        self.lab.publish("bone/vertices", message, qos.VERTICES)

    def feed(self):
        if self.slide is not None:
            self.lab.send_joints("left/arm", {"slide": self.slide, "turn": 0})
        self.lab.send_joints("left/jaw", {"jaw": 0})
        self.lab.send_joints("right/joints", {"slide": 0, "turn": 0, "jaw": 0})
        if self.tracked:
            self.lab.send_frames({"tracker": (0.17, 0.03, 0)})
        if self.vertices is not None:
            self.organ.publish_vertices(self.vertices)

    def expect(self, changes=(), condition=lambda message: True, patience=60):
        """Wait for both nodes to give the distances at rest, but for `changes`."""
        wanted = {**AT_REST, **dict(changes)}

        def matches(message):
            found = {(p.body_a, p.body_b): p.distance for p in proximities(message)}
            return (
                message.valid
                and all(found.get(pair) == approx(wanted[pair], abs=2e-7) for pair in wanted)
                and condition(message)
            )

        return self.lab.outputs(matches, patience)

    def change_state(self, transition):
        service, kind = "change_state", "lifecycle_msgs/srv/ChangeState"
        return [
            self.lab.call(f"{node}/{service}", kind, transition=Transition(id=transition)).success
            for node in MEASURING
        ]


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    with open_lab(tmp_path_factory.mktemp("theatre")) as lab:
        theatre = Theatre(lab)  # All that is latched goes out before the nodes exist.
        arm = {"timeout": 1.0, "cell": 0.0005}
        left = {"description_topic": "description", "joint_topics": ["left/arm", "left/jaw"]}
        right = {"urdf": write_urdf(lab.folder), "joint_topics": ["right/joints"]}
        config = write_config(
            lab.folder,
            rate=25,
            allowed_collisions={"left": ["right", "probe"]},
            robots={
                "left": {**arm, **left, "base_frame": "left"},
                "right": {**arm, **right, "base_frame": "right"},
            },
            tools={"probe": {"topic": "probe", "frame_timeout": 1.0, "cell": 0.0005}},
            anatomy={
                "organ": {"topic": "organ", "timeout": 1.0, "slow_distance": 0.5},
                "bone": {"topic": "bone", "timeout": 0},
            },
        )
        lab.start(config, "-p", "anatomy.organ.stiffness:=200.0")
        theatre.first = theatre.expect(patience=START)
        # Vertices are not latched, so go on until both nodes are known to hear the bone's.
        lab.feed = lambda: (theatre.feed(), theatre.send_bone_vertices(shifted(2)))
        theatre.expect({("probe", "bone"): 2.029})
        lab.feed = theatre.feed
        theatre.send_bone_vertices(shifted(BONE_GAP))
        yield theatre


@pytest.fixture
def theatre(started):
    started.reset()
    started.expect()
    return started


def test_latched_input_from_before_the_start_is_received(started):
    for message in started.first:
        assert message.header.frame_id == "world"
        assert [each.name for each in message.sources] == [
            "left",
            "right",
            "probe",
            "organ",
            "bone",
        ]
        assert proximities(message)[0].body_a == "probe"


def test_wrenches_that_nobody_hears_are_seldom_computed(theatre):
    lab, topic = theatre.lab, OUTPUTS[1]
    (wrenches,) = [each for each in lab.node.subscriptions if each.topic_name.endswith(topic)]
    lab.node.destroy_subscription(wrenches)
    diagnostics = lab.listen("diagnostics", "diagnostic_msgs/msg/DiagnosticArray")

    def is_idle(message):
        status = message.status[0]
        rate = next(float(each.value) for each in status.values if each.key == "cycle rate (Hz)")
        return "distance_field_node" in status.name and status.message == "running" and rate < 5.1

    lab.hear("diagnostics", is_idle)
    lab.node.destroy_subscription(diagnostics)
    lab.listen(topic, "proximity_monitor/msg/PenaltyWrenchArray", 10)
    theatre.expect()


def test_a_body_publisher_deforms_cuts_and_removes(theatre):
    theatre.vertices = shifted(0.01)
    moved = {pair: gap + 0.01 for pair, gap in AT_REST.items() if "organ" in pair}
    theatre.expect(moved)
    corner = np.array([[0.22, -1, -1], [0.22, 2, -1], [0.22, -1, 2], [1, 0, 0]])
    theatre.organ.publish_mesh(corner, tetrahedra=[[0, 1, 2, 3]])
    theatre.vertices = corner
    theatre.expect({pair: gap + 0.01 for pair, gap in moved.items()})
    theatre.vertices = None
    theatre.organ.remove()
    for message in theatre.lab.outputs(
        lambda message: message.valid and source(message, "organ").state == Source.REMOVED
    ):
        assert {each.body_b for each in proximities(message) if each.kind == each.ANATOMY} == {
            "bone"
        }


def test_a_body_publisher_refuses_bad_input_itself(theatre):
    for send, cause in (
        (lambda: theatre.organ.publish_vertices(ORGAN[:3]), "3 vertices"),
        (lambda: theatre.organ.publish_vertices(ORGAN * math.nan), "not finite"),
        (lambda: theatre.organ.publish_mesh(ORGAN, TRIANGLES + 1), "out of range"),
        (lambda: theatre.organ.publish_mesh(ORGAN), "empty"),
        (lambda: BodyPublisher(theatre.lab.node, "organ").publish_vertices(ORGAN), "no mesh"),
    ):
        with pytest.raises(ProximityError, match=f"body on organ: .*{cause}"):
            send()


WITH_NAN = np.where(np.arange(8)[:, None] == 2, math.nan, ORGAN)


@pytest.mark.parametrize(
    ("send", "cause"),
    [
        (lambda t: t.send_bone_vertices(WITH_NAN), "row 2 of vertices is not finite"),
        (lambda t: t.send_bone_vertices(ORGAN[:5]), "wrong vertex count: 5"),
        (lambda t: t.send_bone(ORGAN, TRIANGLES + 1), "index out of range"),
        (lambda t: t.send_bone([], []), "the mesh is empty"),
    ],
    ids=["nan", "count", "index", "empty"],
)
def test_a_bad_mesh_is_named_and_the_last_good_one_stays(theatre, send, cause):
    send(theatre)
    theatre.expect(condition=lambda message: cause in source(message, "bone").refusal)
    for node in MEASURING:
        lines = [line for line in theatre.lab.log.splitlines() if node in line and cause in line]
        assert "ERROR" in lines[0] and "bone: refused" in lines[0]
    theatre.send_bone(shifted(BONE_GAP), TRIANGLES)
    theatre.expect(condition=lambda message: not source(message, "bone").refusal)


def test_a_pose_that_is_not_rigid_is_named_and_the_last_good_one_ages(theatre):
    lab = theatre.lab
    theatre.tracked = False
    lab.send_frames({"tracker": (0, 0, 0)}, rotation=(0.0, 0.0, 0.0, 2.0))
    for message in lab.outputs(lambda message: message.unknown_sources == ["probe"]):
        probe = source(message, "probe")
        assert probe.state == Source.STALE
        assert "probe: refused frame 'tracker'" in probe.refusal and "quaternion" in probe.refusal


def test_streams_that_stop_are_named_in_the_output_and_in_diagnostics(theatre):
    lab = theatre.lab
    theatre.slide = theatre.vertices = None
    for message in lab.outputs(lambda message: message.unknown_sources == ["left", "organ"]):
        assert not message.valid
        assert {(p.body_a, p.body_b) for p in proximities(message)} == {("probe", "bone")}
    listener = lab.listen("diagnostics", "diagnostic_msgs/msg/DiagnosticArray")
    heard = lab.hear("diagnostics", lambda m: m.status[0].message == "unknown: left, organ")
    lab.node.destroy_subscription(listener)
    failing = [each.name for each in heard.status if each.level == DiagnosticStatus.ERROR]
    assert [name.partition(": ")[2] for name in failing] == ["cycle", "source left", "source organ"]


def test_a_press_gives_the_overridden_stiffness_and_is_drawn(theatre):
    lab, drawn = theatre.lab, {}
    theatre.slide = HAND_GAP + 0.001
    _, message = lab.outputs(lambda m: m.valid and proximities(m)[0].distance < 0)
    pressed = message.wrenches[0]
    assert (pressed.body, pressed.reliable) == ("left/hand", True)
    assert xyz(pressed.wrench.force) == approx([-0.2, 0, 0], abs=0.04)

    def all_drawn(message):
        for marker in message.markers:
            drawn[marker.ns, marker.id] = marker
        shown = {key for key, marker in drawn.items() if marker.action == Marker.ADD}
        names = ("separation", "body/organ", "body/left/hand", "force/left/hand/organ")
        return shown >= {("closest", 2), *((name, 0) for name in names)}

    listener = lab.listen("proximity/markers", "visualization_msgs/msg/MarkerArray")
    lab.hear("proximity/markers", all_drawn)

    def points(name, number=0):
        return np.array([xyz(point) for point in drawn[name, number].points])

    assert points("body/organ") == approx(ORGAN[TRIANGLES].reshape(-1, 3), abs=1e-7)
    assert points("body/left/hand").max(axis=0) == approx([0.201, 0.005, 0.005])
    assert np.diff(points("separation"), axis=0)[0] == approx([-0.001, 0, 0], abs=6e-5)
    assert np.ptp(points("closest", 2)[:2], axis=0) == approx([0.001, 0, 0], abs=2e-5)
    tail, tip = points("force/left/hand/organ")
    assert tip[0] < tail[0]

    theatre.vertices = None
    lab.hear(
        "proximity/markers",
        lambda m: any(
            each.ns == "body/organ" and each.action == Marker.DELETE for each in m.markers
        ),
    )
    lab.node.destroy_subscription(listener)


def test_settings_are_parameters_and_a_change_that_would_do_nothing_is_refused(theatre):
    call = theatre.lab.call
    names = ["rate", "anatomy.organ.stiffness", "anatomy.bone.stop_distance"]
    answer = call("nbody_node/get_parameters", "rcl_interfaces/srv/GetParameters", names=names)
    assert [value.double_value for value in answer.values] == [25.0, 200.0, 0.005]
    change = [Parameter("rate", value=1.0).to_parameter_msg()]
    answer = call(
        "nbody_node/set_parameters", "rcl_interfaces/srv/SetParameters", parameters=change
    )
    assert not answer.results[0].successful
    assert "rate cannot change" in answer.results[0].reason


def test_the_lifecycle_goes_round_and_an_inactive_node_does_not_say_clear(theatre):
    lab = theatre.lab
    assert theatre.change_state(Transition.TRANSITION_CONFIGURE) == [False, False]
    lab.forget()
    assert theatre.change_state(Transition.TRANSITION_DEACTIVATE) == [True, True]
    for topic in OUTPUTS:
        last = lab.hear(topic, lambda message: "not active" in message.sources[0].reason)
        assert not last.valid and not proximities(last)
    assert theatre.change_state(Transition.TRANSITION_CLEANUP) == [True, True]
    assert theatre.change_state(Transition.TRANSITION_CONFIGURE) == [True, True]
    assert not any(lab.heard[topic] for topic in OUTPUTS)
    assert theatre.change_state(Transition.TRANSITION_ACTIVATE) == [True, True]
    theatre.expect()
    assert "Traceback" not in lab.log
