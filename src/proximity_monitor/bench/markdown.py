"""The results as Markdown, in the form that docs/performance.md has them."""

import re
from collections.abc import Iterable

from proximity_monitor.bench import wording
from proximity_monitor.bench.record import Record
from proximity_monitor.bench.timing import Row
from proximity_monitor.text import printable

_MARKUP = re.compile(r"[\\`*_\[\]<>|&~$]|@(?=\S)|:(?=//)|(?<=www)\.")
_HEADINGS = ("Workload", "Peer", "Theirs", "Ours", "Ratio", "Target", "Goal", "Answers")


def as_markdown(record: Record) -> str:
    """One table of every row, then what is missing from it, and then each row's details."""
    versions = ", ".join(f"{name} {version}" for name, version in record.versions.items())
    notes = ["Bold ratios miss their target."]
    for section in record.sections:
        notes += [f"Left out: {what}: {why}." for what, why in section.left_out]
        notes += [] if section.failure is None else [f"Failed: {section.name}: {section.failure}."]
    notes += [] if record.complete else ["The run had not ended."]
    details = [[_text(r.workload), _text(wording.details(r))] for r in record.rows if r.details]
    blocks = [
        _text(f"Measured on {wording.machine(record)}, with {versions}."),
        _table(_HEADINGS, map(_cells, record.rows)),
        *map(_text, notes),
        *([_table(("Workload", "Details"), details)] if details else []),
    ]
    return "\n\n".join(blocks) + "\n"


def _text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", printable(text))


def _cells(row: Row) -> list[str]:
    ratio = wording.ratio(row.ratio)
    return [
        _text(row.workload),
        _text(row.peer),
        *(wording.figure(side, row.unit) for side in (row.theirs, row.ours)),
        f"**{ratio}**" if row.misses_target else ratio,
        *map(wording.ratio, (row.target, row.goal)),
        wording.answers(row),
    ]


def _table(headings: tuple[str, ...], rows: Iterable[list[str]]) -> str:
    first, *rest = (f"| {' | '.join(cells)} |" for cells in (headings, *rows))
    return "\n".join([first, "|---" * len(headings) + "|", *rest])
