"""The surface of a set of voxels."""

import numpy as np
from numpy.typing import NDArray

from proximity_monitor.files.surface import Surface
from proximity_monitor.limits import check_mesh_size


def voxel_surface(inside: NDArray[np.bool_]) -> Surface:
    """Every face between a chosen voxel and another, wound outward. Centres are whole numbers.

    Marching cubes would be smoother, but it cuts off corners and thins a vessel of one voxel.
    """
    spans = [np.flatnonzero(inside.any(axis=others)) for others in ((1, 2), (0, 2), (0, 1))]
    padded = np.pad(inside[tuple(slice(span[0], span[-1] + 1) for span in spans)], 1).view(np.int8)
    faces = sum(int(np.count_nonzero(np.diff(padded, axis=axis))) for axis in range(3))
    check_mesh_size(triangles=2 * faces)
    # A corner has the number of the voxel whose lowest corner it is.
    strides = np.array([padded.shape[1] * padded.shape[2], padded.shape[2], 1])
    quads = []
    for axis in range(3):
        change, (along, u, v) = np.diff(padded, axis=axis), np.roll(strides, -axis)
        for step, ring in ((-1, (0, u, u + v, v)), (1, (0, v, u + v, u))):
            quads.append((np.argwhere(change == step) @ strides + along)[:, None] + ring)
    corners, rows = np.unique(np.concatenate(quads), return_inverse=True)
    places = np.column_stack(np.unravel_index(corners, padded.shape))
    triangles = rows.reshape(-1, 4)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
    return Surface(places + [span[0] - 1.5 for span in spans], triangles)
