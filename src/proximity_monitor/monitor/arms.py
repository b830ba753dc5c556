"""What a command filter must know of a robot, since `safety_node` holds no geometry."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from proximity_monitor.config.safety import CommandSettings
from proximity_monitor.geometry.poses import inverted, placed
from proximity_monitor.monitor.frames import FrameTrack
from proximity_monitor.monitor.inputs import Inputs
from proximity_monitor.monitor.reports import ArmReport
from proximity_monitor.monitor.robot_source import RobotSource
from proximity_monitor.monitor.source import IDENTITY, Body, Unknown
from proximity_monitor.results import Floats
from proximity_monitor.robot.kinematics import Robot
from proximity_monitor.robot.neighbours import rigid_parts
from proximity_monitor.robot.shafts import Shaft, shaft_of


@dataclass(frozen=True)
class _Instrument:
    shaft: Shaft
    body: Body
    carried: tuple[str, ...]


class Arms:
    """Describes each known robot that has a `command`."""

    def __init__(self, inputs: Inputs) -> None:
        self._inputs = inputs
        self._tracks: dict[tuple[str, str], FrameTrack] = {}
        self._instruments: dict[str, tuple[list[Body], _Instrument | None]] = {}

    def reports(self, bodies: Sequence[Body], now: int) -> list[ArmReport]:
        """`bodies` are those that can be queried."""
        found = []
        for source in self._inputs.robots.values():
            command, robot = source.settings.command, source.robot
            if command is None or robot is None or not source.report.known:
                continue
            own = [body for body in bodies if body.carrier and body.carrier[0] is source]
            if (report := self._report(source, robot, command, own, now)) is not None:
                found.append(report)
        return found

    def _report(
        self,
        source: RobotSource,
        robot: Robot,
        command: CommandSettings,
        bodies: list[Body],
        now: int,
    ) -> ArmReport | None:
        link = source.tip_link
        poses, world = dict(source.link_poses), self._inputs.frames.world
        for frame in (link, source.settings.base_frame or robot.root_link, *command.frames):
            if frame not in poses and (pose := self._pose(source, robot, frame, now)) is not None:
                poses[frame] = pose
        if link not in poses or link not in robot.link_names:
            return None
        tip = poses[link][:3, 3]
        poses.pop(world, None)  # A link may have the world's name, and yet be elsewhere.
        poses[world] = IDENTITY
        names, positions, jacobian = tuple[str, ...](), np.empty(0), np.empty((6, 0))
        if robot.joint_names:
            if not source.settings.joint_topics:
                return None
            names = robot.joint_names
            positions = np.array(list(source.sample.positions.values()))
            jacobian = robot.twist_jacobian(source.link_poses, link)
        middle, withdrawal, carried = np.zeros(3), np.zeros(3), tuple[str, ...]()
        if (instrument := self._instrument(source.name, robot, link, tip, bodies)) is not None:
            pose, carried = instrument.body.pose, instrument.carried
            middle = placed(pose, instrument.shaft.middle)
            withdrawal = pose[:3, :3] @ instrument.shaft.withdrawal
        rotations = np.array(list(poses.values()))[:, :3, :3]
        frames = tuple(poses), rotations
        return ArmReport(
            source.name, names, positions, tip, jacobian, *frames, middle, withdrawal, carried
        )

    def _pose(self, source: RobotSource, robot: Robot, frame: str, now: int) -> Floats | None:
        """By TF. A link is found from another, since `base_frame` may have moved the arm."""
        frames, start = self._inputs.frames, next(iter(robot.meshes))
        is_link = frame in robot.link_names
        key = start if is_link else frames.world, frame
        if key not in self._tracks:
            self._tracks[key] = FrameTrack(frames, *key, source.settings.frame_timeout)
        try:
            self._tracks[key].advance(now)
        except Unknown:
            return None
        return (source.link_poses[start] if is_link else IDENTITY) @ self._tracks[key].pose

    def _instrument(
        self, name: str, robot: Robot, tip_link: str, tip: Floats, bodies: list[Body]
    ) -> _Instrument | None:
        if name not in self._instruments or self._instruments[name][0] != bodies:
            self._instruments[name] = bodies, _find_instrument(robot, tip_link, tip, bodies)
        return self._instruments[name][1]


def _find_instrument(
    robot: Robot, tip_link: str, tip: Floats, bodies: list[Body]
) -> _Instrument | None:
    """The longest rod that carries the tip and ends near it."""
    parts = rigid_parts(robot)
    links = {body: body.carrier[1] for body in bodies if body.carrier}
    carriers = {parts[link] for link in robot.chain(tip_link)}
    rods = [
        (shaft, body)
        for body, link in links.items()
        if parts[link] in carriers
        and (shaft := shaft_of(body.mesh, placed(inverted(body.pose), tip))) is not None
    ]
    if not rods:
        return None
    shaft, rod = max(rods, key=lambda each: each[0].length)
    carried = [
        body.name
        for body, link in links.items()
        if parts[links[rod]] in {parts[above] for above in robot.chain(link)}
    ]
    return _Instrument(shaft, rod, tuple(carried))
