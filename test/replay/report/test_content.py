"""What the report says and holds, which needs no browser."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import KDTree
from support import made_up_result as made_up

from proximity_monitor.replay.report import render
from proximity_monitor.replay.report.thinning import thinned


@pytest.mark.parametrize(
    ("metres", "shown"),
    [(0.004999, "4.99 mm"), (0.0029, "2.90 mm"), (-1e-7, "\N{MINUS SIGN}0.01 mm"), (0, "0.00 mm")],
)
def test_rounding_never_adds_room(metres, shown):
    result = made_up.result()
    result.closest = replace(result.closest, distance=metres)
    assert render(result).count(f"was <b>{shown}</b>") == 1


def test_a_large_mesh_is_thinned_but_keeps_its_nearest_approach_and_its_middle():
    moment = made_up.moment("organ", "link", detail=6)
    ball, rod = (
        replace(body, vertices=body.vertices - moment.point_on_structure) for body in moment.bodies
    )
    ball.nearest_approach[np.linalg.norm(ball.vertices, axis=1).argmax()] = 0.001
    thin, same = thinned([ball, rod], 20_000)

    assert 5_000 < len(thin.triangles) <= 20_000 < len(ball.triangles)
    assert len(same.triangles) == len(rod.triangles)
    assert thin.nearest_approach.min() == 0.001
    moved, _ = KDTree(thin.vertices).query(ball.vertices)
    assert moved.max() < 0.006
    assert moved[np.linalg.norm(ball.vertices, axis=1) < 0.01].max() < 0.001
