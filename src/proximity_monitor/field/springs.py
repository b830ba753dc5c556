"""Makes the rows of a prepared contact: the tissue's pieces, and the tool's patches."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from proximity_monitor.compute.jit import inline, inner, int64, kernel
from proximity_monitor.field import rows as at
from proximity_monitor.field.grid import Floats32, Grid
from proximity_monitor.field.piercing import TRUST, Girth, Tool, depth_behind, joined, nearest_entry
from proximity_monitor.field.rows import ramp
from proximity_monitor.field.skin import Skin
from proximity_monitor.field.surface import TWO_SIDED, Sides
from proximity_monitor.geometry.points import Stack, is_inside, nearest_point
from proximity_monitor.geometry.shape import EXITS, Shape, fit_boxes, sealed
from proximity_monitor.geometry.tree import MAX_STACK
from proximity_monitor.geometry.triangles import area_normal, centroid, moved, triangle_at
from proximity_monitor.geometry.vectors import (
    ZERO,
    Transform,
    Vec,
    apply,
    cross,
    dot,
    greater,
    lesser,
    norm,
    rotate,
    row,
    row_at,
    scale,
    step,
    store,
    sub,
    transform_of,
    unit,
    unrotate,
)
from proximity_monitor.results import Floats

_ON_SURFACE = 1e-9
"""Metres. Nearer than this, the way to the surface is mostly rounding."""
_LEVEL = 0.02
"""A patch that rises by less of its width than this is not worth a second search."""
_ALONG, _ASIDE, _ACROSS = 0.95, 0.7, 0.3
"""Cosines between a patch's own way out and its entry's. From the first to the second the patch
takes the entry's direction, and from there to the third its depth."""
_UNDER, _BESIDE = 0.5, 1.0
"""The same for how far the surface is from straight above the patch, as a share of its depth."""
_SAME_LAYER, _OTHER_LAYER, _ROUGH = 1.0, 1.7, 0.05
"""The same for how far a patch's own depth falls short of that under the entry, as it does near a
second layer. The unit is a patch's width, plus the third's share of the depth."""
_DEEP, _SHARED = 8.0, 0.15
"""Past so many patches of depth, one search serves all within this share of the further depth."""


class Reading(NamedTuple):
    """The tissue's depth at a point, which is negative outside."""

    depth: float
    way: Vec
    nearest: Vec
    triangle: int


@inline
def _outward(shape: Shape, sides: Sides, triangle: int) -> Vec:
    normal = unit(area_normal(triangle_at(shape.vertices, shape.triangles, triangle)))
    return scale(normal, -1.0 if sides[triangle] < 0 else 1.0)


@inner
def _anchor(rows: Floats, index: int, shape: Shape, triangle: int, point: Vec) -> None:
    """Tie a row to a point of the tissue's surface."""
    t = triangle_at(shape.vertices, shape.triangles, triangle)
    normal, offset = area_normal(t), sub(point, t[0])
    total, b, c = dot(normal, normal), 0.0, 0.0
    if total > 0.0:
        b = ramp(dot(cross(offset, sub(t[2], t[0])), normal), 0.0, total)
        c = lesser(ramp(dot(cross(sub(t[1], t[0]), offset), normal), 0.0, total), 1.0 - b)
    rows[index, at.TRIANGLE] = triangle
    store(rows, index, at.SHARES, (1.0 - b - c, b, c))
    store(rows, index, at.VELOCITY, ZERO)


@kernel
def piece_rows(
    shape: Shape, sides: Sides, from_grid: Floats, corners: Floats32, owners: NDArray[np.int32]
) -> Floats:
    rows, count = np.empty((len(owners), at.COLUMNS)), int64(0)
    transform = transform_of(from_grid)
    for index in range(len(owners)):
        triangle = int64(owners[index])
        if not sides[triangle]:
            continue
        t = moved(
            transform,
            (row_at(corners, index, 0), row_at(corners, index, 3), row_at(corners, index, 6)),
        )
        centre = centroid(t)
        store(rows, count, at.PLACE, centre)
        store(rows, count, at.NORMAL, _outward(shape, sides, triangle))
        rows[count, at.AREA] = 0.5 * norm(area_normal(t))
        rows[count, at.BOTH_SIDES] = sides[triangle] == TWO_SIDED
        store(rows, count, at.CORNERS, sub(t[0], centre))
        store(rows, count, at.CORNERS + 3, sub(t[1], centre))
        _anchor(rows, count, shape, triangle, centre)
        count += 1
    return rows[:count]


@inner
def _read(
    shape: Shape, sides: Sides, point: Vec, known: Vec, last: Reading, stack: Stack
) -> Reading:
    """`last` was read at `known`. No surface is nearer to that, which often settles the sign."""
    settled = norm(sub(point, known)) < abs(last.depth) and not len(shape.rim)
    settled = settled and shape.surface == len(shape.triangles)
    inside = last.depth > 0.0 if settled else is_inside(shape, point, stack)
    measured = sealed(shape, inside and shape.state[EXITS] > 0.0)
    guess = last.triangle if last.triangle < measured.surface else 0
    distance, nearest, triangle = nearest_point(measured, point, guess, stack)
    depth = distance if inside else -distance
    if distance < _ON_SURFACE:
        return Reading(depth, _outward(shape, sides, triangle), nearest, triangle)
    return Reading(depth, scale(sub(nearest, point), 1.0 / depth), nearest, triangle)


@inline
def _serves(read: Reading, known: Vec, point: Vec, spacing: float) -> bool:
    return norm(sub(point, known)) < _SHARED * (read.depth - _DEEP * spacing)


@inline
def _carried(read: Reading, known: Vec, point: Vec) -> Reading:
    depth = read.depth - dot(sub(point, known), read.way)
    return Reading(depth, read.way, read.nearest, read.triangle)


@inline
def _layered(read: Reading, behind: float, spacing: float) -> float:
    lacking = (behind - read.depth) / (spacing + _ROUGH * greater(behind, 0.0))
    return ramp(lacking, _SAME_LAYER, _OTHER_LAYER)


@inner
def _back_through(
    shape: Shape, entries: Floats, entry: int, point: Vec, guess: int, stack: Stack
) -> tuple[Reading, float]:
    """The depth under the surface that holds the entry, and how nearly that is straight above."""
    behind = depth_behind(entries, entry, point)
    way = row_at(entries, entry, at.NORMAL)
    miss, nearest, triangle = nearest_point(shape, step(point, way, behind), guess, stack)
    back = Reading(dot(sub(nearest, point), way), way, nearest, triangle)
    return back, ramp(miss / behind, _BESIDE, _UNDER)


@inner
def _add_patch(
    rows: Floats, index: int, shape: Shape, skin: Skin, patch: int, pose: Transform, read: Reading
) -> Vec:
    """Fill a row as if the tissue were flat, and return the patch's deepest point."""
    way, centre = unrotate(pose[0], read.way), row(skin.centres, patch)
    deepest, rise, variance = centre, 0.0, 0.0
    for corner in range(skin.starts[patch], skin.starts[patch + 1]):
        lower = dot(sub(centre, row(skin.corners, corner)), way)
        if lower > rise:
            deepest, rise = row(skin.corners, corner), lower
    for i in range(3):
        for j in range(3):
            variance += way[i] * skin.moments[patch, i, j] * way[j]
    store(rows, index, at.PLACE, apply(pose, centre))
    store(rows, index, at.NORMAL, rotate(pose[0], row(skin.normals, patch)))
    store(rows, index, at.WAY, read.way)
    rows[index, at.AREA], rows[index, at.BOTH_SIDES] = skin.areas[patch], skin.two_sided
    rows[index, at.DEPTH], rows[index, at.RISE] = read.depth, rise
    rows[index, at.SPREAD] = math.sqrt(3.0 * greater(variance, 0.0))
    _anchor(rows, index, shape, read.triangle, read.nearest)
    return apply(pose, deepest)


@kernel
def patch_rows(
    shape: Shape,
    sides: Sides,
    skin: Skin,
    grid: Grid,
    pose: Floats,
    to_grid: Floats,
    window: float,
    entries: Floats,
    is_cut: bool,
    girth: Girth,
) -> tuple[Floats, Floats]:
    """Rows for the patches that are in the tissue or within `window` of it, by the nearest way
    out; and rows for those that must go back through an entry."""
    fit_boxes(shape)
    size, stack = (len(skin.areas), at.COLUMNS), np.empty(MAX_STACK, np.uint32)
    rows, pierced, count, through = np.empty(size), np.empty(size), int64(0), int64(0)
    placed, tool = transform_of(pose), Tool(grid, transform_of(to_grid), girth)
    known, last = ZERO, Reading(0.0, ZERO, ZERO, int64(0))
    known_back, last_back, under = known, last, 0.0
    for patch in range(len(skin.areas)):
        point, near = apply(placed, row(skin.centres, patch)), window + skin.radii[patch]
        entry = nearest_entry(entries, point)
        if entry < 0 and -last.depth - norm(sub(point, known)) > near:
            continue
        if not _serves(last, known, point, skin.spacing):
            known, last = point, _read(shape, sides, point, known, last, stack)
        read, share, cosine, layered = _carried(last, known, point), 0.0, 1.0, 0.0
        if entry >= 0:
            cosine = dot(read.way, row_at(entries, entry, at.NORMAL))
            if girth.is_slender:
                layered = _layered(read, depth_behind(entries, entry, point), skin.spacing)
        if (cosine < _ALONG or layered) and (
            not is_cut or joined(tool, point, row_at(entries, entry, at.PLACE))
        ):
            if not _serves(last_back, known_back, point, skin.spacing):
                guess, known_back = last_back.triangle, point
                last_back, under = _back_through(shape, entries, entry, point, guess, stack)
            back = _carried(last_back, known_back, point)
            layered = lesser(layered, _layered(read, back.depth, skin.spacing))
            share = entries[entry, TRUST] * under * greater(ramp(cosine, _ALONG, _ASIDE), layered)
            deeper = greater(ramp(cosine, _ASIDE, _ACROSS), layered)
            if share:
                _add_patch(pierced, through, shape, skin, patch, placed, back)
                pierced[through, at.DEPTH] = read.depth + share * deeper * (back.depth - read.depth)
                pierced[through, at.AREA] *= share
                through += 1
        if -read.depth > near or share == 1.0:
            continue
        deepest = _add_patch(rows, count, shape, skin, patch, placed, read)
        rows[count, at.AREA] *= 1.0 - share
        rise = rows[count, at.RISE]
        if rise > _LEVEL * skin.spacing and read.depth < _DEEP * skin.spacing:
            # Beside a sharp feature the plane promises a depth that is not there. But a tip
            # that is only past the middle of the tissue, or through a sheet, has that depth.
            tip = _read(shape, sides, deepest, known, last, stack)
            if not (len(entries) and dot(tip.way, read.way) < -_ASIDE):
                rows[count, at.RISE] = lesser(rise, greater(tip.depth - read.depth, 0.0))
        rows[count, at.SPREAD] = lesser(rows[count, at.SPREAD], rows[count, at.RISE])
        count += 1
    return rows[:count], pierced[:through]
