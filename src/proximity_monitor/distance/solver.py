"""Keeps bodies in the form that the batch kernel reads, and pairs' answers between queries."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from proximity_monitor.distance import batch
from proximity_monitor.distance.search import new_scratch
from proximity_monitor.geometry.patches import Ints
from proximity_monitor.geometry.shape import Geometry, Shape
from proximity_monitor.results import METHODS, Floats, Proximity, Status

_STATUSES = tuple(Status)
_VERSIONS = itertools.count(1)


@dataclass(frozen=True)
class Statistics:
    """What the last query did."""

    pairs: int = 0
    reused: int = 0
    """Pairs answered from the last query, because neither body had changed."""
    by_gjk_hash: int = 0
    by_tree: int = 0
    hulls_overlapped: int = 0
    """Pairs that GJK handed over to the tree."""
    depth_searches: int = 0
    box_tests: int = 0
    triangle_tests: int = 0
    """Exact tests between two triangles."""
    gjk_steps: int = 0
    rehashes: int = 0
    depth_steps: int = 0
    trees_built: int = 0


class Plan:
    """A list of pairs, with what the last query of them found."""

    def __init__(self, slots: Sequence[tuple[int, int]], names: Sequence[tuple[str, str]]) -> None:
        count = len(slots)
        self.names = names
        self.pairs = batch.Pairs(
            np.array(slots, dtype=np.int64).reshape(count, 2),
            np.full((count, batch.VALUE_COLUMNS), -math.inf),
            np.zeros((count, batch.LABEL_COLUMNS), np.int64),
            np.full((count, batch.MEMORY_COLUMNS), -1, np.int64),
        )
        self.slots: list[int] = np.unique(self.pairs.bodies).tolist()

    def suggest(self, pair: int, triangle_b: int) -> None:
        """Start the next search of `pair` from this triangle of body b. Any guess is safe."""
        memory = self.pairs.memory[pair]
        memory[batch.GUESS_A], memory[batch.GUESS_B] = max(memory[batch.GUESS_A], 0), triangle_b


class Solver:
    """Bodies in numbered slots. Not for use from two threads at once."""

    def __init__(self) -> None:
        self.statistics = Statistics()
        self._geometries: dict[int, Geometry] = {}
        self._listed: dict[int, Shape] = {}
        self._shapes: batch.Shapes = None
        self._bodies = batch.Bodies(np.empty((0, 4, 4)), np.empty(0, np.int64), np.empty(0, bool))
        self._scratch = new_scratch()

    def place(self, slot: int, geometry: Geometry, pose: Floats) -> None:
        """Put a body in `slot`, or note that the one there has changed."""
        if slot >= len(self._bodies.poses):
            size = 2 * slot + 2
            grown = (np.resize(array, (size, *array.shape[1:])) for array in self._bodies)
            self._bodies = batch.Bodies._make(grown)
        self._geometries[slot] = geometry
        self._bodies.poses[slot] = pose
        self._bodies.versions[slot] = next(_VERSIONS)

    def _list(self, slot: int, shape: Shape) -> None:
        if self._listed.get(slot) is not shape:
            if self._shapes is None:
                self._shapes = batch.list_of(shape)
            batch.put(self._shapes, slot, shape)
            self._listed[slot] = shape

    def solve(
        self, plan: Plan, within: Floats, method: str, always_nearest: bool
    ) -> list[Proximity]:
        """`within` has one limit for each pair of `plan`."""
        if not plan.names:
            self.statistics = Statistics()
            return []
        bodies, pairs, scratch = self._bodies, plan.pairs, self._scratch
        for slot in plan.slots:
            geometry = self._geometries[slot]
            self._list(slot, geometry.shape)
            bodies.fresh[slot], geometry.queried = not geometry.queried, True
        scratch.counts[:] = 0
        nearest = np.full(len(bodies.poses), math.inf if always_nearest else -math.inf)
        # Those that were nearest go first, so that they set a tight limit for the rest.
        order = pairs.values[:, batch.DISTANCE].argsort(kind="stable")
        how, place, built = METHODS.index(method), -1, 0
        while True:
            place = batch.solve(
                self._shapes, bodies, pairs, order, place, within, nearest, how, scratch
            )
            if place < 0:
                break
            for slot in pairs.bodies[order[place]].tolist():
                geometry = self._geometries[slot]
                built += geometry.shape is not geometry.with_tree()
                self._list(slot, geometry.shape)
        self.statistics = Statistics(len(order), *scratch.counts.tolist(), built)  # type: ignore[call-arg]
        return _proximities(plan.names, *batch.report(pairs, within, nearest))


def _proximities(names: Sequence[tuple[str, str]], values: Floats, labels: Ints) -> list[Proximity]:
    vectors = iter(values[:, batch.POINT_A :].reshape(-1, 3))
    return [
        Proximity(
            distance,
            point_a,
            point_b,
            normal,
            triangle_a,
            triangle_b,
            a,
            b,
            _STATUSES[status],
            error,
        )
        for (distance, error), point_a, point_b, normal, (triangle_a, triangle_b, status), (
            a,
            b,
        ) in zip(
            values[:, : batch.POINT_A].tolist(),
            vectors,
            vectors,
            vectors,
            labels.tolist(),
            names,
            strict=True,
        )
    ]
