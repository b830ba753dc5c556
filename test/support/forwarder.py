"""`forwarder.py TOPIC TYPE` passes TOPIC_raw on to TOPIC, as a source that a test can kill."""

import sys

import rclpy

from proximity_monitor.ros.message_types import message_type

if __name__ == "__main__":
    topic, kind = sys.argv[1], message_type(sys.argv[2])
    rclpy.init(args=[])
    node = rclpy.create_node("forwarder", namespace="/".join(topic.split("/")[:2]))
    node.create_subscription(
        kind, f"{topic}_raw", node.create_publisher(kind, topic, 10).publish, 10
    )
    rclpy.spin(node)
