import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from proximity_monitor import ProximityError
from proximity_monitor.files.urdf import parse_robot


def joint(name, kind, parent, child, inner=""):
    return (
        f'<link name="{child}"/><joint name="{name}" type="{kind}">'
        f'<parent link="{parent}"/><child link="{child}"/>{inner}</joint>'
    )


def robot(*joints):
    return parse_robot(f'<robot name="r"><link name="l0"/>{"".join(joints)}</robot>')


@pytest.fixture
def arm():
    """In the xy plane: a turn, a slide along the arm, and a chain of two mimics of the turn."""
    z = '<axis xyz="0 0 2"/>'
    return robot(
        joint("last", "revolute", "l3", "l4", z + '<mimic joint="elbow" multiplier="3"/>'),
        joint("turn", "revolute", "l0", "l1", z),
        joint("slide", "prismatic", "l1", "l2", '<origin xyz="1 0 0"/>'),
        joint(
            "elbow",
            "continuous",
            "l2",
            "l3",
            z + '<mimic joint="turn" multiplier="-2" offset="0.1"/>',
        ),
        joint("end", "fixed", "l4", "tip", '<origin xyz="0.5 0 0"/><axis xyz="0 0 0"/>'),
    )


def test_poses_match_a_closed_form(arm):
    assert arm.joint_names == ("turn", "slide")
    tip = arm.link_poses({"turn": 0.3, "slide": 0.2, "elbow": math.nan, "other": 1})["tip"]
    angle = 0.3 + 4 * (-2 * 0.3 + 0.1)
    x, y = 1.2 * np.array([np.cos(0.3), np.sin(0.3)]) + [0.5 * np.cos(angle), 0.5 * np.sin(angle)]
    assert tip[:, 3] == pytest.approx([x, y, 0, 1], abs=1e-14)
    assert Rotation.from_matrix(tip[:3, :3]).as_rotvec() == pytest.approx([0, 0, angle])


@pytest.mark.parametrize("value", [math.nan, math.inf, None, "0.1", [0.1]])
def test_a_bad_value_is_refused(arm, value):
    with pytest.raises(ProximityError, match="joint 'slide' must be a finite number"):
        arm.link_poses({"turn": 0, "slide": value})


def test_a_missing_value_is_not_zero(arm):
    with pytest.raises(ProximityError, match="no value for joint 'slide'"):
        arm.link_poses({"turn": 0})


def test_a_robot_without_joints():
    post = robot()
    poses = post.link_poses({})
    assert np.array_equal(poses["l0"], np.eye(4))
    assert post.jacobian(poses, "l0", [[1, 2, 3]]).shape == (1, 3, 0)


def test_rooting_drops_what_is_above_but_keeps_a_mimics_leader(arm):
    hand = arm.rooted_at("l2")
    assert (hand.root_link, hand.joint_names) == ("l2", ("turn",))
    whole, part = arm.link_poses({"turn": 0.3, "slide": 0.2}), hand.link_poses({"turn": 0.3})
    assert list(part) == ["l2", "l3", "l4", "tip"]
    assert whole["l2"] @ part["tip"] == pytest.approx(whole["tip"])
    with pytest.raises(ProximityError, match="did you mean 'tip'"):
        arm.rooted_at("tipp")


def random_tree(rng):
    joints, movable = [], []
    for i in range(1, 20):
        kind = rng.choice(["revolute", "prismatic", "continuous", "fixed"])
        xyz, rpy, axis = (" ".join(map(str, rng.normal(size=3))) for _ in range(3))
        inner = f'<origin xyz="{xyz}" rpy="{rpy}"/><axis xyz="{axis}"/>'
        if movable and rng.random() < 0.3:
            inner += f'<mimic joint="{rng.choice(movable)}" multiplier="-0.7" offset="0.2"/>'
        joints.append(joint(f"j{i}", kind, f"l{rng.integers(max(0, i - 3), i)}", f"l{i}", inner))
        movable += [] if kind == "fixed" else [f"j{i}"]
    return robot(*rng.permutation(joints))


@pytest.mark.parametrize("seed", range(5))
def test_jacobians_match_finite_differences_in_any_frame(seed):
    rng = np.random.default_rng(seed)
    tree = random_tree(rng)
    base = np.eye(4)
    base[:3] = np.column_stack((Rotation.from_rotvec(rng.normal(size=3)).as_matrix(), [1, 2, 3]))
    local = np.column_stack((rng.normal(size=(20, 3)), np.ones(20)))

    def place(values):
        poses = tree.link_poses(dict(zip(tree.joint_names, values, strict=True)))
        poses = {link: base @ pose for link, pose in poses.items()}
        return poses, np.einsum("nij,nj->ni", list(poses.values()), local)[:, :3]

    values = rng.normal(size=len(tree.joint_names))
    steps = 1e-6 * np.eye(len(values))
    expected = np.dstack([(place(values + h)[1] - place(values - h)[1]) / 2e-6 for h in steps])
    poses, points = place(values)
    assert tree.jacobian(poses, tree.link_names, points) == pytest.approx(expected, abs=1e-7)


def test_jacobian_arguments(arm):
    poses = arm.link_poses({"turn": 0, "slide": 0})
    assert arm.jacobian(poses, [], []).shape == (0, 3, 2)
    assert arm.jacobian(poses, "l2", [[2, 0, 0]])[0].T.tolist() == [[0, 2, 0], [1, 0, 0]]
    with pytest.raises(ProximityError, match="1 points but 2 links"):
        arm.jacobian(poses, ["l1", "l2"], [[0, 0, 0]])
    with pytest.raises(ProximityError, match="unknown link 'x'"):
        arm.jacobian(poses, "x", [[0, 0, 0]])
    with pytest.raises(ProximityError, match="no pose for link"):
        arm.jacobian({}, "l1", [[0, 0, 0]])
