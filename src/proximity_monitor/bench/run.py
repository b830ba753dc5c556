"""Runs the chosen workloads, and prints and stores each result as it comes."""

import time
from collections.abc import Sequence

from proximity_monitor.bench import wording
from proximity_monitor.bench.given import Given
from proximity_monitor.bench.isolation import rows_apart
from proximity_monitor.bench.outputs import Outputs
from proximity_monitor.bench.record import Record, Section
from proximity_monitor.bench.registry import WORKLOADS
from proximity_monitor.bench.timing import LeftOut, Row
from proximity_monitor.errors import ProximityError, check_choice
from proximity_monitor.text import printable


def run_benchmark(names: Sequence[str], given: Given, outputs: Outputs) -> int:
    """Returns 1 if any answers differ or a workload fails. A missed target is only reported."""
    for name in names:
        check_choice("workload", name, WORKLOADS)
        if WORKLOADS[name].needs_ros and given.no_ros:
            raise ProximityError(f"the {name} workload runs the nodes, but {given.no_ros}")
    given.check()
    usual = [name for name, workload in WORKLOADS.items() if not workload.only_when_named]
    record = Record.begin(given)
    print(wording.heading(record), flush=True)
    try:
        for name in dict.fromkeys(names or usual):
            _run(name, given, record, outputs)
        record.complete = True
    finally:
        outputs.finish(record)
    print(f"\n{wording.summary(record)}")
    if not record.is_sound:
        return 1
    for section in record.sections if names else ():
        if not section.rows:
            reasons = "; ".join(f"{what}: {why}" for what, why in section.left_out)
            raise ProximityError(printable(f"nothing was measured for {reasons}"))
    return 0


def _run(name: str, given: Given, record: Record, outputs: Outputs) -> None:
    workload, section, started = WORKLOADS[name], Section(name), time.monotonic()
    record.sections.append(section)
    absent = given.no_ros if workload.needs_ros else None
    try:
        for result in [LeftOut(name, absent)] if absent else rows_apart(workload, given):
            if isinstance(result, Row):
                section.rows.append(result)
            else:
                section.left_out.append(result)
            outputs.update(record)
            print(wording.line(result), flush=True)
    except ProximityError as error:
        section.failure = str(error)
        print(wording.failure(section), flush=True)
    section.seconds = time.monotonic() - started
    outputs.update(record)
