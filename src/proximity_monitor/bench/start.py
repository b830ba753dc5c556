"""From starting a process to its first result: from the caches, and with none."""

import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from proximity_monitor.bench import layouts
from proximity_monitor.bench.case import Case
from proximity_monitor.bench.given import Specimen
from proximity_monitor.bench.pair import SIZES, organs
from proximity_monitor.bench.peers import FclBody
from proximity_monitor.bench.player import playing
from proximity_monitor.bench.processes import children_caching_in
from proximity_monitor.bench.timing import LeftOut, Row, largest_difference, median
from proximity_monitor.errors import ProximityError
from proximity_monitor.geometry.mesh import Mesh

_ALLOWED = 3.0
"""Seconds, for a start from the caches."""

_FIRST_RESULT = """
import sys
import numpy as np
import proximity_monitor as pm

arrays = list(np.load(sys.argv[1]).values())
print(float(pm.distance(pm.Mesh(*arrays[:2]), pm.Mesh(*arrays[2:])).distance), flush=True)
"""

_Timed = tuple[float, float]
"""Seconds, and how far the result was from the expected one."""


def warm(
    scale: float, meshes: Sequence[Specimen], case: Case, no_ros: str | None
) -> Iterator[Row | LeftOut]:
    """The first start of each kind fills the caches, and is not counted."""
    pair, repeats = _pair(scale, meshes), 3 if scale >= 1 else 1
    runs = [_library(pair, None) for _ in range(1 + repeats)]
    yield _row("warm start, the library's first distance", runs[1:], 1e-7, 1)
    title = f"warm start, the nodes' first known state, {case.name}"
    yield (
        LeftOut(title, no_ros)
        if no_ros
        else _row(title, [_nodes(case, None) for _ in range(2)][1:], 1e-5, 1)
    )


def cold(
    scale: float, meshes: Sequence[Specimen], case: Case, no_ros: str | None
) -> Iterator[Row | LeftOut]:
    """Each start has an empty cache of its own. The usual one is not touched."""
    with TemporaryDirectory() as cache:
        run = _library(_pair(scale, meshes), Path(cache))
    yield _row("cold start, the library's first distance", [run], 1e-7, None)
    title = f"cold start, the nodes' first known state, {case.name}"
    with TemporaryDirectory() as cache:
        yield (
            LeftOut(title, no_ros)
            if no_ros
            else _row(title, [_nodes(case, Path(cache))], 1e-5, None)
        )


def _row(title: str, runs: list[_Timed], tolerance: float, target: float | None) -> Row:
    seconds, differences = np.array(runs).T
    peer = "a warm start's allowance"
    return Row(title, median(seconds), peer, _ALLOWED, target, differences.max(), tolerance)


def _pair(scale: float, meshes: Sequence[Specimen]) -> list[Mesh]:
    a, b = (meshes[0].centred, None) if meshes else organs(SIZES[0] * scale)
    return list(layouts.deforming_pair(a, b).bodies.values())


def _library(pair: list[Mesh], cache: Path | None) -> _Timed:
    a, b = (FclBody(mesh.vertices, mesh.triangles) for mesh in pair)
    with TemporaryDirectory() as folder, children_caching_in(cache):
        file = Path(folder, "pair.npz")
        np.savez(file, *(array for mesh in pair for array in (mesh.vertices, mesh.triangles)))
        command, started = [sys.executable, "-c", _FIRST_RESULT, str(file)], time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            assert process.stdout is not None
            line, seconds = process.stdout.readline(), time.perf_counter() - started
    if process.returncode:
        raise ProximityError(f"the library's process ended with exit code {process.returncode}")
    return seconds, largest_difference([float(line)], [a.distance(b)])


def _nodes(case: Case, cache: Path | None) -> _Timed:
    with playing(case, cache=cache) as player:
        return player.start_up, player.disagreement()
