"""samples/make.py wrote the samples and the figures, with VTK 9.7."""

import json
from pathlib import Path

import meshio
import numpy as np
import pytest
import trimesh
from support.liver_case import public_data
from support.mesh_files import as_trimesh

from proximity_monitor import Kind, ProximityError, load_mesh
from proximity_monitor.files.meshes import load_body

SAMPLES = Path(__file__).parent / "samples"
CORNERS = np.eye(4, 3, -1)
CURVED = np.vstack([CORNERS, CORNERS[[[0, 1], [1, 2], [0, 2], [0, 3], [1, 3], [2, 3]]].mean(1)])
FIGURES = json.loads((SAMPLES / "anatomy.json").read_text())


def boundary_by_trimesh(path):
    """Of a text file of tetrahedra, read without our code."""
    text = path.read_text()
    if text.startswith("$NOD"):
        nodes, elements = (part.splitlines()[2:] for part in text.split("$END")[:2])
        points = {int(row[0]): row[1:] for row in np.loadtxt(nodes)}
        rows = [line.split() for line in elements[1:]]
        corners = np.array([[points[int(n)] for n in row[-4:]] for row in rows if row[1] == "4"])
    else:
        grid = meshio.gmsh.read(path)
        corners = grid.points[grid.cells_dict["tetra"]]
    faces = corners[:, [[0, 1, 2], [0, 1, 3], [0, 2, 3], [1, 2, 3]]].reshape(-1, 3, 3)
    mesh = trimesh.Trimesh(**trimesh.triangles.to_kwargs(faces))
    outside = trimesh.grouping.group_rows(np.sort(mesh.faces), require_count=1)
    return mesh.area_faces[outside].sum(), mesh.bounds


def reference(path, name):
    """Area and bounds."""
    if name in FIGURES:
        return FIGURES[name]["area"], np.reshape(FIGURES[name]["bounds"], (3, 2)).T
    if path.suffix == ".msh":
        return boundary_by_trimesh(path)
    mesh = trimesh.load(path, force="mesh", process=False)
    return mesh.area, mesh.bounds


def test_all_public_anatomy_matches_vtk_or_trimesh():
    root = public_data("anatomy")
    paths = [path for path in root.rglob("*.*") if path.suffix not in (".txt", ".md")]
    assert len(paths) >= 27
    for path in paths:
        area, bounds = reference(path, str(path.relative_to(root)))
        ours = as_trimesh(load_mesh(path, "m"))
        # The VTU has quadrilaterals that are not flat, and we may cut them the other way.
        tolerance = 1e-5 if path.suffix == ".vtu" else 1e-6
        assert ours.area == pytest.approx(area, rel=tolerance), path
        assert ours.bounds == pytest.approx(bounds, rel=1e-6, abs=1e-9), path


@pytest.mark.parametrize("path", sorted(SAMPLES.glob("*.vtp")), ids=lambda path: path.stem)
def test_every_encoding_of_vtp(path):
    mesh = as_trimesh(load_mesh(path, "m", "RAS"))
    assert mesh.bounds.tolist() == [[-10.5, -21, 28.5], [-9.5, -19, 31.5]]
    assert (mesh.area, mesh.volume) == pytest.approx((22, 6))


def test_pieces_in_windows_text(tmp_path):
    text = (SAMPLES / "text.vtp").read_text()
    piece = text[text.index("<Piece") : text.index("</PolyData>")]
    text = text.replace(piece, piece + piece.replace("28.5", "27.5")).replace("\n", "\r\n")
    (tmp_path / "Größe.VTP").write_bytes(text.encode("utf-8-sig"))
    assert as_trimesh(load_mesh(tmp_path / "Größe.VTP", "m")).area == pytest.approx(22 + 28)


@pytest.mark.parametrize(
    ("name", "form"), [("a.vtk", "vtk"), ("a.vtu", "vtu"), ("a.msh", "gmsh22")]
)
def test_flat_cells_count_unless_they_are_faces_of_solid_ones(tmp_path, name, form):
    square = np.array([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)], float)
    points = np.vstack([np.add(square, (0, 0, z)) for z in (0, 1, 5)])
    cells = [("hexahedron", [range(8)]), ("quad", [[1, 2, 3, 0]]), ("line", [[0, 9]])]
    flap = [("quad", [[8, 9, 10, 11]])]
    for blocks, area, filled in [(cells, 6, True), (cells + flap, 7, True), (flap, 1, False)]:
        meshio.write_points_cells(tmp_path / name, points, blocks, file_format=form)
        mesh, tetrahedra, _ = load_body(tmp_path / name, "m", None, None)
        assert np.array_equal(mesh.vertices, points)
        assert as_trimesh(mesh).area == pytest.approx(area)
        assert (tetrahedra is not None, mesh.given_kind is Kind.SOLID) == (filled, filled)


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("version", ["2.2", "4.0", "4.1"])
def test_gmsh_as_meshio_writes_it(tmp_path, version, binary):
    grid = meshio.Mesh(np.array(CURVED), [("tetra10", [range(10)])])
    meshio.gmsh.write(tmp_path / "a.msh", grid, version, binary)
    mesh = load_mesh(tmp_path / "a.msh", "m")
    assert np.array_equal(mesh.vertices, CURVED)
    assert as_trimesh(mesh).area == pytest.approx(1.5 + 3**0.5 / 2)


def test_a_curved_cell_keeps_its_bulge_or_is_refused(tmp_path):
    points = CURVED.copy()
    path = tmp_path / "a.vtu"
    meshio.write_points_cells(path, points, [("tetra10", [range(10)])])
    assert as_trimesh(load_mesh(path, "m")).volume == pytest.approx(1 / 6)
    points[4, 1] = -0.25
    meshio.write_points_cells(path, points, [("tetra10", [range(10)])])
    assert as_trimesh(load_mesh(path, "m")).bounds[0, 1] == -0.25
    meshio.write_points_cells(path, np.tile(points, (2, 1)), [("hexahedron20", [range(20)])])
    with pytest.raises(ProximityError, match="hexahedron20"):
        load_mesh(path, "m")
