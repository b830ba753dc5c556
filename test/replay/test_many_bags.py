"""Several bags in one command, on real processes and a real Dask cluster."""

import json
import os
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import psutil
import pytest
import trimesh
from pytest import approx
from support.recordings import configure, dip, record, replay
from support.workbench import TRIANGLES, URDF, cube, shifted

from proximity_monitor.errors import ProximityError
from proximity_monitor.replay import batch
from proximity_monitor.replay.job import Job
from proximity_monitor.replay.options import Options
from proximity_monitor.replay.overrides import for_bag, load_settings


@pytest.fixture
def trials(tmp_path):
    """One passes; one fails, since its patient lies nearer; one is no bag."""
    (tmp_path / "patients").mkdir()
    bags = [record(tmp_path / "patients" / name, dip(0.008, 0.4), 0.4) for name in ("one", "=two")]
    trimesh.Trimesh(shifted(-0.004), TRIANGLES).export(tmp_path / "patients/two.obj", digits=12)
    (tmp_path / "patients/=two.monitor.yaml").write_text("anatomy: {organ: {file: two.obj}}")
    (tmp_path / "bad.mcap").write_bytes(b"not a bag")
    return [bags[0], tmp_path / "bad.mcap", bags[1]], configure(tmp_path)


def check(result):
    rows = result.rows("bags.csv")
    assert result.code == 2
    assert [(row["bag"], row["passed"]) for row in rows] == [
        ("one", "True"),
        ("bad", "False"),
        ("'=two", "False"),
    ]
    assert "damaged" in rows[1]["reasons"] and not (result.out / "bad").exists()
    for name, distance, row in (("one", 0.008, rows[0]), ("=two", 0.004, rows[2])):
        figures = json.loads((result.out / name / "summary.json").read_text())["structures"][
            "organ"
        ]
        assert figures["min_distance"] == float(row["min_distance"]) == approx(distance)


def test_local_processes_listen_nowhere_and_resume(trials, tmp_path):
    me, listening, seen = psutil.Process(), set(), set()
    before = {each.laddr for each in me.net_connections()}, set(me.children(recursive=True))
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(replay, *trials, "--jobs", 2)
        while not wait([running], 0.1).done:
            for process in {me, *me.children(recursive=True)} - before[1]:
                with suppress(psutil.Error):
                    listening |= {each.laddr for each in process.net_connections()}
                    seen.add(process.pid)
    check(result := running.result())
    assert len(seen) >= 3 and listening <= before[0]

    def written():
        return [(result.out / name / "summary.json").stat().st_mtime_ns for name in ("one", "=two")]

    first, bags = written(), trials[0][::2]
    assert replay(bags, trials[1]).code == 1 and written() == first
    trimesh.Trimesh(shifted(0.004), TRIANGLES).export(tmp_path / "patients/two.obj")
    configs = {"monitor.yaml": load_settings(trials[1])}
    jobs = [Job(bag, result.out / bag.name, configs, Options()) for bag in bags]
    assert [job.finished() is None for job in jobs] == [False, True]
    assert replace(jobs[0], options=Options(end=0.1)).finished() is None


def test_a_dask_cluster(trials):
    from distributed import LocalCluster

    with LocalCluster(
        host="127.0.0.1", n_workers=1, threads_per_worker=2, dashboard_address="127.0.0.1:0"
    ) as cluster:
        check(replay(*trials, "--scheduler", cluster.scheduler_address))
        tasks = cluster.scheduler.task_prefixes
        assert sum(prefix.state_counts["processing"] for prefix in tasks.values()) == 3


@dataclass
class Fatal:
    """A job whose process dies, as when it is killed for its memory."""

    out: Path

    def __reduce__(self):
        return os._exit, (1,)


def test_a_process_that_dies_takes_only_its_own_bag():
    outcomes = list(batch.locally([Fatal(Path("a")), Fatal(Path("b"))], 1))
    assert [(each.name, "died" in each.error) for each in outcomes] == [("a", True), ("b", True)]


def test_a_folder_of_bags_is_no_bag_and_names_one(trials, tmp_path, capsys):
    assert replay(tmp_path / "patients", trials[1]).code == 2
    assert "did you mean '=two' in it?" in capsys.readouterr().err


def test_folder_names_are_plain_and_never_clash():
    paths = ["/a/trial.mcap", "/b/Trial.db3", "/a/bags.csv", "/a/.x\n$(y)", "/a/liver_3"]
    names = batch.folder_names([Path(path) for path in paths])
    assert len({name.casefold() for name in (*names, "bags.csv")}) == 6
    assert names[3:] == ["_x__(y)", "liver_3"]


def test_a_file_beside_a_bag_changes_replaces_and_removes(tmp_path):
    config = configure(tmp_path, organ={"topic": "organ", "stop_distance": 0.002, "guard": False})
    beside, bag = tmp_path / "p/trial.monitor.yaml", tmp_path / "p/trial.mcap"
    beside.parent.mkdir()
    beside.write_text(
        "/**:\n  ros__parameters:\n    anatomy.organ: {file: a.stl, guard: null}\n"
        "    static_transforms.base.xyz: [0, 0, 1]"
    )
    settings = for_bag(load_settings(config), bag)
    organ = settings.anatomy["organ"]
    assert (organ.topic, organ.file, organ.timeout) == (None, tmp_path / "p/a.stl", 0)
    assert (organ.stop_distance, organ.guard) == (0.002, True)
    assert settings.static_transforms["base"].xyz == (0, 0, 1)
    beside.write_text("anatomy.organ.stop_distanse: 1")
    with pytest.raises(ProximityError, match=r"trial.monitor.yaml.*did you mean 'stop_distance'"):
        for_bag(load_settings(config), bag)


def test_frames_that_were_left_out_follow_another_world_frame(tmp_path):
    (tmp_path / "trial.monitor.yaml").write_text("world_frame: table")
    settings = for_bag(load_settings(configure(tmp_path)), tmp_path / "trial.mcap")
    assert settings.anatomy["organ"].frame == settings.static_transforms["base"].parent == "table"


def test_a_bag_is_replayed_again_when_a_file_behind_a_macro_has_changed(tmp_path):
    config, bag = configure(tmp_path), record(tmp_path / "trial", dip(0.008, 0.1), 0.1)
    robot = '<robot name="arm" xmlns:xacro="http://www.ros.org/wiki/xacro">'
    (tmp_path / "names.xacro").write_text(f'{robot}<xacro:property name="n" value="tip"/></robot>')
    text = URDF.replace('<robot name="arm">', f'{robot}<xacro:include filename="names.xacro"/>')
    text = text.replace('<box size="0.004 0.004 0.004"/>', '<mesh filename="${n}.stl"/>')
    (tmp_path / "arm.urdf").write_text(text)
    trimesh.Trimesh(*cube(0.004)).export(tmp_path / "tip.stl")
    job = Job(bag, tmp_path / "out", {"monitor.yaml": load_settings(config)}, Options())
    job.run()
    for file in (tmp_path / "tip.stl", tmp_path / "names.xacro"):
        assert job.finished() is not None
        written = file.stat().st_mtime_ns
        os.utime(file, ns=(0, written + 10**9))
        assert job.finished() is None
        os.utime(file, ns=(0, written))
