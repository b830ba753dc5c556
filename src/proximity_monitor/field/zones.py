"""Groups samples by the cubes of a lattice that is fixed to the tool."""

import math

import numpy as np

from proximity_monitor.compute.jit import inline, int64, kernel
from proximity_monitor.field.rows import PLACE
from proximity_monitor.geometry.vectors import Vec, apply, row_at, scale, transform_of
from proximity_monitor.results import Floats
from proximity_monitor.volume.loads import Numbers

_BITS = 19
_KEY, _NUMBER = range(2)


@inline
def cube_key(point: Vec) -> int:
    """A positive number for the unit cube that holds the point, with three bits to spare."""
    key = 0
    for axis in range(3):
        key = (key << _BITS) + (math.floor(point[axis]) + (1 << _BITS - 1))
    return key


@kernel
def table_for(count: int) -> Numbers:
    """An empty hash table for so many keys."""
    size = 4
    while size < 2 * count:
        size *= 2
    return np.full((size, 2), -1, np.int64)


@inline
def _slot(table: Numbers, key: int) -> int:
    """Where the key is, or would go."""
    slot = (key * 0x2545F4914F6CDD1D >> 40) & len(table) - 1
    while table[slot, _NUMBER] >= 0 and table[slot, _KEY] != key:
        slot = (slot + 1) & len(table) - 1
    return slot


@inline
def number_of(table: Numbers, key: int, count: int) -> int:
    """The key's number. A new key gets `count`."""
    slot = _slot(table, key)
    if table[slot, _NUMBER] < 0:
        table[slot, _KEY], table[slot, _NUMBER] = key, count
    return int64(table[slot, _NUMBER])


@kernel
def find_zones(rows: Floats, to_grid: Floats, side: float) -> tuple[Numbers, Numbers]:
    """The cube of `side` cells that each row is in, and each cube's neighbours followed by -1."""
    table, transform, count = table_for(len(rows)), transform_of(to_grid), int64(0)
    zones, keys = np.empty(len(rows), np.int64), np.empty(len(rows), np.int64)
    for index in range(len(rows)):
        key = cube_key(scale(apply(transform, row_at(rows, index, PLACE)), 1.0 / side))
        zones[index] = zone = number_of(table, key, count)
        keys[zone], count = key, count + (zone == count)
    beside = np.full((count, 27), -1, np.int64)
    for zone in range(count):
        found = 0
        for way in range(27):
            offset = (way // 9 - 1 << 2 * _BITS) + (way // 3 % 3 - 1 << _BITS) + way % 3 - 1
            other = table[_slot(table, keys[zone] + offset), _NUMBER]
            if other >= 0 and offset:
                beside[zone, found] = other
                found += 1
    return zones, beside
