import gzip
import sys
from itertools import product

import numpy as np
import pytest
from support import mesh_files as files
from support.mesh_files import as_trimesh

from proximity_monitor import Kind, ProximityError, load_mesh
from proximity_monitor.geometry.body_geometry import rigid_geometry
from proximity_monitor.geometry.points import signed_distances

TWO = np.zeros((4, 3, 2), np.uint8)
TWO[0, 0, 0], TWO[2:, 1, 1] = 1, 7
NIFTI = files.nifti(TWO, np.eye(4))
LAYERS = np.stack([TWO, np.ones_like(TWO)])
SEGMENTS = [
    f"Segment{index}_{key}:={value}"
    for index, row in enumerate([("Gefäß", 0, 1), ("tumour", 0, 7), ("liver", 1, 1), ("no", 1, 2)])
    for key, value in zip(("Name", "Layer", "LabelValue"), row, strict=True)
]


@pytest.fixture
def load(tmp_path):
    def load(name, data, **options):
        (tmp_path / name).write_bytes(data)
        return load_mesh(tmp_path / name, **options)

    return load


@pytest.mark.parametrize("seed", range(12))
def test_the_surface_holds_exactly_the_labelled_voxels(load, seed):
    """Noise has voxels that meet only at edges and corners. The grids shear, and some mirror."""
    rng = np.random.default_rng(seed)
    labels = (rng.random((6, 5, 7)) < (0.2, 0.5, 0.8)[seed % 3]).astype(np.uint8)
    affine = np.eye(4)
    affine[:3] = rng.normal(size=(3, 4)).astype(np.float32)
    mesh = load("a.NII.GZ", gzip.compress(files.nifti(labels, affine, "meter")))
    volume = labels.sum() * abs(np.linalg.det(affine))
    assert (mesh.kind, as_trimesh(mesh).volume) == (Kind.SOLID, pytest.approx(volume))
    near_corners = np.argwhere(labels)[:, None] + list(product((-0.49, 0.49), repeat=3))
    points = near_corners.reshape(-1, 3) @ affine[:3, :3].T + affine[:3, 3]
    assert signed_distances(rigid_geometry(mesh).outer(), points).max() < 0


@pytest.mark.parametrize("encoding", ["raw", "gzip"])
def test_a_label_is_placed_in_the_space_asked_for(load, encoding):
    data = files.nrrd(TWO, 'space units: "mm" "mm" "mm"', encoding=encoding)
    bounds = as_trimesh(load("a.nrrd", data, segment=7, space="RAS")).bounds
    assert bounds * 1000 == pytest.approx(np.array([[-13.5, -23, 31.5], [-11.5, -21, 34.5]]))


def test_nifti_is_in_ras(load):
    mesh = load("a.nii", files.nifti(TWO, np.eye(4)), segment="7", space="LPS")
    assert mesh.vertices.mean(axis=0) * 1000 == pytest.approx([-2.5, -1, 1])


@pytest.mark.parametrize(
    ("segment", "voxels"), [("Gefäß", 1), ("tumour", 2), (7, 2), ("liver", 24)]
)
def test_overlapping_segments_by_name_or_value(load, segment, voxels):
    mesh = load("a.seg.nrrd", files.nrrd(LAYERS, *SEGMENTS), segment=segment)
    assert as_trimesh(mesh).volume * 1e9 == pytest.approx(6 * voxels)


@pytest.mark.parametrize(
    ("name", "data", "segment", "cause"),
    [
        ("a.nrrd", files.nrrd(TWO), None, "picks one of these 2"),
        ("a.nrrd", files.nrrd(TWO), 7, "give units"),
        ("a.nrrd", files.nrrd(TWO), 0, "unknown segment 0; the choices are 1, 7"),
        ("a.nrrd", files.nrrd(0 * TWO), None, "no voxel is labelled"),
        ("a.nrrd", files.nrrd(TWO, "data file: b.raw"), 7, "another file"),
        ("a.nrrd", files.nrrd(TWO).replace(b"4 3 2", b"4000 3000 2000"), 7, "limit"),
        ("a.nrrd", files.nrrd(TWO).replace(b"(0,2,0)", b"(0,0,0)"), 7, "no volume"),
        ("a.nrrd", files.nrrd(LAYERS, *SEGMENTS), 1, "'Gefäß' .1., 'liver'"),
        ("a.nrrd", files.nrrd(LAYERS, *SEGMENTS), "tumor", "did you mean 'tumour'"),
        ("a.nrrd", files.nrrd(LAYERS, *SEGMENTS), "no", "has no voxels"),
        ("a.nii", files.nifti(TWO / 2, np.eye(4)), None, "not a label map"),
        ("a.nii", files.nifti(TWO, None), 7, "nothing places"),
        ("a.nii", NIFTI[:254] + b"\xff\xff" + NIFTI[256:], 7, "nothing places"),
        ("a.nii", files.nifti(TWO, np.eye(4), "unknown"), 7, "give units"),
        ("a.nii", NIFTI[:-1], 7, "cut short"),
        ("a.stl", files.stl(), 7, "only a label map"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_unclear_is_refused(load, name, data, segment, cause):
    with pytest.raises(ProximityError, match=f"{name}: .*{cause}"):
        load(name, data, segment=segment)


def test_a_plain_install_names_the_extra(load, monkeypatch):
    monkeypatch.setitem(sys.modules, "nrrd", None)
    with pytest.raises(ProximityError, match=r"proximity_monitor\[labels\]"):
        load("a.nrrd", files.nrrd(TWO))
