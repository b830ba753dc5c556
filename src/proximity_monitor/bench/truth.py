"""The true distance from a robot to one breathing structure, by FCL."""

from collections.abc import Mapping
from hashlib import blake2b
from typing import Any

import numpy as np

from proximity_monitor.bench.peers import FclBody
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.geometry.poses import placed
from proximity_monitor.monitor.source import corners
from proximity_monitor.results import Floats

_MOST_SHAPES = 256
"""FCL cannot refit, so a tree is kept for each shape. Breathing comes back to the same ones."""


class Truth:
    """Shares no search with the monitor. It only skips links that cannot be the nearest."""

    def __init__(self, links: Mapping[str, Mesh], triangles: Any) -> None:
        self._names, self._triangles = list(links), triangles
        self._links = [FclBody(mesh.vertices, mesh.triangles) for mesh in links.values()]
        self._boxes = {name: corners(mesh)[:3].T for name, mesh in links.items()}
        self._shapes: dict[bytes, FclBody] = {}
        self._floors = np.zeros(len(links))
        self._last: tuple[Floats, Floats] | None = None

    def nearest(self, poses: Mapping[str, Floats], vertices: Floats) -> tuple[float, Floats]:
        """The least distance, which is zero in contact, and the unit vector toward the tissue."""
        places = np.array([placed(poses[name], box) for name, box in self._boxes.items()])
        if self._last is not None:
            self._floors -= np.linalg.norm(places - self._last[0], axis=2).max(axis=1)
            self._floors -= np.linalg.norm(vertices - self._last[1], axis=1).max()
        self._last = places, vertices
        shape, least, toward = self._shape(vertices), np.inf, np.zeros(3)
        for row in self._floors.argsort():
            if self._floors[row] >= least:
                break
            self._links[row].place(poses[self._names[row]])
            self._floors[row], gap = self._links[row].gap(shape)
            if self._floors[row] < least:
                least, toward = self._floors[row], gap / (np.linalg.norm(gap) or 1.0)
        return float(least), toward

    def _shape(self, vertices: Floats) -> FclBody:
        key = blake2b(np.round(vertices * 1e8).astype(np.int64).tobytes()).digest()
        if key not in self._shapes:
            if len(self._shapes) >= _MOST_SHAPES:
                del self._shapes[next(iter(self._shapes))]
            self._shapes[key] = FclBody(vertices, self._triangles)
        return self._shapes[key]
