"""Every setting of a monitor, with its default. Metres, seconds, newtons and radians."""

from typing import Annotated

from pydantic import BeforeValidator, Field, model_validator

from proximity_monitor.config.force_outputs import ForceOutputSettings
from proximity_monitor.config.safety import JOINT_JOG, CommandSettings, SafetySettings
from proximity_monitor.config.values import (
    AS_TEXT,
    GROUP,
    LIST,
    Count,
    File,
    Frame,
    Name,
    NonNegative,
    Number,
    Positive,
    Section,
    Text,
    Topic,
    one_of,
)
from proximity_monitor.errors import ProximityError, naming, unknown_name
from proximity_monitor.files.units import SPACES, UNITS
from proximity_monitor.penalty import PenaltyLaw
from proximity_monitor.results import CULLINGS, DEVICES, METHODS, SELF_CULLINGS, Kind
from proximity_monitor.robot.frames import FrameHistory
from proximity_monitor.robot.rotations import Quaternion, quaternion_from_rpy, unit_quaternion

_Vector = Annotated[tuple[Number, ...], Field(min_length=3, max_length=3)]

_CAVITY_CONTACTS = 6


class SourceSettings(Section):
    """What robots, tools and structures all have."""

    timeout: NonNegative = 0.1
    frame_timeout: NonNegative = 0.5
    max_speed: NonNegative = 0.1
    uncertainty: NonNegative = 0.0
    stop_distance: Number = 0.005
    slow_distance: NonNegative = 0.02

    @model_validator(mode="after")
    def _check_thresholds(self) -> "SourceSettings":
        self._need_order("stop_distance", "slow_distance")
        return self

    def _need_order(self, lower: str, upper: str) -> None:
        low, high = getattr(self, lower), getattr(self, upper)
        if low > high:
            raise ProximityError(f"{lower} ({low:g} m) is above {upper} ({high:g} m)")

    def _need_one_of(self, *keys: str) -> None:
        given = [key for key in keys if getattr(self, key) is not None]
        if not given:
            raise ProximityError(f"give {keys[0]} or {keys[1]}")
        if len(given) > 1:
            raise ProximityError(f"give {given[0]} or {given[1]}, not both")

    def _goes_with(self, key: str, *others: str, why: str = "") -> None:
        if getattr(self, key) not in (None, {}) and all(getattr(self, k) is None for k in others):
            raise ProximityError(f"{key} goes with {' or '.join(others)}{why and ': '}{why}")


class RobotSettings(SourceSettings):
    """One arm. Its links are placed by `joint_topics`, or by TF where there are none."""

    urdf: File | None = None
    xacro_args: Annotated[dict[Text, Annotated[str, AS_TEXT]], GROUP] = Field(default={})
    description_topic: Topic | None = None
    package_paths: Annotated[tuple[File, ...], LIST] = ()
    joint_topics: Annotated[tuple[Topic, ...], LIST] = ()
    base_link: Text | None = None
    """None: the root link."""
    base_frame: Frame | None = None
    """None: the frame that has the base link's name."""
    srdf: File | None = None
    self_collision: bool = True
    self_stop_distance: Number = 0.001
    self_slow_distance: NonNegative = 0.005
    self_max_speed: NonNegative = 0.02
    cell: Positive | None = None
    command: CommandSettings | None = None
    speed_scaling_topic: Topic | None = None

    @model_validator(mode="after")
    def _check_robot(self) -> "RobotSettings":
        self._need_one_of("urdf", "description_topic")
        self._goes_with("xacro_args", "urdf")
        self._need_order("self_stop_distance", "self_slow_distance")
        for topic in self.joint_topics:
            if self.joint_topics.count(topic) > 1:
                raise ProximityError(f"joint_topics lists {topic!r} twice")
        if self.command and self.command.type == JOINT_JOG and not self.joint_topics:
            raise ProximityError("a filter for joint_jog needs joint_topics")
        return self


class BodySettings(SourceSettings):
    """One mesh, from a topic or a file."""

    topic: Topic | None = None
    file: File | None = None
    segment: Annotated[Text, AS_TEXT] | None = None
    shape_topic: Topic | None = None
    object_topic: Topic | None = None
    object_id: Text | None = None
    """None: the body's own name."""
    units: Annotated[str, one_of("units", UNITS)] | None = None
    space: Annotated[str, one_of("space", SPACES)] | None = None
    frame: Frame | None = None
    kind: Annotated[Kind, one_of("kind", [kind.value for kind in Kind])] | None = None

    @model_validator(mode="after")
    def _check_body(self) -> "BodySettings":
        self._need_one_of("topic", "file", "shape_topic", "object_topic")
        why = "a mesh with a header is in metres, in the header's frame"
        for key in ("units", "frame"):
            self._goes_with(key, "file", "shape_topic", why=why)
        self._goes_with("space", "file")
        self._goes_with("segment", "file")
        self._goes_with("object_id", "object_topic")
        if self.kind is Kind.SHEET and self.stop_distance < 0:
            raise ProximityError(
                "a sheet has no inside, so a negative stop_distance would never be reached"
            )
        return self

    @property
    def needs_frame(self) -> bool:
        """Whether its mesh comes with no header to place it."""
        return self.file is not None or self.shape_topic is not None

    @property
    def other_topics(self) -> list[str]:
        """Those on which it arrives in the messages of other packages."""
        return [topic for topic in (self.shape_topic, self.object_topic) if topic]


class ToolSettings(BodySettings):
    """A rigid body. One from a file with no `frame` rides on the link that it is attached to."""

    attached_to: Text | None = None
    """`<robot>/<link>`."""
    touch_links: Annotated[tuple[Text, ...], LIST] = ()
    cell: Positive | None = None

    @model_validator(mode="after")
    def _check_tool(self) -> "ToolSettings":
        if self.attached_to is not None and not all(self.attached_to.partition("/")):
            raise ProximityError(f"attached_to must be <robot>/<link>, not {self.attached_to!r}")
        if self.touch_links and self.attached_to is None:
            raise ProximityError("touch_links goes with attached_to; see also allowed_collisions")
        if self.needs_frame and self.frame is None and self.attached_to is None:
            raise ProximityError("a tool with no header needs a frame or attached_to, to place it")
        # A tool's mesh never ages, so a timeout on it can only be meant for its pose.
        given = self.model_fields_set
        if "timeout" in given and "frame_timeout" not in given and self.timeout > 0:
            self._fill("frame_timeout", self.timeout)
        return self


class AnatomySettings(BodySettings):
    """A structure. In `Settings`, one that `needs_frame` always has one."""

    cloud_topic: Topic | None = None
    cloud_units: Annotated[str, one_of("units", UNITS)] | None = None
    """None: metres."""
    timeout: NonNegative = 0.5
    max_speed: NonNegative = 0.02
    frame_locked: bool = True
    guard: bool = True
    ignore_links: Annotated[tuple[Text, ...], LIST] = ()
    contacts: Annotated[Count, Field(ge=1, le=64)] | None = None
    """None: by its kind; see `most_contacts`."""
    self_proximity: NonNegative = 0.0
    self_penetration: bool = False
    self_collision: bool = False
    stiffness: NonNegative = PenaltyLaw.stiffness
    damping: NonNegative = PenaltyLaw.damping
    friction: NonNegative = PenaltyLaw.friction
    margin: NonNegative = PenaltyLaw.margin
    slip_speed: Positive = PenaltyLaw.slip_speed

    @model_validator(mode="after")
    def _check_structure(self) -> "AnatomySettings":
        self._goes_with("cloud_topic", "file", why="the file has the triangles")
        self._goes_with("cloud_units", "cloud_topic")
        if self.cloud_topic is not None and (self.frame or self.space):
            raise ProximityError("frame and space do not go with cloud_topic: its header places it")
        if self.needs_frame and not self.frame_locked:
            raise ProximityError("frame_locked: false needs a topic whose messages have a header")
        if self.topic is None and self.cloud_topic is None:
            self._fill("timeout", 0.0)
        # MoveIt leaves an object where its frame was when it arrived.
        if self.object_topic is not None and "frame_locked" not in self.model_fields_set:
            self._fill("frame_locked", False)
        return self

    @property
    def needs_frame(self) -> bool:
        """A cloud brings its own."""
        return super().needs_frame and self.cloud_topic is None

    @property
    def other_topics(self) -> list[str]:
        """With its cloud's."""
        return [self.cloud_topic] if self.cloud_topic else super().other_topics

    @property
    def most_contacts(self) -> int:
        """For each pair. More than one costs milliseconds, which only a cavity pays unasked."""
        return self.contacts or (_CAVITY_CONTACTS if self.kind is Kind.CAVITY else 1)

    @property
    def law(self) -> PenaltyLaw:
        """How this structure pushes back."""
        return PenaltyLaw(self.stiffness, self.damping, self.friction, self.margin, self.slip_speed)

    def ignores(self, body: str) -> bool:
        """Whether `ignore_links` names a tool or a `<robot>/<link>`, in full or by its link."""
        return body in self.ignore_links or body.partition("/")[2] in self.ignore_links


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
        for name, structure in self.anatomy.items():
            if structure.needs_frame and structure.frame is None:
                self.anatomy[name] = structure.model_copy(update={"frame": self.world_frame})
        frames = FrameHistory()
        placed: dict[str, str] = {}
        for name, given in self.static_transforms.items():
            parent, child = given.parent or self.world_frame, given.child or name.lstrip("/")
            with naming(f"static_transforms.{name}"):
                if placed.setdefault(child, name) != name:
                    raise ProximityError(f"{placed[child]!r} places frame {child!r} already")
                frames.add(parent, child, given.xyz, given.rotation)
            self.static_transforms[name] = given.model_copy(
                update={"parent": parent, "child": child}
            )
        return self
