"""The three nodes, from a pose to a device and back to a simulator."""

import math
import signal
import time

import numpy as np
import pytest
from pytest import approx
from support.fast_path import block
from support.ros import START, open_lab, require_ros, write_config, xyz
from support.workbench import HAND_GAP, cube, write_urdf

require_ros()

from lifecycle_msgs.msg import Transition  # noqa: E402
from std_msgs.msg import Bool  # noqa: E402

from proximity_monitor.monitor.stamps import nanoseconds  # noqa: E402
from proximity_monitor.ros import BodyPublisher  # noqa: E402
from proximity_monitor.ros.launcher import NODES  # noqa: E402

VERTICES, CELLS = block()
PRESSED = HAND_GAP + 0.001
WRENCHES = "proximity/wrenches"
FELT = approx([0, 0.25, 0], abs=0.01)


class Console:
    def __init__(self, lab):
        self.lab, self.slide, self.streaming = lab, PRESSED, True
        self.organ = BodyPublisher(lab.node, "organ")
        self.organ.publish_mesh(VERTICES, tetrahedra=CELLS)
        self.probe = BodyPublisher(lab.node, "probe", frame_id="tracker")
        self.probe.publish_mesh(*cube(0.01))
        lab.feed = self.feed

    def feed(self):
        if self.slide is not None:
            self.pose(self.slide)
        if self.streaming:
            self.organ.publish_vertices(VERTICES)
        self.lab.send_frames({"tracker": (0.1, 0.03, 0.03)})

    def pose(self, slide):
        stamp = self.lab.now()
        self.lab.send_joints("joints", {"slide": slide, "turn": 0, "jaw": 0}, stamp)
        return stamp.nanoseconds

    def feel(self):
        """Enable the output, and wait for the whole force."""
        self.slide, self.streaming = PRESSED, True
        self.lab.publish("enable", Bool(data=True))
        self.lab.forget()
        return self.lab.hear("force", lambda message: xyz(message.wrench.force) == FELT)

    def listen_for(self, seconds):
        end = time.monotonic() + seconds
        self.lab.wait(lambda: time.monotonic() > end)

    def is_released(self):
        """Whether one zero comes, and then nothing."""
        self.lab.hear("force", lambda message: xyz(message.wrench.force) == [0, 0, 0])
        self.listen_for(0.3)
        return not self.lab.heard["force"]


@pytest.fixture(scope="module")
def console(tmp_path_factory):
    with open_lab(tmp_path_factory.mktemp("haptics")) as lab:
        output = {"robot": "arm", "topic": "force", "enable_topic": "enable", "scale": 0.5}
        # A busy machine must neither soften the force nor release it.
        output |= {"axes_frame": "master", "device_damping": 1e4, "timeout": 1.0, "ramp_time": 0.2}
        config = write_config(
            lab.folder,
            rate=20.0,
            device="cpu",
            safety={"timeout": 2.0},
            robots={
                "arm": {"urdf": write_urdf(lab.folder), "joint_topics": "joints", "timeout": 1}
            },
            tools={"probe": {"topic": "probe", "frame_timeout": 5}},
            anatomy={"organ": {"topic": "organ", "timeout": 1.0, "stop_distance": -0.003}},
            force_outputs={"hand": output},
            static_transforms={"base": {}, "master": {"rpy": [0, 0, math.pi / 2]}},
        )
        lab.listen("force", "geometry_msgs/msg/WrenchStamped")
        lab.listen("proximity/state", "proximity_monitor/msg/SafetyState", 1)
        lab.publish("enable", Bool(data=False))
        console = Console(lab)
        lab.start(config, nodes=NODES)
        lab.hear("proximity/state", lambda state: state.level != state.UNKNOWN, START)
        yield console


def test_nothing_reaches_the_device_until_it_is_enabled_and_then_the_force_ramps_in(console):
    lab = console.lab
    lab.hear(WRENCHES, lambda message: message.valid and message.wrenches[0].wrench.force.x < 0)
    console.listen_for(0.3)
    assert not lab.heard["force"]
    lab.wait(lambda: lab.publish("enable", Bool(data=True)) or len(lab.heard["force"]) > 3)
    forces = [message.wrench.force.y for message in lab.heard["force"]]
    assert forces[0] == 0 and forces[:4] == sorted(forces[:4]) and forces[1] < 0.05
    assert console.feel().header.frame_id == "master"


def test_each_pose_gets_its_own_wrench_and_force(console):
    lab = console.lab
    console.feel()
    console.slide, answered = None, 0
    for depth in 0.001 + 0.0003 * np.sin(np.arange(1, 41) / 4):
        lab.forget()
        stamp = console.pose(HAND_GAP + depth)
        message = lab.hear(
            WRENCHES, lambda m, t=stamp: nanoseconds(m.wrenches[0].closest.stamp_a) == t
        )
        felt = message.wrenches[0]
        assert felt.reliable and xyz(felt.wrench.force) == approx([-500 * depth, 0, 0], abs=0.015)
        assert felt.closest.distance == approx(-depth, abs=2e-5)
        if nanoseconds(message.pose_stamp) == stamp:
            answered += 1
            lab.hear("force", lambda m, t=stamp: nanoseconds(m.header.stamp) == t)
    # On a busy machine the last cycle may be too old to answer from, and the next then does.
    assert answered > 20


def test_a_transform_is_a_pose_too_and_the_clock_speaks_when_none_comes(console):
    lab = console.lab
    console.feel()
    console.slide = None
    lab.forget()
    lab.hear(WRENCHES, lambda m: nanoseconds(m.pose_stamp) > console.lab.now().nanoseconds - 10**9)
    lab.feed = lambda: None
    try:
        lab.hear(WRENCHES, lambda m: "arm" in m.unknown_sources and not nanoseconds(m.pose_stamp))
    finally:
        lab.feed = console.feed


def test_the_simulator_and_a_device_s_own_loop_get_theirs(console):
    lab = console.lab
    console.feel()
    lab.listen("organ/forces", "proximity_monitor/msg/BodyForces", 1)
    lab.listen("proximity/contact_models", "proximity_monitor/msg/ContactModelArray", 1)
    forces = lab.hear("organ/forces", lambda message: message.valid)
    assert np.reshape(forces.forces, (-1, 3)).sum(axis=0) == approx([0.5, 0, 0], abs=0.015)
    assert forces.revision == console.organ._revision and forces.header.frame_id == "world"
    assert VERTICES[forces.indices, 0].max() < 0.24
    models = lab.hear("proximity/contact_models", lambda message: message.valid)
    model = models.models[0]
    assert model.plane_point.x - model.point.x == approx(-0.001, abs=3e-5)
    assert xyz(model.normal) == approx([-1, 0, 0], abs=1e-3) and model.stiffness == approx(
        500, rel=0.03
    )
    assert 0 < nanoseconds(model.valid_until) - nanoseconds(models.header.stamp) <= 0.15e9


@pytest.mark.parametrize(
    "spoil",
    [
        lambda console: console.lab.publish("enable", Bool(data=False)),
        lambda console: setattr(console, "slide", math.nan),
        lambda console: setattr(console, "streaming", False),
    ],
    ids=["disabled", "poses not finite", "anatomy stops"],
)
def test_the_force_is_released(console, spoil):
    console.feel()
    spoil(console)
    assert console.is_released()


def test_a_field_node_that_is_deactivated_or_frozen_releases_the_force(console):
    def change(number):
        service, kind = "distance_field_node/change_state", "lifecycle_msgs/srv/ChangeState"
        assert console.lab.call(service, kind, transition=Transition(id=number)).success

    console.feel()
    change(Transition.TRANSITION_DEACTIVATE)
    assert console.is_released()
    change(Transition.TRANSITION_ACTIVATE)
    console.feel()
    node = console.lab.nodes.processes["distance_field_node"]
    node.send_signal(signal.SIGSTOP)
    try:
        assert console.is_released()
    finally:
        node.send_signal(signal.SIGCONT)


def test_the_field_node_gives_up_its_priority_while_distances_are_late(console):
    def says(*words):
        def found(message):
            texts = [s.message for s in message.status if s.name.endswith("field_node: priority")]
            return texts and texts[0].startswith((*words, "short slices", "unchanged"))

        return lab.hear("diagnostics", found)

    lab = console.lab
    lab.listen("diagnostics", "diagnostic_msgs/msg/DiagnosticArray")
    console.feel()
    says("real-time")
    lab.nodes.processes["nbody_node"].send_signal(signal.SIGSTOP)
    try:
        assert console.is_released()
        says("ordinary: distances are late")
    finally:
        lab.nodes.processes["nbody_node"].send_signal(signal.SIGCONT)
    console.feel()
    says("real-time")


def test_a_shutdown_releases_the_force(console):
    console.feel()
    console.lab.nodes.processes["safety_node"].terminate()
    node = console.lab.nodes.processes.pop("safety_node")
    assert console.is_released()
    assert node.wait() == 0 and "Traceback" not in console.lab.log
