"""A small world in which every distance can be worked out by hand.

The arm slides along x and turns about z. Its hand is a cube of 10 mm, 50 mm out from the turning
axis, and its finger is a cube of 4 mm that slides along the hand's z. The organ is a cube of
100 mm whose near face is the plane x = 0.2.
"""

import numpy as np
import trimesh

from proximity_monitor.config.reader import parse_settings
from proximity_monitor.monitor.inputs import Inputs
from proximity_monitor.monitor.proximity import ProximityCycle

URDF = """<robot name="arm">
  <link name="base"/>
  <link name="carriage"/>
  <link name="hand">
    <collision><origin xyz="0.05 0 0"/><geometry><box size="0.01 0.01 0.01"/></geometry></collision>
  </link>
  <link name="finger">
    <collision><geometry><box size="0.004 0.004 0.004"/></geometry></collision>
  </link>
  <joint name="slide" type="prismatic">
    <parent link="base"/><child link="carriage"/><axis xyz="1 0 0"/>
    <limit lower="-1" upper="1" effort="1" velocity="1"/>
  </joint>
  <joint name="turn" type="continuous">
    <parent link="carriage"/><child link="hand"/><axis xyz="0 0 1"/>
  </joint>
  <joint name="jaw" type="prismatic">
    <parent link="hand"/><child link="finger"/><origin xyz="0.02 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-1" upper="1" effort="1" velocity="1"/>
  </joint>
</robot>
"""

HAND_GAP = 0.145
FINGER_GAP = 0.178
"""To the organ, with every joint at zero."""


def cube(side, centre=(0, 0, 0)):
    """Its vertices and triangles."""
    box = trimesh.creation.box(extents=[side] * 3)
    return np.array(box.vertices) + centre, np.array(box.faces)


ORGAN, TRIANGLES = cube(0.1, (0.25, 0, 0))


def write_urdf(folder):
    path = folder / "arm.urdf"
    path.write_text(URDF)
    return str(path)


START = 1_700_000_000_123_456_789
"""A date that float seconds cannot hold."""
NO_TURN = (0.0, 0.0, 0.0, 1.0)


class Workbench:
    """A monitor of the arm and the organ. Times are seconds from `START`.

    `arm` and `organ` add to those two entries of the settings, and the rest adds to the top level.
    """

    def __init__(self, folder, cycle=ProximityCycle, arm=None, organ=None, analyser=None, **more):
        arm = {"urdf": write_urdf(folder), "joint_topics": ["joints"], **(arm or {})}
        values = {
            "static_transforms": {"base": {}},
            **more,
            "robots": {"arm": arm, **more.get("robots", {})},
            "anatomy": {"organ": {"topic": "organ", **(organ or {})}, **more.get("anatomy", {})},
        }
        self.refused = []
        self.inputs = Inputs(
            parse_settings(values, folder), lambda *why: self.refused.append(why), analyser
        )
        self.cycle = cycle(self.inputs)
        self.cycle.prepare()

    def joints(self, t, robot="arm", **values):
        values = {"slide": 0.0, "turn": 0.0, "jaw": 0.0, **values}
        self.inputs.add_joints(robot, at(t), at(t), list(values), list(values.values()))

    def mesh(self, t, vertices=ORGAN, triangles=TRIANGLES, name="organ", frame="world", revision=1):
        self.inputs.add_mesh(name, at(t), at(t), frame, revision, vertices, triangles)

    def vertices(self, t, vertices=ORGAN, frame="world", revision=1):
        self.inputs.add_vertices("organ", at(t), at(t), frame, revision, vertices)

    def frame(self, t, child, origin, rotation=NO_TURN, parent="world"):
        self.inputs.add_transform(at(t), at(t), parent, child, origin, rotation)

    def run(self, t, **joints):
        """A cycle at `t`, just after a joint sample."""
        self.joints(t, **joints)
        return self.cycle.run(at(t))


def at(t):
    return START + round(t * 1e9)


def shifted(x):
    """The organ's vertices, moved along x."""
    return ORGAN + np.array([x, 0, 0])


def gap(report):
    """The least distance in a report that must be valid."""
    assert report.valid, report.sources
    return report.pairs[0].near.distance


def distances(report):
    return {(pair.near.body_a, pair.near.body_b): pair.near.distance for pair in report.pairs}
