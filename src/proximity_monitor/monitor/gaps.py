"""Bounds how near each two robots or free tools are, where no pair of theirs is listed."""

from collections.abc import Sequence

import numpy as np

from proximity_monitor.monitor.pairing import Pair
from proximity_monitor.monitor.reports import PairKind
from proximity_monitor.monitor.source import corners
from proximity_monitor.results import Floats


class Gaps:
    """For one list of pairs between rigid bodies."""

    def __init__(self, pairs: Sequence[Pair]) -> None:
        self._rows = [row for row, pair in enumerate(pairs) if pair.rule.kind is PairKind.OTHER]
        others = [pairs[row] for row in self._rows]
        self._bodies = list(dict.fromkeys(body for pair in others for body in (pair.a, pair.b)))
        self._boxes = np.array([corners(body.mesh) for body in self._bodies])
        self._a, self._b = (
            [self._bodies.index(getattr(pair, side)) for pair in others] for side in "ab"
        )
        owners = [tuple(sorted((pair.rule.owner_a, pair.rule.owner_b))) for pair in others]
        self._groups = {(a, b): [each == (a, b) for each in owners] for a, b in owners}

    def clearances(self, budgets: Floats) -> dict[tuple[str, str], float]:
        """By the two owners. `budgets` has what comes off each pair's distance."""
        if not self._rows:
            return {}
        places = (np.array([body.pose for body in self._bodies]) @ self._boxes)[:, :3]
        low, high = places.min(axis=2), places.max(axis=2)
        apart = np.maximum(low[self._a] - high[self._b], low[self._b] - high[self._a]).clip(0)
        gaps = np.linalg.norm(apart, axis=1)
        # Boxes that meet say nothing of a depth.
        room = np.where(gaps > 0, gaps - budgets[self._rows], -np.inf)
        return {owners: float(room[chosen].min()) for owners, chosen in self._groups.items()}
