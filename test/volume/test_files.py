"""Reading solid cells. Each of `samples/` is a 1 x 2 x 3 box, saved by Gmsh 4.15 or VTK 9.7."""

from pathlib import Path

import meshio
import numpy as np
import pytest
from support.liver_case import public_data

import proximity_monitor as pm

SAMPLES = Path(__file__).parent / "samples"
NAMES = sorted(path.name for path in SAMPLES.iterdir())


def volume_and_area(mesh):
    corners, faces = mesh.vertices[mesh.tetrahedra], mesh.vertices[mesh.surface.triangles]
    normals = np.cross(faces[:, 1] - faces[:, 0], faces[:, 2] - faces[:, 0])
    volumes = np.abs(np.linalg.det(corners[:, 1:] - corners[:, :1])) / 6
    return volumes.sum(), np.linalg.norm(normals, axis=1).sum() / 2


@pytest.mark.parametrize("name", NAMES)
def test_every_format_gives_the_whole_box_with_no_inner_surface(name):
    mesh = pm.load_tet_mesh(SAMPLES / name, units="cm")
    assert volume_and_area(mesh) == pytest.approx((6e-6, 22e-4))
    assert len(mesh.inverted) == len(mesh.flat) == 0
    turn = (-1, -1, 1) if name.startswith("lps") else 1
    assert np.all(pm.load_tet_mesh(SAMPLES / name, "cm", "RAS").vertices == mesh.vertices * turn)
    assert np.all(pm.load_tet_mesh(SAMPLES / name, "cm", "LPS").vertices == mesh.vertices)


def test_neighbouring_cells_agree_however_their_vertices_are_numbered(tmp_path):
    source = meshio.read(SAMPLES / "mixed.vtk")
    assert {"wedge", "hexahedron", "line"} <= {block.type for block in source.cells}
    for seed in range(5):
        order = np.random.default_rng(seed).permutation(len(source.points))
        cells = [(block.type, order.argsort()[block.data]) for block in source.cells]
        meshio.write(tmp_path / "box.vtu", meshio.Mesh(source.points[order], cells))
        assert volume_and_area(pm.load_tet_mesh(tmp_path / "box.vtu", "m")) == pytest.approx(
            (6, 22)
        )


@pytest.mark.parametrize(
    "name",
    [
        "liver_volumetric.vtk",
        "gallbladder_volumetric.vtk",
        "tissue_volume.msh",
        "tissue_volumetric.msh",
    ],
)
def test_lapgym_files_keep_their_numbering(name):
    path = public_data(f"anatomy/lapgym/{name}")
    mesh, expected = pm.load_tet_mesh(path, "mm"), meshio.read(path)
    assert mesh.vertices == pytest.approx(expected.points.astype(float) / 1000)
    assert mesh.tetrahedra.tolist() == expected.cells_dict["tetra"].tolist()


@pytest.mark.parametrize("name", NAMES)
def test_a_file_that_is_cut_short_is_refused_or_whole(name, tmp_path):
    data, path, refused = (SAMPLES / name).read_bytes(), tmp_path / name, 0
    for size in np.linspace(0, len(data) - 3, 25).astype(int):
        path.write_bytes(data[:size])
        try:
            assert volume_and_area(pm.load_tet_mesh(path, "m")) == pytest.approx((6, 22))
        except pm.ProximityError as error:
            assert name in str(error)
            refused += 1
    assert refused > 10


GMSH_1 = (
    "$NOD\n4\n7 0 0 0\n3 1 0 0\n9 0 1 0\n20 0 0 1\n$ENDNOD\n$ELM\n1\n1 4 1 1 4 20 9 3 7\n$ENDELM\n"
)
GMSH_2 = (
    "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n4\n7 0 0 0\n3 1 0 0\n9 0 1 0\n20 0 0 1\n"
    "$EndNodes\n$Elements\n1\n1 4 2 1 1 20 9 3 7\n$EndElements\n"
)
VTK = (
    "# vtk DataFile Version 2.0\nx\nASCII\nDATASET UNSTRUCTURED_GRID\nPOINTS 4 float\n"
    "0 0 0 1 0 0 0 1 0 0 0 1\nCELLS 1 5\n4 3 2 1 0\nCELL_TYPES 1\n10\n"
)


@pytest.mark.parametrize(("name", "text"), [("a.msh", GMSH_1), ("a.msh", GMSH_2), ("a.VTK", VTK)])
def test_sparse_numbers_and_windows_text(name, text, tmp_path):
    (tmp_path / name).write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert pm.load_tet_mesh(tmp_path / name, "m").tetrahedra.tolist() == [[3, 2, 1, 0]]


@pytest.mark.parametrize(
    ("name", "text", "units", "cause"),
    [
        ("a.msh", GMSH_1, None, "give units"),
        ("a.msh", GMSH_1, "metre", "unknown units"),
        ("a.stl", GMSH_1, "m", "the choices are msh, vtk, vtu"),
        ("a.msh", "hello", "m", "header of a Gmsh file"),
        ("a.vtu", "hello", "m", "not valid XML"),
        ("a.msh", GMSH_1.replace("20 9 3", "20 8 3"), "m", "node 8"),
        ("a.msh", GMSH_2.replace("20 9 3", "20 8 3"), "m", "node 8"),
        ("a.msh", GMSH_1.replace("$ELM\n1", "$ELM\n2"), "m", "do not match"),
        ("a.msh", GMSH_1.replace("1 4 1 1", "1 3 1 1"), "m", "no tetrahedra"),
        ("a.msh", GMSH_1.replace("20 0 0 1", "20 0 0 nan"), "m", "not finite"),
        (
            "a.vtk",
            VTK.replace("UNSTRUCTURED_GRID", "POLYDATA").partition("CELLS")[0],
            "m",
            "load_mesh",
        ),
        ("a.vtk", VTK.replace("\n10\n", "\n42\n"), "m", "type 42"),
        ("a.vtk", VTK.replace("\n10\n", "\n12\n"), "m", "8 vertices"),
        ("a.vtk", VTK.replace("4 3 2", "4 5 2"), "m", "out of range"),
    ],
)
def test_bad_files(name, text, units, cause, tmp_path):
    (tmp_path / name).write_text(text)
    with pytest.raises(pm.ProximityError, match=f"{name}: .*{cause}"):
        pm.load_tet_mesh(tmp_path / name, units)
