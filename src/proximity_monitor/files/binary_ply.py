"""Binary PLY. trimesh takes every face to be of the first one's size, and meshio lacks types."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from proximity_monitor.errors import ProximityError
from proximity_monitor.files.polygons import triangulate
from proximity_monitor.files.surface import Surface

_ALIASES = {"int": "int32", "uint": "uint32", "float": "float32", "char": "int8", "uchar": "uint8"}

_Property = tuple[str, np.dtype[Any] | None, np.dtype[Any]]
"""Its name, the type of its count if it is a list, and the type of its values."""
_Columns = dict[str, NDArray[Any]]
"""The values of each property, end to end. A list's counts are under its name and `#`."""

_SHORT = "the file is cut short, or its counts do not match its data"


def read_binary_ply(header: bytes, rest: bytes) -> Surface:
    """`rest` follows the word `end_header`."""
    at, tables = rest.index(b"\n") + 1, {}
    for name, count, properties in _elements(header):
        tables[name], at = _table(rest, at, count, properties)
    if rest[at:].strip():
        raise ProximityError(_SHORT)
    if not (tables.get("vertex") and tables.get("face")):
        raise ProximityError("the mesh is empty: it has no faces")
    vertices = np.column_stack([tables["vertex"][axis] for axis in "xyz"]).astype(np.float64)
    key = "vertex_indices" if "vertex_indices" in tables["face"] else "vertex_index"
    sizes, indices = (tables["face"][name].astype(np.int64) for name in (f"{key}#", key))
    return Surface(vertices, triangulate(vertices, sizes, indices))


def _elements(header: bytes) -> list[tuple[str, int, list[_Property]]]:
    big = b"binary_big_endian" in header
    elements: list[tuple[str, int, list[_Property]]] = []
    for line in header.decode("latin-1").splitlines():
        keyword, *words = line.split() or [""]
        if keyword == "element":
            elements.append((words[0], int(words[1]), []))
        elif keyword == "property":
            names = [_ALIASES.get(word, word) for word in words[:-1] if word != "list"]
            *count, value = (np.dtype(name).newbyteorder(">" if big else "<") for name in names)
            elements[-1][2].append((words[-1], count[0] if count else None, value))
    return elements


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
