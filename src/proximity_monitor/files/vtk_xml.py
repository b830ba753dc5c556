"""VTP and VTU, which share one container. Only VTK itself otherwise reads VTP."""

import base64
import lzma
import re
import zlib
from collections.abc import Callable
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import NDArray

from proximity_monitor.errors import ProximityError, check_choice
from proximity_monitor.files.cells import Grid, boundary_of, vtk_grid
from proximity_monitor.files.markup import parse_xml
from proximity_monitor.files.polygons import triangulate, triangulate_strips
from proximity_monitor.files.surface import Integers, Surface, check_indices, join, numbers
from proximity_monitor.files.text import decode
from proximity_monitor.files.units import SPACES
from proximity_monitor.limits import MAX_FILE_BYTES, MAX_VERTICES, check_limit, check_mesh_size
from proximity_monitor.results import Floats

_TYPES = {
    "Float32": "f4", "Float64": "f8", "Int8": "i1", "UInt8": "u1", "Int16": "i2", "UInt16": "u2",
    "Int32": "i4", "UInt32": "u4", "Int64": "i8", "UInt64": "u8", "String": "u1",
}  # fmt: skip


def _inflate_lz4(block: bytes, size: int) -> bytes:
    from lz4.block import decompress  # type: ignore[import-untyped]

    return bytes(decompress(block, uncompressed_size=size))


_INFLATERS: dict[str, Callable[[bytes, int], bytes]] = {
    "vtkZLibDataCompressor": lambda block, size: zlib.decompressobj().decompress(block, size + 1),
    "vtkLZMADataCompressor": lambda block, size: lzma.LZMADecompressor().decompress(
        block, size + 1
    ),
    "vtkLZ4DataCompressor": _inflate_lz4,
}


def read_vtp(data: bytes) -> Surface:
    """The polygons and then the strips of every piece."""
    document, parts = _Document(data, "PolyData"), []
    for piece in document.pieces:
        vertices = document.points(piece)
        polygons = triangulate(vertices, *document.cells(piece, "Polys"))
        strips = triangulate_strips(*document.cells(piece, "Strips"))
        parts.append(Surface(vertices, np.concatenate((polygons, strips))))
    return join(parts)._replace(space=document.space())


def read_vtu(data: bytes) -> Surface:
    return boundary_of(read_vtu_grid(data))


def read_vtu_grid(data: bytes) -> Grid:
    document, before = _Document(data, "UnstructuredGrid"), 0
    columns = []
    for piece in document.pieces:
        vertices, (sizes, indices) = document.points(piece), document.cells(piece, "Cells")
        check_indices(indices, len(vertices))
        codes = document.array(piece, "Cells/DataArray[@Name='types']", len(sizes), np.int64)
        columns.append((vertices, codes, sizes, indices + before))
        before += len(vertices)
    vertices, codes, sizes, indices = map(np.concatenate, zip(*columns, strict=True))
    return vtk_grid(vertices, codes, sizes, indices)._replace(space=document.space())


class _Document:
    def __init__(self, data: bytes, dataset: str) -> None:
        # Appended data may be raw bytes, which are not XML.
        markup, tag, rest = data.partition(b"<AppendedData")
        attributes, _, self._appended = rest.partition(b"_")
        self._raw = b"raw" in attributes
        self._root = root = parse_xml(decode(markup) + ("</VTKFile>" if tag else ""), "VTKFile")
        self.pieces = root.findall(f"{dataset}/Piece")
        if not self.pieces:
            raise ProximityError(f"it has no {dataset} piece; its type is {root.get('type')!r:.40}")
        check_mesh_size(
            sum(_count(piece, "NumberOfPoints") for piece in self.pieces),
            sum(_count(p, "NumberOfPolys") + _count(p, "NumberOfStrips") for p in self.pieces),
        )
        check_limit(sum(_count(p, "NumberOfCells") for p in self.pieces), MAX_VERTICES, "cells")
        self._order = ">" if root.get("byte_order") == "BigEndian" else "<"
        self._word = np.dtype(self._order + ("u8" if root.get("header_type") == "UInt64" else "u4"))
        self._compressor = root.get("compressor")
        if self._compressor:
            check_choice("compressor", self._compressor, _INFLATERS)
        self._unpacked = 0

    def space(self) -> str | None:
        """3D Slicer's mark, which is stored as character codes."""
        mark = self._root.find("*/FieldData/*[@Name='SPACE']")
        if mark is None:
            return None
        text = self._values(mark, np.int64).astype(np.uint8).tobytes().rstrip(b"\0")
        check_choice("SPACE", text.decode("latin-1"), SPACES)
        return text.decode()

    def points(self, piece: Element) -> Floats:
        count = 3 * _count(piece, "NumberOfPoints")
        return self.array(piece, "Points/DataArray", count, np.float64).reshape(-1, 3)

    def cells(self, piece: Element, tag: str) -> tuple[Integers, Integers]:
        """How many corners each cell has, and all the corners."""
        path = f"{tag}/DataArray[@Name='{{}}']".format
        ends = self.array(piece, path("offsets"), _count(piece, f"NumberOf{tag}"), np.int64)
        sizes = np.diff(ends, prepend=0)
        if (ends < 0).any() or (sizes < 0).any():
            raise ProximityError(f"the offsets of {tag} do not ascend")
        return sizes, self.array(piece, path("connectivity"), int(sizes.sum()), np.int64)

    def array(
        self, piece: Element, path: str, count: int, dtype: type[np.float64 | np.int64]
    ) -> NDArray[Any]:
        element = piece.find(path)
        values = np.empty(0, dtype) if element is None else self._values(element, dtype)
        if len(values) != count:
            raise ProximityError(
                f"{path} needs {count} numbers, not {len(values)}; the file may be cut short"
            )
        return values

    def _values(self, element: Element, dtype: type[np.float64 | np.int64]) -> NDArray[Any]:
        stored, layout = element.get("type", ""), element.get("format", "ascii")
        check_choice("type of number", stored, _TYPES)
        check_choice("format", layout, ("ascii", "binary", "appended"))
        words = " ".join([element.text or "", *(child.tail or "" for child in element)]).split()
        if layout == "ascii":
            return numbers(words, dtype, element.get("Name", "numbers"))
        if dtype is np.int64 and stored.startswith("Float"):
            raise ProximityError(f"{element.get('Name')} cannot be of type {stored}")
        if layout == "binary":
            stream = _Stream("".join(words).encode(), 0, raw=False)
        else:
            stream = _Stream(self._appended, _count(element, "offset"), self._raw)
        return np.frombuffer(self._content(stream), self._order + _TYPES[stored]).astype(dtype)

    def _content(self, stream: "_Stream") -> bytes:
        def words(count: int) -> list[int]:
            return list(
                np.frombuffer(stream.take(count * self._word.itemsize), self._word).tolist()
            )

        if not self._compressor:
            return stream.take(self._claim(words(1)[0]))
        blocks, usual, last = words(3)
        packed = words(blocks)
        sizes = [usual] * (blocks - 1) + [last or usual] * min(blocks, 1)
        self._claim(sum(sizes))
        inflate = _INFLATERS[self._compressor]
        return b"".join(inflate(stream.take(a), b) for a, b in zip(packed, sizes, strict=True))

    def _claim(self, size: int) -> int:
        """Count it against the whole file, since many arrays can point at the same bytes."""
        self._unpacked += size
        check_limit(self._unpacked, MAX_FILE_BYTES, "unpacked bytes")
        return size


class _Stream:
    """Raw bytes or base64, in which a header and its data may each be padded."""

    def __init__(self, data: bytes, at: int, raw: bool) -> None:
        self._data, self._at, self._raw, self._spare = data, at, raw, b""

    def take(self, size: int) -> bytes:
        while (missing := size - len(self._spare)) > 0:
            length = missing if self._raw else 4 * -(-missing // 3)
            if self._at + length > len(self._data):
                raise ProximityError("the file is cut short, or an array's size is wrong")
            chunk = self._data[self._at : self._at + length]
            self._at += length
            if self._raw:
                self._spare += chunk
            else:
                runs = re.findall(rb"[^=]+=*", chunk)
                self._spare += b"".join(base64.b64decode(run, validate=True) for run in runs)
        taken, self._spare = self._spare[:size], self._spare[size:]
        return taken


def _count(element: Element, key: str) -> int:
    text = element.get(key, "0").strip()
    if not re.fullmatch(r"[0-9]{1,18}", text):
        raise ProximityError(f"{key} must be a count, not {text!r:.40}")
    return int(text)
