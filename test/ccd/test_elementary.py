import numpy as np
import pytest
from support import brute_force
from support.ccd_data import read_queries

import proximity_monitor as pm

TESTS = {"vertex-face": pm.vertex_face_impacts, "edge-edge": pm.edge_edge_impacts}


def test_the_public_queries_have_no_miss_and_few_false_alarms():
    free = false = 0
    for kind, impacts in TESTS.items():
        start, end, collides = read_queries(kind)
        found = np.isfinite(impacts(start, end))
        assert not (collides & ~found).any()
        assert np.isfinite(impacts(end, start))[collides].all()
        free, false = free + (~collides).sum(), false + (found & ~collides).sum()
    assert free == 2495
    assert false < 201  # Tight Inclusion's, at a million iterations.


def gaps(kind, start, end, times):
    points = start + times[:, None, None] * (end - start)
    first, second = ([0, 0, 0], [1, 2, 3]) if kind == "vertex-face" else ([0, 1, 1], [2, 3, 3])
    return brute_force.paired_distances(points[:, first], points[:, second])


def built_backwards(kind, family, rng, count=2000):
    """Motions that touch at a known time. All numbers are short, so the sums are exact."""

    def whole(limit, *shape):
        return rng.integers(-limit, limit + 1, (count, *shape)).astype(float)

    points, speeds = whole(64, 4, 3), whole(64, 4, 3)
    if family == "coplanar":
        points[:, :, 2] = speeds[:, :, 2] = 0
    elif family == "grazing":
        points[:, :, 2], speeds[:, :, 2] = 0, speeds[:, :, 2] / 2**20
    elif family == "degenerate":
        points[:, 3] = points[:, 2] + whole(2, 1) * (points[:, 2] - points[:, 1])
    elif family == "fast":
        speeds *= 1024
    s, t = rng.integers(0, 9, (2, count, 1)) / 8
    if kind == "vertex-face":
        points[:, 0] = points[:, 1] * (1 - s) + s * (points[:, 2] * (1 - t) + t * points[:, 3])
    else:
        miss = points[:, 0] * (1 - s) + s * points[:, 1] - points[:, 2] * (1 - t) - t * points[:, 3]
        points[:, 2:] += miss[:, None]
    points += 2**20 * (family == "far")
    times = rng.integers(0, 65, count) / 64
    start = points - times[:, None, None] * speeds
    return start / 4096, (start + speeds) / 4096, times


@pytest.mark.parametrize("kind", TESTS)
@pytest.mark.parametrize("family", ["any", "coplanar", "grazing", "degenerate", "fast", "far"])
def test_never_late_and_touching_when_reported(kind, family):
    start, end, truth = built_backwards(kind, family, np.random.default_rng(0))
    times = TESTS[kind](start, end)
    assert (times <= truth).all()
    assert (gaps(kind, start, end, times) > 1e-6).mean() <= 0.01


@pytest.mark.parametrize("kind", TESTS)
def test_a_minimum_separation_is_met_and_never_passed(kind):
    start, end = np.random.default_rng(0).uniform(-0.01, 0.01, (2, 500, 4, 3))
    times = TESTS[kind](start, end, min_separation=0.002)
    hit = np.isfinite(times) & (times > 0)
    assert 100 < hit.sum() < 450
    assert gaps(kind, start[hit], end[hit], times[hit]) == pytest.approx(0.002, abs=1e-9)
    assert (gaps(kind, start, end, np.zeros(500))[times == 0] <= 0.002).all()
    for share in np.linspace(0, 1, 60):
        assert (
            gaps(kind, start, end, share * np.minimum(times, 1))[times > 0] > 0.002 - 1e-9
        ).all()


def test_running_out_of_work_is_an_impact_at_a_safe_time():
    """A point that rides on a turning line, a hair's breadth off it, in one plane."""
    start = np.array([[[0.5, 1e-13, 0], [0, 0, 0], [1, 0, 0], [1, 0, 0]]])
    end = np.array([[[-1e-13, 0.5, 0], [0, 0, 0], [0, 1, 0], [0, 1, 0]]])
    assert 0 < pm.vertex_face_impacts(start, end)[0] < 1


@pytest.mark.parametrize("impacts", TESTS.values())
def test_bad_input_is_an_error_and_never_no_impact(impacts):
    good = np.ones((2, 4, 3))
    for arguments, cause in (
        ((good, np.where(np.eye(4, 3), np.nan, good)), "end.*not finite"),
        ((good * np.inf, good), "start.*not finite"),
        ((good, good[:1]), "2 queries.*1"),
        ((good[0], good[0]), r"\(n, 4, 3\)"),
        ((good, good, -1), "min_separation"),
        ((good, good, np.nan), "min_separation"),
    ):
        with pytest.raises(pm.ProximityError, match=cause):
            impacts(*arguments)
    assert impacts(good[:0], good[:0]).shape == (0,)
