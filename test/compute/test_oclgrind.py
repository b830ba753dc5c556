"""PoCL hides the races and stray accesses that a GPU shows, so a simulator looks for them."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from support.missing import missing

EVERY_KERNEL = """
from support.shapes import *
import proximity_monitor as pm

field = pm.DistanceField(cube(4), 0.5 * MM, "opencl")
assert "Oclgrind" in field.device, field.device
assert abs(field.sample([[0, 0, MM], [1, 1, 1]])[0] + MM) <= field.error
for tissue in (sheet(20, cells=1), sheet(40, cells=18)):
    felt = field.wrench(tissue, pm.PenaltyLaw(1000), pose((0, 0, 1.5)))
    assert abs(felt.force[2] - 0.5) < 0.01, felt.force
near = field.closest(sheet(20, cells=1), pose((0, 0, 2.4)), exact=False)
assert near.status == pm.Status.APPROXIMATE and abs(near.distance - 0.4 * MM) < 0.1 * MM

scene = pm.Scene()
for name, x in (("a", 0), ("b", 3), ("c", 7)):
    scene.add(name, box(2, (x, 0, 0), splits=1))
assert abs(scene.nearest("voronoi", device="opencl")["c"].distance - 2 * MM) < 1e-12
assert scene.self_distances("a", culling="voronoi", device="opencl").max() <= MM
assert "Oclgrind" in scene.statistics.device

layers = joined(sheet(6, cells=3), sheet(6, (0.3, 0.2, 1), cells=3))
end = layers.vertices.copy()
end[21, 2] = -MM
assert abs(pm.self_impacts(layers, end, "chromatic", "opencl").times[0] - 0.5) < 1e-9
"""

RACE = """
import pyopencl as cl
context = cl.Context(cl.get_platforms()[0].get_devices())
program = cl.Program(context, "__kernel void f(__global int *x) { *x = get_global_id(0); }")
target = cl.Buffer(context, cl.mem_flags.READ_WRITE, 4)
program.build().f(cl.CommandQueue(context), (4,), None, target).wait()
"""


def complaints(script, tmp_path):
    if not shutil.which("oclgrind"):
        missing("oclgrind is not installed")
    log = tmp_path / "oclgrind.log"
    path = os.pathsep.join([str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH", "")])
    subprocess.run(
        ["oclgrind", "--data-races", "--check-api", "--log", log, sys.executable, "-c", script],
        env={**os.environ, "PYOPENCL_NO_CACHE": "1", "PYTHONPATH": path},
        check=True,
    )
    return log.read_text()


def test_the_kernels_are_clean(tmp_path):
    assert complaints(EVERY_KERNEL, tmp_path) == ""


def test_a_planted_race_is_found(tmp_path):
    assert "data race" in complaints(RACE, tmp_path)
