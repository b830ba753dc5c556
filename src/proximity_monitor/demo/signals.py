"""What Ctrl-C, `kill` and a closed terminal do to the demo."""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from types import FrameType

from rich.console import Console

_INTERRUPTED = 130
_NEW_LINE_AND_CURSOR = b"\n\x1b[?25h"


def unwinding() -> AbstractContextManager[None]:
    """Each raises `KeyboardInterrupt`, so that the nodes are stopped on the way out."""
    return _handled_by(signal.default_int_handler)


@contextmanager
def postponed() -> Iterator[None]:
    """Each raises `KeyboardInterrupt` only after the block, which a bag's writer may be in."""
    received: list[int] = []
    with _handled_by(lambda number, _: received.append(number)):
        yield
    if received:
        raise KeyboardInterrupt


def exiting(console: Console) -> AbstractContextManager[None]:
    """Each ends the process at once. For compiling: LLVM's callbacks swallow an exception."""

    def leave(number: int, frame: FrameType | None) -> None:
        if console.is_interactive:
            # Not through the console, which the signal may have caught halfway through a write.
            with suppress(OSError):
                os.write(console.file.fileno(), _NEW_LINE_AND_CURSOR)
        os._exit(_INTERRUPTED)

    return _handled_by(leave)


@contextmanager
def _handled_by(handler: Callable[[int, FrameType | None], object]) -> Iterator[None]:
    previous = {
        number: signal.signal(number, handler)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        if signal.getsignal(number) != signal.SIG_IGN  # As under nohup.
    }
    try:
        yield
    finally:
        for number, old in previous.items():
            signal.signal(number, old)
