import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from support import mesh_files as files

from proximity_monitor import ProximityError, limits, load_mesh

MANY = limits.MAX_TRIANGLES + 1
VTP = (Path(__file__).parent / "samples/text.vtp").read_bytes()
CROWD = files.dae(
    1,
    nodes="<node>" + '<instance_node url="#part"/>' * 2001 + "</node>",
    points=np.eye(3),
    faces=[[0, 1, 2]] * 5000,
)


@pytest.mark.parametrize(
    ("name", "data", "size"),
    [
        ("a.stl", b"solid", limits.MAX_FILE_BYTES + 1),
        ("a.stl", bytes(80) + MANY.to_bytes(4, "little"), 84 + 50 * MANY),
        ("a.off", files.off().replace(b"12 2", b"12 %d" % MANY), None),
        ("a.ply", files.ply().replace(b"face 2", b"face %d" % MANY), None),
        ("a.vtk", files.vtk().replace(b"POINTS 12", b"POINTS %d" % (3 * MANY)), None),
        ("a.vtp", VTP.replace(b'Polys="6"', b'Polys="%d"' % MANY), None),
        ("a.dae", CROWD, None),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_too_much_is_refused_before_room_is_made(tmp_path, name, data, size):
    with (tmp_path / name).open("wb") as file:
        file.write(data)
        file.truncate(size)  # A hole, which takes no disk.
    tracemalloc.start()
    try:
        with pytest.raises(ProximityError, match=f"{name}: .*more than the limit"):
            load_mesh(tmp_path / name, "m")
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()


def test_the_manual_states_the_limits():
    page = (Path(__file__).parents[2] / "docs/files.md").read_text()
    assert limits.MAX_TRIANGLES >= 5_000_000
    for name in ("TRIANGLES", "VERTICES", "FILE_BYTES", "VOXELS", "BODIES"):
        assert f"{getattr(limits, f'MAX_{name}'):,}" in page
