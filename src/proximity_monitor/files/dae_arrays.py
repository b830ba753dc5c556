"""Cuts a COLLADA mesh down to positions and faces, in the one layout that pycollada reads rightly.

It ignores an array's offset and stride, turns NaN into 0, may stop at the first list of indices,
and refuses a mesh for faults in its normals or texture coordinates.
"""

from xml.etree.ElementTree import Element, SubElement

import numpy as np

from proximity_monitor.errors import ProximityError
from proximity_monitor.files.surface import numbers


def keep_only_positions(mesh: Element) -> None:
    """Change a <mesh> in place."""
    used = {i.get("source") for i in mesh.iter("input") if i.get("semantic") == "POSITION"}
    kept = []
    for child in mesh:
        if child.tag == "source":
            if f"#{child.get('id')}" not in used:
                continue
            _pack_positions(child)
        elif child.tag == "vertices":
            child[:] = [each for each in child if each.get("semantic") == "POSITION"]
        elif child.tag in ("lines", "linestrips") or not _pack_corners(child):
            continue
        kept.append(child)
    mesh[:] = kept


def _pack_positions(source: Element) -> None:
    name, array = source.get("id"), source.find("float_array")
    accessor = source.find("technique_common/accessor")
    if array is None or accessor is None:
        raise ProximityError(f"{name!r} has no array of positions")
    values = numbers((array.text or "").split(), np.float64, "vertices")
    params = accessor.findall("param")
    # A parameter with no name is a gap.
    columns = [at for at, each in enumerate(params) if each.get("name")][:3]
    stride, offset = int(accessor.get("stride", len(params))), int(accessor.get("offset", 0))
    if len(columns) < 3 or stride < len(params) or offset < 0:
        raise ProximityError(f"{name!r} does not hold three coordinates for each vertex")
    points = values[np.arange(offset, len(values) - columns[-1], stride)[:, None] + columns]
    if not np.isfinite(points).all():
        raise ProximityError(f"{name!r} is not finite (NaN or infinity)")
    if points.size != values.size:
        array.text = " ".join(map(str, points.ravel().tolist()))
    accessor.clear()
    for axis in "XYZ":
        SubElement(accessor, "param", name=axis, type="float")


def _pack_corners(faces: Element) -> bool:
    """Whether it has any."""
    inputs, lists = faces.findall("input"), faces.findall("p")
    rows = [numbers((each.text or "").split(), np.int64, "indices") for each in lists]
    stride = 1 + max((int(each.get("offset", 0)) for each in inputs), default=0)
    total, found = sum(map(len, rows)), len(rows)
    if total and faces.tag in ("triangles", "polylist"):
        sizes = faces.findtext("vcount")
        found = total // (3 * stride) if sizes is None else len(sizes.split())
        rows = [np.concatenate(rows)]
    if found < int(faces.get("count", 0)) or any(len(row) % stride for row in rows):
        raise ProximityError(f"the counts of a <{faces.tag}> do not match its data")
    if not total:
        return False
    vertex = [each for each in inputs if each.get("semantic") == "VERTEX"]
    if len(vertex) != 1 or (offset := int(vertex[0].get("offset", 0))) < 0:
        raise ProximityError(f"a <{faces.tag}> needs one VERTEX input")
    vertex[0].set("offset", "0")
    faces[:] = vertex + faces.findall("vcount")
    for row in rows:
        if ((corners := row[offset::stride]) >> 31).any():
            raise ProximityError(f"a <{faces.tag}> has an index out of range")
        SubElement(faces, "p").text = " ".join(map(str, corners.tolist()))
    return True
