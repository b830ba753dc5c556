"""What `auto` settles on, going by the statistics, and that it stays right as it changes ways."""

import pytest
from support.shapes import MM, ball, pose, sheet

import proximity_monitor as pm
from proximity_monitor.bench.awkward import awkward_shapes


def hashed_in_turn(mesh, shifts):
    """Whether each query hashed, of the mesh and a copy that deforms to each shift in turn."""
    scene, forced, hashed = pm.Scene(), pm.Scene(), []
    for each in (scene, forced):
        each.add("a", mesh)
        each.add("b", mesh)
    for step, shift in enumerate(shifts):
        for each in (scene, forced):
            each.update("a", vertices=mesh.vertices * (1 + 1e-6 * step))
            each.update("b", vertices=mesh.vertices + shift)
        (near,), (truth,) = (
            scene.distances([("a", "b")]),
            forced.distances([("a", "b")], method="tree"),
        )
        assert near.distance == pytest.approx(
            truth.distance, abs=1e-12 if truth.distance > 0 else 1e-5
        )
        hashed.append(bool(scene.statistics.by_gjk_hash))
    return hashed


def test_a_pair_hashes_while_its_hulls_are_apart_and_goes_back_to_that():
    apart, interlocked = [(0.3, 0.1, 0.0)] * 20, [(0.012, 0.012, 0.0)] * 5
    hashed = hashed_in_turn(awkward_shapes(2000)["shell"], apart + interlocked + 15 * apart)
    assert sum(hashed[:20]) >= 17 and not any(hashed[20:25]) and sum(hashed[-20:]) >= 17


def test_the_trees_are_built_by_the_second_query_even_if_hashing_is_cheaper():
    scene = pm.Scene()
    scene.add("organ", ball(20, splits=4))
    scene.add("tool", ball(2), rigid=True)
    built = []
    for x in (90, 80, 70, 60, 21, 15):
        scene.update("tool", pose=pose((x, 0, 0)))
        (near,) = scene.distances([("tool", "organ")])
        assert near.distance == pytest.approx((x - 22) * MM, abs=0.2 * MM)
        built.append(scene.statistics.trees_built)
    assert built == [0, 2, 0, 0, 0, 0]


@pytest.mark.parametrize(
    ("mesh", "culling"),
    [
        (sheet(40, cells=20), "voronoi"),
        (sheet(40, cells=5), "boxes"),
        (awkward_shapes(800)["needle"], "boxes"),
        (awkward_shapes(800)["uneven"], "boxes"),
    ],
)
def test_self_proximity_takes_the_diagram_for_many_even_triangles(mesh, culling):
    scene = pm.Scene()
    scene.add("a", mesh)
    scene.self_distances("a")
    assert scene.statistics.culling == culling
