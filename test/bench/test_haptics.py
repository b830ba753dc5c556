import json
import subprocess
import sys

from support.ros import START, require_ros

require_ros()


def test_the_force_through_the_nodes_is_the_library_s(tmp_path):
    # A process of its own, since the workload moves the one that it runs in to another domain.
    command = [sys.executable, "-m", "proximity_monitor", "bench", "haptics", "--scale", "0.03"]
    done = subprocess.run(
        [*command, "--json", tmp_path / "out.json"], capture_output=True, text=True, timeout=START
    )
    assert done.returncode == 0, done.stdout + done.stderr
    result, *more = json.loads((tmp_path / "out.json").read_text())["results"]
    # A priority that the relays lack is never reported alone.
    assert len(more) == (result["details"]["our priority"] == "real-time")
    assert result["difference"] <= 1e-6 and result["details"]["force (N)"] > 0.05
    assert result["ours"] >= result["details"]["median (ms)"] / 1e3 > 0
