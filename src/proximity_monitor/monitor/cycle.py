"""What both cycles do: keep a scene in step with the inputs, and account for each pair."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

import numpy as np

from proximity_monitor.errors import ProximityError
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.monitor.inputs import Inputs
from proximity_monitor.monitor.motion import jacobian_rows, point_velocities
from proximity_monitor.monitor.reports import PairReport, Report, SourceState
from proximity_monitor.monitor.source import IDENTITY, Body, Source
from proximity_monitor.results import Floats, PenaltyWrench, Proximity, Status
from proximity_monitor.scene import Scene

Found = tuple[int, Proximity, PenaltyWrench | None]
"""The row of a pair, and what the scene said of it."""


class Cycle(ABC):
    """Measures every link and tool against every structure that does not ignore it."""

    def __init__(self, inputs: Inputs) -> None:
        self.inputs = inputs
        self.scene = Scene()
        self._settings = inputs.settings
        self._held: dict[Source, list[Body]] = {}
        self._placed: dict[Body, tuple[Mesh, Floats, Floats]] = {}
        self._usable: list[list[Body]] = []
        self._pairs: list[tuple[Body, Body]] = []
        self._names: list[tuple[str, str]] = []
        self._row_of: dict[tuple[str, str], int] = {}
        self._rows_a = self._rows_b = np.empty(0, np.intp)
        self._reach = np.empty(0)

    def prepare(self, progress: Callable[[str], None] = lambda _: None) -> None:
        """Do the slow work on the bodies that are known from the start, ahead of any cycle."""
        for source in self.inputs.sources:
            self._hold(source)

    def run(self, now: int) -> Report:
        """One cycle on the newest input. `now` is in nanoseconds."""
        self.inputs.advance(now)
        sources = self.inputs.sources
        usable = [source.bodies for source in sources if self._bring_in(source)]
        if list(map(id, usable)) != list(map(id, self._usable)):
            self._usable = usable
            self._pair_up()
        pairs = []
        if self._pairs:
            # Safety goes by clearance, so the search must reach as far as the budget is wide.
            drifts = [self._drift(source) for source in sources]
            drift = np.array(drifts)
            within = self._reach + drift[self._rows_a] + drift[self._rows_b]
            found = sorted(self._query(within), key=lambda item: item[1].distance)
            pairs = self._account(found) if found else []
        reports = [source.report for source in sources]
        return Report(now, self._settings.world_frame, reports, pairs)

    @abstractmethod
    def _query(self, within: Floats) -> list[Found]:
        """Ask the scene about `_names`, and return the pairs that are not beyond `within`."""

    def _reach_of(self, structure: str) -> float:
        return self._settings.anatomy[structure].slow_distance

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
            self.scene.update(body.name, mesh=body.mesh)
            vertices = body.mesh.vertices
            self._placed[body] = body.mesh, vertices, pose
        if body.vertices is not vertices or body.pose is not pose:
            self.scene.update(
                body.name,
                pose=None if body.pose is pose else body.pose,
                vertices=None if body.vertices is vertices else body.vertices,
            )
            self._placed[body] = body.mesh, body.vertices, body.pose

    def _pair_up(self) -> None:
        bodies = [body for group in self._usable for body in group]
        self._pairs = [
            (a, b)
            for b in bodies
            if not b.rigid
            for a in bodies
            if a.rigid and not self._settings.anatomy[b.name].ignores(a.name)
        ]
        self._names = [(a.name, b.name) for a, b in self._pairs]
        self._row_of = {names: row for row, names in enumerate(self._names)}
        row_of = self.inputs.sources.index
        self._rows_a = np.array([row_of(a.source) for a, _ in self._pairs], np.intp)
        self._rows_b = np.array([row_of(b.source) for _, b in self._pairs], np.intp)
        self._reach = np.array(
            [
                self._reach_of(b.name) + a.source.uncertainty + b.source.uncertainty
                for a, b in self._pairs
            ]
        )

    def _account(self, found: Sequence[Found]) -> list[PairReport]:
        nears = [near for _, near, _ in found]
        firsts, seconds = zip(*[self._pairs[row] for row, _, _ in found], strict=True)
        count = len(nears)
        points = np.array([near.point_a for near in nears] + [near.point_b for near in nears])
        normals = np.array([near.normal for near in nears])
        triangles = [-1] * count + [near.triangle_b for near in nears]
        velocities = point_velocities(firsts + seconds, points, triangles)
        closings = ((velocities[:count] - velocities[count:]) * normals).sum(axis=1).tolist()
        rows = jacobian_rows(firsts, nears, points, normals)
        listed = velocities.tolist()
        reports = []
        for index, (_, near, wrench) in enumerate(found):
            a, b, closing = firsts[index].source, seconds[index].source, closings[index]
            uncertainty = a.uncertainty + b.uncertainty
            drift = a.report.age * a.report.speed + b.report.age * b.report.speed
            clearance = near.distance - near.error - uncertainty - drift
            if near.status == Status.UNKNOWN or clearance != clearance:
                clearance = -math.inf
            reports.append(
                PairReport(
                    near,
                    a.report.stamp,
                    b.report.stamp,
                    clearance,
                    uncertainty,
                    drift,
                    listed[index],
                    listed[count + index],
                    closing,
                    _time_to_contact(near.distance, closing),
                    *rows[index],
                    wrench,
                )
            )
        return reports


def _time_to_contact(distance: float, closing_speed: float) -> float:
    # Written so that a NaN, which is not knowing, gives zero.
    if distance > 0 and closing_speed <= 0:
        return math.inf
    return distance / closing_speed if distance > 0 and closing_speed > 0 else 0.0
