"""Runs the liver procedure live against both nodes, and prints their rates and costs.

    . scripts/env.sh && python scripts/live_rate.py CASE.json

Joints go out at 100 Hz and every structure at 30 Hz, from this process. It keeps to this host and
to a ROS domain and namespace of its own. Run it twice: the first start fills the caches.
"""

import argparse
import json
import os
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
import psutil  # type: ignore[import-untyped, unused-ignore]
import rclpy
import yaml
from proximity_monitor.msg import PenaltyWrenchArray, ProximityArray
from rclpy.logging import LoggingSeverity, set_logger_level
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import JointState

from proximity_monitor.demo import isolation
from proximity_monitor.errors import ProximityError
from proximity_monitor.files.meshes import load_mesh
from proximity_monitor.ros import qos
from proximity_monitor.ros.body_publisher import BodyPublisher
from proximity_monitor.ros.launcher import NodeProcesses
from proximity_monitor.ros.process import spin_until
from proximity_monitor.wire import topics
from proximity_monitor.wire.incoming import nanoseconds

JOINT_RATE, ANATOMY_RATE = 100, 30
OUTPUTS = {
    "nbody_node": (topics.PAIRS, ProximityArray),
    "distance_field_node": (topics.WRENCHES, PenaltyWrenchArray),
}
PHASES = FREE, INSIDE = "free space", "inside the liver"


class Case:
    """The procedure. Its files are in `data`."""

    def __init__(self, path: Path, data: Path) -> None:
        case = json.loads(path.read_text())
        self.robot = {
            "urdf": str(data / case["urdf"]),
            "package_paths": [str(data / "robots")],
            "joint_topics": ["measured_js", "jaw/measured_js"],
        }
        self.bodies = {}
        for name, file in case["structures"].items():
            mesh = load_mesh(data / file, units=case["units"])
            rest = mesh.vertices + case["offset"]
            swing = (0.5 + 0.5 * np.sin(rest @ (20, 15, 10)))[:, None] * (0.002, 0.001, 0.006)
            self.bodies[name] = rest, swing, mesh.triangles
        frames = case["frames"]
        self.times = np.array([frame["t"] for frame in frames])
        self.joints = {
            name: np.array([frame["joints"][name] for frame in frames])
            for name in frames[0]["joints"]
        }
        self._least = [min(map(min, frame["distances"].values())) for frame in frames]

    def phase(self, t: float) -> str:
        """Whether any link is in the anatomy at time `t`."""
        return FREE if np.interp(t, self.times, self._least) > 0 else INSIDE


@dataclass
class Trace:
    """What one node published."""

    process: psutil.Process
    first_valid: float | None = None
    heard: list[tuple[int, bytes]] = field(default_factory=list)
    """Left serialised until the end, so that listening takes little from the nodes."""


class Run:
    """Holds the first pose until both nodes answer, and then plays the procedure."""

    def __init__(self, case: Case, node: Any, laps: int) -> None:
        self.case, self.node, self.laps = case, node, laps
        self.traces: dict[str, Trace] = {}
        self.began: int | None = None
        self.marks: list[tuple[float, list[float]]] = []
        """A time in the procedure, and each process's CPU seconds by then."""
        self._joints = [
            (node.create_publisher(JointState, topic, qos.JOINTS), JointState(name=names))
            for topic, names in (
                ("measured_js", [name for name in case.joints if name != "jaw"]),
                ("jaw/measured_js", ["jaw"]),
            )
        ]
        self._bodies = {name: BodyPublisher(node, f"anatomy/{name}") for name in case.bodies}
        for name, (rest, _, triangles) in case.bodies.items():
            self._bodies[name].publish_mesh(rest, triangles)
        node.create_timer(1 / JOINT_RATE, self._send_joints)
        node.create_timer(1 / ANATOMY_RATE, self._send_anatomy)

    def elapsed(self, stamp: int) -> float:
        return 0.0 if self.began is None else (stamp - self.began) / 1e9

    def _now(self) -> tuple[Any, float]:
        now = self.node.get_clock().now()
        return now.to_msg(), self.elapsed(now.nanoseconds) % self.case.times[-1]

    def _send_joints(self) -> None:
        stamp, t = self._now()
        for publisher, message in self._joints:
            message.header.stamp = stamp
            message.position = [
                float(np.interp(t, self.case.times, self.case.joints[name]))
                for name in message.name
            ]
            publisher.publish(message)

    def _send_anatomy(self) -> None:
        stamp, t = self._now()
        for name, (rest, swing, _) in self.case.bodies.items():
            self._bodies[name].publish_vertices(rest + np.sin(np.pi * t / 2) * swing, stamp)

    def _listener(self, name: str, started: float) -> Callable[[bytes], None]:
        trace = self.traces[name]

        def hear(data: bytes) -> None:
            if self.began is not None:
                trace.heard.append((time.time_ns(), data))
            elif trace.first_valid is None and deserialize_message(data, OUTPUTS[name][1]).valid:
                trace.first_valid = time.monotonic() - started

        return hear

    def play(self, nodes: NodeProcesses, started: float) -> None:
        for name, (topic, kind) in OUTPUTS.items():
            self.traces[name] = Trace(psutil.Process(nodes.processes[name].pid))
            self.node.create_subscription(kind, topic, self._listener(name, started), 100, raw=True)
        processes = [*(trace.process for trace in self.traces.values()), psutil.Process()]

        def finished() -> bool:
            t = self.elapsed(time.time_ns())
            if self.began is not None:
                self.marks.append((t, [sum(each.cpu_times()[:2]) for each in processes]))
            elif all(trace.first_valid is not None for trace in self.traces.values()):
                self.began = time.time_ns()
            return bool(nodes.exited() or t >= self.laps * self.case.times[-1])

        spin_until(self.node, finished)
        if ended := nodes.exited():
            raise ProximityError(f"a node ended: {ended}")

    def phase(self, elapsed: float) -> str:
        return self.case.phase(elapsed % self.case.times[-1])


def peak_megabytes(process: psutil.Process) -> float:
    lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 / 1e6 for line in lines if line.startswith("VmHWM"))


def report(run: Run) -> None:
    edges = np.array([t for t, _ in run.marks])
    spent = np.diff([cpu for _, cpu in run.marks], axis=0)
    phases = np.array([run.phase(t) for t in (edges[1:] + edges[:-1]) / 2])
    seconds = {phase: np.diff(edges)[phases == phase].sum() for phase in PHASES}
    for column, (name, trace) in enumerate(run.traces.items()):
        print(
            f"{name}: first valid result {trace.first_valid:.2f} s after its start, "
            f"peak memory {peak_megabytes(trace.process):.0f} MB"
        )
        results: dict[str, list[tuple[int, Any]]] = {phase: [] for phase in PHASES}
        for heard, data in trace.heard:
            message = deserialize_message(data, OUTPUTS[name][1])
            step = np.searchsorted(edges, run.elapsed(nanoseconds(message.header.stamp))) - 1
            if 0 <= step < len(phases):
                results[phases[step]].append((heard, message))
        for phase, found in results.items():
            # The robot is the first source, and its stamp is that of its stalest joint.
            late = [(at - nanoseconds(m.sources[0].stamp)) / 1e6 for at, m in found if m.valid]
            if not late:
                print(f"  {phase:17} no valid result")
                continue
            print(
                f"  {phase:17}{len(late) / seconds[phase]:6.1f} Hz valid, "
                f"{len(found) - len(late)} not; "
                f"CPU {1e3 * spent[phases == phase, column].sum() / len(found):.2f} ms a cycle; "
                f"joint stamp to result {np.median(late):.1f} ms median, "
                f"{np.percentile(late, 99):.1f} ms at 99%"
            )
    print(f"publisher: {spent[:, -1].sum() / (edges[-1] - edges[0]):.0%} of a core")


def main() -> int:
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    parser.add_argument("case", type=Path, help="psm_liver.json")
    parser.add_argument("--data", type=Path, help="default: `data` beside the case's folder")
    parser.add_argument("--laps", type=int, default=1, help="times to play the 8 s procedure")
    parser.add_argument("--device", default="auto", help="auto, opencl or cpu")
    args = parser.parse_args()
    if args.laps < 1:
        parser.error("--laps must be at least 1")
    case = Case(args.case, (args.data or args.case.resolve().parent.parent / "data").resolve())
    settings = {
        "device": args.device,
        "robots": {"psm1": case.robot},
        "anatomy": {name: {"topic": f"anatomy/{name}"} for name in case.bodies},
    }
    if sys.dont_write_bytecode:
        print("PYTHONDONTWRITEBYTECODE is set: a start may include compiling numba's own source")
    isolation.confine(os.environ)
    namespace = f"/live_rate_{os.getpid()}"
    with TemporaryDirectory() as folder:
        os.environ["ROS_LOG_DIR"] = folder
        config, log = Path(folder, "monitor.yaml"), Path(folder, "nodes.txt")
        config.write_text(yaml.safe_dump({"/**": {"ros__parameters": settings}}))
        set_logger_level("rcl", LoggingSeverity.ERROR)  # Jazzy warns of ROS_LOCALHOST_ONLY.
        rclpy.init(args=[], signal_handler_options=rclpy.SignalHandlerOptions.NO)
        run = Run(case, rclpy.create_node("procedure", namespace=namespace), args.laps)
        started, remappings = time.monotonic(), isolation.remappings(namespace)
        with (
            log.open("w") as output,
            NodeProcesses(config, namespace=namespace, ros_args=remappings, output=output) as nodes,
        ):
            try:
                run.play(nodes, started)
            except ProximityError:
                print(log.read_text(), file=sys.stderr)
                raise
            report(run)
        rclpy.shutdown()
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (ProximityError, OSError) as error:
        sys.exit(f"live_rate.py: {error}")
