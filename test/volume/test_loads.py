import numpy as np
import pytest

from proximity_monitor.volume.loads import (
    LINK,
    LOAD,
    MEAN,
    PEAK,
    SAMPLE_COLUMNS,
    WEIGHT,
    share_loads,
)


def test_depths_that_differ_only_by_rounding_bear_their_mean():
    rng, samples = np.random.default_rng(0), np.zeros((20, SAMPLE_COLUMNS))
    for _ in range(2000):
        samples[:, WEIGHT], samples[:, LINK] = rng.random(20), 1.25
        samples[:, MEAN] = samples[:, PEAK] = 1 + 1e-7 * rng.random(20)
        share_loads(samples, np.zeros(20, np.int64), np.full((1, 1), -1, np.int64))
        assert samples[:, LOAD].sum() == pytest.approx(1, rel=1e-3)
