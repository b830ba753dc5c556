"""What both cycles do: keep a scene in step with the inputs, and report on each pair."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from proximity_monitor.config.settings import Settings
from proximity_monitor.errors import ProximityError
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.mesh_analysis import analyse_ahead
from proximity_monitor.monitor.accounts import Found, account
from proximity_monitor.monitor.inputs import Inputs
from proximity_monitor.monitor.pairing import PairList, anatomy_pairs
from proximity_monitor.monitor.reports import Report, SelfReport, SourceState
from proximity_monitor.monitor.source import IDENTITY, Body, Source
from proximity_monitor.monitor.statistics import CycleStatistics
from proximity_monitor.monitor.velocities import load_velocities
from proximity_monitor.results import Floats
from proximity_monitor.scene import Scene


class Cycle(ABC):
    """Measures every link and tool against every structure that does not ignore it."""

    def __init__(self, inputs: Inputs) -> None:
        self.inputs = inputs
        self.scene = Scene()
        self._held: dict[Source, list[Body]] = {}
        self._placed: dict[Body, tuple[Mesh, Floats, Floats]] = {}
        self._usable: list[list[Body]] = []
        self._anatomy = PairList([], [])
        self._paired_by = inputs.settings

    @property
    def _settings(self) -> Settings:
        """Replaced whenever a structure is added or a threshold changes."""
        return self.inputs.settings

    def prepare(self, progress: Callable[[str], None] = lambda _: None) -> None:
        """Do the slow work on the bodies that are known from the start, ahead of any cycle."""
        load_velocities()
        for source in self.inputs.sources:
            self._hold(source)
            for body in source.bodies:
                if not body.rigid:  # `_hold` has seen to the others.
                    analyse_ahead(body.mesh, rigid=False)

    def run(self, now: int) -> Report:
        """One cycle on the newest input. `now` is in nanoseconds."""
        started, statistics = time.perf_counter(), CycleStatistics()
        self.inputs.advance(now)
        sources = self.inputs.sources
        usable = [source.bodies for source in sources if self._bring_in(source)]
        same = list(map(id, usable)) == list(map(id, self._usable))
        if not same or self._paired_by is not self._settings:
            self._usable, self._paired_by = usable, self._settings
            self._pair_up([body for group in usable for body in group])
        statistics.input_seconds = time.perf_counter() - started
        found = self._query(np.array([self._drift(source) for source in sources]), statistics)
        pairs, structures = (
            account(found, self._settings.horizon),
            self._within_structures(statistics),
        )
        statistics.reported_pairs = len(pairs)
        statistics.seconds = time.perf_counter() - started
        reports = [source.report for source in sources]
        frame, thresholds = self._settings.world_frame, self.inputs.thresholds
        return Report(now, frame, reports, pairs, structures, statistics, thresholds=thresholds)

    @abstractmethod
    def _query(self, drifts: Floats, statistics: CycleStatistics) -> list[Found]:
        """The pairs to report, nearest first, given how far each source may have drifted."""

    def _within_structures(self, statistics: CycleStatistics) -> list[SelfReport]:
        return []

    def _pair_up(self, bodies: list[Body]) -> None:
        """Called with the bodies that can be queried, whenever they change."""
        self._anatomy = PairList(anatomy_pairs(self._settings, bodies), self.inputs.sources)

    def _not_ready(self, source: Source) -> str:
        """Why a source that is in the scene cannot be queried yet, or ""."""
        return ""

    def _added(self, body: Body) -> None:  # noqa: B027
        """Called for each body that enters the scene."""

    def _removed(self, body: Body) -> None:  # noqa: B027
        """Called for each body that leaves it."""

    @staticmethod
    def _drift(source: Source) -> float:
        report = source.report
        return report.age * report.speed if report.state is SourceState.FRESH else 0.0

    def _bring_in(self, source: Source) -> bool:
        """Update a source's bodies in the scene, and say whether they can be queried."""
        report = source.report
        try:
            if self._held.get(source) is not source.bodies:
                self._hold(source)
            if report.state is not SourceState.FRESH:
                return False
            for body in source.bodies:
                self._update(body)
            reason = self._not_ready(source)
        except ProximityError as error:
            reason = str(error)
        if reason:
            report.state, report.reason, report.age = SourceState.MISSING, reason, math.inf
        return not reason

    def _hold(self, source: Source) -> None:
        for body in self._held.pop(source, ()):
            self._drop(body)
        try:
            for body in source.bodies:
                if body.rigid:  # Or the first contact would wait for its buried faces to go.
                    analyse_ahead(body.mesh, rigid=True)
                self.scene.add(body.name, body.mesh, rigid=body.rigid)
                self._placed[body] = body.mesh, body.mesh.vertices, IDENTITY
                self._added(body)
        except ProximityError:
            for body in source.bodies:
                self._drop(body)
            raise
        self._held[source] = source.bodies

    def _drop(self, body: Body) -> None:
        if self._placed.pop(body, None) is not None:
            self.scene.remove(body.name)
            self._removed(body)

    def _update(self, body: Body) -> None:
        mesh, vertices, pose = self._placed[body]
        if body.mesh is not mesh:
            mesh, vertices = body.mesh, body.mesh.vertices
            if body.vertices is not vertices and not mesh._is_analysed:
                # Moving the vertices afterwards would have the new connectivity analysed.
                mesh, vertices = Mesh(body.vertices, mesh.triangles, mesh.given_kind), body.vertices
            self.scene.update(body.name, mesh=mesh)
            self._placed[body] = body.mesh, vertices, pose
        if body.vertices is not vertices or body.pose is not pose:
            self.scene.update(
                body.name,
                pose=None if body.pose is pose else body.pose,
                vertices=None if body.vertices is vertices else body.vertices,
            )
            self._placed[body] = body.mesh, body.vertices, body.pose
