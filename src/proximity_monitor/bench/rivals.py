"""Coal and FCL on our tasks: tries every way of driving them, and races the fastest."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from proximity_monitor.bench.peers import CoalBody, FclBody
from proximity_monitor.bench.tasks import Distances, Frame, Nearest
from proximity_monitor.bench.timing import (
    Details,
    Laps,
    Row,
    for_about,
    heat,
    largest_difference,
    median,
    race,
)

TOLERANCE = 1e-7


class _Way(NamedTuple):
    body: type[CoalBody] | type[FclBody]
    bottom_up: bool | None = None
    """How it refits, or None to build anew."""


_RIGID = {"FCL": _Way(FclBody), "Coal": _Way(CoalBody)}
_REBUILT = {"Coal, rebuilt": _Way(CoalBody), "FCL, rebuilt": _Way(FclBody)}
_REFITTED = {
    "Coal, refitted bottom-up": _Way(CoalBody, True),
    "Coal, refitted top-down": _Way(CoalBody, False),
}


class _Served(NamedTuple):
    frame: Frame
    points: dict[str, Any]
    """The vertices as Coal's own list. Making that is slow, and is left out of its time."""


class _Rival:
    def __init__(self, task: Distances | Nearest, way: _Way) -> None:
        self._task, self._way = task, way
        self._bodies: dict[str, Any] = {
            name: way.body(mesh.vertices, mesh.triangles)
            for name, mesh in task.bodies.items()
            if way.bottom_up is not None or task.is_rigid(name)
        }

    def __call__(self, served: _Served) -> list[float]:
        task, bodies = self._task, self._bodies
        for name, (vertices, triangles, pose) in served.frame.items():
            if vertices is None:
                bodies[name].place(pose)
            elif self._way.bottom_up is None:
                faces = task.bodies[name].triangles if triangles is None else triangles
                bodies[name] = self._way.body(vertices, faces)
            else:
                bodies[name].refit(served.points[name], self._way.bottom_up)
        if isinstance(task, Distances):
            return [bodies[a].distance(bodies[b], task.within) for a, b in task.pairs]
        return _nearest_by_boxes([bodies[name] for name in served.frame], served.frame)


def _nearest_by_boxes(bodies: list[Any], frame: Frame) -> list[float]:
    """The nearest boxes first, each pair once, until no box can be nearer."""
    clouds = [change.vertices for change in frame.values() if change.vertices is not None]
    points, starts = np.concatenate(clouds), np.cumsum([0, *map(len, clouds[:-1])])
    low, high = np.minimum.reduceat(points, starts), np.maximum.reduceat(points, starts)
    apart = np.maximum(np.maximum(low[:, None] - high, low - high[:, None]), 0)
    gaps = np.linalg.norm(apart, axis=2)
    np.fill_diagonal(gaps, math.inf)
    best, done = [math.inf] * len(bodies), set()
    for a, order in enumerate(gaps.argsort(axis=1)):
        for b in order:
            if gaps[a, b] >= best[a]:
                break
            if (b, a) not in done:
                done.add((a, b))
                distance = max(bodies[a].distance(bodies[b], max(best[a], best[b])), 0.0)
                best[a], best[b] = min(best[a], distance), min(best[b], distance)
    return best


def _ways(task: Distances | Nearest) -> dict[str, _Way]:
    changes = task.frames[0].values()
    if any(change.triangles is not None for change in changes):
        return _REBUILT
    if any(change.vertices is not None for change in changes):
        return _REFITTED | _REBUILT
    return _RIGID


def _serve(frame: Frame, refits: bool) -> _Served:
    moved = {name: c.vertices for name, c in frame.items() if refits and c.vertices is not None}
    return _Served(frame, {name: CoalBody.converted(each) for name, each in moved.items()})


class Duel(NamedTuple):
    """Our laps, and those of the fastest peer."""

    ours: Laps
    peer: str
    theirs: Laps
    trials: Details
    """The time of each way in the heat."""

    def row(self, title: str, target: float | None = None, goal: float | None = None) -> Row:
        """For bodies that may touch, but of which none is inside another."""
        sides = (np.maximum(np.concatenate(s.answers), 0.0) for s in (self.ours, self.theirs))
        ours, theirs = median(self.ours.seconds), median(self.theirs.seconds)
        difference = largest_difference(*sides)
        return Row(title, ours, self.peer, theirs, target, difference, TOLERANCE, self.trials, goal)


def duel(task: Distances | Nearest, seconds: float = math.inf) -> Duel:
    """Through all the frames, or as many as fit into about `seconds`."""
    ways, count = _ways(task), len(task.frames)
    # Refits need three frames to be told apart. Rigid poses differ widely, but cost little.
    picks = range(count) if ways is _RIGID else [0, *(count * n // 6 for n in (1, 3, 5))]
    refits = any(way.bottom_up is not None for way in ways.values())
    trials = heat(
        [_serve(task.frames[pick], refits) for pick in picks],
        ((name, _Rival(task, way)) for name, way in ways.items()),
    )
    name, ours = next(iter(trials)), task.start()

    def frames() -> Iterator[_Served]:
        for frame in for_about(seconds, task.frames):
            yield _serve(frame, ways[name].bottom_up is not None)

    mine, theirs = race(frames(), lambda served: ours(served.frame), _Rival(task, ways[name]))
    return Duel(
        mine, name, theirs, {f"{n} (ms)": 1e3 * median(t.seconds) for n, t in trials.items()}
    )
