"""The topics that a configuration has the monitor listen to. No file is opened to list them."""

from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from proximity_monitor.config.settings import Settings
from proximity_monitor.wire import topics


class Channel(Enum):
    """What a topic carries."""

    DESCRIPTION = auto()
    TF_STATIC = auto()
    TF = auto()
    MESH = auto()
    VERTICES = auto()
    JOINTS = auto()
    CLOUD = auto()
    SHAPE = auto()
    OBJECT = auto()


class Inlet(NamedTuple):
    topic: str
    channel: Channel
    source: str = ""
    """The robot, tool or structure that it is about, if only one."""


def inlets(settings: Settings) -> Iterator[Inlet]:
    """In the order in which to read what is waiting."""
    yield Inlet(topics.TF_STATIC, Channel.TF_STATIC)
    yield Inlet(topics.TF, Channel.TF)
    for name, body in (settings.tools | settings.anatomy).items():
        if body.topic is not None:
            yield Inlet(topics.mesh_topic(body.topic), Channel.MESH, name)
            yield Inlet(topics.vertices_topic(body.topic), Channel.VERTICES, name)
        if body.shape_topic is not None:
            yield Inlet(body.shape_topic, Channel.SHAPE, name)
        if body.object_topic is not None:
            yield Inlet(body.object_topic, Channel.OBJECT, name)
    for name, structure in settings.anatomy.items():
        if structure.cloud_topic is not None:
            yield Inlet(structure.cloud_topic, Channel.CLOUD, name)
    for name, robot in settings.robots.items():
        if robot.description_topic is not None:
            yield Inlet(robot.description_topic, Channel.DESCRIPTION, name)
        yield from (Inlet(topic, Channel.JOINTS, name) for topic in robot.joint_topics)
