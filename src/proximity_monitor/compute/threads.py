"""Shares the parts of a job between the cores, for kernels, which let go of the interpreter's lock.

The caller works through the parts itself, and idle helpers join in. It never waits for a helper to
begin, so a job may start another, and any number of threads may start one at once.
"""

import os
import threading
from collections import deque
from collections.abc import Callable
from itertools import pairwise
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

from proximity_monitor.errors import ProximityError

Result = TypeVar("Result")

_SETTING = "PROXIMITY_MONITOR_THREADS"
_MOST_THREADS = 8
"""Unless more are asked for. Each part starts and ends under the interpreter's lock."""


def thread_count() -> int:
    """`PROXIMITY_MONITOR_THREADS`, or the cores that the caller may run on."""
    chosen = os.environ.get(_SETTING)
    if not chosen:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return min(cores or 1, _MOST_THREADS)
    if not chosen.isdecimal() or int(chosen) < 1:
        raise ProximityError(f"{_SETTING} must be a whole number from 1 up, not {chosen!r}")
    return int(chosen)


class _Job(Generic[Result]):
    def __init__(self, do_part: Callable[[int], Result], parts: int) -> None:
        self._do_part, self._waiting = do_part, deque(range(parts))
        self._ended: SimpleQueue[None] = SimpleQueue()
        self._results: dict[int, Result] = {}
        self._errors: dict[int, BaseException] = {}
        self._parts = parts

    def work(self) -> None:
        """Take parts until none is left. After a failure they are only ticked off."""
        while True:
            try:
                part = self._waiting.popleft()
            except IndexError:
                return
            try:
                if not self._errors:
                    self._results[part] = self._do_part(part)
            except BaseException as error:  # The caller raises it.
                self._errors[part] = error
            self._ended.put(None)

    def results(self) -> list[Result]:
        for _ in range(self._parts):
            self._ended.get()
        if self._errors:
            raise self._errors[min(self._errors)]
        return [self._results[part] for part in range(self._parts)]


class _Helpers:
    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        """A forked child has none of its parent's threads."""
        self._jobs: SimpleQueue[_Job[Any]] = SimpleQueue()
        self._starting, self._started = threading.Lock(), 0

    def invite(self, job: _Job[Any], helpers: int) -> None:
        with self._starting:
            while self._started < helpers:
                try:
                    threading.Thread(target=self._serve, name="kernels", daemon=True).start()
                except RuntimeError:  # The system allows no more, or the interpreter is closing.
                    break
                self._started += 1
        for _ in range(min(helpers, self._started)):
            self._jobs.put(job)

    def _serve(self) -> None:
        while True:
            self._jobs.get().work()


_helpers = _Helpers()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_helpers.forget)


def run_parts(do_part: Callable[[int], Result], parts: int, large: bool = True) -> list[Result]:
    """`[do_part(part) for part in range(parts)]`, on several threads if the job is `large`.

    Waking a helper takes about as long as 50 microseconds of work. For the same answer at any
    thread count, cut the job by its size alone, and let no part read what another writes.
    """
    threads = min(parts, thread_count()) if large and parts > 1 else 1
    if threads == 1:
        return [do_part(part) for part in range(parts)]
    job = _Job(do_part, parts)
    _helpers.invite(job, threads - 1)
    job.work()
    return job.results()


def even_spans(count: int, spans: int) -> list[tuple[int, int]]:
    """The beginning and the end of each of `spans` even parts of `range(count)`."""
    return list(pairwise(count * span // spans for span in range(spans + 1)))


def run_spans(
    do_span: Callable[[int, int], Result], count: int, least: int, most_spans: int = 16
) -> list[Result]:
    """`do_span(begin, end)` for even spans of `range(count)`, each of `least` items or more.

    Fewer than twice `least` make one span, which the caller runs alone.
    """
    spans = even_spans(count, max(1, min(count // least, most_spans)))
    return run_parts(lambda part: do_span(*spans[part]), len(spans))
