"""The short way from a joint message to the links' poses, against inputs that get every message."""

import math
import random

import numpy as np
import pytest
from pytest import approx
from support.workbench import START, cube

from proximity_monitor.config.reader import parse_settings
from proximity_monitor.monitor.force_samples import Push, Sampler
from proximity_monitor.monitor.inputs import Inputs
from proximity_monitor.monitor.joint_run import needed
from proximity_monitor.monitor.poses import Rigs, add_joints
from proximity_monitor.monitor.reports import SourceState
from proximity_monitor.monitor.stance import Stance
from proximity_monitor.monitor.steps import AGELESS

BOX = '<collision><origin xyz="0.03 0 0.01"/><geometry><box size="0.02 0.01 0.04"/></geometry></collision>'  # noqa: E501
LINKS = "".join(f'<link name="{name}">{BOX}</link>' for name in ("base", "a", "b", "c", "d", "e"))
JOINTS = [
    ("turn", "continuous", "base", "a", ""),
    ("slide", "prismatic", "a", "b", ""),
    ("weld", "fixed", "b", "c", ""),
    ("jaw", "revolute", "c", "d", ""),
    ("other_jaw", "revolute", "c", "e", '<mimic joint="jaw" multiplier="-0.5" offset="0.2"/>'),
]
PUSHES = [Push("arm", [1, 2, 3], [0.1, 0, 0.2], [0.3, 0.1, 0], 0.0, 500.0, 1.0)]
MESSAGES = [("arm", ("slide", "stranger", "turn")), ("jaw", ("jaw",)), ("arm", ("turn", "jaw"))]


def inputs_of(folder, timeout):
    joints = "".join(
        f'<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>'
        f'<origin xyz="0.1 0.02 -0.03" rpy="0.3 -0.2 0.{number}"/><axis xyz="0.6 0 0.8"/>'
        f'<limit lower="-9" upper="9" effort="1" velocity="1"/>{more}</joint>'
        for number, (name, kind, parent, child, more) in enumerate(JOINTS)
    )
    (folder / "arm.urdf").write_text(f'<robot name="arm">{LINKS}{joints}</robot>')
    arm = {"urdf": "arm.urdf", "joint_topics": ["arm", "jaw"], "timeout": timeout}
    tool = {"topic": "tool", "frame_timeout": 0.09}
    output = {"robot": "arm", "topic": "force", "enable_topic": "on", "axes_frame": "master"}
    values = {
        "robots": {"arm": arm | {"frame_timeout": 0.1}},
        "tools": {"rider": tool | {"attached_to": "arm/d"}, "probe": tool | {"topic": "probe"}},
        "anatomy": {"organ": {"topic": "organ"}},
        "force_outputs": {"hand": output},
    }
    inputs = Inputs(parse_settings(values, folder))
    for name in inputs.tools:
        inputs.add_mesh(name, START, START, f"{name}_frame", 1, *cube(0.01, (0.02, 0, 0)))
    return inputs


def odd(chance, message):
    """Mostly as it is."""
    stamp, names, positions, velocities = message
    spoilt = [
        (stamp - 3_000_000, names, positions, velocities),
        (stamp + 10**9, names, positions, velocities),
        (0, names, positions, velocities),
        (stamp, names, [math.nan] * len(names), velocities),
        (stamp, names, positions[1:], velocities),
        (stamp, names, positions, [1.0] * 4),
        (stamp, names, positions, [math.nan] * len(names)),
        (stamp, names * 2, positions * 2, ()),
    ]
    return chance.choice(spoilt) if chance.random() < 0.04 else message


@pytest.mark.parametrize(("timeout", "moving"), [(0.04, False), (0.04, True), (0, False)])
def test_a_stance_and_a_thinned_stream_know_what_the_whole_stream_does(tmp_path, timeout, moving):
    whole, thinned = inputs_of(tmp_path, timeout), inputs_of(tmp_path, timeout)
    stance, sampler, chance = Stance(whole), Sampler("hand", whole), random.Random(1)
    stance.adopt(Rigs.of(whole))
    frames = [
        ("world", "base"),
        ("d", "rider_frame"),
        ("world", "probe_frame"),
        ("world", "master"),
    ]
    now, waiting, runs, fresh = START, [], 0, 0
    for _ in range(1200):
        now += chance.choices([10**6, 3 * 10**7, -2 * 10**9], [300, 6, 1])[0]
        wave = math.sin((now - START) * 3e-9)
        if chance.random() < 0.15:
            transform = *chance.choice(frames), (0.1, 0.01 * wave * moving, 0), (0, 0.6, 0, 0.8)

            def deliver(inputs, now, transform=transform):
                inputs.add_transform(now, now, *transform)

            deliver(whole, now)
            stance.take_transforms(deliver, stance.poses, now)
        else:
            topic, names = chance.choice(MESSAGES)
            values = [wave * 0.1 * len(name) for name in names]
            message = odd(
                chance, (now, names, values, chance.choice([(), values, [0] * len(names)]))
            )
            add_joints(whole, topic, now, message)
            kind, moved = stance.take_joints(topic, message, now)
            assert moved == ([] if whole.robots["arm"].refusals else ["arm"])
            waiting.append((kind, topic, now, message))
            runs += kind is not None
        whole.advance(now)
        stance.advance(now)
        fresh += check(stance, whole, now)
        if "arm" in stance.fresh:
            ours, theirs = (
                stance.sample("hand", now, 1, "", PUSHES),
                sampler.sample(now, 1, "", PUSHES),
            )
            assert bool(ours.fault) == bool(theirs.fault)
            assert np.ravel(ours.wrench) == approx(np.ravel(theirs.wrench), abs=1e-12)
        if chance.random() < 0.05 and "arm" in stance.fresh:
            for (_, *rest), wanted in zip(waiting, needed([w[0] for w in waiting]), strict=True):
                if wanted:
                    add_joints(thinned, *rest)
            ours, theirs, waiting = (
                *(i.robots["arm"].joints.latest() for i in (thinned, whole)),
                [],
            )
            assert (ours.oldest, ours.positions) == (theirs.oldest, theirs.positions)
            assert ours.velocities.tolist() == theirs.velocities.tolist()
    assert runs > 600 and fresh > 1200


def check(stance, whole, now):
    """Returns how many sources are fresh."""
    sources = [*whole.robots.values(), *whole.tools.values()]
    sources = [source for source in sources if source.report.state is SourceState.FRESH]
    assert stance.fresh == {source.name for source in sources}
    for source in sources:
        row, report = stance.sources[source.name], source.report
        assert (now if stance.stamps[row] == AGELESS else stance.stamps[row]) == report.stamp
        # Float seconds blur a millisecond by 2 parts in 10,000.
        assert stance.speeds[row] == approx(report.speed, rel=1e-3)
        frames = [stance.frames[body.name] for body in source.bodies]
        assert np.abs(stance.linkage.poses[frames] - [b.pose for b in source.bodies]).max() < 1e-14
        twists = np.array([body.twist for body in source.bodies])
        error = np.abs(stance.linkage.twists[frames] - twists).max()
        assert error <= 1e-3 * np.abs(twists).max() + 1e-8
    return len(sources)
