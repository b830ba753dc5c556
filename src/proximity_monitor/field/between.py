"""Wrenches between a scene's bodies, whichever of a pair has the field."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Protocol, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from proximity_monitor.errors import ProximityError, naming
from proximity_monitor.field.contact import PreparedContact, as_twist
from proximity_monitor.field.distance_field import DistanceField
from proximity_monitor.field.entries import Trail
from proximity_monitor.field.prepare import Depth, Tissue, as_velocities
from proximity_monitor.field.surface import Surface
from proximity_monitor.geometry.body_geometry import Geometry
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.geometry.shape import SIZE
from proximity_monitor.penalty import PenaltyLaw
from proximity_monitor.results import Floats, PenaltyWrench, Proximity

Value = TypeVar("Value")


class Body(Protocol):
    """What is needed of a scene's body."""

    mesh: Mesh
    geometry: Geometry
    pose: Floats
    field: DistanceField | None
    surface: Surface | None
    serial: int


def _by_name(given: Mapping[str, Value] | None, what: str) -> Mapping[str, Value]:
    if not isinstance(given, Mapping | None):
        raise ProximityError(f"{what} must be a mapping by body name, not {type(given).__name__}")
    return given or {}


Trails = dict[tuple[DistanceField, Surface, int], Trail]
"""By the tool's field, the tissue's surface and the tool's serial. A new mesh changes the key."""


class Forces:
    """One query's bodies, with how they move.

    It starts from the `last_trails` that the query before it left, and leaves its own in `trails`.
    So a contact is followed for as long as each query finds it.
    """

    def __init__(
        self,
        body: Callable[[str], Body],
        twists: Mapping[str, ArrayLike] | None,
        velocities: Mapping[str, ArrayLike] | None,
        depths: Mapping[str, Depth] | None,
        last_trails: Trails,
    ) -> None:
        self._body, self._depths = body, _by_name(depths, "depths")
        twists, velocities = _by_name(twists, "twists"), _by_name(velocities, "velocities")
        self._twists, self._velocities = {}, {}
        for name in {**twists, **velocities, **self._depths}:
            count = len(body(name).mesh.vertices)
            with naming(f"body {name!r}"):
                if name in twists:
                    self._twists[name] = as_twist(twists[name])
                if name in velocities and body(name).field is not None:
                    raise ProximityError("it has a field, so it takes a twist, not velocities")
                self._velocities[name] = as_velocities(velocities.get(name), count)
        self._last_trails = last_trails
        self.trails: Trails = {}

    def prepare(self, closest: Proximity, law: PenaltyLaw, reach: float) -> PreparedContact:
        """With the field of body a."""
        name = closest.body_b
        tool, other = self._body(closest.body_a), self._body(name)
        if tool.field is None or closest.distance > law.margin + reach:
            return PreparedContact.apart(tool.geometry, tool.pose, law, closest)
        other.surface = other.surface or Surface(other.geometry)
        motion = self._twists.get(name), self._velocities.get(name)
        tissue = Tissue(other.surface, other.pose, *motion, self._depths.get(name))
        key = tool.field, other.surface, tool.serial
        # A tool that has come out, even on the far side, is no longer held to its way in.
        trail = self._last_trails.get(key) if closest.distance <= 0 else None
        with naming(f"body {closest.body_a!r} against {name!r}"):
            contact = tool.field._contact(tool.pose, tissue, law, closest, reach, trail)
        if contact.trail is not None:
            self.trails[key] = contact.trail
        return contact

    def wrench(self, closest: Proximity, law: PenaltyLaw) -> PenaltyWrench:
        """What body a feels. Asked the other way round, the answer is its exact opposite."""
        a, b = self._body(closest.body_a), self._body(closest.body_b)
        origin = a.pose[:3, 3].copy()
        if closest.distance > law.margin:
            return PenaltyWrench(np.zeros(3), np.zeros(3), origin, 0.0, True, closest)
        if _claim(a) <= _claim(b):
            twist = self._twists.get(closest.body_a)
            return self.prepare(closest, law, 0.0).wrench(a.pose, twist)
        felt = self.prepare(_reversed(closest), law, 0.0).feel(
            b.pose, self._twists.get(closest.body_b)
        )
        torque = -felt.torque - np.cross(b.pose[:3, 3] - origin, felt.force)
        return PenaltyWrench(-felt.force, torque, origin, felt.area, felt.reliable, closest)


def _claim(body: Body) -> tuple[bool, float, int]:
    """The body with the lesser claim lends its field: the smaller, which has the finer one."""
    if body.field is None:
        return True, 0.0, 0
    return False, float(body.geometry.shape.state[SIZE]), body.serial


def _reversed(near: Proximity) -> Proximity:
    return dataclasses.replace(
        near,
        point_a=near.point_b,
        point_b=near.point_a,
        normal=-near.normal,
        triangle_a=near.triangle_b,
        triangle_b=near.triangle_a,
        body_a=near.body_b,
        body_b=near.body_a,
    )
