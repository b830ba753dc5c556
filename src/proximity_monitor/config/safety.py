"""The settings of `safety_node`. Metres, seconds and radians."""

import math
from typing import Annotated

from pydantic import BeforeValidator, model_validator

from proximity_monitor.config.values import (
    LIST,
    Frame,
    NonNegative,
    Positive,
    Section,
    Text,
    Topic,
    one_of,
)
from proximity_monitor.errors import ProximityError

TWIST, JOINT_JOG = "twist", "joint_jog"

_TYPES = {"TwistStamped": TWIST, "twist_stamped": TWIST, "JointJog": JOINT_JOG}


def _short_type(value: object) -> object:
    """Takes the message's own name too, with or without its package."""
    return _TYPES.get(value.rpartition("/")[2], value) if isinstance(value, str) else value


class SafetySettings(Section):
    """How distances become levels and constraints."""

    timeout: Positive = 0.3
    hysteresis: NonNegative = 0.001
    hold: NonNegative = 0.2
    latch: bool = False
    gain: Positive = 0.05
    reaction_time: Positive = 0.02
    braking: Positive = 0.5

    def stopping_distance(self, speed: float) -> float:
        """How far a robot goes from the moment at which it should brake."""
        return speed * self.reaction_time + speed * speed / (2 * self.braking)

    def allowed_speed(self, spare: float, tissue_speed: float = 0.0) -> float:
        """The fastest approach that can stop within `spare`, while tissue comes to meet it."""
        if not spare > 0:
            return 0.0
        lag = self.braking * self.reaction_time
        root = math.sqrt(tissue_speed**2 + lag**2 + 2 * self.braking * spare)
        return max(0.0, root - tissue_speed - lag)


class CommandSettings(Section):
    """One robot's command filter."""

    type: Annotated[str, one_of("type", (TWIST, JOINT_JOG)), BeforeValidator(_short_type)] = TWIST
    input: Topic
    output: Topic
    tip_link: Text | None = None
    """None: the link at the end of the longest chain of joints."""
    frames: Annotated[tuple[Frame, ...], LIST] = ()
    timeout: Positive = 0.1
    linear_scale: Positive = 1.0
    angular_scale: Positive = 1.0
    joint_scale: Positive = 1.0
    linear_acceleration: Positive = 1.0
    angular_acceleration: Positive = 20.0
    joint_acceleration: Positive = 10.0

    @model_validator(mode="after")
    def _check_command(self) -> "CommandSettings":
        if self.input == self.output:
            raise ProximityError("input and output are the same topic")
        if self.type == TWIST and self.tip_link is None:
            raise ProximityError("a twist needs tip_link, the link that it moves")
        return self
