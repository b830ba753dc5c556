"""Has a node follow the thresholds that `safety_node` changes while running."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node

from proximity_monitor.errors import ProximityError
from proximity_monitor.monitor.inputs import Inputs
from proximity_monitor.msg import ThresholdArray
from proximity_monitor.ros import qos
from proximity_monitor.ros.parameters import Parameters
from proximity_monitor.wire import topics


class FollowedThresholds:
    """`on_refusal(source, message)` hears of a list that cannot be followed."""

    def __init__(
        self,
        node: Node,
        inputs: Inputs,
        parameters: Parameters,
        on_refusal: Callable[[str, str], None],
    ) -> None:
        self._node, self._inputs, self._parameters = node, inputs, parameters
        self._on_refusal = on_refusal
        self._in = node.create_subscription(
            ThresholdArray, topics.THRESHOLDS, self._hear, qos.THRESHOLDS
        )

    def destroy(self) -> None:
        """Leave the topic."""
        self._node.destroy_subscription(self._in)

    def _hear(self, message: Any) -> None:
        try:
            self._inputs.set_thresholds({each.name: each.value for each in message.thresholds})
        except ProximityError as error:
            self._on_refusal("thresholds", f"refused the thresholds of safety_node: {error}")
        else:
            self._parameters.show(self._inputs.settings)
