"""Keeps a node's cycles just behind joint states that come at the same rate.

Otherwise chance decides, once and for all, whether each sample waits for no time or a whole period.
"""

import cmath
import math

_CYCLES = 20
_LONGEST_WAIT = 0.35
"""Of a period, on average."""
_STEADY = 0.7
"""The least length of the waits' mean as points on a circle. Another rate scatters them."""
_LONGEST_CYCLE = 0.5
"""Of a period. A node that is busier has no time to give up."""


class Phase:
    """`period` is the cycles', in seconds."""

    def __init__(self, period: float) -> None:
        self._period = period
        self._waits: list[float] = []

    def should_slip(self, wait: float, spent: float) -> bool:
        """Whether to start the period again as this cycle ends, which delays all later ones.

        The newest joint state had come `wait` seconds before it began, and it took `spent`.
        """
        if not (0 <= wait < 1.2 * self._period and spent < _LONGEST_CYCLE * self._period):
            return False
        self._waits.append(wait / self._period)
        if len(self._waits) < _CYCLES:
            return False
        waits, self._waits = self._waits, []
        is_steady = abs(sum(cmath.rect(1, math.tau * each) for each in waits)) > _STEADY * _CYCLES
        return is_steady and sum(waits) > _LONGEST_WAIT * _CYCLES
