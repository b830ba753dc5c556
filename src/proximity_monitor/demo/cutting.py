"""The second scene: the instrument cuts across a flap, whose end comes free and is taken away."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from proximity_monitor.demo import anatomy
from proximity_monitor.demo.procedure import Update, joints_for
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.results import Floats

_CELL = 0.00125
_HALF_AXES = np.array([0.07, 0.035])
_CUT_X, _CUT_RADIUS = 0.025, 0.009
_CUT_ENDS = (-0.05, 0.05)
_TIP_HEIGHT = -0.002
_UP = np.array([0.0, 0.0, 1.0])

# Fractions of the run.
_CUT_FROM, _CUT_TO, _TAKEN_AT = 0.05, 0.65, 0.9
_SLIDE = np.array([0.03, 0.0, -0.015])
"""How far the piece slides in the time of a whole run."""

_TICKS = [np.arange(-half - 2 * _CELL, half + 2.5 * _CELL, _CELL) for half in _HALF_AXES]
_CORNERS = np.stack(np.meshgrid(*_TICKS, indexing="ij"), axis=-1)
_CENTRES = _CORNERS[:-1, :-1] + _CELL / 2
_FLAP = ((_CENTRES / _HALF_AXES) ** 2).sum(axis=-1) < 1

_Cells = NDArray[np.bool_]


@dataclass(frozen=True)
class _Part:
    cells: _Cells
    rest: Mesh


class Cutting:
    """The flap's connectivity changes in nearly every frame for as long as the cut lasts."""

    title = "A grasper cuts the end off a breathing flap"
    structures = ("organ", "piece")

    def __init__(self, duration: float) -> None:
        self.duration = duration
        self.meshes = {"organ": _slab(_FLAP)}
        self.highlight: float | None = 0.42 * duration
        self._sent = {"organ": _Part(_FLAP, self.meshes["organ"])}

    def phase(self, time: float) -> str:
        """What is happening."""
        cells = self._cells(time)
        if "piece" in cells:
            return "piece free"
        if time >= _TAKEN_AT * self.duration:
            return "piece gone"
        return "approaching" if np.array_equal(cells["organ"], _FLAP) else "cutting"

    def joints(self, time: float) -> dict[str, float]:
        """The joint values that carry the closed jaws along the cut."""
        tip = np.array([_CUT_X, self._reached(time), _TIP_HEIGHT])
        return joints_for(anatomy.breathe(tip, time), _UP, jaw=0.05)

    def shapes(self, time: float) -> dict[str, Mesh]:
        """Each structure that exists at `time`."""
        parts = {name: _slab(cells) for name, cells in self._cells(time).items()}
        return {n: Mesh(self._moved(n, m, time), m.triangles) for n, m in parts.items()}

    def updates(self, time: float) -> dict[str, Update]:
        """What has to be sent since the last call."""
        present = self._cells(time)
        found: dict[str, Update] = {name: None for name in self._sent if name not in present}
        for name in found:
            del self._sent[name]
        for name, cells in present.items():
            if name in self._sent and np.array_equal(self._sent[name].cells, cells):
                found[name] = self._moved(name, self._sent[name].rest, time)
            else:
                part = self._sent[name] = _Part(cells, _slab(cells))
                found[name] = Mesh(self._moved(name, part.rest, time), part.rest.triangles)
        return found

    def _reached(self, time: float) -> float:
        return float(np.interp(time / self.duration, (_CUT_FROM, _CUT_TO), _CUT_ENDS))

    def _cells(self, time: float) -> dict[str, _Cells]:
        x, y = _CENTRES[..., 0] - _CUT_X, _CENTRES[..., 1]
        left = _FLAP & (np.hypot(x, np.maximum(y - self._reached(time), 0)) > _CUT_RADIUS)
        if left[np.abs(x[:, 0]).argmin()].any():
            return {"organ": left}
        piece = {"piece": left & (x > 0)} if time < _TAKEN_AT * self.duration else {}
        return {"organ": left & (x < 0), **piece}

    def _moved(self, name: str, rest: Mesh, time: float) -> Floats:
        slid = max(time / self.duration - _CUT_TO, 0.0) if name == "piece" else 0.0
        return anatomy.breathe(rest.vertices + slid * _SLIDE, time)


def _slab(cells: _Cells) -> Mesh:
    """The closed surface around some cells of the flap, which thins toward its rim."""
    plan = _CORNERS.reshape(-1, 2)
    half = 0.001 + 0.005 * np.maximum(1 - ((plan / _HALF_AXES) ** 2).sum(axis=1), 0)
    vertices = np.vstack([np.column_stack([plan, half]), np.column_stack([plan, -half])])
    i, j = np.nonzero(cells)
    around = [(i + di) * _CORNERS.shape[1] + j + dj for di, dj in ((0, 0), (1, 0), (1, 1), (0, 1))]
    top, below = np.column_stack(around), len(plan)
    quads = [top, top[:, ::-1] + below]
    for side, (di, dj) in enumerate(((0, -1), (1, 0), (0, 1), (-1, 0))):
        start, end = top[~cells[i + di, j + dj]][:, [side, (side + 1) % 4]].T
        quads.append(np.column_stack([end, start, start + below, end + below]))
    triangles = np.vstack(quads)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
    used = np.bincount(triangles.ravel(), minlength=len(vertices)) > 0
    return Mesh(vertices[used], (np.cumsum(used) - 1)[triangles])
