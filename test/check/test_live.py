"""`proximity-monitor check --live`, against real publishers in another context."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.ros import START, message_type, open_lab, require_ros, write_config
from support.workbench import ORGAN, TRIANGLES, URDF

require_ros()

from rclpy.duration import Duration  # noqa: E402

from proximity_monitor.cli.main import main  # noqa: E402
from proximity_monitor.ros import BodyPublisher, qos  # noqa: E402

AT_ZERO = {"slide": 0, "turn": 0, "jaw": 0}


@pytest.fixture
def lab(tmp_path):
    with open_lab(tmp_path) as lab:
        yield lab


def check(lab, capsys, wait, **settings):
    config = write_config(lab.folder, safety={"timeout": 100}, **settings)
    words = ["check", str(config), "--picture", str(lab.folder / "scene.html"), "--live"]
    words += ["--wait", str(wait), "--duration", "1", "--namespace", lab.namespace]
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(main, [*words, "--ros-args", *lab.remappings])
        lab.wait(running.done, START)
    return running.result(), capsys.readouterr().out.replace(f"{lab.namespace}/", "")


def arm(joints):
    return {"description_topic": "description", "joint_topics": joints, "timeout": 30}


def describe(lab):
    lab.publish("description", message_type("std_msgs/msg/String")(data=URDF), qos.DESCRIPTION)
    lab.send_frames({"base": (0, 0, 0)}, static=True)


def test_a_system_that_works(lab, capsys):
    describe(lab)
    organ = BodyPublisher(lab.node, "organ", frame_id="world")
    organ.publish_mesh(ORGAN, TRIANGLES)
    lab.feed = lambda: lab.send_joints("joints", AT_ZERO, lab.now() - Duration(seconds=5))
    anatomy = {"organ": {"topic": "organ", "timeout": 0}}
    code, text = check(lab, capsys, 60, robots={"arm": arm("joints")}, anatomy=anatomy)
    assert code == 0, text
    rate, age = re.search(r"(?m)^joints +1 +\d+ +(\S+) Hz +(\S+) s +fits", text).groups()
    assert 1 < float(rate) < 75
    assert 5 <= float(age) < 7
    assert re.search(r"warning joints: every stamp is at least 5\S* s old", text)
    assert re.search(r"organ +world +5 mm +20 mm +145 mm \(arm/hand\) +arm", text)
    assert (lab.folder / "scene.html").exists()


def test_a_system_with_a_fault_on_each_topic(lab, capsys):
    describe(lab)
    bodies = [
        BodyPublisher(lab.node, "large", frame_id="world"),
        BodyPublisher(lab.node, "adrift", frame_id="patient"),
    ]
    bodies[0].publish_mesh(ORGAN * 1000, TRIANGLES)
    bodies[1].publish_mesh(ORGAN, TRIANGLES)
    lab.publish("volatile/mesh", message_type("proximity_monitor/msg/BodyMesh")())
    lab.feed = lambda: lab.send_joints("joints", AT_ZERO, lab.now() + Duration(seconds=20))
    names = "large", "adrift", "volatile", "absent"
    anatomy = {name: {"topic": name, "timeout": 0} for name in names}
    code, text = check(lab, capsys, 5, robots={"arm": arm("joints")}, anatomy=anatomy)
    assert code == 1
    for line in (
        r"FAULT large: it is 100 m across; millimetres",
        r"FAULT adrift: unknown throughout: no transform connects frame 'patient' to 'world'",
        r"FAULT volatile/mesh: nothing is received from lab: incompatible QoS",
        r"warning absent/mesh: nothing publishes it",
        r"FAULT absent: unknown throughout: no mesh has arrived",
        r"warning joints: its clock is at least (20|19\.\d+) s ahead",
        r"FAULT arm: refused joints on joints: its stamp is .* in the future",
    ):
        assert re.search(line, text), text
