"""The monitor without ROS: the cycles that the nodes run, called directly."""

import time
from collections import Counter
from collections.abc import Mapping

from proximity_monitor.config.reader import parse_settings
from proximity_monitor.demo.bag import Transcript
from proximity_monitor.demo.procedure import ROBOT, WORLD, Script, Update, body_topic, parameters
from proximity_monitor.demo.readings import Gap, Push, Recording
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.monitor.haptic import HapticCycle
from proximity_monitor.monitor.inputs import Inputs
from proximity_monitor.monitor.proximity import ProximityCycle, load_kernels
from proximity_monitor.monitor.stamps import SECOND
from proximity_monitor.replay.bag_writer import BagWriter
from proximity_monitor.safety.guard import Guard
from proximity_monitor.warm_up import warm_up_wrenches


class InProcessMonitor:
    """Its clock is the procedure's, so input is never late however slow the machine."""

    def __init__(self, procedure: Script, device: str) -> None:
        settings = parse_settings(parameters(device, procedure.meshes))
        load_kernels(settings)
        warm_up_wrenches(device)
        self._distances = ProximityCycle(Inputs(settings))
        self._forces = HapticCycle(Inputs(settings))
        self._cycles = self._distances, self._forces
        self._revisions: Counter[str] = Counter()
        self._procedure, self._guard = procedure, Guard(settings)
        self._transcript: Transcript | None = None
        self.send(0.0, procedure.joints(0.0), procedure.meshes)
        for cycle in self._cycles:
            cycle.prepare()

    def record(self, bag: BagWriter) -> None:
        """Write the whole run to `bag`. Call it before the first `send`."""
        self._transcript = Transcript(bag, self._procedure)
        start = self._procedure.joints(0.0), self._procedure.meshes
        self._transcript.inputs(_stamp(0.0), *start, self._revisions)

    def send(self, now: float, joints: Mapping[str, float], bodies: Mapping[str, Update]) -> None:
        """Give both cycles the joints, and what is new of `bodies`."""
        stamp = _stamp(now)
        self._revisions.update(name for name in bodies if isinstance(bodies[name], Mesh))
        if self._transcript is not None:
            self._transcript.inputs(stamp, joints, bodies, self._revisions)
        for inputs in (cycle.inputs for cycle in self._cycles):
            inputs.add_joints(ROBOT, stamp, stamp, list(joints), list(joints.values()))
            for name, update in bodies.items():
                if name not in inputs.structures:
                    inputs.add_structure(name, body_topic(name))
                header = name, stamp, stamp, WORLD, self._revisions[name]
                if update is None:
                    inputs.remove_body(name, stamp)
                elif isinstance(update, Mesh):
                    inputs.add_mesh(*header, update.vertices, update.triangles)
                else:
                    inputs.add_vertices(*header, update)

    def receive(self, now: float, recording: Recording, deadline: float) -> None:
        """Run each cycle once, then wait for the monotonic clock to reach `deadline`."""
        gaps, report = [], self._distances.run(_stamp(now))
        for pair in report.pairs:
            near = pair.near
            ends = near.point_a, near.point_b
            gaps.append(Gap(near.body_a, near.body_b, near.distance, pair.clearance, *ends))
        recording.add_gaps(now, gaps, report.sources)
        forces = self._forces.run(_stamp(now))
        wrenches = [pair.wrench for pair in forces.pairs if pair.wrench]
        recording.add_pushes(now, (Push(w.closest.body_b, w.force, w.reliable) for w in wrenches))
        if self._transcript is not None:
            self._guard.settings = self._distances.inputs.settings
            self._guard.see(report)
            self._transcript.outputs(report, forces, self._guard.judge(_stamp(now)))
        time.sleep(max(0.0, deadline - time.monotonic()))


def _stamp(now: float) -> int:
    # A stamp of zero means invalid data.
    return round((now + 1) * SECOND)
