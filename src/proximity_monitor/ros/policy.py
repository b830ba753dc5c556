"""The SROS2 access policy of a configuration: each node may use its own topics, and no others."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from xml.etree import ElementTree

from proximity_monitor.config.settings import Settings
from proximity_monitor.ros.launcher import NODES, enclave
from proximity_monitor.wire import haptic_topics, topics
from proximity_monitor.wire.inlets import inlets

_PARAMETERS = (
    *("describe_parameters", "get_parameter_types", "get_parameters", "list_parameters"),
    *("set_parameters", "set_parameters_atomically", "get_type_description"),
)
_LIFECYCLE = (
    *("change_state", "get_available_states", "get_available_transitions"),
    *("get_state", "get_transition_graph"),
)


@dataclass
class Profile:
    """The names that one node uses, as it gives them to ROS."""

    node: str
    publish: list[str] = field(default_factory=list)
    subscribe: list[str] = field(default_factory=list)
    reply: list[str] = field(default_factory=list)


def profiles(settings: Settings, later: Sequence[str] = ()) -> dict[str, list[Profile]]:
    """By process. `later` are the topics of structures that will be added while running."""
    nbody, haptics, safety = (_common(name) for name in NODES)
    tissues = [*filter(None, (each.topic for each in settings.anatomy.values())), *later]
    for profile in (nbody, haptics):
        profile.publish += [topics.MARKERS, "~/transition_event"]
        profile.subscribe += [topics.THRESHOLDS, *_inputs(settings, later)]
        profile.reply += [f"~/{service}" for service in _LIFECYCLE]
    nbody.publish += [topics.PAIRS, topics.IMPACTS, topics.SELF]
    nbody.reply.append(topics.ADD_STRUCTURE)
    beside = Profile(f"{nbody.node}_trajectories", ["/parameter_events"])
    beside.reply += [topics.CHECK_TRAJECTORY, "~/get_type_description"]

    samples = [*map(haptic_topics.sample_topic, settings.force_outputs)]
    haptics.publish += [topics.WRENCHES, topics.HAPTICS_ALIVE, haptic_topics.CONTACT_MODELS]
    haptics.publish += [*samples, *map(haptic_topics.forces_topic, tissues)]
    haptics.subscribe += [topics.STATE] if settings.force_outputs else []

    safety.publish += [topics.STATE, *map(topics.state_topic, settings.movers)]
    safety.publish += [topics.CONSTRAINTS, topics.THRESHOLDS]
    safety.subscribe += [topics.PAIRS, topics.IMPACTS, topics.HAPTICS_ALIVE, *samples]
    safety.reply.append(topics.RESET)
    for robot in settings.robots.values():
        safety.publish += filter(None, [robot.speed_scaling_topic])
        if robot.command is not None:
            safety.publish.append(robot.command.output)
            safety.subscribe.append(robot.command.input)
    for output in settings.force_outputs.values():
        safety.publish.append(output.topic)
        safety.subscribe.append(output.enable_topic)
    return {nbody.node: [nbody, beside], haptics.node: [haptics], safety.node: [safety]}


def _common(node: str) -> Profile:
    return Profile(
        node,
        ["/rosout", "/parameter_events", topics.DIAGNOSTICS, topics.STRUCTURES],
        ["/clock", topics.STRUCTURES],
        [f"~/{service}" for service in _PARAMETERS],
    )


def _inputs(settings: Settings, later: Sequence[str]) -> list[str]:
    found = [inlet.topic for inlet in inlets(settings)]
    return [*found, *map(topics.mesh_topic, later), *map(topics.vertices_topic, later)]


def policy_text(settings: Settings, namespace: str = "", later: Iterable[str] = ()) -> str:
    """As `ros2 security generate_artifacts` takes it."""
    policy = ElementTree.Element("policy", version="0.2.0")
    enclaves = ElementTree.SubElement(policy, "enclaves")
    for process, nodes in profiles(settings, list(later)).items():
        place = ElementTree.SubElement(enclaves, "enclave", path=enclave(process))
        listed = ElementTree.SubElement(place, "profiles")
        for profile in nodes:
            where = {"ns": f"/{namespace.strip('/')}", "node": profile.node}
            element = ElementTree.SubElement(listed, "profile", where)
            for kind, right in (("topic", "publish"), ("topic", "subscribe"), ("service", "reply")):
                if names := sorted(set(getattr(profile, right))):
                    group = ElementTree.SubElement(element, f"{kind}s", {right: "ALLOW"})
                    for name in names:
                        ElementTree.SubElement(group, kind).text = name
    ElementTree.indent(policy)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(policy, "unicode")}\n'
