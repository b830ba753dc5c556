"""Sweeps a one-sided scan backwards into a closed solid.

The solid is the union of three closed surfaces:

- The scan, a skirt that runs straight back from its rim, and a floor.
- A flare around that skirt. Where a hollow scan's wall leans outward, it holds what lies squarely
  behind the wall.
- A backing behind each curl: a region that has turned over, so that its back shows from the front.
  The skirt hangs from the fold, which leaves the space under the curl free.
"""

import math
from typing import NamedTuple

import numpy as np

from proximity_monitor.compute.jit import inline, kernel
from proximity_monitor.geometry.material.holes import bridge, open_edges_of
from proximity_monitor.geometry.patches import Ints, join
from proximity_monitor.geometry.rays import OBLIQUE, crossing, triangles_on_ray
from proximity_monitor.geometry.tolerances import SCAN_DEPTH
from proximity_monitor.geometry.tree import MAX_LEAF, MAX_STACK, Tree, aligned_tree, fitted_to
from proximity_monitor.geometry.triangles import area_normal, centroid, triangle_at
from proximity_monitor.geometry.vectors import (
    ZERO,
    Vec,
    axes_around,
    dot,
    greater,
    norm,
    row,
    row_at,
    scale,
    squared_distance,
    step,
    store,
    sub,
    unit,
)
from proximity_monitor.results import Flags, Floats, Indices

_DEPTH_PER_SIZE = 4.0
"""A scan larger than a patient is swept back by this many times its size."""
_FLARE, _SMOOTHING, _INSET = 0.5, 0.12, 0.25
"""As shares of the scan's size: the flare's length; the radius over which its normals are averaged;
and how far within the outline a rim may lie and still flare, which must not hang over the scan."""
_SAMPLES = 512
"""Triangles that stand for the scan in those averages."""
_GOLDEN = (math.sqrt(5) - 1) / 2
_SPECK = 5e-4
"""A curl of less than this share of the scan's area is noise at its rim, and is left as it is."""
_TURNED, _STEEP = 1e-6, 0.7
"""Cosines with the mean normal. A backing reaches on from a curl while the scan is steep."""
_BEHIND = 1e-4
"""In sizes of a triangle: where its back is probed."""


class Curls(NamedTuple):
    """By triangle of the scan."""

    turned: Flags
    """Its back shows from the front."""
    backed: Flags


class Scan:
    """The open parts of a one-sided mesh, with their gaps capped."""

    def __init__(self, triangles: Indices, sign: Ints) -> None:
        self.triangles = np.where(sign[:, None] < 0, triangles[:, ::-1], triangles)
        """Each wound toward the front."""
        self._tree: Tree | None = None

    def tree(self, vertices: Floats) -> Tree:
        if self._tree is None:
            self._tree = aligned_tree(vertices, self.triangles, 0, MAX_LEAF)
        return fitted_to(self._tree, vertices)

    def curls(self, vertices: Floats) -> Curls:
        normals, front = _normals(vertices, self.triangles)
        facing, sizes = normals @ front, np.sqrt(np.einsum("ij,ij->i", normals, normals))
        turned = facing < _TURNED * sizes
        if turned.any():
            _unmark_hidden(vertices, self.triangles, self.tree(vertices), front, turned)
        if turned.any():
            curl = join(len(vertices), self.triangles[turned])[self.triangles[turned, 0]]
            turned[turned] = np.bincount(curl, sizes[turned])[curl] > _SPECK * sizes.sum()
        if not turned.any():
            return Curls(turned, turned)
        steep = facing < _STEEP * sizes
        region = join(len(vertices), self.triangles[steep])[self.triangles[:, 0]]
        return Curls(turned, steep & np.isin(region, region[turned]))


class Skirt:
    """The triangles that close a scan with given `curls`, on vertices numbered from `first`."""

    def __init__(self, scan: Scan, curls: Curls, first: int, numbers: Ints) -> None:
        """`numbers` are the weights of the three closed surfaces."""
        self._scan, self.curls = scan, curls
        swept, flare, backing = numbers.tolist()
        one_part = np.zeros(len(scan.triangles), np.int64)
        rim, at_rim = open_edges_of(scan.triangles, one_part + ~curls.turned, one_part)
        seam, at_seam = open_edges_of(scan.triangles, one_part + curls.backed, one_part)
        behind = np.flatnonzero(curls.backed)
        self._rim, self._backed = np.unique(rim), np.unique(scan.triangles[behind])
        self._region = join(first, scan.triangles[behind])
        floor = first + np.searchsorted(self._rim, rim)
        shoulder, backs = floor + len(self._rim), first + 2 * len(self._rim)
        groups = [
            (bridge(rim, floor), np.tile(at_rim, 2), swept - flare),
            (np.column_stack([floor[:, ::-1], np.full(len(rim), first)]), at_rim, swept),
            (bridge(rim, shoulder), np.tile(at_rim, 2), flare),
            (bridge(shoulder, floor), np.tile(at_rim, 2), flare),
            (
                bridge(seam, backs + np.searchsorted(self._backed, seam)),
                np.tile(at_seam, 2),
                backing,
            ),
            (backs + np.searchsorted(self._backed, scan.triangles[behind, ::-1]), behind, backing),
        ]
        self.triangles: Indices = np.concatenate([group[0] for group in groups]).astype(np.uint32)
        self.beside: Ints = np.concatenate([group[1] for group in groups])
        """A triangle of the scan for each."""
        self.weights: Ints = np.repeat([g[2] for g in groups], [len(g[1]) for g in groups])
        self.scan_weights: Ints = swept * ~curls.turned + backing * curls.backed
        self.rim_edges, self.vertex_count = len(rim), 2 * len(self._rim) + len(self._backed)

    def vertices(self, vertices: Floats) -> Floats:
        """The new vertices: the floor's, the flare's shoulder, and the backings'."""
        triangles, rim = self._scan.triangles, vertices[self._rim]
        normals, front = _normals(vertices, triangles)
        size = _spread(vertices, triangles, normals)
        floor = rim - max(SCAN_DEPTH, _DEPTH_PER_SIZE * size) * np.array(front)
        shoulder = _shoulder(vertices, triangles, normals, rim, front, size)
        if not len(self._backed):
            return np.concatenate([floor, shoulder])
        # Every triangle at a vertex has an equal say, so that a backing keeps under a crest.
        sizes, ways = np.linalg.norm(normals, axis=1), np.zeros_like(vertices)
        near = np.isin(triangles, self._backed).any(axis=1) & (sizes > 0)
        np.subtract.at(ways, triangles[near], (normals[near] / sizes[near, None])[:, None])
        # A backing is as thick as its curl is wide.
        turned = self.curls.turned
        areas = 0.5 * sizes[turned]
        widths = np.sqrt(np.bincount(self._region[triangles[turned, 0]], areas, len(vertices)))
        tree, starts = self._scan.tree(vertices), vertices[self._backed]
        lengths = widths[self._region[self._backed]]
        backs = _stopping_short(vertices, triangles, tree, starts, ways[self._backed], lengths)
        return np.concatenate([floor, shoulder, backs])


@kernel
def _normals(vertices: Floats, triangles: Indices) -> tuple[Floats, Vec]:
    """Each triangle's `area_normal`, and the direction of their sum."""
    normals, total, area = np.empty((len(triangles), 3)), ZERO, 0.0
    for index in range(len(triangles)):
        normal = area_normal(triangle_at(vertices, triangles, index))
        store(normals, index, 0, normal)
        total, area = step(total, normal, 1.0), area + norm(normal)
    return normals, unit(total) if norm(total) > 1e-9 * area + 1e-100 else OBLIQUE


@kernel
def _spread(vertices: Floats, triangles: Indices, normals: Floats) -> float:
    """The scan's size, however it is turned: for a rectangle, its diagonal."""
    origin, total, mean, squares = row(vertices, triangles[0, 0]), 1e-300, ZERO, 0.0
    for index in range(len(triangles)):
        area, t = norm(row(normals, index)), triangle_at(vertices, triangles, index)
        middle = sub(centroid(t), origin)
        corners = squared_distance(t[0], origin) + squared_distance(t[1], origin)
        corners += squared_distance(t[2], origin)
        total, mean = total + area, step(mean, middle, area)
        squares += area * (corners + 9.0 * dot(middle, middle))
    mean = scale(mean, 1.0 / total)
    return math.sqrt(greater(squares / total - 12.0 * dot(mean, mean), 0.0))


@kernel
def _shoulder(
    vertices: Floats, triangles: Indices, normals: Floats, rim: Floats, front: Vec, size: float
) -> Floats:
    """Each point of the rim, moved back along the scan's normal there if that leads outward."""
    samples = np.empty((min(len(triangles), _SAMPLES), 6))
    for sample in range(len(samples)):
        # Scattered within its share of the triangles, or a grid's would all lie in one column.
        share = (sample + sample * sample * _GOLDEN % 1.0) / len(samples)
        index = int(share * len(triangles))
        store(samples, sample, 0, centroid(triangle_at(vertices, triangles, index)))
        store(samples, sample, 3, row(normals, index))
    shoulder, radius = np.empty(rim.shape), _SMOOTHING * size + 1e-100
    for index in range(len(rim)):
        point, normal = row(rim, index), ZERO
        for sample in range(len(samples)):
            # The tail is long, so that every point has some triangle to go by.
            weight = 1.0 / (1.0 + 4.0 * squared_distance(point, row(samples, sample)) / radius**2)
            normal = step(normal, row_at(samples, sample, 3), (weight * weight) ** 2)
        rise = dot(unit(normal), front)
        aside, inset = step(scale(unit(normal), -1.0), front, rise), 0.0
        outward = unit(aside)
        for sample in range(len(samples)):
            inset = greater(inset, dot(sub(row(samples, sample), point), outward))
        aside = scale(aside, greater(1.0 - inset / (_INSET * size + 1e-100), 0.0))
        store(shoulder, index, 0, step(point, step(aside, front, -abs(rise)), _FLARE * size))
    return shoulder


@inline
def _just_behind(vertices: Floats, triangles: Indices, index: int) -> Vec:
    t = triangle_at(vertices, triangles, index)
    normal = area_normal(t)
    return step(centroid(t), unit(normal), -_BEHIND * math.sqrt(norm(normal)))


@kernel
def _unmark_hidden(
    vertices: Floats, triangles: Indices, tree: Tree, front: Vec, marks: Flags
) -> None:
    """Unmark each triangle whose back the rest of the scan hides from the front."""
    stack, met = np.empty(MAX_STACK, np.uint32), np.empty(len(triangles), np.uint32)
    axes = axes_around(front)
    for index in range(len(triangles)):
        if marks[index]:
            point, layers = _just_behind(vertices, triangles, index), 0
            for other in met[: triangles_on_ray(tree, point, front, stack, met)]:
                layers += crossing(triangle_at(vertices, triangles, other), point, axes)
            marks[index] = layers <= 0


@kernel
def _stopping_short(
    vertices: Floats, triangles: Indices, tree: Tree, starts: Floats, ways: Floats, lengths: Floats
) -> Floats:
    """Move each start along its way, but at most halfway to where it would meet the scan again."""
    stack, met = np.empty(MAX_STACK, np.uint32), np.empty(len(triangles), np.uint32)
    ends = np.empty(starts.shape)
    for index in range(len(starts)):
        way, length = unit(row(ways, index)), lengths[index]
        point, axes = step(row(starts, index), way, _BEHIND * length), axes_around(way)
        for other in met[: triangles_on_ray(tree, point, way, stack, met)]:
            t = triangle_at(vertices, triangles, other)
            if crossing(t, point, axes):
                normal = area_normal(t)
                length = min(length, 0.5 * abs(dot(sub(t[0], point), normal) / dot(way, normal)))
        store(ends, index, 0, step(point, way, length))
    return ends
