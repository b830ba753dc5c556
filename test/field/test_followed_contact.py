"""A scene remembers each contact's way in. Forces are at 1 N/mm."""

import numpy as np
import pytest
from support.contact import field_of
from support.presses import AROUND, LEADING, assert_a_press_rises, liver_and_jaw
from support.shapes import MM, ball, box, pose, sheet

import proximity_monitor as pm

LAW = pm.PenaltyLaw(1000)
SLAB = box((100, 100, 2), (0, 0, -1))


class Followed:
    def __init__(self, field, tissue):
        self.scene = pm.Scene()
        self.scene.add("tissue", tissue)
        self.scene.add("tool", field.mesh, rigid=True)
        self.scene.set_field("tool", field)

    def __call__(self, placed):
        self.scene.update("tool", pose=placed)
        return self.scene.wrenches([("tool", "tissue")], LAW)[0]

    def pushes(self, depths):
        """On the needle."""
        return np.array([self(pose((0.1, 0.2, 15 - depth))).force[2] for depth in depths])


@pytest.mark.parametrize("tissue", [SLAB, sheet(100)], ids=["slab", "sheet"])
def test_a_needle_is_held_however_far_through_it_is(tissue):
    depths = np.r_[1:30:2, 29:0:-4]
    assert Followed(field_of("needle"), tissue).pushes(depths) == pytest.approx(depths, rel=0.01)
    # A pose alone cannot tell, and a field remembers nothing.
    alone = [field_of("needle").wrench(tissue, LAW, pose((0, 0, 15 - d))) for d in range(1, 26, 4)]
    assert alone[-1].force[2] < 0


def test_the_way_in_moves_with_the_tissue():
    feel = Followed(field_of("needle"), SLAB)
    feel.pushes([5, 10])
    for lift in range(1, 15):
        feel.scene.update("tissue", vertices=SLAB.vertices + np.array([0, 0, lift * MM]))
        assert feel.pushes([10]) == pytest.approx(10 + lift, rel=0.01)


@pytest.mark.parametrize("ending", ["left", "leapt", "not asked", "new mesh", "new tool"])
def test_the_way_in_is_forgotten(ending):
    feel = Followed(field_of("needle"), SLAB)
    assert feel.pushes([5, 12] if ending == "leapt" else [5, 12, 19, 26])[-1] > 10
    if ending == "left":
        feel.pushes([33])
    elif ending == "not asked":
        feel.scene.wrenches([], LAW)
    elif ending == "new mesh":
        feel.scene.update("tissue", mesh=box((100, 100, 2), (0, 0, -1), splits=1))
    elif ending == "new tool":
        feel.scene.remove("tool")
        feel.scene.add("tool", field_of("needle").mesh, rigid=True)
        feel.scene.set_field("tool", field_of("needle"))
    assert feel.pushes([26]) == pytest.approx(-6, rel=0.01)


@pytest.mark.parametrize("tissue", [SLAB, sheet(100, (0, 0, -2))], ids=["slab", "sheet"])
@pytest.mark.parametrize(("margin", "reach"), [(0, 4), (2, 0), (2, 4)])
def test_a_tool_that_has_passed_right_through_is_let_go(tissue, margin, reach):
    field = pm.DistanceField(box((4, 4, 4)), device="cpu", margin=margin * MM)
    law, scene = pm.PenaltyLaw(1000, margin=margin * MM), Followed(field, tissue).scene
    for height in (1, -1, -3, -5):
        scene.update("tool", pose=(placed := pose((0.1, 0.2, height))))
        (contact,) = scene._prepare_contacts([("tool", "tissue")], law, reach=reach * MM)
    assert contact.closest.distance == pytest.approx(1 * MM)
    assert contact.wrench(placed).force == pytest.approx([0, 0, min(1 - margin, 0)], abs=0.05)


@pytest.mark.parametrize("query", ["wrenches", "_prepare_contacts"])
def test_a_refused_query_leaves_the_way_in_as_it_was(query):
    feel = Followed(field_of("needle"), SLAB)
    feel.pushes([5, 12, 19])
    with pytest.raises(pm.ProximityError, match="nobody"):
        getattr(feel.scene, query)([("tool", "nobody")], LAW)
    assert feel.pushes([26]) == pytest.approx(26, rel=0.01)


def test_sliding_round_an_organ_leaves_nothing_behind():
    field, organ = field_of("cube"), ball(20, splits=4)
    feel = Followed(field, organ)
    for angle in np.arange(0, 3.2, 0.08):
        placed = pose(turn=(angle, 0, 0)) @ pose((0, 0, 23))
        alone = field.wrench(organ, LAW, placed).force
        assert feel(placed).force == pytest.approx(alone, abs=0.02 * np.linalg.norm(alone))


@pytest.mark.parametrize("leading", LEADING)
def test_a_real_jaw_in_the_liver_never_pulls_and_never_falls(leading):
    liver, jaw = liver_and_jaw()
    feel = Followed(pm.DistanceField(jaw, device="cpu"), liver)
    for way in AROUND[AROUND.sum(axis=1) % 2 == 0]:
        assert_a_press_rises(feel, way, leading, steepest=2.5)
