"""Writes and reads a message's fields, in a fraction of the time that rclpy takes to hold them."""

import struct
import sys
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from proximity_monitor.monitor.stamps import SECOND
from proximity_monitor.results import Floats

PREFIX_SIZE = 4
"""Bytes ahead of the data. CDR aligns each number to its own size, counted from there."""
LITTLE_ENDIAN = b"\0\1"
"""How they begin for that byte order."""
_PREFIX = bytes([0, sys.byteorder == "little", 0, 0])
"""Names the encoding: CDR, in this machine's byte order."""

PLACEHOLDER = (-1.2345e300, 6.789e-300, 9.8765e299)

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


class Reader:
    """Gives fields in the order of the message's definition, or raises `ValueError`."""

    def __init__(self, data: bytes) -> None:
        if data[:2] != _PREFIX[:2]:
            raise ValueError(f"its encoding, {data[:2].hex()}, is not CDR in this machine's order")
        self._data, self._at = data[PREFIX_SIZE:], 0
        self._last_list: tuple[bytes, tuple[str, ...]] = b"", ()
        """As it was sent, and as read. Most lists of strings repeat the one before."""

    def take(self, codes: str) -> tuple[Any, ...]:
        """The values for some codes of `struct`."""
        offset = self._at % 8
        layout, start = _layout(offset, codes), self._at - offset
        self._at = start + layout.size
        if self._at > len(self._data):
            raise ValueError("it ends too soon")
        return layout.unpack_from(self._data, start)

    def items(self) -> range:
        """Begin a sequence."""
        (count,) = self.take("I")
        if count > len(self._data):
            raise ValueError("it ends too soon")
        return range(count)

    def stamp(self) -> int:
        seconds, rest = self.take("iI")
        return int(seconds * SECOND + rest)

    def text(self) -> str:
        (size,) = self.take("I")
        start, self._at = self._at, self._at + size
        if self._at > len(self._data):
            raise ValueError("it ends too soon")
        return self._data[start : self._at].rstrip(b"\0").decode()

    def texts(self) -> tuple[str, ...]:
        start, (sent, strings) = self._at + -self._at % 4, self._last_list
        if sent and self._data.startswith(sent, start):
            self._at = start + len(sent)
        elif strings := tuple([self.text() for _ in self.items()]):
            self._last_list = self._data[start : self._at], strings
        return strings

    def doubles(self) -> list[float]:
        count = len(self.items())
        return list(self.take(f"{count}d")) if count else []

    def skip_indices(self) -> None:
        """Pass over a sequence of `uint32`."""
        count = len(self.items())
        self._at += 4 * count


@lru_cache(maxsize=1024)
def _layout(offset: int, codes: str) -> struct.Struct:
    """For fields that begin `offset` bytes past a multiple of eight."""
    return struct.Struct(f"{offset}x{codes}")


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


def with_points(outline: bytes, clouds: Iterable[Floats]) -> bytes:
    """A message in which each sequence of just the `PLACEHOLDER` point becomes the next cloud.

    Python would take microseconds over each `Point`. One is 24 bytes, which leaves what follows it
    aligned. Clouds are (n, 3), and empty ones have no placeholder.
    """
    order = "<" if outline[1] & 1 else ">"
    first, *rest = outline.split(struct.pack(f"{order}I3d", 1, *PLACEHOLDER))
    parts: list[bytes | memoryview] = [first]
    for points, after in zip(filter(len, clouds), rest, strict=True):
        values = np.ascontiguousarray(points, f"{order}f8")
        parts += struct.pack(f"{order}I", len(points)), values.data, after
    return b"".join(parts)
