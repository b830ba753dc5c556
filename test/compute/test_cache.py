import ast
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import proximity_monitor
from proximity_monitor.compute import cache as stored

MAKER = "proximity_monitor.field.build"
SCRIPT = """
import numpy as np
from proximity_monitor.geometry.patches import triangle_areas as areas
print(areas(2 * np.eye(3, k=1), np.array([[0, 1, 2]], np.uint32))[0], len(areas.stats.cache_hits))
"""


def run(folder, cache, script=SCRIPT):
    """The area that a kernel computes, whether it came from the cache, and the log."""
    env = {**os.environ, "PYTHONPATH": str(folder), "PROXIMITY_MONITOR_CACHE": str(cache)}
    done = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True)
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
    with (second / "proximity_monitor/geometry/tree.py").open("a") as unrelated:
        unrelated.write("# Edited\n")
    assert run(second, cache) == (2, True, "")
    helper = second / "proximity_monitor/geometry/vectors.py"
    helper.write_text(helper.read_text().replace("return math.sqrt(dot(a, a))", "return dot(a, a)"))
    assert run(second, cache)[:2] == (8, False)


def test_a_cache_that_cannot_be_written_only_costs_time(tmp_path):
    (tmp_path / "file").touch()
    area, _, log = run(Path(proximity_monitor.__file__).parents[1], tmp_path / "file" / "cache")
    assert area == 2
    assert log.count("PROXIMITY_MONITOR_CACHE") == 1


def test_two_processes_share_kernels_and_damaged_ones_are_compiled_again(tmp_path):
    folder = Path(proximity_monitor.__file__).parents[1]
    scripts = [SCRIPT, SCRIPT.replace("np.uint32", "np.int64")]

    def run_both():
        with ThreadPoolExecutor() as pool:
            return list(pool.map(lambda script: run(folder, tmp_path, script)[:2], scripts))

    assert run_both() == [(2, False)] * 2
    assert run_both() == [(2, True)] * 2
    cut, flipped = tmp_path.rglob("*triangle_areas*")
    cut.write_bytes(cut.read_bytes()[:100])
    content = bytearray(flipped.read_bytes())
    content[len(content) // 2] ^= 1
    flipped.write_bytes(content)
    assert run_both() == [(2, False)] * 2
    assert run(folder, tmp_path) == (2, True, "")


def test_arrays_that_are_damaged_misplaced_or_outdated_are_not_used(tmp_path, monkeypatch):
    monkeypatch.setenv("PROXIMITY_MONITOR_CACHE", str(tmp_path))
    stored.store_arrays("a", MAKER, {"values": np.arange(9000.0)})
    whole = (tmp_path / "a").read_bytes()
    # With a shorter shape numpy stops early, and so never reaches the zip file's own checksum.
    for damaged in (b"", whole[:-1], whole.replace(b"(9000,)", b"(1000,)")):
        (tmp_path / "a").write_bytes(damaged)
        assert stored.load_arrays("a", MAKER) is None
    for name in "ab":
        (tmp_path / name).write_bytes(whole)
    assert stored.load_arrays("a", MAKER)["values"].tolist() == list(range(9000))
    assert stored.load_arrays("b", MAKER) is None
    monkeypatch.setattr(stored, "source_digest", lambda module: "newer")
    assert stored.load_arrays("a", MAKER) is None


def test_the_key_follows_every_import_of_a_module_with_kernels():
    root = Path(proximity_monitor.__file__).parent
    checked = 0
    for path in root.rglob("*.py"):
        if "compute.jit import" not in (text := path.read_text()):
            continue
        module = ".".join(path.relative_to(root.parent).with_suffix("").parts)
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.Import):
                assert not any(a.name.startswith(root.name) for a in node.names), module
            elif isinstance(node, ast.ImportFrom) and (node.level or root.name in node.module):
                folder = (root.parent / node.module.replace(".", "/")).is_dir()
                homes = {f"{node.module}.{a.name}" if folder else node.module for a in node.names}
                assert homes <= stored._source(module)[1], module
                checked += 1
    assert checked > 200
