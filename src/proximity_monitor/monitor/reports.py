"""What one cycle found. The messages of the same names document the fields."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum

from proximity_monitor.monitor.statistics import CycleStatistics
from proximity_monitor.results import Floats, Impact, Indices, PenaltyWrench, Penetration, Proximity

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
    guard: bool = True
    revision: int = 0
    updates: int = 0
    """How many samples it has sent in all. It is in no message."""

    @property
    def known(self) -> bool:
        """False when nothing can be said about where it is."""
        return self.state in (SourceState.FRESH, SourceState.REMOVED)


class PairKind(IntEnum):
    """What a link or tool is measured against. The values are those of `Proximity.msg`."""

    ANATOMY = 0
    OTHER = 1
    SELF = 2


@dataclass(frozen=True, slots=True)
class PairRule:
    """Who a pair concerns, and the thresholds that apply to it."""

    kind: PairKind
    owner_a: str
    owner_b: str
    stop_distance: float
    slow_distance: float
    guard: bool = True


@dataclass(slots=True)
class ContactReport:
    """One place where two bodies are near."""

    near: Proximity
    clearance: float
    velocity_a: Vector
    velocity_b: Vector
    closing_speed: float
    time_to_contact: float
    jacobian: list[float]
    jacobian_b: list[float]


@dataclass(slots=True)
class PairReport(ContactReport):
    """A link or tool (a) against any body (b), at their closest."""

    rule: PairRule
    stamp_a: int
    stamp_b: int
    uncertainty: float
    drift: float
    joint_names: tuple[str, ...]
    joint_names_b: tuple[str, ...]
    other_contacts: list[ContactReport]
    penetrations: list[Penetration] | None
    """None for a pair in overlap whose regions were not sought."""
    wrench: PenaltyWrench | None
    """Set by `HapticCycle` only."""
    drift_rate: float = 0.0

    @property
    def contacts(self) -> list[ContactReport]:
        """The closest first."""
        return [self, *self.other_contacts]


@dataclass(slots=True, eq=False)
class SelfReport:
    """One structure against itself. The same object serves for as long as nothing changes."""

    body: str
    within: float
    triangles: Indices
    partners: Indices
    distances: Floats
    penetrations: list[Penetration] | None


@dataclass(slots=True)
class ImpactReport:
    impact: Impact
    """Its `time` is of no use here: see `stamp`."""
    stamp: int
    rule: PairRule
    margin: float
    confirmed: bool


@dataclass(slots=True)
class SweepReport:
    """The continuous check of one cycle."""

    swept_from: int
    confirmed_until: int
    impacts: list[ImpactReport]
    restarts: list[tuple[str, str]]
    """A source, and the reason."""
    breaches: list[ImpactReport] = field(default_factory=list)


@dataclass(frozen=True, slots=True, eq=False)
class ArmReport:
    """One robot that has a command filter."""

    name: str
    joint_names: tuple[str, ...]
    positions: Floats
    tip: Floats
    tip_jacobian: Floats
    """(6, joints)"""
    frames: tuple[str, ...]
    rotations: Floats
    """(frames, 3, 3)"""
    shaft_middle: Floats
    withdrawal: Floats
    shaft_bodies: tuple[str, ...]


@dataclass(slots=True)
class Report:
    """One cycle: the pairs that matter, nearest first, and the state of every source."""

    stamp: int
    frame: str
    sources: list[SourceReport]
    pairs: list[PairReport]
    structures: list[SelfReport] = field(default_factory=list)
    statistics: CycleStatistics = field(default_factory=CycleStatistics)
    sweep: SweepReport | None = None
    """Set by `ProximityCycle` while `continuous` is on."""
    arms: list[ArmReport] = field(default_factory=list)
    thresholds: Mapping[str, float] = field(default_factory=dict)
    gaps: Mapping[tuple[str, str], float] = field(default_factory=dict)
    """By two robots or free tools, in order of their names: a lower bound on their clearance."""

    @property
    def unknown_sources(self) -> list[str]:
        """The names of the sources that are missing or stale."""
        return [source.name for source in self.sources if not source.known]

    @property
    def valid(self) -> bool:
        """True only when every source is known."""
        return bool(self.sources) and all(source.known for source in self.sources)
