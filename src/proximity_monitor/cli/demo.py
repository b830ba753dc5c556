"""`proximity-monitor demo`: a built-in procedure, watched by the real monitor."""

import argparse
from pathlib import Path

from proximity_monitor.errors import ProximityError
from proximity_monitor.results import DEVICES


def add_parser(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    """Add the `demo` subcommand."""
    parser = subparsers.add_parser(
        "demo",
        help="watch an instrument press or cut a breathing organ",
        description="Watch an instrument press a breathing organ, or cut a piece off. The nodes "
        "run on this host only, in a ROS domain and namespace of their own. Without ROS 2, the "
        "same monitor runs in this process.",
    )
    parser.add_argument(
        "--scene",
        choices=("press", "cut", "guard"),
        default="press",
        help="what to play (default: press). In guard, an operator drives at a vessel, with the "
        "command filter off and then on",
    )
    parser.add_argument(
        "--duration",
        type=float,
        default=12.0,
        metavar="SECONDS",
        help="length of the procedure (default: 12)",
    )
    parser.add_argument(
        "--device", choices=DEVICES, default="auto", help="where forces are computed"
    )
    parser.add_argument("--no-ros", action="store_true", help="use one process even with ROS 2")
    parser.add_argument(
        "--picture", type=Path, metavar="FILE", help="draw the run; needs the `plot` extra"
    )
    parser.add_argument(
        "--record",
        type=Path,
        metavar="DIR",
        help="write a bag of the run, and a configuration that replays it, into a new folder",
    )
    parser.set_defaults(run=_run)


def _run(args: argparse.Namespace) -> int:
    from proximity_monitor.demo.run import check_options, run_demo

    check_options(args.duration, args.picture)
    if args.scene == "guard":
        from proximity_monitor.demo.closed_loop import run_closed_loop

        if args.record is not None:
            raise ProximityError("--record is for the scenes press and cut")
        return run_closed_loop(args.duration, not args.no_ros, args.picture)
    return run_demo(
        args.scene, args.duration, args.device, not args.no_ros, args.picture, args.record
    )
