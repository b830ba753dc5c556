"""What sets the two nodes apart."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

from proximity_monitor.compute.opencl import describe_device
from proximity_monitor.monitor.cycle import Cycle
from proximity_monitor.monitor.haptic import HapticCycle
from proximity_monitor.monitor.inputs import Inputs
from proximity_monitor.monitor.proximity import ProximityCycle
from proximity_monitor.monitor.reports import Report
from proximity_monitor.msg import PenaltyWrenchArray, ProximityArray
from proximity_monitor.ros.markers import Painter
from proximity_monitor.ros.monitor_node import MonitorNode
from proximity_monitor.warm_up import warm_up_distances, warm_up_wrenches
from proximity_monitor.wire import topics


class NBodyNode(MonitorNode):
    """Publishes exact signed distances, and draws the bodies and closest points."""

    def __init__(self) -> None:
        super().__init__("nbody_node", ProximityArray, topics.PAIRS)

    def make_cycle(self, inputs: Inputs) -> tuple[Cycle, str]:
        warm_up_distances(inputs.settings.culling, inputs.settings.device, self_proximity=False)
        return ProximityCycle(inputs), describe_device("cpu")

    def encode(self, report: Report) -> Any:
        return self.encoder.pairs(report)

    def paint(self, painter: Painter, report: Report) -> bytes:
        return painter.distances(report)


class DistanceFieldNode(MonitorNode):
    """Publishes penalty wrenches, and draws the forces."""

    def __init__(self) -> None:
        super().__init__("distance_field_node", PenaltyWrenchArray, topics.WRENCHES)
        self._builder = ThreadPoolExecutor(max_workers=1, thread_name_prefix="field builder")

    def make_cycle(self, inputs: Inputs) -> tuple[Cycle, str]:
        device = describe_device(inputs.settings.device)
        warm_up_wrenches(inputs.settings.device)
        return HapticCycle(inputs, self._builder), device

    def encode(self, report: Report) -> Any:
        return self.encoder.wrenches(report)

    def paint(self, painter: Painter, report: Report) -> bytes:
        return painter.forces(report)

    def destroy_node(self) -> None:
        self._builder.shutdown(cancel_futures=True)
        super().destroy_node()
