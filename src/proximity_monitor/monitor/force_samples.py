"""Sums what one robot feels into one wrench, about the point and in the axes that a device has."""

from collections.abc import Iterable
from typing import NamedTuple

from proximity_monitor.config.settings import Settings
from proximity_monitor.monitor.frames import FrameTrack
from proximity_monitor.monitor.inputs import Inputs
from proximity_monitor.monitor.poses import owner_of
from proximity_monitor.monitor.reactions import ForceSample, Vector, Wrench
from proximity_monitor.monitor.reports import Report
from proximity_monitor.monitor.source import Unknown
from proximity_monitor.results import Floats


class Push(NamedTuple):
    """One pair's wrench, in the world frame."""

    robot: str
    force: list[float]
    torque: list[float]
    point: list[float]
    area: float
    stiffness: float
    """Of all the pair's contacts together."""
    damping: float


class Place(NamedTuple):
    """Where a frame is in the world."""

    pose: Floats
    name: str = ""
    """That of the link or tool that it is taken from. If there is none, it is from TF:"""
    stamp: int | None = None
    timeout: float = 0.0


def fault_of(robot: str, settings: Settings, report: Report) -> str:
    """Why nothing can be said of the force on a robot or free tool, or ""."""
    for source in report.sources:
        if not source.known and _bears_on(robot, source.name, settings):
            return f"{source.name} is {source.state.name.lower()}: {source.reason}"
    for pair in report.pairs:
        near = pair.near
        doubtful = pair.rule.owner_a == robot and pair.wrench and not pair.wrench.reliable
        if doubtful and _bears_on(robot, near.body_b, settings):
            return f"the wrench on {near.body_a} from {near.body_b} is not reliable"
    return ""


def _bears_on(robot: str, source: str, settings: Settings) -> bool:
    if (structure := settings.anatomy.get(source)) is not None:
        return structure.stiffness > 0
    return robot == owner_of(source, settings)


class Sampler:
    """Makes one force output's samples, from the poses that `inputs` last advanced to."""

    def __init__(self, output: str, inputs: Inputs) -> None:
        self.output, self._inputs = output, inputs
        self._settings = inputs.settings.force_outputs[output]
        self.robot = self._settings.robot
        self._tracks: dict[str, FrameTrack] = {}

    def sample(self, now: int, pose_stamp: int, fault: str, pushes: Iterable[Push]) -> ForceSample:
        """`pushes` may hold those on other robots too."""
        if fault:
            return ForceSample(now, pose_stamp, fault)
        try:
            axes, reference = self.places(now)
        except Unknown as unknown:
            return ForceSample(now, pose_stamp, str(unknown))
        return self.sum_up(now, pose_stamp, pushes, axes.pose, reference.pose)

    def places(self, now: int) -> tuple[Place, Place]:
        """Those of the axes and of the reference. Raises `Unknown`."""
        axes = self._settings.axes_frame or self._inputs.frames.world
        try:
            return self._place_of(axes, now), self._place_of(self._reference(), now)
        except Unknown as unknown:
            raise Unknown(f"force_outputs.{self.output}: {unknown}") from None

    def sum_up(
        self, now: int, pose_stamp: int, pushes: Iterable[Push], axes: Floats, reference: Floats
    ) -> ForceSample:
        """For the poses of the two `places`."""
        x, y, z = reference[:3, 3].tolist()
        # In plain floats: numpy would take longer over each call than this does over all.
        fx = fy = fz = tx = ty = tz = stiffness = damping = 0.0
        for robot, (a, b, c), (u, v, w), (px, py, pz), _, spring, damper in pushes:
            if robot == self.robot and (a or b or c or u or v or w):
                fx, fy, fz = fx + a, fy + b, fz + c
                tx += u + (py - y) * c - (pz - z) * b
                ty += v + (pz - z) * a - (px - x) * c
                tz += w + (px - x) * b - (py - y) * a
                stiffness, damping = stiffness + spring, damping + damper
        rows = axes.tolist()
        wrench = Wrench(_in_axes(rows, fx, fy, fz), _in_axes(rows, tx, ty, tz))
        return ForceSample(now, pose_stamp, "", wrench, stiffness, damping)

    def _reference(self) -> str:
        source = self._inputs.robots.get(self.robot)
        return self._settings.reference_link or (source.tip_link if source else self.robot)

    def _place_of(self, name: str, now: int) -> Place:
        """A link or tool is taken from its own source, which is fresher than TF."""
        inputs, robot = self._inputs, self._inputs.robots.get(self.robot)
        link = name.removeprefix(f"{self.robot}/")
        if robot is not None and link in robot.link_poses:
            name = f"{self.robot}/{link}" if robot.report.known else ""
            return Place(robot.link_poses[link], name)
        tool = inputs.tools.get(name)
        if tool is not None and tool.bodies and tool.report.known:
            return Place(tool.bodies[0].pose, name)
        timeout = inputs.settings.movers[self.robot].frame_timeout
        if name not in self._tracks:
            frame = link if robot is not None and link in robot.described_links else name
            self._tracks[name] = FrameTrack(inputs.frames, inputs.frames.world, frame, timeout)
        track = self._tracks[name]
        track.advance(now)
        return Place(track.pose, "", track.stamp, timeout)


def _in_axes(pose: list[list[float]], x: float, y: float, z: float) -> Vector:
    a, b, c, _ = pose
    return (
        a[0] * x + b[0] * y + c[0] * z,
        a[1] * x + b[1] * y + c[1] * z,
        a[2] * x + b[2] * y + c[2] * z,
    )
