"""What a haptic cycle tells beside its wrenches. The messages of the same names document it."""

from typing import NamedTuple

from proximity_monitor.penalty import PenaltyLaw
from proximity_monitor.results import Floats, Indices

Vector = tuple[float, float, float]


class Wrench(NamedTuple):
    """Newtons and newton-metres."""

    force: Vector
    torque: Vector


ZERO = Wrench((0.0, 0.0, 0.0), (0.0, 0.0, 0.0))


class ForceSample(NamedTuple):
    """Stamps are in nanoseconds."""

    stamp: int
    pose_stamp: int
    fault: str
    """Empty if it is valid."""
    wrench: Wrench = ZERO
    stiffness: float = 0.0
    damping: float = 0.0


class BodyForces(NamedTuple):
    frame: str
    revision: int
    indices: Indices
    forces: Floats
    """(k, 3)"""
    valid: bool
    unknown_sources: list[str]


class ContactModel(NamedTuple):
    body: str
    robot: str
    structure: str
    body_point: Floats
    point: Floats
    plane_point: Floats
    plane_velocity: list[float]
    normal: Floats
    law: PenaltyLaw
    """Its stiffness is that of the plane."""
    valid_until: int
