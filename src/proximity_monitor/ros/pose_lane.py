"""Answers each pose as it arrives, on a thread that the node's cycle does not hold up."""

import math
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from threading import Lock
from typing import Any, NamedTuple

from rclpy.node import Node
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import JointState
from std_msgs.msg import Header

from proximity_monitor.monitor.force_samples import Sampler
from proximity_monitor.monitor.inputs import Inputs
from proximity_monitor.monitor.joint_run import Kind, needed
from proximity_monitor.monitor.outlook import Outlook
from proximity_monitor.monitor.poses import JointMessage, add_joints
from proximity_monitor.monitor.reactions import ForceSample
from proximity_monitor.monitor.stamps import SECOND, nanoseconds
from proximity_monitor.monitor.stance import Stance
from proximity_monitor.ros.express import Express, Tap, bare_clock, share_interpreter
from proximity_monitor.ros.force_sender import ForceSender
from proximity_monitor.ros.priority import Rank
from proximity_monitor.ros.subscriptions import KINDS, Subscriptions
from proximity_monitor.wire.incoming import Channel, Route, routes
from proximity_monitor.wire.joint_bytes import JointReader, joints_of
from proximity_monitor.wire.parts import fill_time
from proximity_monitor.wire.wrench_template import WrenchTemplate

_POSES = (Channel.TF, Channel.JOINTS)

_MOST_BEHIND = 0.012
"""Seconds of work. Of more poses than that waiting on one topic, only the newest is answered."""
_BRIEF = 0.0007
"""Seconds of work. While an answer takes longer, the cycle may run beside it."""
_MOST_HANDED_OVER = 20_000
_JUST_NOW = SECOND // 500
"""A cycle that began this soon after an answer has nothing newer to say."""
_LONGEST_WAIT, _SPARING_WAIT = SECOND // 25, SECOND // 16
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
        self._clock, self._alive = bare_clock(node), alive
        self._sign, self._alive_until, self._next_beat = Header(), 0.0, 0.0
        self._has_news, self._room_used = True, 0.0
        self._wrenches, self._stance = wrenches, Stance(inputs)
        self._joint_messages: deque[tuple[Kind | None, str, JointMessage]] = deque(
            maxlen=_MOST_HANDED_OVER
        )
        self._transforms: deque[Any] = deque(maxlen=_MOST_HANDED_OVER)
        (self._tf,) = (route for route in routes(inputs) if route.channel is Channel.TF)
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
        self._senders = [ForceSender(node, inputs.settings, name) for name in outputs]
        self._samplers = [Sampler(name, inputs) for name in outputs]
        self._heard: list[ForceSender] = []
        rank = Rank.FIELD if outputs else None
        self._express = Express(node, self._taps(), on_failure, self._beat, rank)
        self.priority = self._express.priority

    def _taps(self) -> list[Tap]:
        """One for each topic, also if it has several robots' joints."""
        taps = {}
        for route in routes(self._stance.poses):
            if route.channel is Channel.JOINTS:
                deliver = partial(self._take_joints, route.topic, JointReader())
            elif route.channel in (Channel.TF, Channel.TF_STATIC):
                deliver = partial(self._take_transforms, route)
            else:
                continue
            (message_type, profile), raw = KINDS[route.channel], route.channel is Channel.JOINTS
            taps[route.topic, route.channel] = Tap(message_type, route.topic, profile, deliver, raw)
        return list(taps.values())

    def is_supplied(self, sparingly: bool) -> bool:
        """Whether poses keep being answered, from a cycle that nothing has outdated.

        `sparingly`, new anatomy may wait for a while too.
        """
        outdated = self._has_news and not sparingly
        if self._forecast is None or outdated or self._room_used > _ROOM_TO_USE:
            return False
        outlook, now = self._forecast.outlook, self.now()
        sent = self._answered_at, *(self._sampled_at.get(s.robot, 0) for s in self._heard)
        young = 0 <= now - outlook.report.stamp < (_SPARING_WAIT if sparingly else _LONGEST_WAIT)
        return young and outlook.is_settled and all(_is_recent(each, now) for each in sent)

    def drain(self) -> None:
        """Also deliver the poses that the other thread has read."""
        super().drain()
        self._has_news = False
        self._drained = self._newest.copy()
        transforms, joints = _emptied(self._transforms), _emptied(self._joint_messages)
        now, inputs = self.now(), self._inputs
        for message in transforms:
            super()._deliver(self._tf, message)
        wanted = needed([kind for kind, _, _ in joints])
        for (kind, topic, message), is_needed in zip(joints, wanted, strict=True):
            try:
                if is_needed:
                    add_joints(inputs, topic, now, message)
                elif kind is not None:
                    for robot in kind.robots:
                        inputs.robots[robot.name].count_update(message[0])
            except Exception:
                self._on_failure(topic)

    def destroy(self) -> None:
        """Stop the thread, and leave the topics."""
        self._express.close()
        for sender in self._senders:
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
            for sampler, sender in zip(self._samplers, self._senders, strict=True):
                robot, fault = sampler.robot, outlook.faults[sampler.robot]
                if fault or not _is_recent(self._sampled_at.get(robot, 0), now):
                    stamp = self._pose_stamp(robot, now)
                    sender.send(sampler.sample(now, stamp, fault, outlook.pushes))

    def withdraw(self, message: Any, reason: str) -> None:
        """Answer no more poses, and send `message`, which says that nothing is known."""
        with self._sending:
            self._forecast, self._answered_at, now = None, 0, self.now()
            self._wrenches.publish(message)
            for sender in self._senders:
                sender.send(ForceSample(now, now, reason))

    def _beat(self) -> None:
        """Not from the cycle itself: in deep contact one may outlast `safety.timeout`, and a
        robot that was stopped for that could not be withdrawn."""
        if self._forecast is not None and self._next_beat < time.monotonic() < self._alive_until:
            self._next_beat = time.monotonic() + _BEAT
            fill_time(self._sign.stamp, self._clock())
            self._alive.publish(self._sign)

    def _deliver(self, route: Route, message: Any) -> None:
        self._has_news = True
        super()._deliver(route, message)

    def _pose_stamp(self, robot: str, now: int) -> int:
        inputs = self._inputs
        stamp = self._drained.get(robot, 0)
        ages = (inputs.robots.get(robot) or inputs.tools[robot]).report.age > 0
        return stamp if stamp and (ages or 0 <= now - stamp < _HELD) else now

    def _take_joints(self, topic: str, reader: JointReader, messages: list[bytes]) -> None:
        unanswered = self._too_late(messages)
        for number, data in enumerate(messages):
            message = reader.read(data) or joints_of(deserialize_message(data, JointState))
            self._catch_up()
            now = self._clock()
            kind, robots = self._stance.take_joints(topic, message, now)
            self._joint_messages.append((kind, topic, message))
            self._note(now, dict.fromkeys(robots, message[0]), number >= unanswered)

    def _take_transforms(self, route: Route, messages: list[Any]) -> None:
        unanswered = self._too_late(messages)
        for number, message in enumerate(messages):
            self._catch_up()
            now = self._clock()
            self._stance.take_transforms(route.deliver, message, now)
            if route.channel is Channel.TF:
                self._transforms.append(message)
                stamps = {t.child_frame_id: nanoseconds(t.header.stamp) for t in message.transforms}
                self._note(now, self._stance.poses.moved_by_frames(stamps), number >= unanswered)

    def _too_late(self, messages: list[Any]) -> int:
        """How many of the first are to get no answer."""
        return len(messages) - 1 if len(messages) * self._cost > _MOST_BEHIND else 0

    def _note(self, now: int, moved: dict[str, int], answer: bool) -> None:
        """`moved` has the robots and free tools that a message placed, each with its stamp."""
        self._newest.update(moved)
        if moved and answer:
            started = time.thread_time()
            with self._sending:
                self._answer(now, moved)
            self._cost += (time.thread_time() - started - self._cost) / 8

    def _catch_up(self) -> None:
        """Take over what the last cycle knew of descriptions, tools and subscribers."""
        if (forecast := self._forecast) is not None and forecast.outlook is not self._adopted:
            self._adopted = forecast.outlook
            self._stance.adopt(forecast.outlook.rigs)
            self._heard = [sender for sender in self._senders if sender.is_heard]

    def _answer(self, now: int, moved: dict[str, int]) -> None:
        if self._forecast is None:
            return
        (outlook, template), stance = self._forecast, self._stance
        self._catch_up()
        if template is None and not self._heard:
            return
        stance.advance(now)
        if not (briefly := self._cost < _BRIEF):
            share_interpreter()
        if (step := outlook.step(stance, now, briefly)) is None:
            self._room_used = math.inf
            return
        pushes = step.pushes.values()
        for sender in self._heard:
            if (robot := sender.robot) in moved:
                fault = outlook.faults[robot]
                sender.send(stance.sample(sender.output, now, moved[robot], fault, pushes))
                self._sampled_at[robot] = now
        if template is not None:
            answer = outlook.answer(stance, step, max(moved.values()))
            self._wrenches.handle.publish_raw(template.fill(answer))
        self._answered_at, self._room_used = now, step.room_used


def _emptied(queue: deque[Any]) -> list[Any]:
    """What it holds now, while another thread goes on adding to it."""
    return [queue.popleft() for _ in range(len(queue))]


def _is_recent(answered: int, cycle: int) -> bool:
    # Far ahead means that the clock has jumped back.
    return -_JUST_NOW < answered - cycle < SECOND
