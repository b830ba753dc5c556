"""Runs the chosen workloads, and prints and stores their results."""

import json
import math
import os
import platform
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

from proximity_monitor import __version__
from proximity_monitor.bench.case import built_in_case, load_case
from proximity_monitor.bench.cloth import cloth
from proximity_monitor.bench.field_build import field_build
from proximity_monitor.bench.haptics import haptics
from proximity_monitor.bench.live import live, soak
from proximity_monitor.bench.nbody import breaking, crowd, scaling
from proximity_monitor.bench.pair import pair, rigid
from proximity_monitor.bench.procedure import procedure
from proximity_monitor.bench.tetrahedra import tetrahedra
from proximity_monitor.bench.timing import Row
from proximity_monitor.bench.within_one import folds
from proximity_monitor.errors import ProximityError, check_choice

_LINE = "{:<48}{:>11}{:>26}{:>9}{:>8}  {}"


def run_benchmark(
    names: Sequence[str], scale: float, case: Path | None, data: Path | None, output: Path | None
) -> int:
    """Returns 1 if any answers differ from a peer's. A missed speed target is only reported."""
    if not 0.001 <= scale <= 100:
        raise ProximityError(f"--scale must be between 0.001 and 100, not {scale}")
    given = load_case(case, data or case.parent) if case else None
    workloads: dict[str, Callable[[float], Iterator[Row]]] = {
        "pair": pair,
        "procedure": lambda _: procedure(given or built_in_case(max(5, round(41 * scale)))),
        "rigid": rigid,
        "crowd": crowd,
        "breaking": breaking,
        "folds": folds,
        "scaling": scaling,
        "cloth": lambda scale: cloth(scale, data),
        "field": field_build,
        "tetrahedra": tetrahedra,
    }
    # These start the nodes, so they need ROS, and run only when they are named.
    usual = list(workloads)
    for name, workload in (("haptics", haptics), ("live", live), ("soak", soak)):
        workloads[name] = partial(workload, case=given or built_in_case(41))
    for name in names:
        check_choice("workload", name, workloads)
    if output and not os.access(output.parent, os.W_OK):
        raise ProximityError(f"cannot write {output}: its folder is missing or read-only")
    print(f"{_machine()}\nThe first run compiles kernels, which is not timed.\n", flush=True)
    print(_LINE.format("workload", "ours", "peer", "ratio", "target", "answers"))
    rows = []
    for name in names or usual:
        for row in workloads[name](scale):
            rows.append(row)
            print(_describe(row), flush=True)
    if output:
        _store(rows, output)
    return 0 if all(row.agrees for row in rows) else 1


def _machine() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    models = [line.partition(": ")[2] for line in lines if line.startswith("model name")]
    return f"{models[0] if models else platform.machine()}, {os.cpu_count()} cores"


def _describe(row: Row) -> str:
    line = _LINE.format(
        row.workload,
        f"{1e3 * row.ours:,.2f} ms",
        f"{row.peer} {1e3 * row.theirs:,.2f} ms",
        f"{row.ratio:.1f}x",
        "" if row.target is None else f"{row.target:g}x",
        f"{'agree' if row.agrees else 'DIFFER'} ({row.difference:.0e})",
    )
    details = (
        f"{key}: {value:,.2f}" if isinstance(value, float) else f"{key}: {value}"
        for key, value in row.details.items()
    )
    return f"{line}\n    {'; '.join(details)}" if row.details else line


def _store(rows: list[Row], output: Path) -> None:
    results = [{**asdict(row), "ratio": row.ratio, "agrees": row.agrees} for row in rows]
    for result in results:
        if not math.isfinite(result["difference"]):
            result["difference"] = None
    document = {"package": __version__, "machine": _machine(), "results": results}
    try:
        output.write_text(json.dumps(document, indent=2) + "\n", encoding="utf-8")
    except OSError as error:
        raise ProximityError(f"cannot write {output}: {error.strerror}") from error
