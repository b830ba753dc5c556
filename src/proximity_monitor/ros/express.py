"""Reads a few topics on a thread of its own, so that a node's cycle never holds them up."""

import sys
from collections.abc import Callable, Sequence
from threading import Thread
from typing import Any, NamedTuple

from rclpy.impl.implementation_singleton import rclpy_implementation as rcl
from rclpy.node import Node
from rclpy.qos import QoSProfile

from proximity_monitor.ros.priority import Priority, Rank
from proximity_monitor.ros.reading import Mailbox

_WHILE_WAITING, _WHILE_WORKING = 3e-5, 4e-4
"""Seconds for which a thread may keep the interpreter from another. The default is 5 ms. This
thread is to get it at once, and to keep it until its force has gone. But now and then it loses the
interpreter as it wakes, and must itself wait for the second time: so that is no longer than needed.
"""
_LONGEST_WAIT = 20_000_000
"""Nanoseconds."""


class Tap(NamedTuple):
    """A topic, and what to do with all the messages that were waiting on it, oldest first."""

    message_type: Any
    topic: str
    profile: QoSProfile
    deliver: Callable[[list[Any]], None]
    raw: bool = False
    """Whether to leave them serialised."""


class _Inlet(Mailbox):
    def __init__(self, node: Node, tap: Tap) -> None:
        super().__init__(node, tap.message_type, tap.topic, tap.profile)
        self.tap, self.handle, self.pointer = tap, self._handle, self._handle.pointer

    def deliver(self) -> None:
        take, kind, raw = self.handle.take_message, self._type, self.tap.raw
        messages: list[Any] = []
        # Bounded, so that a flood on one topic cannot keep the others from being read.
        while len(messages) < self._depth and (taken := take(kind, raw)) is not None:
            messages.append(taken[0])
        if messages:
            self.tap.deliver(messages)


class Express:
    """Calls `after()` whenever it has delivered what there was, and at least every 20 ms.

    `on_failure(topic)` is called while handling any unexpected exception. No executor knows of
    the subscriptions: one would cost more than all the work that is done here. With a `rank`, it
    asks for a real-time priority.
    """

    def __init__(
        self,
        node: Node,
        taps: Sequence[Tap],
        on_failure: Callable[[str], None],
        after: Callable[[], None] = lambda: None,
        rank: Rank | None = None,
    ) -> None:
        self._context, self._on_failure, self._after = node.context, on_failure, after
        self._inlets = [_Inlet(node, tap) for tap in taps]
        with self._context.handle:
            self._waits = rcl.WaitSet(len(taps), 0, 0, 0, 0, 0, self._context.handle)
        self.priority = Priority(rank)
        self._running, self._closed = True, False
        self._thread = Thread(target=self._run, name="express", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Unsubscribe. Nothing is called once this has returned."""
        if not self._closed:
            self._running, self._closed = False, True
            self._thread.join()
            self._waits.destroy_when_not_in_use()
            for inlet in self._inlets:
                inlet.destroy()

    def _run(self) -> None:
        try:
            while self._running:
                self.priority.review()
                self._serve()
        finally:
            self.priority.close()

    def _serve(self) -> None:
        waits = self._waits
        waits.clear_entities()
        for inlet in self._inlets:
            waits.add_subscription(inlet.handle)
        switch, working = sys.setswitchinterval, _WHILE_WORKING
        if self.priority.overloaded:
            working = _WHILE_WAITING
        switch(_WHILE_WAITING)
        waits.wait(_LONGEST_WAIT)
        switch(working)
        if not (ready := waits.get_ready_entities("subscription")) and not self._context.ok():
            self._running = False
            return
        for inlet in self._inlets:
            if inlet.pointer in ready:
                try:
                    inlet.deliver()
                except Exception:
                    self._on_failure(inlet.tap.topic)
        try:
            self._after()
        except Exception:
            self._on_failure("the watchdog")


def share_interpreter() -> None:
    """For the rest of this delivery, as while waiting: ahead of work that gives it up."""
    sys.setswitchinterval(_WHILE_WAITING)


def bare_clock(node: Node) -> Callable[[], int]:
    """The node's time in nanoseconds, without the `Time` that takes rclpy far longer to make."""
    read = node.get_clock().handle.get_now
    return lambda: read().nanoseconds
