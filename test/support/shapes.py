"""Meshes and poses for tests. Sizes are in millimetres, and results in metres."""

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from proximity_monitor.geometry.mesh import Mesh

MM = 1e-3


def _placed(shape, at, kind):
    return Mesh((shape.vertices + np.asarray(at, float)) * MM, shape.faces, kind)


def box(sides, at=(0, 0, 0), kind=None, splits=0):
    shape = trimesh.creation.box(np.broadcast_to(sides, 3).astype(float))
    for _ in range(splits):
        shape = shape.subdivide()
    return _placed(shape, at, kind)


def cube(side, x=0.0, kind=None):
    return box(side, (x, 0, 0), kind)


def ball(radius, at=(0, 0, 0), kind=None, splits=2):
    return _placed(trimesh.creation.icosphere(splits, radius), at, kind)


def rod(radius, length, at=(0, 0, 0), sides=16):
    """Along z, about its middle."""
    return _placed(trimesh.creation.cylinder(radius, length, sides), at, None)


def tube(inner, outer, length, sides=48):
    return _placed(trimesh.creation.annulus(inner, outer, length, sides), (0, 0, 0), None)


def sheet(side, at=(0, 0, 0), kind=None, cells=1):
    """A square in the xy plane whose counter-clockwise side faces +z."""
    ticks = np.linspace(-side / 2, side / 2, cells + 1)
    vertices = np.stack(np.meshgrid(ticks, ticks, [0.0], indexing="ij"), -1).reshape(-1, 3)
    low = np.arange(len(vertices)).reshape(cells + 1, -1)[:-1, :-1].ravel()
    high = low + cells + 1
    triangles = np.concatenate([np.c_[low, high, high + 1], np.c_[low, high + 1, low + 1]])
    return Mesh((vertices + at) * MM, triangles, kind)


def lump(rng, radius=10.0, at=(0, 0, 0), splits=2):
    """A closed, dented surface that never crosses itself."""
    shape = trimesh.creation.icosphere(splits)
    waves = np.sin(shape.vertices @ rng.normal(size=(3, 4)) * 2.5 + rng.uniform(0, 6, 4))
    shape.vertices *= radius * (1 + 0.12 * waves.sum(axis=1, keepdims=True))
    return _placed(shape, at, None)


def soup(corners, kind="sheet"):
    """Separate triangles, from corners in metres."""
    vertices = np.asarray(corners, float).reshape(-1, 3)
    return Mesh(vertices, np.arange(len(vertices)).reshape(-1, 3), kind)


def joined(*meshes, kind=None):
    starts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes)])
    return Mesh(
        np.vstack([mesh.vertices for mesh in meshes]),
        np.vstack([mesh.triangles + start for mesh, start in zip(meshes, starts, strict=False)]),
        kind,
    )


def inverted(mesh):
    return Mesh(mesh.vertices, mesh.triangles[:, ::-1], mesh.given_kind)


def pose(at=(0, 0, 0), turn=(0, 0, 0)):
    """`turn` is a rotation vector."""
    result = np.eye(4)
    result[:3, :3] = Rotation.from_rotvec(turn).as_matrix()
    result[:3, 3] = np.multiply(at, MM)
    return result


def random_pose(rng, spread):
    return pose(rng.uniform(-spread, spread, 3), Rotation.random(random_state=rng).as_rotvec())


def moved(mesh, placed):
    vertices = mesh.vertices @ placed[:3, :3].T + placed[:3, 3]
    return Mesh(vertices, mesh.triangles, mesh.given_kind)
