"""Wavefront OBJ and OFF. General readers renumber the vertices and fan concave faces."""

import re

import numpy as np

from proximity_monitor.errors import ProximityError
from proximity_monitor.files.polygons import triangulate
from proximity_monitor.files.surface import Surface, numbers
from proximity_monitor.files.text import decode
from proximity_monitor.files.units import marked_space
from proximity_monitor.limits import check_mesh_size


def read_obj(data: bytes) -> Surface:
    """Every face of every object and group."""
    check_mesh_size(data.count(b"\nv "), data.count(b"\nf "))
    text = decode(data).removesuffix("\0")
    if "\0" in text:
        raise ProximityError("it holds null bytes, so it is not text or was not written in full")
    points: list[list[str]] = []
    corners: list[str] = []
    sizes, points_before, comments = [], [], []
    for line in re.sub(r"\\\r?\n(?=[ \t]*[-+.\d])", " ", text).splitlines():
        content, _, comment = line.partition("#")
        keyword, *words = content.split() or [""]
        if keyword in ("v", "f", "fo") and len(words) < 3:
            raise ProximityError(f"a line has fewer than 3 numbers: {line!r:.80}")
        if keyword == "v":
            points.append(words[:3])
        elif keyword in ("f", "fo"):
            corners += [word.partition("/")[0] for word in words]
            sizes.append(len(words))
            points_before.append(len(points))
        elif keyword == "surf":
            raise ProximityError("free-form surfaces are not supported; save them as polygons")
        elif comment:
            comments.append(comment)
    vertices = numbers(points, np.float64, "vertices").reshape(-1, 3)
    given = numbers(corners, np.int64, "faces")
    counts = np.array(sizes, dtype=np.int64)
    # Indices count from 1, or back from the last vertex so far.
    indices = np.where(
        given < 0, given + np.repeat(np.array(points_before, int), counts), given - 1
    )
    space = marked_space("\n".join(comments))
    return Surface(vertices, triangulate(vertices, counts, indices), space=space)


def read_off(data: bytes) -> Surface:
    """Text OFF. Colours and normals after the numbers that matter are ignored."""
    text = re.sub(r"#[^\r\n]*", "", decode(data))
    header = re.match(r"\s*(?:ST)?C?N?OFF\s*(\d{1,12})\s+(\d{1,12})[^\r\n]*", text)
    if header is None:
        raise ProximityError("it does not start with OFF and its counts of vertices and faces")
    vertex_count, face_count = map(int, header.groups())
    check_mesh_size(vertex_count, face_count)
    rows = [words for line in text[header.end() :].splitlines() if (words := line.split())]
    if len(rows) != vertex_count + face_count:
        raise ProximityError(
            f"it declares {vertex_count} vertices and {face_count} faces, but has {len(rows)} lines"
        )
    points, faces = rows[:vertex_count], rows[vertex_count:]
    sizes = numbers([face[0] for face in faces], np.int64, "faces")
    lengths = np.array([len(face) for face in faces])
    if any(len(point) < 3 for point in points) or ((sizes < 0) | (sizes >= lengths)).any():
        raise ProximityError("a vertex or a face has too few numbers")
    vertices = numbers([point[:3] for point in points], np.float64, "vertices").reshape(-1, 3)
    corners = [word for face, n in zip(faces, sizes, strict=True) for word in face[1 : n + 1]]
    return Surface(vertices, triangulate(vertices, sizes, numbers(corners, np.int64, "faces")))
