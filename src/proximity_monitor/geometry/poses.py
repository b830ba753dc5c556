"""Rigid transforms as 4x4 arrays, outside kernels."""

from proximity_monitor.results import Floats


def placed(pose: Floats, points: Floats) -> Floats:
    """Points of shape (..., 3), moved by `pose`."""
    moved: Floats = points @ pose[:3, :3].T + pose[:3, 3]
    return moved


def inverted(pose: Floats) -> Floats:
    """The transform that undoes `pose`."""
    result = pose.T.copy()
    result[3, :3] = 0.0
    result[:3, 3] = -(pose[:3, 3] @ pose[:3, :3])
    return result
