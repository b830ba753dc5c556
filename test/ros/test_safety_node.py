"""All three nodes as real processes, through every fault that must end in UNKNOWN or STOP.

One set of processes serves the whole file, on a simulated clock that the test drives. How soon a
fault shows is then a matter of stamps, whatever else the machine is doing.
"""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support.gantry import AXES, JOG, MM, TRIANGLES, TWIST, WALL, joints_at, write_gantry
from support.messy import half_shell, open_tube
from support.ros import START, open_lab, require_ros, write_config, xyz
from support.shapes import moved, pose, sheet
from support.workbench import cube

require_ros()

from control_msgs.msg import JointJog, SpeedScalingFactor  # noqa: E402
from geometry_msgs.msg import TwistStamped  # noqa: E402
from proximity_monitor.msg import BodyMesh, BodyVertices, SafetyState  # noqa: E402
from rclpy.qos import qos_profile_sensor_data  # noqa: E402
from rclpy.time import Time  # noqa: E402
from support.theatre import (  # noqa: E402
    CLEAR,
    FAR,
    PERIOD,
    SLOW,
    SOURCES,
    STATE,
    STOP,
    TIMEOUTS,
    UNKNOWN,
    Theatre,
)

from proximity_monitor.config.reader import load_config  # noqa: E402
from proximity_monitor.monitor.stamps import nanoseconds  # noqa: E402
from proximity_monitor.ros import BodyPublisher, qos  # noqa: E402
from proximity_monitor.ros.launcher import NODES  # noqa: E402
from proximity_monitor.ros.policy import profiles  # noqa: E402

FORWARDER = Path(__file__).resolve().parents[1] / "support" / "forwarder.py"
WATCHDOG = Path(__file__).resolve().parents[2] / "examples" / "state_watchdog.py"


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("safety")
    urdf = write_gantry(folder)
    arm = {"urdf": urdf, "cell": 0.0005, "timeout": TIMEOUTS["arm"], "max_speed": 0.05}
    robots = {
        "arm": arm | {"joint_topics": ["joints"], "command": TWIST, "speed_scaling_topic": "scale"},
        "other": arm | {"joint_topics": ["other_joints"], "command": JOG},
    }
    wall = {"topic": "wall", "timeout": TIMEOUTS["wall"], "frame_timeout": TIMEOUTS["frame"]}
    hand = {"robot": "arm", "topic": "hand/force", "enable_topic": "hand/enable"}
    config = write_config(
        folder,
        rate=1 / PERIOD,
        robots=robots,
        anatomy={"wall": wall},
        safety={"timeout": TIMEOUTS["node"], "latch": True},
        force_outputs={"hand": hand},
        allowed_collisions={"arm": "other"},
    )
    with open_lab(folder) as lab:
        lab.config = config
        lab.listen("diagnostics", "diagnostic_msgs/msg/DiagnosticArray")
        theatre = Theatre(lab)
        lab.start(config, "-p", "use_sim_time:=true", "-r", "wanted:=operator", nodes=NODES)
        theatre.first = lab.hear(STATE, patience=START)
        theatre.state(CLEAR, patience=START)
        yield theatre


@pytest.fixture
def theatre(running):
    """Each test ends with its fault, and the nodes must then recover."""
    yield running
    running.reset()
    running.recover()
    assert "Traceback" not in running.lab.log


def test_it_starts_unknown_and_then_gives_each_level_with_its_budget(theatre):
    assert (theatre.first.level, theatre.first.speed_scale) == (UNKNOWN, 0)
    scales = []
    theatre.lab.node.create_subscription(
        SpeedScalingFactor, "scale", lambda m: scales.append(m.factor), qos.SPEED_SCALING
    )
    theatre.lab.listen("proximity/state", "proximity_monitor/msg/SafetyState")
    theatre.approach(12)
    state = theatre.state(SLOW, lambda s: s.distance < 12.5 * MM and s.drift < 2 * MM)
    assert "within the slow_distance" in state.reason
    assert (state.robot, state.body_a, state.body_b) == ("arm", "arm/tool", "wall")
    assert state.distance == pytest.approx(12 * MM, abs=1e-6)
    assert state.clearance == pytest.approx(state.distance - state.error - state.drift)
    assert state.speed_scale == pytest.approx((state.clearance - 0.005) / 0.015)
    assert theatre.lab.hear("proximity/state", lambda s: s.level == SLOW).robot == "arm"
    theatre.lab.wait(lambda: scales and 0.3 < scales[-1] < 0.47)


def test_constraints_and_both_filters(theatre):
    lab = theatre.lab
    lab.listen("proximity/constraints", "proximity_monitor/msg/ConstraintArray")
    lab.listen("allowed", "geometry_msgs/msg/TwistStamped")
    lab.listen("jog_allowed", "control_msgs/msg/JointJog")
    theatre.gap, twist = 1, TwistStamped()
    theatre.state(STOP)
    message = lab.hear(
        "proximity/constraints", lambda m: m.constraints and m.constraints[0].distance < 0.002
    )
    row = message.constraints[0]
    assert (row.robot, row.lower_bound, tuple(row.joint_names)) == ("arm", 0, AXES)
    assert [*row.jacobian, *xyz(row.linear)] == pytest.approx([-1, 0, 0] * 2, abs=1e-6)
    assert xyz(row.angular) == pytest.approx(np.cross(xyz(row.point), xyz(row.linear)))

    twist.twist.linear.x, twist.twist.linear.y = 0.02, 0.01
    theatre.command = "operator", twist
    sent = lab.hear("allowed", lambda m: m.twist.linear.y > 0.0099)
    assert xyz(sent.twist.linear) == pytest.approx([0, 0.01, 0], abs=1e-6)

    assert tuple(lab.hear("jog_allowed", lambda m: m.joint_names).joint_names) == AXES
    theatre.command = "jog_wanted", JointJog(joint_names=["z"], velocities=[0.01], duration=0.5)
    assert lab.hear("jog_allowed", lambda m: list(m.velocities) == [0.01]).duration == 0.5
    lab.heard["allowed"].clear()
    lab.hear("allowed", lambda m: not any(xyz(m.twist.linear)))
    theatre.command = "jog_wanted", JointJog(joint_names=["z"], displacements=[0.01])
    lab.heard["jog_allowed"].clear()
    assert not lab.hear("jog_allowed", lambda m: not any(m.velocities)).displacements
    theatre.status("command other", lambda s: "displacements" in s.message)


def test_a_sweep_through_the_stop_distance_latches(theatre):
    """In and out again before the next cycle, and at rest by then."""

    def dart():
        for step, gap in enumerate((2, FAR, FAR), start=1):
            stamp = Time(nanoseconds=theatre.time + step * 10**6)
            theatre.lab.send_joints("joints", joints_at(gap), stamp)

    theatre.between_cycles = dart
    state = theatre.state(STOP)
    assert state.latched and "passed within" in state.reason


@pytest.mark.parametrize("source", ["arm", "wall", "frame"])
def test_a_source_that_stops(theatre, source):
    theatre.off = {source}
    theatre.assert_noticed(source.replace("frame", "wall"), TIMEOUTS[source], "past the timeout")


@pytest.mark.parametrize("source", ["arm", "wall", "frame"])
def test_a_source_whose_process_fails(theatre, source):
    """A process of its own passes the source on, and is frozen, thawed and killed."""
    lab, name = theatre.lab, source.replace("frame", "wall")
    topic, kind = SOURCES[source]
    command = [sys.executable, FORWARDER, f"{lab.namespace}/{topic}", kind]
    with subprocess.Popen(command, env={**os.environ, "ROS_LOG_DIR": str(lab.folder)}) as process:
        try:
            theatre.forwarded = {source}
            for fault in (signal.SIGSTOP, signal.SIGKILL):
                since = theatre.time + 10**9 * TIMEOUTS[source] + 10**8
                theatre.state(CLEAR, lambda s, t=since: nanoseconds(s.header.stamp) > t, START)
                process.send_signal(fault)
                theatre.assert_noticed(name, TIMEOUTS[source], "past the timeout")
                process.send_signal(signal.SIGCONT)
        finally:
            process.kill()


@pytest.mark.parametrize(("seconds", "words"), [(0, "zero"), (10**6, "future")])
def test_a_stamp_that_tells_no_age(theatre, seconds, words):
    theatre.joint_stamp = lambda now: Time(seconds=seconds)
    theatre.assert_noticed("arm", TIMEOUTS["arm"], words)


def test_bad_meshes(theatre):
    lab, theatre.off = theatre.lab, {"wall"}
    header = {"stamp": lab.now().to_msg(), "frame_id": "patient"}
    mesh = BodyMesh(revision=7, vertices=WALL.ravel().tolist(), triangles=[0, 1, 99])
    vertices = BodyVertices(revision=7, vertices=[float("nan")] * 24)
    for message in (mesh, vertices):
        message.header = type(message.header)(**header)
    lab.publish("wall/mesh", mesh, qos.MESH)
    lab.publish("wall/vertices", vertices)
    theatre.assert_noticed("wall", TIMEOUTS["wall"], "refused")
    lab.node.destroy_publisher(lab._publishers.pop("wall/mesh"))
    theatre.wall.publish_mesh(WALL, TRIANGLES, stamp=lab.now())


def test_a_clock_that_stops(theatre):
    theatre.off = {"clock"}
    assert "stood still" in theatre.state(UNKNOWN, lambda s: "clock" in s.unknown_sources).reason


@pytest.mark.parametrize("seconds", [-30, 60])
def test_a_clock_that_jumps(theatre, seconds):
    theatre.off = set(SOURCES)
    theatre.time += seconds * 10**9
    jumped = theatre.time
    theatre.lab.heard[STATE].clear()
    state = theatre.lab.hear(STATE, lambda s: 0 < nanoseconds(s.header.stamp) - jumped < 10**10)
    assert state.level == UNKNOWN


@pytest.mark.parametrize("fault", [signal.SIGSTOP, signal.SIGKILL], ids=["frozen", "killed"])
@pytest.mark.parametrize("node", NODES[:2])
def test_a_measuring_node_that_fails(theatre, node, fault):
    nodes = theatre.lab.nodes
    process = nodes.processes.pop(node)
    try:
        process.send_signal(fault)
        theatre.waits_for = {STATE}
        theatre.assert_noticed(node, TIMEOUTS["node"])
    finally:
        nodes.processes[node] = process
        process.send_signal(signal.SIGCONT)
        if fault == signal.SIGKILL:
            process.wait()
            nodes.start(node)


def test_thresholds_are_checked_logged_and_followed(theatre):
    for change, words in (
        ({"anatomy__wall__stop_distance": 0.5}, "above slow_distance"),
        ({"anatomy__wall__timeout": 5.0}, "cannot change"),
    ):
        result = theatre.set(**change)
        assert not result.successful and words in result.reason
    assert "safety_node" in theatre.set("nbody_node", anatomy__wall__stop_distance=0.001).reason
    assert theatre.set(
        anatomy__wall__stop_distance=0.2, anatomy__wall__slow_distance=0.3
    ).successful
    assert theatre.state(STOP).stop_distance == 0.2
    assert "anatomy.wall.stop_distance changed from 0.005 m to 0.2 m" in theatre.lab.log
    for node in NODES:
        theatre.lab.wait(lambda n=node: theatre.get(n, "anatomy.wall.slow_distance") == 0.3)
    assert not theatre.unlatch().success
    assert theatre.set(
        anatomy__wall__stop_distance=0.005, anatomy__wall__slow_distance=0.021
    ).successful


def test_a_subscriber_notices_its_end_and_a_restart_forgets_nothing(theatre):
    lab = theatre.lab
    assert theatre.set(anatomy__wall__slow_distance=0.025).successful
    said = lab.folder / "watchdog.txt"
    arguments = ["--ros-args", "-r", f"__ns:={lab.namespace}", "-p", "use_sim_time:=true"]
    with (
        said.open("w") as output,
        subprocess.Popen(
            [sys.executable, WATCHDOG, *arguments, *lab.remappings],
            stdout=output,
            env={**os.environ, "ROS_LOG_DIR": str(lab.folder)},
        ) as watchdog,
    ):
        try:
            process = lab.nodes.processes.pop("safety_node")

            def last_word_after(fault):
                process.send_signal(signal.SIGCONT)
                theatre.waits_for = {STATE, "proximity/pairs"}
                lab.wait(lambda: said.read_text().splitlines()[-1:] > ["move"])
                process.send_signal(fault)
                return lab.wait(lambda: re.search(r"halt: .*\n\Z", said.read_text()))[0]

            # On a busy machine, it may have halted for a late state just before.
            lab.wait(lambda: last_word_after(signal.SIGSTOP) == "halt: it is silent\n")
            last_word_after(signal.SIGKILL)
        finally:
            watchdog.kill()
    process.wait()
    lab.nodes.start("safety_node")
    assert theatre.state(CLEAR, patience=START).slow_distance == 0.025
    assert theatre.get("safety_node", "anatomy.wall.slow_distance") == 0.025

    theatre.gap = 1
    theatre.state(STOP)
    theatre.gap = FAR
    theatre.state(STOP, lambda s: "latched" in s.reason)
    lab.restart("safety_node")
    theatre.state(UNKNOWN, patience=START)
    assert lab.hear(STATE, lambda s: s.level != UNKNOWN).latched


def test_diagnostics_give_rates_ages_and_latency(theatre):
    def values(status):
        return {each.key: each.value for each in status.values}

    for source in ("arm", "wall"):
        status = theatre.status(f"nbody_node: source {source}", lambda s: s.message == "fresh")
        assert 0 < float(values(status)["rate (Hz)"]) <= 60
        assert float(values(status)["age (s)"]) <= TIMEOUTS[source]
    status = theatre.status("safety_node: cycle", lambda s: values(s)["mean latency (ms)"])
    assert 0 < float(values(status)["mean latency (ms)"]) < 1e3 * sum(TIMEOUTS.values())


def test_mismatches_and_a_second_publisher_are_reported_in_words(theatre):
    assert "incompatible QoS (" not in theatre.lab.log
    node = theatre.lab.node
    strays = [
        node.create_publisher(BodyVertices, "wall/vertices", qos_profile_sensor_data),
        node.create_publisher(SafetyState, STATE, qos.state(1 / PERIOD)),
    ]
    deaf = node.create_subscription(SafetyState, "proximity/state", print, qos.MESH)
    status = theatre.status("nbody_node: topics", lambda s: "wall/vertices" in s.message)
    assert "best effort publisher and reliable subscription" in status.message
    status = theatre.status(
        "safety_node: topics",
        lambda s: "second publisher: " in s.message and "receives nothing" in s.message,
    )
    assert f"{STATE} has a second publisher: {theatre.lab.namespace}/lab" in status.message
    assert "volatile publisher and transient local subscription" in status.message
    assert status.level == status.ERROR
    node.destroy_subscription(deaf)
    for stray in strays:
        node.destroy_publisher(stray)


def test_an_added_structure_is_guarded_and_its_thresholds_can_change(theatre):
    lab = theatre.lab
    service = "proximity/add_structure", "proximity_monitor/srv/AddStructure"
    assert lab.call(*service, name="clip", topic="clip", settings="{timeout: 0}").success
    theatre.state(UNKNOWN, lambda s: s.unknown_sources == ["clip"])
    theatre.clip = BodyPublisher(lab.node, "clip", "world")
    theatre.clip.publish_mesh(*cube(0.002, (-(FAR + 1) * MM, 0.032, 0)))
    theatre.state(CLEAR)
    assert theatre.set(anatomy__clip__slow_distance=0.04).successful
    assert theatre.state(SLOW).body_b == "clip"
    theatre.clip.remove()


def test_it_slows_and_stops_at_the_hole_of_an_organ(theatre):
    """The tool comes down the axis of a vessel 200 mm wide, whose mesh is large and open."""
    vessel = moved(open_tube(100, 400, sides=4000), pose((200, 0, 0), (0, np.pi / 2, 0)))
    theatre.put_wall(vessel.vertices, vessel.triangles)
    try:
        theatre.approach(12)
        state = theatre.state(SLOW, lambda s: s.distance < 12.5 * MM)
        assert (state.body_b, state.distance) == ("wall", pytest.approx(12 * MM, abs=1e-6))
        theatre.approach(4)
        assert theatre.state(STOP).body_b == "wall"
    finally:
        theatre.put_wall(WALL, TRIANGLES)


def test_it_slows_and_stops_at_the_skirt_of_a_scan_but_never_guesses_a_kind(theatre):
    lab, scan = theatre.lab, sheet(100, (25 - FAR - 1, 0, 100), cells=4)
    service = "proximity/add_structure", "proximity_monitor/srv/AddStructure"
    assert lab.call(*service, name="shell", topic="shell", settings="{timeout: 0}").success
    theatre.shell, shell = BodyPublisher(lab.node, "shell", "world"), half_shell()
    theatre.shell.publish_mesh(shell.vertices, shell.triangles)
    assert theatre.state(UNKNOWN, lambda s: "one_sided" in s.reason).unknown_sources == ["shell"]
    theatre.shell.remove()

    keys = "{timeout: 0, kind: one_sided}"
    assert lab.call(*service, name="scan", topic="scan", settings=keys).success
    theatre.scan = BodyPublisher(lab.node, "scan", "world")
    try:
        for beside, level in ((12, SLOW), (3, STOP)):
            theatre.scan.publish_mesh(
                scan.vertices + np.array([0, 51 + beside, 0]) * MM, scan.triangles
            )
            state = theatre.state(level, lambda s, b=beside: abs(s.distance - b * MM) < 1e-6)
            assert state.body_b == "scan"
    finally:
        theatre.scan.remove()


def test_the_access_policy_is_just_what_the_nodes_use(theatre):
    lab, graph = theatre.lab, theatre.lab.node
    added = [name for name in ("clip", "scan", "shell") if hasattr(theatre, name)]
    remapped = dict(rule.split(":=") for rule in ["wanted:=operator", *lab.remappings[1::2]])

    def resolved(name, node):
        name = remapped.get(name, name).replace("~", node)
        return name if name.startswith("/") else f"{lab.namespace}/{name}"

    listed = [each for group in profiles(load_config(lab.config), added).values() for each in group]
    present = {
        name for name, where in graph.get_node_names_and_namespaces() if where == lab.namespace
    }
    assert present - {"lab", "state_watchdog", "forwarder"} == {profile.node for profile in listed}
    for profile in listed:
        for right, ask in (
            ("publish", graph.get_publisher_names_and_types_by_node),
            ("subscribe", graph.get_subscriber_names_and_types_by_node),
            ("reply", graph.get_service_names_and_types_by_node),
            ("request", graph.get_client_names_and_types_by_node),
        ):
            used = {name for name, _ in ask(profile.node, lab.namespace)}
            allowed = {resolved(name, profile.node) for name in getattr(profile, right, ())}
            # A structure has forces only once it has brought tetrahedra.
            unused = {name for name in allowed - used if not name.endswith("/forces")}
            assert (used - allowed, unused) == (set(), set()), (profile.node, right)
