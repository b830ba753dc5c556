"""Local penetration depth: a translation that clears one region (Sud et al., section 3.3).

The paper's length is the overlap of the region's features along its direction. Here each
translation is checked, and whatever it still crosses joins the features. Where a surface is hollow
that overshoots, and is cut back. All is in b's frame, and directions are those in which a moves.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from proximity_monitor.compute.jit import inner, int64, kernel
from proximity_monitor.distance.routes import part_with_tree
from proximity_monitor.distance.sign import nested
from proximity_monitor.geometry.points import Stack, is_inside
from proximity_monitor.geometry.poses import placed
from proximity_monitor.geometry.shape import NO_INSIDE, WALLED, Shape
from proximity_monitor.geometry.tree import MAX_STACK
from proximity_monitor.geometry.triangles import heights, triangle_at
from proximity_monitor.geometry.vectors import (
    UNTURNED,
    ZERO,
    Transform,
    Vec,
    add,
    apply,
    dot,
    inverse,
    least,
    most,
    row,
    scale,
    step,
    unrotate,
)
from proximity_monitor.nbody.couple import Couple
from proximity_monitor.nbody.crossings import (
    COLUMNS,
    Band,
    Walk,
    as_transform,
    new_walk,
    no_band,
    start_walk,
    walk_on,
)
from proximity_monitor.nbody.directions import (
    distinct,
    longest_way_out,
    lowest_along,
    main_normals,
    outward,
    probe_stride,
)
from proximity_monitor.nbody.regions import Region, find_regions, listed
from proximity_monitor.results import Floats, Indices, Penetration, Status

_DIRECTIONS = 4, 12
"""How many are checked, once one has worked and at most."""
_EXACT_ROUNDS, _ROUNDS = 4, 24
"""After the exact rounds of each, its length grows by `_GROWTH` at least."""
_GROWTH = 1.25
_HALVINGS, _SHORT_ENOUGH = 6, 1.05
"""Cutting back stops after these, or within this ratio to what is known to be needed."""
_UNMOVED: Transform = (UNTURNED, ZERO)

_UNCROSSED, _CROSSED_AHEAD, _HELD = range(3)
"""What is left after a translation: no crossing, none that moving on would help, or some."""

_Marks = NDArray[np.uint8]


class _Overlap(NamedTuple):
    """What the checks need of one region."""

    a_to_b: Transform
    features_a: Indices
    features_b: Indices
    sunk_a: Floats
    sunk_b: Floats
    rim: Floats
    own: bool
    anywhere: bool
    """Whether any crossing that is left must be this region's."""
    touch: float


def penetrations(couple: Couple) -> list[Penetration]:
    """Deepest first."""
    regions, found = find_regions(couple), []
    for region in regions:
        shift, settled = _Separation(couple, region, alone=len(regions) == 1).find()
        found.append(
            Penetration(
                couple.b_to_world[:3, :3] @ shift,
                placed(couple.b_to_world, np.array(region.middle)),
                region.a.reported,
                region.b.reported,
                *couple.names,
                Status.EXACT if settled else Status.CUT_SHORT,
            )
        )
    return sorted(found, key=lambda each: -math.hypot(*each.separation.tolist()))


@inner
def _mark(shape: Shape, index: int, touched: _Marks) -> None:
    for vertex in row(shape.welded, index):
        touched[vertex] = 1


@kernel
def _touched_by(shape: Shape, features: Indices) -> _Marks:
    """By vertex."""
    touched = np.zeros(len(shape.vertices), np.uint8)
    for index in features:
        _mark(shape, index, touched)
    return touched


@kernel
def _ring(shape: Shape, touched: _Marks) -> Indices:
    """The triangles that have any of these vertices."""
    marks = np.empty(len(shape.welded), np.uint8)
    for index in range(len(marks)):
        p, q, r = row(shape.welded, index)
        marks[index] = touched[p] | touched[q] | touched[r]
    return listed(marks)


@inner
def _any_inside(host: Shape, to_host: Transform, sunk: Floats, rim: Floats, stack: Stack) -> bool:
    count = len(sunk) + len(rim)
    for index in range(0, count, probe_stride(count)):
        point = row(sunk, index) if index < len(sunk) else row(rim, index - len(sunk))
        if is_inside(host, apply(to_host, point), stack):
            return True
    return False


@inner
def _still_sunk(
    a: Shape, b: Shape, overlap: _Overlap, shift: Vec, uncrossed: bool, stack: Stack
) -> bool:
    """Whether the region is still in material. A body that is wholly buried crosses nothing."""
    if overlap.own:
        return False
    a_to_b = (overlap.a_to_b[0], add(overlap.a_to_b[1], shift))
    if uncrossed and overlap.anywhere:
        return nested(a, b, a_to_b, stack)
    return _any_inside(b, (UNTURNED, shift), overlap.sunk_a, overlap.rim, stack) or _any_inside(
        a, inverse(a_to_b), overlap.sunk_b, overlap.rim, stack
    )


@inner
def _widened(
    bodies: tuple[Shape, Shape],
    parts: tuple[Shape, Shape],
    touched: tuple[_Marks, _Marks],
    overlap: _Overlap,
    band: Band,
    lengths: tuple[float, float],
    walk: Walk,
) -> tuple[Band, int]:
    """Widen the features' band by what the `parts` still cross after a translation.

    `lengths` are that of the translation, and a width at which to stop.
    """
    (a, b), (turn, origin), (direction, bottom, top) = bodies, overlap.a_to_b, band
    (length, enough), in_a, lift = lengths, unrotate(turn, direction), dot(origin, direction)
    a_to_b, sided = (turn, step(origin, direction, length)), NO_INSIDE not in (a.rule, b.rule)
    waiting, outcome = start_walk(walk), _UNCROSSED
    while waiting and not (outcome == _HELD and top - bottom >= enough):
        # Once one crossing holds a back, only those that widen the band change anything.
        known = Band(direction, bottom + length - overlap.touch, top)
        known = known if outcome == _HELD and overlap.anywhere else no_band()
        waiting, size = walk_on(parts[0], parts[1], a_to_b, known, walk, waiting)
        for record in range(0, size, COLUMNS):
            index_a, index_b = int64(walk.records[record]), int64(walk.records[record + 1])
            if not overlap.anywhere:
                index_a, index_b = int64(parts[0].owners[index_a]), int64(parts[1].owners[index_b])
            # A wall that a is being moved into, such as the far one of a tube, is another matter.
            if sided and dot(outward(a, index_a), in_a) > 0.0 > dot(outward(b, index_b), direction):
                outcome = max(outcome, _CROSSED_AHEAD)
                continue
            outcome = _HELD
            _mark(a, index_a, touched[0])
            _mark(b, index_b, touched[1])
            on_a = triangle_at(a.vertices, a.triangles, index_a)
            on_b = triangle_at(b.vertices, b.triangles, index_b)
            bottom = min(bottom, least(heights(on_a, ZERO, in_a)) + lift)
            top = max(top, most(heights(on_b, ZERO, direction)))
    return Band(direction, bottom, top), outcome


@kernel
def _clear(
    a: Shape, b: Shape, overlap: _Overlap, band: Band, length: float, enough: float
) -> tuple[float, bool]:
    """Lengthen the translation until the region is clear, and say whether that was reached.

    `band` is from the bottom of a's features to the top of b's. It gives up at `enough`.
    """
    stack, anywhere = np.empty(MAX_STACK, np.uint32), overlap.anywhere
    touched = (
        _touched_by(a, overlap.features_a[: 0 if anywhere else len(overlap.features_a)]),
        _touched_by(b, overlap.features_b[: 0 if anywhere else len(overlap.features_b)]),
    )
    walk = new_walk(False, overlap.touch)
    for round_ in range(_ROUNDS):
        parts = (
            a if anywhere else part_with_tree(a, _ring(a, touched[0])),
            b if anywhere else part_with_tree(b, _ring(b, touched[1])),
        )
        band, outcome = _widened((a, b), parts, touched, overlap, band, (length, enough), walk)
        shift, held = scale(band.direction, length), outcome == _HELD
        if not (held or _still_sunk(a, b, overlap, shift, outcome == _UNCROSSED, stack)):
            return length, True
        floor = length * _GROWTH if round_ >= _EXACT_ROUNDS or not held else length
        length = max(max(band.top - band.bottom, 0.0) + 4.0 * overlap.touch, floor)
        if length >= enough:
            break
    return length, False


class _Separation:
    """The search for one region."""

    def __init__(self, couple: Couple, region: Region, alone: bool) -> None:
        self._shapes, self._to_b = (couple.a, couple.b), (as_transform(couple.a_to_b), _UNMOVED)
        self._region, self._features = region, [region.a.triangles, region.b.triangles]
        self._measured, self._depth = couple.measured, 0.0
        """The longest way out from a sunk vertex."""
        self._directions = self._propose()
        self._overlap = _Overlap(
            self._to_b[0],
            self._features[0],
            self._features[1],
            region.a.sunk,
            region.b.sunk,
            region.rim,
            couple.own,
            alone and not couple.own,
            couple.error,
        )

    def find(self) -> tuple[Floats, bool]:
        """The translation, and whether it clears the region."""
        (a, b), directions, overlap = self._shapes, self._directions, self._overlap
        bottoms = lowest_along(a, overlap.a_to_b, overlap.features_a, directions)
        tops = -lowest_along(b, _UNMOVED, overlap.features_b, -directions)
        ways = [
            Band((x, y, z), bottom, top)
            for (x, y, z), bottom, top in zip(
                directions.tolist(), bottoms.tolist(), tops.tolist(), strict=True
            )
        ]
        ways.sort(key=lambda way: max(way.top - way.bottom, 0.0))
        best, shortest, settled = ways[0], math.inf, False
        for tried, way in enumerate(ways[: _DIRECTIONS[1]]):
            start = max(way.top - way.bottom, 0.0) + 4 * overlap.touch
            if settled and (start >= shortest or tried >= _DIRECTIONS[0]):
                break
            length, done = _clear(a, b, overlap, way, start, shortest if settled else math.inf)
            if (not done, length) < (not settled, shortest):
                best, shortest, settled = way, length, done
        length = self._cut_back(best, shortest) if settled else shortest
        return length * np.array(best.direction), settled

    def _cut_back(self, way: Band, length: float) -> float:
        short = self._depth
        for _ in range(_HALVINGS):
            if length <= _SHORT_ENOUGH * short:
                break
            middle = (short + length) / 2
            if _clear(*self._shapes, self._overlap, way, middle, -math.inf)[1]:
                length = middle
            else:
                short = middle
        return length

    def _propose(self) -> Floats:
        region, features, proposed = self._region, self._features, []
        # A scan is left through its own surface, and never sideways through its skirt.
        in_scan = [shape.state[WALLED] > 0 for shape in reversed(self._shapes)]
        shares = region.a, region.b
        sunk = [
            region.rim if in_scan[side] and not len(shares[side].sunk) else shares[side].sunk
            for side in (0, 1)
        ]
        for side, other in ((0, 1), (1, 0)):
            if len(sunk[side]) and not (in_scan[other] > in_scan[side] and len(features[other])):
                host, to_b = self._measured[other], self._to_b[other]
                # The triangles that are crossed may be buried, or a skirt, and so no way out.
                crossed = features[other][
                    : len(features[other]) * host.sides[features[other]].all()
                ]
                way, triangle = longest_way_out(sunk[side], host, to_b, crossed)
                self._depth = max(self._depth, math.hypot(*way))
                if not len(features[other]):  # Buried, so the way out leads to the first feature.
                    features[other] = host.owners[[triangle]]
                proposed.append(np.array([way]) * (-1 if side else 1))
        sheet = any(shape.rule == NO_INSIDE for shape in self._shapes)
        for side, shape in enumerate(self._shapes):
            if (len(region.rim) or not len(sunk[side])) and not in_scan[side]:
                ways = main_normals(shape, self._to_b[side], features[side]) * (1 if side else -1)
                proposed += [ways, -ways] if sheet else [ways]
        directions = distinct(np.concatenate(proposed))
        return directions if len(directions) else np.vstack([np.eye(3), -np.eye(3)])
