"""Every link of an arm against every structure, with all of them moving in every frame."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from proximity_monitor.bench import layouts
from proximity_monitor.bench.case import Case
from proximity_monitor.bench.rivals import TOLERANCE, Duel, duel
from proximity_monitor.bench.timing import Row, largest_difference, median


def procedure(scale: float, case: Case) -> Iterator[Row]:
    """The aims for `within` are against the peer's whole search. One that stops early is apart."""
    task, title = layouts.procedure(case, scale), f"procedure {case.name}"
    whole, near = duel(task), duel(replace(task, within=layouts.NEAR))
    contact = (np.array(whole.ours.answers) <= 0).any(axis=1)
    yield from _rows(f"{title}, all {len(task.pairs)} pairs", whole, contact, 25, 80)
    title = f"{title}, within {1e3 * layouts.NEAR:g} mm"
    capped = whole.theirs._replace(answers=[*np.minimum(whole.theirs.answers, layouts.NEAR)])
    yield from _rows(title, Duel(near.ours, whole.peer, capped, {}), contact, 100, 300)
    every = np.ones_like(contact)
    yield replace(_row(f"{title}, the peer too", near, every), details=near.trials)


def _rows(title: str, outcome: Duel, contact: Any, target: float, goal: float) -> Iterator[Row]:
    details = {"worst (ms)": 1e3 * outcome.ours.seconds.max(), **outcome.trials}
    if not contact.all():
        details = {"in free space (ms)": 1e3 * median(outcome.ours.seconds[~contact]), **details}
    row = _row(title, outcome, np.ones_like(contact))
    yield replace(row, target=target, goal=goal, details=details)
    if contact.any():
        yield _row(
            f"{title}, in tissue ({contact.sum()} of {len(contact)} frames)", outcome, contact
        )


def _row(title: str, outcome: Duel, frames: Any) -> Row:
    ours, theirs = (np.array(side.answers)[frames] for side in (outcome.ours, outcome.theirs))
    # The peers have no depth and overlook containment, so only pairs that are apart can agree.
    apart = ~(ours <= 0)
    return Row(
        title,
        median(outcome.ours.seconds[frames]),
        outcome.peer,
        median(outcome.theirs.seconds[frames]),
        difference=largest_difference(ours[apart], theirs[apart]),
        tolerance=TOLERANCE,
    )
