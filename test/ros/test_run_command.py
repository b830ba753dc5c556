"""`proximity-monitor run`, and how a node starts and stops."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest
from support.ros import OUTPUTS, PATIENCE, START, open_lab, require_ros, source, write_config
from support.workbench import HAND_GAP, ORGAN, TRIANGLES, write_urdf

require_ros()

from rclpy.time import Time  # noqa: E402
from rosgraph_msgs.msg import Clock  # noqa: E402

from proximity_monitor.monitor.stamps import nanoseconds  # noqa: E402
from proximity_monitor.ros import BodyPublisher  # noqa: E402

RUN = [sys.executable, "-m", "proximity_monitor", "run"]


@pytest.fixture
def lab(tmp_path):
    with open_lab(tmp_path) as lab:
        yield lab


def config_for(lab, **organ):
    folder = lab.folder / "my lab: #1"
    folder.mkdir()
    arm = {"urdf": write_urdf(folder), "joint_topics": ["joints"], "cell": 0.001}
    anatomy = {"organ": organ or {"topic": "organ"}}
    return write_config(folder, world_frame="base", rate=25, robots={"arm": arm}, anatomy=anatomy)


@contextmanager
def running(lab, config, *options, ros_args=()):
    with subprocess.Popen(
        [
            *RUN,
            config,
            "--namespace",
            lab.namespace,
            *options,
            "--ros-args",
            *lab.remappings,
            *ros_args,
        ],
        env={**os.environ, "ROS_LOG_DIR": str(lab.folder)},
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


def test_it_follows_simulated_time_and_stops_cleanly_on_ctrl_c(lab):
    organ, ticks = BodyPublisher(lab.node, "organ", "base"), iter(range(1, 10**9))
    organ.publish_mesh(ORGAN, TRIANGLES, stamp=Time(seconds=1))

    def feed():
        now = Time(seconds=1, nanoseconds=next(ticks) * 10**7)
        lab.publish("clock", Clock(clock=now.to_msg()))
        lab.send_joints("joints", {"slide": 0, "turn": 0, "jaw": 0}, now)
        organ.publish_vertices(ORGAN, now)

    lab.feed = feed
    lab.listen("proximity/state", "proximity_monitor/msg/SafetyState")
    with running(lab, config_for(lab), "--use-sim-time") as run:
        pairs, _ = (lab.hear(topic, lambda message: message.valid, START) for topic in OUTPUTS)
        assert pairs.pairs[0].distance == pytest.approx(HAND_GAP)
        assert pairs.header.stamp.sec < 1000
        lab.hear("proximity/state", lambda state: state.level == state.CLEAR)
        nodes = psutil.Process(run.pid).children()
        os.killpg(run.pid, signal.SIGINT)  # As a terminal does.
        for topic in OUTPUTS:
            assert not lab.hear(topic, lambda m: "not active" in source(m, "arm").reason).valid
        last = lab.hear("proximity/state", lambda state: "shutting down" in state.reason)
        assert last.level == last.UNKNOWN
        _, said = run.communicate(timeout=PATIENCE)
    assert run.returncode == 0
    assert "Traceback" not in said and "ERROR" not in said
    assert len(nodes) == 3 and not any(node.is_running() for node in nodes)


def test_a_node_that_dies_is_started_again(lab):
    lab.listen("proximity/state", "proximity_monitor/msg/SafetyState")
    with running(lab, config_for(lab), "--node", "safety_node") as run:
        lab.hear("proximity/state", patience=START)
        (first,) = psutil.Process(run.pid).children()
        first.kill()
        killed = lab.now().nanoseconds + 10**8
        lab.hear("proximity/state", lambda m: nanoseconds(m.header.stamp) > killed, START)
        os.killpg(run.pid, signal.SIGINT)
        _, said = run.communicate(timeout=PATIENCE)
    assert run.returncode == 0
    assert "safety_node ended with exit code -9; starting it again" in said


def test_ctrl_c_during_the_start_is_clean_too(lab):
    with running(lab, config_for(lab)) as run:
        lab.wait(lambda: len(psutil.Process(run.pid).children()) == 3)
        os.killpg(run.pid, signal.SIGINT)
        _, said = run.communicate(timeout=PATIENCE)
    assert run.returncode == 0 and "Traceback" not in said, said


def test_a_node_that_cannot_keep_its_rate_still_answers_and_stops(lab):
    lab.start(config_for(lab), "-p", "rate:=1000000.0", nodes=["nbody_node"])
    lab.hear(OUTPUTS[0], patience=START)
    state = lab.call("nbody_node/get_state", "lifecycle_msgs/srv/GetState").current_state
    assert state.label == "active"
    assert lab.nodes.stop() == {"nbody_node": 0}


def test_a_node_does_not_outlive_a_run_that_is_killed(lab):
    with running(lab, config_for(lab), "--node", "nbody_node") as run:
        lab.hear(OUTPUTS[0], patience=START)
        run.kill()
        _, said = run.communicate(timeout=PATIENCE)  # The node holds the pipe until it ends.
    assert "active at 25 Hz" in said and "Traceback" not in said


@pytest.mark.parametrize(
    ("organ", "ros_args", "words"),
    [
        ({"file": "gone.stl", "units": "mm"}, [], ["anatomy.organ", "gone.stl"]),
        ({"topic": "organ", "timout": 1}, [], ["anatomy.organ", "did you mean 'timeout'"]),
        ({}, ["-p", "rat:=5.0"], ["unknown parameter 'rat'", "did you mean 'rate'"]),
        ({}, ["-p", "anatomy.organ.stifness:=5.0"], ["anatomy.organ", "did you mean 'stiffness'"]),
    ],
    ids=["missing mesh", "unknown key", "unknown parameter", "unknown nested parameter"],
)
def test_a_bad_start_names_the_cause_and_gives_code_2(lab, organ, ros_args, words):
    with running(lab, config_for(lab, **organ), "--node", "nbody_node", ros_args=ros_args) as run:
        _, said = run.communicate(timeout=START)
    assert run.returncode == 2
    assert any(all(word in line for word in words) for line in said.splitlines()), said
    assert "Traceback" not in said
