import json

import pytest
import trimesh

from proximity_monitor.bench.shapes import organ
from proximity_monitor.demo import procedure


@pytest.fixture
def small_case(tmp_path):
    """The demo's arm and motion, into an organ of 300 triangles."""
    script, mesh = procedure.Procedure(duration=2.0), organ(300, 1, 0.03)
    trimesh.Trimesh(mesh.vertices, mesh.triangles).export(tmp_path / "organ.ply")
    case = {
        "urdf": str(procedure.URDF),
        "structures": {"organ": "organ.ply"},
        "units": "m",
        "offset": [-each for each in procedure.PORT],
        "frames": [{"t": n / 4, "joints": script.joints(n / 4)} for n in range(9)],
    }
    (tmp_path / "robots").mkdir()
    (tmp_path / "small.json").write_text(json.dumps(case))
    return tmp_path / "small.json"
