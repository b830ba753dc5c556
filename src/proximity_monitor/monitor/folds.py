"""Measures structures against themselves, each only when its shape has changed."""

import time
from dataclasses import dataclass, replace

import numpy as np

from proximity_monitor.config.settings import Settings
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.monitor.reports import SelfReport
from proximity_monitor.monitor.source import Body
from proximity_monitor.monitor.statistics import CycleStatistics
from proximity_monitor.results import Floats, SelfProximity
from proximity_monitor.scene import Scene

_NOTHING = SelfProximity(np.empty(0), np.empty(0, np.int64))


@dataclass(slots=True)
class _Measured:
    mesh: Mesh
    vertices: Floats
    pose: Floats
    report: SelfReport


class Folds:
    """Remembers the last answer for each structure that asks for one."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._last: dict[Body, _Measured | None] = {}

    def watch(self, settings: Settings, bodies: list[Body]) -> None:
        """Choose among the bodies that can be queried."""
        entries = ((body, settings.anatomy[body.name]) for body in bodies if not body.rigid)
        self._last = {
            body: self._last.get(body)
            for body, entry in entries
            if entry.self_proximity or entry.self_penetration
        }

    def reports(self, settings: Settings, statistics: CycleStatistics) -> list[SelfReport]:
        """For the scene as it is."""
        found = []
        for body, last in self._last.items():
            if (
                last is None
                or last.mesh is not body.mesh
                or not _same(last.vertices, body.vertices)
            ):
                started = time.perf_counter()
                report = self._measure(settings, body.name)
                statistics.self_searches += 1
                statistics.self_seconds += time.perf_counter() - started
            elif last.pose is not body.pose and last.report.penetrations:
                report = _carried(last.report, body.pose @ np.linalg.inv(last.pose))
            else:
                report = last.report
            self._last[body] = _Measured(body.mesh, body.vertices, body.pose, report)
            found.append(report)
        return found

    def _measure(self, settings: Settings, name: str) -> SelfReport:
        entry, near = settings.anatomy[name], _NOTHING
        if within := entry.self_proximity:
            near = self._scene.self_proximity(name, within, settings.culling, settings.device)
        rows = np.flatnonzero(near.partners >= 0).astype(np.uint32)
        regions = self._scene.penetrations(name) if entry.self_penetration else None
        partners = near.partners[rows].astype(np.uint32)
        return SelfReport(name, within, rows, partners, near.distances[rows], regions)


def _same(old: Floats, new: Floats) -> bool:
    return old is new or np.array_equal(old, new)


def _carried(report: SelfReport, motion: Floats) -> SelfReport:
    turn, shift = motion[:3, :3], motion[:3, 3]
    regions = [
        replace(region, separation=turn @ region.separation, point=turn @ region.point + shift)
        for region in report.penetrations or ()
    ]
    return replace(report, penetrations=regions)
