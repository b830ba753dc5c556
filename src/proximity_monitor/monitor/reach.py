"""How near a robot can come to a box, over the ranges of its joints."""

from typing import NamedTuple

import numpy as np

from proximity_monitor.geometry.poses import inverted
from proximity_monitor.monitor.source import Body, corners
from proximity_monitor.results import Floats
from proximity_monitor.robot.kinematics import Robot
from proximity_monitor.robot.neighbours import sample_joints

_POSES = 128
_STARTS = 4
_POINTS = 32
"""Of each link's vertices."""


class Box(NamedTuple):
    """Aligned with the axes of a frame that `pose` places in the world."""

    low: Floats
    high: Floats
    pose: Floats

    @classmethod
    def around(cls, body: Body) -> "Box":
        points = corners(body.mesh, body.vertices)[:3]
        return cls(points.min(axis=1), points.max(axis=1), body.pose)

    @property
    def centre(self) -> Floats:
        """In the world."""
        centre: Floats = self.pose[:3, :3] @ (self.low + self.high) / 2 + self.pose[:3, 3]
        return centre

    def gaps(self, points: Floats) -> Floats:
        """From points in the world, of shape (..., 3). Zero inside."""
        local = (points - self.pose[:3, 3]) @ self.pose[:3, :3]
        gaps: Floats = np.linalg.norm(local - local.clip(self.low, self.high), axis=-1)
        return gaps


class Reach:
    """One robot with its base at `base`. `held` adds points that ride on links, in their frames."""

    def __init__(self, robot: Robot, base: Floats, held: list[tuple[str, Floats]]) -> None:
        self._robot, self._base = robot, base
        shapes = [(link, mesh.vertices) for link, mesh in robot.meshes.items()] + held
        self._rows = [robot.link_names.index(link) for link, _ in shapes]
        self._points = np.array([_outermost(vertices) for _, vertices in shapes])
        samples = [list(joints.values()) for joints in sample_joints(robot, _POSES)]
        self._samples = np.array(samples).reshape(_POSES, -1)
        self._sampled = np.array([self._placed(joints) for joints in self._samples])

    def roughly(self, box: Box) -> float:
        """The gap at the best of a few poses. It takes a millisecond, and may be far too large."""
        return float(self._in_base(box).gaps(self._sampled).min())

    def nearest(self, box: Box) -> tuple[float, Floats]:
        """The least gap that a search finds, and the joint values there. It is no proof."""
        from scipy.optimize import minimize  # Slow to import, and the nodes never search.

        box = self._in_base(box)
        gaps = box.gaps(self._sampled).min(axis=(1, 2))
        order = np.argsort(gaps, kind="stable")
        best = float(gaps[order[0]]), self._samples[order[0]]
        bounds = list(zip(self._samples.min(axis=0), self._samples.max(axis=0), strict=True))
        for start in self._samples[order[:_STARTS]]:
            if best[0] > 0 and bounds:
                found = minimize(lambda q: box.gaps(self._placed(q)).min(), start, bounds=bounds)
                best = min(best, (float(found.fun), found.x), key=lambda each: each[0])
        return best

    def _in_base(self, box: Box) -> Box:
        return box._replace(pose=inverted(self._base) @ box.pose)

    def _placed(self, joints: Floats) -> Floats:
        poses = self._robot.pose_stack(joints)[self._rows]
        points: Floats = self._points @ poses[:, :3, :3].transpose(0, 2, 1) + poses[:, None, :3, 3]
        return points


_DIRECTIONS = np.random.default_rng(0).normal(size=(_POINTS // 2, 3))


def _outermost(vertices: Floats) -> Floats:
    """(_POINTS, 3): extreme vertices, and points between them, which a long shaft needs."""
    heights = _DIRECTIONS @ vertices.T
    top, bottom = vertices[heights.argmax(axis=1)], vertices[heights.argmin(axis=1)]
    shares = np.linspace(0, 1, len(top))[:, None]
    return np.vstack([top, top + shares * (bottom - top)])
