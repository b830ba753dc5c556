"""Turns what a scene found into reports: clearance, velocities and Jacobian rows per contact."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from proximity_monitor.monitor.motion import jacobian_rows, point_velocities, relative_speed
from proximity_monitor.monitor.pairing import Pair
from proximity_monitor.monitor.reports import ContactReport, PairKind, PairReport
from proximity_monitor.results import PenaltyWrench, Penetration, Proximity, Status


@dataclass(slots=True)
class Found:
    """All that the scene said of one pair."""

    pair: Pair
    near: Proximity
    wrench: PenaltyWrench | None = None
    others: Sequence[Proximity] = ()
    """Its contacts but the closest."""
    penetrations: list[Penetration] | None = None


def budget(pair: Pair) -> tuple[float, float]:
    """The uncertainty and the drift that come off a pair's distance."""
    uncertainty, drift, _ = _budget(pair)
    return uncertainty, drift


def _budget(pair: Pair) -> tuple[float, float, float]:
    """Also the rate at which the drift grows."""
    a, b = pair.a.source, pair.b.source
    drift = a.report.age * a.report.speed + b.report.age * b.report.speed
    rate = a.drift_rate + b.drift_rate
    if pair.rule.kind is PairKind.SELF and pair.a.carrier is not None:
        # Swinging the whole arm brings none of its links nearer to another.
        floor = pair.a.carrier[0].settings.self_max_speed
        speed = max(floor, relative_speed(pair.a, pair.b))
        drift, rate = min(drift, max(a.report.age, b.report.age) * speed), min(rate, speed)
    return pair.uncertainty, drift, rate


def clearance(near: Proximity, spent: float) -> float:
    """The room that can be relied on, once `spent` is taken off."""
    room = near.distance - near.error - spent
    return -math.inf if near.status == Status.UNKNOWN or room != room else room


def account(found: Sequence[Found], horizon: float) -> list[PairReport]:
    """One report for each, in order."""
    if not found:
        return []
    motions, reports = _motions(found, horizon), []
    for each in found:
        pair, near = each.pair, each.near
        uncertainty, drift, drift_rate = _budget(pair)
        motion, names_a, names_b = next(motions)
        others = [
            ContactReport(other, clearance(other, uncertainty + drift), *next(motions)[0])
            for other in each.others
        ]
        reports.append(
            PairReport(
                near,
                clearance(near, uncertainty + drift),
                *motion,
                pair.rule,
                pair.a.source.report.stamp,
                pair.b.source.report.stamp,
                uncertainty,
                drift,
                names_a,
                names_b,
                others,
                [] if near.distance > 0 else each.penetrations,
                each.wrench,
                drift_rate,
            )
        )
    return reports


_Motion = tuple[list[float], list[float], float, float, list[float], list[float]]
"""The fields of a `ContactReport` that follow its clearance."""


def _motions(
    found: Sequence[Found], horizon: float
) -> Iterator[tuple[_Motion, tuple[str, ...], tuple[str, ...]]]:
    """For every contact in turn, with the joints of each side. All are computed in one batch."""
    pairs = [each.pair for each in found for _ in range(1 + len(each.others))]
    nears = [near for each in found for near in (each.near, *each.others)]
    count, bodies = len(nears), [pair.a for pair in pairs] + [pair.b for pair in pairs]
    points = np.array([near.point_a for near in nears] + [near.point_b for near in nears])
    normals = np.array([near.normal for near in nears])
    triangles = [-1] * count + [near.triangle_b for near in nears]
    velocities = point_velocities(bodies, points, triangles)
    closings = ((velocities[:count] - velocities[count:]) * normals).sum(axis=1).tolist()
    rows = jacobian_rows(bodies, points, np.concatenate([normals, -normals]))
    listed = velocities.tolist()
    for index, (pair, near, closing) in enumerate(zip(pairs, nears, closings, strict=True)):
        (names_a, row_a), (names_b, row_b) = rows[index], rows[count + index]
        if pair.rule.kind is PairKind.SELF:
            row_a, names_b, row_b = [x + y for x, y in zip(row_a, row_b, strict=True)], (), []
        time = _time_to_contact(near.distance, closing, horizon)
        yield (listed[index], listed[count + index], closing, time, row_a, row_b), names_a, names_b


def _time_to_contact(distance: float, closing_speed: float, horizon: float) -> float:
    # Written so that a NaN, which is not knowing, gives zero.
    if distance > 0 and closing_speed * horizon < distance:
        return math.inf
    return distance / closing_speed if distance > 0 and closing_speed > 0 else 0.0
