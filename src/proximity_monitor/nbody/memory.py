"""What one search for nearest neighbours hands to the next, and the reading of its winners."""

import numpy as np

from proximity_monitor.compute.jit import inline, kernel
from proximity_monitor.distance.batch import BEYOND, DISTANCE, STATUS, VERSION_A, Pairs
from proximity_monitor.geometry.patches import Ints
from proximity_monitor.geometry.vectors import row, store
from proximity_monitor.results import Floats, Status

_EXACT = int(Status.EXACT)
_RECALLED = 16
"""Only a body's nearest boxes are looked through for a pair that is solved already."""


@kernel
def _starts(bodies: Ints, slots: int) -> tuple[Ints, Ints]:
    """By slot, the first and the end of its rows."""
    first, end = np.zeros(slots, np.int64), np.zeros(slots, np.int64)
    for pair in range(len(bodies)):
        if not end[bodies[pair, 0]]:
            first[bodies[pair, 0]] = pair
        end[bodies[pair, 0]] = pair + 1
    return first, end


@inline
def _find(bodies: Ints, first: Ints, end: Ints, a: int, b: int) -> int:
    for pair in range(first[a], min(end[a], first[a] + _RECALLED)):
        if bodies[pair, 1] == b:
            return pair
    return -1


@kernel
def recall(last: Pairs, pairs: Pairs, slots: int) -> tuple[Ints, Ints]:
    """Carry over what the last query found. Returns the `order` and `mirrors` of a `Query`."""
    first, end = _starts(pairs.bodies, slots)
    count = len(pairs.bodies)
    order, mirrors, early = np.empty(count, np.int64), np.empty(count, np.int64), 0
    for old in range(len(last.bodies)):
        if last.memory[old, VERSION_A] < 0:
            continue
        pair = _find(pairs.bodies, first, end, last.bodies[old, 0], last.bodies[old, 1])
        for column in range(last.values.shape[1] if pair >= 0 else 0):
            pairs.values[pair, column] = last.values[old, column]
        for column in range(last.memory.shape[1] if pair >= 0 else 0):
            pairs.memory[pair, column] = last.memory[old, column]
        for column in range(last.costs.shape[1] if pair >= 0 else 0):
            pairs.costs[pair, column] = last.costs[old, column]
        if pair >= 0:
            store(pairs.labels, pair, 0, row(last.labels, old))
    for wanted in (True, False):  # Those that were near go first, and set tight limits.
        for pair in range(count):
            if (pairs.labels[pair, STATUS] == _EXACT) == wanted:
                order[early], early = pair, early + 1
                mirrors[pair] = _find(
                    pairs.bodies, first, end, pairs.bodies[pair, 1], pairs.bodies[pair, 0]
                )
    return order, mirrors


@kernel
def winners(pairs: Pairs, nearest: Floats) -> Ints:
    """The first of each body's pairs that is at its `nearest` distance."""
    rows, count = np.empty(len(nearest), np.int64), 0
    for pair in range(len(pairs.bodies)):
        body = pairs.bodies[pair, 2]
        taken = count and pairs.bodies[rows[count - 1], 2] == body
        if (
            not taken
            and pairs.labels[pair, STATUS] != BEYOND
            and pairs.values[pair, DISTANCE] <= nearest[body]
        ):
            rows[count] = pair
            count += 1
    return rows[:count]
