"""How to replay. Nothing here loads a kernel."""

import math
from dataclasses import dataclass

from proximity_monitor.errors import ProximityError


@dataclass(frozen=True)
class Options:
    """As the flags of `proximity-monitor replay` with the same names."""

    start: float = 0.0
    end: float | None = None
    namespace: str | None = None
    fixed_thresholds: bool = False
    every_cycle: bool = False
    results_bag: str | None = None
    live: bool = False
    verify: bool = False

    def __post_init__(self) -> None:
        if not 0 <= self.start < math.inf:
            raise ProximityError(f"--start must be 0 or more seconds, not {self.start:g}")
        if self.end is not None and not self.start < self.end:
            raise ProximityError(f"--end ({self.end:g} s) must be after --start ({self.start:g} s)")
