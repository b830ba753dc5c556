"""What one cycle found. The messages of the same names document the fields."""

from dataclasses import dataclass
from enum import IntEnum

from proximity_monitor.results import PenaltyWrench, Proximity

Vector = list[float]


class SourceState(IntEnum):
    """Whether a source can be used. The values are those of `Source.msg`."""

    MISSING = 0
    FRESH = 1
    STALE = 2
    REMOVED = 3


@dataclass(slots=True)
class SourceReport:
    """One robot, tool or structure. Stamps are in nanoseconds, ages in seconds."""

    name: str
    state: SourceState
    reason: str = ""
    refusal: str = ""
    stamp: int = 0
    age: float = float("inf")
    speed: float = 0.0
    too_fast: bool = False

    @property
    def known(self) -> bool:
        """False when nothing can be said about where it is."""
        return self.state in (SourceState.FRESH, SourceState.REMOVED)


@dataclass(slots=True)
class PairReport:
    """One link or tool (a) against one structure (b)."""

    near: Proximity
    stamp_a: int
    stamp_b: int
    clearance: float
    uncertainty: float
    drift: float
    velocity_a: Vector
    velocity_b: Vector
    closing_speed: float
    time_to_contact: float
    joint_names: tuple[str, ...]
    jacobian: list[float]
    wrench: PenaltyWrench | None = None
    """Set by `HapticCycle` only."""


@dataclass(slots=True)
class Report:
    """One cycle: the pairs that matter, nearest first, and the state of every source."""

    stamp: int
    frame: str
    sources: list[SourceReport]
    pairs: list[PairReport]

    @property
    def unknown_sources(self) -> list[str]:
        """The names of the sources that are missing or stale."""
        return [source.name for source in self.sources if not source.known]

    @property
    def valid(self) -> bool:
        """True only when every source is known."""
        return bool(self.sources) and all(source.known for source in self.sources)
