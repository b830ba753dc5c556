"""Connects each robot's command filter to its two topics."""

from collections.abc import Callable
from typing import Any

from geometry_msgs.msg import TwistStamped
from rclpy.node import Node

from proximity_monitor.config.safety import TWIST, CommandSettings
from proximity_monitor.config.settings import Settings
from proximity_monitor.errors import ProximityError, naming
from proximity_monitor.ros import qos
from proximity_monitor.ros.message_types import control_message
from proximity_monitor.safety.command_filter import CommandFilter
from proximity_monitor.safety.guard import Verdict
from proximity_monitor.wire import commands


class FilteredCommands:
    """Answers each command at once, and sends again in each cycle, with the new constraints."""

    def __init__(
        self, node: Node, robot: str, settings: CommandSettings, judge: Callable[[], Verdict]
    ) -> None:
        self.robot = robot
        self._filter, self._judge = CommandFilter(robot, settings), judge
        is_twist = settings.type == TWIST
        kind = TwistStamped if is_twist else control_message("JointJog")
        self._kind = commands.Twists(kind()) if is_twist else commands.Jogs(kind(), robot)
        self._logger, self._refusal = node.get_logger(), ""
        self.publisher = node.create_publisher(kind, settings.output, qos.OUTPUT)
        self.subscription = node.create_subscription(kind, settings.input, self._hear, qos.COMMANDS)

    def publish(self, verdict: Verdict) -> None:
        """The newest command, as `verdict` allows it."""
        values = self._filter.output(verdict)
        self.publisher.publish(self._kind.answer(verdict, values.tolist()))

    def status(self) -> tuple[bool, str]:
        """Whether it is well, and its state in words."""
        refusal, self._refusal = self._refusal, ""
        if refusal:
            self._logger.warning(f"{self.robot}: a command gave zero: {refusal}")
        fault = refusal or self._filter.fault
        return not refusal, f"sending zero: {fault}" if fault else "filtering"

    def flush(self) -> None:
        """The last zero would be lost if it had to be sent again after the process had gone."""
        self.publisher.wait_for_all_acked(qos.LAST_WORD)

    def _hear(self, message: Any) -> None:
        self._filter.command = self._kind.read(message)
        self.publish(self._judge())
        self._refusal = self._filter.fault or self._refusal


def filtered_commands(
    node: Node, settings: Settings, judge: Callable[[], Verdict]
) -> list[FilteredCommands]:
    """One for each robot that has a `command`."""
    filters = []
    for name, robot in settings.robots.items():
        if robot.command is not None:
            with naming(f"robots.{name}.command"):
                filters.append(FilteredCommands(node, name, robot.command, judge))
    inputs = [each.subscription.topic_name for each in filters]
    outputs = [each.publisher.topic_name for each in filters]
    for each, topic in zip(filters, outputs, strict=True):
        if topic in inputs or outputs.count(topic) > 1:
            raise ProximityError(
                f"robots.{each.robot}.command: its output, {topic}, is also a filter's input or "
                "another's output"
            )
    return filters
