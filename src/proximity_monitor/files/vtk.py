"""Legacy VTK. meshio reads no POLYDATA, and refuses the field data that 3D Slicer writes."""

import codecs
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from proximity_monitor.errors import ProximityError
from proximity_monitor.files.cells import Grid, boundary_of, vtk_grid
from proximity_monitor.files.polygons import triangulate, triangulate_strips
from proximity_monitor.files.surface import Integers, Surface, numbers
from proximity_monitor.files.units import marked_space
from proximity_monitor.limits import check_mesh_size

_TYPES = {
    "FLOAT": ">f4", "DOUBLE": ">f8", "CHAR": "i1", "SIGNED_CHAR": "i1", "UNSIGNED_CHAR": "u1",
    "SHORT": ">i2", "UNSIGNED_SHORT": ">u2", "INT": ">i4", "UNSIGNED_INT": ">u4",
    "LONG": ">i8", "UNSIGNED_LONG": ">u8", "VTKIDTYPE": ">i4", "VTKTYPEINT32": ">i4",
    "VTKTYPEUINT32": ">u4", "VTKTYPEINT64": ">i8", "VTKTYPEUINT64": ">u8",
}  # fmt: skip
_SECTIONS = {
    "POLYDATA": ("POINTS", "VERTICES", "LINES", "POLYGONS", "TRIANGLE_STRIPS"),
    "UNSTRUCTURED_GRID": ("POINTS", "CELLS", "CELL_TYPES"),
}
_ATTRIBUTES = ("POINT_DATA", "CELL_DATA")
_HEADER = re.compile(
    rb"\s*# *vtk DataFile Version[^\n]*\n([^\n]*)\n\s*(ASCII|BINARY)\s+DATASET\s+(\w+)", re.I
)
_SPACE_FIELD = re.compile(rb"\nSPACE 1 1 string[ \r]*\n\xc3?(RAS|LPS)\s")
"""Where 3D Slicer's mark is left once another program has saved the file."""
_LATE_SHAPE = re.compile(rb"\n[ \t]*(POLYGONS|TRIANGLE_STRIPS)[ \t]+\d+[ \t]+\d+[ \t\r]*\n", re.I)
_WORD = re.compile(rb"\s*(\S{0,80})")
_NEXT_SECTION = re.compile(
    rb"\n[ \t]*(?:(?:POINTS[ \t]+\d+|CONNECTIVITY)[ \t]+[a-z]\w+\s|(?:POINT|CELL)_DATA[ \t]+\d"
    rb"|CELL_TYPES[ \t]+\d"
    rb"|(?:CELLS|VERTICES|LINES|POLYGONS|TRIANGLE_STRIPS)[ \t]+\d+[ \t]+\d+[ \t\r]*\n)",
    re.I,
)


def read_vtk(data: bytes) -> Surface:
    """The polygons and then the strips, or a grid's boundary. Lines and points are no surface."""
    dataset, space, sections = _read(data)
    if dataset == "UNSTRUCTURED_GRID":
        return boundary_of(_grid(sections, space))
    vertices = sections.get("POINTS", np.empty((0, 3)))
    none = np.empty(0, dtype=np.int64), np.empty(0, dtype=np.int64)
    polygons = triangulate(vertices, *sections.get("POLYGONS", none))
    strips = triangulate_strips(*sections.get("TRIANGLE_STRIPS", none))
    return Surface(vertices, np.concatenate((polygons, strips)), space=space)


def read_vtk_grid(data: bytes) -> Grid:
    dataset, space, sections = _read(data)
    if dataset != "UNSTRUCTURED_GRID":
        raise ProximityError(f"its dataset is {dataset}, not UNSTRUCTURED_GRID; try load_mesh")
    return _grid(sections, space)


def _grid(sections: dict[str, Any], space: str | None) -> Grid:
    for name in _SECTIONS["UNSTRUCTURED_GRID"]:
        if name not in sections:
            raise ProximityError(f"it has no {name} section; it may be cut short")
    codes, (sizes, indices) = sections["CELL_TYPES"], sections["CELLS"]
    if len(codes) != len(sizes):
        raise ProximityError(f"it has {len(sizes)} CELLS but {len(codes)} CELL_TYPES")
    return vtk_grid(sections["POINTS"], codes, sizes, indices)._replace(space=space)


def _read(data: bytes) -> tuple[str, str | None, dict[str, Any]]:
    """The type of dataset, its marked space, and the sections that shape it."""
    data = data.removeprefix(codecs.BOM_UTF8)
    header = _HEADER.match(data)
    if header is None:
        raise ProximityError("it does not start with the header of a legacy VTK file")
    title, encoding, dataset = (group.decode("latin-1") for group in header.groups())
    if (dataset := dataset.upper()) not in _SECTIONS:
        raise ProximityError(f"its dataset is {dataset}, not {' or '.join(_SECTIONS)}")
    cursor = _Cursor(data, header.end(), binary=encoding.upper() == "BINARY")
    sections: dict[str, Any] = {}
    while (keyword := cursor.word()) and keyword not in _ATTRIBUTES:
        if keyword in sections:
            raise ProximityError(f"it has two {keyword} sections")
        if keyword in ("FIELD", "METADATA"):
            cursor.skip_section()
        elif keyword not in _SECTIONS[dataset]:
            raise ProximityError(
                f"found {keyword!a:.40} where a section of {dataset} should start; "
                "a count may be wrong"
            )
        elif keyword == "POINTS":
            check_mesh_size(vertices=(count := cursor.count(keyword)))
            points = cursor.array(3 * count, cursor.word(), np.float64, keyword)
            sections[keyword] = points.reshape(-1, 3)
        elif keyword == "CELL_TYPES":
            sections[keyword] = cursor.array(cursor.count(keyword), "INT", np.int64, keyword)
        else:
            sections[keyword] = _cells(cursor, keyword)
    # Nothing after the attributes is read, and to drop part of the shape would give false room.
    if keyword and (late := _LATE_SHAPE.search(data, cursor.at)):
        raise ProximityError(f"its {late[1].decode().upper()} come after its {keyword}")
    field = _SPACE_FIELD.search(data)
    return dataset, marked_space(title) or (field[1].decode() if field else None), sections


class _Cursor:
    def __init__(self, data: bytes, at: int, binary: bool) -> None:
        self._data, self.at, self._binary = data, at, binary

    def word(self) -> str:
        match = _WORD.match(self._data, self.at)
        self.at = match.end() if match else len(self._data)
        return match[1].decode("latin-1").upper() if match else ""

    def takes(self, keyword: str) -> bool:
        """Step over `keyword` if it comes next."""
        at = self.at
        found = self.word() == keyword
        if not found:
            self.at = at
        return found

    def count(self, what: str) -> int:
        word = self.word()
        if not re.fullmatch(r"[0-9]{1,18}", word):
            raise ProximityError(f"{what} needs a count, not {word!a:.40}")
        return int(word)

    def skip_section(self) -> None:
        match = _NEXT_SECTION.search(self._data, self.at)
        self.at = match.start() if match else len(self._data)

    def array(
        self, count: int, stored: str, dtype: type[np.float64 | np.int64], what: str
    ) -> NDArray[Any]:
        if stored not in _TYPES or (dtype is np.int64 and "f" in _TYPES[stored]):
            raise ProximityError(f"{what} cannot be of type {stored.lower()!a:.40}")
        too_short = ProximityError(f"the file is cut short: {what} needs {count} numbers")
        if self._binary:
            start = self._data.find(b"\n", self.at) + 1 or len(self._data)
            self.at = start + count * np.dtype(_TYPES[stored]).itemsize
            if self.at > len(self._data):
                raise too_short
            return np.frombuffer(self._data, _TYPES[stored], count, start).astype(dtype)
        words = self._data[self.at :].split(None, count)
        if len(words) < count:
            raise too_short
        self.at = len(self._data) - (len(words.pop()) if len(words) > count else 0)
        return numbers(words, dtype, what)


def _cells(cursor: _Cursor, what: str) -> tuple[Integers, Integers]:
    """How many corners each cell has, and all the corners."""
    count, total = cursor.count(what), cursor.count(what)
    if what == "POLYGONS":
        check_mesh_size(triangles=count - 1)  # The new layout counts one more.
    mismatch = ProximityError(f"the counts of {what} do not match its data")
    if cursor.takes("OFFSETS"):  # The layout of version 5.1.
        offsets = cursor.array(count, cursor.word(), np.int64, what)
        if cursor.takes("METADATA"):
            cursor.skip_section()
        if not cursor.takes("CONNECTIVITY"):
            raise mismatch
        indices = cursor.array(total, cursor.word(), np.int64, what)
        ends = (offsets[0], offsets[-1]) if count else (0, 0)
        if ends != (0, total) or (offsets[1:] < offsets[:-1]).any():
            raise mismatch
        return np.diff(offsets), indices
    packed = cursor.array(total, "INT", np.int64, what)
    if total == 4 * count and (packed[::4] == 3).all():
        return packed[::4], packed.reshape(-1, 4)[:, 1:].ravel()
    values, heads, at = packed.tolist(), [], 0
    while at < total and values[at] >= 0:
        heads.append(at)
        at += values[at] + 1
    if at != total or len(heads) != count:
        raise mismatch
    return packed[heads], np.delete(packed, heads)
