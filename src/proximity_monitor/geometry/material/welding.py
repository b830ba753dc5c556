"""Joins a mesh's triangles across their seams and cracks, and groups them into parts."""

from typing import NamedTuple

import numpy as np

from proximity_monitor.geometry.material.holes import bridge, open_edges_of
from proximity_monitor.geometry.patches import (
    LONE,
    Ints,
    Patches,
    find_patches,
    first_equal,
    join,
    weld,
)
from proximity_monitor.geometry.tolerances import CRACKS, HAIRLINE, SMALL_HOLES, TEAR
from proximity_monitor.results import Flags, Floats, Indices, Kind

_FEW_POINTS = 100
_TEAR_NEIGHBOURS = 16
"""The other side of a tear is sought among so many of a vertex's nearest."""


class Weld(NamedTuple):
    """For a mesh of n vertices and m triangles."""

    same: Indices
    """(n,): the vertex that stands for each, at the same place or a hairline away."""
    hairline: float
    """How far apart those may be."""
    across: Indices
    """(n,): as `same`, but also across the wider cracks that are bridged."""
    patches: Patches
    """Of the triangles on `across`."""
    part: Ints
    """(m,): the part of each triangle, or -1 for one that repeats a vertex or a triangle."""


def size_of(points: Floats) -> float:
    """The diagonal of the points' box."""
    return float(np.linalg.norm(np.ptp(points, axis=0)))


def part_areas(part: Ints, areas: Floats) -> Floats:
    return np.bincount(part + 1, areas)[1:].astype(np.float64)


def are_closed(hole_areas: Floats, areas: Floats) -> Flags:
    """By part: whether its holes are small."""
    return (hole_areas <= SMALL_HOLES * areas) & (areas > 0)


def mostly(closed: Flags, areas: Floats) -> bool:
    """Whether the closed parts make up half of the area. Atlases add open patches to organs."""
    return bool(areas[closed].sum() >= areas[~closed].sum())


def outline_areas(vertices: Floats, welded: Weld, parts: int) -> Floats:
    """For each part, a cheap lower bound on the area of its holes: that of its outline."""
    triangle, start, end, mate = welded.patches.open_edges.T
    if not len(mate):
        return np.zeros(parts)
    origin, part = vertices[start[0]], welded.part[triangle]
    products = np.cross(vertices[start] - origin, vertices[end] - origin)
    spans = np.column_stack([np.bincount(part, column, parts) for column in products.T])
    spans[part[mate != LONE]] = 0.0
    areas: Floats = 0.5 * np.linalg.norm(spans, axis=1)
    return areas


def weld_mesh(
    vertices: Floats, triangles: Indices, areas: Floats, size: float, kind: Kind | None
) -> Weld:
    """Only vertices on open edges are welded, so closed parts that touch stay separate.

    A crack wider than a hairline is bridged only if that closes the mesh.
    """
    same = np.arange(len(vertices), dtype=np.uint32)
    welded = _joined(triangles, areas, same, 0.0, same)
    loose = np.unique(welded.patches.open_edges[:, 1:3])
    if not len(loose):
        return welded
    same = same.copy()
    same[loose] = loose[weld(vertices[loose])]
    if (same[loose] != loose).any():
        welded = _joined(triangles, areas, same, 0.0, same)
    edges = _lone_edges(welded)
    loose, reach = np.unique(edges[:, 1:3]), _reach(vertices, edges, HAIRLINE * size)
    if len(near := _close_pairs(vertices[loose], reach)):
        same = join(len(vertices), loose[near])[same].astype(np.uint32)
        moved = float(np.linalg.norm(vertices - vertices[same], axis=1).max())
        welded = _joined(triangles, areas, same, max(2 * moved, reach), same)
    if kind is Kind.SHEET or may_enclose(vertices, welded, areas):
        return welded
    tried = 0
    for near in crack_pairs(vertices, welded, size, kind):
        if len(near) not in (0, tried):
            across, tried = join(len(vertices), near)[same].astype(np.uint32), len(near)
            bridged = _joined(triangles, areas, same, welded.hairline, across)
            if may_enclose(vertices, bridged, areas):
                return bridged
    return welded


def may_enclose(vertices: Floats, welded: Weld, areas: Floats) -> bool:
    """False if the outlines alone show that the mesh is mostly open."""
    by_part = part_areas(welded.part, areas)
    return mostly(are_closed(outline_areas(vertices, welded, len(by_part)), by_part), by_part)


def crack_pairs(vertices: Floats, welded: Weld, size: float, kind: Kind | None) -> list[Ints]:
    """Ways to close a mesh's cracks, narrowest first, each as (k, 2) vertices to be joined."""
    edges = _lone_edges(welded)
    if not len(edges):
        return []
    loose, first = np.unique(edges[:, 1], return_index=True)
    points, part = vertices[loose], welded.part[edges[first, 0]]
    widest = _reach(vertices, edges, CRACKS[-1] * size)
    pairs = _close_pairs(points, widest)
    gaps = np.linalg.norm(points[pairs[:, 0]] - points[pairs[:, 1]], axis=1)
    ways = [pairs[gaps <= ratio * size] for ratio in CRACKS]
    if kind in (Kind.SOLID, Kind.CAVITY) and part.min() < part.max():
        ways.append(_across_tears(points, part, TEAR * size))
    return [loose[way] for way in ways]


def crack_strips(triangles: Indices, welded: Weld) -> tuple[Indices, Ints]:
    """The triangles that fill the bridged cracks, and a triangle of the mesh beside each."""
    if welded.across is welded.same:
        return triangles[:0], np.zeros(0, np.int64)
    edges, beside = open_edges_of(welded.same[triangles], welded.patches.sign, welded.part)
    strips = bridge(edges, welded.across[edges])
    real = (strips != np.roll(strips, 1, axis=1)).all(axis=1)
    return strips[real], np.tile(beside, 2)[real]


def _lone_edges(welded: Weld) -> Ints:
    edges = welded.patches.open_edges
    lone: Ints = edges[edges[:, 3] == LONE]
    return lone


def _reach(vertices: Floats, edges: Ints, wanted: float) -> float:
    """At most a quarter of a typical open edge, so that a rim is never drawn together."""
    lengths = np.linalg.norm(vertices[edges[:, 1]] - vertices[edges[:, 2]], axis=1)
    return min(wanted, float(np.median(lengths)) / 4) if len(edges) else 0.0


def _joined(
    triangles: Indices, areas: Floats, same: Indices, hairline: float, across: Indices
) -> Weld:
    patches = _patches_of_parts(across[triangles], areas)
    return Weld(same, hairline, across, patches, _group_parts(patches, len(same)))


def _patches_of_parts(triangles: Indices, areas: Floats) -> Patches:
    """The patches, minding those that two parts both have, triangle for triangle.

    A repeated triangle otherwise counts once. Each part would then get a cap in place of the
    patch, which need not follow it. So a wall between parts that touch, which they wind opposite
    ways, is dropped. A patch that a part shares with one inside it counts for both.
    """
    patches = find_patches(triangles, areas)
    triangle, _, _, mate = patches.open_edges.T
    if (mate == LONE).all():
        return patches
    original = first_equal(np.sort(triangles, axis=1).astype(np.uint64))
    winding = np.where((triangles < np.roll(triangles, -1, axis=1)).sum(axis=1) == 2, 1, -1)
    copies, net = np.bincount(original)[original], np.bincount(original, winding)[original]
    patch = patches.patch[original]

    def everywhere(holds: Flags) -> Flags:
        """The triangles of each patch that ends only on others, and of which all are such."""
        others = patch[np.append(triangle[mate == LONE], np.flatnonzero(~holds))]
        return np.isin(patch, np.setdiff1d(patch[triangle], others))

    walls, shared = everywhere(net == 0), everywhere((copies == 2) & (net != 0))
    if walls.any() and not walls[patch >= 0].all():
        kept = np.where(walls[:, None], triangles[:, :1], triangles)
        rest = _patches_of_parts(kept, areas)
        if np.count_nonzero(rest.open_edges[:, 3] == LONE) <= np.count_nonzero(mate == LONE):
            return rest
    if shared[patch >= 0].all():
        return patches
    edges = np.concatenate([patches.open_edges, patches.open_edges[shared[triangle]]])
    sign = np.where(shared, patches.sign[original], patches.sign)
    return Patches(np.where(shared, patch, patches.patch), sign, edges)


def _group_parts(patches: Patches, vertex_count: int) -> Ints:
    """Patches are one part where their open edges meet, as a CAD model's faces do at T-junctions.

    An edge whose triangles do not pair off, as at a single dividing wall, joins nothing.
    """
    count = int(patches.patch.max()) + 1
    triangle, start, end, mate = patches.open_edges.T
    if count < 2 or not len(triangle):
        return patches.patch
    key = np.minimum(start, end) * vertex_count + np.maximum(start, end)
    edge = np.unique(key, return_inverse=True)[1]
    joins = (mate == LONE) | (np.bincount(edge, np.sign(end - start))[edge] == 0)
    links = np.column_stack([patches.patch[triangle], count + start, count + end])[joins]
    part = np.unique(join(count + vertex_count, links)[:count], return_inverse=True)[1]
    return np.where(patches.patch >= 0, part[patches.patch], -1)


def _close_pairs(points: Floats, reach: float) -> Ints:
    """(k, 2): the rows of every two points that are within `reach` of each other."""
    if reach <= 0.0:
        return np.zeros((0, 2), np.int64)
    if len(points) <= _FEW_POINTS:
        return np.argwhere(np.triu(np.linalg.norm(points[:, None] - points, axis=2) <= reach, 1))
    from scipy.spatial import KDTree  # Slow to import, and few meshes need it.

    pairs: Ints = KDTree(points).query_pairs(reach, output_type="ndarray")
    return pairs


def _across_tears(points: Floats, part: Ints, reach: float) -> Ints:
    """(k, 2): each point, and the nearest of another part, if that is within `reach`."""
    from scipy.spatial import KDTree

    _, near = KDTree(points).query(points, _TEAR_NEIGHBOURS, distance_upper_bound=reach)
    foreign = (near < len(points)) & (part.take(near, mode="clip") != part[:, None])
    rows = np.flatnonzero(foreign.any(axis=1))
    return np.column_stack([rows, near[rows, foreign[rows].argmax(axis=1)]])
