"""Folded cloth: each triangle's nearest neighbour. No peer does this, so the tree is one."""

from collections.abc import Callable, Iterator

from proximity_monitor.bench.crowds import folded_cloth
from proximity_monitor.bench.timing import Row, largest_difference, median, race
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.results import Floats
from proximity_monitor.scene import Scene


def folds(scale: float) -> Iterator[Row]:
    frames = [folded_cloth(round(15_000 * scale), 0.3 * step) for step in range(8)]
    scenes = {"voronoi": Scene(), "boxes": Scene()}

    def by(culling: str) -> Callable[[Mesh], Floats]:
        scene = scenes[culling]
        scene.add("cloth", frames[0])

        def step(frame: Mesh) -> Floats:
            scene.update("cloth", vertices=frame.vertices)
            return scene.self_distances("cloth", culling=culling)

        return step

    voronoi, tree = race(frames, *map(by, scenes))
    tests = {f"{c} exact tests": scene.statistics.triangle_tests for c, scene in scenes.items()}
    yield Row(
        f"folds, {len(frames[0].triangles):,} triangles",
        median(voronoi.seconds),
        "our tree",
        median(tree.seconds),
        None,
        largest_difference(voronoi.answers, tree.answers),
        1e-12,
        {**tests, "paper ms": 700.0},
    )
