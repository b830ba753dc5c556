"""Keeps a robot that slides in STOP from working its way in.

A constraint is a plane, and a little old. Sliding along it on a concave wall loses a trace of room
in every cycle, and a bound that is never above zero would not win that back.
"""

from typing import NamedTuple

from proximity_monitor.monitor.reports import PairReport
from proximity_monitor.monitor.stamps import SECOND

_FREE = 5e-5
"""Metres that a pair may lose before anything is done."""
_SLOPE_PER_METRE = 1000.0
_STEEPEST = 0.25
"""The most that is gained, or blamed on the robot, for each metre that it slides."""


class _Account(NamedTuple):
    pair: PairReport
    lost: float


class Creep:
    """Counts the room that each pair has lost in STOP through the robot's own motion."""

    def __init__(self) -> None:
        self._accounts: dict[tuple[str, str], _Account] = {}

    def follow(self, stopped: list[PairReport], speed: float) -> None:
        """Call with each report's pairs in STOP, and the speed that the robot was last given."""
        earlier, self._accounts = self._accounts, {}
        for pair in stopped:
            key, lost = (pair.near.body_a, pair.near.body_b), 0.0
            if key in earlier:
                last, lost = earlier[key]
                # Tissue velocity is that between its last two samples, so this is its own step.
                by_tissue = pair.near.normal @ pair.velocity_b * (pair.stamp_b - last.stamp_b)
                loss = last.near.distance - pair.near.distance + float(by_tissue) / SECOND
                most = _STEEPEST * speed * max(pair.stamp_a - last.stamp_a, 0) / SECOND
                lost = max(0.0, lost + min(loss, most))
            self._accounts[key] = _Account(pair, lost)

    def slope(self, pair: PairReport) -> float:
        """The room that a pair must gain for each metre that the robot slides."""
        account = self._accounts.get((pair.near.body_a, pair.near.body_b))
        return min(max(account.lost - _FREE, 0.0) * _SLOPE_PER_METRE, _STEEPEST) if account else 0.0
