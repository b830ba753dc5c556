import math

import pytest
from support.liver_case import load_liver_case

import proximity_monitor as pm


@pytest.mark.parametrize(
    ("method", "culling", "within"),
    [
        *((method, "boxes", math.inf) for method in ("auto", "gjk_hash", "tree")),
        ("auto", "auto", 0.02),
        ("auto", "voronoi", math.inf),
        ("tree", "voronoi", 0.02),
    ],
)
def test_every_frame_matches_the_reference(method, culling, within):
    case, scene = load_liver_case(), pm.Scene()
    for name, mesh in case.rest.items():
        scene.add(name, mesh)
    for name, mesh in case.robot.meshes.items():
        scene.add(name, mesh, rigid=True)
    hashed = 0
    for frame in case.frames:
        for name in case.rest:
            scene.update(name, vertices=case.vertices(name, frame.t))
        poses = case.robot.link_poses(frame.joints)
        for name in case.robot.meshes:
            scene.update(name, pose=poses[name])
        for near in scene.distances(case.pairs, within, method, culling):
            truth = frame.distances[near.body_a, near.body_b]
            if truth > within:
                assert near.status == pm.Status.BEYOND
                assert within < near.distance <= truth + 1e-7
            else:
                assert near.status == pm.Status.EXACT
                assert near.distance == pytest.approx(truth, abs=1e-7 if truth > 0 else 2e-5)
        hashed += scene.statistics.by_gjk_hash
    assert len(case.frames) == 41
    assert method == "auto" or (hashed > 0) == (method == "gjk_hash")
