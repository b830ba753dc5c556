"""Prints whether the robot may move, each time that changes. Silence means that it may not."""

import rclpy
from proximity_monitor.msg import SafetyState
from rclpy.duration import Duration
from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.time import Time

PATIENCE = Duration(seconds=0.1)
"""At least the three periods that safety_node offers, or the topic does not connect."""


class Watchdog(Node):
    def __init__(self) -> None:
        super().__init__("state_watchdog")
        self.may_move: bool | None = None
        self.decide(False, "no state has arrived")
        silence = SubscriptionEventCallbacks(deadline=lambda _: self.decide(False, "it is silent"))
        profile = QoSProfile(depth=1, deadline=PATIENCE)
        self.create_subscription(
            SafetyState, "proximity/state", self.hear, profile, event_callbacks=silence
        )

    def hear(self, state: SafetyState) -> None:
        age = self.get_clock().now() - Time.from_msg(state.header.stamp)
        if abs(age.nanoseconds) > PATIENCE.nanoseconds:
            self.decide(False, "its state is old")
        else:
            self.decide(state.level in (SafetyState.CLEAR, SafetyState.SLOW), state.reason)

    def decide(self, may_move: bool, why: str) -> None:
        if may_move != self.may_move:
            self.may_move = may_move
            print(f"{'move' if may_move else 'halt'}: {why}", flush=True)


if __name__ == "__main__":
    rclpy.init()
    rclpy.spin(Watchdog())
