"""Keeps bodies in the form that the batch kernel reads, and pairs' answers between queries."""

import itertools
import math
import time
from collections.abc import Iterable, Sequence

import numpy as np

from proximity_monitor.compute.threads import run_parts
from proximity_monitor.distance import batch
from proximity_monitor.distance.culled import Neighbours, search_culled
from proximity_monitor.distance.direct import direct
from proximity_monitor.distance.exact import solve
from proximity_monitor.distance.search import Scratch, new_scratch
from proximity_monitor.distance.sharing import PART_WORK, share_out
from proximity_monitor.distance.sketches import CAPPED, list_sketches
from proximity_monitor.geometry.body_geometry import Geometry
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.geometry.patches import Ints
from proximity_monitor.geometry.shape import SUSPECT, Shape
from proximity_monitor.results import METHODS, Floats, Kind, Proximity, Statistics, Status

_STATUSES = tuple(Status)
_VERSIONS = itertools.count(1)
_VACANT = Geometry(Mesh([[0, 0, 0]], [[0, 0, 0]]), rigid=False, kind=Kind.SHEET)
_solve, _share_out = direct(solve), direct(share_out)


class Plan:
    """A list of pairs, with what the last query of them found."""

    def __init__(self, slots: Sequence[tuple[int, int]], names: Sequence[tuple[str, str]]) -> None:
        self.names = names
        self._names_a, self._names_b = [a for a, _ in names], [b for _, b in names]
        self.pairs = batch.new_pairs(
            np.array([(a, b, b) for a, b in slots], np.int64).reshape(-1, 3)
        )
        self.slots = frozenset(itertools.chain.from_iterable(slots))
        self._floors, self._mirrors = np.full(len(slots), -math.inf), np.full(len(slots), -1)
        self._partners = np.bincount(self.pairs.bodies[:, :2].ravel(), minlength=1)
        self._no_nearest = np.full(len(self._partners), -math.inf)
        self._as_listed = np.arange(len(slots))

    def suggest(self, pair: int, triangle_b: int) -> None:
        """Start the next search of `pair` from this triangle of body b. Any guess is safe."""
        memory = self.pairs.memory[pair]
        memory[batch.GUESS_A], memory[batch.GUESS_B] = max(memory[batch.GUESS_A], 0), triangle_b

    def query(self, within: Floats, method: str, always_nearest: bool) -> batch.Query:
        """`within` has one limit for each pair."""
        nearest = -self._no_nearest if always_nearest else self._no_nearest
        order = self._as_listed
        if len(order) > 1:  # Those that were nearest go first, and set a tight limit for the rest.
            order = self.pairs.values[:, batch.DISTANCE].argsort(kind="stable")
        return batch.Query(
            order,
            np.ascontiguousarray(within, np.float64),
            nearest,
            self._floors,
            self._mirrors,
            self._partners,
            METHODS.index(method),
        )

    def results(
        self, query: batch.Query, drop_beyond: bool = False
    ) -> tuple[Ints, list[Proximity]]:
        pairs = self.pairs
        rows, values, labels = batch.report(
            pairs.bodies, pairs.values, pairs.labels, query.within, query.nearest, drop_beyond
        )
        names_a, names_b = self._names_a, self._names_b
        if drop_beyond:
            kept = rows.tolist()
            names_a, names_b = [names_a[row] for row in kept], [names_b[row] for row in kept]
        return rows, proximities(names_a, names_b, values, labels)


class Solver:
    """Bodies in numbered slots. Not for use from two threads at once."""

    def __init__(self) -> None:
        self.bodies = batch.Bodies(np.empty((0, 4, 4)), np.empty(0, np.int64), np.empty(0, bool))
        self.scratch = new_scratch()
        self._spare_scratch: list[Scratch] = []
        self._first = True
        """The first query looks for work to share, so that warming up loads that kernel too."""
        self._shapes = batch.no_shapes()
        self._fresh: set[int] = set()
        """The slots whose connectivity has not been queried."""
        self._geometries: dict[int, Geometry] = {}
        self._listed: dict[int, Shape | Geometry] = {}
        """What `_shapes` has in each slot: a shape, or the sketch of a geometry."""
        self._length = 1
        """`_shapes` is at least this long."""
        self._placed: dict[int, Geometry] = {}
        """Those that `_shapes` may be behind on."""

    @property
    def shapes(self) -> batch.Shapes:
        """By slot. New meshes wait until now, so that one kernel call takes them all."""
        if self._placed:
            new = {}
            for slot, geometry in self._placed.items():
                if geometry.unanalysed is None or geometry.given_kind not in CAPPED:
                    self._list(slot, geometry.measured)
                elif self._listed.get(slot) is not geometry:
                    new[slot] = geometry
            if new:
                self._sketch(new)
            self._placed.clear()
        return self._shapes

    def place(self, slot: int, geometry: Geometry, pose: Floats | None) -> None:
        """Put a body in `slot`, or note that the one there has changed. No pose keeps the last."""
        bodies = self.bodies
        if self._geometries.get(slot) is not geometry:
            if slot >= len(bodies.versions):
                grown = (np.resize(array, (2 * slot + 2, *array.shape[1:])) for array in bodies)
                bodies = self.bodies = batch.Bodies._make(grown)
            self._geometries[slot] = self._placed[slot] = geometry
            bodies.fresh[slot] = not geometry.queried
            self._fresh.add(slot)
        elif geometry.unanalysed is None and self._listed.get(slot) is not geometry._measured:
            self._placed[slot] = geometry
        if pose is not None:
            bodies.poses[slot] = pose
        bodies.versions[slot] = next(_VERSIONS)

    def remove(self, slot: int) -> None:
        del self._geometries[slot]
        self._placed.pop(slot, None)
        self._fresh.discard(slot)
        self._sketch({slot: _VACANT})

    def _sketch(self, geometries: dict[int, Geometry]) -> None:
        """List geometries that are not analysed, and analyse only those that need it."""
        length = max(max(geometries) + 1, self._length)
        for slot in list_sketches(self._shapes, geometries, grows=length > self._length):
            self._list(slot, geometries.pop(slot).shape)
        self._listed.update(geometries)
        self._length = length

    def _list(self, slot: int, shape: Shape) -> None:
        if self._listed.get(slot) is not shape:
            batch.put(self._shapes, slot, shape)
            self._listed[slot] = shape

    def shape(self, slot: int) -> Shape:
        """The body's shape, analysed in full."""
        geometry = self._geometries[slot]
        self._list(slot, geometry.measured)
        return geometry.shape

    def plant(self, slot: int) -> bool:
        """See that the body has a tree, and say whether one had to be built.

        If a search has met one of its buried faces, that is trimmed away.
        """
        geometry = self._geometries[slot]
        built = geometry.shape is not geometry.with_tree()
        listed = self._listed.get(slot)
        if isinstance(listed, Shape) and (suspect := int(listed.state[SUSPECT])):
            listed.state[SUSPECT] = 0.0
            if listed is geometry.measured:
                geometry.trim_around(suspect - 1)
        self._list(slot, geometry.measured)
        return built

    def solve(
        self,
        pairs: batch.Pairs,
        query: batch.Query,
        slots: Iterable[int],
        left: Neighbours | None = None,
    ) -> Statistics:
        """Fill `pairs`, which are among the bodies in `slots`. `left` is what culling left."""
        shapes, bodies, scratch, count = self.shapes, self.bodies, self.scratch, len(query.order)
        start, place, built = time.perf_counter(), -1, 0
        scratch.counts.fill(0)
        if left is not None:
            query = query._replace(
                culled=search_culled(shapes, bodies, pairs, query, left, scratch)
            )
        elif self._first or (count > 1 and pairs.costs[:, batch.WORK].sum() >= 2 * PART_WORK):
            query, self._first = query._replace(order=self._solve_shared(pairs, query)), False
        while (place := _solve(shapes, bodies, pairs, query, place, scratch)) >= 0:
            built += sum(map(self.plant, pairs.bodies[query.order[place], :2].tolist()))
        if self._fresh:
            queried = self._fresh.intersection(slots)
            bodies.fresh[list(queried)] = False
            for slot in queried:
                self._geometries[slot].queried = True
            self._fresh -= queried
        statistics = Statistics(count, *scratch.counts.tolist())
        statistics.trees_built, statistics.exact_seconds = built, time.perf_counter() - start
        return statistics

    def _solve_shared(self, pairs: batch.Pairs, query: batch.Query) -> Ints:
        """Solve on all cores what is worth sharing, and return the other pairs, in order."""
        order, starts = _share_out(self._shapes, self.bodies, pairs, query)
        if len(starts) == 1:
            return order
        edges, spare = starts.tolist(), self._spare_scratch
        apart = query._replace(mirrors=np.full(len(query.mirrors), -1), alone=False)

        def solve_part(part: int) -> tuple[list[int], Floats, Ints]:
            """A pair that needs a tree to be built or fitted is passed over."""
            own = apart._replace(
                order=order[edges[part] : edges[part + 1]], nearest=query.nearest.copy()
            )
            try:
                scratch = spare.pop()
            except IndexError:
                scratch = new_scratch()
            scratch.counts.fill(0)
            passed = []
            while (place := _solve(self._shapes, self.bodies, pairs, own, -1, scratch)) >= 0:
                passed.append(own.order[place])
                own = own._replace(order=own.order[place + 1 :])
            counts = scratch.counts.copy()
            spare.append(scratch)
            return passed, own.nearest, counts

        unsolved = []
        for passed, nearest, counts in run_parts(solve_part, len(edges) - 1):
            unsolved += passed
            np.minimum(query.nearest, nearest, out=query.nearest)
            np.add(self.scratch.counts, counts, out=self.scratch.counts)
        return np.concatenate([np.array(unsolved, np.int64), order[edges[-1] :]])


def proximities(
    names_a: Iterable[str], names_b: Iterable[str], values: Floats, labels: Ints
) -> list[Proximity]:
    """Column by column, which spares a Python loop. The vectors are views of `values`."""
    distances, errors = values[:, : batch.POINT_A].T.tolist()
    triangles_a, triangles_b, statuses = labels.T.tolist()
    vectors = iter(values[:, batch.POINT_A :].reshape(-1, 3))
    columns = distances, vectors, vectors, vectors, triangles_a, triangles_b, names_a, names_b
    return list(map(Proximity, *columns, map(_STATUSES.__getitem__, statuses), errors))
