"""The contacts between triangles that share a vertex, which no bounding volume can cull.

Govindaraju et al. give two such triangles one edge-edge test. They have five, and four of a vertex
and a face, and all are made here unless the whole fan around the vertex is proven clear.

The proof looks at a closed fan along one direction. If each triangle keeps facing the viewer, and
they go round once, each keeps a wedge of the picture to itself. Features that share no vertex are
then at least the least altitude of any triangle apart, in the picture and so also in space.
"""

import numpy as np

from proximity_monitor.ccd.fans import Fans, Rims
from proximity_monitor.ccd.features import (
    BOX_PAIRS,
    COLUMNS,
    MOST_RECORDS,
    Mover,
    Search,
    is_over,
    try_triangles,
)
from proximity_monitor.ccd.lane_vectors import (
    ERROR,
    EVERY_LANE,
    FLOOR,
    Vectors,
    crosses,
    directions,
    dots,
    read_vectors,
)
from proximity_monitor.compute.jit import inline, inner, int64, kernel, uint64
from proximity_monitor.compute.lanes import (
    LANES,
    Floats32,
    Lanes,
    first_lane,
    if_positive,
    larger,
    load,
    root,
    smaller,
    spread,
)
from proximity_monitor.geometry.vectors import row
from proximity_monitor.nbody.lists import with_room
from proximity_monitor.results import Floats, Indices

_Flat = tuple[Lanes, Lanes]

_SPOKE = 6 * LANES
"""Numbers for one spoke of each lane's fan: from its centre to its rim, at the start and the end.
They follow a row that has each fan's count of triangles."""


@inline
def _gather(mover: Mover, fans: Fans, rims: Rims, first: int, last: int, spokes: Floats32) -> int:
    """Those of the closed fans `first:last`, each with its first again. Returns the most in one."""
    most = 0
    for lane in range(LANES):
        centre = uint64(min(first + lane, last - 1))
        begin, end = int64(fans.starts[centre]), int64(fans.starts[centre + uint64(1)])
        count = end - begin if rims.closed[centre] else 0
        spokes[lane], most = count, max(most, count)
        here, later = row(mover.start, centre), row(mover.end, centre)
        for place in range(count):
            tip, at = rims.vertices[uint64(begin + place)], LANES + place * _SPOKE + lane
            for axis in range(3):
                spokes[uint64(at + axis * LANES)] = mover.start[tip, axis] - here[axis]
                spokes[uint64(at + (3 + axis) * LANES)] = mover.end[tip, axis] - later[axis]
        for at in range(LANES + lane, LANES + _SPOKE, LANES):
            spokes[uint64(at + count * _SPOKE)] = spokes[uint64(at)]
    return most


@inline
def _spoke(spokes: Floats32, place: int, time: Lanes) -> Vectors:
    at, every = LANES + place * _SPOKE, int64(EVERY_LANE)
    (x, y, z), end = read_vectors(spokes, at, every), read_vectors(spokes, at + 3 * LANES, every)
    return x + (end[0] - x) * time, y + (end[1] - y) * time, z + (end[2] - z) * time


@inline
def _view(spokes: Floats32, most: int, time: Lanes) -> tuple[Vectors, Vectors]:
    """The axes of the picture in which each fan has its greatest area at `time`."""
    x = y = z = spread(0.0)
    for place in range(most):
        used = load(spokes, 0) - spread(place)
        u, v, w = crosses(_spoke(spokes, place, time), _spoke(spokes, place + 1, time))
        x, y, z = (
            if_positive(used, x + u, x),
            if_positive(used, y + v, y),
            if_positive(used, z + w, z),
        )
    normal = directions((x, y, z))
    across = directions(crosses(_spoke(spokes, int64(0), time), normal))
    return across, crosses(normal, across)


@inline
def _seen(
    spokes: Floats32, place: int, view: tuple[Vectors, Vectors], limit: Lanes
) -> tuple[_Flat, _Flat, Lanes]:
    """A spoke in the picture at the start and at `limit`, and its greatest squared length."""
    at, every = LANES + place * _SPOKE, int64(EVERY_LANE)
    start, end = read_vectors(spokes, at, every), read_vectors(spokes, at + 3 * LANES, every)
    x, y = dots(start, view[0]), dots(start, view[1])
    later = x + (dots(end, view[0]) - x) * limit, y + (dots(end, view[1]) - y) * limit
    return (x, y), later, larger(dots(start, start), dots(end, end))


@inline
def _turn(a: _Flat, b: _Flat) -> Lanes:
    return a[0] * b[1] - a[1] * b[0]


@inner
def _proven_clear(spokes: Floats32, most: int, separation: float, until: float) -> int:
    """The set of fans that keep more than `separation` from themselves up to the time `until`."""
    view, limit = _view(spokes, most, spread(0.5 * until)), spread(until)
    last, later_last, longest = _seen(spokes, int64(0), view, limit)
    area, rounds = spread(np.inf), spread(0.0)
    for place in range(most):
        used = load(spokes, 0) - spread(place)
        spoke, later, length = _seen(spokes, place + 1, view, limit)
        # Twice a triangle's area is a quadratic in time, with these Bernstein coefficients.
        middle = spread(0.5) * (_turn(last, later) + _turn(later_last, spoke))
        least = smaller(middle, smaller(_turn(last, spoke), _turn(later_last, later)))
        area = if_positive(used, smaller(area, least), area)
        longest = if_positive(used, larger(longest, length), longest)
        crossed = if_positive(last[1], rounds, if_positive(spoke[1], rounds + spread(1.0), rounds))
        rounds, last, later_last = if_positive(used, crossed, rounds), spoke, later
    side = spread(2.0) * root(longest + spread(FLOOR))
    wide = area > side * (spread(separation) + spread(ERROR) * side) + spread(FLOOR)
    return wide & (rounds > spread(0.5)) & (spread(1.5) > rounds)


@inline
def _lowest_shared(triangles: Indices, first: int, second: int) -> int:
    lowest, (a, b, c) = int64(1) << 32, row(triangles, second)
    for vertex in row(triangles, first):
        if (vertex == a) | (vertex == b) | (vertex == c):
            lowest = min(lowest, int64(vertex))
    return lowest


@inner
def _with_later(
    mover: Mover, fans: Fans, vertex: int, place: int, search: Search, out: Floats, size: int
) -> int:
    """Test the triangle at `place` of a vertex's fan against those after it."""
    first = int64(fans.members[place])
    for second in fans.members[place + 1 : fans.starts[vertex + 1]]:
        search.counts[BOX_PAIRS] += 1
        if _lowest_shared(mover.triangles, first, int64(second)) == vertex:
            size = try_triangles(mover, mover, first, int64(second), search, out, size)
    return size


@kernel
def try_adjacent(
    mover: Mover, fans: Fans, rims: Rims, begin: int, end: int, search: Search
) -> Floats:
    """The records of the contacts of triangles whose lowest shared vertex is in `begin:end`."""
    widest = 0
    for vertex in range(begin, end):
        widest = max(widest, int64(fans.starts[vertex + 1]) - fans.starts[vertex])
    spokes = np.zeros(LANES + (widest + 1) * _SPOKE, np.float32)
    out, size = np.empty(0), int64(0)
    for batch in range(begin, end, LANES):
        most = _gather(mover, fans, rims, batch, end, spokes)
        doubtful = (1 << min(LANES, end - batch)) - 1
        doubtful &= ~_proven_clear(spokes, most, search.separation, search.limit[0])
        while doubtful:
            vertex, doubtful = batch + first_lane(doubtful), doubtful & doubtful - 1
            stop = int64(fans.starts[vertex + 1])
            for place in range(int64(fans.starts[vertex]), stop):
                if is_over(search, size):
                    return out[:size]
                if size + COLUMNS * MOST_RECORDS * (stop - place) > len(out):
                    out = with_room(out, size + COLUMNS * MOST_RECORDS * (stop - place))
                size = _with_later(mover, fans, vertex, place, search, out, size)
    return out[:size]
