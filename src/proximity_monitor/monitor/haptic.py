"""The cycle of `distance_field_node`: closest points and penalty wrenches."""

from collections.abc import Callable
from concurrent.futures import Executor, Future

import numpy as np

from proximity_monitor.compute.opencl import describe_device
from proximity_monitor.errors import ProximityError, naming
from proximity_monitor.field.distance_field import DistanceField
from proximity_monitor.monitor.accounts import Found
from proximity_monitor.monitor.cycle import Cycle
from proximity_monitor.monitor.inputs import Inputs
from proximity_monitor.monitor.reports import Report
from proximity_monitor.monitor.source import Body, Source
from proximity_monitor.monitor.statistics import CycleStatistics
from proximity_monitor.penalty import PenaltyLaw
from proximity_monitor.results import Floats


class HapticCycle(Cycle):
    """`HapticCycle(inputs).run(now)` gives the `Report` behind `proximity/wrenches`.

    A robot or tool that arrives while running needs fields. A `builder` makes them on another
    thread, and that source is missing until they are done. With none, the cycle makes them
    itself, so that its results do not depend on timing.
    """

    def __init__(self, inputs: Inputs, builder: Executor | None = None) -> None:
        super().__init__(inputs)
        self._builder = builder
        self._device = describe_device(self._settings.device)
        self._margin = self._widest_margin()
        self._laws: list[PenaltyLaw] = []
        self._without_field: dict[Body, Future[DistanceField] | None] = {}

    def prepare(self, progress: Callable[[str], None] = lambda _: None) -> None:
        """Also build the fields, or load them from the cache."""
        super().prepare(progress)
        bodies = list(self._without_field)
        for number, body in enumerate(bodies, start=1):
            progress(f"distance field {number} of {len(bodies)}: {body.name}")
            self.scene.set_field(body.name, self._build(body))
            del self._without_field[body]

    def run(self, now: int) -> Report:
        """An added structure with a wider margin than the fields have gets them built again."""
        if (margin := self._widest_margin()) > self._margin:
            self._margin = margin
            for body in self._placed:
                self._removed(body)
                self._added(body)
        return super().run(now)

    def _widest_margin(self) -> float:
        return max([entry.margin for entry in self._settings.anatomy.values()], default=0.0)

    def _build(self, body: Body) -> DistanceField:
        name = body.source.name
        cell = (self._settings.robots.get(name) or self._settings.tools[name]).cell
        with naming(f"the distance field of {body.name}"):
            return DistanceField(body.mesh, cell, self._settings.device, margin=self._margin)

    def _added(self, body: Body) -> None:
        # Geometry of zero size is a point, which has distances but no field.
        if body.rigid and np.ptp(body.vertices[body.mesh.triangles.ravel()], axis=0).any():
            self._without_field[body] = None

    def _removed(self, body: Body) -> None:
        if (future := self._without_field.pop(body, None)) is not None:
            future.cancel()

    def _not_ready(self, source: Source) -> str:
        if not self._without_field:
            return ""
        reason = ""
        for body in source.bodies:
            if body not in self._without_field:
                continue
            future = self._without_field[body] = self._without_field[body] or self._start(body)
            if not future.done():
                reason = reason or f"the distance field of {body.name} is being built"
            elif (error := future.exception()) is not None:
                return str(error)
            else:
                self.scene.set_field(body.name, future.result())
                del self._without_field[body]
        return reason

    def _start(self, body: Body) -> "Future[DistanceField]":
        if self._builder is not None:
            return self._builder.submit(self._build, body)
        future: Future[DistanceField] = Future()
        try:
            future.set_result(self._build(body))
        except ProximityError as error:
            future.set_exception(error)
        return future

    def _pair_up(self, bodies: list[Body]) -> None:
        super()._pair_up(bodies)
        self._laws = [self._settings.anatomy[name].law for _, name in self._anatomy.names]

    def _query(self, drifts: Floats, statistics: CycleStatistics) -> list[Found]:
        pairs, statistics.device = self._anatomy, self._device
        if not pairs.names:
            return []
        wrenches = self.scene.wrenches(
            pairs.names,
            self._laws,
            within=pairs.within(drifts),
            method=self._settings.method,
            always_nearest=True,
            drop_beyond=True,
        )
        statistics.add(self.scene.statistics)
        wrenches.sort(key=lambda wrench: wrench.closest.distance)
        return [Found(pairs.of(wrench.closest), wrench.closest, wrench) for wrench in wrenches]
