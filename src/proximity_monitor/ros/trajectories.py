"""Serves `proximity/check_trajectory` from a thread of its own, so that it holds up no cycle."""

from collections.abc import Callable
from threading import Event, Thread
from typing import Any

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from proximity_monitor.errors import ProximityError
from proximity_monitor.monitor.stamps import nanoseconds
from proximity_monitor.monitor.trajectory import Proposal
from proximity_monitor.srv import CheckTrajectory
from proximity_monitor.wire import topics
from proximity_monitor.wire.impacts import fill_verdict

_EVENTS = "/parameter_events"

Propose = Callable[[str, list[str], list[int], list[list[float]]], Proposal]


class TrajectoryService:
    """An executor serves whole nodes, so the service has a small one beside `parent`."""

    def __init__(self, parent: Node, propose: Propose) -> None:
        self._propose, self._stop = propose, Event()
        self._node = Node(
            f"{parent.get_name()}_trajectories",
            namespace=parent.get_namespace(),
            context=parent.context,
            # The global arguments would rename it, so it takes over the one remapping it needs.
            use_global_arguments=False,
            cli_args=["--ros-args", "-r", f"{_EVENTS}:={parent.resolve_topic_name(_EVENTS)}"],
            enable_rosout=False,
            start_parameter_services=False,
        )
        name = parent.resolve_service_name(topics.CHECK_TRAJECTORY)
        self._node.create_service(CheckTrajectory, name, self._serve)
        self._executor = SingleThreadedExecutor(context=parent.context)
        self._executor.add_node(self._node)
        self._thread = Thread(target=self._spin, name="trajectories", daemon=True)
        self._thread.start()

    def destroy(self) -> None:
        self._stop.set()
        self._executor.wake()
        self._thread.join()
        self._executor.shutdown()
        self._node.destroy_node()

    def _spin(self) -> None:
        while not self._stop.is_set():
            self._executor.spin_once(timeout_sec=1.0)

    def _serve(self, request: Any, response: Any) -> Any:
        points = request.trajectory.points
        times = [nanoseconds(point.time_from_start) for point in points]
        positions = [list(point.positions) for point in points]
        try:
            proposal = self._propose(
                request.robot, request.trajectory.joint_names, times, positions
            )
            fill_verdict(response, proposal.check())
        except ProximityError as error:
            response.message = str(error)
        except Exception as error:  # The thread must outlive it, and the caller must hear.
            response.success, response.message = False, f"the check failed: {error!r}"
        return response
