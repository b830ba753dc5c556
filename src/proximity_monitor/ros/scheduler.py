"""What Linux's scheduler can do for one thread. Each call says whether it was done."""

import ctypes
import os
import platform
import re
import struct
from contextlib import suppress
from pathlib import Path

_SCHED_SETATTR = {"x86_64": 314, "aarch64": 274}
"""The system call's number, since only the newest C libraries have a function for it."""
_ATTRIBUTES = struct.Struct("IIQiIQQQ")
"""`struct sched_attr`: size, policy, flags, nice, priority, runtime, deadline, period."""
_RESET_ON_FORK = 1
_SHORTEST_SLICE = 100_000
"""Nanoseconds."""


def set_priority(thread: int, priority: int) -> bool:
    """SCHED_FIFO, or for 0 the ordinary policy. The threads that it starts inherit none of it."""
    policy = (os.SCHED_FIFO if priority else os.SCHED_OTHER) | os.SCHED_RESET_ON_FORK
    try:
        os.sched_setscheduler(thread, policy, os.sched_param(priority))
    except OSError:
        return False
    return True


def set_short_slice(thread: int, short: bool) -> bool:
    """A thread with a short slice is run sooner once it wakes, and gets no larger a share.

    It needs no permission, but Linux 6.12.
    """
    release = tuple(map(int, re.findall(r"\d+", platform.release())[:2]))
    if release < (6, 12) or (number := _SCHED_SETATTR.get(platform.machine())) is None:
        return False
    try:
        nice = os.getpriority(os.PRIO_PROCESS, thread)
    except OSError:
        return False
    attributes = _ATTRIBUTES.pack(
        _ATTRIBUTES.size, os.SCHED_OTHER, _RESET_ON_FORK, nice, 0, _SHORTEST_SLICE * short, 0, 0
    )
    return not ctypes.CDLL(None).syscall(number, thread, attributes, 0)


def count_threads() -> int:
    """Those of this process, or 0 if that cannot be told."""
    try:
        return len(os.listdir("/proc/self/task"))
    except OSError:
        return 0


def threads_of(process: int, names: tuple[str, ...] = ("",)) -> list[int]:
    """Those whose name begins as one of these."""
    found = []
    for task in Path(f"/proc/{process}/task").glob("*"):
        with suppress(OSError):  # It may have ended.
            if (task / "comm").read_text().startswith(names):
                found.append(int(task.name))
    return found
