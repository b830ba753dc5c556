"""A signed field over the whole box of a mesh, with nothing taken from a cache."""

from collections.abc import Iterator

import numpy as np

from proximity_monitor.bench.peers import libigl_signed_distances
from proximity_monitor.bench.shapes import organ
from proximity_monitor.bench.timing import Row, largest_difference, median, race
from proximity_monitor.field.build import BAND
from proximity_monitor.field.distance_field import DistanceField
from proximity_monitor.field.grid import BRICK
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.geometry.shape import rigid_geometry
from proximity_monitor.results import Floats


def _nodes(field: DistanceField) -> Floats:
    """(n, 3): the lowest corner of each of the field's cells."""
    grid = field._grid
    cells = np.indices(BRICK * np.array(grid.table.shape)).reshape(3, -1).T
    nodes: Floats = (cells - grid.to_grid[:3, 3]) @ grid.to_grid[:3, :3] * grid.cell**2
    return nodes


def field_build(scale: float) -> Iterator[Row]:
    mesh = organ(round(20_000 * scale), 3)
    low, high = rigid_geometry(mesh).with_tree().tree.bounds[0].reshape(2, 3)
    across = max(128 * scale ** (1 / 3), 4 * BAND)
    cell = float(np.prod(high - low) ** (1 / 3) / (across - 2 * BAND - BRICK / 2))

    def ours(_: Floats) -> DistanceField:
        return DistanceField(
            Mesh(mesh.vertices, mesh.triangles), cell, "cpu", dense=True, cache=False
        )

    nodes = _nodes(ours(np.empty(0)))
    mine, libigl = race([nodes[:100], nodes], ours, lambda at: libigl_signed_distances(mesh, at))
    yield Row(
        f"field build, {len(mesh.triangles):,} triangles",
        median(mine.seconds),
        "libigl",
        median(libigl.seconds),
        5,
        largest_difference(mine.answers[0].sample(nodes), libigl.answers[0]),
        1e-6,
        {"nodes": len(nodes)},
    )
