"""Where a robot's links are, and how points on them move with its joints."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from proximity_monitor.errors import ProximityError, unknown_name
from proximity_monitor.geometry.checks import as_points
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.results import Floats
from proximity_monitor.robot.tree import Joint, Motion, joints_below


class Robot:
    """A tree of rigid links. Make one with `load_robot`.

    Joint limits are not applied: a link is where its joints say it is.
    """

    def __init__(self, root_link: str, joints: Sequence[Joint], meshes: Mapping[str, Mesh]) -> None:
        """Keep what hangs from `root_link`. `joints` form a tree, with their mimics folded."""
        below = joints_below(root_link, joints)
        kept = set(below)
        self.joints = tuple(joint for joint in joints if joint in kept)
        moving = [joint for joint in self.joints if joint.motion is not Motion.FIXED]
        drivers = {joint.driver for joint in moving}
        in_order = [joint.name for joint in moving if joint.name in drivers]

        self.root_link = root_link
        self.link_names: tuple[str, ...] = (root_link, *(joint.child for joint in below))
        """Every link, with or without geometry, each after its parent."""
        self.joint_names: tuple[str, ...] = (*in_order, *sorted(drivers.difference(in_order)))
        """The joints that need a value, in the description's order: not fixed, and no mimics."""
        self._rows = {link: row for row, link in enumerate(self.link_names)}
        self.meshes: dict[str, Mesh] = {k: v for k, v in meshes.items() if k in self._rows}
        """The geometry of each link that has any, in that link's frame."""

        self._prepare_poses(below)
        self._prepare_jacobians(below, moving)

    def _prepare_poses(self, below: Sequence[Joint]) -> None:
        count = len(self.link_names)
        self._gains = np.zeros((count, len(self.joint_names)))
        self._offsets = np.zeros(count)
        # A link's pose in its parent is a sum of constant matrices times 1, sin q, cos q and q.
        terms = np.zeros((count, 4, 4, 4))
        terms[0, 0] = np.eye(4)
        parents = np.zeros(count, dtype=np.intp)
        self._above, self._lengths = np.eye(count), np.zeros(count)
        self._turning = np.array([False, *(joint.motion is Motion.TURN for joint in below)])
        for row, joint in enumerate(below, start=1):
            parents[row] = self._rows[joint.parent]
            self._above[row] += self._above[parents[row]]
            self._lengths[row] = np.linalg.norm(joint.origin[:3, 3])
            terms[row] = joint.origin @ _motion_terms(joint)
            if joint.motion is not Motion.FIXED:
                self._gains[row, self.joint_names.index(joint.driver)] = joint.multiplier
                self._offsets[row] = joint.offset
        self._terms = terms.reshape(count, 4, 16)
        # Each round doubles how far up the tree a pose reaches, for all links in one product.
        self._rounds = []
        while parents.any():
            self._rounds.append(parents)
            parents = parents[parents]

    def _prepare_jacobians(self, below: Sequence[Joint], moving: Sequence[Joint]) -> None:
        self._moved_links = [joint.child for joint in moving]
        self._axes = np.array([joint.axis for joint in moving]).reshape(-1, 3, 1)
        self._turns = np.array([joint.motion is Motion.TURN for joint in moving]).reshape(-1, 1)
        # [link, independent joint, moving joint]: the rate of the last, if it carries the link.
        self._rates = np.zeros((len(self.link_names), len(self.joint_names), len(moving)))
        for row, joint in enumerate(below, start=1):
            self._rates[row] = self._rates[self._rows[joint.parent]]
            if joint.motion is not Motion.FIXED:
                self._rates[row, :, moving.index(joint)] = self._gains[row]

    def link_poses(self, joints: Mapping[str, float]) -> dict[str, Floats]:
        """Each link's 4x4 pose in the root link's frame, for values in radians and metres.

        Every one of `joint_names` needs a value. Other names, mimics included, are ignored.
        """
        return dict(zip(self.link_names, self.pose_stack(self._values(joints)), strict=True))

    def pose_stack(self, joints: Floats) -> Floats:
        """`link_poses` as (..., links, 4, 4), for unchecked values (..., len(joint_names))."""
        values = joints @ self._gains.T + self._offsets
        weights = np.ones((*values.shape, 1, 4))
        weights[..., 0, 1], weights[..., 0, 2] = np.sin(values), np.cos(values)
        weights[..., 0, 3] = values
        poses: Floats = (weights @ self._terms).reshape(*values.shape, 4, 4)
        for ancestors in self._rounds:
            poses = poses.take(ancestors, axis=-3) @ poses
        return poses

    def motion_bounds(self, path: Floats, links: list[int], radii: Floats) -> tuple[Floats, Floats]:
        """While the joints go steadily from each row of `path` to the next: how far these rows of
        `link_names` can turn, and how far their points within `radii` of their origins can move."""
        values, above = path @ self._gains.T + self._offsets, self._above.take(links, axis=0).T
        moves, sizes = np.abs(values[1:] - values[:-1]), np.abs(values)
        turns = moves * self._turning
        # No lever is longer than the chain from its joint to the point, laid out straight.
        chain = (self._lengths + np.maximum(sizes[1:], sizes[:-1]) * ~self._turning) @ self._above.T
        turn, levers = turns @ above, chain.take(links, axis=1) + radii
        return turn, levers * turn + (moves - turns - turns * chain) @ above

    def unwound(self, path: Floats) -> Floats:
        """Rows of joints, less the whole turns by which a driver that wraps its angles jumped."""
        wraps = np.rint((path[1:] - path[:-1]) / math.tau)
        if not wraps.any():
            return path
        periodic = ((self._gains == 0) | (self._turning[:, None] & (self._gains % 1 == 0))).all(
            axis=0
        )
        return np.vstack([path[0], path[1:] - math.tau * wraps.cumsum(axis=0) * periodic])

    def _values(self, joints: Mapping[str, float]) -> Floats:
        if not isinstance(joints, Mapping):
            raise ProximityError(
                f"joint values must map each name to a number, not be a {type(joints).__name__}"
            )
        try:
            values = [joints[name] for name in self.joint_names]
        except KeyError:
            missing = ", ".join(repr(name) for name in self.joint_names if name not in joints)
            raise ProximityError(f"no value for joint {missing}") from None
        for name, value in zip(self.joint_names, values, strict=True):
            if not (isinstance(value, float | Real) and math.isfinite(value)):
                raise ProximityError(f"joint {name!r} must be a finite number, not {value!r}")
        return np.array(values, dtype=np.float64)

    def jacobian(
        self, link_poses: Mapping[str, Floats], links: str | Sequence[str], points: ArrayLike
    ) -> Floats:
        """Shape (n, 3, len(joint_names)): each point's velocity per unit rate of each joint.

        `points` (n, 3) ride on `links`: one name for all, or one each. `link_poses` may be in
        any one frame; the points and the velocities are then in that frame too.
        """
        at = as_points(points, "points")
        names = [links] * len(at) if isinstance(links, str) else links
        if len(names) != len(at):
            raise ProximityError(f"there are {len(at)} points but {len(names)} links")
        try:
            rows = [self._rows[name] for name in names]
        except KeyError as error:
            raise unknown_name("link", error.args[0], self.link_names) from None
        try:
            poses = np.array([link_poses[link] for link in self._moved_links]).reshape(-1, 4, 4)
        except KeyError as error:
            raise ProximityError(f"no pose for link {error.args[0]!r}") from None
        axes = (poses[:, :3, :3] @ self._axes)[:, :, 0]
        arms = at[:, None] - poses[:, :3, 3]
        # The cross product, spelled out: np.cross alone would double the cost of this call.
        swings = axes[:, _NEXT] * arms[..., _LAST] - axes[:, _LAST] * arms[..., _NEXT]
        velocities: Floats = self._rates[rows] @ np.where(self._turns, swings, axes)
        return velocities.transpose(0, 2, 1)

    def twist_jacobian(self, link_poses: Mapping[str, Floats], link: str) -> Floats:
        """Shape (6, len(joint_names)): a link's origin's velocity, and its angular velocity."""
        points = link_poses[link][:3, 3] + np.eye(3, k=-1)
        at_origin, along_x, along_y = self.jacobian(link_poses, link, points)
        turn_x, turn_y = along_x - at_origin, along_y - at_origin
        return np.vstack([at_origin, turn_y[2], -turn_x[2], turn_x[1]])

    def chain(self, link: str) -> list[str]:
        """The links from the root down to `link`, both included."""
        return [self.link_names[row] for row in np.flatnonzero(self._above[self._rows[link]])]

    def rooted_at(self, base_link: str) -> "Robot":
        """The part of the robot from `base_link` down, with poses in that link's frame."""
        if base_link not in self._rows:
            raise unknown_name("link", base_link, self.link_names)
        return Robot(base_link, self.joints, self.meshes)

    def __repr__(self) -> str:
        return (
            f"Robot(root {self.root_link!r}, {len(self.link_names)} links, "
            f"{len(self.meshes)} with geometry, joints {list(self.joint_names)})"
        )


_NEXT = np.array([1, 2, 0])
_LAST = np.array([2, 0, 1])


def _motion_terms(joint: Joint) -> Floats:
    """The matrices that 1, sin q, cos q and q multiply in a joint's motion (Rodrigues)."""
    terms = np.zeros((4, 4, 4))
    terms[0] = np.eye(4)
    if joint.motion is Motion.TURN:
        x, y, z = joint.axis
        along = np.outer(joint.axis, joint.axis)
        terms[0, :3, :3] = along
        terms[1, :3, :3] = [[0, -z, y], [z, 0, -x], [-y, x, 0]]
        terms[2, :3, :3] = np.eye(3) - along
    elif joint.motion is Motion.SLIDE:
        terms[3, :3, 3] = joint.axis
    return terms
