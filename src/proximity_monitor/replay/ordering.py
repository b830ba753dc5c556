"""Puts messages in the order of their header stamps, and tells the time by them.

One stream leads: its stamps say what the time was at each record time, so record times may be on
any clock. Where the leader's stamps jump back, a new lap starts. All times are in nanoseconds.
"""

import heapq
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import count
from typing import Any

from proximity_monitor.monitor.stamps import CLOCK_TOLERANCE, SECOND
from proximity_monitor.robot.stamps import TIME_JUMP

WINDOW = 3 * SECOND
"""How far out of order a message may have been recorded, and still be put in its place."""
MOST_BYTES = 64 * 2**20
"""Of the messages that wait, which may narrow the window."""

_JUMP = round(TIME_JUMP * SECOND)
_OVERHEAD = 1000
"""Bytes that a small message takes as Python objects."""

Sender = tuple[str, tuple[str, ...]]


class Role(Enum):
    TIMED = auto()
    """A stream whose stamps show that time has passed."""
    LATCHED = auto()
    """The first may be of any age. Those that replace it are timed."""
    FOREIGN = auto()
    """Timed, unless it is stamped ahead of the leader, as a localiser's frame is."""
    ASIDE = auto()
    """It has its place in time, but must not lengthen the replay."""


@dataclass(slots=True)
class Item:
    """A message. `stamp` is 0 where it has none, until `in_order` has given it a time."""

    topic: str
    stream: str
    """The topic, or for a transform its child frame."""
    role: Role
    stamp: int
    recorded: int
    message: Any
    size: int
    lap: int = 0
    own_stamp: int = field(init=False)
    own_role: Role = field(init=False)
    """These two are as they were before `in_order`."""

    def __post_init__(self) -> None:
        self.own_stamp, self.own_role = self.stamp, self.role

    @property
    def sender(self) -> Sender:
        """Several publishers may share a joint topic, each with joints of its own."""
        return self.stream, tuple(getattr(self.message, "name", ()))

    @property
    def weight(self) -> int:
        return self.size + _OVERHEAD


def in_order(items: Iterable[Item], leader: str | None) -> Iterator[Item]:
    """By lap and stamp, neither of which ever falls. With no `leader`, record times serve."""
    queue = _Queue()
    clock = _Clock(leader, queue.add)
    for item in items:
        clock.take(item)
        yield from queue.release(clock.settled)
    clock.flush()
    yield from queue.release((clock.lap + 1, 0))


class _Clock:
    """Gives each item its lap, and a time in place of a stamp that cannot be believed."""

    def __init__(self, leader: str | None, put: Callable[[Item], None]) -> None:
        self.lap = self._front = 0
        self._leader, self._put = leader, put
        self._now = 0
        """`_front`, or later while the leader is silent."""
        self._recorded = 0
        """When the leader's message with the stamp `_front` was recorded."""
        self._first = self._previous = 0
        """The leader's first stamp in this lap, and the one before `_front`."""
        self._last_lap = 0, 0
        """The `_front` and `_recorded` at which that ended."""
        self._streams: dict[str, tuple[int, int]] = {}
        """The lap and stamp of each one's last message."""
        self._held: list[Item] = []
        """What came since the leader's last believed stamp, and so may be of the next lap."""
        self._weight = 0
        self._suspect: Item | None = None

    @property
    def settled(self) -> tuple[int, int]:
        """The lap and time up to which no more is expected."""
        ended, recorded = self._last_lap
        if self.lap and self._recorded - recorded <= WINDOW:
            return self.lap - 1, ended - WINDOW
        return self.lap, self._now - WINDOW

    def take(self, item: Item) -> None:
        if self._leader is None:
            self._now = item.stamp = max(item.recorded, self._now, 1)
            self._put(item)
            return
        self._held.append(item)
        self._weight += item.weight
        if item.stream == self._leader and item.stamp > 0:
            self._lead(item)
        elif self._weight > MOST_BYTES or (
            self._front and item.recorded - self._held[0].recorded > WINDOW
        ):
            self.flush()

    def flush(self) -> None:
        for item in self._held:
            self._place(item)
            self._put(item)
            if self._front:
                self._now = self._expected(item)
        self._held, self._weight, self._suspect = [], 0, None

    def _lead(self, item: Item) -> None:
        """One odd stamp is a bad message. Two in a row are a jump of the clock."""
        suspect, stamp = self._suspect, item.stamp
        if not self._front:
            self._first = self._front = stamp
        elif suspect and self._confirms(suspect.stamp, stamp):
            if suspect.stamp < self._front:
                self._last_lap, self._first = (self._front, self._recorded), suspect.stamp
                self.lap += 1
            self._front = suspect.stamp
        elif self._is_back(stamp) or stamp > self._expected(item) + WINDOW:
            self._suspect = item
            return
        self._previous, self._front, self._recorded = self._front, stamp, item.recorded
        self.flush()

    def _confirms(self, suspect: int, stamp: int) -> bool:
        if suspect < self._front:
            return suspect <= stamp <= self._front and (
                suspect == self._first or self._is_back(stamp)
            )
        return stamp >= suspect

    def _is_back(self, stamp: int) -> bool:
        # A loop that is shorter than a jump shows by repeating its first stamp.
        if stamp == self._first:
            return stamp < self._front - CLOCK_TOLERANCE
        return stamp < min(self._front, self._previous) - _JUMP

    def _expected(self, item: Item) -> int:
        return self._front + item.recorded - self._recorded

    def _place(self, item: Item) -> None:
        known, stamp, expected = self._streams.get(item.stream), item.stamp, self._expected(item)
        item.lap = self.lap
        if known and self._trails(item, *known):
            item.lap -= 1
        elif not self._front:
            item.stamp, item.role = 0, Role.ASIDE  # Too much came before the leader's first.
        else:
            earliest = min(expected, self._front) - WINDOW
            believed = stamp > 0 and earliest <= stamp <= max(expected, self._front) + WINDOW
            if item.role is Role.LATCHED and not known:
                item.role, item.stamp = Role.ASIDE, stamp if believed else 0
            elif not believed:
                item.stamp = max(expected, self._first)
            elif item.role is Role.FOREIGN and stamp > expected + CLOCK_TOLERANCE:
                item.role = Role.ASIDE
        self._streams[item.stream] = item.lap, stamp

    def _trails(self, item: Item, lap: int, last: int) -> bool:
        """Whether it is of the lap that has just ended."""
        ended, recorded = self._last_lap
        return (
            lap == self.lap - 1
            and item.recorded - recorded <= WINDOW
            and 0 < last <= item.stamp <= ended + WINDOW
            and abs(item.stamp - ended) < abs(item.stamp - self._first)
        )


class _Queue:
    def __init__(self) -> None:
        self._heap: list[tuple[int, int, int, Item]] = []
        self._numbers = count()
        self._weight = 0
        self._ends: dict[int, int] = {}
        """By lap: its latest time."""
        self._early: list[Item] = []
        """What is from before a lap's first timed message, and takes that one's time."""
        self._now = -1, 0

    def add(self, item: Item) -> None:
        if item.role is not Role.ASIDE:
            self._ends[item.lap] = max(self._ends.get(item.lap, 0), item.stamp)
        heapq.heappush(self._heap, (item.lap, item.stamp, next(self._numbers), item))
        self._weight += item.weight

    def release(self, until: tuple[int, int]) -> Iterator[Item]:
        heap = self._heap
        while heap and (heap[0][:2] <= until or self._weight > MOST_BYTES):
            item = heapq.heappop(heap)[-1]
            self._weight -= item.weight
            if item.role is Role.ASIDE:
                if item.lap > self._now[0]:
                    self._early.append(item)
                    continue
                item.stamp = min(item.stamp, self._ends.get(item.lap, 0))
            self._now = max(self._now, (item.lap, item.stamp))
            for each in (*self._early, item):
                each.lap, each.stamp = self._now
                yield each
            self._early = []
