"""Lets the threads that carry a pose to its force run ahead of all ordinary work.

They are the middleware's, which receive; the express thread; and the node's own thread, which
would hold the express thread up if it were put aside while it had the interpreter.
"""

import os
import threading
import time
from contextlib import suppress
from enum import IntEnum
from pathlib import Path

VARIABLE = "PROXIMITY_MONITOR_REALTIME"
"""Set to 0, it keeps every thread at its ordinary priority."""

_MIDDLEWARE = ("dds.", "recv", "tev", "dq.")
"""How Fast DDS and Cyclone DDS begin the names of their threads."""
_WINDOW = 0.2
"""Seconds over which the use of the processor is measured."""
_MOST_ALONE, _MOST_TOGETHER = 0.6, 0.9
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


def hurry(thread: int, priority: int) -> bool:
    """Give a thread a real-time priority, or none for 0, and say whether that was permitted."""
    # The threads that it starts, which may compile or build for minutes, must not inherit it.
    policy = (os.SCHED_FIFO if priority else os.SCHED_OTHER) | os.SCHED_RESET_ON_FORK
    try:
        os.sched_setscheduler(thread, policy, os.sched_param(priority))
    except OSError:
        return False
    return True


def threads_of(process: int, names: tuple[str, ...] = ("",)) -> list[int]:
    """Those whose name begins as one of these."""
    found = []
    for task in Path(f"/proc/{process}/task").glob("*"):
        with suppress(OSError):  # It may have ended.
            if (task / "comm").read_text().startswith(names):
                found.append(int(task.name))
    return found


def why_not() -> str:
    """What keeps this process from asking for a priority, or ""."""
    if os.environ.get(VARIABLE) == "0":
        return f"{VARIABLE} is 0"
    if not hasattr(os, "sched_setscheduler") or len(os.sched_getaffinity(0)) < 2:
        return "it needs Linux and two cores"
    if os.sched_getscheduler(0) & ~os.SCHED_RESET_ON_FORK != os.SCHED_OTHER:
        return "the process was started with a policy of its own"
    return ""


class Priority:
    """Made on the node's thread. With no `rank`, it only measures."""

    def __init__(self, rank: Rank | None) -> None:
        self.overloaded = False
        """Whether the express thread is so busy that it must share."""
        self._rank = int(rank or 0)
        self._refusal = why_not() if rank else "no force output is configured"
        self._own = threading.get_native_id()
        self._own_clock = time.pthread_getcpuclockid(threading.get_ident())
        self._middleware = [] if self._refusal else threads_of(os.getpid(), _MIDDLEWARE)
        self._held = 0, 0
        """The priorities of the express thread and of the node's."""
        self._since, self._used = 0.0, (0.0, 0.0)

    @property
    def is_permitted(self) -> bool:
        """As far as is known."""
        return not self._refusal

    def review(self) -> None:
        """Call it often, on the express thread."""
        now = time.monotonic()
        if now - self._since < _WINDOW:
            return
        used = time.thread_time(), time.clock_gettime(self._own_clock)
        express, own = (
            (b - a) / (now - self._since) for a, b in zip(self._used, used, strict=True)
        )
        self._since, self._used, self.overloaded = now, used, express > _MOST_ALONE
        if self.overloaded:
            self._set(0, 0)
        else:
            self._set(EXPRESS, self._rank * (express + own < _MOST_TOGETHER))

    def close(self) -> None:
        """Give back all that was taken. Call it last on the express thread."""
        self._set(0, 0)

    def describe(self) -> str:
        """Which applies now."""
        express, own = self._held
        if self._refusal:
            return f"unchanged: {self._refusal}"
        if not express:
            return "ordinary, while the poses take too much of a core"
        cycles = (
            f"{own} for cycles" if own else "none for cycles, while they take too much of a core"
        )
        return f"real-time: SCHED_FIFO {express} for poses, and {cycles}"

    def _set(self, express: int, own: int) -> None:
        if self._refusal or (express, own) == self._held:
            return
        if not hurry(0, express):
            self._refusal = f"SCHED_FIFO {express} is not permitted; see `ulimit -r`"
            return
        for thread in self._middleware:
            hurry(thread, express)
        hurry(self._own, own)
        self._held = express, own
