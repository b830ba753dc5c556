"""`proximity-monitor bench`: each workload beside its fastest peer."""

import argparse
from pathlib import Path

from proximity_monitor.bench.registry import WORKLOADS
from proximity_monitor.errors import ProximityError
from proximity_monitor.files.units import UNITS


def add_parser(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    """Add the `bench` subcommand."""
    parser = subparsers.add_parser(
        "bench",
        help="time the engines beside the fastest other libraries",
        description="Time each workload beside its fastest peer, and compare their answers.\n"
        "Needs the `bench` extra. Exits with 1 if any answers differ or a workload fails.",
        epilog=_workloads(),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help="see below")
    given = parser.add_argument_group("what to run on")
    given.add_argument(
        "--scale", type=float, default=1.0, help="multiply the generated sizes by this"
    )
    given.add_argument(
        "--mesh",
        type=Path,
        nargs="+",
        action="extend",
        default=[],
        metavar="FILE",
        help="use these meshes in place of generated ones; name any workloads first",
    )
    given.add_argument("--units", choices=UNITS, help="needed unless the meshes declare theirs")
    given.add_argument(
        "--case", type=Path, metavar="FILE", help="the procedure to run (default: the demo's)"
    )
    given.add_argument(
        "--data", type=Path, metavar="DIR", help="where the case's paths start, and ccd/frames is"
    )
    given.add_argument(
        "--device", choices=("opencl", "cpu"), help="for query and voronoi (default: both)"
    )
    given.add_argument("--no-ros", action="store_true", help="leave out all that runs the nodes")
    written = parser.add_argument_group("what to write")
    written.add_argument("--json", type=Path, metavar="FILE", help="everything, row by row")
    written.add_argument("--markdown", type=Path, metavar="FILE", help="a table of the results")
    written.add_argument("--plot", type=Path, metavar="FILE", help="the ratios, as PNG, SVG or PDF")
    parser.set_defaults(run=_run)


def _workloads() -> str:
    lines = []
    for named, heading in ((False, "workloads that run by default:"), (True, "only when named:")):
        lines.append(f"\n{heading}")
        lines += [
            f"  {name:<12}{each.summary}{' (needs ROS)' if each.needs_ros else ''}"
            for name, each in WORKLOADS.items()
            if each.only_when_named is named
        ]
    return "\n".join(lines).lstrip()


def _run(args: argparse.Namespace) -> int:
    from proximity_monitor.bench.given import Given, load_specimen
    from proximity_monitor.bench.outputs import Outputs
    from proximity_monitor.bench.run import run_benchmark
    from proximity_monitor.ros.launcher import why_no_ros

    if args.units and not args.mesh:
        raise ProximityError("--units is for the files of --mesh, and there are none")
    for path in args.mesh:
        if str(path) in WORKLOADS:
            raise ProximityError(f"name the workload {path} before --mesh, which takes only files")
    outputs = Outputs(args.json, args.markdown, args.plot)
    outputs.check(filter(None, [*args.mesh, args.case]))
    meshes = [load_specimen(path, args.units) for path in args.mesh]
    no_ros = "--no-ros was given" if args.no_ros else why_no_ros()
    given = Given(args.scale, meshes, args.case, args.data, args.device, no_ros)
    return run_benchmark(args.workloads, given, outputs)
