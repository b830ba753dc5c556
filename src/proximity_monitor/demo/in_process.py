"""The monitor without ROS: the cycles that the nodes run, called directly."""

import time
from collections.abc import Mapping

from proximity_monitor.config.reader import parse_settings
from proximity_monitor.demo.procedure import ROBOT, WORLD, Procedure, parameters
from proximity_monitor.demo.readings import Gap, Push, Recording
from proximity_monitor.monitor.haptic import HapticCycle
from proximity_monitor.monitor.inputs import Inputs
from proximity_monitor.monitor.proximity import ProximityCycle
from proximity_monitor.monitor.stamps import SECOND
from proximity_monitor.results import Floats
from proximity_monitor.warm_up import warm_up_distances, warm_up_wrenches

_REVISION = 1


class InProcessMonitor:
    """Its clock is the procedure's, so input is never late however slow the machine."""

    def __init__(self, procedure: Procedure, device: str) -> None:
        warm_up_distances("auto", device, self_proximity=False)
        warm_up_wrenches(device)
        settings = parse_settings(parameters(device))
        self._distances = ProximityCycle(Inputs(settings))
        self._forces = HapticCycle(Inputs(settings))
        self._cycles = self._distances, self._forces
        start = _stamp(0.0)
        for cycle in self._cycles:
            for name, mesh in procedure.meshes.items():
                cycle.inputs.add_mesh(
                    name, start, start, WORLD, _REVISION, mesh.vertices, mesh.triangles
                )
            cycle.prepare()

    def send(self, now: float, joints: Mapping[str, float], bodies: Mapping[str, Floats]) -> None:
        """Give both cycles the joints, and the vertices of `bodies`."""
        stamp = _stamp(now)
        for cycle in self._cycles:
            cycle.inputs.add_joints(ROBOT, stamp, stamp, list(joints), list(joints.values()))
            for name, vertices in bodies.items():
                cycle.inputs.add_vertices(name, stamp, stamp, WORLD, _REVISION, vertices)

    def receive(self, now: float, recording: Recording, deadline: float) -> None:
        """Run each cycle once, then wait for the monotonic clock to reach `deadline`."""
        gaps = []
        for pair in self._distances.run(_stamp(now)).pairs:
            near = pair.near
            ends = near.point_a, near.point_b
            gaps.append(Gap(near.body_a, near.body_b, near.distance, pair.clearance, *ends))
        recording.add_gaps(now, gaps)
        wrenches = [pair.wrench for pair in self._forces.run(_stamp(now)).pairs if pair.wrench]
        recording.add_pushes(now, (Push(w.closest.body_b, w.force, w.reliable) for w in wrenches))
        time.sleep(max(0.0, deadline - time.monotonic()))


def _stamp(now: float) -> int:
    # A stamp of zero means invalid data.
    return round((now + 1) * SECOND)
