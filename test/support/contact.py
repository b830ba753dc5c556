"""Tools and tissue for tests of forces. Sizes are in millimetres."""

from functools import cache

import numpy as np
import trimesh
from support.shapes import MM, box, cube, joined, pose, rod

import proximity_monitor as pm

_TOOLS = {
    "cube": lambda: cube(10),
    "needle": lambda: rod(0.5, 30),
    "plate": lambda: box((40, 40, 20)),
    "overlapping": lambda: joined(box(6), box(6, (2, 1, 0))),
    # A pin 2 longer than the wide pad beside it, on a bridge 3 above the pad's face.
    "fork": lambda: joined(
        box((1, 1, 6), (-8, 0, 3)), box((8, 8, 4), (5, 0, 4)), box((20, 8, 2), (0, 0, 6))
    ),
    # A C that is open toward +x, with a gap from z = -4 to 0.
    "clamp": lambda: joined(
        box((20, 4, 2), (0, 0, 1)), box((20, 4, 2), (0, 0, -5)), box((2, 4, 8), (-9.5, 0, -2))
    ),
}


@cache
def field_of(tool, device="cpu"):
    return pm.DistanceField(_TOOLS[tool](), 0.25 * MM, device)


@cache
def floor(splits=0):
    """A solid whose top is z = 0."""
    return box(200, (3, 7, -100), splits=splits)


def refined(mesh):
    """The same surface, in four times the triangles."""
    return pm.Mesh(*trimesh.remesh.subdivide(mesh.vertices, mesh.triangles.astype(int)))


def pressed(field, tissue, heights, turn=(0, 0, 0), aside=(0.1, 0.2)):
    """(n, 3): the force at 1 N/mm with the tool's origin at each height. All must be reliable."""
    felt = [field.wrench(tissue, pm.PenaltyLaw(1000), pose((*aside, z), turn)) for z in heights]
    assert all(each.reliable for each in felt)
    return np.array([each.force for each in felt])
