"""COLLADA, through pycollada, which holds coordinates as float32."""

import io
import math
from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element, tostring

import collada
import numpy as np

from proximity_monitor.errors import ProximityError
from proximity_monitor.files.dae_arrays import keep_only_positions
from proximity_monitor.files.markup import parse_xml
from proximity_monitor.files.polygons import triangulate
from proximity_monitor.files.surface import Surface, join_placed, numbers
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
    for mesh in root.iter("mesh"):
        keep_only_positions(mesh)
    _mend_transforms(root)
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


def _mend_transforms(root: Element) -> None:
    """pycollada takes every axis to be of unit length, and misplaces a <lookat>."""
    for element in root.iter():
        if element.tag not in ("rotate", "lookat"):
            continue
        values = numbers((element.text or "").split(), np.float64, f"<{element.tag}>")
        if element.tag == "rotate":
            length = np.linalg.norm(values[:3])
            values = np.append(values[:3] / length, values[3:]) if length else np.eye(4)[0]
        else:
            eye, target, up = values.reshape(3, 3)
            side = np.cross(up, back := eye - target)
            axes = np.column_stack((side, np.cross(back, side), back))
            element.tag, values = "matrix", np.eye(4)
            values[:3, :3], values[:3, 3] = axes / np.linalg.norm(axes, axis=0), eye
        element.text = " ".join(map(str, values.ravel().tolist()))


def _surfaces(geometry: Any) -> Iterator[Surface]:
    """One surface for each array of vertices, which the primitives of a geometry share."""
    groups: dict[str, list[Surface]] = {}
    for primitive in geometry.primitives:
        if primitive.vertex is None:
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
