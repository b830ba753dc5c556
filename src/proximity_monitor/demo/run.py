"""Plays the procedure to a monitor in real time, and shows what comes back."""

import math
import os
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import Protocol

from rich.console import Console

from proximity_monitor.compute.opencl import describe_device
from proximity_monitor.demo import bag, display, isolation, signals
from proximity_monitor.demo.cutting import Cutting
from proximity_monitor.demo.procedure import Procedure, Script, Update
from proximity_monitor.demo.readings import Recording
from proximity_monitor.demo.staging import START_UP_LIMIT
from proximity_monitor.errors import ProximityError
from proximity_monitor.replay.bag_writer import BagWriter
from proximity_monitor.ros.launcher import NODES, why_no_ros

_JOINT_PERIOD = 1 / 100
_ANATOMY_PERIOD = 1 / 30
_LONGEST_STEP = 0.05
_SHORTEST_RUN = 1.0


class Monitor(Protocol):
    """Either way of running the monitor. `now` is the time in the procedure."""

    def record(self, bag: BagWriter) -> None:
        """Write its inputs and outputs to `bag` from now on."""

    def send(self, now: float, joints: Mapping[str, float], bodies: Mapping[str, Update]) -> None:
        """Give it the joints, and what is new of `bodies`."""

    def receive(self, now: float, recording: Recording, deadline: float) -> None:
        """Record its results until the monotonic clock reaches `deadline`."""


def check_options(duration: float, picture: Path | None) -> None:
    """Raise for what would otherwise fail only after the run."""
    if not _SHORTEST_RUN <= duration < math.inf:
        raise ProximityError(f"the duration must be {_SHORTEST_RUN:g} s or more, not {duration:g}")
    if picture is not None:
        _check_picture(picture)


def run_demo(
    scene: str,
    duration: float,
    device: str,
    use_ros: bool,
    picture: Path | None,
    record: Path | None,
) -> int:
    """Run the whole demo and return its exit code."""
    if record is not None:
        bag.check_folder(record)
    console = Console(highlight=False)
    procedure: Script = Cutting(duration) if scene == "cut" else Procedure(duration)
    triangles = sum(len(mesh.triangles) for mesh in procedure.meshes.values())
    console.out(f"{procedure.title} ({triangles:,} triangles).")
    console.out(f"Device:  {describe_device(device)}")

    recording = Recording()
    with signals.unwinding(), ExitStack() as stack:
        monitor = _start(stack, console, procedure, device, use_ros)
        if record is not None:
            monitor.record(stack.enter_context(bag.recorded(record, procedure, device)))
        started = time.monotonic()
        with display.live_table(console, procedure, recording) as show:
            _play(procedure, monitor, recording, show)
        elapsed = time.monotonic() - started
    console.print(display.summary(procedure, recording, elapsed))

    if picture is not None:
        from proximity_monitor.demo.picture import draw

        draw(procedure, recording, picture)
        console.out(f"Drew {picture}")
    if record is not None:
        console.out("\nRecorded. This gives a report, and fails the grasper for touching:")
        console.out(f"  {bag.replay_command(record)}")
    return 0


def _check_picture(path: Path) -> None:
    if find_spec("matplotlib") is None:
        raise ProximityError("the picture needs matplotlib: install the `plot` extra")
    if path.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise ProximityError(f"the picture must be a .png or .jpg file, not {path}")
    if not path.parent.is_dir():
        raise ProximityError(f"cannot write {path}: there is no folder {path.parent}")


def _start(
    stack: ExitStack, console: Console, procedure: Script, device: str, use_ros: bool
) -> Monitor:
    """Start a monitor, and wait until it knows every body."""
    monitor: Monitor
    if reason := why_no_ros() if use_ros else "--no-ros was given":
        console.out(f"Monitor: in one process, because {reason}")
        with signals.exiting(console), display.waiting(console, display.STARTING):
            from proximity_monitor.demo.in_process import InProcessMonitor

            return InProcessMonitor(procedure, device)

    from proximity_monitor.demo.over_ros import start_nodes

    namespace = isolation.new_namespace()
    monitor = stack.enter_context(start_nodes(procedure, device, namespace))
    console.out(f"Monitor: {', '.join(NODES)}, over ROS 2 on this host only")
    console.out(f"Topics:  {namespace}/*, in ROS domain {os.environ['ROS_DOMAIN_ID']}")
    with display.waiting(console, display.STARTING):
        heard, limit = Recording(), time.monotonic() + START_UP_LIMIT
        while any(len(known) < len(procedure.meshes) for known in heard.latest()):
            if time.monotonic() > limit:
                raise ProximityError("the nodes gave no results; try --no-ros")
            monitor.send(0.0, procedure.joints(0.0), procedure.updates(0.0))
            monitor.receive(0.0, heard, time.monotonic() + _LONGEST_STEP)
    return monitor


def _play(
    procedure: Script, monitor: Monitor, recording: Recording, show: Callable[[float], None]
) -> None:
    now = anatomy_due = 0.0
    deadline = time.monotonic()
    while now < procedure.duration:
        began, bodies = deadline, {}
        if now >= anatomy_due:
            bodies = procedure.updates(now)
            anatomy_due += _ANATOMY_PERIOD
        with signals.postponed():
            monitor.send(now, procedure.joints(now), bodies)
            monitor.receive(now, recording, began + _JOINT_PERIOD)
        show(now)
        # A short delay is made up in the next step; a stall slows the procedure, so that no
        # part of it goes unseen.
        deadline = max(began + _JOINT_PERIOD, time.monotonic() - _JOINT_PERIOD)
        now += min(deadline - began, _LONGEST_STEP)
