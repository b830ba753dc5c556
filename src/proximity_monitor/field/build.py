"""Lays out a body's grid and fills it."""

import math

import numpy as np
from numpy.typing import NDArray

from proximity_monitor.compute.threads import run_spans
from proximity_monitor.errors import ProximityError
from proximity_monitor.field.bricks import fill_bricks, mark_bricks
from proximity_monitor.field.flats import lay_flat
from proximity_monitor.field.grid import BRICK, SIDE, Floats32, Grid
from proximity_monitor.geometry.body_geometry import rigid_geometry
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.geometry.patches import triangle_areas
from proximity_monitor.geometry.shape import BURIAL, INCOMPLETE, SIZE, Shape
from proximity_monitor.results import Floats

BAND = 4
"""Cells outside the body, and outside any margin, for which values are stored."""

MAX_BRICKS = 180_000
"""Half a gigabyte of values."""
_MAX_TABLE = 1 << 25

_USUAL_BRICKS = 3000
"""What a chosen cell aims below: 9 MB for a link."""
_COARSEST_START, _CELLS_ACROSS = 0.00025, 128
_BRICKS_PER_TASK = 64


def build_grid(mesh: Mesh, cell: float | None, margin: float, dense: bool) -> Grid:
    geometry = rigid_geometry(mesh)
    shape, outer = geometry.with_tree(), geometry.outer()
    if cell is None:
        cell = _choose_cell(shape, margin, dense)
    frame, table = _lay_out(shape, cell, margin, dense)
    count = 0 if table is None else int(np.count_nonzero(table == 0))
    if table is None or count > MAX_BRICKS:
        raise ProximityError(
            f"a field with {cell:g} m cells would be too large for a body {shape.state[SIZE]:g} m "
            f"across (the limit is {MAX_BRICKS * BRICK**3:,} cells); use a larger cell or none, "
            "or check the mesh's units"
        )
    bricks = np.ascontiguousarray(np.argwhere(table == 0), dtype=np.float64)
    table[table == 0] = np.arange(count)
    axes, corner = frame[:3, :3], frame[:3, 3]
    to_grid = np.eye(4)
    to_grid[:3] = np.column_stack([axes, -axes @ corner]) / cell
    values = _distances(outer, to_grid, cell, bricks)
    if outer.state[BURIAL] == INCOMPLETE:  # Its exits leave out faces that may be exposed.
        values = np.where(values < 0, values, _distances(shape, to_grid, cell, bricks))
    body = (shape.tree.bounds[0].reshape(2, 3) - axes @ corner) / cell
    return Grid(table, values, body, to_grid, cell)


def _distances(shape: Shape, to_grid: Floats, cell: float, bricks: Floats) -> Floats32:
    values, frame = np.empty((len(bricks), SIDE**3), np.float32), np.eye(4)
    frame[:3, :3] = to_grid[:3, :3] * cell
    frame[:3, 3] = -cell * to_grid[:3, 3] @ frame[:3, :3]
    flats = lay_flat(shape, to_grid)

    def fill(begin: int, end: int) -> None:
        fill_bricks(shape, flats, frame, cell, bricks[begin:end], values[begin:end])

    run_spans(fill, len(bricks), _BRICKS_PER_TASK, most_spans=len(bricks))
    return values


def _lay_out(
    shape: Shape, cell: float, margin: float, dense: bool
) -> tuple[Floats, NDArray[np.int32] | None]:
    """The frame that `fill_bricks` takes, and the marked table, unless that is too large."""
    axes, (low, high) = shape.tree.axes[0].reshape(3, 3), shape.tree.bounds[0].reshape(2, 3)
    band = BAND + margin / cell
    counts = np.ceil(((high - low) / cell + 2 * band) / BRICK - 1e-9)
    frame = np.eye(4)
    frame[:3] = np.column_stack([axes, (low + high - counts * BRICK * cell) / 2 @ axes])
    if math.prod(counts.tolist()) > _MAX_TABLE:
        return frame, None
    table = np.zeros(counts.astype(int), np.int32)
    if not dense:
        mark_bricks(shape, frame, cell, band, table)
    return frame, table


def _choose_cell(shape: Shape, margin: float, dense: bool) -> float:
    """The finest cell that is worth having and keeps the field small."""
    area = float(triangle_areas(shape.vertices, shape.triangles).sum())
    size = float(shape.state[SIZE])
    cell = max(
        min(size / _CELLS_ACROSS, _COARSEST_START),
        math.sqrt(area / _USUAL_BRICKS) / BRICK,
        (size + margin) / _USUAL_BRICKS,
        margin / _CELLS_ACROSS,
    )
    while True:
        _, table = _lay_out(shape, cell, margin, dense)
        excess = 8.0 if table is None else np.count_nonzero(table == 0) / _USUAL_BRICKS
        if excess <= 1:
            return cell
        cell *= max(1.1, excess ** (1 / 3))
