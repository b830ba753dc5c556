"""Where joints and TF put each body."""

import math

import numpy as np
import pytest
import trimesh
from pytest import approx
from support.workbench import (
    HAND_GAP,
    NO_TURN,
    ORGAN,
    TRIANGLES,
    URDF,
    Workbench,
    at,
    cube,
    distances,
    gap,
    write_urdf,
)

from proximity_monitor.errors import ProximityError

WIDE = {"slow_distance": 1.0}
HALF_TURN = (0.0, 0.0, 1.0, 0.0)


@pytest.mark.parametrize(("locked", "expected"), [(True, 0.04), (False, 0.01)])
def test_a_body_follows_its_frame_only_when_frame_locked(tmp_path, locked, expected):
    bench = Workbench(tmp_path, organ={"frame_locked": locked})
    bench.frame(0, "camera", (0, 0, 0))
    bench.mesh(0.1, frame="camera")
    bench.run(0.1)
    # The camera's pose at the scan's stamp is known only once this has arrived.
    bench.frame(0.2, "camera", (0.02, 0, 0))
    bench.run(0.2)
    bench.frame(0.4, "camera", (0.04, 0, 0))
    assert gap(bench.run(0.4)) == approx(HAND_GAP + expected, abs=1e-7)


def test_a_frame_that_stops_makes_its_body_stale(tmp_path):
    bench = Workbench(tmp_path, organ={"frame_timeout": 0.2})
    bench.mesh(0, frame="patient")
    assert "no transform connects frame 'patient'" in bench.run(0).sources[1].reason
    bench.frame(0, "patient", (0, 0, 0))
    bench.vertices(0.2, frame="patient")
    assert bench.run(0.2).pairs[0].stamp_b == at(0)
    report = bench.run(0.21)
    assert report.unknown_sources == ["organ"]
    assert "frame 'patient'" in report.sources[1].reason


def test_a_frame_timeout_of_zero_holds_a_registration_and_a_new_one_is_not_motion(tmp_path):
    bench = Workbench(tmp_path, organ={"timeout": 0, "frame_timeout": 0})
    bench.mesh(0, frame="patient")
    bench.frame(0, "patient", (0.01, 0, 0))
    assert gap(bench.run(1000)) == approx(HAND_GAP + 0.01)
    bench.frame(1001, "patient", (-0.05, 0, 0))
    report = bench.run(1001)
    assert gap(report) == approx(HAND_GAP - 0.05)
    assert report.pairs[0].velocity_b == [0, 0, 0]


@pytest.mark.parametrize(
    ("origin", "rotation", "cause"),
    [((1, 0, 0), (0, 0, 0, 2), "quaternion"), ((math.nan, 0, 0), NO_TURN, "finite")],
)
def test_a_bad_transform_is_charged_to_the_body_that_it_places(tmp_path, origin, rotation, cause):
    bench = Workbench(tmp_path)
    bench.frame(0, "table", (0, 0, 0))
    bench.frame(0, "patient", (0, 0, 0), parent="table")
    bench.mesh(0, frame="patient")
    bench.frame(0.1, "table", origin, rotation)
    bench.frame(0.1, "lamp", origin, rotation)
    assert [name for name, _ in bench.refused] == ["organ", "tf"]
    report = bench.run(0.1)
    assert gap(report) == approx(HAND_GAP)
    assert "'table'" in report.sources[1].refusal and cause in report.sources[1].refusal


def test_two_arms_from_one_description_are_each_placed_by_tf(tmp_path):
    other = {"urdf": write_urdf(tmp_path), "joint_topics": ["other"], "base_frame": "right"}
    bench = Workbench(tmp_path, arm={"base_frame": "left"}, organ=WIDE, robots={"other": other})
    bench.mesh(0)
    bench.frame(0, "left", (0.01, 0, 0))
    bench.joints(0, "other", slide=0.1)
    assert bench.run(0).unknown_sources == ["other"]
    bench.frame(0, "right", (0.5, 0, 0), HALF_TURN)
    found = distances(bench.run(0))
    assert found["arm/hand", "organ"] == approx(HAND_GAP - 0.01)
    assert found["other/hand", "organ"] == approx(0.5 - 0.1 - 0.055 - 0.3)


def test_joints_above_the_base_link_are_not_needed(tmp_path):
    bench = Workbench(tmp_path, arm={"base_link": "carriage"})
    bench.mesh(0)
    bench.frame(0, "carriage", (0.03, 0, 0))
    bench.inputs.add_joints("arm", at(0), at(0), ["turn", "jaw"], [0, 0])
    assert gap(bench.cycle.run(at(0))) == approx(HAND_GAP - 0.03)


@pytest.mark.parametrize(("parent", "fixed"), [("base", {"base": {}}), ("world", {})])
def test_links_follow_tf_where_there_are_no_joint_topics(tmp_path, parent, fixed):
    bench = Workbench(tmp_path, arm={"joint_topics": []}, static_transforms=fixed)
    bench.mesh(0)
    bench.frame(0, "hand", (0.1, 0, 0), parent=parent)
    assert bench.cycle.run(at(0)).unknown_sources == ["arm"]
    bench.frame(0, "finger", (0, 0, 0), parent=parent)
    report = bench.cycle.run(at(0))
    assert gap(report) == approx(HAND_GAP - 0.1)
    assert report.pairs[0].jacobian == []
    bench.frame(0.2, "hand", (0.1, 0, 0), parent=parent)
    assert "'finger'" in bench.cycle.run(at(0.2)).sources[0].reason


def test_joints_merge_from_several_topics_and_the_stalest_sets_the_age(tmp_path):
    bench = Workbench(tmp_path, arm={"joint_topics": ["a", "b"]})
    bench.mesh(0)
    add = bench.inputs.add_joints
    add("arm", at(0), at(0), ["turn", "not_ours", "slide"], [0, 9, 0.1], topic="a")
    assert "'jaw'" in bench.cycle.run(at(0)).sources[0].reason
    add("arm", at(0.01), at(0.01), ["jaw"], [0], topic="b")
    add("arm", at(0.05), at(0.05), ["turn", "slide"], [0, 0.11], topic="a")
    report = bench.cycle.run(at(0.05))
    assert gap(report) == approx(HAND_GAP - 0.11)
    assert report.pairs[0].stamp_a == at(0.01)
    add("arm", at(0.2), at(0.2), ["turn", "slide"], [0, 0.11], topic="a")
    assert bench.cycle.run(at(0.2)).unknown_sources == ["arm"]


def test_a_cycle_uses_the_newest_joint_sample_and_all_are_kept(tmp_path):
    bench = Workbench(tmp_path)
    bench.mesh(0)
    slides = np.linspace(0, 0.1, 300).tolist()
    for number, slide in enumerate(slides):
        bench.joints(number / 1000, slide=slide)
    assert [at[0] for _, at in bench.inputs.robots["arm"].joints.take_motion(0)] == slides
    assert gap(bench.cycle.run(at(0.3))) == approx(HAND_GAP - 0.1)


def test_a_bad_joint_message_changes_no_joint(tmp_path):
    bench = Workbench(tmp_path)
    bench.mesh(0)
    bench.joints(0)
    bench.joints(0.05, slide=-1, turn=math.nan)
    report = bench.cycle.run(at(0.05))
    assert gap(report) == approx(HAND_GAP)
    assert "'turn' is not finite" in report.sources[0].refusal


def test_a_description_may_arrive_change_and_be_refused_while_running(tmp_path):
    bench = Workbench(tmp_path, arm={"urdf": None, "description_topic": "description"})
    bench.mesh(0)
    assert "no description" in bench.run(0).sources[0].reason
    bench.inputs.set_description("arm", URDF)
    assert gap(bench.run(0.1)) == approx(HAND_GAP)
    bench.inputs.set_description("arm", URDF.replace("0.05 0 0", "0.06 0 0"))
    bench.inputs.set_description("arm", "<robot")
    report = bench.run(0.2)
    assert gap(report) == approx(HAND_GAP - 0.01)
    assert "arm: refused description" in report.sources[0].refusal


def test_a_tool_by_topic_follows_its_frame_and_takes_no_vertices(tmp_path):
    bench = Workbench(tmp_path, tools={"probe": {"topic": "probe"}})
    bench.mesh(0)
    bench.inputs.add_mesh("probe", at(0), 0, "tracker", 1, *cube(0.002))
    bench.inputs.add_vertices("probe", at(0), at(0), "tracker", 1, cube(0.001)[0])
    assert "rigid" in bench.refused[0][1]
    for t, x in ((0, 0.18), (0.1, 0.19)):
        bench.frame(t, "tracker", (x, 0, 0))
        report = bench.run(t)
    assert distances(report) == approx({("probe", "organ"): 0.009})
    assert report.pairs[0].velocity_a == approx([0.1, 0, 0])
    bench.inputs.add_mesh("probe", at(0.1), 0, "tracker", 2, *cube(0.01))
    assert gap(bench.run(0.1)) == approx(0.005)


def test_an_attached_tool_rides_on_its_link_and_is_lost_with_its_robot(tmp_path):
    trimesh.Trimesh(*cube(2, (100, 0, 0))).export(tmp_path / "needle.stl")
    needle = {"file": "needle.stl", "units": "mm", "attached_to": "arm/hand"}
    bench = Workbench(tmp_path, tools={"needle": needle})
    bench.mesh(0)
    report = bench.run(0, slide=0.05)
    assert distances(report) == approx({("needle", "organ"): 0.049})
    assert report.pairs[0].jacobian[0] == approx(-1)
    assert bench.cycle.run(at(0.2)).unknown_sources == ["arm", "needle"]


def test_ignored_links_are_not_measured_and_a_misspelt_one_is_an_error(tmp_path):
    bench = Workbench(tmp_path, organ={"ignore_links": ["hand"], **WIDE})
    bench.mesh(0, ORGAN, TRIANGLES)
    assert list(distances(bench.run(0))) == [("arm/finger", "organ")]
    with pytest.raises(ProximityError, match=r"anatomy\.organ.*did you mean 'hand'"):
        Workbench(tmp_path, organ={"ignore_links": ["hadn"]})
