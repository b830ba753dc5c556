"""Runs one node as a process: starts it, spins it, and stops it cleanly on a signal."""

import os
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from proximity_monitor.errors import ProximityError
from proximity_monitor.ros.launcher import PARENT_VARIABLE, why_no_ros

if TYPE_CHECKING:
    from proximity_monitor.ros.monitor_node import MonitorNode

BAD_INPUT = 2

_POLL = 0.1
"""Seconds between looks at whether to stop."""


class _Stop:
    """Notes SIGINT and SIGTERM. Only a slow start is interrupted; a cycle is left to finish."""

    def __init__(self) -> None:
        self.node: MonitorNode | None = None
        self._signalled = False
        self._parent = os.environ.pop(PARENT_VARIABLE, None)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._note)

    @property
    def wanted(self) -> bool:
        return self._signalled or self._parent not in (None, str(os.getppid()))

    def _note(self, number: int, frame: object) -> None:
        self._signalled = True
        if self.node is not None and self.node.configuring:
            # The compiler does not survive an exception at any point. Nothing has been
            # published yet, and caches are written atomically, so there is nothing to undo.
            os._exit(0)


def run_node(make: Callable[[], "MonitorNode"], args: Sequence[str] | None) -> int:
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
        node = stop.node = make()
        try:
            return _live(node, stop)
        finally:
            with suppress(RuntimeError):  # A lifecycle manager may have shut it down already.
                node.trigger_shutdown()
            node.destroy_node()
    except ProximityError as error:
        print(f"cannot start: {error}", file=sys.stderr)
        return BAD_INPUT
    finally:
        rclpy.try_shutdown()
        # Python gives signals their default action back as it exits, which a late one would hit.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)


def _live(node: "MonitorNode", stop: _Stop) -> int:
    from rclpy.lifecycle import TransitionCallbackReturn
    from rclpy.task import Future

    if node.get_parameter("autostart").value and not stop.wanted:
        for transition in (node.trigger_configure, node.trigger_activate):
            if transition() != TransitionCallbackReturn.SUCCESS:
                return BAD_INPUT
    executor = _executor()
    executor.add_node(node)
    while not stop.wanted:
        executor.spin_until_future_complete(Future(), timeout_sec=_POLL)
    executor.remove_node(node)
    executor.shutdown()
    return 0


def _executor() -> Any:
    """The events executor takes a quarter of the CPU time, but is newer than Humble."""
    try:
        from rclpy.experimental import EventsExecutor
    except ImportError:
        from rclpy.executors import SingleThreadedExecutor

        return SingleThreadedExecutor()
    return EventsExecutor()
