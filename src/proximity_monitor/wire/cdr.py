"""Serialises a message's fields, in a tenth of the time that rclpy takes to hold and send them."""

import struct
import sys
from collections.abc import Sequence
from functools import lru_cache

from proximity_monitor.monitor.stamps import SECOND

_PREFIX = bytes([0, sys.byteorder == "little", 0, 0])
"""Names the encoding: CDR, in this machine's byte order."""

Fields = tuple[str, tuple[object, ...]]
"""Codes of `struct`, and their values."""


class Writer:
    """Takes fields in the order of the message's definition.

    CDR aligns each number to its own size, as the native mode of `struct` does.
    """

    def __init__(self) -> None:
        self._codes: list[str] = []
        self._values: list[object] = []

    def put(self, codes: str, values: Sequence[object]) -> None:
        self._codes.append(codes)
        self._values += values

    def count(self, items: Sequence[object]) -> None:
        """Begin a sequence of messages."""
        self.put("I", (len(items),))

    def stamp(self, stamp: int) -> None:
        self.put("iI", divmod(stamp, SECOND))

    def doubles(self, values: Sequence[float]) -> None:
        # An empty sequence has no padding, which "0d" would add.
        self.put(f"I{len(values)}d" if values else "I", (len(values), *values))

    def indices(self, data: bytes) -> None:
        """A sequence of `uint32`."""
        self.put(f"I{len(data)}s", (len(data) // 4, data))

    def finished(self) -> bytes:
        """Ready to publish."""
        return _PREFIX + struct.Struct("".join(self._codes)).pack(*self._values)


@lru_cache(maxsize=4096)
def texts(*strings: str) -> Fields:
    """One string field for each."""
    encoded = [text.encode() for text in strings]
    codes = "".join(f"I{len(data) + 1}s" for data in encoded)
    return codes, tuple(value for data in encoded for value in (len(data) + 1, data))


@lru_cache(maxsize=1024)
def text_list(*strings: str) -> Fields:
    """One sequence of strings."""
    codes, values = texts(*strings)
    return "I" + codes, (len(strings), *values)
