"""A workbench with the 1 kHz path beside its cycle, taking turns on one thread."""

import numpy as np
from support.workbench import Workbench, at

from proximity_monitor.monitor.haptic import HapticCycle
from proximity_monitor.monitor.stance import Stance

OUTPUT = {"robot": "arm", "topic": "force", "enable_topic": "enable"}


class FastBench(Workbench):
    """`output` adds to the one force output, which is called `hand`."""

    def __init__(self, folder, output=None, **more):
        outputs = {"hand": OUTPUT | (output or {})}
        super().__init__(folder, HapticCycle, force_outputs=outputs, device="cpu", **more)
        self.stance = Stance(self.inputs)
        self.poses = self.stance.poses

    def joints(self, t, robot="arm", **values):
        super().joints(t, robot, **values)
        values = {"slide": 0.0, "turn": 0.0, "jaw": 0.0, **values}
        self.stance.take_joints("joints", (at(t), tuple(values), list(values.values()), ()), at(t))

    def frame(self, t, child, origin, rotation=(0.0, 0.0, 0.0, 1.0), parent="world"):
        def deliver(inputs, now):
            inputs.add_transform(now, now, parent, child, origin, rotation)

        deliver(self.inputs, at(t))
        self.stance.take_transforms(deliver, self.poses, at(t))

    def run(self, t, **joints):
        report = super().run(t, **joints)
        self.outlook = self.cycle.outlook()
        self.stance.adopt(self.outlook.rigs)
        return report

    def step(self, t, **joints):
        """To one more pose, with no cycle."""
        self.joints(t, **joints)
        self.stance.advance(at(t))
        return self.outlook.step(self.stance, at(t))

    def answer(self, t, **joints):
        step = self.step(t, **joints)
        return step and self.outlook.answer(self.stance, step, at(t))

    def sample(self, t, **joints):
        step = self.step(t, **joints)
        (fault,) = self.outlook.faults.values()
        return step and self.stance.sample("hand", at(t), at(t), fault, step.pushes.values())


def block(cells=3, side=0.1, centre=(0.25, 0, 0)):
    """The vertices and tetrahedra of a cube that is where the workbench's organ is."""
    ticks = np.linspace(-side / 2, side / 2, cells + 1)
    vertices = np.stack(np.meshgrid(ticks, ticks, ticks, indexing="ij"), -1).reshape(-1, 3) + centre
    strides = np.array([(cells + 1) ** 2, cells + 1, 1])
    lowest = np.indices((cells,) * 3).reshape(3, -1).T @ strides
    orders = [(0, 1, 2), (0, 2, 1), (1, 0, 2), (1, 2, 0), (2, 0, 1), (2, 1, 0)]
    paths = np.array([[0, *np.cumsum(strides[list(order)])] for order in orders])
    return vertices, (lowest[:, None, None] + paths).reshape(-1, 4)
