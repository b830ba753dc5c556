"""Velocity-damper rows: how fast a robot may close on each contact.

The closing speed allowed falls from `gain` at `slow_distance` to zero at
`stop_distance`. It is never more than the robot can stop from, and never below zero.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from proximity_monitor.config.safety import SafetySettings
from proximity_monitor.monitor.reports import ContactReport, PairKind, PairReport, Vector
from proximity_monitor.results import Floats
from proximity_monitor.safety.levels import tissue_approach
from proximity_monitor.safety.state import Level, Limit


@dataclass(frozen=True, slots=True)
class Row:
    """`Constraint.msg` documents the fields."""

    robot: str
    pair: PairReport
    body_a: str
    body_b: str
    distance: float
    clearance: float
    point: Floats
    away: Floats
    tissue_velocity: Vector
    lower_bound: float
    joint_names: tuple[str, ...]
    jacobian: list[float]


def rows_of(settings: SafetySettings, robot: str, limit: Limit, halted: bool) -> Iterator[Row]:
    """One for each contact of `robot`, which `halted` lets close on nothing near."""
    if (pair := limit.pair) is None:
        return
    rule, aged = pair.rule, limit.drift - pair.drift
    for contact in pair.contacts:
        near, clearance = contact.near, contact.clearance - aged
        if not math.isfinite(near.normal.sum()):
            continue
        # A pair that is held in STOP lets nothing close that is about as near as its closest.
        held = limit.level is Level.STOP and clearance <= limit.clearance + settings.hysteresis
        blocked = held or (halted and clearance <= rule.slow_distance)
        bound = 0.0 if blocked else -_closing_speed(settings, pair, contact, clearance)
        if rule.owner_a == robot:
            ends = near.body_a, near.body_b, near.distance, clearance, near.point_a, -near.normal
            yield Row(
                robot, pair, *ends, contact.velocity_b, bound, pair.joint_names, contact.jacobian
            )
        else:
            ends = near.body_b, near.body_a, near.distance, clearance, near.point_b, near.normal
            joints = pair.joint_names_b, contact.jacobian_b
            yield Row(robot, pair, *ends, contact.velocity_a, bound, *joints)


def _closing_speed(
    settings: SafetySettings, pair: PairReport, contact: ContactReport, clearance: float
) -> float:
    """The fastest that the robot's own motion may close the gap."""
    rule, approach = pair.rule, tissue_approach(pair, contact)
    spare = clearance - rule.stop_distance
    if spare <= 0:
        return 0.0
    # Two robots may both be coming, so each has half of the gap and half of the speed.
    share = 0.5 if rule.kind is PairKind.OTHER else 1.0
    speed = settings.allowed_speed(share * spare, max(approach, 0.0))
    if clearance <= rule.slow_distance:
        damped = share * settings.gain * spare / (rule.slow_distance - rule.stop_distance)
        speed = min(speed, damped - approach)
    return max(speed, 0.0)
