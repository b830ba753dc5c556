"""Generated tetrahedral meshes of any size."""

from itertools import permutations

import numpy as np

from proximity_monitor.results import Floats, Indices


def cube(cells: int, jitter: float = 0.0) -> tuple[Floats, Indices]:
    """From -1 to 1, with `cells` cubes of six tetrahedra along each side.

    Nodes stray by up to `jitter` of a cell, though not off a face: on a regular grid every node
    lies straight below a boundary node, which would flatter the closest-point march.
    """
    grid = np.indices((cells + 1,) * 3).reshape(3, -1).T
    stray = np.random.default_rng(0).uniform(-jitter, jitter, grid.shape) * (grid % cells > 0)
    strides = ((cells + 1) ** 2, cells + 1, 1)
    paths = np.array([np.cumsum((0, *order)) for order in permutations(strides)])
    origins = np.flatnonzero((grid < cells).all(axis=1))
    tetrahedra = (origins[:, None, None] + paths).reshape(-1, 4).astype(np.uint32)
    return (grid + stray) * (2 / cells) - 1, tetrahedra


def ball(cells: int, jitter: float = 0.0) -> tuple[Floats, Indices]:
    """Of radius 1, from an even number of `cells` across: a cube's shells, each made round."""
    vertices, tetrahedra = cube(cells, jitter)
    # Mirrored so that every cell's diagonal points outward, which keeps its tetrahedra plump.
    grid = np.stack(np.unravel_index(tetrahedra, (cells + 1,) * 3))
    origin = grid[:, :, :1]
    grid = np.where(origin < cells // 2, 2 * origin + 1 - grid, grid)
    tetrahedra = np.ravel_multi_index(tuple(grid), (cells + 1,) * 3).astype(np.uint32)
    shell, radius = np.abs(vertices).max(axis=1), np.linalg.norm(vertices, axis=1)
    return vertices * (shell / np.maximum(radius, 1e-300))[:, None], tetrahedra
