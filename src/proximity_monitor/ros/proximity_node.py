"""What sets `nbody_node` apart."""

from typing import Any

from proximity_monitor.config.settings import Settings
from proximity_monitor.errors import ProximityError
from proximity_monitor.monitor.cycle import Cycle
from proximity_monitor.monitor.inputs import Inputs
from proximity_monitor.monitor.proximity import ProximityCycle, load_kernels
from proximity_monitor.monitor.reports import Report
from proximity_monitor.monitor.stamps import SECOND
from proximity_monitor.monitor.trajectory import Proposal
from proximity_monitor.msg import (
    ImpactArray,
    ProximityArray,
    SelfProximityArray,
)
from proximity_monitor.ros import qos
from proximity_monitor.ros.markers import Painter
from proximity_monitor.ros.monitor_node import MonitorNode
from proximity_monitor.ros.trajectories import TrajectoryService
from proximity_monitor.srv import AddStructure
from proximity_monitor.wire import topics
from proximity_monitor.wire.report_bytes import impacts_bytes, pairs_bytes


class NBodyNode(MonitorNode):
    """Publishes exact signed distances, draws the bodies and contacts, and adds structures."""

    def __init__(self) -> None:
        super().__init__("nbody_node", ProximityArray, topics.PAIRS)
        self._self = self.create_publisher(SelfProximityArray, topics.SELF, qos.OUTPUT)
        self._last_self: tuple[object, int] = None, 0
        self.create_service(AddStructure, topics.ADD_STRUCTURE, self._add_structure)
        self._impacts = self.create_publisher(ImpactArray, topics.IMPACTS, qos.IMPACTS)
        self._trajectories = TrajectoryService(self, self._propose)

    def destroy_node(self) -> None:
        self._trajectories.destroy()
        super().destroy_node()

    def _propose(
        self, robot: str, names: list[str], times: list[int], positions: list[list[float]]
    ) -> Proposal:
        with self.between_cycles:
            cycle = self.active_cycle
            if not isinstance(cycle, ProximityCycle):
                raise ProximityError("the node is not active")
            return cycle.propose(robot, names, times, positions)

    def load_kernels(self, settings: Settings) -> str:
        return load_kernels(settings)

    def make_cycle(self, inputs: Inputs) -> Cycle:
        return ProximityCycle(inputs, live=True)

    def encode(self, report: Report) -> Any:
        return pairs_bytes(report)

    def publish_more(self, report: Report) -> None:
        self._impacts.publish(impacts_bytes(report))
        content, (last, then) = (report.structures, report.unknown_sources), self._last_self
        if content != last or not 0 <= report.stamp - then < SECOND:
            self._last_self = content, report.stamp
            self._self.publish(self.encoder.structures(report))

    def paint(self, painter: Painter, report: Report) -> bytes:
        return painter.distances(report)

    def _add_structure(self, request: Any, response: Any) -> Any:
        try:
            if self.added_structures is None:
                raise ProximityError("the node is not configured")
            self.added_structures.add(request.name, request.topic, request.settings)
        except ProximityError as error:
            response.message = str(error)
            self.get_logger().error(f"refused to add a structure: {error}")
        response.success = not response.message
        return response
