"""Levels, their hysteresis and their latch, against distances that are known by hand."""

import re
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import yaml
from support.gantry import MM, TRIANGLES, WALL, Gantry, box, joints_at, write_gantry
from support.workbench import cube

from proximity_monitor.config.safety import CommandSettings, SafetySettings
from proximity_monitor.config.thresholds import thin_zones
from proximity_monitor.safety.state import Level

ROOT = Path(__file__).resolve().parents[2]
MANUAL = (ROOT / "docs/safety.md").read_text(encoding="utf-8")
CLEAR, SLOW, STOP, UNKNOWN = Level.CLEAR, Level.SLOW, Level.STOP, Level.UNKNOWN


@pytest.mark.parametrize(
    ("gap", "level", "scale"),
    [(40, CLEAR, 1), (17, SLOW, 0.8), (8, SLOW, 0.2), (4, STOP, 0), (-0.5, STOP, 0)],
)
def test_each_zone_has_its_level_and_names_the_pair(tmp_path, gap, level, scale):
    state = Gantry(tmp_path).step(gap)
    assert (state.level, state.speed_scale) == (level, pytest.approx(scale, abs=1e-5))
    assert (state.limit.body_a, state.limit.body_b) == ("arm/tool", "wall")
    assert state.limit.clearance == pytest.approx(gap * MM, abs=2e-5)
    assert "arm/tool" in state.reason and "wall" in state.reason


def test_the_allowed_speed_is_the_one_that_stops_in_time():
    safety = SafetySettings()
    assert safety.allowed_speed(4 * MM) == pytest.approx(0.0540, abs=5e-5)
    for tissue in (0.0, 0.02):
        speed = safety.allowed_speed(10 * MM, tissue)
        seconds = safety.reaction_time + speed / safety.braking
        assert safety.stopping_distance(speed) + tissue * seconds == pytest.approx(10 * MM)


def test_the_scale_of_a_fast_robot_lets_it_brake(tmp_path):
    state = Gantry(tmp_path, arm={"max_speed": 1.0}).step(9)
    assert state.speed_scale == pytest.approx(0.0540, abs=5e-5)


def test_clearance_goes_on_ageing_after_its_cycle(tmp_path):
    rig = Gantry(tmp_path, wall={"timeout": 0.5, "uncertainty": 0.001})
    rig.step(30, seconds=0.05)
    limit = rig.judge(0.04).limit
    assert limit.drift == pytest.approx(0.04 * 0.1 + 0.09 * 0.02)
    assert limit.clearance == pytest.approx(30 * MM - 0.001 - limit.drift)
    assert rig.judge(0.16).level is STOP


def test_a_body_that_never_ages_adds_no_drift(tmp_path):
    rig = Gantry(tmp_path)
    rig.step(30)
    assert rig.judge(0.05).limit.drift == pytest.approx(0.05 * 0.1)


@pytest.mark.parametrize("safety", [{}, {"hold": 0}, {"hysteresis": 0}])
@pytest.mark.parametrize(("edge", "inner", "outer"), [(5, STOP, SLOW), (20, SLOW, CLEAR)])
def test_a_distance_that_alternates_enters_once(tmp_path, safety, edge, inner, outer):
    rig = Gantry(tmp_path, safety=safety)
    assert rig.settle(edge + 0.1).level is outer
    assert {rig.step(edge + 0.1 * (-1) ** n).level for n in range(1, 80)} == {inner}
    assert rig.settle(edge + 1.2).level is outer


def test_the_sawtooth_of_slow_anatomy_does_not_flicker(tmp_path):
    rig = Gantry(tmp_path, wall={"timeout": 0.5})
    levels = [rig.step(6.5, before=lambda n=n: n % 10 or rig.wall(0)).level for n in range(1, 100)]
    assert sum(a is not b for a, b in pairwise(levels)) == 1
    assert levels[-1] is STOP


def test_thresholds_are_each_structures_own(tmp_path):
    vessel = {"topic": "vessel", "timeout": 0, "stop_distance": 0.012}
    rig = Gantry(tmp_path, anatomy={"vessel": vessel}, wall={"stop_distance": 0.001})
    rig.inputs.add_mesh("vessel", 1, 1, "world", 1, *cube(0.01, (-0.004, 0.016, 0)))
    state = rig.step(3)
    assert (state.level, state.limit.body_b) == (STOP, "vessel")


def test_a_structure_with_no_guard_never_slows_even_when_stale(tmp_path):
    rig = Gantry(tmp_path, wall={"guard": False, "timeout": 0.1})
    assert rig.step(-0.5).level is CLEAR
    assert rig.settle(-0.5).level is CLEAR
    assert rig.report.unknown_sources == ["wall"]


def test_permitted_pressing_is_no_stop(tmp_path):
    rig = Gantry(tmp_path, wall={"stop_distance": -0.003})
    assert STOP not in {rig.step(gap).level for gap in np.linspace(3, -1, 30)}
    assert rig.settle(-1).level is SLOW and rig.report.sweep.impacts
    assert rig.step(-3.2).level is STOP


def test_links_that_are_fixed_together_do_not_slow_their_robot(tmp_path):
    more = f"""<link name="mate">{box("0.002 0.002 0.002")}</link>
      <joint name="weld" type="fixed"><parent link="tool"/><child link="mate"/>
      <origin xyz="-0.003 0 0"/></joint>"""
    state = Gantry(tmp_path, arm={"urdf": write_gantry(tmp_path, more=more)}).step(40)
    assert (state.level, state.speed_scale, state.limit.body_a) == (CLEAR, 1, "arm/tool")


def test_a_latch_holds_until_it_is_reset_with_room_to_spare(tmp_path):
    rig = Gantry(tmp_path, safety={"latch": True})
    assert not rig.step(10).latched
    assert rig.step(4).latched
    assert "wall" in rig.guard.reset()["arm"]
    state = rig.settle(10)
    assert (state.level, state.latched, state.limit.body_b) == (STOP, True, "wall")
    assert rig.allowed([20, 0, 0], 10) == pytest.approx([0, 0, 0], abs=1e-6)
    assert rig.allowed([-20, 5, 0], 10) == pytest.approx([-20, 5, 0])
    assert rig.judge(1.0).level is UNKNOWN and rig.guard.reset()
    rig.settle(10)
    assert rig.guard.reset() == {}
    assert (rig.step(10).level, rig.step(10).latched) == (SLOW, False)


def two_arms(folder, **more):
    other = {"urdf": write_gantry(folder), "joint_topics": ["other"]}
    return Gantry(folder, robots={"other": other}, **more)


def test_each_robot_has_its_state_and_the_worst_is_overall(tmp_path):
    rig = two_arms(tmp_path)
    rig.step(40, before=lambda: rig.joints(joints_at(3, y=60), "other"))
    assert [state.level for state in rig.verdict.states.values()] == [CLEAR, STOP]
    assert rig.verdict.worst.robot == "other"
    rig.settle(3)
    assert rig.verdict.worst.level is UNKNOWN
    assert rig.verdict.states["arm"].unknown_sources == ("other",)


def test_a_robot_that_another_may_touch_is_not_missed_by_it(tmp_path):
    rig = two_arms(tmp_path, allowed_collisions={"other": "arm"})
    assert rig.step(40).level is CLEAR
    assert rig.verdict.states["other"].level is UNKNOWN


def test_two_robots_stop_each_other_and_share_the_gap(tmp_path):
    rig = two_arms(tmp_path)
    rig.step(50, before=lambda: rig.joints(joints_at(50, y=13), "other"))
    rows = {row.robot: row for row in rig.verdict.rows if row.body_b != "wall"}
    assert rows["arm"].jacobian == pytest.approx([0, -1, 0])
    assert rows["other"].jacobian == pytest.approx([0, 1, 0])
    assert rows["arm"].lower_bound + rows["other"].lower_bound == pytest.approx(-0.05 * 6 / 15)
    rig.step(50, before=lambda: rig.joints(joints_at(50, y=6), "other"))
    assert {state.level for state in rig.verdict.states.values()} == {STOP}


def test_a_robot_whose_pairs_were_too_far_to_list_slows_as_the_report_ages(tmp_path):
    rig = two_arms(tmp_path, allowed_collisions={"other": "arm"})
    assert rig.step(21, before=lambda: rig.joints(joints_at(8, y=60), "other")).level is CLEAR
    assert not rig.verdict.limits["arm"]
    assert rig.judge(0.05).level is CLEAR
    state = rig.judge(0.1)  # At its max_speed it could be at the threshold by now.
    assert (state.level, state.speed_scale) == (SLOW, 0) and "wall" in state.reason


def test_a_tool_on_no_robot_has_a_state_of_its_own(tmp_path):
    rig = Gantry(tmp_path, tools={"probe": {"topic": "probe"}})
    rig.inputs.add_mesh("probe", 1, 0, "world", 1, *cube(0.002, (-0.004, 0.08, 0)))
    assert rig.step(40).level is CLEAR
    assert rig.verdict.states["probe"].level is STOP


def test_thresholds_change_between_two_cycles(tmp_path):
    rig = Gantry(tmp_path)
    assert rig.step(25).level is CLEAR
    changes = {"anatomy.wall.slow_distance": 0.04, "anatomy.wall.stop_distance": 0.03}
    rig.inputs.set_thresholds(changes)
    assert rig.step(25).level is STOP and rig.report.thresholds == changes
    rig.inputs.set_thresholds({})
    assert rig.settle(25).level is CLEAR


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"anatomy.wall.stop_distance": 0.5}, "above slow_distance"),
        ({"anatomy.wall.slow_distance": float("nan")}, "finite"),
        ({"anatomy.wal.stop_distance": 0.001}, "did you mean 'wall'"),
        ({"anatomy.wall.timeout": 1.0}, "not a threshold"),
        ({"anatomy.wall.stop_distance": -0.001}, "sheet"),
    ],
)
def test_a_bad_threshold_is_refused_and_changes_nothing(tmp_path, changes, words):
    rig = Gantry(tmp_path, mesh=(WALL, TRIANGLES[:2]))
    with pytest.raises(ValueError, match=words):
        rig.inputs.set_thresholds(changes)
    assert rig.inputs.settings == rig.settings


def test_the_guard_and_its_filter_load_no_kernel():
    code = """import sys
import proximity_monitor.config.thresholds, proximity_monitor.safety.command_filter
import proximity_monitor.wire.reports, proximity_monitor.wire.safety
assert not {"numba", "pyopencl"} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("page", "heading", "model"),
    [
        ("safety.md", "## Settings", SafetySettings),
        ("controllers.md", "### Filter settings", CommandSettings),
    ],
)
def test_the_manual_lists_every_key_with_its_default(page, heading, model):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    section = text.split(f"\n{heading}\n")[1].split("\n#")[0]
    rows = dict(re.findall(r"(?m)^\| `(\w+)` \| (.*?) \|", section))
    assert set(rows) == set(model.model_fields)
    for key, field in model.model_fields.items():
        stated = yaml.safe_load(rows[key].strip("`")) if "`" in rows[key] else None
        assert stated == (None if field.is_required() or field.default == () else field.default)


def test_each_hazard_of_the_manual_has_the_test_that_it_names():
    tests = "".join(path.read_text() for path in ROOT.glob("test/*/test_*.py"))
    named = re.findall(r"`(test_\w+)`", MANUAL)
    assert named and all(f"def {name}(" in tests for name in named)


def test_a_slow_zone_that_is_too_thin_to_stop_in_is_warned_of(tmp_path):
    assert thin_zones(Gantry(tmp_path).settings) == []
    (warning,) = thin_zones(Gantry(tmp_path, arm={"max_speed": 0.25}).settings)
    assert "67.5 mm" in warning and "wall" in warning
