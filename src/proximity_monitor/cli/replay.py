"""`proximity-monitor replay`: a verdict and a report for each rosbag."""

import argparse
import os
import sys
from collections.abc import Sequence
from contextlib import closing
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from proximity_monitor.errors import ProximityError
from proximity_monitor.replay.options import Options
from proximity_monitor.text import printable

if TYPE_CHECKING:
    from proximity_monitor.replay.batch import Outcome
    from proximity_monitor.replay.job import Job

_MOST_WORKERS = 8
"""By default. Each may take half a gigabyte."""


def add_parser(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    """Add the `replay` subcommand."""
    parser = subparsers.add_parser(
        "replay",
        help="score recordings",
        description="Replay rosbags through the monitor, with no ROS.",
        epilog="Exit code: 0 if every bag passed; 1 if a robot came within a stop distance or ran "
        "blind, or a bag is incomplete; 2 for bad input.",
    )
    add = parser.add_argument
    add("bags", nargs="+", type=Path, metavar="BAG", help="a rosbag2 folder, .mcap or .db3 file")
    add("--config", type=Path, required=True, help="the configuration file")
    add("--out", type=Path, required=True, metavar="DIR", help="where to write the results")
    add("--start", type=float, default=0.0, metavar="S", help="seconds into the bag to start at")
    add("--end", type=float, metavar="S", help="seconds into the bag to end at")
    add("--namespace", help="that of the relative topics (default: found from the bag)")
    add("--fixed-thresholds", action="store_true", help="ignore recorded changes to thresholds")
    add("--every-cycle", action="store_true", help="skip no cycle: slower, for a denser series")
    add("--results-bag", choices=("mcap", "sqlite3"), help="also write a bag for RViz or Foxglove")
    add = parser.add_argument_group("evaluation").add_argument
    add("--compare", type=Path, metavar="CONFIG", help="also score each bag with this one")
    add("--live", action="store_true", help="compare with what the live nodes recorded")
    add("--verify", action="store_true", help="check sampled frames against brute force")
    add = parser.add_argument_group("several bags").add_argument
    add("--jobs", type=int, metavar="N", help="local processes (default: one a core, up to 8)")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    add("--force", action="store_true", help="replay also the bags that are up to date in DIR")
    parser.set_defaults(run=_run)


def _run(args: argparse.Namespace) -> int:
    from proximity_monitor.replay.batch import folder_names, on_cluster
    from proximity_monitor.replay.job import Job
    from proximity_monitor.replay.overrides import load_settings

    if args.jobs is not None and args.jobs < 1:
        raise ProximityError(f"--jobs must be at least 1, not {args.jobs}")
    options = Options(**{field.name: getattr(args, field.name) for field in fields(Options)})
    configs = {args.config.name: load_settings(args.config)}
    if args.compare is not None:
        name = args.compare.name + " (compared)" * (args.compare.name in configs)
        configs[name] = load_settings(args.compare)
    bags = list(dict.fromkeys(Path(os.path.abspath(bag)) for bag in args.bags))
    out = args.out.absolute()
    if len(args.bags) > 1:
        named = zip(bags, folder_names(bags), strict=True)
        return _run_many([Job(bag, out / name, configs, options) for bag, name in named], args)
    job = Job(bags[0], out, configs, options)
    try:
        if args.scheduler is None:
            summary = job.run()
        else:
            (outcome,) = on_cluster([job], args.scheduler)
            if outcome.summary is None:
                raise ProximityError(outcome.error)
            summary = outcome.summary
    except ProximityError as error:
        raise ProximityError(printable(f"{args.bags[0]}: {error}")) from None
    for name, each in zip(configs, (summary, summary["compared"]), strict=False):
        _show(f"{args.bags[0]} with {name}", each)
    print(f"Report: {printable(str(args.out / 'report.html'))}")
    return 0 if summary["passed"] else 1


def _run_many(jobs: "list[Job]", args: argparse.Namespace) -> int:
    from rich.console import Console
    from rich.progress import track

    from proximity_monitor.replay import batch
    from proximity_monitor.replay.folder import Folder

    folder = Folder(args.out.absolute())
    folder.check([batch.TABLE])
    outcomes = {
        job.out.name: batch.Outcome(job.out.name, summary)
        for job in jobs
        if not args.force and (summary := job.finished())
    }
    if outcomes:
        print(f"{len(outcomes)} of {len(jobs)} bags are up to date; --force replays them again")
    if waiting := [job for job in jobs if job.out.name not in outcomes]:
        running = (
            batch.locally(waiting, args.jobs or min(len(os.sched_getaffinity(0)), _MOST_WORKERS))
            if args.scheduler is None
            else batch.on_cluster(waiting, args.scheduler)
        )
        with closing(running):
            for outcome in track(running, "Replaying", len(waiting), console=Console(stderr=True)):
                outcomes[outcome.name] = outcome
    ordered = [outcomes[job.out.name] for job in jobs]
    with folder.draft() as draft:
        batch.write_table(draft / batch.TABLE, ordered)
        folder.publish(draft, batch.TABLE)
    _show_all(ordered)
    return max(2 if o.summary is None else int(not o.summary["passed"]) for o in ordered)


def _show(title: str, summary: dict[str, Any]) -> None:
    verdict = "PASSED" if summary["passed"] else "FAILED"
    print(f"{printable(title)}: {verdict} after {summary['duration']:.6g} s")
    _print_table(
        ("Structure", "Nearest", "Link", "Slow (s)", "Stop (s)", "Contacts"),
        [
            (
                *(name, _millimetres(each["min_distance"]), each["min_distance_link"] or ""),
                *(f"{each[f'time_below_{zone}']:.2f}" for zone in ("slow", "stop")),
                str(each["contacts"]),
            )
            for name, each in summary["structures"].items()
        ],
    )
    if (live := summary["live"]) and live["latency_max"] is not None:
        print(
            f"Live: {live['compared']} distances compared; latency up to {live['latency_max']:g} s"
        )
    if checked := summary["verification"]:
        print(f"Brute force: {checked['pairs']} pairs checked in {checked['frames']} frames")
    for line in (*summary["reasons"], *summary["warnings"]):
        print(printable(line))


def _show_all(outcomes: "list[Outcome]") -> None:
    rows = []
    for outcome in outcomes:
        if (summary := outcome.summary) is None:
            rows.append((outcome.name, "ERROR", "", "", ""))
            print(
                printable(f"proximity-monitor: error: {outcome.name}: {outcome.error}"),
                file=sys.stderr,
            )
            continue
        measured = [
            (not each["guard"], each["min_distance"], name)
            for name, each in summary["structures"].items()
            if each["min_distance"] is not None
        ]
        _, distance, name = min(measured, default=(True, None, ""))
        verdict = "passed" if summary["passed"] else "FAILED"
        rows.append(
            (outcome.name, verdict, _millimetres(distance), name, f"{summary['blind_time']:.2f}")
        )
    _print_table(("Bag", "Verdict", "Nearest", "Structure", "Blind (s)"), rows)


def _print_table(columns: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table

    table = Table(*(Column(name, overflow="fold") for name in columns), box=None)
    for row in rows:
        table.add_row(*map(printable, row))
    Console(markup=False, emoji=False, highlight=False).print(table)


def _millimetres(distance: float | None) -> str:
    return "" if distance is None else f"{distance * 1000:.2f} mm"
