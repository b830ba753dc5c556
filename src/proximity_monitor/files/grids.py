"""Unstructured grids, mostly through meshio, with checks for what it would silently leave out."""

import codecs
import re
import tempfile
from collections.abc import Callable
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import meshio
import numpy as np

from proximity_monitor.errors import ProximityError, check_choice
from proximity_monitor.files.surface import Integers, numbers
from proximity_monitor.files.units import SPACES
from proximity_monitor.files.vtk import _HEADER, _cells, _Cursor
from proximity_monitor.results import Floats

_VTK_SOLIDS = {
    10: ("tetra", 4), 11: ("voxel", 8), 12: ("hexahedron", 8), 13: ("wedge", 6),
    14: ("pyramid", 5), 24: ("tetra", 10), 25: ("hexahedron", 20), 26: ("wedge", 15),
    27: ("pyramid", 13), 29: ("hexahedron", 27), 32: ("wedge", 18),
}  # fmt: skip
"""By VTK's number for a type of cell, its shape and how many vertices it has."""
_VTK_NOT_SOLID = (*range(10), 21, 22, 23, 28, 30, 34, 35, 36, 68, 69, 70)


class Grid(NamedTuple):
    """A file's cells, in its own units."""

    vertices: Floats
    blocks: list[tuple[str, Integers]]
    """meshio's name for a type of cell, and each such cell's vertices."""
    space: str | None = None
    """The patient space that 3D Slicer marked it with."""


def read_grid(data: bytes, extension: str) -> Grid:
    readers = {"msh": _read_msh, "vtk": _read_vtk, "vtu": _read_vtu}
    check_choice("tetrahedral mesh format", extension, readers)
    try:
        return readers[extension](data.removeprefix(codecs.BOM_UTF8))
    except ProximityError:
        raise
    except Exception as error:  # meshio raises anything at all on a damaged file.
        cause = f"{type(error).__name__}: {error!s:.200}"
        raise ProximityError(f"cannot read it as {extension.upper()} ({cause})") from error


def _through(reader: Callable[[Path], Any], data: bytes) -> Any:
    """A format's own reader needs a real file. `meshio.read` would end the process on an error."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "grid"
        path.write_bytes(data)
        return reader(path)


def _grid(mesh: Any) -> Grid:
    blocks = [(block.type, block.data) for block in mesh.cells]
    return Grid(np.array(mesh.points, np.float64), blocks)


def _read_vtk(data: bytes) -> Grid:
    """With our own reader of legacy VTK: meshio's refuses the field data that Slicer writes."""
    header = _HEADER.match(data)
    if header is None:
        raise ProximityError("it does not start with the header of a legacy VTK file")
    title, encoding, dataset = (group.decode("latin-1") for group in header.groups())
    if dataset.upper() != "UNSTRUCTURED_GRID":
        raise ProximityError(f"its dataset is {dataset}, not UNSTRUCTURED_GRID; try load_mesh")

    def section(name: str) -> _Cursor:
        found = re.compile(rf"\s{name}(?=[ \t]+\d)".encode(), re.I).search(data, header.end())
        if found is None:
            raise ProximityError(f"it has no {name} section; it may be cut short")
        return _Cursor(data, found.end(), binary=encoding.upper() == "BINARY")

    cursor = section("POINTS")
    vertices = cursor.array(3 * cursor.count("POINTS"), cursor.word(), np.float64, "POINTS")
    sizes, indices = _cells(section("CELLS"), "CELLS")
    cursor = section("CELL_TYPES")
    codes = cursor.array(cursor.count("CELL_TYPES"), "INT", np.int64, "CELL_TYPES")
    if len(codes) != len(sizes):
        raise ProximityError(f"it has {len(sizes)} CELLS but {len(codes)} CELL_TYPES")
    starts, blocks = np.cumsum(sizes) - sizes, []
    for code in np.setdiff1d(codes, _VTK_NOT_SOLID).tolist():
        kind, size = _VTK_SOLIDS.get(code, (f"{code}", 0))
        if size and (sizes[codes == code] != size).any():
            raise ProximityError(f"a cell of type {code} does not have {size} vertices")
        blocks.append((kind, indices[starts[codes == code, None] + np.arange(size)]))
    mark = re.search(r"SPACE=(RAS|LPS)", title)
    return Grid(vertices.reshape(-1, 3), blocks, mark[1] if mark else None)


def _read_vtu(data: bytes) -> Grid:
    markup, tag, appended = data.partition(b"<AppendedData")
    if b"vtkLZ4DataCompressor" in markup:
        raise ProximityError("LZ4 compression cannot be read; save it with zlib or with none")
    # Slicer's mark is an array of strings, which meshio can read only as one of bytes.
    markup = re.sub(rb"(</?)Array\b", rb"\1DataArray", markup.replace(b'"String"', b'"UInt8"'))
    mesh = _through(meshio.vtu.read, markup + tag + appended)
    declared = sum(map(int, re.findall(rb"NumberOfCells\s*=\s*[\"']\s*(\d+)", markup)))
    if declared != (found := sum(map(len, mesh.cells))):
        raise ProximityError(
            f"it declares {declared} cells, but {found} can be read: it is cut short, has cells "
            "of an unknown type, or is in several pieces"
        )
    mark = bytes(mesh.field_data.get("SPACE", b"")).rstrip(b"\0").decode("latin-1")
    return _grid(mesh)._replace(space=mark if mark in SPACES else None)


def _read_msh(data: bytes) -> Grid:
    data = data.lstrip()
    if data.startswith(b"$NOD"):
        return _read_gmsh_1(data)
    if b"$MeshFormat" not in data:
        raise ProximityError("it does not start with the header of a Gmsh file")
    if b"$EndElements" not in data:
        raise ProximityError("the file is cut short: it has no $EndElements")
    # meshio takes version "4" for 4.1, and refuses files in which only some parts are named.
    data = re.sub(rb"(\$MeshFormat\s+4) ", rb"\1.0 ", data, count=1)
    data = re.sub(rb"(?s)\$(Entities|PhysicalNames)\s.*?\$End\1\r?\n", b"", data)
    return _grid(_through(meshio.gmsh.read, data))


def _read_gmsh_1(data: bytes) -> Grid:
    """The format of many SOFA scenes, which meshio lacks."""
    nodes = _section(data, "NOD")
    if any(len(node) != 4 for node in nodes):
        raise ProximityError("each line of $NOD must hold a number and three coordinates")
    row_of = {int(node[0]): row for row, node in enumerate(nodes)}
    if len(row_of) < len(nodes):
        raise ProximityError("two nodes have the same number")
    blocks = []
    # An element is its number, its type, two regions, a count, and that many nodes.
    for code, elements in groupby(_section(data, "ELM"), lambda element: int(element[1])):
        cells = []
        for element in elements:
            listed = [row_of.get(int(word), -1) for word in element[5:]]
            if len(listed) != int(element[4]) or -1 in listed:
                raise ProximityError(f"element {int(element[0])} lacks a node, or has a wrong one")
            cells.append(listed)
        blocks.append((meshio.gmsh.gmsh_to_meshio_type.get(code, str(code)), np.array(cells)))
    return Grid(numbers([node[1:] for node in nodes], np.float64, "nodes"), blocks)


def _section(data: bytes, name: str) -> list[list[bytes]]:
    """The words of each line of a Gmsh 1 section, after its count."""
    found = re.search(rf"(?s)\${name}\s+(\d+)(.*?)\$END{name}".encode(), data)
    if found is None:
        raise ProximityError(f"it has no whole ${name} section; it may be cut short")
    lines = [words for line in found[2].splitlines() if (words := line.split())]
    if len(lines) != int(found[1]):
        raise ProximityError(f"${name} declares {int(found[1])} lines, but has {len(lines)}")
    return lines
