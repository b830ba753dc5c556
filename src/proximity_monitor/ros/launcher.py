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

NODES = ("nbody_node", "distance_field_node", "safety_node")

BAD_INPUT = 2
"""The exit code of a node that cannot start as it was asked to."""

PARENT_VARIABLE = "_PROXIMITY_MONITOR_PARENT"
"""Holds the launcher's process id. A node that finds itself orphaned stops."""


def enclave(node: str) -> str:
    """The SROS2 enclave that the access policy has for a node."""
    return f"/proximity_monitor/{node}"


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
        enclaves: bool = False,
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
        self._arguments = {name: [*arguments, *ros_args] for name in nodes}
        if {"distance_field_node", "safety_node"} <= set(nodes):
            self._arguments["safety_node"][1:1] = ["-p", "haptics:=true"]
        for name in self._arguments if enclaves else ():
            self._arguments[name][1:1] = ["--enclave", enclave(name)]
        self._env = {**os.environ, **(env or {}), PARENT_VARIABLE: str(os.getpid())}
        self._output = output
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        try:
            for name in self._arguments:
                self.start(name)
        except BaseException:
            self.stop()
            raise

    def start(self, name: str) -> None:
        """Start one that has ended."""
        self.processes[name] = subprocess.Popen(
            [sys.executable, "-m", f"proximity_monitor.ros.{name}", *self._arguments[name]],
            env=self._env,
            stdin=subprocess.DEVNULL,
            stdout=self._output,
            stderr=self._output,
            # Ctrl-C then reaches this process alone, which stops the nodes in order.
            start_new_session=True,
        )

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
