"""Answers each pose as it arrives, on a thread that the node's cycle does not hold up."""

import time
from collections import deque
from collections.abc import Callable
from functools import partial
from threading import Lock
from typing import Any, NamedTuple

from rclpy.node import Node
from std_msgs.msg import Header

from proximity_monitor import msg
from proximity_monitor.monitor.force_samples import Sampler
from proximity_monitor.monitor.inputs import Inputs
from proximity_monitor.monitor.outlook import Outlook
from proximity_monitor.monitor.poses import Poses
from proximity_monitor.monitor.reactions import ForceSample
from proximity_monitor.monitor.stamps import SECOND, nanoseconds
from proximity_monitor.ros.express import Express, Tap
from proximity_monitor.ros.force_outputs import SAMPLES
from proximity_monitor.ros.subscriptions import KINDS, Subscriptions
from proximity_monitor.wire.haptic_topics import sample_topic
from proximity_monitor.wire.incoming import Channel, Route, routes
from proximity_monitor.wire.wrench_template import WrenchTemplate

_POSES = (Channel.TF, Channel.JOINTS)

_MOST_BEHIND = 0.012
"""Seconds of work. Of more poses than that waiting on one topic, only the newest is answered."""
_MOST_HANDED_OVER = 20_000
_JUST_NOW = SECOND // 500
"""A cycle that began this soon after an answer has nothing newer to say."""
_LONGEST_WAIT = SECOND // 25
_ROOM_TO_USE = 0.25
"""While poses stream, a cycle is left out unless the last is this old or this much used up."""
_BEAT, _STALLED = 0.015, 1.0
"""Seconds: between two signs of life, and with no cycle before they stop."""
_HELD = SECOND // 10
"""A pose that never ages is taken to be of the present once it has stood for this long."""


class Forecast(NamedTuple):
    """One cycle's result. It has no `template` while nobody hears the wrenches."""

    outlook: Outlook
    template: WrenchTemplate | None


class PoseLane(Subscriptions):
    """Reads joints and /tf on its own thread, and hands them to `inputs` when drained.

    It sends the wrenches and the force samples, so that no cycle's older pose follows a newer one.
    `wrenches` and `alive` are the node's publishers.
    """

    def __init__(
        self,
        node: Node,
        inputs: Inputs,
        on_failure: Callable[[str], None],
        wrenches: Any,
        alive: Any,
    ) -> None:
        super().__init__(node, inputs, on_failure, but=_POSES)
        self._clock, self._alive = node.get_clock(), alive
        self._alive_until = self._next_beat = 0.0
        self._has_news, self._room_used = True, 0.0
        self._wrenches, self._poses = wrenches, Poses(inputs)
        self._handed_over: deque[tuple[Route, Any]] = deque(maxlen=_MOST_HANDED_OVER)
        self._sending = Lock()
        self._forecast: Forecast | None = None
        self._adopted: Outlook | None = None
        self._answered_at = 0
        self._cost = 0.0
        """Of one answer lately, in seconds of this thread's own time."""
        self._newest: dict[str, int] = {}
        """The stamp of each robot's newest pose."""
        self._drained: dict[str, int] = {}
        self._sampled_at: dict[str, int] = {}
        outputs = inputs.settings.force_outputs
        self._senders = {name: _Sender(node, inputs, name) for name in outputs}
        self._at_poses = [Sampler(name, self._poses) for name in outputs]
        self._heard: list[Sampler] = []
        self._at_cycles = [Sampler(name, inputs) for name in outputs]

        taps = []
        slow = [route for route in routes(inputs) if route.channel in _POSES]
        for route in routes(self._poses):
            if route.channel in _POSES:
                deliver = partial(self._take, route, slow.pop(0))
            elif route.channel is Channel.TF_STATIC:
                deliver = partial(self._take_static, route)
            else:
                continue
            message_type, profile = KINDS[route.channel]
            taps.append(Tap(message_type, route.topic, profile, deliver))
        self._express = Express(node, taps, on_failure, self._beat)

    def is_supplied(self) -> bool:
        """Whether poses keep being answered, from a cycle that nothing has outdated."""
        if self._forecast is None or self._has_news or self._room_used > _ROOM_TO_USE:
            return False
        outlook, now = self._forecast.outlook, self.now()
        sent = self._answered_at, *(self._sampled_at.get(s.robot, 0) for s in self._heard)
        young = 0 <= now - outlook.report.stamp < _LONGEST_WAIT
        return young and outlook.is_settled and all(_is_recent(each, now) for each in sent)

    def drain(self) -> None:
        """Also deliver the poses that the other thread has read."""
        super().drain()
        self._has_news = False
        self._drained, count = self._newest.copy(), len(self._handed_over)
        now = self.now()
        for _ in range(count):
            route, message = self._handed_over.popleft()
            try:
                route.deliver(message, now)
            except Exception:
                self._on_failure(route.topic)

    def destroy(self) -> None:
        """Stop the thread, and leave the topics."""
        self._express.close()
        for sender in self._senders.values():
            self._node.destroy_publisher(sender.publisher)
        super().destroy()

    def offer(self, forecast: Forecast) -> None:
        """Answer poses from this on, and send it as it is where no pose has spoken since."""
        outlook, template = forecast
        now = outlook.report.stamp
        with self._sending:
            self._forecast = forecast
            self._alive_until = time.monotonic() + max(_STALLED, 3 / self._inputs.settings.rate)
            if template is not None and not _is_recent(self._answered_at, now):
                self._wrenches.publish(template.fill(outlook.as_searched))
            for sampler in self._at_cycles:
                robot, sender = sampler.robot, self._senders[sampler.output]
                fault = outlook.faults[robot]
                if fault or not _is_recent(self._sampled_at.get(robot, 0), now):
                    stamp = self._pose_stamp(robot, now)
                    sender.send(sampler.sample(now, stamp, fault, outlook.pushes))

    def withdraw(self, message: Any, reason: str) -> None:
        """Answer no more poses, and send `message`, which says that nothing is known."""
        with self._sending:
            self._forecast, self._answered_at, now = None, 0, self.now()
            self._wrenches.publish(message)
            for sender in self._senders.values():
                sender.send(ForceSample(now, now, reason))

    def _beat(self) -> None:
        """Not from the cycle itself: in deep contact one may outlast `safety.timeout`, and a
        robot that was stopped for that could not be withdrawn."""
        if self._forecast is not None and self._next_beat < time.monotonic() < self._alive_until:
            self._next_beat = time.monotonic() + _BEAT
            self._alive.publish(Header(stamp=self._clock.now().to_msg()))

    def _deliver(self, route: Route, message: Any) -> None:
        self._has_news = True
        super()._deliver(route, message)

    def _pose_stamp(self, robot: str, now: int) -> int:
        inputs = self._inputs
        stamp = self._drained.get(robot, 0)
        ages = (inputs.robots.get(robot) or inputs.tools[robot]).report.age > 0
        return stamp if stamp and (ages or 0 <= now - stamp < _HELD) else now

    def _take_static(self, route: Route, messages: list[Any]) -> None:
        for message in messages:
            route.deliver(message, self._clock.now().nanoseconds)

    def _take(self, route: Route, slow: Route, messages: list[Any]) -> None:
        unanswered = len(messages) - 1 if len(messages) * self._cost > _MOST_BEHIND else 0
        for number, message in enumerate(messages):
            self._handed_over.append((slow, message))
            self._catch_up()
            now = self._clock.now().nanoseconds
            route.deliver(message, now)
            moved = self._moved_by(route, message)
            self._newest.update(moved)
            if moved and number >= unanswered:
                started = time.thread_time()
                with self._sending:
                    self._answer(now, moved)
                self._cost += (time.thread_time() - started - self._cost) / 8

    def _catch_up(self) -> None:
        """Take over what the last cycle knew of descriptions, tools and subscribers."""
        if (forecast := self._forecast) is not None and forecast.outlook is not self._adopted:
            self._adopted = forecast.outlook
            self._poses.adopt(forecast.outlook.rigs)
            self._heard = [s for s in self._at_poses if self._senders[s.output].is_heard]

    def _moved_by(self, route: Route, message: Any) -> dict[str, int]:
        """The robots and free tools that a message places, each with its stamp."""
        if route.channel is Channel.JOINTS:
            return self._poses.moved_by_joints(
                route.topic, message.name, nanoseconds(message.header.stamp)
            )
        return self._poses.moved_by_frames(
            {each.child_frame_id: nanoseconds(each.header.stamp) for each in message.transforms}
        )

    def _answer(self, now: int, moved: dict[str, int]) -> None:
        if self._forecast is None:
            return
        outlook, template = self._forecast
        self._catch_up()
        if template is None and not self._heard:
            return
        self._poses.advance(now)
        if (step := outlook.step(self._poses, now)) is None:
            return
        pushes = step.pushes.values()
        for sampler in self._heard:
            if (robot := sampler.robot) in moved:
                sample = sampler.sample(now, moved[robot], outlook.faults[robot], pushes)
                self._senders[sampler.output].send(sample)
                self._sampled_at[robot] = now
        if template is not None:
            self._wrenches.publish(template.fill(outlook.answer(step, max(moved.values()))))
        self._answered_at, self._room_used = now, step.room_used


def _is_recent(answered: int, cycle: int) -> bool:
    # Far ahead means that the clock has jumped back.
    return -_JUST_NOW < answered - cycle < SECOND


class _Sender:
    def __init__(self, node: Node, inputs: Inputs, output: str) -> None:
        settings = inputs.settings
        self.publisher = node.create_publisher(msg.ForceSample, sample_topic(output), SAMPLES)
        self._message = msg.ForceSample()
        frame = settings.force_outputs[output].axes_frame or settings.world_frame
        self._message.header.frame_id = frame

    @property
    def is_heard(self) -> bool:
        return bool(self.publisher.get_subscription_count())

    def send(self, sample: ForceSample) -> None:
        message = self._message
        stamp, posed = message.header.stamp, message.pose_stamp
        stamp.sec, stamp.nanosec = divmod(sample.stamp, SECOND)
        posed.sec, posed.nanosec = divmod(sample.pose_stamp, SECOND)
        message.valid, message.reason = not sample.fault, sample.fault
        message.force_x, message.force_y, message.force_z = sample.wrench.force
        message.torque_x, message.torque_y, message.torque_z = sample.wrench.torque
        message.stiffness, message.damping = sample.stiffness, sample.damping
        self.publisher.publish(message)
