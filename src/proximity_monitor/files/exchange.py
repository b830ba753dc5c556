"""Text PLY and GLB, through trimesh, with checks for what it would silently leave out."""

import io
import json
import re
from typing import Any

import numpy as np
import trimesh
from trimesh.exchange.ply import load_ply

from proximity_monitor.errors import ProximityError
from proximity_monitor.files.binary_ply import read_binary_ply
from proximity_monitor.files.polygons import triangulate
from proximity_monitor.files.surface import Surface, join_placed
from proximity_monitor.files.units import marked_space
from proximity_monitor.limits import MAX_VERTICES, check_limit, check_mesh_size

_HARMLESS_EXTENSIONS = ("KHR_materials", "KHR_texture", "EXT_texture", "KHR_lights")
_TRIANGLE_FAN = 6


def read_ply(data: bytes) -> Surface:
    """The faces as stored, so that concave ones are cut correctly."""
    header, _, body = data.partition(b"end_header")
    space = marked_space(header.decode("latin-1"))
    stated = dict(re.findall(rb"element[ \t]+(\S+)[ \t]+(\d{1,18})", header))
    check_mesh_size(int(stated.get(b"vertex", 0)), int(stated.get(b"face", 0)))
    if b"format binary" in header:
        return read_binary_ply(header, body)._replace(space=space)
    loaded = load_ply(io.BytesIO(data), fix_texture=False, skip_materials=True)
    elements = loaded["metadata"]["_ply_raw"]
    if not all(elements.get(name, {}).get("length") for name in ("vertex", "face")):
        raise ProximityError("the mesh is empty: it has no faces")
    vertices = np.array(loaded["vertices"], dtype=np.float64)
    table = elements["face"]["data"]
    faces = table["vertex_indices" if "vertex_indices" in table else "vertex_index"]
    if faces.dtype == object:
        sizes, indices = np.array([len(face) for face in faces]), np.concatenate(faces)
    else:
        faces = np.atleast_2d(faces)
        sizes, indices = np.full(len(faces), faces.shape[1]), faces.ravel()
    declared = elements["vertex"]["length"], elements["face"]["length"]
    if (len(vertices), len(sizes)) != declared or (sizes < 3).any():
        raise ProximityError("the file is cut short, or its counts do not match its data")
    rows = sum(element["length"] for element in elements.values())
    if len(body.strip().splitlines()) != rows:
        raise ProximityError(f"its header declares {rows} lines, which its data does not match")
    triangles = triangulate(vertices, sizes, indices.astype(np.int64))
    return Surface(vertices, triangles, space=space)


def read_glb(data: bytes) -> Surface:
    """Every part of the scene, in place. glTF is in metres; its axes are used as stored."""
    if data[:4] != b"glTF":
        raise ProximityError("it does not start with the header of a GLB file")
    _check_gltf(json.loads(data[20 : 20 + int.from_bytes(data[12:16], "little")]))
    scene: Any = trimesh.load(io.BytesIO(data), "glb", process=False, skip_materials=True)
    parts = []
    for node in sorted(scene.graph.nodes_geometry, key=lambda node: scene.graph[node][1]):
        matrix, name = scene.graph[node]
        if isinstance(part := scene.geometry[name], trimesh.Trimesh):
            parts.append((Surface(np.asarray(part.vertices), np.asarray(part.faces)), matrix))
    return join_placed(parts)._replace(unit=1.0)


def _check_gltf(header: dict[str, Any]) -> None:
    primitives = [p for mesh in header.get("meshes", ()) for p in mesh["primitives"]]
    # trimesh makes room for an array that has no data, however long it is said to be.
    empty = [item["count"] for item in header.get("accessors", ()) if "bufferView" not in item]
    check_limit(sum(map(abs, empty)), MAX_VERTICES, "values")
    shaping = [p["attributes"].get("POSITION") for p in primitives]
    shaping += [p.get("indices") for p in primitives]
    posed = [*header.get("meshes", ()), *header.get("nodes", ())]
    extensions = {*header.get("extensionsRequired", ())}
    extensions |= {"EXT_mesh_gpu_instancing"} & {*header.get("extensionsUsed", ())}
    features = {
        "triangle fans": any(p.get("mode") == _TRIANGLE_FAN for p in primitives),
        "sparse arrays": any("sparse" in header["accessors"][i] for i in shaping if i is not None),
        "skins": bool(header.get("skins")),
        "morph targets": any(any(item.get("weights", ())) for item in posed),
        **{name: not name.startswith(_HARMLESS_EXTENSIONS) for name in sorted(extensions)},
    }
    if used := [name for name, present in features.items() if present]:
        raise ProximityError(f"it uses {', '.join(used)}; save it as plain triangles")
