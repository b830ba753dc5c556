"""Replays timelines on a scene of its own, to find when pairs first touch."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.monitor.approaches import Approaches
from proximity_monitor.monitor.source import Body
from proximity_monitor.monitor.timelines import Form, Line, PoseLine, ShapeLine
from proximity_monitor.results import Floats, Impact, Proximity, Status
from proximity_monitor.scene import Scene

_BEND = 5e-7
"""Metres by which a screw may differ from the joints' motion where it makes an impact."""
_WIDE_BEND = 1e-4
"""Past this, distances halve a span: a sweep so widened tests far more triangles."""
_MAX_TESTS = 1_000_000
"""Elementary tests at one time, so that a jump through tissue cannot stall the cycles."""
_SPANS_PER_SAMPLE = 8


@dataclass(frozen=True, eq=False)
class Course:
    """The motion of some pairs. Their a's share one line, and their b's another."""

    of_a: PoseLine
    of_b: PoseLine
    shape: ShapeLine | None
    """Of b, if it is a structure."""
    rows_a: list[int]
    """Each pair's body in `of_a`."""
    rows_b: list[int]

    @cached_property
    def lines(self) -> list[Line[Any]]:
        return [self.of_a, self.of_b, *([self.shape] if self.shape else [])]

    def stamps_within(self, start: int, end: int) -> list[int]:
        return sorted(stamp for line in self.lines for stamp in line.stamps_within(start, end))

    def form_at(self, stamp: int) -> Form | None:
        return self.shape.at(stamp) if self.shape else None

    def growth(self, start: int, end: int) -> float | None:
        """None unless b is cut within the span."""
        return self.shape.growth(start, end) if self.shape else None

    def travel(self, start: int, end: int) -> Floats:
        """By pair: how much its distance can change within the span."""
        total: Floats = self.of_a.travel(start, end).take(self.rows_a)
        if self.of_b.steps:
            total += self.of_b.travel(start, end).take(self.rows_b)
        return total + self.shape.travel(start, end) if self.shape else total

    def most_travel(self, start: int, end: int) -> float:
        """No pair's `travel` is more."""
        return sum([line.most_travel(start, end) for line in self.lines])

    def travel_apart(self, spans: Sequence[tuple[int, int]]) -> list[float]:
        """As `travel`, with a span of its own for each of the `lines`."""
        of_a, of_b = self.of_a.travel(*spans[0]).tolist(), self.of_b.travel(*spans[1]).tolist()
        shape = self.shape.most_travel(*spans[2]) if self.shape else 0.0
        return [of_a[a] + of_b[b] + shape for a, b in zip(self.rows_a, self.rows_b, strict=True)]

    def travel_table(self, states: Sequence[Sequence[int]], stamps: Sequence[int]) -> Floats:
        """(pairs, states, stamps): from each state, which is a stamp for each of the `lines`."""
        total = np.zeros((len(states), len(stamps), len(self.rows_a)))
        columns = self.rows_a, self.rows_b, [0]
        for which, line in enumerate(self.lines):
            if line.steps:
                along = line.travelled([*(state[which] for state in states), *stamps])
                along = along.take(columns[which], axis=1)
                total += np.abs(along[len(states) :] - along[: len(states), None])
        return total.transpose(2, 0, 1)


class Hit(NamedTuple):
    stamp: int
    impact: Impact
    margin: float
    """The distance that counted as contact."""


class Stage:
    def __init__(self, culling: str, device: str, most_spans: int) -> None:
        """Past `most_spans` and a few per sample, pairs get an impact at the last safe time."""
        self._most_spans = most_spans
        self.scene, self.spans = Scene(), 0
        """`spans` counts those that were searched, until it is reset."""
        self.ration = math.inf
        """Spans that any search may still take, however many samples there are."""
        self._options = culling, device
        self._names: dict[tuple[Body, Mesh], str] = {}
        self._serial = self._tests = 0
        self._approaches, self._apart = Approaches(), False

    @property
    def is_empty(self) -> bool:
        return not self._names

    def may_search(self) -> bool:
        """Take one span from the `ration`."""
        self.ration -= 1
        return self.ration >= 0

    def keep_only(self, wanted: set[tuple[Body, Mesh]]) -> None:
        for key in self._names.keys() - wanted:
            self.scene.remove(self._names.pop(key))

    def put(self, body: Body, pose: Floats, form: Form | None = None) -> str:
        """Place a body, and return its name here. Each of its meshes has one."""
        key = body, form.mesh if form else body.mesh
        if key not in self._names:
            self._serial += 1
            self._names[key] = f"{body.name} {self._serial}"
            self.scene.add(self._names[key], key[1], rigid=body.rigid)
        self.scene.update(self._names[key], pose=pose, vertices=form.vertices if form else None)
        return self._names[key]

    def arrange(
        self, course: Course, pairs: Sequence[int], stamp: int, form: Form | None
    ) -> list[tuple[str, str]]:
        sides = []
        for line, rows, shape in (
            (course.of_a, course.rows_a, None),
            (course.of_b, course.rows_b, form),
        ):
            poses, used = line.at(stamp), [rows[pair] for pair in pairs]
            names = {row: self.put(line.bodies[row], poses[row], shape) for row in set(used)}
            sides.append([names[row] for row in used])
        return list(zip(*sides, strict=True))

    def distances(
        self, course: Course, pairs: list[int], stamp: int, form: Form | None, within: Floats
    ) -> list[Proximity]:
        """At one moment. Past `within`, a lower bound."""
        return self.scene.distances(self.arrange(course, pairs, stamp, form), within.clip(0))

    def first_hits(
        self, course: Course, pairs: list[int], start: int, end: int, apart: bool = False
    ) -> dict[int, Hit]:
        """By pair. Spans are halved, at samples while there are any, for as long as in doubt.

        It is quicker for bodies that are known to start `apart`, and that keep their material.
        """
        hits: dict[int, Hit] = {}
        self._tests, self._apart = 0, apart
        waiting, last_span = (
            [(start, end, pairs)],
            self._most_spans + _SPANS_PER_SAMPLE * sum(len(line.stamps) for line in course.lines),
        )
        while waiting:
            start, end, pairs = waiting.pop()
            if not (pairs := [pair for pair in pairs if pair not in hits]):
                continue
            self.spans += 1
            if self.spans > last_span or self._tests > _MAX_TESTS or not self.may_search():
                hits |= {pair: Hit(start, unsearched(), 0.0) for pair in pairs}
                continue
            if inside := course.stamps_within(start, end):
                # With one sample inside, to measure first would cost as much as it could save.
                pairs = self._within_reach(course, pairs, start, end) if inside[1:] else pairs
                stamps = [start, inside[len(inside) // 2], end]
            else:
                pairs, stamps = self._sweep(course, pairs, start, end, hits)
            waiting += [(*span, pairs) for span in pairwise(stamps) if span[0] < span[1]][::-1]
        return hits

    def _within_reach(self, course: Course, pairs: list[int], start: int, end: int) -> list[int]:
        if course.growth(start, end) is not None:
            return pairs
        reach = course.travel(start, end)[pairs]
        return list(self._impacts(course, pairs, (start, course.form_at(start)), None, reach))

    def _sweep(
        self, course: Course, pairs: list[int], start: int, end: int, hits: dict[int, Hit]
    ) -> tuple[list[int], list[int]]:
        """Add to `hits`. Returns the pairs that need shorter spans, and the ends of those."""
        steps = [line.part(start, end) for line in course.lines]
        if not all(step.joined for step in steps):
            self._apart = False
            return [], []
        bend = (steps[0].bend[course.rows_a] + steps[1].bend[course.rows_b])[pairs]
        if (widest := float(bend.max())) > _WIDE_BEND and end - start > 1:
            return self._within_reach(course, pairs, start, end), [start, (start + end) // 2, end]
        doubtful, found, safe = set(), dict[int, Hit](), end - 1
        for first, last, growth in (
            course.shape.ways(start, end) if course.shape else [(None, None, 0.0)]
        ):
            for pair, impact in self._impacts(
                course, pairs, (start, first), (end, last), bend + growth
            ).items():
                hit = Hit(start + math.floor(impact.time * (end - start)), impact, growth)
                if bend[pairs.index(pair)] > _BEND and end - start > 1:
                    doubtful.add(pair)
                    safe = min(safe, hit.stamp)
                elif pair not in found or hit.stamp < found[pair].stamp:
                    found[pair] = hit
        hits |= found
        if not doubtful:
            return [], []
        # A contact most likely follows at once, so the next span is just short enough to place it.
        short = max(int((end - start) * math.sqrt(0.99 * _BEND / widest)), 1)
        return sorted(doubtful), [safe, min(safe + short, end), end]

    def _impacts(
        self,
        course: Course,
        pairs: list[int],
        start: tuple[int, Form | None],
        end: tuple[int, Form | None] | None,
        separations: Floats,
    ) -> dict[int, Impact]:
        """With no `end`, the pairs that are within their separations at the start."""
        if self._apart and end is not None:
            sides = (course.of_a, course.rows_a), (course.of_b, course.rows_b)
            impacts, tests = self._approaches.impacts(sides, pairs, start, end, separations)
            self._tests += tests
            return impacts
        names = self.arrange(course, pairs, *start)
        before = self.scene.snapshot()
        if end is not None:
            self.arrange(course, pairs, *end)
        found = self.scene.impacts(before, names, *self._options, min_separation=separations)
        self._tests += self.scene.statistics.feature_tests
        return {pairs[names.index((impact.body_a, impact.body_b))]: impact for impact in found}


def unsearched() -> Impact:
    """For a pair whose search ran out of work."""
    return Impact(0.0, "", "", np.full(3, np.nan), np.full(3, np.nan), Status.CUT_SHORT, -1, -1)
