"""What is decided of one robot in one cycle. `SafetyState.msg` documents the fields."""

from dataclasses import dataclass
from enum import IntEnum

from proximity_monitor.monitor.reports import PairReport, PairRule


class Level(IntEnum):
    """The values are those of `SafetyState.msg`, so they are not in order: see `severity`."""

    UNKNOWN = 0
    CLEAR = 1
    SLOW = 2
    STOP = 3

    @property
    def severity(self) -> int:
        """Higher is worse."""
        return self.value or len(Level)


@dataclass(frozen=True, slots=True)
class Limit:
    """A guarded pair as of now, which is some time after it was measured."""

    body_a: str
    body_b: str
    rule: PairRule
    level: Level
    distance: float
    error: float = 0.0
    uncertainty: float = 0.0
    drift: float = 0.0
    pair: PairReport | None = None
    """None for one that is in the newest report no more, and still holds a level."""

    @property
    def clearance(self) -> float:
        return self.distance - self.error - self.uncertainty - self.drift

    @property
    def spare(self) -> float:
        """The clearance above its `stop_distance`."""
        return self.clearance - self.rule.stop_distance

    def involves(self, robot: str) -> bool:
        return robot in (self.rule.owner_a, self.rule.owner_b)


@dataclass(frozen=True, slots=True)
class State:
    robot: str
    level: Level
    speed_scale: float
    reason: str
    unknown_sources: tuple[str, ...] = ()
    latched: bool = False
    limit: Limit | None = None
    robot_stamp: int = 0
    max_speed: float = 0.0

    @property
    def badness(self) -> tuple[int, float, float]:
        """Orders states from best to worst."""
        spare = self.limit.spare if self.limit else float("inf")
        return self.level.severity, -self.speed_scale, -spare
