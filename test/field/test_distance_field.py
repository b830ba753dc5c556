import numpy as np
import pytest
from support import brute_force
from support.devices import device as device
from support.liver_case import load_liver_case
from support.shapes import MM, ball, box, cube, lump, moved, pose, random_pose, rod, sheet, soup

import proximity_monitor as pm


def around(mesh, rng, spread, count=3000):
    """Points scattered about the surface."""
    corners = brute_force.corners(mesh)[rng.integers(len(mesh.triangles), size=count)]
    on_surface = np.einsum("nc,ncx->nx", rng.dirichlet([1, 1, 1], count), corners)
    return on_surface + rng.normal(size=(count, 3)) * spread


@pytest.mark.parametrize("shape", ["cube", "lump", "rod", "far"])
def test_samples_are_within_the_stated_error_everywhere(device, shape):
    rng = np.random.default_rng(0)
    mesh = {
        "cube": cube(10),
        "lump": lump(rng),
        "rod": moved(rod(0.4, 60), random_pose(rng, 100)),
        "far": moved(lump(rng), pose((1e7, -2e7, 3e6))),
    }[shape]
    field = pm.DistanceField(mesh, 0.5 * MM, device, cache=False)
    assert field.error < 0.9 * field.cell
    points = np.vstack([around(mesh, rng, spread) for spread in (0.5 * MM, 5 * MM, 1.0)])
    errors = np.abs(field.sample(points) - brute_force.signed_points(mesh, points))
    assert errors.max() <= field.error
    assert np.median(errors) < 0.1 * field.error


def test_every_link_of_a_real_arm(device):
    rng = np.random.default_rng(0)
    for mesh in load_liver_case().robot.meshes.values():
        if not np.ptp(mesh.vertices):
            continue
        field = pm.DistanceField(mesh, device=device)
        points = around(mesh, rng, 2 * field.cell, count=40)
        dots = [pm.Mesh([point], [[0, 0, 0]]) for point in points]
        exact = [pm.distance(dot, mesh, "tree").distance for dot in dots]
        assert field.sample(points) == pytest.approx(exact, abs=field.error)
        assert field.nbytes < 20e6


def test_a_long_thin_instrument_gets_a_fine_field_in_little_memory():
    shaft = moved(rod(2.5, 500), pose(turn=(0.6, 0.7, 0.2)))
    field = pm.DistanceField(shaft, 0.25 * MM, "cpu", cache=False)
    assert np.prod(np.ptp(shaft.vertices, axis=0)) / field.cell**3 > 1e9
    assert field.nbytes < 15e6


def test_sheets_and_cavities(device):
    points = MM * np.array([[0, 0, 1.0], [0, 0, -1], [0, 0, 6]])
    flat = pm.DistanceField(sheet(10), 0.25 * MM, device)
    assert flat.sample(points) == pytest.approx([MM, MM, 6 * MM], abs=flat.error)
    hollow = pm.DistanceField(cube(10, kind="cavity"), 0.25 * MM, device)
    assert hollow.sample(points) == pytest.approx([4 * MM, 4 * MM, -MM], abs=hollow.error)


@pytest.mark.parametrize("seed", range(12))
def test_closest_is_the_true_signed_distance(device, seed):
    rng = np.random.default_rng(seed)
    tool, organ, placed = box((2, 3, 8)), lump(rng), random_pose(rng, [2, 10, 14, 60][seed % 4])
    field = pm.DistanceField(tool, 0.25 * MM, device)
    truth = brute_force.signed_distance(moved(tool, placed), organ)
    assert field.closest(organ, placed).distance == pytest.approx(truth, abs=1e-5)
    rough = field.closest(organ, placed, exact=False)
    assert abs(rough.distance - truth) <= rough.error + 1e-6


@pytest.mark.parametrize("gap", [0.1, 0.3, 0.6])
def test_the_device_alone_finds_the_closest_point(device, gap):
    field = pm.DistanceField(ball(3, splits=3), 0.25 * MM, device)
    near = field.closest(box(100, (53 + gap, 7, 9)), exact=False)
    assert near.status == pm.Status.APPROXIMATE
    assert near.distance == pytest.approx(gap * MM, abs=0.3 * field.cell)
    assert near.point_b == pytest.approx([(3 + gap) * MM, 0, 0], abs=2 * field.cell)
    assert near.normal == pytest.approx([1, 0, 0], abs=0.15)


def test_the_field_follows_deforming_anatomy(device):
    field, organ = pm.DistanceField(cube(2), 0.25 * MM, device), cube(10, 10)
    for shift in (0, -3.5, -4.5, 2):
        pressed = pm.Mesh(organ.vertices + np.array([shift * MM, 0, 0]), organ.triangles)
        assert field.closest(pressed).distance == pytest.approx((4 + shift) * MM, abs=1e-5)
        force = field.wrench(pressed, pm.PenaltyLaw(1000)).force
        assert force[0] == pytest.approx(min(4 + shift, 0), abs=0.1)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((cube(0),), "zero size"),
        ((cube(2), 0.0), "positive length"),
        ((cube(2), np.nan), "positive length"),
        ((cube(2000), 1e-6), "too large.*units"),
        ((cube(2), MM, "gpu"), "unknown device"),
        ((sheet(2, kind="one_sided"),), "one_sided"),
        (("tool.stl",), "expected a Mesh"),
    ],
)
def test_bad_fields(arguments, cause):
    with pytest.raises(pm.ProximityError, match=cause):
        pm.DistanceField(*arguments)


def test_bad_queries():
    field = pm.DistanceField(cube(2), MM, "cpu")
    with pytest.raises(pm.ProximityError, match="not finite"):
        field.sample([[0, np.nan, 0]])
    with pytest.raises(pm.ProximityError, match="not rigid"):
        field.closest(cube(2), 2 * np.eye(4))
    with pytest.raises(pm.ProximityError, match="PenaltyLaw"):
        field.wrench(cube(2), 500)
    assert field.sample(np.empty((0, 3))).shape == (0,)


def test_the_cache_goes_by_content_and_survives_damage(tmp_path, monkeypatch):
    monkeypatch.setenv("PROXIMITY_MONITOR_CACHE", str(tmp_path))

    def middle(side, cell=0.5 * MM):
        return pm.DistanceField(cube(side), cell, "cpu").sample([[0, 0, 0]])[0] / MM

    assert middle(8) == pytest.approx(-4, abs=0.45)
    (stored,) = tmp_path.glob("fields/*")
    written = stored.stat().st_mtime_ns
    assert middle(8) == pytest.approx(-4, abs=0.45)
    assert stored.stat().st_mtime_ns == written
    assert (middle(12), middle(8, 0.4 * MM)) == pytest.approx((-6, -4), abs=0.45)
    assert len(list(tmp_path.glob("fields/*"))) == 3
    whole = stored.read_bytes()
    half = len(whole) // 2
    for damaged in (b"", whole[:half], whole[:half] + bytes(4000) + whole[half + 4000 :]):
        stored.write_bytes(damaged)
        assert middle(8) == pytest.approx(-4, abs=0.45)
        assert len(stored.read_bytes()) == len(whole)
        assert stored.read_bytes() != damaged


def test_beside_a_hole_samples_are_to_its_cap(device):
    holed = pm.Mesh(cube(10).vertices, cube(10).triangles[1:], "solid")
    field, points = (
        pm.DistanceField(holed, 0.25 * MM, device),
        around(cube(10), np.random.default_rng(0), MM),
    )
    truth = brute_force.signed_points(cube(10), points)
    assert field.sample(points) == pytest.approx(truth, abs=field.error)


def test_an_answer_does_not_depend_on_the_mesh_before():
    field, corners = pm.DistanceField(cube(10), 0.25 * MM, "cpu"), brute_force.corners(cube(100))
    field.closest(soup(corners + np.arange(12)[:, None, None], kind=None))
    assert field.closest(soup(corners, kind=None)).distance == pytest.approx(-0.045, abs=1e-5)
    scene, floor = pm.Scene(), cube(100, -54)
    scene.add("tool", field.mesh, rigid=True)
    scene.set_field("tool", field)
    scene.add("floor", floor)
    for vertices in (floor.vertices, floor.vertices * (1, -1, 1)):
        scene.update("floor", vertices=vertices)
        (felt,) = scene.wrenches([("tool", "floor")], pm.PenaltyLaw(500))
        assert felt.force == pytest.approx([0.5, 0, 0], abs=0.02)
