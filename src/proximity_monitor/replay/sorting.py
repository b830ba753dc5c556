"""Finds a bag that is too far out of order to be put right as it streams, and sorts it on disk.

A converter that writes one topic after another makes such a bag. Times are in nanoseconds.
"""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import pairwise

from proximity_monitor.errors import ProximityError
from proximity_monitor.monitor.stamps import CLOCK_TOLERANCE, SECOND
from proximity_monitor.replay.ordering import WINDOW, Item, Role, Sender, in_order
from proximity_monitor.replay.typestore import typestore

_NEAR = range(-WINDOW // SECOND, WINDOW // SECOND + 1)
_MOST_RETRACED = 200


class Disorder:
    """What `in_order` makes of all these items."""

    def __init__(self, items: Iterable[Item], leader: str) -> None:
        self.is_frozen = False
        """Whether the leader went on changing while its stamp stood still."""
        self._leader = leader
        self._led = self._descents = 0
        self._seconds: set[int] = set()
        """Those in which a timed message is stamped."""
        self._led_seconds: Counter[int] = Counter()
        trusted: set[int] = set()
        displaced: set[int] = set()
        last: dict[Sender, int] = {}
        start, is_late, laps = 0, False, 0
        with _scratch() as database:
            database.execute("CREATE TABLE led (lap, stamp)")
            for item in in_order(self._noting(items), leader):
                start, laps, own = start or item.stamp, item.lap, item.own_stamp
                if item.stream == leader and own > 0:
                    database.execute("INSERT INTO led VALUES (?, ?)", (item.lap, own))
                    trusted.update([own // SECOND] if item.stamp == own else [])
                before, last[item.sender] = last.get(item.sender), own
                moves = item.own_role in (Role.TIMED, Role.LATCHED) and own != before
                if item.own_role is Role.LATCHED and before is None and own < item.stamp:
                    is_late |= item.stamp > max(own, start) + CLOCK_TOLERANCE
                elif moves and abs(item.stamp - own) > CLOCK_TOLERANCE:
                    displaced.add(own // SECOND)
            self._span = self._believed(trusted)
            self.needs_sorting = (
                not self._is_loop(database)
                if laps
                else is_late or any(second in self._span for second in displaced)
            )

    def sorted(self, ordered: Iterable[Item]) -> Iterator[Item]:
        """What `in_order` gave, as if each had been recorded at its stamp.

        One whose stamp is wild, or only repeats the last, keeps the time that it was given.
        """
        last: dict[Sender, int] = {}
        with _scratch() as database:
            database.execute("CREATE TABLE items (time, topic, stream, role, stamp, type, data)")
            database.execute("CREATE INDEX by_time ON items (time)")
            for item in ordered:
                own, role = item.own_stamp, item.own_role
                before, last[item.sender] = last.get(item.sender), own
                opens = role is Role.LATCHED and before is None and own < item.stamp
                believed = opens or (own != before and own // SECOND in self._span)
                role = Role.TIMED if role is Role.FOREIGN else role
                row = own if believed else item.stamp, item.topic, item.stream, role.name, own
                database.execute(
                    "INSERT INTO items VALUES (?, ?, ?, ?, ?, ?, ?)",
                    (*row, item.message.__msgtype__, _packed(item)),
                )
            rows = database.execute("SELECT * FROM items ORDER BY time, rowid")
            for time, topic, stream, name, own, kind, data in rows:
                message = typestore().deserialize_cdr(data, kind)
                yield Item(topic, stream, Role[name], own, time, message, len(data))

    def _noting(self, items: Iterable[Item]) -> Iterator[Item]:
        stamp = 0
        firsts: dict[Sender, Item] = {}
        """The first message with each one's present stamp."""
        for item in items:
            if item.stamp > 0 and item.role is Role.TIMED:
                self._seconds.add(item.stamp // SECOND)
            if item.stamp > 0 and item.stream == self._leader:
                self._led += 1
                self._descents += item.stamp < stamp
                stamp = item.stamp
                self._led_seconds[stamp // SECOND] += 1
                first = firsts.setdefault(item.sender, item)
                if first.own_stamp != stamp:
                    firsts[item.sender] = item
                elif item.recorded - first.recorded > SECOND:
                    self.is_frozen |= _packed(item) != _packed(first)
            yield item

    def _believed(self, trusted: set[int]) -> range:
        """The seconds of the leader but for its strays, and of the streams that run on from it."""
        led = self._led_seconds
        seconds = [s for s in trusted if sum(led[s + step] for step in _NEAR) > 1] or [*led]
        first, last = min(seconds), max(seconds)
        for second in sorted(self._seconds):
            last = second if 0 < second - last <= _NEAR[-1] else last
        for second in sorted(self._seconds, reverse=True):
            first = second if 0 < first - second <= _NEAR[-1] else first
        return range(first, last + 1)

    def _is_loop(self, database: sqlite3.Connection) -> bool:
        """A loop goes over the same time again. Messages that are only late fill a gap."""
        database.execute("CREATE INDEX by_lap ON led (lap, stamp)")

        def earlier(after: int, until: int) -> int:
            query = "SELECT count(*) FROM led WHERE lap = 0 AND stamp > ? AND stamp <= ?"
            return int(database.execute(query, (after, until)).fetchone()[0])

        first, last = database.execute(
            "SELECT min(stamp), max(stamp) FROM led WHERE lap = 0"
        ).fetchone()
        later = (
            "SELECT stamp FROM led WHERE lap > 0 AND stamp BETWEEN ? AND ? ORDER BY rowid LIMIT ?"
        )
        again = [stamp for (stamp,) in database.execute(later, (first, last, _MOST_RETRACED))]
        if 2 * sum(earlier(stamp - 1, stamp) > 0 for stamp in again) > len(again):
            return True
        if 4 * self._descents > self._led:
            return False
        if len(again) < 2:
            return not database.execute(later, (last + 1, last + WINDOW, 1)).fetchone()
        return 2 * sum(earlier(*step) > 0 for step in pairwise(again)) >= len(again)


def _packed(item: Item) -> bytes:
    return bytes(typestore().serialize_cdr(item.message, item.message.__msgtype__))


@contextmanager
def _scratch() -> Iterator[sqlite3.Connection]:
    """With no name, SQLite keeps a database in a temporary file once it outgrows its cache."""
    try:
        with closing(sqlite3.connect("")) as database:
            yield database
    except sqlite3.Error as error:
        raise ProximityError(f"cannot sort it in the temporary folder: {error}") from None
