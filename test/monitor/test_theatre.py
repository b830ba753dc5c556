"""Two dVRK arms and the endoscope at the liver, against yourdfpy's kinematics and FCL."""

from itertools import combinations, product

import fcl
import numpy as np
import pytest
import yourdfpy
from pytest import approx
from scipy.spatial.transform import Rotation
from support.liver_case import load_liver_case, public_data
from support.workbench import at

from proximity_monitor.config.reader import parse_settings
from proximity_monitor.monitor.inputs import Inputs
from proximity_monitor.monitor.proximity import ProximityCycle
from proximity_monitor.monitor.reports import PairKind
from proximity_monitor.robot.neighbours import sample_joints

SLOW = 0.04
# Each arm's port, from the first one's, and its turn about the vertical.
PLACES = {
    "psm1": ((0, 0, 0), 0.0),
    "psm2": ((0.04, 0.05, 0), np.pi),
    "ecm": ((0.06, -0.03, 0.02), 0),
}
PORT = np.array([-0.25, 0.0, 0.5])


def urdf(name):
    return public_data(f"robots/flat/dvrk_{name}_classic.urdf")


def placement(name):
    """Of the description's root. The ECM's port is at its root, and a PSM's at `PORT`."""
    (offset, turn), pose = PLACES[name], np.eye(4)
    pose[:3, :3] = Rotation.from_euler("z", turn).as_matrix()
    pose[:3, 3] = PORT + offset - pose[:3, :3] @ PORT * (name != "ecm")
    return pose


@pytest.fixture(scope="module")
def cycle():
    common = {"package_paths": str(public_data("robots")), "slow_distance": SLOW}
    values = {
        "robots": {
            name: {"urdf": str(urdf(name)), "joint_topics": name, "base_frame": name, **common}
            for name in PLACES
        },
        "anatomy": {"liver": {"topic": "liver", "slow_distance": SLOW, "timeout": 0}},
        "static_transforms": {
            name: {"xyz": placement(name)[:3, 3].tolist(), "rpy": [0, 0, turn]}
            for name, (_, turn) in PLACES.items()
        },
    }
    cycle, liver = ProximityCycle(Inputs(parse_settings(values))), load_liver_case().rest["liver"]
    cycle.inputs.add_mesh("liver", at(0), at(0), "world", 1, liver.vertices, liver.triangles)
    return cycle


def run(cycle, t, joints, age=0.0):
    for name, values in joints.items():
        cycle.inputs.add_joints(name, at(t), at(t), list(values), list(values.values()))
    report = cycle.run(at(t + age))
    assert report.valid
    return report


def solid(mesh):
    model = fcl.BVHModel()
    model.beginModel(len(mesh.vertices), len(mesh.triangles))
    model.addSubModel(mesh.vertices.copy(), mesh.triangles.astype(int))
    model.endModel()
    return fcl.CollisionObject(model)


def test_every_pair_within_reach_is_listed_with_its_distance(cycle):
    case = load_liver_case()
    models = {name: yourdfpy.URDF.load(str(urdf(name)), load_meshes=False) for name in PLACES}
    groups = {"liver": {"liver": solid(case.rest["liver"])}}
    for name in PLACES:
        meshes = cycle.inputs.robots[name].robot.meshes
        groups[name] = {f"{name}/{link}": solid(mesh) for link, mesh in meshes.items()}
    owners = set()
    for t in (1.2, 1.5):
        first = case.joints(t)
        joints = {
            "psm1": first,
            "psm2": first | {"yaw": -0.15, "pitch": 0.1},
            "ecm": {"yaw": 0.1, "pitch": 0.1, "insertion": 0.1, "roll": t},
        }
        for name, model in models.items():
            model.update_cfg(joints[name])
            for body, shape in groups[name].items():
                pose = placement(name) @ model.get_transform(body.partition("/")[2])
                shape.setTransform(fcl.Transform(pose[:3, :3], pose[:3, 3]))
        expected = {
            frozenset((a, b)): fcl.distance(one[a], other[b])
            for one, other in combinations(groups.values(), 2)
            for a, b in product(one, other)
        }
        pairs = run(cycle, t, joints).pairs
        # FCL knows no depth.
        found = {frozenset((p.near.body_a, p.near.body_b)): max(p.near.distance, 0) for p in pairs}
        near = {pair: max(distance, 0) for pair, distance in expected.items() if distance <= SLOW}
        assert found == approx(near, abs=1e-7)
        owners |= {(pair.rule.owner_a, pair.rule.owner_b) for pair in pairs}
    assert owners == set(combinations([*PLACES, "liver"], 2))


def alone(name):
    arm = {
        "urdf": str(urdf(name)),
        "package_paths": str(public_data("robots")),
        "joint_topics": "j",
    }
    return ProximityCycle(Inputs(parse_settings({"robots": {name: arm}})))


@pytest.mark.parametrize("name", PLACES)
def test_a_stock_arm_raises_no_alarm_against_itself(name):
    """At rest anywhere within nine tenths of each joint's travel, on joints that are 10 ms old."""
    cycle = alone(name)
    for step, sample in enumerate(sample_joints(cycle.inputs.robots[name].robot, 200)):
        joints = {name: {joint: 0.9 * value for joint, value in sample.items()}}
        run(cycle, step, joints)
        assert not run(cycle, step + 0.5, joints, age=0.01).pairs, joints


def test_the_endoscopes_linkage_is_seen_to_near_its_base_at_the_end_of_its_travel():
    joints = {"yaw": -0.65, "pitch": -0.783, "insertion": 0.0, "roll": 0.0}
    [pair] = run(alone("ecm"), 0, {"ecm": joints}).pairs
    assert pair.rule.kind is PairKind.SELF
    assert (pair.near.body_a, pair.near.body_b) == ("ecm/ECM_base_link", "ecm/ECM_pitch_front_link")
