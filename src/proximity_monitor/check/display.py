"""Prints the findings. Names come from users' files, so all is plain text, never markup."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from proximity_monitor.check.findings import Findings
from proximity_monitor.text import printable

_UNLIMITED = 1000
"""Columns for a file or a pipe, where a name that is wrapped could not be searched for."""


def show(findings: Findings) -> None:
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = _UNLIMITED
    for title, columns, rows in findings.tables:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for column in columns:
            table.add_column(column, overflow="fold")
        for row in rows:
            table.add_row(*(_plain(cell, console) for cell in row))
        if rows:
            console.print(Text(title, "bold"), table, "", sep="\n")
    lines = [_plain(fact, console) for fact in findings.facts] + [Text()]
    for word, style, doubts in (
        ("FAULT", "bold red", findings.faults),
        ("warning", "yellow", findings.warnings),
    ):
        lines += [
            Text.assemble((word, style), _plain(f" {each.subject}: {each.text}", console))
            for each in doubts
        ]
    if findings.unchecked:
        names = ", ".join(findings.unchecked)
        lines.append(Text(f"Not checked, for want of their topics: {names}. Use --live."))
    for line in [*lines, _verdict(findings)]:
        console.print(line, soft_wrap=True)


def _verdict(findings: Findings) -> Text:
    counts = {"fault": len(findings.faults), "warning": len(findings.warnings)}
    tally = ", ".join(f"{count} {word}{'s' * (count != 1)}" for word, count in counts.items())
    if findings.faults:
        return Text(f"Failed: {tally}. Do not rely on this set-up.", "bold red")
    return Text(f"Passed: {tally}.", "bold green")


def _plain(text: str, console: Console) -> Text:
    """With escapes for what would steer the terminal, or cannot be shown on it."""
    visible = printable(text)
    return Text(visible.encode(console.encoding, "backslashreplace").decode(console.encoding))
