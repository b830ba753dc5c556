"""`proximity-monitor bench`: each workload beside its fastest peer."""

import argparse
from pathlib import Path


def add_parser(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    """Add the `bench` subcommand."""
    parser = subparsers.add_parser(
        "bench",
        help="time the engines beside the fastest other libraries",
        description="Time each workload beside its fastest peer, and compare their answers. "
        "Needs the `bench` extra. Exits with 1 if any answers differ.",
    )
    parser.add_argument(
        "workloads",
        nargs="*",
        metavar="WORKLOAD",
        help="pair, procedure, rigid, crowd, breaking, folds, scaling, cloth, field or "
        "tetrahedra (default: all of those), or haptics, live or soak, which run the nodes",
    )
    parser.add_argument(
        "--scale", type=float, default=1.0, help="multiply the generated workloads' sizes by this"
    )
    parser.add_argument(
        "--case", type=Path, metavar="FILE", help="the procedure to run (default: the demo's)"
    )
    parser.add_argument(
        "--data",
        type=Path,
        metavar="DIR",
        help="where the case's paths start, and where ccd/frames is",
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the results here")
    parser.set_defaults(run=_run)


def _run(args: argparse.Namespace) -> int:
    from proximity_monitor.bench.run import run_benchmark

    return run_benchmark(args.workloads, args.scale, args.case, args.data, args.json)
