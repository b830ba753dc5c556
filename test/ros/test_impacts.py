"""A real node catches a tool that crosses a sheet between two messages, and checks a plan."""

import pytest
from pytest import approx
from support.ros import START, message_type, open_lab, require_ros, write_config, xyz
from support.workbench import write_urdf

require_ros()

from proximity_monitor.ros import BodyPublisher  # noqa: E402

IMPACTS = "proximity/impacts"


def nanoseconds(stamp):
    return stamp.sec * 10**9 + stamp.nanosec


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with open_lab(tmp_path_factory.mktemp("impacts")) as lab:
        arm = {"urdf": write_urdf(lab.folder), "joint_topics": ["joints"], "timeout": 30.0}
        anatomy = {"wall": {"topic": "wall", "timeout": 30.0, "max_speed": 0, "kind": "sheet"}}
        config = write_config(
            lab.folder,
            rate=20,
            static_transforms={"base": {}},
            robots={"arm": {**arm, "max_speed": 0}},
            anatomy=anatomy,
        )
        corners, wall = [[0.2, -1, -1], [0.2, 1, -1], [0.2, 0, 1]], BodyPublisher(lab.node, "wall")
        wall.publish_mesh(corners, [[0, 1, 2]])
        lab.slide = 0.0

        def feed():
            lab.send_joints("joints", {"slide": lab.slide, "turn": 0, "jaw": 0})
            wall.publish_vertices(corners)

        lab.feed = feed
        lab.listen(IMPACTS, "proximity_monitor/msg/ImpactArray")
        lab.start(config, nodes=["nbody_node"])
        lab.hear(IMPACTS, lambda message: message.valid, START)
        yield lab


def plan(lab, robot, slide):
    point = message_type("trajectory_msgs/msg/JointTrajectoryPoint")(positions=[slide])
    point.time_from_start.sec = 2
    trajectory = message_type("trajectory_msgs/msg/JointTrajectory")(
        joint_names=["slide"], points=[point]
    )
    kind = "proximity_monitor/srv/CheckTrajectory"
    return lab.call("proximity/check_trajectory", kind, robot=robot, trajectory=trajectory)


def test_a_plan_is_checked(lab):
    clear, through, refused = plan(lab, "arm", 0.135), plan(lab, "arm", 0.29), plan(lab, "leg", 0.1)
    assert clear.success and clear.collision_free
    assert (clear.body_a, clear.clearance) == ("arm/hand", approx(0.01, abs=3e-4))
    assert through.success and not through.collision_free
    assert nanoseconds(through.first_impact.stamp) == approx(1e9, abs=1e3)
    assert not (refused.success or refused.collision_free) and "leg" in refused.message


def test_a_crossing_between_two_messages(lab):
    before = lab.now()
    lab.send_joints("joints", {"slide": 0, "turn": 0, "jaw": 0}, before)
    after = lab.now()
    lab.send_joints("joints", {"slide": 0.29, "turn": 0, "jaw": 0}, after)
    lab.slide = 0.29
    lab.wait(lambda: any(each.confirmed for m in lab.heard[IMPACTS] for each in m.impacts))
    messages = lab.heard[IMPACTS]
    first = next(each for m in messages for each in m.impacts if each.confirmed)
    assert (first.body_a, first.body_b) == ("arm/hand", "wall")
    assert nanoseconds(first.stamp) - (before.nanoseconds + after.nanoseconds) // 2 == approx(
        0, abs=1e3
    )
    assert (first.point.x, *xyz(first.normal)) == approx((0.2, 1, 0, 0), abs=1e-6)
    assert [m.swept_from for m in messages[1:]] == [m.header.stamp for m in messages[:-1]]
