"""Turns a cycle's `Report` into a message, of rclpy's types or of rosbags'."""

from array import array
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from proximity_monitor.monitor.reports import PairReport, Report, SourceReport
from proximity_monitor.monitor.stamps import SECOND

_OURS = "proximity_monitor/msg/"


class Encoder:
    """Fills messages in place, which costs a fraction of making them anew.

    So a message is good until the next call: publish or serialise it first.
    `message_type` maps a name such as "std_msgs/msg/Header" to its class, and `doubles` makes
    that library's float64[] from a list.
    """

    def __init__(
        self,
        message_type: Callable[[str], Callable[..., Any]],
        doubles: Callable[[list[float]], Any] | None = None,
    ) -> None:
        self._type = message_type
        self._doubles = doubles or partial(array, "d")
        self._header = message_type("std_msgs/msg/Header")(stamp=self._time(), frame_id="")
        self._pairs_type = message_type(_OURS + "ProximityArray")
        self._wrenches_type = message_type(_OURS + "PenaltyWrenchArray")
        self._sources: list[Any] = []
        self._pairs: list[Any] = []
        self._wrenches: list[Any] = []

    def pairs(self, report: Report) -> Any:
        """A `ProximityArray`."""
        messages = _take(self._pairs, len(report.pairs), self._new_proximity)
        for message, pair in zip(messages, report.pairs, strict=True):
            self._fill_proximity(message, pair)
        return self._pairs_type(pairs=messages, **self._common(report))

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
        return self._wrenches_type(wrenches=messages, **self._common(report))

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
        near = pair.near
        message.body_a, message.body_b, message.status = near.body_a, near.body_b, int(near.status)
        _set_time(message.stamp_a, pair.stamp_a)
        _set_time(message.stamp_b, pair.stamp_b)
        message.distance, message.error = float(near.distance), float(near.error)
        message.clearance = float(pair.clearance)
        message.uncertainty, message.drift = pair.uncertainty, pair.drift
        _set_xyz(message.point_a, near.point_a.tolist())
        _set_xyz(message.point_b, near.point_b.tolist())
        _set_xyz(message.normal, near.normal.tolist())
        message.triangle_a, message.triangle_b = int(near.triangle_a), int(near.triangle_b)
        _set_xyz(message.velocity_a, pair.velocity_a)
        _set_xyz(message.velocity_b, pair.velocity_b)
        message.closing_speed = pair.closing_speed
        message.time_to_contact = float(pair.time_to_contact)
        message.joint_names = list(pair.joint_names)
        message.jacobian = self._doubles(pair.jacobian)

    # rosbags' classes have no defaults, and rclpy's may check types, so every field is given.

    def _time(self) -> Any:
        return self._type("builtin_interfaces/msg/Time")(sec=0, nanosec=0)

    def _xyz(self, name: str) -> Any:
        return self._type(f"geometry_msgs/msg/{name}")(x=0.0, y=0.0, z=0.0)

    def _new_source(self) -> Any:
        return self._type(_OURS + "Source")(
            name="", state=0, reason="", refusal="",
            stamp=self._time(), age=0.0, speed=0.0, too_fast=False,
        )  # fmt: skip

    def _new_proximity(self) -> Any:
        return self._type(_OURS + "Proximity")(
            body_a="", body_b="", stamp_a=self._time(), stamp_b=self._time(), status=0,
            distance=0.0, clearance=0.0, error=0.0, uncertainty=0.0, drift=0.0,
            point_a=self._xyz("Point"), point_b=self._xyz("Point"), normal=self._xyz("Vector3"),
            triangle_a=-1, triangle_b=-1,
            velocity_a=self._xyz("Vector3"), velocity_b=self._xyz("Vector3"),
            closing_speed=0.0, time_to_contact=0.0, joint_names=[], jacobian=self._doubles([]),
        )  # fmt: skip

    def _new_wrench(self) -> Any:
        wrench = self._type("geometry_msgs/msg/Wrench")(
            force=self._xyz("Vector3"), torque=self._xyz("Vector3")
        )
        return self._type(_OURS + "PenaltyWrench")(
            body="", structure="", closest=self._new_proximity(),
            wrench=wrench, point=self._xyz("Point"), area=0.0, reliable=False,
        )  # fmt: skip


def _take(pool: list[Any], count: int, make: Callable[[], Any]) -> list[Any]:
    while len(pool) < count:
        pool.append(make())
    return pool[:count]


def _fill_source(message: Any, source: SourceReport) -> None:
    message.name, message.state = source.name, int(source.state)
    message.reason, message.refusal = source.reason, source.refusal
    _set_time(message.stamp, source.stamp)
    message.age, message.speed, message.too_fast = source.age, source.speed, source.too_fast


def _set_time(message: Any, stamp: int) -> None:
    message.sec, message.nanosec = divmod(stamp, SECOND)


def _set_xyz(message: Any, values: Sequence[float]) -> None:
    message.x, message.y, message.z = values
