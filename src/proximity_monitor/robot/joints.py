"""One arm's joint samples, merged by name from any number of topics."""

import math
from collections import Counter, deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import NamedTuple

import numpy as np

from proximity_monitor.errors import ProximityError
from proximity_monitor.results import Floats
from proximity_monitor.robot.stamps import TIME_JUMP, check_stamp

_MOST_LAYOUTS = 32


@dataclass(frozen=True, slots=True, eq=False)
class JointSample:
    """Every joint at its last reported value. An arm with no joints has infinite stamps."""

    stamp: float
    """When the most recent joint was measured."""
    oldest: float
    """When the stalest joint was measured. The sample's age counts from here."""
    positions: dict[str, float]
    velocities: Floats
    """In the order of the history's `names`."""


class _Reading(NamedTuple):
    stamp: float
    position: float
    velocity: float


class _Layout(NamedTuple):
    """Where our joints are in the messages that have one list of names."""

    rows: list[int]
    tracks: list[deque[_Reading]]
    repeated: list[str]

    @classmethod
    def of(cls, names: Sequence[str], tracks: Mapping[str, deque[_Reading]]) -> "_Layout":
        rows = [row for row, name in enumerate(names) if name in tracks]
        repeated = [name for name, n in Counter(names[row] for row in rows).items() if n > 1]
        return cls(rows, [tracks[names[row]] for row in rows], repeated)


class JointHistory:
    """The last `capacity` readings of each named joint. It never reads a clock."""

    def __init__(self, names: Sequence[str], capacity: int = 10_000) -> None:
        self.names = tuple(names)
        self.restarts = 0
        """How often the history was emptied. Motion must not be traced across a restart."""
        self.changed_from = math.inf
        """The motion after this time is not what it was when `take_motion` last gave it."""
        self._tracks: dict[str, deque[_Reading]] = {name: deque(maxlen=capacity) for name in names}
        self._layouts: dict[tuple[str, ...], _Layout] = {}

    @property
    def missing(self) -> list[str]:
        """The joints that have no value yet."""
        return [name for name, track in self._tracks.items() if not track]

    def add(
        self,
        stamp: float,
        names: Sequence[str],
        positions: Sequence[float],
        velocities: Sequence[float] = (),
    ) -> bool:
        """Keep one message's joints, all or none, and say whether it held any of ours.

        Velocities are taken from the positions where they are absent, NaN or all zero, which
        is how drivers that measure none fill them in.
        """
        if (key := tuple(names)) not in self._layouts:
            if len(self._layouts) >= _MOST_LAYOUTS:
                self._layouts.clear()
            self._layouts[key] = _Layout.of(key, self._tracks)
        rows, tracks, repeated = self._layouts[key]
        if not rows:
            return False
        check_stamp(stamp)
        _check_lengths(len(key), positions, velocities)
        if repeated:
            raise ProximityError(f"joint {repeated[0]!r} is named twice in one message")
        values = [float(positions[row]) for row in rows]
        if not all(map(math.isfinite, values)):
            row = next(row for row in rows if not math.isfinite(positions[row]))
            raise ProximityError(
                f"the position of joint {key[row]!r} is not finite (NaN or infinity): "
                f"{positions[row]}"
            )
        if max([track[-1].stamp for track in tracks if track], default=0.0) - TIME_JUMP > stamp:
            self.clear()
        speeds = [float(velocities[row]) for row in rows] if len(velocities) else []
        measured = speeds if any(speeds) else repeat(math.nan)
        self.changed_from = min(
            self.changed_from, *map(_insert, tracks, repeat(stamp), values, measured)
        )
        return True

    def clear(self) -> None:
        """Forget everything, as when the clock has jumped back."""
        for track in self._tracks.values():
            track.clear()
        self.restarts += 1

    def latest(self) -> JointSample:
        """The newest value of every joint. Raises, naming them, while any are `missing`."""
        if missing := self.missing:
            raise ProximityError(f"no value yet for joint {', '.join(map(repr, missing))}")
        return self._merge([track[-1] for track in self._tracks.values()])

    def take_motion(
        self, earliest: float, exact: Callable[[float], float] = float
    ) -> list[tuple[float, Floats]]:
        """Stamps and values, from `changed_from` or else `earliest` on, and at least the newest.

        A joint moves steadily between its own readings, and holds still after its last.
        `exact` gives a stamp on any finer scale, since float seconds blur a date by 0.2 µs.
        """
        start, self.changed_from = max(self.changed_from, earliest), math.inf
        tails = [_tail(track, start) for track in self._tracks.values()]
        times = {stamps for stamps, _ in tails}
        newest = max(stamps[-1] for stamps in times)
        merged = tuple(sorted({newest, *(t for stamps in times for t in stamps if t >= start)}))
        columns = [
            positions[-len(merged) :]
            if stamps[-len(merged) :] == merged
            else _between(stamps, positions, merged, exact)
            for stamps, positions in tails
        ]
        return list(zip(merged, np.array(columns).T, strict=True))

    def _merge(self, readings: Sequence[_Reading]) -> JointSample:
        stamps = [reading.stamp for reading in readings]
        return JointSample(
            stamp=max(stamps, default=math.inf),
            oldest=min(stamps, default=math.inf),
            positions={n: r.position for n, r in zip(self.names, readings, strict=True)},
            velocities=np.array([reading.velocity for reading in readings]),
        )


def _tail(track: deque[_Reading], start: float) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """The stamps and the positions after `start`, and of one reading more."""
    readings = []
    for reading in reversed(track):
        readings.append(reading)
        if reading.stamp <= start:
            break
    stamps, positions, _ = zip(*readings[::-1], strict=True)
    return stamps, positions


def _between(
    stamps: Sequence[float],
    positions: Sequence[float],
    wanted: Sequence[float],
    exact: Callable[[float], float],
) -> list[float]:
    origin = exact(stamps[-1])
    at, known = ([exact(stamp) - origin for stamp in each] for each in (wanted, stamps))
    values: list[float] = np.interp(at, known, positions).tolist()
    return values


def _check_lengths(count: int, positions: Sequence[float], velocities: Sequence[float]) -> None:
    if len(positions) != count:
        raise ProximityError(f"there are {count} joint names but {len(positions)} positions")
    if len(velocities) not in (0, count):
        raise ProximityError(f"there are {count} joint names but {len(velocities)} velocities")


def _insert(track: deque[_Reading], stamp: float, position: float, velocity: float) -> float:
    """Put a reading in order of time, in place of any with its stamp. Returns the stamp before."""
    later = []
    while track and track[-1].stamp >= stamp:
        later.append(track.pop())
    if not math.isfinite(velocity):
        velocity = (position - track[-1].position) / (stamp - track[-1].stamp) if track else 0.0
    before = track[-1].stamp if track else stamp
    track.append(_Reading(stamp, position, velocity))
    if later:
        track.extend(reading for reading in reversed(later) if reading.stamp != stamp)
    return before
