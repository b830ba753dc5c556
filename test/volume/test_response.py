"""Forces between tetrahedral bodies, against closed forms and conservation laws."""

import igl
import numpy as np
import pytest
from scipy.optimize import linprog
from support.liver_case import public_data

import proximity_monitor as pm
from proximity_monitor.bench.solids import ball, cube

METHODS = ["segment_in_object", "point_in_object"]


def box(cells, half, centre):
    vertices, tetrahedra = cube(cells, 0.15)
    return pm.TetMesh(vertices * half + centre, tetrahedra)


def push(a, b, **options):
    """The force on `a`, once the pair is seen to conserve momentum and angular momentum."""
    response = pm.tet_response(a, b, stiffness=500, **options)
    forces = np.vstack([response.forces_a, response.forces_b])
    assert np.abs(forces.sum(axis=0)).max() < 1e-10
    assert np.abs(np.cross(np.vstack([a.vertices, b.vertices]), forces).sum(axis=0)).max() < 1e-10
    return response.forces_a.sum(axis=0)


def crossed_wedges(depth, along=0.0):
    """The paper's figure 11: a's lowest edge crosses below b's highest, and no vertex is inside."""
    wedge = np.array([[-1, 0, 0], [1, 0, 0], [0, -1, 1.4], [0, 1, 1.4]]) * 0.02
    a = pm.TetMesh(wedge + np.array([along, 0, -depth]), [[0, 1, 2, 3]])
    return a, pm.TetMesh(wedge[:, [1, 0, 2]] * (1, 1, -1), [[0, 1, 2, 3]])


def test_bodies_that_overlap_by_edges_alone_push_apart():
    forces = []
    for depth in np.linspace(0.0005, 0.005, 10):
        a, b = crossed_wedges(depth)
        assert np.all(b.locate(a.vertices) == -1) and np.all(a.locate(b.vertices) == -1)
        assert a.overlaps(b).tolist() == [[0, 0]]
        assert not push(a, b, method="point_in_object").any()
        forces.append(push(a, b))
    assert np.all(np.diff(np.array(forces)[:, 2], prepend=0) > 0)
    assert np.abs(np.array(forces)[:, :2]).max() < 1e-9
    for depth in (0.0, -0.001):
        a, b = crossed_wedges(depth)
        assert not push(a, b).any() and len(a.overlaps(b)) == 0


def test_the_nearer_end_of_an_edge_takes_more():
    forces = pm.tet_response(*crossed_wedges(1e-5, along=0.01)).forces_a
    assert forces[0, 2] / forces[1, 2] == pytest.approx(3, rel=0.01)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("slab_cells", "punch_cells"), [(1, 1), (2, 6), (8, 3)])
def test_a_flat_punch_feels_stiffness_times_depth(method, slab_cells, punch_cells):
    slab, punch = (
        box(slab_cells, 0.05, (0, 0, -0.05)),
        box(punch_cells, 0.01, (0.003, 0.017, 0.009)),
    )
    force = push(punch, slab, method=method)
    assert force[2] == pytest.approx(0.5, rel=0.01)
    # A vertex of the slab just inside the punch's wall leaves partly sideways, and points are few.
    assert np.abs(force[:2]).max() < (0.015 if method == "segment_in_object" else 0.025)
    assert push(slab, punch, method=method) == pytest.approx(-force)
    assert pm.tet_response(punch, slab, method=method).depth == pytest.approx(0.001, rel=0.03)


@pytest.mark.parametrize("cells", [1, 4])
def test_equal_boxes_whose_sides_coincide_push_apart(cells):
    lower = box(cells, 0.05, 0)
    upper = lower.moved(lower.vertices + np.array([0, 0, 0.099]))
    assert push(upper, lower) == pytest.approx([0, 0, 0.5], abs=0.015)


def test_a_wide_shallow_contact_does_not_weaken_a_deep_one():
    slab = box(12, 0.05, (0, 0, -0.05))
    wide, deep = box(2, 0.015, (-0.025, 0, 0.0149)), box(2, 0.005, (0.03, 0.001, 0.004))
    both = pm.TetMesh(
        np.vstack([wide.vertices, deep.vertices]),
        np.vstack([wide.tetrahedra, deep.tetrahedra + 27]),
    )
    assert push(both, slab)[2] == pytest.approx(0.05 + 0.5, rel=0.03)


def test_a_ball_on_a_plane_is_independent_of_its_mesh():
    slab = box(2, 0.05, (0.007, 0.003, -0.05))
    for cells in (12, 20):
        vertices, tetrahedra = ball(cells)
        sphere = pm.TetMesh(0.01 * vertices + (0, 0, 0.008), tetrahedra)
        # Under a cap, area seen from below is nearly even in depth, so the mean is nearly 2/3.
        assert push(sphere, slab)[2] == pytest.approx(2 / 3 * 500 * 0.002, rel=0.04)


def test_a_buried_body_is_pushed_out():
    slab, buried = box(8, 0.05, (0, 0, -0.05)), box(1, 0.002, (0.001, 0.002, -0.02))
    assert push(buried, slab) == pytest.approx([0, 0, 500 * 0.022], abs=0.1)


def test_overlaps_match_a_linear_program():
    rng = np.random.default_rng(0)
    a, b = (pm.TetMesh(rng.normal(size=(48, 3)), np.arange(48).reshape(-1, 4)) for _ in "ab")
    planes = [
        np.linalg.inv(np.column_stack([m.vertices, np.ones(48)]).reshape(-1, 4, 4)) for m in (a, b)
    ]
    expected = []
    for i, j in np.ndindex(12, 12):  # Is there a point at which all eight shares are positive?
        rows = np.hstack([planes[0][i], planes[1][j]]).T
        best = linprog(
            [0, 0, 0, -1],
            np.column_stack([-rows[:, :3], np.ones(8)]),
            rows[:, 3],
            bounds=(None, None),
        )
        if best.x[3] > 0:
            expected.append([i, j])
    assert 20 < len(expected) < 124
    assert a.overlaps(b).tolist() == expected
    grid = box(6, 1, 0)  # More pairs than the first buffer holds, and every neighbour touches.
    assert grid.overlaps(grid).tolist() == [[i, i] for i in range(1296)]


def true_depths(mesh, points):
    vertices, triangles = mesh.vertices.copy(), mesh.surface.triangles.astype(np.int64)
    distances = np.sqrt(igl.point_mesh_squared_distance(points, vertices, triangles)[0])
    return distances * (igl.winding_number(vertices, triangles, points) > 0.5)


@pytest.mark.parametrize(("organ", "count"), [("liver", 273), ("gallbladder", 1063)])
def test_lapgym_organs_load_deform_are_cut_and_push_back(organ, count):
    rest = pm.load_tet_mesh(public_data(f"anatomy/lapgym/{organ}_volumetric.vtk"), units="mm")
    assert len(rest.tetrahedra) == count
    bent = rest.moved(rest.vertices + 0.003 * np.sin(20 * rest.vertices[:, [1, 2, 0]]))
    centres = bent.vertices[bent.tetrahedra].mean(axis=1)
    cut = pm.TetMesh(bent.vertices, bent.tetrahedra[centres[:, 0] < np.median(centres[:, 0])])
    probe, cells = ball(4)
    for mesh in (rest, bent, cut):
        points = mesh.vertices[rest.tetrahedra].mean(axis=1)
        depths = pm.depth_field(mesh).sample(points)
        assert depths == pytest.approx(true_depths(mesh, points), abs=1e-9)
        assert np.count_nonzero(depths) == len(mesh.tetrahedra)
        # Press on the face, of those with tissue behind and room ahead, that is farthest along x.
        corners = mesh.vertices[mesh.surface.triangles]
        normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        middles = corners.mean(axis=1)
        ahead = mesh._tissue.depth(middles + 0.004 * normals)[0] < -0.0039
        usable = ahead & (true_depths(mesh, middles - 0.004 * normals) > 0.003)
        face = np.argmax(np.where(usable, middles[:, 0], -np.inf))
        along = [
            push(pm.TetMesh(0.002 * probe + middles[face] + out * normals[face], cells), mesh)
            @ normals[face]
            for out in np.linspace(0.0021, -0.0009, 7)
        ]
        assert along[0] == 0 and np.all(np.diff(along) > 0) and along[-1] > 0.5
    on_cut = {*map(frozenset, cut.surface.triangles.tolist())}
    assert on_cut - {*map(frozenset, rest.surface.triangles.tolist())}


def test_two_contacts_that_grow_together_keep_their_sum():
    slab, (vertices, tetrahedra) = box(16, 0.05, (0, 0, -0.05)), cube(8, 0.0)
    vertices = vertices * (0.03, 0.004, 0.01) + (0.001, 0.002, 0.01)
    vertices[np.abs(vertices[:, 0]) < 0.02, 2] += 0.002  # An arch, whose middle touches at 2 mm.
    arch, depths = pm.TetMesh(vertices, tetrahedra), np.arange(0.0015, 0.0026, 0.0001)
    forces = np.array([push(arch.moved(vertices - (0, 0, depth)), slab)[2] for depth in depths])
    assert forces[0] > 1.7 * 500 * depths[0]
    assert np.diff(forces).min() > -0.002 * forces[0] and np.diff(forces).max() < 0.11
    assert forces[-1] > forces[-5]
