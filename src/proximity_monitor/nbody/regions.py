"""Groups the triangles that cross, and those behind them, into regions of overlap.

This is the walk of Sud et al., section 3.3. The crossing triangles cut a surface into parts, each
wholly in or out of the other body. A sheet has no inside, and neither has a body for itself, so
there the part that reaches farthest is out, and the others have gone through.
"""

from typing import NamedTuple

import numpy as np

from proximity_monitor.geometry.patches import Ints, join
from proximity_monitor.geometry.points import are_inside
from proximity_monitor.geometry.poses import inverted, placed
from proximity_monitor.geometry.shape import Shape
from proximity_monitor.geometry.topology import NO_INSIDE, SHADOWED
from proximity_monitor.nbody.couple import Couple
from proximity_monitor.nbody.crossings import Crossings, find_crossings
from proximity_monitor.results import Floats

_JUST_BEHIND = 0.05
"""A share of the way from a crossing to a corner of its triangle."""
_NONE = np.empty(0, np.int64)


class Region(NamedTuple):
    """Each pair of fields is for a and for b. Points are in b's frame."""

    triangles: tuple[Ints, Ints]
    """Those that cross, or lie behind a crossing."""
    sunk: tuple[Floats, Floats]
    """The vertices that lie behind."""
    rim: Floats
    """Points where the surfaces cross; none if one is buried."""


class _Side(NamedTuple):
    """One body's part in the overlap."""

    shape: Shape
    to_b: Floats
    parts: Ints
    """By vertex: the lowest vertex of its part if that lies behind, else -1."""


def _has_inside(host: Shape, own: bool) -> bool:
    return host.rule != NO_INSIDE and not own


def _sunk_parts(
    guest: Shape, host: Shape, to_host: Floats, crossing: Ints, rim: Floats, own: bool
) -> Ints:
    """See `_Side.parts`. `rim` is in the host's frame."""
    count, sided = len(guest.vertices), _has_inside(host, own)
    if not len(crossing) and not (sided and host.rule == SHADOWED):
        seeds = placed(to_host, guest.vertices[guest.welded[guest.seeds, 0]])
        if not (sided and are_inside(host, seeds).any()):
            return np.full(count, -1)
    whole = np.delete(guest.welded, crossing, axis=0)
    if sided and host.rule == SHADOWED:  # Its inside also ends where there are no triangles.
        whole = whole[are_inside(host, placed(to_host, guest.vertices))[whole].all(axis=1)]
    parts, behind = join(count, whole), np.zeros(count, bool)
    if sided:
        roots = np.flatnonzero(np.bincount(parts[guest.welded].ravel()))
        behind[roots] = are_inside(host, placed(to_host, guest.vertices[roots]))
    else:
        roots = np.intersect1d(parts[guest.welded[crossing]], parts[whole[:, 0]])
        reach, pieces = np.zeros(count), join(count, guest.welded)[roots]
        away = np.linalg.norm(placed(to_host, guest.vertices) - rim.mean(axis=0), axis=1)
        np.maximum.at(reach, parts, away)
        ranked = np.lexsort((reach[roots], pieces))
        behind[roots[ranked[:-1]]] = pieces[ranked[:-1]] == pieces[ranked[1:]]
    return np.where(behind[parts], parts, -1)


def _links(couple: Couple, crossings: Crossings, sides: list[_Side]) -> Ints:
    """Rows of two things in one region. Crossings come first, then a's vertices, then b's."""
    count = len(crossings.points)
    each = np.arange(count)
    corners = [
        side.shape.welded[crossings.triangles[:, n]].astype(np.int64)
        for n, side in enumerate(sides)
    ]
    # Neighbours along a curve share a vertex on each body.
    keys = (corners[0][:, :, None] << 32 | corners[1][:, None, :]).ravel()
    _, first, same = np.unique(keys, return_index=True, return_inverse=True)
    links, offset = [np.column_stack([each.repeat(9), first[same] // 9])], count
    for side, host, of_side in zip(sides, sides[::-1], corners, strict=True):
        rows, columns = np.nonzero(side.parts[of_side] >= 0)
        vertices = of_side[rows, columns]
        if _has_inside(host.shape, couple.own):  # The vertex may lie behind another crossing.
            toward = placed(side.to_b, side.shape.vertices[vertices]) - crossings.points[rows]
            behind = are_inside(
                host.shape,
                placed(inverted(host.to_b), crossings.points[rows] + _JUST_BEHIND * toward),
            )
            rows, vertices = rows[behind], vertices[behind]
        links.append(np.column_stack([rows, offset + side.parts[vertices]]))
        offset += len(side.parts)
    # A long triangle may enter and leave a body with no vertex inside.
    for column, host in ((0, sides[1]), (1, sides[0])):
        order = crossings.triangles[:, column].argsort(kind="stable")
        shared = np.column_stack([order[:-1], order[1:]])[
            np.diff(crossings.triangles[order, column]) == 0
        ]
        if _has_inside(host.shape, couple.own):
            middles = placed(inverted(host.to_b), crossings.points[shared].mean(axis=1))
            links.append(shared[are_inside(host.shape, middles)])
    return np.concatenate(links)


def _merge_by_boxes(labels: Ints, points: Floats, touch: float) -> Ints:
    """Join the regions whose points' boxes overlap, as the shells of one assembly do."""
    _, compact = np.unique(labels, return_inverse=True)
    count = int(compact.max()) + 1
    low, high = np.full((count, 3), np.inf), np.full((count, 3), -np.inf)
    np.minimum.at(low, compact, points)
    np.maximum.at(high, compact, points)
    near = [
        np.flatnonzero(((low <= high[n] + touch) & (high >= low[n] - touch)).all(axis=1))
        for n in range(count)
    ]
    links = np.column_stack(
        [np.arange(count).repeat([len(row) for row in near]), np.concatenate(near)]
    )
    merged: Ints = join(count, links)[compact]
    return merged


def find_regions(couple: Couple) -> list[Region]:
    a, b, own = couple.a, couple.b, couple.own
    crossings = find_crossings(a, b, couple.a_to_b, own, couple.error)
    if own:
        real = (a.owners[crossings.triangles] == crossings.triangles).all(axis=1)  # Not caps.
        rows, points = crossings.triangles[real], crossings.points[real]
        # Which triangle of a crossing is on which side is not known, so take both ways.
        crossings = Crossings(np.concatenate([rows, rows[:, ::-1]]), np.tile(points, (2, 1)))
    (in_a, in_b), rim, b_to_a = crossings.triangles.T, crossings.points, inverted(couple.a_to_b)
    sides = [
        _Side(a, couple.a_to_b, _sunk_parts(a, b, couple.a_to_b, in_a, rim, own)),
        _Side(b, np.eye(4), _sunk_parts(b, a, b_to_a, in_b, placed(b_to_a, rim), own)),
    ]
    sunk = [np.flatnonzero(side.parts >= 0) for side in sides]
    if not len(rim) + len(sunk[0]) + len(sunk[1]):
        return []
    count = len(rim)
    labels = join(count + len(a.vertices) + len(b.vertices), _links(couple, crossings, sides))
    points = [rim, placed(couple.a_to_b, a.vertices[sunk[0]]), b.vertices[sunk[1]]]
    parts = count + sides[0].parts[sunk[0]], count + len(a.vertices) + sides[1].parts[sunk[1]]
    labels = labels[np.concatenate([np.arange(count), *parts])]
    if not own:
        labels = _merge_by_boxes(labels, np.concatenate(points), couple.error)
    at_rim, *at_sunk = np.split(labels, [count, count + len(sunk[0])])
    behind = [_triangle_labels(*each) for each in zip(sides, sunk, at_sunk, strict=True)]
    regions = []
    for label in np.unique(labels):
        here = at_rim == label
        of_a, of_b = (
            np.union1d(crossed[here], rows[of == label])
            for crossed, (rows, of) in zip((in_a, in_b), behind, strict=True)
        )
        if not own or (here.any() and in_a[here].min() <= in_b[here].min()):
            vertices = points[1][at_sunk[0] == label], points[2][at_sunk[1] == label]
            regions.append(Region((of_a, of_b), vertices, rim[here]))
    return regions


def _triangle_labels(side: _Side, sunk: Ints, labels: Ints) -> tuple[Ints, Ints]:
    """The triangles that lie wholly behind, and the region of each."""
    if not len(sunk):
        return _NONE, _NONE
    by_vertex = np.full(len(side.parts), -1)
    by_vertex[sunk] = labels
    first, second, third = by_vertex[side.shape.welded.T]
    rows = np.flatnonzero((first >= 0) & (first == second) & (first == third))
    return rows, first[rows]
