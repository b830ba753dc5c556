"""Parses the command line and turns bad input into one line and an exit code."""

import argparse
import sys
from collections.abc import Sequence

from proximity_monitor import __version__
from proximity_monitor.cli import bench, check, demo, policy, publish, replay, run
from proximity_monitor.errors import ProximityError

BAD_INPUT = 2
INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run one subcommand and return its exit code."""
    parser = argparse.ArgumentParser(
        prog="proximity-monitor",
        description="Distances and contact forces between a surgical robot and anatomy.",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in (demo, check, run, policy, publish, replay, bench):
        command.add_parser(subparsers)
    args = parser.parse_args(argv)
    try:
        return int(args.run(args))
    except ProximityError as error:
        print(f"{parser.prog}: error: {error}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
