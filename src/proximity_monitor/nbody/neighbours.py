"""Reads the potentially neighbouring sets off the diagram (Sud et al., section 5.2.1).

The sample with the least gap and its governor give an upper bound on a job's distance. A sample
whose gap, less its radius, exceeds that is culled. The sites within the bound of any that is left
are the neighbours: first the bodies, and in each the triangles.
"""

import math

import numpy as np

from proximity_monitor.compute.jit import float32, inner, int64, kernel
from proximity_monitor.distance.batch import Bodies, Pairs, Query, Shapes
from proximity_monitor.distance.culled import (
    END_B,
    FIRST_A,
    FIRST_B,
    SPAN_COLUMNS,
    START_A,
    START_B,
    Neighbours,
)
from proximity_monitor.geometry.patches import Ints
from proximity_monitor.geometry.triangles import closest_on_triangles, moved, triangle_at
from proximity_monitor.geometry.vectors import row, squared_distance, sub, transform_of
from proximity_monitor.nbody.bands import Jobs
from proximity_monitor.nbody.diagram import Bands, Diagram, rounding
from proximity_monitor.nbody.lists import with_room
from proximity_monitor.nbody.samples import RADIUS, TILE, Tiles, ball_at
from proximity_monitor.results import Indices


@inner
def _closest_sample(
    tiles: Tiles, bands: Bands, diagram: Diagram, first: int, end: int
) -> tuple[int, int, int]:
    """In these rows: the triangle of the sample with the least gap, its governor's, the entry."""
    least, chosen, chosen_lane = math.inf, first, 0
    for band in range(first, end):
        for lane in range(TILE):
            if diagram.gaps[band, lane] < least:
                least, chosen, chosen_lane = diagram.gaps[band, lane], band, lane
    governor = int64(diagram.governors[chosen, chosen_lane])
    entry = bands.starts[chosen] + governor // TILE
    own = tiles.triangles[bands.tiles[chosen], chosen_lane]
    return int64(own), int64(tiles.triangles[bands.sites[entry], governor % TILE]), entry


@inner
def balls_within(tiles: Tiles, bands: Bands, band: int, lane: int, entry: int, reach: float) -> int:
    """A bit for each ball of the entry that is within `reach` of one sample's ball."""
    place, radius = ball_at(tiles, bands.tiles[band], lane)
    place, span, site = (
        sub(place, row(bands.offsets, entry)),
        float32(reach + radius),
        bands.sites[entry],
    )
    bits = np.uint32(0)
    for ball in range(TILE):
        centre, other = ball_at(tiles, site, ball)
        near = squared_distance(place, centre) <= (span + other) * (span + other)
        bits = np.uint32(bits | np.uint32(near) << np.uint32(ball))
    return int64(bits)


@inner
def _mark(tiles: Tiles, bands: Bands, diagram: Diagram, jobs: Jobs, band: int, marks: Ints) -> None:
    """Set a bit in `marks` (E, 2) for each of the row's samples, and of the sites, that is left."""
    tile = bands.tiles[band]
    for entry in range(bands.starts[band], bands.starts[band + 1]):
        reach = jobs.reach[jobs.pairs[entry]]
        reach += rounding(tiles, tile, bands.sites[entry], reach)
        marks[entry, 0] = marks[entry, 1] = 0
        for lane in range(TILE):
            if not diagram.gaps[band, lane] - tiles.balls[tile, RADIUS + lane] > reach:
                near = balls_within(tiles, bands, band, lane, entry, reach)
                marks[entry, 0] |= (near != 0) << lane
                marks[entry, 1] |= near


@inner
def _gather(
    tiles: Tiles, tile: int, bits: int, stamp: int, stamps: Ints, out: Indices, count: int
) -> int:
    """Append the triangles of the marked samples, each once for a `stamp`."""
    for lane in range(TILE if bits else 0):
        triangle = tiles.triangles[tile, lane]
        if bits >> lane & 1 and stamps[triangle] != stamp:
            stamps[triangle], out[count] = stamp, triangle
            count += 1
    return count


@kernel
def read_neighbours(
    shapes: Shapes,
    bodies: Bodies,
    pairs: Pairs,
    query: Query,
    tiles: Tiles,
    bands: Bands,
    jobs: Jobs,
    diagram: Diagram,
    largest: int,
) -> Neighbours:
    """`largest` is the most triangles that a body has. Lowers the query's `nearest`."""
    reach, spans = jobs.reach, np.full((len(jobs.reach), SPAN_COLUMNS), -1)
    marks, stamps = np.empty((len(bands.sites), 2), np.int64), np.full(largest, -1)
    listed, count = np.empty(0, np.uint32), int64(0)
    for job in range(len(jobs.starts) - 1):
        first, end, upper = jobs.rows[job], jobs.rows[job + 1], math.inf
        if first < end:
            own, other, entry = _closest_sample(tiles, bands, diagram, first, end)
            pair = jobs.pairs[entry]
            slot_a, slot_b, seeker = row(pairs.bodies, pair)
            a, b = shapes[slot_a], shapes[slot_b]
            on_a = moved(
                transform_of(bodies.poses[slot_a]), triangle_at(a.vertices, a.triangles, own)
            )
            on_b = moved(
                transform_of(bodies.poses[slot_b]), triangle_at(b.vertices, b.triangles, other)
            )
            upper = closest_on_triangles(on_a, on_b)[0] + jobs.slack[pair]
            query.nearest[seeker] = min(query.nearest[seeker], upper)
            spans[pair, FIRST_A], spans[pair, FIRST_B] = own, other
        for pair in range(jobs.starts[job], jobs.starts[job + 1]):
            reach[pair] = min(reach[pair], upper + max(jobs.slack[pair], 0.0))
        for band in range(first, end):
            _mark(tiles, bands, diagram, jobs, band, marks)
        for pair in range(jobs.starts[job], jobs.starts[job + 1]):
            if reach[pair] < 0.0:
                continue
            listed, spans[pair, START_A] = with_room(listed, count + 2 * largest), count
            for side in range(2):
                for band in range(first, end):
                    for entry in range(bands.starts[band], bands.starts[band + 1]):
                        if jobs.pairs[entry] == pair:
                            tile = bands.sites[entry] if side else bands.tiles[band]
                            count = _gather(
                                tiles,
                                tile,
                                marks[entry, side],
                                2 * pair + side,
                                stamps,
                                listed,
                                count,
                            )
                spans[pair, END_B if side else START_B] = count
    return Neighbours(reach, spans, listed[:count])
