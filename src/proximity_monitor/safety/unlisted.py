"""What can be said of the pairs that a report leaves out for being far."""

from dataclasses import dataclass

from proximity_monitor.config.safety import SafetySettings
from proximity_monitor.config.settings import Settings
from proximity_monitor.monitor.reports import Report, SourceState
from proximity_monitor.safety.sight import concerns


@dataclass(frozen=True, slots=True)
class Unlisted:
    """The pairs of one robot with one other source."""

    name: str
    spare: float
    """None of them had less clearance than this above its `stop_distance`."""
    speed: float
    """Of the other source."""
    bounded: bool
    """Whether the robot has a listed pair with it that is at least as near as these."""

    def allowed_speed(
        self, settings: SafetySettings, max_speed: float, age: float, travelled: float
    ) -> float:
        """For a robot that has `travelled` so far in the `age` of the report.

        Up to its `max_speed` it need only react in time: listing a pair leaves room to brake.
        """
        left = max(self.spare - travelled - self.speed * age, 0.0)
        return max(min(left / settings.reaction_time, max_speed), settings.allowed_speed(left))


def unlisted(settings: Settings, report: Report, robot: str) -> list[Unlisted]:
    """One for each guarded source that `robot` is measured against."""
    own, found = settings.movers[robot], []
    braking = settings.safety.stopping_distance(own.max_speed)
    for source in report.sources:
        name, structure = source.name, settings.anatomy.get(source.name)
        other = structure or settings.movers.get(name)
        there = source.guard and source.state is SourceState.FRESH
        if other is None or name == robot or not (there and concerns(settings, robot, name)):
            continue
        stop, slow = other.stop_distance, other.slow_distance
        if structure is None:
            stop, slow = max(stop, own.stop_distance), max(slow, own.slow_distance)
        pairs = [p for p in report.pairs if name in (p.rule.owner_a, p.rule.owner_b)]
        if structure is None:
            nearest = report.gaps.get((min(name, robot), max(name, robot)), slow)
        else:
            nearest = min((pair.clearance for pair in pairs), default=slow)
        # A filtered robot's pairs are listed up to its stopping distance. Any other is given as
        # much, or a thin slow zone would slow it for the age that every report has.
        spare = max(slow - stop, braking, nearest - stop)
        bounded = any(robot in (pair.rule.owner_a, pair.rule.owner_b) for pair in pairs)
        found.append(Unlisted(name, spare, source.speed, bounded))
    return found
