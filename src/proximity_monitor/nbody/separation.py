"""Local penetration depth: a translation that clears one region (Sud et al., section 3.3).

The paper's direction is the longest of the ways from an overlapping feature to the nearest one of
the other body, and its length is the features' overlap along that. That alone need not separate
even two boxes. So the features' normals are tried too, each translation is checked, and whatever
it still crosses joins the features. Where a surface is hollow it overshoots, and is cut back.
"""

import math

import numpy as np

from proximity_monitor.distance.routes import part_with_tree
from proximity_monitor.geometry.patches import Ints
from proximity_monitor.geometry.points import are_inside, nearest_points
from proximity_monitor.geometry.poses import inverted, placed
from proximity_monitor.geometry.shape import Shape
from proximity_monitor.geometry.topology import EXCLUDED, NO_INSIDE
from proximity_monitor.nbody.couple import Couple
from proximity_monitor.nbody.crossings import find_crossings
from proximity_monitor.nbody.regions import Region, find_regions
from proximity_monitor.results import Floats, Indices, Penetration, Status

_PROBES, _NORMALS = 32, 6
"""From each body: the sunk vertices, and the largest triangles, that propose a direction."""
_DIRECTIONS = 4, 12
"""How many are checked, once one has worked and at most."""
_EXACT_ROUNDS, _ROUNDS = 4, 24
"""After the exact rounds of each, its length grows by `_GROWTH` at least."""
_GROWTH = 1.25
_HALVINGS, _SHORT_ENOUGH = 6, 1.05
"""Cutting back stops after these, or within this ratio to what is known to be needed."""


def penetrations(couple: Couple) -> list[Penetration]:
    """Deepest first."""
    regions, found = find_regions(couple), []
    for region in regions:
        shift, settled = _Separation(couple, region, alone=len(regions) == 1).find()
        points = region.rim if len(region.rim) else np.concatenate(region.sunk)
        of_a, of_b = (
            np.unique(s.owners[t])
            for s, t in zip((couple.a, couple.b), region.triangles, strict=True)
        )
        middle = placed(couple.b_to_world, (points.min(axis=0) + points.max(axis=0)) / 2)
        status = Status.EXACT if settled else Status.CUT_SHORT
        found.append(
            Penetration(
                couple.b_to_world[:3, :3] @ shift, middle, of_a, of_b, *couple.names, status
            )
        )
    return sorted(found, key=lambda each: -float(np.linalg.norm(each.separation)))


def _outward(shape: Shape, triangles: Ints) -> Floats:
    """Normals toward free space, as long as twice the area. For a sheet, toward one side."""
    p, q, r = shape.vertices[shape.triangles[triangles].T]
    sign = np.sign(shape.weights[triangles]) * (-1 if shape.rule == EXCLUDED else 1)
    normals: Floats = np.cross(q - p, r - p) * sign[:, None]
    return normals


def _thinned(points: Floats) -> Floats:
    return points[:: len(points) // _PROBES + 1]


def _ring(shape: Shape, triangles: Ints) -> Indices:
    """The triangles that share a vertex with any of these."""
    touched = np.zeros(len(shape.vertices), bool)
    touched[shape.welded[triangles]] = True
    first, second, third = touched[shape.welded].T
    return np.flatnonzero(first | second | third).astype(np.uint32)


class _Separation:
    """The search for one region. All is in b's frame, and directions are those in which a moves."""

    def __init__(self, couple: Couple, region: Region, alone: bool) -> None:
        self._couple, self._region = couple, region
        self._anywhere = alone and not couple.own
        """Whether any crossing that is left must be this region's."""
        self._shapes, self._to_b = (couple.a, couple.b), (couple.a_to_b, np.eye(4))
        self._features = list(region.triangles)
        self._touch = couple.error
        self._depth = 0.0
        """The longest way out from a sunk vertex."""

    def find(self) -> tuple[Floats, bool]:
        directions = self._directions()
        starts = self._overlap(self._features, directions)
        best, least, settled = directions[0], math.inf, False
        for tried, row in enumerate(starts.argsort(kind="stable")[: _DIRECTIONS[1]]):
            if settled and (starts[row] >= least or tried >= _DIRECTIONS[0]):
                break
            length, done = self._clear(
                directions[row], float(starts[row]), least if settled else math.inf
            )
            if (not done, length) < (not settled, least):
                best, least, settled = directions[row], length, done
        return (self._cut_back(best, least) if settled else least) * best, settled

    def _cut_back(self, direction: Floats, length: float) -> float:
        short = self._depth
        for _ in range(_HALVINGS):
            if length <= _SHORT_ENOUGH * short:
                break
            middle = (short + length) / 2
            if len(self._left(direction, middle, self._features)) or self._sunk(middle * direction):
                short = middle
            else:
                length = middle
        return length

    def _ways_out(self, side: int) -> Floats:
        """The paper's direction, from the deepest of one body's sunk vertices."""
        other, sunk = 1 - side, self._region.sunk[side]
        if not len(sunk):
            return np.empty((0, 3))
        probes = _thinned(sunk)
        host, features = self._shapes[other], self._region.triangles[other]
        if len(features):
            host = part_with_tree(host, features.astype(np.uint32))
        nearest, triangles = nearest_points(host, placed(inverted(self._to_b[other]), probes))
        ways = placed(self._to_b[other], nearest) - probes
        deepest = [np.linalg.norm(ways, axis=1).argmax()]
        self._depth = max(self._depth, float(np.linalg.norm(ways[deepest])))
        if not len(features):  # Buried, so the way out leads to the first feature.
            self._features[other] = triangles[deepest]
        return -ways[deepest] if side else ways[deepest]

    def _directions(self) -> Floats:
        region, proposed = self._region, [self._ways_out(0), self._ways_out(1)]
        for side, shape in enumerate(self._shapes):
            if len(region.rim) or not len(region.sunk[side]):
                normals = _outward(shape, self._features[side]) @ self._to_b[side][:3, :3].T
                largest = np.linalg.norm(normals, axis=1).argsort(kind="stable")[-_NORMALS:]
                ways = np.vstack([normals.sum(axis=0), normals[largest]]) * (1 if side else -1)
                sheet = NO_INSIDE in (self._couple.a.rule, self._couple.b.rule)
                proposed.append(np.vstack([ways, -ways]) if sheet else ways)
        directions = np.concatenate(proposed)
        lengths = np.linalg.norm(directions, axis=1)
        directions = directions[lengths > 0] / lengths[lengths > 0, None]
        if not len(directions):
            return np.vstack([np.eye(3), -np.eye(3)])
        distinct: Floats = directions[~np.triu(directions @ directions.T > 1 - 1e-9, 1).any(axis=0)]
        return distinct

    def _overlap(self, features: list[Ints], directions: Floats) -> Floats:
        """How far a must move along each direction for its features to pass all of b's."""
        a, b = (
            shape.vertices[shape.triangles[rows].ravel()]
            for shape, rows in zip(self._shapes, features, strict=True)
        )
        lowest = (directions @ placed(self._to_b[0], a).T).min(axis=1)
        lengths: Floats = np.maximum((directions @ b.T).max(axis=1) - lowest, 0.0) + 4 * self._touch
        return lengths

    def _clear(self, direction: Floats, length: float, enough: float) -> tuple[float, bool]:
        """Lengthen the translation until the region is clear, and say whether that was reached."""
        features = self._features
        for round_ in range(_ROUNDS):
            left = self._left(direction, length, features)
            if not len(left) and not self._sunk(length * direction):
                return length, True
            features = [np.union1d(rows, left[:, side]) for side, rows in enumerate(features)]
            floor = length * _GROWTH if round_ >= _EXACT_ROUNDS or not len(left) else length
            length = max(float(self._overlap(features, direction[None])[0]), floor)
            if length >= enough:
                break
        return length, False

    def _left(self, direction: Floats, length: float, features: list[Ints]) -> Ints:
        """(k, 2): this region's crossings after the translation, that moving on would help."""
        (a, b), pose = self._shapes, self._couple.a_to_b.copy()
        pose[:3, 3] += length * direction
        if self._anywhere:
            crossings = find_crossings(a, b, pose, False, self._touch).triangles
        else:
            rings = [_ring(shape, rows) for shape, rows in zip(self._shapes, features, strict=True)]
            parts = part_with_tree(a, rings[0]), part_with_tree(b, rings[1])
            found = find_crossings(parts[0], parts[1], pose, False, self._touch).triangles
            crossings = np.column_stack([rings[0][found[:, 0]], rings[1][found[:, 1]]]).astype(
                np.int64
            )
        if NO_INSIDE not in (a.rule, b.rule) and len(crossings):
            # A wall that a is being moved into, such as the far one of a tube, is another matter.
            into_a = _outward(a, crossings[:, 0]) @ (direction @ self._to_b[0][:3, :3]) > 0
            crossings = crossings[~(into_a & (_outward(b, crossings[:, 1]) @ direction < 0))]
        return crossings

    def _sunk(self, shift: Floats) -> bool:
        """Whether the region is still in material. A body that is wholly buried crosses nothing."""
        if self._couple.own:
            return False
        (a, b), region = self._shapes, self._region
        of_a, of_b = (_thinned(np.concatenate([sunk, region.rim])) for sunk in region.sunk)
        in_a = are_inside(a, placed(inverted(self._to_b[0]), of_b - shift))
        return bool(in_a.any() or are_inside(b, of_a + shift).any())
