"""A node that only passes a stamp on: the least that any rclpy node adds to a haptic loop.

`python -m proximity_monitor.ros.relay joints|wrench IN OUT BODY [--ros-args ...]` is run by the
benchmark, which ends it. The first of the two also receives the body's vertices, as a monitor must.
"""

import os
import sys
from typing import Any

import rclpy
from geometry_msgs.msg import WrenchStamped
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import JointState

from proximity_monitor.msg import BodyVertices
from proximity_monitor.ros import qos
from proximity_monitor.ros.force_outputs import SAMPLES
from proximity_monitor.ros.process import spin_until
from proximity_monitor.wire.topics import vertices_topic


def main(kind: str, source: str, target: str, body: str) -> None:
    """Relay until the parent process has gone. Each hop has the QoS of the monitor's own."""
    first = kind == "joints"
    parent, answer = os.getppid(), WrenchStamped()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node(f"{kind}_relay")
    publisher = node.create_publisher(WrenchStamped, target, SAMPLES if first else qos.OUTPUT)

    def relay(message: Any) -> None:
        answer.header.stamp = message.header.stamp
        publisher.publish(answer)

    heard, profile = (JointState, qos.JOINTS) if first else (WrenchStamped, SAMPLES)
    node.create_subscription(heard, source, relay, profile)
    if first:
        node.create_subscription(BodyVertices, vertices_topic(body), lambda _: None, qos.VERTICES)
    spin_until(node, lambda: os.getppid() != parent)


if __name__ == "__main__":
    main(*sys.argv[1:5])
