"""The penalty law, for a prepared contact at a new pose: Morvan's equations 4 to 7.

The tool's patches in the tissue and the tissue's pieces in the tool each give a spring force. Each
set is right where the other body is the flatter, and too weak otherwise, so the stronger one acts.
That treats the two bodies alike, and hands over from shallow to deep contact with no jump.
"""

import math

import numpy as np

from proximity_monitor.compute.jit import inline, inner, int64, kernel
from proximity_monitor.field import rows as at
from proximity_monitor.field.grid import Grid, look_up
from proximity_monitor.field.rows import ramp
from proximity_monitor.geometry.vectors import (
    ZERO,
    Transform,
    Vec,
    add,
    apply,
    cross,
    dot,
    greater,
    inverse,
    lesser,
    norm,
    relative,
    rotate,
    row,
    row_at,
    scale,
    step,
    store,
    sub,
    transform_of,
    unit,
    unrotate,
)
from proximity_monitor.results import Floats
from proximity_monitor.volume.loads import (
    HALF,
    LINK,
    LOAD,
    MEAN,
    PEAK,
    SAMPLE_COLUMNS,
    WEIGHT,
    Numbers,
    immersed,
    share_loads,
)

TOOL, TISSUE, NUMBERS = 0, 4, 8
"""The first rows, in a (12, 4) array, of the prepared poses and of four rows of constants:
stiffness, damping, friction, slip speed; margin, link, the number of patches, the tool's radius;
the middle of the tool, in its own frame; and, for rows that were merged, their STRENGTH at the
prepared pose and what that lacks."""
FORCE, TORQUE, POINT, NORMAL, AREA, DEPTH, STIFFNESS, MOVED = 0, 3, 6, 9, 12, 13, 14, 15
STRENGTH, TOTALS = 16, 17
"""The result, in the world frame. STRENGTH is the springs' force for each N/m."""
ACTS_AT, WAY, PUSH = range(SAMPLE_COLUMNS, SAMPLE_COLUMNS + 9, 3)
"""After a sample's own columns: its point on the tool; its way out; and its force, if loaded."""

_EDGE_ON = 0.1
"""A sample that faces the way out by less than this fades away, depth and all."""
_TIE, _WIDER = 0.015, 0.03
"""The sets share the force while they differ by less than the first part of it. The one with more
area has lost less to edges, and is favoured by up to the second."""
_LEVEL = 1e-3
"""A piece that rises by fewer cells than this is not worth a second look-up."""
_ONSET = 5e-5
"""Metres of load over which damping comes in, so that a touch is no blow."""


@inline
def facing_share(facing: float, both_sides: bool) -> float:
    """A sample counts by how squarely it faces the way out, so side walls dilute nothing."""
    facing = ramp(abs(facing) if both_sides else facing, 0.0, 1.0)
    return facing * facing * (3.0 - 2.0 * facing)


@inline
def _weigh(
    samples: Floats, index: int, rows: Floats, facing: float, depths: Vec, link: float
) -> None:
    (mean, half, rise), both_sides = depths, rows[index, at.BOTH_SIDES] > 0.0
    fade = ramp(abs(facing) if both_sides else facing, 0.0, _EDGE_ON)
    samples[index, WEIGHT] = rows[index, at.AREA] * facing_share(facing, both_sides)
    samples[index, MEAN], samples[index, HALF] = fade * mean, fade * half
    samples[index, PEAK], samples[index, LINK] = fade * (mean + rise), mean + rise + link


@inner
def _read_patches(
    samples: Floats, rows: Floats, motion: Transform, margin: float, link: float
) -> None:
    for index in range(len(rows)):
        before, way = row_at(rows, index, at.PLACE), row_at(rows, index, at.WAY)
        place = apply(motion, before)
        depth = margin + rows[index, at.DEPTH] - dot(sub(place, before), way)
        facing = -dot(rotate(motion[0], row_at(rows, index, at.NORMAL)), way)
        _weigh(
            samples,
            index,
            rows,
            facing,
            (depth, rows[index, at.SPREAD], rows[index, at.RISE]),
            link,
        )
        store(samples, index, ACTS_AT, place)
        store(samples, index, WAY, way)


@inner
def _read_pieces(
    samples: Floats, rows: Floats, grid: Grid, to_grid: Transform, margin: float, link: float
) -> None:
    cell = grid.cell
    for index in range(len(rows)):
        place = row_at(rows, index, at.PLACE)
        stored, value, slope = look_up(grid, apply(to_grid, place))
        if not stored:
            _weigh(samples, index, rows, 0.0, ZERO, -math.inf)
            store(samples, index, ACTS_AT, place)
            store(samples, index, WAY, ZERO)
            continue
        slope = scale(unrotate(to_grid[0], slope), -cell)
        way, depth = unit(slope), margin - value * cell
        a, b = row_at(rows, index, at.CORNERS), row_at(rows, index, at.CORNERS + 3)
        corner, rise, squares = ZERO, 0.0, 0.0
        for offset in (a, b, sub(ZERO, add(a, b))):
            deeper = dot(offset, way)
            squares += deeper * deeper
            if deeper > rise:
                corner, rise = offset, deeper
        if depth + rise + link < 0.0:
            rise = 0.0
        elif rise > _LEVEL * cell:
            # Beside an edge of the tool, the slope promises a depth that is not there.
            there = look_up(grid, apply(to_grid, add(place, corner)))[1]
            rise = lesser(rise, greater((value - there) * cell, 0.0))
        depths = (depth, lesser(0.5 * math.sqrt(squares), rise), rise)
        _weigh(samples, index, rows, dot(row_at(rows, index, at.NORMAL), slope), depths, link)
        store(samples, index, ACTS_AT, step(place, way, value * cell))
        store(samples, index, WAY, way)


@inner
def _strength(samples: Floats) -> tuple[float, float]:
    """The length of the summed loads, and the area in contact."""
    push, area = ZERO, 0.0
    for index in range(len(samples)):
        push = step(push, row_at(samples, index, WAY), samples[index, LOAD])
        area += samples[index, WEIGHT] * immersed(samples, index)[0]
    return norm(push), area


@inline
def _force(law: Floats, way: Vec, load: float, share: float, velocity: Vec) -> Vec:
    """On the tool at one sample, which moves at `velocity` against the tissue."""
    leaving = dot(velocity, way)
    push = greater(law[0] * load - law[1] * share * leaving, 0.0)
    sliding = step(velocity, way, -leaving)
    speed = norm(sliding) if law[2] else 0.0
    drag = law[2] * push * math.tanh(speed / law[3]) / speed if speed > 0.0 else 0.0
    return step(scale(way, push), sliding, -drag)


@inline
def _put(totals: Floats, column: int, v: Vec) -> None:
    totals[column], totals[column + 1], totals[column + 2] = v


@inner
def _sum_up(
    totals: Floats, samples: Floats, rows: Floats, setting: Floats, origin: Vec, twist: Floats
) -> None:
    """Apply the law to the loads. `origin` is the tool's, in the tissue's frame."""
    tissue, law = transform_of(setting[TISSUE:]), setting[NUMBERS]
    linear = unrotate(tissue[0], (twist[0], twist[1], twist[2]))
    angular = unrotate(tissue[0], (twist[3], twist[4], twist[5]))
    total, spring, middle, deepest = 0.0, ZERO, ZERO, 0
    for index in range(len(samples)):
        total += samples[index, LOAD]
        if samples[index, LINK] > samples[deepest, LINK]:
            deepest = index
    force, torque, peak, nearest_way = ZERO, ZERO, 0.0, row_at(samples, deepest, WAY)
    for index in range(len(samples)):
        load = samples[index, LOAD]
        if load > 0.0:
            arm, way = sub(row_at(samples, index, ACTS_AT), origin), row_at(samples, index, WAY)
            velocity = sub(add(linear, cross(angular, arm)), row_at(rows, index, at.VELOCITY))
            pushed = _force(law, way, load, load / greater(total, _ONSET), velocity)
            force, torque = add(force, pushed), add(torque, cross(arm, pushed))
            spring, middle = step(spring, way, load), step(middle, arm, load / total)
            peak = greater(peak, samples[index, PEAK])
            store(samples, index, PUSH, pushed)
    if peak > 0.0:
        totals[DEPTH], totals[STIFFNESS] = peak, law[0] * norm(spring) / peak
    else:
        spring, middle = nearest_way, sub(row_at(samples, deepest, ACTS_AT), origin)
        totals[DEPTH] = lesser(samples[deepest, LINK] - setting[NUMBERS + 1, 1], 0.0)
        totals[STIFFNESS] = law[0]
    _put(totals, FORCE, rotate(tissue[0], force))
    _put(totals, TORQUE, rotate(tissue[0], torque))
    _put(totals, POINT, apply(tissue, add(origin, middle)))
    _put(totals, NORMAL, rotate(tissue[0], unit(spring)))


@inline
def _chained(first: Transform, second: Transform) -> Transform:
    """One after the other. Either may scale."""
    a, b = first[0], second[0]
    return (unrotate(a, b[0]), unrotate(a, b[1]), unrotate(a, b[2])), apply(second, first[1])


@inner
def _travel(before: Transform, now: Transform, middle: Vec, radius: float) -> float:
    """A bound on how far any point within `radius` of `middle` has gone."""
    squares = 0.0
    for axis in range(3):
        turn = sub(now[0][axis], before[0][axis])
        squares += dot(turn, turn)
    return norm(sub(apply(now, middle), apply(before, middle))) + radius * math.sqrt(0.5 * squares)


@kernel
def apply_law(
    grid: Grid,
    rows: Floats,
    zones: Numbers,
    beside: Numbers,
    setting: Floats,
    pose: Floats,
    twist: Floats,
) -> tuple[Floats, Floats]:
    """The totals and the samples. MOVED is not finite if the pose is not."""
    totals, samples = np.zeros(TOTALS), np.empty((len(rows), PUSH + 3))
    before, now = transform_of(setting[TOOL:]), transform_of(pose)
    margin, link, patches = row(setting, NUMBERS + 1)
    totals[MOVED] = _travel(before, now, row(setting, NUMBERS + 2), setting[NUMBERS + 1, 3])
    if not (len(rows) and totals[MOVED] < math.inf):
        return totals, samples
    tissue, split = transform_of(setting[TISSUE:]), int64(patches)
    placed = relative(now, tissue)
    motion = _chained(relative(tissue, before), placed)
    _read_patches(samples[:split], rows[:split], motion, margin, link)
    to_grid = _chained(inverse(placed), transform_of(grid.to_grid))
    _read_pieces(samples[split:], rows[split:], grid, to_grid, margin, link)
    share_loads(samples[:split], zones[:split], beside)
    share_loads(samples[split:], zones[split:], beside)
    (own, own_area), (other, other_area) = _strength(samples[:split]), _strength(samples[split:])
    totals[AREA] = greater(own_area, other_area)
    lead = _WIDER * (2.0 * ramp(own_area / other_area, 0.95, 1.05) - 1.0)
    own_share = ramp(own / other - 1.0 + lead, -_TIE, _TIE) if other else 1.0
    totals[STRENGTH] = strength = own_share * own + (1.0 - own_share) * other
    prepared, lacking, _ = row(setting, NUMBERS + 3)
    gain = 1.0 + lacking / greater(strength, prepared) if prepared else 1.0
    for index in range(len(samples)):
        samples[index, LOAD] *= gain * (own_share if index < split else 1.0 - own_share)
    _sum_up(totals, samples, rows, setting, placed[1], twist)
    return totals, samples
