"""Arm against arm, an arm against itself, and each way to leave a pair out."""

import pytest
from pytest import approx
from support.workbench import HAND_GAP, URDF, Workbench, cube, distances, write_urdf

from proximity_monitor import ProximityError
from proximity_monitor.compute import cache
from proximity_monitor.monitor import own_links
from proximity_monitor.monitor.reports import PairKind

WIDE = {"self_slow_distance": 1.0}


def link(name, x=None):
    shape = f'<origin xyz="{x} 0 0"/><geometry><box size="0.01 0.01 0.01"/></geometry>'
    return f'<link name="{name}">{"" if x is None else f"<collision>{shape}</collision>"}</link>'


def joint(name, parent, child, kind="prismatic", axis="1 0 0", span=0.2, more=""):
    return (
        f'<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>'
        f'<axis xyz="{axis}"/><limit lower="{-span}" upper="{span}"/>{more}</joint>'
    )


def robot(*parts):
    return f'<robot name="r">{"".join(parts)}</robot>'


# Cubes of 10 mm along x, 100 mm apart. `gimbal` lies between `post` and `hand` with no geometry.
CHAIN = robot(
    *(link("base", 0), link("post", 0.1), link("gimbal"), link("hand", 0.2), link("pad", 0.3)),
    link("finger", 0.4),
    joint("slide", "base", "post"),
    joint("turn", "post", "gimbal", "revolute", "0 0 1"),
    joint("lift", "gimbal", "hand"),
    joint("glue", "hand", "pad", "fixed"),
    joint("jaw", "pad", "finger"),
)
OWN = {"base hand", "base pad", "base finger", "post pad", "post finger", "hand finger"}


def chain(folder, urdf=CHAIN, srdf=None, arm=(), **more):
    (folder / "chain.urdf").write_text(urdf)
    arm = {"urdf": "chain.urdf", **WIDE, **dict(arm)}
    if srdf is not None:
        (folder / "chain.srdf").write_text(robot(srdf))
        arm["srdf"] = "chain.srdf"
    bench = Workbench(folder, arm=arm, **more)
    bench.inputs.remove_body("organ")
    return bench


def listed(bench, **joints):
    report = bench.run(0, lift=0, **joints)
    assert report.valid, report.sources
    return {" ".join(pair).replace("arm/", "") for pair in distances(report)}


def two_arms(folder, arm=None, other=(), **more):
    """The other's hand is 12 mm beside the first one's, and its finger 18 mm beside the finger."""
    entry = {"urdf": write_urdf(folder), "joint_topics": "other", "base_frame": "b", **dict(other)}
    frames = {"base": {}, "b": {"xyz": [0, 0.022, 0]}}
    bench = Workbench(folder, arm=arm, robots={"other": entry}, static_transforms=frames, **more)
    bench.inputs.remove_body("organ")
    bench.joints(0, "other")
    return bench


def test_two_arms_take_the_wider_of_their_thresholds(tmp_path):
    arm = {"slow_distance": 0.015, "stop_distance": 0.001, "uncertainty": 0.001}
    bench = two_arms(tmp_path, arm, {"slow_distance": 0.008, "stop_distance": 0.007})
    [pair] = bench.run(0).pairs
    assert (pair.near.body_a, pair.near.body_b) == ("arm/hand", "other/hand")
    assert (pair.near.distance, pair.clearance) == approx((0.012, 0.011))
    rule = pair.rule
    assert (rule.kind, rule.owner_a, rule.owner_b) == (PairKind.OTHER, "arm", "other")
    assert (rule.stop_distance, rule.slow_distance) == (0.007, 0.015)
    assert not bench.run(0, turn=-0.5).pairs


def test_both_arms_jacobian_rows_match_finite_differences(tmp_path):
    bench, step = two_arms(tmp_path), 1e-6
    joints = {"arm": {"slide": 0.003, "turn": -0.1}, "other": {"slide": 0.012, "turn": 0.05}}

    def hands(robot="arm", name="turn", change=0.0):
        for each, values in joints.items():
            bench.joints(0, each, **values | {name: values[name] + change * (each == robot)})
        return bench.cycle.run(bench.inputs.robots["arm"].report.stamp).pairs[0]

    bench.run(0)
    pair = hands()
    for name, row in (("arm", pair.jacobian), ("other", pair.jacobian_b)):
        for column, moved in enumerate(("slide", "turn")):
            slope = (hands(name, moved, step).near.distance - pair.near.distance) / step
            assert abs(slope) > 0.01 and row[column] == approx(slope, abs=1e-5)


def test_tools_are_measured_against_arms_and_each_other(tmp_path):
    tools = {"probe": {"topic": "probe", "slow_distance": 0.03}, "clip": {"topic": "clip"}}
    bench = Workbench(tmp_path, tools=tools)
    bench.inputs.remove_body("organ")
    bench.mesh(0, *cube(0.01, (0.085, 0, 0)), name="probe")
    bench.mesh(0, *cube(0.01, (0.123, 0, 0)), name="clip")
    assert distances(bench.run(0)) == approx(
        {("arm/hand", "probe"): 0.025, ("probe", "clip"): 0.028}
    )


def test_adjacent_and_rigidly_joined_links_are_left_out(tmp_path):
    assert listed(chain(tmp_path)) == OWN
    assert not listed(chain(tmp_path, arm={"self_collision": False}))


def test_an_arm_that_folds_onto_itself_has_one_row_for_both_ends(tmp_path):
    bench = chain(tmp_path, arm={"self_slow_distance": 0.005})
    assert not listed(bench)
    [pair] = bench.run(0, lift=0, jaw=-0.187).pairs
    assert (pair.near.body_a, pair.near.body_b) == ("arm/hand", "arm/finger")
    assert (pair.rule.kind, pair.rule.stop_distance) == (PairKind.SELF, 0.001)
    assert pair.near.distance == approx(0.003)
    assert (pair.jacobian, pair.jacobian_b) == (approx([0, 0, 0, 1]), [])


@pytest.mark.parametrize(("rates", "speed"), [([2, 0, 0, 0], 0.02), ([2, 0, 0, -0.5], 0.5)])
def test_only_relative_speed_counts_between_an_arms_own_links(tmp_path, rates, speed):
    bench = chain(tmp_path, arm={"self_slow_distance": 0.005})
    now = bench.run(0, lift=0).stamp + 1
    names = ["slide", "turn", "lift", "jaw"]
    bench.inputs.add_joints("arm", now, now, names, [0, 0, 0, -0.187], rates)
    [pair] = bench.cycle.run(now + 20_000_000).pairs
    assert pair.drift == approx(0.02 * speed, rel=1e-4)


def test_branches_count_unless_they_are_jaws(tmp_path):
    def branches(more):
        links = link("base"), link("left", -0.05), link("right", 0.05)
        joints = joint("slide", "base", "left"), joint("jaw", "base", "right", more=more)
        return listed(chain(tmp_path, robot(*links, *joints)))

    assert branches("") == {"left right"}
    assert not branches('<mimic joint="slide" multiplier="-1"/>')


@pytest.mark.parametrize(
    ("gap", "span", "reason"),
    [
        (0.002, 0.004, "within 10 mm"),
        (0.015, 0.01, "not touching"),
        (0.01, 0.015, None),
        (0.03, 0.02, None),
    ],
)
def test_links_built_close_are_left_out_and_named_unless_they_can_collide(
    tmp_path, gap, span, reason
):
    links = link("base", 0), link("post", 0.5), link("tip", 0.01 + gap)
    joints = (
        joint("slide", "base", "post", span=span / 2),
        joint("jaw", "post", "tip", span=span / 2),
    )
    bench = chain(tmp_path, robot(*links, *joints))
    assert listed(bench) == (set() if reason else {"base tip"})
    said = []
    type(bench.cycle)(bench.inputs).prepare(said.append)
    assert [reason in line for line in said if "base and tip" in line] == [True] * bool(reason)


def test_another_version_finds_the_close_links_again_without_a_warning(
    tmp_path, monkeypatch, caplog
):
    links = link("base", 0), link("post", 0.5), link("tip", 0.012)
    urdf = robot(*links, joint("slide", "base", "post"), joint("jaw", "post", "tip"))
    for version in ("old", "new"):
        for module in (cache, own_links):
            monkeypatch.setattr(module, "source_digest", lambda _, version=version: version)
        chain(tmp_path, urdf).cycle.prepare()
    assert "links/" not in caplog.text


@pytest.mark.parametrize(
    ("srdf", "expected"),
    [
        ('<group name="g"><link name="base"/></group>', OWN),
        ('<disable_collisions link1="pad" link2="base" reason="Never"/>', OWN - {"base pad"}),
        ('<enable_collisions link1="post" link2="hand"/>', OWN | {"post hand"}),
        (
            '<enable_collisions link1="finger" link2="base"/>'
            '<disable_default_collisions link="base"/>',
            OWN - {"base hand", "base pad"},
        ),
        (
            '<disable_collisions link1="base" link2="pad"/>'
            '<enable_collisions link1="base" link2="pad"/>',
            OWN - {"base pad"},
        ),
    ],
    ids=["silent", "disable", "enable", "default", "disable wins"],
)
def test_srdf(tmp_path, srdf, expected):
    assert listed(chain(tmp_path, srdf=srdf)) == expected


def test_an_srdf_may_name_links_above_the_base_link(tmp_path):
    srdf = '<disable_default_collisions link="base"/>'
    bench = chain(tmp_path, srdf=srdf, arm={"base_link": "post", "base_frame": "base"})
    assert listed(bench) == {"post pad", "post finger", "hand finger"}


@pytest.mark.parametrize(
    ("allowed", "left"),
    [
        ({}, {"hand other/hand", "finger other/finger"}),
        ({"other/hand": "arm/hand"}, {"finger other/finger"}),
        ([["arm/finger", "other"]], {"hand other/hand"}),
        ({"arm": ["other"]}, set()),
    ],
)
def test_allowed_collisions(tmp_path, allowed, left):
    assert listed(two_arms(tmp_path, allowed_collisions=allowed)) == left


def test_an_allowed_collision_with_a_structure(tmp_path):
    bench = Workbench(tmp_path, allowed_collisions={"organ": "arm/hand"})
    bench.mesh(0)
    assert list(distances(bench.run(0))) == [("arm/finger", "organ")]


@pytest.mark.parametrize(
    ("touch", "left"),
    [([], {"base", "post", "finger"}), (["finger", "arm/post"], {"base"})],
)
def test_an_attached_tool_may_touch_its_rigid_part_and_its_touch_links(tmp_path, touch, left):
    needle = {"topic": "needle", "attached_to": "arm/pad", "touch_links": touch}
    bench = chain(tmp_path, tools={"needle": needle})
    bench.mesh(0, *cube(0.01, (0.302, 0, 0)), name="needle", frame="pad")
    assert listed(bench) - OWN == {f"{name} needle" for name in left}


def test_an_attached_tool_meets_another_arm_as_part_of_its_own(tmp_path):
    tools = {"needle": {"topic": "needle", "attached_to": "arm/hand"}}
    limits = {"slow_distance": 0.009, "stop_distance": 0.002}
    bench = two_arms(tmp_path, limits, limits, tools=tools)
    bench.mesh(0, *cube(0.002, (0.05, 0.01, 0)), name="needle", frame="hand")
    [pair] = bench.run(0).pairs
    assert (pair.near.body_b, pair.rule.owner_b, pair.rule.stop_distance) == (
        "needle",
        "arm",
        0.002,
    )
    assert pair.near.distance == approx(0.006)
    assert pair.jacobian_b == approx([0, -pair.near.point_b[0], 0])


NEEDLE = {"topic": "needle", "attached_to": "arm/pad"}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"allowed_collisions": {"arm/hnad": "arm"}}, "did you mean 'arm/hand'"),
        ({"tools": {"n": NEEDLE | {"touch_links": "fingr"}}}, "tools.n: .*did you mean 'finger'"),
        ({"srdf": '<disable_collisions link1="base" link2="hnad"/>'}, "chain.srdf: .*mean 'hand'"),
        ({"srdf": '<enable_collision link1="base" link2="hand"/>'}, "mean 'enable_collisions'"),
        ({"srdf": '<disable_collisions link1="base" link="hand"/>'}, "has no link2"),
        ({"srdf": "<xacro:include/>"}, "expand it first"),
        ({"srdf": link("base")}, "URDF and not an SRDF"),
    ],
)
def test_a_mistake_in_a_filter_is_an_error(tmp_path, given, message):
    with pytest.raises(ProximityError, match=message):
        chain(tmp_path, **given)


def test_a_misspelt_link_is_reported_when_the_description_arrives(tmp_path):
    arm = {"urdf": None, "description_topic": "description"}
    bench = Workbench(tmp_path, arm=arm, allowed_collisions={"arm/hnad": "organ"})
    bench.inputs.set_description("arm", URDF)
    bench.mesh(0)
    report = bench.run(0)
    assert "did you mean 'arm/hand'" in report.sources[0].refusal
    assert report.pairs[0].near.distance == approx(HAND_GAP)
