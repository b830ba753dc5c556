"""What a bag must hold to be replayed and compared, and how `ros2 bag record` is told so."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import yaml
from rclpy.exceptions import NameValidationException
from rclpy.expand_topic_name import expand_topic_name
from rclpy.qos import QoSProfile
from rclpy.validate_full_topic_name import validate_full_topic_name

from proximity_monitor.config.reader import load_config
from proximity_monitor.config.settings import Settings
from proximity_monitor.errors import ProximityError
from proximity_monitor.ros import qos
from proximity_monitor.ros.launcher import NODES
from proximity_monitor.ros.subscriptions import KINDS
from proximity_monitor.wire import topics
from proximity_monitor.wire.inlets import inlets

Profiles = dict[str, QoSProfile | None]
"""By full topic name. None leaves it to the recorder to match whatever the publishers offer."""

_LEAST_DEPTH = 200
"""A node wants only the newest message, but a recorder that is held up must lose none."""

_ANY_BODY = f".*({topics.mesh_topic('')}|{topics.vertices_topic('')})"
"""A structure may be added while the nodes run, on a topic that no configuration names."""


def recorded_topics(settings: Settings, namespace: str = "") -> Profiles:
    """The monitor's inputs, each asked for as the nodes ask for it, and its outputs."""
    outputs = [topics.PAIRS, topics.WRENCHES, topics.SELF, topics.STATE, topics.CONSTRAINTS]
    outputs += map(topics.state_topic, settings.movers)
    found: Profiles = {
        **dict.fromkeys(_neighbours_topics(settings)),
        **dict.fromkeys(outputs, qos.OUTPUT),
        topics.IMPACTS: qos.IMPACTS,
        topics.STRUCTURES: qos.STRUCTURES_IN,
        topics.THRESHOLDS: qos.THRESHOLDS,
        topics.DIAGNOSTICS: None,
        **{inlet.topic: KINDS[inlet.channel][1] for inlet in inlets(settings)},
    }
    return {
        name: profile and _deepened(profile)
        for topic, profile in found.items()
        for name in _full_names(topic, namespace)
    }


def record_command(
    config: str,
    qos_file: Path,
    *,
    output: str = "",
    namespace: str = "",
    storage: str = "",
    use_sim_time: bool = False,
    extra_topics: Sequence[str] = (),
) -> list[str]:
    """The `ros2 bag record` for a configuration. It reads `qos_file`, which is written here."""
    output = os.path.expanduser(output)
    if output and os.path.lexists(output):
        raise ProximityError(f"{output} exists already; a bag needs a new folder")
    wanted = [*extra_topics, *["/clock"] * use_sim_time]
    profiles: Profiles = {name: None for each in wanted for name in _full_names(each, namespace)}
    views = [load_config(config, node) for node in NODES]
    for index, settings in enumerate(views):
        if settings not in views[:index]:
            profiles |= recorded_topics(settings, namespace)
    overrides = {name: _override(profile) for name, profile in profiles.items() if profile}
    qos_file.write_text(yaml.safe_dump(overrides))
    # A pattern is the one way to name topics that every distribution has: Humble lacks --topics,
    # and Jazzy deprecates the plain list. A valid name holds nothing that needs escaping.
    pattern = f"^({'|'.join([*sorted(profiles), _ANY_BODY])})$"
    return [
        *("ros2", "bag", "record", f"--regex={pattern}"),
        f"--qos-profile-overrides-path={qos_file}",
        *[f"--output={output}"] * bool(output),
        *[f"--storage={storage}"] * bool(storage),
        *["--use-sim-time"] * use_sim_time,
    ]


def _neighbours_topics(settings: Settings) -> Iterable[str]:
    """What the monitor exchanges with controllers and devices."""
    for robot in settings.robots.values():
        if robot.command is not None:
            yield from (robot.command.input, robot.command.output)
        if robot.speed_scaling_topic is not None:
            yield robot.speed_scaling_topic
    for output in settings.force_outputs.values():
        yield from (output.topic, output.enable_topic)


def _full_names(topic: str, namespace: str) -> set[str]:
    """One name, but for a private topic, of which each node has its own."""
    try:
        names = {expand_topic_name(topic, node, f"/{namespace.strip('/')}") for node in NODES}
        for name in names:
            validate_full_topic_name(name)
    except (ValueError, RuntimeError, NameValidationException) as error:
        cause = str(error).splitlines()[0]
        raise ProximityError(f"topic {topic!r} in namespace {namespace!r}: {cause}") from None
    return names


def _deepened(profile: QoSProfile) -> QoSProfile:
    return QoSProfile(
        depth=max(profile.depth, _LEAST_DEPTH),
        reliability=profile.reliability,
        durability=profile.durability,
    )


def _override(profile: QoSProfile) -> dict[str, str | int]:
    policies = ("history", "reliability", "durability")
    return {"depth": profile.depth, **{key: getattr(profile, key).short_key for key in policies}}
