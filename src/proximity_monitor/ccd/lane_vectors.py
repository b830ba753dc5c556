"""Three-vectors in float32, one to a lane, and the allowance for their rounding."""

from proximity_monitor.compute.jit import inline
from proximity_monitor.compute.lanes import LANES, Floats32, Lanes, load, root, spread, spread_at
from proximity_monitor.geometry.tolerances import FLOAT32_ROUNDING

Vectors = tuple[Lanes, Lanes, Lanes]

ERROR = 4 * FLOAT32_ROUNDING
"""Of a gap, as a ratio to the largest coordinate: 128 roundings, where no test takes 50."""
FLOOR = 1e-30
"""Near this, float32 begins to lose digits."""
EVERY_LANE = -1


@inline
def read(numbers: Floats32, at: int, lane: int) -> Lanes:
    """The row that begins at `at`, or one of its lanes in all."""
    return load(numbers, at) if lane == EVERY_LANE else spread_at(numbers, at + lane)


@inline
def read_vectors(numbers: Floats32, at: int, lane: int) -> Vectors:
    return (
        read(numbers, at, lane),
        read(numbers, at + LANES, lane),
        read(numbers, at + 2 * LANES, lane),
    )


@inline
def dots(a: Vectors, b: Vectors) -> Lanes:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def crosses(a: Vectors, b: Vectors) -> Vectors:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inline
def directions(a: Vectors) -> Vectors:
    """At length 1, or less if too short or too long to measure. No gap looks wider along them."""
    factor = spread(1.0) / root(dots(a, a) + spread(FLOOR))
    return a[0] * factor, a[1] * factor, a[2] * factor
