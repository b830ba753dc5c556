"""Runs the stages in turn: boxes, the Voronoi diagram, and the exact search."""

import math
import time
from collections.abc import Collection, Iterable

import numpy as np

from proximity_monitor.compute.opencl import choose_device, describe_device
from proximity_monitor.distance import batch
from proximity_monitor.distance.culled import END_B, START_A
from proximity_monitor.distance.direct import direct
from proximity_monitor.distance.solver import Plan, Solver, proximities
from proximity_monitor.geometry.body_geometry import Geometry
from proximity_monitor.geometry.patches import Ints
from proximity_monitor.nbody.bands import lay_bands, triangles_wanted
from proximity_monitor.nbody.boxes import candidates
from proximity_monitor.nbody.diagram import evaluator
from proximity_monitor.nbody.memory import recall, winners
from proximity_monitor.nbody.neighbours import read_neighbours
from proximity_monitor.nbody.samples import tile_surfaces
from proximity_monitor.nbody.self_proximity import by_tree, by_voronoi, suits_voronoi
from proximity_monitor.results import METHODS, Proximity, SelfProximity, Statistics

_PARTNERS = 2
"""About how many of a body's neighbours its box does not rule out."""
_candidates, _recall, _winners = direct(candidates), direct(recall), direct(winners)


def solve_pairs(
    solver: Solver, plan: Plan, query: batch.Query, culling: str, device: str
) -> Statistics:
    """The diagram culls triangles within each pair, and never a pair."""
    if culling != "voronoi":
        return solver.solve(plan.pairs, query, plan.slots)
    each = np.arange(len(plan.names) + 1)
    return _cull_and_solve(solver, plan.pairs, query, plan.slots, each, device)


class Crowd:
    """Finds each body's nearest neighbour, starting from what it found last time."""

    def __init__(self, solver: Solver) -> None:
        self._solver = solver
        self._last = batch.new_pairs(np.empty((0, 3), np.int64))
        self._options = ("", "")

    def nearest(
        self,
        names: dict[int, str],
        ignored: Iterable[tuple[int, int]],
        within: float,
        method: str,
        culling: str,
        device: str,
    ) -> tuple[list[Proximity], Statistics]:
        """For the bodies that `names` lists by slot."""
        solver, shapes, start = self._solver, self._solver.shapes, time.perf_counter()
        keys = np.array(sorted({min(pair) << 32 | max(pair) for pair in ignored}), np.int64)
        possible = len(names) * (len(names) - 1) - 2 * len(keys)
        if not possible:
            return [], Statistics()
        slots, poses = np.fromiter(names, np.int64, len(names)), solver.bodies.poses
        bodies, floors = _candidates(shapes, poses, slots, keys, within)
        pairs, count, nearest = batch.new_pairs(bodies), len(bodies), np.full(len(poses), within)
        order, mirrors = _recall(
            self._last if self._options == (method, culling) else pairs, pairs, len(poses)
        )
        self._last, self._options = pairs, (method, culling)
        partners = np.full(len(poses), _PARTNERS)
        query = batch.Query(
            order, np.zeros(count), nearest, floors, mirrors, partners, METHODS.index(method)
        )
        box_seconds = time.perf_counter() - start
        if culling == "voronoi":
            job_starts = np.flatnonzero(np.diff(bodies[:, 0], prepend=-1, append=-2))
            statistics = _cull_and_solve(solver, pairs, query, names, job_starts, device)
        else:
            statistics = solver.solve(pairs, query, names)
        statistics.by_boxes += possible - count
        statistics.pairs, statistics.box_seconds = possible, box_seconds
        rows = _winners(pairs, nearest)
        names_a, names_b, _ = (map(names.__getitem__, s) for s in bodies.take(rows, 0).T.tolist())
        found = proximities(
            names_a, names_b, pairs.values.take(rows, 0), pairs.labels.take(rows, 0)
        )
        return found, statistics


def _cull_and_solve(
    solver: Solver,
    pairs: batch.Pairs,
    query: batch.Query,
    slots: Collection[int],
    job_starts: Ints,
    device: str,
) -> Statistics:
    start, shapes, bodies = time.perf_counter(), solver.shapes, solver.bodies
    wanted, slack = triangles_wanted(shapes, bodies, pairs, query)
    tiles = tile_surfaces(shapes, bodies.poses, wanted)
    bands, jobs = lay_bands(tiles, pairs, query, job_starts, slack)
    diagram = evaluator(tiles, choose_device(device))(bands)
    left = read_neighbours(
        shapes, bodies, pairs, query, tiles, bands, jobs, diagram, int(wanted.max())
    )
    seconds = time.perf_counter() - start
    statistics = solver.solve(pairs, query, slots, left)
    statistics.culling, statistics.device = "voronoi", describe_device(device)
    statistics.samples, statistics.voronoi_seconds = diagram.gaps.size, seconds
    statistics.voronoi_pairs = int(np.count_nonzero(left.spans[:, END_B] > left.spans[:, START_A]))
    statistics.voronoi_input = int(wanted[pairs.bodies[left.reach >= 0, :2]].sum())
    statistics.voronoi_triangles = len(left.triangles)
    return statistics


def within_one_body(
    solver: Solver, slot: int, geometry: Geometry, within: float, culling: str, device: str
) -> tuple[SelfProximity, Statistics]:
    start, counts, shape = time.perf_counter(), solver.scratch.counts, solver.shape(slot)
    found = SelfProximity(
        np.full(geometry.own_triangles, math.inf), np.full(geometry.own_triangles, -1)
    )
    counts[:] = 0
    own = shape.triangles[: geometry.own_triangles]
    if culling == "voronoi" or (culling == "auto" and suits_voronoi(shape.vertices, own)):
        samples = by_voronoi(
            solver.shapes, slot, shape, within, choose_device(device), found, counts
        )
        statistics = Statistics(0, *counts.tolist())
        statistics.culling, statistics.device = "voronoi", describe_device(device)
        statistics.samples, statistics.voronoi_seconds = samples, time.perf_counter() - start
    else:
        built = solver.plant(slot)
        by_tree(geometry.shape, within, found.distances, found.partners, counts)
        statistics = Statistics(0, *counts.tolist())
        statistics.trees_built, statistics.exact_seconds = built, time.perf_counter() - start
    return found, statistics
