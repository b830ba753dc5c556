"""Reads the serialised messages of `nbody_node` back into reports, as far as safety goes by them.

It undoes `report_bytes.py`, and loads no kernel. A malformed message raises `ValueError`.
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
)
from proximity_monitor.results import Impact, Proximity, Status
from proximity_monitor.wire.cdr import Reader

_PLACE = "9dii8d"
"""From `point_a` to `time_to_contact`."""

_Bodies = tuple[str, str]


def report_of(data: bytes) -> Report:
    """From a `ProximityArray`, without its penetrations."""
    message, stamp, frame = _begun(data)
    sources = [_source(message) for _ in message.items()]
    pairs = [_pair(message) for _ in message.items()]
    gaps = {(message.text(), message.text()): message.take("d")[0] for _ in message.items()}
    arms = [_arm(message) for _ in message.items()]
    thresholds = {message.text(): message.take("d")[0] for _ in message.items()}
    return Report(stamp, frame, sources, pairs, arms=arms, thresholds=thresholds, gaps=gaps)


def sweep_of(data: bytes) -> tuple[int, SweepReport]:
    """The stamp of an `ImpactArray`, and its sweep without the impacts."""
    message, stamp, _ = _begun(data)
    swept_from, confirmed_until = message.stamp(), message.stamp()
    restarts = list(zip(message.texts(), message.texts(), strict=True))
    for _ in message.items():
        _impact_fields(message)
    breaches = [_breach(*_impact_fields(message)) for _ in message.items()]
    return stamp, SweepReport(swept_from, confirmed_until, [], restarts, breaches)


def _begun(data: bytes) -> tuple[Reader, int, str]:
    """`valid` and `unknown_sources` are passed over, since the sources tell the same."""
    message = Reader(data)
    stamp, frame = message.stamp(), message.text()
    message.take("?")
    message.texts()
    return message, stamp, frame


def _source(message: Reader) -> SourceReport:
    name, (guard, revision, state) = message.text(), message.take("?QB")
    reason, refusal, stamp = message.text(), message.text(), message.stamp()
    age, speed, too_fast = message.take("dd?")
    known = SourceState(state), reason, refusal
    return SourceReport(name, *known, stamp, age, speed, too_fast, guard, revision)


def _who(message: Reader) -> tuple[_Bodies, PairRule]:
    bodies, (kind,) = (message.text(), message.text()), message.take("B")
    return bodies, PairRule(PairKind(kind), message.text(), message.text(), *message.take("dd?"))


def _contact_fields(
    bodies: _Bodies, error: float, measured: tuple[Any, ...], place: tuple[Any, ...]
) -> tuple[Any, ...]:
    """A `ContactReport` up to its Jacobians. `measured` is from `status` to `clearance`."""
    (status, distance, clearance), points = measured, np.array(place[:9])
    ends = points[:3], points[3:6], points[6:]
    near = Proximity(distance, *ends, place[9], place[10], *bodies, Status(status), error)
    return near, clearance, list(place[11:14]), list(place[14:17]), *place[17:]


def _pair(message: Reader) -> PairReport:
    (bodies, rule), stamps = _who(message), (message.stamp(), message.stamp())
    numbers = message.take("B6d" + _PLACE)
    error, uncertainty, drift, drift_rate = numbers[3:7]
    names_a, jacobian_a = message.texts(), message.doubles()
    names_b, jacobian_b = message.texts(), message.doubles()
    contacts = [
        (message.take("Bdd" + _PLACE), message.doubles(), message.doubles())
        for _ in message.items()
    ]
    others = [
        ContactReport(*_contact_fields(bodies, error, each[:3], each[3:]), *jacobians)
        for each, *jacobians in contacts[1:]
    ]
    message.take("?")
    for _ in message.items():
        message.take("B6d")
        message.skip_indices()
        message.skip_indices()
    fields: tuple[Any, ...] = (
        *_contact_fields(bodies, error, numbers[:3], numbers[7:]),
        *(jacobian_a, jacobian_b, rule, *stamps, uncertainty, drift, names_a, names_b, others),
        *(None, None, drift_rate),
    )
    return PairReport(*fields)


def _arm(message: Reader) -> ArmReport:
    name, joints = message.text(), message.texts()
    positions, tip = np.reshape(message.doubles(), len(joints)), np.array(message.take("3d"))
    jacobian, frames = np.reshape(message.doubles(), (6, len(joints))), message.texts()
    rotations = np.reshape(message.doubles(), (len(frames), 3, 3))
    middle, withdrawal = np.reshape(message.take("6d"), (2, 3))
    shaft = middle, withdrawal, message.texts()
    return ArmReport(name, joints, positions, tip, jacobian, frames, rotations, *shaft)


def _impact_fields(message: Reader) -> tuple[_Bodies, PairRule, int, tuple[Any, ...]]:
    return *_who(message), message.stamp(), message.take("6diiB?d")


def _breach(bodies: _Bodies, rule: PairRule, stamp: int, numbers: tuple[Any, ...]) -> ImpactReport:
    triangle_a, triangle_b, status, confirmed, margin = numbers[6:]
    place = np.array(numbers[:3]), np.array(numbers[3:6])
    impact = Impact(0.0, *bodies, *place, Status(status), triangle_a, triangle_b)
    return ImpactReport(impact, stamp, rule, margin, confirmed)
