"""Delivers ordered messages, and says when the scene is to be looked at. Times are in ns."""

from collections.abc import Callable, Collection, Iterable, Iterator

from proximity_monitor.replay.ordering import Item, Role, Sender

Step = tuple[int, int] | None
"""A sample's time since the first, and its stamp; or None, just before the clock jumps back."""

_SILENCE_SHARE = 100
"""In a long silence, samples are this many to its length so far."""


def samples(
    items: Iterable[Item],
    deliver: Callable[[Item], None],
    period: int,
    span: tuple[float, float],
    passive: Collection[str] = (),
) -> Iterator[Step]:
    """Those within `span`, which counts from the bag's start. All before it is delivered too.

    No message is replaced before a sample has shown it. Where none comes for longer than
    `period`, samples go on, so that data can go stale. `passive` topics change nothing.
    """
    first = None
    for step in _all_samples(items, deliver, period, passive):
        if step is None:
            yield None
        elif step[0] > span[1]:
            return
        elif step[0] >= span[0]:
            first = step[0] if first is None else first
            yield step[0] - first, step[1]


def _all_samples(
    items: Iterable[Item], deliver: Callable[[Item], None], period: int, passive: Collection[str]
) -> Iterator[Step]:
    unseen: dict[str, int] = {}
    """The stamp of each stream that has sent something since the last sample."""
    senders: set[Sender] = set()
    """Of those, the timed ones. A coarse clock gives several of their messages one stamp."""
    lap, opened, now, shift = None, 0, 0, 0
    for item in items:
        if item.topic in passive:
            deliver(item)
            continue
        replaces = unseen.get(item.stream, item.stamp) < item.stamp or item.sender in senders
        if unseen and (item.lap != lap or replaces or item.stamp > opened + period // 2):
            yield now + shift, now
            unseen, senders = {}, set()
        if item.lap != lap:
            yield None
            lap, shift = item.lap, now + shift - item.stamp
        else:
            for stamp in _silence(now, item.stamp, period):
                yield stamp + shift, stamp
        now, opened = item.stamp, opened if unseen else item.stamp
        unseen[item.stream] = now
        if item.role is Role.TIMED:
            senders.add(item.sender)
        deliver(item)
    if unseen:
        yield now + shift, now


def _silence(start: int, end: int, period: int) -> Iterator[int]:
    now, step = start, period
    # Jitter in a stream at the monitor's own rate is no silence.
    while end - now > 1.25 * step:
        now += step
        yield now
        step = max(period, (now - start) // _SILENCE_SHARE)
