"""The settings of one force output. Metres, seconds and newtons."""

from pydantic import model_validator

from proximity_monitor.config.values import Frame, Name, NonNegative, Positive, Section, Text, Topic
from proximity_monitor.errors import ProximityError


class ForceOutputSettings(Section):
    """A device that is given one robot's contact force."""

    robot: Name
    topic: Topic
    enable_topic: Topic
    enable_timeout: NonNegative = 0.0
    """0: one message enables it until the next."""
    axes_frame: Frame | None = None
    """None: the world frame."""
    reference_link: Text | None = None
    """None: the robot's tip link, or the tool's own origin."""
    scale: Positive = 1.0
    max_force: Positive = 3.0
    max_torque: NonNegative = 0.3
    max_force_rate: Positive = 100.0
    ramp_time: Positive = 0.5
    timeout: Positive = 0.1
    device_damping: Positive = 2.0
    device_delay: NonNegative = 0.0005
    """The part of the loop that stamps do not show: from `topic` to the motors."""
    motion_scale: Positive = 1.0
    """How far the robot moves for each metre that the device does."""

    @model_validator(mode="after")
    def _check_output(self) -> "ForceOutputSettings":
        if self.topic == self.enable_topic:
            raise ProximityError("topic and enable_topic are the same topic")
        return self
