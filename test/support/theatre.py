"""Feeds all three nodes a gantry and a wall, on a simulated clock. It needs ROS."""

import time

from proximity_monitor.msg import BodyVertices, ProximityArray, SafetyState
from rclpy.parameter import Parameter
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from support.gantry import TRIANGLES, WALL, joints_at
from support.ros import PATIENCE, START

from proximity_monitor.monitor.stamps import nanoseconds
from proximity_monitor.ros import BodyPublisher

UNKNOWN, CLEAR, SLOW, STOP = (getattr(SafetyState, n) for n in ("UNKNOWN", "CLEAR", "SLOW", "STOP"))
STATE, PERIOD, FAR = "proximity/arm/state", 0.02, 150
TIMEOUTS = {"arm": 0.2, "wall": 0.3, "frame": 0.4, "node": 0.5}
SOURCES = {
    "arm": ("joints", "sensor_msgs/msg/JointState"),
    "wall": ("wall/vertices", "proximity_monitor/msg/BodyVertices"),
    "frame": ("tf", "tf2_msgs/msg/TFMessage"),
}
PAIRS = "proximity/pairs"

_SKIP = 0.3
"""Seconds of real time for an answer that may never come, as from a node that is starting."""
_LOST = 5.0
"""Seconds before a request is repeated. A killed node's service looks ready for a while yet."""


class Theatre:
    """Moves the clock on by a period once each node that is there has answered the last."""

    def __init__(self, lab):
        self.lab, self.time = lab, 100 * 10**9
        lab.now, lab.feed = lambda: Time(nanoseconds=self.time), self._feed
        self.wall = BodyPublisher(lab.node, "wall", "patient")
        self.put_wall(WALL, TRIANGLES)
        self.reset()
        self._moved, self._answers = 0.0, {}
        for topic, kind in ((STATE, SafetyState), (PAIRS, ProximityArray)):
            lab.node.create_subscription(kind, topic, lambda m, t=topic: self._answer(t, m), 100)
        lab.listen(STATE, "proximity_monitor/msg/SafetyState")

    def put_wall(self, vertices, triangles):
        self._wall = vertices
        self.wall.publish_mesh(vertices, triangles, stamp=self.lab.now())

    def reset(self):
        self.gap, self.y, self.off, self.waits_for = FAR, 0.0, set(), {STATE, PAIRS}
        self.joint_stamp, self.command, self.forwarded = lambda now: now, None, set()
        self.in_step = False
        """Whether the clock waits for `nbody_node`, however long that takes."""
        self.between_cycles = None
        """Called once, when `nbody_node` has ended a cycle and cannot begin the next."""

    def _answer(self, topic, message):
        self._answers[topic] = nanoseconds(message.header.stamp)

    def _feed(self):
        late = {topic for topic in self.waits_for if self._answers.get(topic) != self.time}
        if "clock" in self.off or (late and time.monotonic() < self._moved + _SKIP):
            return
        if PAIRS in late and self.in_step and time.monotonic() < self._moved + PATIENCE / 6:
            return
        if PAIRS not in late and self.between_cycles is not None:
            action, self.between_cycles = self.between_cycles, None
            action()
        self.time, self._moved, lab = self.time + round(PERIOD * 1e9), time.monotonic(), self.lab
        to = {
            name: topic + "_raw" * (name in self.forwarded) for name, (topic, _) in SOURCES.items()
        }
        lab.send_joints("other_joints", joints_at(FAR, 400))
        if "arm" not in self.off:
            lab.send_joints(to["arm"], joints_at(self.gap, self.y), self.joint_stamp(lab.now()))
        if "wall" not in self.off:
            vertices = BodyVertices(
                revision=self.wall._revision, vertices=self._wall.ravel().tolist()
            )
            vertices.header.stamp, vertices.header.frame_id = lab.now().to_msg(), "patient"
            lab.publish(to["wall"], vertices)
        if "frame" not in self.off:
            lab.send_frames({"patient": (0, 0, 0)}, topic=to["frame"])
        if self.command is not None:
            self.command[1].header.stamp = lab.now().to_msg()
            lab.publish(*self.command)
        lab.publish("clock", Clock(clock=lab.now().to_msg()))

    def state(self, level, condition=lambda state: True, patience=60):
        """The next that has this level."""
        self.lab.heard[STATE].clear()
        return self.lab.hear(STATE, lambda s: s.level == level and condition(s), patience)

    def approach(self, gap):
        """A millimetre each period. A leap is budgeted at its own speed, and may latch a STOP."""
        self.in_step = True
        while self.gap > gap:
            self.gap -= 1
            self.lab.wait(lambda before=self.time: self.time > before)

    def assert_noticed(self, name, timeout, words=""):
        """From now, which is when the last good data was sent."""
        start, last_good = self.time, [0]
        # Only `nbody_node` can tell that a source is stale, so the clock must not run ahead of it.
        self.in_step = True

        def noticed(state):
            if name not in state.unknown_sources:
                last_good[0] = nanoseconds(state.header.stamp)
            return name in state.unknown_sources and words in state.reason

        self.lab.heard[STATE].clear()
        state = self.lab.hear(STATE, noticed)
        self.in_step = False
        assert (state.level, state.speed_scale) == (UNKNOWN, 0)
        # No state later than that failed to say so.
        assert (last_good[0] - start) / 1e9 < timeout + 2 * PERIOD

    def set(self, node="safety_node", **values):
        listed = [
            Parameter(name.replace("__", "."), value=value).to_parameter_msg()
            for name, value in values.items()
        ]
        service = f"{node}/set_parameters_atomically", "rcl_interfaces/srv/SetParametersAtomically"
        return self.lab.call(*service, again_after=_LOST, parameters=listed).result

    def get(self, node, name):
        service = f"{node}/get_parameters", "rcl_interfaces/srv/GetParameters"
        return self.lab.call(*service, again_after=_LOST, names=[name]).values[0].double_value

    def status(self, name, condition):
        def wanted(message):
            return [s for s in message.status if s.name.endswith(name) and condition(s)]

        self.lab.heard["diagnostics"].clear()
        return wanted(self.lab.hear("diagnostics", wanted))[0]

    def recover(self):
        """Reset until all is clear. The leap back from a fault may itself latch a STOP."""

        def is_clear():
            self.lab.wait(lambda: self.unlatch().success)
            self.lab.heard[STATE].clear()
            state = self.lab.hear(STATE, lambda s: s.level == CLEAR or s.latched, START)
            return state.level == CLEAR

        self.lab.wait(is_clear, START)

    def unlatch(self):
        return self.lab.call("proximity/reset", "std_srvs/srv/Trigger", again_after=_LOST)
