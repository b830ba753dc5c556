import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation, Slerp

from proximity_monitor import ProximityError
from proximity_monitor.robot.frames import MAX_FRAMES, FrameHistory

LEVEL = (0, 0, 0, 1)


def matrix(translation, rotation):
    return np.vstack((np.column_stack((rotation.as_matrix(), translation)), LEVEL))


def shifted(*rows):
    frames = FrameHistory()
    for parent, child, x, stamp in rows:
        frames.add(parent, child, (x, 0, 0), LEVEL, stamp)
    return frames


def summary(placement):
    return placement.pose[0, 3], placement.stamp, placement.stalest


def test_lookups_in_a_random_tree_match_matrix_products():
    rng = np.random.default_rng(0)
    frames, world = FrameHistory(), [np.eye(4)]
    for child in range(1, 12):
        parent = rng.integers(child)
        translation, rotation = rng.normal(size=3), Rotation.from_rotvec(rng.normal(size=3))
        frames.add(f"/f{parent}", f"f{child}", translation, 1.001 * rotation.as_quat())
        world.append(world[parent] @ matrix(translation, rotation))
    for a, b in np.ndindex(12, 12):
        found = frames.lookup(f"f{a}", f"/f{b}")
        assert found.pose == pytest.approx(np.linalg.inv(world[a]) @ world[b], abs=1e-12)
        assert found.stamp is None
        found.pose[:] = 0  # The caller's own copy: later lookups must not see this.


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("angle", [0, 1e-9, 0.5, 3.1])
def test_interpolation_takes_the_shorter_arc(sign, angle):
    start = Rotation.from_rotvec([0.3, -1, 2])
    end = start * Rotation.from_rotvec([0, angle, 0])
    frames = FrameHistory()
    frames.add("world", "tool", (4, 0, 8), sign * end.as_quat(), 5.5)
    frames.add("world", "tool", (0, 0, 0), start.as_quat(), 5.0)
    expected = matrix((1, 0, 2), Slerp([0, 1], Rotation.concatenate([start, end]))(0.25))
    assert frames.lookup("world", "tool", 5.125).pose == pytest.approx(expected, abs=1e-12)


def test_the_stalest_transform_on_the_chain_is_named():
    frames = shifted(
        ("room", "world", 9, 1.0), ("world", "a", 1, 3.0), ("a", "b", 2, None), ("b", "c", 4, 7.0)
    )
    assert summary(frames.lookup("world", "c")) == (7, 3.0, "a")
    assert summary(frames.lookup("world", "c", 100.0)) == (7, 3.0, "a")
    with pytest.raises(ProximityError, match=r"frame 'c' is not known at 5\.0.*starts at 7\.0"):
        frames.lookup("world", "c", 5.0)


def test_registrations_far_apart_are_not_blended():
    frames = shifted(("world", "a", 1, 1.0), ("world", "a", 2, 600.0))
    assert summary(frames.lookup("world", "a", 599.0)) == (1, 1.0, "a")


def test_a_new_parent_takes_effect():
    frames = shifted(("world", "a", 1, None), ("world", "b", 10, None), ("a", "needle", 2, 1.0))
    assert summary(frames.lookup("world", "needle")) == (3, 1.0, "needle")
    frames.add("b", "needle", (4, 0, 0), LEVEL, 1.5)
    assert summary(frames.lookup("world", "needle")) == (14, 1.5, "needle")


def test_time_jumping_back():
    frames = shifted(("world", "a", 1, None), ("a", "b", 2, 50.0), ("a", "b", 4, 2.0))
    assert summary(frames.lookup("world", "b")) == (5, 2.0, "b")
    frames.clear_dynamic()
    assert summary(frames.lookup("world", "a")) == (1, None, None)
    with pytest.raises(ProximityError, match="no transform connects frame 'b' to 'world'"):
        frames.lookup("world", "b")


def test_unconnected_trees_are_named():
    with pytest.raises(ProximityError, match="'probe' hangs from 'tracker'"):
        shifted(("tracker", "probe", 1, 1.0)).lookup("world", "probe")


def test_old_samples_and_unused_frames_are_dropped():
    frames = shifted(*[("world", "a", step, step / 2) for step in range(1, 101)])
    assert frames.lookup("world", "a", 40.0).pose[0, 3] == 80
    with pytest.raises(ProximityError, match="history starts at 40"):
        frames.lookup("world", "a", 39.0)
    for i in range(MAX_FRAMES + 5):
        frames.add("world", f"marker{i}", (0, 0, 0), LEVEL, 60.0 + i)
    assert frames.lookup("world", "a").pose[0, 3] == 100
    with pytest.raises(ProximityError, match="no transform"):
        frames.lookup("world", "marker0")


@pytest.mark.parametrize(
    ("transform", "cause"),
    [
        (("b", "world", (0, 0, 0), LEVEL, 2.0), "cycle of frames: world -> a -> b -> world"),
        (("b", "b", (0, 0, 0), LEVEL, 2.0), "cycle of frames: b -> b"),
        (("", "b", (0, 0, 0), LEVEL, 2.0), "name is empty"),
        (("x", "b", (0, 0, 0), (0, 0, 0, 0), 2.0), "not rigid.*length 0"),
        (("a", "b", (0, 0, 0), (0, 0, math.nan, 1), 2.0), "not finite"),
        (("a", "b", (0, math.nan, 0), LEVEL, 2.0), "3 finite numbers"),
        (("a", "b", (0, 0, 0), LEVEL, 0.0), "stamp is zero"),
    ],
)
def test_a_refused_transform_changes_nothing(transform, cause):
    frames = shifted(("world", "a", 1, None), ("a", "b", 2, 1.0))
    with pytest.raises(ProximityError, match=f"to '{transform[1]}': .*{cause}"):
        frames.add(*transform)
    assert summary(frames.lookup("world", "b")) == (3, 1.0, "b")
