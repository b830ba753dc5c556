"""A whole configuration, and what its parts must agree on. Metres, seconds and radians."""

from typing import Annotated

from pydantic import BeforeValidator, Field, model_validator

from proximity_monitor.config.force_outputs import ForceOutputSettings
from proximity_monitor.config.safety import SafetySettings
from proximity_monitor.config.sources import AnatomySettings as AnatomySettings
from proximity_monitor.config.sources import BodySettings as BodySettings
from proximity_monitor.config.sources import RobotSettings as RobotSettings
from proximity_monitor.config.sources import SourceSettings as SourceSettings
from proximity_monitor.config.sources import ToolSettings as ToolSettings
from proximity_monitor.config.values import (
    GROUP,
    LIST,
    Count,
    Frame,
    Name,
    NonNegative,
    Number,
    Positive,
    Section,
    Text,
    one_of,
)
from proximity_monitor.errors import ProximityError, naming, unknown_name
from proximity_monitor.results import CULLINGS, DEVICES, METHODS, SELF_CULLINGS
from proximity_monitor.robot.frames import FrameHistory
from proximity_monitor.robot.rotations import Quaternion, quaternion_from_rpy, unit_quaternion

_Vector = Annotated[tuple[Number, ...], Field(min_length=3, max_length=3)]


class TransformSettings(Section):
    """Where frame `child` sits in frame `parent`. In `Settings`, both are always filled in."""

    parent: Frame = ""
    child: Frame = ""
    xyz: _Vector = (0.0, 0.0, 0.0)
    rpy: _Vector | None = None
    quaternion: tuple[Number, ...] | None = None

    @model_validator(mode="after")
    def _check_rotation(self) -> "TransformSettings":
        if self.quaternion is not None:
            if self.rpy is not None:
                raise ProximityError("give rpy or quaternion, not both")
            unit_quaternion(self.quaternion)
        return self

    @property
    def rotation(self) -> Quaternion:
        """As (x, y, z, w), whichever way it was given."""
        if self.quaternion is not None:
            return unit_quaternion(self.quaternion)
        return quaternion_from_rpy(*(self.rpy or (0.0, 0.0, 0.0)))


def _identities(name: str, source: SourceSettings) -> dict[str, str | None]:
    """What no two sources may share."""
    found = {key: getattr(source, key, None) for key in ("topic", "shape_topic", "cloud_topic")}
    if isinstance(source, BodySettings) and source.object_topic is not None:
        found["object"] = f"{source.object_id or name} on {source.object_topic}"
    return {"name": name, **found}


def _by_first(pairs: object) -> object:
    """Takes `[[a, b], [a, c]]` in place of `{a: [b, c]}`."""
    if not isinstance(pairs, list | tuple):
        return {} if pairs is None else pairs
    found: dict[str, list[object]] = {}
    for pair in pairs:
        if not (isinstance(pair, list | tuple) and len(pair) == 2 and isinstance(pair[0], str)):
            raise ProximityError(f"expected a pair of names, such as [a, b], not {pair!r:.80}")
        found.setdefault(pair[0], []).append(pair[1])
    return found


_Partners = Annotated[dict[Text, Annotated[tuple[Text, ...], LIST]], BeforeValidator(_by_first)]


class Settings(Section):
    """A whole configuration."""

    world_frame: Frame = "world"
    rate: Positive = 100.0
    marker_rate: NonNegative = 10.0
    """0 turns the markers off."""
    method: Annotated[str, one_of("method", METHODS)] = "auto"
    culling: Annotated[str, one_of("culling", CULLINGS)] = "auto"
    device: Annotated[str, one_of("device", DEVICES)] = "auto"
    separations: Count = 2
    continuous: bool = True
    self_culling: Annotated[str, one_of("self_culling", SELF_CULLINGS)] = "auto"
    horizon: Positive = 10.0
    robots: Annotated[dict[Name, RobotSettings], GROUP] = Field(default={})
    tools: Annotated[dict[Name, ToolSettings], GROUP] = Field(default={})
    anatomy: Annotated[dict[Name, AnatomySettings], GROUP] = Field(default={})
    safety: Annotated[SafetySettings, GROUP] = SafetySettings()
    force_outputs: Annotated[dict[Name, ForceOutputSettings], GROUP] = Field(default={})
    allowed_collisions: _Partners = Field(default={})
    static_transforms: Annotated[dict[Text, TransformSettings], GROUP] = Field(default={})

    @model_validator(mode="after")
    def _check_names_and_topics(self) -> "Settings":
        owners: dict[tuple[str, str], str] = {}
        for group in ("robots", "tools", "anatomy"):
            for name, source in getattr(self, group).items():
                key = f"{group}.{name}"
                for what, value in _identities(name, source).items():
                    if value is not None and owners.setdefault((what, value), key) != key:
                        raise ProximityError(
                            f"{owners[what, value]} and {key} have the same {what}, {value!r}"
                        )
        for name, tool in self.tools.items():
            if tool.attached_to and (robot := tool.attached_to.split("/")[0]) not in self.robots:
                with naming(f"tools.{name}.attached_to"):
                    raise unknown_name("robot", robot, self.robots)
        for name, output in self.force_outputs.items():
            if output.robot not in self.movers:
                with naming(f"force_outputs.{name}.robot"):
                    raise unknown_name("robot", output.robot, self.movers)
        return self

    @property
    def movers(self) -> dict[str, SourceSettings]:
        """What has a safety state: each robot, and each tool that is attached to none."""
        free = {name: tool for name, tool in self.tools.items() if tool.attached_to is None}
        return {**self.robots, **free}

    @model_validator(mode="after")
    def _check_allowed(self) -> "Settings":
        """Links are checked later, against their robot's description."""
        known = [*self.robots, *self.tools, *self.anatomy]
        with naming("allowed_collisions"):
            for first, others in self.allowed_collisions.items():
                for name in (first, *others):
                    owner, slash, _ = name.partition("/")
                    if slash and owner not in self.robots:
                        raise unknown_name("robot", owner, self.robots)
                    if owner not in known:
                        raise unknown_name("name (a link is <robot>/<link>)", name, known)
        return self

    @model_validator(mode="after")
    def _fill_frames(self) -> "Settings":
        """They stay unset, so that they follow a `world_frame` that is overridden later."""
        for structure in self.anatomy.values():
            if structure.needs_frame and structure.frame is None:
                structure._fill("frame", self.world_frame)
        frames = FrameHistory()
        placed: dict[str, str] = {}
        for name, given in self.static_transforms.items():
            parent, child = given.parent or self.world_frame, given.child or name.lstrip("/")
            with naming(f"static_transforms.{name}"):
                if placed.setdefault(child, name) != name:
                    raise ProximityError(f"{placed[child]!r} places frame {child!r} already")
                frames.add(parent, child, given.xyz, given.rotation)
            given._fill("parent", parent)
            given._fill("child", child)
        return self
