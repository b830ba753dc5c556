"""Cuts a heavy list of pairs into parts that threads can solve side by side.

The cut follows only the work that the last query counted, so no answer depends on the threads.
"""

import math

import numpy as np

from proximity_monitor.compute.jit import kernel
from proximity_monitor.distance.batch import (
    BEYOND,
    DISTANCE,
    STATUS,
    TREES,
    WORK,
    Bodies,
    Pairs,
    Query,
    Shapes,
    limit_of,
    still_holds,
)
from proximity_monitor.distance.borrowing import borrowed
from proximity_monitor.distance.choice import hashes_first
from proximity_monitor.geometry.patches import Ints
from proximity_monitor.geometry.shape import fit_boxes

PART_WORK = 200_000
"""The least work that is worth a part: several times what handing it over costs."""
_MOST_PARTS = 16


@kernel
def share_out(shapes: Shapes, bodies: Bodies, pairs: Pairs, query: Query) -> tuple[Ints, Ints]:
    """The query's order with the shared pairs first, and where each part starts, then the rest.

    A pair is kept for the rest if it stands to gain from another's answer: from its mirror's, or
    from the limit that a nearer partner sets. The trees that the parts need are fitted here.
    """
    shared, led = np.zeros(len(pairs.costs), np.bool_), np.zeros(len(query.nearest), np.bool_)
    total = 0
    for pair in query.order:
        seeker, mirror = pairs.bodies[pair, 2], query.mirrors[pair]
        near = pairs.labels[pair, STATUS] != BEYOND and (
            pairs.values[pair, DISTANCE] <= query.within[pair]
        )
        independent = near or not led[seeker] or query.nearest[seeker] == -math.inf
        led[seeker] = True
        if independent and pairs.costs[pair, WORK] and not (mirror >= 0 and shared[mirror]):
            shared[pair] = not still_holds(pairs, pair, bodies, limit_of(query, pairs, pair))
            total += pairs.costs[pair, WORK] * shared[pair]

    order, starts = np.empty(len(query.order), np.int64), np.zeros(_MOST_PARTS + 1, np.int64)
    parts, count, made, done = _MOST_PARTS, 0, 0, 0
    while parts * PART_WORK > total:  # A power of two keeps the usual counts of cores even.
        parts //= 2
    if parts < 2:
        return query.order, starts[:1]
    for pair in query.order:
        if shared[pair]:
            if pairs.costs[pair, TREES]:
                a = borrowed(shapes, pairs.bodies[pair, 0])
                b = borrowed(shapes, pairs.bodies[pair, 1])
                if not hashes_first(a, b, bodies, pairs, query, pair):
                    fit_boxes(a)
                    fit_boxes(b)
            order[count], count, done = pair, count + 1, done + pairs.costs[pair, WORK]
            if done * parts >= total * (made + 1):
                made += 1
                starts[made] = count
    for pair in query.order:
        if not shared[pair]:
            order[count], count = pair, count + 1
    return order, starts[: made + 1]
