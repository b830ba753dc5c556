"""A wheel, built from an sdist as pip would, is whole and works away from the checkout."""

import os
import shutil
import site
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    work = tmp_path_factory.mktemp("wheel")
    generated = shutil.ignore_patterns(
        ".*", "build", "install", "log", "dist", "*.egg-info", "__pycache__"
    )
    shutil.copytree(ROOT, work / "source", ignore=generated)
    python = [sys.executable, "-m"]
    subprocess.run(
        [*python, "build", "--no-isolation", "--outdir", work, work / "source"], check=True
    )
    shutil.rmtree(work / "source")
    (wheel,) = work.glob("*.whl")
    target = work / "site packages"
    subprocess.run(
        [*python, "pip", "install", "--no-deps", "--no-index", "--target", target, wheel],
        check=True,
    )
    return target


def contents(folder):
    files = (f for f in folder.rglob("*") if f.is_file() and "__pycache__" not in f.parts)
    return {str(file.relative_to(folder)): file.read_bytes() for file in files}


def test_it_holds_every_source_file_and_message(installed):
    expected = contents(ROOT / "src/proximity_monitor")
    for folder in ("msg", "srv"):
        expected |= {f"interfaces/{folder}/{k}": v for k, v in contents(ROOT / folder).items()}
    found = contents(installed / "proximity_monitor")

    assert {".cl", ".msg", ".urdf", ".typed"} <= {Path(name).suffix for name in expected}
    assert sorted(found) == sorted(expected)
    assert found == expected


def test_its_command_runs_the_demo_on_opencl_without_the_messages(installed, tmp_path):
    command = installed / "bin/proximity-monitor"
    # -S leaves out .pth files, one of which leads back to the checkout.
    done = subprocess.run(
        [sys.executable, "-S", command, "demo", "--duration=2", "--device=opencl"],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": ":".join([str(installed), *site.getsitepackages()])},
        capture_output=True,
        text=True,
        timeout=600,
    )
    if "no OpenCL" in done.stderr and not os.environ.get("CI"):
        pytest.skip("there is no OpenCL device")

    assert done.returncode == 0, done.stderr
    assert "one process" in done.stdout
    assert "OpenCL on" in done.stdout
    assert "Summary" in done.stdout
