"""A monitor that has run for a day, beside one that has just started.

The day is unbroken, but thinned: joints come four times a second, and anatomy and a cycle once in
30 s, with timeouts to match. The arm stays in the first fifth of the case, where cycles are cheap.
So it shows all that grows with time, but only a fraction of what grows with each message.
"""

import gc
import sys
from collections.abc import Iterator

from proximity_monitor.bench.case import JOINT_RATE, Case, there_and_back
from proximity_monitor.bench.feed import Feed, Tick, live_ticks
from proximity_monitor.bench.processes import resident_bytes
from proximity_monitor.bench.timing import Details, Row, difference_between, median, race
from proximity_monitor.config.reader import parse_settings
from proximity_monitor.monitor.proximity import ProximityCycle, load_kernels

_DAY = 86_400
_JOINT_INTERVAL, _CYCLE_INTERVAL = 0.25, 30
_CYCLES_PER_TRIP = 40
_PROBE_CYCLES = 300


def history(scale: float, case: Case) -> Iterator[Row]:
    trips = max(1, round(_DAY * scale / (2 * _CYCLE_INTERVAL * _CYCLES_PER_TRIP)))
    probe, trip = _probe(case, scale), _trip(case)
    load_kernels(parse_settings(case.parameters()))  # As the node does, before any cycle.
    old = Feed(case, ProximityCycle, timeout=2 * _CYCLE_INTERVAL)
    for tick in probe:
        old.tick(tick)
    marks = [_footprint()]
    for _ in range(2):
        for joints, anatomy in trip * trips:
            old.wait(_JOINT_INTERVAL)
            old.send_joints(joints)
            if anatomy:
                old.send_anatomy(anatomy)
                old.run()
        marks.append(_footprint())
    (first, blocks), (halfway, blocks_halfway), (last, blocks_last) = marks
    new = Feed(case, ProximityCycle, timeout=2 * _CYCLE_INTERVAL)
    aged, fresh = race(probe, old.tick, new.tick, alternate=True)
    hours = 2 * trips * len(trip) * _JOINT_INTERVAL / 3600
    title = f"history {case.name}, after {hours:.3g} thinned hours"
    details: Details = {
        "joint messages": 2 * trips * len(trip),
        "cycles, and shapes of each structure": 2 * trips * _CYCLES_PER_TRIP,
    }
    ours, theirs = median(aged.seconds), median(fresh.seconds)
    difference = difference_between(aged, fresh)
    yield Row(f"{title}, a cycle", ours, "a new monitor", theirs, None, difference, 1e-5, details)
    details = {
        "halfway (MB)": halfway / 1e6,
        "Python objects gained in the first half": blocks_halfway - blocks,
        "in the second": blocks_last - blocks_halfway,
    }
    yield Row(f"{title}, memory", last, "at the start", first, details=details, unit="B")


def _trip(case: Case) -> list[Tick]:
    """Slowly out through the first fifth of the case, and back."""
    per_cycle, turn = round(_CYCLE_INTERVAL / _JOINT_INTERVAL), case.duration / 5
    count = per_cycle * _CYCLES_PER_TRIP
    times = [there_and_back(2 * turn * number / count, turn) for number in range(count)]
    return [
        Tick(case.joints_at(time), {} if number % per_cycle else case.vertices(time))
        for number, time in enumerate(times)
    ]


def _probe(case: Case, scale: float) -> list[Tick]:
    """The same motion at its real speed and rates."""
    count = max(10, round(_PROBE_CYCLES * min(scale, 1)))
    return live_ticks(
        case, (there_and_back(n / JOINT_RATE, case.duration / 5) for n in range(count))
    )


def _footprint() -> tuple[int, int]:
    gc.collect()
    return resident_bytes(), sys.getallocatedblocks()
