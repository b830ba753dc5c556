"""The whole cycle of `nbody_node`, from input messages to output messages, on a simulated clock.

Nothing waits and nothing is dropped, so every run does the same work. The transport is left out.
"""

import gc
import time
from array import array
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from proximity_monitor.bench.case import ROBOT, Case, there_and_back
from proximity_monitor.bench.timing import Row, largest_difference
from proximity_monitor.config.reader import parse_settings
from proximity_monitor.monitor.inputs import Inputs
from proximity_monitor.monitor.proximity import ProximityCycle, load_kernels
from proximity_monitor.monitor.reports import PairKind, Report
from proximity_monitor.monitor.stamps import SECOND
from proximity_monitor.results import Floats
from proximity_monitor.scene import Scene
from proximity_monitor.wire import topics
from proximity_monitor.wire.incoming import routes
from proximity_monitor.wire.report_bytes import impacts_bytes, pairs_bytes

STAGES = ("messages in", "placing", "distances", "separations", "sweep", "reports", "messages out")

_START = 1_800_000_000 * SECOND
_PERIOD, _ANATOMY_PERIOD = SECOND // 100, SECOND // 30
_LAG = SECOND // 1000
"""From a message's stamp to the earliest cycle that can have it."""
_SETTLING = 10
"""Cycles that are not counted, since the first ones build the trees."""
_CHECKS = 8

Delivery = tuple[str, Any]
"""A topic and a message."""


class Lap(NamedTuple):
    """One cycle."""

    report: Report
    seconds: Floats
    """For each of `STAGES`."""


class Rehearsal:
    """Plays a case forward and then backward to a live cycle with the default settings."""

    def __init__(self, case: Case) -> None:
        self._case, settings = case, parse_settings(case.parameters())
        load_kernels(settings)
        self.cycle = ProximityCycle(Inputs(settings), live=True)
        self.cycle.prepare()
        self._deliver = {route.topic: route.deliver for route in routes(self.cycle.inputs)}
        self._last_shapes: int | None = None

    def play(self, start: float, end: float, every: int = 1) -> Iterator[Lap]:
        """A cycle for `every` so many joint messages, between two times in seconds."""
        waiting: list[Delivery] = []
        for tick in range(round(start * SECOND / _PERIOD), round(end * SECOND / _PERIOD)):
            waiting += self._messages(tick * _PERIOD)
            if tick % every == 0:
                yield self._run(waiting, _START + tick * _PERIOD + _LAG)
                waiting = []

    def disagreement(self, report: Report) -> float:
        """Between the last report's distances and those of a scene that remembers nothing."""
        scene = Scene()
        for source in self.cycle.inputs.sources:
            for body in source.bodies:
                scene.add(body.name, body.mesh, body.rigid, body.pose)
                scene.update(body.name, vertices=None if body.rigid else body.vertices)
        ours = [pair.near for pair in report.pairs]
        theirs = scene.distances([(near.body_a, near.body_b) for near in ours])
        return largest_difference(*([near.distance for near in side] for side in (ours, theirs)))

    def _run(self, waiting: list[Delivery], now: int) -> Lap:
        started = time.perf_counter()
        for topic, message in waiting:
            self._deliver[topic](message, now)
        delivered = time.perf_counter()
        report = self.cycle.run(now)
        ran = time.perf_counter()
        pairs_bytes(report)
        impacts_bytes(report)
        encoded, spent = time.perf_counter(), report.statistics
        searches = spent.box_seconds + spent.voronoi_seconds + spent.exact_seconds
        timed = [spent.input_seconds, searches + spent.contact_seconds]
        timed += [spent.separation_seconds, spent.sweep_seconds]
        rest = ran - delivered - sum(timed)
        return Lap(report, np.array([delivered - started, *timed, rest, encoded - ran]))

    def _messages(self, elapsed: int) -> Iterator[Delivery]:
        """All that is sent after the last joint message, up to the one at this time."""
        if (shapes := elapsed - elapsed % _ANATOMY_PERIOD) != self._last_shapes:
            for name, points in self._case.vertices(self._phase(shapes)).items():
                topic = self.cycle.inputs.settings.anatomy[name].topic or name
                flat = array("f", points.astype(np.float32).tobytes())
                message = self._message(shapes, revision=1, vertices=flat)
                if self._last_shapes is None:
                    message.triangles = self._case.rest[name].triangles.ravel()
                    message.tetrahedra, message.removed = (), False
                    yield topics.mesh_topic(topic), message
                else:
                    yield topics.vertices_topic(topic), message
            self._last_shapes = shapes
        joints = self._case.joints_at(self._phase(elapsed))
        message = self._message(elapsed, name=[*joints], position=[*joints.values()], velocity=())
        yield self.cycle.inputs.settings.robots[ROBOT].joint_topics[0], message

    def _phase(self, elapsed: int) -> float:
        return there_and_back(elapsed / SECOND, self._case.duration)

    def _message(self, elapsed: int, **fields: Any) -> Any:
        sec, nanosec = divmod(_START + elapsed, SECOND)
        stamp, frame = SimpleNamespace(sec=sec, nanosec=nanosec), self._case.robot.root_link
        return SimpleNamespace(header=SimpleNamespace(stamp=stamp, frame_id=frame), **fields)


def is_inside(report: Report) -> bool:
    """Whether the robot overlaps any structure."""
    return any(p.near.distance <= 0 and p.rule.kind is PairKind.ANATOMY for p in report.pairs)


def cycle(scale: float, case: Case) -> Iterator[Row]:
    """Once through the case, or through a `scale` of it about its middle. The target is 100 Hz."""
    rehearsal = Rehearsal(case)
    length = max(case.duration * min(scale, 1.0), 3 * _SETTLING * _PERIOD / SECOND)
    start = max(case.duration - length, 0.0) / 2
    between_checks = max(round(length * SECOND / _PERIOD / _CHECKS), 1)
    laps: dict[bool, list[Floats]] = {False: [], True: []}
    difference = 0.0
    gc.freeze()  # As the node does.
    try:
        for count, (report, seconds) in enumerate(rehearsal.play(start, start + length)):
            if count >= _SETTLING:
                laps[is_inside(report)].append(seconds)
            if count % between_checks == between_checks - 1:
                difference = float(np.maximum(difference, rehearsal.disagreement(report)))
    finally:
        gc.unfreeze()
    for inside, name in ((False, "free space"), (True, "in contact")):
        if laps[inside]:
            yield _row(f"cycle {case.name}, {name}, 99%", np.array(laps[inside]), difference)


def _row(name: str, seconds: Floats, difference: float) -> Row:
    """`seconds` is (cycles, stages)."""
    totals = seconds.sum(axis=1)
    details: dict[str, float | str] = {
        "cycles": len(totals),
        "median (ms)": 1e3 * float(np.median(totals)),
        "worst (ms)": 1e3 * float(totals.max()),
    }
    for stage, column in zip(STAGES, 1e3 * seconds.T, strict=True):
        details[f"{stage}, median (ms)"] = float(np.median(column))
        details[f"{stage}, 99% (ms)"] = float(np.quantile(column, 0.99))
    slow = float(np.quantile(totals, 0.99))
    return Row(name, slow, "100 Hz", _PERIOD / SECOND, 1.0, difference, 1e-5, details)
