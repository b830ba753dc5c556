"""Bounds are taken four numbers at a time, so every count and every place is tried."""

import numpy as np
import pytest

from proximity_monitor import Mesh, ProximityError
from proximity_monitor.geometry.body_geometry import Geometry
from proximity_monitor.geometry.shape import HIGH, LOW


def strip(rng, count, unused=0):
    triangles = np.arange(count - 2)[:, None] + np.arange(3)
    return Mesh(rng.normal(size=(count + unused, 3)), triangles, "sheet")


@pytest.mark.parametrize("unused", [0, 3])
@pytest.mark.parametrize("count", range(3, 14))
def test_bounds_follow_each_coordinate(count, unused):
    rng = np.random.default_rng(count)
    geometry = Geometry(strip(rng, count, unused), rigid=False)
    for place in np.ndindex(count + unused, 3):
        points = rng.normal(size=(count + unused, 3))
        points[place] = rng.choice([-9, 9])
        assert geometry.move(points)
        assert not geometry.move(points.copy())
        expected = [*points[:count].min(axis=0), *points[:count].max(axis=0)]
        assert geometry.shape.state[LOW : HIGH + 3].tolist() == expected
        planted = Geometry(Mesh(points, strip(rng, count).triangles, "sheet"), rigid=False)
        assert planted.with_tree().tree.bounds[0].tolist() == expected


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, 1e200])
def test_one_bad_coordinate_anywhere_changes_nothing(bad):
    mesh = strip(np.random.default_rng(0), 11)
    geometry = Geometry(mesh, rigid=False)
    for place in np.ndindex(11, 3):
        points = 2 * mesh.vertices
        points[place] = bad
        with pytest.raises(ProximityError):
            geometry.move(points)
        assert np.array_equal(geometry.shape.vertices, mesh.vertices)
