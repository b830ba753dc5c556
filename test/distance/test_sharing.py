"""Heavy batches are solved in parts, with the answers of single pairs at any thread count."""

from itertools import combinations

import numpy as np
import pytest
from support.shapes import MM, ball, cube

import proximity_monitor as pm
from proximity_monitor.bench.crowds import RADIUS, crowd, renumbered
from proximity_monitor.bench.shapes import rippled

MESHES = crowd(27, 2000)
PAIRS = [(str(a), str(b)) for a, b in combinations(range(len(MESHES)), 2)]
QUERIES = {
    "nearest": lambda scene: list(scene.nearest().values()),
    "all": lambda scene: scene.distances(PAIRS[::3]),
    "within": lambda scene: scene.distances(PAIRS, 0.005, always_nearest=True, drop_beyond=True),
}


def meshes_at(step):
    """The bodies swell until some overlap, so that a part meets pairs that have no trees yet."""
    for mesh in MESHES:
        centre = mesh.vertices.mean(axis=0)
        swollen = centre + (1 + 0.05 * step) * (mesh.vertices - centre)
        yield rippled(swollen, step, 3 * RADIUS), mesh.triangles


def played(query):
    scene, rng, answers = pm.Scene(), np.random.default_rng(0), []
    for step in range(4):
        for number, (vertices, triangles) in enumerate(meshes_at(step)):
            if not step:
                scene.add(str(number), pm.Mesh(vertices, triangles))
            elif number % 3:
                scene.update(str(number), vertices=vertices)
            else:
                scene.update(str(number), mesh=pm.Mesh(*renumbered(vertices, triangles, rng)))
        answers.append(query(scene))
    assert scene._solver._spare_scratch, "nothing was shared"
    return answers


@pytest.mark.parametrize("query", QUERIES.values(), ids=QUERIES)
def test_parts_give_the_answers_of_a_new_scene_at_any_thread_count(query, monkeypatch):
    runs = []
    for threads in ("1", "3"):
        monkeypatch.setenv("PROXIMITY_MONITOR_THREADS", threads)
        answers = played(query)
        runs.append(
            [
                (near.body_a, near.body_b, near.distance, near.triangle_a, *near.point_b)
                for found in answers
                for near in found
            ]
        )
    assert runs[0] == runs[1]

    scene = pm.Scene()
    for number, arrays in enumerate(meshes_at(3)):
        scene.add(str(number), pm.Mesh(*arrays))
    for near, expected in zip(answers[-1], query(scene), strict=True):
        assert (near.body_a, near.body_b) == (expected.body_a, expected.body_b)
        tolerance = 1e-12 if expected.distance > 0 else 1e-5
        assert near.distance == pytest.approx(expected.distance, abs=tolerance)


def test_many_new_meshes_each_reach_their_own_slot(monkeypatch):
    """Cubes in a row, of which every seventh has a hole, which a sketch cannot stand for."""
    monkeypatch.setenv("PROXIMITY_MONITOR_THREADS", "3")
    scene = pm.Scene()
    for side in (10, 12, 14):
        for number in range(210):
            whole = cube(side, 20 * number)
            mesh = pm.Mesh(whole.vertices, whole.triangles[number % 7 == 0 :], "solid")
            if side == 10:
                scene.add(str(number), mesh)
            else:
                scene.update(str(number), mesh=mesh)
        gaps = [near.distance for near in scene.nearest().values()]
        assert gaps == pytest.approx([(20 - side) * MM] * 210)
    scene.add("within", cube(2, 20 * 140))
    assert scene.nearest()["within"].distance == pytest.approx(-6 * MM, abs=1e-5)


def test_new_meshes_of_mixed_sizes_outlive_those_that_came_with_them(monkeypatch):
    """Balls in a row, so many and so large that their sketches are made on several threads."""
    monkeypatch.setenv("PROXIMITY_MONITOR_THREADS", "3")
    scene, radii = pm.Scene(), {}
    balls = [ball(1, splits=splits) for splits in (1, 5, 2)]
    for step, stride in enumerate((1, 1, 2, 5)):
        for number in range(0, 30, stride):
            radii[number], unit = 5 + step, balls[number % 3]
            mesh = pm.Mesh(unit.vertices * radii[number] + (20 * MM * number, 0, 0), unit.triangles)
            if step:
                scene.update(str(number), mesh=mesh)
            else:
                scene.add(str(number), mesh)
        found = scene.distances([(str(number), str(number + 1)) for number in range(29)])
        gaps = [(20 - radii[number] - radii[number + 1]) * MM for number in range(29)]
        assert [near.distance for near in found] == pytest.approx(gaps, abs=1e-12)
