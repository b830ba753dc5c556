"""`proximity-monitor check`: find a wrong set-up before the robot moves."""

import argparse
import math
import sys
from pathlib import Path

from proximity_monitor.cli.ros_options import add_ros_options
from proximity_monitor.errors import ProximityError


def add_parser(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    """Add the `check` subcommand."""
    parser = subparsers.add_parser(
        "check",
        help="find a wrong set-up before the robot moves",
        description="List and draw every link and structure, and say what looks wrong. Exits with "
        "0 if all is well, 1 if the monitor would be blind to something, and 2 for bad input.",
    )
    parser.add_argument("config", type=Path, metavar="CONFIG", help="the configuration file")
    parser.add_argument(
        "--picture",
        type=Path,
        metavar="FILE.html",
        help="where to draw the scene (default: in the cache folder)",
    )
    parser.add_argument(
        "--accept",
        action="append",
        default=[],
        metavar="NAME",
        help="make warnings of the faults that are listed under this name; may be repeated",
    )
    live = parser.add_argument_group("on a running system")
    live.add_argument("--live", action="store_true", help="also check the topics; needs ROS 2")
    live.add_argument(
        "--wait",
        type=_seconds,
        default=10.0,
        metavar="SECONDS",
        help="the longest wait for every source to be known (default: 10)",
    )
    live.add_argument(
        "--duration",
        type=_seconds,
        default=3.0,
        metavar="SECONDS",
        help="how long to listen after that (default: 3)",
    )
    add_ros_options(live, "the listening node")
    parser.set_defaults(run=_run)


def _seconds(text: str) -> float:
    try:
        if 0 <= float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"expected a number of seconds, not {text!r}")


def _run(args: argparse.Namespace) -> int:
    if args.picture and args.picture.suffix.lower() not in (".html", ".htm"):
        raise ProximityError(f"{args.picture}: the picture is a web page, so end its name in .html")
    if sys.stderr.isatty():
        print("Checking. The first run compiles kernels, for a few minutes.", file=sys.stderr)

    from proximity_monitor.check.display import show
    from proximity_monitor.check.live import Listening
    from proximity_monitor.check.picture import draw
    from proximity_monitor.check.run import check
    from proximity_monitor.compute.cache import cache_folder, is_writable

    how = Listening(args.wait, args.duration, args.namespace, args.use_sim_time, args.ros_args)
    findings = check(args.config, how if args.live else None)
    findings.accept(args.accept)
    try:
        if not findings.bodies:
            findings.facts.append("Picture: none, since no body could be placed")
        elif args.picture or is_writable():
            path = args.picture or cache_folder() / "check" / f"{args.config.stem}.html"
            draw(findings, args.config.name, path := path.expanduser().absolute())
            findings.facts.append(f"Picture: {path.as_uri()}")
    finally:
        show(findings)
    return int(bool(findings.faults))
