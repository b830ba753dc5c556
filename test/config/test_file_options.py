"""The keys that choose what is read from a file reach its reader."""

import nrrd
import numpy as np
import pytest
from support.ros import write_config

from proximity_monitor.config.reader import load_config, parse_settings
from proximity_monitor.monitor.doubts import space_doubts
from proximity_monitor.monitor.inputs import Inputs
from proximity_monitor.ros.policy import profiles
from proximity_monitor.wire.incoming import routes

XACRO = """<robot name="r" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:arg name="side" default="0.1"/><xacro:arg name="shown" default="false"/>
  <link name="a"><xacro:if value="$(arg shown)">
    <collision><geometry><box size="$(arg side) 0.1 0.1"/></geometry></collision>
  </xacro:if></link>
</robot>"""


def both_ways(folder, **values):
    """From a file, where all is text, and from parameters, which have types."""
    return map(
        Inputs, (load_config(write_config(folder, **values)), parse_settings(values, folder))
    )


def test_xacro_arguments(tmp_path):
    (tmp_path / "r.xacro").write_text(XACRO)
    robot = {"urdf": "r.xacro", "xacro_args": {"side": 0.25, "shown": True}}
    for inputs in both_ways(tmp_path, robots={"r": robot}):
        assert np.ptp(inputs.robots["r"].bodies[0].vertices[:, 0]) == 0.25


@pytest.mark.parametrize(("segment", "x"), [(1, 0.003), (2, 0.008), ("big vein", 0.008)])
def test_a_segment_of_a_label_map(tmp_path, segment, x):
    labels = np.zeros((12, 6, 6), np.uint8)
    labels[2:5, 1:5, 1:5], labels[7:10, 1:5, 1:5] = 1, 2
    header = {"space": "left-posterior-superior", "space directions": np.eye(3)}
    for number, name in enumerate(("liver", "big vein")):
        fields = {"Name": name, "Layer": 0, "LabelValue": number + 1}
        header |= {f"Segment{number}_{key}": str(value) for key, value in fields.items()}
    nrrd.write(str(tmp_path / "a.seg.nrrd"), labels, header | {"space origin": np.zeros(3)})
    for inputs in both_ways(tmp_path, anatomy={"a": {"file": "a.seg.nrrd", "segment": segment}}):
        xs = inputs.structures["a"].bodies[0].vertices[:, 0]
        assert (xs.min() + xs.max()) / 2 == pytest.approx(x)
        assert "marked LPS" in next(space_doubts(inputs)).text


def test_the_access_policy_allows_every_input(tmp_path):
    (tmp_path / "a.off").write_text("OFF\n3 1 0\n0 0 0\n1 0 0\n0 1 0\n3 0 1 2\n")
    values = {
        "robots": {"r": {"description_topic": "d", "joint_topics": "j"}},
        "tools": {"t": {"topic": "t"}, "o": {"object_topic": "o"}},
        "anatomy": {
            "c": {"file": "a.off", "units": "m", "cloud_topic": "c", "kind": "sheet"},
            "s": {"shape_topic": "s"},
        },
    }
    settings = parse_settings(values, tmp_path)
    heard = {route.topic for route in routes(Inputs(settings))}
    assert {"c", "s", "o"} < heard < set(profiles(settings)["nbody_node"][0].subscribe)
