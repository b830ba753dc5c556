"""The motions that take an instrument back out of tissue, even where a part first gets deeper."""

import math
from typing import NamedTuple

import numpy as np

from proximity_monitor.monitor.reports import PairKind, Report
from proximity_monitor.results import Floats
from proximity_monitor.safety.damper import Row
from proximity_monitor.safety.spaces import Space

_SPACING = 0.001
"""Metres between the places that are remembered."""
_MOST_PLACES = 4000
_ALIGNED = 0.9
"""The cosine from which a command counts as following a way out."""


class _Visit(NamedTuple):
    place: Floats
    """The joint values, or without joints the tip's position."""
    nearest: dict[str, float]
    """By structure: the least distance on the way to here."""


class WaysOut:
    """Remembers where a robot has been since it was last outside all tissue.

    Going back rubs that out. A robot that was first seen inside has no way in that we know of.
    """

    def __init__(self, robot: str) -> None:
        self._robot = robot
        self._trail: list[_Visit] = []
        self._entered: set[str] = set()
        """The structures that it is in now."""

    def follow(self, report: Report, space: Space) -> None:
        """Call with each report."""
        nearest: dict[str, float] = {}
        for pair in report.pairs:
            if pair.rule.kind is PairKind.ANATOMY and pair.rule.owner_a == self._robot:
                nearest.setdefault(pair.near.body_b, pair.near.distance)
        self._entered = {name for name, distance in nearest.items() if distance <= 0}
        (place, metric), trail = _place(space), self._trail
        if not self._entered:
            # A structure that is not known has no pairs, which does not put the robot outside it.
            if all(source.known or not source.guard for source in report.sources):
                self._trail = [_Visit(place, nearest)]
            return
        if not trail or len(trail[0].place) != len(place):
            self._trail = []
            return
        while len(trail) > 1 and (
            _length(place - trail[-2].place, metric)
            < _length(trail[-1].place - trail[-2].place, metric)
        ):
            trail.pop()
        if _length(place - trail[-1].place, metric) >= _SPACING:
            for name, distance in trail[-1].nearest.items():
                nearest[name] = min(distance, nearest.get(name, math.inf))
            # Twice as far apart, a long stay inside is still remembered whole.
            kept = trail[::2] if len(trail) >= _MOST_PLACES else trail
            self._trail = [*kept, _Visit(place, nearest)]

    def allowance(
        self, space: Space, own: list[Row], rows: Floats, wanted: Floats, metric: Floats
    ) -> Floats:
        """By row: how much faster it may close because `wanted` follows a way out."""
        allowance = np.zeros(len(own))
        if self._entered and own:
            for way, exempt in filter(None, (self._way_back(space, own), self._shaft(space, own))):
                closing = -(rows @ _part_along(wanted, way, metric))
                allowance = np.maximum(allowance, closing * exempt)
        return allowance

    def _way_back(self, space: Space, own: list[Row]) -> tuple[Floats, list[bool]] | None:
        """It may pass each structure as near as it did on the way in, and no nearer."""
        if not self._trail:
            return None
        place, metric = _place(space)
        steps = [visit.place - place for visit in reversed(self._trail[-3:])]
        step = next((each for each in steps if _length(each, metric) >= _SPACING / 2), steps[-1])
        way = (
            space.of_joints(step) if space.arm.joint_names else space.of_twist(np.pad(step, (0, 3)))
        )
        nearest = self._trail[-1].nearest

        def was_as_near(row: Row) -> bool:
            then = nearest.get(row.body_b, math.inf)
            return then <= 0 or row.distance >= max(then - _SPACING, then / 2)

        return way, [row.pair.rule.kind is PairKind.ANATOMY and was_as_near(row) for row in own]

    def _shaft(self, space: Space, own: list[Row]) -> tuple[Floats, list[bool]] | None:
        """Only through what it is in. Its outer half and the arm would back into what is there."""
        arm = space.arm
        if not arm.withdrawal.any():
            return None
        return space.of_twist(np.pad(arm.withdrawal, (0, 3))), [
            row.body_b in self._entered
            and row.body_a in arm.shaft_bodies
            and float((row.point - arm.shaft_middle) @ arm.withdrawal) < 0
            for row in own
        ]


def _place(space: Space) -> tuple[Floats, Floats]:
    """Where the robot is, and the metric that turns a step from there into square metres."""
    arm = space.arm
    return (arm.positions, space.joint_metric) if arm.joint_names else (arm.tip, np.eye(3))


def _part_along(command: Floats, way: Floats, metric: Floats) -> Floats:
    """The part of a command that follows `way`; zero unless nearly all of it does."""
    along, lengths = command @ metric @ way, _length(command, metric) * _length(way, metric)
    if not along > _ALIGNED * lengths > 0:
        return np.zeros_like(command)
    part: Floats = way * along / (way @ metric @ way)
    return part


def _length(step: Floats, metric: Floats) -> float:
    return math.sqrt(step @ metric @ step)
