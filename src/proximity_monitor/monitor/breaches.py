"""Finds the pairs that came to their `stop_distance` between two cycles.

A sweep for contact cannot say this where the threshold is negative, and is slow where it is wide.
But a signed distance changes no faster than the bodies travel, so one measurement in the middle
of a span either clears it, shows a breach, or leaves two halves to look at.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from proximity_monitor.monitor.stage import Course, Hit, Stage, unsearched
from proximity_monitor.monitor.timelines import Form, Line
from proximity_monitor.results import Impact

TOLERANCE = 2e-5
"""Metres. A pair that passes within this of its threshold may be reported too."""
_MOST_SPANS = 200
"""Beyond a few for each sample. Only motion that follows the threshold closely needs more."""


def find_breaches(
    stage: Stage, course: Course, stops: Mapping[int, float], start: int, end: int
) -> dict[int, Hit]:
    """`stops` and the result are by pair. Up to a hit's stamp, the pair was clear."""
    hits: dict[int, Hit] = {}
    waiting = [(start, end, list(stops))]
    spans_left = _MOST_SPANS + 2 * sum(len(line.stamps) for line in course.lines)
    while waiting:
        start, end, pairs = waiting.pop()
        if not (pairs := [pair for pair in pairs if pair not in hits]):
            continue
        if (spans_left := spans_left - 1) < 0 or not stage.may_search():
            hits |= {pair: Hit(start, unsearched(), stops[pair]) for pair in pairs}
            continue
        inside = course.stamps_within(start, end)
        middle = inside[len(inside) // 2] if inside else (start + end) // 2
        if not inside and not _is_followed(course.lines, start, end):
            continue
        doubtful = set(pairs)
        if not inside or course.growth(start, end) is None:
            doubtful = set()
            travel = np.maximum(course.travel(start, middle), course.travel(middle, end))
            for form, growth in _forms(course, start, middle, end):
                limits = np.array([stops[pair] + growth for pair in pairs])
                # A bound is as far as was searched, and must still clear the span less its error.
                reach = limits + travel[pairs] + TOLERANCE
                nears = stage.distances(course, pairs, middle, form, reach)
                for pair, limit, near in zip(pairs, limits.tolist(), nears, strict=True):
                    spare = near.distance - near.error - limit
                    if spare > travel[pair]:
                        continue
                    # With a sample inside, the middle may lie in another source's gap.
                    if inside or (spare > TOLERANCE and end - start > 1):
                        doubtful.add(pair)
                    else:
                        place = near.point_a, near.normal, near.status
                        impact = Impact(0.0, "", "", *place, near.triangle_a, near.triangle_b)
                        hits[pair] = Hit(start, impact, limit)
        waiting += [(middle, end, sorted(doubtful)), (start, middle, sorted(doubtful))]
    return hits


def _is_followed(lines: list[Line[Any]], start: int, end: int) -> bool:
    return all(line.part(start, end).joined for line in lines)


def _forms(course: Course, start: int, middle: int, end: int) -> list[tuple[Form | None, float]]:
    """What b may look like in the middle, and by how much it is grown: both meshes, at a cut."""
    if course.shape is None or course.growth(start, end) is None:
        return [(course.form_at(middle), 0.0)]
    return [(form, growth) for form, _, growth in course.shape.ways(start, end)]
