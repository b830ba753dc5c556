"""What the nodes log about implausible sizes and places, each once."""

import pytest
from support.workbench import ORGAN, URDF, Workbench, at, cube

from proximity_monitor.monitor.doubts import Doubts


@pytest.mark.parametrize(
    ("vertices", "origin", "cause"),
    [
        (ORGAN, (0.5, 0, 0), None),
        (ORGAN * 1000, (0, 0, 0), "100 m across; millimetres were probably taken for metres"),
        (ORGAN / 1000, (0.1, 0, 0), "0.1 mm across; metres were probably taken for millimetres"),
        (cube(0.1, (0.25, 0.7, 0))[0], (0, 0.7, 0), "LPS may have been taken for RAS"),
        (ORGAN, (0, 250, 0), "translation of its frame is probably in millimetres"),
        (cube(0.1, (0, 0, 250))[0], (0, 0, 0), "vertices are probably offset by millimetres"),
    ],
    ids=range(6),
)
def test_a_mesh_is_doubted_when_it_arrives(tmp_path, vertices, origin, cause):
    bench = Workbench(tmp_path, arm={"urdf": None, "description_topic": "d"})
    doubts = Doubts(bench.inputs)
    bench.inputs.set_description("arm", URDF)
    bench.frame(0, "patient", origin)
    bench.joints(0)
    bench.inputs.advance(at(0))
    assert not doubts.news()
    told = []
    for revision in (1, 2):
        bench.mesh(0, vertices, frame="patient", revision=revision)
        bench.inputs.advance(at(0))
        told += doubts.news()
    assert [(each.subject, cause in each.text) for each in told] == [("organ", True)] * bool(cause)
