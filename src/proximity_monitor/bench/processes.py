"""What the workloads need to know and to set of other processes."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from proximity_monitor.bench.peers import load

_CACHES = ("PROXIMITY_MONITOR_CACHE", "XDG_CACHE_HOME")
"""Ours, and that of OpenCL's compilers."""


def resident_bytes(pid: int | None = None) -> int:
    return int(load("psutil").Process(pid).memory_info().rss)


@contextmanager
def children_caching_in(folder: Path | None) -> Iterator[None]:
    """For the processes that are started meanwhile. None leaves them the usual caches."""
    before = {name: os.environ.get(name) for name in _CACHES if folder}
    os.environ.update(dict.fromkeys(before, str(folder)))
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value
