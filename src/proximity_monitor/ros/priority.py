"""Lets the threads that carry a pose to its force run ahead of all ordinary work.

They are the middleware's, which receive; the express thread; and the node's own thread, which
would hold the express thread up if it were put aside while it had the interpreter.
"""

import math
import os
import threading
import time
from enum import IntEnum

from proximity_monitor.ros.scheduler import count_threads, set_priority, set_short_slice, threads_of

VARIABLE = "PROXIMITY_MONITOR_REALTIME"
"""Set to 0, it keeps the nodes from asking for SCHED_FIFO."""

_MIDDLEWARE = ("dds.", "recv", "tev", "dq.")
"""How Fast DDS and Cyclone DDS begin the names of their threads."""
_WINDOW = 0.2
"""Seconds over which the use of the processor is measured."""
_MOST_ALONE, _MOST_TOGETHER = 0.8, 0.95
"""Shares of one core. The express thread keeps its lead while it uses less than the first, and
the node's thread while both together use less than the second."""


class Rank(IntEnum):
    """The SCHED_FIFO priority of a node's own thread."""

    FIELD = 1
    SAFETY = 2
    DRIVER = 3


EXPRESS = 3
"""That of the express thread and the middleware's, which is far below a robot controller's. It is
the same in each node, since it costs more to interrupt one for another than to let it finish."""


class Priority:
    """Made on the node's thread. With no `rank`, it only measures.

    Where SCHED_FIFO is not to be had, the threads get short slices instead.
    """

    def __init__(self, rank: Rank | None) -> None:
        self.overloaded = False
        """Whether the express thread is so busy that it must share."""
        self.gives_way = False
        """Set it, from any thread, while something more important is short of time."""
        self._rank = int(rank or 0)
        self._refusal = _why_not() if rank else "no force output is configured"
        self._may_slice = rank is not None and _is_ordinary()
        self._own = threading.get_native_id()
        self._own_clock = time.pthread_getcpuclockid(threading.get_ident())
        # In safety_node none computes, and one of them is the executor's, which times the states.
        self._names = ("",) if rank is Rank.SAFETY else _MIDDLEWARE
        self._thread_count = 0
        self._others: list[int] = []
        self._held = 0, 0
        """The priorities of the express thread and of the node's."""
        self._sliced = False
        self._since, self._used = -math.inf, (0.0, 0.0)

    @property
    def is_real_time(self) -> bool:
        """Whether SCHED_FIFO may be used, as far as is known."""
        return not self._refusal

    def review(self) -> None:
        """Call it often, on the express thread."""
        now = time.monotonic()
        if (span := now - self._since) < _WINDOW:
            return
        used = time.thread_time(), time.clock_gettime(self._own_clock)
        express, own = ((b - a) / span for a, b in zip(self._used, used, strict=True))
        self._since, self._used, self.overloaded = now, used, express > _MOST_ALONE
        self._find_threads()
        if self.overloaded or self.gives_way:
            self._set(0, 0)
        else:
            self._set(EXPRESS, self._rank * (express + own < _MOST_TOGETHER))
        if self._refusal and self._may_slice and not self._sliced:
            self._may_slice = self._sliced = self._slice(True)

    def close(self) -> None:
        """Give back all that was taken. Call it last on the express thread."""
        self._set(0, 0)
        if self._sliced:
            self._slice(False)

    def describe(self) -> str:
        """Which applies now."""
        express, own = self._held
        if self._refusal:
            return f"{'short slices' if self._sliced else 'unchanged'}: {self._refusal}"
        if not express:
            why = "the poses take too much of a core" if self.overloaded else "distances are late"
            return f"ordinary: {why}"
        cycles = f"{own} for cycles" if own else "none for cycles, which take too much of a core"
        return f"real-time: SCHED_FIFO {express} for poses, and {cycles}"

    def _find_threads(self) -> None:
        """Some are started later than the express thread."""
        if not self._rank or (count := count_threads()) == self._thread_count:
            return
        self._thread_count = count
        self._others = [each for each in threads_of(os.getpid(), self._names) if each != self._own]
        for thread in self._others:
            if self._held[0]:
                set_priority(thread, self._held[0])
            elif self._sliced:
                set_short_slice(thread, True)

    def _set(self, express: int, own: int) -> None:
        if self._refusal or (express, own) == self._held:
            return
        if not set_priority(0, express):
            self._refusal = f"SCHED_FIFO {express} is not permitted; see `ulimit -r`"
            return
        for thread in self._others:
            set_priority(thread, express)
        set_priority(self._own, own)
        self._held = express, own

    def _slice(self, short: bool) -> bool:
        for thread in (*self._others, self._own):
            set_short_slice(thread, short)
        return set_short_slice(0, short)


def _is_ordinary() -> bool:
    return os.sched_getscheduler(0) & ~os.SCHED_RESET_ON_FORK == os.SCHED_OTHER


def _why_not() -> str:
    if not _is_ordinary():
        return "the process was started with a policy of its own"
    if os.environ.get(VARIABLE) == "0":
        return f"{VARIABLE} is 0"
    return "" if len(os.sched_getaffinity(0)) > 1 else "SCHED_FIFO would starve a single core"
