"""Contacts, separations, folds, added structures and statistics, as a cycle reports them."""

import numpy as np
import pytest
from pytest import approx
from support.shapes import box, joined
from support.workbench import HAND_GAP, ORGAN, Workbench, at, distances, shifted

from proximity_monitor import ProximityError
from proximity_monitor.monitor.haptic import HapticCycle
from proximity_monitor.monitor.statistics import summary

DUCT = box((200, 16, 200), (50, 1, 0))
"""As a cavity, its walls are 2 mm and 4 mm from the hand."""


def hand_contacts(report):
    return next(pair for pair in report.pairs if pair.near.body_a == "arm/hand").contacts


def test_a_cavity_shows_both_walls_each_with_its_own_motion(tmp_path):
    bench = Workbench(tmp_path, organ={"kind": "cavity", "uncertainty": 0.001})
    widening = DUCT.vertices * (1, 0.9, 1)
    bench.mesh(0, widening, DUCT.triangles)
    bench.vertices(0.1, DUCT.vertices)
    bench.inputs.add_joints("arm", at(0.1), at(0.1), ["slide", "turn", "jaw"], [0] * 3, [0, 0.2, 0])
    contacts = hand_contacts(bench.cycle.run(at(0.1)))
    assert [contact.near.distance for contact in contacts] == approx([0.002, 0.004])
    for contact, side, wall in zip(contacts, (-1, 1), (-0.007, 0.009), strict=True):
        near = contact.near
        assert contact.clearance == approx(near.distance - 0.001, abs=1e-8)
        assert near.normal == approx([0, side, 0])
        assert contact.velocity_b == approx([0, wall, 0])
        assert contact.velocity_a[1] == approx(0.2 * near.point_a[0], abs=1e-7)
        assert contact.closing_speed == approx(side * (0.2 * near.point_a[0] - wall), abs=1e-7)
        assert contact.jacobian == approx([0, -side * near.point_a[0], 0])


@pytest.mark.parametrize(("organ", "count"), [({}, 1), ({"contacts": 3}, 2)])
def test_a_solid_has_one_contact_unless_more_are_asked_for(tmp_path, organ, count):
    bench, walls = (
        Workbench(tmp_path, organ=organ),
        joined(box(20, (50, -17, 0)), box(20, (50, 19, 0))),
    )
    bench.mesh(0, walls.vertices, walls.triangles)
    found = [contact.near.distance for contact in hand_contacts(bench.run(0))]
    assert found == approx([0.002, 0.004][:count])
    assert bench.run(0, slide=-0.5).statistics.contact_searches == 0


def test_the_published_separation_parts_the_two(tmp_path):
    bench = Workbench(tmp_path)
    bench.mesh(0)
    [region] = bench.run(0, slide=HAND_GAP + 0.003).pairs[0].penetrations
    assert region.separation == approx([-0.003, 0, 0], abs=1.5e-4)
    pair = bench.run(0, slide=HAND_GAP + 0.003 + region.separation[0]).pairs[0]
    assert pair.near.distance > 0 and pair.penetrations == []


@pytest.mark.parametrize("count", [0, 1, 2])
def test_separations_go_to_the_deepest_pairs_and_the_rest_say_so(tmp_path, count):
    bench = Workbench(tmp_path, separations=count)
    bench.mesh(0)
    pairs = bench.run(0, slide=0.18).pairs
    assert [pair.penetrations is not None for pair in pairs] == [count > 0, count > 1]


def folded(gap):
    return joined(box(20, (250, 0, 0)), box(10, (265 + gap, 1, 2)))


def test_a_structure_is_measured_against_itself_only_when_its_shape_changes(tmp_path):
    bench = Workbench(tmp_path, organ={"self_proximity": 0.003, "self_penetration": True})
    bench.frame(0, "patient", (0, 0, 0))
    bench.mesh(0, folded(2).vertices, folded(2).triangles, frame="patient")
    [near] = bench.run(0).structures
    assert near.distances == approx(0.002) and near.penetrations == []
    assert len(near.triangles) and ((near.triangles < 12) != (near.partners < 12)).all()

    bench.vertices(0.01, folded(2).vertices, frame="patient")
    report = bench.run(0.01, slide=0.001)
    assert (report.structures, report.statistics.self_searches) == ([near], 0)

    bench.vertices(0.02, folded(-1).vertices, frame="patient")
    [crossed] = bench.run(0.02).structures
    [region] = crossed.penetrations
    assert crossed.distances.min() == 0
    assert np.abs(region.separation) == approx([0.001, 0, 0], abs=5e-5)

    bench.frame(0.03, "patient", (0, 0, 0.1), (0, 0, 0.5**0.5, 0.5**0.5))
    report = bench.run(0.03)
    [turned], (x, y, z) = report.structures[0].penetrations, region.point
    assert report.statistics.self_searches == 0
    assert turned.point == approx([-y, x, z + 0.1])
    assert turned.separation == approx([0, region.separation[0], 0])
    assert bench.run(9).structures == []


def test_statistics_count_each_cycles_own_work(tmp_path):
    bench = Workbench(tmp_path, organ={"slow_distance": 1}, culling="voronoi", device="cpu")
    bench.mesh(0)
    first, second = bench.run(0), bench.run(0)
    moved, still = first.statistics, second.statistics
    assert first.structures == [] and moved.self_searches == 0
    assert (moved.pairs, moved.box_survivors, moved.reported_pairs) == (2, 2, 2)
    assert moved.culling == "voronoi" and moved.samples and moved.methods
    assert (still.pairs, still.reused, still.box_survivors, still.methods) == (2, 2, 0, ())
    assert moved.seconds > moved.input_seconds + moved.voronoi_seconds + moved.exact_seconds
    assert summary([moved, still])["box_survivors"] == "1"


def test_an_added_structure_is_unknown_until_it_arrives_and_has_its_own_law(tmp_path):
    bench = Workbench(tmp_path, HapticCycle)
    bench.mesh(0, shifted(1))
    bench.run(0)
    keys = "stiffness: 200\nmargin: 4e-3\nstop_distance: 0.001"
    assert bench.inputs.add_structure("piece", "piece", keys)
    assert not bench.inputs.add_structure("piece", "piece", keys.replace("200", "2e2"))
    assert bench.run(0).unknown_sources == ["piece"]
    bench.mesh(0, ORGAN, name="piece")
    pair = bench.run(0, slide=HAND_GAP - 0.0035).pairs[0]
    assert (pair.near.body_b, pair.rule.stop_distance) == ("piece", 0.001)
    assert pair.wrench.force == approx([-200 * 0.0005, 0, 0], abs=0.03)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("a b", "t", ""), "'a b' is not a name"),
        (("", "t", ""), "'' is not a name"),
        (("piece", "", ""), "not a ROS topic"),
        (("arm", "t", ""), "same name"),
        (("piece", "organ", ""), "same topic"),
        (("organ", "organ", "timeout: 9"), "exists, with another timeout"),
        (("piece", "t", "stop_distanse: 1"), "did you mean 'stop_distance'"),
        (("piece", "t", "stop_distance: 1"), "is above slow_distance"),
        (("piece", "t", "ignore_links: hnad"), "did you mean 'hand'"),
        (("piece", "t", "file: a.stl"), "comes on the topic"),
        (("piece", "t", "{a"), "not valid YAML"),
        (("piece", "t", "timeout=1"), "expected keys and values"),
    ],
)
def test_a_bad_structure_is_refused_and_changes_nothing(tmp_path, arguments, message):
    bench = Workbench(tmp_path)
    bench.mesh(0)
    with pytest.raises(ProximityError, match=message):
        bench.inputs.add_structure(*arguments)
    report = bench.run(0)
    assert report.valid and distances(report) == approx({("arm/hand", "organ"): HAND_GAP})
