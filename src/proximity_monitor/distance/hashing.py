"""Finds the closest of the triangles near GJK's empty slab, by spatial hashing.

After Gissler, Frese and Teschner, section 5. In a frame whose z axis crosses the slab, a closer
pair of points is at most sqrt(upper² - lower²) apart sideways. The triangles of a are hashed into
cells of that width, and those of b look up their neighbours, shrinking the cells as they go.
"""

import math
from typing import NamedTuple

import numpy as np

from proximity_monitor.compute.jit import inline, inner, kernel
from proximity_monitor.distance.gjk import HullBounds
from proximity_monitor.distance.search import BOX_TESTS, REHASHES, Witness, nearer_of
from proximity_monitor.geometry.boxes import squared_box_gap
from proximity_monitor.geometry.patches import Ints
from proximity_monitor.geometry.triangles import moved, triangle_at
from proximity_monitor.geometry.vectors import (
    Axes,
    Transform,
    Vec,
    add,
    greater,
    highest,
    least,
    lowest,
    norm,
    rotate,
    row,
    store,
    sub,
    unrotate,
)
from proximity_monitor.results import Floats, Indices

_MAX_CELLS = 16
"""A triangle that covers more cells is not hashed, but is offered to every query."""
_BANDS = 64
_X, _Y, _Z, _HIGH = 0, 1, 2, 3


class Faces(NamedTuple):
    """A body's surface. A kernel that allocates would count references to all of a `Shape`."""

    vertices: Floats
    triangles: Indices


class Layer(NamedTuple):
    """The k triangles of one body that come near the slab, roughly the nearest first."""

    triangles: Indices
    boxes: Floats
    """(k, 6): low and high corners in the slab's frame."""
    mean_edge: float


class Table(NamedTuple):
    """Rows of a `Layer`, by hashed cell. The last bucket has the triangles too large to hash."""

    cell: float
    starts: Ints
    entries: Ints


@inline
def corner_depths(faces: Faces, depths: Floats, index: int) -> Vec:
    p, q, r = row(faces.triangles, index)
    return depths[p], depths[q], depths[r]


@kernel
def layer_of(
    faces: Faces, to_b: Transform, axes: Axes, depths: Floats, near: Indices, depth: float
) -> Layer:
    """Sort the triangles that are `near` into bands of depth, and put boxes around them."""
    turn = (unrotate(to_b[0], axes[0]), unrotate(to_b[0], axes[1]), unrotate(to_b[0], axes[2]))
    shift = rotate(axes, to_b[1])
    bands, starts = np.empty(len(near), np.int64), np.zeros(_BANDS + 2, np.int64)
    for found in range(len(near)):
        below = least(corner_depths(faces, depths, near[found]))
        bands[found] = int(_BANDS * below / depth) if below > 0.0 else 0
        starts[bands[found] + 1] += 1
    for band in range(_BANDS):
        starts[band + 1] += starts[band]

    kept, boxes, edges = np.empty(len(near), np.uint32), np.empty((len(near), 6)), 0.0
    for found in range(len(near)):
        place = starts[bands[found]]
        starts[bands[found]] += 1
        t = triangle_at(faces.vertices, faces.triangles, near[found])
        u, v, w = rotate(turn, t[0]), rotate(turn, t[1]), rotate(turn, t[2])
        kept[place] = near[found]
        store(boxes, place, 0, add(lowest(u, lowest(v, w)), shift))
        store(boxes, place, _HIGH, add(highest(u, highest(v, w)), shift))
        edges += norm(sub(u, v)) + norm(sub(v, w)) + norm(sub(w, u))
    return Layer(kept, boxes, edges / (3 * len(near)))


@inline
def _cells(boxes: Floats, item: int, padding: float, cell: float) -> tuple[int, int, int, int]:
    """The first and last column, then row, of the cells that a padded box covers."""
    return (
        math.floor((boxes[item, _X] - padding) / cell),
        math.floor((boxes[item, _HIGH + _X] + padding) / cell),
        math.floor((boxes[item, _Y] - padding) / cell),
        math.floor((boxes[item, _HIGH + _Y] + padding) / cell),
    )


@inline
def _cell_count(cells: tuple[int, int, int, int]) -> float:
    return (cells[1] - cells[0] + 1.0) * (cells[3] - cells[2] + 1.0)


@inline
def _bucket(x: int, y: int, buckets: int) -> int:
    return ((x * 73856093) ^ (y * 19349663)) & (buckets - 1)


@kernel
def _hash(boxes: Floats, lowest_top: float, cell: float) -> Table:
    """Hash the boxes that reach up to `lowest_top`: count each bucket, then fill it."""
    buckets = 16
    while buckets < len(boxes):
        buckets *= 2
    starts, entries = np.zeros(buckets + 3, np.int64), np.empty(0, np.int64)
    for filling in range(2):
        for item in range(len(boxes)):
            if boxes[item, _HIGH + _Z] < lowest_top:
                continue
            cells = _cells(boxes, item, 0.0, cell)
            large = _cell_count(cells) > _MAX_CELLS
            for x in range(cells[0], (cells[0] if large else cells[1]) + 1):
                for y in range(cells[2], (cells[2] if large else cells[3]) + 1):
                    bucket = buckets if large else _bucket(x, y, buckets)
                    if filling:
                        entries[starts[bucket + 1]] = item
                    starts[bucket + 2 - filling] += 1
        if not filling:
            for bucket in range(buckets + 2):
                starts[bucket + 1] += starts[bucket]
            entries = np.empty(starts[-1], np.int64)
    return Table(cell, starts, entries)


@inner
def _neighbours(
    table: Table, boxes: Floats, query: int, reach: float, seen: Ints, out: Ints
) -> int:
    """List in `out` each hashed triangle that may be within `reach` sideways, once."""
    buckets, count = len(table.starts) - 3, 0
    cells = _cells(boxes, query, reach, table.cell)
    wide = _cell_count(cells) > buckets
    columns = cells[1] - cells[0] + 1
    for visit in range(-1, 0 if wide else int(_cell_count(cells))):
        first, last = (0 if wide else buckets), buckets
        if visit >= 0:
            first = last = _bucket(cells[0] + visit % columns, cells[2] + visit // columns, buckets)
        for entry in range(table.starts[first], table.starts[last + 1]):
            item = table.entries[entry]
            if seen[item] != query:
                seen[item], out[count] = query, item
                count += 1
    return count


@inline
def _sideways(upper: float, lower: float) -> float:
    return math.sqrt(greater((upper - lower) * (upper + lower), 0.0))


@kernel
def by_cells(
    a: Faces,
    b: Faces,
    a_to_b: Transform,
    near_a: Layer,
    near_b: Layer,
    hulls: HullBounds,
    best: Witness,
    rounding: float,
    budget: float,
    counts: Ints,
) -> tuple[Witness, bool]:
    """Improve on `best`. The flag is False if it gave up after `budget` box tests."""
    lower = hulls.lower - rounding
    top, bottom = -math.inf, math.inf
    for item in range(len(near_a.boxes)):
        top = max(top, near_a.boxes[item, _HIGH + _Z])
    for item in range(len(near_b.boxes)):
        bottom = min(bottom, near_b.boxes[item, _Z])
    # Cells narrower than a triangle only multiply the entries (the paper's section 5.1).
    finest = max(near_a.mean_edge, 1e3 * rounding, 1e-150)
    upper = min(hulls.upper, best.distance) + rounding
    table = _hash(near_a.boxes, bottom - upper, max(_sideways(upper, lower), finest))
    seen, listed = np.full(len(near_a.boxes), -1), np.empty(len(near_a.boxes), np.int64)
    tests = 0
    for query in range(len(near_b.boxes)):
        upper = min(upper, best.distance + rounding)
        height = near_b.boxes[query, _Z] - top - rounding
        if height > upper:
            continue
        if max(_sideways(upper, lower), finest) < 0.5 * table.cell:
            table = _hash(near_a.boxes, bottom - upper, max(_sideways(upper, lower), finest))
            counts[REHASHES] += 1
        reach = _sideways(upper, max(height, lower)) + rounding
        count = _neighbours(table, near_b.boxes, query, reach, seen, listed)
        index_b = near_b.triangles[query]
        on_b = triangle_at(b.vertices, b.triangles, index_b)
        for place in range(count):
            item = listed[place]
            if squared_box_gap(near_a.boxes, item, near_b.boxes, query) > upper * upper:
                continue
            on_a = moved(a_to_b, triangle_at(a.vertices, a.triangles, near_a.triangles[item]))
            best = nearer_of(best, on_a, on_b, near_a.triangles[item], index_b, counts)
            upper = min(upper, best.distance + rounding)
        tests += count
        if tests > budget:
            break
    counts[BOX_TESTS] += tests
    return best, tests <= budget
