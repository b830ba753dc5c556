"""The figures and the verdict, on motions whose answers can be worked out by hand."""

import math

import numpy as np
import pytest
from pytest import approx
from support.recordings import JOINTS, configure, dip, put_hand, record, replay, times
from support.workbench import ORGAN, TRIANGLES, at, cube, shifted

from proximity_monitor.replay.bag_writer import BagWriter
from proximity_monitor.replay.series import Buckets, Spans
from proximity_monitor.replay.typestore import OURS, blank, header, message_type

TICK = 0.0101
SHEET = [(0.2, -1, -1), (0.2, 1, -1), (0.2, 0, 1)], [(0, 1, 2)]


def test_a_pass_through_the_slow_zone(tmp_path):
    result = replay(record(tmp_path / "bag", dip(0.008)), configure(tmp_path))
    summary, organ = result.summary, result.organ
    assert (result.code, summary["version"], summary["passed"]) == (0, 1, True)
    assert (summary["duration"], summary["blind_time"]) == (2.0, 0.0)
    assert organ["min_distance"] == approx(0.008, abs=1e-9)
    assert (organ["min_distance_stamp"], organ["min_distance_link"]) == (at(1) / 1e9, "arm/hand")
    assert organ["time_below_slow"] == approx(0.6, abs=TICK)
    assert (organ["time_below_stop"], organ["contacts"]) == (0, 0)
    levels = [row["detail"].split(":")[0] for row in result.rows(kind="state")]
    assert levels == ["CLEAR", "SLOW", "CLEAR"]
    assert min(float(row["distance"]) for row in result.rows("series.csv")) == organ["min_distance"]


@pytest.mark.parametrize(
    ("organ", "code", "below_stop"),
    [({}, 1, 0.35), ({"stop_distance": -0.003}, 0, 0.0), ({"guard": False}, 0, 0.35)],
)
def test_pressing_two_millimetres_in(tmp_path, organ, code, below_stop):
    result = replay(record(tmp_path / "bag", dip(-0.002)), configure(tmp_path, organ=organ))
    assert (result.code, result.organ["contacts"]) == (code, 1)
    assert result.organ["min_distance"] == approx(-0.002, abs=2e-5)
    assert result.organ["time_below_stop"] == approx(below_stop, abs=TICK)
    assert any(float(row["force"] or 0) > 0 for row in result.rows("series.csv"))


def test_uncertainty_stops_the_robot_but_changes_no_figure(tmp_path):
    config = configure(tmp_path, organ={"uncertainty": 0.003})
    result = replay(record(tmp_path / "bag", dip(0.006, 0.4), 0.4), config)
    assert (result.code, result.organ["min_distance"]) == (0, approx(0.006))
    assert any(row["detail"].startswith("STOP") for row in result.rows(kind="state"))


def test_a_structure_far_past_its_thresholds_has_its_exact_minimum(tmp_path):
    result = replay(record(tmp_path / "bag", dip(0.09, 1.26)), configure(tmp_path))
    assert result.organ["min_distance"] == approx(0.09, abs=1e-9)
    assert result.organ["min_distance_stamp"] == at(0.63) / 1e9


def test_one_sample_in_a_thousand_a_second_is_not_missed(tmp_path):
    bag = record(tmp_path / "bag", lambda t: 0.03 if t == 0.123 else 0.04, 0.3, rate=1000)
    assert replay(bag, configure(tmp_path)).organ["min_distance"] == approx(0.03, abs=1e-9)


@pytest.mark.parametrize("pace", [2.2, 7.0])
def test_skipping_cycles_changes_no_figure_and_no_event(tmp_path, pace):
    with BagWriter(tmp_path / "bag") as bag:
        bag.mesh("organ", at(0), "world", 1, ORGAN, TRIANGLES)
        for step, t in enumerate(times(3)):
            put_hand(bag, t, 0.016 + 0.016 * math.cos(pace * t) + 0.001 * math.sin(9 * t))
            if step % 3 == 0:
                bag.vertices("organ", at(t), "world", 1, shifted(0.002 * math.sin(3 * t)))
    config = configure(tmp_path, organ={"topic": "organ"})
    lean = replay(tmp_path / "bag", config)
    full = replay(tmp_path / "bag", config, "--every-cycle", out=tmp_path / "full")
    assert len(lean.rows("series.csv")) < len(full.rows("series.csv")) / 1.5
    assert lean.organ["contacts"] > 0 and lean.organ == approx(full.organ, abs=2e-5)
    told = [[(r["time"], r["kind"], r["detail"][:4]) for r in each.rows()] for each in (lean, full)]
    assert told[0] == told[1]


@pytest.mark.parametrize("seed", range(2))
def test_a_wandering_hand_has_the_figures_of_its_closed_form(tmp_path, seed):
    """It turns as well as slides, and the organ is cut twice."""
    random, stamps = np.random.default_rng(seed), times(3)
    slide, turn, face = (
        np.interp(stamps, np.linspace(0, 3, 13), random.uniform(*span, 13))
        for span in ((0.115, 0.146), (-0.3, 0.3), (-0.002, 0.002))
    )
    face = face[np.arange(len(stamps)) // 4 * 4]
    with BagWriter(tmp_path / "bag") as bag:
        for step, t in enumerate(stamps):
            bag.joints("joints", at(t), JOINTS, [slide[step], turn[step], 0])
            revision = step // 120
            if step % 120 == 0:
                triangles = np.roll(TRIANGLES, revision, axis=0)
                bag.mesh("organ", at(t), "world", revision, shifted(face[step]), triangles)
            elif step % 4 == 0:
                bag.vertices("organ", at(t), "world", revision, shifted(face[step]))
    config = configure(tmp_path, organ={"topic": "organ", "guard": False}, continuous=False)
    organ = replay(tmp_path / "bag", config).organ
    gaps = 0.2 + face - slide - 0.055 * np.cos(turn) - 0.005 * np.abs(np.sin(turn))
    assert organ["min_distance"] == approx(gaps.min(), abs=1e-7 if gaps.min() > 0 else 2e-5)
    for key, edge in (("time_below_slow", 0.02), ("time_below_stop", 0.005)):
        assert organ[key] == approx((gaps[:-1] <= edge).sum() / 100)
    assert organ["contacts"] == (np.diff(gaps <= 0, prepend=0) > 0).sum()


def through_a_sheet(tmp_path, samples):
    """Each sample is a stamp and a gap. The finger trails the hand by 33 mm."""
    with BagWriter(tmp_path / "bag") as bag:
        bag.mesh("organ", at(0), "world", 1, *SHEET)
        for number, (t, gap) in enumerate(samples):
            put_hand(bag, t, gap, recorded=number / 100)
    organ = {"topic": "organ", "timeout": 0, "kind": "sheet"}
    return replay(tmp_path / "bag", configure(tmp_path, organ=organ))


def test_a_jump_through_a_sheet_between_two_samples_is_a_contact(tmp_path):
    result = through_a_sheet(tmp_path, [(t, 0.03 if t < 0.325 else -0.07) for t in times(0.6)])
    assert (result.code, result.organ["contacts"], result.organ["min_distance"]) == (1, 1, 0.0)
    assert result.organ["min_distance_stamp"] == approx(at(0.323) / 1e9, abs=0.002)


@pytest.mark.parametrize("lap", [0.4, 1.5])
def test_a_looped_bag_has_no_crossing_between_its_end_and_its_start(tmp_path, lap):
    samples = [(t, gap) for gap in (0.03, -0.07, 0.03) for t in times(lap)]
    result = through_a_sheet(tmp_path, samples)
    assert (result.code, result.organ["contacts"]) == (0, 0)
    assert result.summary["duration"] == approx(3 * lap)
    assert result.organ["min_distance"] == approx(0.03, abs=1e-7)


@pytest.mark.parametrize("bad", ["nothing", "zero", "future"])
def test_joints_that_stop_or_lose_their_stamps_leave_it_blind(tmp_path, bad):
    with BagWriter(tmp_path / "bag") as bag:
        for t in times(2):
            if not 0.5 < t < 1.5:
                put_hand(bag, t, 0.05)
            elif bad != "nothing":
                bag.joints("joints", 0 if bad == "zero" else at(t + 1e6), JOINTS, [0, 0, 0], at(t))
    result = replay(tmp_path / "bag", configure(tmp_path))
    assert result.code == 1 and "blind" in result.summary["reasons"][0]
    if bad != "future":
        assert result.summary["blind_time"] == approx(0.9, abs=TICK)


def test_stamps_that_stay_zero_to_the_end_are_not_taken_for_the_end(tmp_path):
    with BagWriter(tmp_path / "bag") as bag:
        for t in times(2):
            bag.joints("joints", at(t) * (t <= 1), JOINTS, [0, 0, 0], at(t))
    result = replay(tmp_path / "bag", configure(tmp_path))
    assert result.summary["blind_time"] == approx(0.9, abs=TICK)
    assert "stamp is zero" in result.rows(kind="refused")[0]["detail"]


def test_blindness_counts_from_the_first_complete_sample(tmp_path):
    config = configure(tmp_path, organ={"topic": "organ", "timeout": 0})
    with BagWriter(tmp_path / "late") as bag:
        for t in times(2):
            put_hand(bag, t, 0.05)
        bag.mesh("organ", at(1), "world", 1, ORGAN, TRIANGLES)
    late = replay(tmp_path / "late", config)
    assert (late.code, late.summary["blind_time"]) == (0, 0)

    never = replay(record(tmp_path / "never", dip(0.05)), config)
    assert (never.code, never.summary["blind_time"], never.organ["min_distance"]) == (1, 2, None)
    assert "lacks /organ/mesh" in never.summary["reasons"][0]


def test_two_tools_that_meet_fail_it(tmp_path):
    with BagWriter(tmp_path / "bag") as bag:
        bag.mesh("probe", 0, "world", 1, *cube(0.01, (0.1, 0, 0)), time=at(0))
        for t in times(1):
            put_hand(bag, t, 0.145 - 0.038 * t)
    result = replay(tmp_path / "bag", configure(tmp_path, tools={"probe": {"topic": "probe"}}))
    assert result.summary["reasons"] == ["arm and probe came within their stop distance."]


def test_recorded_structures_and_thresholds_are_followed(tmp_path):
    added, changed = blank(OURS + "StructureArray"), blank(OURS + "ThresholdArray")
    added.header, changed.header = header(at(0.3)), header(at(0.5))
    added.structures = [message_type(OURS + "Structure")("vessel", "vessel", "{timeout: 0}")]
    changed.thresholds = [message_type(OURS + "Threshold")("anatomy.organ.stop_distance", 0.012)]
    with BagWriter(tmp_path / "bag") as bag:
        bag.mesh("/cell/vessel", at(0.1), "world", 1, shifted(0.01), TRIANGLES)
        bag.write("/cell/proximity/structures", added, at(0.3), latched=True)
        bag.write("/cell/proximity/thresholds", changed, at(0.5), latched=True)
        for t in times(2):
            put_hand(bag, t, dip(0.008)(t), topic="/cell/joints")
    config = configure(tmp_path)
    followed = replay(tmp_path / "bag", config)
    assert followed.code == 1 and followed.organ["time_below_stop"] == approx(0.2, abs=TICK)
    assert followed.summary["structures"]["vessel"]["min_distance"] == approx(0.018, abs=1e-7)
    assert replay(tmp_path / "bag", config, "--fixed-thresholds").code == 0


def test_two_configurations_on_one_bag(tmp_path):
    strict = configure(tmp_path / "strict", organ={"stop_distance": 0.012})
    result = replay(record(tmp_path / "bag", dip(0.008)), configure(tmp_path), "--compare", strict)
    other = result.summary["compared"]
    assert (result.code, other["passed"]) == (0, False)
    assert other["structures"]["organ"]["time_below_stop"] == approx(0.2, abs=TICK)
    (stop,) = result.rows("compared_events.csv", kind="stop")
    assert float(stop["time"]) == approx(0.9, abs=TICK)


def test_histories_stay_small_and_keep_their_worst():
    buckets, spans = Buckets(), Spans(int)
    values = np.random.default_rng(1).uniform(size=30_000)
    for step, value in enumerate(values):
        buckets.add(step * 10**7, value)
        spans.add(step, step + 1, "9" if step == 777 else str(step % 2))
    series = buckets.series()
    assert len(series.times) <= 2048 and len(spans.spans) <= 2000
    assert series.values.min() == values.min()
    assert series.times[series.values.argmin()] == approx(values.argmin() / 100)
    assert [s.start <= 777e-9 < s.end for s in spans.spans if s.label == "9"] == [True]
