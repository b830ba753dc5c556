"""The continuous check of each cycle: what touched what since the last.

Two sources' motion is confirmed up to the older of their newest stamps, with both interpolated.
Waiting for that would delay an impact by a period of the slower one, so the rest is swept at once
too, with the slower one held still.
"""

import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from proximity_monitor.geometry.patches import Ints
from proximity_monitor.monitor.accounts import Found
from proximity_monitor.monitor.breaches import find_breaches
from proximity_monitor.monitor.history import History, mover_of
from proximity_monitor.monitor.inputs import Inputs
from proximity_monitor.monitor.pairing import Pair
from proximity_monitor.monitor.reports import ImpactReport, PairKind, PairRule, SweepReport
from proximity_monitor.monitor.sightings import Evidence, Sighting
from proximity_monitor.monitor.source import Body, Source
from proximity_monitor.monitor.stage import Course, Hit, Stage
from proximity_monitor.monitor.stamps import SECOND
from proximity_monitor.monitor.statistics import CycleStatistics
from proximity_monitor.monitor.timelines import Line, ShapeLine
from proximity_monitor.results import Floats, Impact, Proximity, SelfImpacts, Status

_MOST_SPANS = 250
"""In one cycle: about half a second. Only an arm that jumps through tissue needs more."""
_SPANS_WHEN_LATE = 25
_MOST_SIGHTINGS = 6
"""Enough for the cycles between two samples of a structure at 20 Hz."""


@dataclass(eq=False)
class _Group:
    """The pairs between two sources, and how far they have been swept."""

    pairs: list[Pair]
    rows: Ints
    """Of each pair, among all."""
    stops: Floats
    """By pair, the distance that is a breach. One that is not guarded has none."""
    course: Course | None = None
    confirmed: int = 0
    previewed: int = 0
    seen: list[tuple[int, Floats]] = field(default_factory=list)
    """From the cycles since `confirmed`: the newest stamp, and the floors of the distances."""
    sightings: deque[Sighting] = field(default_factory=lambda: deque(maxlen=_MOST_SIGHTINGS))

    @property
    def bodies(self) -> list[tuple[Body, Body]]:
        return [(pair.a, pair.b) for pair in self.pairs]

    @cached_property
    def edges(self) -> Floats:
        """By pair, the greatest distance at which there is anything to report."""
        return np.maximum(self.stops, 0.0)


class Sweeper:
    """One that is `live` bounds each cycle's work. Otherwise a slow cycle would leave the next more
    motion to sweep, which would make that slower still."""

    def __init__(self, inputs: Inputs, live: bool, certain: bool = False) -> None:
        """If `certain`, a breach is of the `stop_distance` itself, with no uncertainty added."""
        self._live, self._certain = live, certain
        self._inputs, self._history = inputs, History(inputs)
        self._stage = Stage(inputs.settings.culling, inputs.settings.device, _MOST_SPANS)
        self._groups: dict[tuple[Source, Source], _Group] = {}
        self._places: dict[tuple[str, str], tuple[int, _Group, int]] = {}
        """By a pair's names: its row among all, its group, and its row in that."""
        self._folded: dict[ShapeLine, int] = {}
        self._last: int | None = None
        self._breaches: list[ImpactReport] = []

    def watch(self, bodies: Sequence[Body], pairs: Sequence[Pair]) -> None:
        self._history.watch(bodies)
        by_movers: dict[tuple[Source, Source], list[int]] = {}
        for row, pair in enumerate(pairs):
            by_movers.setdefault((mover_of(pair.a), mover_of(pair.b)), []).append(row)
        old, self._groups, self._places = self._groups, {}, {}
        for key, rows in by_movers.items():
            own = [pairs[row] for row in rows]
            group = _Group(own, np.array(rows), np.array([*map(self._stop, own)]))
            if key in old and old[key].bodies == group.bodies:
                group = replace(old[key], pairs=own, rows=group.rows, stops=group.stops)
            self._groups[key] = group
            for within, (row, pair) in enumerate(zip(rows, group.pairs, strict=True)):
                self._places[pair.a.name, pair.b.name] = row, group, within

    def sweep(
        self, now: int, floors: Floats, found: Sequence[Found], statistics: CycleStatistics
    ) -> SweepReport:
        """The pairs that are not among `found` are at least their `floors` apart now."""
        started, history, self._stage.spans = time.perf_counter(), self._history, 0
        if self._live:
            late = now - (self._last or now) > self._inputs.settings.safety.timeout * SECOND
            self._stage.ration = _SPANS_WHEN_LATE if late else _MOST_SPANS
        history.extend(now)
        nears: dict[_Group, dict[int, Proximity]] = {group: {} for group in self._groups.values()}
        for each in found:
            row, group, within = self._places[each.near.body_a, each.near.body_b]
            floors[row], nears[group][within] = each.near.distance - each.near.error, each.near
        impacts, self._breaches = self._within_structures(), []
        needed: dict[Line[Any], int] = {}
        for key, group in self._groups.items():
            course = self._course(key, group)
            group.sightings.append(Sighting.now(course, nears[group]))
            impacts += self._advance(group, course, now, floors[group.rows])
            oldest = min(group.confirmed, group.seen[0][0])
            for line in course.lines:
                needed[line] = min(needed.get(line, oldest), oldest)
        lines: list[Line[Any]] = [*history.poses.values(), *history.shapes.values()]
        for line in lines:
            line.forget_before(needed.get(line, line.stamps[-1]))
            line.changed_from = math.inf
        self._clear_stage()
        swept_from, self._last = now if self._last is None else self._last, now
        confirmed = min((group.confirmed for group in self._groups.values()), default=now)
        statistics.swept_spans, statistics.sweep_seconds = (
            self._stage.spans,
            time.perf_counter() - started,
        )
        for reports in (impacts, self._breaches):
            reports.sort(key=lambda each: each.stamp)
        return SweepReport(swept_from, confirmed, impacts, history.restarts, self._breaches)

    def _stop(self, pair: Pair) -> float:
        uncertainty = 0.0 if self._certain else pair.uncertainty
        return pair.rule.stop_distance + uncertainty if pair.rule.guard else -math.inf

    def _course(self, key: tuple[Source, Source], group: _Group) -> Course:
        of_a, of_b = (self._history.poses[source] for source in key)
        if group.course is None or (group.course.of_a, group.course.of_b) != (of_a, of_b):
            rows_a = [of_a.bodies.index(pair.a) for pair in group.pairs]
            rows_b = [of_b.bodies.index(pair.b) for pair in group.pairs]
            group.course = Course(of_a, of_b, self._history.shapes.get(key[1]), rows_a, rows_b)
            group.seen = []
            group.sightings.clear()
            # Only motion that arrives from now on has a partner that is known.
            group.confirmed = group.previewed = min(line.stamps[-1] for line in group.course.lines)
        return group.course

    def _advance(
        self, group: _Group, course: Course, now: int, floors: Floats
    ) -> list[ImpactReport]:
        # A source with no age, or a late message, can add motion to time that was swept.
        changes = (line.changed_from for line in course.lines if not line.ages or line.settled)
        if group.seen and (changed := min(changes, default=math.inf)) < group.previewed:
            group.confirmed, group.previewed = min(group.confirmed, int(changed)), int(changed)
        ends = [line.settled or line.stamps[-1] for line in course.lines if line.ages] or [now]
        newest = max(line.stamps[-1] for line in course.lines)
        confirmed = max(min(ends), group.confirmed)
        spans = (group.confirmed, confirmed, True), (max(confirmed, group.previewed), newest, False)
        group.seen.append((newest, floors))
        reports, room = [], float((floors - group.edges).min())
        for start, end, is_confirmed in spans:
            if start < end and not (
                room > course.most_travel(start, newest) and course.growth(start, newest) is None
            ):
                hits, breaches = self._search(group, course, start, end)
                reports += [_report(group.pairs[r], hit, is_confirmed) for r, hit in hits.items()]
                self._breaches += [
                    _report(group.pairs[row], hit, is_confirmed) for row, hit in breaches.items()
                ]
        group.confirmed, group.previewed = confirmed, max(newest, group.previewed)
        while len(group.seen) > 1 and group.seen[1][0] <= _oldest_needed(course, confirmed):
            del group.seen[0]
        return reports

    def _search(
        self, group: _Group, course: Course, start: int, end: int
    ) -> tuple[dict[int, Hit], dict[int, Hit]]:
        """The span's impacts and its breaches, by pair."""
        newest, floors = group.seen[-1]
        least = _least_distances(group, course, start, newest).tolist()
        is_cut = course.growth(0, newest) is not None
        sightings = [each for each in group.sightings if not is_cut and each.is_on(course)]
        evidence = Evidence(course, sightings, start, end)
        contacts = {row: 0.0 for row, bound in enumerate(least) if not bound > 0}
        # One that is at its threshold now is reported by the cycle's own distances.
        stops = {
            row: stop
            for row, (floor, stop) in enumerate(
                zip(floors.tolist(), group.stops.tolist(), strict=True)
            )
            if floor > stop and not least[row] > stop
        }

        def breaches(rows: list[int], since: int, until: int, _: bool) -> dict[int, Hit]:
            levels = {row: stops[row] for row in rows}
            return find_breaches(self._stage, course, levels, since, until)

        is_steady = not is_cut and (course.shape is None or course.shape.keeps_material())
        breached = _settle(evidence, stops, is_steady, breaches)
        hits = _settle(evidence, contacts, is_steady, partial(self._stage.first_hits, course))
        return hits, breached

    def _clear_stage(self) -> None:
        if self._stage.is_empty:
            return
        history, wanted = self._history, set()
        for source, line in history.poses.items():
            shape = history.shapes.get(source)
            meshes = [form.mesh for form in shape.samples] if shape else []
            wanted |= {(body, mesh) for body in line.bodies for mesh in meshes or [body.mesh]}
        self._stage.keep_only(wanted)

    def _within_structures(self) -> list[ImpactReport]:
        settings, scene, reports, folded = self._inputs.settings, self._stage.scene, [], {}
        for source, line in self._history.shapes.items():
            entry, poses = settings.anatomy[source.name], self._history.poses[source]
            if not entry.self_collision:
                continue
            done, folded[line] = self._folded.get(line, line.stamps[0]), line.stamps[-1]
            for row, step in enumerate(line.steps):
                (start, end), (first, last) = (
                    line.stamps[row : row + 2],
                    line.samples[row : row + 2],
                )
                if end <= done or not step.joined or first.mesh is not last.mesh:
                    continue
                name = self._stage.put(poses.bodies[0], np.eye(4), first)
                before = scene.snapshot()
                scene.update(name, vertices=last.vertices)
                found = scene.self_impacts(
                    name, before, settings.self_culling, settings.device, first_only=True
                )
                if len(found.times):
                    stamp = start + int(found.times[0] * (end - start))
                    impact = _self_impact(
                        source.name, found, line.at(stamp).vertices, poses.at(stamp)[0]
                    )
                    rule = PairRule(PairKind.SELF, source.name, source.name, 0.0, 0.0, guard=False)
                    reports.append(ImpactReport(impact, stamp, rule, 0.0, confirmed=True))
        self._folded = folded
        return reports


def _settle(
    evidence: Evidence,
    levels: dict[int, float],
    is_steady: bool,
    search: Callable[[list[int], int, int, bool], dict[int, Hit]],
) -> dict[int, Hit]:
    """When each of these pairs first came to its level. Only what is in doubt is searched.

    `search` takes the pairs, a span, and whether all are known to begin it above their levels.
    Unless the material `is_steady`, a distance can jump, and all of the span is in doubt.
    """
    hits, doubts, (start, end) = {}, {}, evidence.span
    for row, level in levels.items():
        if near := evidence.below_at_start(row, level):
            place = near.point_a, near.normal, near.status, near.triangle_a, near.triangle_b
            hits[row] = Hit(start, Impact(0.0, near.body_a, near.body_b, *place), level)
        elif doubt := evidence.doubt(row, level) if is_steady else (start, end):
            doubts[row] = doubt
    if doubts:
        starts, ends = zip(*doubts.values(), strict=True)
        hits |= search(list(doubts), min(starts), max(ends), min(starts) > start)
    return hits


def _oldest_needed(course: Course, confirmed: int) -> int:
    """The stamp of the shape from which the next span starts."""
    if course.shape is None or not course.shape.ages:
        return confirmed
    return course.shape.stamps[course.shape.locate(confirmed)[0]]


def _least_distances(group: _Group, course: Course, start: int, newest: int) -> Floats:
    """Lower bounds from the cycles' own distances. They clear nearly every pair, at no cost."""
    floors = group.seen[-1][1]
    if (growth := course.growth(start, newest)) is not None:
        # Each mesh was measured by some cycle, though not by this one.
        start = min(start, group.seen[0][0])
        floors = np.min([floors for _, floors in group.seen], axis=0) - growth
    return floors - course.travel(start, newest)


def _report(pair: Pair, hit: Hit, confirmed: bool) -> ImpactReport:
    impact = hit.impact
    if (impact.body_a, impact.body_b) != (pair.a.name, pair.b.name):
        impact = replace(impact, body_a=pair.a.name, body_b=pair.b.name)
    return ImpactReport(impact, hit.stamp, pair.rule, hit.margin, confirmed)


def _self_impact(name: str, found: SelfImpacts, vertices: Floats, pose: Floats) -> Impact:
    p, q, r, s = vertices[found.vertices[0]] @ pose[:3, :3].T + pose[:3, 3]
    point, normal = p, np.cross(r - q, s - q)
    if found.is_edge_edge[0]:
        along = np.linalg.lstsq(np.column_stack([q - p, r - s]), r - p, rcond=None)[0][0]
        point, normal = p + np.clip(along, 0, 1) * (q - p), np.cross(q - p, s - r)
    status = Status.CUT_SHORT if found.cut_short[0] else Status.EXACT
    normal = normal / (np.linalg.norm(normal) or np.nan)
    return Impact(float(found.times[0]), name, name, point, normal, status, -1, -1)
