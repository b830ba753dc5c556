"""The messages that the nodes send in every cycle, serialised straight from a `Report`.

They are those that `Encoder` fills. The fields follow the order of the files in `msg/`.
"""

from proximity_monitor.monitor.reports import (
    ArmReport,
    ContactReport,
    ImpactReport,
    PairReport,
    PairRule,
    Report,
    SweepReport,
)
from proximity_monitor.results import Impact, Proximity
from proximity_monitor.wire.cdr import Fields, Writer, text_list, texts


def pairs_bytes(report: Report) -> bytes:
    """A `ProximityArray`."""
    out = _begun(report, report.valid)
    _sources(out, report)
    out.count(report.pairs)
    for pair in report.pairs:
        _pair(out, pair)
    out.put("I", (len(report.gaps),))
    for owners, clearance in report.gaps.items():
        out.put(*texts(*owners))
        out.put("d", (clearance,))
    out.count(report.arms)
    for arm in report.arms:
        _arm(out, arm)
    out.put("I", (len(report.thresholds),))
    for name, value in report.thresholds.items():
        out.put(*texts(name))
        out.put("d", (value,))
    return out.finished()


def impacts_bytes(report: Report) -> bytes:
    """An `ImpactArray`."""
    sweep = report.sweep or SweepReport(report.stamp, 0, [], [])
    out = _begun(report, report.valid and report.sweep is not None)
    out.stamp(sweep.swept_from)
    out.stamp(sweep.confirmed_until)
    out.put(*text_list(*(name for name, _ in sweep.restarts)))
    out.put(*text_list(*(reason for _, reason in sweep.restarts)))
    for reports in (sweep.impacts, sweep.breaches):
        out.count(reports)
        for found in reports:
            _impact(out, found)
    return out.finished()


def wrenches_bytes(report: Report) -> bytes:
    """A `PenaltyWrenchArray` with no pose's stamp, from the report of a `HapticCycle`."""
    out = _begun(report, report.valid, pose_stamp=0)
    _sources(out, report)
    felt = [(pair, pair.wrench) for pair in report.pairs if pair.wrench is not None]
    out.count(felt)
    for pair, wrench in felt:
        out.put(*texts(pair.near.body_a, pair.near.body_b))
        _pair(out, pair)
        out.put("9d", (*wrench.force.tolist(), *wrench.torque.tolist(), *wrench.point.tolist()))
        out.put("d?", (wrench.area, wrench.reliable))
    return out.finished()


def _begun(report: Report, valid: bool, pose_stamp: int | None = None) -> Writer:
    out = Writer()
    out.stamp(report.stamp)
    out.put(*texts(report.frame))
    if pose_stamp is not None:
        out.stamp(pose_stamp)
    out.put("?", (valid,))
    out.put(*text_list(*report.unknown_sources))
    return out


def _sources(out: Writer, report: Report) -> None:
    out.count(report.sources)
    for source in report.sources:
        out.put(*texts(source.name))
        out.put("?QB", (source.guard, source.revision, source.state))
        out.put(*texts(source.reason, source.refusal))
        out.stamp(source.stamp)
        out.put("dd?", (source.age, source.speed, source.too_fast))


def _who(out: Writer, bodies: Proximity | Impact, rule: PairRule) -> None:
    """The fields that `Proximity` and `Impact` begin with."""
    out.put(*texts(bodies.body_a, bodies.body_b))
    out.put("B", (rule.kind,))
    out.put(*texts(rule.owner_a, rule.owner_b))
    out.put("dd?", (rule.stop_distance, rule.slow_distance, rule.guard))


def _place(contact: ContactReport) -> Fields:
    """From `point_a` to `time_to_contact`."""
    near = contact.near
    return "9dii8d", (
        *near.point_a.tolist(),
        *near.point_b.tolist(),
        *near.normal.tolist(),
        near.triangle_a,
        near.triangle_b,
        *contact.velocity_a,
        *contact.velocity_b,
        contact.closing_speed,
        contact.time_to_contact,
    )


def _pair(out: Writer, pair: PairReport) -> None:
    near, closest = pair.near, _place(pair)
    _who(out, near, pair.rule)
    out.stamp(pair.stamp_a)
    out.stamp(pair.stamp_b)
    budget = near.error, pair.uncertainty, pair.drift, pair.drift_rate
    out.put("B6d", (near.status, near.distance, pair.clearance, *budget))
    out.put(*closest)
    out.put(*text_list(*pair.joint_names))
    out.doubles(pair.jacobian)
    out.put(*text_list(*pair.joint_names_b))
    out.doubles(pair.jacobian_b)
    contacts = pair.contacts
    out.count(contacts)
    for contact in contacts:
        out.put("Bdd", (contact.near.status, contact.near.distance, contact.clearance))
        out.put(*(closest if contact is pair else _place(contact)))
        out.doubles(contact.jacobian)
        out.doubles(contact.jacobian_b)
    regions = pair.penetrations or ()
    out.put("?I", (pair.penetrations is not None, len(regions)))
    for region in regions:
        out.put("B6d", (region.status, *region.separation.tolist(), *region.point.tolist()))
        out.indices(region.triangles_a.tobytes())
        out.indices(region.triangles_b.tobytes())


def _arm(out: Writer, arm: ArmReport) -> None:
    out.put(*texts(arm.name))
    out.put(*text_list(*arm.joint_names))
    out.doubles(arm.positions.tolist())
    out.put("3d", arm.tip.tolist())
    out.doubles(arm.tip_jacobian.ravel().tolist())
    out.put(*text_list(*arm.frames))
    out.doubles(arm.rotations.ravel().tolist())
    out.put("6d", (*arm.shaft_middle.tolist(), *arm.withdrawal.tolist()))
    out.put(*text_list(*arm.shaft_bodies))


def _impact(out: Writer, found: ImpactReport) -> None:
    impact = found.impact
    _who(out, impact, found.rule)
    out.stamp(found.stamp)
    out.put("6d", (*impact.point.tolist(), *impact.normal.tolist()))
    details = impact.triangle_a, impact.triangle_b, impact.status, found.confirmed, found.margin
    out.put("iiB?d", details)
