"""A real jaw, pressed into the liver from every side."""

import itertools

import numpy as np
from scipy.spatial.transform import Rotation
from support.liver_case import load_liver_case
from support.shapes import MM

LEADING = {"tip": (0, 1, 0), "edge": (1, 0, 0), "face": (0, 0, 1)}
AROUND = np.array([way for way in itertools.product((-1, 0, 1), repeat=3) if any(way)])


def liver_and_jaw():
    case = load_liver_case()
    return case.rest["liver"], case.robot.meshes["PSM1_tool_wrist_sca_ee_link_1"]


def assert_a_press_rises(feel, way, leading, steepest=1.5):
    """5 mm into the liver, where a probe from far along `way` would meet it: often at its rim.

    The force may rise by `steepest` times the stiffness, since separate contacts add up.
    """
    liver, jaw = liver_and_jaw()
    far = liver.vertices.mean(axis=0) + 0.15 * way / np.linalg.norm(way)
    touch = liver.vertices[np.linalg.norm(liver.vertices - far, axis=1).argmin()]
    out, placed = (far - touch) / np.linalg.norm(far - touch), np.eye(4)
    placed[:3, :3] = Rotation.align_vectors([-out], [LEADING[leading]])[0].as_matrix()
    turned, pushes = jaw.vertices @ placed[:3, :3].T, []
    for depth in np.arange(0, 5.01, 0.25) * MM:
        placed[:3, 3] = touch - turned[(turned @ out).argmin()] - depth * out
        felt = feel(placed)
        assert felt.reliable
        pushes.append(felt.force @ out)
    assert 0 <= pushes[0] < 0.1 and pushes[-1] > 1.5, way
    slopes = np.diff(pushes) / 0.25
    assert slopes.min() > 0 and slopes.max() < steepest, (way, np.round(pushes, 2))
