"""Distances by trying every pair of features, in numpy alone, so as to share nothing with the
kernels that they check. Triangles are arrays of shape (n, 3, 3)."""

import numpy as np

from proximity_monitor.results import Floats

_BLOCK = 200_000
"""Pairs of boxes that are compared at one time."""
_RAY = np.array([0.36413, -0.71926, 0.59169])


def surface_distance(a: Floats, b: Floats, within: float) -> float:
    """The least distance of two surfaces, or something above `within` if it is above that."""
    boxes_a, boxes_b = (np.stack([t.min(axis=1), t.max(axis=1)]) for t in (a, b))
    near_b = _gaps(_hull(boxes_a), boxes_b)[0] <= within
    if not near_b.any():
        return np.inf
    b, boxes_b, least = b[near_b], boxes_b[:, near_b], np.inf
    rows_a = np.flatnonzero(_gaps(_hull(boxes_b), boxes_a)[0] <= within)
    for rows in np.array_split(rows_a, len(rows_a) * len(b) // _BLOCK + 1):
        i, j = np.nonzero(_gaps(boxes_a[:, rows], boxes_b) <= min(within, least))
        least = min(least, _between(a[rows[i]], b[j]).min(initial=np.inf))
    return float(least)


def point_distances(point: Floats, triangles: Floats) -> Floats:
    return _to_triangles(np.broadcast_to(point, (len(triangles), 3)), triangles)


def crossings(point: Floats, triangles: Floats) -> Floats:
    """For each triangle: 1 if a ray from the point meets its back, -1 its front, and else 0."""
    a, b, c = (triangles - point).swapaxes(0, 1)
    sides = np.sign([np.cross(p, q) @ _RAY for p, q in ((a, b), (b, c), (c, a))])
    ahead = np.sign(_dot(a, np.cross(b, c)))
    met: Floats = np.where((sides == ahead).all(axis=0), ahead, 0.0)
    return met


def spread_over(triangles: Floats, point: Floats) -> Floats:
    """(n, 3): a point of each triangle that is near to `point`, and off the triangle's edges."""
    corners = triangles.swapaxes(0, 1)
    normal = np.cross(corners[1] - corners[0], corners[2] - corners[0])
    shares = [
        _dot(np.cross(corners[k - 2] - point, corners[k - 1] - point), normal) for k in range(3)
    ]
    weights = np.clip(shares, 0.0, None) + 1e-3 * _dot(normal, normal) + 1e-300
    spread: Floats = np.einsum("kn,knx->nx", weights / weights.sum(axis=0), corners)
    return spread


def _hull(boxes: Floats) -> Floats:
    return np.stack([boxes[0].min(axis=0), boxes[1].max(axis=0)])[:, None]


def _gaps(a: Floats, b: Floats) -> Floats:
    """(n, m): between boxes of shape (2, n, 3) and (2, m, 3)."""
    total = np.zeros((a.shape[1], b.shape[1]))
    for axis in range(3):
        ahead, behind = b[0, :, axis] - a[1, :, axis, None], a[0, :, axis, None] - b[1, :, axis]
        total += np.maximum(np.maximum(ahead, behind), 0.0) ** 2
    return np.sqrt(total)


def _between(a: Floats, b: Floats) -> Floats:
    """Row by row. The closest points are on an edge of one, where it ends, pierces or passes."""
    least = np.full(len(a), np.inf)
    for one, other in ((a, b), (b, a)):
        normal = np.cross(other[:, 1] - other[:, 0], other[:, 2] - other[:, 0])
        for corner in range(3):
            start, along = one[:, corner], one[:, corner - 1] - one[:, corner]
            shares = [
                np.zeros(len(a)),
                _ratio(_dot(other[:, 0] - start, normal), _dot(along, normal)),
            ]
            for edge in range(3) if one is a else ():
                side = other[:, edge - 1] - other[:, edge]
                across = np.cross(side, np.cross(along, side))
                shares.append(_ratio(_dot(other[:, edge] - start, across), _dot(along, across)))
            for share in shares:
                least = np.minimum(least, _to_triangles(start + share[:, None] * along, other))
    return least


def _to_triangles(points: Floats, triangles: Floats) -> Floats:
    normal = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    least, above = np.full(len(points), np.inf), np.ones(len(points), bool)
    for corner in range(3):
        offset = points - triangles[:, corner - 1]
        side = triangles[:, corner] - triangles[:, corner - 1]
        foot = _ratio(_dot(offset, side), _dot(side, side))[:, None] * side
        least = np.minimum(least, np.linalg.norm(offset - foot, axis=1))
        above &= _dot(np.cross(side, offset), normal) > 0
    height = np.abs(_dot(points - triangles[:, 0], normal))
    np.divide(height, np.linalg.norm(normal, axis=1), out=least, where=above)
    return least


def _ratio(above: Floats, below: Floats) -> Floats:
    """Kept within 0 to 1, and 0 where it has no value."""
    return np.divide(above, below, out=np.zeros(len(above)), where=below != 0).clip(0.0, 1.0)


def _dot(a: Floats, b: Floats) -> Floats:
    products: Floats = np.einsum("ij,ij->i", a, b)
    return products
