"""Joins a body's two topics, so that vertices only ever meet their own connectivity."""

from collections import deque
from concurrent.futures import Executor
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from proximity_monitor.errors import ProximityError
from proximity_monitor.geometry.checks import as_points, as_triangles
from proximity_monitor.geometry.material.analysis import stays_solid
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.monitor.arrivals import Arrival, Arrivals, Sample, same_shape
from proximity_monitor.monitor.source import writable
from proximity_monitor.monitor.stamps import CLOCK_TOLERANCE, stamp_fault
from proximity_monitor.results import Floats, Indices, Kind
from proximity_monitor.volume.cells import as_tetrahedra

FARTHEST = 1e6
"""Metres. Past this, float32 steps by centimetres, and one jump outgrows what a query takes."""

_MOST_RECENT = 32
_MOST_HELD = 4
"""Revisions whose vertices may wait for their mesh at one time."""


class MeshStream:
    """The newest consistent mesh and vertices of one body.

    Each method raises `ProximityError` for an update that it refuses, and then changes nothing.
    The stamps of a `static` body mean nothing but order.

    With an `analyser`, a large mesh is analysed there, and takes effect at a later `collect`.
    Until then the last mesh goes on ageing.
    """

    def __init__(
        self,
        kind: Kind | None,
        analyser: Executor | None,
        *,
        static: bool,
        rigid: bool,
        needs_inside: bool = False,
    ) -> None:
        self.arrivals = Arrivals(analyser, rigid, lambda: self._kind)
        self._kind = kind
        self.needs_inside = needs_inside
        self._static = static
        self._rigid = rigid
        self.revision: int | None = None
        self._mesh_stamp = 0
        """That of the present mesh, or 0 if it says nothing of order."""
        self._held: dict[int, Sample] = {}
        self.mesh: Mesh | None = None
        self.tetrahedra: Indices | None = None
        """Those of the present mesh, if it brought any. Replaced only when they differ."""
        self.sample: Sample | None = None
        self.previous: Sample | None = None
        """The sample before that, if it is of the same mesh and both have an age."""
        self.recent: deque[Sample] = deque(maxlen=_MOST_RECENT)
        """The last samples of this mesh, for the motion between two cycles."""
        self.removed = False
        self._removed_at = -1
        self._removed_revision: int | None = None

    @property
    def waiting(self) -> bool:
        """Whether the newest vertices are of a revision whose mesh has not arrived."""
        newest = self.sample.stamp if self.sample else self._removed_at
        return any(held.stamp > newest for held in self._held.values())

    @property
    def is_outdated(self) -> bool:
        """Whether a mesh is being analysed, and there is no earlier one that can age meanwhile."""
        return bool(self.arrivals) and (self._static or self.mesh is None)

    def set_file(self, mesh: Mesh, frame: str, tetrahedra: Indices | None = None) -> None:
        """Hold a mesh that never changes."""
        self._keep_kind(mesh)
        self.mesh, self.sample = mesh, Sample(0, frame, mesh.vertices)
        self.tetrahedra = tetrahedra

    def await_vertices(self) -> None:
        """Keep the file's connectivity as revision 0, and trust none of its vertices."""
        assert self.sample is not None
        self.revision, self.sample = 0, replace(self.sample, fault="no vertices have arrived")

    def forget(self) -> None:
        """Be as if no mesh had arrived."""
        self.mesh, self.sample, self.removed = None, None, False
        self.arrivals.clear()

    def add_mesh(
        self,
        now: int,
        stamp: int,
        frame: str,
        revision: int,
        vertices: ArrayLike,
        triangles: ArrayLike,
        tetrahedra: ArrayLike,
    ) -> None:
        """Take new connectivity. Vertices that came ahead of it are left for `release`."""
        _check_frame(frame)
        # A static body would never go stale, so there the last word must count.
        is_present = revision == self.revision and not self.arrivals
        if not self._static and self._is_overtaken(stamp) and not is_present:
            return
        points = _as_vertices(vertices)
        cells = as_tetrahedra(tetrahedra, len(points))
        if np.size(triangles) or not len(cells):
            faces = as_triangles(triangles, len(points))
        elif self.mesh and self.tetrahedra is not None and np.array_equal(cells, self.tetrahedra):
            faces = self.mesh.triangles
        else:
            faces = np.empty((0, 3), np.uint32)
        arrival = Arrival(
            Sample(stamp, frame, points, self._fault(stamp, now)), revision, faces, cells
        )
        # Some publishers send the whole mesh every time. Spare them the cost of a new one.
        if self.arrivals.is_slow(arrival) and not self._is_like(points, faces):
            self.arrivals.add(arrival)
        else:
            self._adopt(arrival, arrival.mesh(self._kind), now)
            self.arrivals.clear()
        if not (is_present and self._is_overtaken(stamp)):
            self._mesh_stamp = 0 if stamp_fault(stamp, now) else stamp

    def collect(self, now: int) -> bool:
        """Take a mesh whose analysis has ended, and say whether there was one."""
        try:
            if analysed := self.arrivals.take():
                self._adopt(*analysed, now)
            return analysed is not None
        finally:
            self.arrivals.start()

    def _adopt(self, arrival: Arrival, mesh: Mesh, now: int) -> None:
        old, sample, revision, cells = self.mesh, arrival.sample, arrival.revision, arrival.cells
        if np.array_equal(sample.vertices, mesh.vertices):
            sample = replace(sample, vertices=mesh.vertices)
        if old is not None and self._is_like(mesh.vertices, mesh.triangles):
            if revision == self.revision:
                self._accept(sample, now)
                self._keep_cells(cells)
                return
            mesh = old
        self._keep_kind(mesh)
        if mesh is not old:
            self.mesh, self.sample = mesh, None
        self._succeed(sample)
        self._keep_cells(cells)
        self.revision, self.removed = revision, False

    def release(self, now: int) -> None:
        """Apply the vertices that were waiting for the present mesh, if there are any."""
        if self.revision in self._held and not self.arrivals.has_revision(self.revision):
            self._accept(self._held.pop(self.revision), now)

    def add_vertices(
        self, now: int, stamp: int, frame: str, revision: int, vertices: ArrayLike
    ) -> None:
        """Take new vertices, or hold them until the mesh of their revision arrives."""
        if self._rigid:
            raise ProximityError("a tool is rigid: move its frame, or publish a new mesh")
        _check_frame(frame)
        sample = Sample(stamp, frame, _as_vertices(vertices), self._fault(stamp, now))
        awaited = self.arrivals.has_revision(revision)
        if revision == self.revision and not awaited:
            self._accept(sample, now)
            return
        if self.removed and revision == self._removed_revision and not awaited:
            return
        if sample.fault:
            raise ProximityError(sample.fault)
        self._held.pop(revision, None)
        self._held[revision] = sample
        if len(self._held) > _MOST_HELD:
            del self._held[next(iter(self._held))]

    def remove(self, stamp: int) -> None:
        """Take the body away. Vertices that were still on their way are dropped."""
        if self._is_overtaken(stamp):
            return
        # Vertices from after the removal are of a body that is coming back.
        self._held = {key: held for key, held in self._held.items() if 0 < stamp < held.stamp}
        self._removed_at, self._mesh_stamp = stamp, 0
        self.arrivals.clear()
        if not self.removed:
            self._removed_revision = self.revision
        self.mesh, self.sample, self.revision, self.removed = None, None, None, True

    def _is_overtaken(self, stamp: int) -> bool:
        """A publisher that has been replaced still hands its last word to whoever joins."""
        return 0 < stamp < self._mesh_stamp

    def restart(self) -> None:
        """The clock jumped back. The mesh will not be sent again, so only its stamp is voided."""
        self._held.clear()
        self._removed_at, self._mesh_stamp = -1, 0
        if not self._static:
            fault = "it is from before the clock jumped back"
            self.sample = self.sample and replace(self.sample, fault=fault)
            self.arrivals.void_stamps(fault)

    def _keep_kind(self, mesh: Mesh) -> None:
        """A cut must not turn a solid into a sheet, which has no inside to be warned of."""
        if self.needs_inside:
            check_has_inside(mesh)
        if mesh.kind is Kind.SOLID:
            self._kind = Kind.SOLID

    def _close_up(self, vertices: Floats) -> None:
        """A mesh that was open only because its seams had parted is a solid once they meet."""
        mesh = self.mesh
        if mesh is None or self._kind is not None or mesh._material.at(writable(vertices)):
            return
        closed = Mesh(vertices, mesh.triangles)
        if stays_solid(closed._material, mesh._material):
            self._keep_kind(closed)
            self.mesh, self.sample = closed, None

    def _keep_cells(self, cells: Indices) -> None:
        if self.tetrahedra is None or not np.array_equal(cells, self.tetrahedra):
            self.tetrahedra = cells.copy() if len(cells) else None

    def _fault(self, stamp: int, now: int) -> str:
        return "" if self._static else stamp_fault(stamp, now)

    def _is_like(self, vertices: Floats, triangles: Indices) -> bool:
        """Whether the present mesh can stand for this one."""
        old = self.mesh
        return (
            old is not None
            and same_shape(old.vertices, vertices, self._rigid)
            and np.array_equal(old.triangles, triangles)
        )

    def _accept(self, sample: Sample, now: int) -> None:
        last = self.sample
        if last is not None:
            if len(sample.vertices) != len(last.vertices):
                raise ProximityError(
                    f"wrong vertex count: {len(sample.vertices)} arrived, but the mesh of "
                    f"revision {self.revision} has {len(last.vertices)}"
                )
            if not last.fault and 0 < sample.stamp < last.stamp <= now + CLOCK_TOLERANCE:
                return  # Overtaken by newer data on the other topic.
        if sample.fault:
            raise ProximityError(sample.fault)
        self._succeed(sample)

    def _succeed(self, sample: Sample) -> None:
        self._close_up(sample.vertices)
        last, self.sample = self.sample, sample
        if last is None or last.fault or sample.stamp < last.stamp:
            self.previous = None
            self.recent.clear()
        elif sample.stamp > last.stamp:
            self.previous = last
        if not (self._static or sample.fault):
            self.recent.append(sample)


def check_has_inside(mesh: Mesh) -> None:
    """Raise for a mesh that cannot be pressed into."""
    if mesh.kind is Kind.SHEET:
        raise ProximityError(
            "the mesh is open, so it is a sheet, and a negative stop_distance would never be "
            "reached; set its kind if it has an inside"
        )


def _as_vertices(vertices: ArrayLike) -> Floats:
    """Checked, in an array of our own: the caller may write to its array again."""
    if isinstance(vertices, np.ndarray) and vertices.dtype == np.float32 and vertices.size:
        # As messages have them. They are quickest to check before they are widened.
        is_near = vertices.min() >= -FARTHEST and vertices.max() <= FARTHEST
        if is_near and vertices.shape[1:] == (3,):
            return vertices.astype(np.float64, "C")
    points = as_points(vertices)
    if len(points) and max(points.max(), -points.min()) > FARTHEST:
        row = int(np.abs(points).max(axis=1).argmax())
        raise ProximityError(
            f"row {row} of vertices is beyond {FARTHEST:g} m: {points[row].tolist()}"
        )
    return points.copy() if points is vertices or points.base is not None else points


def _check_frame(frame: str) -> None:
    if not frame:
        raise ProximityError("its header has no frame_id")
