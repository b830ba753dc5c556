"""The constants that turn penetration into force."""

import math
from dataclasses import dataclass, fields
from numbers import Real

from proximity_monitor.errors import ProximityError


@dataclass(frozen=True)
class PenaltyLaw:
    """A spring of `stiffness` N/m that starts to push `margin` metres before contact.

    `damping` (N·s/m) resists the approach, and on the way out eases the push but never pulls.
    Friction is `friction` times the push, times the tanh of the sliding speed over `slip_speed`.
    """

    stiffness: float = 500.0
    damping: float = 0.0
    friction: float = 0.0
    margin: float = 0.0
    slip_speed: float = 0.002

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if not (isinstance(value, Real) and 0 <= float(value) < math.inf):
                raise ProximityError(
                    f"a penalty law's {field.name} must be a finite number of at least 0, "
                    f"not {value!r}"
                )
        if not self.slip_speed:
            raise ProximityError("a penalty law's slip_speed must be more than 0")
