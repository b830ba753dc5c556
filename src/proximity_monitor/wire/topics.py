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


def state_topic(robot: str) -> str:
    """Where one robot's `SafetyState` is published. ROS allows no digit at the start of a name."""
    return f"proximity/{'_' * robot[0].isdigit()}{robot}/state"


def mesh_topic(body_topic: str) -> str:
    """Where a body's `BodyMesh` is published."""
    return f"{body_topic.rstrip('/')}/mesh"


def vertices_topic(body_topic: str) -> str:
    """Where a body's `BodyVertices` are published."""
    return f"{body_topic.rstrip('/')}/vertices"
