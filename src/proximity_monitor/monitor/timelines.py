"""Where bodies have been: each source's samples, joined by the motion between them.

Stamps are in nanoseconds. Before its first sample and after its last, a line holds still.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from proximity_monitor.ccd.sweep import farthest_move, poses_between, travels
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.monitor.source import Body, material_corners, writable
from proximity_monitor.monitor.stamps import SECOND
from proximity_monitor.results import Floats, Kind
from proximity_monitor.robot.kinematics import Robot

Sample = TypeVar("Sample")


class Step(NamedTuple):
    """From one sample to the next. The arrays have one entry for each body."""

    travel: Floats
    """No point moves faster than this far in the step."""
    bend: Floats
    """How far its path can be from that of a screw motion."""
    joined: bool
    """False across a gap or a jump, where nothing is known of the motion."""
    most: float
    """The greatest `travel`."""


class Line(Generic[Sample]):
    def __init__(self, stamp: int, first: Sample, count: int) -> None:
        self.stamps, self.samples = [stamp], [first]
        self.steps: list[Step] = []
        self.ages = True
        """False while it is known to hold still until further notice."""
        self.changed_from: float = math.inf
        """The start of the earliest step that was added since this was reset."""
        self.settled: int | None = None
        """Later samples may yet be replaced, because part of their source lags."""
        self._none = np.zeros(count)

    def _append(self, stamp: int, sample: Sample, step: Step) -> None:
        self.changed_from = min(self.changed_from, self.stamps[-1])
        self.stamps.append(max(stamp, self.stamps[-1] + 1))
        self.samples.append(sample)
        self.steps.append(step)

    def forget_before(self, stamp: int) -> None:
        if (count := bisect_right(self.stamps, stamp) - 1) > 0:
            del self.stamps[:count], self.samples[:count], self.steps[:count]

    def resume_from(self, stamp: int, sample: Callable[[], Sample]) -> None:
        """Drop the samples after `stamp`. If that is all of them, begin again with `sample`."""
        count = bisect_right(self.stamps, stamp)
        del self.stamps[count:], self.samples[count:], self.steps[max(count - 1, 0) :]
        if not count:
            self.stamps, self.samples = [stamp], [sample()]

    def stamps_within(self, start: int, end: int) -> list[int]:
        return self.stamps[bisect_right(self.stamps, start) : bisect_left(self.stamps, end)]

    def _rows(self, start: int, end: int) -> range:
        """The steps that the span touches."""
        first = max(bisect_right(self.stamps, start) - 1, 0)
        return range(first, min(bisect_left(self.stamps, end), len(self.steps)))

    def _shares(self, start: int, end: int) -> list[tuple[float, Step]]:
        """The steps that the span touches, each with the share of it that is within."""
        if not (self.steps and start < end and (rows := self._rows(start, end))):
            return []
        shares = [(1.0, step) for step in self.steps[rows.start : rows.stop]]
        for row in {rows[0], rows[-1]}:
            first, last = self.stamps[row : row + 2]
            share = (min(end, last) - max(start, first)) / (last - first)
            shares[row - rows.start] = share, self.steps[row]
        return shares

    def travel(self, start: int, end: int) -> Floats:
        """For each body, the longest path of any of its points within the span."""
        shares = self._shares(start, end)
        if len(shares) < 2:
            return shares[0][0] * shares[0][1].travel if shares else self._none
        weights, steps = zip(*shares, strict=True)
        total: Floats = np.dot(weights, [step.travel for step in steps])
        return total

    def travelled(self, stamps: Sequence[int]) -> Floats:
        """(n, k): each body's `travel` from the first sample to each of the stamps."""
        if not self.steps:
            return np.zeros((len(stamps), len(self._none)))
        steps = np.array([*(step.travel for step in self.steps), self._none])
        rows, shares = map(np.array, zip(*map(self.locate, stamps), strict=True))
        totals: Floats = steps.cumsum(axis=0)[rows] - (1 - shares[:, None]) * steps[rows]
        return totals

    def most_travel(self, start: int, end: int) -> float:
        """No body's `travel` is more."""
        total = 0.0
        for share, step in self._shares(start, end):
            total += share * step.most
        return total

    def locate(self, stamp: int) -> tuple[int, float]:
        """The sample at or before `stamp`, and the share of the next step that has passed."""
        row = max(bisect_right(self.stamps, stamp) - 1, 0)
        if row == len(self.steps) or stamp <= self.stamps[row]:
            return row, 0.0
        return row, (stamp - self.stamps[row]) / (self.stamps[row + 1] - self.stamps[row])

    def part(self, start: int, end: int) -> Step:
        """For a span with no sample inside it."""
        row, _ = self.locate(start)
        if row == len(self.steps) or start < self.stamps[0]:
            return Step(self._none, self._none, True, 0.0)
        step, share = self.steps[row], (end - start) / (self.stamps[row + 1] - self.stamps[row])
        return Step(step.travel * share, step.bend * share**2, step.joined, step.most * share)


@dataclass(frozen=True)
class Mount:
    """How a robot's joints place some bodies."""

    robot: Robot
    base: Floats
    links: list[int]
    grips: Floats
    """(k, 4, 4): each body in its link."""

    @cached_property
    def offsets(self) -> Floats:
        """(k,): from each link's origin to its body's."""
        offsets: Floats = np.linalg.norm(self.grips[:, :3, 3], axis=1)
        return offsets

    def poses(self, joints: Floats) -> Floats:
        """(..., k, 4, 4), for joints of shape (..., j)."""
        links = self.robot.pose_stack(joints).take(self.links, axis=-3)
        poses: Floats = self.base @ links @ self.grips
        return poses

    def is_like(self, other: "Mount") -> bool:
        return self is other or (
            np.array_equal(self.base, other.base) and np.allclose(self.grips, other.grips, 0, 1e-12)
        )


class Poses(NamedTuple):
    poses: Floats
    """(k, 4, 4)"""
    joints: Floats | None = None
    mount: Mount | None = None


class PoseLine(Line[Poses]):
    """Links follow their joints, which move steadily. All else moves by screw motion."""

    def __init__(self, bodies: Sequence[Body], stamp: int, first: Poses) -> None:
        super().__init__(stamp, first, len(bodies))
        self.bodies = list(bodies)
        self.measure()

    def measure(self) -> None:
        """Take the bodies' boxes as they are now."""
        self._boxes = np.array([material_corners(body.mesh, body.vertices) for body in self.bodies])
        self._radii = np.linalg.norm(self._boxes[:, :3], axis=1).max(axis=1)

    def add(self, stamp: int, sample: Poses, joined: bool = True) -> None:
        self.extend([stamp], [sample], [joined])

    def extend(self, stamps: list[int], samples: list[Poses], joined: list[bool]) -> None:
        """Several samples must all be of one mount. Their steps are found in one pass."""
        last = self.samples[-1]
        if (by_joints := _joint_motion(last, samples[0])) is None:
            travel = travels(last.poses, samples[0].poses, self._radii, self._none)
            self._append(stamps[0], samples[0], Step(travel, self._none, joined[0], travel.max()))
            if samples[1:]:
                self.extend(stamps[1:], samples[1:], joined[1:])
            return
        mount, path = by_joints[0], np.array([each.joints for each in (last, *samples)])
        turn, speed = mount.robot.motion_bounds(path, mount.links, self._radii + mount.offsets)
        # A point accelerates by at most 2 turn speed, and on a screw by 1.6 up to half a turn.
        # Each path stays within an eighth of that from the chord that the two share, and a
        # point's velocity within half of it from the chord's.
        poses, curving = np.array([each.poses for each in (last, *samples)]), turn * speed
        chords = (poses[1:] - poses[:-1]) @ self._boxes
        travel = np.sqrt(np.einsum("skic,skic->skc", chords, chords).max(axis=2)) + curving
        steps = map(Step, travel, 0.45 * curving, joined, travel.max(axis=1).tolist())
        for stamp, sample, step in zip(stamps, samples, steps, strict=True):
            self._append(stamp, sample, step)

    def at(self, stamp: int) -> Floats:
        row, share = self.locate(stamp)
        if not share:
            return self.samples[row].poses
        last, following = self.samples[row : row + 2]
        if (by_joints := _joint_motion(last, following)) is None:
            return poses_between(last.poses, following.poses, share)
        mount, start, end = by_joints
        return mount.poses(start + share * (end - start))


def _joint_motion(start: Poses, end: Poses) -> tuple[Mount, Floats, Floats] | None:
    if start.mount is None or end.mount is None or start.joints is None or end.joints is None:
        return None
    return (end.mount, start.joints, end.joints) if end.mount.is_like(start.mount) else None


class Form(NamedTuple):
    mesh: Mesh
    vertices: Floats

    def keeps_material(self) -> bool:
        """Whether the mesh's own caps and voids still hold. If not, a distance may have jumped."""
        if self.vertices is self.mesh.vertices:
            return True
        material = self.mesh._material
        return material.closure is None or material.at(writable(self.vertices)) is material

    def travel_from(self, before: "Form") -> float:
        """The farthest that any point of the material has moved, since a form of the same mesh."""
        start, end = writable(before.vertices), writable(self.vertices)
        # A cap moves no farther than its rim, but a skirt swings as its scan tilts.
        if self.mesh.given_kind is Kind.ONE_SIDED:
            start, end = map(self.mesh._material.extended, (start, end))
        return farthest_move(start, end)


class ShapeLine(Line[Form]):
    """Vertices move in straight lines. Across a cut, both meshes stand for the whole step."""

    def __init__(self, stamp: int, first: Form, max_speed: float) -> None:
        super().__init__(stamp, first, 1)
        self._max_speed = max_speed
        self._checked = self._rejudged = stamp - 1
        """The stamps of the last sample that was checked, and of the last that was rejudged."""

    def keeps_material(self) -> bool:
        """Whether every sample does."""
        for stamp, form in zip(self.stamps, self.samples, strict=True):
            if stamp > self._checked and not form.keeps_material():
                self._rejudged = stamp
        self._checked = self.stamps[-1]
        return self._rejudged < self.stamps[0]

    def add(self, stamp: int, sample: Form, joined: bool = True) -> None:
        last, travel = self.samples[-1], 0.0
        if last.mesh is sample.mesh:
            travel = sample.travel_from(last)
        self._append(stamp, sample, Step(np.array([travel]), self._none, joined, travel))

    def at(self, stamp: int) -> Form:
        row, share = self.locate(stamp)
        last = self.samples[row]
        if not share or self.samples[row + 1].mesh is not last.mesh:
            return last
        return Form(
            last.mesh, last.vertices + share * (self.samples[row + 1].vertices - last.vertices)
        )

    def growth(self, start: int, end: int) -> float | None:
        """By how much the meshes are grown at the cuts that the span touches; None for no cut."""
        stamps, samples = self.stamps, self.samples
        cuts = [
            stamps[row + 1] - stamps[row]
            for row in self._rows(start, end)
            if samples[row].mesh is not samples[row + 1].mesh
        ]
        return self._max_speed * max(cuts) / SECOND if cuts else None

    def ways(self, start: int, end: int) -> list[tuple[Form, Form, float]]:
        """For a span with no sample inside it: its ends, and by how much they are grown."""
        if (growth := self.growth(start, end)) is None:
            return [(self.at(start), self.at(end), 0.0)]
        row, _ = self.locate(start)
        return [(form, form, growth) for form in self.samples[row : row + 2]]
