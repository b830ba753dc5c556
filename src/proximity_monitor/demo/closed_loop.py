"""The closed-loop demo: an operator drives at a breathing vessel, with the filter off and on."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from rich.console import Console

from proximity_monitor.config.reader import parse_settings
from proximity_monitor.demo import anatomy, display, procedure, signals
from proximity_monitor.demo.simulated_loop import STEP, SimulatedArm, SimulatedLoop
from proximity_monitor.demo.staging import START_UP_LIMIT, staging
from proximity_monitor.files.urdf import load_robot
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.results import Floats
from proximity_monitor.ros.launcher import why_no_ros
from proximity_monitor.safety.state import Level
from proximity_monitor.scene import Scene

VESSEL, STOP_DISTANCE = "vessel", 0.005

_TIP_LINK = "wrist"
_SPEED = 0.03
_START = 0.03
"""The jaws' height over the vessel."""
_JAWS = 0.026
"""From the wrist to their ends."""
_ALONG = np.array([0.2, 1.0, 0.0])
_PHASES = {"driving at it": 0.55, "sliding along": 0.75, "retreating": 1.0}
"""Each ends at this share of a run."""
_STEPS_PER_SHAPE, _LINES = 3, 12

Step = Callable[[SimulatedArm, Mapping[str, Floats], Floats], tuple[Level, Floats]]
"""Takes any new vertices and the operator's twist. Gives the level, and the joint rates allowed."""


class Moment(NamedTuple):
    time: float
    gap: float
    """Measured apart from the monitor, on the true pose and shape."""
    level: Level


def run_closed_loop(duration: float, use_ros: bool, picture: Path | None) -> int:
    """Run the whole demo and return its exit code."""
    console, vessel = Console(highlight=False), anatomy.vessel()
    vessel = Mesh(vessel.vertices - procedure.PORT, vessel.triangles)
    console.out(f"An operator drives a grasper at a breathing vessel, at {1e3 * _SPEED:g} mm/s.")
    reason = why_no_ros() if use_ros else "--no-ros was given"
    where = f"in one process, because {reason}" if reason else "over ROS 2 on this host only"
    console.out(f"Monitor: {where}")
    runs: dict[str, list[Moment]] = {}
    with signals.unwinding(), ExitStack() as stack:
        with display.waiting(console, display.STARTING):
            with signals.exiting(console):
                theatre, step = _Theatre(vessel), _in_process(vessel) if reason else None
            step = step or stack.enter_context(_over_ros(vessel, theatre))
        for name, filtered in (("off", False), ("on", True)):
            console.out(f"\nFilter {name}\n  time  operator       gap (mm)  state    mm/s")
            runs[name] = theatre.play(step, filtered, duration / 2, console)
    console.out(f"\nThe vessel's stop_distance is {1e3 * STOP_DISTANCE:g} mm.")
    for name, moments in runs.items():
        console.out(f"Least gap with the filter {name}: {1e3 * min(m.gap for m in moments):.1f} mm")
    if picture is not None:
        from proximity_monitor.demo.picture import draw_gaps

        curves = {f"filter {name}": [m[:2] for m in moments] for name, moments in runs.items()}
        draw_gaps(curves, STOP_DISTANCE, picture)
        console.out(f"Drew {picture}")
    return 0


class _Theatre:
    """The true world, in the frame of the grasper's port."""

    def __init__(self, vessel: Mesh) -> None:
        self._rest, self._robot = vessel.vertices + procedure.PORT, load_robot(procedure.URDF)
        self._target = anatomy.upper_face(np.array([[-0.33, -0.3]]))[0]
        self._scene, self._steps = Scene(), 0
        self._scene.add(VESSEL, vessel)
        for link, mesh in self._robot.meshes.items():
            self._scene.add(link, mesh, rigid=True)
        self._gap(self.arm(), self.vertices())

    def arm(self) -> SimulatedArm:
        """At its start."""
        outward = np.subtract(procedure.PORT, self._target)
        outward /= np.linalg.norm(outward)
        outward[2] += 0.1  # A straight wrist would leave its roll undecided.
        joints = procedure.joints_for(
            self._target + _START * outward, procedure.direction(outward), 0.05
        )
        return SimulatedArm(self._robot, _TIP_LINK, joints)

    def vertices(self) -> Floats:
        return anatomy.breathe(self._rest, self._steps * STEP) - procedure.PORT

    def play(self, step: Step, filtered: bool, seconds: float, console: Console) -> list[Moment]:
        arm, moments, count = self.arm(), [], round(seconds / STEP)
        # The arm has been put back by hand, which the monitor needs a moment to get over.
        for index in range(-50, count):
            self._steps += 1
            phase = next(name for name, end in _PHASES.items() if index < end * count)
            vertices, rates = self.vertices(), self._operator(arm, phase) * (index >= 0)
            sample = {} if self._steps % _STEPS_PER_SHAPE else {VESSEL: vertices}
            level, allowed = step(arm, sample, arm.jacobian @ rates)
            rates = allowed if filtered else rates
            arm.move(rates, STEP)
            if index >= 0:
                moments.append(moment := Moment(index * STEP, self._gap(arm, vertices), level))
            if index >= 0 and index % max(count // _LINES, 1) == 0:
                speed = 1e3 * np.linalg.norm(arm.jacobian[:3] @ rates)
                console.out(
                    f"{moment.time:6.1f}  {phase:15}{1e3 * moment.gap:8.1f}  "
                    f"{level.name:8}{speed:5.0f}"
                )
        return moments

    def _operator(self, arm: SimulatedArm, phase: str) -> Floats:
        """Joint rates that keep the wrist as it is. The operator does not know where to stop."""
        inward = procedure.direction(self._target - procedure.PORT)
        left = (self._target - procedure.PORT - arm.tip) @ inward - _JAWS
        velocity = {
            "driving at it": inward * np.clip(left / 0.003, 0, 1),
            "sliding along": procedure.direction(_ALONG - inward * (_ALONG @ inward)) / 2,
            "retreating": -inward / 2,
        }[phase]
        rates = np.zeros(len(arm.joints))
        rates[:3] = np.linalg.solve(arm.jacobian[:3, :3], _SPEED * velocity)
        return rates

    def _gap(self, arm: SimulatedArm, vertices: Floats) -> float:
        self._scene.update(VESSEL, vertices=vertices)
        for link in self._robot.meshes:
            self._scene.update(link, pose=arm.poses[link])
        pairs = [(link, VESSEL) for link in self._robot.meshes]
        return min(near.distance for near in self._scene.distances(pairs))


def _parameters() -> dict[str, Any]:
    command = {"input": "wanted", "output": "allowed", "tip_link": _TIP_LINK, "timeout": 0.5}
    # Generous timeouts, because the demo shares a laptop with whatever else is running.
    arm = {"joint_topics": [procedure.JOINT_TOPIC], "timeout": 0.5, "command": command}
    return {
        "world_frame": "port",
        "robots": {procedure.ROBOT: arm | {"urdf": str(procedure.URDF)}},
        "anatomy": {VESSEL: {"topic": VESSEL, "stop_distance": STOP_DISTANCE}},
    }


def _in_process(vessel: Mesh) -> Step:
    from proximity_monitor.monitor.proximity import load_kernels

    settings = parse_settings(_parameters())
    load_kernels(settings)
    loop = SimulatedLoop(settings, {VESSEL: vessel})

    def step(
        arm: SimulatedArm, sample: Mapping[str, Floats], twist: Floats
    ) -> tuple[Level, Floats]:
        state, rates = loop.step(arm, sample, twist)
        return state.level, rates

    return _in_time(step)


@contextmanager
def _over_ros(vessel: Mesh, theatre: _Theatre) -> Iterator[Step]:
    levels = [Level.UNKNOWN]

    def hear(message: Any, arrival: int) -> None:
        levels[0] = Level(message.level)

    with staging() as stage, stage.nodes(_parameters(), ("nbody_node", "safety_node")) as nodes:
        from proximity_monitor.ros.operator import Operator

        with closing(Operator(stage.namespace, stage.remappings, hear)) as operator:
            body = operator.body(VESSEL, "port")
            body.publish_mesh(vessel.vertices, vessel.triangles)

            def step(
                arm: SimulatedArm, sample: Mapping[str, Floats], twist: Floats
            ) -> tuple[Level, Floats]:
                stage.check(nodes)
                operator.send_joints(arm.joints)
                operator.command(twist.tolist())
                for vertices in sample.values():
                    body.publish_vertices(vertices)
                return levels[0], arm.rates(np.array(operator.allowed))

            arm, deadline = theatre.arm(), time.monotonic() + START_UP_LIMIT
            while step(arm, {VESSEL: theatre.vertices()}, np.zeros(6))[0] is Level.UNKNOWN:
                if time.monotonic() > deadline:
                    raise stage.failure("the nodes gave no results; try --no-ros")
                time.sleep(0.05)
            yield _in_time(step)


def _in_time(step: Step) -> Step:
    """At most one step in each period. A slow machine slows the operator and the breathing."""
    due = 0.0

    def timed(
        arm: SimulatedArm, sample: Mapping[str, Floats], twist: Floats
    ) -> tuple[Level, Floats]:
        nonlocal due
        time.sleep(max(due - time.monotonic(), 0.0))
        due = max(due, time.monotonic()) + STEP
        return step(arm, sample, twist)

    return timed
