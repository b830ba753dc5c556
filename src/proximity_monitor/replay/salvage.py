"""Reads what is left of a storage file that was cut short, which rosbags refuses whole.

Both formats are walked from the front, with no use of their indexes. Damage ends the walk.
"""

import struct
import sys
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import lz4.frame  # type: ignore[import-untyped]

if sys.version_info >= (3, 14):
    from compression import zstd as zstd
else:
    from backports import zstd as zstd

_DAMAGE = (struct.error, IndexError, KeyError, ValueError, RuntimeError, zstd.ZstdError)


class Record(NamedTuple):
    """One message, as it is stored."""

    topic: str
    type_name: str
    time: int
    """When it was recorded, in nanoseconds."""
    data: bytes


def salvage(path: Path) -> Iterator[Record]:
    """Every whole message of an MCAP or SQLite file, in the order of writing."""
    with path.open("rb") as file, suppress(*_DAMAGE):
        size, start = path.stat().st_size, file.read(18)
        if start.startswith(b"\x89MCAP"):
            file.seek(8)
            yield from _mcap(file, size, {}, {})
        elif start.startswith(b"SQLite format 3"):
            page_size = int.from_bytes(start[16:], "big")
            yield from _sqlite(_Pages(file, 65536 if page_size == 1 else page_size), size)


def _mcap(
    file: BinaryIO, end: int, schemas: dict[int, str], channels: dict[int, tuple[str, str]]
) -> Iterator[Record]:
    schema, channel, message, chunk = 3, 4, 5, 6
    while len(head := file.read(9)) == 9:
        kind, size = struct.unpack("<BQ", head)
        body = file.read(min(size, end - file.tell()))
        if kind == chunk:
            compression = _text(body, 28)
            records = body[40 + len(compression) :]
            if compression == "zstd":
                records = zstd.ZstdDecompressor().decompress(records)
            elif compression == "lz4":
                records = lz4.frame.LZ4FrameDecompressor().decompress(records)
            yield from _mcap(BytesIO(records), len(records), schemas, channels)
        elif len(body) < size:
            return
        elif kind == schema:
            schemas[struct.unpack_from("<H", body)[0]] = _text(body, 2)
        elif kind == channel:
            number, of_schema = struct.unpack_from("<HH", body)
            channels[number] = _text(body, 4), schemas.get(of_schema, "")
        elif kind == message:
            number, _, time = struct.unpack_from("<HIQ", body)
            yield Record(*channels[number], time, body[22:])


def _text(data: bytes, at: int) -> str:
    return data[at + 4 : at + 4 + struct.unpack_from("<I", data, at)[0]].decode()


def _sqlite(pages: "_Pages", size: int) -> Iterator[Record]:
    """The leaves are read directly, since the pages that lead to them may be among the lost."""
    topics, leaves = {}, []
    for number in range(2, size // pages.size + 1):
        with suppress(*_DAMAGE):
            for key, row in pages.rows(number):
                if _is_message(row):
                    leaves.append((key, number))
                    break
                if len(row) > 3 and row[3] == b"cdr":
                    topics[key] = row[1].decode(), row[2].decode()
    for _, number in sorted(leaves):
        for _, row in pages.rows(number):
            if _is_message(row) and row[1] in topics:
                yield Record(*topics[row[1]], row[2], row[3])


def _is_message(row: list[Any]) -> bool:
    return [type(value) for value in row] == [type(None), int, int, bytes]


class _Pages:
    """An SQLite file, as https://www.sqlite.org/fileformat2.html lays it out."""

    def __init__(self, file: BinaryIO, size: int) -> None:
        if size < 512:
            raise ValueError("not a page size")
        self._file, self.size = file, size

    def rows(self, number: int) -> Iterator[tuple[int, list[Any]]]:
        """Each row's key and values, if the page is a leaf of a table."""
        page = self._read(number)
        if page[0] != 0x0D:
            return
        for at in struct.unpack_from(f">{struct.unpack_from('>H', page, 3)[0]}H", page, 8):
            length, at = _varint(page, at)
            key, at = _varint(page, at)
            yield key, _values(self._payload(page, at, length))

    def _read(self, number: int) -> bytes:
        self._file.seek(max(number - 1, 0) * self.size)
        if not number or len(page := self._file.read(self.size)) < self.size:
            raise ValueError("the page is lost")
        return page

    def _payload(self, page: bytes, at: int, length: int) -> bytes:
        most, least = self.size - 35, (self.size - 12) * 32 // 255 - 23
        if length <= most:
            return page[at : at + length]
        if length >= 2**31:
            raise ValueError("not a length")
        local = least + (length - least) % (self.size - 4)
        local = local if local <= most else least
        payload, link = bytearray(page[at : at + local]), page[at + local : at + local + 4]
        while len(payload) < length:
            overflow = self._read(int.from_bytes(link, "big"))
            link = overflow[:4]
            payload += overflow[4:]
        return bytes(payload[:length])


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for index in range(at, at + 8):
        value = value << 7 | data[index] & 0x7F
        if data[index] < 0x80:
            return value, index + 1
    return value << 8 | data[at + 8], at + 9


def _values(payload: bytes) -> list[Any]:
    """Text stays bytes. Neither table of interest has a column of floats."""
    header, at = _varint(payload, 0)
    start, values = header, list[Any]()
    while at < header:
        kind, at = _varint(payload, at)
        size = (kind - 12) // 2 if kind >= 12 else (0, 1, 2, 3, 4, 6, 8, 8, 0, 0)[kind]
        data, start = payload[start : start + size], start + size
        if kind >= 12:
            values.append(data)
        elif size:
            values.append(int.from_bytes(data, "big", signed=True))
        else:
            values.append(kind - 8 if kind else None)
    return values
