"""The slow half of a wrench: finds the samples that can touch, and the tissue's depth at them."""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from proximity_monitor.errors import ProximityError
from proximity_monitor.field import rows as at
from proximity_monitor.field.grid import Grid
from proximity_monitor.field.loads import Numbers
from proximity_monitor.field.piercing import RIM, Girth, find_entries, when_sunk
from proximity_monitor.field.placement import Placement
from proximity_monitor.field.samplers import Pieces
from proximity_monitor.field.sampling import SPACING, Request
from proximity_monitor.field.skin import Skin
from proximity_monitor.field.springs import patch_rows, piece_rows
from proximity_monitor.field.surface import Surface
from proximity_monitor.geometry.checks import as_numbers, as_points, as_rows
from proximity_monitor.geometry.poses import placed
from proximity_monitor.results import Floats, Indices

Depth = Callable[[Floats], tuple[ArrayLike, ArrayLike]]
"""From (k, 3) points in a tissue to their (k,) depths and (k, 3) ways out."""

_LINK = 0.25
"""In patches: a dip shallower than this does not part two contacts. Samples are that rough."""
_ZONE = 2.0
"""A zone's side in samples, so that samples side by side are in zones side by side."""
_PIECE, _PIECES_ACROSS = 1.5003, 3.999
"""The most patches along a piece's longest edge, and the fewest pieces across the tool."""
_LEAST_WIDTH = 4.0
"""Cells. A cut through a thinner tool is still about this wide."""
_SLENDER = 6.0
"""Widths. The two ends of a shorter tool often lie in one curved cut."""
_BITS = 20
_AROUND = np.array(
    [(x << 2 * _BITS) + (y << _BITS) + z for x, y, z in itertools.product((-1, 0, 1), repeat=3)]
)


class Tissue(NamedTuple):
    """The body without the field."""

    surface: Surface
    pose: Floats
    twist: Floats | None
    """In world axes. The other two are in the body's own frame."""
    velocities: Floats | None
    depth: Depth | None


class Springs(NamedTuple):
    """What the law reads. None of it changes, or is shared with anything that does."""

    grid: Grid
    rows: Floats
    """The tool's patches, then the tissue's pieces."""
    patches: int
    zones: Numbers
    beside: Numbers
    link: float
    tissue_pose: Floats
    triangles: Indices


def as_velocities(values: ArrayLike | None, count: int) -> Floats | None:
    """(count, 3), from one velocity for each vertex or one for all."""
    if values is None:
        return None
    velocities = as_points(np.atleast_2d(as_numbers(values, "velocities")), "velocities")
    if len(velocities) not in (1, count):
        raise ProximityError(
            f"got {len(velocities)} velocities for {count} vertices; give one each, or one for all"
        )
    return np.broadcast_to(velocities, (count, 3))


def request_for(grid: Grid, skin: Skin, window: float) -> Request:
    """Pieces within `window` metres, fine enough that several lie across the thinnest tool."""
    across = float((grid.body[1] - grid.body[0]).min()) / _PIECES_ACROSS
    cells = max((window + _LINK * skin.spacing) / grid.cell, RIM)
    return Request(-np.inf, cells, max(min(across, _PIECE * skin.spacing / grid.cell), SPACING))


def prepare_springs(
    placement: Placement, skin: Skin, tissue: Tissue, pieces: Pieces, request: Request
) -> Springs:
    grid, pose, to_grid = placement.grid, placement.pose, placement.to_grid
    shape, sides = tissue.surface.geometry.with_tree(), tissue.surface.sides
    cut = piece_rows(shape, sides, placement.from_grid, *pieces)
    centres, girth = placed(pose, skin.centres), _girth(grid, skin)
    entries, is_cut = find_entries(grid, to_grid, cut, centres, girth)
    entries = when_sunk(shape, entries, is_cut, centres, skin.areas @ centres / skin.areas.sum())
    window = request.window * grid.cell
    own, pierced = patch_rows(
        shape, sides, skin, grid, pose, to_grid, window, entries, is_cut, girth
    )
    if tissue.depth is not None:
        _ask_depths(tissue.depth, own)
    rows = np.concatenate([own, pierced, cut])
    rows[:, at.VELOCITY : at.VELOCITY + 3] = _velocities(tissue, shape.triangles, rows)
    side = _ZONE * max(skin.spacing / grid.cell, request.spacing / _PIECE)
    zones, beside = _zones(placed(to_grid, rows[:, :3]) / side)
    patches, link = len(own) + len(pierced), _LINK * skin.spacing
    return Springs(grid, rows, patches, zones, beside, link, tissue.pose, shape.triangles)


def _girth(grid: Grid, skin: Skin) -> Girth:
    """The width of a rod of the tool's length and area, and whether that is slender.

    A box would take a curved needle for a plate.
    """
    length = float(np.ptp(grid.body, axis=0).max()) * grid.cell
    width = max(float(skin.areas.sum()) / (np.pi * length), _LEAST_WIDTH * grid.cell)
    return Girth(width, length > _SLENDER * width)


def _ask_depths(depth: Depth, rows: Floats) -> None:
    """Where the answer is no depth or no direction, the surface's stands."""
    if not callable(depth):
        raise ProximityError(f"depth must be a function of points, not {type(depth).__name__}")
    inside = np.flatnonzero(rows[:, at.DEPTH] > 0)
    if not len(inside):
        return
    answer = depth(rows[inside, :3])
    if not (isinstance(answer, tuple | list) and len(answer) == 2):
        raise ProximityError("depth(points) must return the depths and the ways out")
    depths, ways = as_numbers(answer[0], "depths"), as_rows(answer[1], "ways out")
    if depths.shape != inside.shape or len(ways) != len(inside):
        raise ProximityError(
            f"depth(points) gave {depths.size} depths and {len(ways)} ways out "
            f"for {len(inside)} points"
        )
    lengths = np.linalg.norm(ways, axis=1)
    known = np.isfinite(depths) & np.isfinite(lengths) & (depths > 0) & (lengths > 0)
    rows[inside[known], at.DEPTH] = depths[known]
    rows[inside[known], at.WAY : at.WAY + 3] = ways[known] / lengths[known, None]


def _velocities(tissue: Tissue, triangles: Indices, rows: Floats) -> Floats:
    result = np.zeros((len(rows), 3))
    if tissue.velocities is not None:
        corners = tissue.velocities[triangles[rows[:, at.TRIANGLE].astype(np.intp)]]
        result += np.einsum("kc,kcx->kx", rows[:, at.SHARES : at.SHARES + 3], corners)
    if tissue.twist is not None:
        linear, angular = tissue.twist.reshape(2, 3) @ tissue.pose[:3, :3]
        result += linear + np.cross(angular, rows[:, :3])
    return result


def _zones(places: Floats) -> tuple[Numbers, Numbers]:
    """The unit cube of each place, and each cube's neighbours followed by -1."""
    x, y, z = (np.floor(places).astype(np.int64) + (1 << _BITS - 1)).T
    keys, zones = np.unique((x << 2 * _BITS) + (y << _BITS) + z, return_inverse=True)
    wanted = keys[:, None] + _AROUND
    found = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    return zones, -np.sort(-np.where(keys[found] == wanted, found, -1), axis=1)
