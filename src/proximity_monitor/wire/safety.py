"""Fills the messages of `safety_node`. `message_type` and `sequence` are as for `Encoder`."""

import math
from array import array
from collections.abc import Callable
from functools import partial
from typing import Any

from proximity_monitor.safety.damper import Row
from proximity_monitor.safety.guard import Verdict
from proximity_monitor.safety.state import Level, State
from proximity_monitor.wire.parts import (
    OURS,
    MessageType,
    header_message,
    time_message,
    xyz_message,
)

_BUDGET = ("distance", "clearance", "error", "uncertainty", "drift")
_THRESHOLDS = ("stop_distance", "slow_distance")


def state_message(message_type: MessageType, state: State, stamp: int, frame: str) -> Any:
    """A `SafetyState`."""
    limit = state.limit
    return message_type(OURS + "SafetyState")(
        header=header_message(message_type, stamp, frame),
        robot=state.robot,
        level=int(state.level),
        speed_scale=float(state.speed_scale),
        max_speed=float(state.max_speed),
        reason=state.reason,
        unknown_sources=list(state.unknown_sources),
        latched=state.latched,
        body_a=limit.body_a if limit else "",
        body_b=limit.body_b if limit else "",
        **{key: float(getattr(limit.rule, key)) if limit else math.nan for key in _THRESHOLDS},
        **{key: float(getattr(limit, key)) if limit else math.nan for key in _BUDGET},
        robot_stamp=time_message(message_type, state.robot_stamp),
    )


def constraint_array(
    message_type: MessageType, verdict: Verdict, sequence: Callable[[str, Any], Any] = array
) -> Any:
    """A `ConstraintArray`."""
    xyz = partial(xyz_message, message_type)

    def constraint(row: Row) -> Any:
        rule, (x, y, z), (p, q, r) = row.pair.rule, row.away.tolist(), row.point.tolist()
        return message_type(OURS + "Constraint")(
            robot=row.robot,
            body_a=row.body_a,
            body_b=row.body_b,
            kind=int(rule.kind),
            distance=float(row.distance),
            clearance=float(row.clearance),
            stop_distance=rule.stop_distance,
            slow_distance=rule.slow_distance,
            point=xyz("Point", (p, q, r)),
            tissue_velocity=xyz("Vector3", row.tissue_velocity),
            lower_bound=float(row.lower_bound),
            linear=xyz("Vector3", (x, y, z)),
            angular=xyz("Vector3", (q * z - r * y, r * x - p * z, p * y - q * x)),
            joint_names=list(row.joint_names),
            jacobian=sequence("d", row.jacobian),
        )

    unknown = [name for state in verdict.states.values() for name in state.unknown_sources]
    return message_type(OURS + "ConstraintArray")(
        header=header_message(message_type, verdict.stamp, verdict.settings.world_frame),
        valid=verdict.worst.level is not Level.UNKNOWN,
        unknown_sources=list(dict.fromkeys(unknown)),
        robots=list(verdict.states),
        speed_limits=sequence("d", [*map(verdict.speed_limit, verdict.states)]),
        constraints=[*map(constraint, verdict.rows)],
    )
