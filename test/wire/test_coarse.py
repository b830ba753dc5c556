import numpy as np
import pytest
import trimesh

from proximity_monitor.wire.coarse import coarsened


@pytest.mark.parametrize("radii", [(1, 1, 1), (0.002, 0.002, 0.3)], ids=["ball", "shaft"])
def test_a_coarse_mesh_keeps_to_its_limit_and_its_shape(radii):
    ball = trimesh.creation.icosphere(5)
    vertices = ball.vertices * radii
    triangles = coarsened(vertices, ball.faces.astype(np.uint32), 1500)
    assert 500 < len(triangles) <= 1500
    volume = trimesh.Trimesh(vertices, triangles).volume
    assert volume == pytest.approx(4 / 3 * np.pi * np.prod(radii), rel=0.05)
