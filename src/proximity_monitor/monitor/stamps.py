"""The monitor counts time in whole nanoseconds, so that a stamp leaves exactly as it came."""

from typing import Any

from proximity_monitor.errors import ProximityError

SECOND = 1_000_000_000

CLOCK_TOLERANCE = SECOND // 20
"""How far a stamp may be ahead of the clock: simulated time often arrives after its data."""


def nanoseconds(time: Any) -> int:
    """A `builtin_interfaces/Time` as one number."""
    return int(time.sec) * SECOND + int(time.nanosec)


def stamp_fault(stamp: int, now: int) -> str:
    """Why the age of data with this stamp cannot be told, or "" if it can."""
    if stamp <= 0:
        return "its stamp is zero" if stamp == 0 else "its stamp is negative"
    # Simulated time reads zero until the first tick arrives, which is no fault of the data.
    if now and stamp > now + CLOCK_TOLERANCE:
        return f"its stamp is {(stamp - now) / SECOND:.3g} s in the future"
    return ""


def check_stamp(stamp: int, now: int) -> None:
    """Raise unless data with this stamp has an age."""
    if fault := stamp_fault(stamp, now):
        raise ProximityError(fault)


def age_fault(stamp: int, now: int, timeout: float) -> str:
    """How data with this stamp fails `timeout` seconds, to follow "is", or "" if it does not."""
    age = (now - stamp) / SECOND
    if age > timeout:
        return f"{age:.3g} s old, past the timeout of {timeout:g} s"
    if stamp > now + CLOCK_TOLERANCE:
        return f"stamped {-age:.3g} s in the future"
    return ""


class ExactStamps:
    """Converts for the histories, whose float seconds cannot hold a date to the nanosecond."""

    def __init__(self, capacity: int = 4096) -> None:
        self._capacity = capacity
        self._recent: dict[float, int] = {}
        self._earlier: dict[float, int] = {}

    def to_seconds(self, stamp: int) -> float:
        """`stamp` in seconds, remembered for `from_seconds`."""
        if len(self._recent) >= self._capacity:
            self._earlier, self._recent = self._recent, {}
        seconds = stamp / SECOND
        self._recent[seconds] = stamp
        return seconds

    def from_seconds(self, seconds: float) -> int:
        """The stamp that gave `seconds`, or the nearest if that was long ago."""
        return self._recent.get(seconds) or self._earlier.get(seconds) or round(seconds * SECOND)
