"""The cycle of `nbody_node`: exact signed distances, contacts and separations."""

import time
from collections.abc import Callable, Sequence

import numpy as np

from proximity_monitor import warm_up
from proximity_monitor.compute.opencl import describe_device
from proximity_monitor.config.settings import Settings
from proximity_monitor.monitor.accounts import Found, budget, clearance
from proximity_monitor.monitor.arms import Arms
from proximity_monitor.monitor.cycle import Cycle
from proximity_monitor.monitor.folds import Folds
from proximity_monitor.monitor.gaps import Gaps
from proximity_monitor.monitor.inputs import Inputs
from proximity_monitor.monitor.pairing import Pair, PairList, RigidPairing
from proximity_monitor.monitor.reports import PairKind, Report, SelfReport
from proximity_monitor.monitor.source import Body
from proximity_monitor.monitor.statistics import CycleStatistics
from proximity_monitor.monitor.sweeper import Sweeper
from proximity_monitor.monitor.trajectory import Proposal
from proximity_monitor.results import Floats

_FILTER_CONTACTS = 4


class ProximityCycle(Cycle):
    """`ProximityCycle(inputs).run(now)` gives the `Report` behind `proximity/pairs`.

    It also measures links and tools against each other, and structures against themselves.
    One that is `live` cuts its sweep short rather than fall ever further behind.
    """

    def __init__(self, inputs: Inputs, live: bool = False, sweeper: Sweeper | None = None) -> None:
        """It tells `sweeper` of its pairs, and uses that in place of one of its own."""
        super().__init__(inputs)
        self._pairing = RigidPairing()
        self._rigid = PairList([], [])
        self._rigid_bodies: list[Body] = []
        self._rigid_paired_by: Settings | None = None
        self._folds = Folds(self.scene)
        self._commanded, self._gaps = Arms(inputs), Gaps([])
        self._sweeper = (sweeper or Sweeper(inputs, live)) if inputs.settings.continuous else None
        self._near: list[Found] = []
        self._floors = np.empty(0)
        """By pair, anatomy's first: a lower bound on its distance, unless it is in `_near`."""

    def prepare(self, progress: Callable[[str], None] = lambda _: None) -> None:
        """`progress` hears which of a robot's own pairs are left out, now or on its arrival."""
        super().prepare(progress)
        self._pairing.tell = progress
        for robot in self.inputs.robots.values():
            self._pairing.study(robot)

    @property
    def pairs(self) -> list[Pair]:
        """All that the last cycle considered, anatomy's first."""
        return self._anatomy.pairs + self._rigid.pairs

    def run(self, now: int) -> Report:
        """`measure`, and then sweep the motion since the last cycle."""
        report = self.measure(now)
        if self._sweeper is not None:
            report.sweep = self._sweeper.sweep(now, self._floors, self._near, report.statistics)
            report.statistics.seconds += report.statistics.sweep_seconds
        return report

    def measure(self, now: int) -> Report:
        """A cycle with no sweep. It also has what `safety_node` needs of the robots."""
        report = super().run(now)
        drifts = np.array([self._drift(source) for source in self.inputs.sources])
        report.arms = self._commanded.reports(self._rigid_bodies, now)
        report.gaps = self._gaps.clearances(self._rigid.budgets(drifts))
        return report

    def _pair_up(self, bodies: list[Body]) -> None:
        super()._pair_up(bodies)
        self._folds.watch(self._settings, bodies)
        rigid = [body for body in bodies if body.rigid]
        if rigid != self._rigid_bodies or self._rigid_paired_by is not self._settings:
            self._rigid = PairList(self._pairing.pairs(self._settings, rigid), self.inputs.sources)
            self._gaps = Gaps(self._rigid.pairs)
            self._rigid_bodies, self._rigid_paired_by = rigid, self._settings
        if self._sweeper is not None:
            self._sweeper.watch(bodies, self.pairs)

    def propose(
        self,
        robot: str,
        names: Sequence[str],
        times: Sequence[int],
        positions: Sequence[Sequence[float]],
    ) -> Proposal:
        """A trajectory to `check` against the last cycle's scene. `times` are in nanoseconds."""
        return Proposal(self.inputs, self.pairs, robot, names, times, positions)

    def _query(self, drifts: Floats, statistics: CycleStatistics) -> list[Found]:
        found = self._distances(self._anatomy, drifts, statistics)
        among_rigid = self._distances(self._rigid, drifts, statistics)
        self._near = found + among_rigid
        self._floors = np.concatenate(
            [each.within(drifts) for each in (self._anatomy, self._rigid)]
        )
        found += filter(_is_near, among_rigid)
        found.sort(key=lambda each: each.near.distance)
        for each in found:
            if each.pair.rule.kind is PairKind.ANATOMY:
                self._add_contacts(each, statistics)
        for each in found[: self._settings.separations]:
            if each.near.distance <= 0:
                started = time.perf_counter()
                each.penetrations = self.scene.penetrations(each.near.body_a, each.near.body_b)
                statistics.separation_searches += 1
                statistics.separation_seconds += time.perf_counter() - started
        return found

    def _distances(
        self, pairs: PairList, drifts: Floats, statistics: CycleStatistics
    ) -> list[Found]:
        if not pairs.names:
            return []
        nears = self.scene.distances(
            pairs.names,
            within=pairs.within(drifts),
            method=self._settings.method,
            culling=self._settings.culling,
            device=self._settings.device,
            always_nearest=pairs is self._anatomy,
            drop_beyond=True,
        )
        statistics.add(self.scene.statistics)
        return [Found(pairs.of(near), near) for near in nears]

    def _add_contacts(self, found: Found, statistics: CycleStatistics) -> None:
        near = found.near
        count, reach = _contacts_wanted(self._settings, found)
        within = reach + sum(budget(found.pair)) + near.error
        if count == 1 or not near.distance <= within:
            return
        started = time.perf_counter()
        found.others = self.scene.contacts(near.body_a, near.body_b, within, count, closest=near)[
            1:
        ]
        statistics.contact_searches += 1
        statistics.contact_seconds += time.perf_counter() - started

    def _within_structures(self, statistics: CycleStatistics) -> list[SelfReport]:
        return self._folds.reports(self._settings, statistics)


def _is_near(found: Found) -> bool:
    return clearance(found.near, sum(budget(found.pair))) <= found.pair.reach


def _contacts_wanted(settings: Settings, found: Found) -> tuple[int, float]:
    """How many, and up to what clearance.

    A filter lets a robot slide along its closest contact, so it must see any other that the robot
    could come to before it can react. In overlap the search is too slow to be made unasked.
    """
    rule = found.pair.rule
    structure, robot = settings.anatomy[rule.owner_b], settings.robots.get(rule.owner_a)
    filtered = robot is not None and robot.command is not None and rule.guard
    if structure.contacts or structure.most_contacts > 1 or not filtered:
        return structure.most_contacts, rule.slow_distance
    assert robot is not None
    reach = rule.stop_distance + robot.max_speed * settings.safety.reaction_time
    return (_FILTER_CONTACTS if found.near.distance > 0 else 1), reach


def load_kernels(settings: Settings) -> str:
    """Load those that a `ProximityCycle` can need, and name the device that it will use."""
    structures = settings.anatomy.values()
    folds = any(entry.self_proximity for entry in structures)
    warm_up.warm_up_distances(settings.culling, settings.device)
    if settings.separations or any(entry.self_penetration for entry in structures):
        warm_up.warm_up_penetrations()
    filters = any(robot.command for robot in settings.robots.values())
    if filters or any(entry.most_contacts > 1 for entry in structures):
        warm_up.warm_up_contacts()
    if folds:
        warm_up.warm_up_self_proximity(settings.culling, settings.device)
    if settings.continuous:
        warm_up.warm_up_impacts(settings.culling, settings.device)
        if any(entry.self_collision for entry in structures):
            warm_up.warm_up_self_impacts(settings.self_culling, settings.device)
    voronoi = settings.culling == "voronoi" or (folds and settings.culling == "auto")
    return describe_device(settings.device if voronoi else "cpu")
