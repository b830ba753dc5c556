"""A tetrahedral body at one set of vertices, which works out only what it is asked for."""

import math
from copy import copy
from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from proximity_monitor.errors import ProximityError
from proximity_monitor.geometry.checks import as_points
from proximity_monitor.geometry.tree import fitted_to
from proximity_monitor.results import Floats, Indices
from proximity_monitor.volume.cells import as_body, as_moved
from proximity_monitor.volume.connectivity import Connectivity
from proximity_monitor.volume.location import OUTSIDE, Hosts, Solid, drift_between, locate
from proximity_monitor.volume.march import Marched, march_to
from proximity_monitor.volume.sampling import add_forces, depths_at
from proximity_monitor.volume.skin import Skin
from proximity_monitor.volume.tetrahedron import volumes

_LOOSE = 0.4
"""How far vertices may drift from the cells' boxes, as a ratio to an edge."""

_NAMED = 5
"""How many faulty tetrahedra a report lists."""


class Tissue:
    """Its vertices never change: `moved` makes another, so one thread may build as one reads.

    Depths are marched by closest feature unless `by_feature` is false. They may be too large, so
    they shape forces and never decide clearance.
    """

    def __init__(self, vertices: ArrayLike, tetrahedra: ArrayLike) -> None:
        points, self.tetrahedra = as_body(vertices, tetrahedra)
        self.connectivity = Connectivity(points, self.tetrahedra)
        self._start(points)

    def _start(self, vertices: Floats) -> None:
        self.vertices = vertices
        self.settled = 0
        """How many nodes its marches have settled: the measure of their work."""
        self._fitted: tuple[Solid, Skin] | None = None
        self._marched: dict[bool, Marched] = {}
        self._faults: tuple[NDArray[np.intp], NDArray[np.intp]] | None = None

    def moved(self, vertices: ArrayLike) -> "Tissue":
        """The same tetrahedra at new vertices, for the price of copying them."""
        other = copy(self)
        other._start(as_moved(vertices, len(self.vertices)))
        return other

    def prepare(self) -> tuple[Solid, Skin]:
        """Fit the boxes, which the first query would otherwise do."""
        if self._fitted is None:
            parts, vertices = self.connectivity, self.vertices
            # Refitting the cells' boxes costs more than a lazy march, so it waits until they
            # are loose. Only the time of a search depends on that, never its answer.
            earlier, boxes = parts.cell_boxes
            drift = drift_between(earlier, vertices) * (1 + 1e-6)
            if drift > _LOOSE * parts.grain:
                boxes, drift = fitted_to(boxes, vertices), 0.0
                parts.cell_boxes = vertices, boxes
            self._fitted = (
                Solid(vertices, parts.corners, boxes, drift),
                Skin(
                    vertices, parts.triangles, fitted_to(parts.surface_tree, vertices), parts.grain
                ),
            )
        return self._fitted

    def faults(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The rows of the tetrahedra that are inverted, and of those that are flat."""
        if self._faults is None:
            parts = self.connectivity
            sizes = volumes(self.vertices, parts.corners)
            flat = parts.rows[sizes == 0]
            if len(parts.rows) < len(self.tetrahedra):
                repeats = (np.diff(np.sort(self.tetrahedra, axis=1), axis=1) == 0).any(axis=1)
                flat = np.union1d(flat, np.flatnonzero(repeats))
            self._faults = parts.rows[sizes < 0], flat
        return self._faults

    @property
    def fault(self) -> str:
        """Which tetrahedra are inverted or flat, in words. Empty if none is."""
        found = zip(("inverted", "flat"), self.faults(), strict=True)
        return "; ".join(_describe(state, rows) for state, rows in found if len(rows))

    def node_depths(self, by_feature: bool = True) -> Floats:
        """(n,), from a whole march. It starts afresh, so that no earlier query can alter it."""
        marched = self._unmarched(by_feature)
        self._march(marched, np.flatnonzero(marched.depths).astype(np.uint32), lazy=False)
        self._marched[by_feature] = marched
        return marched.depths

    def locate(self, points: Floats) -> Hosts:
        """Rows of `connectivity.corners`, for points that `as_queries` gave."""
        return locate(self.prepare()[0], points)

    def depth(self, points: ArrayLike, reach: float = math.inf) -> tuple[Floats, Floats]:
        """(n,) depths and (n, 3) unit ways out. Outside, the depth is minus the distance.

        A point farther out than `reach` gets `-reach`, and zero for its way.
        """
        queries = as_queries(points)
        return self.depth_in(self.locate(queries), queries, reach)

    def depth_in(
        self, hosts: Hosts, points: Floats, reach: float, by_feature: bool = True
    ) -> tuple[Floats, Floats]:
        """As `depth`, for points whose tetrahedra are known."""
        if by_feature not in self._marched:
            self._marched[by_feature] = self._unmarched(by_feature)
        marched, parts = self._marched[by_feature], self.connectivity
        self._march(marched, parts.corners[hosts[hosts != OUTSIDE]].ravel(), lazy=True)
        return depths_at(parts.graph, *self.prepare(), marched, points, hosts, float(reach))

    def spread(self, points: ArrayLike, forces: ArrayLike) -> tuple[Indices, Floats]:
        """The nodes that bear `forces` at `points`, and theirs: the same force and torque."""
        queries, pushes = as_queries(points), as_queries(forces, "forces")
        if len(pushes) != len(queries):
            raise ProximityError(f"there are {len(pushes)} forces for {len(queries)} points")
        totals = self.spread_in(self.locate(queries), queries, pushes)
        nodes = np.unique(np.flatnonzero(totals.ravel() != 0) // 3).astype(np.uint32)
        return nodes, totals[nodes]

    def spread_in(self, hosts: Hosts, points: Floats, forces: Floats) -> Floats:
        """(n, 3): as `spread`, on every node, for points whose tetrahedra are known."""
        totals = np.zeros(self.vertices.shape)
        add_forces(*self.prepare(), self.connectivity.owners, points, hosts, forces, totals)
        return totals

    def _unmarched(self, by_feature: bool) -> Marched:
        start = self.connectivity.unmarched
        return Marched(by_feature, start.copy(), np.empty(self.vertices.shape), start.copy())

    def _march(self, marched: Marched, nodes: Indices, lazy: bool) -> None:
        self.settled += march_to(self.connectivity.graph, self.prepare()[1], marched, nodes, lazy)


def as_queries(points: ArrayLike, what: str = "points") -> Floats:
    """Checked and writable: a read-only array would compile each kernel again."""
    checked = as_points(points, what)
    return checked if checked.flags.writeable else checked.copy()


def _describe(state: str, rows: NDArray[np.intp]) -> str:
    if len(rows) == 1:
        return f"tetrahedron {rows[0]} is {state}"
    listed = ", ".join(map(str, rows[:_NAMED])) + (", ..." if len(rows) > _NAMED else "")
    return f"{len(rows)} tetrahedra are {state} ({listed})"


@cache
def warm_up() -> None:
    """Load every kernel that a `Tissue` runs."""
    tissue, points = Tissue(np.eye(4, 3), [[0, 1, 2, 3]]), np.full((1, 3), 0.2)
    tissue.spread(points, tissue.depth(points)[1])
