"""`proximity-monitor policy`: the SROS2 access policy of a configuration."""

import argparse
from pathlib import Path


def add_parser(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    """Add the `policy` subcommand."""
    parser = subparsers.add_parser(
        "policy",
        help="print the SROS2 access policy of the nodes",
        description="Print an SROS2 access policy that lets each node use its own topics and "
        "services, and no others.",
    )
    parser.add_argument("config", type=Path, metavar="CONFIG", help="the configuration file")
    parser.add_argument("--namespace", default="", help="ROS namespace of the nodes")
    parser.add_argument(
        "--added",
        action="append",
        default=[],
        metavar="TOPIC",
        help="also allow a structure that is added while running; may hold a *, and be repeated",
    )
    parser.set_defaults(run=_run)


def _run(args: argparse.Namespace) -> int:
    from proximity_monitor.config.reader import load_config
    from proximity_monitor.ros.policy import policy_text

    print(policy_text(load_config(args.config), args.namespace, args.added), end="")
    return 0
