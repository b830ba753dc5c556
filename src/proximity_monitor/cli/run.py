"""`proximity-monitor run`: the nodes as separate processes, without `ros2 launch`."""

import argparse
import signal
import sys
import time
from pathlib import Path

from proximity_monitor.ros.launcher import NODES, NodeProcesses


def add_parser(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    """Add the `run` subcommand."""
    parser = subparsers.add_parser(
        "run",
        help="start the nodes",
        description="Start the nodes and keep them running until Ctrl-C.",
    )
    parser.add_argument("config", type=Path, metavar="CONFIG", help="the configuration file")
    parser.add_argument("--namespace", default="", help="ROS namespace of the nodes")
    parser.add_argument("--use-sim-time", action="store_true", help="take the time from /clock")
    parser.add_argument(
        "--node", action="append", choices=NODES, help="start only this node; may be repeated"
    )
    parser.add_argument(
        "--ros-args",
        nargs=argparse.REMAINDER,
        default=[],
        help="everything after this goes to each node, such as -r FROM:=TO or -p NAME:=VALUE",
    )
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
        ros_args=args.ros_args,
    ) as nodes:
        while not stops and not nodes.exited():
            time.sleep(0.1)
        ended = {} if stops else nodes.exited()
    if not ended:
        # A node that is stopped before it has set up its handlers dies of the signal, harmlessly.
        clean = (0, -signal.SIGINT, -signal.SIGTERM)
        ended = {name: code for name, code in nodes.exited().items() if code not in clean}
    for name, code in ended.items():
        print(f"proximity-monitor: {name} ended with exit code {code}", file=sys.stderr)
    if not ended:
        return 0
    # A node that went away by itself left the robot unwatched.
    return 2 if 2 in ended.values() else 1
