"""Trees of boxes that move.

A box that moves in a straight line between its start and its end holds whatever does the same.
That is far tighter than the box around the whole sweep, and it says when two boxes first meet.
"""

import math
from typing import NamedTuple

from proximity_monitor.ccd.features import (
    Mover,
)
from proximity_monitor.compute.jit import inline, kernel
from proximity_monitor.geometry.tree import Tree, fitted_to
from proximity_monitor.geometry.vectors import (
    Vec,
    absolute,
    greater,
    highest,
    lesser,
    lowest,
    most,
    row_at,
    sub,
)
from proximity_monitor.results import Floats

MovingBox = tuple[Vec, Vec, Vec, Vec]
"""The low and the high corner at the start, and at the end."""


class Swept(NamedTuple):
    mover: Mover
    tree: Tree
    """Fitted to the start."""
    end_bounds: Floats


@kernel
def swept(mover: Mover, tree: Tree) -> Swept:
    """Only the tree's structure is used."""
    return Swept(mover, fitted_to(tree, mover.start), fitted_to(tree, mover.end).bounds)


@inline
def node_box(body: Swept, node: int) -> MovingBox:
    start, end = body.tree.bounds, body.end_bounds
    return (
        row_at(start, node, 0),
        row_at(start, node, 3),
        row_at(end, node, 0),
        row_at(end, node, 3),
    )


@inline
def meeting_time(a: MovingBox, b: MovingBox, pad: float) -> float:
    """When the boxes first come within `pad` on every axis; infinite if they never do."""
    starts, ends = (sub(b[0], a[1]), sub(a[0], b[1])), (sub(b[2], a[3]), sub(a[2], b[3]))
    if most(highest(starts[0], starts[1])) <= pad:
        return 0.0
    if most(highest(lowest(starts[0], ends[0]), lowest(starts[1], ends[1]))) > pad:
        return math.inf
    enter, leave = 0.0, 1.0
    for side in range(2):
        for axis in range(3):
            now, later = starts[side][axis] - pad, ends[side][axis] - pad
            crossing = now / (now - later)
            enter = greater(enter, crossing if now > 0.0 else 0.0)
            leave = lesser(leave, crossing if later > 0.0 else 1.0)
    return enter if enter <= leave else math.inf


@inline
def longest_side(box: MovingBox) -> float:
    return most(sub(box[1], box[0]))


@inline
def reach_of(box: MovingBox) -> float:
    """Its largest coordinate."""
    return most(
        highest(
            highest(absolute(box[0]), absolute(box[1])), highest(absolute(box[2]), absolute(box[3]))
        )
    )
