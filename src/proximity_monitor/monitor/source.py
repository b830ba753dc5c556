"""What robots, tools and structures have in common: bodies, an age, and refusals."""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from proximity_monitor.config.settings import SourceSettings
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.monitor.reports import SourceReport, SourceState
from proximity_monitor.monitor.stamps import SECOND, age_fault
from proximity_monitor.results import Floats, Kind

if TYPE_CHECKING:
    from proximity_monitor.monitor.robot_source import RobotSource

IDENTITY = np.eye(4)
AT_REST = np.zeros((4, 4))
IDENTITY.flags.writeable = AT_REST.flags.writeable = False

_SPEED_SLACK = 1.001
"""A source that moves at exactly its max_speed is not reported for the rounding of its stamps."""


class Unknown(Exception):
    """A source cannot be placed in this cycle. With a `stamp` it is stale; else it is missing."""

    def __init__(self, reason: str, stamp: int | None = None) -> None:
        super().__init__(reason)
        self.stamp = stamp


def check_age(what: str, stamp: int, now: int, timeout: float) -> None:
    """Raise `Unknown` if `stamp` fails `timeout`."""
    if fault := age_fault(stamp, now, timeout):
        raise Unknown(f"{what} is {fault}", stamp)


@dataclass(slots=True, eq=False)
class Body:
    """A mesh in the world. Arrays are replaced, never written to, so `is` tells what changed."""

    name: str
    source: "Source"
    mesh: Mesh
    vertices: Floats
    """In the frame that `pose` places."""
    rigid: bool
    pose: Floats = field(default_factory=lambda: IDENTITY)
    rate: Floats = field(default_factory=lambda: AT_REST)
    """The derivative of `pose`, per second."""
    vertex_velocities: Floats | None = None
    """In the same frame as `vertices`."""
    carrier: "tuple[RobotSource, str] | None" = None
    """The robot and link whose joints move it."""

    @property
    def twist(self) -> Floats:
        """(6,): the velocity of its origin, and then its angular velocity."""
        rate = self.rate[:3].tolist()
        # The rate's first columns, times the transposed rotation, are the angular velocity's
        # cross-product matrix. A difference of two poses makes that only nearly antisymmetric.
        spin = (self.rate[:3, :3] @ self.pose[:3, :3].T).tolist()
        turn = [(spin[k][j] - spin[j][k]) / 2 for j, k in ((1, 2), (2, 0), (0, 1))]
        return np.array([row[3] for row in rate] + turn)


def corners(mesh: Mesh, vertices: Floats | None = None) -> Floats:
    """Shape (4, 8): the corners of a mesh's box, homogeneous. No point outruns the fastest one."""
    used = (mesh.vertices if vertices is None else vertices)[: mesh.triangles.max() + 1]
    used = used[np.bincount(mesh.triangles.ravel()) > 0]
    return _box_corners(used)


def material_corners(mesh: Mesh, vertices: Floats) -> Floats:
    """As `corners`, around a scan's skirt too. A cap never reaches beyond the mesh's own box."""
    if mesh.given_kind is not Kind.ONE_SIDED:
        return corners(mesh, vertices)
    return _box_corners(mesh._material.extended(writable(vertices))[mesh._material.used])


def _box_corners(points: Floats) -> Floats:
    x, y, z = ((axis.min(), axis.max()) for axis in points.T)  # Far faster than along axis 0.
    return np.array([(a, b, c, 1.0) for a in x for b in y for c in z]).T


def writable(vertices: Floats) -> Floats:
    """A mesh's own are read-only, for which a kernel would be compiled again."""
    return vertices if vertices.flags.writeable else vertices.copy()


def top_speed(rates: Floats, boxes: Floats) -> float:
    """The speed of the fastest corner, for one body's rate and box or for stacks of them."""
    velocities = rates @ boxes
    return math.sqrt((velocities * velocities).sum(axis=-2).max())


class Source(ABC):
    """One entry of the configuration, and what is known of it as of the last `advance`."""

    def __init__(self, name: str, settings: SourceSettings) -> None:
        self.name = name
        self.bodies: list[Body] = []
        """Replaced by a new list whenever a body comes or goes."""
        self.refusals: dict[str, str] = {}
        """For each of its inputs whose latest update was refused, the cause."""
        self.uncertainty = settings.uncertainty
        self.guard = True
        self.report = SourceReport(name, SourceState.MISSING, "nothing has arrived")
        self._max_speed = settings.max_speed
        self._speed_seen = 0.0
        self.drift_rate = 0.0
        """The speed at which it may move unseen; zero while nothing about it ages."""
        self._updates, self._last_update = 0, 0

    def count_update(self, stamp: int) -> None:
        """Note a sample. Those that share a stamp, as an arm's topics do, are one."""
        if stamp > self._last_update or stamp < self._last_update - SECOND:
            self._updates, self._last_update = self._updates + 1, stamp

    def advance(self, now: int) -> None:
        """Bring `bodies` and `report` up to `now`."""
        report = self.report = SourceReport(self.name, SourceState.FRESH, guard=self.guard)
        report.updates = self._updates
        if self.refusals:
            report.refusal = "; ".join(self.refusals.values())
        try:
            stamps = self._place(now)
        except Unknown as unknown:
            report.reason = str(unknown)
            report.speed = self._max_speed
            if unknown.stamp is None:
                report.state = SourceState.MISSING
            else:
                report.state, report.stamp = SourceState.STALE, unknown.stamp
                report.age = (now - unknown.stamp) / SECOND
            return
        if not self.bodies:
            report.state = SourceState.REMOVED
        report.stamp = min((stamp for stamp in stamps if stamp is not None), default=now)
        report.age = max(now - report.stamp, 0) / SECOND
        report.too_fast = self._speed_seen > self._max_speed * _SPEED_SLACK
        report.speed = max(self._max_speed, self._speed_seen)
        ageing = [stamp for stamp in stamps if stamp is not None]
        self.drift_rate = report.speed if ageing else 0.0
        self.count_update(max(ageing, default=self._last_update))

    @abstractmethod
    def _place(self, now: int) -> Collection[int | None]:
        """Update the bodies and return the stamps that they rest on, None for what does not age.

        Raises `Unknown`.
        """

    @abstractmethod
    def frames(self) -> Collection[str]:
        """The frames that it needs from TF."""

    @abstractmethod
    def motion(self) -> tuple[int | None, float, list[str]]:
        """If TF places it: its pose's stamp if that ages, the timeout, and each body's frame."""

    @abstractmethod
    def restart(self) -> None:
        """The clock jumped back: stop trusting whatever was stamped before."""
