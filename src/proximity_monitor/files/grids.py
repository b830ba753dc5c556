"""Unstructured grids by their format, and Gmsh's files, mostly through meshio."""

import codecs
import re
import tempfile
from itertools import groupby
from pathlib import Path

import meshio
import numpy as np

from proximity_monitor.errors import ProximityError, check_choice
from proximity_monitor.files.cells import Grid, boundary_of
from proximity_monitor.files.surface import Surface, numbers, reading
from proximity_monitor.files.vtk import read_vtk_grid
from proximity_monitor.files.vtk_xml import read_vtu_grid
from proximity_monitor.limits import MAX_VERTICES, check_limit


def read_grid(data: bytes, extension: str) -> Grid:
    readers = {"msh": _read_msh, "vtk": read_vtk_grid, "vtu": read_vtu_grid}
    check_choice("tetrahedral mesh format", extension, readers)
    with reading(extension):
        return readers[extension](data)


def read_msh(data: bytes) -> Surface:
    return boundary_of(_read_msh(data))


def read_vtu(data: bytes) -> Surface:
    return boundary_of(read_vtu_grid(data))


def _read_msh(data: bytes) -> Grid:
    data = data.removeprefix(codecs.BOM_UTF8).lstrip()
    if data.startswith(b"$NOD"):
        return _read_gmsh_1(data)
    if b"$MeshFormat" not in data:
        raise ProximityError("it does not start with the header of a Gmsh file")
    if b"$EndElements" not in data:
        raise ProximityError("the file is cut short: it has no $EndElements")
    # meshio takes version "4" for 4.1, and refuses files in which only some parts are named.
    data = re.sub(rb"(\$MeshFormat\s+4) ", rb"\1.0 ", data, count=1)
    data = re.sub(rb"(?s)\$(Entities|PhysicalNames)\s.*?\$End\1\r?\n", b"", data)
    if re.search(rb"\$MeshFormat\s+\S+\s+0\s", data):
        # meshio makes room for every count, and for every number up to the highest node's.
        for section in re.findall(rb"(?s)\$(?:Nodes|Elements)\s[^$]*", data):
            large = re.findall(rb"\s(\d{8,18})(?=\s)", section)
            check_limit(max(map(int, large), default=0), MAX_VERTICES, "nodes or elements")
    # The format's own reader needs a real file. `meshio.read` would end the process on an error.
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "grid"
        path.write_bytes(data)
        mesh = meshio.gmsh.read(path)
    return Grid(np.array(mesh.points, np.float64), [(b.type, b.data) for b in mesh.cells])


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
