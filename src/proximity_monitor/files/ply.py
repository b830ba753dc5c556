"""PLY, text or binary. trimesh misreads faces of mixed sizes, and meshio lacks types."""

import codecs
import re
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from proximity_monitor.errors import ProximityError, check_choice
from proximity_monitor.files.polygons import triangulate, triangulate_strips
from proximity_monitor.files.surface import Integers, Surface, check_indices, numbers
from proximity_monitor.files.units import marked_space
from proximity_monitor.limits import check_mesh_size

_ALIASES = {"int": "int32", "uint": "uint32", "float": "float32", "char": "int8", "uchar": "uint8"}
_ORDERS: dict[str, Literal["<", ">"] | None] = {
    "ascii": None,
    "binary_little_endian": "<",
    "binary_big_endian": ">",
}
_HEADER = re.compile(rb"\s*ply\s(.*?)\n[ \t]*end_header[ \t\r]*\n", re.S | re.I)
_BATCH = 2**22

_Property = tuple[str, np.dtype[Any] | None, np.dtype[Any]]
"""Its name, the type of its count if it is a list, and the type of its values."""
_Columns = dict[str, NDArray[Any]]
"""The values of each property, end to end. A list's counts are under its name and `#`."""

_SHORT = "the file is cut short, or its counts do not match its data"


def read_ply(data: bytes) -> Surface:
    """The faces and then the strips."""
    match = _HEADER.match(data := data.removeprefix(codecs.BOM_UTF8))
    if match is None:
        raise ProximityError("it does not start with the whole header of a PLY file")
    header, body = match[1].decode("latin-1"), data[match.end() :]
    order, elements = _elements(header)
    stated = {name: count for name, count, _ in elements}
    check_mesh_size(stated.get("vertex", 0), stated.get("face", 0))
    if len(stated) < len(elements):
        raise ProximityError("two of its elements have the same name")
    if order is None:
        body = _as_doubles(body)
    at, tables = 0, {}
    for name, count, properties in elements:
        tables[name], at = _table(body, at, count, properties)
    if body[at:].strip():
        raise ProximityError(_SHORT)
    if not tables.get("vertex"):
        raise ProximityError("the mesh is empty: it has no faces")
    vertices = np.column_stack([tables["vertex"][axis] for axis in "xyz"]).astype(np.float64)
    faces = triangulate(vertices, *_corners(tables.get("face")))
    strips = _strips(*_corners(tables.get("tristrips")), len(vertices))
    return Surface(vertices, np.concatenate((faces, strips)), space=marked_space(header))


def _elements(header: str) -> tuple[str | None, list[tuple[str, int, list[_Property]]]]:
    """The byte order, which text lacks, and each element's name, count and properties."""
    lines = [words for line in header.split("\n") if (words := line.split())]
    form = next((words[1] for words in lines if words[0] == "format"), "")
    check_choice("format", form, _ORDERS)
    order = _ORDERS[form]
    elements: list[tuple[str, int, list[_Property]]] = []
    for keyword, *words in lines:
        if keyword == "element":
            elements.append((words[0], int(words[1]), []))
        elif keyword == "property":
            names = [_ALIASES.get(word, word) for word in words[:-1] if word != "list"]
            *count, value = (
                np.dtype(n).newbyteorder(order) if order else np.dtype("f8") for n in names
            )
            elements[-1][2].append((words[-1], count[0] if count else None, value))
    return order, elements


def _as_doubles(text: bytes) -> bytes:
    """Text as binary. In batches, since as words the numbers take many times the room."""
    start, pieces = 0, []
    while start < len(text):
        end = text.find(b"\n", start + _BATCH) + 1 or len(text)
        pieces.append(numbers(text[start:end].split(), np.float64, "data").tobytes())
        start = end
    return b"".join(pieces)


def _corners(table: _Columns | None) -> tuple[Integers, Integers]:
    """How many corners each row has, and all the corners."""
    if not table:
        return np.empty(0, np.int64), np.empty(0, np.int64)
    key = "vertex_indices" if "vertex_indices" in table else "vertex_index"
    sizes, indices = table[f"{key}#"].astype(np.int64), table[key].astype(np.int64)
    if (sizes != table[f"{key}#"]).any() or (indices != table[key]).any():
        raise ProximityError("the counts and indices of its faces must be whole numbers")
    return sizes, indices


def _strips(sizes: Integers, indices: Integers, vertex_count: int) -> Integers:
    """A strip ends with its row, or at an index of -1."""
    indices = np.insert(indices, np.cumsum(sizes), -1)
    corners = indices[indices != -1]
    check_indices(corners, vertex_count)
    return triangulate_strips(np.diff(np.flatnonzero(indices == -1), prepend=-1) - 1, corners)


def _table(data: bytes, at: int, rows: int, properties: list[_Property]) -> tuple[_Columns, int]:
    """And where it ends. All at once if every row is laid out as the first, else row by row."""
    if not (rows and properties):
        return {}, at
    if not 0 < rows <= len(data) - at:
        raise ProximityError(_SHORT)
    first, end = _row(data, at, properties)
    if at + rows * (end - at) <= len(data):
        layout = [(name, values.dtype, values.shape) for name, values in first.items()]
        table = np.frombuffer(data, layout, rows, at)
        if all((table[name] == first[name]).all() for name in first if name.endswith("#")):
            return {name: table[name].ravel() for name in first}, at + table.nbytes
    pieces = {name: bytearray() for name in first}
    for _ in range(rows):
        row, at = _row(data, at, properties)
        for name, values in row.items():
            pieces[name] += values.tobytes()
    return {name: np.frombuffer(pieces[name], first[name].dtype) for name in first}, at


def _row(data: bytes, at: int, properties: list[_Property]) -> tuple[_Columns, int]:
    row: _Columns = {}
    for name, count_type, value_type in properties:
        count = 1
        for key, dtype in ((f"{name}#", count_type), (name, value_type)):
            if dtype is not None:
                if not 0 <= count * dtype.itemsize <= len(data) - at:
                    raise ProximityError(_SHORT)
                row[key] = np.frombuffer(data, dtype, count, at)
                at += row[key].nbytes
                count = count if key == name else int(row[key][0])
    return row, at
