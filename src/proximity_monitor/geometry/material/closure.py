"""Closes a mesh's parts with caps, and tells whether later vertices still suit those."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from proximity_monitor.compute.jit import kernel
from proximity_monitor.geometry.material.holes import cap_holes, centres_and_spans, find_holes
from proximity_monitor.geometry.material.shells import Nesting, part_volumes
from proximity_monitor.geometry.material.skirts import Curls, Scan
from proximity_monitor.geometry.material.welding import (
    are_closed,
    crack_pairs,
    crack_strips,
    may_enclose,
    mostly,
    outline_areas,
    part_areas,
    size_of,
    weld_mesh,
)
from proximity_monitor.geometry.patches import LONE, Ints, join, triangle_areas, vertices_in_use
from proximity_monitor.geometry.tolerances import CRACKS, TEAR
from proximity_monitor.geometry.tree import MAX_LEAF, Tree, aligned_tree, fitted_to
from proximity_monitor.geometry.vectors import row, squared_distance
from proximity_monitor.results import Flags, Floats, Indices, Kind

_RESHAPED, _NOISE = 0.25, 0.01
"""A hole is capped again once an edge of its cap has changed by this share of the longest one, and
by this share of the mesh's size."""
_GATHERED = 0.05
"""An open mesh is welded again once this many more pairs per open edge have come together."""


class Layout(NamedTuple):
    """How a mesh's parts lie in one frame."""

    volumes: Floats
    """By part. It is negative for one that is wound inward, and 0 for one with no inside."""
    hosts: Ints
    """By part: the one that it is a void in, or for a cavity that it is tissue in; or else -1."""
    curls: Curls | None

    def is_like(self, other: "Layout") -> bool:
        """Whether the same points are material. A part that turns inside out still is."""
        return np.array_equal(self.hosts, other.hosts) and all(
            map(np.array_equal, self.curls or (), other.curls or ())
        )


class Closure:
    """M triangles: the mesh's own, then the strips across its cracks, then its caps."""

    def __init__(self, vertices: Floats, triangles: Indices, kind: Kind | None) -> None:
        self.own_vertices, self.own_triangles = len(vertices), len(triangles)
        self.used = vertices_in_use(triangles)
        areas, self._size = triangle_areas(vertices, triangles), size_of(vertices[self.used])
        self._own, self._given_kind, self.area = triangles, kind, float(areas.sum())
        self._weld = weld = weld_mesh(vertices, triangles, areas, self._size, kind)
        self.hairline = weld.hairline
        self.twins = _moved(np.arange(len(vertices), dtype=np.uint32), weld.same)
        self.bridged = _moved(weld.same, weld.across)
        """(k, 2) each: vertices that are welded, and those on either side of a bridged crack."""
        self._is_open = kind is not Kind.SHEET and not may_enclose(vertices, weld, areas)
        self._gathered = self._gathering(vertices)

        open_edges, self._areas = weld.patches.open_edges, part_areas(weld.part, areas)
        open_edges = open_edges[: 0 if kind is Kind.SHEET else None]
        self._holes = find_holes(vertices, open_edges[:, 1:3], weld.part[open_edges[:, 0]])
        firsts, rim = self._holes.starts[:-1], open_edges[self._holes.edges]
        self._hole_part = weld.part[rim[firsts, 0]]
        lone = np.append(0, np.cumsum(rim[:, 3] == LONE))[self._holes.starts]
        self._gaping = np.diff(lone) / np.diff(self._holes.starts)
        """By hole: the share of its edges that have no second triangle. The rest meet a part."""

        # The hole of a part that is plainly open is large, so it is capped only if it must be.
        outlines = outline_areas(vertices, weld, len(self._areas))
        tried = are_closed(outlines, self._areas)[self._hole_part]
        self._caps = self._trial_caps = cap_holes(vertices, self._holes, np.flatnonzero(tried))
        self._closed = self._closed_parts(vertices, self._areas)
        self.kind = kind or (Kind.SOLID if mostly(self._closed, self._areas) else Kind.SHEET)
        self.enclosing: Flags = self._closed | (self.kind in (Kind.SOLID, Kind.CAVITY))
        """By part: whether it is capped all round, and has an inside."""
        self.enclosing &= kind is not Kind.SHEET
        capped = self.enclosing[self._hole_part]
        if kind is Kind.ONE_SIDED:
            capped |= self._gaps(vertices)
        if not np.array_equal(capped, tried):
            self._caps = cap_holes(vertices, self._holes, np.flatnonzero(capped))
        self.holes_capped = int(np.count_nonzero(capped))

        strips, beside = crack_strips(triangles, weld)
        added = np.concatenate([strips, self._caps.triangles])
        owners = np.concatenate(
            [np.arange(len(triangles)), beside, open_edges[self._caps.edges, 0]]
        )
        self.triangles = np.concatenate([triangles, added])
        self.welded = np.concatenate([weld.same[triangles], added])
        self.owners, self.part = owners.astype(np.uint32), weld.part[owners]
        self.sign = np.concatenate([weld.patches.sign, np.ones(len(added), np.int64)])
        own = self.welded[: len(triangles)]
        self.seeds = _largest_of_each(join(len(vertices), own)[own[:, 0]], areas, len(vertices))
        self._enclosing_sign = self.sign * np.append(self.enclosing, False)[self.part]
        self.scanned = np.flatnonzero(
            (self.sign != self._enclosing_sign) & (kind is Kind.ONE_SIDED)
        )
        """The triangles of a one-sided mesh's open parts."""
        rows = self.scanned
        self.scan = Scan(self.welded[rows], self.sign[rows]) if len(rows) else None
        self._cap_edges = self._cap_edges_at(vertices)
        longest = np.zeros(len(self._hole_part))
        np.maximum.at(longest, self._caps.hole, self._cap_edges.max(axis=1, initial=0.0))
        self._leeway = np.maximum(_RESHAPED * longest[self._caps.hole, None], _NOISE * self._size)
        self._whole = are_closed(self._hole_areas(vertices, 1.0), self._areas) & self.enclosing
        self._tree: Tree | None = None

    def with_centres(self, vertices: Floats) -> Floats:
        """The vertices, followed by the centres of the caps."""
        return self._with_centres(vertices, self._caps.fans)

    def layout(self, points: Floats) -> Layout:
        """For `points` from `with_centres`."""
        volumes = part_volumes(points, self.welded, self.part, self._enclosing_sign)
        hosts = np.full(len(volumes), -1)
        if self.may_nest(volumes):
            if self._tree is None:
                self._tree = aligned_tree(points, self.welded, 0, MAX_LEAF)
            find = self._nesting.polyps if self.is_cavity(volumes) else self._nesting.voids
            hosts = find(points, fitted_to(self._tree, points), volumes)
        return Layout(volumes, hosts, None if self.scan is None else self.scan.curls(points))

    def is_cavity(self, volumes: Floats) -> bool:
        """Whether the material is around the parts, as it is if a closed scan faces inward."""
        inward = self.kind is Kind.ONE_SIDED and self.scan is None and volumes.sum() < 0
        return bool(inward or self.kind is Kind.CAVITY)

    def may_nest(self, volumes: Floats) -> bool:
        """Whether it matters which parts lie within which."""
        opposed = volumes.min(initial=0.0) < 0.0 < volumes.max(initial=0.0)
        return bool(opposed or (len(volumes) > 1 and self.is_cavity(volumes)))

    def holds(self, vertices: Floats) -> bool:
        """Whether these vertices have the same seams, and holes that suit the same caps."""
        widest = TEAR if self._given_kind in (Kind.SOLID, Kind.CAVITY) else CRACKS[-1]
        if _any_apart(vertices, self.twins, self.hairline) or _any_apart(
            vertices, self.bridged, 2 * widest * self._size
        ):
            return False
        if self._given_kind is Kind.SHEET or not len(self._hole_part):
            return True
        if self._gathering(vertices) > self._gathered + _GATHERED * len(self._holes.edges):
            return False
        if (np.abs(self._cap_edges_at(vertices) - self._cap_edges) > self._leeway).any():
            return False
        if self.kind in (Kind.SOLID, Kind.CAVITY):
            return True
        areas = part_areas(self._weld.part, triangle_areas(vertices, self._own))
        return np.array_equal(self._closed_parts(vertices, areas), self._closed) and (
            self._given_kind is not None or not mostly(self._closed, areas)
        )

    @cached_property
    def _nesting(self) -> Nesting:
        return Nesting(self.welded, self.part, self._enclosing_sign, self._whole)

    def _gathering(self, vertices: Floats) -> int:
        """How many pairs of an open mesh's loose vertices could be joined."""
        ways = (
            crack_pairs(vertices, self._weld, self._size, self._given_kind) if self._is_open else []
        )
        return sum(len(way) for way in ways[len(CRACKS) - 1 :])

    def _with_centres(self, vertices: Floats, fans: Ints) -> Floats:
        if not len(fans):
            return vertices
        return np.concatenate([vertices, centres_and_spans(vertices, self._holes)[0][fans]])

    def _cap_edges_at(self, vertices: Floats) -> Floats:
        corners = self.with_centres(vertices)[self._caps.triangles]
        lengths: Floats = np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2)
        return lengths

    def _hole_areas(self, vertices: Floats, shares: Floats | float) -> Floats:
        """By part, with a share for each hole. Where a hole has no cap, only its outline counts."""
        caps = self._trial_caps
        areas = triangle_areas(self._with_centres(vertices, caps.fans), caps.triangles)
        by_hole = np.bincount(caps.hole, areas, len(self._hole_part)) * shares
        count = len(self._areas)
        by_part = np.bincount(self._hole_part, by_hole, count)
        return np.maximum(by_part, outline_areas(vertices, self._weld, count))

    def _closed_parts(self, vertices: Floats, areas: Floats) -> Flags:
        return are_closed(self._hole_areas(vertices, self._gaping), areas)

    def _gaps(self, vertices: Floats) -> Flags:
        """By hole. A scan's gaps wind against their part's outline, which is its largest loop."""
        spans = centres_and_spans(vertices, self._holes)[1]
        outlines = np.zeros((len(self._areas), 3))
        by_size = np.argsort(np.einsum("ij,ij->i", spans, spans), kind="stable")
        outlines[self._hole_part[by_size]] = spans[by_size]
        gaps: Flags = np.einsum("ij,ij->i", spans, outlines[self._hole_part]) <= 0
        return gaps


def _moved(before: Indices, after: Indices) -> Indices:
    """(k, 2): each vertex whose stand-in differs between two welds, and its later stand-in."""
    moved = np.flatnonzero(before != after)
    return np.column_stack([moved, after[moved]]).astype(np.uint32)


@kernel
def _any_apart(vertices: Floats, pairs: Indices, gap: float) -> bool:
    apart = False
    for pair in range(len(pairs)):
        a, b = row(vertices, pairs[pair, 0]), row(vertices, pairs[pair, 1])
        apart |= squared_distance(a, b) > gap * gap
    return apart


@kernel
def _largest_of_each(group: Ints, areas: Floats, count: int) -> Indices:
    largest = np.full(count, -1)
    for index in range(len(group)):
        held = largest[group[index]]
        if held < 0 or areas[index] > areas[held]:
            largest[group[index]] = index
    result, found = np.empty(count, np.uint32), 0
    for index in largest:
        if index >= 0:
            result[found] = index
            found += 1
    return result[:found]
