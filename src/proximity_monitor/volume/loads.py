"""Turns the depths of samples into loads: one mean for each contact, and never a falling one.

A contact's load is its area-weighted mean depth, as in Morvan's equation 14. A plain mean falls
when a wide shoulder comes into contact, and jumps when two contacts meet. So the sweep here replays
the way in, as if the body had come straight: it lowers a level from the deepest sample to zero.
Each contact keeps the greatest load that it has had, contacts that meet add theirs, and all grow at
no less than LEAST_RATE. The result needs no history, is continuous, and rises with every depth.

Contacts are told apart by zones, which the caller lays out. Both the penalty law of a field and the
response of two tetrahedral bodies use this.
"""

import numpy as np
from numpy.typing import NDArray

from proximity_monitor.compute.jit import inline, inner, int64, kernel
from proximity_monitor.geometry.vectors import greater, lesser
from proximity_monitor.results import Floats

Numbers = NDArray[np.int64]

LEAST_RATE = 0.45
"""Just under the half at which the mean depth of a ball or a cylinder grows."""

WEIGHT, MEAN, HALF, PEAK, LINK, LOAD, SAMPLE_COLUMNS = range(7)
"""A sample: its weighted area; its depths, spread evenly over MEAN ± HALF; the greatest of them;
the level at which it joins the contacts beside it; and, filled in here, its load in metres."""

_LEVEL, _RATE, _AREA, _VOLUME, _LOAD, _BEARS, _PEAK, _LINK, _HELD, _GAIN, _COLUMNS = range(11)
"""A zone. The first six are those of its contact, if it is the root: the level reached, and there
the area's rate of growth, the area, its integral, the load, and 1 once that has begun."""
_PARENT, _NEXT, _LAST = range(3)
"""A contact's zones are a list that starts at its root. _PARENT is -1 until a zone is reached."""
_JOINS, _STARTS, _ENTERS, _COVERED = range(4)
"""Events: the first two are a zone's, the others a sample's."""

_THINNEST = 1e-5
"""The least spread of a sample, as a share of the greatest depth."""
_TIP_VOLUME = 1e-6
"""Lets a sharp tip carry the load before any of its area counts."""


@inline
def immersed(samples: Floats, index: int) -> tuple[float, float]:
    """The share of a sample that is in contact, and its mean depth with the rest as zero."""
    mean, half = samples[index, MEAN], samples[index, HALF]
    if abs(mean) >= half:
        return (1.0, mean) if mean > 0.0 else (0.0, 0.0)
    share = (mean + half) / (2.0 * half)
    return share, share * share * half


@kernel
def _descending(levels: Floats, count: int, top: float) -> Numbers:
    """A stable order by the leading 24 bits of each level, in time linear in `count`."""
    order, spare, starts = (
        np.empty(count, np.int64),
        np.empty(count, np.int64),
        np.empty(257, np.int64),
    )
    for index in range(count):
        order[index] = int(greater(1.0 - levels[index] / top, 0.0) * 0xFFFFFF) << 32 | index
    for shift in range(32, 56, 8):
        for digit in range(257):
            starts[digit] = 0
        for index in range(count):
            starts[(order[index] >> shift & 255) + 1] += 1
        for digit in range(256):
            starts[digit + 1] += starts[digit]
        for index in range(count):
            digit = order[index] >> shift & 255
            spare[starts[digit]] = order[index]
            starts[digit] += 1
        order, spare = spare, order
    for index in range(count):
        order[index] &= 0xFFFFFFFF
    return order


@inline
def _root(links: Numbers, zone: int) -> int:
    while links[zone, _PARENT] != zone:
        links[zone, _PARENT] = links[links[zone, _PARENT], _PARENT]
        zone = links[zone, _PARENT]
    return zone


@inline
def _lower(state: Floats, root: int, level: float) -> None:
    drop = state[root, _LEVEL] - level
    area = state[root, _AREA] + state[root, _RATE] * drop
    state[root, _VOLUME] += 0.5 * (state[root, _AREA] + area) * drop
    state[root, _LEVEL], state[root, _AREA] = level, area
    state[root, _LOAD] += LEAST_RATE * state[root, _BEARS] * drop
    if area > 0.0 and state[root, _VOLUME] > state[root, _LOAD] * area:
        state[root, _LOAD] = state[root, _VOLUME] / area


@inline
def _merge(state: Floats, links: Numbers, a: int, b: int) -> float:
    """Returns the load that b has over its share by volume, and keeps, so that no torque jumps."""
    volume, load = state[a, _VOLUME] + state[b, _VOLUME], state[a, _LOAD] + state[b, _LOAD]
    excess = state[b, _LOAD] - load * state[b, _VOLUME] / volume if volume > 0.0 else 0.0
    for column in range(_RATE, _BEARS):
        state[a, column] += state[b, column]
    state[a, _BEARS] = greater(state[a, _BEARS], state[b, _BEARS])
    links[b, _PARENT], links[links[a, _LAST], _NEXT] = a, b
    links[a, _LAST] = links[b, _LAST]
    return excess


@inline
def _above(state: Floats, zone: int, level: float) -> float:
    return 1.0 - level / state[zone, _PEAK] if state[zone, _PEAK] > level else 0.0


@inner
def _spread(
    state: Floats, links: Numbers, first: int, last: int, load: float, level: float
) -> None:
    """Share a load among a run of zones, by the volumes of those that bear it at `level`."""
    zone, volume = first, 0.0
    while zone != links[last, _NEXT]:
        volume += state[zone, _HELD] * _above(state, zone, level)
        zone = links[zone, _NEXT]
    zone = first
    while zone != links[last, _NEXT] and volume > 0.0:
        state[zone, _GAIN] += load * _above(state, zone, level) / volume
        zone = links[zone, _NEXT]


@inner
def _join(state: Floats, links: Numbers, beside: Numbers, zone: int, level: float) -> None:
    """Make one contact of a zone and those beside it that have been reached."""
    for place in range(beside.shape[1]):
        if beside[zone, place] < 0:
            return
        if links[beside[zone, place], _PARENT] < 0:
            continue
        root, other = _root(links, zone), _root(links, beside[zone, place])
        if other == root:
            continue
        _lower(state, other, level)
        last, other_last = links[root, _LAST], links[other, _LAST]
        both_bear = state[root, _LOAD] > 0.0 and state[other, _LOAD] > 0.0
        excess = _merge(state, links, other, root)
        if both_bear:
            _spread(state, links, root, last, excess, level)
            _spread(state, links, other, other_last, -excess, level)


@inline
def _add_event(
    levels: Floats, events: Numbers, count: int, level: float, kind: int, of: int
) -> int:
    levels[count], events[count] = level, 4 * of + kind
    return count + (level > 0.0)


@kernel
def share_loads(samples: Floats, zones: Numbers, beside: Numbers) -> None:
    """Fill in LOAD. `zones` has each sample's, and `beside` each zone's neighbours and then -1."""
    touching = False
    for index in range(len(samples)):
        samples[index, LOAD], touching = 0.0, touching or samples[index, PEAK] > 0.0
    if not touching:
        return
    state, top = np.zeros((len(beside), _COLUMNS)), 0.0
    for index in range(len(samples)):
        zone, peak = zones[index], greater(samples[index, PEAK], 0.0)
        volume = samples[index, WEIGHT] * (immersed(samples, index)[1] + _TIP_VOLUME * peak)
        samples[index, LOAD] = volume
        state[zone, _HELD] += volume
        state[zone, _PEAK] = greater(state[zone, _PEAK], peak)
        state[zone, _LINK] = greater(state[zone, _LINK], samples[index, LINK])
        top = greater(top, samples[index, LINK])

    room, count = 2 * (len(samples) + len(beside)), int64(0)
    levels, events = np.empty(room), np.empty(room, np.int64)
    links = np.empty((len(beside), 3), np.int64)
    for zone in range(len(beside)):
        links[zone, _PARENT], links[zone, _NEXT], links[zone, _LAST] = -1, -1, zone
        count = _add_event(levels, events, count, state[zone, _LINK], int64(_JOINS), zone)
        count = _add_event(levels, events, count, state[zone, _PEAK], int64(_STARTS), zone)
    for index in range(len(samples)):
        if samples[index, LOAD] > 0.0:
            mean, half = samples[index, MEAN], greater(samples[index, HALF], _THINNEST * top)
            count = _add_event(levels, events, count, mean + half, int64(_ENTERS), index)
            count = _add_event(levels, events, count, mean - half, int64(_COVERED), index)

    level = top
    for event in _descending(levels, count, top):
        # Near ties come in any order. A level that rose would leave a volume with no area.
        level, kind, index = lesser(levels[event], level), events[event] & 3, events[event] >> 2
        zone = index if kind < _ENTERS else zones[index]
        if links[zone, _PARENT] < 0:
            links[zone, _PARENT], state[zone, _LEVEL] = zone, level
        root = _root(links, zone)
        _lower(state, root, level)
        if kind >= _ENTERS:
            rate = samples[index, WEIGHT] / (2.0 * greater(samples[index, HALF], _THINNEST * top))
            state[root, _RATE] += rate if kind == _ENTERS else -rate
        elif kind == _STARTS:
            state[root, _BEARS] = 1.0
        else:
            _join(state, links, beside, zone, level)

    for zone in range(len(beside)):
        if links[zone, _PARENT] == zone:
            _lower(state, zone, 0.0)
            _spread(state, links, zone, links[zone, _LAST], state[zone, _LOAD], 0.0)
    for index in range(len(samples)):
        samples[index, LOAD] *= greater(state[zones[index], _GAIN], 0.0)
