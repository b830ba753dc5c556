"""The fast half of a wrench: a contact that was prepared for one pose, felt at poses near it."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from proximity_monitor.errors import ProximityError
from proximity_monitor.field import law as out
from proximity_monitor.field import rows as at
from proximity_monitor.field.entries import Trail
from proximity_monitor.field.grid import SIDE, Grid, sample_error
from proximity_monitor.field.law import apply_law
from proximity_monitor.field.prepare import Springs, thinned
from proximity_monitor.geometry.body_geometry import Geometry
from proximity_monitor.geometry.checks import as_numbers
from proximity_monitor.geometry.poses import placed
from proximity_monitor.geometry.shape import HIGH, LOW, SIZE
from proximity_monitor.penalty import PenaltyLaw
from proximity_monitor.results import Floats, Indices, PenaltyWrench, Proximity, Status
from proximity_monitor.volume.loads import LOAD

REACH = 0.0005
"""Metres that a tool may move, by default, before its contact is prepared again."""

_FAINT = 0.01
"""Of the force that the overlap calls for: less is what is left when the samples cancel."""
_SHALLOW_ROWS, _DEEP_ROWS, _DEEP = 128, 48, 4.0
"""The most patches, and pieces, that a pose's step reads. A contact is deep at the third number of
reaches, where motion changes the force by little."""
_AT_REST = np.zeros(6)
_NO_SPRINGS = Springs(
    Grid(
        np.empty((0, 0, 0), np.int32),
        np.empty((0, SIDE**3), np.float32),
        np.zeros((2, 3)),
        np.eye(4),
        0.0,
    ),
    np.empty((0, at.COLUMNS)),
    0,
    np.empty(0, np.int64),
    np.empty((0, 0), np.int64),
    0.0,
    0.0,
    np.eye(4),
    np.eye(4),
    np.empty((0, 3), np.uint32),
)


def as_twist(values: ArrayLike) -> Floats:
    twist = np.array(as_numbers(values, "a twist"), np.float64)
    if twist.shape != (6,) or not math.isfinite(sum(twist.tolist())):
        raise ProximityError(
            f"a twist must be 6 finite numbers, linear and then angular, not {twist.tolist()}"
        )
    return twist


class TissueLoads(NamedTuple):
    """The forces on the tissue, which are those on the tool reversed. In the world frame."""

    points: Floats
    """(k, 3)"""
    forces: Floats
    """(k, 3)"""
    corners: Indices
    """(k, 3): the vertices of the tissue's triangle that each force belongs to."""
    shares: Floats
    """(k, 3): their parts of it."""


class Feel(NamedTuple):
    """A prepared contact at one pose, in the world frame."""

    force: Floats
    torque: Floats
    """About the tool's origin."""
    area: float
    distance: float
    """An estimate. The true signed distance is within `moved` of the prepared one."""
    moved: float
    """No point of the tool is farther from where it was prepared."""
    reliable: bool
    point: Floats
    """On the tool: the middle of the contact, or before contact the point nearest to it."""
    normal: Floats
    """The way out, or zero if there is none."""
    depth: float
    """The springs push by `stiffness * depth * normal`. It is negative before they do."""
    stiffness: float
    springs: Springs
    samples: Floats

    def on_tissue(self) -> TissueLoads:
        loaded = self.samples[:, LOAD] > 0
        rows, samples = self.springs.rows[loaded], self.samples[loaded]
        pose = self.springs.tissue_pose
        return TissueLoads(
            placed(pose, samples[:, out.ACTS_AT : out.ACTS_AT + 3]),
            -samples[:, out.PUSH : out.PUSH + 3] @ pose[:3, :3].T,
            self.springs.triangles[rows[:, at.TRIANGLE].astype(np.intp)],
            rows[:, at.SHARES : at.SHARES + 3],
        )


class PreparedContact:
    """One tool against one tissue, as that was. It never changes, so any thread may feel it."""

    def __init__(
        self,
        tool: Geometry,
        pose: Floats,
        law: PenaltyLaw,
        closest: Proximity,
        reach: float,
        springs: Springs,
        trail: Trail | None = None,
    ) -> None:
        self.trail = trail
        """What the next cycle needs, to follow this contact."""
        self.law, self.closest, self.reach = law, closest, reach
        state = tool.shape.state
        self._setting = setting = np.zeros((out.NUMBERS + 4, 4))
        setting[out.TOOL : out.TISSUE] = pose
        setting[out.TISSUE : out.NUMBERS] = springs.tissue_pose
        setting[out.NUMBERS] = law.stiffness, law.damping, law.friction, law.slip_speed
        setting[out.NUMBERS + 1] = law.margin, 0.0, 0.0, state[SIZE] / 2
        setting[out.NUMBERS + 2, :3] = (state[LOW:HIGH] + state[HIGH : HIGH + 3]) / 2
        self._use(springs)
        totals = self._settle(pose) if len(springs.rows) else None
        self._depth = -math.inf if totals is None else float(totals[out.DEPTH])
        """The samples' own at the prepared pose, which the exact distance corrects."""
        self.stiffness = max(law.stiffness, 0.0 if totals is None else float(totals[out.STIFFNESS]))
        """The law's, or more where separate contacts add."""
        # Where the exact search finds an overlap and the samples find no way out, there is no force
        # to give, but zero is not it.
        overlap = law.margin - closest.distance - sample_error(springs.grid)
        self.reliable = overlap < 0 or bool(
            totals is not None
            and totals[out.STIFFNESS] * self._depth >= _FAINT * law.stiffness * overlap
        )
        self._nearest = (closest.point_a - pose[:3, 3]) @ pose[:3, :3]

    def _use(self, springs: Springs) -> None:
        self._springs = springs
        self._setting[out.NUMBERS + 1, 1:3] = springs.link, springs.patches
        self._arguments = springs.grid, springs.rows, springs.zones, springs.beside, self._setting

    def _settle(self, pose: Floats) -> Floats:
        """The totals at the prepared pose. Many rows are then merged, to the same strength."""
        totals, samples = apply_law(*self._arguments, pose, _AT_REST)
        limit = _DEEP_ROWS if totals[out.DEPTH] > _DEEP * self.reach else _SHALLOW_ROWS
        if self.reach and len(samples) > 2 * limit:
            self._use(thinned(self._springs, samples, limit))
            merged = apply_law(*self._arguments, pose, _AT_REST)[0]
            strength = merged[out.STRENGTH]
            self._setting[out.NUMBERS + 3, :2] = strength, totals[out.STRENGTH] - strength
            totals[out.DEPTH] = merged[out.DEPTH]
        return totals

    @classmethod
    def apart(
        cls, tool: Geometry, pose: Floats, law: PenaltyLaw, closest: Proximity
    ) -> "PreparedContact":
        """With no force. It is unreliable if the two are in contact after all."""
        return cls(tool, pose, law, closest, max(closest.distance - law.margin, 0.0), _NO_SPRINGS)

    def feel(self, pose: Floats, twist: ArrayLike | None = None) -> Feel:
        """At a rigid `pose`. `twist` is the velocity of its origin, then the angular velocity."""
        pose = np.array(pose, np.float64, order="C")
        if pose.shape != (4, 4):
            raise ProximityError(f"a pose must have shape (4, 4), not {pose.shape}")
        moving = _AT_REST if twist is None else as_twist(twist)
        totals, samples = apply_law(*self._arguments, pose, moving)
        area, depth, stiffness, moved = totals[out.AREA : out.STRENGTH].tolist()
        if not moved < math.inf:
            raise ProximityError("the pose is not finite (NaN or infinity)")
        point, normal = totals[out.POINT : out.NORMAL], totals[out.NORMAL : out.AREA]
        if depth > -math.inf and self._depth > -math.inf:
            closer = min(max(depth - self._depth, -moved), moved)
        else:
            point, normal, closer = self._by_closest(pose, moved)
            depth = min(self.law.margin - self.closest.distance + closer, 0.0)
            stiffness = self.law.stiffness
        return Feel(
            totals[out.FORCE : out.TORQUE],
            totals[out.TORQUE : out.POINT],
            area,
            self.closest.distance - closer,
            moved,
            self.reliable,
            point,
            normal,
            depth,
            stiffness,
            self._springs,
            samples,
        )

    def _by_closest(self, pose: Floats, moved: float) -> tuple[Floats, Floats, float]:
        """With no sample near: the closest point, its way out, and how much nearer it has come."""
        closest = self.closest
        if closest.status is Status.BEYOND:
            return pose[:3, 3], np.zeros(3), moved
        point = placed(pose, self._nearest)
        return point, -closest.normal, float((point - closest.point_a) @ closest.normal)

    def wrench(self, pose: Floats, twist: ArrayLike | None = None) -> PenaltyWrench:
        felt = self.feel(pose, twist)
        origin = pose[:3, 3].copy()
        return PenaltyWrench(
            felt.force, felt.torque, origin, felt.area, self.reliable, self.closest
        )
