"""Open and many-part meshes with known answers, in millimetres."""

import numpy as np
import pytest
import trimesh
from support.messy import (
    charted_ball,
    curled_scan,
    half_shell,
    halves,
    middles,
    open_tube,
    sector,
    welded,
    without,
)
from support.shapes import (
    MM,
    ball,
    box,
    cube,
    inverted,
    joined,
    lump,
    moved,
    pose,
    random_pose,
    rod,
    sheet,
    soup,
    tube,
)

import proximity_monitor as pm
from proximity_monitor.geometry.material import trimming

DEPTH = 0.01
PAIR = [("tool", "organ")]


def scene_of(tool, organ, rigid=False):
    scene = pm.Scene()
    scene.add("tool", tool, rigid=True)
    scene.add("organ", organ, rigid=rigid)
    return scene


def near(scene, at=None, **options):
    if at is not None:
        scene.update("tool", pose=pose(at))
    return scene.distances(PAIR, **options)[0]


def gap(scene, at=None, **options):
    found = near(scene, at, **options)
    assert found.status is pm.Status.EXACT
    return found.distance / MM


@pytest.mark.parametrize("culling", ["boxes", "voronoi"])
@pytest.mark.parametrize("method", ["auto", "gjk_hash", "tree"])
def test_a_tool_that_comes_down_an_open_vessel_is_measured_to_the_cap(method, culling):
    vessel = open_tube(30, 400)
    scene = scene_of(cube(1), vessel)
    for height in (30, 5, 0.1, -0.1, -5):
        found = gap(scene, (0, 0, 200.5 + height), method=method, culling=culling, device="cpu")
        assert found == pytest.approx(height, abs=DEPTH)
        assert 0 <= near(scene).triangle_b < len(vessel.triangles)


def test_a_flat_hole_that_is_not_convex_is_filled_exactly():
    outline = [(0, 0), (30, 0), (30, 30), (20, 30), (20, 10), (10, 10), (10, 30), (0, 30)]
    vertices = MM * np.array([(x, y, z) for z in (0, 10) for x, y in outline])
    walls = [t for a in range(8) for b in [(a + 1) % 8] for t in ((a, b, b + 8), (a, b + 8, a + 8))]
    horseshoe = pm.Mesh(vertices, walls, "solid")
    scene = scene_of(cube(0), horseshoe)
    assert gap(scene, (15, 20, 10)) == pytest.approx(5)
    assert gap(scene, (5, 20, 11)) == pytest.approx(1)


def test_a_long_rim_is_capped_along_its_own_outline():
    vessel = open_tube(30, 400, sides=2000)
    x, y, z = vessel.vertices.T
    bean = pm.Mesh(np.c_[x, y / 4 + 40 * x * x, z], vessel.triangles, "solid")
    scene = scene_of(cube(0), bean)
    assert gap(scene, (0, 0, 201)) == pytest.approx(1)
    assert gap(scene, (0, 0, 198)) == pytest.approx(-2, abs=DEPTH)
    assert gap(scene, (0, 30, 200)) == pytest.approx(gap(scene, (0, 30, 0)), abs=0.1)


@pytest.mark.parametrize("below", [15, 40, 1000])
def test_under_a_scan_the_distance_falls_steadily_to_the_skirt(below):
    scene = scene_of(cube(1), sheet(100, kind="one_sided", cells=5))
    for x in (90, 70, 51, 50.6):
        assert gap(scene, (x, 3, -below)) == pytest.approx(x - 50.5, abs=1e-4)
    inside = near(scene, (50.4, 3, -below))
    assert inside.distance / MM == pytest.approx(-below - 0.5, abs=DEPTH)
    assert -inside.normal == pytest.approx([0, 0, 1], abs=1e-6), "the skirt is no way out"


def test_passing_under_a_scan_in_one_step_is_an_impact():
    scene = scene_of(cube(1), sheet(100, kind="one_sided", cells=5))
    scene.update("tool", pose=pose((100, 0, -20)))
    before = scene.snapshot()
    scene.update("tool", pose=pose((-100, 0, -20)))
    (impact,) = scene.impacts(before)
    assert impact.status is pm.Status.EXACT
    assert impact.time == pytest.approx(49.5 / 200, abs=1e-5)
    assert 0 <= impact.triangle_b < 50


def test_a_tool_that_came_in_under_a_scan_is_sent_out_through_the_top():
    tool = cube(4)
    scene = scene_of(tool, sheet(100, kind="one_sided", cells=5))
    scene.set_field("tool", pm.DistanceField(tool, device="cpu"))
    scene.update("tool", pose=pose((49, 0, -10)))
    (felt,) = scene.wrenches(PAIR, pm.PenaltyLaw(), velocities={"organ": [0, 0, 0]})
    assert felt.force[2] > 10 * np.linalg.norm(felt.force[:2])
    (region,) = scene.penetrations(*PAIR[0])
    assert region.separation[2] >= 12 * MM


@pytest.mark.parametrize("degrees", [100, 135, 180, 270, 330])
@pytest.mark.parametrize("rigid", [False, True])
def test_behind_a_curl_is_tissue_and_within_it_is_free(degrees, rigid):
    scan, behind = curled_scan(np.radians(degrees), cells=48)
    scene = scene_of(cube(0), scan, rigid)
    for angle in np.radians(np.linspace(5, min(degrees, 270) - 8, 12)):
        assert gap(scene, behind(angle, 2)) == pytest.approx(-2, abs=0.1)
        if degrees <= 180:
            assert gap(scene, behind(angle, -2)) == pytest.approx(2, abs=0.1)
    assert gap(scene, (5, 0, 2)) == pytest.approx(10 - np.hypot(5, 8), abs=0.1)


def test_a_scan_that_curls_as_it_streams_gains_its_backing_and_loses_it_again():
    flat, (curled, behind) = curled_scan(0.1)[0], curled_scan(np.pi)
    scene = scene_of(cube(0), flat)
    scene.update("tool", pose=pose(behind(2.5, 2)))
    free = gap(scene)
    scene.update("organ", vertices=curled.vertices)
    assert gap(scene) == pytest.approx(-2, abs=0.2)
    scene.update("organ", vertices=flat.vertices)
    assert gap(scene) == free > 10


def test_in_front_of_a_scan_that_reaches_round_an_organ_is_free():
    whole = ball(50, splits=4)
    scene = scene_of(cube(0), without(whole, middles(whole)[:, 2] < -25, "one_sided"))
    for way in ([0, 0, 1], [1, 0, 0], [0.96, 0, -0.28]):
        assert gap(scene, 52 * np.array(way)) == pytest.approx(2, abs=0.1)
        assert gap(scene, 48 * np.array(way)) == pytest.approx(-2, abs=0.1)


@pytest.mark.parametrize("side", [-1, 1])
def test_a_bar_that_only_passes_behind_the_wall_of_a_trough(side):
    """The wall rises at 45 degrees to x = 20. The bar is beyond that, and so are both its ends."""
    flat = sheet(40, cells=8)
    x, y, _ = flat.vertices.T
    trough = pm.Mesh(np.c_[x, y, np.abs(x)], flat.triangles, "one_sided")
    bar = box((2, 400, 2), (side * 30, 150, -10))
    assert pm.distance(bar, trough).distance / MM == pytest.approx(-42 / 2**0.5, abs=DEPTH)


def test_in_front_of_an_occluder_at_the_edge_of_a_camera_s_scan_is_free():
    """The wall that joins it to the background leans over, so at the rim its back shows."""
    grid = sheet(100, cells=40)
    u, v, _ = grid.vertices.T
    z = np.where(u > 30 * MM, 60, 100)
    scene = scene_of(
        cube(0), pm.Mesh(np.c_[u * z / 70, v * z / 70, -z * MM], grid.triangles, "one_sided")
    )
    for x, y in np.ndindex(4, 7):
        assert gap(scene, (29 + 4 * x, 13 * y - 39, -59)) == pytest.approx(1)


def test_in_front_of_a_spike_is_free():
    flat = sheet(200, cells=40)
    spike = np.outer(~flat.vertices.any(axis=1), [0, 0, 60 * MM])
    scene = scene_of(cube(0), pm.Mesh(flat.vertices + spike, flat.triangles, "one_sided"))
    for turn in np.linspace(0, 2 * np.pi, 16, endpoint=False):
        assert gap(scene, (4 * np.cos(turn), 4 * np.sin(turn), 63)) == pytest.approx(5)


SEAMS = {
    "touching": halves(),
    "overlapping": halves(4),
    "touching, welded": welded(halves()),
    "touching, one finer": halves(splits=(2, 0)),
    "touching, one finer, welded": welded(halves(splits=(1, 0))),
    "a soup": soup((whole := halves()).vertices[whole.triangles], None),
}


@pytest.mark.parametrize("rigid", [False, True])
@pytest.mark.parametrize("beside", [0, 0.5, 1, 3])
@pytest.mark.parametrize("seam", SEAMS)
def test_a_seam_is_no_way_out(seam, beside, rigid):
    probe = box((1, 1, 60), (beside, 0, 50))
    found = near(scene_of(probe, SEAMS[seam], rigid))
    assert (found.distance / MM, found.status) == (pytest.approx(-30, abs=DEPTH), pm.Status.EXACT)
    assert -found.normal == pytest.approx([0, 0, 1], abs=1e-3)
    assert 0 <= found.triangle_b < len(SEAMS[seam].triangles)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("seam", SEAMS)
def test_a_seam_that_was_turned_and_stored_as_float32_is_no_way_out(seam, seed):
    placed = random_pose(np.random.default_rng(seed), 500)
    turned = moved(SEAMS[seam], placed)
    organ = pm.Mesh(turned.vertices.astype(np.float32), turned.triangles)
    for probe in (box((1, 1, 60), (0, 0, 50)), box(0, (0, 7, 20))):
        assert gap(scene_of(moved(probe, placed), organ)) == pytest.approx(-30, abs=DEPTH)


def test_a_tool_s_own_buried_faces_have_no_depth():
    assert gap(scene_of(halves(), cube(200))) == pytest.approx(-50, abs=DEPTH)


@pytest.mark.parametrize("shares_vertices", [False, True])
def test_a_segment_that_shares_part_of_its_organ_s_surface(shares_vertices):
    whole = lump(np.random.default_rng(0), 20)
    both = joined(whole, sector(whole, middles(whole)[:, 2] > 5))
    scenes = [scene_of(cube(0), m) for m in (whole, welded(both) if shares_vertices else both)]
    for point in np.random.default_rng(1).uniform(-22, 22, (200, 3)):
        assert gap(scenes[1], point) == pytest.approx(gap(scenes[0], point), abs=DEPTH)


def test_a_ring_that_is_cut_across_keeps_its_bore():
    rings = welded(joined(*(moved(tube(5, 7, 20), pose((0, 0, z))) for z in (-10, 10))))
    assert gap(scene_of(cube(0), rings), (0, 0, 1)) == pytest.approx(5 * np.cos(np.pi / 48))


@pytest.mark.parametrize("rigid", [False, True])
def test_a_tumour_within_its_organ_is_no_way_out(rigid):
    organ = joined(cube(100), ball(12, (8, 0, 22)))
    scene = scene_of(rod(1, 100, (0, 0, 80)), organ, rigid)
    assert gap(scene) == pytest.approx(-20, abs=DEPTH)
    (region,) = scene.penetrations(*PAIR[0])
    assert region.separation / MM == pytest.approx([0, 0, 20], abs=1)


def test_parts_that_come_to_overlap_as_they_move():
    lobes = joined(box((50, 100, 100), (-30, 0, 0)), box((50, 100, 100), (30, 0, 0)))
    scene = scene_of(box(0, (7, 0, 20)), lobes)
    for closing, depth in ((0, 2), (5, 30), (8, 30), (1, 3), (0, 2)):
        shift = -closing * MM * np.sign(lobes.vertices[:, :1]) * [1, 0, 0]
        scene.update("organ", vertices=lobes.vertices + shift)
        assert gap(scene) == pytest.approx(-depth, abs=DEPTH)


def test_one_shell_that_folds_into_itself():
    """A bar of 20 by 40 is bent into a ring of radius 50, until its two ends overlap."""
    bar = box((1000, 20, 40), splits=5)
    x, y, z = bar.vertices.T
    scene = scene_of(box(0, (-50, 0.5, 0)), bar)
    for turn, depth in ((2 * np.pi + 0.1, 10), (2 * np.pi, 10), (2 * np.pi - 0.1, -2)):
        radius = 50 * MM - y
        scene.update(
            "organ", vertices=np.c_[radius * np.cos(turn * x), radius * np.sin(turn * x), z]
        )
        assert gap(scene) == pytest.approx(-depth, abs=0.5)


def test_a_void_is_judged_in_each_frame():
    hollow = joined(cube(100), inverted(cube(20)))
    away = hollow.vertices + np.outer(np.arange(16) >= 8, [45 * MM, 0, 0])
    scene = scene_of(cube(2), hollow)
    assert gap(scene) == pytest.approx(9)
    scene.update("organ", vertices=away)
    assert gap(scene, (40, 0, 0)) == pytest.approx(
        gap(scene_of(cube(2, 40), pm.Mesh(away, hollow.triangles)))
    )
    assert gap(scene) < -10
    scene.update("organ", vertices=hollow.vertices)
    assert gap(scene, (0, 0, 0)) == pytest.approx(9)


def test_an_inward_bar_across_a_ring_is_no_void_although_its_ends_are_within():
    ring = trimesh.creation.torus(40 * MM, 15 * MM)
    scene = scene_of(cube(0), joined(pm.Mesh(ring.vertices, ring.faces), inverted(box((80, 6, 6)))))
    assert gap(scene, (35, 0, 0)) < -9
    assert gap(scene, (0, 0, 0)) == pytest.approx(-3, abs=DEPTH)


@pytest.mark.parametrize("kind", ["cavity", "one_sided"])
def test_a_polyp_in_a_cavity_is_tissue(kind):
    wall = inverted(cube(100))
    scene = scene_of(cube(0), joined(wall, cube(30, 45), inverted(cube(10)), kind=kind))
    for x, expected in ((20, 10), (38, -8), (55, -(250**0.5)), (0, -5), (-20, 15)):
        assert gap(scene, (x, 0, 0)) == pytest.approx(expected, abs=DEPTH)


def test_a_point_or_a_sheet_that_meets_only_a_buried_face_has_its_depth():
    point, blade = pm.Mesh([[0, 0, 0]], [[0, 0, 0]]), sheet(10, (0, 0, 20))
    for rigid in (False, True):
        assert gap(scene_of(point, halves(), rigid)) == pytest.approx(-50, abs=DEPTH)
        assert gap(scene_of(blade, halves(), rigid)) == pytest.approx(-30, abs=DEPTH)
        assert gap(scene_of(halves(), blade, rigid)) == pytest.approx(-30, abs=DEPTH)
        assert gap(scene_of(sheet(200), halves(), rigid)) == 0


@pytest.mark.parametrize("organ", [sheet(100, (0, 0, 50), "one_sided", 4), halves()])
def test_a_cone_that_is_sunk_to_its_base_is_a_region(organ):
    cone = trimesh.creation.cone(3 * MM, -60 * MM, sections=8)
    scene = scene_of(pm.Mesh(cone.vertices, cone.faces), organ, rigid=True)
    scene.update("tool", pose=pose((8, 7, 50)))
    assert np.linalg.norm(scene.penetrations(*PAIR[0])[0].separation) >= 40 * MM


def test_each_of_many_voids_is_found():
    places = 9 * (np.array(list(np.ndindex(8, 8, 8))) - 3.5)
    organ = joined(box(100, splits=3), *(inverted(box(2, place)) for place in places))
    scene = scene_of(cube(0), organ)
    assert [gap(scene, place) for place in places[::7]] == pytest.approx([1] * 74)


def test_a_union_that_is_too_tangled_to_trace_errs_deeper_and_says_so(monkeypatch):
    monkeypatch.setattr(trimming, "_BASE_CELLS", -(10**6))
    organ = joined(ball(30, (-10, 0, 0)), ball(30, (10, 0, 0)))
    found = near(scene_of(box(0, (0, 0, 20)), organ))
    monkeypatch.undo()
    truth = gap(scene_of(box(0, (0, 0, 20)), organ)) * MM
    assert found.status is pm.Status.APPROXIMATE
    assert found.distance < truth <= found.distance + found.error


def test_a_field_and_its_forces_know_no_seam():
    field = pm.DistanceField(halves(4), cell=0.004, device="cpu", cache=False)
    depths = field.sample(MM * np.array([[0, 0, 20], [2, 0, 0], [0, 0, 55]]))
    assert depths == pytest.approx([-0.03, -0.048, 0.005], abs=field.error)
    field, law = pm.DistanceField(cube(4), device="cpu"), pm.PenaltyLaw()
    for depth in (1, 3, 10):
        whole = field.wrench(cube(100), law, pose((1, 0, 52 - depth)))
        for seam in SEAMS.values():
            felt = field.wrench(seam, law, pose((1, 0, 52 - depth)), velocities=[0, 0, 0])
            assert felt.force == pytest.approx(whole.force, abs=0.02 * whole.force[2])


def test_a_cap_is_felt_and_sampled():
    vessel, law = open_tube(30, 400), pm.PenaltyLaw(damping=10)
    velocities = np.tile([0, 0, 0.01], (len(vessel.vertices), 1))
    field = pm.DistanceField(cube(4), device="cpu")
    felt = field.wrench(vessel, law, pose((0, 0, 201)), velocities=velocities)
    assert felt.force == pytest.approx([0, 0, 0.6], abs=0.03)
    field = pm.DistanceField(vessel, cell=0.003, device="cpu", cache=False)
    assert field.sample([[0, 0, 0.203], [0, 0, 0.197]]) == pytest.approx([0.003, -0.003], abs=1e-5)


@pytest.mark.parametrize("stated", [None, "sheet"])
@pytest.mark.parametrize("rigid", [False, True])
def test_a_closed_ball_after_a_half_shell_has_its_inside(rigid, stated):
    scene = scene_of(cube(2), half_shell(kind=stated), rigid)
    assert gap(scene) > 45
    scene.update("organ", mesh=ball(50, splits=3))
    assert gap(scene) == pytest.approx(-48.8, abs=0.2)
    scene.update("organ", mesh=half_shell())
    assert scene.kind("organ") == "solid"
    assert gap(scene, (0, 0, -25)) < -20


@pytest.mark.parametrize("splits", [2, 5])
def test_a_seam_that_parts_for_one_frame_leaves_no_trace(splits):
    charted, ways = charted_ball(splits=splits)
    scene = scene_of(cube(2), charted)
    whole = gap(scene)
    assert whole < -47
    scene.update("organ", vertices=charted.vertices + 0.35 * MM * ways)
    assert gap(scene) == pytest.approx(whole, abs=0.6), "it is solid in that frame too"
    scene.update("organ", vertices=charted.vertices)
    assert gap(scene) == whole


def test_no_needle_slips_through_a_parted_seam():
    charted, ways = charted_ball()
    parted = pm.Mesh(charted.vertices + 0.35 * MM * ways, charted.triangles, "solid")
    scene = scene_of(cube(0), parted)
    for vertex in charted.vertices[::9] / MM:
        assert gap(scene, vertex * 1.02) < 1.1
        assert gap(scene, vertex * 0.9) == pytest.approx(-5, abs=0.6)


def test_seams_that_were_parted_in_the_first_frame_close():
    charted, ways = charted_ball()
    parted = charted.vertices + 0.35 * MM * ways
    scene = scene_of(cube(2), pm.Mesh(parted, charted.triangles))
    assert scene.kind("organ") == "sheet"
    for vertices in (charted.vertices, parted):
        scene.update("organ", vertices=vertices)
        assert gap(scene) < -47


@pytest.mark.parametrize("glitch", ["spike", "zeros", "noise"])
@pytest.mark.parametrize("kind", [None, "solid", "one_sided"])
def test_one_bad_frame_leaves_no_trace(kind, glitch):
    shell = half_shell(kind=kind)
    bad = {
        "spike": shell.vertices + np.outer(shell.vertices[:, 2] < -0.0499, [0, 0, -1e3]),
        "zeros": 0 * shell.vertices,
        "noise": shell.vertices + np.random.default_rng(0).normal(0, 0.02, shell.vertices.shape),
    }[glitch]
    scene = scene_of(box(2, (0, 0, -20)), shell)
    before = gap(scene), scene.kind("organ")
    scene.update("organ", vertices=bad)
    assert np.isfinite(near(scene).distance)
    scene.update("organ", vertices=shell.vertices)
    assert (gap(scene), scene.kind("organ")) == before


@pytest.mark.parametrize("kind", [None, "solid", "one_sided"])
def test_a_closed_organ_beside_a_larger_sheet_keeps_its_inside(kind):
    mesh = joined(cube(100), sheet(600, (0, 0, -200), cells=3), kind=kind)
    scene = scene_of(cube(2), mesh)
    assert gap(scene) == pytest.approx(-49, abs=DEPTH)
    assert gap(scene, (0, 0, -100)) == pytest.approx(49)
    under = -51 if kind == "one_sided" else 49
    assert gap(scene, (0, 0, -250)) == pytest.approx(under, abs=DEPTH)
