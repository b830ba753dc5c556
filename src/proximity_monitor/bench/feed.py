"""Gives a case's messages to a node's own code, in this process and on a simulated clock."""

from collections.abc import Callable, Mapping

from proximity_monitor.bench import layouts
from proximity_monitor.bench.case import ROBOT, Case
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


class Feed:
    """Every message is stamped with the moment that `wait` has reached."""

    def __init__(self, case: Case, cycle: Callable[[Inputs], Cycle], timeout: float) -> None:
        parameters = case.parameters()
        for source in (*parameters["robots"].values(), *parameters["anatomy"].values()):
            source["timeout"] = timeout
        self._inputs, self._frame = Inputs(parse_settings(parameters)), case.robot.root_link
        self._cycle, self._now = cycle(self._inputs), _EPOCH
        self._cycle.prepare()
        for name, vertices in case.vertices(0.0).items():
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


class Cycles(Task):
    """One cycle at each of the case's frames, with new joints and new anatomy for each."""

    def __init__(self, case: Case, cycle: Callable[[Inputs], Cycle], scale: float) -> None:
        self._case, self._cycle = case, cycle
        times = layouts.moments(case, scale)[1:]
        self.frames = [(case.joints[t], case.vertices(t)) for t in (times[0], *times)]
        self._interval = case.duration / len(times)

    @property
    def size(self) -> int:
        return sum(len(mesh.triangles) for mesh in self._case.rest.values())

    def start(self) -> Callable[[tuple[Mapping[str, float], Mapping[str, Floats]]], int]:
        feed = Feed(self._case, self._cycle, timeout=2 * self._interval)

        def step(frame: tuple[Mapping[str, float], Mapping[str, Floats]]) -> int:
            feed.wait(self._interval)
            feed.send_joints(frame[0])
            feed.send_anatomy(frame[1])
            return len(feed.run().pairs)

        return step
