"""Makes the rows of a prepared contact: the tissue's pieces, and the tool's patches."""

import math

import numpy as np
from numpy.typing import NDArray

from proximity_monitor.compute.jit import inline, inner, int64, kernel
from proximity_monitor.field import rows as at
from proximity_monitor.field.grid import Floats32
from proximity_monitor.field.probing import (
    DEEP,
    Reading,
    carried,
    outward,
    read_at,
    reading_of,
    serves,
)
from proximity_monitor.field.rows import ramp
from proximity_monitor.field.skin import Skin
from proximity_monitor.geometry.points import Stack, nearest_exit
from proximity_monitor.geometry.shape import TWO_SIDED, Shape, Sides
from proximity_monitor.geometry.tree import MAX_STACK
from proximity_monitor.geometry.triangles import area_normal, centroid, moved, point_on, triangle_at
from proximity_monitor.geometry.vectors import (
    ZERO,
    Transform,
    Vec,
    add,
    apply,
    cross,
    dot,
    greater,
    lesser,
    norm,
    rotate,
    row,
    row_at,
    step,
    store,
    sub,
    transform_of,
    unit,
    unrotate,
)
from proximity_monitor.results import Floats

_LEVEL = 0.02
"""A patch that rises by less of its width than this is not worth a second search."""
_ALONG, _ASIDE = 0.985, 0.9
"""Cosines between a patch's own way out and its entry's, over which it takes the entry's."""
_UNDER, _BESIDE = 0.5, 1.0
"""The same for how far the surface is from straight above the patch, as a share of its depth."""
_SAME_LAYER, _OTHER_LAYER, _ROUGH = 1.0, 1.7, 0.05
"""The same for how far a patch's own depth falls short of that under the entry, as it does near a
second layer. The unit is a patch's width, plus the third's share of the depth."""
_FLAT, _FOLDED, _ROOF, _WALL = 0.1, 0.4, 0.7, 0.4
"""Sines by which an entry lies in front of a patch's nearest surface, as it does across a fold; and
cosines of the surface above such a patch to the way out. Up a fold's wall is no way back."""
_COARSE, _RESOLVED = 1.0, 2.5
"""Depths over which a flank comes to be told from a ridge, in patches or in quarters of the tool's
width. Until then the tissue's pieces do better."""
_OPPOSITE = -0.7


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
def move_to_owners(rows: Floats, shape: Shape) -> None:
    """Tie each row that is on a cap, or on a trimmed piece, to the mesh's own triangle there.

    Only the mesh's own vertices have velocities, and can take forces.
    """
    for index in range(len(rows)):
        triangle = int64(rows[index, at.TRIANGLE])
        owner = int64(shape.owners[triangle])
        if owner != triangle:
            t = triangle_at(shape.vertices, shape.triangles, triangle)
            point = point_on(t, rows[index, at.SHARES + 1], rows[index, at.SHARES + 2])
            _anchor(rows, index, shape, owner, point)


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
        store(rows, count, at.NORMAL, outward(shape, sides, triangle))
        rows[count, at.AREA] = 0.5 * norm(area_normal(t))
        rows[count, at.BOTH_SIDES] = sides[triangle] == TWO_SIDED
        store(rows, count, at.CORNERS, sub(t[0], centre))
        store(rows, count, at.CORNERS + 3, sub(t[1], centre))
        _anchor(rows, count, shape, triangle, centre)
        count += 1
    return rows[:count]


@inline
def _layered(read: Reading, behind: float, spacing: float) -> float:
    lacking = (behind - read.depth) / (spacing + _ROUGH * greater(behind, 0.0))
    return ramp(lacking, _SAME_LAYER, _OTHER_LAYER)


@inner
def _back_through(
    shape: Shape, point: Vec, way: Vec, behind: float, guess: int, stack: Stack
) -> tuple[Reading, float]:
    """The depth under the surface that holds an entry, and how far that is from straight above."""
    _, nearest, triangle = nearest_exit(shape, step(point, way, behind), guess, stack)
    depth = dot(sub(nearest, point), way)
    return Reading(depth, way, nearest, triangle), norm(sub(nearest, step(point, way, depth)))


@inline
def _share_back(own: Reading, back: Reading, aside: float, skin: Skin) -> float:
    """How much of a patch goes `back` through its entry, and not by its `own` way out."""
    if not back.depth > 0.0:
        return 0.0
    cosine, grain = dot(own.way, back.way), lesser(skin.spacing, 0.25 * skin.hubs.width)
    differs = ramp(cosine, _ALONG, _ASIDE)
    resolved = greater(ramp(back.depth / grain, _COARSE, _RESOLVED), ramp(cosine, 0.0, _OPPOSITE))
    share = differs * resolved + (1.0 - differs) * _layered(own, back.depth, skin.spacing)
    # A patch under an overhang, or deep in a ridge, is covered even if the top is off to one side.
    aside -= ramp(cosine, _WALL, 0.0) * greater(aside + lesser(own.depth, 0.0), 0.0)
    share *= ramp(aside / back.depth, _BESIDE, _UNDER)
    # No way out is shorter than the nearest, so this would be through some other surface.
    return share * (ramp(back.depth / own.depth, 0.5, 0.9) if own.depth > 0.0 else 1.0)


@inline
def _is_up_a_wall(own: Reading, place: Vec, facing: float) -> float:
    folded = ramp(dot(unit(sub(place, own.nearest)), own.way), _FLAT, _FOLDED)
    return folded * ramp(facing, _ROOF, _WALL)


@inline
def _steered(own: Reading, way: Vec, trust: float, spacing: float) -> Reading:
    """Near the surface, a way that is close to its entry's becomes that. The nearest way is wrong
    where the tissue is sharper than the tool, and the cut's is not."""
    share = ramp(dot(own.way, way), _ASIDE, _ALONG) * ramp(own.depth / spacing, DEEP, 0.5 * DEEP)
    steered = unit(step(own.way, sub(way, own.way), trust * share))
    return Reading(own.depth, steered, own.nearest, own.triangle)


@inner
def _add_patch(
    rows: Floats, index: int, shape: Shape, skin: Skin, patch: int, pose: Transform, read: Reading
) -> Vec:
    """Fill a row as if the tissue were flat, and return the patch's deepest point."""
    way, centre = unrotate(pose[0], read.way), row(skin.centres, patch)
    deepest, rise, variance = ZERO, 0.0, 0.0
    for corner in range(skin.starts[patch], skin.starts[patch + 1]):
        offset = add(ZERO, row(skin.corners, corner))
        if -dot(offset, way) > rise:
            deepest, rise = offset, -dot(offset, way)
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
    return apply(pose, add(centre, deepest))


@kernel
def patch_rows(
    shape: Shape,
    sides: Sides,
    skin: Skin,
    pose: Floats,
    window: float,
    readings: Floats,
    entries: Floats,
) -> tuple[Floats, Floats]:
    """Rows for the patches that are in the tissue or within `window` of it, by the nearest way
    out; and rows for those that must go back through their hub's entry."""
    size, stack = (len(skin.areas), at.COLUMNS), np.empty(MAX_STACK, np.uint32)
    rows, pierced, count, through = np.empty(size), np.empty(size), int64(0), int64(0)
    placed, spacing = transform_of(pose), skin.spacing
    known, last, aside = ZERO, Reading(0.0, ZERO, ZERO, int64(0)), 0.0
    for patch in range(len(skin.areas)):
        point, own = apply(placed, row(skin.centres, patch)), reading_of(readings, patch)
        hub, share = skin.hubs.of_patch[patch], 0.0
        way, trust = row_at(entries, hub, at.NORMAL), entries[hub, at.TRUST]
        place = row_at(entries, hub, at.PLACE)
        behind = dot(sub(place, point), way) + entries[hub, at.LIFT] if trust else 0.0
        if behind > 0.0 and own.way == ZERO:
            own = read_at(shape, sides, point, point, own, stack)
        cosine = dot(own.way, way)
        if behind > 0.0 and (cosine < _ALONG or _layered(own, behind, spacing)):
            if not (serves(last, known, point, spacing) and dot(last.way, way) > _ALONG):
                known = point
                last, aside = _back_through(shape, point, way, behind, last.triangle, stack)
            back = carried(last, known, point)
            facing = dot(outward(shape, sides, back.triangle), way)
            facing = abs(facing) if sides[back.triangle] == TWO_SIDED else facing
            share = trust * _share_back(own, back, aside, skin)
            share *= 1.0 - _is_up_a_wall(own, place, facing)
            if share:
                _add_patch(pierced, through, shape, skin, patch, placed, back)
                # Its depth comes in from what the patch bore by its own way, so nothing jumps.
                start = lesser(own.depth, own.depth * ramp(cosine, 0.0, 0.5))
                pierced[through, at.DEPTH] = start + share * (back.depth - start)
                pierced[through, at.AREA] *= share
                through += 1
        if -own.depth > window + skin.radii[patch] or share == 1.0:
            continue
        deepest = _add_patch(
            rows, count, shape, skin, patch, placed, _steered(own, way, trust, spacing)
        )
        rows[count, at.AREA] *= 1.0 - share
        rise = rows[count, at.RISE]
        if rise > _LEVEL * spacing and own.depth < DEEP * spacing:
            # Beside a sharp feature the plane promises a depth that is not there. But a tip
            # that is only past the middle of the tissue, or through a sheet, has that depth.
            tip = read_at(shape, sides, deepest, point, own, stack)
            if not (trust and dot(tip.way, own.way) < _OPPOSITE):
                rows[count, at.RISE] = lesser(rise, greater(tip.depth - own.depth, 0.0))
        rows[count, at.SPREAD] = lesser(rows[count, at.SPREAD], rows[count, at.RISE])
        count += 1
    return rows[:count], pierced[:through]
