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
            axes = self._pose_of(self._settings.axes_frame or self._inputs.frames.world, now)
            x, y, z = self._pose_of(self._reference(), now)[:3, 3].tolist()
        except Unknown as unknown:
            return ForceSample(now, pose_stamp, f"force_outputs.{self.output}: {unknown}")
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

    def _pose_of(self, name: str, now: int) -> Floats:
        """A link or tool is taken from its own source, which is fresher than TF."""
        inputs, robot = self._inputs, self._inputs.robots.get(self.robot)
        link = name.removeprefix(f"{self.robot}/")
        if robot is not None and link in robot.link_poses:
            return robot.link_poses[link]
        tool = inputs.tools.get(name)
        if tool is not None and tool.bodies and tool.report.known:
            return tool.bodies[0].pose
        if name not in self._tracks:
            timeout = inputs.settings.movers[self.robot].frame_timeout
            frame = link if robot is not None and link in robot.described_links else name
            self._tracks[name] = FrameTrack(inputs.frames, inputs.frames.world, frame, timeout)
        track = self._tracks[name]
        track.advance(now)
        return track.pose


def _in_axes(pose: list[list[float]], x: float, y: float, z: float) -> Vector:
    a, b, c, _ = pose
    return (
        a[0] * x + b[0] * y + c[0] * z,
        a[1] * x + b[1] * y + c[1] * z,
        a[2] * x + b[2] * y + c[2] * z,
    )
