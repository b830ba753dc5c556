import numpy as np
import pytest
import trimesh
from scipy.spatial import cKDTree
from support import mesh_files as files
from support.liver_case import load_liver_case, public_data
from support.mesh_files import as_trimesh

from proximity_monitor import Kind, ProximityError, load_robot
from proximity_monitor.files.urdf import parse_robot

BOX = '<box size="1 2 3"/>'


def shape(geometry, tag="collision", origin=""):
    return f"<{tag}>{origin}<geometry>{geometry}</geometry></{tag}>"


def link(*shapes):
    return f'<robot name="r"><link name="jaw">{"".join(shapes)}</link></robot>'


def mesh(uri, more=""):
    return link(shape(f'<mesh filename="{uri}" {more}/>'))


def jaw(text, *arguments, **options):
    return as_trimesh(parse_robot(text, *arguments, **options).meshes["jaw"])


def joint(name="j", kind="revolute", parent="a", child="b", inner=""):
    ends = f'<parent link="{parent}"/><child link="{child}"/>'
    return f'<joint name="{name}" type="{kind}">{ends}{inner}</joint>'


def tree(*joints, links="ab"):
    return "<robot>" + "".join(f'<link name="{n}"/>' for n in links) + "".join(joints) + "</robot>"


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "share" / "tool"
    folder.mkdir(parents=True)
    (folder / "a jaw.stl").write_bytes(files.stl())
    (folder / "jaw.dae").write_bytes(files.dae(0.01))
    return folder


def test_shapes_merge_and_visuals_only_stand_in():
    placed = shape(BOX, origin='<origin xyz="10 0 0" rpy="1.5707963267948966 0 0"/>')
    text = link(shape(BOX), placed, shape('<mesh filename="absent.dae"/>', "visual"))
    assert jaw(text).bounds == pytest.approx(np.array([[-0.5, -1.5, -1.5], [10.5, 1.5, 1.5]]))
    assert jaw(text).volume == pytest.approx(12)
    assert jaw(link(shape(BOX, "visual"))).volume == pytest.approx(6)
    assert parse_robot(text).meshes["jaw"].kind is Kind.SOLID
    assert parse_robot(link()).meshes == {}


def test_a_box_of_size_zero_is_a_point():
    point = jaw(link(shape('<box size="0 0 0"/>', origin='<origin xyz="1 2 3"/>')))
    assert (point.vertices == (1, 2, 3)).all()


@pytest.mark.parametrize("radius", [1e-5, 0.004, 2])
def test_round_shapes_enclose_the_true_ones_by_the_stated_excess(radius):
    ball = jaw(link(shape(f'<sphere radius="{radius}"/>'))).apply_scale(1 / radius)
    assert ball.is_volume
    assert (ball.face_normals * ball.triangles[:, 0]).sum(axis=1).min() >= 1 - 1e-12
    assert np.linalg.norm(ball.vertices, axis=1).max() <= 1.0046
    rod = jaw(link(shape(f'<cylinder radius="{radius}" length="{2 * radius}"/>')))
    rod.apply_scale(1 / radius)
    assert rod.is_volume
    assert (rod.face_normals * rod.triangles[:, 0]).sum(axis=1) == pytest.approx(1, abs=1e-12)
    assert np.linalg.norm(rod.vertices[:, :2], axis=1).max() <= 1.0013


def test_scales_mirrors_and_declared_units(package):
    assert jaw(mesh("a jaw.stl", 'scale="-2 1 1"'), folder=package).volume == pytest.approx(12)
    assert jaw(mesh("jaw.dae", 'scale="2"'), folder=package).extents == pytest.approx(
        [0.02, 0.04, 0.06]
    )


def test_every_way_to_name_a_mesh(package, tmp_path, monkeypatch):
    uri, file = "package://tool/a jaw.stl", package / "a jaw.stl"
    found = [
        jaw(mesh(uri), [tmp_path, package.parent]),
        jaw(mesh(uri), str(package)),
        jaw(mesh(file.as_uri())),
        jaw(mesh(file)),
        jaw(mesh("../tool/a jaw.stl"), folder=package),
    ]
    index = tmp_path / "share/ament_index/resource_index/packages"
    index.mkdir(parents=True)
    (index / "tool").touch()
    monkeypatch.setenv("AMENT_PREFIX_PATH", f"{tmp_path / 'absent'}:{tmp_path}")
    assert [found.volume for found in [*found, jaw(mesh(uri))]] == pytest.approx([6] * 6)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
def test_files_as_people_save_them(package, encoding):
    clutter = '<gazebo><sensor:camera/></gazebo><transmission/><material name="Größe"/></robot>'
    text = f'\r\n<?xml version="1.0" encoding="{encoding}"?>\r\n' + mesh("a jaw.stl")
    text = text.replace("</robot>", clutter).replace("</link>", "<inertial/></link>")
    (package / "r.urdf").write_bytes(text.encode(encoding))
    assert as_trimesh(load_robot(package / "r.urdf").meshes["jaw"]).volume == pytest.approx(6)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (mesh("package://tool/lost.stl"), "link 'jaw': mesh 'package://tool/lost.stl': .*no file"),
        (mesh("package://other/a.stl"), "link 'jaw': .*package 'other' is neither in"),
        (mesh("model://tool/a.stl"), "only package:// and file://"),
        (mesh("a jaw.stl"), "no folder for a relative path"),
        (mesh("package://tool/jaw.dae", 'scael="2 2 2"'), "did you mean 'scale'"),
        (link(shape('<capsule radius="1" length="1"/>')), "link 'jaw': .*not <capsule>"),
        (link(shape(BOX + '<sphere radius="1"/>')), "must hold one of"),
        (link(shape(BOX, "colision")), "did you mean 'collision'"),
        (link("<collision/>"), "link 'jaw': .*geometry"),
        (link(shape('<box size="1 2"/>')), "size must be 3 numbers"),
        (link(shape('<sphere radius="-1"/>')), "negative"),
        (link(shape('<sphere radius="nan"/>')), "not finite"),
        (link(shape('<sphere radius="${r}"/>')), "link 'jaw': .*float"),
        (link(shape(BOX, origin='<origin quat_xyzw="1 0 0 0"/>')), "attribute 'quat_xyzw'"),
        (link("<xacro:jaw/>"), "xacro"),
        (link(shape(BOX))[:-5], "line 1: not valid XML"),
        ('<!DOCTYPE r [<!ENTITY a "b">]>' + link(), "entities"),
        ("<sdf/>", "not <robot>"),
        ("<robot/>", "no links"),
        (tree(joint(kind="floating")), "joint 'j': type 'floating' is not supported"),
        (tree(joint(inner='<axis xyz="0 0 0"/>')), "joint 'j': the axis is zero"),
        (tree(joint(inner='<origin xyz="0 nan 0"/>')), "joint 'j': xyz is not finite"),
        (tree(joint(inner="<origin/><origin/>")), "more than one <origin>"),
        (tree(joint(inner='<mimic joint="j"/>')), "mimics itself"),
        (tree(joint(inner='<mimic joint="k"/>')), "joint 'j' cannot mimic: .*'k'"),
        (tree(joint(child="c")), "joint 'j': unknown link 'c'"),
        (tree(joint(), links="aab"), "link 'a' is defined 2 times"),
        (tree(), "no joint connects the links 'a', 'b'"),
        (tree(joint(), joint("k")), "child of both 'j' and 'k'"),
        (tree(joint(), joint("k", parent="b", child="a"), links="rab"), "cycle.*'j', 'k'"),
        (
            tree(
                joint(inner='<mimic joint="k"/>'),
                joint("k", child="c", inner='<mimic joint="j"/>'),
                links="abc",
            ),
            "cycle: j -> k -> j",
        ),
    ],
    ids=lambda value: "" if "<r" in value else value,
)
def test_a_bad_description_is_refused_by_name(package, text, message):
    with pytest.raises(ProximityError, match=message):
        parse_robot(text, [package.parent])


def reference_corners(item, packages):
    if item.geometry.mesh is not None:
        path = packages / item.geometry.mesh.filename.removeprefix("package://")
        part = trimesh.load(path, force="mesh", process=False)
        if item.geometry.mesh.scale is not None:
            part.apply_scale(item.geometry.mesh.scale)
    elif item.geometry.box is not None:
        part = trimesh.creation.box(item.geometry.box.size)
    else:
        return None
    origin = np.eye(4) if item.origin is None else item.origin
    return part.triangles.reshape(-1, 3) @ origin[:3, :3].T + origin[:3, 3]


@pytest.mark.parametrize(
    "name",
    [
        "flat/dvrk_psm1_classic.urdf",
        "flat/dvrk_psm2_classic.urdf",
        "flat/dvrk_ecm_classic.urdf",
        "flat/lbr_med7.urdf",
        "moveit_resources_panda_description/urdf/panda.urdf",
    ],
)
def test_public_robots_match_yourdfpy(name):
    packages, rng = public_data("robots"), np.random.default_rng(0)
    yourdfpy = pytest.importorskip("yourdfpy", reason="the reference, yourdfpy, is not installed")
    ours = load_robot(packages / name, [packages])
    theirs = yourdfpy.URDF.load(str(packages / name), load_meshes=False)
    assert list(ours.joint_names) == theirs.actuated_joint_names
    for _ in range(5):
        values = {joint: rng.uniform(-2, 2) for joint in ours.joint_names}
        theirs.update_cfg(values)
        for link_name, pose in ours.link_poses(values).items():
            assert pose == pytest.approx(theirs.get_transform(link_name), abs=1e-12), link_name
    shapes = {k: v.collisions or v.visuals for k, v in theirs.link_map.items()}
    assert set(ours.meshes) == {k for k, items in shapes.items() if items}
    for link_name, found in ours.meshes.items():
        parts = [reference_corners(item, packages) for item in shapes[link_name]]
        if all(part is not None for part in parts):
            a, b = np.vstack(parts), found.vertices[found.triangles.ravel()]
            assert len(a) == len(b)
            assert max(cKDTree(a).query(b)[0].max(), cKDTree(b).query(a)[0].max()) < 1e-12


def test_the_liver_case_loads_whole():
    case = load_liver_case()
    assert sum(len(structure.triangles) for structure in case.rest.values()) == 65_590
    assert {link_name for link_name, _ in case.pairs} == set(case.robot.meshes)
