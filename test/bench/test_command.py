import json
import subprocess
import sys

import pytest
from support.liver_case import SHARED, load_liver_case
from support.ros import START, require_ros

from proximity_monitor.bench.case import load_case
from proximity_monitor.bench.peers import FclBody
from proximity_monitor.cli.main import main


def test_every_workload_agrees_with_its_peer(tmp_path, capsys):
    assert main(["bench", "--scale", "0.02", "--json", str(tmp_path / "out.json")]) == 0
    results = json.loads((tmp_path / "out.json").read_text())["results"]
    printed = capsys.readouterr().out
    assert {result["peer"] for result in results} >= {"Coal", "FCL", "libigl"}
    for result in results:
        assert result["difference"] <= 1e-6
        assert result["ratio"] == result["theirs"] / result["ours"]
        assert result["workload"] in printed


def test_a_different_answer_fails_the_run(monkeypatch, capsys):
    honest = FclBody.distance
    monkeypatch.setattr(FclBody, "distance", lambda a, b: honest(a, b) + 1e-6)
    assert main(["bench", "rigid", "--scale", "0.01"]) == 1
    assert "DIFFER" in capsys.readouterr().out


def test_a_case_file_is_read_as_the_tests_read_it():
    expected = load_liver_case()
    case = load_case(SHARED / "cases/psm_liver.json", SHARED / "data")
    assert list(case.joints.values()) == [frame.joints for frame in expected.frames]
    assert case.vertices(1.3)["liver"] == pytest.approx(expected.vertices("liver", 1.3))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["pairs"], "did you mean 'pair'"),
        (["--scale", "nan"], "--scale"),
        (["--case", "absent.json"], "absent.json"),
        (["--json", "absent/out.json"], "cannot write"),
    ],
)
def test_bad_arguments(arguments, cause, capsys):
    assert main(["bench", *arguments]) == 2
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize(
    ("workload", "scale", "rows"), [("live", "0.02", 1), ("soak", "0.002", 10)]
)
def test_the_nodes_state_agrees_with_the_library(tmp_path, workload, scale, rows):
    require_ros()
    command = [sys.executable, "-m", "proximity_monitor", "bench", workload, "--scale", scale]
    subprocess.run([*command, "--json", tmp_path / "out.json"], check=True, timeout=START)
    results = json.loads((tmp_path / "out.json").read_text())["results"]
    assert len(results) == rows
    assert all(0 < row["details"]["median (ms)"] <= 1e3 * row["ours"] for row in results)
