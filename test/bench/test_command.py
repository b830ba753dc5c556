import json
import subprocess
import sys

import pytest
import trimesh
from support.liver_case import SHARED, load_liver_case
from support.ros import START, require_ros

from proximity_monitor.bench import run
from proximity_monitor.bench.case import load_case
from proximity_monitor.bench.registry import WORKLOADS, Workload
from proximity_monitor.bench.timing import LeftOut, Row
from proximity_monitor.cli.main import main


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trimesh.creation.icosphere(2, 50).export("ball.stl")
    (tmp_path / "broken.ply").write_text("ply\nnonsense")
    return tmp_path


def test_a_run_on_a_file_goes_on_after_a_failure(folder, monkeypatch, capfd):
    monkeypatch.setitem(WORKLOADS, "crowd", Workload("absent.crowd", ""))
    outputs = ["--json", "out.json", "--markdown", "out.md", "--plot", "out.png"]
    assert main(["bench", "crowd", "rigid", "--mesh", "ball.stl", "--units", "mm", *outputs]) == 1
    document, printed = json.loads((folder / "out.json").read_text()), capfd.readouterr().out
    assert document["format"] == 1 and document["complete"] and "coal" in document["versions"]
    assert "absent" in document["workloads"]["crowd"]["failure"] and "FAILED: crowd" in printed
    (result,) = document["results"]
    assert result["workload"] == "rigid, ball.stl, 320 triangles each"
    assert result["agrees"] and result["ratio"] == result["theirs"] / result["ours"]
    assert result["workload"] in printed and result["workload"] in (folder / "out.md").read_text()
    assert (folder / "out.png").read_bytes().startswith(b"\x89PNG")


def test_each_row_is_stored_before_the_next_is_begun(folder, monkeypatch):
    def rows(*_):
        yield Row("first", 1.0, "Coal", 2.0)
        assert len(json.loads((folder / "out.json").read_text())["results"]) == 1
        raise KeyboardInterrupt

    monkeypatch.setattr(run, "rows_apart", rows)
    assert main(["bench", "--json", "out.json", "--plot", "out.svg"]) == 130
    assert not json.loads((folder / "out.json").read_text())["complete"]
    assert (folder / "out.svg").exists()


@pytest.mark.parametrize(
    ("arguments", "result", "code", "said"),
    [
        (["pair"], Row("a", 1.0, "Coal", 2.0, 100, 0.0, 1e-7), 0, "0 of 1 targets"),
        (["pair"], Row("a", 1.0, "Coal", 2.0, 1, 1e-6, 1e-7), 1, "DIFFER"),
        (["field"], LeftOut("a", "it is open"), 2, "nothing was measured for a: it is open"),
        (["--no-ros"], Row("a", 1.0, "Coal", 2.0), 0, "Left out: haptics; live."),
    ],
)
def test_exit_codes(arguments, result, code, said, monkeypatch, capsys):
    monkeypatch.setattr(run, "rows_apart", lambda *_: [result])
    assert main(["bench", *arguments]) == code
    assert said in "".join(capsys.readouterr())


def test_help_lists_the_workloads(capsys):
    with pytest.raises(SystemExit):
        main(["bench", "--help"])
    printed = capsys.readouterr().out
    assert all(f"  {name} " in printed for name in WORKLOADS)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("pairs", "did you mean 'pair'"),
        ("haptics --no-ros", "runs the nodes"),
        ("--scale nan", "--scale"),
        ("--case absent.json", "absent.json"),
        ("--data ball.stl", "must be a folder"),
        ("--json absent/out.json", "cannot write"),
        ("--markdown .", "not a plain file"),
        ("--json out --markdown out", "another output"),
        ("--mesh ball.stl --units mm --json ball.stl", "an input"),
        ("--plot out.txt", "png, svg, pdf"),
        ("--units mm", "there are none"),
        ("--mesh absent.stl", "absent.stl"),
        ("--mesh broken.ply --units m", "broken.ply"),
        ("--mesh ball.stl", "give units"),
        ("--mesh ball.stl --units m", "check --units"),
        ("--mesh ball.stl pair", "before --mesh"),
    ],
)
def test_bad_arguments(arguments, cause, folder, capsys):
    assert main(["bench", *arguments.split()]) == 2
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize(
    ("change", "cause"), [({"joints": {}}, "no value for the joint"), ({"t": -1}, "not negative")]
)
def test_a_bad_frame_of_a_case(small_case, change, cause, capsys):
    case = json.loads(small_case.read_text())
    case["frames"][3] |= change
    small_case.write_text(json.dumps(case))
    assert main(["bench", "--case", str(small_case)]) == 2
    assert cause in capsys.readouterr().err


def test_a_case_file_is_read_as_the_tests_read_it():
    expected = load_liver_case()
    case = load_case(SHARED / "cases/psm_liver.json", SHARED / "data")
    assert list(case.joints.values()) == [frame.joints for frame in expected.frames]
    assert case.vertices(1.3)["liver"] == pytest.approx(expected.vertices("liver", 1.3))


def test_the_nodes_state_agrees_with_the_library(tmp_path, small_case):
    require_ros()
    command = [sys.executable, "-m", "proximity_monitor", "bench", "live", "soak"]
    options = ["--scale", "0.001", "--case", small_case, "--json", tmp_path / "out.json"]
    subprocess.run([*command, *options], check=True, timeout=START)
    results = json.loads((tmp_path / "out.json").read_text())["results"]
    assert [row["of"] for row in results].count("soak") == 10 < len(results)
    assert all(0 < row["details"]["median (ms)"] <= 1e3 * row["ours"] for row in results)
