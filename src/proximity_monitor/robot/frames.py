"""A TF buffer that needs no ROS and never reads a clock."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from proximity_monitor.errors import ProximityError
from proximity_monitor.geometry.checks import MAX_COORDINATE
from proximity_monitor.geometry.poses import inverted
from proximity_monitor.results import Floats
from proximity_monitor.robot.rotations import Quaternion, pose_from, slerp, unit_quaternion
from proximity_monitor.robot.stamps import TIME_JUMP, check_stamp

MAX_FRAMES = 4096
MAX_SAMPLES = 20_000
"""Per frame."""
MAX_GAP = 1.0
"""Seconds. Samples farther apart are separate registrations, not the two ends of one motion."""


class Placement(NamedTuple):
    """The answer to a lookup."""

    pose: Floats
    """4x4: takes points from the source frame to the target frame."""
    stamp: float | None
    """When the stalest dynamic transform on the chain was known; None if all are static."""
    stalest: str | None
    """The child frame of that transform."""


_Sample = tuple[tuple[float, ...], Quaternion]


@dataclass(eq=False)
class _Edge:
    """How one frame sits in its parent over time."""

    child: str
    parent: str
    static: bool
    stamps: list[float] = field(default_factory=list)
    samples: list[_Sample] = field(default_factory=list)
    newest: Floats | None = None
    """The last sample as a matrix, made on first use: most frames on /tf are never asked for."""
    used: bool = False

    def insert(self, stamp: float, sample: _Sample, duration: float) -> None:
        if self.stamps and stamp < self.stamps[-1] - TIME_JUMP:
            self.stamps, self.samples = [], []
        same = slice(bisect_left(self.stamps, stamp), bisect_right(self.stamps, stamp))
        self.stamps[same], self.samples[same] = [stamp], [sample]
        # One sample from before the window stays, to answer for the window's start.
        expired = bisect_right(self.stamps, self.stamps[-1] - duration) - 1
        expired = max(expired, len(self.stamps) - MAX_SAMPLES, 0)
        del self.stamps[:expired], self.samples[:expired]
        self.newest = None

    def at(self, stamp: float | None) -> tuple[Floats, float]:
        if stamp is None or self.static or stamp >= self.stamps[-1]:
            if self.newest is None:
                self.newest = pose_from(*self.samples[-1])
            return self.newest, self.stamps[-1]
        if not stamp >= self.stamps[0]:
            raise ProximityError(
                f"frame {self.child!r} is not known at {stamp:.6f} s: "
                f"its history starts at {self.stamps[0]:.6f} s"
            )
        row = bisect_right(self.stamps, stamp) - 1
        gap = self.stamps[row + 1] - self.stamps[row]
        if gap > MAX_GAP:
            return pose_from(*self.samples[row]), self.stamps[row]
        fraction = (stamp - self.stamps[row]) / gap
        (start, start_rotation), (end, end_rotation) = self.samples[row : row + 2]
        translation = [s + fraction * (e - s) for s, e in zip(start, end, strict=True)]
        return pose_from(translation, slerp(start_rotation, end_rotation, fraction)), stamp


class FrameHistory:
    """A tree of frames, with the last `duration` seconds of each one's motion."""

    def __init__(self, duration: float = 10.0) -> None:
        self._duration = duration
        self._edges: dict[str, _Edge] = {}
        self._chains: dict[tuple[str, str], tuple[list[_Edge], list[_Edge]]] = {}

    def add(
        self,
        parent: str,
        child: str,
        translation: Sequence[float],
        rotation: Sequence[float],
        stamp: float | None = None,
    ) -> None:
        """Place `child` in `parent`, with `rotation` as (x, y, z, w). No `stamp` means static.

        A new parent, or a change between static and dynamic, replaces the child's history.
        """
        parent, child = parent.lstrip("/"), child.lstrip("/")
        edge = self._edges.get(child)
        try:
            sample = _checked_translation(translation), unit_quaternion(rotation)
            if stamp is not None:
                check_stamp(stamp)
            if edge is None or edge.parent != parent or edge.static != (stamp is None):
                edge = self._attach(parent, child, static=stamp is None)
        except ProximityError as error:
            raise ProximityError(f"transform from {parent!r} to {child!r}: {error}") from None
        edge.insert(stamp or 0.0, sample, self._duration)

    def lookup(self, target: str, source: str, stamp: float | None = None) -> Placement:
        """The pose of `source` in `target`: at `stamp`, or from each transform's latest value.

        Nothing is extrapolated: past its last sample a transform is held, and the result's
        `stamp` shows it. Raises if the frames are not connected, or not known so early.
        """
        chains = self._chains.get((target, source)) or self._connect(target, source)
        oldest, stalest = None, None
        poses: list[Floats | None] = []
        for chain in chains:
            pose = None
            for edge in chain:
                step, known = edge.at(stamp)
                pose = step if pose is None else step.dot(pose)
                if not edge.static and (oldest is None or known < oldest):
                    oldest, stalest = known, edge.child
            poses.append(pose)
        of_target, of_source = poses
        result = np.eye(4) if of_source is None else of_source.copy()
        if of_target is not None:
            result = inverted(of_target).dot(result)
        return Placement(result, oldest, stalest)

    def stamps_between(self, target: str, source: str, start: float, end: float) -> list[float]:
        """Those of all the samples on the way from one frame to the other, without the ends."""
        chains = self._chains.get((target, source)) or self._connect(target, source)
        edges = [edge.stamps for chain in chains for edge in chain if not edge.static]
        return sorted(
            {
                s
                for stamps in edges
                for s in stamps[bisect_right(stamps, start) : bisect_left(stamps, end)]
            }
        )

    def clear_dynamic(self) -> None:
        """Forget all but the static transforms, as when the clock has jumped back."""
        self._edges = {child: edge for child, edge in self._edges.items() if edge.static}
        self._chains.clear()

    def _lineage(self, frame: str) -> list[str]:
        frames = [frame]
        while frames[-1] in self._edges:
            frames.append(self._edges[frames[-1]].parent)
        return frames

    def _attach(self, parent: str, child: str, static: bool) -> _Edge:
        if not parent or not child:
            raise ProximityError("a frame's name is empty")
        above = self._lineage(parent)
        if child in above:
            names = " -> ".join([*above[above.index(child) :: -1], child])
            raise ProximityError(f"it would make a cycle of frames: {names}")
        if child not in self._edges and len(self._edges) >= MAX_FRAMES:
            # A tracker that keeps inventing names must not crowd out the frames in use.
            spare = [edge for edge in self._edges.values() if not (edge.static or edge.used)]
            if not spare:
                raise ProximityError(f"there are already {MAX_FRAMES} frames")
            del self._edges[min(spare, key=lambda edge: edge.stamps[-1]).child]
        self._chains.clear()
        edge = self._edges[child] = _Edge(child, parent, static)
        return edge

    def _connect(self, target: str, source: str) -> tuple[list[_Edge], list[_Edge]]:
        """The edges from each frame up to their nearest common ancestor."""
        up_target, up_source = self._lineage(target.lstrip("/")), self._lineage(source.lstrip("/"))
        if not up_target[0] or not up_source[0]:
            raise ProximityError(f"cannot place {source!r} in {target!r}: a frame's name is empty")
        if up_target[-1] != up_source[-1]:
            roots = "".join(
                f"; {frames[0]!r} hangs from {frames[-1]!r}"
                for frames in (up_source, up_target)
                if len(frames) > 1
            )
            raise ProximityError(f"no transform connects frame {source!r} to {target!r}{roots}")
        shared = set(up_target) & set(up_source)
        of_target, of_source = (
            [self._edges[frame] for frame in frames if frame not in shared]
            for frames in (up_target, up_source)
        )
        for edge in (*of_target, *of_source):
            edge.used = True
        if len(self._chains) >= MAX_FRAMES:
            self._chains.clear()
        self._chains[target, source] = of_target, of_source
        return of_target, of_source


def _checked_translation(values: Sequence[float]) -> tuple[float, ...]:
    translation = tuple(map(float, values))
    if len(translation) != 3 or not sum(map(abs, translation)) <= MAX_COORDINATE:
        raise ProximityError(
            f"the translation must be 3 finite numbers within {MAX_COORDINATE:g} m, "
            f"not {list(translation)}"
        )
    return translation
