"""Coarsens meshes that are too large for a page, and least where they are looked at."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from proximity_monitor.replay.result import PlacedBody

_FINEST = 0.004
"""A cell's size over its distance from the origin, at the first attempt."""
_GROWTH = 1.5
_CORE = 0.01
"""Metres. Cells get no smaller within this distance of the origin."""


def thinned(bodies: Sequence[PlacedBody], most_triangles: int) -> list[PlacedBody]:
    """The bodies, with vertices merged until the triangles number at most `most_triangles`."""
    result, coarseness = list(bodies), _FINEST
    while sum(len(body.triangles) for body in result) > most_triangles and coarseness < 1:
        result = [_clustered(body, coarseness) for body in bodies]
        coarseness *= _GROWTH
    return result


def _clustered(body: PlacedBody, coarseness: float) -> PlacedBody:
    """Merge the vertices in each cell of a grid. They keep the nearest approach of any of them."""
    away = np.maximum(np.linalg.norm(body.vertices, axis=1), _CORE)
    level = np.floor(np.log2(away / _CORE))
    cells = np.floor(body.vertices / (coarseness * _CORE * 2**level)[:, None])
    # No index exceeds 2 / _FINEST in size, so each fits in 11 bits.
    keys = np.column_stack([level, cells]).astype(np.int64) @ (1 << np.array([33, 22, 11, 0]))
    _, first, cluster = np.unique(keys, return_index=True, return_inverse=True)
    triangles = cluster[body.triangles]
    triangles = triangles[(triangles != np.roll(triangles, 1, axis=1)).all(axis=1)]
    if not len(triangles):  # It fits in a cell or two, and would vanish.
        return body
    nearest = None
    if body.nearest_approach is not None:
        nearest = np.full(len(first), np.inf)
        np.minimum.at(nearest, cluster, body.nearest_approach)
    return replace(
        body,
        vertices=body.vertices[first],
        triangles=triangles.astype(body.triangles.dtype),
        nearest_approach=nearest,
    )
