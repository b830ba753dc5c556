"""Turns a cycle's `Report` into a message, of rclpy's types or of rosbags'."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from proximity_monitor.monitor.reports import (
    ArmReport,
    ContactReport,
    PairReport,
    Report,
    SourceReport,
)
from proximity_monitor.monitor.stamps import SECOND
from proximity_monitor.results import Penetration
from proximity_monitor.wire.impacts import impact_array
from proximity_monitor.wire.parts import OURS


class Encoder:
    """Fills messages in place, which costs a fraction of making them anew.

    So a message is good until the next call: publish or serialise it first.
    `message_type` maps a name such as "std_msgs/msg/Header" to its class, and `sequence` makes
    that library's array of numbers from a type code of `array`, and a list or bytes.
    """

    def __init__(
        self,
        message_type: Callable[[str], Callable[..., Any]],
        sequence: Callable[[str, Any], Any] = array,
    ) -> None:
        self._type = message_type
        self._doubles, self._indices = partial(sequence, "d"), partial(sequence, "I")
        self._header = message_type("std_msgs/msg/Header")(stamp=self._time(), frame_id="")
        self._pairs_type = message_type(OURS + "ProximityArray")
        self._wrenches_type = message_type(OURS + "PenaltyWrenchArray")
        self._sources: list[Any] = []
        self._pairs: list[Any] = []
        self._wrenches: list[Any] = []
        self._contacts: defaultdict[int, list[Any]] = defaultdict(list)
        """By the `id` of the pooled message that they are part of."""

    def pairs(self, report: Report) -> Any:
        """A `ProximityArray`."""
        messages = _take(self._pairs, len(report.pairs), self._new_proximity)
        for message, pair in zip(messages, report.pairs, strict=True):
            self._fill_proximity(message, pair)
        threshold, gap = self._type(OURS + "Threshold"), self._type(OURS + "Gap")
        return self._pairs_type(
            pairs=messages,
            gaps=[gap(owner_a=a, owner_b=b, clearance=c) for (a, b), c in report.gaps.items()],
            arms=[*map(self._arm, report.arms)],
            thresholds=[threshold(name=n, value=v) for n, v in report.thresholds.items()],
            **self._common(report),
        )

    def wrenches(self, report: Report) -> Any:
        """A `PenaltyWrenchArray`, from the report of a `HapticCycle`."""
        felt = [(pair, pair.wrench) for pair in report.pairs if pair.wrench is not None]
        messages = _take(self._wrenches, len(felt), self._new_wrench)
        for message, (pair, wrench) in zip(messages, felt, strict=True):
            self._fill_proximity(message.closest, pair)
            message.body, message.structure = pair.near.body_a, pair.near.body_b
            _set_xyz(message.wrench.force, wrench.force.tolist())
            _set_xyz(message.wrench.torque, wrench.torque.tolist())
            _set_xyz(message.point, wrench.point.tolist())
            message.area, message.reliable = float(wrench.area), bool(wrench.reliable)
        common = self._common(report)
        return self._wrenches_type(pose_stamp=self._time(), wrenches=messages, **common)

    def impacts(self, report: Report) -> Any:
        """An `ImpactArray`."""
        return impact_array(self._type, report)

    def structures(self, report: Report) -> Any:
        """A `SelfProximityArray`."""
        sources, messages = {source.name: source for source in report.sources}, []
        for found in report.structures:
            stamp = self._time()
            _set_time(stamp, sources[found.body].stamp)
            messages.append(
                self._type(OURS + "SelfProximity")(
                    body=found.body,
                    stamp=stamp,
                    revision=sources[found.body].revision,
                    within=found.within,
                    triangles=self._indices(found.triangles.tobytes()),
                    partners=self._indices(found.partners.tobytes()),
                    distances=self._doubles(found.distances.tobytes()),
                    penetrations_known=found.penetrations is not None,
                    penetrations=[*map(self._penetration, found.penetrations or ())],
                )
            )
        common = self._common(report)
        del common["sources"]
        return self._type(OURS + "SelfProximityArray")(structures=messages, **common)

    def _common(self, report: Report) -> dict[str, Any]:
        _set_time(self._header.stamp, report.stamp)
        self._header.frame_id = report.frame
        sources = _take(self._sources, len(report.sources), self._new_source)
        for message, source in zip(sources, report.sources, strict=True):
            _fill_source(message, source)
        return {
            "header": self._header,
            "valid": report.valid,
            "unknown_sources": report.unknown_sources,
            "sources": sources,
        }

    def _fill_proximity(self, message: Any, pair: PairReport) -> None:
        near, rule = pair.near, pair.rule
        message.body_a, message.body_b, message.kind = near.body_a, near.body_b, int(rule.kind)
        message.owner_a, message.owner_b, message.guard = rule.owner_a, rule.owner_b, rule.guard
        message.stop_distance, message.slow_distance = rule.stop_distance, rule.slow_distance
        _set_time(message.stamp_a, pair.stamp_a)
        _set_time(message.stamp_b, pair.stamp_b)
        message.error = float(near.error)
        message.uncertainty, message.drift = pair.uncertainty, pair.drift
        message.drift_rate = pair.drift_rate
        message.joint_names = list(pair.joint_names)
        message.joint_names_b = list(pair.joint_names_b)
        self._fill_contact(message, pair)
        contacts = pair.contacts
        message.contacts = _take(self._contacts[id(message)], len(contacts), self._new_contact)
        for written, contact in zip(message.contacts, contacts, strict=True):
            self._fill_contact(written, contact)
        message.penetrations_known = pair.penetrations is not None
        message.penetrations = [*map(self._penetration, pair.penetrations or ())]

    def _fill_contact(self, message: Any, contact: ContactReport) -> None:
        """The fields that `Contact` and `Proximity` share."""
        near = contact.near
        message.status, message.distance = int(near.status), float(near.distance)
        message.clearance = float(contact.clearance)
        _set_xyz(message.point_a, near.point_a.tolist())
        _set_xyz(message.point_b, near.point_b.tolist())
        _set_xyz(message.normal, near.normal.tolist())
        message.triangle_a, message.triangle_b = int(near.triangle_a), int(near.triangle_b)
        _set_xyz(message.velocity_a, contact.velocity_a)
        _set_xyz(message.velocity_b, contact.velocity_b)
        message.closing_speed = contact.closing_speed
        message.time_to_contact = float(contact.time_to_contact)
        message.jacobian = self._doubles(contact.jacobian)
        message.jacobian_b = self._doubles(contact.jacobian_b)

    def _arm(self, arm: ArmReport) -> Any:
        places = self._xyz("Point"), self._xyz("Point"), self._xyz("Vector3")
        for place, values in zip(places, (arm.tip, arm.shaft_middle, arm.withdrawal), strict=True):
            _set_xyz(place, values.tolist())
        return self._type(OURS + "Arm")(
            name=arm.name,
            joint_names=list(arm.joint_names),
            positions=self._doubles(arm.positions.tobytes()),
            tip=places[0],
            tip_jacobian=self._doubles(arm.tip_jacobian.tobytes()),
            frames=list(arm.frames),
            rotations=self._doubles(arm.rotations.tobytes()),
            shaft_middle=places[1],
            withdrawal=places[2],
            shaft_bodies=list(arm.shaft_bodies),
        )

    def _penetration(self, region: Penetration) -> Any:
        separation, point = self._xyz("Vector3"), self._xyz("Point")
        _set_xyz(separation, region.separation.tolist())
        _set_xyz(point, region.point.tolist())
        return self._type(OURS + "Penetration")(
            status=int(region.status),
            separation=separation,
            point=point,
            triangles_a=self._indices(region.triangles_a.tolist()),
            triangles_b=self._indices(region.triangles_b.tolist()),
        )

    # rosbags' classes have no defaults, and rclpy's may check types, so every field is given.

    def _time(self) -> Any:
        return self._type("builtin_interfaces/msg/Time")(sec=0, nanosec=0)

    def _xyz(self, name: str) -> Any:
        return self._type(f"geometry_msgs/msg/{name}")(x=0.0, y=0.0, z=0.0)

    def _new_source(self) -> Any:
        return self._type(OURS + "Source")(
            name="", guard=True, revision=0, state=0, reason="", refusal="",
            stamp=self._time(), age=0.0, speed=0.0, too_fast=False,
        )  # fmt: skip

    def _contact_fields(self) -> dict[str, Any]:
        return {
            **dict.fromkeys(("distance", "clearance", "closing_speed", "time_to_contact"), 0.0),
            **dict.fromkeys(("status", "triangle_a", "triangle_b"), 0),
            **{name: self._xyz("Point") for name in ("point_a", "point_b")},
            **{name: self._xyz("Vector3") for name in ("normal", "velocity_a", "velocity_b")},
            **{name: self._doubles([]) for name in ("jacobian", "jacobian_b")},
        }

    def _new_contact(self) -> Any:
        return self._type(OURS + "Contact")(**self._contact_fields())

    def _new_proximity(self) -> Any:
        return self._type(OURS + "Proximity")(
            body_a="", body_b="", kind=0, owner_a="", owner_b="",
            stop_distance=0.0, slow_distance=0.0, guard=True,
            stamp_a=self._time(), stamp_b=self._time(), error=0.0, uncertainty=0.0, drift=0.0,
            drift_rate=0.0, joint_names=[], joint_names_b=[], contacts=[],
            penetrations_known=False, penetrations=[], **self._contact_fields(),
        )  # fmt: skip

    def _new_wrench(self) -> Any:
        wrench = self._type("geometry_msgs/msg/Wrench")(
            force=self._xyz("Vector3"), torque=self._xyz("Vector3")
        )
        return self._type(OURS + "PenaltyWrench")(
            body="", structure="", closest=self._new_proximity(),
            wrench=wrench, point=self._xyz("Point"), area=0.0, reliable=False,
        )  # fmt: skip


def _take(pool: list[Any], count: int, make: Callable[[], Any]) -> list[Any]:
    while len(pool) < count:
        pool.append(make())
    return pool[:count]


def _fill_source(message: Any, source: SourceReport) -> None:
    message.name, message.state = source.name, int(source.state)
    message.guard, message.revision = source.guard, source.revision
    message.reason, message.refusal = source.reason, source.refusal
    _set_time(message.stamp, source.stamp)
    message.age, message.speed, message.too_fast = source.age, source.speed, source.too_fast


def _set_time(message: Any, stamp: int) -> None:
    message.sec, message.nanosec = divmod(stamp, SECOND)


def _set_xyz(message: Any, values: Sequence[float]) -> None:
    message.x, message.y, message.z = values
