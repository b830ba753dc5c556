"""Sweeps pairs that are known to start apart, straight from their timelines.

They need no inside test, and so no scene with its copies of the vertices and its refitted trees.
"""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from proximity_monitor.ccd.between import sweep_pair
from proximity_monitor.ccd.connectivity import connectivity_of
from proximity_monitor.ccd.sweep import Moving
from proximity_monitor.distance.search import new_scratch
from proximity_monitor.geometry.body_geometry import Geometry, rigid_geometry
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.monitor.source import Body, writable
from proximity_monitor.monitor.timelines import Form, PoseLine
from proximity_monitor.results import Floats, Impact, Statistics

Moment = tuple[int, Form | None]
"""A stamp, and the form of b if it is a structure."""
Side = tuple[PoseLine, list[int]]
"""A line, and each pair's body in it."""


class Approaches:
    def __init__(self) -> None:
        self._scratch = new_scratch()
        self._structures: WeakKeyDictionary[Mesh, Geometry] = WeakKeyDictionary()
        """For their connectivity alone: these are never moved."""

    def impacts(
        self,
        sides: tuple[Side, Side],
        pairs: Sequence[int],
        start: Moment,
        end: Moment,
        separations: Floats,
    ) -> tuple[dict[int, Impact], int]:
        """By pair, and the count of elementary tests."""
        (of_a, rows_a), (of_b, rows_b) = sides
        poses_a, poses_b = (np.stack([line.at(start[0]), line.at(end[0])], 1) for line, _ in sides)
        found, statistics = {}, Statistics()
        for pair, separation in zip(pairs, separations.tolist(), strict=True):
            body_a, body_b = of_a.bodies[rows_a[pair]], of_b.bodies[rows_b[pair]]
            a = self._moving(body_a, poses_a[rows_a[pair]], None, None)
            b = self._moving(body_b, poses_b[rows_b[pair]], start[1], end[1])
            names = body_a.name, body_b.name
            if impact := sweep_pair(self._scratch, a, b, separation, names, statistics, apart=True):
                found[pair] = impact
        return found, statistics.feature_tests

    def _moving(self, body: Body, poses: Floats, first: Form | None, last: Form | None) -> Moving:
        if first is None or last is None:
            geometry = rigid_geometry(body.mesh)
            shape = geometry.with_tree()
            start = end = shape.vertices
        else:
            if first.mesh not in self._structures:
                self._structures[first.mesh] = Geometry(first.mesh, rigid=False)
            geometry = self._structures[first.mesh]
            shape = geometry.shape
            start, end = (geometry.material.extended(writable(f.vertices)) for f in (first, last))
        owned = connectivity_of(geometry.material).owned
        return Moving(shape, owned, start, end, poses[0], poses[1], geometry.rigid)
