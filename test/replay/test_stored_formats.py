"""What each released version wrote can still be read, and means the same."""

import json
from pathlib import Path

import pytest
from pytest import approx
from rosbags.rosbag2 import Reader
from support.recordings import replay

from proximity_monitor.replay.typestore import OURS, typestore

DATA = Path(__file__).resolve().parents[1] / "data"

pytestmark = pytest.mark.parametrize("stored", [DATA / "stored_1"], ids=lambda path: path.name)


def test_no_message_type_has_changed(stored):
    with Reader(stored / "bag") as reader:
        hashes = {each.msgtype: each.digest for each in reader.connections}
        assert sum(name.startswith(OURS) for name in hashes) >= 26
        assert {name: typestore().hash_rihs01(name) for name in hashes} == hashes
        for connection, _, data in reader.messages():
            message = typestore().deserialize_cdr(data, connection.msgtype)
            assert typestore().serialize_cdr(message, connection.msgtype) == data


def test_its_bag_gives_its_summary(stored, tmp_path):
    then = json.loads((stored / "summary.json").read_text())
    now = replay(stored / "bag", stored / "monitor.yaml", out=tmp_path).summary
    assert then.keys() <= now.keys() and len(now["reasons"]) == len(then["reasons"])
    for key in then.keys() - {"structures", "reasons", "warnings"}:
        assert now[key] == then[key], key
    figures = then["structures"]["organ"]
    assert {key: now["structures"]["organ"][key] for key in figures} == approx(figures, abs=2e-5)
    assert figures["min_distance"] == approx(-0.0015, abs=2e-5)
