"""Cuts polygons and strips into triangles. One of n corners gives n - 2, in the file's order."""

import numpy as np

from proximity_monitor.errors import ProximityError
from proximity_monitor.files.surface import Integers, check_indices
from proximity_monitor.geometry.checks import as_points
from proximity_monitor.limits import check_mesh_size
from proximity_monitor.results import Floats

MAX_CONCAVE_CORNERS = 2000
"""Ear clipping is cubic at worst, so a larger polygon could stall start-up."""


def triangulate_strips(sizes: Integers, indices: Integers) -> Integers:
    """`indices` holds the corners of all strips, and `sizes` how many each has."""
    _, start, step = _steps(sizes)
    first, odd = start + step, step % 2
    return np.stack((indices[first + odd], indices[first + 1 - odd], indices[first + 2]), axis=1)


def triangulate(vertices: Floats, sizes: Integers, indices: Integers) -> Integers:
    """`indices` holds the corners of all polygons, and `sizes` how many each has."""
    check_indices(indices, len(vertices))
    if (sizes == 3).all():
        return indices.reshape(-1, 3)
    vertices = as_points(vertices)
    owner, start, step = _steps(sizes)
    fans = np.stack((indices[start], indices[start + step + 1], indices[start + step + 2]), axis=1)
    a, b, c = vertices[fans.T]
    normals = np.cross(b - a, c - a)
    totals = np.zeros((len(sizes), 3))
    np.add.at(totals, owner, normals)
    # A fan covers its polygon exactly unless one of its triangles faces backward.
    facing = (normals * totals[owner]).sum(axis=1)
    backward = facing < -1e-12 * (totals[owner] ** 2).sum(axis=1)
    for polygon in np.unique(owner[backward]):
        row, size = np.searchsorted(owner, polygon), sizes[polygon]
        corners = indices[start[row] : start[row] + size]
        fans[row : row + size - 2] = corners[_clip_ears(vertices[corners], totals[polygon])]
    return fans


def _steps(sizes: Integers) -> tuple[Integers, Integers, Integers]:
    """For each triangle: its polygon, where that starts, and its rank within it."""
    counts = np.maximum(sizes - 2, 0)
    check_mesh_size(triangles=int(counts.sum()))
    owner = np.repeat(np.arange(len(sizes)), counts)
    step = np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner]
    return owner, (np.cumsum(sizes) - sizes)[owner], step


def _clip_ears(points: Floats, normal: Floats) -> Integers:
    if len(points) > MAX_CONCAVE_CORNERS:
        raise ProximityError(
            f"a concave polygon has {len(points)} corners, more than {MAX_CONCAVE_CORNERS}; "
            "save the mesh as triangles"
        )
    axis = int(np.argmax(np.abs(normal)))
    plane = [(axis + 1) % 3, (axis + 2) % 3][:: 1 if normal[axis] > 0 else -1]
    flat = (points - points[0])[:, plane]
    slack = 1e-12 * float(np.abs(flat).max()) ** 2
    ring, triangles = list(range(len(points))), []
    at = misses = 0
    while len(ring) > 3:
        at %= len(ring)
        ear = [ring[at - 1], ring[at], ring[(at + 1) % len(ring)]]
        if _is_ear(flat[ear], flat[ring], slack):
            triangles.append(ear)
            del ring[at]
            misses = 0
        else:
            at, misses = at + 1, misses + 1
            if misses > len(ring):
                break
    # Only a polygon that crosses itself runs out of ears. A fan covers at least all of it.
    triangles += [[ring[0], ring[i], ring[i + 1]] for i in range(1, len(ring) - 1)]
    return np.array(triangles, dtype=np.int64)


def _is_ear(corners: Floats, ring: Floats, slack: float) -> bool:
    """Whether the triangle turns left and holds no other corner, even on its edges."""
    edges = corners[[1, 2, 0]] - corners
    turn = edges[0, 0] * edges[1, 1] - edges[0, 1] * edges[1, 0]
    if turn <= slack:
        # A repeated corner or a spike covers nothing, and would hide the ears beside it.
        return bool(turn >= -slack and edges[0] @ edges[1] <= 0)
    offsets = ring[:, None] - corners
    sides = edges[:, 0] * offsets[..., 1] - edges[:, 1] * offsets[..., 0]
    elsewhere = np.abs(offsets).sum(axis=2).min(axis=1) > 0
    return not ((sides >= -slack).all(axis=1) & elsewhere).any()
