"""Gmsh 1, 2 and 4. meshio lacks version 1, and makes room for whatever a damaged file claims."""

import codecs
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from proximity_monitor.errors import ProximityError, check_choice
from proximity_monitor.files.cells import Grid, boundary_of
from proximity_monitor.files.surface import Integers, Surface, numbers
from proximity_monitor.results import Floats

_ELEMENTS = {
    1: ("line", 2), 2: ("triangle", 3), 3: ("quad", 4), 4: ("tetra", 4), 5: ("hexahedron", 8),
    6: ("wedge", 6), 7: ("pyramid", 5), 8: ("line3", 3), 9: ("triangle6", 6), 10: ("quad9", 9),
    11: ("tetra10", 10), 12: ("hexahedron27", 27), 13: ("wedge18", 18), 14: ("pyramid14", 14),
    15: ("vertex", 1), 16: ("quad8", 8), 17: ("hexahedron20", 20), 18: ("wedge15", 15),
    19: ("pyramid13", 13), 21: ("triangle10", 10), 23: ("triangle15", 15), 26: ("line4", 4),
    27: ("line5", 5), 29: ("tetra20", 20), 30: ("tetra35", 35),
}  # fmt: skip
"""By Gmsh's number for a type of element, its name and how many nodes it has."""
_FORMAT = re.compile(rb"\$MeshFormat\s+(\d+)(?:\.(\d+))?\s+([01])\s+([48])[^\n]*\n(.?)", re.S)

_Block = tuple[int, Integers]
"""A type of element, and the numbers of each one's nodes."""


def read_msh(data: bytes) -> Surface:
    return boundary_of(read_msh_grid(data))


def read_msh_grid(data: bytes) -> Grid:
    """The vertices are in the order of the file, however its nodes are numbered."""
    data, order, size = data.removeprefix(codecs.BOM_UTF8).lstrip(), None, "u8"
    if data.startswith(b"$NOD"):
        version, names = "1", ("NOD", "ELM")
    elif header := _FORMAT.search(data):
        version, names, size = header[1].decode(), ("Nodes", "Elements"), f"u{int(header[4])}"
        version += f".{int(header[2] or 0)}" if version == "4" else ""
        check_choice("version of Gmsh's format", version, ("2", "4.0", "4.1"))
        if header[3] == b"1":
            order = "<" if header[5] == b"\1" else ">"
    else:
        raise ProximityError("it does not start with the header of a Gmsh file")
    nodes, elements = (_Section(data, name, order, size) for name in names)
    tags, vertices = map(np.concatenate, zip(*_nodes(nodes, version), strict=True))
    blocks = list(_elements(elements, version))
    nodes.finish()
    elements.finish()
    by_tag = np.argsort(tags)
    ascending = tags[by_tag]
    if not np.diff(ascending).all():
        raise ProximityError("two nodes have the same number")
    found = []
    for code, cells in blocks:
        places = np.searchsorted(ascending, cells).clip(max=len(tags) - 1)
        if len(wrong := cells[ascending[places] != cells]):
            raise ProximityError(f"an element has node {wrong[0]}, which does not exist")
        if _ELEMENTS[code][0] == "tetra10":
            places = places[:, [*range(8), 9, 8]]  # Into VTK's order.
        found.append((_ELEMENTS[code][0], by_tag[places]))
    return Grid(vertices, found)


class _Section:
    """The numbers of one section, as text if there is no byte `order`."""

    def __init__(self, data: bytes, name: str, order: str | None, size: str) -> None:
        start = re.search(rf"\${name}[ \t\r]*\n".encode(), data, re.I)
        end = start and re.compile(rf"\$End{name}\b".encode(), re.I).search(data, start.end())
        if not (start and end):
            raise ProximityError(f"it has no whole ${name} section; it may be cut short")
        self.binary, self.size = order is not None, size
        self._order, self._at = order or "", 0
        self._mismatch = ProximityError(f"the counts of ${name} do not match its data")
        self._bytes = data[start.end() : end.start()]
        self._numbers = numbers([] if order else self._bytes.split(), np.float64, name)

    def count_line(self) -> int:
        """The count with which versions 1 and 2 start, as text even in a binary file."""
        if not self.binary:
            return self.whole(1)[0]
        self._at = self._bytes.index(b"\n") + 1
        return int(self._bytes[: self._at])

    def rows(self, count: int, *columns: tuple[str, int]) -> list[NDArray[Any]]:
        """An array for each group of columns, which is given by its type and its width."""
        widths = [w * (np.dtype(stored).itemsize if self.binary else 1) for stored, w in columns]
        source = np.frombuffer(self._bytes, np.uint8) if self.binary else self._numbers
        length = count * sum(widths)
        if count < 0 or min(widths) < 1 or self._at + length > len(source):
            raise self._mismatch
        table = source[self._at : self._at + length].reshape(count, sum(widths))
        self._at += length
        found = []
        for (stored, _), part in zip(columns, np.hsplit(table, np.cumsum(widths)), strict=False):
            values = part.copy().view(self._order + stored) if self.binary else part
            found.append(values.astype(np.float64 if stored == "f8" else np.int64))
            if stored != "f8" and (found[-1] != values).any():
                raise self._mismatch
        return found

    def whole(self, count: int, stored: str = "i4") -> list[int]:
        return list(self.rows(1, (stored, count))[0][0].tolist())

    def remaining(self) -> list[int]:
        """All the whole numbers that are left in a text file."""
        return list(self.rows(len(self._numbers) - self._at, ("i4", 1))[0].ravel().tolist())

    def finish(self) -> None:
        if self._bytes[self._at :].strip() if self.binary else self._at < len(self._numbers):
            raise self._mismatch


def _nodes(section: _Section, version: str) -> Iterator[tuple[Integers, Floats]]:
    if version in ("1", "2"):
        tags, points = section.rows(section.count_line(), ("i4", 1), ("f8", 3))
        yield tags.ravel(), points
        return
    for _ in range(section.whole(2 if version == "4.0" else 4, section.size)[0]):
        first, second, parametric = section.whole(3)
        (count,) = section.whole(1, section.size)
        width = 3 + bool(parametric) * (second if version == "4.0" else first)
        if version == "4.0":
            tags, points = section.rows(count, ("i4", 1), ("f8", width))
        else:
            tags, points = section.rows(count, (section.size, 1)) + section.rows(
                count, ("f8", width)
            )
        yield tags.ravel(), points[:, :3]


def _elements(section: _Section, version: str) -> Iterator[_Block]:
    if version in ("4.0", "4.1"):
        for _ in range(section.whole(2 if version == "4.0" else 4, section.size)[0]):
            code, (count,) = section.whole(3)[2], section.whole(1, section.size)
            stored = "i4" if version == "4.0" else section.size
            yield code, section.rows(count, (stored, 1), (stored, _node_count(code)))[1]
    elif section.binary:
        left = section.count_line()
        while left:
            code, count, labels = section.whole(3)
            yield code, section.rows(count, ("i4", 1 + labels), ("i4", _node_count(code)))[1]
            left -= count
    else:
        yield from _listed_elements(section.count_line(), section.remaining(), version)


def _listed_elements(count: int, values: list[int], version: str) -> Iterator[_Block]:
    """Each is its number, its type, some labels and its nodes. Version 2 counts the labels."""
    cells, at = defaultdict(list), 0
    while at + 2 < len(values) and (labels := 2 if version == "1" else values[at + 2]) >= 0:
        code, start = values[at + 1], at + 3 + labels
        at = start + _node_count(code)
        cells[code].append(values[start:at])
    if at != len(values) or sum(map(len, cells.values())) != count:
        raise ProximityError("the counts of its elements do not match its data")
    return ((code, np.array(rows, np.int64)) for code, rows in cells.items())


def _node_count(code: int) -> int:
    if code not in _ELEMENTS:
        raise ProximityError(f"it has elements of type {code}, which cannot be read")
    return _ELEMENTS[code][1]
