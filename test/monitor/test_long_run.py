"""A day on a simulated clock, of which a moment in every hour is played in full."""

import gc
from collections import deque

import numpy as np
from pytest import approx
from support.workbench import HAND_GAP, ORGAN, TRIANGLES, Workbench, at

from proximity_monitor.monitor.stamps import ExactStamps
from proximity_monitor.robot.joints import JointHistory

RINGS = ExactStamps, JointHistory
"""These fill up to a fixed capacity, which takes most of the day here."""


def entries(root, but=()):
    """How many items all the containers hold that the product's objects can reach."""
    seen, waiting, total = set(), [root], 0
    while waiting:
        item = waiting.pop()
        is_container = isinstance(item, list | tuple | dict | set | deque)
        is_ours = type(item).__module__.startswith("proximity_monitor")
        if id(item) not in seen and (is_container or is_ours) and not isinstance(item, but):
            seen.add(id(item))
            total += len(item) if is_container else 0
            waiting += gc.get_referents(item)
    return total


def test_nothing_grows_or_blurs_in_a_day(tmp_path):
    bench, held, rings = Workbench(tmp_path), [], []
    for hour in range(25):
        start = 3600 * hour
        for sample in range(-1000, 0):
            bench.joints(start + sample / 1000)
        # A cut, and then the hand goes 1 mm into the organ, and out.
        bench.mesh(start, ORGAN, np.roll(TRIANGLES, hour, axis=0), revision=hour)
        reports = []
        for step, depth in enumerate([-3, -3, -1, 1, 1, -1, -3, -3]):
            bench.vertices(start + step / 100, revision=hour)
            reports.append(bench.run(start + step / 100, slide=HAND_GAP + depth / 1000))
        closing, entry = reports[2].pairs[0], reports[3].sweep.impacts[0]
        assert closing.near.distance == approx(0.001, abs=1e-12)
        assert closing.closing_speed == approx(0.2, rel=1e-4)
        assert closing.stamp_a == closing.stamp_b == at(start + 0.02)
        assert -20 <= entry.stamp - at(start + 0.025) <= 0
        assert [each.statistics.pairs for each in reports] == [reports[0].statistics.pairs] * 8
        held.append(entries(bench.cycle, but=RINGS))
        rings.append(entries(bench.cycle) - held[-1])
    assert max(held[12:]) <= max(held[:12])
    assert max(rings[17:]) <= max(rings[:17]) + 1000
