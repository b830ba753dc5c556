"""Fills the messages that carry impacts."""

from collections.abc import Callable
from typing import Any

from proximity_monitor.monitor.reports import ImpactReport, Report, SweepReport
from proximity_monitor.monitor.stamps import SECOND
from proximity_monitor.monitor.trajectory import Verdict
from proximity_monitor.wire.parts import OURS


def impact_array(message_type: Callable[[str], Callable[..., Any]], report: Report) -> Any:
    """An `ImpactArray`. `message_type` is as for `Encoder`."""

    def time(stamp: int) -> Any:
        sec, nanosec = divmod(stamp, SECOND)
        return message_type("builtin_interfaces/msg/Time")(sec=sec, nanosec=nanosec)

    def impact(found: ImpactReport) -> Any:
        point, normal = (
            dict(zip("xyz", v.tolist(), strict=True))
            for v in (found.impact.point, found.impact.normal)
        )
        return message_type(OURS + "Impact")(
            **_plain_fields(found),
            stamp=time(found.stamp),
            point=message_type("geometry_msgs/msg/Point")(**point),
            normal=message_type("geometry_msgs/msg/Vector3")(**normal),
        )

    sweep = report.sweep or SweepReport(report.stamp, 0, [], [])
    return message_type(OURS + "ImpactArray")(
        header=message_type("std_msgs/msg/Header")(stamp=time(report.stamp), frame_id=report.frame),
        valid=report.valid and report.sweep is not None,
        unknown_sources=report.unknown_sources,
        swept_from=time(sweep.swept_from),
        confirmed_until=time(sweep.confirmed_until),
        restarted_sources=[name for name, _ in sweep.restarts],
        restart_reasons=[reason for _, reason in sweep.restarts],
        impacts=[impact(found) for found in sweep.impacts],
        breaches=[impact(found) for found in sweep.breaches],
    )


def _plain_fields(found: ImpactReport) -> dict[str, Any]:
    impact, rule = found.impact, found.rule
    return {
        "body_a": impact.body_a,
        "body_b": impact.body_b,
        "kind": int(rule.kind),
        "owner_a": rule.owner_a,
        "owner_b": rule.owner_b,
        "stop_distance": float(rule.stop_distance),
        "slow_distance": float(rule.slow_distance),
        "guard": rule.guard,
        "status": int(impact.status),
        "confirmed": found.confirmed,
        "margin": float(found.margin),
        "triangle_a": impact.triangle_a,
        "triangle_b": impact.triangle_b,
    }


def fill_verdict(response: Any, verdict: Verdict) -> None:
    """The response of `CheckTrajectory`."""
    response.clearance = verdict.clearance
    response.clearance_time.sec, response.clearance_time.nanosec = divmod(verdict.time, SECOND)
    if verdict.pair is not None:
        response.body_a, response.body_b = verdict.pair.a.name, verdict.pair.b.name
    if (found := verdict.impact) is not None:
        message = response.first_impact
        for name, value in _plain_fields(found).items():
            setattr(message, name, value)
        message.stamp.sec, message.stamp.nanosec = divmod(found.stamp, SECOND)
        message.point.x, message.point.y, message.point.z = found.impact.point.tolist()
        message.normal.x, message.normal.y, message.normal.z = found.impact.normal.tolist()
    response.success, response.collision_free = True, found is None
