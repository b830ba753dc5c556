"""`proximity-monitor publish`, heard by a real subscriber."""

import signal
import subprocess
import sys
from contextlib import contextmanager

import meshio
import numpy as np
import pytest
from support.ros import PATIENCE, message_type, open_lab, require_ros

require_ros()

from proximity_monitor.cli.main import main  # noqa: E402
from proximity_monitor.monitor.stamps import nanoseconds  # noqa: E402
from proximity_monitor.ros import qos  # noqa: E402

CORNERS = np.array([(0, 0, 0), (10, 0, 0), (0, 20, 0), (0, 0, 30)], float)
FACES = [(0, 2, 1), (0, 1, 3), (1, 2, 3), (0, 3, 2)]


def write_obj(path, lift=0.0, faces=FACES):
    lines = ["# SPACE=LPS", *(f"v {x} {y} {z + lift}" for x, y, z in CORNERS)]
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join([*lines, *(f"f {a + 1} {b + 1} {c + 1}" for a, b, c in faces)]))
    return path


@pytest.fixture
def lab(tmp_path):
    with open_lab(tmp_path) as lab:
        yield lab


def listen(lab, body):
    for part, kind, profile in (("mesh", "Mesh", qos.STRUCTURES_IN), ("vertices", "Vertices", 100)):
        kind = message_type(f"proximity_monitor/msg/Body{kind}")
        lab.node.create_subscription(kind, f"{body}/{part}", lab.heard[body].append, profile)
    return lab.heard[body]


@contextmanager
def publishing(lab, *arguments):
    command = [sys.executable, "-m", "proximity_monitor", "publish", "--namespace", lab.namespace]
    with subprocess.Popen(
        [*command, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def in_time_order(messages):
    return sorted(messages, key=lambda message: nanoseconds(message.header.stamp))


def meshes(messages):
    """One of each revision: a mesh that is slow to be acknowledged is sent again."""
    return [*{each.revision: each for each in messages if hasattr(each, "triangles")}.values()]


def interrupt(process):
    process.send_signal(signal.SIGINT)
    said, errors = process.communicate(timeout=PATIENCE)
    complaints = [line for line in errors.splitlines() if "compiling kernels" not in line]
    assert (process.returncode, complaints) == (0, [])
    return said


def test_a_sequence_waits_for_a_listener_plays_in_order_through_a_cut_and_ends(lab):
    numbers = (2, 9, 10, 100)
    files = [write_obj(lab.folder / f"t {n}.obj", n, FACES[: 3 + (n < 10)]) for n in numbers]
    options = "--topic=organ", "--units=mm", "--space=RAS", "--frame=patient", "--rate=5"
    with publishing(lab, *sorted(files), *options) as process:
        assert "4 shapes" in process.stdout.readline()
        assert "Waiting" in process.stdout.readline()
        heard = listen(lab, "organ")
        lab.wait(lambda: process.poll() is not None)
        assert (process.returncode, process.stderr.read()) == (0, "")

    sent = in_time_order(heard)
    lifts = [round(message.vertices[2] * 1000) for message in sent]
    assert lifts == sorted(lifts) and set(lifts) == set(numbers)
    assert [len(mesh.triangles) for mesh in meshes(sent)] == [12, 9]
    assert len({(lift >= 10, m.revision) for lift, m in zip(lifts, sent, strict=True)}) == 2
    assert {message.header.frame_id for message in sent} == {"patient"}
    expected = (CORNERS + np.array([0, 0, 100])) * (-0.001, -0.001, 0.001)
    assert np.allclose(np.reshape(sent[-1].vertices, (-1, 3)), expected)


def test_a_folder_loops_beside_a_still_body_until_ctrl_c_which_removes_neither(lab):
    for number in range(3):
        write_obj(lab.folder / "frames" / f"lung_{number}.obj", number)
    (lab.folder / "frames" / "notes.txt").touch()
    sources = lab.folder / "frames", write_obj(lab.folder / "2nd rib.obj")
    lung, rib = listen(lab, "anatomy/lung"), listen(lab, "anatomy/_2nd_rib")
    with publishing(lab, *sources, "--units=m", "--loop", "--rate=20") as process:
        lab.wait(lambda: min(len(lung), len(rib)) > 12 and meshes(lung) and meshes(rib))
        assert f"{lab.namespace}/anatomy/lung: 3 shapes" in interrupt(process)

    recent = in_time_order(lung)[-7:]
    assert set(np.diff([round(message.vertices[2]) for message in recent])) == {1, -2}
    assert len({message.revision for message in lung}) == 1
    assert {message.vertices[2] for message in rib} == {0}
    assert not any(mesh.removed for mesh in meshes(lung + rib))


def test_tetrahedra_on_simulated_time_and_no_vertices_for_a_rigid_body(lab):
    meshio.write_points_cells(lab.folder / "tip.vtu", CORNERS, [("tetra", [[0, 1, 2, 3]])])
    heard, clock = listen(lab, "tip"), message_type("rosgraph_msgs/msg/Clock")()
    clock.clock.sec = 100

    def tick():
        clock.clock.sec += 1
        lab.publish("clock", clock)

    lab.feed = tick
    options = "--topic=tip", "--units=cm", "--tetrahedra", "--rigid", "--use-sim-time"
    with publishing(
        lab, lab.folder / "tip.vtu", *options, "--ros-args", *lab.remappings
    ) as process:
        lab.wait(lambda: heard and clock.clock.sec > heard[0].header.stamp.sec + 15)
        interrupt(process)

    (mesh,) = heard
    assert (list(mesh.tetrahedra), len(mesh.triangles)) == ([0, 1, 2, 3], 0)
    assert 100 < mesh.header.stamp.sec <= clock.clock.sec


@pytest.mark.parametrize(
    ("options", "cause"),
    [(["--topic=no topic"], "topic 'no topic'"), (["a_1.obj"], "two bodies are on")],
)
def test_a_bad_topic_is_one_line(lab, monkeypatch, options, cause):
    monkeypatch.chdir(write_obj(lab.folder / "a_1.obj").parent)
    with publishing(lab, "--units=m", "a_1.obj", *options) as process:
        _, errors = process.communicate(timeout=PATIENCE)
    assert process.returncode == 2
    assert cause in errors and errors.count("\n") == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["a_1.obj"], "give units"),
        (["absent.obj", "--units=m"], "absent.obj"),
        (["c_*.obj"], "no mesh files"),
        (["a_*.obj", "--units=m"], "a_2.obj"),
        (["*_1.obj"], "not named as one sequence"),
        (["b_*.obj"], "the same number"),
        (["a_1.obj", "plain.obj", "--topic=a"], "plain.obj has no number"),
        (["a_1.obj", "--topic=a", "--topic=b"], "2 topics were given for 1"),
        (["a_*.obj", "--rigid"], "one file for each body"),
        (["a_1.obj", "--rate=nan"], "--rate"),
        (["a_1.obj", "--frame="], "--frame"),
    ],
)
def test_bad_input_is_refused_before_anything_is_sent(
    arguments, cause, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    for name in ("a_1", "b_1", "b_01", "plain"):
        write_obj(tmp_path / f"{name}.obj")
    (tmp_path / "a_2.obj").write_text("v 0 0")

    assert main(["publish", *arguments]) == 2
    said = capsys.readouterr()
    assert cause in said.err and said.out == ""
