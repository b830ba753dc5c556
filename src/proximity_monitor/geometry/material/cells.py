"""Splits a triangle into convex cells along its sections, and keeps those that are exposed."""

import math

import numpy as np

from proximity_monitor.compute.jit import inline, inner, int64, kernel
from proximity_monitor.geometry.exposure import (
    INSET,
    Face,
    face_of,
    front_lift,
    is_covered,
    list_sections,
)
from proximity_monitor.geometry.patches import Ints
from proximity_monitor.geometry.points import Stack, is_inside
from proximity_monitor.geometry.rays import OBLIQUE, crossing, triangles_on_ray
from proximity_monitor.geometry.shape import (
    ENCLOSED,
    WALLED,
    Shape,
)
from proximity_monitor.geometry.tree import MAX_STACK
from proximity_monitor.geometry.triangles import (
    Triangle,
    area_normal,
    centroid,
    is_degenerate,
    longest_edge_first,
    point_on,
    triangle_at,
)
from proximity_monitor.geometry.vectors import (
    ZERO,
    Vec,
    axes_around,
    cross,
    norm,
    step,
    sub,
    unit,
)
from proximity_monitor.results import Flags, Floats, Indices

BURIED, SPLIT, UNRESOLVED, EXPOSED = range(4)
"""What became of a triangle. Of the fates of its two sides, the later one here counts."""

_MOST_SECTIONS, _MOST_WAITING, _MOST_CORNERS = 8192, 512, 24
"""For one triangle: its sections, the cells that wait to be split, and the corners of a cell."""
_SCATTER = 10007
"""A prime past any count of sections. Taking them in a scattered order keeps few cells waiting."""
_ON_LINE = 1e-10
"""In shares of a triangle: a corner this near to a section is on it."""
_SLIVER = 8.0
"""In lifts. A narrower cell may lie in the hairline between two faces that touch."""


Cells = tuple[Floats, Ints, Ints]
"""A stack of convex cells: their corners as shares, how many those are, and how many sections each
has been tried against."""


@inline
def _corner(cells: Floats, cell: int, corner: int) -> tuple[float, float]:
    return cells[cell, corner, 0], cells[cell, corner, 1]


@inline
def _append(cells: Floats, sizes: Ints, cell: int, corner: tuple[float, float]) -> None:
    cells[cell, sizes[cell], 0], cells[cell, sizes[cell], 1] = corner
    sizes[cell] += 1


@inner
def _split(
    cells: Floats, sizes: Ints, top: int, u0: float, v0: float, u1: float, v1: float
) -> bool:
    """If the segment runs through the cell `top`, leave the two sides at `top` and the next row."""
    size, along_u, along_v = sizes[top], u1 - u0, v1 - v0
    squared = along_u * along_u + along_v * along_v
    slack = _ON_LINE * math.sqrt(squared)
    low = high = 0.0
    for corner in range(size):
        u, v = _corner(cells, top, corner)
        side = along_u * (v - v0) - along_v * (u - u0)
        low, high = min(low, side), max(high, side)
    if low >= -slack or high <= slack:
        return False
    left, right, first, last = top + 1, top + 2, math.inf, -math.inf
    sizes[left] = sizes[right] = 0
    for corner in range(size):
        (u, v), (next_u, next_v) = (
            _corner(cells, top, corner),
            _corner(cells, top, (corner + 1) % size),
        )
        side = along_u * (v - v0) - along_v * (u - u0)
        next_side = along_u * (next_v - v0) - along_v * (next_u - u0)
        _append(cells, sizes, left if side > 0.0 else right, (u, v))
        if (side > 0.0) != (next_side > 0.0):
            share = side / (side - next_side)
            u, v = u + share * (next_u - u), v + share * (next_v - v)
            _append(cells, sizes, left, (u, v))
            _append(cells, sizes, right, (u, v))
            place = along_u * (u - u0) + along_v * (v - v0)
            first, last = min(first, place), max(last, place)
    if last <= 0.0 or first >= squared:
        return False
    sizes[top] = 0
    for corner in range(sizes[right]):
        _append(cells, sizes, top, _corner(cells, right, corner))
    return True


@inner
def _is_free(shape: Shape, face: Face, lift: float, cell: Floats, stack: Stack) -> bool:
    """Whether free space lies over a cell of the face, given as (k, 2) shares."""
    middle, longest, area, t = ZERO, ZERO, 0.0, face.corners
    first = point_on(t, cell[0, 0], cell[0, 1])
    for corner in range(len(cell)):
        last, point = (
            point_on(t, cell[corner - 1, 0], cell[corner - 1, 1]),
            point_on(t, cell[corner, 0], cell[corner, 1]),
        )
        middle = step(middle, sub(point, first), 1.0 / len(cell))
        area += norm(area_normal((first, last, point)))
        longest = sub(point, last) if norm(sub(point, last)) > norm(longest) else longest
    middle = step(first, middle, 1.0)
    # Where several faces nearly coincide, one probe may fall between two others that touch.
    if is_covered(shape, face, middle, lift, stack) or is_covered(
        shape, face, middle, 2.0 * lift, stack
    ):
        return False
    if area > _SLIVER * abs(lift) * norm(longest):
        return True
    across, aside = unit(cross(longest, face.normal)), 2.0 * _SLIVER * lift
    return not (
        is_covered(shape, face, step(middle, across, aside), lift, stack)
        and is_covered(shape, face, step(middle, across, -aside), lift, stack)
    )


@inner
def _fate_of_degenerate(shape: Shape, t: Triangle, lift: float, stack: Stack) -> int:
    t = longest_edge_first(t)
    axes = axes_around(unit(sub(t[1], t[0])))
    for probe in range(6):
        point = step(t[probe % 2] if probe < 2 else centroid(t), axes[probe // 2 % 2], lift)
        if not is_inside(shape, point, stack):
            return EXPOSED
        lift = -lift
    return BURIED


@inner
def _in_uncut_part(shape: Shape, point: Vec, sections: Floats, stack: Stack, met: Indices) -> bool:
    """Whether a point of a lifted face is in a part that has none of its sections.

    All of the face then is, as the walls between an atlas's segments are within its capsule.
    """
    if shape.rule != ENCLOSED or shape.state[WALLED]:  # A scan's parts share triangles.
        return False
    axes, total = axes_around(OBLIQUE), 0
    for index in met[: triangles_on_ray(shape.tree, point, OBLIQUE, stack, met)]:
        turn = shape.weights[index] * crossing(
            triangle_at(shape.vertices, shape.welded, index), point, axes
        )
        for section in range(len(sections) if turn else 0):
            turn = 0 if abs(shape.weights[int64(sections[section, 4])]) == abs(turn) else turn
        total += turn
    return total != 0


@inner
def _next_cell(cells: Cells, top: int, sections: Floats) -> int:
    """Split the cell `top` until no section is left for it, and return its new place.

    That is -1 if no cell is left, and `_MOST_WAITING` if there is no room for more.
    """
    corners, sizes, applied = cells
    while 0 <= top < _MOST_WAITING and (sizes[top] > _MOST_CORNERS or applied[top] < len(sections)):
        if sizes[top] > _MOST_CORNERS:
            (u0, v0), (u1, v1) = _corner(corners, top, 0), _corner(corners, top, sizes[top] // 2)
        else:
            at = applied[top] * _SCATTER % len(sections)
            u0, v0, u1, v1 = sections[at, 0], sections[at, 1], sections[at, 2], sections[at, 3]
            applied[top] += 1
        if _split(corners, sizes, top, u0, v0, u1, v1):
            applied[top + 1], top = applied[top], top + 1
        elif sizes[top] > _MOST_CORNERS:
            top -= 1  # It has no width.
    return top


@inner
def _keep_free_cells(
    shape: Shape, face: Face, lift: float, sections: Floats, cells: Cells, stack: Stack, out: Floats
) -> tuple[int, int, int]:
    """Write the free cells to `out`, as the shares of triangles' corners in its last six columns.

    Returns the face's fate, and the counts of those triangles and of the cells that were probed.
    """
    corners, sizes, applied = cells
    sizes[0] = applied[0] = made = probed = int64(0)
    for shares in ((0.0, 0.0), (1.0, 0.0), (0.0, 1.0)):
        _append(corners, sizes, int64(0), shares)
    whole, top = True, _next_cell(cells, int64(0), sections)
    while top >= 0:
        if top == _MOST_WAITING or max(made + sizes[top], probed) > len(out):
            return UNRESOLVED, 0, probed
        free = _is_free(shape, face, lift, corners[top, : sizes[top]], stack)
        for corner in range(2, sizes[top] if free else 0):
            out[made, 1], out[made, 2] = _corner(corners, top, 0)
            out[made, 3], out[made, 4] = _corner(corners, top, corner - 1)
            out[made, 5], out[made, 6] = _corner(corners, top, corner)
            made += 1
        whole, top, probed = whole and free, _next_cell(cells, top - 1, sections), probed + 1
    return (EXPOSED, 0, probed) if whole else (SPLIT if made else BURIED, made, probed)


@kernel
def trim(shape: Shape, chosen: Ints, touched: Flags, fates: Ints, budget: int) -> Floats:
    """Set the fates of the `chosen` triangles, with about `budget` cells among those `touched`.

    Returns a row for each exposed piece: its triangle, and the shares of its three corners.
    """
    stack, met = np.empty(MAX_STACK, np.uint32), np.empty(len(shape.triangles), np.uint32)
    sections, rows = np.empty((_MOST_SECTIONS, 5)), _MOST_WAITING + 2
    cells = np.empty((rows, 2 * _MOST_CORNERS, 2)), np.full(rows, -1), np.full(rows, -1)
    pieces, made = np.empty((max(budget, 0), 7)), 0
    for index in chosen:
        t, lift = triangle_at(shape.vertices, shape.triangles, index), front_lift(shape, index)
        if is_degenerate(t):
            fates[index] = _fate_of_degenerate(shape, t, lift, stack)
            continue
        face, begin, fate = face_of(t, INSET * abs(lift)), made, int64(BURIED)
        # A cap can cross its own part, and tissue can turn inside out, so either side may be free.
        for side in (lift, -lift):
            count = list_sections(shape, face, side, stack, sections) if touched[index] else 0
            middle = step(centroid(t), face.normal, side)
            if count > _MOST_SECTIONS:
                fate = UNRESOLVED
            elif not count:
                fate = fate if is_covered(shape, face, centroid(t), side, stack) else EXPOSED
            elif not _in_uncut_part(shape, middle, sections[:count], stack, met):
                out = pieces[made : made + max(budget, 0)]
                found, new, probed = _keep_free_cells(
                    shape, face, side, sections[:count], cells, stack, out
                )
                fate, made, budget = max(fate, found), made + new, budget - max(new, probed)
            if fate == EXPOSED:
                break
        fates[index], made = fate, made if fate == SPLIT else begin
        for piece in range(begin, made):
            pieces[piece, 0] = index
    return pieces[:made]
