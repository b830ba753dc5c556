"""Computes the exact signed distance at every node of a brick.

The tree yields the triangles that can be nearest to some node. Those are narrowed down again for
each block of 3³ nodes, and the rest are tested against the block's nodes, in vector instructions.
"""

import math

import numpy as np
from numpy.typing import NDArray

from proximity_monitor.compute.jit import float32, inline, inner, int64, kernel
from proximity_monitor.field.flats import flat_at, offset_from
from proximity_monitor.field.grid import BRICK, SIDE, Floats32
from proximity_monitor.geometry.boxes import Box
from proximity_monitor.geometry.points import Stack, is_inside, nearest_point, to_openings
from proximity_monitor.geometry.shape import CRACK, SIZE, Shape, has_openings
from proximity_monitor.geometry.tolerances import FLOAT32_ROUNDING
from proximity_monitor.geometry.tree import CHILD, END, MAX_STACK, START, box_at
from proximity_monitor.geometry.vectors import (
    Axes,
    Transform,
    Vec,
    absolute,
    add,
    dot,
    greater,
    lesser,
    norm,
    rotate,
    row,
    scale,
    step,
    sub,
    transform_of,
    unit,
    unrotate,
)
from proximity_monitor.results import Floats, Indices

_HALF = BRICK / 2
BRICK_RADIUS = _HALF * math.sqrt(3)
"""In cells."""

_BLOCKS, _LANES = 27, 32
"""A brick is 27 blocks of 27 nodes. Loops over either are padded, so as to have no scalar tail."""
_X, _Y, _Z, _AWAY_X, _AWAY_Y, _AWAY_Z, _CLEAR, _SPARE, _SQUARED = range(0, 9 * _LANES, _LANES)
"""Starts of the runs in one work array, whose fixed offsets let the compiler see no overlap.

By lane: its place (-1, 0 or 1 on each axis); from the surface to its block's centre, the direction
and the distance; by how much a triangle is out of the block's running; and the nodes, by block.
"""


@inline
def _lane(work: Floats32, start: int, lane: int) -> Vec:
    return (work[start + lane], work[start + _LANES + lane], work[start + 2 * _LANES + lane])


@inline
def _spare(away: Vec, nearest_way: Vec, clear: float, half: float) -> float:
    """Positive if a convex shape is farther than the centre's nearest point from all of a cube.

    `away` runs from the shape to the centre, the unit `nearest_way` from that point, `clear` off.
    The shape's distance lies above its tangent plane, and the point's at most `bend` above its own.
    """
    distance, tiny = norm(away), float32(1e-20)
    bend = float32(1.5) * half * half / (clear + tiny)
    tilt = absolute(sub(scale(away, float32(1.0) / (distance + tiny)), nearest_way))
    diagonal = float32(2 * math.sqrt(3)) * half
    return distance - clear - lesser(diagonal, half * (tilt[0] + tilt[1] + tilt[2]) + bend)


@inline
def _away_from(box: Box, point: Vec) -> Vec:
    x, y, z = rotate(box.axes, sub(point, box.centre))
    beyond = (
        x - lesser(greater(x, -box.half[0]), box.half[0]),
        y - lesser(greater(y, -box.half[1]), box.half[1]),
        z - lesser(greater(z, -box.half[2]), box.half[2]),
    )
    return unrotate(box.axes, beyond)


@inner
def _candidates(
    shape: Shape, centre: Vec, axes: Axes, cell: float, stack: Stack, out: Indices
) -> int:
    """List the triangles that can be nearest to a node of the brick around `centre`."""
    tree, count = shape.tree, 0
    clear, nearest, _ = nearest_point(shape, centre, int64(0), stack)
    way = rotate(axes, unit(sub(centre, nearest)))
    stack[0], waiting = 0, 1
    while waiting:
        waiting -= 1
        node = stack[waiting]
        away = rotate(axes, _away_from(box_at(tree, node), centre))
        if _spare(away, way, clear, _HALF * cell) > 0.0:
            continue
        child = tree.nodes[node, CHILD]
        if child:
            stack[waiting], stack[waiting + 1] = child, child + 1
            waiting += 2
            continue
        for place in range(tree.nodes[node, START], tree.nodes[node, END]):
            out[count] = tree.order[place]
            count += 1
    return count


@inner
def _nearest_to_blocks(flats: Floats32, candidates: Indices, middle: Vec, work: Floats32) -> None:
    for lane in range(_LANES):
        work[_CLEAR + lane] = np.inf
    for index in candidates:
        flat = flat_at(flats, index)
        for lane in range(_LANES):
            offset = offset_from(flat, step(middle, _lane(work, _X, lane), float32(3.0)))
            away, held = unrotate(flat.axes, offset), _lane(work, _AWAY_X, lane)
            nearer = dot(offset, offset) < work[_CLEAR + lane]
            work[_CLEAR + lane] = lesser(dot(offset, offset), work[_CLEAR + lane])
            for axis in range(3):
                work[_AWAY_X + axis * _LANES + lane] = away[axis] if nearer else held[axis]
    for lane in range(_LANES):
        work[_CLEAR + lane] = math.sqrt(work[_CLEAR + lane])
        for axis in range(3):
            work[_AWAY_X + axis * _LANES + lane] /= work[_CLEAR + lane] + 1e-20


@inner
def _nearest_to_nodes(flats: Floats32, candidates: Indices, middle: Vec, work: Floats32) -> None:
    for node in range(_BLOCKS * _LANES):
        work[_SQUARED + node] = np.inf
    for index in candidates:
        flat = flat_at(flats, index)
        for lane in range(_LANES):
            offset = offset_from(flat, step(middle, _lane(work, _X, lane), float32(3.0)))
            away, way = unrotate(flat.axes, offset), _lane(work, _AWAY_X, lane)
            work[_SPARE + lane] = _spare(away, way, work[_CLEAR + lane], float32(1.0))
        for block in range(_BLOCKS):
            if work[_SPARE + block] > 0.0:
                continue
            centre = step(middle, _lane(work, _X, block), float32(3.0))
            for lane in range(_LANES):
                offset = offset_from(flat, add(centre, _lane(work, _X, lane)))
                node = _SQUARED + block * _LANES + lane
                work[node] = lesser(work[node], dot(offset, offset))


@inline
def _centre_of(brick: Vec, corner: Transform, cell: float) -> Vec:
    middle = add(scale(brick, BRICK * cell), (_HALF * cell, _HALF * cell, _HALF * cell))
    return add(corner[1], unrotate(corner[0], middle))


@inner
def _store_signed(
    shape: Shape, corner: Transform, cell: float, work: Floats32, stack: Stack, out: Floats32
) -> None:
    """Write the nodes of the brick at `corner`, in the order of `Grid.values`."""
    doubt = (
        FLOAT32_ROUNDING * (shape.state[SIZE] / cell + 4 * BRICK) + 2.0 * shape.state[CRACK] / cell
    )
    for i in range(SIDE):
        for j in range(SIDE):
            for k in range(SIDE):
                block, lane = i // 3 * 9 + j // 3 * 3 + k // 3, i % 3 * 9 + j % 3 * 3 + k % 3
                distance = math.sqrt(work[_SQUARED + block * _LANES + lane])
                node = (i * SIDE + j) * SIDE + k
                # Two neighbours whose empty balls overlap are on one side, which saves most rays.
                known = 0.0
                for place, stride in ((k, 1), (j, SIDE), (i, SIDE**2)):
                    if place and abs(out[node - stride]) + distance > 1.0 + doubt:
                        known = math.copysign(1.0, out[node - stride])
                        break
                if not known:
                    point = add(corner[1], unrotate(corner[0], (i * cell, j * cell, k * cell)))
                    known = -1.0 if is_inside(shape, point, stack) else 1.0
                out[node] = known * distance


@kernel
def fill_bricks(
    shape: Shape, flats: Floats32, frame: Floats, cell: float, bricks: Floats, values: Floats32
) -> None:
    """Write a row of `values` for each of the (k, 3) `bricks`.

    `frame` has the grid's axes as its rows, and the grid's corner as its last column.
    """
    corner, stack = transform_of(frame), np.empty(MAX_STACK, np.uint32)
    work, listed = (
        np.zeros(_SQUARED + _BLOCKS * _LANES, np.float32),
        np.empty(len(flats), np.uint32),
    )
    for lane in range(_BLOCKS):
        work[_X + lane], work[_Y + lane], work[_Z + lane] = (
            lane // 9 - 1,
            lane // 3 % 3 - 1,
            lane % 3 - 1,
        )
    for brick in range(len(bricks)):
        x, y, z = scale(row(bricks, brick), BRICK)
        centre = _centre_of(row(bricks, brick), corner, cell)
        candidates = listed[: _candidates(shape, centre, corner[0], cell, stack, listed)]
        middle = (float32(x + _HALF), float32(y + _HALF), float32(z + _HALF))
        _nearest_to_blocks(flats, candidates, middle, work)
        _nearest_to_nodes(flats, candidates, middle, work)
        start = step(corner[1], unrotate(corner[0], (x, y, z)), cell)
        _store_signed(shape, (corner[0], start), cell, work, stack, values[brick])


@kernel
def mark_bricks(
    shape: Shape, frame: Floats, cell: float, band: float, table: NDArray[np.int32]
) -> None:
    """Set `table` to 0 for bricks in the body or within `band` cells of it, else as `Grid` says."""
    corner, stack = transform_of(frame), np.empty(MAX_STACK, np.uint32)
    guess = int64(0)
    for i in range(table.shape[0]):
        for j in range(table.shape[1]):
            signed, unmeasured = 0.0, math.inf
            for k in range(table.shape[2]):
                # Far from the surface, the last brick's distance settles the next ones too.
                unmeasured += BRICK
                if abs(signed) - unmeasured - BRICK_RADIUS <= band:
                    centre = _centre_of((float(i), float(j), float(k)), corner, cell)
                    distance, _, guess = nearest_point(shape, centre, guess, stack)
                    signed = (-distance if is_inside(shape, centre, stack) else distance) / cell
                    unmeasured = 0.0
                clear = signed - unmeasured - BRICK_RADIUS
                table[i, j, k] = -int(clear) if clear > band else 0


@kernel
def near_openings(shape: Shape, centres: Floats, across: float) -> NDArray[np.bool_]:
    """For each ball of the diameter `across`, whether a cap may be nearest to any of it."""
    near, stack, guess = np.zeros(len(centres), np.bool_), np.empty(MAX_STACK, np.uint32), int64(0)
    for index in range(len(centres) if has_openings(shape) else 0):
        clear, _, guess = nearest_point(shape, row(centres, index), guess, stack)
        near[index] = to_openings(shape, row(centres, index), stack) <= clear + across
    return near
