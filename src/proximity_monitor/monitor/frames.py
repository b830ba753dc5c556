"""Follows frames from cycle to cycle: where they are, how old that is, and how they move."""

from collections.abc import Sequence

from proximity_monitor.errors import ProximityError
from proximity_monitor.monitor.source import AT_REST, IDENTITY, Unknown, check_age
from proximity_monitor.monitor.stamps import SECOND, ExactStamps, stamp_fault
from proximity_monitor.results import Floats
from proximity_monitor.robot.frames import FrameHistory

_HELD_MOTION = SECOND // 5
"""Changes of a held frame that come farther apart than this are registrations, not motion."""


class Frames(FrameHistory):
    """The frame history, with counters that spare lookups while nothing arrives."""

    def __init__(self, world: str) -> None:
        super().__init__()
        self.world = world
        self.version = 0
        self.restarts = 0
        self.replaced: set[str] = set()
        """The frames whose static transforms have changed, until the sweep has taken note."""
        self.stamps = ExactStamps()

    def receive(
        self,
        now: int,
        stamp: int | None,
        parent: str,
        child: str,
        translation: Sequence[float],
        rotation: Sequence[float],
    ) -> None:
        """Add a transform, static if it has no `stamp`, or raise `ProximityError`."""
        if stamp is not None and (fault := stamp_fault(stamp, now)):
            raise ProximityError(f"transform from {parent!r} to {child!r}: {fault}")
        seconds = None if stamp is None else self.stamps.to_seconds(stamp)
        edge = self._edges.get(child.lstrip("/"))
        before = edge and (edge.parent, edge.samples[-1])
        self.add(parent, child, translation, rotation, seconds)
        edge = self._edges[child.lstrip("/")]
        if edge.static and before not in (None, (edge.parent, edge.samples[-1])):
            self.replaced.add(edge.child)
        self.version += 1

    def restart(self) -> None:
        """The clock jumped back."""
        self.clear_dynamic()
        self.version += 1
        self.restarts += 1

    def places(self, child: str, frame: str) -> bool:
        """Whether the transform of `child` is on the way from the world to `frame`."""
        return (child in self._lineage(frame.lstrip("/"))) != (child in self._lineage(self.world))


class FrameTrack:
    """One frame in another. A `timeout` of 0 holds the last transform for ever."""

    def __init__(self, frames: Frames, target: str, source: str, timeout: float) -> None:
        self.source = source
        self.pose: Floats = IDENTITY
        self.rate: Floats = AT_REST
        self.stamp: int | None = None
        """When the stalest transform on the way was known; None if it does not age."""
        self.static = False
        self._frames = frames
        self._target = target
        self._timeout = timeout
        self._version = -1
        self._restarts: int | None = None
        self._fault = ""
        self._what = ""
        self._earlier: tuple[int, Floats] | None = None

    def connected(self, now: int) -> bool:
        """Bring the pose up to date, and say whether there is one, however old."""
        if self._version != self._frames.version:
            self._version = self._frames.version
            self._look_up(now)
        return not self._fault

    def advance(self, now: int) -> None:
        """Bring the pose up to date, or raise `Unknown`."""
        if not self.connected(now):
            raise Unknown(self._fault)
        if self.stamp is not None:
            check_age(self._what, self.stamp, now, self._timeout)
        elif self._earlier is not None and not 0 <= now - self._earlier[0] <= _HELD_MOTION:
            self.rate, self._earlier = AT_REST, None

    def _look_up(self, now: int) -> None:
        restarted = self._restarts not in (None, self._frames.restarts)
        try:
            pose, seconds, stalest = self._frames.lookup(self._target, self.source)
        except ProximityError as error:
            # A registration is sent once, so a held one has to outlive a jump of the clock.
            if self._timeout or not restarted:
                self._fault, self._restarts = str(error), None
            self.rate, self._earlier = AT_REST, None
            return
        self._fault, self._restarts, self.static = "", self._frames.restarts, seconds is None
        moved = pose.tobytes() != self.pose.tobytes()
        if moved:
            self.pose = pose
        self.stamp = None
        if seconds is None or restarted:
            self.rate, self._earlier = AT_REST, None
        if seconds is None:
            return
        if self._timeout:
            self.stamp = self._frames.stamps.from_seconds(seconds)
            self._what = f"the transform of frame {stalest!r}"
            self._differentiate(self.stamp, round(self._timeout * SECOND))
        elif moved:
            self._differentiate(now, _HELD_MOTION)

    def _differentiate(self, time: int, longest: int) -> None:
        if self._earlier is not None:
            then, pose = self._earlier
            if time == then:
                return
            moving = pose is not self.pose and 0 < time - then <= longest
            self.rate = (self.pose - pose) * (SECOND / (time - then)) if moving else AT_REST
        self._earlier = time, self.pose
