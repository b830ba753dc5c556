"""Times contenders in turn on the same frames, and holds the outcome."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import numpy as np

from proximity_monitor.results import Floats

Frame = TypeVar("Frame")


class Laps(NamedTuple):
    """One contender's seconds and answer for each frame."""

    seconds: Floats
    answers: list[Any]


@dataclass(frozen=True)
class Row:
    """One comparison. Times are medians, in seconds."""

    workload: str
    ours: float
    peer: str
    theirs: float
    target: float | None
    """The ratio aimed for."""
    difference: float
    """The largest between the two sides' answers: metres, or a share of a step."""
    tolerance: float
    details: dict[str, float | str] = field(default_factory=dict)

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours

    @property
    def agrees(self) -> bool:
        return self.difference <= self.tolerance


def race(frames: Iterable[Frame], *contenders: Callable[[Frame], Any]) -> list[Laps]:
    """Give each frame to each contender. The first frame warms them up, and is not counted.

    Taking turns exposes both to the same load, and leaves neither the processor's caches.
    """
    seconds: list[list[float]] = [[] for _ in contenders]
    answers: list[list[Any]] = [[] for _ in contenders]
    for frame in frames:
        for contender, times, found in zip(contenders, seconds, answers, strict=True):
            start = time.perf_counter()
            found.append(contender(frame))
            times.append(time.perf_counter() - start)
    return [Laps(np.array(t[1:]), a[1:]) for t, a in zip(seconds, answers, strict=True)]


def median(seconds: Floats) -> float:
    return float(np.median(seconds))


def largest_difference(ours: Sequence[Any] | Floats, theirs: Sequence[Any] | Floats) -> float:
    """NaN, which agrees with nothing, if either side has one."""
    return float(np.max(np.abs(np.subtract(ours, theirs)), initial=0.0))
