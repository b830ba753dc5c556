"""`proximity-monitor run`: the nodes as separate processes, without `ros2 launch`."""

import argparse
import math
import signal
import sys
import time
from pathlib import Path

from proximity_monitor.cli.ros_options import add_ros_options
from proximity_monitor.ros.launcher import BAD_INPUT, NODES, NodeProcesses

_RESTART_PERIOD = 2.0
"""Seconds. A node that keeps dying must leave the others some CPU time."""


def add_parser(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    """Add the `run` subcommand."""
    parser = subparsers.add_parser(
        "run",
        help="start the nodes",
        description="Start the nodes and start again any that dies, until Ctrl-C.",
    )
    parser.add_argument("config", type=Path, metavar="CONFIG", help="the configuration file")
    parser.add_argument(
        "--enclaves", action="store_true", help="give each node its enclave of the SROS2 policy"
    )
    parser.add_argument(
        "--node", action="append", choices=NODES, help="start only this node; may be repeated"
    )
    add_ros_options(parser, "each node")
    parser.set_defaults(run=_run)


def _run(args: argparse.Namespace) -> int:
    from proximity_monitor.config.reader import load_config

    load_config(args.config)  # So that a mistake is reported once, before anything starts.
    stops: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
            signal.signal(number, lambda received, _: stops.append(received))
    with NodeProcesses(
        args.config,
        nodes=args.node or NODES,
        namespace=args.namespace,
        use_sim_time=args.use_sim_time,
        enclaves=args.enclaves,
        ros_args=args.ros_args,
    ) as nodes:
        refused = _keep_running(nodes, stops)
    # A node that is stopped before it has set up its handlers dies of the signal, harmlessly.
    clean = (0, -signal.SIGINT, -signal.SIGTERM)
    ended = {name: code for name, code in nodes.exited().items() if code not in clean}
    for name, code in ended.items():
        _say(f"{name} ended with exit code {code}")
    return BAD_INPUT if refused else int(bool(ended))


def _keep_running(nodes: NodeProcesses, stops: list[int]) -> bool:
    """Until a signal comes, or a node refuses its input, which another start would not cure."""
    started = dict.fromkeys(nodes.processes, -math.inf)
    while not stops:
        for name, code in nodes.exited().items():
            if code == BAD_INPUT:
                return True
            if time.monotonic() >= started[name] + _RESTART_PERIOD:
                _say(f"{name} ended with exit code {code}; starting it again")
                nodes.start(name)
                started[name] = time.monotonic()
        time.sleep(0.1)
    return False


def _say(text: str) -> None:
    print(f"proximity-monitor: {text}", file=sys.stderr, flush=True)
