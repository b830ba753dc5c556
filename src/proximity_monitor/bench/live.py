"""The three nodes at work: from a joint message to the state that rests on it."""

from collections.abc import Iterator

import numpy as np

from proximity_monitor.bench.case import JOINT_RATE, Case
from proximity_monitor.bench.player import Player, playing
from proximity_monitor.bench.timing import Row

_TWO_CYCLES = 2 / JOINT_RATE
_SOAK_SECONDS, _SOAK_PARTS, _SOAK_SPEED_UP = 1800.0, 10, 10


def live(scale: float, case: Case) -> Iterator[Row]:
    """At the usual rates, there and back: alone, and then with the wrenches being computed too."""
    with playing(case) as player:
        yield from _trip(player, scale, "joint message to state")
        player.ask_for_wrenches()
        yield from _trip(player, scale, "joint message to state, beside wrenches")


def _trip(player: Player, scale: float, title: str) -> Iterator[Row]:
    lap = player.play(max(2 * player.duration * scale, 0.5))
    difference = player.disagreement()
    for name, chosen in (("free space", ~lap.inside), ("in contact", lap.inside)):
        if chosen.any():
            details = lap.details(chosen) | player.footprint()
            worst = float(np.quantile(lap.latencies[chosen], 0.99))
            name = f"{title}, {name}, 99th percentile"
            yield Row(name, worst, "two cycles", _TWO_CYCLES, 1, difference, 1e-5, details)


def soak(scale: float, case: Case) -> Iterator[Row]:
    """Half an hour at ten times the rates. Each row is a tenth of it, beside the first tenth."""
    with playing(case, _SOAK_SPEED_UP) as player:
        player.ask_for_wrenches()
        seconds, first = _SOAK_SECONDS * scale / _SOAK_PARTS, None
        for part in range(1, _SOAK_PARTS + 1):
            # Whole trips there and back, so that each part sees the same motion.
            trips = round(seconds / (2 * player.duration))
            lap = player.play(trips * 2 * player.duration or seconds)
            everything = np.ones_like(lap.inside)
            details = lap.details(everything) | player.footprint()
            worst = float(np.quantile(lap.latencies, 0.99))
            first = first or worst
            difference = player.disagreement() if part == _SOAK_PARTS else 0.0
            name = f"soak, part {part}, 99th percentile"
            yield Row(name, worst, "part 1", first, None, difference, 1e-5, details)
