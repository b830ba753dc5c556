"""Legal files that few programs write. Each holds the unit square, or is refused."""

import json
import struct

import nibabel
import numpy as np
import pytest
import trimesh
from support.mesh_files import as_trimesh

from proximity_monitor import ProximityError, load_mesh, load_robot

SQUARE = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [1, 1, 0]], "<f4")
POINTS = "0 0 0\n1 0 0\n0 1 0\n1 1 0\n"
OBJ = "".join(f"v {row}\n" for row in POINTS.splitlines())
EXPORT = trimesh.Trimesh(SQUARE, [[0, 1, 2], [2, 1, 3]]).export
VERTEX = '<input semantic="VERTEX" source="#v" offset="0"/>'
UV = '<input semantic="TEXCOORD" source="#absent" offset="1"/>'
CORNERS = "property list int int vertex_indices\n"
STRIPS = f"element tristrips 1\n{CORNERS}"


def faces(indices="0 1 2 2 1 3", count=2, tag="triangles", more=""):
    return f'<{tag} count="{count}">{VERTEX}{more}<p>{indices}</p></{tag}>'


def dae(shapes=None, place="", points=POINTS, layout='stride="3"'):
    params = "".join(f'<param name="{axis}" type="float"/>' for axis in "XYZ")
    return f"""<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema">
      <library_geometries><geometry id="g"><mesh><source id="s">
        <float_array id="f">{points}</float_array>
        <technique_common><accessor source="#f" {layout}>{params}</accessor></technique_common>
      </source><vertices id="v"><input semantic="POSITION" source="#s"/></vertices>
      {shapes or faces()}</mesh></geometry></library_geometries>
      <library_visual_scenes><visual_scene id="all">
        <node>{place}<instance_geometry url="#g"/></node>
      </visual_scene></library_visual_scenes></COLLADA>"""


def ply(rows, count, more=""):
    axes = "".join(f"property float {axis}\n" for axis in "xyz")
    start = f"ply\nformat ascii 1.0\ncomment Größe, once format binary\nelement vertex 4\n{axes}"
    return f"{start}element face {count}\n{CORNERS}{more}end_header\n{POINTS}{rows}\n"


def glb(nodes, stored=True, **changes):
    accessor = {"componentType": 5126, "count": 4, "type": "VEC3"}
    header = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": nodes,
        "cameras": [
            {"type": "perspective", "perspective": {"yfov": 1, "znear": 0.1, "aspectRatio": 1}}
        ],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "mode": 5}]}],
        "accessors": [accessor | ({"bufferView": 0} if stored else {})],
        "bufferViews": [{"buffer": 0, "byteLength": 48}],
        "buffers": [{"byteLength": 48}],
    }
    text = json.dumps(header | changes).encode().ljust(1000)
    start = struct.pack("<4sIII4s", b"glTF", 2, 1076, 1000, b"JSON")
    return start + text + struct.pack("<I4s", 48, b"BIN\0") + SQUARE.tobytes()


GOOD = {
    "axis.dae": dae(place="<translate>1 0 0</translate><rotate>0 0 0.5 90</rotate>"),
    "lookat.dae": dae(place="<lookat>1 0 0  1 0 5  0 2 0</lookat>"),
    "offset.dae": dae(points=f"9 9 9 {POINTS}", layout='stride="3" offset="3"'),
    "stride.dae": dae(points=POINTS.replace("\n", " 7 7 7 "), layout='stride="6"'),
    "lines.dae": dae(faces("0 1 3", 1, "linestrips") + faces("0 1 3 2", 1, "trifans")),
    "empty_part.dae": dae(f'<triangles count="0">{VERTEX}</triangles>{faces()}'),
    "texture.dae": dae(faces("0 -1 1 -1 2 -1 2 9 1 9 3 9", more=UV)),
    "camera.glb": glb([{"camera": 0, "mesh": 0}]),
    "under_camera.glb": glb([{"camera": 0, "children": [1]}, {"mesh": 0}]),
    "free_lines.ply": ply("\n3 0 1 2 3\n\n2 1 3", 2),
    "texture.ply": ply("3 0 0 0 1 0\n4 0 1 3 2 0", 2, "property list uchar float texcoord\n"),
    "strip.ply": ply("3 0 1 2\n3 2 1 3", 1, STRIPS),
    "strips.ply": ply("8 0 1 2 -1 2 1 3 -1", 0, STRIPS),
    "outline.obj": f"{OBJ}f 1 2 3\nfo 3 2 4\n",
    "padded.stl": EXPORT(file_type="stl").ljust(512, b"\0"),
    "named.stl": EXPORT(file_type="stl_ascii").replace("solid", "solid vertex normals on it", 1),
    "terminated.stl": EXPORT(file_type="stl_ascii") + "\0",
}
BAD = {
    "count.dae": (dae(faces("0 1 2")), "counts of a <triangles>"),
    "index.dae": (dae(faces("0 1 2 2 1 4294967299")), "out of range"),
    "scenes.glb": (glb([{"mesh": 0}] * 2, scenes=[{"nodes": [0]}, {"nodes": [1]}]), "scenes"),
    "hollow.glb": (glb([{"mesh": 0}], stored=False), "no data"),
    "fraction.ply": (ply("3 0 1 2.5", 1), "whole numbers"),
    "strip.ply": (ply("3 0 1 -2", 0, STRIPS), "out of range"),
    "unfinished.obj": (f"{OBJ}f 1 2 3\n" + "\0" * 8, "null bytes"),
}


def load(path, data, **options):
    path.write_bytes(data if isinstance(data, bytes) else data.encode("latin-1"))
    return as_trimesh(load_mesh(path, "m", **options))


@pytest.mark.parametrize("name", GOOD)
def test_the_square_is_read_whole_and_in_place(tmp_path, name):
    mesh = load(tmp_path / name, GOOD[name])
    assert mesh.area == pytest.approx(1)
    assert mesh.bounds == pytest.approx(SQUARE[[0, 3]], abs=1e-6)


@pytest.mark.parametrize("name", BAD)
def test_what_would_lose_a_part_is_refused(tmp_path, name):
    with pytest.raises(ProximityError, match=BAD[name][1]):
        load(tmp_path / name, BAD[name][0])


def test_a_space_in_the_field_data_of_legacy_vtk(tmp_path):
    text = (
        "# vtk DataFile Version 4.2\nvtk output\nASCII\nDATASET POLYDATA\nFIELD FieldData 1\n"
        f"SPACE 1 1 string\nLPS\n\nPOINTS 4 float\n{POINTS}POLYGONS 1 4\n3 0 1 2\n"
    )
    assert load(tmp_path / "a.vtk", text, space="RAS").bounds[0].tolist() == [-1, -1, 0]


def test_a_mask_that_was_stored_scaled(tmp_path):
    image = nibabel.Nifti1Image(np.pad(np.ones((1, 2, 3)), 1), np.eye(4), dtype="u1")
    nibabel.save(image, path := tmp_path / "mask.nii")
    assert nibabel.load(path).get_fdata().max() != 1
    assert as_trimesh(load_mesh(path, "m", segment=1)).volume == pytest.approx(6)


def test_no_xacro_include_is_lost_to_a_pattern(tmp_path):
    (folder := tmp_path / "arm [old]").mkdir()
    robot = '<robot name="r" xmlns:xacro="http://www.ros.org/wiki/xacro">{}</robot>'.format
    ends = '<parent link="a"/><child link="jaw"/>'
    (folder / "tool.xacro").write_text(
        robot(f'<link name="jaw"/><joint name="j" type="fixed">{ends}</joint>')
    )
    arm = robot('<link name="a"/><xacro:include filename="tool.xacro"/>')
    (file := folder / "arm.xacro").write_text(arm)
    assert "jaw" in load_robot(file).link_names
    file.write_text(arm.replace("tool.xacro", "$(find absent)/*.xacro"))
    with pytest.raises(ProximityError, match="package absent"):
        load_robot(file)


def test_vtk_faces_that_follow_the_attributes_are_not_dropped(tmp_path):
    path = tmp_path / "late.vtk"
    path.write_text(
        "# vtk DataFile Version 3.0\nlate\nASCII\nDATASET POLYDATA\n"
        "POINTS 4 float\n0 0 0 1 0 0 0 1 0 0 0 1\nPOLYGONS 1 4\n3 0 1 2\n"
        "POINT_DATA 4\nSCALARS s float\nLOOKUP_TABLE default\n1 2 3 4\n"
        "TRIANGLE_STRIPS 1 4\n3 0 1 3\n"
    )
    with pytest.raises(ValueError, match="TRIANGLE_STRIPS come after"):
        load_mesh(path, units="m")
