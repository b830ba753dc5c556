import os
import shutil
import subprocess
import sys
from pathlib import Path

import proximity_monitor

SCRIPT = """
import numpy as np
from proximity_monitor.geometry.patches import triangle_areas as areas
print(areas(2 * np.eye(3, k=1), np.array([[0, 1, 2]], np.uint32))[0], len(areas.stats.cache_hits))
"""


def run(folder, cache):
    """The area that a kernel computes, whether it came from the cache, and the log."""
    env = {**os.environ, "PYTHONPATH": str(folder), "PROXIMITY_MONITOR_CACHE": str(cache)}
    done = subprocess.run([sys.executable, "-c", SCRIPT], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    area, hits = done.stdout.split()
    return float(area), hits == "1", done.stderr


def test_kernels_are_cached_by_the_content_of_all_their_source(tmp_path):
    first, second, cache = tmp_path / "first", tmp_path / "second", tmp_path / "cache"
    for folder in (first, second):
        shutil.copytree(Path(proximity_monitor.__file__).parent, folder / "proximity_monitor")
    area, cached, log = run(first, cache)
    assert (area, cached, log.count("compiling kernels")) == (2, False, 1)
    assert run(second, cache) == (2, True, "")
    helper = second / "proximity_monitor/geometry/vectors.py"
    helper.write_text(helper.read_text().replace("return math.sqrt(dot(a, a))", "return dot(a, a)"))
    assert run(second, cache)[:2] == (8, False)


def test_a_cache_that_cannot_be_written_only_costs_time(tmp_path):
    (tmp_path / "file").touch()
    area, _, log = run(Path(proximity_monitor.__file__).parents[1], tmp_path / "file" / "cache")
    assert area == 2
    assert log.count("PROXIMITY_MONITOR_CACHE") == 1
