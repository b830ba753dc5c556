"""Lists new meshes for the search as they are, many in one call, without analysing them."""

import itertools
from typing import NamedTuple, cast

import numpy as np

from proximity_monitor.compute.threads import run_parts
from proximity_monitor.distance.batch import Shapes, put_sketches
from proximity_monitor.distance.direct import direct
from proximity_monitor.geometry.body_geometry import Geometry
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.results import Kind

CAPPED = {None: 1, Kind.SOLID: 1, Kind.SHEET: 0}
"""The kinds that a sketch can stand for, and whether analysis would cap their holes."""

_BUNDLE_BYTES = 1 << 17
"""Of meshes that share their arrays. A sketch that outlives the others keeps this much alive."""
_FEW_BUNDLES = 16
"""Up to this many are sketched sooner than threads could help."""
_put_sketches = direct(put_sketches)


class _Bundle(NamedTuple):
    listed: list[int]
    """The rows that `put_sketches` takes, flat."""
    vertices: list[bytes]
    triangles: list[bytes]


def _bundles(geometries: dict[int, Geometry]) -> list[_Bundle]:
    bundles, room = [], 0
    for slot, geometry in geometries.items():
        mesh = cast(Mesh, geometry.unanalysed)
        points, faces = mesh._vertex_bytes, mesh._triangle_bytes
        size = len(points) + len(faces)
        if size > room:
            listed, vertices, triangles = bundle = _Bundle([], [], [])
            bundles.append(bundle)
            room = _BUNDLE_BYTES
        room -= size
        listed += slot, mesh._vertex_count, mesh._triangle_count, CAPPED[geometry.given_kind]
        vertices.append(points)
        triangles.append(faces)
    return bundles


def list_sketches(shapes: Shapes, geometries: dict[int, Geometry], grows: bool) -> list[int]:
    """Put each in its slot, and return the slots of those that need analysis instead.

    Threads may fill different slots at once, but not if the list `grows`.
    """
    bundles = _bundles(geometries)

    def sketch_bundle(number: int) -> list[int]:
        listed, vertices, triangles = bundles[number]
        refused: list[int] = _put_sketches(
            shapes,
            np.array(listed, np.int64).reshape(-1, 4),
            np.frombuffer(bytearray().join(vertices), np.float64).reshape(-1, 3),
            np.frombuffer(bytearray().join(triangles), np.uint32).reshape(-1, 3),
        ).tolist()
        return refused

    large = len(bundles) > _FEW_BUNDLES and not grows
    return list(itertools.chain.from_iterable(run_parts(sketch_bundle, len(bundles), large)))
