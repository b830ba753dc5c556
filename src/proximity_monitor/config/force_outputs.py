"""The settings of one force output. Metres, seconds and newtons."""

from proximity_monitor.config.values import Frame, Name, Positive, Section, Text, Topic


class ForceOutputSettings(Section):
    """A device that is given one robot's contact force."""

    robot: Name
    topic: Topic
    enable_topic: Topic
    axes_frame: Frame | None = None
    reference_link: Text | None = None
    scale: Positive = 1.0
    max_force: Positive = 3.0
