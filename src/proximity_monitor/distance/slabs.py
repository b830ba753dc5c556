"""Slices of long boxes and triangles, for the depth search.

An instrument's shaft is a bundle of slivers, and no node of its tree is shorter than they are.
Slicing the node rules out most of its length for all of them at once.
"""

from proximity_monitor.compute.jit import inline, inner
from proximity_monitor.distance.pieces import cut
from proximity_monitor.geometry.boxes import Box
from proximity_monitor.geometry.triangles import Triangle, heights
from proximity_monitor.geometry.vectors import (
    ZERO,
    Vec,
    absolute,
    add,
    dot,
    greater,
    least,
    lesser,
    most,
    rotate,
    scale,
    sub,
    unrotate,
)

Slab = tuple[Vec, Vec, Vec]
"""A unit direction, and a point on each of two planes across it, the lower first."""

EVERYWHERE: Slab = (ZERO, ZERO, ZERO)

MOST_PARTS = 4
"""Triangles that `parts_within` can leave of one."""

_STEEP = 0.1
"""A box is not shortened along an axis whose cosine with the slab's direction is less."""
_ALONG = 0.9
"""A slab is halved only for a box whose length has this cosine with its direction."""
_FIRST_ASPECT, _LAST_ASPECT = 3.0, 1.5
"""Slicing starts, and goes on, while a box is this many times as long as it is wide."""
_MOST_SLICES = 64
"""Past this many in a node's length, its triangles are better refined one by one."""


@inline
def _span(cosine: float, half: float, low: float, high: float) -> tuple[float, float]:
    """Along one axis of a box; `low` and `high` allow for the reach of all three."""
    if abs(cosine) < _STEEP:
        return -half, half
    own = abs(cosine) * half
    first, second = (low + own) / cosine, (high - own) / cosine
    return greater(lesser(first, second), -half), lesser(greater(first, second), half)


@inline
def box_within(box: Box, slab: Slab) -> tuple[Box, bool]:
    """A box around the part that is in the slab, and whether there is any."""
    direction = slab[0]
    if direction == ZERO:
        return box, True
    cosines = rotate(box.axes, direction)
    reach = dot(absolute(cosines), box.half)
    low = dot(sub(slab[1], box.centre), direction) - reach
    high = dot(sub(slab[2], box.centre), direction) + reach
    x, y = _span(cosines[0], box.half[0], low, high), _span(cosines[1], box.half[1], low, high)
    z = _span(cosines[2], box.half[2], low, high)
    start, end = (x[0], y[0], z[0]), (x[1], y[1], z[1])
    centre = add(box.centre, unrotate(box.axes, scale(add(start, end), 0.5)))
    return Box(centre, absolute(scale(sub(end, start), 0.5)), box.axes), low <= 0.0 <= high


@inline
def halves_along(box: Box, slab: Slab, whole: float) -> tuple[Slab, Slab, bool]:
    """Two slabs that share out the box, and whether that is worth while.

    It is if the box is slender, and still a fair share of the length `whole`.
    """
    half, axes = box.half, box.axes
    length = most(half)
    width = half[0] + half[1] + half[2] - length - least(half)
    axis = axes[0] if half[0] == length else axes[1] if half[1] == length else axes[2]
    (direction, start, end), aspect = slab, _LAST_ASPECT
    if direction == ZERO:
        aspect = _FIRST_ASPECT
        past = scale(axis, 2.0 * length)
        direction, start, end = axis, sub(box.centre, past), add(box.centre, past)
    worth = (
        length > aspect * width
        and 2.0 * length * _MOST_SLICES > whole
        and abs(dot(axis, direction)) > _ALONG
        and dot(sub(box.centre, start), direction) > 0.5 * length
        and dot(sub(end, box.centre), direction) > 0.5 * length
    )
    return (direction, start, box.centre), (direction, box.centre, end), worth


@inner
def _in_front(t: Triangle, origin: Vec, direction: Vec) -> tuple[Triangle, Triangle, int]:
    """Up to two triangles that cover what lies ahead of a plane, and how many there are."""
    sides = heights(t, origin, direction)
    if least(sides) >= 0.0 or most(sides) < 0.0:
        return t, t, 1 if least(sides) >= 0.0 else 0
    tip, first, second = cut(t, sides)
    if (sides[0] < 0.0) + (sides[1] < 0.0) + (sides[2] < 0.0) == 2:
        return tip, tip, 1
    return first, second, 2


@inline
def parts_within(
    t: Triangle, slab: Slab
) -> tuple[tuple[Triangle, Triangle, Triangle, Triangle], int]:
    """Triangles that cover the part of `t` in the slab, and how many of them count."""
    direction, start, end = slab
    if direction == ZERO:
        return (t, t, t, t), 1
    first, second, count = _in_front(t, start, direction)
    if not count:
        return (t, t, t, t), 0
    a, b, of_first = _in_front(first, end, scale(direction, -1.0))
    c, d, of_second = _in_front(second, end, scale(direction, -1.0))
    of_second *= count - 1
    parts = (a, b, c, d) if of_first == 2 else (a, c, d, d) if of_first else (c, d, d, d)
    return parts, of_first + of_second
