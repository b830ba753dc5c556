"""Tells from bounds alone that `Levels` would leave a robot's level as it is."""

import math
from typing import NamedTuple

from proximity_monitor.config.safety import SafetySettings
from proximity_monitor.monitor.stamps import SECOND
from proximity_monitor.safety.state import Level, State


def is_held(settings: SafetySettings, since: float, now: int) -> bool:
    """Whether a pair that was last in a zone at `since` still has its level."""
    return 0 <= now - since < settings.hold * SECOND


class Nearness(NamedTuple):
    """Of all of one robot's guarded pairs: whether any is in each zone."""

    stops: bool
    """Surely."""
    slows: bool
    may_stop: bool
    may_slow: bool
    lingers_stop: bool
    """Possibly, with the hysteresis added."""
    lingers_slow: bool


class Standing:
    """For one robot. It must be asked at every sample."""

    def __init__(self) -> None:
        self._holds = dict.fromkeys((Level.STOP, Level.SLOW), (-math.inf, False))
        """By level: when it was last surely deserved, and whether all was clear of it."""

    def stands(
        self, state: State, near: Nearness, settings: SafetySettings, now: int, blind: bool
    ) -> bool:
        """Whether a cycle now would surely give the level of `state` again, and start no hold."""
        held = {}
        for level, deserved, lingers in (
            (Level.STOP, near.stops, near.lingers_stop),
            (Level.SLOW, near.slows, near.lingers_slow),
        ):
            # A hold runs out by itself, once one cycle has seen every pair clear of the hysteresis.
            since, was_clear = self._holds[level]
            since = now if deserved else since
            self._holds[level] = since, not lingers
            held[level] = was_clear and not lingers and is_held(settings, since, now)
        if state.level is Level.UNKNOWN:
            return blind
        if state.level is Level.STOP:
            return near.stops or state.latched or (held[Level.STOP] and near.slows)
        if state.level is Level.SLOW:
            return not near.may_stop and (near.slows or held[Level.SLOW])
        return not near.may_slow
