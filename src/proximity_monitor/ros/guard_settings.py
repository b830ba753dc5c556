"""The settings of `safety_node`, which owns each change to a threshold while the nodes run."""

from collections.abc import Callable, Mapping

from rclpy.node import Node

from proximity_monitor.config.reader import with_structure
from proximity_monitor.config.settings import Settings
from proximity_monitor.config.thresholds import thin_zones, threshold, with_thresholds
from proximity_monitor.errors import ProximityError
from proximity_monitor.msg import Threshold, ThresholdArray
from proximity_monitor.ros import qos
from proximity_monitor.ros.parameters import Parameters
from proximity_monitor.ros.structures import AddedStructures
from proximity_monitor.safety.guard import Guard
from proximity_monitor.wire import topics

_HAPTICS = False, "Need distance_field_node from the start, not only once it has been heard"


class GuardSettings:
    """Reads the file, and raises `ProximityError` for a bad one. Then call `serve`."""

    def __init__(self, node: Node, name: str) -> None:
        self._node = node
        self._parameters = Parameters(node, {"haptics": _HAPTICS}, self._change)
        self.current = self._configured = self._parameters.load(name)
        self._changes: dict[str, float] = {}
        self._adopted = False
        self.warnings: list[str] = []
        self._warn()
        self._out = node.create_publisher(ThresholdArray, topics.THRESHOLDS, qos.THRESHOLDS)

    def serve(self, guard: Guard, on_refusal: Callable[[str, str], None]) -> None:
        """Keep the guard's settings up to date from now on."""
        self._guard, self._on_refusal = guard, on_refusal
        guard.thresholds = self._changes
        self._added = AddedStructures(self._node, self._add_structure, self._show, on_refusal)

    def close(self) -> None:
        """Leave the topic of the structures."""
        self._added.destroy()

    def adopt(self, followed: Mapping[str, float]) -> None:
        """Take over the changes from before this node was restarted, which the others have kept."""
        if self._adopted:
            return
        try:
            if earlier := {k: v for k, v in followed.items() if k not in self._changes}:
                self._change(earlier)
                self._show()
        except ProximityError as error:
            # They may be for a structure that is not heard of yet, so the next report tries again.
            self._on_refusal("thresholds", f"refused the thresholds of nbody_node: {error}")
        else:
            self._adopted = True

    def _change(self, values: dict[str, float]) -> None:
        changes, before = self._changes | values, self.current
        self._use(self._configured, changes)
        for name, value in values.items():
            old = threshold(before, name)
            self._node.get_logger().warning(f"{name} changed from {old:g} m to {value:g} m")
        message = ThresholdArray(
            thresholds=[Threshold(name=k, value=v) for k, v in changes.items()]
        )
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._out.publish(message)

    def _add_structure(self, name: str, topic: str, keys: str) -> bool:
        before = self._configured
        self._use(with_structure(before, name, topic, keys), self._changes)
        return self._configured is not before

    def _use(self, configured: Settings, changes: dict[str, float]) -> None:
        self.current = self._guard.settings = with_thresholds(configured, changes)
        self._configured = configured
        self._changes = self._guard.thresholds = changes
        self._warn()

    def _warn(self) -> None:
        earlier, self.warnings = self.warnings, thin_zones(self.current)
        for warning in self.warnings:
            if warning not in earlier:
                self._node.get_logger().warning(warning)

    def _show(self) -> None:
        self._parameters.show(self.current)
