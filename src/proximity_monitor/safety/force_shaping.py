"""Turns a contact's wrench into one that a device can display without gaining energy.

A spring of stiffness K and damping B that is displayed `lag` seconds late, on average, gives
energy to a device unless the device's own damping b exceeds K * lag + B. That is Colgate and
Schenkel's bound for a sampled wall, with the delay added to its half period. The wrench is
scaled down until the bound holds.
"""

import math

from proximity_monitor.config.force_outputs import ForceOutputSettings
from proximity_monitor.monitor.reactions import ZERO, Vector, Wrench

_USABLE_DAMPING = 0.75
"""The share of the device's damping that the lag may cancel. At the bound itself, it would ring."""
_LAG_MEMORY = 0.1
"""Seconds over which the lag is averaged, so that one late sample does not soften the tissue."""
_LONGEST_STEP = 0.02
"""Seconds. A pause between two samples earns no larger a step than this much time does."""


class Shaper:
    """Scales, caps and slew-limits one unbroken run of wrenches, starting from zero."""

    def __init__(self, settings: ForceOutputSettings) -> None:
        self._settings = settings
        self._sent = ZERO
        self._gain = 0.0
        self._age: float | None = None
        self._watched = 0.0
        self.lag = settings.device_delay
        """The mean age of the force at the device: the delay plus half the period."""
        self.limit = 1.0
        """The share of the wrench that this lag allows."""

    def shape(
        self, wrench: Wrench, stiffness: float, damping: float, age: float, elapsed: float
    ) -> Wrench:
        """`age` is that of the wrench's pose, and `elapsed` the time since the last call."""
        settings = self._settings
        between_poses = self._measure(max(age, 0.0), elapsed)
        activity = settings.scale * settings.motion_scale * (stiffness * self.lag + damping)
        usable = _USABLE_DAMPING * settings.device_damping
        self.limit = usable / max(activity, usable)
        elapsed = min(elapsed, _LONGEST_STEP)
        if wrench == ZERO:
            self._gain = 1.0
        else:
            # Stiffening a spring that is pressed adds energy, so the gain only creeps up.
            self._gain = min(self.limit, self._gain + self.limit * elapsed / settings.ramp_time)
            self._yield_to_slew(wrench.force, max(elapsed, min(between_poses, _LONGEST_STEP)))
        factor, step = settings.scale * self._gain, settings.max_force_rate * elapsed
        force = _capped(wrench.force, factor, settings.max_force)
        torque = _capped(wrench.torque, factor, settings.max_torque)
        self._sent = Wrench(
            _towards(self._sent.force, force, step),
            _towards(self._sent.torque, torque, step * settings.max_torque / settings.max_force),
        )
        return self._sent

    def _measure(self, age: float, elapsed: float) -> float:
        """Update `lag`, and return the time between the last pose and this one."""
        last, self._age = self._age, age
        if last is None:
            self.lag += age
            return 0.0
        if elapsed > 0:
            self._watched = min(self._watched + elapsed, max(_LAG_MEMORY, elapsed))
            displayed = last + elapsed / 2 + self._settings.device_delay
            self.lag += (displayed - self.lag) * elapsed / self._watched
        return last + elapsed - age

    def _yield_to_slew(self, force: Vector, span: float) -> None:
        """A force that trailed its spring on the way in would trail it on the way out too, and
        give back more than it took. So a spring that outruns the slew limit is softened instead.
        """
        settings = self._settings
        reachable = math.hypot(*self._sent.force) + settings.max_force_rate * span
        wanted = settings.scale * math.hypot(*force)
        if reachable < min(self._gain * wanted, settings.max_force):
            self._gain = reachable / wanted


def _capped(vector: Vector, factor: float, cap: float) -> Vector:
    length = math.hypot(*vector)
    if length * factor > cap:
        factor = cap / length
    return vector[0] * factor, vector[1] * factor, vector[2] * factor


def _towards(start: Vector, end: Vector, step: float) -> Vector:
    gap = math.dist(start, end)
    if gap <= step:
        return end
    (x, y, z), share = start, step / gap
    return x + share * (end[0] - x), y + share * (end[1] - y), z + share * (end[2] - z)
