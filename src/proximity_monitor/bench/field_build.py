"""A signed field over the whole box of a mesh, with nothing taken from a cache."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
import trimesh

from proximity_monitor.bench import peers
from proximity_monitor.bench.given import Specimen
from proximity_monitor.bench.shapes import organ, size_of
from proximity_monitor.bench.tasks import Task, fresh
from proximity_monitor.bench.timing import (
    Details,
    LeftOut,
    Row,
    heat,
    largest_difference,
    median,
    race,
)
from proximity_monitor.field.build import BAND
from proximity_monitor.field.distance_field import DistanceField
from proximity_monitor.field.grid import BRICK
from proximity_monitor.geometry.body_geometry import rigid_geometry
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.results import Floats

TRIANGLES, _ACROSS = 20_000, 128
_SPOT_CHECKS = 5000


class Build(Task):
    """With about 128³ nodes at a scale of one."""

    HAS_SCENE = False
    frames = range(2)

    def __init__(self, mesh: Mesh, scale: float) -> None:
        low, high = rigid_geometry(mesh).with_tree().tree.bounds[0].reshape(2, 3)
        across = max(_ACROSS * scale ** (1 / 3), 4 * BAND)
        sides = np.maximum(high - low, size_of(mesh) / across)
        self.mesh = mesh
        self._cell = float(np.prod(sides) ** (1 / 3) / (across - 2 * BAND - BRICK / 2))

    @property
    def size(self) -> int:
        return len(self.mesh.triangles)

    def build(self) -> DistanceField:
        return DistanceField(fresh(self.mesh), self._cell, "cpu", dense=True, cache=False)

    def start(self) -> Callable[[Any], float]:
        return lambda _: self.build().error


def field_build(scale: float, meshes: Sequence[Specimen]) -> Iterator[Row | LeftOut]:
    for name, mesh, _ in meshes:
        surface = trimesh.Trimesh(mesh.vertices, mesh.triangles)  # It welds what coincides.
        if surface.is_watertight and surface.is_winding_consistent:
            closed = Mesh(surface.vertices - surface.vertices.mean(axis=0), surface.faces)
            yield from _rows(f"field build, {name}", Build(closed, scale), None, None)
        else:
            reason = "the mesh is open or unevenly wound, and libigl signs only closed ones"
            yield LeftOut(f"field build, {name}", reason)
    if not meshes:
        yield from _rows("field build", Build(organ(round(TRIANGLES * scale), 3), scale), 5, 20)


def _nodes(field: DistanceField) -> Floats:
    """(n, 3): the lowest corner of each of the field's cells."""
    grid = field._grid
    cells = np.indices(BRICK * np.array(grid.table.shape)).reshape(3, -1).T
    nodes: Floats = (cells - grid.to_grid[:3, 3]) @ grid.to_grid[:3, :3] * grid.cell**2
    return nodes


def _rows(
    name: str, task: Build, target: float | None, goal: float | None
) -> Iterator[Row | LeftOut]:
    mesh, field = task.mesh, task.build()
    nodes, title = _nodes(field), f"{name}, {task.size:,} triangles"
    values, tolerance = field.sample(nodes), max(1e-6, 5e-6 * size_of(mesh))  # Both are float32.
    signed = {s: partial(peers.libigl_signed_distances, mesh, s) for s in peers.LIBIGL_SIGNS}
    sign = next(iter(heat([nodes[:100], nodes[::23]], signed.items())))
    rivals: list[Callable[[Floats], Any]] = [signed[sign]]
    spots = range(0, len(nodes), 1 + len(nodes) // _SPOT_CHECKS)

    def by_fcpw(points: Floats) -> list[float]:
        found = peers.fcpw_closest_points(mesh, points)
        return [found[spot].d for spot in spots if spot < len(points)]

    rivals += [by_fcpw] if find_spec("fcpw") else []
    ours, libigl, *fcpw = race([nodes[:100], nodes, nodes], task.start(), *rivals)
    seconds, expected = median(ours.seconds), libigl.answers[-1]
    if (disputed := ~(np.abs(values - expected) <= tolerance)).any():
        expected[disputed] = peers.libigl_exact_distances(mesh, nodes[disputed])
    details: Details = {"nodes": len(nodes), "libigl's sign": sign.lower().replace("_", " ")}
    difference, theirs = largest_difference(values, expected), median(libigl.seconds)
    yield Row(title, seconds, "libigl", theirs, target, difference, tolerance, details, goal)
    for laps in fcpw:
        difference = largest_difference(np.abs(values[spots]), laps.answers[-1])
        theirs = median(laps.seconds)
        yield Row(
            f"{title}, the peer unsigned", seconds, "fcpw", theirs, None, difference, tolerance
        )
    if not fcpw:
        yield LeftOut(f"{name} against fcpw", "fcpw is not installed")
