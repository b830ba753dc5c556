"""Notices the two silences that no report can tell of: the clock's, and the haptic node's."""

from proximity_monitor.monitor.stamps import age_fault
from proximity_monitor.safety.sight import Faults

CLOCK, HAPTICS = "clock", "distance_field_node"


class Watches:
    """Unless it `needs_haptics`, that node is watched only once it has been heard."""

    def __init__(self, timeout: float, needs_haptics: bool) -> None:
        self._timeout, self._needs_haptics = timeout, needs_haptics
        self._haptics: int | None = None
        self._now, self._since = 0, 0.0

    def hear_haptics(self, stamp: int) -> None:
        """It is reading poses, and its cycles are running."""
        self._haptics = stamp

    def faults(self, now: int, steady: float) -> Faults:
        """`now` is in nanoseconds of ROS time, and `steady` in seconds of a clock that runs."""
        if now != self._now:
            self._now, self._since = now, steady
        faults = {}
        if not now:
            faults[CLOCK] = "no time has arrived on /clock"
        elif (still := steady - self._since) > self._timeout:
            faults[CLOCK] = f"it has stood still for {still:.3g} s"
        if self._haptics is None:
            if self._needs_haptics:
                faults[HAPTICS] = "it has not been heard from"
        elif fault := age_fault(self._haptics, now, self._timeout):
            faults[HAPTICS] = f"its last sign of life is {fault}"
        return faults
