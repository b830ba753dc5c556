"""Plays a procedure to the three nodes, and times each joint message's way to the state."""

import itertools
import math
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from proximity_monitor.bench.case import ANATOMY_RATE, JOINT_RATE, Case, there_and_back
from proximity_monitor.bench.processes import children_caching_in, resident_bytes
from proximity_monitor.bench.timing import Details
from proximity_monitor.demo.staging import START_UP_LIMIT, Staging, staging
from proximity_monitor.monitor.stamps import SECOND, nanoseconds
from proximity_monitor.results import Floats
from proximity_monitor.ros.launcher import NodeProcesses
from proximity_monitor.scene import Scene

if TYPE_CHECKING:
    from proximity_monitor.ros.operator import Operator


@dataclass(frozen=True)
class Lap:
    """The arrays have one entry for each joint message."""

    latencies: Floats
    """Seconds until the first state that rested on it, or on a later one."""
    inside: Any
    """Whether the last known state by then had the robot in contact."""
    unknown: Any
    """Whether the state was UNKNOWN when it was sent."""
    measured: Any
    """Whether a state rested on just this one."""
    rates: dict[str, float]

    def details(self, chosen: Any) -> Details:
        cycles = self.measured[chosen].mean() * self.rates["joint messages a second"]
        return {
            "median (ms)": 1e3 * float(np.median(self.latencies[chosen])),
            "states with new joints a second": float(cycles),
            "UNKNOWN (%)": 100 * float(self.unknown[chosen].mean()),
            **self.rates,
        }


class Player:
    """Plays the procedure forward and then backward, for ever."""

    def __init__(self, case: Case, speed_up: int) -> None:
        self._case, self._speed_up = case, speed_up
        self.duration, self.start_up = case.duration, math.nan
        # Computing each shape as it is due would take the nodes' share of the processor.
        moments = np.arange(math.ceil(self.duration * ANATOMY_RATE) + 2) / ANATOMY_RATE
        self._shapes = [
            {name: points.astype(np.float32) for name, points in case.vertices(t).items()}
            for t in moments.tolist()
        ]
        self._states: list[tuple[int, int, float]] = []
        """Each one's time of arrival, the stamp of its joints, and its distance."""

    def hear(self, state: Any, arrival: int) -> None:
        distance = state.distance if state.body_b in self._case.rest else math.inf
        self._states.append((arrival, nanoseconds(state.robot_stamp), distance))

    def start(self, stage: Staging, nodes: NodeProcesses, operator: "Operator") -> None:
        """Hold the first pose until the state is known."""
        self._stage, self._nodes, self._operator = stage, nodes, operator
        frame = self._case.robot.root_link
        self._bodies = {name: operator.body(f"anatomy/{name}", frame) for name in self._case.rest}
        for name, body in self._bodies.items():
            body.publish_mesh(self._shapes[0][name], self._case.rest[name].triangles)
        self._hold(START_UP_LIMIT)

    def ask_for_wrenches(self) -> None:
        """Until then `distance_field_node` is all but idle."""
        self._operator.ask_for_wrenches()
        for _ in range(ANATOMY_RATE // 2):
            self._hold(60.0)

    def play(self, seconds: float) -> Lap:
        self._states, sent, shapes = [], [], 0
        rate, per_shape = JOINT_RATE * self._speed_up, JOINT_RATE / ANATOMY_RATE
        start, shown = time.monotonic(), -1
        for count in itertools.count():
            if (elapsed := time.monotonic() - start) >= seconds:
                break
            t = there_and_back(elapsed, self.duration)
            sent.append(self._send_joints(t))
            if (frame := int(elapsed * rate / per_shape)) != shown:
                shown, shapes = frame, shapes + 1
                self._send_anatomy(t)
            if count % rate == 0:
                self._stage.check(self._nodes)
            # A tick that has been missed is left out, as a controller would.
            time.sleep(max(start + (int(elapsed * rate) + 1) / rate - time.monotonic(), 0.0))
        count = len(self._states)
        self._hold(60.0, t)
        rates = {"joint messages": len(sent), "shapes": shapes, "states": count}
        return self._lap(np.array(sent), {f"{k} a second": n / seconds for k, n in rates.items()})

    def _lap(self, sent: Any, rates: dict[str, float]) -> Lap:
        states = self._states[:]
        arrivals, stamps, distances = (np.array(column) for column in zip(*states, strict=True))
        first = np.searchsorted(np.maximum.accumulate(stamps), sent)
        unknown = stamps[np.maximum(np.searchsorted(arrivals, sent) - 1, 0)] == 0
        latencies = (arrivals[first] - sent) / SECOND
        return Lap(latencies, distances[first] <= 0, unknown, np.isin(sent, stamps), rates)

    def disagreement(self) -> float:
        """Between the state's distance and the library's, at the start of the procedure."""
        scene, case = Scene(), self._case
        poses = case.robot.link_poses(self._case.joints_at(0.0))
        for link, mesh in case.robot.meshes.items():
            scene.add(link, mesh, rigid=True, pose=poses[link])
        for name, mesh in case.rest.items():
            scene.add(name, mesh)
            scene.update(name, vertices=self._shapes[0][name])
        pairs = itertools.product(case.robot.meshes, case.rest)
        # The state names the pair that limits it most, which need not be the nearest.
        distances = np.array([near.distance for near in scene.distances(pairs)])
        for _ in range(20):
            self._hold(60.0)
        seen = [distance for *_, distance in self._states[-3:] if math.isfinite(distance)]
        return float(np.abs(distances - seen[-1]).min()) if seen else math.nan

    def footprint(self) -> Details:
        """Each node's resident memory."""
        nodes = self._nodes.processes.items()
        return {f"{name} (MB)": resident_bytes(process.pid) / 1e6 for name, process in nodes}

    def _hold(self, patience: float, t: float = 0.0) -> None:
        """Stand still until a state rests on that."""
        first, deadline = self._send_joints(t), time.monotonic() + patience
        while not (self._states and self._states[-1][1] >= first):
            self._stage.check(self._nodes)
            if time.monotonic() > deadline:
                raise self._stage.failure("the state stays UNKNOWN; is the machine overloaded?")
            self._send_joints(t)
            self._send_anatomy(t)
            time.sleep(1 / ANATOMY_RATE)

    def _send_joints(self, t: float) -> int:
        return self._operator.send_joints(self._case.joints_at(t))

    def _send_anatomy(self, t: float) -> None:
        row, share = divmod(t * ANATOMY_RATE, 1.0)
        before, after = self._shapes[int(row) : int(row) + 2]
        for name, body in self._bodies.items():
            body.publish_vertices(before[name] + np.float32(share) * (after[name] - before[name]))


@contextmanager
def playing(case: Case, speed_up: int = 1, cache: Path | None = None) -> Iterator[Player]:
    """The nodes, once their state is known. They keep their kernels in `cache`, or as usual."""
    player = Player(case, speed_up)
    with staging() as stage:
        from proximity_monitor.ros.operator import Operator

        with ExitStack() as stack:
            operator = Operator(stage.namespace, stage.remappings, player.hear)
            stack.callback(operator.close)
            started = time.monotonic()
            with children_caching_in(cache):
                nodes = stack.enter_context(stage.nodes(case.parameters()))
            player.start(stage, nodes, operator)
            player.start_up = time.monotonic() - started
            yield player
