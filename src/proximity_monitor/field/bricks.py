"""Computes the exact signed distance at every node of a brick.

The tree yields the few triangles that can be nearest to some node. Each is then tested against
all nodes in a loop with no branches, which the compiler turns into vector instructions.
"""

import math

import numpy as np
from numpy.typing import NDArray

from proximity_monitor.compute.jit import float32, inline, inner, int64, kernel
from proximity_monitor.field.grid import BRICK, FLOAT32_ROUNDING, SIDE, Floats32
from proximity_monitor.geometry.boxes import Box
from proximity_monitor.geometry.points import Stack, is_inside, nearest_point
from proximity_monitor.geometry.shape import CRACK, SIZE, Shape
from proximity_monitor.geometry.tree import CHILD, END, MAX_STACK, START, box_at
from proximity_monitor.geometry.triangles import (
    Triangle,
    closest_on_triangle,
    longest_edge_first,
    moved,
    triangle_at,
)
from proximity_monitor.geometry.vectors import (
    UNTURNED,
    ZERO,
    Axes,
    Transform,
    Vec,
    absolute,
    add,
    axes_around,
    cross,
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
from proximity_monitor.results import Floats

_NODES = SIDE**3
_LANES = -(-_NODES // 64) * 64
"""The node count, padded so that the vector loop has no scalar tail."""
_HALF = BRICK / 2
BRICK_RADIUS = _HALF * math.sqrt(3)
"""In cells."""


@inline
def _frame_of(t: Triangle) -> Axes:
    """Axes with x along the first edge and the third corner at positive y, even if it is flat."""
    along = unit(sub(t[1], t[0]))
    if along == ZERO:
        return UNTURNED
    first, second, _ = axes_around(along)
    side = sub(t[2], t[0])
    turn = unit((dot(side, first), dot(side, second), 0.0))
    across = first if turn == ZERO else step(scale(first, turn[0]), second, turn[1])
    return (along, across, cross(along, across))


@inline
def _single(v: Vec) -> Vec:
    return float32(v[0]), float32(v[1]), float32(v[2])


@inline
def _squared_to_edge(x: float, y: float, edge_x: float, edge_y: float, per_squared: float) -> float:
    share = lesser(greater((x * edge_x + y * edge_y) * per_squared, float32(0.0)), float32(1.0))
    off_x, off_y = x - share * edge_x, y - share * edge_y
    return off_x * off_x + off_y * off_y


@inner
def _lower_to(t: Triangle, xs: Floats32, ys: Floats32, zs: Floats32, squared: Floats32) -> None:
    """Lower each of `squared` to the squared distance from its node to the triangle."""
    t = longest_edge_first(t)
    axes = _frame_of(t)
    along, across, normal = _single(axes[0]), _single(axes[1]), _single(axes[2])
    origin = _single(rotate(axes, t[0]))
    # In these axes the corners are (0, 0), (base, 0) and (apex_x, apex_y).
    base, zero, tiny = float32(norm(sub(t[1], t[0]))), float32(0.0), float32(1e-20)
    apex_x, apex_y, _ = _single(rotate(axes, sub(t[2], t[0])))
    back_x = apex_x - base
    per_left = float32(1.0) / (apex_x * apex_x + apex_y * apex_y + tiny)
    per_right = float32(1.0) / (back_x * back_x + apex_y * apex_y + tiny)
    for lane in range(_LANES):
        node = (xs[lane], ys[lane], zs[lane])
        x, y = dot(node, along) - origin[0], dot(node, across) - origin[1]
        z = dot(node, normal) - origin[2]
        past = x - lesser(greater(x, zero), base)
        flat = lesser(
            past * past + y * y,
            lesser(
                _squared_to_edge(x, y, apex_x, apex_y, per_left),
                _squared_to_edge(x - base, y, back_x, apex_y, per_right),
            ),
        )
        over = (past == zero) & (y > zero) & (apex_x * y < apex_y * x)
        over &= back_x * y > apex_y * (x - base)
        squared[lane] = lesser(squared[lane], (zero if over else flat) + z * z)


@inline
def _never_nearest(away: Vec, clear: float, nearest_away: Vec, axes: Axes, cell: float) -> bool:
    """Whether a convex shape is farther than the centre's nearest point from all of the brick.

    `away` and `nearest_away` run from each to the centre, which is `clear` from the surface.
    The shape's distance lies above its tangent plane, and the point's at most `bend` above its own.
    """
    distance, radius = norm(away), BRICK_RADIUS * cell
    if distance - clear > 2.0 * radius:
        return True
    if distance <= clear:
        return False
    bend = radius * radius / (2.0 * clear)
    tilt = absolute(
        rotate(axes, sub(scale(away, 1.0 / distance), scale(nearest_away, 1.0 / clear)))
    )
    return distance - clear > _HALF * cell * (tilt[0] + tilt[1] + tilt[2]) + bend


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
def _unsigned(
    shape: Shape,
    centre: Vec,
    axes: Axes,
    cell: float,
    nodes: Floats32,
    squared: Floats32,
    stack: Stack,
) -> None:
    """Write the squared distances, in cells, of the brick around `centre`."""
    tree = shape.tree
    clear, nearest, _ = nearest_point(shape, centre, int64(0), stack)
    nearest_away = sub(centre, nearest)
    scaled = (scale(axes[0], 1.0 / cell), scale(axes[1], 1.0 / cell), scale(axes[2], 1.0 / cell))
    for lane in range(_LANES):
        squared[lane] = np.inf
    stack[0], waiting = 0, 1
    while waiting:
        waiting -= 1
        node = stack[waiting]
        if _never_nearest(_away_from(box_at(tree, node), centre), clear, nearest_away, axes, cell):
            continue
        child = tree.nodes[node, CHILD]
        if child:
            stack[waiting], stack[waiting + 1] = child, child + 1
            waiting += 2
            continue
        for place in range(tree.nodes[node, START], tree.nodes[node, END]):
            t = triangle_at(shape.vertices, shape.triangles, tree.order[place])
            away = sub(centre, closest_on_triangle(centre, t))
            if not _never_nearest(away, clear, nearest_away, axes, cell):
                around = (sub(t[0], centre), sub(t[1], centre), sub(t[2], centre))
                _lower_to(moved((scaled, ZERO), around), nodes[0], nodes[1], nodes[2], squared)


@inline
def _centre_of(brick: Vec, corner: Transform, cell: float) -> Vec:
    middle = add(scale(brick, BRICK * cell), (_HALF * cell, _HALF * cell, _HALF * cell))
    return add(corner[1], unrotate(corner[0], middle))


@kernel
def fill_bricks(shape: Shape, frame: Floats, cell: float, bricks: Floats, values: Floats32) -> None:
    """Write a row of `values` for each of the (k, 3) `bricks`.

    `frame` has the grid's axes as its rows, and the grid's corner as its last column.
    """
    corner, stack = transform_of(frame), np.empty(MAX_STACK, np.uint32)
    nodes, squared = np.zeros((3, _LANES), np.float32), np.empty(_LANES, np.float32)
    for node in range(_NODES):
        nodes[0, node] = node // SIDE**2 - _HALF
        nodes[1, node] = node // SIDE % SIDE - _HALF
        nodes[2, node] = node % SIDE - _HALF
    doubt = FLOAT32_ROUNDING * (shape.state[SIZE] / cell + BRICK) + 2.0 * shape.state[CRACK] / cell
    for brick in range(len(bricks)):
        centre = _centre_of(row(bricks, brick), corner, cell)
        _unsigned(shape, centre, corner[0], cell, nodes, squared, stack)
        for node in range(_NODES):
            distance = math.sqrt(squared[node])
            # Two neighbours whose empty balls overlap are on the same side, which saves most rays.
            side = 0.0
            for axis, stride in ((2, 1), (1, SIDE), (0, SIDE**2)):
                if nodes[axis, node] > -_HALF:
                    neighbour = values[brick, node - stride]
                    if abs(neighbour) + distance > 1.0 + doubt:
                        side = math.copysign(1.0, neighbour)
                        break
            if not side:
                offset = (nodes[0, node] * cell, nodes[1, node] * cell, nodes[2, node] * cell)
                side = (
                    -1.0
                    if is_inside(shape, add(centre, unrotate(corner[0], offset)), stack)
                    else 1.0
                )
            values[brick, node] = side * distance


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
