"""Damaged files load or are refused by name, in bounded memory. FUZZ_ROUNDS lengthens the run."""

import os
import random
import re
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from support import mesh_files as files

from proximity_monitor import ProximityError, load_mesh, load_robot
from proximity_monitor.files.srdf import load_srdf

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "30"))
TESTS = Path(__file__).parents[1]
LABELS = np.arange(24, dtype=np.uint8).reshape(4, 3, 2) % 2
URDF = b"""<robot name="r">
<link name="a"/>
<link name="b"><collision><origin xyz="0 0 1" rpy="0 1 0"/>
<geometry><cylinder radius="1" length="2"/></geometry></collision></link>
<link name="c"><visual><geometry><mesh filename="a.stl" scale="1 2 3"/></geometry></visual></link>
<joint name="a" type="revolute"><parent link="a"/><child link="b"/><axis xyz="0 0 1"/>
<limit lower="-1" upper="1"/></joint>
<joint name="b" type="prismatic"><parent link="b"/><child link="c"/>
<mimic joint="a" multiplier="2" offset="1"/></joint>
</robot>"""
SEEDS = {
    "a.urdf": URDF,
    "a.srdf": b'<robot>\n<disable_collisions link1="a" link2="b"/>\n</robot>',
    "a.obj": files.obj(),
    "a.off": files.off(),
    "a.ply": files.ply(),
    "b.ply": files.ply(binary=True),
    "a.dae": files.dae(1),
    "a.glb": files.glb(),
    "a.stl": files.stl(),
    "b.stl": files.stl(binary=True),
    "a.vtk": files.vtk(strips=[[0, 1, 2, 3]]),
    "b.vtk": files.vtk(binary=True, modern=True),
    "a.nrrd": files.nrrd(LABELS, encoding="gzip"),
    "a.nii": files.nifti(LABELS, np.eye(4), "meter"),
} | {path.name: path.read_bytes() for path in TESTS.glob("*/samples/*.[vm]??")}
LIES = b"0 -1 1 7 9999999 29999999 2147483647 4294967296 1e308 nan 1e-320 0.5".split()


def damage(data, rng):
    at, way = rng.randrange(len(data) + 1), rng.randrange(7)
    words = [*re.finditer(rb"-?[\d.]+" if way < 2 else rb'"[^"\n]*"', data)]
    if way < 3 and words:
        word = rng.choice(words)
        other = rng.choice(LIES) if way < 2 else rng.choice(words)[0]
        return data[: word.start()] + other + data[word.end() :]
    if way == 3:
        return data[:at]
    if way == 4:
        lines = data.split(b"\n")
        row = rng.randrange(len(lines))
        return b"\n".join(lines[:row] + rng.choices(lines, k=rng.randrange(3)) + lines[row + 1 :])
    patch = rng.choice([rng.randbytes(1), b"\xff\xff\xff\x7f", b"\xff" * 4, bytes(4)])
    return data[:at] + patch + data[at + len(patch) :]


def load(path):
    if path.suffix in (".urdf", ".srdf"):
        return (load_robot if path.suffix == ".urdf" else load_srdf)(path)
    return load_mesh(path, "m")


@pytest.mark.parametrize("name", sorted(SEEDS))
def test_damage_is_survived(name, tmp_path):
    rng, path = random.Random(name), tmp_path / name
    (tmp_path / "a.stl").write_bytes(files.stl())
    path.write_bytes(SEEDS[name])
    load(path)
    tracemalloc.start()
    try:
        for _ in range(ROUNDS):
            data = SEEDS[name]
            for _ in range(rng.randint(1, 3)):
                data = damage(data, rng)
            path.write_bytes(data)
            try:
                load(path)
            except ProximityError as error:
                assert name in str(error)
                assert "MemoryError" not in str(error)
            assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()
