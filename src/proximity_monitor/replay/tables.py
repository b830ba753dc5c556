"""CSV files, in which a name stays text whatever a spreadsheet makes of it."""

import csv
import re
from collections.abc import Iterable, Sequence
from typing import TextIO

from proximity_monitor.text import printable

Cell = str | float | None

_FORMULA = re.compile(r"""(^|[;,])(?=[\s"]*[=+\-@])""")


def _cell(value: Cell) -> Cell:
    """An apostrophe goes before a formula's first character, also where a cell might be split."""
    if isinstance(value, str):
        return _FORMULA.sub(r"\1'", printable(value))
    return None if value is None or not abs(value) < float("inf") else value


class Table:
    """Rows start with their time, and wait for `flush`, so that they may come a little late."""

    def __init__(self, file: TextIO, columns: Sequence[str]) -> None:
        self.waiting: list[Sequence[Cell]] = []
        self._writer = csv.writer(file, lineterminator="\n")
        self._writer.writerow(columns)

    def write(self, rows: Iterable[Sequence[Cell]]) -> None:
        self._writer.writerows(map(_cell, row) for row in rows)

    def flush(self) -> None:
        self.write(sorted(self.waiting, key=lambda row: row[0] or 0.0))
        self.waiting = []
