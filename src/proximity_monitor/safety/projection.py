"""The point of a polyhedron that is nearest to a given one."""

import numpy as np
from scipy.optimize import nnls

from proximity_monitor.results import Floats

_SLACK = 1e-9
"""Metres per second by which rounding may leave a row unmet."""


def nearest_allowed(wanted: Floats, metric: Floats, rows: Floats, bounds: Floats) -> Floats:
    """The x with `rows @ x >= bounds` that has the least `(x - wanted) @ metric @ (x - wanted)`.

    If there is none, or the solver fails, the answer is zero: standing still is always allowed.
    """
    shortfalls = bounds - rows @ wanted
    if (shortfalls <= 0).all():
        return wanted
    # In axes where the metric is round, this is Lawson and Hanson's least-distance problem.
    unround = np.linalg.inv(np.linalg.cholesky(metric)).T
    size = float(np.sqrt(wanted @ metric @ wanted))
    system = np.vstack([(rows @ unround).T, shortfalls / size])
    system /= np.maximum(np.linalg.norm(system, axis=0), np.finfo(float).tiny)
    target = np.eye(len(system))[-1]
    try:
        residual = system @ nnls(system, target, maxiter=20 * len(rows) + 50)[0] - target
    except (RuntimeError, ValueError):
        return np.zeros_like(wanted)
    if not residual[-1]:
        return np.zeros_like(wanted)
    found: Floats = wanted - size * (unround @ residual[:-1]) / residual[-1]
    return found if (rows @ found >= bounds - _SLACK).all() else np.zeros_like(wanted)
