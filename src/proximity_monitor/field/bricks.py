"""Computes the exact signed distance at every node of a brick.

The tree yields the triangles that can be nearest to some node. Those are narrowed down again for
each block of 3³ nodes, and then by each node's nearest so far. A convex shape is dropped only by
its tangent plane, which its distance lies above. The 27 blocks, or a block's nodes, go at once.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from proximity_monitor.compute.jit import float32, inline, inner, int64, kernel, uint64
from proximity_monitor.field.flats import Flat, Flats, Points, flat_at, flats_from, offset_from
from proximity_monitor.field.grid import BRICK, SIDE, Floats32
from proximity_monitor.field.lanes import (
    LANES,
    Lanes,
    Mask,
    first_lane,
    lanes_at,
    lanes_greater,
    lanes_lesser,
    lanes_root,
    lanes_size,
    put_lanes,
    where,
)
from proximity_monitor.field.signs import sign_brick
from proximity_monitor.geometry.boxes import Box
from proximity_monitor.geometry.points import (
    Stack,
    is_inside,
    nearest_exit,
    nearest_point,
)
from proximity_monitor.geometry.shape import Shape, exit_node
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

_BLOCKS = 27
_PLACE, _WAY, _CLEAR, _OWNER, _SLOPE, _HEIGHT, _SQUARED = 0, 3, 6, 7, 8, 11, 12
"""Rows of lanes in the work array. A lane's place is -1, 0 or 1 on each axis. From the surface to
each block's centre: the direction, the distance and the triangle. A plane under one triangle's
distance there. And then a row for each block, of its nodes' squared distances."""
_STEADY = 0.5
"""Cells. Nearer to a triangle than this, rounding turns its tangent plane, so that is flattened."""


class _Cube(NamedTuple):
    """A brick."""

    centre: Vec
    axes: Axes
    cell: float
    middle: Vec
    """Its centre in grid coordinates, as float32."""


@inline
def _points_at(work: Floats32, first: int) -> Points:
    return lanes_at(work, first), lanes_at(work, first + 1), lanes_at(work, first + 2)


@inline
def _put_points(work: Floats32, first: int, points: Points) -> None:
    put_lanes(work, first, points[0])
    put_lanes(work, first + 1, points[1])
    put_lanes(work, first + 2, points[2])


@inline
def _lane(work: Floats32, first: int, lane: int) -> Vec:
    return work[first, lane], work[first + 1, lane], work[first + 2, lane]


@inline
def _spare(away: Vec, nearest_way: Vec, clear: float, half: float) -> float:
    """Positive if a convex shape is farther than the centre's nearest point from all of a cube.

    `away` runs from the shape to the centre, the unit `nearest_way` from that point, `clear` off.
    The shape's distance lies above its tangent plane, and the point's at most `bend` above its own.
    """
    distance, bend = norm(away), 1.5 * half * half / (clear + 1e-20)
    tilt = absolute(sub(unit(away), nearest_way))
    slack = half * (tilt[0] + tilt[1] + tilt[2]) + bend
    return distance - clear - lesser(2 * math.sqrt(3) * half, slack)


@inline
def _in_running(away: Points, distance: Lanes, way: Points, clear: Lanes, half: float) -> Mask:
    """Where `_spare` is not positive. All is multiplied by the distance, to spare a division."""
    x, y, z = sub(away, scale(way, distance))
    tilt, bend = lanes_size(x) + lanes_size(y) + lanes_size(z), 1.5 * half * half / (clear + 1e-20)
    near = distance <= clear + 2 * math.sqrt(3) * half
    return near & (distance * (distance - (clear + bend)) <= half * tilt)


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
    shape: Shape, columns: Floats32, cube: _Cube, nearest: Vec, stack: Stack, out: Indices
) -> int:
    """List the triangles that can be nearest to a node of a brick, by their places in the tree."""
    tree, count, (centre, axes, cell, middle) = shape.tree, 0, cube
    clear, way = norm(sub(centre, nearest)), rotate(axes, unit(sub(centre, nearest)))
    stack[0], waiting = exit_node(shape), 1
    while waiting:
        waiting -= 1
        node = stack[waiting]
        away = rotate(axes, _away_from(box_at(tree, node), centre))
        if _spare(away, way, clear, _HALF * cell) > 0.0:
            continue
        start, end = int64(tree.nodes[node, START]), int64(tree.nodes[node, END])
        if end - start > LANES:
            stack[waiting], stack[waiting + 1] = (
                tree.nodes[node, CHILD],
                tree.nodes[node, CHILD] + 1,
            )
            waiting += 2
            continue
        flats = flats_from(columns, start)
        offsets = unrotate(flats.axes, offset_from(flats, middle))
        distances = lanes_root(dot(offsets, offsets))
        kept = _in_running(offsets, distances, way, clear / cell, _HALF) & (1 << end - start) - 1
        while kept:
            out[count], kept = start + first_lane(kept), kept & kept - 1
            count += 1
    return count


@inner
def _nearest_to_blocks(flats: Floats32, candidates: Indices, middle: Vec, work: Floats32) -> None:
    centres = step(middle, _points_at(work, _PLACE), 3.0)
    least, owners = where(0, 0.0, math.inf), where(0, 0.0, 0.0)
    for number in range(len(candidates)):
        offsets = offset_from(flat_at(flats, candidates[number]), centres)
        squared = dot(offsets, offsets)
        least, owners = lanes_lesser(squared, least), where(squared < least, number, owners)
    put_lanes(work, _CLEAR, lanes_root(least))
    put_lanes(work, _OWNER, owners)


@inline
def _to_nodes(flat: Flat, middle: Vec, work: Floats32, block: int) -> Points:
    centre = step(middle, _lane(work, _PLACE, block), float32(3.0))
    return offset_from(flat, add(centre, _points_at(work, _PLACE)))


@inner
def _seed_nodes(flats: Floats32, candidates: Indices, middle: Vec, work: Floats32) -> None:
    """Measure each block to the triangle that is nearest to its centre."""
    for block in range(_BLOCKS):
        flat = flat_at(flats, candidates[int64(work[_OWNER, block])])
        offsets = _to_nodes(flat, middle, work, block)
        put_lanes(work, _SQUARED + block, dot(offsets, offsets))
        _put_points(work, _SLOPE, unrotate(flat.axes, offsets))
        for axis in range(3):
            work[_WAY + axis, block] = work[_SLOPE + axis, _BLOCKS // 2] / (
                work[_CLEAR, block] + 1e-20
            )


@inner
def _nearest_to_nodes(flats: Floats32, candidates: Indices, middle: Vec, work: Floats32) -> None:
    centres, clear = step(middle, _points_at(work, _PLACE), 3.0), lanes_at(work, _CLEAR)
    ways = _points_at(work, _WAY)
    for index in candidates:
        flat = flat_at(flats, index)
        away = unrotate(flat.axes, offset_from(flat, centres))
        squared = dot(away, away)
        distance = lanes_root(squared)
        blocks = _in_running(away, distance, ways, clear, 1.0) & (1 << _BLOCKS) - 1
        if not blocks:
            continue
        per_distance = 1.0 / lanes_greater(distance, _STEADY)
        _put_points(work, _SLOPE, scale(away, per_distance))
        put_lanes(work, _HEIGHT, squared * per_distance)
        # Two loops, so that the first has no branch to mispredict.
        nearer = 0
        while blocks:
            block, blocks = first_lane(blocks), blocks & blocks - 1
            least = work[_HEIGHT, block] + dot(_lane(work, _SLOPE, block), _points_at(work, _PLACE))
            nearer |= ((least * lanes_size(least) < lanes_at(work, _SQUARED + block)) != 0) << block
        while nearer:
            block, nearer = first_lane(nearer), nearer & nearer - 1
            offsets, held = _to_nodes(flat, middle, work, block), lanes_at(work, _SQUARED + block)
            put_lanes(work, _SQUARED + block, lanes_lesser(dot(offsets, offsets), held))


@inline
def _centre_of(brick: Vec, corner: Transform, cell: float) -> Vec:
    middle = add(scale(brick, BRICK * cell), (_HALF * cell, _HALF * cell, _HALF * cell))
    return add(corner[1], unrotate(corner[0], middle))


@inner
def _store_distances(work: Floats32, out: Floats32) -> None:
    """In the order of `Grid.values`."""
    for block in range(_BLOCKS):
        put_lanes(work, _HEIGHT, lanes_root(lanes_at(work, _SQUARED + block)))
        first = 3 * ((block // 9 * SIDE + block // 3 % 3) * SIDE + block % 3)
        for i in range(3):
            for j in range(3):
                for k in range(3):
                    out[uint64(first + (i * SIDE + j) * SIDE + k)] = work[
                        _HEIGHT, 9 * i + 3 * j + k
                    ]


@kernel
def fill_bricks(
    shape: Shape, flats: Flats, frame: Floats, cell: float, bricks: Floats, values: Floats32
) -> None:
    """Write a row of `values` for each of the (k, 3) `bricks`.

    `frame` has the grid's axes as its rows, and the grid's corner as its last column.
    """
    corner, stack = transform_of(frame), np.empty(MAX_STACK, np.uint32)
    work, listed = (
        np.zeros((_SQUARED + _BLOCKS, LANES), np.float32),
        np.empty(len(flats.rows), np.uint32),
    )
    for lane in range(_BLOCKS):
        work[_PLACE, lane], work[_PLACE + 1, lane] = lane // 9 - 1, lane // 3 % 3 - 1
        work[_PLACE + 2, lane] = lane % 3 - 1
    signs, guess = np.empty(SIDE**3, np.int8), int64(0)
    for brick in range(len(bricks)):
        x, y, z = scale(row(bricks, brick), BRICK)
        centre = _centre_of(row(bricks, brick), corner, cell)
        middle = (float32(x + _HALF), float32(y + _HALF), float32(z + _HALF))
        _, nearest, guess = nearest_exit(shape, centre, guess, stack)
        cube = _Cube(centre, corner[0], cell, middle)
        candidates = listed[: _candidates(shape, flats.columns, cube, nearest, stack, listed)]
        _nearest_to_blocks(flats.rows, candidates, middle, work)
        _seed_nodes(flats.rows, candidates, middle, work)
        _nearest_to_nodes(flats.rows, candidates, middle, work)
        _store_distances(work, values[brick])
        start = step(corner[1], unrotate(corner[0], (x, y, z)), cell)
        sign_brick(shape, (corner[0], start), cell, values[brick], signs, stack)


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
