"""Both nodes, on a cloud and a shape, and what they say of a mesh in the wrong units."""

import re

import pytest
import trimesh
from support import other_messages as make
from support.ros import START, message_type, open_lab, proximities, require_ros, write_config
from support.workbench import HAND_GAP, ORGAN, TRIANGLES, shifted, write_urdf

require_ros()

from std_msgs.msg import Header  # noqa: E402

from proximity_monitor.ros import qos  # noqa: E402


def test_a_cloud_and_a_shape(tmp_path):
    trimesh.Trimesh(ORGAN, TRIANGLES, process=False).export(tmp_path / "organ.off")
    config = write_config(
        tmp_path,
        rate=20,
        device="cpu",
        static_transforms={"base": {}},
        robots={"arm": {"urdf": write_urdf(tmp_path), "joint_topics": "joints", "timeout": 10}},
        anatomy={
            "soft": {"file": "organ.off", "units": "m", "cloud_topic": "cloud", "timeout": 10},
            "hard": {"shape_topic": "shape"},
        },
    )
    with open_lab(tmp_path) as lab:

        def feed():
            header = Header(stamp=lab.now().to_msg(), frame_id="world")
            lab.send_joints("joints", {"slide": 0, "turn": 0, "jaw": 0})
            lab.publish("cloud", make.cloud(message_type, header, shifted(-0.02)))

        lab.publish("shape", make.shape(message_type, shifted(0.03), TRIANGLES), qos.MESH)
        lab.feed = feed
        lab.start(config)
        for output in lab.outputs(patience=START):
            found = {pair.body_b: pair.distance for pair in proximities(output)}
            expected = {"soft": HAND_GAP - 0.02, "hard": HAND_GAP + 0.03}
            assert found == pytest.approx(expected, abs=1e-6)
        assert "millimetres" not in lab.log
        lab.publish("shape", make.shape(message_type, ORGAN * 1000, TRIANGLES))
        lab.wait(lambda: re.search(r"WARN.*hard: it is 100 m across; millimetres", lab.log))
