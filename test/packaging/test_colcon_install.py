"""What colcon installs is what a ROS user's launch files and controllers look for."""

import json
import subprocess
import sys
from importlib.resources import files
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support.ros import require_ros

import proximity_monitor
from proximity_monitor.ros.launcher import NODES

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture
def prefix():
    require_ros()
    from ament_index_python import get_package_prefix

    return Path(get_package_prefix("proximity_monitor"))


def test_the_messages_load_neither_numba_nor_opencl(prefix):
    code = (
        "import json, sys; from proximity_monitor.msg import ProximityArray\n"
        "from rclpy.serialization import serialize_message\n"
        "serialize_message(ProximityArray()); print(json.dumps(list(sys.modules)))"
    )
    modules = json.loads(subprocess.check_output([sys.executable, "-c", code]))

    assert "proximity_monitor.msg" in modules
    assert not {"numba", "llvmlite", "pyopencl"} & set(modules)


def test_the_command_is_installed_for_the_shell_and_for_ros2_run(prefix):
    for folder in ("bin", "lib/proximity_monitor"):
        said = subprocess.check_output([prefix / folder / "proximity-monitor", "--version"])
        assert said.decode().split() == ["proximity-monitor", proximity_monitor.__version__]


@pytest.mark.parametrize("node", NODES)
def test_a_node_executable_starts_and_names_a_missing_configuration(prefix, node, tmp_path):
    done = subprocess.run(
        [prefix / "lib/proximity_monitor" / node, "--ros-args", "-p", "config:=absent.yaml"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=120,
    )

    assert done.returncode == 2
    assert "absent.yaml" in done.stderr
    assert node in done.stderr


def test_launch_files_configurations_and_message_text_are_installed(prefix):
    for folder, home in (
        ("launch", prefix / "share/proximity_monitor"),
        ("config", prefix / "share/proximity_monitor"),
        ("msg", files("proximity_monitor") / "interfaces"),
        ("srv", files("proximity_monitor") / "interfaces"),
    ):
        sources = [file for file in (ROOT / folder).iterdir() if file.is_file()]
        assert sources
        for source in sources:
            assert (home / folder / source.name).read_bytes() == source.read_bytes()


def test_ros_and_pip_see_the_same_version():
    manifest = ElementTree.parse(ROOT / "package.xml")
    assert manifest.findtext("version") == proximity_monitor.__version__
