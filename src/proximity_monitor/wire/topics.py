"""Names of topics and services. Those without a leading slash are in a node's namespace."""

PAIRS = "proximity/pairs"
WRENCHES = "proximity/wrenches"
IMPACTS = "proximity/impacts"
CHECK_TRAJECTORY = "proximity/check_trajectory"
SELF = "proximity/self"
STRUCTURES = "proximity/structures"
ADD_STRUCTURE = "proximity/add_structure"
STATE = "proximity/state"
CONSTRAINTS = "proximity/constraints"
THRESHOLDS = "proximity/thresholds"
HAPTICS_ALIVE = "proximity/haptics_alive"
RESET = "proximity/reset"
MARKERS = "proximity/markers"
DIAGNOSTICS = "/diagnostics"
TF = "/tf"
TF_STATIC = "/tf_static"


def token(name: str) -> str:
    """A name as one part of a topic, which ROS does not let start with a digit."""
    return "_" * name[0].isdigit() + name


def state_topic(robot: str) -> str:
    """Where one robot's `SafetyState` is published."""
    return f"proximity/{token(robot)}/state"


def mesh_topic(body_topic: str) -> str:
    """Where a body's `BodyMesh` is published."""
    return f"{body_topic.rstrip('/')}/mesh"


def vertices_topic(body_topic: str) -> str:
    """Where a body's `BodyVertices` are published."""
    return f"{body_topic.rstrip('/')}/vertices"
