"""Reads the messages of `nbody_node` back into reports, as far as safety goes by them.

Only fields are read, so rclpy's and rosbags' types both serve. No kernel is loaded.
"""

from typing import Any

import numpy as np

from proximity_monitor.monitor.reports import (
    ArmReport,
    ContactReport,
    ImpactReport,
    PairKind,
    PairReport,
    PairRule,
    Report,
    SourceReport,
    SourceState,
    SweepReport,
    Vector,
)
from proximity_monitor.monitor.stamps import nanoseconds
from proximity_monitor.results import Impact, Proximity, Status


def report_of(message: Any) -> Report:
    """From a `ProximityArray`, without its penetrations. Raises `ValueError` if it is malformed."""
    return Report(
        nanoseconds(message.header.stamp),
        message.header.frame_id,
        [*map(_source, message.sources)],
        [*map(_pair, message.pairs)],
        arms=[*map(_arm, message.arms)],
        thresholds={each.name: each.value for each in message.thresholds},
        gaps={(each.owner_a, each.owner_b): each.clearance for each in message.gaps},
    )


def sweep_of(message: Any) -> SweepReport:
    """From an `ImpactArray`, without its impacts."""
    return SweepReport(
        nanoseconds(message.swept_from),
        nanoseconds(message.confirmed_until),
        [],
        list(zip(message.restarted_sources, message.restart_reasons, strict=True)),
        [*map(_breach, message.breaches)],
    )


def _xyz(message: Any) -> Vector:
    return [message.x, message.y, message.z]


def _source(message: Any) -> SourceReport:
    return SourceReport(
        message.name,
        SourceState(message.state),
        message.reason,
        message.refusal,
        nanoseconds(message.stamp),
        message.age,
        message.speed,
        message.too_fast,
        message.guard,
        message.revision,
    )


def _contact_fields(contact: Any, pair: Any) -> tuple[Any, ...]:
    """Those of a `ContactReport`, from a `Contact` or from the `Proximity` itself."""
    places = np.array([_xyz(contact.point_a), _xyz(contact.point_b), _xyz(contact.normal)])
    triangles = contact.triangle_a, contact.triangle_b
    near = Proximity(
        contact.distance,
        *(places[0], places[1], places[2]),
        *triangles,
        *(pair.body_a, pair.body_b),
        Status(contact.status),
        pair.error,
    )
    return (
        near,
        contact.clearance,
        _xyz(contact.velocity_a),
        _xyz(contact.velocity_b),
        contact.closing_speed,
        contact.time_to_contact,
        contact.jacobian.tolist(),
        contact.jacobian_b.tolist(),
    )


def _pair(message: Any) -> PairReport:
    owners = message.owner_a, message.owner_b
    thresholds = message.stop_distance, message.slow_distance
    fields: tuple[Any, ...] = (
        *_contact_fields(message, message),
        PairRule(PairKind(message.kind), *owners, *thresholds, message.guard),
        *(nanoseconds(message.stamp_a), nanoseconds(message.stamp_b)),
        *(message.uncertainty, message.drift),
        *(tuple(message.joint_names), tuple(message.joint_names_b)),
        [ContactReport(*_contact_fields(each, message)) for each in message.contacts[1:]],
        *(None, None),
        message.drift_rate,
    )
    return PairReport(*fields)


def _arm(message: Any) -> ArmReport:
    count = len(message.joint_names)
    return ArmReport(
        message.name,
        tuple(message.joint_names),
        np.array(message.positions).reshape(count),
        np.array(_xyz(message.tip)),
        np.array(message.tip_jacobian).reshape(6, count),
        tuple(message.frames),
        np.array(message.rotations).reshape(len(message.frames), 3, 3),
        np.array(_xyz(message.shaft_middle)),
        np.array(_xyz(message.withdrawal)),
        tuple(message.shaft_bodies),
    )


def _breach(message: Any) -> ImpactReport:
    place = np.array(_xyz(message.point)), np.array(_xyz(message.normal))
    triangles = message.triangle_a, message.triangle_b
    impact = Impact(0.0, message.body_a, message.body_b, *place, Status(message.status), *triangles)
    owners = message.owner_a, message.owner_b
    thresholds = message.stop_distance, message.slow_distance
    rule = PairRule(PairKind(message.kind), *owners, *thresholds, message.guard)
    return ImpactReport(impact, nanoseconds(message.stamp), rule, message.margin, message.confirmed)
