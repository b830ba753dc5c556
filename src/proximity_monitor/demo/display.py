"""What the demo shows in the terminal."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event, Thread

import numpy as np
from rich import box
from rich.console import Console, Group
from rich.live import Live
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from proximity_monitor.demo.procedure import Script
from proximity_monitor.demo.readings import Gap, Recording
from proximity_monitor.results import Floats

STARTING = "Starting the monitor (the first run compiles for a few minutes)"

_NEAR = 0.005
_REDRAW_PERIOD = 0.1
_LINES_IN_A_LOG = 16
_REMINDER_PERIOD = 15.0


@contextmanager
def waiting(console: Console, what: str) -> Iterator[None]:
    """Show that something slow is still under way."""
    if console.is_interactive:
        columns = SpinnerColumn(), TextColumn(what, markup=False), TimeElapsedColumn()
        with Progress(*columns, console=console, transient=True) as progress:
            progress.add_task(what, total=None)
            yield
        return

    started, done = time.monotonic(), Event()

    def remind() -> None:
        while not done.wait(_REMINDER_PERIOD):
            console.out(f"  still at it, after {time.monotonic() - started:.0f} s")

    console.out(what)
    Thread(target=remind, daemon=True).start()
    try:
        yield
    finally:
        done.set()


@contextmanager
def live_table(
    console: Console, procedure: Script, recording: Recording
) -> Iterator[Callable[[float], None]]:
    """Yield a function to call with the time: it redraws a terminal, or adds rows to a log."""
    due = 0.0
    live = Live(console=console, auto_refresh=False)

    def show(now: float) -> None:
        nonlocal due
        if now < due or not (recording.gaps and recording.forces):
            return
        if console.is_interactive:
            due = now + _REDRAW_PERIOD
            live.update(_panel(procedure, recording, now), refresh=True)
        else:
            due += procedure.duration / _LINES_IN_A_LOG
            console.out(_log_row(procedure, recording, now))

    if console.is_interactive:
        with live:
            yield show
    else:
        titles = "".join(f"{'to ' + name:>12}{'force':>10}" for name in procedure.structures)
        console.out(f"\n{'time':>7}  {'phase':<12}{titles}")
        yield show


def summary(procedure: Script, recording: Recording, duration: float) -> Group:
    """The extremes of the run, and how often results came."""
    table = _table("Structure", "Nearest link", numbers=("Least distance", "At", "Peak force"))
    for name in procedure.structures:
        forces = recording.force_series(name)[:, 1]
        peak = f"{np.nanmax(forces):.2f} N" if np.isfinite(forces).any() else "unknown"
        if nearest := recording.nearest(name):
            when, gap = nearest
            table.add_row(name, gap.link, _distance(gap), f"{when:.1f} s", peak)
        else:
            table.add_row(name, "", "unknown", "", peak)
    lines = [
        f"{len(cycles)} {what} cycles in {duration:.1f} s ({len(cycles) / duration:.0f} Hz)."
        for what, cycles in (("distance", recording.gaps), ("force", recording.forces))
    ]
    for name, revisions in recording.revisions.items():
        if len(revisions) > 1:
            lines.append(f"The {name} was measured on {len(revisions)} different meshes.")
    if blind := recording.blind_cycles:
        lines.append(f"Input came too late in {blind} distance cycles, which read as unknown.")
    return Group(Text("\nSummary", "bold"), table, Text("\n".join(lines)))


def _panel(procedure: Script, recording: Recording, now: float) -> Group:
    heading = Table.grid(padding=(0, 2))
    heading.add_row(
        f"{now:4.1f} s", ProgressBar(procedure.duration, now, width=40), procedure.phase(now)
    )
    table = _table("Structure", "Nearest link", numbers=("Distance", "Clearance", "Force"))
    gaps, forces = recording.latest()
    for name in procedure.structures:
        if recording.is_absent(name):
            continue
        gap = gaps.get(name)
        link, clearance = (gap.link, _millimetres(gap.clearance)) if gap else ("", "unknown")
        table.add_row(name, link, _distance(gap), clearance, _force(forces.get(name)))
    return Group(Text(), heading, table)


def _log_row(procedure: Script, recording: Recording, now: float) -> str:
    gaps, forces = recording.latest()
    cells = (
        f"{'-':>12}{'-':>10}"
        if recording.is_absent(name)
        else f"{_distance(gaps.get(name)).plain:>12}{_force(forces.get(name)):>10}"
        for name in procedure.structures
    )
    return f"{now:5.1f} s  {procedure.phase(now):<12}{''.join(cells)}"


def _table(structure: str, link: str, numbers: tuple[str, ...]) -> Table:
    table = Table(structure, box=box.SIMPLE_HEAD)
    table.add_column(link, min_width=17)
    for title in numbers:
        table.add_column(title, justify="right", min_width=9)
    return table


def _distance(gap: Gap | None) -> Text:
    if gap is None:
        return Text("unknown", "magenta")
    colour = "bold red" if gap.distance <= 0 else "yellow" if gap.distance < _NEAR else "green"
    return Text(_millimetres(gap.distance), colour)


def _millimetres(metres: float) -> str:
    return f"{metres * 1000:.2f} mm"


def _force(force: Floats | None) -> str:
    return "unknown" if force is None else f"{np.linalg.norm(force):.2f} N"
