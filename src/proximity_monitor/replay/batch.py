"""Many bags: on local processes or a Dask cluster, each into a folder of its own."""

import hashlib
import multiprocessing
import os
import re
import signal
import threading
import time
from collections import Counter
from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path

from proximity_monitor.errors import ProximityError
from proximity_monitor.replay.bag import bag_name
from proximity_monitor.replay.job import Job, Summary
from proximity_monitor.replay.tables import Cell, Table

TABLE = "bags.csv"

_OF_BAG = ("passed", "complete", "duration", "blind_time")
_OF_STRUCTURE = (
    *("min_distance", "min_distance_stamp", "min_distance_link"),
    *("time_below_slow", "time_below_stop", "contacts"),
)
_CONNECT_SECONDS = 10
_CLEAN_UP_SECONDS = 2
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Outcome:
    name: str
    summary: Summary | None = None
    error: str = ""
    """Why there is no summary."""


def folder_names(bags: Sequence[Path]) -> list[str]:
    """Each bag's own name, made safe. Where two would clash, both get a digest of their path."""
    names = [re.sub(r"^[.\-]|[^\w .,+=()@\-]", "_", bag_name(bag))[:60] or "_" for bag in bags]
    counts = Counter(name.casefold() for name in (*names, TABLE))
    return [
        f"{name}-{hashlib.sha256(os.fsencode(bag)).hexdigest()[:8]}"
        if counts[name.casefold()] > 1
        else name
        for name, bag in zip(names, bags, strict=True)
    ]


def attempt(job: Job) -> Outcome:
    """Whatever goes wrong with one bag must not stop the rest."""
    try:
        return Outcome(job.out.name, job.run())
    except ProximityError as error:
        return Outcome(job.out.name, error=str(error))
    except Exception as error:
        return Outcome(job.out.name, error=f"the replay failed: {error!r}")


def locally(jobs: Sequence[Job], workers: int) -> Generator[Outcome, None, None]:
    """As they finish. The workers talk through pipes, and listen on no port.

    Each has a pool to itself, so that one that is killed takes only its own bag with it.
    """
    waiting, running = (
        list(reversed(jobs)),
        dict[Future[Outcome], tuple[Job, ProcessPoolExecutor]](),
    )
    idle: list[ProcessPoolExecutor] = []
    others = set(multiprocessing.active_children())
    try:
        while waiting or running:
            while waiting and len(running) < workers:
                job, pool = waiting.pop(), idle.pop() if idle else _new_pool()
                running[pool.submit(attempt, job)] = job, pool
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                job, pool = running.pop(future)
                if future.exception() is None:
                    idle.append(pool)
                    yield future.result()
                else:
                    pool.shutdown()
                    yield Outcome(job.out.name, error="its process died, perhaps out of memory")
    finally:
        for pool in idle:
            pool.shutdown()
        if running:
            for worker in set(multiprocessing.active_children()) - others:
                worker.terminate()
        for _, pool in running.values():
            pool.shutdown()


def _new_pool() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _start_worker)


def _start_worker() -> None:
    """The parent decides when to stop, and a worker then clears its draft away."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """One that was killed can stop nobody."""
    if (parent := multiprocessing.parent_process()) is not None:
        parent.join()
        signal.raise_signal(signal.SIGTERM)
        time.sleep(_CLEAN_UP_SECONDS)
        os._exit(1)


def on_cluster(jobs: Sequence[Job], scheduler: str) -> Generator[Outcome, None, None]:
    """As they finish. The workers must see the bags, files and output folder at the same paths."""
    try:
        from distributed import Client, as_completed
    except ImportError:
        raise ProximityError(
            "--scheduler needs: pip install 'proximity_monitor[cluster]'"
        ) from None
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise ProximityError(f"cannot reach the scheduler {scheduler}: {error}") from None
    with client:
        futures = {client.submit(_attempt_alone, job, pure=False): job for job in jobs}
        for future in as_completed(futures, loop=client.loop):  # type: ignore[no-untyped-call]
            try:
                yield future.result()
            except Exception as error:
                yield Outcome(futures[future].out.name, error=f"the cluster failed it: {error!r}")


def _attempt_alone(job: Job) -> Outcome:
    """A Dask worker may have several threads, and the kernels' caches are not made for that."""
    with _ONE_AT_A_TIME:
        return attempt(job)


def write_table(path: Path, outcomes: Sequence[Outcome]) -> None:
    """One row for each structure of each bag, and one for a bag that has none."""
    with path.open("w", encoding="utf-8", newline="") as file:
        table = Table(file, ("bag", *_OF_BAG, "structure", *_OF_STRUCTURE, "reasons"))
        for outcome in outcomes:
            summary = outcome.summary or {"passed": False, "reasons": [outcome.error]}
            own: list[Cell] = [outcome.name, *(summary.get(key) for key in _OF_BAG)]
            table.write(
                [*own, name, *map(figures.get, _OF_STRUCTURE), " ".join(summary["reasons"])]
                for name, figures in (summary.get("structures") or {"": {}}).items()
            )
