"""Which meshes are recognised without the slow analysis."""

import numpy as np
import pytest

from proximity_monitor.bench.shapes import capped
from proximity_monitor.geometry.plain import plain_shell


@pytest.mark.parametrize(("rings", "around", "plain"), [(3, 400, True), (1, 4000, False)])
def test_a_large_fan_is_searched_unless_fans_are_most_of_the_mesh(rings, around, plain):
    turn, height = np.meshgrid(np.linspace(0, 2 * np.pi, around, endpoint=False), range(rings))
    tube = np.stack([np.cos(turn), np.sin(turn), height], axis=-1)
    vertices, triangles = capped(tube, (0, 0, -1), (0, 0, rings))
    weights, seed = np.empty(len(triangles), np.int64), np.zeros(1, np.uint32)
    assert plain_shell(vertices, triangles, weights, seed) == plain
