"""Reads a few topics on a thread of its own, so that a node's cycle never holds them up."""

import sys
from collections.abc import Callable, Sequence
from threading import Thread
from typing import Any, NamedTuple

from rclpy.impl.implementation_singleton import rclpy_implementation as rcl
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.type_support import check_is_valid_msg_type

_SWITCH_INTERVAL = 5e-5
"""Seconds for which another thread may keep the interpreter from this one. The default is 5 ms."""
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


class Express:
    """Calls `after()` whenever it has delivered what there was, and at least every 20 ms.

    `on_failure(topic)` is called while handling any unexpected exception. No executor knows of
    the subscriptions: one would cost more than all the work that is done here.
    """

    def __init__(
        self,
        node: Node,
        taps: Sequence[Tap],
        on_failure: Callable[[str], None],
        after: Callable[[], None] = lambda: None,
    ) -> None:
        self._context, self._on_failure, self._after = node.context, on_failure, after
        self._taps: list[tuple[Any, Tap]] = []
        for tap in taps:
            check_is_valid_msg_type(tap.message_type)
            profile = tap.profile.get_c_qos_profile()
            with node.handle:
                handle = rcl.Subscription(node.handle, tap.message_type, tap.topic, profile)
            self._taps.append((handle, tap))
        with self._context.handle:
            self._waits = rcl.WaitSet(len(taps), 0, 0, 0, 0, 0, self._context.handle)
        sys.setswitchinterval(_SWITCH_INTERVAL)
        self._running = True
        self._thread = Thread(target=self._run, name="express", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Unsubscribe. Nothing is called once this has returned."""
        if self._running:
            self._running = False
            self._thread.join()
            self._waits.destroy_when_not_in_use()
            for handle, _ in self._taps:
                handle.destroy_when_not_in_use()

    def _run(self) -> None:
        waits = self._waits
        while self._running and self._context.ok():
            waits.clear_entities()
            for handle, _ in self._taps:
                waits.add_subscription(handle)
            waits.wait(_LONGEST_WAIT)
            ready = waits.get_ready_entities("subscription")
            for handle, tap in self._taps:
                if handle.pointer in ready:
                    try:
                        if messages := _waiting(handle, tap):
                            tap.deliver(messages)
                    except Exception:
                        self._on_failure(tap.topic)
            try:
                self._after()
            except Exception:
                self._on_failure("the watchdog")


def _waiting(handle: Any, tap: Tap) -> list[Any]:
    messages = []
    # Bounded, so that a flood on one topic cannot keep the others from being read.
    for _ in range(tap.profile.depth):
        if (taken := handle.take_message(tap.message_type, tap.raw)) is None:
            break
        messages.append(taken[0])
    return messages
