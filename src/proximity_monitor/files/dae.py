"""COLLADA, through pycollada, which holds coordinates as float32."""

import io
import math
import re
from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element, tostring

import collada
import numpy as np

from proximity_monitor.errors import ProximityError
from proximity_monitor.files.markup import parse_xml
from proximity_monitor.files.polygons import triangulate
from proximity_monitor.files.surface import Surface, join_placed
from proximity_monitor.files.text import decode
from proximity_monitor.results import Floats

_KEPT = ("library_geometries", "library_nodes", "library_visual_scenes", "scene")
_COSMETIC = ("bind_material", "instance_camera", "instance_light", "extra", "asset")
_UNSUPPORTED = {
    "instance_controller": "skinned or morphed geometry",
    "ph": "polygons with holes",
    "skew": "skew transforms",
    "spline": "splines",
    "convex_mesh": "convex hulls of other meshes",
    "brep": "boundary representations",
}
_MAX_NODES = 100_000
"""Nodes that instance each other can make a small file stand for billions of parts."""


def read_dae(data: bytes) -> Surface:
    """Every instance in the scene, in place. As in RViz, the up axis is not applied."""
    root = parse_xml(decode(data), "COLLADA")
    unit = _unit(root)
    _keep_only_geometry(root)
    _guard_numbers(root)
    document = collada.Collada(io.BytesIO(tostring(root)))
    if document.scene is None and len(document.scenes) != 1:
        raise ProximityError("it names no scene, so nothing places its geometry")
    scene = document.scenes[0] if document.scene is None else document.scene
    parts: list[tuple[Surface, Floats]] = []
    read: dict[int, list[Surface]] = {}
    pending = [(node, np.eye(4)) for node in reversed(scene.nodes)]
    for _ in range(_MAX_NODES):
        if not pending:
            return join_placed(parts)._replace(unit=unit)
        node, matrix = pending.pop()
        if isinstance(node, collada.scene.GeometryNode):
            if id(node.geometry) not in read:
                read[id(node.geometry)] = list(_surfaces(node.geometry))
            parts += [(part, matrix) for part in read[id(node.geometry)]]
        elif isinstance(node, collada.scene.NodeNode):
            pending.append((node.node, matrix))
        elif isinstance(node, collada.scene.Node):
            pending += [(child, matrix @ node.matrix) for child in reversed(node.children)]
    raise ProximityError(f"its scene has more than {_MAX_NODES} nodes")


def _unit(root: Element) -> float:
    units = [_metres(element) for element in root.findall("asset/unit")] or [1.0]
    if any(_metres(element) != units[0] for element in root.iter("unit")):
        raise ProximityError("its parts declare different units")
    return units[0]


def _metres(unit: Element) -> float:
    text = unit.get("meter", "1")
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise ProximityError(f"its unit must be a positive number of metres, not {text!r}")


def _keep_only_geometry(root: Element) -> None:
    """So that pycollada can be strict: told to pass over a bad texture, it drops bad parts too."""
    root[:] = [child for child in root if child.tag in _KEPT]
    for element in root.iter():
        element[:] = [child for child in element if child.tag not in _COSMETIC]
        element.attrib = {key: value for key, value in element.attrib.items() if ":" not in key}
        if element.tag in _UNSUPPORTED:
            raise ProximityError(f"{_UNSUPPORTED[element.tag]} (<{element.tag}>) cannot be read")


def _guard_numbers(root: Element) -> None:
    """pycollada turns NaN into 0, and may stop at the first list of indices or within it."""
    for element in root.iter():
        lists = element.findall("p")
        if any(re.search(r"[^0-9\s]", item.text or "") for item in lists):
            raise ProximityError(f"the indices of a <{element.tag}> must be whole numbers")
        if element.tag in ("triangles", "polylist") and len(lists) > 1:
            lists[0].text = " ".join(item.text or "" for item in lists)
            element[:] = [child for child in element if child.tag != "p"] + lists[:1]
    positions = {i.get("source") for i in root.iter("input") if i.get("semantic") == "POSITION"}
    for source in root.iter("source"):
        values = source.findtext("float_array") or ""
        if f"#{source.get('id')}" in positions and re.search("[nN]", values):
            raise ProximityError(f"{source.get('id')!r} is not finite (NaN or infinity)")


def _surfaces(geometry: Any) -> Iterator[Surface]:
    """One surface for each array of vertices, which the primitives of a geometry share."""
    groups: dict[str, list[Surface]] = {}
    for primitive in geometry.primitives:
        if isinstance(primitive, collada.lineset.LineSet) or primitive.vertex is None:
            continue
        vertices = np.array(primitive.vertex, dtype=np.float64)
        indices = np.array(primitive.vertex_index, dtype=np.int64).ravel()
        sizes = np.array(getattr(primitive, "vcounts", np.full(len(indices) // 3, 3)), np.int64)
        if sizes.sum() != len(indices) or (sizes < 0).any():
            raise ProximityError(f"the counts of geometry {geometry.id!r} do not match its data")
        part = Surface(vertices, triangulate(vertices, sizes, indices))
        groups.setdefault(primitive.sources["VERTEX"][0][2], []).append(part)
    for group in groups.values():
        triangles = np.concatenate([part.triangles for part in group])
        yield Surface(group[0].vertices, triangles)
