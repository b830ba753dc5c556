"""Parses the command line and turns bad input into one line and an exit code."""

import argparse
import sys
from collections.abc import Sequence

from proximity_monitor import __version__
from proximity_monitor.cli import bench, check, demo, policy, publish, replay, run
from proximity_monitor.compute.threads import thread_count
from proximity_monitor.errors import ProximityError
from proximity_monitor.ros.launcher import BAD_INPUT

INTERRUPTED = 130


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="proximity-monitor",
        description="Distances and contact forces between a surgical robot and anatomy.",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in (demo, check, run, policy, publish, replay, bench):
        command.add_parser(subparsers)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run one subcommand and return its exit code."""
    parser = make_parser()
    args = parser.parse_args(argv)
    try:
        thread_count()  # A bad setting would otherwise be refused only by the first heavy query.
        return int(args.run(args))
    except ProximityError as error:
        print(f"{parser.prog}: error: {error}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
