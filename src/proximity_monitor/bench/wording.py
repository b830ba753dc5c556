"""Results as plain text, for the terminal and for the other outputs to build on."""

import math
import textwrap

from proximity_monitor.bench.record import Record, Section
from proximity_monitor.bench.timing import LeftOut, Row
from proximity_monitor.text import printable

_COLUMNS = "{:>14}{:>12}{:>9}{:>8}{:>8}  {:<17}{}"
_WIDTH = 100


def number(value: float, digits: int = 3) -> str:
    """To so many significant digits, but with all those before the point."""
    if not value or not math.isfinite(value):
        return f"{value:g}"
    text = f"{value:,.{max(0, digits - 1 - math.floor(math.log10(abs(value))))}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def figure(value: float, unit: str) -> str:
    if unit == "B":
        return f"{number(value / 1e6)} MB"
    return f"{number(value)} s" if value >= 1 else f"{number(1e3 * value)} ms"


def ratio(value: float | None) -> str:
    return "" if value is None else f"{number(value, 3 if value >= 1 else 2)}x"


def answers(row: Row) -> str:
    return "" if row.difference is None else "agree" if row.agrees else "DIFFER"


def details(row: Row) -> str:
    return "; ".join(
        f"{key}: {value if isinstance(value, str) else number(value)}"
        for key, value in row.details.items()
    )


def machine(record: Record) -> str:
    found, scale = record.machine, record.inputs["scale"]
    parts = [f"{found['processor']}, {found['cores']} cores", *found["devices"].values()]
    return "; ".join(parts + ([] if scale == 1 else [f"scale {scale:g}"]))


def heading(record: Record) -> str:
    return (
        f"{printable(machine(record))}\n"
        "The ratio is the peer's figure over ours. Compiling kernels is not timed.\n\n"
        + _COLUMNS.format("ours", "theirs", "ratio", "target", "goal", "answers", "peer")
    )


def line(result: Row | LeftOut) -> str:
    if isinstance(result, LeftOut):
        return printable(f"{result.workload}: left out: {result.reason}")
    compared = "" if result.difference is None else f"{answers(result)} ({result.difference:.0e})"
    figures = _COLUMNS.format(
        *(figure(side, result.unit) for side in (result.ours, result.theirs)),
        *map(ratio, (result.ratio, result.target, result.goal)),
        compared,
        printable(result.peer),
    )
    more = textwrap.wrap(printable(details(result)), _WIDTH - 8)
    return "\n".join([printable(result.workload), figures, *(" " * 8 + each for each in more)])


def failure(section: Section) -> str:
    return "\n".join(map(printable, f"{section.name}: FAILED: {section.failure}".split("\n")))


def summary(record: Record) -> str:
    """How many targets and goals were reached, and all that went wrong."""
    targets = [not row.misses_target for row in record.rows if row.target is not None]
    goals = [row.ratio >= row.goal for row in record.rows if row.goal is not None]
    lines = [
        f"Reached {sum(targets)} of {len(targets)} targets, and {sum(goals)} of {len(goals)} goals."
    ]
    for label, names in (
        ("Answers DIFFER", [row.workload for row in record.rows if not row.agrees]),
        ("FAILED", [each.name for each in record.sections if each.failure is not None]),
        ("Left out", [what for each in record.sections for what, _ in each.left_out]),
    ):
        lines += [printable(f"{label}: {'; '.join(names)}.")] if names else []
    return "\n".join(lines)
