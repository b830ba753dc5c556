"""The depth search's work list: a heap in the rows of one array, highest bound first."""

from typing import NamedTuple

from proximity_monitor.compute.jit import inline, inner, uint64
from proximity_monitor.distance.search import QUEUE_COLUMNS, Scratch
from proximity_monitor.geometry.triangles import Triangle
from proximity_monitor.geometry.vectors import Vec, row_at, store
from proximity_monitor.results import Floats

BOUND = 0


class Ball(NamedTuple):
    """Space that none of the host's triangles enters, so all of it is inside or none is."""

    centre: Vec
    radius: float
    """Negative outside the material; 0 if nothing is known."""


class Region(NamedTuple):
    """Part of the guest's surface: a node of its tree, or a piece of one of its triangles."""

    bound: float
    """No point of the region is deeper."""
    node: int
    """-1 for a piece."""
    triangle: int
    piece: Triangle
    """For a node, the `slabs.Slab` to which it is confined."""
    near: int
    """A triangle of the host that is near the region."""
    also_near: int
    buried: bool
    """Known to be wholly in the host's material."""
    ball: Ball
    """Near the region, which may spare it an inside test."""
    second: bool
    """Whether the guest is the second of the two bodies."""


@inline
def _copy(queue: Floats, source: int, target: int) -> None:
    for column in range(QUEUE_COLUMNS):
        queue[uint64(target), column] = queue[uint64(source), column]


@inner
def offer(scratch: Scratch, size: int, region: Region, enough: float) -> int:
    """Add `region` if its bound exceeds `enough`, and return the new size. There must be room."""
    if region.bound <= enough:
        scratch.settled[0] = max(scratch.settled[0], region.bound)
        return size
    queue, slot = scratch.queue, size
    while slot and queue[(slot - 1) // 2, BOUND] < region.bound:
        _copy(queue, (slot - 1) // 2, slot)
        slot = (slot - 1) // 2
    store(queue, slot, 0, (region.bound, float(region.node), float(region.triangle)))
    store(queue, slot, 3, (float(region.near), float(region.also_near), 1.0 * region.buried))
    store(queue, slot, 6, region.piece[0])
    store(queue, slot, 9, region.piece[1])
    store(queue, slot, 12, region.piece[2])
    store(queue, slot, 15, region.ball.centre)
    queue[slot, 18], queue[slot, 19] = region.ball.radius, 1.0 * region.second
    return size + 1


@inner
def pop(queue: Floats, size: int) -> tuple[Region, int]:
    """Take out the region with the highest bound. Also returns the new size."""
    bound, node, triangle = row_at(queue, 0, 0)
    near, also_near, buried = row_at(queue, 0, 3)
    piece = (row_at(queue, 0, 6), row_at(queue, 0, 9), row_at(queue, 0, 12))
    ball, second = Ball(row_at(queue, 0, 15), queue[0, 18]), queue[0, 19] > 0
    size -= 1
    slot = 0
    while 2 * slot + 1 < size:
        child = 2 * slot + 1
        child += child + 1 < size and queue[child + 1, BOUND] > queue[child, BOUND]
        if queue[child, BOUND] <= queue[size, BOUND]:
            break
        _copy(queue, child, slot)
        slot = child
    _copy(queue, size, slot)
    return Region(
        bound, int(node), int(triangle), piece, int(near), int(also_near), buried > 0, ball, second
    ), size
