"""The lifecycle that both nodes share, around a cycle from `monitor/`."""

import gc
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Lock
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from lifecycle_msgs.srv import ChangeState
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from visualization_msgs.msg import MarkerArray

from proximity_monitor.config.settings import Settings
from proximity_monitor.errors import ProximityError
from proximity_monitor.monitor.cycle import Cycle
from proximity_monitor.monitor.doubts import Doubts
from proximity_monitor.monitor.inputs import Inputs
from proximity_monitor.monitor.reports import Report, SourceReport, SourceState
from proximity_monitor.monitor.stamps import SECOND
from proximity_monitor.ros import qos
from proximity_monitor.ros.health import Health
from proximity_monitor.ros.markers import Painter
from proximity_monitor.ros.message_types import message_type
from proximity_monitor.ros.parameters import Parameters
from proximity_monitor.ros.phase import Phase
from proximity_monitor.ros.structures import AddedStructures
from proximity_monitor.ros.subscriptions import Subscriptions
from proximity_monitor.ros.thresholds import FollowedThresholds
from proximity_monitor.wire import topics
from proximity_monitor.wire.outgoing import Encoder


class MonitorNode(LifecycleNode):
    """Configuring loads files, compiles kernels and subscribes. Activating starts the cycles."""

    def __init__(self, name: str, output_type: type, output_topic: str) -> None:
        super().__init__(name, automatically_declare_parameters_from_overrides=True)
        self.configuring = False
        """True during the one transition that may take long enough to be worth interrupting."""
        self.encoder = Encoder(message_type)
        self.between_cycles = Lock()
        """Held by each cycle, and by another thread while it reads what the last one left."""
        self._name, self._device = name, ""
        self._analyser = ThreadPoolExecutor(max_workers=1, thread_name_prefix="mesh analyser")
        self._settings = Parameters(self)
        self._output = self.create_publisher(output_type, output_topic, qos.OUTPUT)
        self._markers = self.create_publisher(MarkerArray, topics.MARKERS, qos.OUTPUT)
        self._diagnostics = self.create_publisher(
            DiagnosticArray, topics.DIAGNOSTICS, qos.DIAGNOSTICS
        )
        self._running: _Running | None = None
        self._cycle_timers: list[Any] = []
        # On the steady clock, so that a node is heard from while simulated time stands still.
        self.create_timer(1.0, self._diagnose, clock=Clock(clock_type=ClockType.STEADY_TIME))
        for service in self.services:
            if service.srv_type is ChangeState:
                service.callback = self._declining(service.callback)

    def load_kernels(self, settings: Settings) -> str:
        """Load those that `settings` can need, and name the device that they run on."""
        raise NotImplementedError

    def make_cycle(self, inputs: Inputs) -> Cycle:
        """The node's cycle."""
        raise NotImplementedError

    def subscribe(self, inputs: Inputs, on_failure: Callable[[str], None]) -> Subscriptions:
        """What feeds `inputs`."""
        return Subscriptions(self, inputs, on_failure)

    def can_wait(self) -> bool:
        """Whether to leave out the cycle that is due."""
        return False

    def publish(self, output: Any) -> None:
        """Send what `encode` made."""
        self._output.publish(output)

    def publish_more(self, report: Report) -> None:
        """Called with each report, once the node's main output has gone."""

    def encode(self, report: Report) -> Any:
        """The node's output message."""
        raise NotImplementedError

    def paint(self, painter: Painter, report: Report) -> bytes:
        """The node's markers."""
        raise NotImplementedError

    def remarks(self) -> dict[str, str]:
        """More parts of the node for /diagnostics, each with its state in words."""
        return {}

    def start(self) -> bool:
        """Configure and activate, unless a lifecycle manager is to, and say whether that worked."""
        transitions = self.trigger_configure, self.trigger_activate
        return not self.get_parameter("autostart").value or all(
            transition() == TransitionCallbackReturn.SUCCESS for transition in transitions
        )

    def finish(self) -> None:
        """Shut down."""
        with suppress(RuntimeError):  # A lifecycle manager may have done that already.
            self.trigger_shutdown()
        self._analyser.shutdown(cancel_futures=True)

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        """Do everything slow before subscribing, so that the first cycle is as quick as any."""
        log = self.get_logger()
        self.configuring = True
        try:
            self._running = self._load(self._settings.load(self._name))
        except ProximityError as error:
            log.error(str(error))
        except Exception:
            # rclpy would swallow it without a word.
            Health(self, 0.0).failed("configuring")
        self.configuring = False
        if self._running is None:
            self._release()
            return TransitionCallbackReturn.FAILURE
        # A full collection over numba's objects would stall a cycle for a tenth of a second.
        gc.collect()
        gc.freeze()
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        """Start publishing."""
        if (running := self._running) is None:
            return TransitionCallbackReturn.FAILURE
        settings = running.inputs.settings
        self._cycle_timers = [self.create_timer(1 / settings.rate, self._tick)]
        if settings.marker_rate:
            self._cycle_timers.append(self.create_timer(1 / settings.marker_rate, self._draw))
        self.get_logger().info(f"active at {settings.rate:g} Hz on {self._device}")
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        """Stop publishing. Input is still read, so that nothing latched is lost."""
        if self._cycle_timers and (running := self._running) is not None:
            # Subscribers keep the last message, which must not be one that says "clear".
            report = running.blind("the node is not active")
            self.publish(self.encode(report))
            self.publish_more(report)
            running.report = None
        while self._cycle_timers:
            self.destroy_timer(self._cycle_timers.pop())
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        """Forget everything. Configuring again reads the file again."""
        self._release()
        return TransitionCallbackReturn.SUCCESS

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        """Deactivate and clean up."""
        self.on_deactivate(state)
        # That last message would be lost if it had to be sent again after the process had gone.
        self._output.wait_for_all_acked(qos.LAST_WORD)
        return self.on_cleanup(state)

    on_error = on_shutdown

    def _load(self, settings: Settings) -> "_Running":
        health = Health(self, settings.rate)
        inputs = Inputs(settings, health.refused, self._analyser)
        self.get_logger().info("loading kernels; the first start compiles them")
        self._load_kernels(settings)
        cycle = self.make_cycle(inputs)
        cycle.prepare(self.get_logger().info)
        subscriptions = self.subscribe(inputs, health.failed)

        def take(name: str, topic: str, keys: str) -> bool:
            self._load_kernels(inputs.settings_with(name, topic, keys))
            return inputs.add_structure(name, topic, keys)

        added = AddedStructures(self, take, subscriptions.extend, health.refused)
        thresholds = FollowedThresholds(self, inputs, self._settings, health.refused)
        return _Running(cycle, health, subscriptions, added, thresholds)

    def _load_kernels(self, settings: Settings) -> None:
        self._device = self.load_kernels(settings)

    @property
    def added_structures(self) -> AddedStructures | None:
        """None unless the node is configured."""
        return self._running.added if self._running else None

    @property
    def active_cycle(self) -> Cycle | None:
        """None unless cycles are running."""
        running = self._running
        return running.cycle if running and running.report else None

    def _release(self) -> None:
        if self._running is not None:
            self._running.thresholds.destroy()
            self._running.added.destroy()
            self._running.subscriptions.destroy()
            self._running = None
        self._settings.unload()
        gc.unfreeze()

    def _tick(self) -> None:
        if (running := self._running) is None or not self._cycle_timers or self.can_wait():
            return
        started, began = time.perf_counter(), time.time_ns()
        try:
            running.subscriptions.drain()
            with self.between_cycles:
                report = running.cycle.run(running.subscriptions.now())
            message = self.encode(report)
        except Exception as error:
            running.health.failed("a cycle")
            # One of ours, such as that of a lost OpenCL device, says what happened.
            cause = f": {error}" if isinstance(error, ProximityError) else "; see the node's log"
            report = running.blind(f"the cycle failed{cause}")
            message = self.encode(report)
        self.publish(message)
        self.publish_more(report)
        running.report = report
        running.health.cycled(report, spent := time.perf_counter() - started)
        wait = max(began - running.subscriptions.joints_received, 0) / SECOND
        if running.phase.should_slip(wait, spent) and not self.get_clock().ros_time_is_active:
            self._cycle_timers[0].reset()

    def _draw(self) -> None:
        if (running := self._running) is None or running.report is None:
            return
        if not self._markers.get_subscription_count():
            running.painter = None
            return
        try:
            running.painter = running.painter or Painter(running.inputs)
            self._markers.publish(self.paint(running.painter, running.report))
        except Exception:
            running.health.failed("the markers")

    def _diagnose(self) -> None:
        if (running := self._running) is not None:
            health = running.health
            message = health.diagnostics(running.report, self._device)
            message.status += [
                health.status(part, DiagnosticStatus.OK, text, {})
                for part, text in self.remarks().items()
            ]
            self._diagnostics.publish(message)
            try:
                for doubt in running.doubts.news():
                    self.get_logger().warning(f"{doubt.subject}: {doubt.text}")
            except Exception:
                running.health.failed("the look at sizes and places")

    def _declining(self, change_state: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
        """rclpy raises on a transition that the present state lacks, which would end the node."""

        def callback(request: Any, response: Any) -> Any:
            try:
                return change_state(request, response)
            except RuntimeError as error:
                self.get_logger().warning(f"refused a lifecycle transition: {error}")
                response.success = False
                return response

        return callback


class _Running:
    """All that exists only while a node is configured."""

    def __init__(
        self,
        cycle: Cycle,
        health: Health,
        subscriptions: Subscriptions,
        added: AddedStructures,
        thresholds: FollowedThresholds,
    ) -> None:
        self.thresholds = thresholds
        self.inputs = cycle.inputs
        self.doubts = Doubts(cycle.inputs)
        self.phase = Phase(1 / cycle.inputs.settings.rate)
        self.cycle = cycle
        self.health = health
        self.subscriptions = subscriptions
        self.added = added
        self.report: Report | None = None
        self.painter: Painter | None = None

    def blind(self, reason: str) -> Report:
        """A report in which nothing is known."""
        sources = [
            SourceReport(s.name, SourceState.MISSING, reason, guard=s.guard)
            for s in self.inputs.sources
        ]
        now, frame = self.subscriptions.now(), self.inputs.settings.world_frame
        return Report(now, frame, sources, [], thresholds=self.inputs.thresholds)
