"""`monitor.launch.py`, under the real launch system."""

import os
import signal
import subprocess
from contextlib import contextmanager

import psutil
import pytest
from support.ros import PATIENCE, START, open_lab, require_ros, write_config
from support.workbench import HAND_GAP, ORGAN, TRIANGLES, write_urdf

pytest.importorskip("launch_ros", reason="launch_ros is missing, as it is from the ROS wheels")
pytest.importorskip("ros2launch", reason="the `ros2 launch` command is not installed")
require_ros()

from lifecycle_msgs.msg import State, Transition  # noqa: E402

from proximity_monitor.ros import BodyPublisher  # noqa: E402
from proximity_monitor.ros.launcher import NODES, enclave  # noqa: E402

STATE = "proximity/state"
LAUNCH = ["ros2", "launch", "--noninteractive", "proximity_monitor", "monitor.launch.py"]


@pytest.fixture
def lab(tmp_path):
    with open_lab(tmp_path) as lab:
        organ = BodyPublisher(lab.node, "organ", "base")
        organ.publish_mesh(ORGAN, TRIANGLES)
        lab.feed = lambda: lab.send_joints("joints", {"slide": 0, "turn": 0, "jaw": 0})
        lab.listen(STATE, "proximity_monitor/msg/SafetyState")
        yield lab


def config_for(lab):
    folder = lab.folder / "my lab"
    folder.mkdir()
    arm = {"urdf": write_urdf(folder), "joint_topics": ["joints"], "cell": 0.001, "timeout": 5}
    anatomy = {"organ": {"topic": "organ", "timeout": 0}}
    return write_config(folder, world_frame="base", robots={"arm": arm}, anatomy=anatomy)


@contextmanager
def launched(lab, *arguments):
    with subprocess.Popen(
        [*LAUNCH, f"namespace:={lab.namespace}", *arguments],
        env={**os.environ, "ROS_LOG_DIR": str(lab.folder)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        # A shell starts background jobs, as CI may be, with Ctrl-C ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)


def interrupt(process):
    """Stop it, check that it went cleanly, and return how many nodes it had."""
    process.send_signal(signal.SIGINT)
    said, _ = process.communicate(timeout=PATIENCE)
    assert process.returncode == 0, said
    assert "Traceback" not in said and "ERROR" not in said, said
    return said.count("process has finished cleanly")


def test_it_starts_the_nodes_and_stops_them_cleanly(lab):
    with launched(lab, f"config:={config_for(lab)}") as process:
        pairs, wrenches = lab.outputs(patience=START)
        assert pairs.pairs[0].distance == pytest.approx(HAND_GAP)
        assert wrenches.wrenches[0].closest.distance == pytest.approx(HAND_GAP)
        lab.hear(STATE, lambda state: state.level == state.CLEAR)
        assert interrupt(process) == 3


def test_a_node_that_is_killed_is_started_again(lab):
    with launched(lab, f"config:={config_for(lab)}", "enclaves:=true") as process:
        for name in NODES:
            lab.hear(STATE, lambda state: state.level == state.CLEAR, START)
            children = psutil.Process(process.pid).children()
            (node,) = [each for each in children if enclave(name) in each.cmdline()]
            node.kill()
            lab.forget()
            lab.hear(STATE, lambda state: state.level == state.UNKNOWN, START)
        lab.hear(STATE, lambda state: state.level == state.CLEAR, START)
        process.send_signal(signal.SIGINT)
        said, _ = process.communicate(timeout=PATIENCE)
    assert (said.count("process has died"), said.count("process has finished cleanly")) == (3, 3)


def test_a_bad_configuration_ends_the_launch(lab):
    with launched(lab, f"config:={lab.folder / 'missing.yaml'}") as process:
        said, _ = process.communicate(timeout=PATIENCE)
    assert "missing.yaml" in said and "Traceback" not in said


def test_haptics_and_autostart_can_be_turned_off(lab):
    arguments = f"config:={config_for(lab)}", "haptics:=false", "autostart:=false"
    with launched(lab, *arguments) as process:
        state = lab.call("nbody_node/get_state", "lifecycle_msgs/srv/GetState").current_state
        assert state.id == State.PRIMARY_STATE_UNCONFIGURED
        for step in (Transition.TRANSITION_CONFIGURE, Transition.TRANSITION_ACTIVATE):
            service = "nbody_node/change_state", "lifecycle_msgs/srv/ChangeState"
            assert lab.call(*service, START, transition=Transition(id=step)).success
        lab.hear("proximity/pairs", lambda message: message.valid)
        lab.hear(STATE, lambda state: state.level == state.CLEAR)
        assert interrupt(process) == 2


def test_it_asks_for_a_configuration(lab):
    with launched(lab) as process:
        said, _ = process.communicate(timeout=PATIENCE)
    assert process.returncode != 0
    assert "missing required argument 'config'" in said
