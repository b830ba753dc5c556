"""A robot under the command filter, in one process and on a simulated clock.

The monitor is the nodes' own code. Between it and the world are links that delay and drop.
"""

import heapq
import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from proximity_monitor.config.safety import TWIST
from proximity_monitor.config.settings import Settings
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.monitor.inputs import Inputs
from proximity_monitor.monitor.proximity import ProximityCycle
from proximity_monitor.monitor.stamps import SECOND
from proximity_monitor.results import Floats
from proximity_monitor.robot.kinematics import Robot
from proximity_monitor.safety.command_filter import CommandFilter
from proximity_monitor.safety.guard import Guard
from proximity_monitor.safety.spaces import Command
from proximity_monitor.safety.state import State

STEP = 0.01
"""Seconds between two joint samples, cycles and commands."""


class SimulatedArm:
    """Follows a twist of its tip, or joint rates, at once. Everything is in its root's frame."""

    def __init__(self, robot: Robot, tip_link: str, joints: Mapping[str, float]) -> None:
        self.robot, self._tip_link = robot, tip_link
        self._place(np.array([joints[name] for name in robot.joint_names]))

    def _place(self, positions: Floats) -> None:
        self.joints = dict(zip(self.robot.joint_names, positions.tolist(), strict=True))
        self.poses = self.robot.link_poses(self.joints)
        self.tip = self.poses[self._tip_link][:3, 3]
        self.jacobian = self.robot.twist_jacobian(self.poses, self._tip_link)

    def rates(self, twist: Floats) -> Floats:
        """The least joint motion that best gives the tip a twist."""
        return np.linalg.lstsq(self.jacobian, twist, rcond=1e-6)[0].astype(np.float64)

    def move(self, rates: Floats, seconds: float) -> None:
        self._place(np.array(list(self.joints.values())) + seconds * rates)


@dataclass(frozen=True)
class Network:
    """What happens to each joint sample, vertex sample, command and filtered command. Seconds."""

    delay: float = 0.0
    jitter: float = 0.0
    loss: float = 0.0


class SimulatedLoop:
    """For settings with one robot, which has a `command`, and structures that are streamed."""

    def __init__(self, settings: Settings, meshes: Mapping[str, Mesh]) -> None:
        (self._robot, robot), *_ = settings.robots.items()
        assert robot.command is not None
        self._command, self._meshes = robot.command, meshes
        self._cycle, self._now = ProximityCycle(Inputs(settings)), 0
        self.begin(Network(), np.random.default_rng(0))

    def begin(self, network: Network, rng: np.random.Generator) -> None:
        """Start afresh, so long after the last run that nothing of it is still fresh."""
        self._network, self._rng, self._now = network, rng, self._now + 10 * SECOND
        self._guard = Guard(self._cycle.inputs.settings)
        self._filter = CommandFilter(self._robot, self._command)
        self._underway: list[tuple[int, int, Callable[[], None]]] = []
        self._serial, self._followed = itertools.count(), (0, np.zeros(0))
        self._needs_meshes = True

    def step(
        self, arm: SimulatedArm, vertices: Mapping[str, Floats], twist: Floats
    ) -> tuple[State, Floats]:
        """Send the arm's joints, any new `vertices` and the operator's twist, and run one cycle.

        Returns the state, and the joint rates that the arm is to follow until the next step.
        """
        now = self._now = self._now + round(STEP * SECOND)
        inputs, frame = self._cycle.inputs, self._cycle.inputs.settings.world_frame
        joints = list(arm.joints), list(arm.joints.values())
        self._send(lambda: inputs.add_joints(self._robot, self._now, now, *joints))
        for name, points in vertices.items():
            if self._needs_meshes:
                inputs.add_mesh(name, now, now, frame, 1, points, self._meshes[name].triangles)
            self._send(partial(self._deliver_vertices, name, now, points))
        self._needs_meshes = self._needs_meshes and not vertices
        is_twist = self._command.type == TWIST
        names = () if is_twist else arm.robot.joint_names
        command = Command(now, frame, twist if is_twist else arm.rates(twist), names)
        self._send(partial(self._deliver_command, command))
        self._deliver()
        self._guard.see(self._cycle.run(now))
        verdict = self._guard.judge(now)
        self._send(partial(self._deliver_output, now, self._filter.output(verdict)))
        self._deliver()
        state, (_, values) = verdict.states[self._robot], self._followed
        if not len(values):
            return state, np.zeros(len(arm.joints))
        return state, arm.rates(values) if is_twist else values

    def _send(self, deliver: Callable[[], None]) -> None:
        network = self._network
        delay = network.delay + self._rng.uniform(-network.jitter, network.jitter)
        if self._rng.random() >= network.loss:
            arrival = self._now + round(delay * SECOND)
            heapq.heappush(self._underway, (arrival, next(self._serial), deliver))

    def _deliver(self) -> None:
        while self._underway and self._underway[0][0] <= self._now:
            heapq.heappop(self._underway)[2]()

    def _deliver_vertices(self, name: str, stamp: int, points: Floats) -> None:
        inputs = self._cycle.inputs
        inputs.add_vertices(name, self._now, stamp, inputs.settings.world_frame, 1, points)

    # DDS never hands over one publisher's messages out of order: an overtaken one is lost.

    def _deliver_command(self, command: Command) -> None:
        if self._filter.command is None or self._filter.command.stamp < command.stamp:
            self._filter.command = command

    def _deliver_output(self, stamp: int, values: Floats) -> None:
        if self._followed[0] < stamp:
            self._followed = stamp, values
