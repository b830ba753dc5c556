"""One arm: its description, and its links placed by joint states or by TF."""

from collections.abc import Collection, Sequence

import numpy as np

from proximity_monitor.config.settings import RobotSettings
from proximity_monitor.errors import ProximityError
from proximity_monitor.files.srdf import Srdf, load_srdf
from proximity_monitor.files.urdf import load_robot, parse_robot
from proximity_monitor.monitor.frames import Frames, FrameTrack
from proximity_monitor.monitor.source import Body, Source, Unknown, check_age, corners, top_speed
from proximity_monitor.monitor.stamps import ExactStamps, check_stamp
from proximity_monitor.results import Floats
from proximity_monitor.robot.joints import JointHistory, JointSample
from proximity_monitor.robot.kinematics import Robot

_STEP = 1e-6
"""Seconds over which link poses are differenced. Rounding then costs about 1e-9 m/s."""


class RobotSource(Source):
    """Has one body, named `<robot>/<link>`, for each link with geometry."""

    robot: Robot | None = None
    tip_link = ""
    """That of its command filter, or else the link at the end of the longest chain of joints."""

    def __init__(self, name: str, settings: RobotSettings, frames: Frames) -> None:
        super().__init__(name, settings)
        self.settings = settings
        self.joints = JointHistory(())
        """Every sample received, also those that no cycle used."""
        self.link_poses: dict[str, Floats] = {}
        """In the world. Every link when joints place them; else those with geometry."""
        self.link_rates: dict[str, Floats] = {}
        self.srdf = Srdf() if settings.srdf is None else load_srdf(settings.srdf)
        self.described_links: tuple[str, ...] = ()
        """Every link of the description, also those above `base_link`."""
        self._frames = frames
        self._stamps = ExactStamps()
        self._description: str | None = None
        self._sample: JointSample | None = None
        self._frames_stamp: int | None = None
        if settings.urdf is not None:
            self.adopt(
                load_robot(settings.urdf, settings.package_paths, xacro_args=settings.xacro_args)
            )

    def set_description(self, text: str) -> None:
        """Take a URDF, or raise `ProximityError` and keep the last one."""
        if text != self._description:
            self.adopt(parse_robot(text, self.settings.package_paths))
            self._description = text

    def add_joints(
        self,
        now: int,
        stamp: int,
        names: Sequence[str],
        positions: Sequence[float],
        velocities: Sequence[float],
    ) -> bool:
        """Keep a joint message and say whether it was for this arm, or raise `ProximityError`."""
        if set(names).isdisjoint(self.joints.names):
            return False
        check_stamp(stamp, now)
        self.joints.add(self._stamps.to_seconds(stamp), names, positions, velocities)
        self._sample = None
        return True

    def frames(self) -> Collection[str]:
        """The base's frame, and each link's when there are no joint topics."""
        if self.robot is None:
            return ()
        return [self._base.source, *(() if self.settings.joint_topics else self.robot.meshes)]

    def motion(self) -> tuple[int | None, float, list[str]]:
        """Its links' frames are named as they are."""
        links = list(self.robot.meshes) if self.robot else []
        return self._frames_stamp, self.settings.timeout, [] if self.settings.base_frame else links

    @property
    def sample(self) -> JointSample:
        """The joints that placed it."""
        return self._placing

    def exact_stamp(self, seconds: float) -> int:
        """For a stamp from `joints`."""
        return self._stamps.from_seconds(seconds)

    def restart(self) -> None:
        """Forget the joints."""
        self.joints.clear()
        self._sample = None

    def adopt(self, robot: Robot) -> None:
        """Take a description that has been read already."""
        settings, frames = self.settings, self._frames
        described = robot.link_names
        self.srdf.check_links(described)
        if settings.base_link is not None:
            robot = robot.rooted_at(settings.base_link)
        if not robot.meshes:
            raise ProximityError(f"no link from {robot.root_link!r} down has any geometry")
        self.robot, self.described_links = robot, described
        if robot.joint_names != self.joints.names:
            self.joints = JointHistory(robot.joint_names)
        self.bodies = [
            Body(f"{self.name}/{link}", self, mesh, mesh.vertices, rigid=True, carrier=(self, link))
            for link, mesh in robot.meshes.items()
        ]
        self._rows = np.array([robot.link_names.index(link) for link in robot.meshes])
        self.tip_link = (settings.command and settings.command.tip_link) or max(
            robot.link_names, key=lambda name: len(robot.chain(name))
        )
        self._boxes = np.array([corners(mesh) for mesh in robot.meshes.values()])
        self._poses = np.full((len(self.bodies), 4, 4), np.nan)
        self._sample = None
        self._placed_by: list[object] = []
        base_frame = settings.base_frame or robot.root_link
        self._base = FrameTrack(frames, frames.world, base_frame, settings.frame_timeout)
        self._in_base, self._in_world = (
            [FrameTrack(frames, target, link, settings.timeout) for link in robot.meshes]
            for target in (robot.root_link, frames.world)
        )

    def _place(self, now: int) -> Collection[int | None]:
        if self.robot is None:
            raise Unknown(f"no description has arrived on {self.settings.description_topic}")
        if self.settings.joint_topics:
            return self._place_by_joints(self.robot, now)
        return self._place_by_frames(self.robot, now)

    def _place_by_joints(self, robot: Robot, now: int) -> Collection[int | None]:
        try:
            sample = self._sample = self._sample or self.joints.latest()
        except ProximityError as error:
            raise Unknown(f"{error} on {', '.join(self.settings.joint_topics)}") from None
        stamp, self._placing = None, sample
        if self.settings.timeout and robot.joint_names:
            stamp = self._stamps.from_seconds(sample.oldest)
            check_age("its stalest joint", stamp, now, self.settings.timeout)
        base = self._base
        base.advance(now)
        if self._changed([sample, base.pose, base.rate]):
            joints = np.array([*sample.positions.values()], np.float64)
            local = robot.pose_stack(joints)
            poses, rates = base.pose @ local, base.rate @ local
            if stamp is not None and sample.velocities.any():
                ahead = robot.pose_stack(joints + sample.velocities * _STEP)
                rates += base.pose @ (ahead - local) / _STEP
            self.link_poses = dict(zip(robot.link_names, poses, strict=True))
            self.link_rates = dict(zip(robot.link_names, rates, strict=True))
            self._move_bodies(poses.take(self._rows, axis=0), rates.take(self._rows, axis=0))
        return stamp, base.stamp

    def _place_by_frames(self, robot: Robot, now: int) -> Collection[int | None]:
        base = self._base
        # Some simulators publish each link straight in the world, with no frame for the base.
        direct = self.settings.base_frame is None and not base.connected(now)
        links = self._in_world if direct else self._in_base
        tracks = links if direct else [base, *links]
        for track in tracks:
            track.advance(now)
        if self._changed([array for track in tracks for array in (track.pose, track.rate)]):
            poses = np.array([link.pose for link in links])
            rates = np.array([link.rate for link in links])
            if not direct:
                poses, rates = base.pose @ poses, base.rate @ poses + base.pose @ rates
            self.link_poses = dict(zip(robot.meshes, poses, strict=True))
            self.link_rates = dict(zip(robot.meshes, rates, strict=True))
            self._move_bodies(poses, rates)
        stamps = [track.stamp for track in tracks]
        self._frames_stamp = max(filter(None, stamps), default=None)
        return stamps

    def _changed(self, inputs: list[object]) -> bool:
        last, self._placed_by = self._placed_by, inputs
        return list(map(id, last)) != list(map(id, inputs))

    def _move_bodies(self, poses: Floats, rates: Floats) -> None:
        moved = (poses != self._poses).any(axis=(1, 2)).tolist()
        for body, pose, rate, has_moved in zip(self.bodies, poses, rates, moved, strict=True):
            body.rate = rate
            if has_moved:
                body.pose = pose
        self._poses = poses
        self._speed_seen = top_speed(rates, self._boxes)
