"""A cube of 2 mm that slides along x, y and z, and a wall, under a guard and a command filter.

The wall fills x > 0. `gap` is the cube's distance from it, in mm.
"""

import numpy as np
from support.workbench import at, cube

from proximity_monitor.config.reader import parse_settings
from proximity_monitor.monitor.inputs import Inputs
from proximity_monitor.monitor.proximity import ProximityCycle
from proximity_monitor.safety.command_filter import CommandFilter
from proximity_monitor.safety.guard import Guard
from proximity_monitor.safety.spaces import Command

MM = 1e-3
WALL, TRIANGLES = cube(0.2, (0.1, 0, 0))
TWIST = {"type": "twist", "input": "wanted", "output": "allowed", "tip_link": "tool"}
JOG = {"type": "joint_jog", "input": "jog_wanted", "output": "jog_allowed"}
AXES = ("x", "y", "z")

_SLIDE = """<link name="{child}">{shape}</link>
  <joint name="{name}" type="prismatic">
    <parent link="{parent}"/><child link="{child}"/><axis xyz="{axis}"/>
    <limit lower="-1" upper="1" effort="1" velocity="1"/>
  </joint>"""


def box(size, origin="0 0 0"):
    return (
        f'<collision><origin xyz="{origin}"/><geometry><box size="{size}"/></geometry></collision>'
    )


def write_gantry(folder, shape=None, more="", name="gantry"):
    shape = shape or box("0.002 0.002 0.002")
    slides = [
        _SLIDE.format(name="x", parent="world", child="rail", axis="1 0 0", shape=""),
        _SLIDE.format(name="y", parent="rail", child="sledge", axis="0 1 0", shape=""),
        _SLIDE.format(name="z", parent="sledge", child="tool", axis="0 0 1", shape=shape),
    ]
    path = folder / f"{name}.urdf"
    path.write_text(f'<robot name="g"><link name="world"/>{"".join(slides)}{more}</robot>')
    return str(path)


def joints_at(gap, y=0.0, z=0.0):
    return {"x": -(gap + 1) * MM, "y": y * MM, "z": z * MM}


class Gantry:
    """`arm` and `wall` add to those entries of the settings, and the rest to the top level."""

    def __init__(self, folder, arm=None, wall=None, mesh=(WALL, TRIANGLES), **more):
        arm = {"joint_topics": ["joints"], "command": TWIST, **(arm or {})}
        arm["urdf"] = arm.get("urdf") or write_gantry(folder)
        wall = {"topic": "wall", "timeout": 0, **(wall or {})}
        robots, anatomy = more.pop("robots", {}), more.pop("anatomy", {})
        self.settings = parse_settings(
            {"robots": {"arm": arm, **robots}, "anatomy": {"wall": wall, **anatomy}, **more}
        )
        self.inputs = Inputs(self.settings)
        self.cycle, self.guard = ProximityCycle(self.inputs), Guard(self.settings)
        command = self.settings.robots["arm"].command
        self.filter = command and CommandFilter("arm", command)
        self.t = 0.0
        self.inputs.add_mesh("wall", at(0), at(0), "world", 1, *mesh)

    @property
    def now(self):
        return at(self.t)

    def joints(self, joints, robot="arm", stamp=None):
        stamp = self.now if stamp is None else stamp
        self.inputs.add_joints(robot, self.now, stamp, list(joints), list(joints.values()))

    def wall(self, shift, vertices=WALL):
        moved = vertices + np.array([shift * MM, 0, 0])
        self.inputs.add_vertices("wall", self.now, self.now, "world", 1, moved)

    def step(self, gap=None, y=0.0, z=0.0, seconds=0.01, before=lambda: None):
        """One cycle, after a joint sample if there is a `gap`. Returns the arm's state."""
        self.t += seconds
        if gap is not None:
            self.joints(joints_at(gap, y, z))
        before()
        self.report = self.cycle.run(self.now)
        self.guard.see(self.report)
        return self.judge(0.0)

    def judge(self, seconds):
        """The same, some time later with no cycle."""
        self.t += seconds
        self.verdict = self.guard.judge(self.now)
        return self.verdict.states["arm"]

    def settle(self, gap, seconds=0.3, **where):
        return [self.step(gap, **where) for _ in range(round(seconds / 0.01))][-1]

    def send(self, values, frame="world", joints=(), stamp=None):
        stamp = self.now if stamp is None else stamp
        self.filter.command = Command(stamp, frame, np.array(values, float), joints)
        return self.filter.output(self.verdict)

    def allowed(self, velocity, gap, **where):
        """What becomes of a translation in mm/s, once it has had time to get up to speed."""
        values = np.array(velocity) * MM
        jog = self.settings.robots["arm"].command.type == "joint_jog"
        for _ in range(10):
            self.step(gap, **where)
            sent = self.send(values, joints=AXES) if jog else self.send([*values, 0, 0, 0])
        assert not sent[3:].any()
        return sent[:3] / MM
