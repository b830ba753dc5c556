"""Draws each row's ratio beside its target and its goal."""

import math
import textwrap
import warnings
from io import BytesIO

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, NullLocator

from proximity_monitor.bench import wording
from proximity_monitor.bench.record import Record
from proximity_monitor.bench.timing import Row
from proximity_monitor.text import printable

_VERDICTS = {
    "reaches its goal": "#0b6e4f",
    "reaches its target": "#6cb4d9",
    "short of its goal": "#e3c567",
    "misses its target": "#d9622b",
    "has neither": "#b8bcc4",
    "answers differ": "#b0179b",
}
_INK = "#22262d"
_MARKS = {"target": ("|", 12), "goal": ("D", 4.5)}
_INCHES_PER_ROW, _LONGEST_LABEL = 0.22, 78
# A file's name is text: never mathematics, nor TeX.
_STYLE = {"text.parse_math": False, "text.usetex": False, "font.size": 8.5}


def as_picture(record: Record, kind: str) -> bytes:
    """`kind` is a file's extension, without the dot."""
    picture = BytesIO()
    with rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        draw(record).savefig(picture, format=kind, dpi=110)
    return picture.getvalue()


def draw(record: Record) -> Figure:
    groups = [[row for row in each.rows if 0 < row.ratio < math.inf] for each in record.sections]
    groups = [group for group in groups if group]
    rows = [row for group in groups for row in group]
    figure = Figure((13, 1.6 + _INCHES_PER_ROW * len(rows)), layout="constrained")
    axes, first = figure.add_subplot(xscale="log"), 0
    for number, group in enumerate(groups):
        if number % 2:
            axes.axhspan(first - 0.5, first + len(group) - 0.5, color="#f1f2f4", lw=0, zorder=0)
        first += len(group)
    for place, row in enumerate(rows):
        _draw_row(axes, place, row)
    _label(axes, rows)
    verdicts = set(map(_verdict, rows))
    keys = [Patch(color=c, label=name) for name, c in _VERDICTS.items() if name in verdicts]
    marks = [
        Line2D([], [], ls="", marker=marker, ms=size, color=_INK, label=name)
        for name, (marker, size) in _MARKS.items()
    ]
    figure.legend(handles=[*keys, *marks], loc="outside lower center", ncols=8, frameon=False)
    figure.suptitle(textwrap.fill(printable(wording.machine(record)), 150), size=9)
    return figure


def _verdict(row: Row) -> str:
    if not row.agrees:
        return "answers differ"
    if row.misses_target:
        return "misses its target"
    if row.goal is not None and row.ratio >= row.goal:
        return "reaches its goal"
    if row.target is not None:
        return "reaches its target"
    return "has neither" if row.goal is None else "short of its goal"


def _draw_row(axes: Axes, place: int, row: Row) -> None:
    axes.barh(place, row.ratio - 1, 0.62, left=1, color=_VERDICTS[_verdict(row)], zorder=2)
    for aim, (marker, size) in zip((row.target, row.goal), _MARKS.values(), strict=True):
        if aim is not None:
            axes.plot(aim, place, marker=marker, ms=size, mew=1.6, color=_INK, zorder=3)


def _label(axes: Axes, rows: list[Row]) -> None:
    values = [1.0, *(v for row in rows for v in (row.ratio, row.target, row.goal) if v)]
    axes.set_xlim(min(min(values) / 1.5, 0.09), max(max(values) * 1.5, 11))
    axes.set_ylim(max(len(rows), 1) - 0.5, -0.5)
    axes.set_yticks(range(len(rows)), [_shortened(row.workload) for row in rows])
    beside = axes.secondary_yaxis("right")
    outcomes = [f"{wording.ratio(row.ratio)}  against {row.peer}" for row in rows]
    beside.set_yticks(range(len(rows)), list(map(_shortened, outcomes)))
    for each in (axes, beside):
        each.tick_params(axis="y", length=0)
    axes.tick_params(axis="x", top=True, labeltop=True)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: wording.ratio(value)))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xlabel("The peer's figure over ours: to the right of 1x, ours is better")
    axes.grid(axis="x", color="#d7dae0", zorder=1)
    axes.axvline(1, color=_INK, lw=0.8, zorder=2)


def _shortened(text: str) -> str:
    text, half = printable(text), _LONGEST_LABEL // 2
    return text if len(text) <= _LONGEST_LABEL else f"{text[:half]}…{text[-half:]}"
