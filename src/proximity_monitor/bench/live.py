"""Plays a procedure to the three nodes, and times each joint message's way to the state."""

import itertools
import math
import os
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from proximity_monitor.bench.case import Case
from proximity_monitor.bench.timing import Row
from proximity_monitor.demo.staging import START_UP_LIMIT, Staging, staging
from proximity_monitor.errors import ProximityError
from proximity_monitor.monitor.stamps import SECOND, nanoseconds
from proximity_monitor.results import Floats
from proximity_monitor.ros.launcher import NodeProcesses, why_no_ros
from proximity_monitor.scene import Scene

if TYPE_CHECKING:
    from proximity_monitor.ros.operator import Operator

_JOINT_RATE, _ANATOMY_RATE, _CYCLE = 100, 30, 0.01
_SOAK_SECONDS, _SOAK_PARTS, _SOAK_SPEED_UP = 1800.0, 10, 10


def live(scale: float, case: Case) -> Iterator[Row]:
    """At the usual rates, there and back twice. The target is two cycles."""
    with _playing(case, 1) as player:
        lap = player.play(max(4 * player.duration * scale, 0.5))
        difference = player.disagreement()
        for name, chosen in (("free space", ~lap.inside), ("in contact", lap.inside)):
            if chosen.any():
                details = lap.details(chosen) | player.footprint()
                details["first known state (s)"] = player.start_up
                yield _row(f"joint message to state, {name}", lap, chosen, difference, details)


def soak(scale: float, case: Case) -> Iterator[Row]:
    """Half an hour at ten times the rates. Each row is a tenth of it, beside the first tenth."""
    with _playing(case, _SOAK_SPEED_UP) as player:
        seconds, first = _SOAK_SECONDS * scale / _SOAK_PARTS, None
        for part in range(1, _SOAK_PARTS + 1):
            # Whole trips there and back, so that each part sees the same motion.
            trips = round(seconds / (2 * player.duration))
            lap = player.play(trips * 2 * player.duration or seconds)
            everything = np.ones_like(lap.inside)
            details = lap.details(everything) | player.footprint()
            worst = float(np.quantile(lap.latencies, 0.99))
            first = first or worst
            difference = player.disagreement() if part == _SOAK_PARTS else 0.0
            name = f"soak, part {part}, 99th percentile"
            yield Row(name, worst, "part 1", first, None, difference, 1e-5, details)


def _row(name: str, lap: "_Lap", chosen: Any, difference: float, details: dict[str, Any]) -> Row:
    worst = float(np.quantile(lap.latencies[chosen], 0.99))
    return Row(f"{name}, 99%", worst, "two cycles", 2 * _CYCLE, 1.0, difference, 1e-5, details)


@dataclass(frozen=True)
class _Lap:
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

    def details(self, chosen: Any) -> dict[str, float | str]:
        cycles = self.measured[chosen].mean() * self.rates["joint messages a second"]
        return {
            "median (ms)": 1e3 * float(np.median(self.latencies[chosen])),
            "states with new joints a second": float(cycles),
            "UNKNOWN (%)": 100 * float(self.unknown[chosen].mean()),
            **self.rates,
        }


class _Player:
    """Plays the procedure forward and then backward, for ever."""

    def __init__(self, case: Case, speed_up: int) -> None:
        self._case, self._speed_up = case, speed_up
        self._times = np.array(list(case.joints))
        self._joints = {n: [j[n] for j in case.joints.values()] for n in case.robot.joint_names}
        self.duration, self.start_up = float(self._times[-1]) or 1.0, math.nan
        # Computing each shape as it is due would take the nodes' share of the processor.
        moments = np.arange(math.ceil(self.duration * _ANATOMY_RATE) + 2) / _ANATOMY_RATE
        self._shapes = [
            {name: points.astype(np.float32) for name, points in case.vertices(t).items()}
            for t in moments.tolist()
        ]
        self._states: list[tuple[int, int, float]] = []
        """Each one's time of arrival, the stamp of its joints, and its distance."""

    def parameters(self) -> dict[str, Any]:
        case = self._case
        paths = {"urdf": str(case.urdf), "package_paths": [*map(str, case.package_paths)]}
        return {
            "world_frame": case.robot.root_link,
            "robots": {"arm": paths | {"joint_topics": ["joint_states"]}},
            "anatomy": {name: {"topic": f"anatomy/{name}"} for name in case.rest},
        }

    def hear(self, state: Any, arrival: int) -> None:
        distance = state.distance if state.body_b in self._case.rest else math.inf
        self._states.append((arrival, nanoseconds(state.robot_stamp), distance))

    def start(self, stage: Staging, nodes: NodeProcesses, operator: "Operator") -> None:
        """Hold the first pose until the state is known."""
        self._stage, self._nodes, self._operator = stage, nodes, operator
        frame, started = self._case.robot.root_link, time.monotonic()
        self._bodies = {name: operator.body(f"anatomy/{name}", frame) for name in self._case.rest}
        for name, body in self._bodies.items():
            body.publish_mesh(self._shapes[0][name], self._case.rest[name].triangles)
        self._hold(START_UP_LIMIT)
        self.start_up = time.monotonic() - started

    def play(self, seconds: float) -> _Lap:
        self._states, sent, shapes = [], [], 0
        rate, per_shape = _JOINT_RATE * self._speed_up, _JOINT_RATE / _ANATOMY_RATE
        start, shown = time.monotonic(), -1
        for count in itertools.count():
            if (elapsed := time.monotonic() - start) >= seconds:
                break
            t = self.duration - abs(elapsed % (2 * self.duration) - self.duration)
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

    def _lap(self, sent: Any, rates: dict[str, float]) -> _Lap:
        states = self._states[:]
        arrivals, stamps, distances = (np.array(column) for column in zip(*states, strict=True))
        first = np.searchsorted(np.maximum.accumulate(stamps), sent)
        unknown = stamps[np.maximum(np.searchsorted(arrivals, sent) - 1, 0)] == 0
        latencies = (arrivals[first] - sent) / SECOND
        return _Lap(latencies, distances[first] <= 0, unknown, np.isin(sent, stamps), rates)

    def disagreement(self) -> float:
        """Between the state's distance and the library's, at the start of the procedure."""
        scene, case = Scene(), self._case
        poses = case.robot.link_poses(self._joints_at(0.0))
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

    def footprint(self) -> dict[str, float | str]:
        """Each node's resident memory, where the system tells it."""
        found: dict[str, float | str] = {}
        for name, process in self._nodes.processes.items():
            if (path := Path(f"/proc/{process.pid}/statm")).exists():
                pages = int(path.read_text().split()[1])
                found[f"{name} (MB)"] = pages * os.sysconf("SC_PAGE_SIZE") / 1e6
        return found

    def _hold(self, patience: float, t: float = 0.0) -> None:
        """Stand still until a state rests on that."""
        first, deadline = self._send_joints(t), time.monotonic() + patience
        while not (self._states and self._states[-1][1] >= first):
            self._stage.check(self._nodes)
            if time.monotonic() > deadline:
                raise self._stage.failure("the state stays UNKNOWN; is the machine overloaded?")
            self._send_joints(t)
            self._send_anatomy(t)
            time.sleep(1 / _ANATOMY_RATE)

    def _joints_at(self, t: float) -> dict[str, float]:
        return {name: float(np.interp(t, self._times, q)) for name, q in self._joints.items()}

    def _send_joints(self, t: float) -> int:
        return self._operator.send_joints(self._joints_at(t))

    def _send_anatomy(self, t: float) -> None:
        row, share = divmod(t * _ANATOMY_RATE, 1.0)
        before, after = self._shapes[int(row) : int(row) + 2]
        for name, body in self._bodies.items():
            body.publish_vertices(before[name] + np.float32(share) * (after[name] - before[name]))


@contextmanager
def _playing(case: Case, speed_up: int) -> Iterator[_Player]:
    if reason := why_no_ros():
        raise ProximityError(f"this workload runs the nodes, but {reason}")
    player = _Player(case, speed_up)
    with staging() as stage, stage.nodes(player.parameters()) as nodes:
        from proximity_monitor.ros.operator import Operator

        with closing(Operator(stage.namespace, stage.remappings, player.hear)) as operator:
            player.start(stage, nodes, operator)
            yield player
