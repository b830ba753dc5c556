import numpy as np
import pytest
from support.liver_case import public_data

from proximity_monitor import ProximityError, load_robot

ROBOT = '<robot name="r" xmlns:xacro="http://www.ros.org/wiki/xacro">{}</robot>'.format
PART = ROBOT("""<!-- Größe --><xacro:macro name="part" params="side"><link name="jaw"><collision>
<geometry><box size="${side} ${2 * side} 1e-3"/></geometry></collision></link></xacro:macro>""")
MAIN = ROBOT("""<xacro:arg name="side" default="1"/><gazebo>$(find absent)</gazebo>
<xacro:include filename="$(find tool)/part.xacro"/><xacro:part side="$(arg side)"/>""")


@pytest.fixture
def load(tmp_path):
    package = tmp_path / "my packages" / "tool"
    package.mkdir(parents=True)

    def load(text, encoding="utf-8", **arguments):
        for name, content in (("part.xacro", PART), ("r.urdf", text)):
            (package / name).write_bytes(content.replace("\n", "\r\n").encode(encoding))
        return load_robot(package / "r.urdf", [package.parent], xacro_args=arguments)

    return load


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_includes_and_arguments(load, encoding):
    for arguments, side in (({}, 1), ({"side": 0.25}, 0.25)):
        vertices = load(MAIN, encoding, **arguments).meshes["jaw"].vertices
        assert np.ptp(vertices, axis=0) == pytest.approx([side, 2 * side, 0.001])


@pytest.mark.parametrize(
    ("text", "arguments", "cause"),
    [
        (MAIN, {"sid": 2}, "unknown xacro argument 'sid' .did you mean 'side'"),
        (MAIN.replace("find tool", "find lost"), {}, "package lost is neither"),
        (MAIN.replace("xacro:part", "xacro:prat"), {}, "unknown macro.*prat"),
        (MAIN.replace("$(arg side)", "${1 / 0}"), {}, "division by zero"),
        (ROBOT('<xacro:include filename="r.urdf"/>'), {}, "recursion"),
        (ROBOT('<xacro:macro name="a"><xacro:a/></xacro:macro><xacro:a/>'), {}, "recursion"),
        ('<!DOCTYPE r [<!ENTITY a "b">]>' + MAIN, {}, "entities"),
    ],
    ids=range(7),
)
def test_faults_are_named_and_leave_nothing_behind(load, text, arguments, cause):
    with pytest.raises(ProximityError, match=f"r.urdf: .*{cause}"):
        load(text, **arguments)
    assert list(load(MAIN).meshes) == ["jaw"]


@pytest.mark.parametrize(
    ("source", "flat"),
    [
        ("dvrk_model/urdf/Classic/PSM1.urdf.xacro", "flat/dvrk_psm1_classic.urdf"),
        ("dvrk_model/urdf/Classic/ECM.urdf.xacro", "flat/dvrk_ecm_classic.urdf"),
        ("lbr_description/urdf/med7/med7.xacro", "flat/lbr_med7.urdf"),
        (
            "moveit_resources_panda_description/urdf/panda.urdf.xacro",
            "moveit_resources_panda_description/urdf/panda.urdf",
        ),
    ],
)
def test_public_robots_match_their_expansions(source, flat):
    root = public_data("robots")
    ours, theirs = (load_robot(root / name, [root]) for name in (source, flat))
    values = dict.fromkeys(theirs.joint_names, 0.1)
    assert ours.meshes.keys() == theirs.meshes.keys()
    for link, mesh in ours.meshes.items():
        assert np.allclose(mesh.vertices, theirs.meshes[link].vertices, 0, 1e-9)
        assert np.allclose(ours.link_poses(values)[link], theirs.link_poses(values)[link], 0, 1e-9)
