"""Plain types that the engines share with code that must not load them."""

from dataclasses import dataclass
from enum import Enum, IntEnum

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.uint32]

METHODS = ("auto", "gjk_hash", "tree")
CULLINGS = ("auto", "boxes")
DEVICES = ("auto", "opencl", "cpu")


class Kind(str, Enum):
    """Which side of a surface is material. Members compare equal to their names as text."""

    SOLID = "solid"
    SHEET = "sheet"
    ONE_SIDED = "one_sided"
    CAVITY = "cavity"

    def __str__(self) -> str:
        return self.value


class Status(IntEnum):
    """How far a result can be taken at its word."""

    UNKNOWN = 0
    """Nothing was computed."""
    EXACT = 1
    """The distance is exact up to rounding, or is a depth known to 1e-5 m."""
    APPROXIMATE = 2
    """The distance was read from a field, and is within `error` of the truth."""
    BEYOND = 3
    """The pair is farther apart than was asked for: a lower bound, with no points."""
    CUT_SHORT = 4
    """The search ran out of work: a lower bound, with the worst points found so far."""


@dataclass(slots=True, eq=False)
class Proximity:
    """How near two bodies are. Metres, in the world frame."""

    distance: float
    """The least distance when apart; minus the depth in overlap."""
    point_a: Floats
    point_b: Floats
    normal: Floats
    """Unit vector from a toward b. Body a gains room by moving along `-normal`."""
    triangle_a: int
    """Row of the mesh's `triangles` that holds `point_a`; -1 when there are no points."""
    triangle_b: int
    body_a: str
    body_b: str
    status: Status
    error: float
    """The true distance is at least `distance - error`."""


@dataclass(slots=True, eq=False)
class PenaltyWrench:
    """What a rigid body feels from one surface. Newtons and newton-metres, in world axes."""

    force: Floats
    torque: Floats
    point: Floats
    """The point that `torque` is about: the rigid body's origin."""
    area: float
    """Area of the surface in contact, in square metres."""
    reliable: bool
    """False when the contact is deeper than the field can see: do not display the force."""
    closest: Proximity
