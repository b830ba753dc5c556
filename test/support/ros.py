"""Real node processes, and a node of the test's own on the other side of their topics."""

import itertools
import math
import os
import time
from collections import defaultdict
from contextlib import contextmanager

import psutil
import pytest
import yaml
from support.missing import missing

from proximity_monitor.ros.launcher import NODES, NodeProcesses, why_no_ros
from proximity_monitor.ros.message_types import message_type

PATIENCE = 60.0
"""Seconds. A deadline only ends a test that has already failed."""
START = 600.0
"""The same, for a start that may have to compile the kernels."""

MEASURING = NODES[:2]
"""The nodes that hold geometry, and the main output of each."""
OUTPUTS = ("proximity/pairs", "proximity/wrenches")

_numbers = itertools.count()


def require_ros():
    """Call in a test, or at the top of a module ahead of its ROS imports."""
    if reason := why_no_ros():
        missing(reason)


def write_config(folder, **settings):
    path = folder / "monitor.yaml"
    path.write_text(yaml.safe_dump({"/**": {"ros__parameters": settings}}, sort_keys=False))
    return path


def xyz(message):
    return [message.x, message.y, message.z]


def proximities(message):
    """The `Proximity` entries of either node's output."""
    return message.pairs if hasattr(message, "pairs") else [w.closest for w in message.wrenches]


def source(message, name):
    return next(each for each in message.sources if each.name == name)


class Lab:
    """Has a namespace to itself, into which the global topics are remapped as well."""

    def __init__(self, folder):
        import rclpy
        from rclpy.executors import SingleThreadedExecutor

        self.folder = folder
        self.namespace = f"/lab_{os.getpid()}_{next(_numbers)}"
        self.remappings = [
            word
            for topic in ("/tf", "/tf_static", "/diagnostics", "/clock")
            for word in ("-r", f"{topic}:={self.namespace}{topic}")
        ]
        self.heard = defaultdict(list)
        """Messages by topic, since the last `forget`."""
        self.feed = lambda: None
        """Called at 50 Hz while waiting, to keep streams fresh."""
        self.nodes = None
        self._log = folder / "nodes.txt"
        self._output = self._log.open("a")
        self._publishers = {}
        self._context = rclpy.Context()
        rclpy.init(
            args=[], context=self._context, signal_handler_options=rclpy.SignalHandlerOptions.NO
        )
        self.node = rclpy.create_node("lab", namespace=self.namespace, context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self.listen(OUTPUTS[0], "proximity_monitor/msg/ProximityArray", 10)
        self.listen(OUTPUTS[1], "proximity_monitor/msg/PenaltyWrenchArray", 10)

    def start(self, config, *ros_args, nodes=MEASURING):
        self.nodes = NodeProcesses(
            config,
            nodes=nodes,
            namespace=self.namespace,
            ros_args=[*self.remappings, *ros_args],
            env={"ROS_LOG_DIR": str(self.folder)},
            output=self._output,
        )

    def restart(self, name):
        """Kill one node, and start it again beside the others."""
        self.nodes.processes[name].kill()
        self.nodes.processes[name].wait()
        self.nodes.start(name)

    def close(self):
        if self.nodes is not None:
            self.nodes.stop()
        self._output.close()
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.try_shutdown()

    @property
    def log(self):
        """All that the nodes have printed."""
        return self._log.read_text(errors="replace")

    def peak_memory(self, name):
        """The most bytes that a node has ever had resident."""
        pid = self.nodes.processes[name].pid
        if not psutil.LINUX:
            return psutil.Process(pid).memory_info().rss
        with open(f"/proc/{pid}/status") as status:
            return next(int(line.split()[1]) * 1024 for line in status if "VmHWM" in line)

    def now(self):
        return self.node.get_clock().now()

    def listen(self, topic, type_name, depth=1000):
        return self.node.create_subscription(
            message_type(type_name), topic, lambda message: self.heard[topic].append(message), depth
        )

    def publish(self, topic, message, qos=10):
        if topic not in self._publishers:
            self._publishers[topic] = self.node.create_publisher(type(message), topic, qos)
        self._publishers[topic].publish(message)

    def send_joints(self, topic, joints, stamp=None):
        message = message_type("sensor_msgs/msg/JointState")(
            name=list(joints), position=[float(value) for value in joints.values()]
        )
        message.header.stamp = (stamp or self.now()).to_msg()
        self.publish(topic, message)

    def send_frames(self, frames, static=False, rotation=(0.0, 0.0, 0.0, 1.0), topic="tf"):
        """`frames` maps each child of "world" to its origin."""
        from proximity_monitor.ros import qos

        message = message_type("tf2_msgs/msg/TFMessage")()
        for child, origin in frames.items():
            item = message_type("geometry_msgs/msg/TransformStamped")(child_frame_id=child)
            item.header.frame_id = "world"
            if not static:
                item.header.stamp = self.now().to_msg()
            shift, turn = item.transform.translation, item.transform.rotation
            shift.x, shift.y, shift.z = map(float, origin)
            turn.x, turn.y, turn.z, turn.w = rotation
            message.transforms.append(item)
        self.publish(*(("tf_static", message, qos.TF_STATIC) if static else (topic, message)))

    def forget(self):
        self.heard.clear()

    def wait(self, condition, patience=PATIENCE):
        """Feed and listen until `condition()` gives something, and return that."""
        deadline, next_feed = time.monotonic() + patience, 0.0
        while not (result := condition()):
            ended = self.nodes.exited() if self.nodes else {}
            if ended or time.monotonic() > deadline:
                last = {topic: str(each[-1])[:1500] for topic, each in self.heard.items() if each}
                pytest.fail(f"gave up waiting; ended: {ended}; last heard: {last}\n{self.log}")
            if time.monotonic() >= next_feed:
                self.feed()
                next_feed = time.monotonic() + 0.02
            self._executor.spin_once(timeout_sec=0.005)
        return result

    def hear(self, topic, condition=lambda message: True, patience=PATIENCE):
        """The first message that meets `condition`, of those not yet looked at."""

        def match():
            waiting = self.heard[topic]
            while waiting:
                if condition(message := waiting.pop(0)):
                    return message
            return None

        return self.wait(match, patience)

    def outputs(self, condition=lambda message: message.valid, patience=PATIENCE):
        """From each node, the first cycle after this call that meets `condition`."""
        since = self.now().nanoseconds

        def counts(message):
            stamp = message.header.stamp
            return stamp.sec * 10**9 + stamp.nanosec > since and condition(message)

        return [self.hear(topic, counts, patience) for topic in OUTPUTS]

    def call(self, service, type_name, patience=PATIENCE, *, again_after=math.inf, **fields):
        """The first answer. Without one, the request is repeated every `again_after` seconds."""
        kind = message_type(type_name)
        client = self.node.create_client(kind, service)
        self.wait(client.service_is_ready, patience)
        futures, due = [], 0.0

        def answer():
            nonlocal due
            if time.monotonic() >= due:
                futures.append(client.call_async(kind.Request(**fields)))
                due = time.monotonic() + again_after
            return next((future.result() for future in futures if future.done()), None)

        result = self.wait(answer, patience)
        self.node.destroy_client(client)
        return result


@contextmanager
def open_lab(folder):
    lab = Lab(folder)
    try:
        yield lab
    finally:
        lab.close()
