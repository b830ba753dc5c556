"""Names of the haptic path's topics. Those without a leading slash are in a node's namespace."""

from proximity_monitor.wire.topics import token

CONTACT_MODELS = "proximity/contact_models"


def sample_topic(output: str) -> str:
    """Where one force output's `ForceSample` goes. ROS allows no digit at the start of a name."""
    return f"proximity/force_samples/{token(output)}"


def forces_topic(body_topic: str) -> str:
    """Where a structure's `BodyForces` are published."""
    return f"{body_topic.rstrip('/')}/forces"
