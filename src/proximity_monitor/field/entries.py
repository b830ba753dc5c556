"""Settles where each hub of a tool entered the tissue, so that it is sent back there.

A pose shows the way in by its cut, or by the surface around a buried tool. It cannot show which end
of a needle went in first. So a contact that is followed from cycle to cycle keeps its entries, as a
proxy does: they stay while the tool moves along the way in, and trail it when it slides.
"""

from typing import NamedTuple

import numpy as np

from proximity_monitor.compute.jit import inline, inner, int64, kernel
from proximity_monitor.field.probing import outward, to_exit
from proximity_monitor.field.rows import ANCHOR, LIFT, NORMAL, PLACE, TRUST, WAY_IN, ramp
from proximity_monitor.geometry.points import Stack, nearest_exit
from proximity_monitor.geometry.shape import Shape, Sides
from proximity_monitor.geometry.tree import MAX_STACK
from proximity_monitor.geometry.vectors import (
    ZERO,
    Vec,
    add,
    dot,
    greater,
    lesser,
    norm,
    row,
    row_at,
    scale,
    step,
    store,
    sub,
    unit,
)
from proximity_monitor.results import Floats

_AGREED = 0.7
"""A blend of two ways that is shorter than this, as they cancel, is trusted less."""
_KEPT = 0.5
"""The least trust of an entry that is remembered."""
_STRAIGHT = 0.7
"""The tangent of the widest angle to the way in at which motion is a press, and not a slide."""
_TURN = 2.0
"""Radians by which a remembered way may turn while the tool slides as far as it is deep."""
_PLAY = 0.17
"""Radians by which an entry may differ from the way in. So smooth tissue has no memory."""
_RISE = 0.25
"""The same for its height, in depths of the contact."""
_FACET = 0.1
"""How much the triangle at a remembered entry counts beside a cut, which a buried tool lacks."""


class Trail(NamedTuple):
    """What a contact leaves for the next cycle, in the tissue's frame."""

    entries: Floats
    """A row of zeros is a hub with none."""
    centres: Floats
    """The hubs'."""
    depth: float


@inner
def _blend(entries: Floats, hub: int, middle: Vec, way: Vec, buried: float) -> None:
    """Hand over from the cut's entry to `way`, which leads out from the `middle` of the tool."""
    by_cut, around = (1.0 - buried) * entries[hub, TRUST], buried * norm(way)
    if around > 0.0:
        blend = step(scale(way, buried), row_at(entries, hub, NORMAL), by_cut)
        share, trust = by_cut / (by_cut + around), by_cut + around
        store(entries, hub, PLACE, step(middle, sub(row_at(entries, hub, PLACE), middle), share))
        store(entries, hub, NORMAL, unit(blend))
        entries[hub, LIFT] *= share
        by_cut = trust * ramp(norm(blend) / trust, 0.0, _AGREED)
    entries[hub, TRUST] = by_cut
    store(entries, hub, WAY_IN, row_at(entries, hub, NORMAL))


@inline
def _turned(way: Vec, goal: Vec, angle: float) -> Vec:
    change = sub(goal, way)
    return unit(step(way, change, lesser(angle / norm(change), 1.0)))


@inner
def _follow(
    entries: Floats, hub: int, shape: Shape, sides: Sides, trail: Trail, centre: Vec, stack: Stack
) -> None:
    """Hold the cut's entry to the remembered one, which moves with the hub and the surface."""
    way, travel = row_at(trail.entries, hub, WAY_IN), sub(centre, row(trail.centres, hub))
    aside = step(travel, way, -dot(travel, way))
    before, trust = row_at(trail.entries, hub, ANCHOR), entries[hub, TRUST]
    _, anchor, triangle = nearest_exit(shape, add(before, aside), int64(0), stack)
    facet = outward(shape, sides, triangle)
    facet = scale(facet, _FACET if dot(facet, way) > 0.0 else -_FACET)
    goal = unit(step(facet, row_at(entries, hub, NORMAL), trust))
    slid = greater(norm(sub(anchor, before)) - _STRAIGHT * abs(dot(travel, way)), 0.0) / trail.depth
    way = _turned(way, goal, _TURN * slid)
    to_cut = scale(sub(row_at(entries, hub, PLACE), anchor), trust)
    aside = step(to_cut, way, -dot(to_cut, way))
    store(entries, hub, WAY_IN, way)
    store(entries, hub, ANCHOR, step(anchor, aside, lesser(slid, 1.0)))
    store(entries, hub, PLACE, add(anchor, to_cut))
    store(entries, hub, NORMAL, _turned(way, goal, _PLAY))
    entries[hub, TRUST] = greater(trust, trail.entries[hub, TRUST])


@kernel
def settle_entries(
    entries: Floats,
    shape: Shape,
    sides: Sides,
    centres: Floats,
    trail: Trail,
    way_out: Vec,
    buried: float,
    longest: float,
) -> None:
    """Take in the `trail`, or else `way_out` as far as the tool is `buried`.

    Each plane is then lifted to where a ray from its place comes out. One that runs for more than
    `longest` metres is going along the surface.
    """
    stack, middle = np.empty(MAX_STACK, np.uint32), ZERO
    for hub in range(len(centres)):
        middle = step(middle, row(centres, hub), 1.0 / len(centres))
    last_place, last_way, length = ZERO, ZERO, 0.0
    for hub in range(len(centres)):
        if trail.entries[hub, TRUST]:
            _follow(entries, hub, shape, sides, trail, row(centres, hub), stack)
        else:
            _blend(entries, hub, middle, way_out, buried)
        if not entries[hub, TRUST]:
            continue
        place, way = row_at(entries, hub, PLACE), row_at(entries, hub, NORMAL)
        if way != last_way or place != last_place:
            last_place, last_way = place, way
            length = lesser(to_exit(shape, sides, place, way, stack), longest)
        lift = greater(length, entries[hub, LIFT])
        if trail.entries[hub, TRUST]:
            least = dot(sub(row_at(entries, hub, ANCHOR), place), way)
            lift = lesser(greater(lift, least), least + _RISE * trail.depth)
        else:
            store(entries, hub, ANCHOR, step(place, way, lift))
        entries[hub, LIFT] = lift


@kernel
def anchored(shape: Shape, entries: Floats) -> Floats:
    """The entries that are worth remembering, each with its anchor moved onto the surface."""
    kept, stack, triangle = np.zeros(entries.shape), np.empty(MAX_STACK, np.uint32), int64(0)
    for hub in range(len(entries)):
        if entries[hub, TRUST] >= _KEPT:
            _, anchor, triangle = nearest_exit(shape, row_at(entries, hub, ANCHOR), triangle, stack)
            store(kept, hub, ANCHOR, anchor)
            store(kept, hub, WAY_IN, row_at(entries, hub, WAY_IN))
            kept[hub, TRUST] = entries[hub, TRUST]
    return kept
