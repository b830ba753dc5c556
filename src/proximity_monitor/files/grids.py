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
from proximity_monitor.results import Floats

_MARK = re.compile(rb"SPACE=(RAS|LPS)")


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


def _grid(mesh: Any, declared: int | None, marked: bytes) -> Grid:
    found = sum(len(block) for block in mesh.cells)
    if declared not in (None, found):
        raise ProximityError(
            f"it declares {declared} cells, but {found} can be read: it is cut short, has cells "
            "of an unknown type, or is in several pieces"
        )
    mark, blocks = _MARK.search(marked), [(block.type, block.data) for block in mesh.cells]
    return Grid(np.array(mesh.points, np.float64), blocks, mark[1].decode() if mark else None)


def _read_vtk(data: bytes) -> Grid:
    header = re.match(rb"# vtk DataFile Version[^\n]*\n([^\n]*)\n\s*\w+\s+DATASET\s+(\w+)", data)
    if header is None:
        raise ProximityError("it does not start with the header of a legacy VTK file")
    if header[2].upper() != b"UNSTRUCTURED_GRID":
        raise ProximityError(
            f"its dataset is {header[2].decode()}, not UNSTRUCTURED_GRID; try load_mesh"
        )
    types = re.compile(rb"CELL_TYPES[ \t]+(\d+)", re.I).search(data, header.end())
    if types is None:
        raise ProximityError("it has no CELL_TYPES section; it may be cut short")
    # We need no attributes, and meshio refuses some that VTK writes.
    attributes = re.compile(rb"\n(?:POINT|CELL)_DATA[ \t]+\d", re.I).search(data, types.end())
    mesh = _through(meshio.vtk.read, data[: attributes.start() + 1] if attributes else data)
    return _grid(mesh, int(types[1]), header[1])


def _read_vtu(data: bytes) -> Grid:
    markup, tag, appended = data.partition(b"<AppendedData")
    # Slicer's mark is an array of strings, which meshio can read only as bytes.
    markup = markup.replace(b'type="String"', b'type="UInt8"')
    mesh = _through(meshio.vtu.read, markup + tag + appended)
    declared = sum(map(int, re.findall(rb"NumberOfCells\s*=\s*[\"']\s*(\d+)", markup)))
    return _grid(mesh, declared, b"SPACE=" + bytes(mesh.field_data.get("SPACE", b"")))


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
    return _grid(_through(meshio.gmsh.read, data), None, b"")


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
