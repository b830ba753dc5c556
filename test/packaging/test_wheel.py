"""A wheel, built from an sdist as pip would, is whole and works away from the checkout."""

import os
import shutil
import site
import subprocess
import sys
import time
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


def test_its_command_starts_the_demo_without_the_messages(installed, tmp_path):
    """No further than the start: its cache is empty, so the rest would take minutes."""
    # -S leaves out .pth files, one of which leads back to the checkout.
    with subprocess.Popen(
        [sys.executable, "-S", "-u", installed / "bin/proximity-monitor", "demo", "--duration=1"],
        cwd=tmp_path,
        env={
            **os.environ,
            "PYTHONPATH": ":".join([str(installed), *site.getsitepackages()]),
            "PROXIMITY_MONITOR_CACHE": str(tmp_path),
        },
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as demo:
        while demo.poll() is None and not any(tmp_path.glob("kernels/*/*.*")):
            time.sleep(0.05)
        demo.terminate()
        output, errors = demo.communicate()

    assert "in one process" in output, errors
    # Being stopped while it compiles is quiet.
    complaints = [line for line in errors.splitlines() if "compiling kernels" not in line]
    assert (demo.returncode, complaints) == (130, [])


def test_replay_knows_our_messages_and_needs_no_ros(installed, tmp_path):
    """No kernel is run, for the same reason."""
    script = """
import sys
from pathlib import Path
from proximity_monitor.replay import report, scoring, typestore
from proximity_monitor.replay.bag import Bag

with Bag(Path(sys.argv[1])) as bag:
    (record,) = bag.records(["/organ/mesh"])
print(typestore.typestore().deserialize_cdr(record.data, record.type_name).revision)
print("rclpy" in sys.modules, scoring.__file__)
try:
    from proximity_monitor.ros import BodyPublisher
except ImportError as error:
    print(error)
"""
    printed = subprocess.check_output(
        [sys.executable, "-S", "-c", script, ROOT / "test/data/stored_1/bag"],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": ":".join([str(installed), *site.getsitepackages()])},
        text=True,
    )
    assert printed.startswith(f"7\nFalse {installed}")
    assert "BodyPublisher cannot be used" in printed
