"""`proximity-monitor demo`, run as a user runs it."""

import json
import os
import pty
import re
import shlex
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil
import pytest
from rosbags.highlevel import AnyReader
from support.ros import require_ros

from proximity_monitor.cli.main import main
from proximity_monitor.ros.launcher import NODES

DEMO = [sys.executable, "-u", "-m", "proximity_monitor", "demo"]


@pytest.fixture
def ros():
    require_ros()


def heed_ctrl_c():
    """A shell starts background jobs, as CI may be, with Ctrl-C ignored."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@contextmanager
def running(*arguments, **variables):
    """Yield the demo once its table has begun, what it said before, and its node processes."""
    with subprocess.Popen(
        [*DEMO, *arguments],
        env={**os.environ, **variables},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=heed_ctrl_c,
    ) as demo:
        try:
            heading = ""
            while "phase" not in heading:
                line = demo.stdout.readline()
                assert line, demo.stderr.read()
                heading += line
            yield demo, heading, psutil.Process(demo.pid).children()
        finally:
            demo.terminate()


def check_summary(output):
    rows = re.findall(r"(organ|vessel) +grasper/\w+ +(\S+) mm +\S+ s +(\S+) N", output)
    found = {name: (float(distance), float(force)) for name, distance, force in rows}
    assert -2.0 < found["organ"][0] < -1.0
    assert 0.2 < found["organ"][1] < 2.0
    assert 5.0 < found["vessel"][0] < 20.0
    assert found["vessel"][1] == 0
    return {name: distance / 1000 for name, (distance, _) in found.items()}


def replay_as_told(output, folder):
    """Run the command that the demo printed last, and check it against the live results."""
    program, *arguments = shlex.split(output.splitlines()[-1])
    assert program == "proximity-monitor"
    assert main(arguments) == 1, "the grasper comes within a stop distance"
    summary = json.loads((folder / "replay" / "summary.json").read_text())
    live = summary["live"]
    assert live["compared"] > 20 and live["max_difference"] < 2e-5, live
    assert {"/proximity/state", "/proximity/wrenches", "/joint_states"} <= topics_in(folder)
    return summary


def topics_in(folder):
    with AnyReader([folder / "demo"]) as bag:
        return {name for name, topic in bag.topics.items() if topic.msgcount}


def topics_of_the_demo(domain, namespace):
    import rclpy

    context = rclpy.Context()
    rclpy.init(
        context=context, domain_id=domain, signal_handler_options=rclpy.SignalHandlerOptions.NO
    )
    node = rclpy.create_node("observer", context=context)
    wanted = {f"{namespace}/{name}" for name in ("tf", "tf_static", "proximity/wrenches")}
    found, limit = set(), time.monotonic() + 60
    try:
        while time.monotonic() < limit:
            names = [n for n, at in node.get_node_names_and_namespaces() if at == namespace]
            for name in names:
                found |= dict(node.get_publisher_names_and_types_by_node(name, namespace)).keys()
                found |= dict(node.get_subscriber_names_and_types_by_node(name, namespace)).keys()
            if len(names) > len(NODES) and wanted <= found:
                return found
            time.sleep(0.1)
        pytest.fail(f"saw only {found}")
    finally:
        node.destroy_node()
        context.shutdown()


def test_the_nodes_see_the_press_as_its_replay_does_and_ignore_a_discovery_server(ros, tmp_path):
    folder = tmp_path / "it's $a bag"
    arguments = "--duration=5", "--record", folder
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 0))
        server.setblocking(False)
        address = "{}:{}".format(*server.getsockname())
        with running(*arguments, ROS_DISCOVERY_SERVER=address) as (demo, _, nodes):
            output, errors = demo.stdout.read(), demo.stderr.read()
            assert demo.wait() == 0, errors
        with pytest.raises(BlockingIOError):
            server.recv(1)

    least = check_summary(output)
    summary = replay_as_told(output, folder)
    assert summary["live"]["agrees"], summary["live"]
    for name, distance in least.items():
        # The replay sees every sample, of which the table may have missed some.
        assert distance - 1e-3 < summary["structures"][name]["min_distance"] < distance + 1e-4
    assert errors == ""
    assert len(nodes) == len(NODES)
    assert not any(node.is_running() for node in nodes)


@pytest.mark.parametrize(
    "mode", [["--duration=8"], ["--duration=2", "--no-ros"]], ids=["nodes", "one process"]
)
def test_the_cut_frees_a_piece_that_is_measured_and_then_goes(mode, request, tmp_path):
    if "--no-ros" not in mode:
        request.getfixturevalue("ros")
    done = subprocess.run([*DEMO, "--scene=cut", "--record", tmp_path, *mode], capture_output=True)
    output = done.stdout.decode()

    assert (done.returncode, done.stderr) == (0, b"")
    assert re.search(r"piece +grasper/\w+ +\S+ mm", output)
    assert int(re.search(r"organ was measured on (\d+) different meshes", output)[1]) > 2
    assert "cutting" in output and "piece gone" in output
    summary = replay_as_told(output, tmp_path)
    assert summary["structures"]["piece"]["min_distance"] < 0.02
    # Nodes that share a busy machine may let a brief touch go by. In one process none can.
    if "--no-ros" in mode:
        assert summary["live"]["agrees"] and summary["blind_time"] == 0


def test_every_topic_is_in_its_namespace_and_ctrl_c_leaves_only_the_bag(ros, tmp_path):
    arguments = "--duration=600", "--record", tmp_path / "kept"
    with running(*arguments, TMPDIR=str(tmp_path)) as (demo, heading, nodes):
        namespace, domain = re.search(r"(/\w+)/\*, in ROS domain (\d+)", heading).groups()
        topics = topics_of_the_demo(int(domain), namespace)
        os.killpg(demo.pid, signal.SIGINT)
        _, errors = demo.communicate(timeout=60)

    assert [topic for topic in topics if not topic.startswith(namespace + "/")] == []
    assert domain != os.environ["ROS_DOMAIN_ID"]
    assert (demo.returncode, errors) == (130, "")
    assert not any(node.is_running() for node in nodes)
    assert not list(tmp_path.glob("proximity_demo_*"))
    kept = {path.name for path in (tmp_path / "kept").iterdir()}
    assert kept == {"demo", "monitor.yaml", "instrument.urdf"}


def test_a_node_that_dies_ends_the_demo_and_is_named(ros):
    with running("--duration=600") as (demo, _, nodes):
        (victim,) = (node for node in nodes if "nbody_node" in " ".join(node.cmdline()))
        victim.kill()
        _, errors = demo.communicate(timeout=60)

    assert demo.returncode == 2
    assert "nbody_node ended" in errors
    assert not any(node.is_running() for node in nodes)


def test_one_process_draws_a_live_table_in_a_terminal_and_a_picture(tmp_path):
    image = pytest.importorskip("matplotlib.image")
    picture = tmp_path / "run [1].png"
    screen, terminal = pty.openpty()
    with subprocess.Popen(
        [*DEMO, "--no-ros", "--duration=2", "--device=cpu", "--picture", picture],
        env={**os.environ, "TERM": "xterm", "COLUMNS": "80"},
        stdout=terminal,
    ) as demo:
        os.close(terminal)
        shown = b""
        with suppress(OSError):  # How a terminal says that its program has ended.
            while chunk := os.read(screen, 65536):
                shown += chunk
        os.close(screen)
    text = re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", shown.decode())

    assert demo.returncode == 0
    assert "CPU" in text and "one process" in text
    assert text.count("Clearance") > 5
    check_summary(text)
    assert picture.stat().st_size < 300_000
    red, _, blue = image.imread(picture).transpose(2, 0, 1)
    assert (red > blue + 0.2).mean() > 0.1
    assert (blue > red + 0.2).mean() > 0.003


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--duration=0"], "duration"),
        (["--duration=nan"], "duration"),
        (["--picture=run.txt"], ".png"),
        (["--picture=absent/run.png"], "no folder absent"),
        (["--record", os.path.dirname(__file__)], "not empty"),
        (["--record", __file__], "Not a directory"),
    ],
)
def test_bad_options_are_refused_before_the_run(arguments, cause, capsys):
    assert main(["demo", *arguments]) == 2
    said = capsys.readouterr()
    assert cause in said.err
    assert said.out == ""
