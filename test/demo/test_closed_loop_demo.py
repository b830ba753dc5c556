"""`proximity-monitor demo --scene guard`, with the real nodes and without."""

import re
import subprocess
import sys

import pytest
from support.ros import START, require_ros

from proximity_monitor.demo.closed_loop import STOP_DISTANCE


@pytest.mark.parametrize("option", ["--no-ros", "--picture"])
def test_only_the_filter_keeps_the_grasper_off_the_vessel(tmp_path, option):
    options = [option]
    if option == "--picture":
        require_ros()
        options.append(tmp_path / "gaps.png")
    command = [sys.executable, "-m", "proximity_monitor", "demo", "--scene", "guard", *options]
    done = subprocess.run(
        [*command, "--duration", "4"], capture_output=True, text=True, timeout=START
    )
    assert done.returncode == 0, done.stderr
    assert ("over ROS 2" in done.stdout) == (tmp_path / "gaps.png").exists()
    gaps = dict(re.findall(r"filter (\w+): (\S+) mm", done.stdout))
    assert float(gaps["off"]) < 1e3 * STOP_DISTANCE < float(gaps["on"])
    if option == "--no-ros":  # A simulated clock does not depend on the machine's speed.
        assert float(gaps["on"]) < 15
