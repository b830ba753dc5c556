"""Sizes and places that no theatre has, each with its likely cause.

A body in the wrong units, or mirrored, raises no error anywhere. It only looks like a clear field.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from proximity_monitor.errors import ProximityError
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.geometry.poses import inverted
from proximity_monitor.monitor.inputs import Inputs
from proximity_monitor.monitor.mesh_source import StructureSource, ToolSource
from proximity_monitor.monitor.reach import Box, Reach
from proximity_monitor.monitor.robot_source import RobotSource
from proximity_monitor.monitor.source import Body, Source

_LARGE, _HUGE = 3.0, 5.0
"""Metres along a body's longest side. A table is smaller, and a 5 mm tumour in mm is larger."""
_SMALL, _TINY = 0.002, 0.001
"""Likewise. A whole patient in metres, read as millimetres, is smaller than the first."""
_FAR = 10.0
"""Metres between things that should be in one room."""
_ROUGH_REACH = 0.15
"""How much nearer an arm may be able to come than `Reach.roughly` says."""


class Doubt(NamedTuple):
    """About one body or source. A `grave` one is all but certainly a mistake."""

    subject: str
    text: str
    grave: bool = False


def length(metres: float) -> str:
    """In the unit that reads best."""
    return f"{metres * 1e3:.3g} mm" if abs(metres) < 0.9995 else f"{metres:.4g} m"


def size_doubts(source: Source) -> Iterator[Doubt]:
    """Bodies that are a thousand times too large or too small."""
    units = source.settings.units if isinstance(source, ToolSource | StructureSource) else None
    is_robot = isinstance(source, RobotSource)
    for body in source.bodies:
        box = Box.around(body)
        size = float((box.high - box.low).max())
        across = f"it is {length(size)} across"
        if size > _LARGE:
            if is_robot:
                cure = 'give its <mesh> scale="0.001 0.001 0.001"'
            else:
                cure = "give units: mm" if units else "scale it by 0.001 where it is made"
            cause = f"millimetres were probably taken for {'metres' if units != 'cm' else units}"
            if units in ("mm", "um"):
                cause, cure = f"its numbers are probably not in {units}", "correct its units"
            yield Doubt(body.name, f"{across}; {cause}: {cure}", size > _HUGE)
        # Descriptions give a point, or a box of a millimetre, to links that are only frames.
        elif is_robot and 0 < size < _TINY * 0.99:
            cause = "a mesh in metres may have been scaled as if in millimetres"
            yield Doubt(body.name, f"{across}; {cause}: see its scale")
        elif not is_robot and size < _SMALL:
            cure = "give units: m" if units else "it was scaled by 0.001 once too often"
            cause = "metres were probably taken for millimetres"
            yield Doubt(body.name, f"{across}; {cause}: {cure}", size < _TINY)
    if isinstance(source, RobotSource) and (robot := source.robot) is not None:
        # A joint from a bare frame may place the whole robot in a hall.
        joints = [joint for joint in robot.joints if joint.parent in robot.meshes]
        spans = {joint.name: float(np.linalg.norm(joint.origin[:3, 3])) for joint in joints}
        if (span := max(spans.values(), default=0.0)) > _LARGE:
            away = f"joint {max(spans, key=spans.__getitem__)!r} is {length(span)} from its parent"
            yield Doubt(source.name, f"{away}; its origin is probably in millimetres", span > _FAR)


def space_doubts(inputs: Inputs) -> Iterator[Doubt]:
    """Files whose patient space is left to chance, or differs from that of their neighbours."""
    first_in_frame: dict[str, tuple[str, str]] = {}
    for name, source in (inputs.tools | inputs.structures).items():
        entry, mark = source.settings, source.marked_space
        if mark == "LPS" and entry.space is None:
            yield Doubt(
                name,
                "its file is marked LPS, and is used as stored. 3D Slicer registers in RAS, where "
                "x and y are negated: give space: RAS, or space: LPS if its frame is LPS",
            )
        if mark is None and entry.space is not None:
            yield Doubt(
                name,
                f"its file is marked neither LPS nor RAS, so space: {entry.space} converts nothing",
            )
        if entry.frame and (space := entry.space or mark):
            other, other_space = first_in_frame.setdefault(entry.frame, (name, space))
            if other_space != space:
                mixed = f"it is in {space} and {other} is in {other_space}"
                cause = f"both in frame {entry.frame!r}, so one is mirrored: give both one space"
                yield Doubt(name, f"{mixed}, {cause}", True)


def misplacement(box: Box, is_near: Callable[[Box], bool]) -> str:
    """The likely reason why a structure is where no robot `is_near` it, or ""."""
    low, high, pose = box
    mirror = np.array([-1.0, -1.0, 1.0])
    ends = np.array([low, high]) * mirror
    if is_near(Box(ends.min(axis=0), ends.max(axis=0), pose)):
        return "it would be within reach with x and y negated, so LPS may have been taken for RAS"
    if np.linalg.norm(pose[:3, 3]) > _FAR:
        return "the translation of its frame is probably in millimetres, not metres"
    if np.linalg.norm(low + high) / 2 > _FAR:
        return "its vertices are probably offset by millimetres that were taken for metres"
    return ""


def reach_of(inputs: Inputs, source: RobotSource) -> Reach | None:
    """With the tools that are attached to it. None unless it has been placed."""
    robot, frames = source.robot, inputs.frames
    if robot is None or not source.report.known:
        return None
    held = []
    for tool in inputs.tools.values():
        for body in tool.bodies if tool.report.known else ():
            if body.carrier and body.carrier[0] is source and body.carrier[1] in source.link_poses:
                grip = inverted(source.link_poses[body.carrier[1]]) @ body.pose
                held.append((body.carrier[1], body.vertices @ grip[:3, :3].T + grip[:3, 3]))
    with suppress(ProximityError):  # Its links may be placed one by one, with no base.
        base = frames.lookup(frames.world, source.settings.base_frame or robot.root_link)
        return Reach(robot, base.pose, held)
    return None


class Doubts:
    """Looks at each body once: at its size when it arrives, and at its place once it has one."""

    def __init__(self, inputs: Inputs) -> None:
        self._inputs = inputs
        self._waiting = list(space_doubts(inputs))
        self._sized: dict[Source, Mesh] = {}
        self._placed: dict[Source, Body] = {}
        self._said: set[tuple[str, str]] = set()

    def news(self) -> list[Doubt]:
        """Those that have not been told yet, as of the inputs' last `advance`."""
        found, self._waiting = self._waiting, []
        for source in self._inputs.sources:
            if source.bodies and self._sized.get(source) is not source.bodies[0].mesh:
                self._sized[source] = source.bodies[0].mesh
                found += size_doubts(source)
        if all(robot.report.known for robot in self._inputs.robots.values()):
            # Not again after each cut: this takes milliseconds for each robot.
            known = [s for s in self._inputs.structures.values() if s.report.known and s.bodies]
            new = [source for source in known if self._placed.get(source) is not source.bodies[0]]
            self._placed |= {source: source.bodies[0] for source in new}
            found += self._places(new)
        # A structure that is cut again and again must not fill the log.
        gists = {(each.subject, re.sub(r"[\d.e+-]+", "", each.text)): each for each in found}
        fresh = [each for gist, each in gists.items() if gist not in self._said]
        self._said.update(gists)
        return fresh

    def _places(self, structures: list[StructureSource]) -> Iterator[Doubt]:
        inputs = self._inputs
        if not structures:
            return
        reaches = [reach_of(inputs, robot) for robot in inputs.robots.values()]
        free = [tool for name, tool in inputs.tools.items() if name in inputs.settings.movers]
        tools = [Box.around(b).centre for tool in free if tool.report.known for b in tool.bodies]
        if None in reaches or not (reaches or tools):
            return

        def is_near(box: Box) -> bool:
            return any(box.gaps(centre) < _FAR for centre in tools) or any(
                reach.roughly(box) < _ROUGH_REACH for reach in reaches if reach
            )

        for source in structures:
            box = Box.around(source.bodies[0])
            if next(size_doubts(source), None):
                continue  # That explains its place too.
            if not is_near(box) and (cause := misplacement(box, is_near)):
                yield Doubt(source.name, f"it seems to be out of reach; {cause}")
