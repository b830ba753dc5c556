"""Which pairs of bodies count, and with what thresholds."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from proximity_monitor.config.settings import Settings
from proximity_monitor.monitor.own_links import left_out
from proximity_monitor.monitor.reports import PairKind, PairRule
from proximity_monitor.monitor.robot_source import RobotSource
from proximity_monitor.monitor.source import Body, Source
from proximity_monitor.results import Floats, Proximity
from proximity_monitor.robot.kinematics import Robot
from proximity_monitor.robot.neighbours import LinkPair, rigid_parts


@dataclass(frozen=True, slots=True)
class Pair:
    """A link or tool, and what it is measured against."""

    a: Body
    b: Body
    rule: PairRule
    reach: float
    """The clearance up to which it is reported."""

    @property
    def uncertainty(self) -> float:
        return self.a.source.uncertainty + self.b.source.uncertainty


class PairList:
    """Pairs in the form in which a scene is asked about them."""

    def __init__(self, pairs: Sequence[Pair], sources: Sequence[Source]) -> None:
        self.pairs = list(pairs)
        self.names = [(pair.a.name, pair.b.name) for pair in pairs]
        self._by_names = dict(zip(self.names, pairs, strict=True))
        rows = {source: row for row, source in enumerate(sources)}
        self._rows_a = np.array([rows[pair.a.source] for pair in pairs], np.intp)
        self._rows_b = np.array([rows[pair.b.source] for pair in pairs], np.intp)
        self._reach = np.array([pair.reach for pair in pairs])
        self._uncertainty = np.array([pair.uncertainty for pair in pairs])

    def budgets(self, drifts: Floats) -> Floats:
        """By pair: the most that comes off its distance, given each source's drift."""
        spent: Floats = self._uncertainty + drifts[self._rows_a] + drifts[self._rows_b]
        return spent

    def within(self, drifts: Floats) -> Floats:
        """Safety goes by clearance, so each search must reach as far as its budget is wide."""
        limits: Floats = self._reach + self.budgets(drifts)
        return limits

    def of(self, near: Proximity) -> Pair:
        """The pair that a result is about."""
        return self._by_names[near.body_a, near.body_b]


def anatomy_pairs(settings: Settings, bodies: Sequence[Body]) -> list[Pair]:
    """Each link and tool against each structure."""
    pairs, rigid = [], [body for body in bodies if body.rigid]
    for b in bodies:
        if b.rigid:
            continue
        entry = settings.anatomy[b.name]
        limits = entry.stop_distance, entry.slow_distance, entry.guard
        pairs += [
            _pair(settings, a, b, PairRule(PairKind.ANATOMY, _owner(a), b.name, *limits))
            for a in rigid
            if not (entry.ignores(a.name) or _allowed(settings, a, b))
        ]
    return pairs


class RigidPairing:
    """Links and tools against each other. `tell` hears which of a robot's own are left out."""

    def __init__(self) -> None:
        self.tell: Callable[[str], None] = lambda _: None
        self._known: dict[RobotSource, tuple[Robot, dict[LinkPair, str], dict[str, str]]] = {}

    def pairs(self, settings: Settings, bodies: Sequence[Body]) -> list[Pair]:
        """In each pair, a is the body that the configuration lists first, robots before tools."""
        pairs = []
        for a, b in combinations([body for body in bodies if body.rigid], 2):
            if _allowed(settings, a, b) or _touches(settings, a, b) or _touches(settings, b, a):
                continue
            owners = _owner(a), _owner(b)
            if owners[0] != owners[1]:
                stop, slow = map(max, _thresholds(settings, a), _thresholds(settings, b))
                rule = PairRule(PairKind.OTHER, *owners, stop, max(stop, slow))
                pairs.append(_pair(settings, a, b, rule))
            elif self._counts_within_robot(a, b):
                robot = settings.robots[owners[0]]
                limits = robot.self_stop_distance, robot.self_slow_distance
                pairs.append(Pair(a, b, PairRule(PairKind.SELF, *owners, *limits), limits[1]))
        return pairs

    def study(self, source: RobotSource) -> None:
        """Find a robot's own pairs, once for each description."""
        robot = source.robot
        if robot is None or not source.settings.self_collision:
            return
        if source in self._known and self._known[source][0] is robot:
            return
        reasons = left_out(robot, source.srdf)
        self._known[source] = robot, reasons, rigid_parts(robot)
        by_reason = defaultdict(list)
        for pair, reason in reasons.items():
            by_reason[reason].append(" and ".join(sorted(pair)))
        for reason, listed in by_reason.items():
            self.tell(f"{source.name}: not measured, being {reason}: {', '.join(listed)}")

    def _counts_within_robot(self, a: Body, b: Body) -> bool:
        if a.carrier is None or b.carrier is None or not a.carrier[0].settings.self_collision:
            return False
        (source, link_a), (_, link_b) = a.carrier, b.carrier
        self.study(source)
        _, reasons, parts = self._known[source]
        if a.source is b.source:
            return frozenset((link_a, link_b)) not in reasons
        return parts[link_a] != parts[link_b]


def _pair(settings: Settings, a: Body, b: Body, rule: PairRule) -> Pair:
    """A command filter must hear of a pair in time to brake, however thin its slow zone is."""
    reach = rule.slow_distance
    for owner in (rule.owner_a, rule.owner_b):
        if rule.guard and (robot := settings.robots.get(owner)) and robot.command:
            braking = settings.safety.stopping_distance(robot.max_speed)
            reach = max(reach, rule.stop_distance + braking)
    return Pair(a, b, rule, reach)


def _owner(body: Body) -> str:
    return body.name if body.carrier is None else body.carrier[0].name


def _allowed(settings: Settings, a: Body, b: Body) -> bool:
    """A robot's name stands for its links and the tools attached to it."""
    allowed = settings.allowed_collisions
    return bool(allowed) and any(
        other in allowed.get(name, ())
        for first, second in ((a, b), (b, a))
        for name in (first.name, _owner(first))
        for other in (second.name, _owner(second))
    )


def _touches(settings: Settings, tool: Body, other: Body) -> bool:
    """A bare link in `touch_links` is one of the tool's own robot."""
    entry = settings.tools.get(tool.name)
    names = () if entry is None else entry.touch_links
    return other.name in names or other.name.removeprefix(f"{_owner(tool)}/") in names


def _thresholds(settings: Settings, body: Body) -> tuple[float, float]:
    """An attached tool has its robot's, unless it gives its own."""
    owner = settings.robots.get(_owner(body)) or settings.tools[body.name]
    own = settings.tools.get(body.name, owner)
    stop, slow = (
        getattr(own if key in own.model_fields_set else owner, key)
        for key in ("stop_distance", "slow_distance")
    )
    return stop, slow
