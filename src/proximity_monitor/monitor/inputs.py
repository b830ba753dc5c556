"""Everything that the monitor has been told, and how far each part can still be trusted."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import suppress

from numpy.typing import ArrayLike

from proximity_monitor.config.reader import with_structure
from proximity_monitor.config.settings import Settings
from proximity_monitor.config.thresholds import with_thresholds
from proximity_monitor.errors import ProximityError, naming
from proximity_monitor.monitor.frames import Frames
from proximity_monitor.monitor.mesh_source import MeshSource, StructureSource, ToolSource
from proximity_monitor.monitor.names import check_names
from proximity_monitor.monitor.robot_source import RobotSource
from proximity_monitor.monitor.source import Source
from proximity_monitor.monitor.stamps import CLOCK_TOLERANCE
from proximity_monitor.monitor.stream import check_has_inside

TRANSFORMS = "tf"
"""Stands for the source of a refused transform that places none of our bodies."""

_NAMES = "a name in the configuration"

_MOST_STRUCTURES = 1000
"""None can be added past this, since each one is looked at in every cycle, even once removed."""


class Inputs:
    """Takes updates as they arrive, and places every body when a cycle asks.

    Files are read at once, and a bad one raises `ProximityError`. A bad update raises nothing:
    `on_refusal(source, message)` is called, and the last good data goes on ageing.
    `now` and `stamp` are nanoseconds on one clock.

    An `analyser` takes the large meshes that arrive, so that cycles go on meanwhile. With none,
    every mesh takes effect at once, and no result depends on timing.
    """

    def __init__(
        self,
        settings: Settings,
        on_refusal: Callable[[str, str], None] | None = None,
        analyser: Executor | None = None,
    ) -> None:
        self.settings = self._configured = settings
        self.thresholds: Mapping[str, float] = {}
        """The changes to the configuration's thresholds that `settings` has."""
        self._wanted_thresholds: Mapping[str, float] = {}
        self.frames = Frames(settings.world_frame)
        self.robots: dict[str, RobotSource] = {}
        self.tools: dict[str, ToolSource] = {}
        self.structures: dict[str, StructureSource] = {}
        self._on_refusal, self._analyser = on_refusal, analyser
        self._now = 0
        for fixed in settings.static_transforms.values():
            self.frames.receive(0, None, fixed.parent, fixed.child, fixed.xyz, fixed.rotation)
        for name, robot in settings.robots.items():
            with naming(f"robots.{name}"):
                self.robots[name] = RobotSource(name, robot, self.frames)
        for name, tool in settings.tools.items():
            carrier = self.robots[tool.attached_to.split("/")[0]] if tool.attached_to else None
            with naming(f"tools.{name}"):
                self.tools[name] = ToolSource(name, tool, self.frames, carrier, analyser)
        for name, structure in settings.anatomy.items():
            with naming(f"anatomy.{name}"):
                self.structures[name] = StructureSource(name, structure, self.frames, analyser)
        check_names(settings, self.robots)
        self._meshes: dict[str, MeshSource] = {**self.tools, **self.structures}
        self.sources: list[Source] = [*self.robots.values(), *self._meshes.values()]
        """Each robot comes before the tools that may ride on it."""

    def add_structure(self, name: str, topic: str, keys: str = "") -> bool:
        """Monitor one more structure, with `keys` as YAML, and say whether it is new.

        Raises `ProximityError`, and then changes nothing.
        """
        settings = self.settings_with(name, topic, keys)
        if settings is self._configured:
            return False
        if len(self.structures) >= _MOST_STRUCTURES:
            raise ProximityError(
                f"there are {_MOST_STRUCTURES} structures already; reuse one that was removed"
            )
        check_names(settings, self.robots, only=name)
        source = StructureSource(name, settings.anatomy[name], self.frames, self._analyser)
        self._configured = settings
        self.structures[name] = self._meshes[name] = source
        self.sources.append(source)
        self._follow(self.thresholds)
        # Thresholds can arrive ahead of the structure that they are for.
        with suppress(ProximityError):
            self._follow(self._wanted_thresholds)
        return True

    def settings_with(self, name: str, topic: str, keys: str = "") -> Settings:
        """The configuration that `add_structure` would make. Raises `ProximityError`."""
        return with_structure(self._configured, name, topic, keys)

    def set_thresholds(self, changes: Mapping[str, float]) -> None:
        """Replace the last changes. A name is a parameter's: `anatomy.liver.stop_distance`.

        Raises `ProximityError`, and the last ones then stand.
        """
        self._wanted_thresholds = dict(changes)
        self._follow(self._wanted_thresholds)

    def _follow(self, changes: Mapping[str, float]) -> None:
        settings = with_thresholds(self._configured, changes)
        pressed = {name: entry.stop_distance < 0 for name, entry in settings.anatomy.items()}
        for name, source in self.structures.items():
            if pressed[name] and source.stream.mesh is not None:
                with naming(f"anatomy.{name}"):
                    check_has_inside(source.stream.mesh)
        for name, source in self.structures.items():
            source.stream.needs_inside = pressed[name]
        self.settings, self.thresholds = settings, changes

    def add_mesh(
        self,
        name: str,
        now: int,
        stamp: int,
        frame: str,
        revision: int,
        vertices: ArrayLike,
        triangles: ArrayLike = (),
        tetrahedra: ArrayLike = (),
    ) -> None:
        """A `BodyMesh` for a tool or structure, as arrays of shape (n, 3), (m, 3) and (k, 4)."""
        self._tick(now)
        source = self._meshes[name]
        try:
            source.stream.add_mesh(now, stamp, frame, revision, vertices, triangles, tetrahedra)
        except ProximityError as error:
            self.refuse(name, "mesh", error)
            return
        source.refusals.pop("mesh", None)
        if not source.stream.arrivals:
            self._took_mesh(source, now)

    def _collect(self, source: MeshSource, now: int) -> None:
        """Take the meshes whose analysis has ended."""
        try:
            while source.stream.collect(now):
                self._took_mesh(source, now)
        except ProximityError as error:
            self.refuse(source.name, "mesh", error)

    def _took_mesh(self, source: MeshSource, now: int) -> None:
        source.refusals.pop("vertices", None)
        try:
            source.stream.release(now)
        except ProximityError as error:
            self.refuse(source.name, "vertices", error)

    def add_vertices(
        self, name: str, now: int, stamp: int, frame: str, revision: int, vertices: ArrayLike
    ) -> None:
        """A `BodyVertices`, with shape (n, 3). It may come before the mesh of its revision."""
        self._tick(now)
        source = self._meshes[name]
        try:
            source.stream.add_vertices(now, stamp, frame, revision, vertices)
        except ProximityError as error:
            self.refuse(name, "vertices", error)
        else:
            source.refusals.pop("vertices", None)
            source.count_update(stamp)

    def remove_body(self, name: str, stamp: int = 0) -> None:
        """A `BodyMesh` that says `removed`."""
        self._meshes[name].stream.remove(stamp)
        self._meshes[name].refusals.clear()

    def set_description(self, robot: str, text: str) -> None:
        """The URDF from a robot's description topic."""
        try:
            self.robots[robot].set_description(text)
        except ProximityError as error:
            self.refuse(robot, "description", error)
            return
        self.robots[robot].refusals.pop("description", None)
        try:
            check_names(self.settings, self.robots)
        except ProximityError as error:
            # A name that matches nothing leaves no pair out, so the robot can still be used.
            self.refuse(robot, _NAMES, error)
        else:
            for source in self.robots.values():
                source.refusals.pop(_NAMES, None)

    def add_joints(
        self,
        robot: str,
        now: int,
        stamp: int,
        names: Sequence[str],
        positions: Sequence[float],
        velocities: Sequence[float] = (),
        topic: str = "",
    ) -> None:
        """A joint state with some or all of a robot's joints. Other names are ignored."""
        self._tick(now)
        source, what = self.robots[robot], f"joints on {topic}" if topic else "joints"
        try:
            if source.add_joints(now, stamp, names, positions, velocities):
                source.refusals.pop(what, None)
                source.count_update(stamp)
        except ProximityError as error:
            self.refuse(robot, what, error)

    def add_transform(
        self,
        now: int,
        stamp: int | None,
        parent: str,
        child: str,
        translation: Sequence[float],
        rotation: Sequence[float],
    ) -> None:
        """Where `child` sits in `parent`, with `rotation` as (x, y, z, w). No `stamp`: static."""
        self._tick(now)
        child = child.lstrip("/")
        what = f"frame {child!r}"
        try:
            self.frames.receive(now, stamp, parent, child, translation, rotation)
        except ProximityError as error:
            users = [
                source.name
                for source in self.sources
                if any(self.frames.places(child, frame) for frame in source.frames())
            ]
            for name in users:
                self.refuse(name, what, error)
            if not users and self._on_refusal is not None:
                self._on_refusal(TRANSFORMS, f"{TRANSFORMS}: refused {what}: {error}")
            return
        for source in self.sources:
            if source.refusals:
                source.refusals.pop(what, None)

    def refuse(self, name: str, what: str, cause: Exception | str) -> None:
        """Report that an update of one of a source's inputs could not be used."""
        message = f"{name}: refused {what}: {cause}"
        (self.robots.get(name) or self._meshes[name]).refusals[what] = message
        if self._on_refusal is not None:
            self._on_refusal(name, message)

    def advance(self, now: int) -> None:
        """Place every source's bodies as of `now`, and renew its report."""
        self._tick(now)
        for body in self._meshes.values():
            if body.stream.arrivals:
                self._collect(body, now)
        for source in self.sources:
            source.advance(now)

    def _tick(self, now: int) -> None:
        if now < self._now - CLOCK_TOLERANCE:
            self.frames.restart()
            for source in self.sources:
                source.restart()
            self._now = now
        elif now > self._now:
            self._now = now
