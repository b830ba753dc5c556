"""The two kinds of command, each as a vector in whose terms the constraints can be put."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from proximity_monitor.config.safety import CommandSettings
from proximity_monitor.errors import ProximityError, unknown_name
from proximity_monitor.monitor.reports import ArmReport, PairKind
from proximity_monitor.results import Floats
from proximity_monitor.safety.damper import Row

LEVER = 0.02
"""Metres. A turn counts as much as the motion of a point this far from its axis."""

_TWIST_METRIC = np.diag([1.0] * 3 + [LEVER**2] * 3)


@dataclass(frozen=True, slots=True, eq=False)
class Command:
    """As it is in its message, before any scale. `stamp` is in nanoseconds."""

    stamp: int
    frame: str
    values: Floats
    """A twist's linear and then angular part, or one velocity for each of `joints`."""
    joints: tuple[str, ...] = ()
    fault: str = ""
    """What its message has that cannot be filtered."""


class Space(ABC):
    """The velocities of one robot as it stands in one report. Metres, radians and seconds."""

    def __init__(self, settings: CommandSettings, arm: ArmReport) -> None:
        self.settings, self.arm = settings, arm

    @cached_property
    def to_joints(self) -> Floats:
        """(joints, 6): the least joint motion that best gives the tip a twist."""
        return np.linalg.pinv(self.arm.tip_jacobian, rcond=1e-6).astype(np.float64)

    @cached_property
    def joint_metric(self) -> Floats:
        """Joint motion counts by what it does at the tip, and a little for its own sake."""
        jacobian = self.arm.tip_jacobian
        return jacobian.T @ _TWIST_METRIC @ jacobian + LEVER**2 * np.eye(jacobian.shape[1])

    @abstractmethod
    def velocity(self, command: Command) -> Floats:
        """What a command asks for. Raises `ProximityError`."""

    @abstractmethod
    def values(self, command: Command, velocity: Floats) -> Floats:
        """The reverse of `velocity`."""

    @abstractmethod
    def rows(self, row: Row) -> list[Floats]:
        """How fast a velocity opens that contact, in each way that it may be carried out."""

    @abstractmethod
    def metric(self, rows: Floats) -> Floats:
        """Turns a velocity into the square of a speed."""

    @abstractmethod
    def freedom(self, command: Command, velocity: Floats) -> tuple[Floats, Floats, Floats]:
        """Columns that span the outputs allowed, and rows and bounds on their weights."""

    @abstractmethod
    def of_twist(self, twist: Floats) -> Floats:
        """The velocity that gives the tip a twist."""

    @abstractmethod
    def of_joints(self, rates: Floats) -> Floats:
        """The velocity that has these joint rates."""

    @abstractmethod
    def accelerations(self) -> list[tuple[Floats, float]]:
        """Each a matrix that takes a part of a velocity, and how fast that part may grow."""


class TwistSpace(Space):
    """The velocity of the tip link's origin and its angular velocity, in world axes."""

    def _from_values(self, command: Command) -> Floats:
        settings, frames = self.settings, self.arm.frames
        frame = command.frame.lstrip("/") or (settings.frames or frames[-1:])[0]
        if frame not in frames:
            if frame in settings.frames:
                raise ProximityError(f"TF does not place its frame, {frame!r}")
            raise ProximityError(f"its frame {frame!r} is no link: list it in command.frames")
        scales = np.diag([settings.linear_scale, settings.angular_scale])
        return np.kron(scales, self.arm.rotations[frames.index(frame)]).astype(np.float64)

    def velocity(self, command: Command) -> Floats:
        return self._from_values(command) @ command.values

    def values(self, command: Command, velocity: Floats) -> Floats:
        return np.linalg.solve(self._from_values(command), velocity).astype(np.float64)

    def rows(self, row: Row) -> list[Floats]:
        """What the joints cannot do of a twist may be left undone, or move the whole robot."""
        (x, y, z), (p, q, r) = row.away.tolist(), (row.point - self.arm.tip).tolist()
        rigid = np.array([x, y, z, q * z - r * y, r * x - p * z, p * y - q * x])
        rigid *= row.pair.rule.kind is not PairKind.SELF
        if not row.jacobian or row.joint_names != self.arm.joint_names:
            return [rigid]
        by_joints = row.jacobian @ self.to_joints
        undone = rigid - rigid @ self.arm.tip_jacobian @ self.to_joints
        return [by_joints, by_joints + undone] if undone @ undone > 1e-12 else [by_joints]

    def metric(self, rows: Floats) -> Floats:
        return _TWIST_METRIC

    def freedom(self, command: Command, velocity: Floats) -> tuple[Floats, Floats, Floats]:
        """A translation may be deflected. A turn may only be slowed: one that nobody asked for
        would swing other parts of the tool toward the tissue."""
        columns = np.eye(6, 3 if velocity[:3].any() else 0)
        if not (turn := float(np.linalg.norm(velocity[3:]))):
            return columns, np.empty((0, columns.shape[1])), np.empty(0)
        columns = np.column_stack([columns, [0, 0, 0, *velocity[3:] / turn]])
        last = np.eye(columns.shape[1])[-1]
        return columns, np.array([last, -last]), np.array([0.0, -turn])

    def of_twist(self, twist: Floats) -> Floats:
        return twist

    def of_joints(self, rates: Floats) -> Floats:
        return self.arm.tip_jacobian @ rates

    def accelerations(self) -> list[tuple[Floats, float]]:
        return [
            (np.eye(6)[:3], self.settings.linear_acceleration),
            (np.eye(6)[3:], self.settings.angular_acceleration),
        ]


class JointSpace(Space):
    """The rate of each independent joint."""

    def _columns(self, command: Command) -> list[int]:
        names = self.arm.joint_names
        for name in command.joints:
            if name not in names:
                raise unknown_name("joint", name, names)
            if command.joints.count(name) > 1:
                raise ProximityError(f"it names joint {name!r} twice")
        return [names.index(name) for name in command.joints]

    def velocity(self, command: Command) -> Floats:
        velocity = np.zeros(len(self.arm.joint_names))
        velocity[self._columns(command)] = command.values * self.settings.joint_scale
        return velocity

    def values(self, command: Command, velocity: Floats) -> Floats:
        return velocity[self._columns(command)] / self.settings.joint_scale

    def rows(self, row: Row) -> list[Floats]:
        if row.joint_names != self.arm.joint_names:
            raise ProximityError(f"the contact of {row.body_a} has no row for its joints")
        return [np.array(row.jacobian)]

    def metric(self, rows: Floats) -> Floats:
        """A joint that moves a contact but not the tip must not look free to use."""
        felt: Floats = np.square(rows).max(axis=0, initial=0.0)
        felt *= ~self.arm.tip_jacobian.any(axis=0)
        return self.joint_metric + np.diag(felt)

    def freedom(self, command: Command, velocity: Floats) -> tuple[Floats, Floats, Floats]:
        """Only the joints that it names."""
        columns = np.eye(len(velocity))[:, self._columns(command)]
        return columns, np.empty((0, columns.shape[1])), np.empty(0)

    def of_twist(self, twist: Floats) -> Floats:
        return self.to_joints @ twist

    def of_joints(self, rates: Floats) -> Floats:
        return rates

    def accelerations(self) -> list[tuple[Floats, float]]:
        each = np.eye(len(self.arm.joint_names))[:, None]
        return [
            (self.arm.tip_jacobian[:3], self.settings.linear_acceleration),
            *((joint, self.settings.joint_acceleration) for joint in each),
        ]
