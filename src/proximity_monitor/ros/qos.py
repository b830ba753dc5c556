"""Quality of service for each kind of topic."""

from rclpy.duration import Duration
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

_RELIABLE = ReliabilityPolicy.RELIABLE
_LATCHED = DurabilityPolicy.TRANSIENT_LOCAL

MESH = QoSProfile(depth=1, reliability=_RELIABLE, durability=_LATCHED)
DESCRIPTION = THRESHOLDS = MESH

# A listener must have room for the list of every node.
STRUCTURES_OUT = MESH
STRUCTURES_IN = QoSProfile(depth=16, reliability=_RELIABLE, durability=_LATCHED)

# Best effort loses most messages of this size, and a lost fragment needs time to be sent again.
VERTICES = QoSProfile(depth=4, reliability=_RELIABLE)

# Sensor-data QoS, but deep enough to keep every sample of a 1 kHz arm through a slow cycle.
JOINTS = QoSProfile(depth=1000, reliability=ReliabilityPolicy.BEST_EFFORT)

TF = QoSProfile(depth=100, reliability=_RELIABLE)
TF_STATIC = QoSProfile(depth=100, reliability=_RELIABLE, durability=_LATCHED)

OUTPUT = QoSProfile(depth=1, reliability=_RELIABLE)

# An impact is told once, so a slow reader must not lose it to the next message.
IMPACTS = QoSProfile(depth=200, reliability=_RELIABLE)

DIAGNOSTICS = QoSProfile(depth=10, reliability=_RELIABLE)

# Best effort hears a reliable publisher too. Only the newest command counts.
COMMANDS = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)

# The trajectory controller of ros2_control hears no other kind.
SPEED_SCALING = MESH

LAST_WORD = Duration(seconds=0.2)
"""How long a node that is ending waits for its last message to be acknowledged."""


def state(rate: float) -> QoSProfile:
    """Two states are less than two periods apart. The third is for a busy machine."""
    return QoSProfile(depth=1, reliability=_RELIABLE, deadline=Duration(seconds=3 / rate))
