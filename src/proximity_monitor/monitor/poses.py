"""A second view of the robots and tools, for a thread that follows each pose as it arrives."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from proximity_monitor.config.settings import Settings
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.monitor.inputs import Inputs
from proximity_monitor.monitor.mesh_source import ToolSource
from proximity_monitor.monitor.robot_source import RobotSource
from proximity_monitor.robot.kinematics import Robot

JointMessage = tuple[int, tuple[str, ...], Sequence[float], Sequence[float]]
"""A stamp, names, positions and velocities."""


def owner_of(source: str, settings: Settings) -> str:
    """The robot that a tool is attached to; for any other source, its own name."""
    carrier = settings.tools[source].attached_to if source in settings.tools else None
    return (carrier or source).partition("/")[0]


def add_joints(inputs: Inputs, topic: str, now: int, message: JointMessage) -> None:
    """Give it to each robot that listens to `topic`."""
    for name, robot in inputs.robots.items():
        if topic in robot.settings.joint_topics:
            inputs.add_joints(name, now, *message, topic)


@dataclass(frozen=True)
class Rigs:
    """What the robots and tools of some `Inputs` are made of. Nothing in it ever changes."""

    robots: Mapping[str, Robot]
    tools: Mapping[str, tuple[Mesh, str]]
    """Each one's mesh and frame."""

    @classmethod
    def of(cls, inputs: Inputs) -> "Rigs":
        streams = {name: tool.stream for name, tool in inputs.tools.items()}
        return cls(
            {name: each.robot for name, each in inputs.robots.items() if each.robot},
            {name: (s.mesh, s.sample.frame) for name, s in streams.items() if s.mesh and s.sample},
        )


class Poses(Inputs):
    """Takes joints and transforms only. It reads no file and parses no mesh: see `adopt`."""

    def __init__(self, inputs: Inputs) -> None:
        settings = inputs.settings
        super().__init__(settings.model_copy(update={"robots": {}, "tools": {}, "anatomy": {}}))
        self.settings = settings.model_copy(update={"anatomy": {}})
        for name, robot in settings.robots.items():
            bare = robot.model_copy(update={"urdf": None, "srdf": None, "base_link": None})
            self.robots[name] = RobotSource(name, bare, self.frames)
        for name, tool in settings.tools.items():
            carrier = self.robots[tool.attached_to.split("/")[0]] if tool.attached_to else None
            source = ToolSource(name, tool.model_copy(update={"file": None}), self.frames, carrier)
            self.tools[name] = self._meshes[name] = source
        self.sources = [*self.robots.values(), *self.tools.values()]
        self.adopt(Rigs.of(inputs))

    def lacks(self, rigs: Rigs) -> bool:
        """Whether `adopt` would change anything."""
        return any(self._new_robots(rigs)) or any(self._new_tools(rigs))

    def adopt(self, rigs: Rigs) -> None:
        """Take the descriptions and meshes that have arrived on the other thread."""
        for name in self._new_robots(rigs):
            self.robots[name].adopt(rigs.robots[name])
        for name in self._new_tools(rigs):
            self.tools[name].stream.set_file(*rigs.tools[name])

    def _new_robots(self, rigs: Rigs) -> list[str]:
        return [name for name, robot in rigs.robots.items() if self.robots[name].robot is not robot]

    def _new_tools(self, rigs: Rigs) -> Iterator[str]:
        for name, (mesh, frame) in rigs.tools.items():
            stream = self.tools[name].stream
            if stream.mesh is not mesh or stream.sample is None or stream.sample.frame != frame:
                yield name

    def moved_by_joints(self, topic: str, names: Sequence[str]) -> list[str]:
        """The robots that took this joint message."""
        return [
            name
            for name, robot in self.robots.items()
            if topic in robot.settings.joint_topics
            and not (robot.refusals or set(names).isdisjoint(robot.joints.names))
        ]

    def moved_by_frames(self, stamps: Mapping[str, int]) -> dict[str, int]:
        """The robots and free tools that these child frames place, each with its newest stamp."""
        moved: dict[str, int] = {}
        newest_first = sorted(stamps, key=stamps.__getitem__, reverse=True)
        for source in self.sources:
            frames = () if source.refusals else source.frames()
            for child in newest_first:
                if any(self.frames.places(child.lstrip("/"), frame) for frame in frames):
                    owner = owner_of(source.name, self.settings)
                    moved[owner] = max(moved.get(owner, 0), stamps[child])
                    break
        return moved
