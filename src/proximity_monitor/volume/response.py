"""Penalty forces between two tetrahedral bodies: section 5 of Marchal, Aubert and Chaillou (2004).

Each body's surface is sampled where it is inside the other: at its vertices (point in object)
or along its edges (segment in object). A sample is pushed along the other's way out, and the
tetrahedron that holds it takes the opposite force at the same point.

The paper sums its samples, so that a finer mesh is a stiffer one. Here each contact feels
their mean, as `PenaltyLaw` has it. A sample counts by its area, as seen along the way out, so
that the side of a punch does not weaken its face; and by its depth, so that one which has just
entered causes no jump. `loads` keeps the sum of two contacts when they grow together.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from proximity_monitor.errors import check_choice
from proximity_monitor.penalty import PenaltyLaw
from proximity_monitor.results import Floats, Indices
from proximity_monitor.volume.loads import (
    LINK,
    LOAD,
    MEAN,
    PEAK,
    SAMPLE_COLUMNS,
    WEIGHT,
    share_loads,
)
from proximity_monitor.volume.location import OUTSIDE, Hosts, all_rows, clip_edges
from proximity_monitor.volume.mesh import TetMesh, check_tet_mesh
from proximity_monitor.volume.skin import ON_SURFACE, areas_around
from proximity_monitor.volume.tissue import Tissue

_STATIONS, _STATION_WEIGHTS = 0.5 + np.sqrt(0.15) * np.array([-1, 0, 1]), np.array([5, 8, 5]) / 18
"""Gauss's rule on 0 to 1. The paper's trapezium misses all depth between two boundary points."""

_SIDEWAYS = 1e-3
"""The share of its area by which a sample counts even if it faces away, as on a buried needle."""
_LINK = 1e-3
"""Of the greatest depth: a dip shallower than this does not part two contacts."""


@dataclass(frozen=True, eq=False)
class TetResponse:
    """Forces in newtons, one row for each vertex. In all, their force and torque are zero."""

    forces_a: Floats
    forces_b: Floats
    depth: float
    """That of the deepest sample, in metres: 0 if the bodies are apart."""


class _Sites(NamedTuple):
    """s places on one body's surface that are within the other."""

    ends: Indices
    """(s, 2): the edge that each is on; a vertex is named twice."""
    fractions: Floats
    """(s,): how far along it."""
    hosts: Hosts
    areas: Floats
    """(s,): how much of the surface each stands for."""
    normals: Floats
    """(s, 3): that surface's outward normal, times its area."""


class _Intrusion:
    """One body's samples, and how the other pushes on them."""

    def __init__(self, body: Tissue, host: Tissue, sites: _Sites) -> None:
        start, end = body.vertices[sites.ends.T]
        points = start + sites.fractions[:, None] * (end - start)
        depths, ways = host.depth_in(sites.hosts, points, 0.0)
        deep = depths > ON_SURFACE * host.connectivity.grain
        self._body, self._host, self._points = body, host, points[deep]
        self.sites = sites = _Sites._make(column[deep] for column in sites)
        self.depths, self._ways = depths[deep], ways[deep]
        facing = np.maximum(-np.einsum("ij,ij->i", sites.normals, self._ways), 0.0)
        self.weights = self.depths * (facing + _SIDEWAYS * sites.areas)
        self.host_nodes = host.connectivity.corners[sites.hosts]

    def forces(self, sizes: Floats) -> tuple[Floats, Floats]:
        """On the body's vertices and on the host's, given the size of each sample's."""
        pushes = sizes[:, None] * self._ways
        own, fractions = np.zeros(self._body.vertices.shape), self.sites.fractions[:, None]
        np.add.at(own, self.sites.ends[:, 0], (1 - fractions) * pushes)
        np.add.at(own, self.sites.ends[:, 1], fractions * pushes)
        return own, self._host.spread_in(self.sites.hosts, self._points, -pushes)


def tet_response(
    a: TetMesh, b: TetMesh, stiffness: float = 500.0, method: str = "segment_in_object"
) -> TetResponse:
    """The forces that push two bodies apart: a flat punch pressed in by d feels `stiffness` * d.

    "point_in_object" is cheaper, but misses bodies that overlap by their edges alone.
    """
    check_choice("method", method, _SAMPLERS)
    stiffness = float(PenaltyLaw(stiffness).stiffness)
    for mesh in (a, b):
        check_tet_mesh(mesh)
        mesh._report_faults()
    sampler, first, second = _SAMPLERS[method], a._tissue, b._tissue
    of_a = _Intrusion(first, second, sampler(first, second))
    of_b = _Intrusion(second, first, sampler(second, first))
    sizes = stiffness * _loads(of_a, of_b, len(first.vertices))
    on_a, back_on_b = of_a.forces(sizes[: len(of_a.weights)])
    on_b, back_on_a = of_b.forces(sizes[len(of_a.weights) :])
    depth = max(of_a.depths.max(initial=0.0), of_b.depths.max(initial=0.0))
    return TetResponse(on_a + back_on_a, on_b + back_on_b, float(depth))


def _loads(of_a: _Intrusion, of_b: _Intrusion, count_a: int) -> Floats:
    """Metres for each sample, of `a` and then of `b`. Those that load one vertex are neighbours."""
    loaded = np.vstack(
        (
            np.hstack((of_a.sites.ends, of_a.host_nodes + count_a)),
            np.hstack((of_b.sites.ends + count_a, of_b.host_nodes)),
        )
    )
    depths, count = np.concatenate((of_a.depths, of_b.depths)), len(loaded)
    if not count:
        return depths
    # Each sample is a zone, and so is each vertex: one that bears nothing and is reached first.
    vertices, numbers = np.unique(loaded.ravel(), return_inverse=True)
    samples = np.zeros((count + len(vertices), SAMPLE_COLUMNS))
    samples[:count, WEIGHT] = np.concatenate((of_a.weights, of_b.weights))
    samples[:count, MEAN] = samples[:count, PEAK] = depths
    samples[:count, LINK] = depths + _LINK * depths.max()
    samples[count:, LINK] = (1 + 2 * _LINK) * depths.max()
    beside = np.full((len(samples), loaded.shape[1]), -1, np.int64)
    beside[:count] = count + numbers.reshape(loaded.shape)
    share_loads(samples, np.arange(len(samples), dtype=np.int64), beside)
    return samples[:count, LOAD]


def _at_vertices(body: Tissue, host: Tissue) -> _Sites:
    graph = body.connectivity.graph
    hosts = host.locate(body.vertices[graph.boundary])
    nodes = graph.boundary[hosts != OUTSIDE]
    areas, normals = areas_around(body.prepare()[1], graph.fans, nodes)
    ends = np.column_stack((nodes, nodes))
    return _Sites(ends, np.zeros(len(nodes)), hosts[hosts != OUTSIDE], areas, normals)


def _along_edges(body: Tissue, host: Tissue) -> _Sites:
    ends, triangles_at = body.connectivity.edges
    search = partial(clip_edges, host.prepare()[0], body.vertices, ends)
    pieces = all_rows(search, np.empty((1 << 14, 4)))
    edges, hosts, enter, leave = pieces[np.lexsort((pieces[:, 2], pieces[:, 0]))].T
    # An edge that runs along a face is in the tetrahedra on both sides, and must count once.
    covered = np.maximum.accumulate(np.append(0.0, edges + leave))[:-1] - edges
    enter = np.maximum(enter, covered)
    piece, station = np.divmod(np.flatnonzero((leave > enter).repeat(3)), 3)
    chosen, lengths = edges[piece].astype(np.uint32), (leave - enter)[piece]
    areas, normals = areas_around(body.prepare()[1], triangles_at, chosen)
    shares = lengths * _STATION_WEIGHTS[station]
    return _Sites(
        ends[chosen],
        enter[piece] + lengths * _STATIONS[station],
        hosts[piece].astype(np.int64),
        shares * areas,
        shares[:, None] * normals,
    )


_SAMPLERS = {"segment_in_object": _along_edges, "point_in_object": _at_vertices}
