"""`proximity-monitor publish`: mesh files, or numbered sequences of them, as live bodies."""

import argparse
from pathlib import Path

from proximity_monitor.cli.ros_options import add_ros_options
from proximity_monitor.errors import ProximityError
from proximity_monitor.files.units import SPACES, UNITS
from proximity_monitor.ros.launcher import why_no_ros
from proximity_monitor.wire.topics import token

_RATES = 0.001, 1000.0


def add_parser(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    """Add the `publish` subcommand."""
    parser = subparsers.add_parser(
        "publish",
        help="send mesh files as live bodies",
        description="Send mesh files as live bodies, until Ctrl-C or the end of the longest "
        "sequence. Files that differ only in a number are the successive shapes of one body.",
    )
    parser.add_argument(
        "sources",
        nargs="+",
        metavar="BODY",
        help="a mesh file, or a sequence: a folder, or a quoted pattern such as 'liver_*.vtk'",
    )
    parser.add_argument(
        "--topic",
        action="append",
        default=[],
        help="give one for each BODY (default: anatomy/<its name>), or one for all the files of "
        "a sequence",
    )
    parser.add_argument("--units", choices=UNITS, help="needed unless the files declare theirs")
    parser.add_argument("--space", choices=SPACES, help="convert files marked with the other one")
    parser.add_argument("--frame", default="world", help="the vertices' frame (default: world)")
    parser.add_argument(
        "--rate", type=float, default=30.0, metavar="HZ", help="shapes a second (default: 30)"
    )
    parser.add_argument("--loop", action="store_true", help="repeat each sequence")
    parser.add_argument(
        "--rigid", action="store_true", help="send each mesh once and no vertices, as for a tool"
    )
    parser.add_argument(
        "--tetrahedra", action="store_true", help="send the files' solid cells, not their surface"
    )
    add_ros_options(parser, "the publishing node")
    parser.set_defaults(run=_run)


def _run(args: argparse.Namespace) -> int:
    if not _RATES[0] <= args.rate <= _RATES[1]:
        raise ProximityError(
            "--rate must be from {:g} to {:g} Hz, not {:g}".format(*_RATES, args.rate)
        )
    if not args.frame.strip("/ "):
        raise ProximityError("--frame must name a frame")
    bodies = _bodies(args.sources, args.topic)
    for topic, files in bodies:
        if args.rigid and len(files) > 1:
            raise ProximityError(f"--rigid takes one file for each body; {topic} has {len(files)}")
    if reason := why_no_ros():
        raise ProximityError(f"cannot publish: {reason}")

    from proximity_monitor.ros.file_player import Playing, load_shapes, play

    # All are read first, so that a bad file is refused before anything has been sent.
    reading = args.units, args.space, args.tetrahedra
    shapes = [(topic, load_shapes(files, *reading)) for topic, files in bodies]
    ros_args = ["-p", "use_sim_time:=true"] * args.use_sim_time + args.ros_args
    play(shapes, Playing(args.frame, args.rate, args.loop, args.rigid), args.namespace, ros_args)
    return 0


def _bodies(sources: list[str], topics: list[str]) -> list[tuple[str, list[Path]]]:
    """Each body's topic, and its files in order."""
    from proximity_monitor.files.sequences import body_name, find_files, in_order

    found = [find_files(source) for source in sources]
    if len(topics) == 1:  # The shell may have expanded a pattern.
        found = [[file for files in found for file in files]]
    if topics and len(topics) != len(found):
        raise ProximityError(f"{len(topics)} topics were given for {len(found)} bodies")
    found = [in_order(files) for files in found]
    topics = topics or [f"anatomy/{token(body_name(files))}" for files in found]
    return list(zip(topics, found, strict=True))
