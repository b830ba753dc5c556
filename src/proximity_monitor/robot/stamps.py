"""What the joint and frame histories agree on about time. Stamps are in seconds."""

import math

from proximity_monitor.errors import ProximityError

TIME_JUMP = 1.0
"""A sample this much older than the newest means that time restarted, not that it came late."""


def check_stamp(stamp: float) -> None:
    """Raise unless `stamp` is a time at which something was measured."""
    if stamp == 0:
        raise ProximityError("the stamp is zero, which marks the data as invalid")
    if not 0 < stamp < math.inf:
        raise ProximityError(f"the stamp must be a finite, positive time, not {stamp}")
