"""Runs one node as a process: starts it, spins it, and stops it cleanly on a signal."""

import gc
import os
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, Protocol

from proximity_monitor.compute.threads import thread_count
from proximity_monitor.errors import ProximityError
from proximity_monitor.ros.launcher import BAD_INPUT, PARENT_VARIABLE, why_no_ros

_POLL = 0.1
"""Seconds between looks at whether to stop."""
_SELDOM = 200_000
"""New objects between two collections of garbage, during a start."""


class Runnable(Protocol):
    """What a node has beside rclpy's own."""

    configuring: bool
    """True while it is busy with a start that may simply be abandoned."""

    def start(self) -> bool:
        """False if it cannot, having logged why."""

    def finish(self) -> None:
        """Say a last word that lets nothing move."""

    def destroy_node(self) -> None: ...


class _Stop:
    """Notes SIGINT and SIGTERM. Only a slow start is interrupted; a cycle is left to finish."""

    def __init__(self) -> None:
        self.node: Runnable | None = None
        self._signalled = False
        self._parent = os.environ.pop(PARENT_VARIABLE, None)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._note)

    @property
    def wanted(self) -> bool:
        return self._signalled or self._parent not in (None, str(os.getppid()))

    def _note(self, number: int, frame: object) -> None:
        self._signalled = True
        if self.node is None or self.node.configuring:
            # The compiler does not survive an exception at any point. Nothing has been
            # published yet, and caches are written atomically, so there is nothing to undo.
            os._exit(0)


def run_node(make: Callable[[], Runnable], args: Sequence[str] | None) -> int:
    """The whole life of a node. Returns the exit code: 0, or 2 if it could not start."""
    stop = _Stop()
    # The nodes share the cores; a BLAS pool that spins on small matrices only takes them away.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if reason := why_no_ros():
        print(f"cannot start: {reason}", file=sys.stderr)
        return BAD_INPUT

    import rclpy
    from rclpy.signals import SignalHandlerOptions

    try:
        # Our own handlers keep the context alive, so that the last message still goes out.
        rclpy.init(args=args and list(args), signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        print(f"cannot start: {error}", file=sys.stderr)
        return BAD_INPUT
    try:
        thread_count()  # A bad setting is refused now, and not by the first heavy query.
        # Imports leave little garbage, and looking for it would be a tenth of the start.
        gc.disable()
        node = stop.node = make()
        gc.freeze()
        usual = gc.get_threshold()
        # Nor does loading kernels. But compiling them leaves too much to do without.
        gc.set_threshold(_SELDOM)
        gc.enable()
        try:
            if not (stop.wanted or node.start()):
                return BAD_INPUT
            gc.set_threshold(*usual)
            spin_until(node, lambda: stop.wanted)
            return 0
        finally:
            node.finish()
            node.destroy_node()
    except ProximityError as error:
        print(f"cannot start: {error}", file=sys.stderr)
        return BAD_INPUT
    finally:
        rclpy.try_shutdown()
        # Python gives signals their default action back as it exits, which a late one would hit.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)


def spin_until(node: Any, finished: Callable[[], bool]) -> None:
    """Run a node's callbacks, and ask `finished` ten times a second."""
    from rclpy.clock import Clock, ClockType
    from rclpy.task import Future

    done = Future()

    def look() -> None:
        if not done.done() and finished():
            done.set_result(None)

    # The events executor heeds a timeout only when idle, which a node that is behind never is.
    timer = node.create_timer(_POLL, look, clock=Clock(clock_type=ClockType.STEADY_TIME))
    executor = _executor(node.get_parameter("use_sim_time").value)
    executor.add_node(node)
    while not done.done():
        # With no timeout at all, some builds of it lock up at their first idle moment.
        executor.spin_until_future_complete(done, timeout_sec=10.0)
    executor.remove_node(node)
    executor.shutdown()
    node.destroy_timer(timer)


def _executor(simulated_time: bool) -> Any:
    """The events executor takes a quarter of the CPU time, but is newer than Humble.

    On simulated time it queues a due timer once for each tick of the clock, so that a node which
    is behind would gather an ever longer backlog of cycles.
    """
    from rclpy.executors import SingleThreadedExecutor

    if not simulated_time:
        with suppress(ImportError):
            from rclpy.experimental import EventsExecutor

            return EventsExecutor()
    return SingleThreadedExecutor()
