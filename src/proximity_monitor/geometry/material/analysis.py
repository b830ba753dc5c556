"""A mesh's material: its own triangles, and the caps and skirts that close them.

The mesh itself is never changed. Its vertices and triangles keep their numbers, and what is added
comes after them and follows the vertices as they move.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from proximity_monitor.geometry.material.closure import Closure, Layout
from proximity_monitor.geometry.material.shells import part_numbers
from proximity_monitor.geometry.material.skirts import Skirt
from proximity_monitor.geometry.patches import Ints, find_mates, join, vertices_in_use
from proximity_monitor.geometry.plain import plain_shell
from proximity_monitor.geometry.shape import (
    ENCLOSED,
    EXCLUDED,
    IN_CAVITY,
    NO_INSIDE,
    TWO_SIDED,
    Sides,
)
from proximity_monitor.geometry.tree import Tree
from proximity_monitor.results import Floats, Indices, Kind

_RULES = {Kind.SOLID: ENCLOSED, Kind.SHEET: NO_INSIDE, Kind.CAVITY: EXCLUDED}
_SIDES = {ENCLOSED: 1, NO_INSIDE: TWO_SIDED, EXCLUDED: -1}
_GLITCH = 1.5


@dataclass(eq=False)
class Material:
    """`Shape` describes the arrays of the same names."""

    kind: Kind
    rule: int
    own_vertices: int
    own_triangles: int
    triangles: Indices
    exits: int
    owners: Indices
    welded: Indices
    weights: Ints
    sides: Sides
    used: Indices
    seeds: Indices
    closure: Closure | None = None
    """None for a mesh that needed no repair, wherever its vertices go."""
    layout: Layout | None = None
    """None unless it can have voids or curls, which come and go as the vertices move."""
    skirt: Skirt | None = None
    tree: Tree | None = field(default=None, repr=False)
    """An aligned tree that was built ahead of need, for deforming bodies to copy."""

    def extended(self, vertices: Floats) -> Floats:
        """The mesh's vertices, followed by those of its caps and skirts."""
        if self.closure is None:
            return vertices
        points = self.closure.with_centres(vertices)
        return (
            points if self.skirt is None else np.concatenate([points, self.skirt.vertices(points)])
        )

    @property
    def vertex_count(self) -> int:
        """Of the `extended` vertices."""
        return max(self.own_vertices, int(self.used[-1]) + 1)

    @cached_property
    def adjacency(self) -> tuple[Ints, Ints]:
        """By triangle: the (M, 3) neighbours across its edges, or -1; and its connected patch."""
        mates = find_mates(self.welded)[1].reshape(-1, 3)
        neighbours, own = np.where(mates < 0, -1, mates // 3), np.arange(len(mates))[:, None]
        return neighbours, join(len(mates), np.hstack([own, np.where(mates < 0, own, neighbours)]))

    def own(self) -> Indices:
        """The mesh's own triangles."""
        return self.triangles[: self.own_triangles]

    def at(self, vertices: Floats, likely: "Material | None" = None) -> "Material | None":
        """The material of the mesh with these vertices, which is most often this one or `likely`.

        None if its seams or holes have changed, so that it must be analysed again.
        """
        closure = self.closure
        if closure is None or not closure.holds(vertices):
            return self if closure is None else None
        if not self.layout:
            return self
        points = closure.with_centres(vertices)
        layout = closure.layout(points)
        for known in (self, likely or self):
            if known.closure is closure and known.layout and known.layout.is_like(layout):
                return known
        return _assemble(closure, points, layout)

    def is_like(self, other: "Material") -> bool:
        """Whether the two have the same surface and inside, given the same vertices."""
        return self is other or (
            (self.rule, self.own_vertices) == (other.rule, other.own_vertices)
            and np.array_equal(self.welded, other.welded)
            and np.array_equal(self.triangles, other.triangles)
            and np.array_equal(self.weights, other.weights)
        )


def analyse(vertices: Floats, triangles: Indices, kind: Kind | None) -> Material:
    weights, seeds = np.empty(len(triangles), np.int64), np.zeros(1, np.uint32)
    if kind is Kind.ONE_SIDED or not plain_shell(vertices, triangles, weights, seeds):
        closure = Closure(vertices, triangles, kind)
        points = closure.with_centres(vertices)
        return _assemble(closure, points, closure.layout(points))
    # Such a shell has fewer vertices than triangles, or as many.
    owners = np.arange(len(triangles), dtype=np.uint32)
    used = owners[: len(vertices)]
    return _unrepaired(kind or Kind.SOLID, len(vertices), triangles, owners, weights, used, seeds)


def stays_solid(frame: Material, first: Material) -> bool:
    """Whether a frame of a sheet has closed into a solid, which the body then remains.

    A frame of a far different area is a glitch: noise or a stray vertex makes any hole look small.
    """
    assert frame.closure is not None and first.closure is not None
    area, first_area = frame.closure.area, first.closure.area
    return frame.kind is Kind.SOLID and first_area / _GLITCH < area < _GLITCH * first_area


def bare(vertex_count: int, triangles: Indices) -> Material:
    """A sheet taken as it is, for a query that asks neither about sides nor about pieces."""
    owners, weights = np.arange(len(triangles), dtype=np.uint32), np.ones(len(triangles), np.int64)
    used = vertices_in_use(triangles)
    return _unrepaired(Kind.SHEET, vertex_count, triangles, owners, weights, used, owners)


def _unrepaired(
    kind: Kind,
    vertex_count: int,
    triangles: Indices,
    owners: Indices,
    weights: Ints,
    used: Indices,
    seeds: Indices,
) -> Material:
    rule, count = _RULES[kind], len(triangles)
    sides = np.full(count, _SIDES[rule] * weights[0], np.int8)
    arrays = owners, triangles, weights, sides, used, seeds
    return Material(kind, rule, vertex_count, count, triangles, count, *arrays)


def _assemble(closure: Closure, points: Floats, layout: Layout) -> Material:
    """Give each closed part its weight, and add a scan's skirt."""
    part, sign, (volumes, hosts, curls) = closure.part, closure.sign, layout
    numbers, outward = part_numbers(len(volumes) + 3), np.where(volumes < 0, -1, 1)
    rule = ENCLOSED if closure.enclosing.any() or closure.scan else NO_INSIDE
    if closure.kind is Kind.SOLID or closure.is_cavity(volumes):
        rule = ENCLOSED if closure.kind is Kind.SOLID else EXCLUDED
    hosted = IN_CAVITY if rule == EXCLUDED else numbers[hosts]
    of_part = np.where(hosts < 0, numbers[:-3], -hosted) * closure.enclosing
    weights = np.append(of_part * outward, 0)[part] * sign
    sides = np.where(weights, _SIDES[rule] * np.sign(weights), TWO_SIDED * sign).astype(np.int8)

    triangles, welded, owners, skirt = closure.triangles, closure.welded, closure.owners, None
    if closure.scan is not None and curls is not None:
        rows = closure.scanned
        skirt = Skirt(closure.scan, curls, len(points), numbers[-3:])
        weights[rows], sides[rows] = skirt.scan_weights * sign[rows], sign[rows]
        triangles, welded = (np.concatenate([t, skirt.triangles]) for t in (triangles, welded))
        owners = np.concatenate([owners, owners[rows[skirt.beside]]])
        weights = np.concatenate([weights, skirt.weights])
        sides = np.concatenate([sides, np.zeros(len(skirt.triangles), np.int8)])
    added = len(points) - closure.own_vertices + (skirt.vertex_count if skirt else 0)
    used = np.append(closure.used, closure.own_vertices + np.arange(added)).astype(np.uint32)
    may_change = skirt is not None or closure.may_nest(volumes)
    return Material(
        closure.kind,
        rule,
        closure.own_vertices,
        closure.own_triangles,
        triangles,
        len(closure.triangles),
        owners,
        welded,
        weights,
        sides,
        used,
        closure.seeds,
        closure,
        layout if may_change else None,
        skirt,
    )
