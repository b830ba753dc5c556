"""Slow references that share no code, and no method, with the package.

The closest points of two simplices lie inside one face of each, where they solve a small linear
least-squares problem. Both distance references try every pair of faces.
"""

import math
from fractions import Fraction
from itertools import combinations, product

import igl
import numpy as np

_FACES = [face for size in (1, 2, 3) for face in combinations(range(3), size)]
_FACE_PAIRS = [(f, g) for f, g in product(_FACES, _FACES) if len(f) + len(g) <= 5]


def _solve_exactly(matrix, right):
    rows = np.column_stack([matrix, right])
    for column in range(len(rows)):
        if not rows[column, column]:
            return None  # A Gram matrix has a zero pivot only if it is singular.
        rows[column] /= rows[column, column]
        for other in range(len(rows)):
            if other != column:
                rows[other] -= rows[other, column] * rows[column]
    return rows[:, -1]


def exact_triangle_distance(a, b):
    """Between two (3, 3) triangles, in rational arithmetic."""
    a, b = (np.array([[Fraction(x) for x in corner] for corner in t], object) for t in (a, b))
    best = None
    for f, g in _FACE_PAIRS:
        gap = b[g[0]] - a[f[0]]
        spans = np.array([a[i] - a[f[0]] for i in f[1:]] + [b[g[0]] - b[j] for j in g[1:]], object)
        if len(spans):
            shares = _solve_exactly(spans @ spans.T, spans @ gap)
            if shares is None or min(shares) < 0:
                continue
            if sum(shares[: len(f) - 1]) > 1 or sum(shares[len(f) - 1 :]) > 1:
                continue
            gap = gap - shares @ spans
        best = gap @ gap if best is None else min(best, gap @ gap)
    return math.sqrt(best)


def paired_distances(a, b):
    """(n,): between the rows of two (n, 3, 3) arrays of triangles."""
    best = np.full(len(a), np.inf)
    for f, g in _FACE_PAIRS:
        gap = b[:, g[0]] - a[:, f[0]]
        spans = [a[:, i] - a[:, f[0]] for i in f[1:]] + [b[:, g[0]] - b[:, j] for j in g[1:]]
        if spans:
            spans = np.stack(spans, axis=1)
            gram = spans @ spans.transpose(0, 2, 1)
            flat = np.linalg.det(gram) <= 1e-13 * np.einsum("nii->ni", gram).prod(axis=1)
            gram[flat] = np.eye(gram.shape[1])
            shares = np.linalg.solve(gram, spans @ gap[:, :, None])[:, :, 0]
            sums = np.maximum(shares[:, : len(f) - 1].sum(1), shares[:, len(f) - 1 :].sum(1))
            gap = gap - (shares[:, :, None] * spans).sum(axis=1)
            gap[flat | (shares.min(axis=1) < 0) | (sums > 1)] = np.inf
        best = np.minimum(best, np.linalg.norm(gap, axis=1))
    return best


def corners(mesh):
    return mesh.vertices[mesh.triangles]


def box_gaps(a, b):
    """(n, m): lower bounds between two arrays of triangles."""
    ahead, behind = b.min(1) - a.max(1)[:, None], a.min(1)[:, None] - b.max(1)
    return np.linalg.norm(np.maximum(np.maximum(ahead, behind), 0), axis=2)


def surface_distance(a, b):
    """Between two meshes. It skips only triangles farther apart than two of the corners are."""
    a, b = corners(a), corners(b)
    upper = np.linalg.norm(a[:, None, 0] - b[:, 0], axis=2).min()
    i, j = np.nonzero(box_gaps(a, b) <= upper * (1 + 1e-9))
    return paired_distances(a[i], b[j]).min()


def signed_points(mesh, points):
    """By libigl, for a closed mesh that is wound outward."""
    vertices, triangles = mesh.vertices.copy(), mesh.triangles.astype(np.int64)
    points = np.ascontiguousarray(points)
    distances = np.sqrt(igl.point_mesh_squared_distance(points, vertices, triangles)[0])
    return np.where(igl.winding_number(vertices, triangles, points) > 0.5, -distances, distances)


def depth(guest, host, tolerance=1e-6):
    """How deep the guest's surface is in the host, at most `tolerance` short, by halving."""
    pieces, best = corners(guest), 0.0
    while len(pieces):
        centres = pieces.mean(axis=1)
        depths = -signed_points(host, centres)
        best = max(best, depths.max())
        radii = np.linalg.norm(pieces - centres[:, None], axis=2).max(axis=1)
        pieces = pieces[depths + radii > best + tolerance]
        longest = np.linalg.norm(pieces - np.roll(pieces, -1, axis=1), axis=2).argmax(axis=1)
        a, b, c = (pieces[np.arange(len(pieces)), (longest + k) % 3] for k in range(3))
        pieces = np.concatenate([np.stack([end, (a + b) / 2, c], axis=1) for end in (a, b)])
    return best


def signed_distance(a, b):
    """Between two closed meshes."""
    apart = surface_distance(a, b)
    nested = min(signed_points(a, b.vertices[:1])[0], signed_points(b, a.vertices[:1])[0]) < 0
    return apart if apart > 1e-12 and not nested else -max(depth(a, b), depth(b, a))
