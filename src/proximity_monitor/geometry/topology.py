"""Works out from a mesh's connectivity what its inside is.

The mesh itself is never changed: its vertices keep their numbers, and caps are added after its
triangles, on vertices that it already has. The result stays valid as the vertices move.
"""

from itertools import compress
from typing import NamedTuple

import numpy as np

from proximity_monitor.compute.jit import kernel
from proximity_monitor.geometry.holes import Hole, cap, find_holes, group_parts
from proximity_monitor.geometry.patches import (
    LONE,
    Ints,
    Patches,
    find_patches,
    join,
    triangle_areas,
    weld,
)
from proximity_monitor.geometry.plain import plain_shell
from proximity_monitor.geometry.shells import part_volumes, shell_weights
from proximity_monitor.geometry.tolerances import SEAM, SMALL_HOLES, WELDS
from proximity_monitor.results import Floats, Indices, Kind

NO_INSIDE, ENCLOSED, EXCLUDED, SHADOWED = range(4)
"""Where the material is: nowhere, within the surface, around it, or behind it."""

_FEW_POINTS = 100


class Topology(NamedTuple):
    """For M triangles: the mesh's own, then the caps of its holes."""

    kind: Kind
    rule: int
    triangles: Indices
    """(M, 3)"""
    surface: int
    """Distances are measured to this many: the mesh's own, and the caps of mere seams.

    The rest close openings. They bound the inside, where the distance changes its sign.
    """
    owners: Indices
    """(M,): the mesh's own triangle to report for each."""
    welded: Indices
    """(M, 3): `triangles`, on one vertex for each place."""
    weights: Ints
    """(M,): see `shell_weights`. 0 for a triangle that repeats a vertex or another triangle."""
    used: Indices
    """The vertices that triangles use."""
    twins: Indices
    """(2, k): used vertices, and the others that they are welded to."""
    crack: float
    """How far apart welded vertices may be."""
    seeds: Indices
    """The largest triangle of each connected piece."""
    rim: Indices
    """(k, 3), sorted: start, end and triangle of each edge around a surface that is SHADOWED."""
    exits: bool = False
    """Whether an opening is a way out, for depth. With several parts, it may be buried."""


_RULES = {Kind.SOLID: ENCLOSED, Kind.SHEET: NO_INSIDE, Kind.CAVITY: EXCLUDED}
_NO_TWINS, _NO_RIM = np.zeros((2, 0), np.uint32), np.zeros((0, 3), np.uint32)


def analyse(vertices: Floats, triangles: Indices, kind: Kind | None) -> Topology:
    weights, seeds = np.empty(len(triangles), np.int64), np.zeros(1, np.uint32)
    if kind is Kind.ONE_SIDED or not plain_shell(vertices, triangles, weights, seeds):
        return _repair(vertices, triangles, kind)
    # Such a shell has fewer vertices than triangles, or as many.
    kind, owners = kind or Kind.SOLID, np.arange(len(triangles), dtype=np.uint32)
    used = owners[: len(vertices)]
    return Topology(
        kind,
        _RULES[kind],
        triangles,
        len(triangles),
        owners,
        triangles,
        weights,
        used,
        _NO_TWINS,
        0.0,
        seeds,
        _NO_RIM,
    )


def bare(triangles: Indices) -> Topology:
    """A sheet taken as it is, for a query that asks neither about sides nor about pieces."""
    owners, used = np.arange(len(triangles), dtype=np.uint32), _used(triangles)
    weights = np.ones(len(triangles), np.int64)
    return Topology(
        Kind.SHEET,
        NO_INSIDE,
        triangles,
        len(triangles),
        owners,
        triangles,
        weights,
        used,
        _NO_TWINS,
        0.0,
        owners,
        _NO_RIM,
    )


def _used(triangles: Indices) -> Indices:
    return np.flatnonzero(np.bincount(triangles.ravel())).astype(np.uint32)


def _repair(vertices: Floats, triangles: Indices, kind: Kind | None) -> Topology:
    used = _used(triangles)
    areas = triangle_areas(vertices, triangles)
    same, crack, patches = _weld(vertices, triangles, used, areas, kind)
    welded = same[triangles]
    part = group_parts(patches, len(vertices))
    part_areas = _part_areas(part, areas)

    open_for_sure = kind is Kind.SHEET or (
        kind is None and not _mostly_closed(_outlines(vertices, patches, part), part_areas)
    )
    holes = [] if open_for_sure else find_holes(vertices, patches.open_edges, part)
    caps = [cap(vertices, hole) for hole in holes]
    missing, gaping = np.zeros((2, len(part_areas)))
    for hole, (_, _, area) in zip(holes, caps, strict=True):
        missing[hole.part] += area
        gaping[hole.part] += area * hole.gaping
    encloses = not open_for_sure and _mostly_closed(gaping, part_areas)
    kind = kind or (Kind.SOLID if encloses else Kind.SHEET)

    rule = _RULES.get(kind, ENCLOSED)
    capped = [rule != NO_INSIDE] * len(holes)
    if kind is Kind.ONE_SIDED and not encloses:
        # Gaps in a scan wind against its outline. They are bridged, and the outline is the rim.
        spans = np.array([loop_area(vertices, _edges(hole)) for hole in holes])
        rule, capped = SHADOWED, (spans @ spans.sum(axis=0) < 0).tolist()
    outlines = [hole for hole, closed in zip(holes, capped, strict=True) if not closed]
    caps = [found for found, closed in zip(caps, capped, strict=True) if closed]

    narrow = SEAM * float(np.linalg.norm(np.ptp(vertices[used], axis=0)))
    is_seam = [
        area <= narrow * np.linalg.norm(np.ptp(vertices[t.ravel()], axis=0)) for t, _, area in caps
    ]
    seams = list(compress(caps, is_seam))
    caps = seams + [found for found, seam in zip(caps, is_seam, strict=True) if not seam]
    cap_triangles = [found for found, _, _ in caps]
    owners = np.concatenate([np.arange(len(triangles)), *(beside for _, beside, _ in caps)])
    closed_up = np.concatenate([welded, *cap_triangles])
    weights = np.concatenate([patches.sign, np.ones(len(owners) - len(triangles), np.int64)])
    if rule in (ENCLOSED, EXCLUDED):
        if kind is Kind.ONE_SIDED:
            inward = part_volumes(vertices, closed_up, part[owners], weights).sum() < 0
            rule = EXCLUDED if inward else ENCLOSED
        whole = missing <= SMALL_HOLES * part_areas
        weights = shell_weights(vertices, closed_up, part[owners], weights, whole)

    twinned = used[same[used] != used]
    return Topology(
        kind=kind,
        rule=rule,
        triangles=np.concatenate([triangles, *cap_triangles]),
        surface=len(triangles) + sum(len(found[0]) for found in seams),
        owners=owners.astype(np.uint32),
        welded=closed_up,
        weights=weights,
        used=used,
        twins=np.stack([twinned, same[twinned]]),
        crack=crack,
        exits=len(part_areas) == 1,
        seeds=_largest_of_each(join(len(vertices), welded)[welded[:, 0]], areas, len(vertices)),
        rim=_rim(outlines) if rule == SHADOWED else _NO_RIM,
    )


def _rim(outlines: list[Hole]) -> Indices:
    edges = [np.column_stack([_edges(hole), hole.triangles]) for hole in outlines]
    return np.unique(np.concatenate([_NO_RIM, *edges]), axis=0).astype(np.uint32)


def _part_areas(part: Ints, areas: Floats) -> Floats:
    return np.bincount(part + 1, areas)[1:].astype(np.float64)


def _weld(
    vertices: Floats, triangles: Indices, used: Indices, areas: Floats, kind: Kind | None
) -> tuple[Indices, float, Patches]:
    """The vertex that stands for each one, the farthest that moves any, and the patches.

    Wider cracks are welded only if that closes the mesh: its faces alone would have no inside.
    """
    exact = np.arange(len(vertices), dtype=np.uint32)
    exact[used] = used[weld(vertices[used])]
    first = exact, 0.0, find_patches(exact[triangles], areas)
    open_edges = first[2].open_edges
    ends = open_edges[open_edges[:, 3] == LONE, 1:3]
    if not len(ends):
        return first
    loose, size = np.unique(ends), float(np.linalg.norm(np.ptp(vertices[used], axis=0)))
    edge = float(np.median(np.linalg.norm(np.diff(vertices[ends], axis=1), axis=2)))
    joined = -1
    for ratio in WELDS[: 1 if kind is Kind.SHEET else None]:
        reach = ratio * size if ratio == WELDS[0] else min(ratio * size, edge / 4)
        near = _close_pairs(vertices[loose], reach)
        if len(near) <= joined:
            continue
        found, joined = first, len(near)
        if joined:
            same = join(len(vertices), loose[near])[exact].astype(np.uint32)
            crack = float(np.linalg.norm(vertices - vertices[same], axis=1).max())
            found = same, max(2 * crack, WELDS[0] * size), find_patches(same[triangles], areas)
        part = group_parts(found[2], len(vertices))
        if _mostly_closed(_outlines(vertices, found[2], part), _part_areas(part, areas)):
            return found
        first = found if ratio == WELDS[0] else first
    return first


def _close_pairs(points: Floats, reach: float) -> Ints:
    """(k, 2): the rows of every two points that are within `reach` of each other."""
    if len(points) <= _FEW_POINTS:
        return np.argwhere(np.triu(np.linalg.norm(points[:, None] - points, axis=2) <= reach, 1))
    from scipy.spatial import KDTree  # Slow to import, and few meshes need it.

    pairs: Ints = KDTree(points).query_pairs(reach, output_type="ndarray")
    return pairs


def _mostly_closed(hole_areas: Floats, part_areas: Floats) -> bool:
    """Whether parts with only small holes make up half of the area. Atlases add open patches."""
    closed = hole_areas <= SMALL_HOLES * part_areas
    return bool(part_areas[closed].sum() >= part_areas[~closed].sum())


def _outlines(vertices: Floats, patches: Patches, part: Ints) -> Floats:
    """For each part, a cheap lower bound on the area of its holes: that of its outline."""
    triangle, start, end, mate = patches.open_edges.T
    spans = np.zeros((part.max() + 1, 3))
    if len(mate):
        origin = vertices[start[0]]
        np.add.at(spans, part[triangle], np.cross(vertices[start] - origin, vertices[end] - origin))
        spans[part[triangle[mate != LONE]]] = 0.0
    areas: Floats = 0.5 * np.linalg.norm(spans, axis=1)
    return areas


def _edges(hole: Hole) -> Indices:
    return np.column_stack([hole.vertices, np.roll(hole.vertices, -1)]).astype(np.uint32)


def loop_area(vertices: Floats, edges: Indices) -> Floats:
    """The area vector of any surface that the closed loops of (k, 2) `edges` bound."""
    ends = vertices[edges] - vertices[edges[0, 0]]
    area: Floats = 0.5 * np.cross(ends[:, 0], ends[:, 1]).sum(axis=0)
    return area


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
