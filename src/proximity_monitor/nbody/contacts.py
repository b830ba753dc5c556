"""Chooses a few contacts of one pair, each in a region of its own.

The closest comes first, then other regions of overlap, then walls in other directions, and then
other places where the distance has a local minimum. Only the closest is promised to be found.
"""

import numpy as np

from proximity_monitor.distance.search import Scratch
from proximity_monitor.geometry.patches import Ints
from proximity_monitor.geometry.points import signed_distances
from proximity_monitor.geometry.poses import inverted, placed
from proximity_monitor.nbody import patch_search as found
from proximity_monitor.nbody.couple import Couple
from proximity_monitor.nbody.separation import penetrations
from proximity_monitor.results import Floats, Proximity, Status

_TURNS = (-0.995, -0.95, -0.5, 0.3)
"""Cosines that a new wall's normal must stay below, tried in turn: the opposite wall is first."""
_DENT = 0.25
"""Contacts are in one region if both bodies are convex between them, to this share of the gap."""


def contacts(
    couple: Couple, closest: Proximity, within: float, count: int, scratch: Scratch
) -> list[Proximity]:
    """Nearest first."""
    chosen = [closest]
    if count > 1 and closest.distance < 0:
        chosen += _other_overlaps(couple, closest)
    if count > len(chosen):
        candidates = _Candidates(couple, within, scratch)
        walls = candidates.walls(chosen)
        chosen += walls + candidates.minima(chosen + walls, count - len(chosen) - len(walls))
    return [closest, *sorted(chosen[1:count], key=lambda near: near.distance)]


def _other_overlaps(couple: Couple, closest: Proximity) -> list[Proximity]:
    """A region is no deeper than its separation is long, nor than the pair's depth."""
    others = []
    for region in penetrations(couple):
        length = float(np.linalg.norm(region.separation))
        if closest.triangle_a in region.triangles_a and (
            closest.triangle_b in region.triangles_b or not len(region.triangles_b)
        ):
            continue
        depth, normal = min(length, -closest.distance), -region.separation / length
        ends = region.point + depth / 2 * normal, region.point - depth / 2 * normal
        others.append(
            Proximity(
                -depth, *ends, normal, -1, -1, *couple.names, Status.APPROXIMATE, closest.error
            )
        )
    return others


class _Candidates:
    """The closest points of patches of both bodies, nearest first, in the world frame."""

    def __init__(self, couple: Couple, within: float, scratch: Scratch) -> None:
        self._couple, self._error = couple, couple.error
        self._a_to_world = couple.b_to_world @ couple.a_to_b
        of_a = found.patch_witnesses(
            couple.a, couple.b, couple.a_to_b, within, self._error, scratch
        )
        of_b = found.patch_witnesses(
            couple.b, couple.a, inverted(couple.a_to_b), within, self._error, scratch
        )
        own, other = slice(found.OWN, found.OWN + 3), slice(found.OTHER, found.OTHER + 3)
        rows = np.concatenate([of_a, of_b])
        order = rows[:, found.DISTANCE].argsort(kind="stable")
        self._rows, self._is_b = rows[order], order >= len(of_a)
        self._on_a, self._on_b = (
            np.concatenate(
                [
                    placed(couple.b_to_world, of_a[:, first]),
                    placed(self._a_to_world, of_b[:, second]),
                ]
            )[order]
            for first, second in ((own, other), (other, own))
        )
        self._distances = self._rows[:, found.DISTANCE]
        self._normals = (self._on_b - self._on_a) / self._distances[:, None]

    def _contact(self, row: int) -> Proximity:
        triangles = self._rows[row, [found.OWN_TRIANGLE, found.OTHER_TRIANGLE]].astype(int)
        in_a, in_b = triangles[::-1] if self._is_b[row] else triangles
        return Proximity(
            float(self._distances[row]),
            self._on_a[row],
            self._on_b[row],
            self._normals[row],
            int(self._couple.a.owners[in_a]),
            int(self._couple.b.owners[in_b]),
            *self._couple.names,
            Status.EXACT,
            self._error,
        )

    def _turn_from(self, near: Proximity) -> Floats:
        """Each normal's cosine with the contact's, or 1 for a point that is behind its plane."""
        ahead = np.where(
            self._is_b,
            (near.point_b - self._on_b) @ near.normal,
            (self._on_a - near.point_a) @ near.normal,
        )
        return np.where(ahead > self._error, self._normals @ near.normal, 1.0)

    def walls(self, chosen: list[Proximity]) -> list[Proximity]:
        cosines = np.max([self._turn_from(near) for near in chosen], axis=0)
        walls = []
        for turn in _TURNS:
            while (cosines < turn).any():
                walls.append(self._contact(int(np.argmax(cosines < turn))))
                cosines = np.maximum(cosines, self._turn_from(walls[-1]))
        return sorted(walls, key=lambda near: near.distance)

    def _beside(self, rows: Ints, near: Proximity) -> Ints:
        """Which of `rows` are in another region than the contact."""
        couple, dent = self._couple, _DENT * self._distances[rows] + self._error
        between_a = placed(inverted(self._a_to_world), (self._on_a[rows] + near.point_a) / 2)
        between_b = placed(inverted(couple.b_to_world), (self._on_b[rows] + near.point_b) / 2)
        apart = (
            np.maximum(signed_distances(couple.a, between_a), signed_distances(couple.b, between_b))
            > dent
        )
        return rows[apart]

    def minima(self, chosen: list[Proximity], count: int) -> list[Proximity]:
        rows, minima = np.flatnonzero(self._rows[:, found.LOWEST]), list[Proximity]()
        for near in chosen if count > 0 else ():
            rows = self._beside(rows, near)
        while len(rows) and len(minima) < count:
            minima.append(self._contact(rows[0]))
            rows = self._beside(rows[1:], minima[-1])
        return minima
