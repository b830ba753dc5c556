"""Large meshes of one body that wait for their analysis on another thread."""

from collections.abc import Callable
from concurrent.futures import Executor, Future
from dataclasses import dataclass, replace

import numpy as np

from proximity_monitor.errors import ProximityError
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.mesh_analysis import analyse_ahead
from proximity_monitor.results import Floats, Indices, Kind
from proximity_monitor.volume.cells import surface_of

_QUICK_STRUCTURE, _QUICK_TOOL = 5000, 500
"""Triangles or tetrahedra. A mesh of more takes longer to analyse than a cycle can wait. A tool's
buried faces are all found at once."""


@dataclass(frozen=True, slots=True, eq=False)
class Sample:
    """All the vertices of a body at one time."""

    stamp: int
    frame: str
    vertices: Floats
    fault: str = ""
    """Why its age cannot be told, if so. Its mesh still serves the vertices that follow."""


@dataclass(frozen=True, slots=True, eq=False)
class Arrival:
    """The checked contents of a mesh message."""

    sample: Sample
    revision: int
    triangles: Indices
    """Empty if the tetrahedra give the surface."""
    cells: Indices

    def mesh(self, kind: Kind | None) -> Mesh:
        points = self.sample.vertices
        return Mesh(
            points, self.triangles if len(self.triangles) else surface_of(points, self.cells), kind
        )


def same_shape(old: Floats, new: Floats, rigid: bool) -> bool:
    """Whether a mesh with the `old` vertices can serve for the `new`, given the same triangles."""
    return np.array_equal(old, new) if rigid else len(old) == len(new)


class Arrivals:
    """The mesh that is being analysed, and the newest that has come since.

    A body has one job at a time, so one that is cut in every frame starves no other.
    """

    def __init__(
        self, analyser: Executor | None, rigid: bool, kind: Callable[[], Kind | None]
    ) -> None:
        """`kind` gives the body's kind when a job starts, which the last mesh may have settled."""
        self._analyser, self._rigid, self._kind = analyser, rigid, kind
        self._waiting: list[Arrival] = []
        self._job: Future[Mesh] | None = None

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def has_revision(self, revision: int | None) -> bool:
        return any(each.revision == revision for each in self._waiting)

    def is_slow(self, arrival: Arrival) -> bool:
        """Whether it should be analysed on the other thread."""
        size = len(arrival.triangles) or len(arrival.cells)
        return self._analyser is not None and size > (
            _QUICK_TOOL if self._rigid else _QUICK_STRUCTURE
        )

    def add(self, arrival: Arrival) -> None:
        """A repeat of the mesh that is being analysed only brings newer vertices."""
        if not self._waiting or not self._repeats(self._waiting[0], arrival):
            self._waiting[1:] = [arrival]
        elif arrival.sample.fault and not self._waiting[0].sample.fault:
            raise ProximityError(arrival.sample.fault)
        else:
            self._waiting = [arrival]
        self.start()

    def start(self) -> None:
        """Begin the next analysis, unless one is under way."""
        if self._waiting and self._job is None and self._analyser is not None:
            arrival, kind, rigid = self._waiting[0], self._kind(), self._rigid
            self._job = self._analyser.submit(lambda: analyse_ahead(arrival.mesh(kind), rigid))

    def take(self) -> tuple[Arrival, Mesh] | None:
        """The arrival whose analysis has ended, if any. Raises what its analysis raised."""
        job = self._job
        if job is None or not job.done():
            return None
        self._job = None
        return self._waiting.pop(0), job.result()

    def clear(self) -> None:
        if self._job is not None:
            self._job.cancel()
        self._waiting, self._job = [], None

    def void_stamps(self, fault: str) -> None:
        self._waiting = [replace(a, sample=replace(a.sample, fault=fault)) for a in self._waiting]

    def _repeats(self, last: Arrival, new: Arrival) -> bool:
        return (
            np.array_equal(last.triangles, new.triangles)
            and np.array_equal(last.cells, new.cells)
            and same_shape(last.sample.vertices, new.sample.vertices, self._rigid)
        )
