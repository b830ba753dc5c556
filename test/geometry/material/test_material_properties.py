"""What must hold of any mesh: seeded, on generated ones of every kind and on real anatomy."""

import itertools
from functools import cache

import numpy as np
import pytest
from support.liver_case import public_data
from support.messy import CUTS, GENERATORS, breathing, cut_up, half_shell
from support.shapes import MM, ball, box, joined, lump, moved, pose, random_pose

import proximity_monitor as pm
from proximity_monitor.ccd.sweep import poses_between

DEPTH = 1e-5
PAIR = [("tool", "organ")]

ANATOMY = [
    *(
        f"anatomy/hubmap/VH_M_{name}.glb"
        for name in ("Blood_Vasculature_Liver", "Gallbladder", "Liver")
    ),
    *(
        f"anatomy/lapgym/{name}"
        for name in (
            *(
                "gallbladder_collision.stl",
                "gallbladder_volumetric.vtk",
                "gripper_15deg_collision.stl",
            ),
            *(
                "liver_collision.stl",
                "liver_volumetric.vtk",
                "tissue_volume.msh",
                "tissue_volumetric.msh",
            ),
        )
    ),
    *(
        f"anatomy/sksurgery/models/Liver/{name}.vtk"
        for name in (
            "arteries",
            "gallbladder",
            "hepatic_veins",
            "liver",
            "liver_tumours",
            "portal_vein",
        )
    ),
    *(
        f"anatomy/sksurgery/models/{name}"
        for name in ("liver.ply", "liver.vtp", "unstructured_grid.vtu")
    ),
    "anatomy/sksurgery/voxelisation/intraop_surface.stl",
    "anatomy/slicer_headers/bsel/FixedCTPlane.obj",
    *(
        f"anatomy/slicer_headers/slicer/{name}.{form}"
        for name in ("cube", "sphere")
        for form in ("vtk", "vtp")
    ),
    "anatomy/slicer_headers/slicerheart/G4NT_grippers.stl",
    "anatomy/spl_brain/Model_4_left_lateral_ventricle.vtk",
    "depth/open_cas/Stereo_SD_d_complete_22_CT_cut.stl",
]
MESHES = [*itertools.product(GENERATORS, range(3)), *((path, 0) for path in ANATOMY)]
every_mesh = pytest.mark.parametrize(("name", "seed"), MESHES)
deforming_or_not = pytest.mark.parametrize("deforms", [False, True])


@cache
def real(path):
    """At the size of the generated ones. An open surface is taken for a scan."""
    mesh = pm.load_mesh(public_data(path), units="m" if path.endswith("glb") else "mm")
    used = mesh.vertices[np.unique(mesh.triangles)]
    vertices = (mesh.vertices - used.mean(axis=0)) * 50 * MM / np.ptp(used, axis=0).max()
    return pm.Mesh(vertices, mesh.triangles, "one_sided" if mesh.kind == "sheet" else None)


def mesh_of(name, rng):
    return GENERATORS[name](rng) if name in GENERATORS else real(name)


def scene_of(tool, organ, rigid=False):
    scene = pm.Scene()
    scene.add("tool", tool, rigid=True)
    scene.add("organ", organ, rigid=rigid)
    return scene


def distance(scene, **changes):
    scene.update("tool", pose=changes.get("pose"))
    scene.update("organ", vertices=changes.get("vertices"))
    (near,) = scene.distances(PAIR)
    assert near.status is pm.Status.EXACT
    return near.distance


def some_tool(rng):
    return box(rng.permutation([0.2, 3, 8]))


def pose_through(organ, rng, reach):
    """Two poses on a line that passes near a vertex of the organ."""
    start, way = random_pose(rng, 1), rng.normal(size=3)
    start[:3, 3] += organ.vertices[rng.choice(organ.triangles.ravel())]
    end, way = start.copy(), way * reach * MM / np.linalg.norm(way)
    start[:3, 3] -= way
    end[:3, 3] += way
    return start, end


@deforming_or_not
@every_mesh
def test_no_motion_shorter_than_the_distance_brings_overlap(name, seed, deforms):
    """The tool advances by just under its distance, so it must close in and never get inside."""
    rng = np.random.default_rng(seed)
    organ = mesh_of(name, rng)
    scene, shape_at = scene_of(some_tool(rng), organ, rigid=not deforms), breathing(organ, rng)
    closed_in = 0
    for _ in range(2 if deforms else 6):
        at, end = pose_through(organ, rng, 45)
        if organ.kind == "cavity":
            at[:3, 3] = 0
        way, time = end[:3, 3] - at[:3, 3], 0.0
        room = distance(scene, pose=at, vertices=shape_at(0) if deforms else None)
        for _ in range(25):
            if not 1e-6 < room < 0.2:
                break
            # A vertex moves by under 3 mm for each unit of time, and a skirt by little more.
            share = 0.8 if deforms else 0.999
            at[:3, 3] += share * room * way / np.linalg.norm(way)
            time += 0.05 * room / (3 * MM)
            last, room = (
                room,
                distance(scene, pose=at, vertices=shape_at(time) if deforms else None),
            )
            assert room > 0
            assert room < 2 * last + 1e-9
        closed_in += room < 2 * MM
    assert closed_in or deforms


@deforming_or_not
@every_mesh
def test_a_sweep_reports_every_overlap_that_dense_sampling_finds(name, seed, deforms):
    rng = np.random.default_rng(seed)
    organ, tool = mesh_of(name, rng), some_tool(rng)
    scene, shape_at = scene_of(tool, organ, rigid=not deforms), breathing(organ, rng)
    shapes, overlaps = (shape_at(0), shape_at(0.5)), 0
    for _ in range(3 if deforms else 8):
        start, end = pose_through(organ, rng, 40)
        end = end @ pose(turn=rng.normal(0, 0.1, 3))
        distance(scene, pose=start, vertices=shapes[0] if deforms else None)
        before = scene.snapshot()
        distance(scene, pose=end, vertices=shapes[1] if deforms else None)
        first = min((impact.time for impact in scene.impacts(before)), default=np.inf)
        for time in np.linspace(0, 1, 41):
            vertices = shapes[0] + time * (shapes[1] - shapes[0]) if deforms else None
            at = poses_between(start[None], end[None], time)[0]
            if distance(scene, pose=at, vertices=vertices) <= 0:
                overlaps += 1
                assert first <= time
                break
    assert overlaps or deforms, "no path met the organ"


def assert_same_solid(whole, parts, rng, deforms, poses, spread):
    tool, seed = some_tool(rng), rng.integers(1000)
    scenes = [scene_of(tool, mesh, rigid=not deforms) for mesh in (whole, parts)]
    waves = rng.normal(size=(3, 3)) * 40
    for step in range(poses):
        at = random_pose(rng, spread) if spread else pose_through(whole, rng, 1)[0]
        expected, found = (
            distance(
                scene,
                pose=at,
                vertices=mesh.vertices + MM * np.sin(mesh.vertices @ waves + step + seed)
                if deforms
                else None,
            )
            for scene, mesh in zip(scenes, (whole, parts), strict=True)
        )
        assert found == pytest.approx(expected, abs=DEPTH if expected < 0 else 1e-9)


@deforming_or_not
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("how", CUTS)
def test_cutting_a_solid_into_parts_changes_no_distance_or_depth(how, seed, deforms):
    rng = np.random.default_rng(seed)
    whole = lump(rng, 20)
    assert_same_solid(whole, cut_up(whole, how, rng), rng, deforms, poses=30, spread=18)


@deforming_or_not
@pytest.mark.parametrize(
    "path", [path for path in ANATOMY if "intraop" not in path and "depth/" not in path]
)
def test_real_anatomy_is_the_same_with_parts_buried_in_it(path, deforms):
    rng, whole = np.random.default_rng(0), real(path)
    scene, balls = scene_of(box(0), whole), []
    for _ in range(40):
        at = pose_through(whole, rng, 1)[0]
        if (room := -distance(scene, pose=at) / MM) > 0.2:
            balls.append(ball(0.7 * room, at[:3, 3] / MM, splits=1))
    assert_same_solid(
        whole, joined(whole, *balls), rng, deforms, poses=4 if deforms else 20, spread=0
    )


@pytest.mark.parametrize("seed", range(12))
def test_depth_in_a_union_of_boxes_is_the_distance_to_the_nearest_free_cell(seed):
    """Whole numbers make many faces touch or coincide."""
    rng = np.random.default_rng(seed)
    lows = rng.integers(0, 6, (7, 3))
    highs = lows + rng.integers(2, 7, (7, 3))
    cells = np.array(list(np.ndindex(14, 14, 14))) - 0.5
    filled = ((cells[:, None] > lows) & (cells[:, None] < highs)).all(axis=2).any(axis=1)
    placed = random_pose(rng, 100) if seed % 2 else np.eye(4)
    organ = joined(*(box(10 * (b - a), 5 * (a + b)) for a, b in zip(lows, highs, strict=True)))
    scene = scene_of(box(0), moved(organ, placed), rigid=seed % 3 == 0)
    for point in np.vstack([rng.uniform(0, 10, (40, 3)), rng.integers(1, 9, (20, 3))]):
        gaps = np.linalg.norm(np.maximum(abs(cells - point) - 0.5, 0), axis=1)
        at = placed.copy()
        at[:3, 3] += placed[:3, :3] @ point * 10 * MM
        expected = 10 * MM * (gaps[filled].min() - gaps[~filled].min())
        assert distance(scene, pose=at) == pytest.approx(expected, abs=DEPTH)


@every_mesh
def test_a_scene_that_has_seen_other_meshes_and_frames_answers_as_a_fresh_one(name, seed):
    rng = np.random.default_rng(seed)
    organ, tool = mesh_of(name, rng), some_tool(rng)
    used = scene_of(tool, half_shell(15))
    distance(used)
    # What was solid stays solid, so only a mesh that has an inside throughout may follow one.
    for earlier in rng.choice(list(GENERATORS), 3 * (organ.kind != "sheet")):
        mesh = GENERATORS[earlier](rng)
        if organ.given_kind or mesh.given_kind in (None, "solid"):
            used.update("organ", mesh=mesh)
            distance(used, pose=random_pose(rng, 10))
    used.update("organ", mesh=organ)
    shape_at = breathing(organ, rng)
    for vertices in (organ.vertices + rng.normal(0, 0.2 * MM, organ.vertices.shape), shape_at(1)):
        used.update("organ", vertices=vertices)
        used.distances(PAIR)
    used.update("organ", vertices=organ.vertices)
    fresh = scene_of(tool, pm.Mesh(organ.vertices, organ.triangles, organ.given_kind))
    for _ in range(10):
        at = pose_through(organ, rng, 5)[0]
        assert distance(used, pose=at) == pytest.approx(distance(fresh, pose=at), abs=DEPTH)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", GENERATORS)
def test_a_deformed_body_answers_as_a_new_mesh_of_that_shape(name, seed):
    rng = np.random.default_rng(seed)
    organ, tool = mesh_of(name, rng), some_tool(rng)
    used, shape_at = scene_of(tool, organ), breathing(organ, rng)
    for time in (0.5, 1.5, 4.0):
        fresh = scene_of(tool, pm.Mesh(shape_at(time), organ.triangles, organ.given_kind))
        for _ in range(10):
            at = pose_through(organ, rng, 5)[0]
            found = distance(used, pose=at, vertices=shape_at(time))
            assert found == pytest.approx(distance(fresh, pose=at), abs=DEPTH)
