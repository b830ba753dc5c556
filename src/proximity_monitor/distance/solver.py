"""Keeps bodies in the form that the batch kernel reads, and pairs' answers between queries."""

import itertools
import math
import time
from collections.abc import Iterable, Sequence

import numpy as np

from proximity_monitor.distance import batch
from proximity_monitor.distance.routes import not_culled
from proximity_monitor.distance.search import new_scratch
from proximity_monitor.geometry.patches import Ints
from proximity_monitor.geometry.shape import Geometry, Shape, sketch
from proximity_monitor.results import METHODS, Floats, Kind, Proximity, Statistics, Status

_STATUSES = tuple(Status)
_VERSIONS = itertools.count(1)


class Plan:
    """A list of pairs, with what the last query of them found."""

    def __init__(self, slots: Sequence[tuple[int, int]], names: Sequence[tuple[str, str]]) -> None:
        self.names = names
        self.pairs = batch.new_pairs(
            np.array([(a, b, b) for a, b in slots], np.int64).reshape(-1, 3)
        )
        self.slots = frozenset(itertools.chain.from_iterable(slots))
        self._floors, self._not_culled = np.full(len(slots), -math.inf), not_culled(len(slots))
        self._mirrors = np.full(len(slots), -1)
        self._no_nearest = np.full(max(self.slots, default=0) + 1, -math.inf)

    def suggest(self, pair: int, triangle_b: int) -> None:
        """Start the next search of `pair` from this triangle of body b. Any guess is safe."""
        memory = self.pairs.memory[pair]
        memory[batch.GUESS_A], memory[batch.GUESS_B] = max(memory[batch.GUESS_A], 0), triangle_b

    def query(self, within: Floats, method: str, always_nearest: bool) -> batch.Query:
        """`within` has one limit for each pair."""
        nearest = -self._no_nearest if always_nearest else self._no_nearest
        # Those that were nearest go first, so that they set a tight limit for the rest.
        order = self.pairs.values[:, batch.DISTANCE].argsort(kind="stable")
        return batch.Query(
            order,
            within,
            nearest,
            self._floors,
            self._mirrors,
            METHODS.index(method),
            self._not_culled,
        )

    def results(
        self, query: batch.Query, drop_beyond: bool = False
    ) -> tuple[Ints, list[Proximity]]:
        pairs = self.pairs
        rows, values, labels = batch.report(
            pairs.bodies, pairs.values, pairs.labels, query.within, query.nearest, drop_beyond
        )
        names = [self.names[row] for row in rows.tolist()] if drop_beyond else self.names
        return rows, proximities(names, values, labels)


class Solver:
    """Bodies in numbered slots. Not for use from two threads at once."""

    def __init__(self) -> None:
        self.shapes = batch.no_shapes()
        self.bodies = batch.Bodies(np.empty((0, 4, 4)), np.empty(0, np.int64), np.empty(0, bool))
        self.scratch = new_scratch()
        self._fresh: set[int] = set()
        """The slots whose connectivity has not been queried."""
        self._geometries: dict[int, Geometry] = {}
        self._listed: dict[int, Shape | None] = {}
        """None for a sketch."""

    def place(self, slot: int, geometry: Geometry, pose: Floats | None) -> None:
        """Put a body in `slot`, or note that the one there has changed. No pose keeps the last."""
        if slot >= len(self.bodies.poses):
            grown = (np.resize(array, (2 * slot + 2, *array.shape[1:])) for array in self.bodies)
            self.bodies = batch.Bodies._make(grown)
        if pose is not None:
            self.bodies.poses[slot] = pose
        self.bodies.versions[slot] = next(_VERSIONS)
        if self._geometries.get(slot) is not geometry:
            self._geometries[slot], self.bodies.fresh[slot] = geometry, not geometry.queried
            self._fresh.add(slot)
            self._listed[slot] = None
            if not self._sketched(slot, geometry):
                self._list(slot, geometry.shape)
        elif geometry.unanalysed is None:
            self._list(slot, geometry.shape)

    def remove(self, slot: int) -> None:
        del self._geometries[slot], self._listed[slot]
        self._fresh.discard(slot)
        batch.put(self.shapes, slot, sketch(np.zeros((1, 3)), np.zeros((1, 3), np.uint32)))

    def _sketched(self, slot: int, geometry: Geometry) -> bool:
        mesh, kind = geometry.unanalysed, geometry.given_kind
        if mesh is None or kind is Kind.CAVITY or kind is Kind.ONE_SIDED:
            return False
        return batch.put_sketch(
            self.shapes, slot, mesh.vertices, mesh.triangles, kind is not Kind.SHEET
        )

    def _list(self, slot: int, shape: Shape) -> None:
        if self._listed[slot] is not shape:
            batch.put(self.shapes, slot, shape)
            self._listed[slot] = shape

    def shape(self, slot: int) -> Shape:
        """The body's shape, analysed in full."""
        shape = self._geometries[slot].shape
        self._list(slot, shape)
        return shape

    def plant(self, slot: int) -> bool:
        """See that the body has a tree, and say whether one had to be built."""
        geometry = self._geometries[slot]
        built = geometry.shape is not geometry.with_tree()
        self._list(slot, geometry.shape)
        return built

    def solve(self, pairs: batch.Pairs, query: batch.Query, slots: Iterable[int]) -> Statistics:
        """Fill `pairs`, which are among the bodies in `slots`."""
        start, place, built = time.perf_counter(), -1, 0
        self.scratch.counts.fill(0)
        while (
            place := batch.solve(self.shapes, self.bodies, pairs, query, place, self.scratch)
        ) >= 0:
            built += sum(map(self.plant, pairs.bodies[query.order[place], :2].tolist()))
        for slot in self._fresh.intersection(slots) if self._fresh else ():
            self._geometries[slot].queried, self.bodies.fresh[slot] = True, False
            self._fresh.remove(slot)
        statistics = Statistics(len(query.order), *self.scratch.counts.tolist())
        statistics.trees_built, statistics.exact_seconds = built, time.perf_counter() - start
        return statistics


def proximities(names: Sequence[tuple[str, str]], values: Floats, labels: Ints) -> list[Proximity]:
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
