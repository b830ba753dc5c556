"""What is written, and what is left alone."""

import io

import numpy as np
import pytest
from pytest import approx
from rosbags.interfaces import QosDurability
from rosbags.rosbag2 import Reader
from support.recordings import configure, dip, put_hand, record, replay, times
from support.workbench import URDF

from proximity_monitor.errors import ProximityError
from proximity_monitor.replay import report
from proximity_monitor.replay.bag_writer import STORAGES, BagWriter
from proximity_monitor.replay.tables import Table
from proximity_monitor.replay.typestore import typestore

FILES = {".proximity-monitor", "summary.json", "series.csv", "events.csv", "report.html"}


@pytest.fixture
def trial(tmp_path):
    return record(tmp_path / "bag", dip(0.008, 0.4), 0.4), configure(tmp_path)


def contents(folder):
    return {str(f.relative_to(folder)): f.read_bytes() for f in folder.rglob("*") if f.is_file()}


def test_a_second_run_replaces_ours_and_keeps_the_rest(trial):
    out = replay(*trial, "--results-bag", "mcap").out
    (out / "notes.txt").write_text("mine")
    assert replay(*trial, "--end", 0.1).summary["duration"] == 0.1
    assert {file.name for file in out.iterdir()} == FILES | {"notes.txt"}


@pytest.mark.parametrize("name", ["summary.json", "report.html", ".proximity-monitor"])
@pytest.mark.parametrize("was_ours", [False, True])
def test_a_file_that_is_not_ours_is_never_overwritten(tmp_path, trial, capsys, name, was_ours):
    out = replay(*trial).out if was_ours else tmp_path / "out"
    out.mkdir(exist_ok=True)
    (out / name).write_text("mine")
    before = contents(out)
    assert replay(*trial).code == 2
    assert contents(out) == before and name in capsys.readouterr().err


def test_a_link_is_not_written_through_and_a_file_is_no_folder(tmp_path, trial):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/series.csv").symlink_to(tmp_path / "elsewhere")
    assert replay(*trial).code == 2 and not (tmp_path / "elsewhere").exists()
    assert replay(*trial, out=trial[1]).code == 2


def test_an_interrupted_run_leaves_the_last_outputs_whole(trial, monkeypatch):
    out = replay(*trial).out
    before = contents(out)

    def interrupt(result):
        raise KeyboardInterrupt

    monkeypatch.setattr(report, "render", interrupt)
    assert replay(*trial, "--end", 0.1).code == 130
    assert contents(out) == before and {file.name for file in out.iterdir()} == FILES


def test_the_closest_moment_colours_each_vertex_by_its_nearest_approach(trial, monkeypatch):
    results = []
    monkeypatch.setattr(report, "render", lambda result: results.append(result) or "")
    replay(trial[0], configure(trial[1].parent, organ={"slow_distance": 0.1}))
    moment = results[0].closest
    bodies = {body.name: body for body in moment.bodies}
    assert (moment.link, moment.time) == ("arm/hand", 0.2)
    assert bodies["arm/hand"].vertices[:, 0].max() == approx(0.192)
    organ = bodies["organ"]
    outside = np.abs(organ.vertices - (0.187, 0, 0)) - 0.005
    expected = np.linalg.norm(outside.clip(min=0), axis=1)
    assert organ.nearest_approach.min() == approx(0.008)
    assert organ.nearest_approach == approx(np.where(expected <= 0.1, expected, np.inf), abs=1e-4)


def test_names_from_a_bag_stay_text(tmp_path, capsys):
    name = "<b>[red];=cmd()\u202e"
    with BagWriter(tmp_path / "=x") as bag:
        for t in times(0.1):
            put_hand(bag, t, 0.004)
        bag.description("urdf", URDF.replace("hand", name.replace("<", "&lt;")), time=1)
    result = replay(
        tmp_path / "=x", configure(tmp_path, {"urdf": None, "description_topic": "urdf"})
    )
    assert result.organ["min_distance_link"] == f"arm/{name}"
    assert {row["link"] for row in result.rows("series.csv")} == {"arm/<b>[red];'=cmd()\\u202e"}
    assert "<b>[red]" not in (result.out / "report.html").read_text()
    printed = capsys.readouterr().out
    assert "[red]" in printed and "\u202e" not in printed


def test_a_cell_is_never_a_formula_and_a_number_stays_a_number():
    file = io.StringIO()
    Table(file, ["a"]).write([["=cmd()", " +1", "-x", "@y", "\t=z", "a-b", -1.5, float("nan")]])
    assert file.getvalue() == "a\n'=cmd(),' +1,'-x,'@y,\\t=z,a-b,-1.5,\n"


@pytest.mark.parametrize("storage", STORAGES)
def test_the_results_bag_holds_what_the_nodes_would_have_published(trial, storage):
    result, heard = replay(*trial, "--results-bag", storage), {}
    with Reader(result.out / "results") as reader:
        offers = {c.topic: c.ext.offered_qos_profiles[0].durability for c in reader.connections}
        for connection, _, data in reader.messages():
            message = typestore().deserialize_cdr(data, connection.msgtype)
            heard.setdefault(connection.topic, []).append(message)
    assert offers["/tf_static"] is QosDurability.TRANSIENT_LOCAL
    for topic in ("pairs", "impacts", "wrenches", "state", "arm/state"):
        assert len(heard[f"/proximity/{topic}"]) == 41
    assert heard["/proximity/pairs"][20].pairs[0].distance == result.organ["min_distance"]
    assert heard["/proximity/state"][20].level == heard["/proximity/state"][20].SLOW
    markers = {marker.ns: marker for marker in heard["/proximity/markers"][2].markers}
    assert max(point.x for point in markers["body/arm/hand"].points) == approx(0.192)
    assert [point.x for point in markers["closest/slow"].points] == approx([0.192, 0.2])


def test_a_bag_appears_only_whole_and_never_over_another(tmp_path):
    with pytest.raises(KeyboardInterrupt), BagWriter(tmp_path / "bag") as bag:
        put_hand(bag, 0, 0.05)
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())
    with pytest.raises(ProximityError, match="exists already"):
        BagWriter(tmp_path)
