"""Starts the nodes as child processes and stops them again."""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import IO, Any

from proximity_monitor.errors import ProximityError, check_choice

NODES = ("nbody_node", "distance_field_node")

PARENT_VARIABLE = "PROXIMITY_MONITOR_PARENT"
"""Holds the launcher's process id. A node that finds itself orphaned stops."""


def why_no_ros() -> str | None:
    """What keeps the nodes from running in this Python, or None if nothing does."""
    if find_spec("rclpy") is None:
        return "ROS 2 is not sourced (rclpy cannot be imported)"
    # A pip install has the folder too, but with only the definitions in it.
    messages = find_spec("proximity_monitor.msg")
    if messages is None or messages.origin is None:
        return "the messages of proximity_monitor are not built (proximity_monitor.msg is missing)"
    return None


class NodeProcesses:
    """The monitor's nodes, one process each. They start at once and stop when `with` ends.

    `env` adds to this process's environment. `output` is a file for all that the nodes print;
    without it they share this process's terminal.
    """

    def __init__(
        self,
        config: str | Path,
        *,
        nodes: Sequence[str] = NODES,
        namespace: str = "",
        use_sim_time: bool = False,
        ros_args: Sequence[str] = (),
        env: Mapping[str, str] | None = None,
        output: IO[Any] | None = None,
    ) -> None:
        for name in nodes:
            check_choice("node", name, NODES)
        if reason := why_no_ros():
            raise ProximityError(
                f"cannot start the nodes: {reason}. Source a colcon workspace that holds this "
                "package, or run `make build` and `. scripts/env.sh` in its checkout"
            )
        # rcl reads the value as YAML, of which a JSON string is the safely quoted form.
        path = json.dumps(os.path.abspath(os.path.expanduser(config)), ensure_ascii=False)
        arguments = ["--ros-args", "-p", f"config:={path}"]
        if namespace.strip("/"):
            arguments += ["-r", f"__ns:=/{namespace.strip('/')}"]
        if use_sim_time:
            arguments += ["-p", "use_sim_time:=true"]
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        try:
            for name in dict.fromkeys(nodes):
                self.processes[name] = subprocess.Popen(
                    [sys.executable, "-m", f"proximity_monitor.ros.{name}", *arguments, *ros_args],
                    env={**os.environ, **(env or {}), PARENT_VARIABLE: str(os.getpid())},
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    # Ctrl-C then reaches this process alone, which stops the nodes in order.
                    start_new_session=True,
                )
        except BaseException:
            self.stop()
            raise

    def exited(self) -> dict[str, int]:
        """The exit code of each node that has ended."""
        codes = {name: process.poll() for name, process in self.processes.items()}
        return {name: code for name, code in codes.items() if code is not None}

    def stop(self, patience: float = 15.0) -> dict[str, int]:
        """Interrupt the nodes, kill any left after `patience` seconds, and return exit codes."""
        for process in self.processes.values():
            process.send_signal(signal.SIGTERM)
        deadline = time.monotonic() + patience
        for process in self.processes.values():
            try:
                process.wait(max(0.0, deadline - time.monotonic()))
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
        return self.exited()

    def __enter__(self) -> "NodeProcesses":
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()
