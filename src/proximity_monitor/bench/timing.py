"""Times contenders in turn on the same frames, and holds the outcome."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np

from proximity_monitor.results import Floats

Frame = TypeVar("Frame")
Details = dict[str, float | str]

_HOPELESS = 3
"""A contender whose first frame takes this many times another's will not be the fastest."""


class Laps(NamedTuple):
    """One contender's seconds and answer for each frame."""

    seconds: Floats
    answers: list[Any]


@dataclass(frozen=True)
class Row:
    """One comparison. Figures are medians, unless the name says otherwise, and less is better."""

    workload: str
    ours: float
    peer: str
    """Another library, another way of ours, a paper, or a budget."""
    theirs: float
    target: float | None = None
    """The ratio that must be reached. "Within three times the peer's" is 1 / 3."""
    difference: float | None = None
    """The largest between the two sides' answers, if both have any: metres, or part of a step."""
    tolerance: float = 0.0
    details: Details = field(default_factory=dict)
    goal: float | None = None
    """The ratio that is hoped for."""
    unit: Literal["s", "B"] = "s"

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours if self.ours else math.inf

    @property
    def agrees(self) -> bool:
        return self.difference is None or bool(self.difference <= self.tolerance)

    @property
    def misses_target(self) -> bool:
        return self.target is not None and not self.ratio >= self.target


class LeftOut(NamedTuple):
    """Takes the place of rows that cannot be measured on this machine, or on this input."""

    workload: str
    reason: str


def race(
    frames: Iterable[Frame], *contenders: Callable[[Frame], Any], alternate: bool = False
) -> list[Laps]:
    """Give each frame to each contender. The first frame warms them up, and is not counted.

    Taking turns exposes all to the same load, and leaves none the processor's caches. Near equals
    should `alternate`, because whoever goes first fetches the frame from memory for the others.
    """
    lanes: list[tuple[Callable[[Frame], Any], list[float], list[Any]]]
    lanes = [(contender, [], []) for contender in contenders]
    for number, frame in enumerate(frames):
        for contender, seconds, answers in lanes[:: -1 if alternate and number % 2 else 1]:
            start = time.perf_counter()
            answers.append(contender(frame))
            seconds.append(time.perf_counter() - start)
    return [Laps(np.array(seconds[1:]), answers[1:]) for _, seconds, answers in lanes]


def both_ways_round(
    frames: Iterable[Frame], *starts: Callable[[], Callable[[Frame], Any]]
) -> list[Laps]:
    """Race new contenders twice, in opposite orders, and give each frame's mean time.

    Whoever goes first is the slower, so the times of one race fall into two clusters, between
    which their median can lie anywhere.
    """
    played: list[Frame] = []

    def noted() -> Iterator[Frame]:
        for frame in frames:
            played.append(frame)
            yield frame

    there = race(noted(), *[start() for start in starts], alternate=True)
    back = race(played, *[start() for start in reversed(starts)], alternate=True)
    return [
        Laps((a.seconds + b.seconds) / 2, a.answers)
        for a, b in zip(there, reversed(back), strict=True)
    ]


def heat(
    frames: Sequence[Frame], contenders: Iterable[tuple[str, Callable[[Frame], Any]]]
) -> dict[str, Laps]:
    """A short trial of each contender, fastest first. The hopeless get only one timed frame."""
    laps: dict[str, Laps] = {}
    for name, contender in contenders:
        (first,) = race(frames[:2], contender)
        best = min((float(each.seconds[0]) for each in laps.values()), default=math.inf)
        rest = frames[2:] if first.seconds[0] < _HOPELESS * best else ()
        seconds, answers = list(first.seconds), first.answers
        for frame in rest:
            start = time.perf_counter()
            answers.append(contender(frame))
            seconds.append(time.perf_counter() - start)
        laps[name] = Laps(np.array(seconds), answers)
    return dict(sorted(laps.items(), key=lambda e: (-len(e[1].seconds), median(e[1].seconds))))


def for_about(seconds: float, frames: Iterable[Frame]) -> Iterator[Frame]:
    """As many of the frames as fit into that time after the warm-up, but at least three."""
    deadline = math.inf
    for number, frame in enumerate(frames):
        if number == 1:
            deadline = time.perf_counter() + seconds
        if number > 3 and time.perf_counter() > deadline:
            return
        yield frame


def median(seconds: Floats) -> float:
    return float(np.median(seconds))


def largest_difference(ours: Sequence[Any] | Floats, theirs: Sequence[Any] | Floats) -> float:
    """NaN, which agrees with nothing, if either side has one. Equal infinities agree."""
    with np.errstate(invalid="ignore"):
        gaps = np.where(np.equal(ours, theirs), 0.0, np.abs(np.subtract(ours, theirs)))
    return float(np.max(gaps, initial=0.0))


def difference_between(ours: Laps, theirs: Laps) -> float:
    """Over the frames that both had. Each answer is an array, and their lengths must match."""
    pairs = zip(ours.answers, theirs.answers, strict=False)
    gaps = [largest_difference(a, b) if len(a) == len(b) else math.inf for a, b in pairs]
    return float(np.max(gaps))
