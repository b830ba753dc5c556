"""The dVRK arm and the breathing liver, on real topics, against the case's own distances."""

import time

import numpy as np
import pytest
import yaml
from support.liver_case import load_liver_case
from support.ros import MEASURING, START, open_lab, proximities, require_ros, write_config, xyz

require_ros()

from proximity_monitor.ros import BodyPublisher  # noqa: E402

FLOAT32 = 1e-7
"""What a vertex under a metre from the origin loses on the wire, at most."""
STIFFNESS = 500.0


class Procedure:
    def __init__(self, lab, case):
        self.lab, self.case = lab, case
        self.bodies = {name: BodyPublisher(lab.node, f"anatomy/{name}") for name in case.rest}
        for name, mesh in case.rest.items():
            self.bodies[name].publish_mesh(mesh.vertices, mesh.triangles)

    def show(self, t, patience=60.0):
        """Both nodes' outputs for the scene as it is at time `t`."""
        lab, joints, since = self.lab, self.case.joints(t), self.lab.now().nanoseconds
        jaw = {"jaw": joints.pop("jaw")}
        vertices = {name: self.case.vertices(name, t) for name in self.bodies}
        due = 0.0

        def feed():
            # Each new shape costs a whole cycle, so it is repeated only for a late starter.
            nonlocal due
            if time.monotonic() >= due:
                due = time.monotonic() + 10.0
                for name, body in self.bodies.items():
                    body.publish_vertices(vertices[name])
            lab.send_joints("measured_js", joints)
            lab.send_joints("jaw/measured_js", jaw)

        def is_of_this_time(message):
            stamps = [each.stamp.sec * 10**9 + each.stamp.nanosec for each in message.sources]
            return message.valid and min(stamps) > since

        lab.feed = feed
        return lab.outputs(is_of_this_time, patience)


@pytest.fixture(scope="module")
def procedure(tmp_path_factory):
    case = load_liver_case()
    with open_lab(tmp_path_factory.mktemp("liver")) as lab:
        arm = {
            "urdf": str(case.urdf),
            "package_paths": [str(path) for path in case.package_paths],
            "joint_topics": ["measured_js", "jaw/measured_js"],
            "timeout": 30.0,
        }
        # So wide that all 90 pairs are listed.
        anatomy = {
            name: {"topic": f"anatomy/{name}", "timeout": 30.0, "slow_distance": 1.0}
            for name in case.rest
        }
        procedure = Procedure(lab, case)
        config = write_config(lab.folder, rate=20.0, robots={"psm1": arm}, anatomy=anatomy)
        # The other node keeps the defaults, so that both routes are held to the case.
        forced = {"culling": "voronoi", "method": "gjk_hash", "device": "opencl"}
        with config.open("a") as file:
            yaml.safe_dump({"nbody_node": {"ros__parameters": forced}}, file)
        lab.listen("diagnostics", "diagnostic_msgs/msg/DiagnosticArray")
        lab.start(config)
        procedure.show(0.0, START)
        yield procedure


@pytest.fixture(scope="module")
def frames(procedure):
    """For each frame of the case: it, and the two nodes' outputs."""
    return [(frame, *procedure.show(frame.t)) for frame in procedure.case.frames]


def test_both_nodes_give_every_distance_of_all_41_frames(frames):
    assert len(frames) == 41
    for frame, *outputs in frames:
        for message in outputs:
            listed = [p for p in proximities(message) if p.kind == p.ANATOMY]
            found = {(p.body_a.removeprefix("psm1/"), p.body_b): p.distance for p in listed}
            assert found.keys() == frame.distances.keys()
            for pair, expected in frame.distances.items():
                tolerance = FLOAT32 + (1e-7 if expected > 0 else 2e-5)
                assert found[pair] == pytest.approx(expected, abs=tolerance), (frame.t, pair)
            assert list(found.values()) == sorted(found.values())
            assert all(p.status == p.EXACT and p.clearance < p.distance for p in listed)


def test_the_statistics_show_that_each_forced_stage_ran(procedure, frames):
    statuses = [message.status[0] for message in procedure.lab.heard["diagnostics"]]
    seconds = [{v.key: v.value for v in s.values} for s in statuses if "nbody_node" in s.name]
    busy = [values for values in seconds if float(values.get("samples", 0))]
    assert busy
    for values in busy:
        assert values["culling"] == "voronoi" and values["device"].startswith("OpenCL on ")

    def total(key):
        return sum(float(values[key]) for values in busy)

    assert 0 < total("by_boxes") < total("pairs")
    assert 0 < total("voronoi_triangles") < total("voronoi_input")
    assert any("gjk_hash" in values["methods"] for values in busy)
    for key in ("by_gjk_hash", "gjk_steps", "triangle_tests", "voronoi_seconds", "exact_seconds"):
        assert total(key) > 0, key


def test_the_wrench_is_exactly_zero_in_free_space(frames):
    for frame, _, message in frames:
        for each in message.wrenches:
            if frame.distances[each.body.removeprefix("psm1/"), each.structure] > 0:
                assert each.reliable
                assert xyz(each.wrench.force) == xyz(each.wrench.torque) == [0, 0, 0]


def test_a_buried_link_is_negative_and_is_pushed_out(frames):
    buried = [
        each
        for frame, _, message in frames
        for each in message.wrenches
        if frame.distances[each.body.removeprefix("psm1/"), each.structure] < -0.015
    ]
    assert len(buried) > 50
    assert all(each.reliable and each.closest.distance < 0 for each in buried)
    sized = [each for each in buried if not each.body.endswith("sca_ee_link_0")]
    assert all(np.linalg.norm(xyz(each.wrench.force)) > 0 for each in sized)


def test_the_first_contact_pushes_the_tool_out(procedure):
    # The tip is 2.9 mm off at 1.6 s and 5.4 mm in at 1.8 s, so this is a fraction of a mm in.
    _, message = procedure.show(1.68)
    first = message.wrenches[0]
    assert (first.body, first.structure) == ("psm1/PSM1_tool_wrist_sca_ee_link_1", "liver")
    depth = -first.closest.distance
    assert 1e-4 < depth < 1e-3
    assert first.reliable
    force = np.array(xyz(first.wrench.force))
    assert 0 < np.linalg.norm(force) <= STIFFNESS * depth
    # The way out is the outward normal of the liver's own triangle.
    case = procedure.case
    a, b, c = case.vertices("liver", 1.68)[case.rest["liver"].triangles[first.closest.triangle_b]]
    outward = np.cross(b - a, c - a)
    assert force @ outward / np.linalg.norm(force) / np.linalg.norm(outward) > 0.7


def test_each_node_stays_under_a_gigabyte(procedure, frames):
    for name in MEASURING:
        assert procedure.lab.peak_memory(name) < 1e9
    assert "ERROR" not in procedure.lab.log
