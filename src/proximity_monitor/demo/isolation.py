"""Keeps the demo's ROS traffic away from any real robot."""

import secrets
from collections.abc import MutableMapping
from pathlib import Path

from proximity_monitor.wire import topics

# Each of these can name another host, or a file that does.
_OUTWARD_PREFIXES = (
    "ROS_STATIC_PEERS",
    "ROS_DISCOVERY_SERVER",
    "ROS_SUPER_CLIENT",
    "ROS2_EASY_MODE",
    "FASTRTPS_",
    "FASTDDS_",
    "RMW_FASTRTPS_",
    "CYCLONEDDS_URI",
)

# Other middleware, such as Zenoh through its router, ignores the discovery range.
_CONFINABLE = ("rmw_fastrtps_cpp", "rmw_fastrtps_dynamic_cpp", "rmw_cyclonedds_cpp")

_PROFILE = Path(__file__).parent.parent / "ros" / "fastdds.xml"
"""It only shortens waits, and names no peer."""

# Higher domains use ports that Linux also hands out to other programs.
_DOMAINS = range(1, 102)

_GLOBAL_TOPICS = (
    topics.TF,
    topics.TF_STATIC,
    topics.DIAGNOSTICS,
    "/clock",
    "/parameter_events",
    "/rosout",
)


def confine(environment: MutableMapping[str, str]) -> None:
    """Make ROS keep to this host, in a domain other than the one that `environment` had."""
    for name in [name for name in environment if name.startswith(_OUTWARD_PREFIXES)]:
        del environment[name]
    if environment.get("RMW_IMPLEMENTATION") not in _CONFINABLE:
        environment.pop("RMW_IMPLEMENTATION", None)
    in_use = environment.get("ROS_DOMAIN_ID", "").strip().lstrip("0")
    environment["ROS_DOMAIN_ID"] = secrets.choice([str(d) for d in _DOMAINS if str(d) != in_use])
    environment["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    environment["ROS_LOCALHOST_ONLY"] = "1"  # Humble knows only this one.
    # Fast DDS otherwise reads a profile, which may list peers, from the working directory.
    environment["SKIP_DEFAULT_XML_FILE"] = "1"
    environment["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(_PROFILE)


def new_namespace() -> str:
    """A namespace that nothing else uses, not even another demo."""
    return f"/proximity_demo_{secrets.token_hex(4)}"


def remappings(namespace: str) -> list[str]:
    """ROS arguments that move the topics with absolute names into `namespace`."""
    return [part for topic in _GLOBAL_TOPICS for part in ("-r", f"{topic}:={namespace}{topic}")]
