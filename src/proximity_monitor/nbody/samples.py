"""Covers surfaces with small balls, in tiles of neighbours. Nothing is kept between queries.

A sample is the centroid of a triangle, or of a piece of a large one, with the radius that covers
it. So every point of a surface is within some sample's own radius, however thin the surface is.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from proximity_monitor.compute.jit import inline, inner, int64, kernel
from proximity_monitor.distance.batch import Shapes
from proximity_monitor.geometry.patches import Ints
from proximity_monitor.geometry.tree import split_points
from proximity_monitor.geometry.triangles import (
    Triangle,
    centroid,
    farthest_corner,
    halves,
    longest_edge_first,
    moved,
    triangle_at,
)
from proximity_monitor.geometry.vectors import (
    Transform,
    Vec,
    add,
    highest,
    lowest,
    row,
    row_at,
    scale,
    store,
    sub,
    transform_of,
)
from proximity_monitor.nbody.boxes import HIGH, LOW, empty_box, grow_box
from proximity_monitor.results import Floats, Indices

TILE = 32
"""Samples in a tile, and tiles in a block."""
X, Y, Z, RADIUS = range(0, 4 * TILE, TILE)
"""Starts of the runs in a row of `Tiles.balls`."""

_LEAST_SAMPLES = 64
"""A body with fewer triangles may still have this many samples."""
_SPARE = 2
"""Large triangles may multiply a body's samples by this much."""
_MAX_HALVINGS = 64
_RADIUS, _TRIANGLE = 6, 7
"""Columns of a piece's row, after its box."""


class Tiles(NamedTuple):
    """T tiles, body by body, in world axes. A part-filled tile repeats its last sample."""

    balls: NDArray[np.float32]
    """(T, 4 TILE): places and radii. From the middle of the tile's box, float32 is enough."""
    triangles: Indices
    """(T, TILE)"""
    boxes: Floats
    """(T, 6): around the pieces that the samples stand for."""
    blocks: Floats
    """(T / TILE, 6): around each run of tiles."""
    starts: Ints
    """(k + 1,): each slot's first tile."""


@inline
def middle(boxes: Floats, tile: int) -> Vec:
    return scale(add(row_at(boxes, tile, LOW), row_at(boxes, tile, HIGH)), 0.5)


@inline
def ball_at(tiles: Tiles, tile: int, lane: int) -> tuple[Vec, float]:
    balls = tiles.balls
    return (balls[tile, X + lane], balls[tile, Y + lane], balls[tile, Z + lane]), balls[
        tile, RADIUS + lane
    ]


@inline
def _put(
    centres: Floats, pieces: Floats, place: int, t: Triangle, radius: float, triangle: int
) -> None:
    store(centres, place, 0, centroid(t))
    store(pieces, place, LOW, lowest(t[0], lowest(t[1], t[2])))
    store(pieces, place, HIGH, highest(t[0], highest(t[1], t[2])))
    pieces[place, _RADIUS], pieces[place, _TRIANGLE] = radius, triangle


@inner
def _cover(
    vertices: Floats,
    triangles: Indices,
    pose: Transform,
    widest: float,
    centres: Floats,
    pieces: Floats,
    stack: Floats,
) -> int:
    """Write pieces of at most the `widest` radius, and return their count, or -1 if out of room."""
    count = 0
    for index in range(len(triangles)):
        piece, waiting = moved(pose, triangle_at(vertices, triangles, index)), 0
        while True:
            radius = farthest_corner(piece, centroid(piece))
            if radius > widest and waiting < len(stack):
                piece, later = halves(longest_edge_first(piece))
                for corner in range(3):
                    store(stack, waiting, 3 * corner, later[corner])
                waiting += 1
                continue
            if count == len(centres):
                return -1
            _put(centres, pieces, count, piece, radius, index)
            count += 1
            if not waiting:
                break
            waiting -= 1
            piece = (
                row_at(stack, waiting, 0),
                row_at(stack, waiting, 3),
                row_at(stack, waiting, 6),
            )
    return count


@inner
def _sample(
    vertices: Floats,
    triangles: Indices,
    pose: Transform,
    centres: Floats,
    pieces: Floats,
    stack: Floats,
) -> int:
    """One sample for each triangle, and more for those far above the mean, as room allows."""
    count = _cover(vertices, triangles, pose, math.inf, centres, pieces, stack)
    total = largest = 0.0
    for place in range(count):
        total, largest = total + pieces[place, _RADIUS], max(largest, pieces[place, _RADIUS])
    widest = 2.0 * total / max(count, _LEAST_SAMPLES)
    if largest > widest:
        count = _cover(vertices, triangles, pose, widest, centres, pieces, stack)
        while count < 0:
            widest *= 2.0
            count = _cover(vertices, triangles, pose, widest, centres, pieces, stack)
    return count


@inner
def _fill(tiles: Tiles, first: int, centres: Floats, pieces: Floats, order: Indices) -> int:
    """Write a body's sorted samples from tile `first` on, and return the next free tile."""
    tile = first
    for start in range(0, len(order), TILE):
        empty_box(tiles.boxes, tile)
        for place in range(start, min(start + TILE, len(order))):
            grow_box(tiles.boxes, tile, pieces, order[place])
        grow_box(tiles.blocks, tile // TILE, tiles.boxes, tile)
        origin = middle(tiles.boxes, tile)
        for lane in range(TILE):
            place = min(start + lane, len(order) - 1)
            x, y, z = sub(row(centres, order[place]), origin)
            (
                tiles.balls[tile, X + lane],
                tiles.balls[tile, Y + lane],
                tiles.balls[tile, Z + lane],
            ) = x, y, z
            tiles.balls[tile, RADIUS + lane] = pieces[order[place], _RADIUS]
            tiles.triangles[tile, lane] = pieces[order[place], _TRIANGLE]
        tile += 1
    return tile


@kernel
def tile_surfaces(shapes: Shapes, poses: Floats, wanted: Ints) -> Tiles:
    """Sample the first `wanted[slot]` triangles of each body."""
    most = room = 0
    for count in wanted:
        allowed = _SPARE * max(count, _LEAST_SAMPLES) if count else 0
        most, room = max(most, allowed), room + (allowed + TILE - 1) // TILE
    tiles = Tiles(
        np.empty((room, 4 * TILE), np.float32),
        np.empty((room, TILE), np.uint32),
        np.empty((room, 6)),
        np.empty((room // TILE + 1, 6)),
        np.zeros(len(wanted) + 1, np.int64),
    )
    for block in range(len(tiles.blocks)):
        empty_box(tiles.blocks, block)
    centres, pieces, stack = np.empty((most, 3)), np.empty((most, 8)), np.empty((_MAX_HALVINGS, 9))
    made = int64(0)
    for slot in range(len(wanted)):
        if wanted[slot]:
            shape, allowed = shapes[slot], _SPARE * max(wanted[slot], _LEAST_SAMPLES)
            triangles, pose = shape.triangles[: wanted[slot]], transform_of(poses[slot])
            count = _sample(shape.vertices, triangles, pose, centres[:allowed], pieces, stack)
            made = _fill(
                tiles,
                made,
                centres,
                pieces,
                split_points(centres[:count], int64(TILE), int64(0))[1],
            )
        tiles.starts[slot + 1] = made
    return Tiles(
        tiles.balls[:made], tiles.triangles[:made], tiles.boxes, tiles.blocks, tiles.starts
    )
