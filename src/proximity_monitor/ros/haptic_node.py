"""What sets `distance_field_node` apart."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

from rclpy.time import Time
from std_msgs.msg import Header

from proximity_monitor.compute.opencl import describe_device
from proximity_monitor.config.settings import Settings
from proximity_monitor.monitor.cycle import Cycle
from proximity_monitor.monitor.haptic import HapticCycle
from proximity_monitor.monitor.inputs import Inputs
from proximity_monitor.monitor.reports import Report
from proximity_monitor.msg import (
    PenaltyWrenchArray,
)
from proximity_monitor.ros import qos
from proximity_monitor.ros.markers import Painter
from proximity_monitor.ros.monitor_node import MonitorNode
from proximity_monitor.warm_up import warm_up_wrenches
from proximity_monitor.wire import topics


class DistanceFieldNode(MonitorNode):
    """Publishes penalty wrenches, and draws the forces."""

    def __init__(self) -> None:
        super().__init__("distance_field_node", PenaltyWrenchArray, topics.WRENCHES)
        self._builder = ThreadPoolExecutor(max_workers=1, thread_name_prefix="field builder")
        self._alive = self.create_publisher(Header, topics.HAPTICS_ALIVE, qos.OUTPUT)

    def load_kernels(self, settings: Settings) -> str:
        warm_up_wrenches(settings.device)
        return describe_device(settings.device)

    def make_cycle(self, inputs: Inputs) -> Cycle:
        return HapticCycle(inputs, self._builder)

    def encode(self, report: Report) -> Any:
        return self.encoder.wrenches(report)

    def publish_more(self, report: Report) -> None:
        if report.statistics.seconds:  # A cycle has really run.
            self._alive.publish(Header(stamp=Time(nanoseconds=report.stamp).to_msg()))

    def paint(self, painter: Painter, report: Report) -> bytes:
        return painter.forces(report)

    def destroy_node(self) -> None:
        self._builder.shutdown(cancel_futures=True)
        super().destroy_node()
