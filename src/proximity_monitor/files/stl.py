"""STL, binary or text."""

import re
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np

from proximity_monitor.errors import ProximityError
from proximity_monitor.files.surface import Surface, numbers
from proximity_monitor.files.text import decode
from proximity_monitor.files.units import marked_space
from proximity_monitor.limits import check_mesh_size
from proximity_monitor.results import Floats

_HEADER = 84
_VERTEX = re.compile(r"\svertex[ \t]+((?:[-+.\d]|nan|inf)\S*)[ \t]+(\S+)[ \t]+(\S+)")
_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attributes", "<u2")])


def check_stl_size(file: Path) -> None:
    """Refuse a binary file of too many triangles by its header alone."""
    with suppress(OSError):  # Reading it will say what is wrong.
        if file.is_file():
            with file.open("rb") as opened:
                check_mesh_size(
                    triangles=_binary_count(opened.read(_HEADER), file.stat().st_size) or 0
                )


def _binary_count(start: bytes, length: int) -> int | None:
    """None unless it is binary. The length decides, since many binary files start with "solid"."""
    count = int.from_bytes(start[_HEADER - 4 : _HEADER], "little")
    return count if 0 <= length - _HEADER - count * _FACET.itemsize < _FACET.itemsize else None


def read_stl(data: bytes) -> Surface:
    """STL has no indices, so corners at exactly the same place become one vertex."""
    count = _binary_count(data, len(data))
    if count is None:  # Some writers fill the last block with zeros.
        end = _HEADER + int.from_bytes(data[_HEADER - 4 : _HEADER], "little") * _FACET.itemsize
        count = None if end > len(data) or data[end:].strip(b"\0") else _binary_count(data, end)
    if count is not None:
        check_mesh_size(triangles=count)
        facets = np.frombuffer(data, _FACET, count, _HEADER)
        corners, comment = facets["corners"].astype(np.float64), decode(data[: _HEADER - 4])
    else:
        text = decode(data).rstrip("\0").strip()
        if text[:5].lower() != "solid" or "\0" in text:
            raise ProximityError(
                "it is not text STL, and as binary STL it is cut short or its count is wrong"
            )
        corners, comment = _text_corners(text.lower()), text[:200]
    points = corners.reshape(-1, 3) + 0.0  # Turns -0.0 into 0.0, so that equal means same bytes.
    keys = points.view("V24").ravel()
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    order = np.argsort(first)
    triangles = np.argsort(order)[inverse].reshape(-1, 3)
    return Surface(points[first[order]], triangles, space=marked_space(comment))


def _text_corners(text: str) -> Floats:
    if text.rfind("endsolid") < text.rfind("endfacet"):
        raise ProximityError("the file is cut short: it has no endsolid")
    facets = text.count("endfacet")
    check_mesh_size(triangles=facets)
    # In batches, since as words the numbers take many times the room.
    found, batches = map(re.Match.groups, _VERTEX.finditer(text)), [np.empty((0, 3))]
    while words := list(islice(found, 100_000)):
        batches.append(numbers(words, np.float64, "vertices"))
    corners = np.concatenate(batches)
    if len(corners) != 3 * facets:
        raise ProximityError(f"{facets} facets need {3 * facets} vertices, not {len(corners)}")
    return corners
