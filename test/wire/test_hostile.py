"""No message can make a kernel index out of bounds, or a cycle raise.

Kernels do not check their indices, so the arrays that reach them are checked here. With
NUMBA_BOUNDSCHECK=1 and an empty PROXIMITY_MONITOR_CACHE, the kernels' own are checked too.
"""

import math
import os
import random
from types import SimpleNamespace

import numpy as np
import pytest
from support.workbench import ORGAN, TRIANGLES, Workbench, at

from proximity_monitor.monitor.haptic import HapticCycle
from proximity_monitor.monitor.proximity import ProximityCycle
from proximity_monitor.replay.typestore import header
from proximity_monitor.wire.incoming import routes

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "250"))
CELLS = np.array(
    [[0, 1, 3, 7], [0, 3, 2, 7], [0, 2, 6, 7], [0, 6, 4, 7], [0, 4, 5, 7], [0, 5, 1, 7]]
)
NOTHING = np.empty(0, np.uint32)


def spoiled(rng, values, extremes):
    flat = values.ravel().copy()
    how = rng.integers(10)
    if how == 0:
        return flat[: rng.integers(len(flat) + 1)]
    if how == 1:
        return np.tile(flat, rng.integers(2, 4))
    if how == 2:
        return rng.permutation(flat)
    if how == 3 and len(flat):
        flat[:] = rng.choice([*extremes, flat[0]])
    if how == 4 and len(flat):
        flat[rng.integers(len(flat), size=rng.integers(1, 4))] = rng.choice(extremes)
    return flat


def vertices(rng):
    points = ORGAN * rng.choice([1, 1, 1, -1, 1e-30, 1e-3, 1e6], size=rng.choice([1, 3]))
    points = points + rng.normal(size=points.shape) * rng.choice([0, 0, 1e-9, 0.05])
    extremes = [math.nan, math.inf, 3e38, 1e9, -1e9, 1e6, -1e6, 1e-45, 0.0, 0.2]
    return spoiled(rng, points.astype(np.float32), extremes)


def indices(rng, rows):
    if rng.random() < 0.2:
        rows = rng.integers(len(ORGAN), size=(rng.integers(1, 40), rows.shape[1]))
    return spoiled(rng, rows.astype(np.uint32), [0, 7, 8, 2**31 - 1, 2**31, 2**32 - 1])


def check_in_bounds(source):
    stream = source.stream
    if stream.mesh is None:
        return
    cells = getattr(stream, "tetrahedra", None)
    for each in filter(None, [stream.sample, stream.previous, *stream.recent]):
        assert each.vertices.shape == stream.mesh.vertices.shape
        assert cells is None or cells.max() < len(each.vertices)
        assert np.isfinite(each.vertices).all()
    material = stream.mesh._material
    assert material.triangles.max() < len(material.extended(stream.mesh.vertices.copy()))
    for body in source.bodies:
        assert body.mesh.triangles.max() < len(body.vertices)


@pytest.mark.parametrize("cycle", [ProximityCycle, HapticCycle])
def test_hostile_bodies(tmp_path, cycle):
    rng = np.random.default_rng(3)
    organ = {
        "contacts": 3,
        "self_proximity": 0.01,
        "self_penetration": True,
        "self_collision": True,
    }
    tools = {"tool": {"topic": "tool"}} if cycle is ProximityCycle else {}
    bench = Workbench(tmp_path, cycle, organ=organ, tools=tools, device="cpu")
    deliver = {route.topic: route.deliver for route in routes(bench.inputs)}
    measured = 0
    for step in range(1, ROUNDS + 1):
        t, name = step / 100, rng.choice(["organ", "organ", "organ", *tools])
        message = SimpleNamespace(
            header=header(at(t + rng.choice([0, 0, 0, 0, 1e-9 - 0.01, -0.02, 9])), "world"),
            revision=rng.choice([1, 1, 1, 2**64 - 1]),
            removed=rng.random() < 0.03,
            vertices=vertices(rng),
            triangles=indices(rng, TRIANGLES) if rng.random() < 0.6 else NOTHING,
            tetrahedra=indices(rng, CELLS) if rng.random() < 0.6 else NOTHING,
        )
        deliver[f"{name}/{rng.choice(['mesh', 'vertices'])}"](message, at(t))
        report = bench.run(t, slide=0.15 + 0.05 * math.sin(step / 10))
        for source in (bench.inputs.structures | bench.inputs.tools).values():
            check_in_bounds(source)
        for pair in report.pairs:
            assert not math.isnan(pair.near.distance) and pair.clearance <= pair.near.distance
        measured += any(pair.near.body_b == "organ" for pair in report.pairs)
    assert measured > ROUNDS / 3
    assert len(bench.refused) > ROUNDS / 5

    bench.inputs.remove_body("organ")
    bench.mesh(t + 20, revision=5)
    nearest = next(p.near for p in bench.run(t + 20).pairs if p.near.body_b == "organ")
    assert nearest.body_a == "tool" or nearest.distance == pytest.approx(0.145)


def test_frames_in_cycles(tmp_path):
    """Against a plain table of parents, which refuses whatever would close a loop."""
    rng, bench = random.Random(4), Workbench(tmp_path, organ={"timeout": 0, "frame_timeout": 0})
    bench.mesh(0, frame="a")
    parents, placed = {"base": ("world", 0.0)}, 0

    def lineage(frame):
        chain, x = [frame], 0.0
        while chain[-1] in parents:
            parent, shift = parents[chain[-1]]
            chain, x = [*chain, parent], x + shift
        return chain, x

    for step in range(1, ROUNDS + 1):
        parent, child = rng.choices(["world", "a", "b", "c", "d"], k=2)
        shift, refused = rng.uniform(0, 0.01), len(bench.refused)
        stamp = rng.choice([None, at(step)])
        bench.inputs.add_transform(at(step), stamp, parent, child, (shift, 0, 0), (0, 0, 0, 1))
        if child in lineage(parent)[0]:
            assert "cycle of frames" in bench.refused[refused][1]
        else:
            parents[child] = parent, shift
        report = bench.run(step)
        (above_a, x), (above_world, origin) = lineage("a"), lineage("world")
        assert report.valid == (above_a[-1] == above_world[-1])
        if report.valid:
            placed += 1
            assert report.pairs[0].near.distance == pytest.approx(0.145 + x - origin)
    assert placed > ROUNDS / 5
