"""The replay against brute force, and against a recording of the live nodes."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from rosbags.rosbag2 import Reader
from support.brute_force import paired_distances
from support.recordings import configure, dip, put_hand, record, replay, times

from proximity_monitor.replay.bag_writer import BagWriter
from proximity_monitor.replay.brute_force import surface_distance
from proximity_monitor.replay.typestore import typestore
from proximity_monitor.scene import Scene


def test_its_brute_force_agrees_with_least_squares():
    a, b = np.random.default_rng(2).normal(size=(2, 60, 3, 3))
    a[:10, 2] = a[:10, 1]
    found = [
        surface_distance(one[None], other[None], np.inf) for one, other in zip(a, b, strict=True)
    ]
    assert found == approx(paired_distances(a, b), abs=1e-9)
    assert min(found) < 1e-12 and max(found) > 1


@pytest.mark.parametrize("error", [0.0, 1e-4, -1e-4])
def test_verify_passes_the_truth_and_catches_a_tenth_of_a_millimetre(tmp_path, monkeypatch, error):
    distances = Scene.distances

    def wrong(*args, **options):
        return [
            replace(near, distance=near.distance + error) for near in distances(*args, **options)
        ]

    monkeypatch.setattr(Scene, "distances", wrong)
    config = configure(tmp_path, organ={"guard": False})
    result = replay(record(tmp_path / "bag", dip(-0.002)), config, "--verify")
    checked = result.summary["verification"]
    assert checked["frames"] >= 4 and result.code == bool(error)
    signs = {each["distance"] > 0 for each in checked["mismatches"]}
    assert signs == ({True, False} if error else set())


def with_outputs(tmp_path, of_gap, scored_gap):
    """A bag of one motion, beside the outputs for another, each sent 4 ms after its input."""
    config = configure(tmp_path, organ={"guard": False})
    made = replay(record(tmp_path / "other", of_gap, 1), config, "--results-bag", "mcap")
    with BagWriter(tmp_path / "bag") as bag, Reader(made.out / "results") as reader:
        for t in times(1):
            put_hand(bag, t, scored_gap(t))
        for connection, time, data in reader.messages():
            if connection.topic == "/proximity/pairs":
                message = typestore().deserialize_cdr(data, connection.msgtype)
                message.header.stamp.nanosec += 4_000_000
                message.pairs[0].stamp_b = message.header.stamp
                bag.write(connection.topic, message, time + 4_000_000)
    return replay(tmp_path / "bag", config, "--live")


def test_outputs_that_match_agree_and_show_their_latency(tmp_path):
    result = with_outputs(tmp_path, dip(0.002, 1), dip(0.002, 1))
    live = result.summary["live"]
    assert result.code == 0 and live["agrees"] and live["compared"] >= 100
    assert live["latency_median"] == live["latency_max"] == approx(0.004)


def test_live_nodes_that_saw_too_much_room_and_missed_a_stop_fail(tmp_path):
    result = with_outputs(tmp_path, dip(0.006, 1), dip(0.002, 1))
    live = result.summary["live"]
    assert result.code == 1 and live["max_difference"] == approx(0.004)
    assert (live["missed_events"], live["extra_events"], live["examples"][0]["kind"]) == (
        1,
        0,
        "stop",
    )


def test_there_must_be_a_live_run_to_compare(tmp_path, capsys):
    assert replay(record(tmp_path / "bag", dip(0.05), 0.1), configure(tmp_path), "--live").code == 2
    assert "lacks /proximity/pairs" in capsys.readouterr().err
