"""A workbench with the 1 kHz path beside its cycle, taking turns on one thread."""

import numpy as np
from support.workbench import Workbench, at

from proximity_monitor.monitor.force_samples import Sampler
from proximity_monitor.monitor.haptic import HapticCycle
from proximity_monitor.monitor.poses import Poses

OUTPUT = {"robot": "arm", "topic": "force", "enable_topic": "enable"}


class FastBench(Workbench):
    """`output` adds to the one force output, which is called `hand`."""

    def __init__(self, folder, output=None, **more):
        outputs = {"hand": OUTPUT | (output or {})}
        super().__init__(folder, HapticCycle, force_outputs=outputs, device="cpu", **more)
        self.poses = Poses(self.inputs)
        self.sampler = Sampler("hand", self.poses)

    def joints(self, t, robot="arm", **values):
        super().joints(t, robot, **values)
        values = {"slide": 0.0, "turn": 0.0, "jaw": 0.0, **values}
        self.poses.add_joints(robot, at(t), at(t), list(values), list(values.values()))

    def frame(self, t, child, origin, rotation=(0.0, 0.0, 0.0, 1.0), parent="world"):
        for inputs in (self.inputs, self.poses):
            inputs.add_transform(at(t), at(t), parent, child, origin, rotation)

    def run(self, t, **joints):
        report = super().run(t, **joints)
        self.outlook = self.cycle.outlook()
        self.poses.adopt(self.outlook.rigs)
        return report

    def step(self, t, **joints):
        """To one more pose, with no cycle."""
        self.joints(t, **joints)
        self.poses.advance(at(t))
        return self.outlook.step(self.poses, at(t))

    def answer(self, t, **joints):
        step = self.step(t, **joints)
        return step and self.outlook.answer(step, at(t))

    def sample(self, t, **joints):
        step = self.step(t, **joints)
        fault = self.outlook.faults[self.sampler.robot]
        return step and self.sampler.sample(at(t), at(t), fault, step.pushes.values())


def block(cells=3, side=0.1, centre=(0.25, 0, 0)):
    """The vertices and tetrahedra of a cube that is where the workbench's organ is."""
    ticks = np.linspace(-side / 2, side / 2, cells + 1)
    vertices = np.stack(np.meshgrid(ticks, ticks, ticks, indexing="ij"), -1).reshape(-1, 3) + centre
    strides = np.array([(cells + 1) ** 2, cells + 1, 1])
    lowest = np.indices((cells,) * 3).reshape(3, -1).T @ strides
    orders = [(0, 1, 2), (0, 2, 1), (1, 0, 2), (1, 2, 0), (2, 0, 1), (2, 1, 0)]
    paths = np.array([[0, *np.cumsum(strides[list(order)])] for order in orders])
    return vertices, (lowest[:, None, None] + paths).reshape(-1, 4)
