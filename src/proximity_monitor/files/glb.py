"""GLB, through trimesh."""

import io
import json
import struct
from typing import Any

import numpy as np
import trimesh

from proximity_monitor.errors import ProximityError
from proximity_monitor.files.surface import Surface, join_placed
from proximity_monitor.limits import MAX_VERTICES, check_limit

_HARMLESS_EXTENSIONS = ("KHR_materials", "KHR_texture", "EXT_texture", "KHR_lights")
_TRIANGLE_FAN = 6


def read_glb(data: bytes) -> Surface:
    """Every part of the scene, in place. glTF is in metres; its axes are used as stored."""
    if data[:4] != b"glTF":
        raise ProximityError("it does not start with the header of a GLB file")
    end = 20 + int.from_bytes(data[12:16], "little")
    _check_gltf(header := json.loads(data[20:end]))
    for node in header.get("nodes", ()):
        node.pop("camera", None)  # trimesh would pass over the node, with its mesh and children.
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 4)
    lengths = struct.pack("<II", 20 + len(text) + len(data) - end, len(text))
    file = io.BytesIO(data[:8] + lengths + data[16:20] + text + data[end:])
    scene: Any = trimesh.load(file, "glb", process=False, skip_materials=True)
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
        "arrays with no data": any(
            "bufferView" not in header["accessors"][i] for i in shaping if i is not None
        ),
        "skins": bool(header.get("skins")),
        "morph targets": any(any(item.get("weights", ())) for item in posed),
        **{name: not name.startswith(_HARMLESS_EXTENSIONS) for name in sorted(extensions)},
    }
    if "scene" not in header and len(header.get("scenes", ())) > 1:
        raise ProximityError("it has several scenes, and names none as the one to show")
    if used := [name for name, present in features.items() if present]:
        raise ProximityError(f"it uses {', '.join(used)}; save it as plain triangles")
