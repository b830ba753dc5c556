"""Histories of bounded size, which lose detail as they grow but never their worst."""

from collections.abc import Callable

import numpy as np

from proximity_monitor.monitor.stamps import SECOND
from proximity_monitor.replay.result import Series, Span

_BUCKETS = 2048
_MOST_SPANS = 2000


class Buckets:
    """Keeps the least value of each bucket, or with `sign` -1 the greatest. NaN marks a gap."""

    def __init__(self, sign: int = 1) -> None:
        self._sign, self._width = sign, SECOND // 1000
        self._kept: dict[int, tuple[int, float]] = {}

    def add(self, time: int, value: float) -> None:
        """Values may come in any order of `time`, in nanoseconds."""
        while time >= self._width * _BUCKETS:
            self._width *= 2
            entries, self._kept = self._kept, {}
            for entry in entries.values():
                self.add(*entry)
        _, worst = self._kept.setdefault(bucket := time // self._width, (time, value))
        if worst != worst or self._sign * value < self._sign * worst:
            self._kept[bucket] = time, value

    def series(self) -> Series:
        times, values = np.array(sorted(self._kept.values()), float).reshape(-1, 2).T
        return Series(times / SECOND, values.copy())


class Spans:
    """Where a label held. When there are too many, neighbours merge and keep the worse label."""

    def __init__(self, badness: Callable[[str], int] = lambda _: 0) -> None:
        self.spans: list[Span] = []
        self._badness = badness

    def add(self, start: int, end: int, label: str) -> None:
        spans, span = self.spans, Span(start / SECOND, end / SECOND, label)
        if spans and (spans[-1].end, spans[-1].label) == (span.start, label):
            span = Span(spans.pop().start, span.end, label)
        spans.append(span)
        if len(spans) >= _MOST_SPANS:
            self.spans = [
                Span(one.start, other.end, max(one.label, other.label, key=self._badness))
                for one, other in zip(spans[::2], spans[1::2], strict=True)
            ]
