"""Runs a workload in a process of its own.

Then a crash costs only that workload, and none inherits another's memory, threads or ROS domain.
"""

import multiprocessing
import traceback
from collections.abc import Iterator
from contextlib import suppress
from multiprocessing.connection import Connection

from proximity_monitor.bench.given import Given
from proximity_monitor.bench.registry import Workload
from proximity_monitor.bench.timing import LeftOut, Row
from proximity_monitor.errors import ProximityError

_PATIENCE = 20.0
"""Seconds for an interrupted workload to stop its nodes."""


def rows_apart(workload: Workload, given: Given) -> Iterator[Row | LeftOut]:
    """Each row as it comes. Raises `ProximityError` if the workload fails in any way."""
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_work, args=(workload, given, sender))
    process.start()
    sender.close()
    try:
        while (message := receiver.recv()) is not None:
            if isinstance(message, str):
                raise ProximityError(message)
            yield message
    except EOFError:
        process.join()
        raise ProximityError(f"its process ended with exit code {process.exitcode}") from None
    finally:
        receiver.close()
        process.join(_PATIENCE)
        process.kill()
        process.join()


def _work(workload: Workload, given: Given, sender: Connection) -> None:
    """Sends the rows, and then None or what went wrong."""
    with suppress(KeyboardInterrupt, BrokenPipeError):
        try:
            for row in workload.rows(given):
                sender.send(row)
        except ProximityError as error:
            sender.send(str(error))
        except BrokenPipeError:
            raise
        except Exception as error:
            traceback.print_exc()
            sender.send(f"{type(error).__name__}: {error}")
        else:
            sender.send(None)
