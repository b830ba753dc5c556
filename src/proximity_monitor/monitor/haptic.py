"""The cycle of `distance_field_node`: closest points, prepared contacts and their wrenches."""

import math
from collections.abc import Callable
from concurrent.futures import Executor, Future
from dataclasses import replace

import numpy as np

from proximity_monitor.compute.opencl import describe_device
from proximity_monitor.errors import ProximityError, naming
from proximity_monitor.field.contact import Feel, PreparedContact
from proximity_monitor.field.distance_field import DistanceField
from proximity_monitor.monitor.accounts import Found
from proximity_monitor.monitor.cycle import Cycle
from proximity_monitor.monitor.inputs import Inputs
from proximity_monitor.monitor.outlook import Outlook, expiry
from proximity_monitor.monitor.reactions import BodyForces, ContactModel
from proximity_monitor.monitor.reports import Report
from proximity_monitor.monitor.source import AT_REST, Body, Source, corners
from proximity_monitor.monitor.statistics import CycleStatistics
from proximity_monitor.monitor.tissues import Tissues
from proximity_monitor.penalty import PenaltyLaw
from proximity_monitor.results import Floats, PenaltyWrench

_LEAST_REACH, _MOST_REACH = 0.001, 0.004
"""Metres for which a contact is prepared. The more, the longer each pose's step takes."""
_FORESIGHT = 0.05
"""Seconds of a body's motion that its room should cover: two slow cycles."""
_FARTHEST_AHEAD = 0.05
"""Metres of that motion, at most."""
_MODEL_LIFE = 0.05
"""Seconds for which a device may go on with a plane, or three cycles if longer."""


class HapticCycle(Cycle):
    """`HapticCycle(inputs).run(now)` gives the `Report` behind `proximity/wrenches`.

    A robot or tool that arrives while running needs fields. A `builder` makes them on another
    thread, and that source is missing until they are done. With none, the cycle makes them
    itself, so that its results do not depend on timing.

    The other methods tell more of the last cycle, and must be called before any input is added.
    """

    def __init__(self, inputs: Inputs, builder: Executor | None = None) -> None:
        super().__init__(inputs)
        self._builder = builder
        self._device = describe_device(self._settings.device)
        self._margin = self._widest_margin()
        self._laws: list[PenaltyLaw] = []
        self._margins = np.empty(0)
        self._structures: list[Body] = []
        self._without_field: dict[Body, Future[DistanceField] | None] = {}
        self._boxes: dict[Body, Floats] = {}
        self._points: set[Body] = set()
        self._tissues = Tissues(inputs)
        self._report: Report | None = None
        self._felt: dict[tuple[str, str], tuple[Body, PreparedContact, Feel]] = {}
        self._clear_by = np.empty(0)
        """For each pair: how far it is from any force at least, if it is not listed."""

    def prepare(self, progress: Callable[[str], None] = lambda _: None) -> None:
        """Also build the fields, or load them from the cache."""
        super().prepare(progress)
        bodies = list(self._without_field)
        for number, body in enumerate(bodies, start=1):
            progress(f"distance field {number} of {len(bodies)}: {body.name}")
            self.scene.set_field(body.name, self._build(body))
            del self._without_field[body]

    def run(self, now: int) -> Report:
        """An added structure with a wider margin than the fields have gets them built again."""
        if (margin := self._widest_margin()) > self._margin:
            self._margin = margin
            for body in self._placed:
                self._removed(body)
                self._added(body)
        self._report = None
        self._report = super().run(now)
        return self._report

    def made(self, report: Report) -> bool:
        """Whether `report` is that of the last cycle."""
        return report is self._report

    def outlook(self) -> Outlook:
        """What answers the poses that come before the next cycle has ended."""
        assert self._report is not None
        room = {body: math.inf for group in self._usable for body in group if body.rigid}
        pairs = self._anatomy
        for names, pair, clear_by in zip(
            pairs.names, pairs.pairs, self._clear_by.tolist(), strict=True
        ):
            if pair.a not in self._points:
                felt = self._felt.get(names)
                room[pair.a] = min(room[pair.a], clear_by if felt is None else felt[1].reach)
        contacts = {
            names: contact
            for names, (body, contact, _) in self._felt.items()
            if contact.closest.distance - contact.law.margin < contact.reach
            and body not in self._points
        }
        return Outlook(self.inputs, self._report, room, self._boxes, contacts)

    def contact_models(self, report: Report) -> list[ContactModel]:
        """A plane for each pair that can be felt. None for a report that no cycle made."""
        if not self.made(report):
            return []
        models, until = [], expiry(self.inputs, report, _MODEL_LIFE)
        for pair in report.pairs:
            names = pair.near.body_a, pair.near.body_b
            body, contact, feel = self._felt[names]
            law, near = contact.law, pair.near
            # Before contact the exact closest points are better than the nearest sample.
            point, normal, depth = near.point_a, -near.normal, min(law.margin - near.distance, 0.0)
            if feel.depth > 0:
                law = replace(law, stiffness=feel.stiffness)
                point, normal, depth = feel.point, feel.normal, feel.depth
            felt = contact.law.stiffness and contact.reliable and body not in self._points
            if not (felt and normal @ normal > 0):
                continue
            on_body = (point - body.pose[:3, 3]) @ body.pose[:3, :3]
            plane = point + depth * normal, pair.velocity_b, normal
            owner = pair.rule.owner_a
            models.append(
                ContactModel(body.name, owner, names[1], on_body, point, *plane, law, until)
            )
        return models

    def body_forces(self, structure: str, report: Report) -> BodyForces:
        """The opposite of the wrenches that a structure gives, spread over its vertices."""
        stream, others = self.inputs.structures[structure].stream, self.inputs.structures
        unknown = [n for n in report.unknown_sources if n == structure or n not in others]
        pairs = [pair for pair in report.pairs if pair.near.body_b == structure]
        sound = [pair for pair in pairs if pair.wrench and pair.wrench.reliable]
        feels = [self._felt[pair.near.body_a, structure][2] for pair in sound]
        indices, forces = np.empty(0, np.uint32), np.empty((0, 3))
        if loads := [feel.on_tissue() for feel in feels if feel.force.any() or feel.torque.any()]:
            indices, forces = self._tissues.spread(structure, loads)
        frame = stream.sample.frame if stream.sample else report.frame
        valid = not unknown and len(sound) == len(pairs)
        return BodyForces(frame, stream.revision or 0, indices, forces, valid, unknown)

    def _widest_margin(self) -> float:
        return max([entry.margin for entry in self._settings.anatomy.values()], default=0.0)

    def _build(self, body: Body) -> DistanceField:
        name = body.source.name
        cell = (self._settings.robots.get(name) or self._settings.tools[name]).cell
        with naming(f"the distance field of {body.name}"):
            field = DistanceField(body.mesh, cell, self._settings.device, margin=self._margin)
            field._skin  # noqa: B018  It is made on first use, which must not be in a cycle.
        return field

    def _added(self, body: Body) -> None:
        if body.rigid:
            self._boxes[body] = corners(body.mesh)
            # Geometry of zero size is a point, which has distances but no field.
            if np.ptp(self._boxes[body], axis=1).any():
                self._without_field[body] = None
            else:
                self._points.add(body)

    def _removed(self, body: Body) -> None:
        self._boxes.pop(body, None)
        self._points.discard(body)
        if (future := self._without_field.pop(body, None)) is not None:
            future.cancel()

    def _not_ready(self, source: Source) -> str:
        if not self._without_field:
            return ""
        reason = ""
        for body in source.bodies:
            if body not in self._without_field:
                continue
            future = self._without_field[body] = self._without_field[body] or self._start(body)
            if not future.done():
                reason = reason or f"the distance field of {body.name} is being built"
            elif (error := future.exception()) is not None:
                return str(error)
            else:
                self.scene.set_field(body.name, future.result())
                del self._without_field[body]
        return reason

    def _start(self, body: Body) -> "Future[DistanceField]":
        if self._builder is not None:
            return self._builder.submit(self._build, body)
        future: Future[DistanceField] = Future()
        try:
            future.set_result(self._build(body))
        except ProximityError as error:
            future.set_exception(error)
        return future

    def _pair_up(self, bodies: list[Body]) -> None:
        super()._pair_up(bodies)
        self._laws = [self._settings.anatomy[name].law for _, name in self._anatomy.names]
        self._margins = np.array([law.margin for law in self._laws])
        self._structures = [body for body in bodies if not body.rigid]

    def _query(self, drifts: Floats, statistics: CycleStatistics) -> list[Found]:
        pairs, statistics.device = self._anatomy, self._device
        ahead = self._ahead()
        reach, self._felt, self._clear_by = self._reach(ahead), {}, np.empty(0)
        depths = self._tissues.depths([body.name for body in self._structures])
        if not pairs.names:
            return []
        room = _MOST_REACH + np.array([ahead[pair.a] for pair in pairs.pairs])
        within = np.maximum(pairs.within(drifts), self._margins + room)
        self._clear_by = within - self._margins
        moving = [body for body in self._structures if body.rate is not AT_REST]
        velocities = {body.name: body.vertex_velocities for body in self._structures}
        contacts = self.scene._prepare_contacts(
            pairs.names,
            self._laws,
            within,
            self._settings.method,
            reach=reach,
            always_nearest=True,
            drop_beyond=True,
            twists={body.name: body.twist for body in moving},
            velocities={name: each for name, each in velocities.items() if each is not None},
            depths=depths,
        )
        statistics.add(self.scene.statistics)
        contacts.sort(key=lambda contact: contact.closest.distance)
        return [self._feel(contact) for contact in contacts]

    def _ahead(self) -> dict[Body, float]:
        """How far each link and tool may go while this cycle's result is in use."""
        rates = np.array([body.rate for body in self._boxes]).reshape(-1, 4, 4)
        velocities = rates @ np.array([*self._boxes.values()]).reshape(-1, 4, 8)
        speeds = np.sqrt(np.square(velocities).sum(axis=1).max(axis=1))
        distances = np.fmin(_FORESIGHT * speeds, _FARTHEST_AHEAD).tolist()
        return dict(zip(self._boxes, distances, strict=True))

    def _reach(self, ahead: dict[Body, float]) -> float:
        """By the speed of the bodies that may have come near to a force since the last cycle."""
        near = [
            ahead[body]
            for body, contact, _ in self._felt.values()
            if body in ahead
            and contact.closest.distance - contact.law.margin < _MOST_REACH + ahead[body]
        ]
        return min(_LEAST_REACH + max(near, default=0.0), _MOST_REACH)

    def _feel(self, contact: PreparedContact) -> Found:
        near = contact.closest
        pair = self._anatomy.of(near)
        body = pair.a
        feel = contact.feel(body.pose, body.twist)
        self._felt[near.body_a, near.body_b] = body, contact, feel
        # A point has no surface to feel with, so its lack of force is no fault.
        reliable = contact.reliable or body in self._points
        origin = body.pose[:3, 3].copy()
        wrench = PenaltyWrench(feel.force, feel.torque, origin, feel.area, reliable, near)
        return Found(pair, near, wrench)
