"""Limits the diagram to a band around each body (Sud et al., section 5.2).

A job is a run of pairs that share their first body: its samples seek their nearest site among the
second bodies. `Scene.nearest` has a job for each body, and `Scene.distances` one for each pair.
"""

import math
from typing import NamedTuple

import numpy as np

from proximity_monitor.compute.jit import inline, inner, int64, kernel
from proximity_monitor.distance.batch import Bodies, Pairs, Query, Shapes, limit_of, still_holds
from proximity_monitor.geometry.boxes import squared_box_gap
from proximity_monitor.geometry.patches import Ints
from proximity_monitor.geometry.shape import REACH, SIZE
from proximity_monitor.geometry.tolerances import ROUNDING, SLIVER_ERROR
from proximity_monitor.geometry.vectors import (
    Vec,
    add,
    norm,
    row,
    squared_distance,
    store,
    sub,
    transform_of,
)
from proximity_monitor.nbody.diagram import Bands, rounding
from proximity_monitor.nbody.lists import with_room
from proximity_monitor.nbody.samples import TILE, Tiles, ball_at, middle
from proximity_monitor.results import Floats

ENTRIES_PER_TILE = 256
"""A job that needs more is left to the exact stage, as large parallel sheets far apart are."""


class Jobs(NamedTuple):
    starts: Ints
    """(J + 1,): each job's first pair."""
    rows: Ints
    """(J + 1,): its first row of `Bands`."""
    pairs: Ints
    """(E,): the pair of each entry."""
    reach: Floats
    """(p,): the width of each pair's band, or -1 for a pair that is left out."""
    slack: Floats
    """(p,): more than the error of any exact distance of the pair."""


@kernel
def triangles_wanted(
    shapes: Shapes, bodies: Bodies, pairs: Pairs, query: Query
) -> tuple[Ints, Floats]:
    """By slot, the triangles to sample. By pair, the slack, or -1 where the answer is known."""
    wanted, errors = np.zeros(len(query.nearest), np.int64), np.empty(len(query.nearest))
    slack = np.full(len(pairs.bodies), -1.0)
    for pair in range(len(slack)):
        if still_holds(pairs, pair, bodies, limit_of(query, pairs, pair)):
            continue
        slack[pair] = 0.0
        for side in range(2):
            slot = pairs.bodies[pair, side]
            if not wanted[slot]:
                shape, shift = shapes[slot], norm(transform_of(bodies.poses[slot])[1])
                wanted[slot] = len(shape.triangles)
                errors[slot] = (
                    4.0 * ROUNDING * (shape.state[REACH] + shift) + SLIVER_ERROR * shape.state[SIZE]
                )
            slack[pair] += 2.0 * errors[slot]
    return wanted, slack


@inner
def _near_sample(tiles: Tiles, slot: int, point: Vec) -> tuple[Vec, int]:
    """A sample of the body that is about the nearest to `point`, and its tile."""
    best, chosen = math.inf, tiles.starts[slot]
    for tile in range(tiles.starts[slot], tiles.starts[slot + 1]):
        squared = squared_distance(middle(tiles.boxes, tile), point)
        if squared < best:
            best, chosen = squared, tile
    origin = middle(tiles.boxes, chosen)
    best, lane, point = math.inf, 0, sub(point, origin)
    for ball in range(TILE):
        squared = squared_distance(ball_at(tiles, chosen, ball)[0], point)
        if squared < best:
            best, lane = squared, ball
    return add(origin, ball_at(tiles, chosen, lane)[0]), chosen


@inner
def _upper_bound(tiles: Tiles, slot_a: int, slot_b: int) -> float:
    """The distance between two samples, found by hopping from each body to the other."""
    on_a, tile_a = _near_sample(tiles, slot_a, middle(tiles.boxes, tiles.starts[slot_b]))
    on_b, tile_b = _near_sample(tiles, slot_b, on_a)
    on_a, tile_a = _near_sample(tiles, slot_a, on_b)
    on_b, tile_b = _near_sample(tiles, slot_b, on_a)
    distance = norm(sub(on_a, on_b))
    return distance + rounding(tiles, tile_a, tile_b, distance)


@inner
def _widths(tiles: Tiles, pairs: Pairs, query: Query, slack: Floats, reach: Floats) -> None:
    """Fill `reach`, and lower the query's `nearest` to what the samples show."""
    for pair in range(len(reach)):
        slot_a, slot_b, seeker = row(pairs.bodies, pair)
        reach[pair] = -1.0
        if slack[pair] >= 0.0 and query.floors[pair] <= max(limit_of(query, pairs, pair), 0.0):
            reach[pair] = _upper_bound(tiles, slot_a, slot_b) + slack[pair]
            query.nearest[seeker] = min(query.nearest[seeker], reach[pair])
    for pair in range(len(reach)):
        limit = max(limit_of(query, pairs, pair), 0.0)
        if reach[pair] >= 0.0:
            reach[pair] = (
                min(reach[pair], limit) + slack[pair] if query.floors[pair] <= limit else -1.0
            )


@inline
def list_sites(tiles: Tiles, tile: int, slot: int, reach: float, sites: Ints, count: int) -> int:
    """Append the body's tiles that are within `reach` of `tile`, and return the new count."""
    first, end = tiles.starts[slot], tiles.starts[slot + 1]
    for block in range(first // TILE, (end - 1) // TILE + 1):
        if squared_box_gap(tiles.boxes, tile, tiles.blocks, block) <= reach * reach:
            for site in range(max(first, block * TILE), min(end, (block + 1) * TILE)):
                sites[count] = site
                count += squared_box_gap(tiles.boxes, tile, tiles.boxes, site) <= reach * reach
    return count


@kernel
def with_offsets(tiles: Tiles, sampled: Ints, starts: Ints, sites: Ints) -> Bands:
    offsets = np.empty((len(sites), 3), np.float32)
    for band in range(len(sampled)):
        origin = middle(tiles.boxes, sampled[band])
        for entry in range(starts[band], starts[band + 1]):
            store(offsets, entry, 0, sub(middle(tiles.boxes, sites[entry]), origin))
    return Bands(sampled, starts, sites, offsets)


@kernel
def lay_bands(
    tiles: Tiles, pairs: Pairs, query: Query, job_starts: Ints, slack: Floats
) -> tuple[Bands, Jobs]:
    reach = np.empty(len(slack))
    _widths(tiles, pairs, query, slack, reach)
    sampled, starts = np.empty(0, np.int64), np.zeros(1, np.int64)
    sites, owners = np.empty(0, np.int64), np.empty(0, np.int64)
    job_rows, live = np.zeros(len(job_starts), np.int64), np.empty(len(reach), np.int64)
    rows = entries = int64(0)
    for job in range(len(job_starts) - 1):
        lives = room = 0
        for pair in range(job_starts[job], job_starts[job + 1]):
            if reach[pair] >= 0.0:
                site = pairs.bodies[pair, 1]
                live[lives], lives, room = (
                    pair,
                    lives + 1,
                    room + tiles.starts[site + 1] - tiles.starts[site],
                )
        slot = pairs.bodies[live[0], 0] if lives else 0
        first, end = tiles.starts[slot], tiles.starts[slot + 1 if lives else slot]
        sampled, starts = (
            with_room(sampled, rows + end - first),
            with_room(starts, rows + end - first + 1),
        )
        budget = entries + ENTRIES_PER_TILE * (room + end - first)
        for tile in range(first, end):
            if entries + room >= len(sites):
                sites, owners = (
                    with_room(sites, entries + room + 1),
                    with_room(owners, entries + room + 1),
                )
            for place in range(lives):
                pair, before = live[place], entries
                entries = list_sites(
                    tiles, tile, pairs.bodies[pair, 1], reach[pair], sites, entries
                )
                for entry in range(before, entries):
                    owners[entry] = pair
            if entries > budget:
                rows, entries = job_rows[job], starts[job_rows[job]]
                for place in range(lives):
                    reach[live[place]] = -1.0
                break
            if entries > starts[rows]:
                sampled[rows], starts[rows + 1] = tile, entries
                rows += 1
        job_rows[job + 1] = rows
    bands = with_offsets(tiles, sampled[:rows], starts[: rows + 1], sites[:entries])
    return bands, Jobs(job_starts, job_rows, owners[:entries], reach, slack)
