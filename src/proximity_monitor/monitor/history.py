"""Keeps a timeline for each usable source, from all that it sent, and notes where one breaks."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import pairwise, repeat
from operator import is_

import numpy as np

from proximity_monitor.errors import ProximityError
from proximity_monitor.monitor.inputs import Inputs
from proximity_monitor.monitor.mesh_source import StructureSource
from proximity_monitor.monitor.robot_source import RobotSource
from proximity_monitor.monitor.source import IDENTITY, Body, Source
from proximity_monitor.monitor.stamps import CLOCK_TOLERANCE, SECOND
from proximity_monitor.monitor.timelines import Form, Mount, PoseLine, Poses, ShapeLine
from proximity_monitor.results import Floats
from proximity_monitor.robot.frames import MAX_GAP

Restart = tuple[str, str]
"""A source, and why its motion could not be followed."""

_JUMPED = "the clock jumped back"
_GAP = "there was a gap in its data"
_PLACED_ANEW = "it was placed anew"


def mover_of(body: Body) -> Source:
    """The source whose line has the body's pose: a tool goes with the joints that carry it."""
    if body.carrier is not None and body.carrier[0].settings.joint_topics:
        return body.carrier[0]
    return body.source


def mount_of(source: RobotSource, bodies: Sequence[Body]) -> Mount:
    """For a robot that joints place, as it is now."""
    assert source.robot is not None
    names = [body.carrier[1] for body in bodies if body.carrier]
    grips = [
        IDENTITY if body.source is source else np.linalg.solve(source.link_poses[name], body.pose)
        for body, name in zip(bodies, names, strict=True)
    ]
    links = [source.robot.link_names.index(name) for name in names]
    return Mount(source.robot, source.link_poses[source.robot.root_link], links, np.array(grips))


def _placed(mount: Mount, joints: Floats) -> Poses:
    return Poses(mount.poses(joints), joints, mount)


class History:
    def __init__(self, inputs: Inputs) -> None:
        self.poses: dict[Source, PoseLine] = {}
        self.shapes: dict[Source, ShapeLine] = {}
        self.restarts: list[Restart] = []
        """Those of the last `extend`."""
        self._inputs = inputs
        self._groups: dict[Source, list[Body]] = {}
        self._placed: dict[Source, list[Floats]] = {}
        self._ever: set[Source] = set()
        self._joints_read: dict[Source, tuple[int, float]] = {}
        """The count of its history's restarts, and the time before which no motion is traced."""
        self._now, self._clock_jumps = 0, inputs.frames.restarts

    def watch(self, bodies: Sequence[Body]) -> None:
        """Follow these from now on."""
        self._groups = {}
        for body in bodies:
            self._groups.setdefault(mover_of(body), []).append(body)
        self.poses = {
            s: line for s, line in self.poses.items() if line.bodies == self._groups.get(s)
        }
        self.shapes = {s: line for s, line in self.shapes.items() if s in self.poses}

    def extend(self, now: int) -> None:
        """Call after `Inputs.advance`."""
        self.restarts, why = [], "it was missing, stale or replaced"
        if self._clock_jumps != self._inputs.frames.restarts or now < self._now - CLOCK_TOLERANCE:
            self._clock_jumps, self.poses, self.shapes, why = (
                self._inputs.frames.restarts,
                {},
                {},
                _JUMPED,
            )
        self._now = now
        for source, bodies in self._groups.items():
            if source not in self.poses and source in self._ever:
                self.restarts.append((source.name, why))
            self._ever.add(source)
            if isinstance(source, RobotSource) and source.settings.joint_topics:
                self._follow_joints(source, bodies)
            else:
                self._follow_frames(source, bodies)
            if isinstance(source, StructureSource):
                self._follow_vertices(source, bodies[0])
        self._inputs.frames.replaced.clear()

    def _joined(self, source: Source, gap: int, timeout: float, placed_anew: bool = False) -> bool:
        broken = (
            _PLACED_ANEW if placed_anew else _GAP if gap > (timeout or MAX_GAP) * SECOND else ""
        )
        if broken and (source.name, broken) not in self.restarts:
            self.restarts.append((source.name, broken))
        return not broken

    def _follow_joints(self, source: RobotSource, bodies: list[Body]) -> None:
        line, joints, latest = self.poses.get(source), source.joints, source.sample
        poses = np.array([body.pose for body in bodies])
        restarts, earliest = self._joints_read.get(source, (0, 0.0))
        if line is not None and restarts != joints.restarts:
            line = None
            self.restarts.append((source.name, "its stamps jumped back"))
        stamp = source.exact_stamp(latest.stamp) if joints.names else self._now
        values = np.array(list(latest.positions.values()))
        if line is None:
            first = Poses(poses, values, mount_of(source, bodies))
            line = self.poses[source] = PoseLine(bodies, stamp, first)
            self._joints_read[source], joints.changed_from = (
                (joints.restarts, latest.stamp),
                math.inf,
            )
        line.ages = bool(joints.names and source.settings.timeout)
        line.settled = source.exact_stamp(latest.oldest) if line.ages else None
        last = line.samples[-1]
        if joints.changed_from == math.inf and np.array_equal(poses, last.poses):
            return
        assert last.mount is not None
        mount, root = last.mount, last.mount.robot.root_link
        rebased = not np.array_equal(source.link_poses[root], mount.base)
        if rebased or len(bodies) > len(source.bodies):
            mount = mount_of(source, bodies)
        if self._is_replaced(bodies) or (rebased and not source.link_rates[root].any()):
            line.add(stamp, Poses(poses, values, mount), self._joined(source, 0, 0.0, True))
            self._joints_read[source], joints.changed_from = (
                (joints.restarts, latest.stamp),
                math.inf,
            )
            return
        # A lagging topic, or a late message, changes motion that the line has already.
        motion = (
            joints.take_motion(max(earliest, latest.stamp - MAX_GAP), source.exact_stamp)
            if joints.names
            else []
        )
        passed = [(source.exact_stamp(seconds), at) for seconds, at in motion[:-1]]
        if passed:
            when, at = passed.pop(0)
            line.resume_from(when, partial(_placed, mount, at))
        stamps, previous = [*(when for when, _ in passed), stamp], line.samples[-1].joints
        assert previous is not None
        path = mount.robot.unwound(np.array([previous, *(at for _, at in passed), values]))[1:]
        placed = [*mount.poses(path[:-1]), poses] if passed else [poses]
        joined = [
            self._joined(source, later - earlier, source.settings.timeout)
            for earlier, later in pairwise([line.stamps[-1], *stamps])
        ]
        line.extend(stamps, [*map(Poses, placed, path, repeat(mount))], joined)

    def _is_replaced(self, bodies: list[Body]) -> bool:
        """Whether a static transform that places any of these has just changed."""
        frames = self._inputs.frames
        return any(
            frames.places(child, frame)
            for child in frames.replaced
            for body in bodies
            for frame in body.source.frames()
        )

    def _follow_frames(self, source: Source, bodies: list[Body]) -> None:
        stamp, timeout, frames = source.motion()
        line, placed = self.poses.get(source), self._placed.get(source, ())
        self._placed[source] = [body.pose for body in bodies]
        if (
            line is not None
            and stamp is None
            and not line.ages
            and all(map(is_, placed, self._placed[source]))
        ):
            return
        poses = np.array(self._placed[source])
        if line is None:
            line = self.poses[source] = PoseLine(bodies, stamp or self._now, Poses(poses))
        line.ages, since = stamp is not None, line.stamps[-1]
        moved = (poses != line.samples[-1].poses).any(axis=(1, 2))
        if not moved.any() and (stamp is None or stamp <= since):
            return
        if stamp is None:
            # It held still until about now: a frame with no age is sent only when it changes.
            since = max(since, self._now - CLOCK_TOLERANCE)
            line.add(since, line.samples[-1])
        if isinstance(source, StructureSource) and moved.any():
            line.measure()
        samples = [*self._frames_passed(frames, since, stamp), (stamp or self._now, poses)]
        # A frame has no velocity after a registration, nor after a gap.
        anew = len(samples) == 1 and any(
            m and not body.rate.any() for m, body in zip(moved, bodies, strict=True)
        )
        anew = anew or self._is_replaced(bodies)
        for when, at in samples:
            gap = when - line.stamps[-1]
            line.add(
                when,
                Poses(at),
                self._joined(source, gap, timeout, anew and gap <= (timeout or MAX_GAP) * SECOND),
            )

    def _frames_passed(
        self, frames: Sequence[str], since: int, until: int | None
    ) -> list[tuple[int, Floats]]:
        """The samples that came between two cycles."""
        history, passed = self._inputs.frames, []
        try:
            stamps = (
                history.stamps_between(history.world, frames[-1], since / SECOND, until / SECOND)
                if frames and until
                else []
            )
            for seconds in stamps:
                poses = [history.lookup(history.world, frame, seconds).pose for frame in frames]
                passed.append((history.stamps.from_seconds(seconds), np.array(poses)))
        except ProximityError:
            return []  # The frames are not all in the world's tree, or not known so early.
        return passed

    def _follow_vertices(self, source: StructureSource, body: Body) -> None:
        settings, line, form = (
            source.settings,
            self.shapes.get(source),
            Form(body.mesh, body.vertices),
        )
        newest = source.stream.sample
        stamp = newest.stamp if newest and settings.timeout else self._now
        if line is None:
            line = self.shapes[source] = ShapeLine(stamp, form, settings.max_speed)
        line.ages = bool(settings.timeout)
        last = line.samples[-1]
        if last.mesh is form.mesh and last.vertices is form.vertices:
            return
        if not line.ages:
            line.add(stamp - 1, last)
            same = last.mesh is form.mesh and np.array_equal(last.vertices, form.vertices)
            line.add(stamp, form, self._joined(source, 0, 0.0, not same))
            return
        passed = [
            (sample.stamp, Form(body.mesh, sample.vertices))
            for sample in source.stream.recent
            if settings.frame_locked and line.stamps[-1] < sample.stamp < stamp
        ]
        for when, at in (*passed, (stamp, form)):
            line.add(when, at, self._joined(source, when - line.stamps[-1], settings.timeout))
