"""A generated organ with a branching vessel on its upper face, and how both move."""

import math

import numpy as np
from trimesh.creation import icosphere

from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.results import Floats

_BREATH_PERIOD = 4.0
_DENT_WIDTH = 0.014
_TUBE_SIDES = 20
_TUBE_RINGS = 80

# Each is a cubic Bezier curve across the unit disc that the organ's upper face is mapped from,
# with its radius at each end.
_VESSELS = (
    ([(-0.55, -0.80), (-0.60, -0.35), (-0.25, -0.35), (-0.18, 0.10)], 0.0036, 0.0028),
    ([(-0.20, -0.04), (-0.14, 0.35), (0.20, 0.45), (0.62, 0.42)], 0.0027, 0.0013),
    ([(-0.20, -0.04), (-0.17, 0.25), (-0.45, 0.30), (-0.62, 0.58)], 0.0024, 0.0012),
)


def organ() -> Mesh:
    """A closed lobe, 16 cm long, that thins toward one end."""
    sphere = icosphere(subdivisions=5)
    return Mesh(_lobe(np.asarray(sphere.vertices)), sphere.faces)


def vessel() -> Mesh:
    """Three closed tubes that meet, half sunk in the organ."""
    tubes = [_tube(np.array(curve), first, last) for curve, first, last in _VESSELS]
    starts = np.cumsum([0, *(len(tube.vertices) for tube in tubes[:-1])])
    return Mesh(
        np.vstack([tube.vertices for tube in tubes]),
        np.vstack([tube.triangles + start for tube, start in zip(tubes, starts, strict=True)]),
    )


def upper_face(disc: Floats) -> Floats:
    """Points (n, 3) on top of the resting organ, for points (n, 2) of the unit disc."""
    return _lobe(np.column_stack([disc, np.sqrt(1 - (disc**2).sum(axis=1))]))


def breathe(rest: Floats, time: float) -> Floats:
    """Where resting points (n, 3) are at `time`: the organ swells upward and slides a little."""
    breath = 0.5 - 0.5 * math.cos(math.tau * time / _BREATH_PERIOD)
    swollen = rest * (1 + breath * np.array([0.01, 0.02, 0.07]))
    moved: Floats = swollen + breath * np.array([0.0, 0.001, 0.001])
    return moved


def dent_shape(rest: Floats, centre: Floats) -> Floats:
    """The share (n,) of a dent at `centre` by which each resting point gives way."""
    share: Floats = np.exp(-((rest - centre) ** 2).sum(axis=1) / _DENT_WIDTH**2)
    return share


def _lobe(directions: Floats) -> Floats:
    x, y, z = directions.T
    ripple = 1 + 0.04 * np.sin(4 * x + 1) * np.cos(3 * y)
    return np.column_stack(
        [
            0.080 * x,
            0.050 * y * (1 - 0.22 * x) + 0.012 * x**2,
            0.028 * z * (1 - 0.35 * x) * ripple + 0.004 * z**2,
        ]
    )


def _tube(controls: Floats, first_radius: float, last_radius: float) -> Mesh:
    s = np.linspace(0, 1, _TUBE_RINGS)[:, None]
    weights = np.hstack([(1 - s) ** 3, 3 * s * (1 - s) ** 2, 3 * s**2 * (1 - s), s**3])
    centres = upper_face(weights @ controls)
    along = np.gradient(centres, axis=0)
    steps = np.linalg.norm(along, axis=1, keepdims=True)
    along /= steps
    caps = [centres[0] - steps[0] * along[0] / 2, centres[-1] + steps[-1] * along[-1] / 2]

    radii = first_radius + (last_radius - first_radius) * s
    # Each end is a hemisphere.
    to_cap = np.linalg.norm(centres[:, None] - caps, axis=2).min(axis=1, keepdims=True)
    radii = np.sqrt(radii**2 - np.maximum(radii - to_cap, 0) ** 2)

    side = np.cross(along, (0, 0, 1))
    side /= np.linalg.norm(side, axis=1, keepdims=True)
    up = np.cross(along, side)
    angles = np.linspace(0, 2 * np.pi, _TUBE_SIDES, endpoint=False)[:, None, None]
    rings = centres + radii * (np.cos(angles) * side + np.sin(angles) * up)

    here = np.arange(_TUBE_SIDES * _TUBE_RINGS).reshape(_TUBE_SIDES, _TUBE_RINGS)
    beside = np.roll(here, -1, axis=0)
    start, end = np.full(_TUBE_SIDES, here.size), np.full(_TUBE_SIDES, here.size + 1)
    corners = (
        (here[:, :-1], beside[:, :-1], beside[:, 1:]),
        (here[:, :-1], beside[:, 1:], here[:, 1:]),
        (start, beside[:, 0], here[:, 0]),
        (end, here[:, -1], beside[:, -1]),
    )
    triangles = np.vstack([np.stack(three, axis=-1).reshape(-1, 3) for three in corners])
    return Mesh(np.vstack([rings.reshape(-1, 3), *caps]), triangles)
