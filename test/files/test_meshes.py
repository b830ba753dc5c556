import json

import numpy as np
import pytest
import trimesh
from support import mesh_files as files
from support.liver_case import public_data
from support.mesh_files import as_trimesh

from proximity_monitor import Kind, ProximityError, load_mesh
from proximity_monitor.files.polygons import triangulate

INDEXED = {
    "a.obj": files.obj(),
    "a.off": files.off(),
    "a.ply": files.ply(),
    "mixed_binary.ply": files.ply(binary=True),
    "a.dae": files.dae(1, points=files.POINTS, faces=files.FACES),
    "text.vtk": files.vtk(),
    "text_51.vtk": files.vtk(modern=True),
    "binary.vtk": files.vtk(binary=True),
    "binary_51.vtk": files.vtk(binary=True, modern=True),
}
SAMPLES = INDEXED | {
    "text.stl": files.stl(),
    "binary.stl": files.stl(binary=True),
    "binary.ply": files.ply(faces=files.FACES[:1], binary=True),
    "binary.glb": files.glb(),
}


@pytest.fixture
def load(tmp_path):
    def load(name, data, units="m", **options):
        (tmp_path / name).write_bytes(data)
        return load_mesh(tmp_path / name, units, **options)

    return load


def same(a, b):
    return np.array_equal(a.vertices, b.vertices) and np.array_equal(a.triangles, b.triangles)


@pytest.mark.parametrize("name", INDEXED)
def test_vertices_keep_their_numbers_and_concave_faces_their_shape(load, name):
    mesh = load(name, INDEXED[name])
    assert np.array_equal(mesh.vertices, files.POINTS)
    assert mesh.triangles[6:].tolist() == [[9, 10, 11]]
    assert as_trimesh(mesh).area == pytest.approx(files.AREA)
    assert as_trimesh(mesh).face_normals[:, 2] == pytest.approx(1)
    assert mesh.given_kind is None


@pytest.mark.parametrize("name", [name for name in SAMPLES if "binary" not in name])
def test_windows_text(load, name):
    data = b"\xef\xbb\xbf" + SAMPLES[name].replace(b"\n", b"\r\n")
    assert same(load("Größe " + name.upper(), data), load(name, SAMPLES[name]))


@pytest.mark.parametrize("binary", [False, True])
def test_stl_is_welded_and_scaled(load, binary):
    mesh = load("a.stl", files.stl("vertex 1", binary), "mm", kind="cavity")
    assert (len(mesh.vertices), mesh.kind) == (8, Kind.CAVITY)
    assert np.array_equal(
        mesh.vertices[mesh.triangles], trimesh.creation.box((1, 2, 3)).triangles / 1000
    )


def test_strips_alternate(load):
    mesh = load("a.vtk", files.vtk(strips=[[0, 1, 2, 3, 4], [5, 6], [7, 8, 9]]))
    assert mesh.triangles[7:].tolist() == [[0, 1, 2], [2, 1, 3], [2, 3, 4], [7, 8, 9]]


@pytest.mark.parametrize("seed", range(30))
def test_skyline_polygons_with_collinear_and_repeated_corners(seed):
    rng = np.random.default_rng(seed)
    heights = rng.integers(1, 5, size=9)
    top = [(x + step, h, 0) for x, h in enumerate(heights) for step in (0, 1)]
    points = np.roll([*top, (9, 0, 0), (4, 0, 0), (0, 0, 0)], rng.integers(21), axis=0)
    points = points @ np.linalg.qr(rng.normal(size=(3, 3)))[0]
    triangles = triangulate(points, np.array([21]), np.arange(21))
    assert len(triangles) == 19
    assert trimesh.Trimesh(points, triangles, process=False).area == pytest.approx(heights.sum())


@pytest.mark.parametrize("up", ["Z_UP", "Y_UP"])
def test_dae_has_its_own_unit_and_is_not_turned(load, up):
    assert as_trimesh(load("a.dae", files.dae(0.01, up), None)).extents == pytest.approx(
        [0.01, 0.02, 0.03]
    )


def test_dae_triangles_in_several_lists_are_all_read(load):
    data = files.dae(1, points=files.POINTS, faces=[[1, 2, 3], [9, 10, 11]])
    data = data.replace(b"polylist", b"triangles").replace(b"3\n9 10", b"3</p><p>9 10")
    assert data.count(b"<p>") == 2
    assert load("a.dae", data).triangles.tolist() == [[1, 2, 3], [9, 10, 11]]


def test_scenes_place_and_mirror_their_parts(load):
    part = '<instance_node url="#part"/>'
    inner = f"<node><translate>0 0 5</translate><scale>-1 1 1</scale>{part}</node>"
    nodes = f"<node><translate>10 0 0</translate>{part}{inner}</node>"
    for name, data in [("a.dae", files.dae(1, nodes=nodes)), ("a.glb", files.glb())]:
        mesh = as_trimesh(load(name, data, None))
        assert mesh.bounds.tolist() == [[9.5, -1, -1.5], [10.5, 1, 6.5]]
        assert mesh.volume == pytest.approx(12)


def test_an_lps_vertex_read_into_ras(load):
    data = b"# SPACE=LPS\nv 10 20 30\nf 1 1 1\n"
    assert load("a.obj", data, "mm", space="RAS").vertices[0] == pytest.approx([-0.01, -0.02, 0.03])


@pytest.mark.parametrize("extension", ["obj", "ply", "vtk", "stl"])
@pytest.mark.parametrize(
    ("mark", "space", "sign"),
    [("LPS", "RAS", -1), ("RAS", "LPS", -1), ("RAS", "RAS", 1), ("LPS", None, 1), ("", "RAS", 1)],
)
def test_only_a_file_marked_with_the_other_space_is_converted(load, extension, mark, space, sign):
    name, write = f"a.{extension}", getattr(files, extension)
    converted = load(name, write(f"3D Slicer output. SPACE={mark}"), space=space)
    assert np.array_equal(converted.vertices, load(name, write()).vertices * (sign, sign, 1))


def glb_with(**keys):
    header = json.dumps(keys).encode()
    return b"glTF" + bytes(8) + len(header).to_bytes(4, "little") + b"JSON" + header


@pytest.mark.parametrize(
    ("name", "data", "options", "cause"),
    [
        ("a.stl", files.stl(), {"units": None}, "give units.*measures 1 x 2 x 3"),
        ("a.stl", files.stl(), {"units": "metres"}, "unknown units"),
        ("a.stl", files.stl(), {"space": "LAS"}, "unknown space"),
        ("a.dae", files.dae(), {"units": "mm"}, "declares a unit of 0.01 m"),
        ("a.glb", files.glb(), {"units": "mm"}, "declares a unit of 1 m"),
        ("a.step", b"ISO", {}, "unknown mesh format 'step'"),
        ("a.stl", b"", {}, "the file is empty"),
        ("a.stl", b"version https://git-lfs.github.com/spec/v1", {}, "Git LFS"),
        ("a.stl", b"solid a\nendsolid a", {}, "mesh is empty"),
        ("a.stl", files.stl(binary=True)[:-50], {}, "cut short"),
        ("a.stl", files.stl() + files.stl()[:-9], {}, "cut short"),
        ("a.obj", files.obj().replace(b"9.0", b"nan"), {}, "not finite"),
        ("a.obj", files.obj().replace(b"9.0", b"9,0"), {}, "cannot read the vertices"),
        ("a.obj", files.obj() + b"f 1 2 99", {}, "out of range"),
        ("a.obj", files.obj() + b"f 0 1 2", {}, "out of range"),
        ("a.vtk", files.vtk().replace(b"POINTS 12", b"POINTS 999999"), {}, "cut short"),
        ("a.vtk", files.vtk().replace(b"POINTS 12", b"POINTS 11"), {}, "count may be wrong"),
        ("a.vtk", files.vtk().replace(b"POLYGONS 2", b"POLYGONS 1"), {}, "do not match"),
        ("a.vtk", files.vtk().replace(b"POLYDATA", b"STRUCTURED_GRID"), {}, "not POLYDATA"),
        ("a.dae", files.dae(0), {}, "positive number"),
        ("a.dae", files.dae(1).replace(b"1.5", b"NaN"), {}, "not finite"),
        ("a.dae", files.dae(1).replace(b'url="#g"', b'url="#lost"'), {}, "cannot read it as DAE"),
        ("a.glb", glb_with(extensionsRequired=["KHR_draco_mesh_compression"]), {}, "draco"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_are_refused_by_name(load, name, data, options, cause):
    with pytest.raises(ProximityError, match=f"{name}: .*{cause}"):
        load(name, data, **options)


@pytest.mark.parametrize("name", [name for name in SAMPLES if name != "a.obj"])
def test_a_file_cut_short_never_loses_faces_silently(load, name):
    """OBJ is left out: it has neither counts nor an end mark."""
    data = SAMPLES[name]
    count = len(load(name, data).triangles)
    for length in range(0, len(data), 7):
        try:
            assert len(load(name, data[:length]).triangles) == count
        except ProximityError as error:
            assert name in str(error)


PUBLIC = ["anatomy/hubmap", "anatomy/sksurgery", "anatomy/slicer_headers", "robots/dvrk_model"]


@pytest.mark.parametrize("folder", PUBLIC)
def test_public_files_match_trimesh(folder):
    extensions = (".glb", ".ply", ".stl", ".obj", ".dae")
    paths = [path for path in public_data(folder).rglob("*") if path.suffix.lower() in extensions]
    assert paths
    for path in paths:
        ours, theirs = (
            as_trimesh(load_mesh(path, "m")),
            trimesh.load(path, force="mesh", process=False),
        )
        assert len(ours.faces) == len(theirs.faces), path
        assert ours.area == pytest.approx(theirs.area, rel=1e-9), path
        assert ours.bounds == pytest.approx(theirs.bounds, abs=1e-9), path
