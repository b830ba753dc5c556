"""A mesh against itself, by one of three routes that all give the same impacts.

`boxes` tests whatever the tree leaves. The others first narrow down the triangles that may touch a
non-adjacent one, and test the adjacent ones apart from those, as Govindaraju et al. do.
"""

import time

import numpy as np

from proximity_monitor.ccd import features
from proximity_monitor.ccd.colouring import try_adjacent
from proximity_monitor.ccd.connectivity import connectivity_of
from proximity_monitor.ccd.descent import MARK, MARKED, NO_SIEVE, Sieve, descend
from proximity_monitor.ccd.features import Mover, Search, new_search
from proximity_monitor.ccd.visibility import acquit
from proximity_monitor.compute.opencl import choose_device, describe_device
from proximity_monitor.distance.solver import Solver
from proximity_monitor.geometry.shape import REACH, SIZE, Geometry
from proximity_monitor.geometry.tolerances import ROUNDING, SLIVER_ERROR
from proximity_monitor.nbody.pipeline import within_one_body
from proximity_monitor.results import Floats, SelfImpacts, Statistics

_BASE_WORK, _WORK_PER_TRIANGLE = 2e7, 3000
"""Tests and steps after which the search gives up, as it must on a mesh that shrinks to a point."""


def sweep_itself(
    geometry: Geometry,
    start: Floats,
    separation: float,
    first_only: bool,
    culling: str,
    device: str,
    wait_for_colours: bool,
) -> tuple[SelfImpacts, Statistics]:
    """From the vertices `start` to those that the geometry has."""
    began, shape, count = time.perf_counter(), geometry.with_tree(), geometry.own_triangles
    mover = Mover(start, shape.vertices, shape.triangles, connectivity_of(geometry).owned[:count])
    search = new_search(True, first_only, separation, _BASE_WORK + _WORK_PER_TRIANGLE * count)
    statistics, sieve, found = Statistics(), NO_SIEVE, []
    if culling == "chromatic":
        sieve = _by_visibility(geometry, mover, search, device, wait_for_colours, statistics)
    elif culling == "voronoi":
        sieve, statistics = _by_distance(geometry, mover, separation, device)
    if sieve is not NO_SIEVE:
        statistics.suspects = int(np.count_nonzero(sieve.suspects))
        began = time.perf_counter()
        found.append(try_adjacent(mover, search))
    found.append(descend(mover, shape.tree, mover, shape.tree, search, sieve))
    statistics.swept_triangle_pairs = int(search.counts[features.TRIANGLE_PAIRS])
    statistics.feature_tests = int(search.counts[features.FEATURE_TESTS])
    statistics.sweep_seconds = time.perf_counter() - began
    return _impacts(np.concatenate(found).reshape(-1, features.COLUMNS), mover, search), statistics


def _by_visibility(
    geometry: Geometry,
    mover: Mover,
    search: Search,
    device: str,
    wait: bool,
    statistics: Statistics,
) -> Sieve:
    began, shape, count = time.perf_counter(), geometry.shape, len(mover.owned)
    colours, proper = connectivity_of(geometry).colours(shape, count, wait)
    sieve = Sieve(MARK, colours, np.zeros(count, np.uint32))
    descend(mover, shape.tree, mover, shape.tree, search, sieve)
    statistics.box_suspects, marked = int(np.count_nonzero(sieve.suspects)), time.perf_counter()
    acquit(mover, sieve, search.separation, choose_device(device))
    statistics.culling, statistics.device = "chromatic", describe_device(device)
    statistics.colours = int(colours.max()) + 1 if proper else 0
    statistics.box_seconds, statistics.chromatic_seconds = (
        marked - began,
        time.perf_counter() - marked,
    )
    return sieve._replace(mode=MARKED)


def _by_distance(
    geometry: Geometry, mover: Mover, separation: float, device: str
) -> tuple[Sieve, Statistics]:
    """A triangle is clear if its nearest stranger is farther than the two can have moved."""
    count, state = len(mover.owned), geometry.shape.state
    moves = (mover.end - mover.start)[mover.triangles[:count]]
    own = np.linalg.norm(moves - moves.mean(axis=(0, 1)), axis=2).max(axis=1)
    error = 8 * ROUNDING * (state[REACH] + np.abs(moves).max()) + 2 * SLIVER_ERROR * state[SIZE]
    reach = own + own.max() + separation + error
    solver = Solver()
    solver.place(0, geometry, np.eye(4))
    found, statistics = within_one_body(solver, 0, geometry, float(reach.max()), "voronoi", device)
    return Sieve(
        MARKED, np.zeros(count, np.uint8), (found.distances <= reach).astype(np.uint32)
    ), statistics


def _impacts(records: Floats, mover: Mover, search: Search) -> SelfImpacts:
    if features.gave_up(search):
        unsearched = np.zeros((1, features.COLUMNS))
        unsearched[0, features.VERTICES : features.EDGE_EDGE] = mover.triangles[0, [0, 0, 1, 2]]
        unsearched[0, features.GAVE_UP] = 1
        records = np.concatenate([unsearched, records])
    records = records[records[:, features.TIME].argsort(kind="stable")]
    if search.first_only:
        records = records[:1]
    return SelfImpacts(
        records[:, features.TIME].copy(),
        records[:, features.VERTICES : features.EDGE_EDGE].astype(np.int64),
        records[:, features.EDGE_EDGE] > 0,
        records[:, features.GAVE_UP] > 0,
    )
