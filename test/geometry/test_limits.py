import numpy as np
import pytest

from proximity_monitor import Mesh, ProximityError, Scene, bodies
from proximity_monitor.limits import MAX_TRIANGLES, MAX_VERTICES


def test_a_mesh_beyond_the_limits_is_refused():
    with pytest.raises(ProximityError, match="triangles are more than the limit"):
        Mesh(np.eye(3), np.broadcast_to([0, 1, 2], (MAX_TRIANGLES + 1, 3)))
    with pytest.raises(ProximityError, match="vertices are more than the limit"):
        Mesh(np.broadcast_to(0.0, (MAX_VERTICES + 1, 3)), [[0, 1, 2]])


def test_a_full_scene_takes_no_more(monkeypatch):
    monkeypatch.setattr(bodies, "MAX_BODIES", 1)
    scene, mesh = Scene(), Mesh(np.eye(3), [[0, 1, 2]])
    scene.add("a", mesh)
    with pytest.raises(ProximityError, match="body 'b': 2 bodies are more than the limit of 1"):
        scene.add("b", mesh)
    assert list(scene) == ["a"]
