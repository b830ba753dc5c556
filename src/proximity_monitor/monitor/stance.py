"""Where every link and tool is as of the newest pose, at a few microseconds for a joint message.

`Poses` is the judge of what is known. Its verdict stands until a transform or an odd joint message
arrives, or something in it could have aged too much. Meanwhile only the joints change.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from proximity_monitor.monitor import linkage
from proximity_monitor.monitor.force_samples import Place, Push, Sampler
from proximity_monitor.monitor.inputs import Inputs
from proximity_monitor.monitor.joint_run import JointRun, Kind
from proximity_monitor.monitor.linkage import Linkage, place
from proximity_monitor.monitor.mesh_source import ToolSource
from proximity_monitor.monitor.poses import JointMessage, Poses, Rigs, add_joints
from proximity_monitor.monitor.reactions import ForceSample
from proximity_monitor.monitor.reports import SourceState
from proximity_monitor.monitor.robot_source import RobotSource
from proximity_monitor.monitor.source import Body, Source, Unknown, corners
from proximity_monitor.monitor.stamps import SECOND
from proximity_monitor.monitor.steps import AGELESS
from proximity_monitor.results import Floats
from proximity_monitor.robot.tree import Motion

_WHILE_UNKNOWN, _WHILE_MOVING = SECOND // 5, SECOND // 200
"""How long a verdict stands at most: while a source is not known, and while TF moves something,
which may come to rest with no word."""


class _Driven(NamedTuple):
    """A source that joints place, and whose joints age."""

    row: int
    joints: slice
    timeout: int
    """In nanoseconds."""
    stamp: int
    """That of the stalest transform that it also rests on."""


class Stance:
    """For one thread. `advance` renews `linkage`, `stamps`, `speeds` and `fresh`."""

    def __init__(self, inputs: Inputs) -> None:
        self.poses = poses = Poses(inputs)
        self.sources = {source.name: row for row, source in enumerate(poses.sources)}
        self.stamps = np.full(len(self.sources), AGELESS)
        self.speeds, self._least_speeds = np.zeros((2, len(self.sources)))
        self.fresh: set[str] = set()
        self._samplers = {name: Sampler(name, poses) for name in poses.settings.force_outputs}
        self._views: dict[str, list[Floats] | Unknown] = {}
        """Each output's axes and reference."""
        self._driven: list[_Driven] = []
        self._unseen: dict[Kind, list[tuple[str, JointMessage]]] = {}
        """The last two of each run, which `poses` has not had."""
        self._now = self._life = 0
        self._build()

    def adopt(self, rigs: Rigs) -> None:
        """Take the descriptions and meshes that have arrived on the other thread."""
        if self.poses.lacks(rigs):
            self._catch_up()
            self.poses.adopt(rigs)
            self._build()

    def take_joints(
        self, topic: str, message: JointMessage, now: int
    ) -> tuple[Kind | None, list[str]]:
        """The run that it continues, if any, and the robots that it places."""
        if now >= self._now and (kind := self._run.extend(topic, now, *message)):
            self._now = now
            self._unseen[kind] = [*self._unseen.get(kind, ())[-1:], (topic, message)]
            moved = [robot.name for robot in kind.robots]
            if not self.fresh.issuperset(moved):
                self._until = -1
            return kind, moved
        self._catch_up()
        add_joints(self.poses, topic, now, message)
        self._now, self._until = now, -1
        self._run.reload()
        return None, self.poses.moved_by_joints(topic, message[1])

    def take_transforms(self, deliver: Callable[[Any, int], None], message: Any, now: int) -> None:
        """`deliver(message, now)` gives them to `poses`."""
        self._catch_up()
        restarts, self._now, self._until = self.poses.frames.restarts, now, -1
        deliver(message, now)
        if restarts != self.poses.frames.restarts:
            self._run.reload()

    def advance(self, now: int) -> None:
        """Place everything as of `now`."""
        if not (self._now <= now <= self._until and self._date(now)):
            self._judge(now)
            self._date(now)
        self._now, joints = now, self._joints
        joints[0], joints[1] = self._run.positions, self._run.velocities
        for ageless in self._ageless:
            joints[1, ageless] = 0.0
        place(*self.linkage, joints, self._least_speeds, self.speeds)

    def sample(
        self, output: str, now: int, pose_stamp: int, fault: str, pushes: Iterable[Push]
    ) -> ForceSample:
        """As `Sampler.sample`."""
        if fault or isinstance(views := self._views[output], Unknown):
            return ForceSample(now, pose_stamp, fault or str(self._views[output]))
        return self._samplers[output].sum_up(now, pose_stamp, pushes, *views)

    def _date(self, now: int) -> bool:
        """Renew the stamps that rest on joints, and say whether all are still young enough."""
        for row, joints, timeout, other in self._driven:
            if now - (oldest := min(self._run.stamps[joints])) > timeout:
                return False
            self.stamps[row] = min(oldest, other)
        return True

    def _catch_up(self) -> None:
        if self._unseen:
            unseen = [each for run in self._unseen.values() for each in run]
            self._unseen = {}
            for topic, message in sorted(unseen, key=lambda each: each[1][0]):
                add_joints(self.poses, topic, self._now, message)

    def _build(self) -> None:
        """Give each link and tool a frame, each after the one that may carry it."""
        robots = [source for source in self.poses.robots.values() if source.robot]
        names = [f"{s.name}/{link}" for s in robots if s.robot for link in s.robot.link_names]
        self.frames = {name: row for row, name in enumerate([*names, *self.poses.tools])}
        """Replaced whenever a row changes its meaning."""
        self.linkage, self._until = Linkage.of(len(self.frames)), -1
        driven = [source for source in robots if source.settings.joint_topics]
        self._run: JointRun = JointRun(driven)
        self._joints = np.zeros((2, len(self._run.stamps)))
        self._ageless = [self._run.spans[each.name] for each in driven if not each.settings.timeout]
        for source in driven:
            self._tie(source)
        for name, tool in self.poses.tools.items():
            if tool.stream.mesh is not None:
                self._give_box(self.frames[name], corners(tool.stream.mesh))

    def _tie(self, source: RobotSource) -> None:
        robot, (ties, parts, _, _) = source.robot, self.linkage
        assert robot is not None
        for joint in robot.joints:
            frame = self.frames[f"{source.name}/{joint.child}"]
            ties[frame, linkage.PARENT] = self.frames[f"{source.name}/{joint.parent}"]
            parts[frame, linkage.ORIGIN : linkage.BOX] = joint.origin[:3].ravel()
            if joint.motion is not Motion.FIXED:
                how = linkage.TURNED_BY if joint.motion is Motion.TURN else linkage.SLID_BY
                first = self._run.spans[source.name].start
                ties[frame, how] = first + robot.joint_names.index(joint.driver)
                parts[frame, : linkage.ORIGIN] = *joint.axis, joint.multiplier, joint.offset
        for body in source.bodies:
            ties[self.frames[body.name], linkage.SOURCE] = self.sources[source.name]
            self._give_box(self.frames[body.name], corners(body.mesh))

    def _give_box(self, frame: int, box: Floats) -> None:
        self.linkage.parts[frame, linkage.BOX :] = box[:3].T.ravel()

    def _judge(self, now: int) -> None:
        poses = self.poses
        self._catch_up()
        restarts, self._until = poses.frames.restarts, -1
        poses.advance(now)
        if restarts != poses.frames.restarts:
            self._run.reload()
        self.fresh = {s.name for s in poses.sources if s.report.state is SourceState.FRESH}
        self._driven, all_known = [], len(self.fresh) == len(self.sources)
        self._life = AGELESS if all_known else now + _WHILE_UNKNOWN
        for name, robot in poses.robots.items():
            if name in self.fresh:
                self._seat_robot(robot, now)
        for name, tool in poses.tools.items():
            if name in self.fresh:
                self._seat_tool(tool, now)
        for output, sampler in self._samplers.items():
            try:
                self._views[output] = [self._view(each) for each in sampler.places(now)]
            except Unknown as unknown:
                self._views[output] = unknown
                self._life = min(self._life, now + _WHILE_UNKNOWN)
        self._until = self._life

    def _seat_robot(self, source: RobotSource, now: int) -> None:
        assert source.robot is not None
        settings, base = source.settings, source._base
        if settings.joint_topics:
            name = f"{source.name}/{source.robot.root_link}"
            self._fix(replace(source.bodies[0], name=name, pose=base.pose, rate=base.rate), now)
            self._drive(source, source, base.stamp)
            self._expire(base.stamp, settings.frame_timeout)
        else:
            self._hold(source, now, settings.timeout, settings.frame_timeout)

    def _seat_tool(self, tool: ToolSource, now: int) -> None:
        frame, grip, (ties, parts, _, _) = self.frames[tool.name], tool._on_link, self.linkage
        carrier, link = tool.bodies[0].carrier or (None, "")
        ties[frame] = -1
        if not (carrier and grip and tool._rides and carrier.settings.joint_topics):
            self._hold(tool, now, tool.settings.frame_timeout)
        elif grip.rate.any():
            # It moves on its link, which the linkage cannot tell: each pose must be judged.
            self._hold(tool, now)
            self._life = -1
        else:
            ties[frame, linkage.PARENT] = self.frames[f"{carrier.name}/{link}"]
            ties[frame, linkage.SOURCE] = self.sources[tool.name]
            parts[frame, linkage.ORIGIN : linkage.BOX] = grip.pose[:3].ravel()
            self._drive(tool, carrier, grip.stamp, carrier._base.stamp)
            self._expire(grip.stamp, tool.settings.frame_timeout)

    def _drive(self, source: Source, robot: RobotSource, *stamps: int | None) -> None:
        """Joints place it, on transforms with these stamps."""
        row, stamp = self.sources[source.name], min(each or AGELESS for each in stamps)
        self.stamps[row], self._least_speeds[row] = stamp, source._max_speed
        if robot.settings.timeout and robot.joints.names:
            timeout = int(robot.settings.timeout * SECOND)
            self._driven.append(_Driven(row, self._run.spans[robot.name], timeout, stamp))

    def _hold(self, source: Source, now: int, *timeouts: float) -> None:
        """Only transforms place it."""
        report, row = source.report, self.sources[source.name]
        for body in source.bodies:
            self._fix(body, now)
        self.stamps[row], self._least_speeds[row] = report.stamp, report.speed
        if report.stamp == now and not source.drift_rate:
            self.stamps[row] = AGELESS
        for timeout in timeouts:
            self._expire(report.stamp, timeout)

    def _fix(self, body: Body, now: int) -> None:
        frame, moving = self.frames[body.name], body.rate.any()
        self.linkage.poses[frame] = body.pose
        self.linkage.twists[frame] = body.twist if moving else 0.0
        if moving:
            self._life = min(self._life, now + _WHILE_MOVING)

    def _view(self, place: Place) -> Floats:
        """A link's or a tool's follows the linkage."""
        self._expire(place.stamp, place.timeout)
        return self.linkage.poses[self.frames[place.name]] if place.name else place.pose

    def _expire(self, stamp: int | None, timeout: float) -> None:
        if stamp and timeout:
            self._life = min(self._life, stamp + int(timeout * SECOND))
