"""`record.launch.py`, under the real launch system."""

import os
import re
import signal
import subprocess
from importlib.util import find_spec
from pathlib import Path

import pytest
import yaml
from support.ros import PATIENCE, open_lab, require_ros, write_config
from support.workbench import ORGAN, TRIANGLES

pytest.importorskip("launch_ros", reason="launch_ros is missing, as it is from the ROS wheels")
pytest.importorskip("ros2launch", reason="the `ros2 launch` command is not installed")
require_ros()

from launch.actions import OpaqueFunction  # noqa: E402
from launch.launch_description_sources import (  # noqa: E402
    get_launch_description_from_python_launch_file,
)
from launch.utilities import perform_substitutions  # noqa: E402
from rosbags.highlevel import AnyReader  # noqa: E402

from launch import LaunchContext  # noqa: E402
from proximity_monitor.ros import BodyPublisher  # noqa: E402

FILE = Path(__file__).resolve().parents[2] / "launch" / "record.launch.py"
LAUNCH = ["ros2", "launch", "--noninteractive", "proximity_monitor", FILE.name]


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.setenv("ROS_LOG_DIR", str(tmp_path))
    (tmp_path / "my lab").mkdir()
    return write_config(tmp_path / "my lab", anatomy={"organ": {"topic": "organ"}})


def test_its_arguments_become_the_recorders(config):
    context = LaunchContext()
    given = {"namespace": "or", "output": "my bag", "topics": "/a b", "use_sim_time": "True"}
    context.launch_configurations.update(config=str(config), **given)
    *arguments, function = get_launch_description_from_python_launch_file(str(FILE)).entities
    assert isinstance(function, OpaqueFunction)
    for argument in arguments:
        argument.execute(context)
    (process,) = function.execute(context)
    words = [perform_substitutions(context, word) for word in process.cmd]
    options = dict(word.partition("=")[::2] for word in words[3:])

    assert words[:3] == ["ros2", "bag", "record"]
    assert options["--output"] == "my bag" and "--use-sim-time" in options
    assert all(re.search(options["--regex"], topic) for topic in ("/a", "/or/b", "/tf"))
    profiles = yaml.safe_load(Path(options["--qos-profile-overrides-path"]).read_text())
    assert profiles["/or/organ/mesh"]["durability"] == "transient_local"


def test_a_bad_configuration_is_named_and_fails(config):
    config.write_text(config.read_text().replace("topic:", "topik:"))
    done = subprocess.run([*LAUNCH, f"config:={config}"], capture_output=True, text=True)
    assert done.returncode != 0
    assert "did you mean 'topic'" in done.stdout + done.stderr


@pytest.mark.skipif(find_spec("rosbag2_py") is None, reason="rosbag2 is not installed")
def test_it_records_a_mesh_that_was_sent_before_it_started(config, tmp_path):
    with open_lab(tmp_path) as lab:
        organ = BodyPublisher(lab.node, "organ")
        organ.publish_mesh(ORGAN, TRIANGLES)
        arguments = f"config:={config}", f"namespace:={lab.namespace}", f"output:={tmp_path}/bag"
        topics = [f"{lab.namespace}/organ/{part}" for part in ("mesh", "vertices")]
        with subprocess.Popen(
            [*LAUNCH, *arguments],
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process:
            try:
                lab.wait(lambda: all(map(lab.node.count_subscribers, topics)))
                until = lab.now().nanoseconds + 2 * 10**9
                lab.feed = lambda: organ.publish_vertices(ORGAN)
                lab.wait(lambda: lab.now().nanoseconds > until)
                process.send_signal(signal.SIGINT)
                assert process.wait(PATIENCE) == 0
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)

    with AnyReader([tmp_path / "bag"]) as bag:
        assert all(bag.topics[topic].msgcount for topic in topics)
