"""Keeps the tetrahedra of each structure that brings any in step with its vertices."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from proximity_monitor.errors import ProximityError
from proximity_monitor.field.contact import TissueLoads
from proximity_monitor.monitor.inputs import Inputs
from proximity_monitor.monitor.mesh_source import StructureSource
from proximity_monitor.results import Floats, Indices, Kind
from proximity_monitor.volume.tissue import Tissue

_WHAT = "tetrahedra"


class _Held(NamedTuple):
    tetrahedra: Indices
    vertices: Floats
    tissue: Tissue | None
    """None if they could not be taken at all."""
    fault: str


class Tissues:
    """Tetrahedra that are inverted or flat are reported, and the surface then gives the depth."""

    def __init__(self, inputs: Inputs) -> None:
        self._inputs = inputs
        self._held: dict[str, _Held] = {}

    def depths(self, names: Sequence[str]) -> dict[str, Callable[[Floats], tuple[Floats, Floats]]]:
        """For those of these known structures that have sound tetrahedra."""
        for name in names:
            source = self._inputs.structures[name]
            if (cells := source.stream.tetrahedra) is not None:
                self._take(source, cells, source.bodies[0].vertices)
            elif self._held.pop(name, None):
                source.refusals.pop(_WHAT, None)
        return {name: tissue.depth for name in names if (tissue := self._sound(name))}

    def spread(self, name: str, loads: list[TissueLoads]) -> tuple[Indices, Floats]:
        """Vertices, and the force on each in the axes that they were sent in."""
        source = self._inputs.structures[name]
        points, forces = (
            np.concatenate([getattr(each, key) for each in loads]) for key in ("points", "forces")
        )
        pose = source.bodies[0].pose
        if len(points) and (tissue := self._sound(name)):
            indices, spread = tissue.spread((points - pose[:3, 3]) @ pose[:3, :3], forces)
        else:
            corners = np.concatenate([each.corners for each in loads]).ravel()
            shares = np.concatenate([each.shares for each in loads])
            indices, rows = np.unique(corners.astype(np.uint32), return_inverse=True)
            spread = np.zeros((len(indices), 3))
            np.add.at(spread, rows, (shares[:, :, None] * forces[:, None]).reshape(-1, 3))
        return indices, spread @ source.axes

    def _sound(self, name: str) -> Tissue | None:
        held, mesh = self._held.get(name), self._inputs.structures[name].stream.mesh
        # The cells of a cavity fill the free space, and those of a sheet are not felt.
        solid = mesh is not None and mesh.kind is Kind.SOLID
        return held.tissue if held and solid and not held.fault else None

    def _take(self, source: StructureSource, cells: Indices, vertices: Floats) -> None:
        held = self._held.get(source.name)
        last = held.tissue if held and held.tetrahedra is cells else None
        if held and held.tetrahedra is cells and held.vertices is vertices:
            return
        tissue: Tissue | None
        try:
            tissue = Tissue(vertices, cells) if last is None else last.moved(vertices)
            fault = tissue.fault
        except ProximityError as error:
            tissue, fault = last, str(error)
        self._held[source.name] = _Held(cells, vertices, tissue, fault)
        if fault:
            self._inputs.refuse(source.name, _WHAT, f"{fault}; its surface gives the depth")
        else:
            source.refusals.pop(_WHAT, None)
        source.report.refusal = "; ".join(source.refusals.values())
