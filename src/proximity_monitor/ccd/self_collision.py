"""A mesh against itself, by one of three routes that all give the same impacts.

`boxes` tests whatever the tree leaves. The others first narrow down the triangles that may touch a
non-adjacent one, as Govindaraju et al. do. All three test adjacent triangles apart from the rest.
"""

import math
import time
from collections.abc import Callable
from functools import partial

import numpy as np

from proximity_monitor.ccd import features
from proximity_monitor.ccd.adjacent import try_adjacent
from proximity_monitor.ccd.connectivity import connectivity_of
from proximity_monitor.ccd.descent import MARK, MARKED, NO_SIEVE, Sieve, descend_part
from proximity_monitor.ccd.fans import Fans, Rims
from proximity_monitor.ccd.features import Mover, Search, new_search
from proximity_monitor.ccd.moving_boxes import Swept, swept
from proximity_monitor.ccd.visibility import acquit
from proximity_monitor.compute.opencl import choose_device, describe_device
from proximity_monitor.compute.threads import even_spans, run_parts
from proximity_monitor.distance.solver import Solver
from proximity_monitor.geometry.body_geometry import Geometry
from proximity_monitor.geometry.shape import REACH, SIZE
from proximity_monitor.geometry.tolerances import ROUNDING, SLIVER_ERROR
from proximity_monitor.geometry.tree import NO_TREE
from proximity_monitor.nbody.pipeline import within_one_body
from proximity_monitor.results import Floats, SelfImpacts, Statistics

_BASE_WORK, _WORK_PER_TRIANGLE = 2e7, 3000
"""Tests and steps after which the search gives up, as it must on a mesh that shrinks to a point."""
_SHARED = 4000
"""The fewest triangles that repay a second thread."""

_Part = Callable[[Search], Floats]
"""Gives the records of one part of a search."""


def sweep_itself(
    geometry: Geometry,
    start: Floats,
    separation: float,
    first_only: bool,
    culling: str,
    device: str,
    wait_for_colours: bool,
    end: Floats | None = None,
) -> tuple[SelfImpacts, Statistics]:
    """From the vertices `start` to `end`. The geometry has one of the two, by default the end."""
    began, count = time.perf_counter(), geometry.own_triangles
    if count >= _SHARED and geometry.shape.tree is NO_TREE:
        preparations = geometry.with_tree, lambda: connectivity_of(geometry.material).adjacency
        run_parts(lambda part: preparations[part](), len(preparations))
    shape, connectivity = geometry.with_tree(), connectivity_of(geometry.material)
    end = shape.vertices if end is None else end
    mover = Mover(start, end, shape.triangles, connectivity.owned[:count])
    body = swept(mover, shape.tree)
    search = new_search(True, first_only, separation, _BASE_WORK + _WORK_PER_TRIANGLE * count)
    statistics, sieve = Statistics(), NO_SIEVE
    if culling == "chromatic":
        sieve = _by_visibility(geometry, body, search, device, wait_for_colours, statistics)
    elif culling == "voronoi":
        sieve, statistics = _by_distance(geometry, mover, separation, device)
    if sieve is not NO_SIEVE:
        statistics.suspects = int(np.count_nonzero(sieve.suspects))
        began = time.perf_counter()
    parts = _parts(body, sieve, *connectivity.adjacency)
    found = _run(parts, search, large=count >= _SHARED)
    statistics.swept_triangle_pairs = int(search.counts[features.TRIANGLE_PAIRS])
    statistics.feature_tests = int(search.counts[features.FEATURE_TESTS])
    statistics.sweep_seconds = time.perf_counter() - began
    return _impacts(np.concatenate(found).reshape(-1, features.COLUMNS), mover, search), statistics


def _parts(body: Swept, sieve: Sieve, fans: Fans, rims: Rims) -> list[_Part]:
    """The descent, and then the fans, which are quick and so fill the time that a thread has left.

    Leaves on a part's border are packed twice, so a larger mesh has larger parts as well as more.
    """
    triangles, vertices = len(body.tree.order), len(body.mover.start)
    pairs = math.isqrt(triangles // _SHARED)
    descents, checks = even_spans(triangles, 2 * pairs or 1), even_spans(vertices, pairs or 1)
    return [
        *(partial(descend_part, body, sieve, *span) for span in descents),
        *(partial(try_adjacent, body.mover, fans, rims, *span) for span in checks),
    ]


def _run(parts: list[_Part], search: Search, large: bool) -> list[Floats]:
    """The records of each part. Their work is added to the search's counts.

    Each has its own limit and its share of the budget, so none depends on another's pace. One that
    needs more is done again afterwards, with all that the others left.
    """

    def share(among: int) -> Search:
        left = search.budget - features.work_done(search)
        return new_search(True, search.first_only, search.separation, left / among)

    shares = [share(len(parts)) for _ in parts]
    found = run_parts(lambda part: parts[part](shares[part]), len(parts), large)
    search.counts[:] += sum(own.counts for own in shares)
    for part, own in enumerate(shares):
        if features.gave_up(own) and not features.gave_up(search):
            again = share(1)
            found[part] = parts[part](again)
            search.counts[:] += again.counts
    return found


def _by_visibility(
    geometry: Geometry,
    body: Swept,
    search: Search,
    device: str,
    wait: bool,
    statistics: Statistics,
) -> Sieve:
    began, shape = time.perf_counter(), geometry.shape
    colours, proper = connectivity_of(geometry.material).colours(shape, wait)
    sieve = Sieve(MARK, colours, np.zeros(len(colours), np.uint32))
    descend_part(body, sieve, 0, len(shape.triangles), search)
    statistics.box_suspects, marked = int(np.count_nonzero(sieve.suspects)), time.perf_counter()
    acquit(body.mover, sieve, search.separation, choose_device(device))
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
