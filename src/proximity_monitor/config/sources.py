"""The settings of robots, tools and structures. Metres, seconds, newtons and radians."""

from typing import Annotated

from pydantic import Field, model_validator

from proximity_monitor.config.safety import JOINT_JOG, CommandSettings
from proximity_monitor.config.values import (
    AS_TEXT,
    GROUP,
    LIST,
    Count,
    File,
    Frame,
    NonNegative,
    Number,
    Positive,
    Section,
    Text,
    Topic,
    one_of,
)
from proximity_monitor.errors import ProximityError
from proximity_monitor.files.units import SPACES, UNITS
from proximity_monitor.penalty import PenaltyLaw
from proximity_monitor.results import Kind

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
