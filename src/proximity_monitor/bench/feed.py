"""Gives a case's messages to a node's own code, in this process and on a simulated clock."""

from collections.abc import Callable, Iterable, Mapping
from itertools import cycle
from typing import NamedTuple

from proximity_monitor.bench.case import ANATOMY_RATE, JOINT_RATE, ROBOT, Case
from proximity_monitor.bench.tasks import Task
from proximity_monitor.config.reader import parse_settings
from proximity_monitor.errors import ProximityError
from proximity_monitor.monitor.cycle import Cycle
from proximity_monitor.monitor.inputs import Inputs
from proximity_monitor.monitor.reports import Report
from proximity_monitor.monitor.stamps import SECOND
from proximity_monitor.results import Floats

_EPOCH = 1_800_000_000 * SECOND
"""A real date, since its size is what rounds stamps."""


class Tick(NamedTuple):
    """What is sent at one moment."""

    joints: Mapping[str, float]
    anatomy: Mapping[str, Floats]


class Feed:
    """Every message is stamped with the moment that `wait` has reached."""

    def __init__(
        self, case: Case, kind: Callable[[Inputs], Cycle], timeout: float, start: float = 0.0
    ) -> None:
        """The anatomy begins as it is at the case's time `start`."""
        parameters = case.parameters()
        for source in (*parameters["robots"].values(), *parameters["anatomy"].values()):
            source["timeout"] = timeout
        self._inputs, self._frame = Inputs(parse_settings(parameters)), case.robot.root_link
        self._cycle, self._now = kind(self._inputs), _EPOCH
        self._cycle.prepare()
        for name, vertices in case.vertices(start).items():
            triangles = case.rest[name].triangles
            self._inputs.add_mesh(name, _EPOCH, _EPOCH, self._frame, 1, vertices, triangles)

    def wait(self, seconds: float) -> None:
        self._now += round(seconds * SECOND)

    def send_joints(self, joints: Mapping[str, float]) -> None:
        self._inputs.add_joints(ROBOT, self._now, self._now, [*joints], [*joints.values()])

    def send_anatomy(self, shapes: Mapping[str, Floats]) -> None:
        for name, vertices in shapes.items():
            self._inputs.add_vertices(name, self._now, self._now, self._frame, 1, vertices)

    def run(self) -> Report:
        """One cycle. One that lacks a source would be quick for the wrong reason, so it raises."""
        report = self._cycle.run(self._now)
        for source in report.sources:
            if not source.known:
                raise ProximityError(f"the monitor lost {source.name}: {source.reason}")
        return report

    def tick(self, tick: Tick) -> list[float]:
        """The next cycle at the live rate, and its least distance, if it has any."""
        self.wait(1 / JOINT_RATE)
        self.send_joints(tick.joints)
        self.send_anatomy(tick.anatomy)
        return [pair.near.distance for pair in self.run().pairs[:1]]


def live_ticks(case: Case, times: Iterable[float]) -> list[Tick]:
    """Joints at each of the case's `times`, and anatomy at as many of them as it has when live."""
    due = cycle(number * ANATOMY_RATE % JOINT_RATE < ANATOMY_RATE for number in range(JOINT_RATE))
    return [Tick(case.joints_at(t), case.vertices(t) if next(due) else {}) for t in times]


class Cycles(Task):
    """A few cycles from the middle of the case."""

    def __init__(self, case: Case, kind: Callable[[Inputs], Cycle], count: int) -> None:
        self._case, self._kind = case, kind
        self.frames = live_ticks(case, (case.duration / 2 + n / JOINT_RATE for n in range(count)))

    @property
    def size(self) -> int:
        return sum(len(mesh.triangles) for mesh in self._case.rest.values())

    def start(self) -> Callable[[Tick], list[float]]:
        return Feed(self._case, self._kind, 1.0, self._case.duration / 2).tick
