"""Sources that are one mesh each: rigid tools, and structures that may deform."""

from collections.abc import Collection
from concurrent.futures import Executor

import numpy as np
from numpy.typing import NDArray

from proximity_monitor.config.settings import AnatomySettings, BodySettings, ToolSettings
from proximity_monitor.errors import ProximityError, unknown_name
from proximity_monitor.files.meshes import load_body
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.monitor.arrivals import Sample
from proximity_monitor.monitor.frames import Frames, FrameTrack
from proximity_monitor.monitor.robot_source import RobotSource
from proximity_monitor.monitor.source import (
    AT_REST,
    IDENTITY,
    Body,
    Source,
    Unknown,
    check_age,
    corners,
    top_speed,
    writable,
)
from proximity_monitor.monitor.stamps import SECOND
from proximity_monitor.monitor.stream import FARTHEST, MeshStream
from proximity_monitor.monitor.velocities import vertex_velocities
from proximity_monitor.results import Floats, Kind

_AMBIGUOUS = (
    "its mesh is open and it has no kind, so which side of it is tissue is not known. Set kind to "
    "solid (an organ, whose holes are capped), one_sided (a scan, with tissue behind it), "
    "cavity (the tool works within it) or sheet (a membrane, free on both sides)"
)


class MeshSource(Source):
    """A body from a file or from a pair of topics, in a frame that TF places."""

    def __init__(
        self,
        name: str,
        settings: BodySettings,
        frames: Frames,
        stream: MeshStream,
        kind: Kind | None,
    ) -> None:
        super().__init__(name, settings)
        self.stream = stream
        self._topic = f"{settings.topic}/mesh" if settings.topic else "".join(settings.other_topics)
        self._frames = frames
        self._frame_timeout = settings.frame_timeout
        self._track: FrameTrack | None = None
        self.marked_space: str | None = None
        """The patient space that its file declares, before any conversion."""
        if settings.file is not None:
            mesh, cells, self.marked_space = load_body(
                settings.file, settings.units, settings.space, kind, settings.segment
            )
            stream.set_file(mesh, settings.frame or "", cells)

    def frames(self) -> Collection[str]:
        """The frame of its newest vertices."""
        return () if self.stream.sample is None else (self.stream.sample.frame,)

    def motion(self) -> tuple[int | None, float, list[str]]:
        """A scan that is not locked to its frame has no track, and stays where it is."""
        if self._track is None:
            return None, 0.0, []
        return self._track.stamp, self._frame_timeout, [self._track.source]

    def restart(self) -> None:
        """Keep the mesh, but not its stamp."""
        self.stream.restart()

    def _newest(self) -> tuple[Mesh, Sample] | None:
        """What there is to place; None once removed."""
        stream = self.stream
        if stream.is_outdated:
            raise Unknown("its new mesh is being analysed")
        if stream.mesh is not None and stream.sample is not None:
            self.report.revision = stream.revision or 0
            return stream.mesh, stream.sample
        if stream.removed and not stream.waiting:
            self.bodies, self._speed_seen = self.bodies and [], 0.0
            return None
        hint = ", although its vertices have" if stream.waiting else ""
        raise Unknown(f"no mesh has arrived on {self._topic}{hint}")

    def _in_world(self, frame: str) -> FrameTrack:
        if self._track is None or self._track.source != frame:
            self._track = FrameTrack(self._frames, self._frames.world, frame, self._frame_timeout)
        return self._track


class ToolSource(MeshSource):
    """A rigid body, solid by default. If attached, it is part of its robot and is lost with it."""

    def __init__(
        self,
        name: str,
        settings: ToolSettings,
        frames: Frames,
        robot: RobotSource | None,
        analyser: Executor | None = None,
    ) -> None:
        kind = settings.kind or Kind.SOLID
        stream = MeshStream(kind, analyser, static=True, rigid=True)
        super().__init__(name, settings, frames, stream, kind)
        self.settings = settings
        self._robot = robot
        self._link = (settings.attached_to or "").partition("/")[2]
        self._on_link: FrameTrack | None = None
        self._rides = False
        if robot is not None:
            self.uncertainty += robot.uncertainty
            self._max_speed = max(self._max_speed, robot.settings.max_speed)
            self._check_link(robot)
        if self.stream.mesh is not None:
            self._adopt(self.stream.mesh)

    def motion(self) -> tuple[int | None, float, list[str]]:
        """While it rides on a link, it is as old as the link's pose."""
        stamp, timeout, frames = super().motion()
        if self._rides and self._robot is not None:
            stamp, timeout, _ = self._robot.motion()
        return stamp, timeout, frames

    def _check_link(self, robot: RobotSource) -> None:
        if robot.robot is not None and self._link not in robot.robot.link_names:
            raise unknown_name("attached_to link", self._link, robot.robot.link_names)

    def _adopt(self, mesh: Mesh) -> None:
        carrier = None if self._robot is None else (self._robot, self._link)
        self.bodies = [Body(self.name, self, mesh, mesh.vertices, rigid=True, carrier=carrier)]
        self._box = corners(mesh)

    def _place(self, now: int) -> Collection[int | None]:
        if (newest := self._newest()) is None:
            return ()
        mesh, sample = newest
        if not self.bodies or self.bodies[0].mesh is not mesh:
            self._adopt(mesh)
        body = self.bodies[0]
        track = self._in_world(sample.frame or self._link)
        stamps: list[int | None] = []
        rides = self._robot is not None and self._ride(self._robot, body, track, now, stamps)
        self._rides = rides
        if not rides:
            track.advance(now)
            body.pose, body.rate = track.pose, track.rate
            stamps.append(track.stamp)
        self._speed_seen = 0.0 if body.rate is AT_REST else top_speed(body.rate, self._box)
        return stamps

    def _ride(
        self, robot: RobotSource, body: Body, world: FrameTrack, now: int, stamps: list[int | None]
    ) -> bool:
        """Place the tool by its link where that can be done: joints are fresher than TF."""
        if not robot.report.known:
            raise Unknown(f"it is attached to {robot.name}, which is not known")
        try:
            self._check_link(robot)
        except ProximityError as error:
            raise Unknown(str(error)) from None
        if self._on_link is None or self._on_link.source != world.source:
            self._on_link = FrameTrack(self._frames, self._link, world.source, self._frame_timeout)
        grip = self._on_link
        if self._link not in robot.link_poses or not grip.connected(now):
            return False
        if not grip.static and world.connected(now):
            return False
        grip.advance(now)
        pose, rate = robot.link_poses[self._link], robot.link_rates[self._link]
        body.pose, body.rate = pose @ grip.pose, rate @ grip.pose + pose @ grip.rate
        stamps += robot.report.stamp, grip.stamp
        return True


class StructureSource(MeshSource):
    """An anatomy body. Of the vertices that arrive between two cycles, it uses the newest."""

    def __init__(
        self, name: str, settings: AnatomySettings, frames: Frames, analyser: Executor | None
    ) -> None:
        stream = MeshStream(
            settings.kind,
            analyser,
            static=not settings.timeout,
            rigid=False,
            needs_inside=settings.stop_distance < 0,
        )
        super().__init__(name, settings, frames, stream, settings.kind)
        self.settings, self.guard = settings, settings.guard
        if self.is_ambiguous:
            raise ProximityError(_AMBIGUOUS)
        self._applied: Sample | None = None
        self._deforming_speed = 0.0
        self._box: Floats | None = None
        self._used: NDArray[np.bool_] = np.empty(0, bool)
        self._scan: tuple[Sample, Floats] | None = None
        self._scan_pose: Floats = IDENTITY
        if settings.cloud_topic is not None:
            stream.await_vertices()
        if stream.mesh is not None and stream.sample is not None:
            self._apply(stream.mesh, stream.sample, stream.sample.vertices)

    @property
    def is_ambiguous(self) -> bool:
        """Whether it is guarded, open and of no stated kind. Taking it for a sheet could hide a
        tool that is deep in an organ."""
        mesh = self.stream.mesh
        unstated = self.guard and self.settings.kind is None
        return unstated and mesh is not None and mesh.kind is Kind.SHEET

    @property
    def fresh_until(self) -> int | None:
        """When it goes stale unless more arrives; None if it never does."""
        sample, track = self.stream.sample, self._track
        lives = (
            (sample and sample.stamp, self.settings.timeout),
            (track and track.stamp, self._frame_timeout),
        )
        return min((t + round(life * SECOND) for t, life in lives if t and life), default=None)

    @property
    def is_tracked(self) -> bool:
        """Whether a transform on /tf can move it."""
        return self._scan is not None or not (self._track is None or self._track.static)

    @property
    def axes(self) -> Floats:
        """(3, 3): those of the frame that its vertices were sent in, as it was last placed."""
        return (self.bodies[0].pose if self.settings.frame_locked else self._scan_pose)[:3, :3]

    def _place(self, now: int) -> Collection[int | None]:
        if (newest := self._newest()) is None:
            return ()
        mesh, sample = newest
        if self.is_ambiguous:
            raise Unknown(_AMBIGUOUS)
        if not sample.frame:
            raise Unknown(f"no cloud has arrived on {self._topic}")
        stamp = sample.stamp if self.settings.timeout else None
        try:
            if sample.fault:
                raise Unknown(f"its shape has no age, since {sample.fault}", sample.stamp)
            if stamp is not None:
                check_age("its shape", stamp, now, self.settings.timeout)
        except Unknown as unknown:
            if not self.stream.waiting:
                raise
            reason = f"{unknown}; newer vertices wait for the mesh of their revision"
            raise Unknown(reason, unknown.stamp) from None
        if not self.settings.frame_locked:
            return stamp, self._place_at_stamp(mesh, sample, now)
        if sample is not self._applied:
            self._apply(mesh, sample, sample.vertices)
        track, body = self._in_world(sample.frame), self.bodies[0]
        track.advance(now)
        body.pose, body.rate = track.pose, track.rate
        self._speed_seen = self._deforming_speed
        if track.rate is not AT_REST:
            if self._box is None:
                self._box = corners(mesh, body.vertices)
            self._speed_seen += top_speed(track.rate, self._box)
        return stamp, track.stamp

    def _place_at_stamp(self, mesh: Mesh, sample: Sample, now: int) -> int | None:
        """Fix the vertices in the world by where their frame was when they were taken."""
        if sample is self._applied and self._scan is None:
            return None
        seconds = sample.stamp / SECOND or None  # As in TF, a stamp of zero asks for the latest.
        try:
            pose, known, stalest = self._frames.lookup(self._frames.world, sample.frame, seconds)
        except ProximityError as error:
            raise Unknown(str(error)) from None
        # A transform that trails the scan may yet be followed by a better one, so look again.
        trails = known is not None and seconds is not None and known < seconds
        stamp = None
        if known is not None and trails and self._frame_timeout:
            stamp = self._frames.stamps.from_seconds(known)
            check_age(f"the transform of frame {stalest!r}", stamp, now, self._frame_timeout)
        scan = self._scan
        if scan is None or scan[0] is not sample or not np.array_equal(scan[1], pose):
            self._apply(mesh, sample, sample.vertices @ pose[:3, :3].T + pose[:3, 3])
        self._scan, self._scan_pose = (sample, pose) if trails else None, pose
        self._speed_seen = self._deforming_speed
        return stamp

    def _apply(self, mesh: Mesh, sample: Sample, vertices: Floats) -> None:
        last, self._applied, self._box = self._applied, sample, None
        if not self.bodies:
            self.bodies, last = [Body(self.name, self, mesh, vertices, rigid=False)], None
        body = self.bodies[0]
        if last is None or body.mesh is not mesh:
            self._used = np.bincount(mesh.triangles.ravel(), minlength=len(vertices)) > 0
            last = None
        earlier, previous = body.vertices, self.stream.previous
        body.mesh, body.vertices = mesh, vertices
        if previous is None or not self.settings.timeout:
            last = None
        elif self.settings.frame_locked:
            # Not the last sample applied: a slow cycle must not average a dash away.
            last, earlier = previous if previous.frame == sample.frame else None, previous.vertices
        if last is None or sample.stamp < last.stamp:
            body.vertex_velocities, self._deforming_speed = None, 0.0
        elif sample.stamp > last.stamp:
            velocities, self._deforming_speed = vertex_velocities(
                writable(earlier),
                writable(vertices),
                SECOND / (sample.stamp - last.stamp),
                self._used,
            )
            body.vertex_velocities = velocities
            # Stamps a nanosecond apart can give any speed. This one already leaves no clearance.
            if self._deforming_speed > FARTHEST:
                velocities *= FARTHEST / self._deforming_speed
                self._deforming_speed = FARTHEST
