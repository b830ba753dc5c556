"""Two placed bodies, as the queries about one pair take them. All work is in b's frame."""

from dataclasses import dataclass

import numpy as np

from proximity_monitor.geometry.shape import REACH, SIZE, Shape
from proximity_monitor.geometry.tolerances import ROUNDING, SLIVER_ERROR
from proximity_monitor.results import Floats


@dataclass(frozen=True)
class Couple:
    """Both shapes have trees."""

    a: Shape
    b: Shape
    a_to_b: Floats
    b_to_world: Floats
    names: tuple[str, str]
    measured: tuple[Shape, Shape]
    """The same two, without their buried faces if a depth search has met any."""

    @property
    def own(self) -> bool:
        """Whether this is one body against itself."""
        return self.names[0] == self.names[1]

    @property
    def rounding(self) -> float:
        shift = np.linalg.norm(self.a_to_b[:3, 3]) + 2 * np.linalg.norm(self.b_to_world[:3, 3])
        return ROUNDING * float(self.a.state[REACH] + self.b.state[REACH] + shift)

    @property
    def error(self) -> float:
        """Surfaces this near may cross."""
        return 2 * self.rounding + SLIVER_ERROR * float(self.a.state[SIZE] + self.b.state[SIZE])
