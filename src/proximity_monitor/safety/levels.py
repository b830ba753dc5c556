"""Gives each pair its level, and keeps that from flickering about a threshold."""

import math
from collections.abc import Iterable
from dataclasses import replace

from proximity_monitor.config.safety import SafetySettings
from proximity_monitor.monitor.reports import ContactReport, PairKind, PairReport
from proximity_monitor.safety.standing import is_held
from proximity_monitor.safety.state import Level, Limit

_ZONES = (Level.SLOW, Level.STOP)


class Levels:
    """A pair enters a level at once, and leaves it only when it has been past the threshold by the
    `hysteresis` for the whole `hold`: clearance rises with each new sample, and then ages."""

    def __init__(self) -> None:
        self._entered: dict[tuple[str, str, Level], tuple[int, Limit]] = {}
        """When each pair was last in each zone, and as what."""

    def limits(
        self, settings: SafetySettings, pairs: Iterable[PairReport], age: float, now: int
    ) -> list[Limit]:
        """Those of `pairs`, measured `age` seconds ago, and of others that still hold a level."""
        # With no hold, the last cycle's zones must still be there for the hysteresis.
        earlier = self._entered
        self._entered = {k: v for k, v in earlier.items() if is_held(settings, v[0], now)}
        limits: dict[tuple[str, str], Limit] = {}
        for pair in pairs:
            near, rule = pair.near, pair.rule
            bodies, drift = (near.body_a, near.body_b), pair.drift + pair.drift_rate * age
            budget = near.distance, near.error, pair.uncertainty, drift
            limit = Limit(*bodies, rule, Level.CLEAR, *budget, pair)
            for zone, edge in zip(_ZONES, (rule.slow_distance, rule.stop_distance), strict=True):
                key = (*bodies, zone)
                inside = limit.clearance <= edge + settings.hysteresis * (key in earlier)
                if inside or key in self._entered:
                    limit = Limit(*bodies, rule, zone, *budget, pair)
                if inside:
                    self._entered[key] = now, limit
            limits[bodies] = limit
        for (body_a, body_b, zone), (_, limit) in self._entered.items():
            if (known := limits.get((body_a, body_b))) is None or known.level < zone:
                limits[body_a, body_b] = replace(limit, pair=None)
        return list(limits.values())


def tissue_approach(pair: PairReport, contact: ContactReport) -> float:
    """How fast a structure's point comes toward the tool. Another robot has its own limit."""
    if pair.rule.kind is not PairKind.ANATOMY:
        return 0.0
    speed = -float(contact.near.normal @ contact.velocity_b)
    return speed if math.isfinite(speed) else 0.0


def speed_scale(settings: SafetySettings, limit: Limit, max_speed: float) -> float:
    """Falls steadily across the slow zone, and is never too fast to stop in time."""
    if limit.level is not Level.SLOW:
        return float(limit.level is Level.CLEAR)
    width = limit.rule.slow_distance - limit.rule.stop_distance
    scale = min(limit.spare / width, 1.0) if width else 1.0
    if max_speed:
        approach = max(tissue_approach(limit.pair, limit.pair), 0.0) if limit.pair else 0.0
        scale = min(scale, settings.allowed_speed(limit.spare, approach) / max_speed)
    return scale
