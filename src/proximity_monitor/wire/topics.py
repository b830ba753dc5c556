"""Names of topics and services. Those without a leading slash are in a node's namespace."""

PAIRS = "proximity/pairs"
WRENCHES = "proximity/wrenches"
IMPACTS = "proximity/impacts"
CHECK_TRAJECTORY = "proximity/check_trajectory"
SELF = "proximity/self"
STRUCTURES = "proximity/structures"
ADD_STRUCTURE = "proximity/add_structure"
MARKERS = "proximity/markers"
DIAGNOSTICS = "/diagnostics"
TF = "/tf"
TF_STATIC = "/tf_static"


def mesh_topic(body_topic: str) -> str:
    """Where a body's `BodyMesh` is published."""
    return f"{body_topic.rstrip('/')}/mesh"


def vertices_topic(body_topic: str) -> str:
    """Where a body's `BodyVertices` are published."""
    return f"{body_topic.rstrip('/')}/vertices"
