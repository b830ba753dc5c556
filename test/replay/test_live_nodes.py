"""A recording of a real `nbody_node`, in ROS's own serialisation, agrees with its replay."""

import math

from pytest import approx
from support.recordings import configure, replay
from support.ros import START, message_type, open_lab, require_ros
from support.workbench import HAND_GAP, ORGAN, TRIANGLES, shifted

require_ros()

from proximity_monitor.replay.bag_writer import BagWriter  # noqa: E402
from proximity_monitor.replay.typestore import OURS  # noqa: E402
from proximity_monitor.ros import BodyPublisher, qos  # noqa: E402

RECORDED = {
    "joints": ("sensor_msgs/msg/JointState", 1000),
    "organ/mesh": (OURS + "BodyMesh", qos.MESH),
    "organ/vertices": (OURS + "BodyVertices", 1000),
    "proximity/pairs": (OURS + "ProximityArray", 1000),
    "proximity/impacts": (OURS + "ImpactArray", 1000),
}


def test_a_recording_of_the_live_node_agrees_with_its_replay(tmp_path):
    config = configure(tmp_path, {"timeout": 30.0}, {"topic": "organ", "timeout": 30.0}, rate=50.0)
    with open_lab(tmp_path) as lab, BagWriter(tmp_path / "bag") as bag:
        organ, gaps = BodyPublisher(lab.node, "organ"), [0.03]

        def feed():
            lab.send_joints("joints", {"slide": HAND_GAP - gaps[-1], "turn": 0, "jaw": 0})
            organ.publish_vertices(shifted(0.0005 * math.sin(100 * gaps[-1])))

        organ.publish_mesh(ORGAN, TRIANGLES)
        lab.feed = feed
        lab.start(config, nodes=["nbody_node"])
        lab.hear("proximity/pairs", lambda message: message.valid, START)
        heard = set()
        for topic, (name, profile) in RECORDED.items():

            def keep(data, topic=topic, name=name):
                heard.add(topic)
                bag.write_raw(f"{lab.namespace}/{topic}", name, data, lab.now().nanoseconds)

            lab.node.create_subscription(message_type(name), topic, keep, profile, raw=True)
        lab.wait(lambda: heard == set(RECORDED))
        for step in range(-16, 17):
            gaps.append(-0.002 + 0.002 * abs(step))
            expected = approx(gaps[-1] + 0.0005 * math.sin(100 * gaps[-1]), abs=2e-5)
            lab.forget()
            lab.hear("proximity/pairs", lambda m, wanted=expected: m.pairs[0].distance == wanted)
    result = replay(tmp_path / "bag", config, "--live")
    live = result.summary["live"]
    assert live["agrees"] and live["compared"] >= 30, live
    assert 0 < live["latency_median"] <= live["latency_max"]
    assert result.organ["contacts"] == 1 and result.organ["min_distance"] < -0.002
